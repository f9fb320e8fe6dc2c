//! The element-wise functions as the binary runs them. Their accuracy is swept in `kernel`.

use crate::support::{Sandbox, npy_file};

/// Random bits, which hold NaNs, subnormals and huge values, then numbers of everyday size.
fn write_samples(sandbox: &Sandbox) {
    let mut rng = fastrand::Rng::with_seed(7);
    let (mut singles, mut doubles) = (Vec::new(), Vec::new());
    for _ in 0..2000 {
        let everyday = 12.0 * rng.f64() - 6.0;
        singles.extend([f32::from_bits(rng.u32(..)), everyday as f32]);
        doubles.extend([f64::from_bits(rng.u64(..)), everyday]);
    }
    let files: [(_, &[u8]); 2] = [
        ("f4", bytemuck::cast_slice(&singles)),
        ("f8", bytemuck::cast_slice(&doubles)),
    ];
    for (code, data) in files {
        let header = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': (4000,)}}\n");
        sandbox.write(&format!("{code}.npy"), npy_file(&header, data));
    }
}

#[test]
fn bits_depend_on_neither_the_processor_nor_the_position() {
    let sandbox = Sandbox::new();
    write_samples(&sandbox);
    for step in [
        "exp",
        "log",
        "sqrt",
        "round",
        "cast int32 --saturate",
        "cast uint64 --saturate",
        "cast f16",
    ] {
        for file in ["f4.npy", "f8.npy"] {
            let whole = format!("tensor convert {file} then {step} then slice 3: then hash");
            let shifted = format!("tensor slice {file} 3: then {step} then hash --memory 1KiB");
            let wanted = sandbox.ok(&whole);
            assert_eq!(
                sandbox.ok(&format!("TENSOR_PORTABLE=1 {whole}"))[..64],
                wanted[..64],
                "{whole}"
            );
            assert_eq!(sandbox.ok(&shifted)[..64], wanted[..64], "{shifted}");
        }
    }
}

#[test]
fn exp_and_log_at_their_edges() {
    Sandbox::new().prints(&[
        (
            "tensor exp '[1, -745, -746, 710, -Infinity, NaN]' --to csv | xargs",
            "2.718281828459045 5e-324 0.0 inf 0.0 nan",
        ),
        (
            "tensor log '[1, 5e-324, 0, -1, Infinity]' --to csv | xargs",
            "0.0 -744.4400719213812 -inf nan inf",
        ),
    ]);
}

#[test]
fn complex_functions_keep_their_digits() {
    let sandbox = Sandbox::new();
    for (command, dtype, value, wanted) in [
        (
            "log",
            "complex128",
            "[1,1e-10]",
            "[5.0000000000000005e-21,1e-10]",
        ),
        ("log", "complex64", "[1,1e-5]", "[4.9999997e-11,1e-5]"),
        ("sqrt", "complex64", "[-4,-0.0]", "[0.0,-2.0]"),
        (
            "exp",
            "complex64",
            "[89,0.8]",
            "[3.1279433e38,3.2206511e38]",
        ),
        ("abs", "complex128", "[3e-320,4e-320]", "5e-320"),
    ] {
        let input = format!(r#"{{"dtype":"{dtype}","shape":[],"data":{value}}}"#);
        let output = sandbox.ok(&format!("echo '{input}' | tensor {command} --to json"));
        let parsed = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(parsed(&output), parsed(wanted), "{command} of {value}");
    }
}

#[test]
fn every_function_of_an_expression_has_portable_bits() {
    let sandbox = Sandbox::new();
    write_samples(&sandbox);
    let names = "exp2 expm1 log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh erf \
                 expit floor ceil trunc sign";
    let of_one = names.split(' ').map(|name| format!("{name}(x)"));
    let of_two = ["x // y", "x % y", "x ** y", "arctan2(x, y)", "hypot(x, y)"].map(String::from);
    let calls = of_one.chain(of_two).collect::<Vec<_>>().join(", ");
    for file in ["f4.npy", "f8.npy"] {
        let line = format!("tensor eval 'y = x[::-1]; stack([{calls}])' {file} then hash");
        let portable = sandbox.ok(&format!("TENSOR_PORTABLE=1 {line}"));
        assert_eq!(portable, sandbox.ok(&line), "{file}");
    }
}

#[test]
fn operators_follow_numpy_or_say_what_would_help() {
    let sandbox = Sandbox::new();
    sandbox.prints(&[
        ("tensor eval 'x // 0' '[7]' --to csv", "0"),
        ("tensor eval 'x % -3' '[7]' --to csv", "-2"),
        ("tensor eval 'x ** -1' '[4.0]' --to csv", "0.25"),
        (
            "tensor eval 'x.view(uint32)[1]' '[1.0]' --to csv",
            "1072693248",
        ),
    ]);
    sandbox.refuses_each(&[
        ("tensor eval 'x ** -1' '[4]'", "cast it to a float"),
        ("tensor eval '2 ** x' '[4, -3]' -o out.npy", "-3 (at [1])"),
        ("tensor eval 'x << 1' '[4.0]'", "cast to an integer"),
    ]);
}
