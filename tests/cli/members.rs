//! Collections of many members: side by side, and within the budget.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::Sandbox;

/// Changes the byte in the middle of a file.
fn damage(sandbox: &Sandbox, name: &str) {
    let mut bytes = sandbox.read(name);
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    sandbox.write(name, bytes);
}

#[test]
fn bytes_do_not_depend_on_threads_or_on_which_members_count_as_small() {
    let sandbox = Sandbox::new();
    let sizes = format!("{}0,150000,1,3000", "3,40,".repeat(50));
    sandbox.ok(&format!(
        "tensor random 155151 then mul 9 then round then split --sizes {sizes} -o a.npz"
    ));
    for (number, output) in [
        "-o N.npz",
        "-o N.npz --compress",
        "--to npz >N.npz",
        "--to npz --compress >N.npz",
        "-o N.safetensors",
        "--to safetensors >N.safetensors",
        "-o N/",
        "--to typed-json -o N.json",
    ]
    .iter()
    .enumerate()
    {
        let budgets = ["--threads 1", "--threads 4", "--threads 3 --memory 100KiB"];
        for (run, budget) in budgets.iter().enumerate() {
            let output = output.replace('N', &format!("out{number}-{run}"));
            sandbox.ok(&format!("tensor cumsum a.npz {budget} {output}"));
        }
        let [first, second, third] = [0, 1, 2].map(|run| format!("out{number}-{run}*"));
        sandbox.ok(&format!(
            "diff -r {first} {second} && diff -r {first} {third} && \
             tensor cumsum a.npz then diff {first}"
        ));
    }
}

#[test]
fn reports_notes_and_errors_come_in_the_order_of_the_members() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 900 then reshape 300,3 then split -o d/; cp -r d e");
    sandbox.ok("for f in d/*7.npy; do echo more >>$f; done; cp grid.npy e/150.npy");
    sandbox.ok("cp -r d bad; for f in bad/*3.npy; do truncate -s -1 $f; done");
    for words in [
        "info bad",
        "hash bad",
        "stats bad --json",
        "check bad --max 500",
        "diff bad e",
        "diff d e --first",
        "stack d",
        "sum d",
        "neg bad -o out.npz",
    ] {
        let [alone, together] = [1, 5].map(|threads| {
            let run = sandbox.run(&format!("tensor {words} --threads {threads}"));
            run.get_output().clone()
        });
        assert!(!alone.stderr.is_empty(), "{words}");
        assert_eq!(alone, together, "{words}");
    }
}

/// The most that the kernel lets a process allocate stands in for its resident size.
#[test]
#[cfg(target_os = "linux")]
fn memory_and_descriptors_do_not_grow_with_members_or_steps() {
    let sandbox = Sandbox::new();
    let tight = |words: &str| {
        sandbox.ok(&format!(
            "ulimit -d 24000 -n 200; tensor {words} --memory 2MiB --threads 1 -q"
        ))
    };
    tight("arange 30000 then split -o a.npz");
    tight("convert a.npz -o a.safetensors");
    assert_eq!(tight("convert a.safetensors:29999"), "29999");
    sandbox.ok("tensor zeros 1000,2 then split -o b.npz");
    tight(&format!(
        "convert b.npz {} -o c.npz",
        "then add 1 ".repeat(50)
    ));
    assert_eq!(tight("stack c.npz then min"), "50.0");
    sandbox.ok("tensor ones 1024 -o - | gzip >0.npy.gz; tensor ones 1024 -o 0.csv; mkdir t");
    for number in 1..1000 {
        for (old, new) in [
            ("0.npy.gz", format!("{number}.npy.gz")),
            ("0.csv", format!("t/{number}.csv")),
        ] {
            std::fs::hard_link(sandbox.path(old), sandbox.path(&new)).unwrap();
        }
    }
    assert_eq!(tight("stack *.npy.gz --axis 1 then sum"), "1024000.0");
    assert_eq!(tight("stack t then sum"), "1022976.0");
    tight("convert t -o t.npz");
}

#[test]
fn many_thin_parts_are_joined_in_order() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 1200 then reshape 2,200,3 -o a.npy");
    sandbox
        .ok("tensor split a.npy --axis 1 -o a.npz; tensor split a.npy --axis 1 --parts 90 -o d/");
    for memory in ["1GiB", "100KiB"] {
        for words in ["stack a.npz", "concat d", "concat d/*.npy"] {
            sandbox.ok(&format!(
                "tensor {words} --axis 1 --memory {memory} then diff a.npy"
            ));
        }
    }
}

#[test]
fn joined_members_of_one_file_are_read_in_any_order_and_verified() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 100,30,50 -o a.npy");
    sandbox.ok("tensor split a.npy -o a.npz; tensor split a.npy -o a.safetensors");
    for words in [
        "convert",
        "transpose",
        "slice ::-7,3:,::9",
        "slice :,4,1",
        "gather 99,0,50 then gather 7,2 --axis 2",
        "sum --axis 0",
    ] {
        sandbox.ok(&format!("tensor convert a.npy then {words} -o want.npy"));
        for start in ["a.npz", "a.npz --memory 1MiB", "a.safetensors"] {
            sandbox.ok(&format!(
                "tensor stack {start} then {words} then diff want.npy"
            ));
        }
    }
    sandbox.ok("tensor slice a.npy :,1:3 then reshape -1,50 -o want.npy");
    sandbox.ok("tensor slice a.safetensors 1:3 then concat then diff want.npy");
    let mut bytes = sandbox.read("a.npz");
    bytes[1000] ^= 1;
    sandbox.write("a.npz", bytes);
    for words in ["convert", "transpose"] {
        let line = format!("tensor stack a.npz then {words} -o b.npy");
        sandbox.refuses(&line, "a.npz:00 is damaged");
    }
}

#[test]
fn members_are_paired_by_name_in_any_order() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 3000 then split -o a.npz; tensor convert a.npz --exclude 2000 -o d/");
    sandbox.prints(&[(
        r#"echo '{"2999": 1, "0007": 2}' | tensor add a.npz"#,
        r#"{"2999": 3000, "0007": 9}"#,
    )]);
    sandbox.refuses("tensor sub a.npz d -o b.npz", "no member '2000'");
    sandbox.refuses("tensor convert a.npz:2500x", "did you mean '2500'?");
}

#[test]
fn a_pipe_in_a_folder_is_read_once() {
    Sandbox::new().prints(&[(
        "mkdir d; cp digits.npy d/a.npy; mkfifo d/b.npy; cat digits.npy >d/b.npy & tensor sum d",
        r#"{"a": 45, "b": 45}"#,
    )]);
}

#[test]
fn a_changed_byte_fails_a_read_of_part_of_a_member() {
    let sandbox = Sandbox::new();
    for (count, options) in [
        (100, ""),
        (100, "--compress"),
        (200_000, ""),
        (200_000, "--compress"),
    ] {
        sandbox.ok(&format!("tensor random {count} -o a.npz {options}"));
        damage(&sandbox, "a.npz");
        for rest in [
            "1: -o b.npy",
            "::2 -o b.npy",
            "1: -o b.npz",
            "::2 -o b.safetensors",
        ] {
            sandbox.refuses(&format!("tensor slice a.npz {rest}"), "a.npz:arr_0");
        }
    }
}

#[test]
fn an_input_that_is_modified_while_it_is_read_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 2000000 -o a.npy; tensor split a.npy --parts 500 -o a.npz");
    // The output is far more than a pipe holds, so the command is still at work.
    for (file, words) in [("a.npy", "-o -"), ("a.npz", "--to safetensors")] {
        let meddle = format!("head -c 1; touch -t 200101010000 {file}; cat");
        sandbox
            .run(&format!(
                "tensor convert {file} {words} | ({meddle}) >/dev/null"
            ))
            .code(2)
            .stderr(contains(format!("error: {file} changed while")));
    }
    for value in ["7", "a.npy"] {
        sandbox
            .run(&format!(
                "touch -t 200101010000 a.npy; tensor slice-assign a.npy ::-1 {value} --in-place"
            ))
            .success()
            .stderr("");
    }
}

#[test]
fn explain_takes_members_that_cannot_be_computed_on() {
    let sandbox = Sandbox::new();
    for words in [
        "convert layers-compressed.npz -o a.npz",
        "cast layers-compressed.npz f16 -o a.npz --compress",
        "convert layers-compressed.npz -o d/",
        "diff layers-compressed.npz layers-compressed.npz",
    ] {
        sandbox
            .run(&format!("tensor {words} --explain"))
            .success()
            .stdout(contains(":note").and(contains(":layer10")));
    }
    assert!(!sandbox.path("a.npz").exists() && !sandbox.path("d").exists());
}

#[test]
fn options_that_no_input_has_a_use_for_are_pointed_out() {
    let sandbox = Sandbox::new();
    for (words, note) in [
        ("grid.npy --columns 0", "grid.npy is no table, so --columns"),
        ("layers.npz --sep ,", "layers.npz is no table, so --sep"),
    ] {
        let run = sandbox.run(&format!("tensor sum {words}"));
        run.success().stderr(contains(note));
    }
    sandbox
        .run("tensor convert grid.npy -o a.csv; tensor diff a.csv grid.npy --sep ,")
        .success()
        .stderr("");
    sandbox.refuses(
        "printf abc | tensor convert --raw u8:2",
        "found 3; --ignore-trailing allows the rest",
    );
}
