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
