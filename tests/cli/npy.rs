//! `.npy`, raw bytes and gzip.

use ndarray::{Array2, ShapeBuilder, array};
use ndarray_npy::{read_npy, write_npy};
use predicates::str::contains;

use crate::support::{Sandbox, npy_file};

#[test]
fn output_is_what_np_save_writes() {
    let sandbox = Sandbox::new();
    for (words, want) in [
        ("convert grid-fortran-big-endian.npy", "grid.npy"),
        ("cast grid.npy bf16", "grid-bfloat16.npy"),
        ("cast grid-bfloat16.npy f32", "grid.npy"),
        ("arange 10", "digits.npy"),
    ] {
        sandbox.ok(&format!("tensor {words} -o out.npy"));
        assert_eq!(sandbox.read("out.npy"), sandbox.read(want), "{words}");
    }
}

#[test]
fn another_implementation_agrees_in_both_directions() {
    let sandbox = Sandbox::new();
    write_npy(
        sandbox.path("in.npy"),
        &Array2::from_shape_vec((2, 3).f(), vec![1i16, 4, 2, 5, 3, 6]).unwrap(),
    )
    .unwrap();
    sandbox.ok("tensor cumsum in.npy -o out.npy");
    assert_eq!(
        read_npy::<_, Array2<i64>>(sandbox.path("out.npy")).unwrap(),
        array![[1, 3, 6], [4, 9, 15]]
    );
}

#[test]
fn headers_are_read_however_they_are_spelled() {
    let sandbox = Sandbox::new();
    for header in [
        "{'descr': '<u1', 'fortran_order': False, 'shape': (2L,), }\n",
        "{\"shape\": (2,), \"descr\": \"B\", \"fortran_order\": True}",
        "{u'descr':u'uint8','fortran_order':False, # a comment\n'shape':(2 , )}\r\n",
    ] {
        sandbox.write("a", npy_file(header, &[1, 2]));
        assert_eq!(
            sandbox.ok("tensor convert a"),
            r#"{"dtype": "uint8", "shape": [2], "data": [1, 2]}"#,
            "{header}"
        );
    }
    sandbox.write(
        "a",
        npy_file(
            "{'descr':'|b1','fortran_order':False,'shape':(3,)}",
            &[0, 2, 255, 9],
        ),
    );
    sandbox
        .run("tensor sum a")
        .stdout("2\n")
        .stderr(contains("ignoring 1 byte after"));
}

#[test]
fn damaged_and_foreign_files_are_named() {
    let sandbox = Sandbox::new();
    let header = |descr: &str, shape: &str| {
        npy_file(
            &format!("{{'descr':'{descr}','fortran_order':False,'shape':{shape}}}"),
            &[0; 4],
        )
    };
    for (bytes, words) in [
        (
            header("<f4", "(100,100)"),
            "a.npy is cut short: float32 [100, 100] needs 40000 bytes of data, found 4",
        ),
        (header("<f4", "(4611686018427387904,4)"), "too large"),
        (header("<f4", "(-1,)"), "damaged header"),
        (
            header("<f4", &format!("({})", "1,".repeat(65))),
            "the limit is 64",
        ),
        (header("<f4", &"(".repeat(500)), "nested too deeply"),
        (header("<U3", "(1,)"), "strings"),
        (header("<M8[s]", "(1,)"), "dates"),
        (sandbox.read("records.npy"), "record"),
        (sandbox.read("objects.npy"), "pickled"),
        (
            sandbox.read("grid.npy")[..40].into(),
            "cut short in its header",
        ),
        (
            b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(),
            "claims a header",
        ),
        (b"\x93NUMPY\x09\x00\0\0\0\0".into(), "version 9.0"),
        (vec![], "is empty"),
        (b"\x89HDF\r\n\x1a\n".into(), "HDF5"),
        (b"\x80\x04\x95".into(), "pickle"),
        (b"GGUF\x01\0\0\0".into(), "GGUF file of version 1"),
        (b"ARROW1".into(), "Arrow"),
        (
            b"version https://git-lfs.github.com/spec/v1\n".into(),
            "Git LFS pointer",
        ),
    ] {
        sandbox.write("a.npy", bytes);
        sandbox.refuses("ulimit -d 50000; tensor convert a.npy -o out.npy", words);
    }
}

#[test]
fn raw_bytes_go_both_ways() {
    let sandbox = Sandbox::new();
    sandbox.write("dump", [9, 0x1f, 0x8b, 0, 1]);
    sandbox.prints(&[
        (
            "tensor convert grid.npy -o a.bin; tensor diff a.bin grid.npy --raw f32:-1,4",
            "ok: float32 [3, 4]",
        ),
        (
            "tensor convert dump --raw '>u2:2' --offset 1 --to json",
            "[8075, 1]",
        ),
        (
            "tail -c 4 dump | tensor convert --raw u8:2,-1 --to json",
            "[[31, 139], [0, 1]]",
        ),
        (
            "(gzip -c digits.npy; head -c 70000 /dev/zero) > a.gz; tensor sum a.gz",
            "45",
        ),
        (
            "(echo 1 | gzip; head -c 9 /dev/zero; echo 2 | gzip) | tensor sum",
            "3",
        ),
        ("gzip -k a.bin; tensor sum a.bin.gz --raw f32:12", "66.0"),
    ]);
    sandbox.refuses_each(&[
        (
            "(gzip -c grid.npy; printf '\\0\\0not a gzip header') | tensor sum",
            "damaged",
        ),
        ("tensor convert a.bin", "--raw DTYPE:SHAPE"),
        (
            "tensor convert a.bin --raw f32:2,2",
            "needs 16 bytes of data, found 48",
        ),
        (
            "cat a.bin | tensor convert --raw f32:2,2 -o out.npy",
            "found 48",
        ),
        ("tensor convert a.bin --raw f32:5,-1", "has 48 bytes"),
        (
            "tensor convert a.bin --raw f32:-1 --offset 49",
            "shorter than --offset",
        ),
        (
            "gzip -c grid.npy | head -c -5 | tensor slice 0 -o out.npy",
            "cut short",
        ),
    ]);
}
