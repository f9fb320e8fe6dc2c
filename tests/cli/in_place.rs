//! `slice-assign --in-place`.

use crate::support::Sandbox;

#[test]
fn only_the_selected_bytes_change_in_any_order_of_storage() {
    let sandbox = Sandbox::new();
    let mut want = sandbox.read("grid-fortran-big-endian.npy");
    for (row, column, value) in [(2, 1, 50f32), (2, 3, 60.0), (0, 1, 70.0), (0, 3, 80.0)] {
        want[128 + 4 * (3 * column + row)..][..4].copy_from_slice(&value.to_be_bytes());
    }
    let line = "ln grid-fortran-big-endian.npy same.npy; tensor slice-assign same.npy ::-2,1::2 '[[50,60],[70,80]]' --in-place";
    sandbox.run(line).success().stdout("");
    assert_eq!(sandbox.read("grid-fortran-big-endian.npy"), want);
}

#[test]
fn it_agrees_with_the_copy_even_when_the_value_is_the_file() {
    let sandbox = Sandbox::new();
    for (words, memory) in [
        ("::-1,::-1 a.npy", "1MiB"),
        ("::-1 a.npy", "3000"),
        ("1::3,::-2 7", "256MiB"),
        ("None,5,None -1", "1MiB"),
    ] {
        sandbox.ok(&format!(
            "tensor arange 300000 then reshape 500,600 -o a.npy && tensor slice-assign a.npy {words} -o want.npy \
             && tensor slice-assign a.npy {words} --in-place --sync --memory {memory} && cmp a.npy want.npy"
        ));
    }
}

#[test]
fn everything_is_checked_before_the_first_write() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor zeros 300000 --dtype i16 -o a.npy; tensor arange 300000 -o ramp.npy; tensor ones 300000 --dtype i16 -o ones.npy");
    let before = sandbox.read("a.npy");
    for (line, words) in [
        (
            "tensor slice-assign a.npy : ramp.npy --in-place --memory 3000",
            "32768 (at [32768]) does not fit int16",
        ),
        (
            "head -c 500000 ones.npy | tensor slice-assign a.npy : - --in-place --memory 3000",
            "cut short",
        ),
        (
            "ulimit -f 100; tensor slice-assign a.npy : 1 --in-place",
            "file size limit",
        ),
        (
            "tensor slice-assign a.npy : 1,2 --in-place",
            "does not broadcast",
        ),
        (
            "tensor slice-assign a.npy : 1 --in-place -o b.npy",
            "neither -o",
        ),
        (
            "tensor slice-assign a.npy : 1 --in-place then neg",
            "no 'then'",
        ),
        (
            "tensor slice-assign : 1 --in-place < a.npy",
            "needs the path",
        ),
        (
            "tensor slice-assign layers.npz : 1 --in-place",
            "not an .npy file",
        ),
    ] {
        sandbox.refuses(line, words);
        assert!(sandbox.read("a.npy") == before, "{line}");
    }
}

#[test]
fn many_processes_patch_interleaved_bytes_at_once() {
    Sandbox::new().ok(
        "tensor zeros 800000 --dtype u8 -o a.npy && seq 0 15 | xargs -P 8 -I {} tensor slice-assign a.npy {}::16 {} --in-place \
         && tensor arange 16 --dtype u8 then tile 50000 then diff a.npy",
    );
}
