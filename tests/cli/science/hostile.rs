//! No number in a scientific file causes a fault, or takes memory or time that the file's size does not bound.

use crate::support::Sandbox;

/// `fixtures/science/hostile.py` writes the files, and says what each asks for.
#[test]
fn a_small_file_that_asks_for_too_much_is_refused() {
    let sandbox = Sandbox::scientific();
    for (file, words) in [
        ("paths.h5", "its metadata repeats itself"),
        ("strings.h5", "its metadata repeats itself"),
        ("nbit.h5", "metadata is damaged"),
        ("strips.tif", "its pages repeat their tags"),
        ("images.ome.tif", "over 4000000 planes"),
        ("bands.tif", "no axis of samples"),
        ("names.parquet", "64.0 MiB of names"),
        ("names.nc", "a name is over the limit"),
        ("fields.mat", "over 1000000 arrays"),
        ("deep.png", "too small for 20000 by 20000"),
    ] {
        sandbox.refuses(
            &format!("ulimit -d 500000; tensor sum hostile/{file}.gz"),
            words,
        );
    }
}

/// Makes `a.zarr` an array of two elements in version 2, whose document has these further fields.
fn with_array(fields: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir a.zarr");
    let document = format!(r#"{{"zarr_format": 2, "shape": [2], "order": "C", {fields}}}"#);
    sandbox.write("a.zarr/.zarray", document);
    sandbox
}

#[test]
fn zarr_strings_have_their_fill_value_and_no_more_than_their_chunk_declares() {
    let filled = with_array(r#""chunks": [2], "dtype": "|S2", "fill_value": "YWI=""#);
    filled.prints(&[("tensor print a.zarr | tail -n 1", "[ab, ab]")]);
    with_array(r#""chunks": [0], "dtype": "|S1""#)
        .refuses("tensor print a.zarr", "chunks are empty");
    let long = with_array(r#""chunks": [2], "dtype": "|S1", "compressor": {"id": "gzip"}"#);
    long.ok("head -c 32000000 /dev/zero | gzip -1 > a.zarr/0");
    long.refuses(
        "ulimit -d 500000; tensor print a.zarr",
        "does not hold strings",
    );
}

#[test]
fn odd_types_and_widths_in_a_zarr_document_change_no_value() {
    let shuffle = format!(r#"{{"id": "shuffle", "elementsize": {}}}"#, u64::MAX);
    let sandbox = with_array(&format!(
        r#""chunks": [2], "dtype": "|u1", "filters": [{shuffle}]"#
    ));
    sandbox.write(
        "a.zarr/.zattrs",
        r#"{"_ARRAY_DIMENSIONS": ["x"], "_nczarr_attr": 1}"#,
    );
    sandbox.write("a.zarr/0", [7, 8]);
    sandbox.prints(&[("tensor convert a.zarr --to json", "[7, 8]")]);
}
