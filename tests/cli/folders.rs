//! Which files of a folder are its members, and that none is passed over in silence.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::Sandbox;

#[test]
fn npy_files_are_taken_or_else_the_array_files() {
    let sandbox = Sandbox::new();
    sandbox.ok(
        "mkdir -p d/sub; echo 1,2 > d/a10.csv; echo 3 | gzip > d/sub/b.tsv.gz; echo 5 > d/a9.csv",
    );
    sandbox.ok("cp layers.npz d; echo 4 > d/log.txt; touch d/.hidden; ln -s nowhere d/lost; ln -s . d/loop");
    sandbox
        .run("tensor sum d")
        .stdout(concat!(
            r#"{"a9": 5, "a10": 3, "layers/layer2": 8.25, "layers/layer10": 132.0, "#,
            r#""layers/ids": 3, "sub/b": 3}"#,
            "\n"
        ))
        .stderr(contains("note: d: leaving out log.txt, lost; --include"));
    sandbox.prints(&[
        ("tensor sum d:layers/ids", "3"),
        (
            "tensor sum d --include '*.txt' --include 'sub/*'",
            r#"{"log": 4, "sub/b": 3}"#,
        ),
    ]);
    sandbox
        .run("cp digits.npy d; tensor sum d")
        .stdout("{\"digits\": 45}\n")
        .stderr(contains("a10.csv, a9.csv, layers.npz, log.txt"));
}

#[test]
fn files_that_would_share_a_name_keep_their_extension() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir -p d/m; cp digits.npy d/a.npy; echo 1 > d/a.csv; echo 2 > d/b.csv");
    sandbox.ok("cp digits.npy d/m/ids.npy; cp layers.npz d/m.npz");
    sandbox.prints(&[(
        "tensor sum d --include '*' --exclude '*layer*'",
        r#"{"a": 45, "a.csv": 1, "b": 2, "m.npz/ids": 3, "m/ids": 45}"#,
    )]);
}

#[test]
fn no_members_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir empty logs d; echo 1 > logs/a.txt; cp grid.npy d");
    sandbox.refuses_each(&[
        ("tensor convert empty -o a.npz", "empty has no members"),
        ("tensor print empty", "empty has no members"),
        ("tensor add grid.npy empty", "empty has no members"),
        ("tensor sum logs", "a.txt, name it with --include"),
        (
            "tensor sum d --include '*.csv'",
            "--include matches none of grid.npy",
        ),
        (
            "tensor sum d --include '*' --include x",
            "--include 'x' matches nothing",
        ),
        ("tensor sum grid.npy --include '*'", "no input is a folder"),
    ]);
}

#[test]
fn a_verdict_looks_at_every_array() {
    let sandbox = Sandbox::new();
    let fresh = "rm -rf g e; mkdir g e; cp grid.npy g; cp grid.npy e";
    for (files, status, words) in [
        ("echo 1,2 > g/t.csv; echo 1,3 > e/t.csv", 1, "t "),
        ("echo 1 2 > g/t.dat; echo 1 3 > e/t.dat", 1, "t "),
        ("echo [1] > g/t.json", 1, "extra"),
        (
            r#"echo '{"a": [1]}' > g/t.json; echo '{"a": [2]}' > e/t.json"#,
            1,
            "t/a",
        ),
        (
            "cp layers.npz g; tensor neg layers.npz -o e/layers.npz",
            1,
            "layers/ids",
        ),
        ("echo crashed > g/t.txt; echo 1 2 > e/t.txt", 2, "g/t.txt"),
        ("echo 1 2 > g/t.txt; echo crashed > e/t.txt", 2, "e/t.txt"),
        (
            "head -c 99 layers.npz | tee g/a.npz > e/a.npz",
            2,
            "a.npz is cut short",
        ),
        (
            "echo began > g/log.txt; echo started > e/log.txt",
            0,
            "leaving out log.txt",
        ),
        (
            r#"echo '{"host": "a"}' > g/run.json; mkfifo g/p.txt"#,
            0,
            "leaving out p.txt, run.json",
        ),
    ] {
        let run = sandbox.run(&format!("{fresh}; {files}; tensor diff g e 2>&1"));
        run.code(status).stdout(contains(words));
    }
    for (files, status, words) in [
        ("echo 1 nan > g/t.txt", 1, "g:t"),
        ("echo 1234 > g/t.bin", 2, "--raw"),
    ] {
        let run = sandbox.run(&format!("{fresh}; {files}; tensor check g --finite 2>&1"));
        run.code(status).stdout(contains(words));
    }
}

#[test]
fn a_model_in_a_folder_keeps_its_names_and_metadata() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir m; cp layers.safetensors m/model.safetensors; echo '{}' > m/config.json");
    sandbox.ok("tensor cast m bf16 -o m/model.safetensors");
    sandbox.ok("tensor cast layers.safetensors bf16 --to safetensors | cmp - m/model.safetensors");
}

#[test]
fn no_output_replaces_a_file_of_an_input_folder_that_it_does_not_rewrite() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir d; cp grid.npy digits.npy layers.npz d; ln -s d/layers.npz link.npz");
    sandbox.refuses_each(&[
        ("tensor convert d -o d/layers.npz", "not among its members"),
        ("tensor convert d -o link.npz", "not among its members"),
        ("tensor add d:grid 1 -o d/digits.npy", "would lose"),
        ("tensor neg d --key grid -o d/digits.npy", "would lose"),
        (
            "tensor neg d --include '*.npz' -o d/layers.npz",
            "give the file itself as INPUT",
        ),
    ]);
    sandbox.ok("cmp d/layers.npz layers.npz && cmp d/digits.npy digits.npy");
    sandbox
        .run("tensor neg d:digits -o d/digits.npy && tensor convert d -o d/new.npz && tensor sum d/new.npz:digits")
        .stdout("-45\n")
        .stderr(contains("error").not());
}

#[test]
fn names_that_begin_with_a_slash_stay_inside() {
    let sandbox = Sandbox::new();
    sandbox
        .run(r#"echo '{"/conv/out": [1]}' | tensor convert -o d/ && ls d/conv"#)
        .stdout("out.npy\n")
        .stderr(contains("'/conv/out' lose their first /"));
    sandbox.refuses(
        r#"echo '{"/a": [1], "a": [2]}' | tensor convert -o e/"#,
        "both be e/a.npy",
    );
}

#[test]
fn each_dataset_in_a_folder_is_a_group_with_its_coordinates() {
    let sandbox = Sandbox::scientific();
    sandbox.ok(
        "set -e; mkdir d; cp era.nc d/t2.nc; cp later.nc d/t10.nc
        tensor add d 1 -o sum.zarr; tensor diff sum.zarr:t2/lat era.nc:lat; tensor diff sum.zarr:t10/time later.nc:time
        tensor add era.nc:t2m 1 then diff sum.zarr:t2/t2m
        tensor mean d --axis time -o mean.nc; tensor mean later.nc:t2m --axis time then diff mean.nc:t10/t2m
        tensor sel d:t2/t2m lat=60 -o row.npy; tensor slice era.nc:t2m lat=0 then diff row.npy
        tensor concat d -o all.nc; tensor concat era.nc later.nc then diff all.nc --attributes",
    );
    sandbox.prints(&[(
        "tensor concat d --key '*/t2m' -o v.npy && tensor eval 'len(x)' v.npy",
        "27",
    )]);
}
