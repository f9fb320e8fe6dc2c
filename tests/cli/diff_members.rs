//! `diff` as a gate for whole collections: tolerances by name, order, and reports for machines.

use std::io::Write;

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::{Value, json};

use crate::support::{Sandbox, npy_file};

#[test]
fn members_get_the_last_tolerance_that_matches_them() {
    let sandbox = Sandbox::new();
    sandbox.write("got.json", r#"{"w[0]": 1.5, "w0": 1.5, "a:b": 1.5}"#);
    sandbox.write("expected.json", r#"{"w[0]": 1.0, "w0": 1.0, "a:b": 1.0}"#);
    for (options, failing) in [
        ("--tolerance 'w*:atol=1'", "a:b"),
        ("--tolerance 'w[0]:atol=1'", "w0 a:b"),
        ("--tolerance '*:rtol=0.5' --tolerance 'a:b:ulp=1'", "a:b"),
        ("--atol 1 --tolerance 'w0:rtol=0.1'", "w0"),
        (
            "--tolerance '*:min-cosine=0.9' --tolerance 'w0:max_rel_l2=0.1,atol=1'",
            "w0",
        ),
    ] {
        let diff = format!("tensor diff got.json expected.json --failures-only {options}");
        let names = sandbox.ok(&format!(
            "({diff}; true) | awk '/^[a-z]/ {{print $2}}' | xargs"
        ));
        assert_eq!(names, failing, "{options}");
    }
    sandbox.ok("tensor diff got.json:w0 expected.json:w0 --tolerance w0:atol=1");
    for (tolerance, words) in [
        ("typo:atol=1", "'typo' matches nothing"),
        ("atol=1", "write the members"),
        ("w0:", "is none of"),
        ("w0:atol=-1", "0 or more"),
        ("w0:atol=1,atol=2", "twice"),
        ("w0:min-cosine=99", "from -1 to 1"),
    ] {
        sandbox.refuses(
            &format!("tensor diff got.json expected.json --tolerance {tolerance}"),
            words,
        );
    }
}

#[test]
fn an_order_file_says_what_ran_first() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor convert layers.npz -o a.safetensors; tensor add layers.npz 1 -o b.npz");
    let noted = contains("a.safetensors keeps no order").and(contains("--order"));
    sandbox
        .run("tensor diff b.npz a.safetensors --first")
        .code(1)
        .stderr(noted);
    sandbox
        .run("tensor diff a.safetensors b.npz --first")
        .code(1)
        .stderr("");
    sandbox.write(
        "order",
        "\u{feff}layer10\r\n\r\nhead\r\nlayer2\r\nlayer10\r\n",
    );
    sandbox
        .run("tensor diff a.safetensors a.safetensors --order order | awk '{print $2}' | xargs")
        .stdout("layer10 layer2 ids tensors:\n")
        .stderr(contains("such as 'head'").and(contains("leaves out 1 member, such as 'ids'")));
    sandbox.refuses_each(&[
        (
            "tensor diff b.npz b.npz --order <(echo head)",
            "names no member",
        ),
        (
            "tensor diff b.npz b.npz --order nothing",
            "--order nothing: No such",
        ),
        (
            "tensor diff grid.npy grid.npy --order order",
            "two collections",
        ),
    ]);
}

#[test]
fn columns_in_another_order_are_a_difference() {
    let sandbox = Sandbox::new();
    for (name, header) in [("xy", "x,y"), ("yx", "y,x"), ("xz", "x,z")] {
        sandbox.write(&format!("{name}.csv"), format!("{header}\n1,2\n"));
    }
    let reordered = sandbox.run("tensor diff xy.csv yx.csv --json");
    reordered.code(1).stdout(contains(r#""reason":"columns""#));
    let renamed = sandbox.run("tensor diff xy.csv xz.csv").success();
    renamed.stderr(contains("column 1 is 'y' in GOT and 'z' in EXPECTED"));
    let same = sandbox.run("tensor diff xy.csv xy.csv").success();
    same.stderr(contains("differ").not());
}

#[test]
fn strings_and_dates_are_compared_byte_for_byte() {
    let sandbox = Sandbox::new();
    for (name, descr, shape, data) in [
        ("ab", "|S2", "(4,)", b"abababab"),
        ("ax", "|S2", "(4,)", b"abababax"),
        ("square", "|S2", "(2, 2)", b"abababab"),
        ("days", "<M8[D]", "(1,)", b"abababab"),
        ("hours", "<M8[h]", "(1,)", b"abababab"),
        ("number", "<i8", "(1,)", b"abababab"),
    ] {
        let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}\n");
        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        archive
            .start_file("m.npy", zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(&npy_file(&header, data)).unwrap();
        sandbox.write(
            &format!("{name}.npz"),
            archive.finish().unwrap().into_inner(),
        );
    }
    for (words, code, report) in [
        ("ab.npz ab.npz", 0, "1 ok"),
        ("days.npz:m days.npz:m", 0, "ok: <M8[D] [1]"),
        ("ab.npz ax.npz --atol 255", 1, "1 of 4 elements differs"),
        ("ab.npz square.npz", 1, "shape"),
        ("days.npz hours.npz", 1, "dtype"),
        ("days.npz number.npz", 1, "dtype"),
        ("days.npz hours.npz --ignore-dtype", 2, "1 not compared"),
    ] {
        let run = sandbox.run(&format!("tensor diff {words}"));
        run.code(code).stdout(contains(report));
    }
}

#[test]
fn what_cannot_be_read_is_in_the_json() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor convert layers.npz -o d/; truncate -s 130 d/layer2.npy");
    for (words, name) in [
        ("grid.npy nothing.npy", "grid.npy"),
        ("nothing.npy grid.npy", "nothing.npy"),
        ("- grid.npy < <(head -c 130 grid.npy)", "-"),
        ("d layers.npz --failures-only", "layer2"),
    ] {
        let run = sandbox.run(&format!("tensor diff --json {words}")).code(2);
        let report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
        let found = [&report["name"], &report["match"], &report["reason"]];
        assert_eq!(found, [&json!(name), &json!(false), &json!("unreadable")]);
        run.stderr(format!("error: {}\n", report["error"].as_str().unwrap()));
    }
}

#[test]
fn the_junit_report_has_a_case_for_every_member() {
    let sandbox = Sandbox::new();
    let report = || String::from_utf8(sandbox.read("r.xml")).unwrap();
    sandbox.write("got.json", r#"{"a": 1, "<b>&\u001b[1m\uffff": 2, "c": 3}"#);
    sandbox.write(
        "expected.json",
        r#"{"a": 1, "<b>&\u001b[1m\uffff": 5, "c": 3}"#,
    );
    let diff = "tensor diff got.json expected.json --junit r.xml";
    sandbox
        .run(&format!("{diff} --first --failures-only -q"))
        .code(1)
        .stdout("");
    for part in [
        r#"tests="3""#,
        r#"failures="1""#,
        r#"name="&lt;b&gt;&amp;\u{1b}[1m\u{ffff}""#,
        "would pass with --atol 3.1",
        "<skipped",
    ] {
        assert!(report().contains(part), "{part} in {}", report());
    }
    // An earlier report never outlives a run that could not look.
    sandbox.ok("tensor convert layers.npz -o d/; truncate -s 130 d/layer2.npy");
    for words in ["d layers.npz", "grid.npy nothing.npy", "d d --key typo"] {
        sandbox.ok("tensor diff grid.npy grid.npy --junit r.xml");
        assert!(!report().contains("<error"));
        sandbox
            .run(&format!("tensor diff {words} --junit r.xml"))
            .code(2);
        assert_eq!(report().matches("<error").count(), 1, "{words}");
    }
    sandbox.refuses_each(&[
        (
            "tensor diff --junit grid.npy digits.npy < grid.npy",
            "report.xml",
        ),
        ("tensor diff grid.npy grid.npy --junit no/r.xml", "no/r.xml"),
        ("tensor diff grid.npy grid.npy --junit d", "is no file"),
    ]);
}
