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
