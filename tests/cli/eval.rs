//! `eval`: NumPy's recorded answers, its arguments, pipes, errors and limits.

use std::fs;

use predicates::str::contains;
use serde_json::Value;

use crate::support::{Sandbox, project};

fn flatten(data: &Value, into: &mut Vec<Value>) {
    match data {
        Value::Array(items) => items.iter().for_each(|item| flatten(item, into)),
        element => into.push(element.clone()),
    }
}

/// Floats may differ in their last digits, since reductions here are more accurate than NumPy's.
fn agrees(got: &Value, want: &Value) -> bool {
    let tolerance = match want["dtype"].as_str().unwrap() {
        "float16" => 1e-3,
        "float32" | "complex64" => 1e-6,
        _ => 1e-14,
    };
    let is_close = |(got, want): (&Value, &Value)| match (got.as_f64(), want.as_f64()) {
        (Some(a), Some(b)) if want.is_f64() => (a - b).abs() <= tolerance * b.abs().max(0.1),
        _ => got == want,
    };
    let (mut values, wanted) = (Vec::new(), want["data"].as_array().unwrap());
    flatten(&got["data"], &mut values);
    (&got["dtype"], &got["shape"], values.len()) == (&want["dtype"], &want["shape"], wanted.len())
        && values.iter().zip(wanted).all(is_close)
}

/// `fixtures/expressions.py` recorded them.
#[test]
fn an_expression_means_what_it_means_in_python() {
    let sandbox = Sandbox::new();
    let records = String::from_utf8(sandbox.read("expressions.jsonl")).unwrap();
    let records = records.lines().map(serde_json::from_str::<(String, Value)>);
    let records: Vec<_> = records.map(Result::unwrap).collect();
    assert!(records.len() > 300);
    let lines = records.iter().map(|(line, _)| format!("{line}\n"));
    sandbox.write("lines", lines.collect::<String>());
    let output = sandbox.ok(
        "bound=$(for name in x n i u v m h z; do echo $name=operands.npz:$name; done)
         while read -r line; do
           tensor eval \"$line\" $bound -q --to typed-json 2>&1 | head -n 1 || true
         done < lines",
    );
    assert_eq!(output.lines().count(), records.len());
    let is_right = |got: &str, want: &Value| match serde_json::from_str(got) {
        Ok(got) => !want.is_null() && agrees(&got, want),
        Err(_) => want.is_null() && got.starts_with("error: ") && !got.contains("internal fault"),
    };
    let wrong: String = (records.iter().zip(output.lines()))
        .filter(|((_, want), got)| !is_right(got, want))
        .map(|((line, want), got)| format!("{line}\n   got {got}\n  want {want}\n"))
        .collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn the_reference_is_the_table_of_functions() {
    let help = Sandbox::new().ok("tensor eval --help");
    let table = &help[help.find("NumPy:\n").unwrap()..help.find("\nExample:").unwrap()];
    let page = fs::read_to_string(project("docs/eval.md")).unwrap();
    assert!(
        page.contains(&format!("```text\n{table}```")),
        "docs/eval.md must end in:\n{table}"
    );
}

#[test]
fn every_function_of_numpy_has_a_recorded_answer() {
    let sandbox = Sandbox::new();
    let lines = String::from_utf8(sandbox.read("expressions.txt")).unwrap();
    let help = sandbox.ok("tensor eval --help");
    let listed = help[help.find("NumPy:\n").unwrap()..].lines().skip(1);
    let names = listed
        .take_while(|line| !line.is_empty())
        .filter_map(|line| Some(line[3..].split_once('(')?.0));
    let untested = names.filter(|name| {
        ["(", "[", "."]
            .iter()
            .all(|next| !lines.contains(&format!("{name}{next}")))
    });
    // These only change settings, and give no value.
    assert_eq!(
        Vec::from_iter(untested),
        ["errstate", "printoptions", "set_printoptions", "seterr"]
    );
}

/// `fixtures/expressions.py` has seen that their assertions hold in Python.
#[test]
fn programs_do_what_they_do_in_python() {
    let sandbox = Sandbox::new();
    for program in ["language", "standard", "views", "loops", "science"] {
        let path = project(&format!("fixtures/programs/{program}.py"));
        for options in ["", "--memory 1MiB"] {
            assert_eq!(
                sandbox.ok(&format!(
                    "tensor eval -f '{}' {options} 2>&1",
                    path.display()
                )),
                ""
            );
        }
    }
}

#[test]
fn an_assertion_that_fails_is_exit_1_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let fails = |line: &str, words: &str| drop(sandbox.run(line).code(1).stderr(contains(words)));
    fails(
        r#"tensor eval 'assert x.max() < 9, f"found {x.max()}"; x' digits.npy -o a.npy"#,
        "found 9",
    );
    fails(
        "tensor eval 'np.testing.assert_allclose(x, x + (x == 3))' digits.npy",
        "1 of 10 values differs",
    );
    fails(
        r#"echo '{"p": [2], "q": [1]}' | tensor eval 'assert x.min() > 1'"#,
        ":q",
    );
    sandbox.prints(&[
        (
            "test ! -e a.npy; tensor eval 'assert x.max() == 9' digits.npy",
            "",
        ),
        (
            r#"tensor eval 'print("top", x.max(), "\x1b")' digits.npy 2>&1 >/dev/null"#,
            r"top 9 \u{1b}",
        ),
    ]);
    sandbox.refuses("tensor eval 'assert True' -o a.npy", "gives no result");
    sandbox.refuses("tensor eval 'assert True' then sum", "gives no result");
}

#[test]
fn an_error_from_the_values_of_a_file_names_its_place_once() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor ones 600,600 -o ones.npy");
    sandbox.refuses_each(&[
        (
            "tensor eval $'y = x * 300\\ny.astype(uint8)' ones.npy -o o.npy",
            "error: eval: line 2, column 3: 300",
        ),
        (
            "tensor eval 'linalg.inv(x[:9, :9])' ones.npy",
            "error: eval: column 8: the matrix is singular",
        ),
        (
            "tensor eval 'array([300]).astype(uint8)'",
            "error: eval: astype: 300 (at [0])",
        ),
    ]);
}

#[test]
fn values_come_from_arguments_pipes_and_then() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "halves.py",
        "# Halves.\r\ny = (x //\r\n  2)\r\n\r\ny[-1] \\\n + k\n",
    );
    sandbox.write("table.csv", "a,b\n1,2\n3,4\n");
    sandbox.prints(&[
        ("echo '[1,2]' | tensor eval '-x ** 2'", "[-1, -4]"),
        ("tensor eval -q -x '[1]'", "[-1]"),
        ("tensor eval -- -q q=1", "-1"),
        ("tensor eval 'a + b * k' a='[1,1]' b=1,3 k=2", "[3, 7]"),
        ("tensor eval 'x + 1' x=2", "3"),
        ("tensor eval 'e * pi' e=0", "0.0"),
        (
            "tensor slice digits.npy 1: then eval 'x[x > 6].mean()'",
            "8.0",
        ),
        ("tensor eval 'np.arange(3)' <&-", "[0, 1, 2]"),
        ("tensor eval -f halves.py digits.npy k=1", "5"),
        ("tensor eval digits.npy k=1 --file=halves.py", "5"),
        ("cp digits.npy a=b.npy; tensor eval 'x[1]' ./a=b.npy", "1"),
        ("tensor eval \"x['a'] * x['b']\" table.csv -q", "[2, 12]"),
        // A number is weak, and a list is not.
        ("tensor eval '(x * k).itemsize' grid.npy k=0.5", "4"),
        ("tensor eval '(x * k).itemsize' grid.npy k=0.5,", "8"),
        // With two numbers, a bare `max` is Python's.
        (
            "tensor eval '[max(-5, 0), np.max(-5, 0), min(x.max(), 4), min(x, 0)]' digits.npy",
            "[0, -5, 4, 0]",
        ),
        // A write through a view changes the input, but not its file.
        (
            "tensor eval 'y = x[:3]; y[0] = 7; x[:2] + y[:2]' digits.npy",
            "[14, 2]",
        ),
        (
            "tensor __complete eval 'x + softm' | tail -n 1",
            "x + softmax\tsoftmax(x, axis=None)",
        ),
    ]);
    let unused = sandbox.run("tensor eval 1 digits.npy").success();
    unused.stderr(contains("does not use x (digits.npy)"));
    let empty = sandbox.run("tensor eval 'x[0:5:-1]' digits.npy --to json");
    empty
        .stdout("[]\n")
        .stderr(contains("'0:5:-1' selects nothing"));
    sandbox.refuses_each(&[
        ("tensor eval", "EXPR"),
        ("tensor eval x digits.npy grid.npy", "as in y=grid.npy"),
        ("tensor arange 3 then eval x digits.npy", "a second x"),
        ("tensor eval k k=1 k=2", "a second k"),
        ("tensor eval k k=", "no value"),
        ("tensor eval k k=absent.npy", "absent.npy"),
        ("tensor eval x < /dev/null", "standard input is empty"),
        ("tensor eval -f absent.py", "absent.py"),
        ("tensor eval -f digits.npy", "not text"),
        ("tensor eval --ouput o.npy 1", "--output"),
        (
            "tensor eval \"x['c']\" table.csv -q",
            "no column 'c'; it has a, b",
        ),
        ("tensor eval \"x['c']\" digits.npy", "a single tensor"),
    ]);
}

#[test]
fn a_pipe_gives_what_a_file_gives() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 300,400 --dtype f32 -o big.npy");
    for expression in [
        "x[x > 0.5].sum() + x",
        "y = exp(x); y[y[:, 0] > 2]",
        "x[x[:, 0].argmax(), x[0].argmax():]",
        "x[x[:, 0].argmax(), x[0].argmax()]",
        "x * float(x.max())",
        "roll(x, x.argmax())",
        "x[x > 0.5] *= 2; x",
        "x[[0, 1]] = x[[1, 0]]; x",
        "a, b = x[:2]; {\"a\": a, \"b\": b}",
        "t = (x + 1, x * 2); t[0][t[1] > 1]",
        "{\"low\": x.min(), \"rest\": {\"high\": x.max(), \"top\": topk(x, 2)}}",
        "topk(x, 3)",
        "v, i = topk(x, 3); v[i > 200]",
        "split(x, 3)[1:]",
        "histogram(x, 4, (x.min(), x.max()), True, x)",
        "unique(x.round(1), True, True, True)",
        "average(x, weights=x)",
        "pad(x, (x[0, :2] * 3).astype(int))",
        "repeat(x[0], (x[1] * 3).astype(int))",
        "isin(x, x[0])",
    ] {
        let line = format!("tensor eval '{expression}' --memory 1MiB");
        let from_file = sandbox.ok(&format!("{line} big.npy then hash | cut -c 1-64"));
        let from_pipe = sandbox.ok(&format!("cat big.npy | {line} then hash | cut -c 1-64"));
        assert_eq!(from_pipe, from_file, "{expression}");
    }
}

#[test]
fn a_script_without_masks_is_one_pass_over_a_pipe() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 300,400 --dtype f32 -o big.npy");
    let plan = sandbox.ok(
        "< <(cat big.npy) tensor eval 'y = x[:, :len(x)] - 0.5; y[y < 0] = 0; y * y.size' \
         --explain --json --memory 1MiB -o out.npy",
    );
    let plan: Value = serde_json::from_str(&plan).unwrap();
    assert_eq!(plan["spill_bytes"], 0, "{plan}");
}

#[test]
fn an_error_points_at_its_place() {
    let sandbox = Sandbox::new();
    let error = |line: &str| sandbox.ok(&format!("! tensor eval {line} 2>&1"));
    assert_eq!(
        error("'x +* 2'"),
        "error: eval: a value should stand here\n    x +* 2\n       ^"
    );
    assert_eq!(
        error("$'é = 1\\n\\té + sofmax(x)\\n' x=1"),
        "error: eval: unknown function 'sofmax'; did you mean 'softmax'?\n    \
         line 2:  é + sofmax(x)\n                 ^^^^^^"
    );
    let long = error(&format!("'{0} ? {0}'", "1 + ".repeat(100)));
    let [_, line, carets] = Vec::from_iter(long.lines())[..] else {
        panic!("{long}");
    };
    assert!(
        line.len() < 120 && line.find('?') == carets.find('^'),
        "{long}"
    );
    for (expression, words) in [
        (
            "x + ones((2, 3))",
            "shapes [10] and [2, 3] do not broadcast",
        ),
        ("x + w", "w=FILE"),
        ("total = 1; totl", "did you mean 'total'"),
        ("x > 1 and x < 5", "'&'"),
        ("not x", "'~'"),
        ("1 < x < 5", "(1 < a) & (a < 5)"),
        ("x if x else 0", "where("),
        (
            "import numpy as np; sqrt(x)",
            "must import all that it uses",
        ),
        ("import os", "'os' cannot be imported"),
        ("d = {1: 2}; [d.pop(k) for k in d]", "changed its size"),
        ("class A: pass", "no classes"),
        ("(lambda v: v + ones(3))(x)", "v + ones(3)"),
        ("gradient(x[:1])", "gradient(x[:1])"),
        ("broadcast_to(x, (2, 10))[0] = 1; x", "read-only"),
        ("pad(x, 1, \"fancy\")", "not supported"),
        ("np.load(\"digits.npy\")", "opens no files"),
        ("np.random.rand(3)", "tensor random"),
        ("x.sum(dim=0)", "did you mean 'axis'"),
        ("sum(x, 0, axis=0)", "gets 'axis' twice"),
        ("sqrt(x, x, x)", "too many arguments for sqrt(x)"),
        ("clip()", "needs 'a'"),
        ("(*1, 1)", "has no items"),
        ("x.sqrt()", "write sqrt(a"),
        ("x.sum", "a.sum()"),
        ("x.shape()", "no brackets"),
        ("x.shap", "did you mean 'shape'"),
        ("y = x.sort(); y + 1", "not defined for None"),
        ("y = x * 2", "add '; y'"),
        ("x[0][0] = 1; x", "cannot be assigned into"),
        ("x[len(x) / 2]", "'//'"),
        ("2x", "needs its '*'"),
        ("(x", "ends where ')'"),
        ("\"x", "no closing quote"),
        ("x.dtype", "tensor info"),
        ("linalg.inv(x[1:].reshape(3, 3))", "the matrix is singular"),
        (
            "linalg.inv(x[1:].reshape(3, 3) / 10)",
            "singular to working precision",
        ),
        ("y = x; y.shape = 2, 5; x", "has another name"),
        ("as_strided(x, (11,), (x.itemsize,))", "outside the array"),
        ("hasattr(x, \"flags\")", "no attribute 'flags'"),
        ("np.ma.array(x)", "no masked arrays"),
        ("x.ffill(\"time\")", "fillna()"),
        ("import matplotlib.pyplot as plt", "then plot"),
        ("(x * 100).astype(uint8)", "300 (at [3]) does not fit uint8"),
        ("", "ends where a value"),
    ] {
        sandbox.refuses(&format!("tensor eval '{expression}' digits.npy"), words);
    }
}

#[test]
fn length_and_nesting_have_limits_and_work_up_to_them() {
    let sandbox = Sandbox::new();
    let run = |script: String| {
        sandbox.write("script.py", script);
        "tensor eval -f script.py x=1,"
    };
    let nested = |depth: usize| format!("{}x{}", "abs(".repeat(depth), ")".repeat(depth));
    let steps = |count: usize| "x = x + 1\n".repeat(count) + "x";
    assert_eq!(sandbox.ok(run(nested(100))), "[1]");
    assert_eq!(sandbox.ok(run(steps(10_000))), "[10001]");
    assert_eq!(sandbox.ok(run("x + ".repeat(20_000) + "x")), "[20001]");
    assert_eq!(sandbox.ok(run("x = x + x\n".repeat(60) + "x >> 59")), "[2]");
    assert_eq!(
        sandbox.ok(run(format!("len([{}])", "-1,".repeat(100_000)))),
        "100000"
    );
    for (script, words) in [
        (nested(101), "nests over 100 deep"),
        ("(".repeat(100_000), "nests over 100 deep"),
        ("-".repeat(100_000), "nests over 100 deep"),
        ("x ** ".repeat(100_000), "nests over 100 deep"),
        (format!("x{}", ".T".repeat(100_000)), "nests over 100 deep"),
        (
            "def f(n): return f(n + 1)\nf(0)".into(),
            "the limit is 1000",
        ),
        (
            "a = []\nfor i in range(50000): a = [a]\na".into(),
            "may nest 64 deep",
        ),
        ("'ab' * 10 ** 12".into(), "may hold 4194304 values"),
        (" ".repeat(2 << 20), "the limit is 1.0 MiB"),
        ("x = (x,)\n".repeat(100) + "x", "may nest 64 deep"),
        ("x = (x, x)\n".repeat(60) + "x", "may hold 4194304 values"),
        ("[0] * 10 ** 12".into(), "may hold 4194304 values"),
        ("9 ** 9 ** 9".into(), "beyond 128 bits"),
        ("zeros((2 ** 40, 2 ** 40))".into(), "too large"),
    ] {
        sandbox.refuses(run(script), words);
    }
}

#[test]
fn the_commands_beside_it() {
    let sandbox = Sandbox::new();
    let gaps = "'[[1,NaN,3],[NaN,NaN,NaN]]' --axis 1 --skip-nan";
    for (command, want) in [
        ("sum", "[4.0, 0.0]"),
        ("prod", "[3.0, 1.0]"),
        ("mean", r#"[2.0, "NaN"]"#),
        ("std", r#"[1.0, "NaN"]"#),
        ("var", r#"[1.0, "NaN"]"#),
        ("min", r#"[1.0, "NaN"]"#),
        ("max", r#"[3.0, "NaN"]"#),
        ("any", "[true, false]"),
        ("all", "[true, true]"),
    ] {
        assert_eq!(sandbox.ok(&format!("tensor {command} {gaps}")), want);
    }
    sandbox.refuses(&format!("tensor argmax {gaps}"), "are NaN");
    sandbox.refuses("tensor matmul grid.npy grid.npy", "[3, 4]");
    sandbox.refuses("tensor tanh grid.npy", "tensor eval 'tanh(...)'");
    sandbox.prints(&[
        ("tensor argmin '[NaN,2,1]' --skip-nan", "2"),
        ("tensor var '[1,2,3,4]'", "1.25"),
        (
            "tensor softmax '[[1000,0],[1000,0]]' --axis 0",
            "[[0.5, 0.5], [0.5, 0.5]]",
        ),
        (
            "tensor matmul grid.npy 1,0,0,0.5",
            r#"{"dtype": "float32", "shape": [3], "data": [1.5, 7.5, 13.5]}"#,
        ),
    ]);
}

#[test]
fn what_python_would_answer_otherwise_is_not_answered() {
    let sandbox = Sandbox::new();
    sandbox.refuses("tensor eval \"hasattr(3, 'sum')\"", "it is not known");
    sandbox
        .run("tensor eval 'np.testing.assert_equal(2 ** 53 + 1, 2.0 ** 53)'")
        .code(1);
}

#[test]
fn whole_comparisons_give_pythons_bool() {
    Sandbox::new().prints(&[(
        "tensor eval '[allclose(x, x) + array_equal(x, x), array_equal(x, x + 1) is False]' '[1, 2]'",
        "[2, 1]",
    )]);
}

#[test]
fn a_script_that_neither_tells_nor_gives_anything_is_refused() {
    let sandbox = Sandbox::new();
    for script in [
        "x[x > 1] = 0",
        "x *= 2",
        "x.sort()",
        "for i in range(2): x[i] = 0",
    ] {
        sandbox.refuses(
            &format!("tensor eval '{script}' '[3, 1]'"),
            "gives no result",
        );
    }
    sandbox.ok("tensor eval 'if x[0] < 0: raise ValueError()' '[3, 1]'");
    sandbox.refuses("tensor eval 'if 0: raise ValueError()\ny = 2'", "add '; y'");
    sandbox.write("s.py", "x");
    sandbox.refuses("tensor eval s.py grid.npy", "'eval -f s.py'");
}
