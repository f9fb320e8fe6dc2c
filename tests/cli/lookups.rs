//! Scattered indices into what the budget cannot hold: sorted and merged, with the same results.

use crate::support::Sandbox;

const MAKE: &str = "tensor random 300000 --seed 1 -o x.npy
    tensor random 100000 --seed 2 then mul 600000 then sub 300000 then cast i64 -o i.npy";

#[test]
fn scattered_lookups_read_their_inputs_a_few_times_and_give_the_same_bits() {
    let sandbox = Sandbox::new();
    sandbox.ok(MAKE);
    for expression in [
        "x[i]",
        "x.astype(float16)[i.reshape(100, -1)]",
        "(x * 1j + x[::-1])[i]",
        "x.reshape(-1, 2)[i // 2]",
        "x.reshape(2, -1)[:, i // 2]",
        "take_along_axis(x, i, 0)",
        "searchsorted(x, where(i > 0, x[:100000], nan))",
        "isin(i, i[::2] + 1)",
        "y = x.copy(); y[i] = x[:100000]; delete(y, i[::2])",
    ] {
        let line = format!("tensor eval '{expression}' x.npy i=i.npy");
        sandbox.ok(&format!(
            "{line} -o roomy.npy && {line} --memory 1MiB --threads 2 -o tight.npy"
        ));
        assert!(
            sandbox.read("roomy.npy") == sandbox.read("tight.npy"),
            "{expression}"
        );
    }
    for expression in ["x[i]", "searchsorted(x, x[::-3])"] {
        let plan = sandbox.ok(&format!(
            "tensor eval '{expression}' x.npy i=i.npy --memory 1MiB --threads 2 -o out.npy --explain --json"
        ));
        let plan: serde_json::Value = serde_json::from_str(&plan).unwrap();
        assert!(
            plan["read_bytes"].as_u64().unwrap() < 4 * 2_400_000,
            "{expression}: {plan}"
        );
    }
}

#[test]
fn a_few_of_many_lookups_are_not_worth_a_sort() {
    let sandbox = Sandbox::new();
    sandbox.ok(MAKE);
    let plan = |words: &str| {
        sandbox.ok(&format!(
            "tensor gather x.npy i.npy {words} --memory 1MiB -o out.npy --explain"
        ))
    };
    assert!(plan("").contains("sort"));
    assert!(!plan("then slice :10").contains("sort"));
}

#[test]
fn every_dtype_comes_back_from_a_sorted_lookup_under_any_plan() {
    let sandbox = Sandbox::new();
    for dtype in ["bool", "i8", "bf16", "f32", "i64", "c64", "c128"] {
        let line = format!(
            "tensor eval '((x * 7 % 5 - 2) * 3).astype(\"{dtype}\")[[9, -1, 0, 3, 3, -7]]' digits.npy"
        );
        let expected = sandbox.ok(&line);
        let mut was_sorted = false;
        for seed in 0..8 {
            let line = format!("TENSOR_PLAN_SEED={seed} {line}");
            assert_eq!(sandbox.ok(&line), expected, "{line}");
            was_sorted |= sandbox.ok(&format!("{line} --explain")).contains("sort");
        }
        assert!(was_sorted, "{dtype}");
    }
}
