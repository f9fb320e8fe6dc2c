//! Writing Zarr, and reading it by its chunks.

use crate::support::{Sandbox, available};

#[test]
fn every_way_to_write_reads_back_under_any_budget() {
    let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    for _ in 0..30 {
        let shape = Vec::from_iter((0..rng.usize(1..4)).map(|_| rng.usize(1..24)));
        let chunk = Vec::from_iter(shape.iter().map(|len| rng.usize(len / 4 + 1..len + 3)));
        let listed = |lengths: &[usize], times: usize| {
            Vec::from_iter(lengths.iter().map(|len| (len * times).to_string())).join(",")
        };
        let form = [
            format!("--shards {}", listed(&chunk, 2)),
            "--zarr-version 2".into(),
            String::new(),
        ];
        let (form, codec) = (
            &form[rng.usize(..3)],
            ["zstd:3", "blosc", "gzip", "none"][rng.usize(..4)],
        );
        let (dtype, memory) = (
            ["u8", "bf16", "f64", "c64"][rng.usize(..4)],
            [2000, 50_000, 1 << 28][rng.usize(..3)],
        );
        let (shape, chunk, step) = (listed(&shape, 1), listed(&chunk, 1), rng.usize(1..4));
        sandbox.ok(&format!(
            "set -e; tensor random {shape} --seed 1 then mul 200 then cast {dtype} -o a.npy
            cat a.npy | tensor convert -o a.zarr --chunks {chunk} {form} --codec {codec} --memory {memory}
            tensor transpose a.zarr then slice ::-{step} -o b.zarr --memory {memory} --threads 3
            tensor transpose a.npy then slice ::-{step} then diff b.zarr --memory {memory}"
        ));
    }
}

#[test]
fn a_slice_decodes_only_its_chunks_and_only_a_missing_file_is_fill() {
    let sandbox = Sandbox::new();
    sandbox.prints(&[
        ("tensor convert digits.npy -o a.zarr --chunks 3; echo junk > a.zarr/c/1; tensor slice a.zarr ::6", "[0, 6]"),
        ("cp -R a.zarr b.zarr; rm b.zarr/c/1; tensor convert b.zarr", "[0, 1, 2, 0, 0, 0, 6, 7, 8, 9]"),
    ]);
    sandbox.refuses("tensor sum a.zarr", "a.zarr/c/1: its zstd data is damaged");
    sandbox.ok("ln -s nowhere b.zarr/c/1; mkfifo b.zarr/c/x; mv b.zarr/c/x b.zarr/c/2");
    sandbox.refuses("tensor slice b.zarr 3", "b.zarr/c/1");
    sandbox.refuses("tensor slice b.zarr 6", "not a regular file");
}

#[test]
fn what_is_unknown_is_refused_by_name() {
    let sandbox = Sandbox::scientific();
    let edited = |edit: &str| {
        format!(
            "rm -rf t; cp -R third.zarr t; sed '{edit}' third.zarr/turned/zarr.json > t/turned/zarr.json"
        )
    };
    for (edit, words) in [
        ("s/gzip/zfp/", "the codec 'zfp'"),
        ("s/float32/float128/", "the dtype 'float128'"),
        ("s/regular/rectilinear/", "the chunk grid 'rectilinear'"),
        (
            "s/\"zarr_format\"/\"mystery\": 1, &/",
            "the extension 'mystery'",
        ),
        ("s/\"shape\"/oops/", "damaged at line"),
    ] {
        sandbox.ok(&edited(edit));
        sandbox.refuses("tensor sum t:turned", words);
        sandbox.ok("tensor diff t:scalar third.npz:scalar");
    }
}

#[test]
fn a_store_appears_whole_and_replaces_only_another() {
    let sandbox = Sandbox::scientific();
    sandbox.prints(&[
        ("tensor convert grid.npy -o a.zarr --chunks 1,2; tensor neg a.zarr -o a.zarr --chunks=-1,4; find a.zarr -type f | sort", "a.zarr/c/0/0\na.zarr/zarr.json"),
        ("TENSOR_PORTABLE=1 tensor neg a.zarr -o a.zarr; tensor diff a.zarr grid.npy -q; ls -d .tensor* 2>&1 | grep -c tmp || true", "0"),
        ("tensor convert grid.npy -o s.zarr/; tensor convert grid.npy -o f.zarr/ --to npy; ls f.zarr/* s.zarr/*.json", "f.zarr/arr_0.npy\ns.zarr/zarr.json"),
        ("mkdir d; cp -R a.zarr third.zarr d; tensor info d | cut -d ' ' -f 1", "d:a\nd:third/deep/sharded\nd:third/scalar\nd:third/turned\n4"),
    ]);
    sandbox.refuses_each(&[
        ("tensor convert grid.npy -o f.zarr", "is no Zarr store"),
        (
            "head -c 150 grid.npy | tensor convert -o a.zarr",
            "cut short",
        ),
        (
            "tensor convert third.zarr:scalar -o third.zarr",
            "would lose",
        ),
        (
            "tensor convert third.zarr/turned -o third.zarr",
            "a part of what the output would replace",
        ),
        ("tensor convert grid.npy --to zarr", "is a folder"),
        (
            "tensor convert grid.npy -o b.zarr --chunks 2",
            "--chunks has 1 axis",
        ),
        (
            "tensor convert grid.npy -o b.zarr --chunks 2,2 --shards 3,4",
            "whole chunks",
        ),
        (
            "tensor convert grid.npy -o b.npy --codec gzip",
            "only to Zarr",
        ),
        ("tensor merge ../x=grid.npy -o b.zarr", "cannot be the path"),
        (
            "tensor merge a=grid.npy a/c=grid.npy -o b.zarr",
            "cannot be the path",
        ),
    ]);
    sandbox.ok("tensor diff a.zarr grid.npy");
}

#[test]
fn zarr_python_tensorstore_and_xarray_open_what_is_written() {
    if !available("python3 -c 'import tensorstore, xarray, zarr'") {
        return;
    }
    Sandbox::scientific().ok(r#"set -e
        tensor convert climate.nc -o 3.zarr --chunks 7,1,2 --shards 14,2,2
        tensor convert climate.nc -o 2.zarr --zarr-version 2 --codec blosc
        tensor convert climate.nc -o 3-stored.zarr --stored --codec gzip
        tensor convert climate.nc -o 2-stored.zarr --stored --zarr-version 2
        python3 -c "if True:
        import numpy as np, tensorstore, xarray
        want = np.load('climate.npz')
        for path in ['3.zarr', '2.zarr', '3-stored.zarr', '2-stored.zarr']:
            found = xarray.open_zarr(path, chunks=None, consolidated=True)
            assert found.t2m.dims == ('time', 'lat', 'lon') and found.t2m.units == 'K'
            assert found.title == 'monthly means' and str(found.time.values[1])[:10] == '2000-01-31'
            for name in ['t2m', 'rain', 'lat']:
                np.testing.assert_array_equal(found[name], want[name])
        for driver, path in [('zarr3', '3.zarr'), ('zarr', '2.zarr')]:
            found = tensorstore.open({'driver': driver, 'kvstore': {'driver': 'file', 'path': path + '/lat'}})
            np.testing.assert_array_equal(found.result().read().result(), want['lat'])
        ""#);
}
