//! Whatever the first release did, it still does. `fixtures/released/record.sh` recorded the
//! expectations from that binary, so a failure here is mended in the code, never by recording again.
//!
//! Messages, the help and the text of `--explain` may change, and JSON reports may gain keys.

use std::fs;

use serde_json::{Map, Value};

use crate::support::{Sandbox, project};

fn recorded(name: &str) -> String {
    fs::read_to_string(project("fixtures/released").join(name)).unwrap()
}

fn sandbox_with_written_files() -> Sandbox {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(
        project("fixtures/released/written"),
        sandbox.path("written"),
    )
    .unwrap();
    sandbox
}

/// The objects of a `--json` report, each with only the keys that the one in `like` has.
fn objects(report: &str, like: &str) -> Vec<Map<String, Value>> {
    let parse = |line| serde_json::from_str::<Map<_, _>>(line).unwrap();
    let mut objects: Vec<_> = report.lines().map(parse).collect();
    for (object, old) in objects.iter_mut().zip(like.lines().map(parse)) {
        object.retain(|key, _| old.contains_key(key));
    }
    objects
}

#[test]
fn every_line_gives_the_same_output_and_status() {
    let transcript = format!("\n{}", recorded("transcript.txt"));
    let cases: Vec<_> = transcript.split("\n$ ").skip(1).collect();
    assert!(cases.len() > 80);
    for case in cases {
        let (line, rest) = case.split_once('\n').unwrap();
        let (want, status) = rest.rsplit_once("exit ").unwrap();
        let run = sandbox_with_written_files()
            .run(line)
            .code(status.trim().parse::<i32>().unwrap());
        let got = String::from_utf8_lossy(&run.get_output().stdout);
        if line.contains("--json") {
            assert_eq!(objects(&got, want), objects(want, want), "{line}");
        } else {
            assert_eq!(got, want, "{line}");
        }
    }
}

#[test]
fn every_format_is_written_with_the_same_bytes() {
    let sandbox = sandbox_with_written_files();
    sandbox.ok("mkdir now");
    for line in recorded("writes.txt").lines() {
        let (name, words) = line.split_once(' ').unwrap();
        sandbox.ok(&format!("tensor {words} -o now/{name}"));
    }
    sandbox.ok("diff -r written/ now/");
}
