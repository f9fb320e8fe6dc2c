//! Values that are used many times, and results that are planned together.

use crate::support::Sandbox;

/// `a.npy` has 1.1 MB, which is more than `--memory 1MiB` can hold.
fn with_matrix() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 700,400 --dtype f32 -o a.npy && gzip -k a.npy");
    sandbox
}

#[test]
fn a_piped_or_compressed_value_may_be_used_any_number_of_times() {
    let sandbox = with_matrix();
    for script in [
        "x[x > x.max() - 1e-9] = (7,); x",
        "x[x < 0.5] = -x[x < 0.5]; x",
        "x[x > 0.5]",
        "x / float(x.max()) + float(x[3, 4])",
        "y = x * 2; y[y > 1][:9] + x[0, :9]",
        "i = (x[:, 0] * 700).astype(int); x[i] = x[::-1]; x[i]",
        "average(x, 0, x) + unique(x)[:400] + histogram(x, 400)[0]",
        "bincount((x * 9).astype(int).ravel()) + x[0, 0]",
        "{'a': x + 1, 'b': x.T, 'c': x.min(), 'd': x.sum(0)}",
        "topk(x, 300)",
    ] {
        let eval = format!("tensor eval \"{script}\" --memory 1MiB");
        sandbox.ok(&format!(
            "{eval} a.npy -o want.npz && cat a.npy | {eval} -o piped.npz && {eval} a.npy.gz -o gz.npz \
             && cmp want.npz piped.npz && cmp want.npz gz.npz"
        ));
    }
}

#[test]
fn the_members_of_a_result_share_a_pipe_whatever_takes_them() {
    let sandbox = with_matrix();
    let eval =
        "tensor eval \"{'a': x + 1, 'b': x * 2, 'c': x.max(0, keepdims=True)}\" --memory 1MiB";
    for (rest, check) in [
        ("-o got.zarr", "tensor diff got.zarr want.npz"),
        ("-o got.safetensors", "tensor diff got.safetensors want.npz"),
        ("-o got/", "tensor diff got want.npz"),
        ("-o - > got.bin", "tensor diff - want.npz < got.bin"),
        ("--compress -o got.npz", "tensor diff got.npz want.npz"),
        ("--to json > got.txt", "test -s got.txt"),
        (
            "then concat -o got.npy",
            "tensor concat want.npz then diff got.npy",
        ),
        ("then print > got.txt", "test -s got.txt"),
        ("then stats > got.txt", "test -s got.txt"),
        ("then diff want.npz", "true"),
    ] {
        sandbox.ok(&format!(
            "{eval} a.npy -o want.npz && cat a.npy | {eval} {rest} && {check}"
        ));
    }
}

#[test]
fn a_piped_operand_serves_every_member() {
    with_matrix().ok(
        "tensor eval \"{'a': x, 'b': -x, 'c': x * x}\" a.npy -o all.npz \
         && tensor add all.npz a.npy -o want.npz \
         && cat a.npy | tensor add all.npz - --memory 1MiB then diff want.npz \
         && tensor eval 'x + y' all.npz y=a.npy.gz --memory 1MiB then diff want.npz",
    );
}

/// How many times the plans of a line read `a.npy`. They must spill nothing.
fn readings(sandbox: &Sandbox, line: &str) -> f64 {
    let plan = sandbox.ok(&format!("{line} --explain --json"));
    let plan: serde_json::Value = serde_json::from_str(&plan).unwrap();
    assert_eq!(plan["spill_bytes"], 0, "{line}");
    plan["read_bytes"].as_f64().unwrap() / sandbox.read("a.npy").len() as f64
}

fn assert_one_reading(sandbox: &Sandbox, line: &str) {
    let readings = readings(sandbox, line);
    assert!((0.9..1.2).contains(&readings), "{readings} for {line}");
}

#[test]
fn summaries_and_stencils_take_one_reading_and_no_spill() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 1500,1000 --dtype f32 -o a.npy && gzip -1k a.npy");
    for script in [
        "{'low': x.min(), 'high': x.max(), 'rows': x.sum(1), 'columns': x.mean(0)}",
        "{'spread': nanstd(x, ddof=1), 'counts': histogram(x, 8, (0, 1))[0]}",
        "nanmean(x, 0) + nanstd(x, 0) + nanmin(x, 0)",
        "(x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]).max()",
    ] {
        let eval = format!("tensor eval \"{script}\" --memory 8MiB --threads 2");
        assert_one_reading(&sandbox, &format!("{eval} a.npy"));
        assert_one_reading(&sandbox, &format!("{eval} a.npy.gz"));
        assert_eq!(
            sandbox.ok(&format!("cat a.npy | {eval}")),
            sandbox.ok(&format!("tensor eval \"{script}\" a.npy --threads 1"))
        );
    }
}

#[test]
fn a_sole_result_takes_a_pipe_as_it_comes_into_any_container() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 1500,1000 --dtype f32 -o a.npy");
    let piped = |line: &str| format!("tensor {line} --memory 8MiB --threads 1 < <(cat a.npy)");
    assert_one_reading(&sandbox, &piped("eval 'histogram(x, 8, (0, 1))'"));
    for output in ["b.npz", "b.safetensors", "b.h5", "b.zarr --chunks 100,1000"] {
        let line = piped(&format!("add - 1 -o {output}"));
        assert_one_reading(&sandbox, &line);
        let file = output.split(' ').next().unwrap();
        sandbox.ok(&format!("{line} && tensor add a.npy 1 then diff {file}"));
    }
}

#[test]
fn a_summary_on_the_way_to_a_large_result_needs_no_reading_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 1500,1000 --dtype f32 -o a.npy");
    let scaled = "s = abs(x).max(1, keepdims=True); q = (x / s * 127).astype(int8)";
    let eval = |result: &str| format!("tensor eval \"{scaled}; {result}\" a.npy --memory 4MiB");
    assert_one_reading(&sandbox, &(eval("{'q': q, 's': s}") + " -o b.safetensors"));
    // A summary that is read first, or of which only a part goes by, is computed after all.
    for (large, small, output) in [
        ("q", "s[::-1]", "b.safetensors"),
        ("q[:1200]", "s", "b.safetensors"),
        ("q.T", "s", "b.npz"),
        ("q", "s", "b.zarr"),
    ] {
        for members in [
            format!("'q': {large}, 's': {small}"),
            format!("'s': {small}, 'q': {large}"),
        ] {
            sandbox.ok(&format!("{} -o {output}", eval(&format!("{{{members}}}"))));
            sandbox.ok(&format!(
                "{} then diff {output}:q --atol 0 --rtol 0",
                eval(large)
            ));
            sandbox.ok(&format!(
                "{} then diff {output}:s --atol 0 --rtol 0",
                eval(small)
            ));
        }
    }
}

#[test]
fn integers_are_counted_and_found_exactly() {
    Sandbox::new().prints(&[
        (
            "tensor eval 'histogram([1, 1, 3], 3, weights=array([200, 200, 3], uint8))[0].astype(int)'",
            "[144, 0, 3]",
        ),
        (
            "tensor eval 'histogram([1, 1], [0, 2], weights=[2**53, 1])[0]'",
            "[9007199254740993]",
        ),
        (
            "tensor eval 'isin([2**53 + 1, 2**53, -1, 2**63 - 1], array([2**53, 2**64 - 1], uint64))'", "[false, true, false, false]",
        ),
    ]);
}

#[test]
fn a_histogram_without_a_range_takes_two_readings() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor zeros 3000,1000 --dtype f32 -o a.npy");
    let readings = readings(&sandbox, "tensor eval 'histogram(x)' a.npy");
    assert!((1.9..2.1).contains(&readings), "{readings}");
}

#[test]
fn an_array_in_chunks_that_is_named_twice_is_decoded_once() {
    let sandbox = with_matrix();
    sandbox.ok("tensor convert a.npy --chunks 100,100 -o a.zarr && tensor neg a.npy -o b.zarr --chunks 100,100");
    assert_one_reading(&sandbox, "tensor eval '(x * y).sum()' a.zarr y=./a.zarr");
    sandbox.prints(&[("tensor eval '(x == -y).all()' a.zarr y=b.zarr", "true")]);
}

#[test]
fn small_sliding_windows_give_the_bits_of_their_copies() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 140,150 --dtype f32 then sub 0.5 -o a.npy");
    for (values, windows, axes) in [
        ("x", "(3, 3)", "(2, 3)"),
        ("where(x > 0.49, nan, x)", "(2, 5)", "(2, 3)"),
        ("(x * 200).astype(int8)[::-1]", "(3, 2), (1, 0)", "(2, 3)"),
    ] {
        let same = ["sum", "mean", "min", "max", "all"].map(|name| {
            let (slid, copied) = (format!("w.{name}({axes})"), format!("(+w).{name}({axes})"));
            format!("(({slid} == {copied}) | isnan({slid}) & isnan({copied})).all()")
        });
        let script = format!(
            "w = sliding_window_view({values}, {windows}); {}",
            same.join(" & ")
        );
        sandbox.prints(&[(&format!("tensor eval '{script}' a.npy"), "true")]);
    }
}

#[test]
fn bins_beyond_the_budget_have_the_same_totals() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 60000 -o a.npy");
    sandbox.refuses("tensor eval 'bincount([10**15]).sum()'", "no space");
    for script in [
        "bincount((x ** 4 * 90000).astype(int), x)",
        "bincount((x ** 4 * 90000).astype(int), minlength=99000)",
        "histogram(x, 50000, weights=x)[0]",
    ] {
        sandbox.ok(&format!(
            "tensor eval '{script}' a.npy -o want.npy \
             && cat a.npy | tensor eval '{script}' --memory 1MiB -o got.npy && cmp got.npy want.npy"
        ));
    }
}
