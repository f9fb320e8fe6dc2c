//! The shape of a command line, and where results go.

use predicates::prelude::*;
use predicates::str::{contains, is_empty};

use crate::support::Sandbox;

#[test]
fn values_may_begin_with_a_minus_and_options_stand_anywhere() {
    Sandbox::new().prints(&[
        ("tensor slice digits.npy -3:", "[7, 8, 9]"),
        ("tensor gather digits.npy -1,4", "[9, 4]"),
        ("tensor maximum '[1]' -inf", "[1.0]"),
        ("tensor tril '[[1,2],[3,4]]' -k-1", "[[0, 0], [3, 0]]"),
        (
            "tensor --to csv sum --axis -1 '[[1,2]]' -q --threads 2 then --threads=1 -q neg",
            "-3",
        ),
        (
            "tensor reshape digits.npy 2x5 then reshape '(5, 2)' then reshape '[-1, 1]' then shape",
            "10,1",
        ),
        ("tensor slice digits.npy '[ 1 : 3 ]'", "[1, 2]"),
        (
            "cp digits.npy then; cp digits.npy 5; tensor add ./then ./5 then add 5 then max",
            "23",
        ),
        ("cp digits.npy ./-x.npy; tensor shape -- -x.npy", "10"),
    ]);
}

#[test]
fn input_comes_from_pipes_and_redirections() {
    Sandbox::new().prints(&[
        ("echo '[[1,2],[3,4]]' | tensor tril", "[[1, 0], [3, 4]]"),
        ("tensor add <(cat digits.npy) - < digits.npy then max", "18"),
        (
            "(echo junk; cat digits.npy) > both; (read -r _; tensor sum) < both",
            "45",
        ),
        ("gzip -c grid.npy | tensor sum", "66.0"),
        (
            "tensor arange 3000000 -o - | cat | tensor slice :2",
            "[0, 1]",
        ),
    ]);
}

#[test]
fn printed_json_reads_back_as_the_same_tensor() {
    let sandbox = Sandbox::new();
    sandbox.prints(&[
        (
            "tensor cast '[[0.1],[2]]' f32",
            r#"{"dtype": "float32", "shape": [2, 1], "data": [[0.1], [2.0]]}"#,
        ),
        (
            "tensor zeros 0,3",
            r#"{"dtype": "float64", "shape": [0, 3], "data": []}"#,
        ),
        ("tensor zeros 2,0,3 --to json", "[[], []]"),
        ("tensor max grid.npy", "11.0"),
        (
            "tensor ones [] --dtype c64",
            r#"{"dtype": "complex64", "shape": [], "data": [1.0, 0.0]}"#,
        ),
    ]);
    assert_eq!(
        sandbox.ok("tensor convert dtypes.npz | tensor hash | cut -c 1-64"),
        sandbox.ok("tensor hash dtypes.npz | cut -c 1-64")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_redirection_into_a_named_format_writes_that_format() {
    Sandbox::new().prints(&[
        (
            "tensor convert grid.npy > out.npy; cmp out.npy grid.npy && echo same",
            "same",
        ),
        ("tensor convert '[1]' > out.txt; cat out.txt", "[1]"),
        (
            "echo x > log.csv; tensor convert '[1]' >> log.csv; cat log.csv",
            "x\n1",
        ),
    ]);
}

#[test]
fn a_terminal_gets_the_form_of_print_and_never_binary() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.on_terminal("NO_COLOR=1 tensor convert '[1,2]'"),
        "int64 [2]\n[1, 2]\n"
    );
    assert!(
        sandbox
            .on_terminal("tensor convert '[1,2]'")
            .contains("\x1b[2m")
    );
    assert!(
        sandbox
            .on_terminal("tensor convert grid.npy -o -")
            .starts_with("error: the output is binary")
    );
    assert!(
        sandbox
            .on_terminal("tensor slice 0")
            .contains("Usage: tensor slice [INPUT] SPEC")
    );
}

#[test]
fn likely_slips_get_a_note_unless_quiet() {
    let sandbox = Sandbox::new();
    for (words, note) in [
        ("slice digits.npy 5:5", "selects nothing"),
        ("slice digits.npy 0::-1", "picks one element"),
        ("slice digits.npy 3:-1:-1", "write '3::-1'"),
        ("zeros 1000001", "'then' or '-o -'"),
    ] {
        sandbox
            .run(&format!("tensor {words}"))
            .success()
            .stderr(contains("note: ").and(contains(note)));
        sandbox
            .run(&format!("tensor {words} -q"))
            .success()
            .stderr(is_empty());
    }
    sandbox
        .run("tensor slice digits.npy 0:5:-1")
        .success()
        .stderr(is_empty());
}

#[test]
fn a_wrong_line_says_what_would_be_right() {
    Sandbox::new().refuses_each(&[
        ("tensor", "a command is needed"),
        ("tensor sum 0", "--axis 0"),
        ("tensor slcie a.npy 0", "did you mean 'slice'"),
        ("tensor take a.npy 0", "did you mean 'gather'"),
        ("tensor astype", "'cast'"),
        ("tensor cat", "'concat'"),
        ("tensor expand", "'broadcast'"),
        ("tensor sum grid.npy --axes 0", "did you mean --axis"),
        ("tensor sum grid.npy --dim 0", "did you mean --axis"),
        (
            "tensor sort grid.npy --descending",
            "did you mean --reverse",
        ),
        ("tensor topk grid.npy 1 --descending", "that is the default"),
        (
            "tensor print grid.npy --decimals 2",
            "did you mean --precision",
        ),
        ("tensor mean grid.npy --decimals 2", "an option of round"),
        ("tensor mean grid.npy --ddof 1", "an option of std, var"),
        ("tensor round grid.npy 2", "write '--decimals 2'"),
        ("tensor info grid.npy --compress", "how one is written"),
        ("tensor cummax grid.npy", "does not have under any name"),
        ("tensor sum grid.npy 0", "write '--axis 0'"),
        ("tensor transpose grid.npy 1,0", "write 'permute 1,0'"),
        ("tensor reshape grid.npy 2 -1", "one argument: '2,-1'"),
        ("tensor convert grid.npy out.csv", "say '-o out.csv'"),
        (
            "tensor cast f16 grid.npy",
            "INPUT comes first, and DTYPE after it",
        ),
        (
            "tensor slice grid.npy",
            "INPUT comes first, and SPEC after it",
        ),
        ("tensor cast grid.npy torch.half", "did you mean float16"),
        ("tensor cast grid.npy fp32", "did you mean float32"),
        ("tensor cumsum grid.npy --axis 0,1", "one axis"),
        ("tensor repeat grid.npy -1", "whole number of 0 or more"),
        ("tensor slice grid.npy '0,[1,2]'", "'gather' picks"),
        ("tensor mul grid.npy 1/255", "neither a file nor a number"),
        ("tensor diff grid.npy < /dev/null", "an argument is missing"),
        (
            "tensor split grid.npy -o parts",
            "end it with / for a folder",
        ),
        (
            "tensor split grid.npy -o parts.npy",
            "the result has 3: 0, 1, 2; write .npz",
        ),
        ("tensor sum grid.npy --axis", "needs a value"),
        ("tensor sum grid.npy --axis 0 --axis 1", "multiple times"),
        (
            "tensor neg grid.npy -o a.npy then neg -o b.npy",
            "multiple times",
        ),
        ("tensor sum grid.npy then", "followed by a command"),
        ("tensor sum grid.npy then neg grid.npy", "without INPUT"),
        ("tensor sum grid.npy then zeros 2", "cannot follow"),
        ("tensor shape grid.npy then neg", "gives text"),
        ("tensor info grid.npy -o out.npy", "neither -o nor --to"),
        ("tensor convert grid.npy -o out.dat", "names no format"),
        (
            "tensor convert grid.npy -o out.npy --compress",
            "only to .npz",
        ),
        ("tensor add - - < grid.npy", "only once"),
        ("tensor convert nothing.npy", "nothing.npy: No such file"),
        (
            "tensor slice grid.npy 0,0,0",
            "names 3 axes, but shape [3, 4] has 2",
        ),
        (
            "tensor slice grid.npy 3",
            "index 3 is out of range for axis 0 of length 3",
        ),
        (
            "env -u TENSOR_ANY_MEMORY tensor sum grid.npy --memory 1KiB",
            "the least is 1MiB",
        ),
    ]);
}

#[test]
fn a_number_that_is_refused_is_spoken_of_plainly() {
    Sandbox::new().refuses_each(&[
        ("tensor tril grid.npy -k x", "it must be a whole number"),
        ("tensor random 2 --seed -1", "it must be a whole number"),
    ]);
}
