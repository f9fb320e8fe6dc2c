//! JSON, tables, printed arrays and bare bytes.

mod tables;

use predicates::str::contains;

use crate::support::Sandbox;

/// Reads a file in whole chunks and in tiny ones, which must agree.
#[track_caller]
fn reads(sandbox: &Sandbox, name: &str, text: impl AsRef<[u8]>, options: &str, want: &str) {
    sandbox.write(name, &text);
    for memory in ["1MiB", "100"] {
        let got = sandbox.ok(&format!(
            "tensor convert {name} {options} --memory {memory} --threads 3"
        ));
        assert_eq!(got, want, "{}", String::from_utf8_lossy(text.as_ref()));
    }
}

/// As `reads`, for `(text, options, values)`, where the values are plain JSON without spaces.
#[track_caller]
fn reads_each(name: &str, cases: &[(&str, &str, &str)]) {
    let sandbox = Sandbox::new();
    for (text, options, want) in cases {
        let (options, want) = (format!("{options} --to json"), want.replace(',', ", "));
        reads(
            &sandbox,
            name,
            text,
            &options,
            &want.replace("nan", "\"NaN\""),
        );
    }
}

/// `(text, options, words of the error)`.
#[track_caller]
fn refuses_each(name: &str, cases: &[(&str, &str, &str)]) {
    let sandbox = Sandbox::new();
    for (text, options, words) in cases {
        sandbox.write(name, text);
        for memory in ["1MiB", "100"] {
            sandbox.refuses(
                &format!("tensor convert {name} {options} --memory {memory}"),
                words,
            );
        }
    }
}

#[test]
fn json_in_every_form() {
    let sandbox = Sandbox::new();
    for (text, options, want) in [
        (
            "\u{feff}[[1.5, 2],\r\n [3, -4.25e0]]\r\n",
            "",
            "[[1.5, 2.0], [3.0, -4.25]]",
        ),
        ("[1, 2]\n[3, 4]\n", "", "[[1, 2], [3, 4]]"),
        ("[1, 2]", "--from jsonl", "[[1, 2]]"),
        ("1\nnull\n", "", r#"[1.0, "NaN"]"#),
        ("[true, false]", "", "[true, false]"),
        ("[true, 2]", "", "[1.0, 2.0]"),
        ("[9007199254740993, -1]", "", "[9007199254740993, -1]"),
        (
            "[0, 18446744073709551615]",
            "",
            r#"{"dtype": "uint64", "shape": [2], "data": [0, 18446744073709551615]}"#,
        ),
        (
            r#"[NaN, "-Infinity", null, 1e300, 1e-7]"#,
            "",
            r#"["NaN", "-Infinity", "NaN", 1e+300, 1e-7]"#,
        ),
        (
            "[7.038531e-26]",
            "--read-as f32 --to json",
            "[7.038531e-26]",
        ),
        ("[8.0e+00, 3]", "--read-as u8 --to json", "[8, 3]"),
        (
            r#"{"data": [1, 2, 3, 4], "shape": [2, 2], "dtype": "int64"}"#,
            "",
            "[[1, 2], [3, 4]]",
        ),
        (
            r#"{"dtype":"i64","data":5,"shape":[]} {"dtype":"i64","shape":[],"data":6}"#,
            "",
            "[5, 6]",
        ),
        (
            r#"{"a": 5, "NaN": [1], "dtype": "NaN", "q\"": {"dtype": "bool", "shape": [1], "data": [1]}}"#,
            "",
            r#"{"a": 5, "NaN": [1], "dtype": "NaN", "q\"": [true]}"#,
        ),
    ] {
        reads(&sandbox, "a", text, options, want);
    }
    let utf16: Vec<u8> = "\u{feff}[1, 2]\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    reads(&sandbox, "a.json", utf16, "", "[1, 2]");
}

#[test]
fn bad_json_is_located() {
    let sandbox = Sandbox::new();
    for (text, words) in [
        (
            "[[1, 2],\n [3]]",
            "ragged: [1] has length 1, where the first has 2 (line 2, column 4)",
        ),
        ("[[1], 2]", "[1] is a number"),
        ("[1, [2]]", "[1] is a list"),
        ("[1]\n[1, 2]", "value 2 has length 2"),
        ("[[1, 2]", "cut short"),
        ("[1, 2,]", "after ','"),
        ("[1 2]", "expected ',' or ']'"),
        ("[1, \"two\"]", "'\"two\"' is not a number"),
        ("[\"\u{1b}[2J\"]", "\\u{1b}"),
        (" \n", "empty"),
        ("null", "lone null"),
        (
            r#"{"dtype": "int8", "shape": [3], "data": [1, 2]}"#,
            "\"shape\" is [3], but \"data\" has shape [2]",
        ),
        (
            r#"{"dtype": "int8", "shape": [1], "data": [8.5]}"#,
            "not a whole number",
        ),
        (r#"{"dtype": "int8", "data": [1]}"#, "needs \"shape\""),
        (r#"{"a": [1], "a": [2]}"#, "two members named 'a'"),
        (&"[".repeat(100_000), "highest rank is 64"),
        (
            &format!("[{}]", "1".repeat(400_000)),
            "longer than 262144 bytes",
        ),
    ] {
        sandbox.write("a.json", text);
        sandbox.refuses("ulimit -d 50000; tensor convert a.json -o out.npy", words);
    }
}

#[test]
fn long_text_reads_back_exactly_in_any_budget() {
    let sandbox = Sandbox::new();
    for shape in ["3000,20", "2,30000"] {
        sandbox.ok(&format!(
            "tensor random {shape} --normal then exp then mul 1e-3 -o a.npy"
        ));
        for format in ["json", "jsonl", "csv", "tsv", "txt"] {
            sandbox.ok(&format!(
                "tensor convert a.npy -o a.{format} --memory 1MiB && tensor diff a.{format} a.npy"
            ));
            sandbox.ok(&format!(
                "gzip -c a.{format} | tensor diff - a.npy --memory 200KiB"
            ));
        }
    }
}

#[test]
fn arrays_as_python_prints_them() {
    reads_each(
        "a.txt",
        &[
            ("[[1. 2.]\n [3. 4.]]\n", "", "[[1.0,2.0],[3.0,4.0]]"),
            ("[-0.e+00  1.e-05      nan]\n", "", "[-0.0,0.00001,nan]"),
            (
                "[ True False]\n[False  True]\n",
                "",
                "[[true,false],[false,true]]",
            ),
            ("[1. +2.j  0.5-1.e-01j]", "", "[[1.0,2.0],[0.5,-0.1]]"),
            ("[np.float64(1.5), np.int64(2)]", "", "[1.5,2.0]"),
            ("tensor([1, 2])\ntensor([3, 4])\n", "", "[[1,2],[3,4]]"),
            (
                "Parameter containing:\ntensor([1.], requires_grad=True)",
                "",
                "[1.0]",
            ),
            ("[Data]\n1 2\n", "", "[[1,2]]"),
        ],
    );
    let sandbox = Sandbox::new();
    for (text, dtype, shape) in [
        (
            "array([[1., 2.],\n       [3., nan]], dtype=float32)",
            "float32",
            "[2, 2]",
        ),
        ("array([1, 2], dtype='>u2')", "uint16", "[2]"),
        ("array([], shape=(0, 3), dtype=int64)", "int64", "[0, 3]"),
        ("array(1.+2.j)", "complex128", "[]"),
        ("np.True_", "bool", "[]"),
        ("np.float16(1.5)", "float16", "[]"),
        (
            "tensor([1., 2.], device='cuda:0', grad_fn=<AddBackward0>)",
            "float32",
            "[2]",
        ),
        ("tensor([1.+0.j])", "complex64", "[1]"),
        ("tensor(2., dtype=torch.bfloat16)", "bfloat16", "[]"),
    ] {
        sandbox.write("a", text);
        let want = format!(r#"{{"dtype": "{dtype}", "shape": {shape},"#);
        sandbox
            .run("tensor convert a --to typed-json")
            .stdout(contains(want));
    }
    refuses_each(
        "a.txt",
        &[
            ("[0 1 2 ... 7 8 9]", "", "abbreviated"),
            ("array([0, 1, ..., 8, 9], shape=(10,))", "", "abbreviated"),
            ("array([1, 2], shape=(3,))", "", "given as [3]"),
            ("array([1], [2])", "", "expected a keyword"),
            ("tensor([1, 2]", "", "cut short"),
            ("tensor([1])\ntensor([1, 2])", "", "to be stacked"),
            ("tensor([1]) and so on", "", "expected another array"),
            ("[[1 2]\n [3]]", "", "ragged"),
        ],
    );
}

#[test]
fn flat_typed_json_is_arranged_as_it_says() {
    let typed = |fields: &str| format!(r#"{{"dtype": "<i4", "shape": [2, 2], {fields}}}"#);
    let by_columns = typed(r#""order": "column-major", "data": [1, 3, 2, 4]"#);
    for text in [
        by_columns.clone(),
        typed(r#""order": "F", "data": [[1, 2], [3, 4]]"#),
        typed(r#""strides": [4, 8], "data": [1, 3, 2, 4]"#),
        typed(r#""strides": [-2, -1], "data": [4, 3, 2, 1]"#),
        typed(r#""data": [0, 1, 2, 0, 3, 4], "strides": [3, 1], "offset": 1"#),
        typed(r#""strides": null, "offset": 0.5, "data": [1, 2, 3, 4]"#),
    ] {
        reads_each("a.json", &[(&text, "", "[[1,2],[3,4]]")]);
    }
    let interleaved = r#"{"dtype": "complex64", "shape": [2], "data": [1, 2, 3, 4]}"#;
    reads_each(
        "a.json",
        &[
            (&by_columns.repeat(2), "", "[[[1,2],[3,4]],[[1,2],[3,4]]]"),
            (interleaved, "", "[[1.0,2.0],[3.0,4.0]]"),
        ],
    );
    for (fields, words) in [
        (r#""strides": [3, 1]"#, "reaches outside"),
        (r#""strides": [9223372036854775807, 1]"#, "reaches outside"),
        (r#""offset": -1"#, "reaches outside"),
        (r#""strides": [1]"#, "one for each axis"),
        (r#""order": "spiral""#, "column-major"),
    ] {
        let text = typed(&format!(r#"{fields}, "data": [1, 2, 3, 4]"#));
        refuses_each("a.json", &[(&text, "", words)]);
    }
}

#[test]
fn other_json_gets_a_jq_line() {
    refuses_each(
        "a.json",
        &[
            (
                r#"{"outputs": [{"name": "y", "shape": [2], "data": [1, 2]}]}"#,
                "",
                "jq '.outputs[].data'",
            ),
            (
                r#"{"id": 12345678, "a": {"it's": [1]}}"#,
                "",
                r#"jq '.a["it\u0027s"]'"#,
            ),
            (r#"[{"x": 1}, {"x": 2}]"#, "", "jq '.[].x'"),
            ("{\"v\": [1]}\n{\"v\": [2]}\n", "", "jq '.v'"),
            (
                r#"{"dtype": "f4", "shape": [1], "values": [1]}"#,
                "",
                "jq '.values'",
            ),
            (r#"["1.5", "2"]"#, "", "tonumber"),
        ],
    );
}

#[test]
fn bare_bytes_may_have_a_tail() {
    let sandbox = Sandbox::new();
    sandbox.write("a.bin", [1, 2, 3, 4, 5]);
    sandbox.prints(&[
        ("tensor sum a.bin --raw u8:3 --ignore-trailing 2>&1", "6"),
        (
            "cat a.bin | tensor sum --raw u8:3 --ignore-trailing 2>&1",
            "6",
        ),
        ("tensor shape a.bin --raw u8:-1,2 --ignore-trailing", "2,2"),
    ]);
    sandbox.refuses_each(&[
        ("tensor sum a.bin --raw u8:3", "--ignore-trailing"),
        ("tensor sum a.bin --raw u16:-1", "--ignore-trailing"),
        ("tensor sum a.bin --raw u8:6 --ignore-trailing", "cut short"),
    ]);
}
