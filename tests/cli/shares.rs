//! `--part`, by hand and on the engines that `docs/remote.md` names.

use predicates::str::contains;

use crate::s3::in_bucket;
use crate::support::{Sandbox, available, project, real_server};

const MAKE: &str = "tensor random 60,50 -o x.npy";

#[test]
fn shares_in_any_order_and_budget_write_the_bytes_of_one_process() {
    let sandbox = Sandbox::scientific();
    sandbox.ok(MAKE);
    for job in [
        "transpose x.npy then cumsum --chunks 7,9",
        "eval 'x - x.mean(0)' x.npy --chunks 8,8 --shards 16,24",
        "eval 'x[x > 0.5]' x.npy --chunks 100 --zarr-version 2",
        "sort x.npy --axis 0 --chunks 30,30",
        "sum x.npy",
        "slice x.npy :0",
        "neg climate.nc --chunks 5,1,3",
    ] {
        sandbox.ok(&format!("rm -rf *.zarr; tensor {job} -o one.zarr"));
        for (index, memory) in [
            (4, "1MiB"),
            (0, "9KiB"),
            (2, "1GiB"),
            (0, "1MiB"),
            (1, "1MiB"),
        ] {
            sandbox.ok(&format!(
                "tensor {job} -o many.zarr --part {index}/5 --memory {memory}"
            ));
        }
        sandbox.refuses(
            "tensor info many.zarr",
            "4 of its 5 shares are done, and --part 3/5 is not",
        );
        sandbox.ok(&format!(
            "tensor {job} -o many.zarr --part 3/5 && diff -r one.zarr many.zarr -x .tensor-job"
        ));
        sandbox
            .run(&format!("tensor {job} -o many.zarr --part 1/5"))
            .success()
            .stderr(contains("finished already"));
    }
}

#[test]
fn shares_of_different_jobs_refuse_to_mix() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{MAKE}; tensor convert x.npy -o in.zarr --chunks 9,9; echo 'x + 1' > f.py; tensor neg x.npy -o done.zarr"));
    for (first, second) in [
        ("neg x.npy --part 0/2", "tensor abs x.npy --part 1/2"),
        ("neg x.npy --part 0/2", "tensor neg x.npy --part 1/3"),
        (
            "neg x.npy --part 0/2",
            "tensor neg x.npy --part 1/2 --codec gzip",
        ),
        ("neg x.npy --part 0/1", "tensor abs x.npy --part 0/1"),
        (
            "neg x.npy --part 0/2",
            "tensor flip x.npy -o x.npy; tensor neg x.npy --part 1/2",
        ),
        (
            "neg in.zarr --part 0/2",
            "cp in.zarr/c/0/0 in.zarr/c/0/1; tensor neg in.zarr --part 1/2",
        ),
        (
            "eval -f f.py x.npy --part 0/2",
            "echo 'x + 2' > f.py; tensor eval -f f.py x.npy --part 1/2",
        ),
    ] {
        sandbox.ok(&format!("rm -rf t.zarr; tensor {first} -o t.zarr"));
        sandbox.refuses(&format!("{second} -o t.zarr"), "belongs to another job");
    }
    sandbox.refuses_each(&[
        ("tensor neg x.npy -o t.zarr", "is unfinished"),
        ("tensor neg x.npy -o done.zarr --part 0/2", "never replaces"),
        (
            "cat x.npy | tensor neg - -o u.zarr --part 0/2",
            "give a file",
        ),
        ("tensor neg x.npy -o u.npy --part 0/2", "x.zarr"),
        ("tensor stats x.npy --part 0/2", "diff or check"),
        ("tensor neg x.npy -o u.zarr --part 2/2", "from 0 to N - 1"),
        (
            "tensor diff layers.npz layers.npz --pair-by content --part 0/2",
            "no --part",
        ),
    ]);
}

#[test]
fn one_share_of_a_gate_finds_a_bad_value_and_gives_its_index_in_the_whole() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{MAKE}; tensor slice-assign x.npy 47,3 99 -o y.npy; tensor convert y.npy -o y.zarr --chunks 30,2
        tensor merge a=x.npy b=x.npy -o xx.npz; tensor merge a=x.npy b=y.npy -o xy.npz"));
    for gate in [
        "diff y.npy x.npy",
        "diff y.zarr x.npy",
        "diff xy.npz xx.npz",
        "diff xy.npz xx.npz --min-cosine 0.99",
        "check y.npy --max 1",
        "check y.zarr --max 1",
        "check xy.npz --max 1",
    ] {
        let each = |rest: &str| {
            sandbox.ok(&format!(
                "for i in 0 1 2 3 4 5 6; do tensor {gate} --part $i/7 {rest}; done | sort"
            ))
        };
        assert_eq!(each("-q; echo $?").replace('\n', ""), "0000001", "{gate}");
        assert_eq!(
            each("--json --failures-only || true")
                .matches("[47,3]")
                .count(),
            1,
            "{gate}"
        );
    }
    sandbox
        .run("tensor diff x.npy digits.npy --part 1/2")
        .code(1);
    let reports = "for i in 1 0; do tensor diff x.npy y.npy -q --part $i/2 --junit r.xml; done; grep -l '<failure' r.*";
    sandbox.prints(&[(reports, "r.1-of-2.xml")]);
}

#[test]
fn an_unfinished_store_fails_a_gate_and_is_not_published_without_its_chunks() {
    let sandbox = Sandbox::new();
    let job = "tensor neg digits.npy -o run/t.zarr --chunks 5";
    sandbox.ok(&format!("mkdir run; cp digits.npy run; {job} --part 1/2"));
    sandbox.refuses("tensor check run --finite", "unfinished");
    sandbox.ok(&format!(
        "rm -r run/t.zarr/*; {job} --part 0/2; {job} --part 1/2"
    ));
    sandbox.prints(&[("tensor sum run/t.zarr", "-45")]);
}

#[test]
fn a_job_is_cut_where_its_shares_read_least_and_the_plan_says_what_is_read_again() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor ones 512,512 -o x.npy; tensor convert x.npy -o maps.zarr --chunks 1,512");
    for (job, quarters) in [
        ("neg x.npy", 1),
        ("transpose maps.zarr", 1),
        ("cumsum x.npy --axis 0", 1),
        (
            "mean x.npy --axis 0 --keepdims then broadcast 512,512 then slice :,:",
            1,
        ),
        ("eval 'x / x.sum()' x.npy", 5),
    ] {
        let plan = sandbox.ok(&format!(
            "tensor {job} -o t.zarr --chunks 64,64 --part 2/4 --explain --json"
        ));
        let plan: serde_json::Value = serde_json::from_str(&plan).unwrap();
        let read = plan["read_bytes"].as_f64().unwrap() / f64::from(512 * 512 * 8 / 4);
        assert_eq!(read.round(), f64::from(quarters), "{job}");
        assert!(plan["whole_read_bytes"].as_u64() >= Some(512 * 512 * 8));
    }
    assert!(!sandbox.path("t.zarr").exists());
}

#[test]
fn shares_meet_in_s3() {
    let Some(sandbox) = in_bucket() else { return };
    sandbox.ok(&format!(
        "{MAKE}; tensor convert x.npy -o $S3/x.zarr --chunks 9,9"
    ));
    let job = "tensor eval 'x - x.mean(0)' $S3/x.zarr";
    sandbox.ok(&format!(
        "seq 1 7 | xargs -P 7 -I @ {job} -o $S3/t.zarr --chunks 8,8 --part @/8"
    ));
    sandbox.refuses("tensor sum $S3/t.zarr", "--part 0/8 is not");
    sandbox.refuses(
        "tensor neg $S3/x.zarr -o $S3/t.zarr --part 0/8",
        "another job",
    );
    sandbox.ok(&format!(
        "{job} -o $S3/t.zarr --chunks 8,8 --part 0/8 && {job} then diff $S3/t.zarr"
    ));

    sandbox.ok(&format!(
        "{job} -o $S3/u.zarr --part 0/2; tensor neg x.npy -o $S3/x.zarr --chunks 9,9"
    ));
    sandbox.refuses(&format!("{job} -o $S3/u.zarr --part 1/2"), "another job");
}

/// Stands for `tensor` on the workers. The first time that it is given share 3, it kills its worker
/// once the share has written a chunk.
const ASSASSIN: &str = r#"#!/bin/bash
if [[ $2 == 3/6 ]] && mkdir killed 2> /dev/null; then
  "$(< binary)" "$@" &
  until [[ -d t.zarr/c/150 ]]; do sleep 0.001; done
  kill -9 $! $PPID
  exit 1
fi
exec "$(< binary)" "$@"
"#;

#[test]
fn a_job_on_dask_survives_the_death_of_a_worker() {
    if real_server("TENSOR_TEST_DASK").is_none() {
        return;
    }
    let sandbox = Sandbox::new().with(
        "DRIVER",
        &project("examples/dask_shares.py").to_string_lossy(),
    );
    sandbox.write("assassin", ASSASSIN);
    sandbox.ok("chmod +x assassin; command -v tensor > binary; tensor random 300,400 -o x.npy");
    let job = "eval 'x - x.mean(1)[:, None]' x.npy --chunks 1,20";
    let driver =
        "python3 $DRIVER --shares 6 --scheduler $TENSOR_TEST_DASK --tensor $PWD/assassin --";
    sandbox
        .run(&format!("{driver} {job} -o t.zarr"))
        .success()
        .stderr(contains("6 of 6 shares done"));
    sandbox.ok(&format!(
        "test -d killed && tensor {job} -o one.zarr && diff -r one.zarr t.zarr -x '*tensor-*'"
    ));
    sandbox
        .run(&format!("{driver} diff t.zarr x.npy"))
        .code(1)
        .stdout(contains("values differ"));
    sandbox
        .run(&format!("{driver} neg nope.npy -o u.zarr"))
        .code(2)
        .stderr(contains("nope.npy: No such file"));
}

#[test]
fn the_driver_starts_a_cluster_of_its_own_by_default() {
    if available("python3 -c 'import distributed'") {
        let driver = project("examples/dask_shares.py");
        Sandbox::new().prints(&[(&format!("python3 '{}' --shares 3 -- neg digits.npy -o t.zarr --chunks 2 && tensor sum t.zarr", driver.display()), "-45")]);
    }
}
