//! Inputs that change while they are read: exit 2, no output, and no share done.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use predicates::prelude::*;
use predicates::str::contains;

use crate::bucket::SharedBucket;
use crate::server::{ranged, served};
use crate::support::Sandbox;

const CHANGED: &str = "changed while it was being read";

/// A pipe of `b.npy` that runs `change` half-way, when its reader has opened every other input.
fn midway(change: &str) -> String {
    format!("{{ head -c 4000000 b.npy; {change}; tail -c +4000001 b.npy || true; }} |")
}

fn with_arrays() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 1000000 then reshape 1000,1000 -o a.npy; cp a.npy b.npy");
    sandbox
}

#[test]
fn a_file_that_is_modified_gives_no_output_and_no_verdict() {
    let sandbox = with_arrays();
    let pipe = midway("touch a.npy");
    for words in [
        "add a.npy - -o out.npy",
        "add a.npy - -o out.npz",
        "add a.npy - -o out/",
        "add a.npy - -o out.zarr",
        "add a.npy - -o out/model.safetensors --shard-size 1",
    ] {
        sandbox.refuses(
            &format!("{pipe} tensor {words} --memory 1MiB"),
            &format!("a.npy {CHANGED}"),
        );
    }
    for words in [
        "add a.npy - then sum",
        "diff a.npy -",
        "add a.npy - then check --finite",
    ] {
        let passes = contains("ok").or(contains("999999000000"));
        sandbox
            .run(&format!("{pipe} tensor {words}"))
            .code(2)
            .stdout(passes.not());
    }
}

#[test]
fn a_file_is_watched_until_the_last_shard_is_written() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor merge x=digits.npy y=digits.npy -o a.safetensors");
    let bucket = SharedBucket::default();
    let input = sandbox.path("a.safetensors");
    let (writer, _server) = bucket.serve(move |request, bucket| {
        if request.target.contains("model-00002") {
            Command::new("touch").arg(&input).status().unwrap();
        }
        SharedBucket::answer(request, bucket)
    });
    let input = sandbox.path("a.safetensors").display().to_string();
    writer.refuses(
        &format!("tensor convert {input} -o s3://b/model.safetensors --shard-size 1"),
        CHANGED,
    );
    assert!(bucket.lock().objects.is_empty());
}

#[test]
fn a_store_that_is_removed_replaced_or_patched_is_an_error() {
    let sandbox = with_arrays();
    let mut changes = vec![
        ("rm -rf z.zarr", ""),
        ("tensor neg a.npy -o z.zarr --chunks 10,1000", ""),
        (
            "tensor neg a.npy -o z.zarr --chunks 10,1000 --shards 1000,1000",
            "--shards 1000,1000",
        ),
        (
            "cp z.zarr/c/0/0 new; mv new z.zarr/c/0/0",
            "--shards 1000,1000",
        ),
    ];
    // These show only in the times of the files, which must be by our own clock.
    if sandbox
        .ok("uname; stat -f -c %T . || true")
        .split_once('\n')
        .is_some_and(|(system, kind)| {
            let is_local = ["ext2/ext3", "xfs", "btrfs", "tmpfs", "overlayfs"].contains(&kind);
            system == "Linux" && is_local && std::env::var_os("TENSOR_PORTABLE").is_none()
        })
    {
        changes.push(("sleep 0.05; rm z.zarr/c/99/0", ""));
        changes.push(("sleep 0.05; rm -r z.zarr/c", ""));
        changes.push(("sleep 0.05; cp z.zarr/c/0/0 z.zarr/c/99/0", ""));
    }
    for (change, shards) in changes {
        sandbox.ok(&format!(
            "tensor convert a.npy -o z.zarr --chunks 10,1000 {shards}"
        ));
        let line = format!(
            "{} tensor add z.zarr - --memory 1MiB -o out.npy",
            midway(change)
        );
        sandbox.run(&line).code(2).stderr(contains(CHANGED));
        assert!(!sandbox.path("out.npy").exists());
    }
}

#[test]
fn a_store_or_a_model_that_is_replaced_in_s3_is_an_error() {
    for (output, input, trigger) in [
        ("z.zarr --chunks 2", "z.zarr", "/c/"),
        ("m/model.safetensors --shard-size 1", "m", "model-00002"),
    ] {
        let bucket = SharedBucket::default();
        let (writer, _server) = bucket.serve(SharedBucket::answer);
        writer.ok("tensor arange 8 then split --parts 2 -o a.npz");
        writer.ok(&format!("tensor convert a.npz -o s3://b/{output}"));
        let is_due = AtomicBool::new(true);
        // The new documents and the new index have the same bytes as the old.
        let (reader, _server) = bucket.serve(move |request, bucket| {
            if request.target.contains(trigger) && is_due.swap(false, SeqCst) {
                writer.ok(&format!("tensor neg a.npz -o s3://b/{output}"));
            }
            SharedBucket::answer(request, bucket)
        });
        reader.refuses(&format!("tensor concat s3://b/{input} -o out.npy"), CHANGED);
    }
}

#[test]
fn a_store_that_is_removed_from_a_web_server_is_an_error() {
    let (sandbox, _server) = served(|request, folder| {
        if request.target.contains("/c/") {
            let _ = std::fs::rename(folder.join("d/z.zarr"), folder.join("d/gone"));
        }
        ranged(request, folder)
    });
    sandbox.ok("mkdir d; tensor convert digits.npy -o d/z.zarr --chunks 2");
    sandbox.refuses("tensor sum $WEB/d/z.zarr", CHANGED);
}

#[test]
fn a_share_whose_input_changes_is_left_undone() {
    for (input, changed) in [
        ("a.npy", "a.npy"),
        ("d", "d/1.npy"),
        ("z.zarr", "z.zarr/c/0/0"),
    ] {
        let (sandbox, bucket) = (with_arrays(), SharedBucket::default());
        sandbox.ok("tensor split a.npy --parts 2 -o d/; tensor convert a.npy -o z.zarr");
        let (input, changed) = (sandbox.path(input), sandbox.path(changed));
        // The job is claimed once its inputs have been identified.
        let (writer, _server) = bucket.serve(move |request, bucket| {
            if request.method == "PUT" && request.target.contains(".tensor-job") {
                Command::new("touch").arg(&changed).status().unwrap();
            }
            SharedBucket::answer(request, bucket)
        });
        let line = format!(
            "tensor neg {} -o s3://b/out.zarr --part 0/1",
            input.display()
        );
        writer.refuses(&line, "changed while");
        let keys = Vec::from_iter(bucket.lock().objects.keys().cloned());
        assert!(
            !keys
                .iter()
                .any(|key| key.contains("done") || key.ends_with("zarr.json"))
        );
    }
}

#[test]
fn a_share_that_is_done_writes_no_chunk_again() {
    let sandbox = with_arrays();
    let share = "tensor neg a.npy -o z.zarr --chunks 500,1000 --part 0/2 && ls -i z.zarr/c/0";
    assert_eq!(
        sandbox.ok(&format!("{share}; ln z.zarr/c/0/0 kept")),
        sandbox.ok(share)
    );
}
