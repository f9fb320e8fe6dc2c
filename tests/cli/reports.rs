//! `print`, `info`, `stats`, `check` and `hash`.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::Sandbox;

#[test]
fn print_aligns_wraps_and_elides() {
    Sandbox::new().prints(&[
        (
            "tensor print '[[1.5,-20],[NaN,0.125]]'",
            "float64 [2, 2]\n[[  1.5  , -20.0  ],\n [nan    ,   0.125]]",
        ),
        (
            "tensor print '[0.126,1]' --precision 2",
            "float64 [2]\n[0.13, 1.00]",
        ),
        (
            "COLUMNS=20 tensor print digits.npy",
            "int64 [10]\n[0, 1, 2, 3, 4, 5,\n 6, 7, 8, 9]",
        ),
        (
            "tensor arange 1001 -o - | tensor print",
            "int64 [1001]\n[   0,    1,    2, ...,  998,  999, 1000]",
        ),
        (
            "tensor arange 1001 then print --all | grep -c '\\.\\.\\.' || true",
            "0",
        ),
        (
            "tensor arange 4 then reshape 2,1,2 then print",
            "int64 [2, 1, 2]\n[[[0, 1]],\n\n [[2, 3]]]",
        ),
        (
            "tensor print '[[[1,20]],[[3,4]]]' --lines",
            "int64 [2, 1, 2]\n[0, 0] 1 20\n[1, 0] 3 4",
        ),
        (
            "tensor print '[[1,-2]]' --read-as c64",
            "complex64 [1]\n[1.0-2.0j]",
        ),
        (
            "tensor print '[[[1.25,2]],[[NaN,0]]]' --read-as c64",
            "complex64 [2, 1]\n[[1.25+2.0j],\n [ nan+0.0j]]",
        ),
        (
            "tensor sum layers.npz --key 'l*' then print",
            "layer2: float32 []\n8.25\n\nlayer10: float32 []\n132.0",
        ),
        ("tensor sum grid.npy then shape", "[]"),
    ]);
}

#[test]
fn a_histogram_counts_every_finite_value_once() {
    let line = "tensor arange 5003 then tile 2 then slice-assign 4000:5003 0 then div 1000 then cast u8 then plot --hist";
    let counts = "| tail -n +2 | awk '{printf \"%s:%s \", $1, $2}'";
    Sandbox::new().prints(&[
        (&format!("{line} {counts}"), "0:3003 1:2000 2:2000 3:2000 4:1000 5:3"),
        ("tensor ones 3000 then slice-assign 5::7 nan then plot --hist | awk 'NR == 2 {print $4}'", "2572"),
    ]);
}

#[test]
fn info_and_stats_as_json() {
    Sandbox::new().prints(&[
        ("tensor info layers.npz:layer10 --json", r#"{"name":"layers.npz:layer10","dtype":"float32","shape":[4,3],"bytes":48,"strides":[1,4],"contiguous":false}"#),
        ("echo '[0,NaN,4,-Infinity]' | tensor stats --json", r#"{"name":"-","count":4,"min":0.0,"max":4.0,"mean":2.0,"std":2.0,"nan":1,"inf":1,"zeros":1}"#),
        ("echo '[NaN]' | tensor stats --json", r#"{"name":"-","count":1,"min":null,"max":null,"mean":null,"std":null,"nan":1,"inf":0,"zeros":0}"#),
        ("tensor stats dtypes.npz:uint64 --json | grep -o '\"max\":[0-9]*'", "\"max\":18446744073709551615"),
    ]);
}

#[test]
fn check_names_each_failure_and_its_first_bad_index() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor zeros 900,900 --dtype f16 then slice-assign 700:,5 inf -o a.npy");
    sandbox
        .run("tensor check grid.npy a.npy --finite")
        .code(1)
        .stdout("a.npy: inf at [700, 5] is not finite\n2 tensors checked, 1 failed\n");
    sandbox
        .run("tensor check layers.npz --shape _,4 --dtype f32")
        .code(1)
        .stdout(contains(
            "ids: shape [3] is not [_, 4]; dtype int64 is not float32",
        ));
    sandbox
        .run("tensor check '[NaN]' --min 0 -q")
        .code(1)
        .stdout("");
    sandbox
        .run("tensor check '[9007199254740993]' --max 9007199254740992 --json")
        .code(1)
        .stdout(contains(r#""ok":false"#));
    sandbox
        .run("tensor check '[0.1]' --read-as f32 --min 0.1 --max 0.1")
        .success();
}

#[test]
fn checking_nothing_never_passes() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir empty; head -c 150 grid.npy > short.npy");
    sandbox.refuses_each(&[
        ("tensor check grid.npy", "no condition"),
        ("tensor check empty --finite", "no members"),
        ("tensor hash layers.npz --key nope", "matches nothing"),
        ("tensor stats layers.npz --exclude '*'", "no member is left"),
        ("tensor print empty", "no members"),
        ("tensor diff empty empty", "no members"),
        (
            "tensor diff layers.npz layers.npz --exclude '*'",
            "no member is left",
        ),
    ]);
    let run = sandbox.run("tensor check short.npy digits.npy nothing grid.npy --dtype f32");
    run.code(2)
        .stdout(contains("2 tensors checked, 1 failed"))
        .stderr(contains("short.npy is cut short").and(contains("nothing: No such")));
}

#[test]
fn an_empty_dump_has_not_been_checked() {
    let sandbox = Sandbox::new();
    sandbox.ok(": > empty.bin; tensor zeros 0,2 -o none.npy");
    for words in ["check empty.bin", "cast empty.bin f64 then check"] {
        let line = format!("tensor {words} --raw f32:-1,3 --finite");
        sandbox.refuses(&line, "nothing was checked");
    }
    sandbox.ok("tensor check empty.bin --raw f32:0,3 --finite");
    sandbox.ok("tensor check none.npy --raw f32:-1,3 --finite");
}

#[test]
fn check_reports_failures_and_unreadable_inputs_to_machines() {
    let sandbox = Sandbox::new();
    let check = "tensor check grid.npy digits.npy nothing --dtype f32 --junit r.xml";
    let run = sandbox.run(&format!("{check} --json --failures-only | cut -d , -f 1,2"));
    run.code(2)
        .stdout("{\"name\":\"digits.npy\",\"ok\":false\n{\"name\":\"nothing\",\"ok\":false\n");
    let report = String::from_utf8(sandbox.read("r.xml")).unwrap();
    let counts = ["<testcase ", "<failure ", "<error "].map(|tag| report.matches(tag).count());
    assert_eq!(counts, [3, 1, 1], "{report}");
}

#[test]
fn a_hash_is_that_of_the_npy_in_any_format() {
    let sandbox = Sandbox::new();
    let want: String = <sha2::Sha256 as sha2::Digest>::digest(sandbox.read("grid.npy"))
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    sandbox.ok("tensor convert grid.npy -o a.safetensors; tensor convert grid.npy > a.json");
    let names = [
        "grid-fortran-big-endian.npy",
        "a.safetensors:arr_0",
        "a.json",
    ];
    assert_eq!(
        sandbox.ok(&format!("tensor hash {}", names.join(" "))),
        names.map(|name| format!("{want}  {name}")).join("\n")
    );
}

#[test]
fn hash_has_json_and_check_takes_minus_one_for_any_length() {
    let sandbox = Sandbox::new();
    let digest = sandbox.ok("tensor hash grid.npy | cut -c -64");
    let object = format!(r#"{{"name":"grid.npy","sha256":"{digest}"}}"#);
    sandbox.prints(&[("tensor hash grid.npy --json", &object)]);
    sandbox.ok("tensor check grid.npy --shape -1,4");
    sandbox.run("tensor check grid.npy --shape -1").code(1);
}

#[test]
fn a_report_whose_path_is_forgotten_spoils_no_input() {
    let sandbox = Sandbox::new();
    sandbox.ok("gzip -k grid.npy; cp grid.npy dump; echo 1 2 > table; echo '# Run' > summary");
    for (option, name) in [
        ("junit", "grid.npy.gz"),
        ("junit", "dump"),
        ("junit", "table"),
        ("markdown", "grid.npy.gz"),
        ("markdown", "dump"),
    ] {
        let before = sandbox.read(name);
        let line = format!("tensor check --{option} {name} digits.npy --finite");
        sandbox.refuses(&line, "such as");
        assert_eq!(sandbox.read(name), before, "{line}");
    }
    let check = "tensor check grid.npy --finite --junit result --markdown summary";
    sandbox.ok(&format!("{check} && {check}"));
}
