//! Matrix products, masks and scattering, at sizes that cross their tiles and zones.

use crate::support::Sandbox;

const SETTINGS: [&str; 3] = [
    "",
    "--memory 1MiB --threads 3",
    "--memory 200KiB --threads 1",
];

/// Small whole numbers, whose sums are exact in any order.
fn whole_numbers(sandbox: &Sandbox, name: &str, shape: &str, dtype: &str) {
    let seed = name.as_bytes()[0];
    sandbox.ok(&format!(
        "tensor random {shape} --seed {seed} then mul 9 then cast int8 then sub 4 \
         then cast {dtype} --saturate -o {name}.npy"
    ));
}

#[test]
fn a_product_is_the_sum_of_its_terms() {
    let sandbox = Sandbox::new();
    let terms = "(a[..., :, :, None] * b[..., None, :, :]).sum(-2).astype(a.dtype)";
    for (left, right, dtype) in [
        ("37,300", "300,41", "f32"),
        ("3,1100", "1100,5", "f64"),
        ("2,1,9,20", "3,20,7", "c64"),
        ("500,3,3", "500,3,2", "f32"),
        ("4,11,6", "6,13", "i32"),
        ("1,90", "90,12", "f16"),
        ("12,90", "90,1", "i64"),
        ("12,1", "1,9", "c128"),
        ("2,33000", "33000,2", "f32"),
        ("5,4", "4,6", "bool"),
        ("5,0", "0,6", "f32"),
    ] {
        whole_numbers(&sandbox, "a", left, dtype);
        whole_numbers(&sandbox, "b", right, dtype);
        sandbox.ok(&format!(
            "tensor eval '{terms}' a=a.npy b=b.npy -o want.npy"
        ));
        for settings in SETTINGS {
            sandbox.ok(&format!(
                "cat a.npy | tensor matmul b.npy {settings} then diff want.npy"
            ));
        }
    }
}

#[test]
fn integer_products_wrap() {
    let of =
        |line: &str| format!("tensor eval \"a = full((2, 3), 100, 'int8'); {line}\" --to json");
    Sandbox::new().prints(&[
        (&of("a @ a[0]"), "[48, 48]"),
        (&of("einsum('ij->i', a)"), "[44, 44]"),
        (&of("a[0] @ a.T"), "[48, 48]"),
        (&of("a @ a.T"), "[[48, 48], [48, 48]]"),
    ]);
}

#[test]
fn the_bits_of_a_product_depend_on_no_setting() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor random 45,1300 --normal --dtype f32 -o x.npy");
    for expression in ["x @ x.T", "x @ x[0]", "x[:, 0] @ x"] {
        let hashes = SETTINGS.map(|settings| {
            sandbox.ok(&format!(
                "tensor eval '{expression}' x.npy {settings} then hash"
            ))
        });
        assert!(hashes.iter().all(|it| *it == hashes[0]), "{expression}");
    }
}

#[test]
fn masks_and_lists_of_indices_read_and_write_what_they_name() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 60000 --dtype i32 then reshape 3000,20 -o x.npy");
    for (script, same) in [
        ("x[x % 3 == 1]", "x.ravel()[1::3]"),
        ("x[x % 20000 == 19999]", "x.ravel()[19999::20000]"),
        ("x[x > 5000][::-7]", "x.ravel()[:5000:-7]"),
        ("x.T[x.T < 0]", "x.ravel()[:0]"),
        ("x[x[:, 0] % 40 == 0]", "x[::2]"),
        (
            "x[x % 2 == 1] = -x[:, ::2].ravel(); x",
            "where(x % 2 == 1, 1 - x, x)",
        ),
        ("x[arange(2999, -1, -1)] = x; x", "x[::-1]"),
        (
            "x[:, [-1, 0]] = x[:, [0, -1]]; x",
            "concatenate([x[:, -1:], x[:, 1:-1], x[:, :1]], 1)",
        ),
        // Of those that name one place, the last wins.
        ("x[arange(3000) % 2] = x; x", "concatenate([x[-2:], x[2:]])"),
        (
            "x[[7, 2990], [3, 4]] = 0; x",
            "where((x == 143) | (x == 59804), 0, x)",
        ),
        ("x[[5]] = 0; x[1000:]", "x[1000:]"),
    ] {
        sandbox.ok(&format!("tensor eval '{same}' x.npy -o want.npy"));
        for settings in SETTINGS {
            sandbox.ok(&format!(
                "cat x.npy | tensor eval '{script}' {settings} then diff want.npy"
            ));
        }
    }
    sandbox.refuses_each(&[
        ("tensor eval 'x[x < 3] = [1, 2]; x' x.npy", "3 places"),
        ("tensor eval 'x[[3000]] = 1; x' x.npy", "3000"),
        ("tensor matmul x.npy x.npy", "20 and 3000"),
    ]);
}
