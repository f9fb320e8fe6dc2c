//! The commands that reduce, rank and round, at their edges and with their options.

use predicates::str::contains;

use crate::support::Sandbox;

#[test]
fn an_infinity_anywhere_makes_the_deviation_nan() {
    let rows = "'[[Infinity,1,1,1],[1,-Infinity,1,2],[1,1,Infinity,3]]'";
    Sandbox::new().prints(&[
        (
            &format!("tensor std {rows} --axis 0 then isnan"),
            "[true, true, true, false]",
        ),
        (
            &format!("tensor transpose {rows} then std --axis 1 then isnan"),
            "[true, true, true, false]",
        ),
        (
            &format!("tensor cast {rows} c64 then slice :2 then std --axis 0 then isnan"),
            "[true, true, false, false]",
        ),
    ]);
}

#[test]
fn equal_values_have_no_deviation() {
    let sandbox = Sandbox::new();
    for value in ["0.1", "1.2345678901234567e19", "-7.7e-30"] {
        for words in [
            "10 then std",
            "3001 then std",
            "7,3 then std --axis 0 then max",
        ] {
            assert_eq!(
                sandbox.ok(&format!("tensor full [] {value} then broadcast {words}")),
                "0.0",
                "{value} {words}"
            );
        }
    }
}

#[test]
fn the_first_extreme_of_a_column_wins_and_zeros_are_equal() {
    Sandbox::new().prints(&[
        (
            "tensor argmax '[[-0.0,1,2],[0.0,NaN,2],[-1,NaN,3]]' --axis 0",
            "[0, 1, 2]",
        ),
        (
            "tensor argmin '[[0.0,1,2],[-0.0,NaN,1],[1,NaN,1]]' --axis 0",
            "[0, 1, 1]",
        ),
    ]);
}

#[test]
fn an_extreme_of_a_group_is_located_within_the_group() {
    let sandbox = Sandbox::scientific();
    sandbox.prints(&[
        (
            "tensor argmax '[1,9,5,2,3]' --by 0,1,0,1,0 --to json",
            "[1, 0]",
        ),
        (
            "tensor argmin '[1,9,5,2,3]' --by 0,1,0,1,0 --to json",
            "[0, 1]",
        ),
    ]);
    sandbox.ok(
        "tensor slice era.nc:t2m 12: then argmax --axis time -o last.npy
        tensor argmax era.nc:t2m --every YS then slice 1 then diff last.npy",
    );
}

#[test]
fn the_error_for_a_lane_of_only_nan_has_a_remedy_that_works() {
    let (sandbox, lanes) = (Sandbox::new(), "'[[NaN,NaN,NaN],[NaN,1,2]]'");
    let remedy = "eval 'where(isnan(x), -inf, x)'";
    sandbox.refuses(
        &format!("tensor argmax {lanes} --axis 1 --skip-nan"),
        remedy,
    );
    let mended = format!("echo {lanes} | tensor {remedy} then argmax --axis 1");
    sandbox.prints(&[(&mended, "[0, 2]")]);
}

#[test]
fn topk_takes_a_skipped_nan_only_when_no_number_is_left() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor convert '[NaN,3.0,-Infinity,3.0]' -o a.npy");
    for (words, indices) in [
        ("2", "[0, 1]"),
        ("4 --skip-nan", "[1, 3, 2, 0]"),
        ("2 --skip-nan --smallest", "[2, 1]"),
    ] {
        let run = sandbox.run(&format!("tensor topk a.npy {words}"));
        run.stdout(contains(format!(r#""indices": {indices}"#)));
    }
    sandbox.ok("tensor convert '[-9.0,2.0,5.0]' --metadata _FillValue=-9.0 -o gaps.nc");
    for (option, values) in [("", "[5.0]"), ("--keep-nan", r#"["NaN"]"#)] {
        let run = sandbox.run(&format!("tensor topk gaps.nc:arr_0 1 {option} --to json"));
        run.stdout(contains(format!(r#""values": {values}"#)));
    }
}

#[test]
fn topk_keeps_the_metadata_of_a_collection() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor convert layers.npz --metadata format=pt -o a.safetensors");
    let run = sandbox.run("tensor topk a.safetensors 1 --only ids then info --metadata --json");
    run.stdout(contains(r#""format":"pt""#));
}

#[test]
fn ddof_and_decimals_are_numpy_s() {
    Sandbox::new().prints(&[
        ("tensor var '[1,5]' --ddof 1", "8.0"),
        (
            "tensor std '[1,3,5,0,4,8]' --by 0,0,0,1,1,1 --ddof 1 --to json",
            "[2.0, 4.0]",
        ),
        ("tensor round '[1.256,0.125]' --decimals 2", "[1.26, 0.12]"),
        ("tensor round '[14,25]' --decimals -1", "[10, 20]"),
    ]);
}

#[test]
fn a_mask_for_the_first_axes_gets_advice_that_works() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor ones 2,3,4,5 -o scans.nii; tensor ones 2,3,4 -o mask.nii");
    for words in [
        "mul scans.nii MASK",
        "where scans.nii MASK 0",
        "mean scans.nii --weights MASK",
    ] {
        let line = |mask| format!("tensor {} then shape", words.replace("MASK", mask));
        sandbox.refuses(&line("mask.nii"), "'unsqueeze 3'");
        sandbox.ok(&line("<(tensor unsqueeze mask.nii 3 -o -)"));
    }
    sandbox.ok("tensor ones 2,2,2,2 -o scans.nii; tensor ones 2,2,2 -o mask.nii");
    let run = sandbox.run("tensor mul scans.nii mask.nii").success();
    run.stderr(contains("'unsqueeze 3'"));
}
