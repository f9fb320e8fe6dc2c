//! JSON and tables.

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
            "longer than 65536 bytes",
        ),
    ] {
        sandbox.write("a.json", text);
        sandbox.refuses("ulimit -d 50000; tensor convert a.json -o out.npy", words);
    }
}

#[test]
fn tables_as_people_save_them() {
    let sandbox = Sandbox::new();
    for text in [
        "1.5,2\n3,-4.25",
        "1.5,2\r3,-4.25\r",
        "\u{feff}\"x\",\"y\ny\"\r\n\"1.5\", 2\r\n\r\n3 ,-4.25 # last\r\n,\r\n",
        "sep=;\nRun 7\n\nx;y\n1,5;2\n3;-4,25\n;\n",
        "x\ty\n1.5\t2\n3\t-4.25\n",
        "# x y\n1.500000e+00 2.000000e+00\n  3.0e+00 \t -4.25E+00 \n",
        ",0,1\n0,1.5,2\n1,3,-4.25\n",
        "\"\",\"a\",\"b\"\n\"one\",1.5,2\n\"two\",3,-4.25\n",
    ] {
        reads(&sandbox, "a.csv", text, "", "[[1.5, 2.0], [3.0, -4.25]]");
    }
    reads(&sandbox, "a.csv", "Run 7\n5\n6\n", "", "[5, 6]");
    reads(&sandbox, "a", "1 2 3\n", "", "[[1, 2, 3]]");
    reads(&sandbox, "a", "1 2\n\u{c}\n3 4\n", "", "[[1, 2], [3, 4]]");
    sandbox.write("a.csv", b"1,2\n\xff\n3\xff4\n");
    sandbox.refuses("tensor convert a.csv", "line 2, column 1");
    reads(
        &sandbox,
        "a.csv",
        "id,2024\n1,2\n",
        "--skip-rows 1",
        "[[1, 2]]",
    );
    reads(
        &sandbox,
        "a.csv",
        "1,,NA\n#N/A,inf,\n",
        "",
        r#"[[1.0, "NaN", "NaN"], ["NaN", "Infinity", "NaN"]]"#,
    );
    for (text, note) in [
        ("x\n1\n", "skipped 1 line"),
        ("1,\n", "1 empty or NA cell"),
        ("1,234\n5,678\n", "thousands"),
    ] {
        sandbox.write("a.csv", text);
        sandbox
            .run("tensor convert a.csv")
            .success()
            .stderr(contains(note));
    }
}

#[test]
fn doubtful_tables_are_refused() {
    let sandbox = Sandbox::new();
    for (text, words) in [
        ("1,2\n3,four\n", "line 2, column 2: 'four' is not a number"),
        ("a,2\n3,4\n", "line 1, column 1"),
        (
            "1,2\n\n3,4,5\n",
            "line 3 has 3 cells, where the first row has 2",
        ),
        ("\"1,234\",5\n", "thousands"),
        ("1,5\t2,5\n", "decimals"),
        ("1 234\t5\n6 789\t0\n", "thousands"),
        ("1,234;2\n3.5;4\n", "may mark thousands"),
        ("only words\n", "no numbers"),
        ("\u{c}\n", "no numbers"),
    ] {
        sandbox.write("a.csv", text);
        sandbox.refuses("tensor convert a.csv", words);
    }
    sandbox.refuses("tensor convert image.npy -o out.csv", "then reshape -1,3");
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
