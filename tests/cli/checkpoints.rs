//! Editing collections: some members at a time, their names, shards, and pairing by content.

use predicates::str::contains;

use crate::support::Sandbox;

fn names(sandbox: &Sandbox, chain: &str) -> String {
    sandbox.ok(&format!(
        "tensor {chain} then info | grep -o ':[^ ]*' | cut -c 2- | xargs"
    ))
}

#[test]
fn a_step_changes_the_chosen_members_and_keeps_the_order() {
    let sandbox = Sandbox::new();
    sandbox.prints(&[
        ("tensor sum layers.npz --only 'layer*' --except layer10", r#"{"layer2": 8.25, "layer10": {"dtype": "float32", "shape": [4, 3], "data": [[0.0, 8.0, 16.0], [2.0, 10.0, 18.0], [4.0, 12.0, 20.0], [6.0, 14.0, 22.0]]}, "ids": [0, 1, 2]}"#),
        ("tensor eval 'x + 1' layers.npz --only ids then sum", r#"{"layer2": 8.25, "layer10": 132.0, "ids": 6}"#),
        ("tensor sum layers.npz --ndim 1", r#"{"ids": 3}"#),
        ("tensor neg layers-compressed.npz --except note -o a.npz && tensor diff a.npz:note layers-compressed.npz:note -q", ""),
    ]);
    for (chain, want) in [
        (
            "split layers.npz --parts 2 --only layer10",
            "layer2 layer10.0 layer10.1 ids",
        ),
        (
            "split layers.npz --sizes 1,2 --names a,b --except layer10",
            "layer2.a layer2.b layer10 ids.a ids.b",
        ),
        (
            "topk layers.npz 1 --only layer2",
            "layer2.values layer2.indices layer10 ids",
        ),
        (
            "split layers.npz --only layer2 then stack --only 'layer2.*'",
            "layer2 layer10 ids",
        ),
        ("rename layers.npz ^ x. --only ids", "layer2 layer10 x.ids"),
    ] {
        assert_eq!(names(&sandbox, chain), want, "{chain}");
    }
    sandbox.refuses_each(&[
        (
            "tensor neg layers.npz --only layr2",
            "did you mean 'layer2'?",
        ),
        ("tensor neg layers.npz --except '*'", "leaves no member"),
        ("tensor neg grid.npy --only a", "grid.npy is no collection"),
        (
            "tensor rename layers.npz ids layer2 --only ids",
            "two members named 'layer2'",
        ),
        ("tensor split layers.npz --names a,b", "--parts 2"),
        ("tensor sum layers.npz --ndim 7", "no member is left"),
        (
            "tensor convert layers.npz --ndim 1 -o layers.npz",
            "would lose the members",
        ),
    ]);
}

#[test]
fn rename_follows_both_spellings_of_a_group() {
    let sandbox = Sandbox::new();
    for (arguments, want) in [
        (r"'layer(\d+)' '$1_w'", "2_w 10_w ids"),
        (r"'layer(?P<n>\d+)' '\g<n>\1${n}$$'", "222$ 101010$ ids"),
        ("'[aeiou]' ''", "lyr2 lyr10 ds"),
    ] {
        assert_eq!(
            names(&sandbox, &format!("rename layers.npz {arguments}")),
            want
        );
    }
    // Each step pairs its operand by the names that the members have at that step.
    sandbox.ok("tensor rename layers.npz ^ a. -o a.npz
        tensor add layers.npz layers.npz then rename ^ a. then sub a.npz then rename '^a.' '' then diff layers.npz");
    sandbox.refuses_each(&[
        ("tensor rename layers.npz zz x", "matches no name"),
        (
            r"tensor rename layers.npz '\d+' ''",
            "'layer2' and 'layer10' would both be named 'layer'",
        ),
        ("tensor rename layers.npz ids '$2'", "group 2"),
        ("tensor rename layers.npz ids ''", "no name left"),
        ("tensor rename layers.npz '(' x", "no regular expression"),
    ]);
}

#[test]
fn merge_names_its_tensors_and_may_replace_an_input() {
    let sandbox = Sandbox::new();
    let chain = "merge grid.npy layers.npz:ids n=digits.npy old=layers.npz";
    assert_eq!(
        names(&sandbox, chain),
        "grid ids n old.layer2 old.layer10 old.ids"
    );
    sandbox.prints(&[
        ("tensor merge layers.safetensors ids=digits.npy --overwrite -o layers.safetensors; tensor sum layers.safetensors", r#"{"ids": 45, "layer2": 8.25, "layer10": 132.0}"#),
        ("tensor info layers.safetensors --metadata --json", r#"{"name":"layers.safetensors","metadata":{"format":"np"}}"#),
        ("tensor sum 'layers.npz:lay*r*'", r#"{"e.2": 8.25, "e.10": 132.0}"#),
    ]);
    sandbox.refuses_each(&[
        (
            "tensor merge layers.npz layers.safetensors",
            "both have 'ids'",
        ),
        ("tensor merge '[1]' grid.npy", "NAME=INPUT"),
    ]);
}

#[test]
fn a_pipe_carries_what_then_does() {
    let sandbox = Sandbox::new();
    for first in [
        "convert layers.npz",
        "rename layers.safetensors ids z",
        "convert dtypes.npz",
        "convert layers-compressed.npz",
        "cast layers.npz e5m2",
    ] {
        let last = if first.contains("e5m2") {
            "convert --to typed-json"
        } else {
            "convert --to npz -q"
        };
        sandbox.ok(&format!(
            "cmp <(tensor {first} then {last}) <(tensor {first} -o - | tensor {last})"
        ));
    }
    sandbox.ok(
        "tensor neg layers.safetensors -o - | tensor neg -o a.safetensors
        tensor convert layers.safetensors -o b.safetensors; cmp a.safetensors b.safetensors",
    );
}

#[test]
fn shards_stand_for_their_model_and_replace_it_whole() {
    let sandbox = Sandbox::new();
    let shard = |from: &str, size: usize| {
        format!(
            "tensor convert {from} -o d/model.safetensors --shard-size {size} --metadata k=v && ls -A d | xargs"
        )
    };
    sandbox.prints(&[
        (&shard("layers.npz", 72), "model-00001-of-00002.safetensors model-00002-of-00002.safetensors model.safetensors.index.json"),
        ("tensor diff d layers.npz -q && tensor diff d/*.json layers.npz -q && tensor sum d:ids", "3"),
        ("tensor info d --metadata | xargs", "d k v"),
        (&shard("d", 999), "model-00001-of-00001.safetensors model.safetensors.index.json"),
    ]);
    sandbox.refuses_each(&[
        (&shard("d --key ids", 9), "would lose the members"),
        (&shard("d then sub 300 then cast u8", 9), "does not fit"),
        ("tensor convert d -o d/model-00001-of-00001.safetensors", "the output would replace"),
        ("tensor cast layers.npz u8 then sub 1 then cast f32 then log then cast u8 then add 300 -o e/m.safetensors --shard-size 9", "does not fit"),
        ("tensor convert layers.npz -o a.npz --shard-size 9", "--shard-size needs"),
        ("tensor convert layers.npz -o a.npz --metadata k=v", "--metadata needs"),
    ]);
    sandbox.ok("tensor diff d layers.npz; test $(ls -A d | wc -l) = 2; cp d/*.json index");
    for (edit, words) in [
        ("s/\"ids\"/\"other\"/", "does not list 'ids'"),
        (
            "s/\"ids\"/\"more\": \"model-00001-of-00001.safetensors\", &/",
            "has no 'more'",
        ),
        (
            "s/model-/gone-/",
            "gone-00001-of-00001.safetensors: No such file",
        ),
        (
            "s,model-.*s\",../layers.safetensors\",",
            "outside its folder",
        ),
        ("s/weight_map/map/", "is damaged"),
    ] {
        sandbox.refuses(
            &format!("sed '{edit}' index > d/model.safetensors.index.json; tensor sum d"),
            words,
        );
    }
}

#[test]
fn members_are_paired_by_their_content() {
    let sandbox = Sandbox::new();
    let report = |got: &str, options: &str| {
        sandbox.ok(&format!("tensor {got} then diff layers.npz --pair-by content {options} | tr -s ' ' | cut -d , -f 1; true"))
    };
    assert_eq!(
        report("transpose layers.npz --only layer2 then rename ^ x", ""),
        "ok layer2 is xlayer2 transposed\nok layer10 is xlayer10\nok ids is xids\n3 tensors: 3 ok"
    );
    assert_eq!(
        report(
            "add layers.npz 1 --except layer10 then rename ids n",
            "--failures-only"
        ),
        "values layer2 12 of 12 values differ (100%)\n hint: the values differ by a constant offset: `add -1` makes GOT match\nmissing ids only in EXPECTED\nextra n only in GOT\n4 tensors: 1 ok"
    );
    assert!(
        report(
            "mul layers.npz 1.001 --except ids then rename ^ x",
            "--min-cosine 0.9999 --max-rel-l2 0.01"
        )
        .ends_with("3 ok")
    );
    // A difference that no sample holds is still found.
    sandbox.run("tensor zeros 300,300 -o z.npy; tensor merge z.npy -o z.npz
        tensor slice-assign z.npy 0,0 1 -o y.npy; tensor merge y.npy then diff z.npz --pair-by content").code(1);
}

#[test]
fn no_part_of_a_model_is_lost_to_an_output() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor convert layers.npz -o a/m/model.safetensors --shard-size 72");
    let (index, shard) = (
        "a/m/model.safetensors.index.json",
        "a/m/model-00001-of-00002.safetensors",
    );
    sandbox.refuses_each(&[
        (
            &format!("tensor neg {shard} -o a/m/model.safetensors --shard-size 72"),
            "the rest would be lost",
        ),
        (
            &format!("tensor neg a/m -o {index}"),
            "written with its shards",
        ),
        (
            &format!("tensor neg {index} --key ids -o {shard}"),
            "the output would replace",
        ),
        (
            "tensor convert external.onnx:raw --to raw -o external.data",
            "the output would replace",
        ),
    ]);
    sandbox.ok("tensor diff a/m layers.npz && tensor diff external.onnx kinds.npz");
    sandbox.prints(&[
        (
            "tensor split layers.safetensors --key ids -o s.safetensors; tensor info s.safetensors --metadata | grep -c format",
            "1",
        ),
        (
            "tensor eval x+y layers.npz y=layers.npz --only ids -o s.npz 2>&1",
            "note: eval: y has members that go with none that is worked on: layer2, layer10",
        ),
    ]);
    sandbox.ok("tensor convert layers.npz --key ids --key layer2 -o short.npz");
    let assertion = "tensor eval 'np.testing.assert_equal(x, y)' short.npz y=layers.npz";
    sandbox
        .run(assertion)
        .code(1)
        .stderr(contains("lacks members that y has"));
}
