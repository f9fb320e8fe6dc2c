//! MATLAB 5, FITS, vectors, NIfTI pairs, and the rarer filters, against what their own libraries read.

use crate::support::Sandbox;

/// `fixtures/science/more.py` writes each file, and beside it an `.npz` of what its library reads.
const FILES: [&str; 11] = [
    "plain.mat",
    "deflated.mat",
    "sky.fits",
    "rows.fvecs",
    "pair.hdr",
    "pair.img",
    "jpeg.tif",
    "fields.h5",
    "filters.zarr",
    "filters.zarr.zip",
    "virtual.h5",
];

#[test]
fn each_file_has_the_values_that_its_library_reads() {
    let sandbox = Sandbox::scientific();
    for file in FILES {
        let (stem, _) = file.split_once('.').unwrap();
        sandbox.ok(&format!(
            "tensor convert more/{file} -o got.npz && tensor diff got.npz more/{stem}.npz"
        ));
    }
}

#[test]
fn a_damaged_file_is_refused_without_a_fault() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("cp more/pair.hdr alone.hdr; head -c 30 more/rows.fvecs > cut.fvecs; head -c 2890 more/sky.fits > cut.fits");
    sandbox.ok("head -c -3 more/deflated.mat > cut.mat");
    sandbox.ok("cp more/virtual.h5 .");
    sandbox.refuses_each(&[
        ("tensor sum virtual.h5", "fields.h5"),
        ("tensor sum alone.hdr", "half of a NIfTI pair"),
        ("tensor sum cut.fvecs", "cut short"),
        ("tensor sum cut.fits", "cut short"),
        ("tensor sum cut.mat", "cut short"),
    ]);
    for file in ["plain.mat", "jpeg.tif", "fields.h5", "virtual.h5"] {
        sandbox.survives_damage(&format!("more/{file}"));
    }
}

#[test]
fn diff_compares_the_text_of_matlab_and_the_tables_of_fits() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor diff more/plain.mat more/deflated.mat --key s.cell.0");
    for (file, old, new) in [
        ("plain.mat", b"text", b"next"),
        ("stars.fits", b"vega", b"mira"),
        ("stars.fits", b"star", b"name"),
    ] {
        let mut bytes = sandbox.read(&format!("more/{file}"));
        sandbox.write(file, &bytes);
        sandbox.ok(&format!(
            "tensor diff {file} more/{file} && tensor sum {file}"
        ));
        let place = bytes.windows(4).position(|it| it == old).unwrap();
        bytes[place..][..4].copy_from_slice(new);
        sandbox.write(file, bytes);
        sandbox
            .run(&format!("tensor diff {file} more/{file}"))
            .code(1);
    }
}

#[test]
fn the_first_of_two_fits_cards_with_one_key_counts() {
    let sandbox = Sandbox::new();
    let cards = [
        "SIMPLE  = T",
        "BITPIX  = 8",
        "NAXIS   = 1",
        "NAXIS1  = 1",
        "BSCALE  = 2",
        "BSCALE  = 3",
        "OBJECT  = 'M &'",
        "CONTINUE  '31'",
        "END",
    ];
    let header = cards.map(|card| format!("{card:80}")).concat();
    sandbox.write("a.fits", format!("{header:2880}\x05"));
    sandbox.prints(&[
        ("tensor sum a.fits:0 --to json", "10.0"),
        (
            "tensor info a.fits:0 --metadata | tail -n 1",
            "  OBJECT  M 31",
        ),
    ]);
}

#[test]
fn no_verdict_passes_over_a_fits_table() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor convert more/stars.fits -o image.npz && tensor diff more/stars.fits image.npz --exclude 1");
    sandbox.run("tensor diff more/stars.fits image.npz").code(1);
    sandbox.run("tensor check more/stars.fits --finite").code(2);
}

#[test]
fn a_sound_is_written_by_the_names_of_its_axes() {
    Sandbox::new().ok(
        "set -e; tensor cast [[1,2],[3,4],[5,6]] i16 --metadata rate=8 -o a.wav
        tensor transpose a.wav -o b.wav; cmp a.wav b.wav",
    );
}

#[test]
fn the_names_of_an_enum_are_kept_as_flags() {
    let line = "tensor convert more/clouds.nc -o a.nc && tensor info a.nc:sky --metadata | grep flag | xargs";
    Sandbox::scientific().prints(&[(line, "flag_values [0,3] flag_meanings clear light_rain")]);
}
