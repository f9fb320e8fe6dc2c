//! Plans, spills, and sizes beyond 32 bits.

use crate::support::{Sandbox, available, npy_file};

fn plan_of(sandbox: &Sandbox, line: &str) -> serde_json::Value {
    serde_json::from_str(&sandbox.ok(&format!("{line} --explain --json"))).unwrap()
}

#[test]
fn pipes_stream_where_the_chain_allows_it() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 280000 then reshape 1400,200 -o a.npy");
    for (words, spills) in [
        ("slice ::3,::-1 then cumsum --axis 0 then tril", false),
        ("flip", false),
        ("gather 5,2,7 --axis 1", false),
        ("delete 3,9 then pad 1,1 then windows 2 --axis 0", false),
        ("mean --axis 0", false),
        ("slice :600 then mean --axis 0", false),
        ("transpose then max --axis 1", false),
        ("transpose", true),
        ("gather 599,0", true),
    ] {
        let line = format!("< <(cat a.npy) tensor {words} --memory 1MiB -o out.npy");
        let plan = plan_of(&sandbox, &line);
        assert_eq!(plan["spill_bytes"] != 0, spills, "{words}");
        // Nothing can be created there, so a spill would fail.
        let folder = if cfg!(target_os = "linux") && !spills {
            "/proc"
        } else {
            "."
        };
        sandbox.ok(&format!(
            "{line} --temp-dir {folder} && tensor convert a.npy then {words} then diff out.npy"
        ));
    }
}

#[test]
fn a_long_scan_that_is_read_out_of_order_has_the_same_bits_under_any_plan() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 1801,1000 --normal --dtype f32 -o a.npy");
    for words in [
        "cumsum --axis 0 then transpose",
        "cumsum --axis 0 --reverse --exclusive then mul 2 then transpose",
        "cumsum --axis 0 then slice 7: then transpose then tril",
        "tile 2,1 then cumprod --axis 0 then transpose",
        "reshape 2,1801,500 then cumsum --axis 1 then permute 2,0,1",
        "reshape 2,-1 then cumsum then transpose",
        "reshape 200,-1 then cumsum then transpose then neg",
        "reshape -1,200 then flip then transpose then cumsum then triu",
        "transpose then neg then cumsum --axis 0",
    ] {
        let line = format!("tensor convert a.npy then {words} --memory 4MiB");
        sandbox.ok(&format!(
            "cat a.npy | tensor convert then {words} -o want.npy"
        ));
        sandbox.ok(&format!(
            "{line} --threads 1 -o got.npy && cmp got.npy want.npy && {line} -o - | cmp - want.npy"
        ));
        sandbox.ok(&format!("TENSOR_PLAN_SEED=1 {line} -o - | cmp - want.npy"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_transposition_goes_by_tiles_whatever_stands_around_it() {
    let sandbox = Sandbox::new();
    if !available("strace -o /dev/null true") {
        return;
    }
    sandbox.ok("tensor random 2000,2000 --dtype f32 -o a.npy");
    let reads = |line: &str| -> usize {
        let line = line.replace(
            "tensor",
            "strace -f -o calls.txt -e trace=pread64,preadv2 tensor",
        );
        sandbox
            .ok(&format!(
                "{line} --memory 4MiB --threads 1 -o out.npy; grep -c pread calls.txt"
            ))
            .parse()
            .unwrap()
    };
    let plain = reads("tensor transpose a.npy");
    for line in [
        "cat a.npy | tensor transpose then neg",
        "tensor cumsum a.npy --axis 0 then transpose then neg",
        "tensor cumsum a.npy then transpose",
        "tensor transpose a.npy then neg then slice ::3",
        "tensor transpose a.npy then reshape -1,8",
        "tensor transpose a.npy then reshape -1,8 then neg",
        "tensor transpose a.npy then reshape -1,8 then cumsum",
    ] {
        assert!(reads(line) < 4 * plain, "{line}");
    }
}

#[test]
fn blocks_that_wait_in_a_pipe_stay_as_they_were_written() {
    let sandbox = Sandbox::new();
    sandbox
        .ok("tensor arange 1500000 then reshape 1000,-1 -o a.npy; tensor flip a.npy -o want.npy");
    for start in [
        "tensor flip a.npy",
        "TENSOR_PORTABLE=1 tensor flip a.npy",
        "tensor flip a.npy --threads 1",
    ] {
        sandbox.ok(&format!(
            "{start} -o - | (sleep 0.2; dd bs=1000 status=none) | cmp - want.npy"
        ));
    }
    sandbox.ok("tensor flip a.npy -o - | tensor neg -o - | tensor neg -o - | cmp - want.npy");
    sandbox
        .run("tensor flip a.npy -o - | head -c 3000000 > /dev/null")
        .success()
        .stderr("");
}

#[test]
fn explain_gives_the_plan_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor ones 1000,1000 --dtype f32 -o a.npy; cp a.npy kept.npy");
    let before = sandbox.listing();
    for (line, read, spilled) in [
        (
            "mean a.npy --axis 1 --keepdims then sub a.npy -o b.npy",
            1,
            0,
        ),
        ("mean a.npy then sub a.npy -o b.npz", 2, 0),
        ("transpose -o b.npy < <(cat a.npy)", 1, 1),
        ("split a.npy --parts 4 -o parts/", 1, 0),
        ("stats a.npy", 1, 0),
        ("check a.npy --max 0 --junit report.xml", 1, 0),
        ("slice-assign a.npy : 2 --in-place", 0, 0),
    ] {
        let plan = plan_of(
            &sandbox,
            &format!("tensor {line} --memory 8MiB --threads 1"),
        );
        let times = |key: &str| (plan[key].as_f64().unwrap() / 4e6).round() as i32;
        assert_eq!(
            (times("read_bytes"), times("spill_bytes")),
            (read, spilled),
            "{line}"
        );
        assert!(plan["memory_bytes"].as_u64().unwrap() <= 8 << 20, "{line}");
    }
    assert_eq!(sandbox.listing(), before);
    assert!(sandbox.read("a.npy") == sandbox.read("kept.npy"));
    sandbox.refuses("tensor neg a.npy --json", "--explain");
}

#[test]
fn a_chain_may_have_thousands_of_steps() {
    let sandbox = Sandbox::new();
    let repeated =
        |words: &str, times: usize| format!("$(printf 'then {words} %.0s' {{1..{times}}})");
    sandbox.prints(&[
        (
            &format!(
                "tensor convert '[1,2]' {} --to json",
                repeated("add 1", 9999)
            ),
            "[10000, 10001]",
        ),
        (
            &format!(
                "tensor convert '[1,2]' {} then sum",
                repeated("pad 1,0 then flip", 500)
            ),
            "3",
        ),
    ]);
    sandbox.refuses(
        &format!("tensor convert 1 {}", repeated("neg", 10_000)),
        "10000",
    );
}

#[test]
fn no_float_result_depends_on_threads_budget_or_storage_order() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 700,900 --normal then exp -o a.npy; tensor transpose a.npy -o t.npy; tensor mul a.npy 1.001 -o b.npy");
    for words in [
        "sum",
        "mean --axis 0",
        "std --axis 1",
        "std --axis 0",
        "reshape 7,100,900 then sum --axis 0,2",
        "cumsum --axis 0 then hash",
        "stats --json",
        "diff b.npy --json --rtol 1",
    ] {
        let result = |start: &str, options: &str| {
            let output = sandbox.ok(&format!("{start} then {words} {options}"));
            ["a.npy", "t.npy", " -", "\"-"]
                .iter()
                .fold(output, |text, name| {
                    text.replace(
                        name,
                        name.trim_end_matches(['-', 'a', 't', '.', 'n', 'p', 'y']),
                    )
                })
        };
        let want = result("tensor convert a.npy", "--threads 1");
        assert_eq!(
            result("tensor transpose t.npy", "--threads 3"),
            want,
            "{words}"
        );
        assert_eq!(
            result("tensor transpose t.npy", "--threads 2 --memory 1MiB"),
            want,
            "{words}"
        );
        assert_eq!(
            result(
                "cat a.npy | TENSOR_PORTABLE=1 tensor convert",
                "--threads 4 --memory 100KiB"
            ),
            want,
            "{words}"
        );
    }
}

#[test]
fn offsets_beyond_32_bits() {
    let sandbox = Sandbox::new();
    let header = npy_file(
        "{'descr':'|u1','fortran_order':False,'shape':(3,3000000000)}",
        &[],
    );
    sandbox.write("big.npy", &header);
    std::fs::File::options()
        .write(true)
        .open(sandbox.path("big.npy"))
        .unwrap()
        .set_len(header.len() as u64 + 9_000_000_000)
        .unwrap();
    sandbox.prints(&[
        (
            "tensor slice-assign big.npy 1:,-2: '[[1,2],[3,4]]' --in-place; tensor slice big.npy :,-2: --to json",
            "[[0, 0], [1, 2], [3, 4]]",
        ),
        ("tensor transpose big.npy then reshape -1 then slice -4: --to json", "[3, 0, 2, 4]"),
        ("tensor reshape big.npy -1 then gather 8999999999,0,5999999998 --to json", "[4, 0, 1]"),
        ("tensor print big.npy | tail -n 1", " [0, 0, 0, ..., 0, 3, 4]]"),
    ]);
}

#[test]
fn a_bar_shows_after_a_second_and_only_on_a_terminal() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 1000000 -o a.npy");
    let slow = "(head -c 4000000 a.npy; sleep 1.3; tail -c +4000001 a.npy) | tensor neg -o out.npy";
    let shown = sandbox.on_terminal(slow);
    assert!(
        shown.contains("writing [") && shown.contains("/s") && shown.contains("left"),
        "{shown:?}"
    );
    assert_eq!(sandbox.on_terminal(&format!("{slow} -q")), "");
    sandbox.run(slow).success().stderr("");
}

#[test]
fn every_worker_sees_the_same_fault_in_a_pipe_that_is_cut_short() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor zeros 1000,1500 -o a.npy");
    for bytes in (1..12).map(|millions| millions * 1_000_000) {
        for command in ["convert", "cumsum --axis 0 then neg"] {
            let line = format!("head -c {bytes} a.npy | tensor {command} --threads 4 -o out.npy");
            sandbox.refuses(&line, "is cut short");
        }
    }
}
