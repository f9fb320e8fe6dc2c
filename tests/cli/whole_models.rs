//! Every tensor that a model file stores is a member, or stops a verdict by name.

use predicates::str::contains;

use crate::support::{Sandbox, project};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let fixtures = project("fixtures/models/whole");
    sandbox.ok(&format!("cp '{}'/* .", fixtures.display()));
    sandbox
}

#[test]
fn each_file_gives_what_its_library_does() {
    let sandbox = sandbox();
    for (file, values) in [
        ("net.pt", "net.npz"),
        ("net-other-legacy.pt", "net.npz"),
        ("traced.pt", "traced.npz"),
        ("objects-2.pt", "objects.npz"),
        ("objects-5.pt", "objects.npz"),
        ("split-00001-of-00002.gguf", "split.npz"),
        ("split-00002-of-00002.gguf", "split.npz"),
        ("constants.onnx", "constants.npz"),
    ] {
        sandbox.ok(&format!("tensor diff {file} {values}"));
        sandbox.ok(&format!(
            "tensor convert {file} -o a.npz && tensor diff a.npz {values}"
        ));
    }
    for (file, values) in [("net.pt", "net.npz"), ("traced.pt", "traced.npz")] {
        assert_eq!(
            sandbox.ok(&format!("tensor max {file}")),
            sandbox.ok(&format!("tensor max {values}")),
            "the order is that of state_dict()"
        );
    }
}

#[test]
fn a_verdict_also_sees_what_the_weights_leave_out() {
    let sandbox = sandbox();
    for (line, member) in [
        ("diff net.pt net-other-legacy.pt", "cache"),
        ("diff net.pt net-other-legacy.pt", "offset"),
        ("diff traced.pt traced-other.pt", "CONSTANTS.c0"),
        ("diff constants.onnx constants-other.onnx", "fill/value"),
        ("check net-other-legacy.pt --max 1.9", "offset"),
    ] {
        let run = sandbox.run(&format!("tensor {line} --failures-only"));
        run.code(1).stdout(contains(member));
    }
    let run = sandbox.run("tensor convert net.pt -o a.npz");
    run.success()
        .stderr(contains("cache, offset; --key takes it"));
    sandbox.prints(&[
        ("tensor sum net.pt:offset", "2"),
        ("tensor sum net.pt --key cache", r#"{"cache": 2}"#),
    ]);
}

#[test]
fn a_tensor_that_cannot_be_read_is_trouble_until_it_is_left_out() {
    let sandbox = sandbox();
    for (file, member) in [
        ("masked.pt", "masked"),
        ("sparse.onnx", "sparse"),
        ("odd.pt", "sparse"),
    ] {
        for line in [
            format!("tensor diff {file} {file}"),
            format!("tensor check {file} --finite"),
            format!("tensor convert {file} -o a.json"),
        ] {
            sandbox.refuses(&line, "--exclude leaves it out");
            sandbox.ok(&format!("{line} --exclude {member} && rm -f a.json"));
        }
    }
    sandbox.refuses(
        "tensor check sparse.onnx:sparse --shape 9",
        "a sparse tensor",
    );
}

#[test]
fn a_split_model_needs_all_of_its_own_parts() {
    let sandbox = sandbox();
    sandbox.ok("mkdir d; cp split-* d");
    sandbox.prints(&[("tensor concat d then sum", "30.0")]);
    sandbox.refuses_each(&[
        ("tensor sum < split-00001-of-00002.gguf", "needs its path"),
        (
            "cp d/split-00001* d/split-00002-of-00002.gguf; tensor check d --finite",
            "not of one model",
        ),
        (
            "rm d/split-00002*; tensor check d --finite",
            "split-00002-of-00002.gguf",
        ),
    ]);
}

#[test]
fn a_cut_or_changed_model_never_gives_a_fault() {
    let sandbox = sandbox();
    for file in [
        "net-other-legacy.pt",
        "objects-2.pt",
        "split-00001-of-00002.gguf",
    ] {
        sandbox.survives_damage(file);
    }
}
