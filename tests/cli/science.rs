//! HDF5, NetCDF, NIfTI and pictures, against what their own libraries gave.

mod declared;
mod hostile;

use crate::support::Sandbox;

const PICTURES: &str = "stack.tif imagej.tif tiled.tif float.tif packed.tif bits.tif planar.tif \
    palette.tif palette.png deep.png interlaced.png";

#[test]
fn each_file_holds_what_its_library_says() {
    let sandbox = Sandbox::scientific();
    let pictures = PICTURES
        .split(' ')
        .map(|file| (file, format!("pictures.npz:{file}")));
    let others = [
        ("old.h5", "old.npz"),
        ("new.h5", "new.npz"),
        ("classic.nc", "climate.npz"),
        ("wide.nc", "climate.npz"),
        ("climate.nc", "climate.npz"),
        ("second.zarr", "second.npz"),
        ("third.zarr", "third.npz"),
        ("scan.nii", "scan.npz:scaled"),
        ("scan.nii.gz", "scan.npz:scaled"),
        ("photo.jpg", "photo.npy"),
    ];
    for (file, values) in pictures.chain(others.map(|(file, values)| (file, values.into()))) {
        sandbox.ok(&format!(
            "set -e; tensor diff {file} {values}
            tensor transpose {values} then flip -o want.npz
            tensor transpose {file} then flip --memory 300 then diff want.npz"
        ));
    }
    sandbox.ok("set -e; tensor diff scan.nii.gz scan.npz:stored --stored
        gzip < old.h5 | tensor diff - old.npz
        cat climate.nc | tensor diff - climate.npz
        cat tiled.tif | tensor diff - stack.tif
        tensor diff unlike.tif:1 planar.tif");
}

#[test]
fn info_shows_how_values_are_stored() {
    Sandbox::scientific().prints(&[
        (
            "tensor info climate.nc:t2m",
            "climate.nc:t2m  float32  [24, 2, 3]  576 B  axes (time, lat, lon), stored as int16, chunks [5, 2, 3], shuffle+zlib",
        ),
        ("tensor slice classic.nc:t2m 3,0,1 --stored", "-999"),
        (
            "tensor info climate.nc:t2m --stored --metadata --json",
            r#"{"name":"climate.nc:t2m","metadata":{"_FillValue":-999,"units":"K","scale_factor":0.25,"add_offset":280.0}}"#,
        ),
        ("tensor info old.h5:plain --metadata", "old.h5:plain\n  units  K\n  range  [0.5,\"Infinity\"]"),
        ("tensor __complete sum climate.nc:t | cut -f 1", "words\nclimate.nc:time\nclimate.nc:t2m"),
        ("tensor __complete sum third.zarr:s | cut -f 1", "words\nthird.zarr:scalar"),
    ]);
}

#[test]
fn what_is_not_read_is_named_and_hides_nothing() {
    let sandbox = Sandbox::scientific();
    sandbox.prints(&[
        ("tensor cast odd.h5:external i64", "[4, 5, 6, 7, 0, 1]"),
        ("tensor cast odd.h5:bfloat16 i64", "[1, -2, 96]"),
        ("tensor sum odd.h5:records:b", "0.0"),
        ("tensor shape odd.h5:bitshuffled", "64"),
        ("tensor diff odd.h5:virtual odd.h5:good", "ok: int64 [4]"),
        ("tensor diff odd.h5:linked old.npz:plain", "ok: float64 [3, 4]"),
        ("tensor convert odd.h5 --key note --key labels -qo a.npz; tensor diff odd.h5 a.npz --key note --key labels -q", ""),
        ("tensor sum odd.h5 --key good 2>&1", "note: odd.h5: passing over links that lead nowhere: dangling\n{\"good\": 6}"),
    ]);
    sandbox.refuses_each(&[
        ("tensor sum odd.h5:twelve", "unusual precision"),
        ("tensor sum odd.h5:note", "holds strings"),
        ("tensor sum odd.h5:escaping", "outside its folder"),
        ("tensor sum odd.h5:outside", "outside its folder"),
        (
            "tensor sum old.h5:filtered",
            "'filtered/*' gives those below it",
        ),
        (
            "tensor convert odd.h5:external -o odd.raw",
            "the output would replace",
        ),
        ("tensor convert grid.npy -o a.jpg", "does not write"),
    ]);
}

#[test]
fn a_changed_byte_in_a_chunk_with_a_checksum_is_an_error() {
    let sandbox = Sandbox::scientific();
    let (bytes, zlib_header) = (sandbox.read("new.h5"), [0x78, 0x5e]);
    let mut damaged = bytes.clone();
    damaged[bytes.windows(2).position(|it| it == zlib_header).unwrap() + 9] ^= 4;
    sandbox.write("new.h5", damaged);
    sandbox.refuses("tensor sum new.h5:filtered/gzip", "chunk [0, 0]");
    sandbox.ok("tensor slice new.h5:filtered/gzip 8: then diff <(tensor slice new.npz:filtered/gzip 8: -o -)");
}

#[test]
fn damage_gives_an_error_and_no_fault() {
    let sandbox = Sandbox::scientific();
    for file in
        "old.h5 new.h5 classic.nc climate.nc scan.nii tiled.tif stack.tif deep.png photo.jpg"
            .split(' ')
    {
        sandbox.survives_damage(file);
    }
}

#[test]
fn a_picture_has_the_range_the_colours_and_the_depth_that_are_asked_for() {
    let sandbox = Sandbox::new();
    let drawn = |values: &str, options: &str| {
        sandbox.ok(&format!(
            "tensor {values} -o a.png {options} && tensor convert a.png --to json"
        ))
    };
    assert_eq!(
        drawn("convert [[-1,0,1,4,9]]", "--range 0,4"),
        "[[0, 0, 64, 255, 255]]"
    );
    assert_eq!(
        drawn("convert [[0,1,2]]", "--depth 16"),
        "[[0, 32768, 65535]]"
    );
    assert_eq!(drawn("cast [[3,4000]] u16", "--depth 16"), "[[3, 4000]]");
    assert_eq!(
        drawn("convert [[5,NaN,6]]", "--colormap viridis"),
        "[[[68, 1, 84], [255, 0, 255], [253, 231, 37]]]"
    );
    sandbox.refuses_each(&[
        (
            "tensor convert grid.npy -o b.png --range 1,1",
            "the lesser first",
        ),
        ("tensor convert grid.npy -o b.npy --depth 16", "only to PNG"),
        (
            "tensor zeros 2,2,3 -o b.png --colormap magma",
            "needs shape [H, W]",
        ),
    ]);
}

#[test]
fn rare_layouts_give_all_their_values() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor arange 24 then reshape 2,3,4 then cast u16 -o stack.npy; tensor slice stack.npy 0 -o page.npy");
    for pair in [
        "wordy.tif stack.npy",
        "predicted.tif stack.npy",
        "series.tif:1 stack.npy",
        "lut.tif page.npy --stored --ignore-dtype",
        "edges.h5:x page.npy",
    ] {
        sandbox.ok(&format!("tensor diff {pair}"));
    }
}

#[test]
fn stored_values_keep_their_packing_only_while_they_are_moved() {
    let attributes = |step: &str| {
        let line =
            format!("tensor convert climate.nc:t2m --stored then {step} then info --metadata 2>&1");
        Sandbox::scientific().ok(&line)
    };
    for step in ["slice ::-5,1", "permute 0,2,1", "reshape 24,3,2"] {
        let found = attributes(step);
        assert!(
            ["_FillValue", "add_offset", "scale_factor", "units"]
                .iter()
                .all(|it| found.contains(it)),
            "{found}"
        );
    }
    let found = attributes("gt 0");
    let (note, rest) = found.split_once('\n').unwrap();
    assert!(
        note.contains("without their") && note.contains("scale_factor"),
        "{found}"
    );
    assert!(
        !rest.contains("scale_factor") && !rest.contains("units"),
        "{found}"
    );
}

#[test]
fn an_array_that_consolidated_metadata_describes_is_not_replaced_alone() {
    let sandbox = Sandbox::scientific();
    for version in [2, 3] {
        sandbox.ok(&format!(
            "tensor convert climate.nc -o g.zarr --zarr-version {version}"
        ));
        sandbox.refuses(
            "tensor convert g.zarr/t2m -o g.zarr/t2m --to zarr --chunks 1,1,1",
            "would go stale",
        );
    }
    sandbox.prints(&[(
        "tensor sum climate.nc --key lat -o s.zarr --zarr-version 2 && grep -c _ARRAY_DIMENSIONS s.zarr/lat/.zattrs",
        "1",
    )]);
}
