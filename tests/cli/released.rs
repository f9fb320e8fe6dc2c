//! What earlier releases stored still opens whole, and what they documented still holds.
//!
//! The scripts in `fixtures/released/` had those releases write the files and the transcript. A stored
//! file is never replaced. An entry of the transcript is changed by hand, and only for a break that
//! `CHANGELOG.md` lists. Messages and help may change, and JSON reports may gain keys.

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
fn documented_lines_and_stored_files_give_what_they_gave() {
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

fn sandbox_with_stored_files() -> Sandbox {
    let sandbox = sandbox_with_written_files();
    let stored = project("fixtures/released/stored");
    sandbox.ok(&format!("cp -R '{}'/. .", stored.display()));
    sandbox
}

#[test]
fn typed_json_of_version_1_has_every_dtype() {
    sandbox_with_stored_files().ok("tensor diff written/typed.json dtypes.npz");
}

#[test]
fn piped_safetensors_of_version_1_keep_their_order_and_metadata() {
    let sandbox = sandbox_with_stored_files();
    for (stored, original) in [
        ("order-stored-1.safetensors", "layers.npz"),
        ("order-by-name-1.safetensors", "layers.safetensors"),
    ] {
        for format in ["typed-json", "safetensors"] {
            sandbox.ok(&format!(
                "cmp <(cat {stored} | tensor convert --to {format}) <(tensor convert {original} --to {format})"
            ));
        }
    }
}

#[test]
fn a_job_of_version_1_opens_only_if_it_is_finished() {
    let sandbox = sandbox_with_stored_files();
    sandbox.refuses("tensor sum unfinished-1.zarr", "--part 1/2 is not");
    sandbox.prints(&[("tensor convert finished-1.zarr", "[0, 1, 2, 3, 4, 5, 6, 7]")]);
}

#[test]
fn labels_and_geometry_of_version_1_are_read() {
    let (sandbox, science) = (sandbox_with_stored_files(), project("fixtures/science"));
    for (stored, original, label) in [
        ("labels-1.safetensors", "later.nc", "degrees_north"),
        ("geometry-1.zarr", "bold.nii.gz", "sform"),
    ] {
        sandbox.ok(&format!(
            "tensor diff {stored} '{}' --attributes",
            science.join(original).display()
        ));
        sandbox.ok(&format!(
            "tensor flip {stored} then info --metadata | grep -q {label}"
        ));
    }
}
