//! What a scientific file declares about its numbers and members is honoured, or refused by name.
//!
//! `fixtures/science/declared.py` writes the files. Their arrays count up from 0.

use crate::support::Sandbox;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::scientific();
    sandbox.ok("mv declared/* .");
    sandbox
}

/// Each input must count up from 0 in its shape, wrapping round as bytes do.
#[track_caller]
fn counts_up(sandbox: &Sandbox, cases: &[(&str, &str)]) {
    for (input, shape) in cases {
        let lengths = shape.split(',').map(|len| len.parse::<usize>().unwrap());
        let count: usize = lengths.product();
        sandbox.ok(&format!(
            "set -e; tensor eval 'arange({count}).reshape({shape}) % 256' -o want.npy
            tensor diff {input} want.npy --ignore-dtype"
        ));
    }
}

#[test]
fn a_tiff_has_the_axes_that_it_declares() {
    let sandbox = sandbox();
    let cases = [
        ("hyperstack.tif", "2,3,2,4,5", "t, z, c, y, x"),
        ("tinted.tif", "3,4,5", "z, y, x"),
        ("shaped.tif", "2,2,4,5,3", "_, _, y, x, sample"),
        ("column.tif", "1,4,5,1", "_, y, x, _"),
        ("cropped.tif", "2,4,5", "page, y, x"),
        ("camera.tif", "4,5", "y, x"),
        ("reversed.tif", "4,5", "y, x"),
        ("shuffled.ome.tif", "2,3,4,5", "c, z, y, x"),
        ("lifetimes.ome.tif", "2,3,4,5", "t, lifetime, y, x"),
        ("two.ome.tif:0", "2,3,4,5", "c, z, y, x"),
        ("two.ome.tif:1", "2,4,5,3", "t, y, x, sample"),
        ("zeiss.lsm", "2,2,3,4,5", "t, z, c, y, x"),
        ("fluoview.tif", "3,2,4,5", "z, c, y, x"),
        ("scanimage.tif", "2,3,2,4,5", "z, t, c, y, x"),
    ];
    for (input, shape, axes) in cases {
        counts_up(&sandbox, &[(input, shape)]);
        let info = sandbox.ok(&format!("tensor info {input}"));
        assert!(info.contains(&format!("axes ({axes})")), "{info}");
    }
}

#[test]
fn any_file_of_an_ome_set_gives_all_of_it() {
    let sandbox = sandbox();
    sandbox.ok("cp c0.ome.tif renamed.tif");
    for input in [
        "c0.ome.tif",
        "c1.ome.tif",
        "renamed.tif",
        "bare.ome.tif",
        "<(cat shuffled.ome.tif)",
    ] {
        counts_up(&sandbox, &[(input, "2,3,4,5")]);
    }
    sandbox.refuses(
        "tensor convert c0.ome.tif --to npy -o c1.ome.tif",
        "the output would replace",
    );
    sandbox.ok("rm c1.ome.tif bare.companion.ome");
    sandbox.refuses_each(&[
        ("tensor sum c0.ome.tif", "c1.ome.tif"),
        ("tensor sum bare.ome.tif", "bare.companion.ome"),
        ("tensor sum escaping.ome.tif", "outside its folder"),
    ]);
}

#[test]
fn a_declaration_that_cannot_be_followed_is_named() {
    let sandbox = sandbox();
    sandbox.refuses_each(&[
        (
            "tensor sum stopped.ome.tif",
            "2 of the 6 pages that its OME",
        ),
        ("tensor sum short.tif", "2 of the 6 pages that its ImageJ"),
        ("tensor sum gel.tif", "Molecular Dynamics"),
    ]);
    counts_up(
        &sandbox,
        &[
            ("stopped.ome.tif --stored", "2,4,5"),
            ("gel.tif --stored", "4,5"),
        ],
    );
}

#[test]
fn a_geotiff_is_masked_and_scaled() {
    let sandbox = sandbox();
    sandbox.prints(&[
        (
            "tensor convert nodata.tif --to json",
            r#"[[0.0, 1.0, 2.0], [3.0, "NaN", 5.0]]"#,
        ),
        ("tensor diff masked.tif nodata.tif", "ok: float32 [2, 3]"),
        (
            "tensor slice sparse.tif 1 --to json",
            r#"["NaN", "NaN", "NaN"]"#,
        ),
        (
            "tensor slice scaled.tif 1 --to json",
            r#"[[11.5, 6.0], ["NaN", "NaN"], [12.5, 10.0]]"#,
        ),
        (
            "tensor slice classes.tif 1,:2 --to json",
            r#"[[3.0, 0.0, 255.0], ["NaN", "NaN", "NaN"]]"#,
        ),
    ]);
    for input in ["nodata.tif", "masked.tif", "classes.tif"] {
        counts_up(&sandbox, &[(&format!("{input} --stored"), "2,3")]);
    }
}

#[test]
fn pictures_give_their_indices_and_hide_no_frame() {
    let sandbox = sandbox();
    sandbox.prints(&[
        (
            "tensor convert indexed.png --stored --to json",
            "[[0, 1, 2], [3, 0, 1]]",
        ),
        ("tensor slice indexed.png 1,0 --to json", "[1, 2, 3]"),
        ("tensor max animated.png:still --to json", "0"),
        ("tensor max stereo.mpo --to json", r#"{"0": 0, "1": 128}"#),
    ]);
    sandbox.refuses("tensor convert animated.png -o a.npz", "animated PNG");
}

#[test]
fn surfaces_and_cifti_have_the_shapes_that_nibabel_gives() {
    let cases = [
        ("surface.nii.gz", "40962,1,1"),
        ("icosahedron.nii.gz", "163842,1,1"),
        ("series.dtseries.nii", "2,3"),
    ];
    counts_up(&sandbox(), &cases);
}

#[test]
fn hdf5_of_every_layout_gives_what_was_written() {
    let sandbox = sandbox();
    for name in [
        "aged.h5:compact",
        "aged.h5:first",
        "aged.h5:second",
        "aged.h5:chunked",
        "shared.h5:a",
        "shared.h5:b",
    ] {
        counts_up(&sandbox, &[(name, "4,5")]);
    }
    counts_up(
        &sandbox,
        &[
            ("rare.h5:noise", "200"),
            ("rare.h5:skipped", "4"),
            ("rare.h5:complex", "2"),
        ],
    );
    sandbox.ok("tensor eval '(arange(1000) % 256 // 100).astype(uint8)' then diff rare.h5:blocks");
    sandbox.prints(&[
        ("tensor convert rare.h5:unfilled --to json", "[1, 0, 0]"),
        (
            "tensor info shared.h5:b --metadata",
            "shared.h5:b\n  gain  3",
        ),
    ]);
}

#[test]
fn trees_and_heaps_of_several_levels_are_read_whole() {
    let sandbox = sandbox();
    counts_up(
        &sandbox,
        &[("tree1.h5.gz:x", "70,64"), ("tree2.h5.gz:x", "70,64")],
    );
    sandbox.prints(&[
        ("tensor sum crowded.h5.gz --to json | grep -o ': 7' | wc -l | tr -d ' '", "701"),
        ("tensor info crowded.h5.gz --metadata | awk 'NR > 1 && $1 + 0 == $2 {n++} END {print n}'", "700"),
    ]);
}

#[test]
fn matlab_classes_are_not_taken_for_numbers() {
    let sandbox = sandbox();
    sandbox.prints(&[
        (
            "tensor info classes.mat:none",
            "classes.mat:none  float32  [3, 0]  0 B",
        ),
        (
            "tensor convert classes.mat:text --stored --to json",
            "[[104], [105]]",
        ),
        (
            "tensor sum classes.mat:sparse/data --stored --to json",
            "2.0",
        ),
    ]);
    counts_up(&sandbox, &[("classes.mat:numbers", "3,1")]);
    sandbox.refuses_each(&[
        ("tensor sum classes.mat:text", "strings"),
        ("tensor sum classes.mat:date", "an object of MATLAB"),
        ("tensor sum classes.mat:sparse", "a sparse matrix"),
    ]);
}

#[test]
fn netcdf_is_known_by_its_content() {
    let sandbox = sandbox();
    sandbox.ok("cp groups.nc groups.h5; cp groups.nc download");
    for input in ["groups.h5", "download", "early.h5", "<(cat groups.nc)"] {
        let line = format!("tensor convert {input} --to json");
        assert_eq!(sandbox.ok(&line), r#"{"run/v": [0.0, 0.5, 1.0]}"#);
    }
}

#[test]
fn narrow_record_variables_keep_their_own_values_under_any_budget() {
    let sandbox = sandbox();
    let sums = Vec::from_iter((0..12).map(|number| format!(r#""v{number}": {}"#, 50 * number)));
    for memory in ["300", "8000", "1MiB"] {
        let line = format!("tensor sum records.nc --memory {memory} --to json");
        assert_eq!(sandbox.ok(&line), format!("{{{}}}", sums.join(", ")));
    }
}

#[test]
fn damage_to_a_declaration_gives_an_error_and_no_fault() {
    let sandbox = sandbox();
    for file in [
        "hyperstack.tif",
        "shuffled.ome.tif",
        "scaled.tif",
        "shared.h5",
        "records.nc",
    ] {
        sandbox.survives_damage(file);
    }
}
