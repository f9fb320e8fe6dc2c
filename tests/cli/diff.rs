//! `diff` never passes wrongly, and says why it fails.

use fastrand::Rng;
use predicates::prelude::*;
use predicates::str::contains;
use serde_json::{Value, json};

use crate::support::Sandbox;

const DTYPES: [&str; 15] = [
    "bool", "int8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64",
    "c64", "c128",
];

/// Values that a dtype holds exactly. All finite ones are whole or halves.
fn pool(dtype: &str) -> Vec<&'static str> {
    let mut pool = vec!["0", "1"];
    let mut add = |dtypes: &str, values: &[&'static str]| {
        pool.extend(
            values
                .iter()
                .filter(|_| dtypes.split(' ').any(|name| name == dtype)),
        )
    };
    add(
        "int8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 c64 c128",
        &["2", "100"],
    );
    add("int8 i16 i32 i64 f16 bf16 f32 f64 c64 c128", &["-1"]);
    add(
        "f16 bf16 f32 f64 c64 c128",
        &["-0.0", "0.5", "NaN", "Infinity", "-Infinity"],
    );
    add("i64 u64 bf16 f32 f64 c64 c128", &["9007199254740992"]);
    add(
        "i64 u64",
        &[
            "9007199254740993",
            "9007199254740994",
            "9223372036854775807",
        ],
    );
    add("u64 bf16 f32 f64 c64 c128", &["9223372036854775808"]);
    add("u64", &["18446744073709551615", "18446744073709551614"]);
    add("i64 f32 f64", &["-9223372036854775808"]);
    pool
}

fn naive_match(got: &str, expected: &str, atol: f64, rtol: f64) -> bool {
    let halves = |text: &str| {
        text.parse::<i128>().map(|whole| 2 * whole).ok().or(text
            .parse::<f64>()
            .ok()
            .filter(|v| v.is_finite())
            .map(|v| (2.0 * v) as i128))
    };
    match (halves(got), halves(expected)) {
        (Some(got), Some(expected)) => {
            got.abs_diff(expected) <= (2.0 * (atol + rtol * (expected.abs() as f64 / 2.0))) as u128
        }
        _ => got == expected,
    }
}

fn typed(dtype: &str, values: &[&str]) -> String {
    let items: Vec<_> = values
        .iter()
        .map(|value| {
            if dtype.starts_with('c') {
                format!("[{value},0]")
            } else {
                value.to_string()
            }
        })
        .collect();
    format!(
        r#"{{"dtype":"{dtype}","shape":[{}],"data":[{}]}}"#,
        values.len(),
        items.join(",")
    )
}

#[test]
fn it_agrees_with_a_naive_comparison_on_every_pair_of_dtypes() {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(6));
    for (atol, rtol) in [(0.0, 0.0), (1.0, 0.0), (0.0, 0.5), (0.5, 0.25)] {
        let (mut sides, mut want) = ([vec![], vec![]], vec![]);
        for (left, right, len) in DTYPES.iter().flat_map(|a| {
            DTYPES
                .iter()
                .flat_map(move |b| [0, 1, 1, 3, 2100].map(|len| (a, b, len)))
        }) {
            let (ours, theirs) = (pool(left), pool(right));
            // Long runs of agreement, so that whole pieces take the fast path.
            let rarely = if len > 3 { 600 } else { 1 };
            let mut pair = || match rng.usize(..rarely) {
                0 => (
                    ours[rng.usize(..ours.len())],
                    theirs[rng.usize(..theirs.len())],
                ),
                _ => ("1", "1"),
            };
            let (got, expected): (Vec<_>, Vec<_>) = (0..len).map(|_| pair()).unzip();
            sides[0].push(format!("\"{}\":{}", want.len(), typed(left, &got)));
            sides[1].push(format!("\"{}\":{}", want.len(), typed(right, &expected)));
            want.push((
                got.iter()
                    .zip(&expected)
                    .filter(|(a, b)| !naive_match(a, b, atol, rtol))
                    .count(),
                left,
                right,
            ));
        }
        sandbox.write("got.json", format!("{{{}}}", sides[0].join(",")));
        sandbox.write("expected.json", format!("{{{}}}", sides[1].join(",")));
        let run = sandbox
            .run(&format!("tensor diff got.json expected.json --json --ignore-dtype --atol {atol} --rtol {rtol}"))
            .code(1);
        let reports: Vec<Value> = serde_json::Deserializer::from_slice(&run.get_output().stdout)
            .into_iter()
            .flatten()
            .collect();
        assert_eq!(reports.len(), want.len());
        for (report, (mismatches, left, right)) in reports.iter().zip(want) {
            assert_eq!(
                (&report["mismatches"], &report["match"]),
                (&json!(mismatches), &json!(mismatches == 0)),
                "{left} {right} {report}"
            );
        }
    }
}

#[test]
fn shapes_and_dtypes_must_agree() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor cast '[0.1]' f32 -o f32.npy; tensor cast '[0.1]' f64 -o f64.npy; tensor cast digits.npy f32 -o floats.npy");
    for (words, code) in [
        ("'[[1],[2],[3]]' '[1,2,3]'", 1),
        ("'[1e-20]' '[2e-20]'", 1),
        ("'[]' '[[]]'", 1),
        ("f32.npy f64.npy", 1),
        ("f32.npy f64.npy --rtol 1e-6", 0),
        ("floats.npy digits.npy --atol 1", 1),
        ("floats.npy digits.npy --ignore-dtype", 0),
        ("f32.npy '[0.1]'", 0),
        ("f32.npy '[0.1]' --atol 0", 1),
        ("f32.npy nothing.npy", 2),
        ("<(head -c 130 f32.npy) f64.npy -q", 2),
        ("<(head -c 130 f32.npy) digits.npy", 2),
    ] {
        sandbox.run(&format!("tensor diff {words}")).code(code);
    }
}

#[test]
fn each_hint_is_a_command_that_mends() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 2,30,30,5 --dtype f32 -o a.npy");
    for (cause, options, hint) in [
        ("permute 0,3,1,2", "", "permute 0,3,1,2"),
        ("permute 0,2,1,3", "", "permute 0,2,1,3"),
        ("reshape 60,150", "", "reshape 60,150"),
        ("flip --axis 1", "", "flip --axis 1"),
        (
            "reshape 2,5,30,30 then permute 0,2,3,1",
            "",
            "reshape 2,5,30,30 then permute 0,2,3,1",
        ),
        ("mul 255", "", "mul 255"),
        ("div 255", "", "div 255"),
        ("add 1", "", "add 1"),
        ("mul -2.5 then add 1e-7", "--atol 1e-5", "mul -2.5"),
        // The least values are far off by themselves, though the whole is near.
        ("mul 100 then round", "--max-rel-l2 0.01", "mul 100"),
        (
            "flip --axis 1 then mul 9 then round",
            "--min-cosine 0.99",
            "flip --axis 1",
        ),
        ("cast bf16", "", "cast bfloat16"),
        (
            "cast f16 then cast f32",
            "",
            "cast float16 then cast float32",
        ),
        (
            "transpose then cast f64",
            "",
            "cast float64 then permute 3,2,1,0",
        ),
    ] {
        sandbox.ok(&format!("tensor convert a.npy then {cause} -o b.npy"));
        sandbox
            .run(&format!("cat a.npy | tensor diff b.npy {options}"))
            .code(1)
            .stdout(contains(format!("`{hint}`")));
        sandbox.ok(&format!(
            "tensor convert a.npy then {hint} then diff b.npy {options}"
        ));
    }
    // Unrelated, and right on any sample but for one value.
    for other in [
        "random 2,30,30,5 --dtype f32 --seed 1",
        "zeros 2,30,30,5 --dtype f32",
        "flip a.npy --axis 0 then slice-assign 1,7,7,3 0.5",
    ] {
        sandbox
            .run(&format!("tensor {other} -o - | tensor diff a.npy - --json"))
            .code(1)
            .stdout(contains(r#""hints":[]"#));
    }
}

#[test]
fn the_report_locates_the_differences_and_the_tolerance_that_passes() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor ones 5,4,3 -o a.npy; tensor slice-assign a.npy 3 1.25,1,1.5 -o b.npy");
    let report = contains("8 of 60 values differ")
        .and(contains("max abs 0.5 at [3, 0, 2]"))
        .and(contains("all in [3, :, :]"));
    sandbox
        .run("tensor diff b.npy a.npy")
        .code(1)
        .stdout(report.and(contains("--atol 0.51 or --rtol 0.51")));
    sandbox.run("tensor diff b.npy a.npy --rtol 0.51").success();
    sandbox
        .run("tensor diff '[3,4]' '[4,3]' --json")
        .stdout(contains(
            r#""max_abs":1.0,"max_rel":0.3333333333333333,"worst_index":[0],"cosine":0.96"#,
        ));
}

#[test]
fn collections_pair_by_name_in_the_expected_order() {
    let sandbox = Sandbox::new();
    sandbox.write("got.json", r#"{"new": 1, "c": 4, "a": 1}"#);
    sandbox.write("expected.json", r#"{"a": 1, "c": 3, "gone": 2}"#);
    let columns = |options: &str| {
        sandbox.ok(&format!(
            "(tensor diff got.json expected.json {options}; echo $?) | grep -v '^ ' | awk '{{print $1, $2}}' | xargs"
        ))
    };
    assert_eq!(
        columns(""),
        "ok a values c missing gone extra new 4 tensors: 1"
    );
    assert_eq!(columns("--first"), "ok a values c 4 tensors: 1");
    assert_eq!(columns("--key gone"), "missing gone 1 tensor: 1");
    assert_eq!(columns("--key a"), "ok a 1 tensor: 0");
}

#[test]
fn positions_and_figures_do_not_depend_on_threads_or_memory() {
    let sandbox = Sandbox::new();
    // Errors that keep rising, with ties for the largest in pieces that lie far apart.
    sandbox.ok(
        "tensor arange 60000 --dtype f32 then reshape 200,100,3 -o a.npy
         tensor mul a.npy 1,1.5,1 then slice-assign 7,9,1 -37872 \
           then slice-assign 150,0,1 5001 then slice-assign 30,0,1 49001 -o b.npy",
    );
    let report = |options: &str| {
        let both = format!("tensor diff b.npy a.npy {options}");
        sandbox.ok(&format!("{both}; {both} --json; true"))
    };
    let usual = report("");
    let indices: Vec<_> = usual.lines().skip(3).take(5).collect();
    let wanted = ["7, 9", "30, 0", "150, 0", "199, 99", "199, 98"];
    for (line, index) in indices.iter().zip(wanted) {
        assert!(line.trim().starts_with(&format!("[{index}, 1]")), "{usual}");
    }
    assert!(usual.contains("max abs 40000 at [7, 9, 1]") && usual.contains("all in [:, :, 1]"));
    for options in ["--threads 1", "--threads 3 --memory 64KiB", "--memory 100"] {
        assert_eq!(report(options), usual, "{options}");
    }
    let json = "tensor diff b.npy a.npy --json; true";
    assert_eq!(
        sandbox.ok(&format!("TENSOR_PORTABLE=1 {json}")),
        sandbox.ok(json)
    );
}

#[test]
fn ulp_counts_steps_in_the_narrower_dtype() {
    let sandbox = Sandbox::new();
    for ((ours, got), (theirs, expected), steps) in [
        (("f32", "1.0000002"), ("f32", "1"), Some(2)),
        (("f32", "0.99999994"), ("f32", "1.0000001"), Some(2)),
        (("f32", "-1e-45"), ("f32", "1e-45"), Some(2)),
        (("f32", "-1e-45"), ("f32", "0"), Some(1)),
        (("f64", "1.0000000000000007"), ("f64", "1"), Some(3)),
        (("f16", "1.002"), ("f64", "1.0001"), Some(2)),
        (("f32", "1"), ("bf16", "1.016"), Some(2)),
        (("f16", "1"), ("bf16", "1.008"), Some(1)),
        (("c64", "1.0000002"), ("c64", "1"), Some(2)),
        (("f32", "Infinity"), ("f32", "3.4028235e38"), None),
        (("f16", "65504"), ("f32", "1e30"), None),
        (("f32", "NaN"), ("f32", "Infinity"), None),
        (("i32", "2"), ("i32", "1"), None),
    ] {
        sandbox.write("got.json", typed(ours, &[got]));
        sandbox.write("expected.json", typed(theirs, &[expected]));
        let within =
            |ulp: u64| sandbox.run(&format!("tensor diff got.json expected.json --ulp {ulp}"));
        within(steps.map_or(u64::MAX, |steps| steps - 1)).code(1);
        steps.map(|steps| within(steps).success());
    }
    // Either tolerance is enough for each value.
    sandbox.ok("tensor diff '[1e-9,1.0000000000000002e20]' '[0.0,1e20]' --ulp 1 --atol 1e-8");
}

#[test]
fn criteria_for_the_whole_pair_never_pass_by_accident() {
    let sandbox = Sandbox::new();
    for (got, expected, options, code) in [
        ("3,6", "3,4", "--max-rel-l2 0.4", 0),
        ("3,6", "3,4", "--max-rel-l2 0.39", 1),
        ("3,4", "4,3", "--min-cosine 0.96", 0),
        ("3,4", "4,3", "--min-cosine 0.97", 1),
        ("6,8", "3,4", "--min-cosine 0.99", 0),
        ("6,8", "3,4", "--min-cosine 0.99 --max-rel-l2 0.5", 1),
        ("6,8", "3,4", "--min-cosine 0.99 --atol 1", 1),
        ("3,4", "4,3", "--min-cosine 0.99 --atol 1", 1),
        ("0,0", "0,0", "--min-cosine 1 --max-rel-l2 0", 0),
        ("0,0", "3,4", "--min-cosine -1", 1),
        ("1e-300,0", "0,0", "--max-rel-l2 1e300", 1),
        ("1,NaN", "1,2", "--min-cosine 0", 1),
        ("1,Infinity", "1,-Infinity", "--max-rel-l2 9", 1),
        (
            "3,6,NaN,Infinity",
            "3,4,NaN,Infinity",
            "--max-rel-l2 0.41",
            0,
        ),
        // Squares that overflow or vanish.
        ("3e200,6e200", "3e200,4e200", "--max-rel-l2 0.41", 0),
        ("1.1e155", "1e155", "--max-rel-l2 0.01", 1),
        ("3e-200,6e-200", "3e-200,4e-200", "--max-rel-l2 0.39", 1),
        ("3e-200,4e-200", "4e-200,3e-200", "--min-cosine 0.95", 0),
        ("3e200,4e200", "4e-200,3e-200", "--min-cosine 0.97", 1),
        ("1e308", "-1e308", "--max-rel-l2 1.99", 1),
        ("1e308", "-1e308", "--max-rel-l2 2.01", 0),
        ("1e300,1e-300", "1e300,0", "--max-rel-l2 0", 1),
        ("9007199254740993", "9007199254740992", "--max-rel-l2 0", 1),
    ] {
        let line = format!("tensor diff '[{got}]' '[{expected}]' {options}");
        sandbox.run(&line).code(code);
    }
    sandbox.prints(&[(
        "tensor diff '[3,6]' '[3,4]' --max-rel-l2 0.5 --json \
         | tr , '\\n' | grep 'mism\\|rmse\\|l2'",
        "\"mismatches\":0\n\"rmse\":1.4142135623730951\n\"rel_l2\":0.4}",
    )]);
    sandbox
        .run("tensor diff '[-3,-4.1]' '[3,4]' --min-cosine 0.99")
        .stdout(contains("values: cosine -1 is below 0.99").and(contains("`mul -1`")));
    // The magnitude of what is expected overflows.
    sandbox.write(
        "a.json",
        r#"{"dtype":"c128","shape":[],"data":[1.5e308,1.5e308]}"#,
    );
    sandbox
        .run("tensor mul a.json 0.9 then diff a.json --rtol 1e-9")
        .code(1);
}

#[test]
fn text_whose_integers_were_rounded_proves_no_match() {
    let sandbox = Sandbox::new();
    sandbox.ok(
        "echo 9007199254740993,0.5 > a.csv; echo 9007199254740992,0.5 > b.csv; echo 7,0.5 > c.csv",
    );
    sandbox.refuses("tensor diff a.csv b.csv", "integers that lose digits");
    sandbox.refuses("tensor diff b.csv a.csv --atol 0.1", "--rtol 1e-15");
    let status = |line: &str| sandbox.ok(&format!("{line} --quiet > /dev/null 2>&1; echo $?"));
    assert_eq!(status("tensor diff a.csv b.csv --rtol 1e-15").trim(), "0");
    assert_eq!(status("tensor diff a.csv c.csv").trim(), "1");
    assert_eq!(
        status("tensor diff a.csv b.csv --read-as int64 --columns 0").trim(),
        "1"
    );
}
