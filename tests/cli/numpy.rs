//! NumPy's own answers, which `fixtures/make.py` recorded, and the numerics that the contract
//! spells out.

use crate::support::Sandbox;

#[test]
fn every_recorded_answer_is_matched_byte_for_byte() {
    let sandbox = Sandbox::new();
    let answers = String::from_utf8(sandbox.read("answers.tsv")).unwrap();
    let cases: Vec<_> = answers
        .lines()
        .map(|line| line.split_once('\t').unwrap())
        .collect();
    assert!(cases.len() > 500);
    let script: String = cases
        .iter()
        .map(|(_, words)| format!("tensor {words} then hash 2>/dev/null || echo \"exit $?\"\n"))
        .collect();
    sandbox.write("script", script);
    let output = sandbox.ok("bash -f script");
    let results = output.lines().map(|line| {
        if line == "exit 2" {
            "error"
        } else {
            &line[..12]
        }
    });
    let wrong: Vec<_> = cases
        .iter()
        .zip(results)
        .filter(|((want, _), got)| want != got)
        .collect();
    assert_eq!((output.lines().count(), wrong), (cases.len(), vec![]));
}

#[test]
fn the_three_slice_rules() {
    let sandbox = Sandbox::new();
    for (spec, auto, numpy, range) in [
        ("0:5:-1", "43210", "", "43210"),
        ("2:8:-2", "753", "", "753"),
        ("4:1:-1", "432", "432", ""),
        ("::-3", "9630", "9630", "9630"),
        ("7::-1", "76543210", "76543210", "987"),
        ("-99999999999999999999:2", "01", "01", "01"),
    ] {
        for (rule, want) in [("auto", auto), ("numpy", numpy), ("range", range)] {
            let got = sandbox.ok(&format!(
                "tensor slice digits.npy {spec} --slice-rule {rule} --to csv"
            ));
            assert_eq!(got.replace('\n', ""), want, "{spec} under {rule}");
        }
    }
}

#[test]
fn floats_keep_their_corner_cases() {
    Sandbox::new().prints(&[
        ("tensor cumsum '[-0.0,-0.0,1]'", "[-0.0, -0.0, 1.0]"),
        (
            "tensor cumprod '[2,3,4]' --reverse --exclusive",
            "[12, 4, 1]",
        ),
        (
            "tensor cumsum '[2048,1,1]' --read-as f16 --to json",
            "[2048.0, 2048.0, 2050.0]",
        ),
        (
            "tensor tril '[[1,NaN],[NaN,2]]'",
            r#"[[1.0, 0.0], ["NaN", 2.0]]"#,
        ),
        ("tensor max '[1,NaN,3]'", r#""NaN""#),
        ("tensor argmin '[1,NaN,0,NaN]'", "1"),
        ("tensor std '[100000001,100000003]'", "1.0"),
        ("tensor std '[[3,4],[-3,-4]]' --read-as c128", "5.0"),
        ("tensor zeros 0,2 then sum --axis 0", "[0.0, 0.0]"),
        (
            "tensor sqrt '[[-4,0]]' --read-as c128 --to json",
            "[[0.0, 2.0]]",
        ),
        (
            "tensor sqrt '[4]' --read-as u8",
            r#"{"dtype": "float16", "shape": [1], "data": [2.0]}"#,
        ),
        ("tensor exp '[0,1]' then log", "[0.0, 1.0]"),
        (
            "tensor cast '[NaN,-1e9,2.9]' int8 --saturate --to json",
            "[0, -128, 2]",
        ),
        (
            "tensor lt '[18446744073709551615]' 18446744073709551616 --read-as u64",
            "[true]",
        ),
        (
            "echo 2.0 | tensor div grid.npy - then slice 0,1:2",
            r#"{"dtype": "float32", "shape": [1], "data": [0.5]}"#,
        ),
    ]);
}

#[test]
fn values_that_do_not_fit_are_named() {
    let sandbox = Sandbox::new();
    sandbox.refuses_each(&[
        (
            "tensor cast '[[1,300]]' u8",
            "cast: 300 (at [0, 1]) does not fit uint8, which holds 0 to 255",
        ),
        ("tensor cast '[NaN]' i32 -o out.npy", "nan (at [0])"),
        ("tensor cast dtypes.npz:complex64 f32", "imaginary"),
        ("tensor min dtypes.npz:complex64", "no order"),
        ("tensor zeros 0,3 then max", "shape [0, 3] has no values"),
        (
            "tensor add grid.npy 1,2",
            "shapes [3, 4] and [2] do not broadcast",
        ),
        (
            "tensor sum grid.npy --axis 2",
            "axis 2 is out of range for rank 2",
        ),
        ("tensor sum grid.npy --axis 1,-1", "named twice"),
        (
            "tensor slice-assign digits.npy 0 0.5",
            "0.5 is of a higher kind than int64",
        ),
        (
            "tensor slice-assign image.npy 0 256",
            "'256' does not fit uint8",
        ),
        (
            "tensor gather digits.npy 0,1,2,12",
            "gather: index 12 is out of range for axis 0 of length 10 (at INDICES[3])",
        ),
        (
            "tensor reshape grid.npy 5,-1",
            "multiple of 5 elements, not 12",
        ),
        (
            "tensor concat grid.npy digits.npy",
            "digits.npy has shape [10] and grid.npy has [3, 4]",
        ),
        ("tensor concat grid.npy", "only one tensor"),
        (
            "tensor rearrange grid.npy 'a (b c) -> a b c'",
            "both unknown",
        ),
        ("tensor rearrange grid.npy 'a b -> a c'", "only one side"),
        ("tensor arange 300 --dtype u8", "299 does not fit uint8"),
        ("tensor cast grid.npy i8", "ambiguous"),
    ]);
    for line in [
        "tensor cast '[1e9]' f16",
        "tensor slice-assign dtypes.npz:float16 0 1e9",
    ] {
        sandbox
            .run(line)
            .success()
            .stderr(predicates::str::contains("too large for float16"));
    }
}

#[test]
fn views_and_generators() {
    Sandbox::new().prints(&[
        (
            "tensor arange 1000000000000 then slice -3:",
            "[999999999997, 999999999998, 999999999999]",
        ),
        (
            "tensor arange 1000000000000 then reshape 1000000,-1 then add 1 then slice ::500000,-1",
            "[1000000, 500001000000]",
        ),
        (
            "tensor arange 8 then rearrange '(h d) -> d h' --size h=2",
            "[[0, 4], [1, 5], [2, 6], [3, 7]]",
        ),
        (
            "tensor rearrange image.npy '... c -> 1 c (...)' then shape",
            "1,3,24",
        ),
        ("tensor unsqueeze grid.npy 0,-1 then shape", "1,3,4,1"),
        (
            "tensor zeros 1,2,1 then squeeze --axis -1 then shape",
            "1,2",
        ),
        ("tensor slice grid.npy '..., None, 1' then shape", "3,1"),
        (
            "tensor pad '[[1],[2]]' 1,0 --axis 1 --value '[[8],[9]]'",
            "[[8, 1], [9, 2]]",
        ),
        ("tensor delete '[1,2,3]' true,false,true", "[2]"),
        (
            "tensor split digits.npy --sizes 9,1 then sum",
            r#"{"0": 36, "1": 9}"#,
        ),
        ("tensor full 2,2 1,2", "[[1, 2], [1, 2]]"),
    ]);
}

/// These bytes are promised for every release.
#[test]
fn a_seed_always_gives_the_same_numbers() {
    let sandbox = Sandbox::new();
    sandbox.prints(&[
        // The first 53 bits of Philox's published answer for a zero key and counter.
        (
            "tensor random [] then mul 9007199254740992 then cast u64",
            &(0x6627_e8d5_e169_c58d_u64 >> 11).to_string(),
        ),
        (
            "tensor random 1000 --seed 7 --normal then hash | cut -c 1-16",
            "11e357c75a263ee1",
        ),
        ("tensor random 100000 --dtype bf16 then max", "0.99609375"),
        (
            "tensor random 100000 --normal then std then mul 20 then round",
            "20.0",
        ),
    ]);
}

#[test]
fn long_reductions_find_the_first_extreme_and_any_nan() {
    let sandbox = Sandbox::new();
    sandbox
        .ok("tensor zeros 100000,3 --dtype f32 then slice-assign 90001::7,0 5 then slice-assign 95000:,1 nan -o a.npy");
    sandbox.prints(&[
        ("tensor argmax a.npy --axis 0", "[90001, 95000, 0]"),
        ("cat a.npy | tensor argmin", "285001"),
        (
            "tensor transpose a.npy then argmin --axis 1",
            "[0, 95000, 0]",
        ),
        (
            "cat a.npy | tensor min --axis 0 --to json",
            r#"[0.0, "NaN", 0.0]"#,
        ),
        (
            "tensor neg a.npy then transpose then max --axis 1 --to json",
            r#"[-0.0, "NaN", -0.0]"#,
        ),
        (
            "tensor cast a.npy u8 --saturate then sum --axis 0 --to json",
            "[7145, 0, 0]",
        ),
        (
            "tensor slice a.npy :,0 then cast i16 then mul -6000 then sum",
            "-42870000",
        ),
    ]);
}

#[test]
fn three_dtypes_promote_together() {
    let sandbox = Sandbox::new();
    sandbox.ok("for t in i16 u16 f32; do tensor ones 1 --dtype $t -o $t.npy; done");
    for line in [
        "concat i16.npy u16.npy f32.npy",
        "stack u16.npy f32.npy i16.npy",
        "clip i16.npy u16.npy f32.npy",
    ] {
        let described = sandbox.ok(&format!("tensor {line} then info --json"));
        assert!(described.contains("float32"), "{line}: {described}");
    }
}

#[test]
fn clip_keeps_the_sign_of_zero_as_numpy_does() {
    Sandbox::new().prints(&[
        ("tensor clip '[-0.0,0.0]' 0 1", "[-0.0, 0.0]"),
        ("tensor clip '[-0.0,0.0]' -1 -0.0", "[-0.0, 0.0]"),
        ("tensor clip '[-0.0,0.0]' '[0.0,0.0]' '[1,1]'", "[0.0, 0.0]"),
    ]);
}

#[test]
fn notes_name_what_they_are_about() {
    let sandbox = Sandbox::new();
    sandbox.write("m.json", r#"{"small": [1.5], "huge": [1e9]}"#);
    let overflow = sandbox.ok("tensor cast m.json f16 -o m.npz 2>&1");
    assert!(
        overflow.contains("huge") && !overflow.contains("small"),
        "{overflow}"
    );
    let swapped = sandbox.ok("tensor where '[true,false]' '[5,6]' 0 2>&1 >/dev/null");
    assert!(
        swapped.starts_with("note: ") && swapped.contains("MASK"),
        "{swapped}"
    );
    assert_eq!(
        sandbox.ok("tensor where '[5,6]' '[true,false]' 0 2>&1"),
        "[5, 0]"
    );
}

#[test]
fn every_nan_that_a_float_sum_gives_has_the_same_bits() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor convert '[[Infinity, -Infinity], [NaN, 1]]' -o a.npy; tensor convert '[NaN, NaN]' -o nan.npy");
    for step in ["sum", "mean", "std"] {
        sandbox.ok(&format!(
            "tensor {step} a.npy --axis 1 -o - | cmp - nan.npy"
        ));
    }
}
