//! Parquet, against what pyarrow reads from the files of `fixtures/science/columns.py`.

use predicates::str::contains;

use crate::support::Sandbox;

#[test]
fn every_encoding_gives_pyarrows_values_in_chunks_of_any_size() {
    let sandbox = Sandbox::scientific();
    for file in ["dictionary", "packed"] {
        for budget in ["", "--memory 400 --threads 2"] {
            let line = format!("tensor diff columns/{file}.parquet columns/values.npz {budget}");
            sandbox.run(&line).success().stderr(contains(": name"));
        }
    }
    sandbox.prints(&[
        (
            "cat columns/packed.parquet | tensor slice -:pair 24:26",
            r#"{"dtype": "int32", "shape": [2, 2], "data": [[24, -24], [25, -25]]}"#,
        ),
        (
            "tensor info columns/packed.parquet:day --metadata | tail -n 1",
            "  units  days since 1970-01-01",
        ),
    ]);
}

#[test]
fn lists_of_several_lengths_are_refused_by_name_and_hide_no_other_column() {
    let sandbox = Sandbox::scientific();
    sandbox.refuses(
        "tensor convert columns/ragged.parquet -o a.npz",
        "ragged: its lists differ in length",
    );
    sandbox.refuses(
        "tensor slice columns/shifted.parquet 30 --memory 200",
        "its lists differ in length",
    );
    sandbox.prints(&[
        (
            "tensor sum columns/ragged.parquet --exclude ragged",
            r#"{"id": 3}"#,
        ),
        (
            "tensor info columns/ragged.parquet:ragged | awk '{print $2}'",
            "ragged",
        ),
    ]);
}

#[test]
fn sparks_times_and_wide_decimals_are_exact() {
    let sandbox = Sandbox::scientific();
    sandbox.prints(&[
        (
            "tensor convert columns/delicate.parquet:time --no-labels",
            "[1000000000000000001, -1]",
        ),
        (
            "tensor convert columns/delicate.parquet:price",
            "[4093.07, 5000.11]",
        ),
    ]);
}

#[test]
fn large_integers_with_nulls_are_compared_and_kept_exactly() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("mv columns/* . && tensor convert next.parquet -o next.nc && tensor diff next.nc next.parquet");
    sandbox
        .run("tensor diff delicate.parquet:id next.parquet:id")
        .code(1);
    sandbox.prints(&[
        ("tensor slice next.nc:id 0 --stored", "1152921504606846978"),
        ("tensor sum next.parquet:id", r#""NaN""#),
    ]);
    sandbox.refuses(
        "tensor sum marked.parquet",
        "it has both nulls and -9223372035035728530",
    );
}

#[test]
fn diff_compares_columns_of_text_in_any_encoding() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("mv columns/* . && tensor diff dictionary.parquet packed.parquet");
    for file in ["words", "lengths", "prefixes"] {
        sandbox.ok(&format!(
            "tensor diff {file}.parquet words.parquet --key word --memory 400"
        ));
        let line = format!("tensor diff {file}.parquet blank.parquet");
        let report = "1 of 200 elements differs (0.5%), first at [199]";
        sandbox.run(&line).code(1).stdout(contains(report));
    }
    let summed = sandbox.run("tensor sum words.parquet").success();
    summed.stderr(contains("hold no numbers: word"));
}

#[test]
fn a_column_of_text_is_missed_only_where_the_other_side_could_hold_it() {
    let sandbox = Sandbox::scientific();
    sandbox.ok(
        "mkdir a b && cp columns/words.parquet a/t.parquet && cp columns/flags.parquet b/t.parquet",
    );
    for sides in ["a/t.parquet b/t.parquet", "b/t.parquet a/t.parquet", "a b"] {
        let compared = sandbox.run(&format!("tensor diff {sides}"));
        compared.code(1).stdout(contains("word"));
    }
    let saved = sandbox.run("tensor convert a/t.parquet -o t.npz && tensor diff a/t.parquet t.npz");
    saved.success().stderr(contains("on one side only: word"));
    sandbox
        .run("tensor diff t.npz a/t.parquet --key word --key flag")
        .code(1);
    let stepped = sandbox.run("tensor convert a/t.parquet then diff a/t.parquet");
    stepped.success().stderr(contains("on one side only: word"));
}

#[test]
fn check_passes_over_columns_of_text() {
    let excluding = "tensor check columns/words.parquet --finite --exclude word";
    Sandbox::scientific().run(excluding).success().stderr("");
    let checked = Sandbox::scientific().run("tensor check columns/words.parquet --finite");
    checked
        .success()
        .stderr(contains("passing over text: word"));
}

#[test]
fn durations_and_times_of_day_have_units() {
    let line = "tensor info columns/spans.parquet --metadata | awk '/units/ {print $2}' | xargs";
    Sandbox::scientific().prints(&[(line, "milliseconds seconds microseconds")]);
}

#[test]
fn a_damaged_file_is_refused_without_a_fault() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("head -c -1 columns/packed.parquet > cut.parquet");
    sandbox.refuses("tensor sum cut.parquet", "cut short");
    let mut bytes = sandbox.read("columns/dictionary.parquet");
    bytes[60] ^= 1;
    sandbox.write("flipped.parquet", bytes);
    sandbox.refuses("tensor sum flipped.parquet:id", "checksum");
    sandbox.survives_damage("columns/packed.parquet");
}
