//! Output into awkward places: mounts, shared descriptors, and file systems that refuse or fail.
//! strace injects the faults.

#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::{Sandbox, available};

const STRACE: &str = "strace -o /dev/null true";
const MOUNTS: &str = "unshare -rm mount -t tmpfs none /tmp";

/// A command that runs `tensor WORDS`, and exceeds a quota in its first `call` on a file in `o/`.
/// A trial run finds which that is.
fn with_fault(sandbox: &Sandbox, setup: &str, call: &str, words: &str) -> String {
    let tensor = format!("tensor --threads 1 {words}");
    let trace = sandbox.ok(&format!(
        "{setup}; strace -y -e trace={call} -o trace {tensor}; cat trace; rm trace"
    ));
    let first = trace.lines().position(|line| {
        line.contains("/o/") && (!words.contains("o/new/") || line.contains(".npy"))
    });
    let first = first.unwrap_or_else(|| panic!("nothing in o/ among {trace}")) + 1;
    format!("strace -o /dev/null -e inject={call}:error=EDQUOT:when={first} {tensor}")
}

#[test]
fn an_error_from_close_or_flush_is_an_error() {
    if !available(STRACE) {
        return;
    }
    let sandbox = Sandbox::new();
    let setup = "rm -rf o; mkdir o; cp grid.npy o/a.npy";
    for (call, words) in [
        ("close", "neg grid.npy -o o/a.npy"),
        ("close", "neg layers.npz -o o/a.npy --to npz"),
        ("close", "neg grid.npy -o o/a.npy --to csv"),
        ("close", "neg layers.npz -o o/new/"),
        ("close", "neg grid.npy >> o/log"),
        ("close", "info grid.npy >> o/log"),
        ("close", "slice-assign o/a.npy 0,0 0 --in-place"),
        ("fsync", "neg grid.npy -o o/a.npy --sync"),
        ("fsync", "neg layers.npz -o o/new/ --sync"),
        ("write", "neg layers.npz -o o/a.npy --to npz --compress"),
        ("write", "neg layers.npz:ids -o o/a.npy --to npz"),
        ("write", "neg grid.npy -o o/a.npy --to png"),
    ] {
        for way in ["", "export TENSOR_PORTABLE=1;"] {
            let setup = format!("{way} {setup}");
            let line = with_fault(&sandbox, &setup, call, words);
            let one_line = predicate::str::is_match("^error: .*quota exceeded\n$").unwrap();
            sandbox
                .run(&format!("{setup}; {line}"))
                .code(2)
                .stderr(one_line);
            assert_eq!(
                sandbox.ok("cmp o/a.npy grid.npy && ls -A o | grep -v log"),
                "a.npy"
            );
        }
    }
}

#[test]
fn only_a_closed_standard_output_ends_quietly() {
    let sandbox = Sandbox::new();
    let reader = "head -c 1 > /dev/null";
    sandbox
        .run(&format!(
            "mkfifo p.npy; {reader} < p.npy & tensor arange 9000000 -o p.npy"
        ))
        .code(2)
        .stderr(contains("p.npy: Broken pipe"));
    for words in ["-o /dev/stdout", "--to png", "--to safetensors"] {
        let line = format!("tensor random 2000,2000 {words} | {reader}");
        sandbox.run(&line).success().stderr("");
    }
}

#[test]
fn a_replaced_file_or_folder_keeps_its_owner_acl_and_attributes() {
    let sandbox = Sandbox::new();
    let probe = sandbox.path("digits.npy");
    if !available(&format!("setfacl -m u:$(id -u):r {}", probe.display())) {
        return;
    }
    sandbox.ok("mkdir -p o/d; cp grid.npy o/a.npy; cp grid.npy o/plain.npy; chmod 640 o/a.npy");
    sandbox.ok("setfacl -m u:1234:rw o/a.npy o/d; setfacl -d -m u:4321:r o; chown 7:8 o/* || true");
    xattr::set(sandbox.path("o/a.npy"), "user.origin", b"lab").unwrap();
    let describe = "getfacl -n o/a.npy o/plain.npy o/d";
    let before = sandbox.ok(describe);
    sandbox.ok("for name in a.npy plain.npy d/; do tensor neg grid.npy -o o/$name; done");
    assert_eq!(sandbox.ok(describe), before);
    assert_eq!(
        xattr::get(sandbox.path("o/a.npy"), "user.origin")
            .unwrap()
            .unwrap(),
        b"lab"
    );
}

#[test]
fn a_file_system_that_refuses_chmod() {
    if available(STRACE) {
        let refusing = "strace -o /dev/null -e inject=fchmod,fchown,fchmodat:error=EPERM tensor";
        Sandbox::new().prints(&[
            (
                &format!(
                    "chmod 600 grid.npy; {refusing} neg grid.npy -o grid.npy; stat -c %a grid.npy"
                ),
                "600",
            ),
            (
                &format!("mkdir d; {refusing} convert grid.npy -o d/; tensor sum d:arr_0"),
                "-66.0",
            ),
        ]);
    }
}

#[test]
fn the_working_directory_is_filled_rather_than_replaced() {
    let sandbox = Sandbox::new();
    sandbox.prints(&[(
        r#"mkdir d; cd d; echo '{"a": [1], "b": [300]}' | tensor cast u8 -o ./; ls -A
           tensor convert ../layers.npz -o ../d/ --sync; ls -A"#,
        "ids.npy\nlayer10.npy\nlayer2.npy",
    )]);
}

#[test]
fn mount_points_are_written_into() {
    if !available(MOUNTS) {
        return;
    }
    let sandbox = Sandbox::new();
    let read_only = "mount --bind o o; mount -o remount,bind,ro o";
    for (line, want) in [
        (
            "mount -t tmpfs none o; mkdir o/lost+found; tensor neg digits.npy -o o/; ls -A o",
            "arr_0.npy\nlost+found",
        ),
        (
            "mkdir real; mount --bind real o; tensor neg digits.npy -o o/; ls -A real",
            "arr_0.npy",
        ),
        (
            "touch o/a.npy; mount --bind dtypes.npz o/a.npy; tensor neg digits.npy -o o/a.npy; tensor sum dtypes.npz 2>&1; ls -A o",
            "-45\na.npy",
        ),
        (
            &format!(
                "{read_only}; mount --bind grid.npy o/a.npy; tensor ones 3 -o o/a.npy; tensor sum grid.npy"
            ),
            "3.0",
        ),
    ] {
        assert_eq!(
            sandbox.ok(&format!("mkdir -p o; unshare -rm bash -ec '{line}'")),
            want
        );
    }
}

#[test]
fn the_default_budget_is_a_quarter_of_the_cgroup_s_limit() {
    if available(MOUNTS) {
        // A PNG's rows must fit a 32nd of the budget, which shows what that is.
        let limit = "mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/memory
            echo 16777216 | tee /sys/fs/cgroup/memory.max > /sys/fs/cgroup/memory/memory.limit_in_bytes";
        for (words, status) in [
            ("1,130000", 0),
            ("1,132000", 2),
            ("1,132000 --memory 8M", 0),
        ] {
            let line =
                format!("unshare -rm bash -ec '{limit}; tensor zeros {words} --dtype u8 -o a.png'");
            Sandbox::new().run(&line).code(status);
        }
    }
}

#[test]
fn a_redirected_loop_writes_one_format() {
    let sandbox = Sandbox::new();
    let twice = "for i in 1 2; do tensor convert [[$i,0]]; done";
    sandbox.prints(&[
        (&format!("{twice} > all.csv; cat all.csv"), "1,0\n2,0"),
        (
            &format!("{twice} > all.jsonl; cat all.jsonl"),
            "[1, 0]\n[2, 0]",
        ),
        (
            &format!("{twice} > all.bin; tensor convert all.bin --raw i64:-1"),
            "[1, 0, 2, 0]",
        ),
    ]);
    sandbox
        .run(&format!("{twice} > all.npy"))
        .code(2)
        .stderr(contains("cannot be appended to"));
    sandbox
        .run("tensor convert all.npy")
        .stdout("[[1, 0]]\n")
        .stderr("");
}

#[test]
fn a_named_descriptor_is_shared_with_the_shell() {
    let sandbox = Sandbox::new();
    sandbox.prints(&[
        (
            "{ echo a; tensor sum [1] --to csv -o /dev/stdout; echo b; } > log; cat log",
            "a\n1\nb",
        ),
        (
            "echo a > log; ln -s /dev/stdout s.csv; tensor sum [1] -o s.csv >> log; cat log",
            "a\n1",
        ),
        (
            "{ tensor sum [1] --to csv -o /dev/fd/7; echo b >&7; } 7> log; cat log",
            "1\nb",
        ),
    ]);
    sandbox.refuses(
        "tensor neg grid.npy --to npy -o /dev/fd/4 4>&-",
        "/dev/fd/4 is not open",
    );
}

#[test]
fn standard_streams_that_do_not_block() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 300000 -o in.npy");
    for words in ["neg -o -", "neg", "print --lines"] {
        let pair = || {
            let (ours, theirs) = UnixStream::pair().unwrap();
            theirs.set_nonblocking(true).unwrap();
            (ours, OwnedFd::from(theirs))
        };
        let ((mut input, stdin), (mut output, stdout)) = (pair(), pair());
        let line = format!("tensor {words}");
        let mut child = sandbox
            .shell(&line)
            .stdin(stdin)
            .stdout(stdout)
            .spawn()
            .unwrap();
        let bytes = sandbox.read("in.npy");
        // Small pieces are slower than the command, so that it meets an empty and a full buffer.
        let feeder = std::thread::spawn(move || {
            bytes
                .chunks(50)
                .try_for_each(|piece| input.write_all(piece))
        });
        let mut got = Vec::new();
        std::io::BufReader::with_capacity(50, &mut output)
            .bytes()
            .for_each(|byte| got.push(byte.unwrap()));
        assert!(child.wait().unwrap().success(), "{words}");
        feeder.join().unwrap().unwrap();
        assert!(
            got == sandbox.run(&format!("{line} < in.npy")).get_output().stdout,
            "{words}"
        );
    }
}

#[test]
fn in_place_names_the_member_that_it_cannot_change() {
    Sandbox::new().refuses(
        "tensor slice-assign layers.npz:ids 0 1 --in-place",
        "layers.npz:ids is a part of layers.npz",
    );
}

#[test]
fn a_gz_holds_what_the_plain_file_would_in_the_same_bytes_for_any_budget() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 300,301 then mul 50 then cast i64 -o a.npy");
    for extension in ["npy", "npz", "safetensors", "csv", "bin", "png"] {
        sandbox.ok(&format!(
            "set -e; tensor transpose a.npy -o t.{extension}
            tensor transpose a.npy -o t.{extension}.gz --threads 3
            tensor transpose a.npy -o tight.{extension}.gz --memory 1MiB
            cmp t.{extension}.gz tight.{extension}.gz; gzip -dc t.{extension}.gz | cmp - t.{extension}"
        ));
    }
    assert!(sandbox.read("t.npy.gz").len() < sandbox.read("t.npy").len() / 4);
    sandbox.ok("tensor transpose t.npy.gz -o t.npy.gz && tensor diff t.npy.gz a.npy");
    sandbox.prints(&[(
        "tensor sum digits.npy --to csv -o x.gz; gzip -dc x.gz",
        "45",
    )]);
}

#[test]
fn a_gz_that_fails_or_is_only_explained_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 200000 -o a.npy");
    let before = sandbox.listing();
    sandbox.ok("tensor neg a.npy -o b.npy.gz --explain && tensor neg a.npy -o b.npz.gz --explain");
    sandbox.refuses_each(&[
        ("tensor neg a.npy -o b.gz", "names no format"),
        ("tensor neg a.npy -o b.zarr.gz", "--codec gzip"),
        (
            "tensor neg a.npy -o m.safetensors.gz --shard-size 1MiB",
            "leave out the .gz",
        ),
        (
            "head -c 1000000 a.npy | tensor neg -o b.npy.gz",
            "standard input",
        ),
        ("ulimit -f 500; tensor neg a.npy -o b.npy.gz", "b.npy.gz"),
        (
            "ulimit -f 500; tensor neg a.npy -o b.npz.gz",
            "temporary file",
        ),
    ]);
    assert_eq!(sandbox.listing(), before);
}
