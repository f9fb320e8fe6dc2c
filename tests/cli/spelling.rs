//! Values keep their meaning in text: the digits of narrow floats, decimal commas, and rows near a
//! header.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::Sandbox;

#[test]
fn narrow_floats_have_their_float32_digits_unless_the_dtype_is_named() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor cast '[0.1,57344]' bf16 -o a.npy");
    sandbox.prints(&[
        ("tensor convert a.npy --to json", "[0.100097656, 57344.0]"),
        ("tensor convert a.npy --to csv", "0.100097656\n57344.0"),
        ("tensor convert a.npy --to jsonl", "0.100097656\n57344.0"),
        ("tensor max a.npy", "57344.0"),
        (
            "tensor convert a.npy",
            r#"{"dtype": "bfloat16", "shape": [2], "data": [0.1, 57300.0]}"#,
        ),
        ("tensor cast '[448]' e4m3 --to txt", "448.0"),
        (
            "tensor cast '[448]' e4m3",
            r#"{"dtype": "float8_e4m3fn", "shape": [1], "data": [448.0]}"#,
        ),
    ]);
    for report in [
        "stats a.npy",
        "stats a.npy --json",
        "check a.npy --max 1",
        "diff a.npy '[0.1,1.0]'",
    ] {
        let run = sandbox.run(&format!("tensor {report}"));
        run.stdout(contains("57344").and(contains("57300.0").not()));
    }
}

#[test]
fn saturating_clamps_finite_values_to_every_float() {
    let sandbox = Sandbox::new();
    for (values, dtype, clamped) in [
        ("[1e6,-70000,1.5]", "f16", "[65504,-65504,1.5]"),
        ("[100000,-3]", "f16", "[65504,-3]"),
        ("[Infinity,NaN,1e9]", "e5m2", "[Infinity,NaN,57344]"),
        ("[-Infinity,1e9]", "e4m3", "[-448,448]"),
        ("[3.4e38]", "bf16", "[3.3895313892515355e38]"),
        (
            "[-1e300,-Infinity]",
            "f32",
            "[-3.4028234663852886e38,-Infinity]",
        ),
    ] {
        let line = format!("tensor cast '{values}' {dtype} --saturate then cast f64");
        let run = sandbox.run(&format!("{line} then diff '{clamped}'"));
        run.success().stderr("");
    }
    sandbox.prints(&[(
        "echo '[[1e300,-2]]' | tensor cast c64 --read-as c128 --saturate --to json",
        "[[3.4028235e+38, -2.0]]",
    )]);
}

#[test]
fn a_comma_between_tabs_is_decimal_once_one_cannot_mark_thousands() {
    let sandbox = Sandbox::new();
    sandbox.prints(&[
        (
            r"printf '1,250\t2\n3\t-4,5\n' | tensor convert",
            "[[1.25, 2.0], [3.0, -4.5]]",
        ),
        (
            r"printf '0,125\t1234,567\n' | tensor convert",
            "[[0.125, 1234.567]]",
        ),
    ]);
    sandbox.refuses_each(&[
        (
            r"printf '1,250\t2\n3\t4,500\n' | tensor convert",
            "--decimal",
        ),
        (r"printf '1,5\t2.5\n' | tensor convert", "--decimal"),
    ]);
}

#[test]
fn no_row_just_below_the_header_is_dropped_unseen() {
    let sandbox = Sandbox::new();
    for table in [r"x,y\n,\n1,2\n", r",\n1,2\n", r"x\ty\r\n\t\r\n1\t2\r\n"] {
        let run = sandbox.run(&format!("printf '{table}' | tensor convert"));
        run.stdout("[[1, 2]]\n")
            .stderr(contains("--keep-empty-rows"));
    }
    sandbox.refuses_each(&[
        (
            r"printf 'name,x\nA,?\nB,2\n' | tensor convert --columns x",
            "line 2, column 2",
        ),
        (
            r"printf 'x,y\n-,missing\n1,2\n' | tensor convert",
            "line 2, column 1",
        ),
    ]);
    sandbox.prints(&[
        (r"printf 'x,y\n-,kg\n1,2\n' | tensor convert", "[[1, 2]]"),
        (
            r"printf '|x|y|\n|-|-|\n|1|2|\n' | tensor convert",
            "[[1, 2]]",
        ),
    ]);
}
