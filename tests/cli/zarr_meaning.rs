//! What a Zarr store means beyond its numbers, and what must survive its being written again.

use crate::support::Sandbox;

/// Writes an array of version 2 with the `int16` values 1, -999, 3, 0 in two chunks.
fn version_2(sandbox: &Sandbox, folder: &str, fill: &str, attributes: &str) {
    sandbox.ok(&format!("mkdir -p {folder}"));
    let array = format!(
        r#"{{"zarr_format": 2, "shape": [2, 2], "chunks": [1, 2], "dtype": "<i2", "fill_value": {fill},
            "order": "C", "compressor": null, "filters": null}}"#
    );
    sandbox.write(&format!("{folder}/.zarray"), array);
    sandbox.write(&format!("{folder}/.zattrs"), format!("{{{attributes}}}"));
    for (key, values) in [("0.0", [1i16, -999]), ("1.0", [3, 0])] {
        sandbox.write(
            &format!("{folder}/{key}"),
            values.map(i16::to_le_bytes).concat(),
        );
    }
}

const NAMED: &str = r#""_ARRAY_DIMENSIONS": ["y", "x"]"#;

#[test]
fn an_array_that_names_its_axes_is_decoded() {
    let sandbox = Sandbox::new();
    version_2(
        &sandbox,
        "packed.zarr",
        "-999",
        &format!(r#"{NAMED}, "scale_factor": 0.5, "add_offset": 10"#),
    );
    version_2(&sandbox, "marked.zarr", "-999", NAMED);
    version_2(&sandbox, "zero.zarr", "0", NAMED);
    version_2(&sandbox, "plain.zarr", "-999", r#""scale_factor": 0.5"#);
    sandbox.prints(&[
        (
            "tensor convert packed.zarr --to json",
            r#"[[10.5, "NaN"], [11.5, 10.0]]"#,
        ),
        (
            "tensor convert packed.zarr --stored --to json",
            "[[1, -999], [3, 0]]",
        ),
        (
            "tensor sum marked.zarr --to typed-json",
            r#"{"dtype": "float32", "shape": [], "data": 4.0}"#,
        ),
        ("tensor convert zero.zarr --to json", "[[1, -999], [3, 0]]"),
        ("tensor convert plain.zarr --to json", "[[1, -999], [3, 0]]"),
    ]);
    for version in [2, 3] {
        for stored in ["", "--stored"] {
            sandbox.ok(&format!("tensor convert packed.zarr -o again.zarr --zarr-version {version}; tensor diff again.zarr packed.zarr {stored}"));
        }
    }
}

#[test]
fn chunks_that_are_nested_without_a_word_are_found() {
    let sandbox = Sandbox::new();
    version_2(&sandbox, "nested.zarr", "0", "");
    sandbox.ok("cd nested.zarr; for row in 0 1; do mkdir $row; mv $row.0 $row/0; done");
    sandbox.prints(&[(
        "tensor convert nested.zarr --to json",
        "[[1, -999], [3, 0]]",
    )]);
}

#[test]
fn rechunking_in_place_keeps_groups_attributes_and_fill_values() {
    let sandbox = Sandbox::new();
    version_2(
        &sandbox,
        "s.zarr/run/a",
        "7",
        r#""nested": {"list": [1, "two", null]}"#,
    );
    version_2(&sandbox, "s.zarr/b", "0", "");
    sandbox.ok(r#"mkdir s.zarr/empty; for group in . run empty; do echo '{"zarr_format": 2}' > s.zarr/$group/.zgroup; done"#);
    sandbox.write("s.zarr/empty/.zattrs", r#"{"why": ["one"]}"#);
    let before = sandbox.ok("tensor info s.zarr --metadata --json");
    sandbox.ok("tensor convert s.zarr -o s.zarr/ --chunks 2,1");
    assert_eq!(sandbox.ok("tensor info s.zarr --metadata --json"), before);
    assert!(before.contains(r#""empty/why":["one"]"#), "{before}");
    sandbox.ok(r#"grep -q '"fill_value": 7' s.zarr/run/a/zarr.json"#);
    sandbox.refuses("tensor convert s.zarr --key b -o s.zarr", "would lose");
    sandbox.write("s.zarr/run/notes.txt", "mine");
    sandbox.refuses("tensor convert s.zarr -o s.zarr", "run/notes.txt");
}

#[test]
fn netcdfs_packing_is_kept_in_a_form_that_xarray_reads() {
    let sandbox = Sandbox::new();
    sandbox.ok(
        r#"set -e; tensor cast [1,2] i16 --metadata scale_factor=2 -o scaled.nc; tensor convert scaled.nc -o scaled.zarr
        grep -q '"scale_factor": 2.0' scaled.zarr/arr_0/zarr.json; tensor diff scaled.zarr scaled.nc"#,
    );
    sandbox.ok(
        "set -e; tensor cast [1e20,2] f32 --metadata missing_value=1e20 -o marked.nc; tensor convert marked.nc -o marked.zarr
        tensor diff marked.zarr marked.nc; tensor diff marked.zarr marked.nc --stored",
    );
}

#[test]
fn a_single_value_keeps_its_fill_value_in_version_2() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir -p s.zarr/b");
    sandbox.write(
        "s.zarr/zarr.json",
        r#"{"zarr_format": 3, "node_type": "group"}"#,
    );
    sandbox.write(
        "s.zarr/b/zarr.json",
        r#"{"zarr_format": 3, "node_type": "array", "shape": [], "data_type": "float32", "fill_value": "Infinity",
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": []}}, "chunk_key_encoding": {"name": "default"},
            "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}]}"#,
    );
    sandbox.ok("tensor convert s.zarr -o old.zarr --zarr-version 2 && tensor diff old.zarr s.zarr && grep Infinity old.zarr/b/.zarray");
}
