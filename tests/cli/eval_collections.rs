//! `eval` on collections: as one dict, or member by member.

use predicates::str::contains;

use crate::support::Sandbox;

#[test]
fn collections_are_namespaces_or_run_member_by_member() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", r#"{"p": [1, 2], "q": [3]}"#);
    sandbox.write("b.json", r#"{"q": [10], "p": [20, 30]}"#);
    sandbox.prints(&[
        ("tensor eval \"f['p'] + f['q']\" f=a.json", "[4, 5]"),
        (r#"tensor eval '{k * 2: v.sum() for k, v in x.items()}' a.json"#, r#"{"pp": 3, "qq": 3}"#),
        (r#"tensor eval 'sum(x[k][0] for k in "pq")' a.json"#, "4"),
        (r#"tensor eval $'def first(d): return d["q"]\nfirst(x)' a.json"#, "[3]"),
        ("tensor eval 'x + y' a.json y=b.json", r#"{"p": [21, 32], "q": [13]}"#),
        ("tensor eval 'b - a' a=a.json b=b.json", r#"{"q": [7], "p": [19, 28]}"#),
        ("tensor eval \"x * f['q']\" a.json f=b.json --key p", r#"{"p": [10, 20]}"#),
        ("tensor arange 1 -o - | tensor eval 'x + y' a.json y=-", r#"{"p": [1, 2], "q": [3]}"#),
        ("tensor eval \"{'lo': x.min(), 'hi': x.max()}\" digits.npy", r#"{"lo": 0, "hi": 9}"#),
        ("tensor eval \"{'': x, 'b': 1}\" a.json:q", r#"{"q": [3], "b": 1}"#),
        ("tensor eval 'x.min(), x.max()' digits.npy", r#"{"0": 0, "1": 9}"#),
        ("tensor eval \"{'t': topk(x, 1)}\" digits.npy", r#"{"t.values": [9], "t.indices": [9]}"#),
        (
            "tensor eval \"s = x.max(); {'': x - s, 'top': s}\" a.json",
            r#"{"p": [-1, 0], "p.top": 2, "q": [0], "q.top": 3}"#,
        ),
        (
            "tensor eval 'unique_counts(x)' layers-compressed.npz --key ids",
            r#"{"ids.values": [0, 1, 2], "ids.counts": [1, 1, 1]}"#,
        ),
        (
            "tensor eval 'x * 2' layers.safetensors -o o.safetensors; grep -ac format o.safetensors",
            "1",
        ),
    ]);
    sandbox.refuses_each(&[
        ("tensor eval \"f['pp']\" f=a.json", "did you mean 'p'"),
        (
            "tensor eval 'x + y' a.json y=layers.npz -o o.npz",
            "layers.npz has no member 'p'",
        ),
        ("tensor eval 'x[1]' a.json -o o.npz", "a.json:q"),
        (
            "tensor eval 'split(x, len(x))' a.json -o o.npz",
            "different keys",
        ),
        (
            "tensor eval \"{'a': {'b': 1}, 'a.b': 2}\"",
            "two members named 'a.b'",
        ),
    ]);
}

/// Each of these reads its input in more than one plan.
#[test]
fn a_collection_that_gets_the_keys_of_another_is_a_dict() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", r#"{"p": [1, 2], "q": [3, 4]}"#);
    sandbox.write("b.json", r#"{"q": [10, 40], "p": [20, 30]}"#);
    let line = |script: &str| format!("tensor eval \"{script}\" f=a.json g=b.json");
    for script in [
        "{k: g[k] - f[k] for k in f}",
        "{k: g[k] - v for k, v in f.items()}",
        "assert len(f) == len(g); keys = sorted(f); {k: g[k] - f[k] for _, k in enumerate(keys)}",
        "a, b = f, g.copy(); {k: b[k] - a[k] for k in sorted(set(a) & set(b))}",
        "both = lambda a, b: sorted(set(a) & set(b)); {k: g[k] - f[k] for k in both(f, g)}",
        "{k: g[k] - f[k] for k in f.files}",
        "f = dict(f); {k: g[k] - f[k] for k in f}",
        "{k: g[k] - f[k] for k in sorted(set(f).intersection(g))}",
        "{new: g[old] - f[old] for old, new in {'p': 'p', 'q': 'q'}.items()}",
        "names = ['p', 'q']; {k: g[k] - f[k] for k in names}",
        "def change(k): return g[k] - f[k]\n{k: change(k) for k in f.keys()}",
        "def changes(a, b): return {k: b[k] - a[k] for k in a}\nchanges(f, g)",
    ] {
        sandbox.prints(&[(&line(script), r#"{"p": [19, 28], "q": [7, 36]}"#)]);
    }
    // An index that is a position leaves `g` to stand for each member.
    for script in [
        "[g[i] for i, k in enumerate(f)][1]",
        "a = np.copy(g); [v for v in a][1] + 0 * f['p'][0]",
        "g = g.ravel(); [v for v in g][1] + 0 * f['p'][0]",
        "last = lambda v: v[1]; [last(g) * v['s'] for v in [{'s': 1}]][0] + 0 * f['p'][0]",
        "[v for v in g[:]][1] + 0 * f['p'][0]",
        "i = 'uv'.index('v'); g[i] + 0 * f['p'][0]",
        "[g[v[0]] for k, v in f.items() if k == 'p'][0]",
        "names = ['u', 'v']; g[names.index('v')] + 0 * f['p'][0]",
        "def last(row): return [v for v in row][-1]\nlast(g[0:]) + 0 * f['p'][0]",
    ] {
        sandbox.prints(&[(&line(script), r#"{"q": 40, "p": 30}"#)]);
    }
    for (script, status) in [("assert -1 not in g", 0), ("assert 40 not in g", 1)] {
        sandbox.run(&line(script)).code(status);
    }
    sandbox.prints(&[(
        "tensor eval 'stack([x[i] for i in y])' a.json y=1,0",
        r#"{"p": [2, 1], "q": [4, 3]}"#,
    )]);
    sandbox.refuses(
        &line("[g[k] + f['p'] for k, _ in [('p', 0)]]"),
        "begin with g = dict(g)",
    );
    sandbox.prints(&[(
        &line("g = dict(g); [g[k] + f['p'] for k, _ in [('p', 0)]][0]"),
        "[21, 32]",
    )]);
}

#[test]
fn a_script_prints_once_for_each_member() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", r#"{"p": [1], "q": [2], "r": [3]}"#);
    let line = "tensor eval 'print(len(x)); x * 2' a.json 2>&1 > /dev/null | xargs";
    sandbox.prints(&[(line, "1 1 1")]);
}

#[test]
fn an_assertion_fails_for_the_missing_members_that_no_option_leaves_out() {
    let sandbox = Sandbox::new();
    sandbox.write("got.json", r#"{"p1": [1], "q": [2]}"#);
    sandbox.write("want.json", r#"{"p1": [1], "p2": [3], "q": [2]}"#);
    let line = "tensor eval 'assert x == y' got.json y=want.json";
    for options in ["", "--exclude q", "--key 'p*'", "--only 'p*'", "--ndim 1"] {
        let run = sandbox.run(&format!("{line} {options}"));
        run.code(1).stderr(contains("asserted of them: p2;"));
    }
    for options in ["--exclude p2", "--key q", "--only p1", "--except p2"] {
        sandbox.run(&format!("{line} {options}")).success();
    }
    sandbox.ok("tensor eval 'x + y  # asserts nothing' got.json y=want.json");
}

#[test]
fn a_number_is_never_sought_among_the_names_of_members() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", r#"{"p": [1, 2], "q": [-100, Infinity]}"#);
    let line = |script: &str| format!("tensor eval {script} x=a.json");
    for script in [
        "'pad = -100; assert pad not in x'",
        "'assert pad not in x' pad=-100",
        "'assert np.inf not in x'",
        "'assert all(it not in x for it in arange(3))'",
    ] {
        sandbox.refuses(&line(script), "(x == value).any()");
    }
    for script in [
        "'assert -100 not in x'",
        "'pad = -100; assert not (x == pad).any()'",
        r#"'for name, _ in [("r", 1), ("q", 2)]: assert name not in x'"#,
    ] {
        sandbox.run(&line(script)).code(1);
    }
}

#[test]
fn a_function_sees_the_dict_that_replaces_a_placeholder() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", r#"{"p": [1, 2, 3], "q": [4]}"#);
    sandbox.write(
        "count.py",
        "W = None\ndef count(): return len([k for k in W])\nW = g\ncount()",
    );
    sandbox.write(
        "each.py",
        "def unused(): return len(x)\nx = x.tolist()\nsorted(x)[-1]",
    );
    sandbox.prints(&[
        ("tensor eval -f count.py g=a.json", "2"),
        ("tensor eval -f each.py a.json", r#"{"p": 3, "q": 4}"#),
    ]);
}

#[test]
fn a_script_that_exits_with_0_has_passed_only_the_member_that_it_ran_on() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", r#"{"p": [1, 2], "q": [-3]}"#);
    sandbox.write("gate.py", "import sys\ndef main():\n    return int(x.min() < 0)\nif __name__ == '__main__':\n    sys.exit(main())\nassert False");
    sandbox.ok("tensor eval -f gate.py a.json:p");
    sandbox
        .run("tensor eval -f gate.py a.json")
        .code(1)
        .stderr(contains("exits with 1"));
    for (script, status) in [
        ("exit()", 0),
        ("raise SystemExit(0)", 0),
        ("raise SystemExit", 0),
        ("exit(3)", 1),
        ("exit(\"\")", 1),
    ] {
        sandbox.run(&format!("tensor eval '{script}'")).code(status);
    }
    sandbox.refuses("tensor eval 'exit(); x' a.json:p -o out.npy", "no result");
}
