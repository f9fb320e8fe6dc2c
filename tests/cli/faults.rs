//! No fault costs data: the old output survives, nothing is left behind, and the message names the
//! cause.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use predicates::str::{contains, is_empty};

use crate::support::{BINARY, Sandbox, available};

/// With unnamed temporary files, and with the named ones of other systems.
const BOTH_WAYS: [&str; 2] = ["", "export TENSOR_PORTABLE=1;"];

#[track_caller]
fn old_output_survives(sandbox: &Sandbox, line: &str, words: &str) {
    for way in BOTH_WAYS {
        sandbox.write("out.npy", "old");
        sandbox.refuses(&format!("{way} {line}"), words);
        assert_eq!(sandbox.read("out.npy"), b"old");
    }
}

#[test]
fn output_that_cannot_fit_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    // Working first would mean summing a quadrillion numbers.
    let endless = "tensor arange 1000000000000000 then sum then broadcast";
    for format in ["npy", "json", "npz", "safetensors"] {
        old_output_survives(
            &sandbox,
            &format!("{endless} 1000000000,1000000 -o out.npy --to {format}"),
            "out.npy: no space left: it needs",
        );
    }
    old_output_survives(
        &sandbox,
        &format!("{endless} 1000000000,1000000 -o new/"),
        "no space left",
    );
    old_output_survives(
        &sandbox,
        &format!("ulimit -f 10; {endless} 100000 -o out.npy"),
        "file size limit",
    );
}

#[test]
fn a_limit_reached_while_writing() {
    let sandbox = Sandbox::new();
    old_output_survives(
        &sandbox,
        "ulimit -f 1000; tensor random 100000 -o out.npy --to json",
        "out.npy: File too large",
    );
    old_output_survives(
        &sandbox,
        "ulimit -f 1000; tensor random 999,999 -o - | tensor transpose then sum --axis 1 --memory 1MiB -o out.npy",
        "temporary file",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk() {
    let sandbox = Sandbox::new();
    sandbox.refuses("tensor convert grid.npy -o /dev/full", "No space left");
    if available("unshare -rm mount -t tmpfs none /tmp") {
        for way in BOTH_WAYS {
            let inside = "mount -t tmpfs -o size=1m none disk; echo old > disk/a.json; tensor random 100000 -o disk/a.json; echo $?; ls -A disk; cat disk/a.json";
            let run = sandbox.run(&format!(
                "{way} mkdir -p disk; unshare -rm bash -c '{inside}'"
            ));
            run.stdout("2\na.json\nold\n")
                .stderr(contains("disk/a.json: No space left"));
        }
    }
}

#[test]
fn an_unwritable_folder_or_file() {
    let sandbox = Sandbox::new();
    std::fs::copy(BINARY, sandbox.path("tensor")).unwrap();
    sandbox.ok("chmod 755 .; mkdir -m 777 open; echo old > open/a.npy; chmod 444 open/a.npy; mkdir -m 555 shut");
    for (output, words) in [
        (
            "shut/a.npy",
            "cannot create a file in 'shut': Permission denied",
        ),
        ("open/a.npy", "Permission denied"),
    ] {
        // Another test's child may still hold the copy open for writing.
        let mut command = sandbox.shell(&format!(
            "until ./tensor -V > /dev/null; do sleep 0.1; done; ./tensor zeros 1 -o {output}"
        ));
        if sandbox.ok("id -u") == "0" {
            command.uid(65534);
        }
        assert_cmd::Command::from_std(command)
            .timeout(std::time::Duration::from_secs(60))
            .assert()
            .code(2)
            .stderr(contains(words));
    }
    assert_eq!(
        sandbox.ok("ls -A shut open; cat open/a.npy"),
        "open:\na.npy\n\nshut:\nold"
    );
    sandbox.refuses("tensor zeros 1 -o missing/a.npy", "No such file");
}

#[test]
fn a_signal_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 2000000 -o in.npy; echo old > out.npy");
    let (input, before) = (sandbox.read("in.npy"), sandbox.listing());
    let mut cases = vec![];
    for signal in [libc::SIGINT, libc::SIGTERM] {
        cases.extend([
            (BOTH_WAYS[0], "out.npy", signal),
            (BOTH_WAYS[1], "out.npy", signal),
            (BOTH_WAYS[0], "new/", signal),
        ]);
    }
    if cfg!(target_os = "linux") {
        cases.push(("unset TENSOR_PORTABLE;", "out.npy", libc::SIGKILL));
    }
    for (way, output, signal) in cases {
        let mut command = sandbox.shell(&format!("{way} exec tensor neg -o {output}"));
        // SAFETY: `signal` is safe to call after a fork. A test run in the background inherits an
        // ignored SIGINT.
        unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        // Once this much has gone through the pipe, the output is being written.
        let mut pipe = child.stdin.take().unwrap();
        pipe.write_all(&input[..input.len() / 2]).unwrap();
        sandbox.ok(&format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(
            (sandbox.listing(), sandbox.read("out.npy")),
            (before.clone(), b"old\n".into()),
            "{way} {output} {signal}"
        );
    }
}

#[test]
fn input_that_is_cut_short_fails_even_if_its_end_is_not_needed() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 1000000 -o in.npy");
    for words in [
        "convert -o out.npy",
        "slice :1 -o out.npy",
        "shape",
        "info",
        "slice :0 -o out.npy",
    ] {
        old_output_survives(
            &sandbox,
            &format!("head -c 7000000 in.npy | tensor {words}"),
            "standard input is cut short",
        );
    }
}

#[test]
fn input_that_shrinks_while_it_is_read() {
    let sandbox = Sandbox::new();
    for words in [
        "convert in.npy",
        "flip in.npy",
        "transpose in.npy",
        "transpose in.npy --memory 8MiB",
    ] {
        sandbox.ok("tensor arange 4000000 then reshape 2000,2000 -o in.npy");
        let mut command = sandbox.shell(&format!("tensor {words} --threads 2 -o -"));
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // The command now waits for its reader, with most of the file unread.
        child
            .stdout
            .as_mut()
            .unwrap()
            .read_exact(&mut [0; 1000])
            .unwrap();
        File::options()
            .write(true)
            .open(sandbox.path("in.npy"))
            .unwrap()
            .set_len(5000)
            .unwrap();
        assert_cmd::assert::Assert::new(child.wait_with_output().unwrap())
            .code(2)
            .stderr(contains("in.npy shrank"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_allocation_or_thread() {
    let sandbox = Sandbox::new();
    let greedy = "tensor arange 9000000 then reshape 3000,3000 -o - | (ulimit -d 20000; tensor transpose -o out.npy)";
    old_output_survives(&sandbox, greedy, "out of memory");
    // No thread can have a stack of this size, so the work goes on without any.
    assert_eq!(
        sandbox.ok(
            "ulimit -d 100000; RUST_MIN_STACK=1000000000 tensor arange 5000000 then sum --threads 4"
        ),
        "12499997500000"
    );
}

#[test]
fn a_reader_that_goes_away() {
    let sandbox = Sandbox::new();
    for words in ["", "-o -", "--to csv", "--to npz", "then print --lines"] {
        sandbox
            .run(&format!(
                "tensor arange 100000000000 -q {words} | head -c 10 > /dev/null"
            ))
            .success()
            .stderr(is_empty());
    }
    sandbox.ok("tensor arange 5000 then split -o a.npz; tensor add a.npz 1 -o b.npz");
    sandbox
        .run("tensor diff a.npz b.npz | true")
        .code(1)
        .stderr(is_empty());
    sandbox
        .run("tensor check a.npz --max 4998 --json | true")
        .code(1)
        .stderr(is_empty());
}

#[test]
fn devices_links_and_the_input_itself_as_output() {
    for way in BOTH_WAYS {
        let sandbox = Sandbox::new();
        for (line, want) in [
            (
                "tensor convert grid.npy -o /dev/null; test -c /dev/null && echo device",
                "device",
            ),
            (
                "mkfifo p.npy; tensor convert digits.npy -o p.npy & tensor sum p.npy; wait; test -p p.npy && echo fifo",
                "45\nfifo",
            ),
            (
                "echo 1 > log; tensor sum '[2]' --to json -o /dev/stdout >> log; cat log",
                "1\n2",
            ),
            (
                "ln -s real.npy link.npy; tensor ones 2 -o link.npy; tensor ones 3 -o link.npy; readlink link.npy; tensor sum real.npy",
                "real.npy\n3.0",
            ),
            (
                "chmod 640 digits.npy; tensor flip digits.npy -o digits.npy; ls -l digits.npy | cut -c 1-10; tensor slice digits.npy 0",
                "-rw-r-----\n9",
            ),
            (
                "tensor ones 4 -o synced.npy --sync; tensor ones 5 -o d/ --sync; tensor concat synced.npy d then sum",
                "9.0",
            ),
            ("ls -A | grep -c tensor- || true", "0"),
        ] {
            assert_eq!(sandbox.ok(&format!("{way} {line}")), want, "{way} {line}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn sync_flushes_before_the_name_is_taken() {
    let sandbox = Sandbox::new();
    if available("strace -o /dev/null true") {
        let calls = |words: &str| {
            sandbox.ok(&format!(
                "strace -e trace=fsync,linkat tensor {words} 2>&1 | cut -d '(' -f 1 | head -n 1"
            ))
        };
        assert_eq!(calls("neg grid.npy -o a.npy"), "linkat");
        assert_eq!(calls("neg grid.npy -o b.npy --sync"), "fsync");
        assert_eq!(calls("neg grid.npy -o grid.npy"), "fsync");
    }
}
