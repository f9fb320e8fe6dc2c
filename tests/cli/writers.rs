//! NetCDF, HDF5, TIFF, NIfTI and WAV as output: read back by `tensor`, and judged by their own libraries.

use crate::support::{Sandbox, available};

#[test]
fn a_file_converted_to_its_own_format_keeps_its_values_and_labels() {
    let sandbox = Sandbox::scientific();
    for file in [
        "era.nc",
        "climate.nc",
        "classic.nc",
        "dem.tif",
        "imagej.tif",
        "bold.nii.gz",
        "scan.nii",
    ] {
        sandbox.ok(&format!(
            "tensor convert {file} -o copy-{file} && tensor diff copy-{file} {file} --attributes \
             && tensor diff copy-{file} {file} --stored"
        ));
    }
}

#[test]
fn the_bytes_depend_on_neither_threads_nor_memory_nor_the_destination() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor eval 'arange(150 * 130).reshape(150, 130).astype(int32)' -o big.npy");
    // Over 64 chunks give the index a second level.
    for (extension, format) in [("nc", "netcdf"), ("h5", "hdf5"), ("tif", "tiff")] {
        for options in [
            "",
            "--chunks 16,16",
            "--chunks 32,48 --codec gzip:1",
            "--codec gzip",
        ] {
            sandbox.ok(&format!(
                "tensor transpose big.npy {options} -o a.{extension} --threads 1 \
                 && tensor transpose big.npy {options} --to {format} --threads 3 --memory 1MiB | cmp - a.{extension} \
                 && tensor transpose a.{extension} -o back.npy && cmp back.npy big.npy"
            ));
        }
    }
}

#[test]
fn geometry_follows_a_crop_into_every_format_that_holds_it() {
    let sandbox = Sandbox::scientific();
    for (file, kind) in [("dem.tif", "tif"), ("bold.nii.gz", "nii")] {
        for by_way_of in [kind, "h5", "nc"] {
            sandbox.ok(&format!(
                "tensor slice {file} x=1: -o crop.{by_way_of} && tensor flip crop.{by_way_of} --axis y -o got.{kind} \
                 && tensor slice {file} x=1: then flip --axis y -o expected.{kind} \
                 && tensor info --metadata got.{kind} | grep -qE 'sform|GeoTransform' && tensor diff got.{kind} expected.{kind}"
            ));
        }
    }
    let turned = sandbox.ok("tensor permute bold.nii.gz t,x,y,z -o turned.nii 2>&1");
    assert!(turned.contains("cannot hold the geometry"), "{turned}");
}

#[test]
fn zstd_is_written_only_when_it_is_asked_for_or_was_in_such_a_file() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor convert grid.npy -o a.zarr && tensor convert grid.npy --codec zstd -o a.nc");
    for (input, compressors) in [("a.zarr", "zlib"), ("a.nc", "shuffle+zstd")] {
        let info = sandbox.ok(&format!(
            "tensor convert {input} -o b.nc && tensor info b.nc:arr_0"
        ));
        assert!(info.ends_with(compressors), "{info}");
    }
}

#[test]
fn the_names_of_bands_follow_their_bands_into_a_tiff() {
    let sandbox = Sandbox::scientific();
    for (step, names) in [
        (
            "convert more/bands.tif",
            "red,R&amp;amp;D &amp;lt;nir&amp;gt;",
        ),
        (
            "flip more/bands.tif --axis sample",
            "R&amp;amp;D &amp;lt;nir&amp;gt;,red",
        ),
        ("sel more/bands.tif sample=red", "red"),
    ] {
        let line = format!(
            "tensor {step} -o a.tif && tensor convert a.tif -o b.tif \
             && grep -ao 'description\">[^<]*' b.tif | cut -d '>' -f 2 | paste -sd ,"
        );
        sandbox.prints(&[(&line, names)]);
    }
}

#[test]
fn stored_indices_keep_their_palette() {
    Sandbox::scientific().ok("set -e; tensor flip palette.tif --stored --axis x -o a.tif
        tensor flip a.tif --axis x then diff palette.tif");
}

#[test]
fn a_scan_keeps_its_intent() {
    let sandbox = Sandbox::new();
    sandbox.ok(
        "tensor convert grid.npy --metadata intent_code=3 --metadata intent_p1=12 --metadata intent_name=t -o a.nii \
         && tensor convert a.nii -o b.nii",
    );
    let header = sandbox.read("b.nii");
    assert_eq!(header[56..60], 12f32.to_le_bytes());
    assert_eq!(
        (&header[68..70], &header[328..330]),
        (&[3, 0][..], &b"t\0"[..])
    );
}

#[test]
fn a_sound_keeps_its_rate_and_has_times() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor cast digits.npy int16 then reshape 5,2 --metadata rate=4 -o a.wav");
    sandbox.prints(&[
        (
            "tensor sel a.wav time=0.5..0.75 --to json",
            "[[4, 5], [6, 7]]",
        ),
        ("tensor convert a.wav --to wav | cmp - a.wav", ""),
    ]);
    sandbox.survives_damage("a.wav");
}

#[test]
fn what_a_format_cannot_hold_is_refused_with_the_remedy() {
    let sandbox = Sandbox::new();
    sandbox.refuses_each(&[
        (
            "tensor cast grid.npy float16 -o a.nc",
            "'cast float32' first",
        ),
        ("tensor cast grid.npy complex64 -o a.nc", "write .h5"),
        (
            "tensor cast grid.npy float8_e5m2 -o a.h5",
            "'cast float16' first",
        ),
        (
            "tensor cast grid.npy bfloat16 -o a.nii",
            "'cast float32' first",
        ),
        (
            "tensor rename layers.npz ids ' ids' -o a.nc",
            "does not allow the name",
        ),
        (
            "tensor rename layers.npz ids layer2/ids -o a.h5",
            "cannot be a path",
        ),
        (
            "tensor convert digits.npy --metadata _FillValue=0.5 -o a.nc",
            "no int64",
        ),
        (
            "tensor convert digits.npy --chunks 2,2 -o a.h5",
            "--chunks has 2 axes",
        ),
        (
            "tensor convert grid.npy --codec blosc -o a.nc",
            "gzip, zstd or none",
        ),
        (
            "tensor convert grid.npy --chunks 10,10 -o a.tif",
            "multiple of 16",
        ),
        ("tensor convert digits.npy -o a.tif", "'reshape' it"),
        ("tensor convert digits.npy -o a.wav", "--metadata rate="),
        (
            "tensor convert digits.npy --metadata title=x -o a.nii",
            "it holds descrip",
        ),
        (
            "tensor convert digits.npy --codec gzip -o a.nii",
            "apply only to",
        ),
    ]);
}

#[test]
fn netcdf4_appends_and_xarray_and_h5py_open_what_is_written() {
    if !available("python3 -c 'import h5py, netCDF4, xarray'") {
        return;
    }
    Sandbox::scientific().ok(
        r#"tensor convert era.nc --chunks 1,2,2 --codec gzip -o a.nc && tensor convert era.nc -o a.h5
        python3 -c "if True:
            import h5py, netCDF4, numpy as np, xarray as xr
            old = xr.load_dataset('era.nc')
            xr.testing.assert_identical(xr.load_dataset('a.nc'), old)
            with netCDF4.Dataset('a.nc', 'a') as file:
                file['time'][24:124] = 1000 + np.arange(100)
                file['time_bnds'][24:124] = 1000
                file['t2m'][24:123] = 281
                file.createVariable('more', 'f4', ('time', 'lat'))[:] = 1
                file.setncatts({f'note{i}': 'x' * i for i in range(20)})
            new = xr.load_dataset('a.nc')
            np.testing.assert_array_equal(new.t2m[:24], old.t2m)
            assert (new.t2m[24:123] == 281).all() and new.t2m[123].isnull().all() and new.more.shape == (124, 4)
            with h5py.File('a.h5') as file:
                np.testing.assert_array_equal(file['t2m'], old.t2m)
                assert file['t2m'].attrs['units'] == 'K' and file['t2m'].dims[1][0].name == '/lat'
        ""#,
    );
}

#[test]
fn nibabel_and_tifffile_open_what_is_written() {
    if !available("python3 -c 'import nibabel, tifffile'") {
        return;
    }
    Sandbox::scientific().ok(
        r#"tensor slice bold.nii.gz 1:,::-1 -o a.nii.gz && tensor convert imagej.tif --codec gzip -o a.tif
        python3 -c "if True:
            import nibabel, numpy as np, tifffile
            got, expected = nibabel.load('a.nii.gz'), nibabel.load('bold.nii.gz').slicer[1:, ::-1]
            np.testing.assert_array_equal(got.dataobj, expected.dataobj)
            np.testing.assert_allclose(got.affine, expected.affine, atol=1e-5)
            np.testing.assert_array_equal(tifffile.imread('a.tif'), tifffile.imread('imagej.tif'))
        ""#,
    );
}
