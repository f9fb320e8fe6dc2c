//! `diff` and `check` exit with 0 only when they have looked at every number.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::Sandbox;

/// Runs `command` on the folders `g` and `e`, which hold one equal array and what each case adds.
#[track_caller]
fn judge(command: &str, cases: &[(&str, i32, &str)]) {
    let sandbox = Sandbox::new();
    let fresh = r#"rm -rf g e; mkdir g e; cp grid.npy g; cp grid.npy e
        pair() { echo "$2" > g/$1; echo "$3" > e/$1; }"#;
    for &(files, status, words) in cases {
        let run = sandbox.run(&format!("{fresh}; {files}; tensor {command} 2>&1"));
        run.code(status).stdout(contains(words));
    }
}

#[test]
fn every_value_of_a_json_file_with_a_number_is_compared() {
    judge(
        "diff g e --atol 0.1 --failures-only",
        &[
            (
                r#"pair m.json '{"a": {"b": 0.5}}' '{"a": {"b": 0.55}}'"#,
                0,
                "2 ok",
            ),
            (
                r#"pair m.json '{"a": {"b": 0.5}}' '{"a": {"b": 0.75}}'"#,
                1,
                "m/a.b ",
            ),
            (
                r#"pair m.json '[{"x": [1, 2]}]' '[{"x": [1, 3]}]'"#,
                1,
                "m/0.x ",
            ),
            (r#"pair m.json '[[1], [2, 3]]' '[[1], [2, 4]]'"#, 1, "m/1 "),
            (r#"pair m.json '["a]", 1]' '["a]", 2]'"#, 1, "m/1 "),
            (
                r#"pair m.json '{"n": 1, "s": "cat"}' '{"s": "c\u0061t", "n": 1.0}'"#,
                0,
                "3 ok",
            ),
            (
                r#"pair m.json '{"n": 1, "s": ["cat"]}' '{"n": 1, "s": ["dog"]}'"#,
                1,
                "m/s ",
            ),
            (
                r#"pair m.json '{"n": 1, "s": true}' '{"n": 1, "s": false}'"#,
                1,
                "m/s ",
            ),
            (r#"pair m.json '{"n": null}' '{"n": 1}'"#, 1, "m/n "),
            (
                r#"pair m.json '{"dtype": "f16", "n": 1}' '{"dtype": "f16", "n": 2}'"#,
                1,
                "m/n ",
            ),
            (
                r#"t='"dtype": "i16", "shape": [], "data": 1'; pair m.json "{$t, \"k\": 1}" "{$t, \"k\": 2}""#,
                1,
                "m/k ",
            ),
            (
                r#"pair m.jsonl '{"loss": 1} {"loss": 2}' '{"loss": 1} {"loss": 3}'"#,
                1,
                "m/1.loss",
            ),
            (
                r#"pair m.json '{"n": 1}' '{"n": 2}'; gzip ?/m.json"#,
                1,
                "m/n ",
            ),
            (
                r#"pair m.json '{"n": 1, "n": 2}' '{"n": 1, "n": 2}'"#,
                2,
                "two members named 'n'",
            ),
            (r#"pair m.json '{"n": [1' '{"n": [1'"#, 2, "cut short"),
            (
                r#"pair m.json '{"host": "a", "tags": []}' '{"host": "b"}'"#,
                0,
                "leaving out m.json",
            ),
        ],
    );
}

#[test]
fn check_takes_the_numbers_of_json_and_passes_over_the_rest() {
    judge(
        "check g --finite",
        &[
            (
                r#"pair m.json '{"run": "a", "best": null, "loss": 0.5}'"#,
                0,
                "2 tensors",
            ),
            (
                r#"pair m.json '{"run": "a", "log": [{"loss": NaN}]}'"#,
                1,
                "g:m/log.0.loss",
            ),
            (r#"pair m.json '{"loss": "Infinity"}'"#, 1, "g:m/loss"),
            ("pair t.txt '1 2 ***** 3'", 2, "t.txt"),
            ("pair t.grib GRIB", 2, "GRIB"),
        ],
    );
}

#[test]
fn arrays_are_found_under_any_name() {
    let both = |name: &str| {
        format!(
            "tensor convert grid.npy {name}; mv a.* g/x; tensor flip grid.npy {name}; mv a.* e/x"
        )
    };
    judge(
        "diff g e --failures-only",
        &[
            (&both("-o a.npy"), 1, "x "),
            (&both("-o a.npz"), 1, "x/arr_0"),
            (&both("-o a.zarr"), 1, "x "),
            (
                "tensor convert grid.npy -o g/x.png; tensor flip grid.npy -o e/x.png",
                1,
                "x ",
            ),
            ("pair t.grib GRIBa GRIBb", 1, "t "),
            ("pair t.grib GRIBa GRIBa", 0, "2 ok"),
            ("pair .t.csv 1 2", 1, ".t "),
            ("ln -s nowhere g/m.json", 2, "No such file"),
            ("pair notes.md 1 2", 0, "leaving out notes.md"),
        ],
    );
}

#[test]
fn dumps_that_are_named_after_their_dtype_are_raw_files() {
    let sandbox = Sandbox::new();
    for (extension, dtype) in [("f32", "f32"), ("FP16", "f16"), ("i8", "int8")] {
        sandbox.ok(&format!(
            "set -e; rm -rf a b c; mkdir a; cp grid.npy a; cp -r a b
            tensor cast grid.npy {dtype} --to raw > a/out.{extension}
            tensor neg grid.npy then cast {dtype} --to raw > b/out.{extension}"
        ));
        sandbox.run("tensor diff a b").code(1);
        sandbox.run("tensor check a --finite").code(2);
        let check = |dtype: &str| format!("tensor check b --raw {dtype}:-1 --min 0");
        sandbox.run(&check(dtype)).code(1);
        sandbox.run(&check("u8")).code(2);
        sandbox.refuses("tensor check b/out.* --raw u8:-1 --min 0", "is named after");
        sandbox.ok("cat b/out.* | tensor check --raw u8:-1 --min 0");
        sandbox.ok("cp -r a c; touch -d 2001-01-01 c/*; gzip [abc]/out.*; tensor diff a c");
        sandbox.run("tensor diff a b").code(1);
        sandbox
            .run(&format!("tensor diff a b --raw {dtype}:-1"))
            .code(1);
    }
    sandbox.ok("set -e; rm [ab]/out.*
        tensor convert grid.npy --to raw > a/out.uint8
        tensor neg grid.npy --to raw > b/out.uint8");
    sandbox.run("tensor diff a b").code(1);
    sandbox.run("tensor check a --finite").code(2);
}

#[test]
fn a_dat_that_is_no_table_is_a_raw_file() {
    let dumps = "tensor convert grid.npy --to raw > g/m.dat; cp g/m.dat e";
    let without_zeros = r"printf '\377\377\377\177' > g/m.dat; printf '\1\2\3\4' > e/m.dat";
    let negated = format!("{dumps}; tensor neg grid.npy --to raw > e/m.dat");
    judge(
        "diff g e",
        &[
            (dumps, 0, "2 ok"),
            (&negated, 1, "m "),
            (without_zeros, 1, "m "),
        ],
    );
    judge(
        "check g --finite",
        &[(dumps, 2, "m.dat"), (without_zeros, 2, "m.dat")],
    );
    judge(
        "check g --finite --raw f32:-1",
        &[(dumps, 0, ""), (without_zeros, 1, "m")],
    );
}

#[test]
fn a_dump_whose_bytes_happen_to_be_digits_is_not_text() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir a b; printf '1 ' > a/mask.uint8; printf '01' > b/mask.uint8");
    sandbox.run("tensor diff a b").code(1);
    sandbox.run("tensor check a --max 1").code(2);
    sandbox.run("tensor diff a/mask.uint8 b/mask.uint8").code(2);
    assert_eq!(
        sandbox.ok("tensor print a/mask.uint8 --raw u8:-1"),
        "uint8 [2]\n[49, 32]"
    );
    sandbox.ok("tensor diff a/mask.uint8 b/mask.uint8 --from txt");
    sandbox.ok("gzip [ab]/*");
    sandbox.run("tensor diff a b").code(1);
}

#[test]
fn a_folder_with_a_model_is_that_model() {
    let sandbox = Sandbox::new();
    sandbox.ok(
        r#"set -e; tensor neg layers.safetensors -o m/model.safetensors --shard-size 50
        cp layers.safetensors m/model.safetensors; cp digits.npy m
        echo '{"layers": 2, "dtype": "float32", "act": "gelu", "bias": true, "_name_or_path": "a",
            "rope": null, "quant": {"version": "gemm"}, "conversion": true}' > m/config.json
        echo '{"a": 0}' > m/vocab.json"#,
    );
    sandbox.ok("tensor diff m layers.safetensors && tensor convert m then diff layers.safetensors");
    sandbox.ok("tensor neg layers.safetensors then neg then diff m");
    sandbox.prints(&[("tensor check m --finite", "4 tensors checked, 0 failed")]);
    for (edit, status) in [
        (
            r#"echo '{"layers": 2, "dtype": "float16", "new": 1, "_name_or_path": "b"}' > n/config.json"#,
            0,
        ),
        (r#"echo '{"layers": 3}' > n/config.json"#, 1),
        (r#"echo '{"layers": 2, "act": "relu"}' > n/config.json"#, 1),
        (r#"echo '{"layers": 2, "bias": false}' > n/config.json"#, 1),
        (r#"echo '{"rope": {"factor": 4}}' > n/config.json"#, 1),
        (r#"echo '{"quant": null}' > n/config.json"#, 1),
        (
            r#"echo '{"quant": {"version": "gemv"}}' > n/config.json"#,
            1,
        ),
        (r#"echo '{"conversion": false}' > n/config.json"#, 1),
        (r#"echo '{"layers": ' > n/config.json"#, 2),
        ("tensor neg digits.npy -o n/digits.npy", 1),
        ("rm n/digits.npy n/config.json", 0),
    ] {
        let line = format!("rm -rf n; cp -r m n; {edit}; tensor diff n m");
        sandbox.run(&line).code(status);
    }
}

#[test]
fn what_follows_the_last_array_is_neither_judged_nor_overwritten_unseen() {
    let sandbox = Sandbox::new();
    sandbox.ok(
        "set -e; cat digits.npy grid.npy > two.npy; cat records.npy grid.npy > rows.npy
        cat layers.safetensors{,} > two.safetensors; cat dtypes.npz layers.npz > two.npz",
    );
    sandbox.refuses_each(&[
        ("tensor diff two.npy digits.npy", "--ignore-trailing"),
        ("tensor diff rows.npy records.npy", "--ignore-trailing"),
        (
            "cat two.npy | tensor abs then check --min 0",
            "--ignore-trailing",
        ),
        ("tensor neg two.npy -o two.npy", "--ignore-trailing"),
        ("tensor sum two.safetensors", "--ignore-trailing"),
        ("tensor diff two.npz layers.npz", "end to end"),
    ]);
    sandbox.ok("tensor diff two.npy digits.npy --ignore-trailing");
    sandbox.ok("tensor diff two.safetensors layers.npz --ignore-trailing");
    sandbox.prints(&[("tensor sum two.npy", "45")]);
}

#[test]
fn stats_and_plot_pass_over_records_with_a_line() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor merge records.npy digits.npy -o a.npz");
    for command in ["stats", "plot"] {
        let run = sandbox.run(&format!("tensor {command} a.npz")).success();
        run.stdout(contains("int64").and(contains("records").not()))
            .stderr("note: passing over a.npz:records, which holds no numbers\n");
    }
    sandbox.refuses("tensor stats a.npz:records", "record");
}

#[test]
fn large_integers_with_a_fill_value_are_compared_unrounded() {
    let sandbox = Sandbox::new();
    let big = 1u64 << 60;
    for (name, id, fill) in [("a", 1, -1), ("b", 2, -1), ("c", 2, -2), ("d", 1, -2)] {
        let fill = format!("{fill}] --metadata _FillValue={fill}");
        sandbox.ok(&format!("tensor convert [{},{fill} -o {name}.nc", big + id));
    }
    sandbox.ok(&format!(
        "set -e; tensor slice a.nc :1 -o one.nc; tensor convert a.nc:arr_0 -o floats.npy
        tensor convert [{0},0] --metadata _FillValue=-1 -o zero.nc
        tensor convert [[{0},-1]] --metadata _FillValue=-1 -o row.nc
        tensor transpose row.nc -o column.nc
        units='units=nanoseconds since 1970-01-01'
        tensor convert one.nc --metadata \"arr_0:$units\" -o filled-time.nc
        tensor convert [{big}] --metadata \"$units\" -o plain-time.nc",
        big + 1
    ));
    sandbox.prints(&[("tensor eval 'isnan(x).sum()' a.nc:arr_0", "1")]);
    for (words, status) in [
        ("diff a.nc a.nc", 0),
        ("diff a.nc d.nc", 0),
        ("diff a.nc b.nc", 1),
        ("diff a.nc b.nc --no-labels", 1),
        ("diff a.nc d.nc --no-labels", 0),
        ("diff a.nc c.nc", 1),
        ("diff a.nc c.nc --atol 1", 0),
        ("diff a.nc b.nc --max-rel-l2 0", 1),
        ("diff a.nc zero.nc", 1),
        ("diff a.nc:arr_0 <(cat floats.npy) -q", 1),
        ("diff a.nc:arr_0 floats.npy --ulp 1", 0),
        ("diff row.nc column.nc --pair-by content", 0),
        ("diff filled-time.nc plain-time.nc", 1),
        (&format!("diff one.nc [{big}]"), 1),
        (&format!("diff one.nc [{}]", big + 1), 0),
        (&format!("check one.nc --max {big}"), 1),
        (&format!("check one.nc --max {}", big + 1), 0),
        ("check a.nc --min 0", 1),
    ] {
        sandbox.run(&format!("tensor {words}")).code(status);
    }
    let run = sandbox.run("tensor diff a.nc:arr_0 c.nc:arr_0");
    run.stdout(contains((big + 2).to_string()).and(contains("hint").not()));
}

#[test]
fn no_option_outweighs_an_extension() {
    let sandbox = Sandbox::new();
    sandbox.ok("echo 1,2 | tee a.nc a.gguf a.png");
    for line in ["a.nc --from csv", "a.gguf --raw u8:4", "a.png --raw u8:-1"] {
        sandbox.refuses(&format!("tensor sum {line}"), &line[..4]);
    }
}

#[test]
fn no_integer_of_a_json_file_is_rounded_and_no_picture_left_out() {
    let animation = crate::support::project("fixtures/science/declared/animated.png");
    let animated = format!("cp '{}' g; cp g/animated.png e", animation.display());
    judge(
        "diff g e --failures-only",
        &[
            (
                r#"pair m.json '{"a":[90071992547409931,0.5]}' '{"a":[90071992547409932,0.5]}'"#,
                1,
                "m/a.0 ",
            ),
            (
                "pair m.json [[90071992547409931,0.5]] [[90071992547409932,0.5]]",
                1,
                "m/0.0 ",
            ),
            (
                "pair m.json [90071992547409931,1] [90071992547409931,1]",
                0,
                "2 ok",
            ),
            (
                r#"pair m.json '{"a":12345678901234567890121}' '{"a":12345678901234567890122}'"#,
                1,
                "m/a ",
            ),
            (
                "pair m.json 12345678901234567890121 12345678901234567890121",
                0,
                "2 ok",
            ),
            ("pair i.bmp BMa BMb", 1, "i "),
            ("pair i.ppm 'P2 1' 'P2 2'", 1, "i "),
            ("pair i.gif GIF89a GIF89a", 0, "2 ok"),
            (&animated, 0, "3 ok"),
            (
                &format!("{animated}; echo >> e/animated.png"),
                1,
                "animated/animation",
            ),
        ],
    );
}

#[test]
fn a_suggested_tolerance_is_finite_and_passes() {
    let sandbox = Sandbox::new();
    for pair in [
        "[1.0] [1.001]",
        "[5.0] [5.01]",
        "[1.0] [1.002]",
        "[0.0] [1.79e308]",
        "[0.0] [5e-324]",
    ] {
        let run = sandbox.run(&format!("tensor diff {pair} --suggest t.txt"));
        run.code(1).stdout(contains("tol inf").not());
        sandbox.ok(&format!("tensor diff {pair} --tolerances t.txt"));
    }
}

#[test]
fn units_that_are_a_number_are_compared() {
    let sandbox = Sandbox::scientific();
    sandbox.ok(
        r#"set -e; tensor convert era.nc --metadata t2m:units=1 -o text.zarr; cp -r text.zarr number.zarr
        grep -q '"units": "1"' text.zarr/t2m/zarr.json
        for file in zarr.json t2m/zarr.json; do sed -E 's/"units": ?"1"/"units": 1/' text.zarr/$file > number.zarr/$file; done
        tensor diff number.zarr text.zarr"#,
    );
    for store in ["text.zarr", "number.zarr"] {
        let run = sandbox.run(&format!("tensor diff {store} era.nc"));
        run.code(1).stdout(contains("the units are '1'"));
        sandbox.refuses(&format!("tensor concat {store} later.nc"), "is in K");
    }
}

#[test]
fn strings_of_any_length_match_those_of_a_fixed_width() {
    let sandbox = Sandbox::new();
    for (name, width, bytes) in [
        ("wide", 4, &b"ab\0\0c\0\0\0"[..]),
        ("long", 3, b"abcc\0\0"),
        ("other", 3, b"ab\0d\0\0"),
    ] {
        let header = format!("{{'descr': '|S{width}', 'fortran_order': False, 'shape': (2,)}}");
        sandbox.write(
            &format!("{name}.npy"),
            crate::support::npy_file(&header, bytes),
        );
    }
    sandbox.ok("mkdir s.zarr; printf '\\2\\0\\0\\0\\2\\0\\0\\0ab\\1\\0\\0\\0c' > s.zarr/0");
    sandbox.write(
        "s.zarr/.zarray",
        r#"{"zarr_format": 2, "shape": [2], "chunks": [2], "dtype": "|O", "fill_value": null,
            "order": "C", "compressor": null, "filters": [{"id": "vlen-utf8"}]}"#,
    );
    for (name, status) in [("wide", 0), ("long", 1), ("other", 1)] {
        sandbox
            .run(&format!("tensor diff s.zarr {name}.npy"))
            .code(status);
        sandbox
            .run(&format!("cat {name}.npy | tensor diff - s.zarr"))
            .code(status);
    }
}

#[test]
fn check_sees_the_nan_that_pandas_writes_as_nothing() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir run settings");
    sandbox.write("settings/a.json", r#"{"seed": 1, "resume": null}"#);
    let checked = sandbox.run("tensor check settings --finite").success();
    checked.stderr(contains("may stand for NaN: resume"));
    for (file, text) in [
        ("log.jsonl", "{\"loss\": 0.5}\n{\"loss\": null}\n"),
        ("log.json", r#"{"loss": {"0": 0.5, "1": null}}"#),
        ("log.csv", "loss,acc\n0.5,0.9\n,\n0.4,0.8\n"),
        ("log.csv", "loss,acc\n0.5,0.9\n,\n"),
    ] {
        sandbox.ok("rm -f run/*");
        sandbox.write(&format!("run/{file}"), text);
        for condition in ["--finite", "--max 1"] {
            let checked = sandbox.run(&format!("tensor check run {condition}"));
            checked.code(1).stdout(contains("nan at"));
        }
    }
    sandbox.ok("tensor check run/log.csv --shape 1,2");
    sandbox.ok(r"printf '1\r\r\n2\r\r\n' | tensor check --finite");
}

#[test]
fn tables_with_their_rows_or_columns_in_another_order_differ_also_after_a_step() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", ",p,q\n101,0.9,1\n102,0.1,2\n");
    sandbox.write("rows.csv", ",p,q\n102,0.9,1\n101,0.1,2\n");
    sandbox.write("columns.csv", ",q,p\n101,0.9,1\n102,0.1,2\n");
    sandbox.write("others.csv", ",p,q\r\n0,0.9,1\r\n1,0.1,2\r\n");
    for start in ["tensor diff a.csv", "tensor mul a.csv 1 then diff"] {
        let compared = |file: &str| sandbox.run(&format!("{start} {file}"));
        compared("a.csv").success();
        compared("rows.csv")
            .code(1)
            .stdout(contains("same names in another order"));
        compared("columns.csv").code(1).stdout(contains("columns"));
        compared("others.csv")
            .success()
            .stderr(contains("the indices differ"));
    }
    sandbox.ok("tensor diff a.csv rows.csv --columns 1:");
    sandbox.ok("tensor slice-assign a.csv : columns.csv then diff columns.csv");
    sandbox.refuses(
        r#"tensor add a.csv columns.csv then eval 'x["p"]'"#,
        "no member 'p'",
    );
}

#[test]
fn a_model_without_one_of_its_modules_differs() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir -p whole/2_Dense whole/checkpoint-5 part; echo '[]' > whole/modules.json
        for at in whole whole/2_Dense whole/checkpoint-5 part; do tensor convert layers.npz -o $at/model.safetensors; done");
    let compared = sandbox.run("tensor diff part whole").code(1);
    compared.stdout(contains("missing").and(contains("checkpoint").not()));
    sandbox.ok("cp -r whole/2_Dense part && tensor diff part whole");
}
