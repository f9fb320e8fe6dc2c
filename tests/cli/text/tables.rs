//! Tables as people have them.

use predicates::str::contains;

use super::{reads, reads_each, refuses_each};
use crate::support::Sandbox;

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
        ("1,500\t2,500\n", "decimals"),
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
fn numbers_as_other_programs_spell_them() {
    reads_each(
        "a.txt",
        &[
            (
                "1.0D+00 2.5-114\n3.0 -4.0d-3\n",
                "",
                "[[1.0,2.5e-114],[3.0,-0.004]]",
            ),
            ("1.5E+00-2.5E+00\n", "", "[[1.5,-2.5]]"),
            (
                " 1 -12.5-13.5\n 2   1.5  2.5\n",
                "",
                "[[1.0,-12.5,-13.5],[2.0,1.5,2.5]]",
            ),
            ("1.5-2.5\n3.5 4.5\n", "", "[[1.5,-2.5],[3.5,4.5]]"),
            ("Range 0.5-1.0\n3 4\n", "", "[[3,4]]"),
            ("8.0D+00\n", "--read-as u8", "[8]"),
            (
                "-1.#IND,-nan(ind)\n1.#INF,1\n",
                "",
                r#"[[nan,nan],["Infinity",1.0]]"#,
            ),
            ("1,5;-1,#IND\n#NV;2\n", "", "[[1.5,nan],[nan,2.0]]"),
            ("NULL,None\n1,\u{2212}2\n", "", "[[nan,nan],[1.0,-2.0]]"),
            ("1,5\n2,25\n", "--decimal ,", "[1.5,2.25]"),
            ("1,5 2\n2,25 3\n", "--decimal ,", "[[1.5,2.0],[2.25,3.0]]"),
            ("\"1,5\",2\n", "--decimal ,", "[[1.5,2.0]]"),
            ("1.234,5;2.000\n", "--decimal ,", "[[1234.5,2000.0]]"),
            ("\"1,234.5\",2\n", "--decimal .", "[[1234.5,2.0]]"),
            (
                "% made in 2020\n#x y\n1 2 # first\n#9 9\n3 4\n",
                "",
                "[[1,2],[3,4]]",
            ),
            ("**********\n2theta,counts\n1,2\n", "", "[[1,2]]"),
        ],
    );
    reads_each("a", &[("1\nNA\n3\n", "", "[1.0,nan,3.0]")]);
    refuses_each(
        "a.txt",
        &[
            ("****** ******\n3.0 4.0\n", "", "line 1, column 1"),
            ("1.0*****\n3.0 4.0\n", "", "too wide for its field"),
            ("#DIV/0!,#DIV/0!\n3,4\n", "", "line 1, column 1"),
            ("1,2\n#SPILL!,3\n4,5\n", "", "line 2, column 1"),
            ("1;2\n#####;3\n4;5\n", "", "line 2, column 1"),
            ("0x1F,1.5f\n1,2\n", "", "line 1, column 1"),
            ("1,2#3\n", "", "'2#3' is not a number"),
            ("1.5;2\n", "--decimal ,", "with this --decimal"),
            ("1,5 2,5\n", "", "give --decimal ,"),
        ],
    );
}

#[test]
fn separators_and_empty_rows() {
    reads_each(
        "a.csv",
        &[
            ("1,2,\n3,4, # last\n", "", "[[1,2],[3,4]]"),
            ("x,y\n1,2,\n3,4,\n", "", "[[1,2],[3,4]]"),
            (",x,y,\n0,1,2,\n1,3,4,\n", "", "[[1,2],[3,4]]"),
            ("x,y\n1,\n3,\n", "", "[[1.0,nan],[3.0,nan]]"),
            ("1|2\n3|4\n", "", "[[1,2],[3,4]]"),
            (
                "| | a | b |\n|--:|--:|--:|\n| 0 | 1 | 2 |\n| 1 | 3 | 4 |\n",
                "",
                "[[1,2],[3,4]]",
            ),
            (
                "+---+---+\n| a | b |\n+---+---+\n| 1 | 2 |\n+---+---+\n",
                "--columns b",
                "[2]",
            ),
            ("1\t2 3\n4 5\t6\n", "", "[[1,2,3],[4,5,6]]"),
            ("1 234\t5\n", "--sep space", "[[1,234,5]]"),
            ("1:2\n::\n3:4\n", "--sep :", "[[1,2],[3,4]]"),
            ("1,2\n,\n3,4\n", "", "[[1,2],[3,4]]"),
            (
                "x,y\n,\n1,2\r\n\r\n,\r\n",
                "--keep-empty-rows",
                "[[nan,nan],[1.0,2.0],[nan,nan]]",
            ),
            (
                "x\r\n1\r\n\r\n3\r\n\r\n",
                "--keep-empty-rows",
                "[1.0,nan,3.0]",
            ),
        ],
    );
    // The last column is one as soon as any row has a value in it.
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "1,\n".repeat(5000) + "1,2\n");
    assert_eq!(sandbox.ok("tensor shape a.csv"), "5001,2");
    refuses_each(
        "a.csv",
        &[
            ("1:2\n", "", "--sep"),
            ("1,2\n", "--sep e", "cannot separate"),
            ("1,2\n,\n3,4\n", "--keep-empty-rows --read-as i32", "line 2"),
        ],
    );
}

#[test]
fn headers_and_row_names() {
    reads_each(
        "a.txt",
        &[
            ("\"V1\" \"V2\"\n\"7\" 1 2\n\"3\" 3 4\n", "", "[[1,2],[3,4]]"),
            ("\"x\"\n\"1\" 5\n\"2\" 6\n", "", "[5,6]"),
            ("a\tb\nann\t1\t2\nbob\t3\t4\n", "", "[[1,2],[3,4]]"),
            ("    a  b\n 0  1  2\n 1  3  4\n", "", "[[1,2],[3,4]]"),
            ("a b\n7 1 2\n3 3 4\n", "--header yes", "[[1,2],[3,4]]"),
            ("My data\n1 2 3\n4 5 6\n", "", "[[1,2,3],[4,5,6]]"),
            ("Data, final\n1,2,3\n7,5,6\n", "", "[[1,2,3],[7,5,6]]"),
            ("a,b\n7,1,2\n3,3,4\n", "", "[[1,2],[3,4]]"),
            ("Results\n1,2\n2,4\n", "", "[[1,2],[2,4]]"),
            ("0,1\n5,6\n", "--header yes", "[[5,6]]"),
            ("Run 7\n0,1\n5,6\n", "--skip-rows 1 --header yes", "[[5,6]]"),
            ("# x y\n5 6\n7 8\n", "--header yes", "[[5,6],[7,8]]"),
            (",x\na,\nb,3\n", "", "[nan,3.0]"),
        ],
    );
    refuses_each(
        "a.txt",
        &[
            ("x,y\n1,2\n", "--header no", "line 1, column 1"),
            ("id,2024\n1,2\n", "", "--header yes"),
        ],
    );
}

#[test]
fn columns_are_picked_from_any_text() {
    let people = "name,x,y\nann,1,2\nbob,3,4\n";
    reads_each(
        "a.csv",
        &[
            (people, "--columns y,x", "[[2,1],[4,3]]"),
            (people, "--columns 1:", "[[1,2],[3,4]]"),
            (people, "--columns -1", "[2,4]"),
            (
                "day,x\n2020-01-01,\n2020-01-02,3\n",
                "--columns 1",
                "[nan,3.0]",
            ),
            (
                "\"a, \"\"b\"\"\nc\",1\nFlat #5,2 # ok\n2\" nail,3",
                "--columns 1 --sep ,",
                "[1,2,3]",
            ),
            (
                "Run,7\n\"a,b\",2020,c\n1,2,3\n",
                "--columns '\"a,b\",2020'",
                "[[1,2]]",
            ),
            (",0,1\n7,5,6\n", "--columns 0", "[5]"),
            ("\"x\" \"y\"\n\"1\" 5 \"a b\"\n", "--columns x", "[5]"),
            ("# x y\n5 6\n7 8\n", "--columns y", "[6,8]"),
            ("Aachen;1,5\nBonn, Rhein;2\n", "--columns 1", "[1.5,2.0]"),
        ],
    );
    refuses_each(
        "a.csv",
        &[
            (people, "", "--columns x,y"),
            ("ann,1,2,cat\nbob,3,4,dog\n", "", "--columns 1:3"),
            ("$(x),y,label\n1,2,cat\n", "", "--columns 0:2"),
            (people, "--columns z", "there are 'name', 'x', 'y'"),
            (people, "--columns 3", "none of the 3 columns"),
            (people, "--columns name", "'ann' is not a number"),
            ("x,x\n1,2\n", "--columns x", "both named"),
            ("1,a\n2,b,c\n", "--columns 0", "line 2 has 3 cells"),
            ("1,a\n2,\"b\n3,c\n", "--columns 0", "line 2 opens a quote"),
        ],
    );
}

#[test]
fn whatever_is_dropped_or_assumed_gets_a_note() {
    let sandbox = Sandbox::new();
    for (text, options, note) in [
        ("x\n1\n", "", "skipped 1 line"),
        ("1,,2\n", "", "1 empty or NA cell"),
        ("1,234\n5,678\n", "", "thousands"),
        ("1.234;5\n", "--decimal ,", "line 1 has marks"),
        ("1,2\n,\n3,4\n", "", "from line 2; --keep-empty-rows"),
        ("x y\n7 1 2\n3 3 4\n", "", "give --header yes"),
        (
            "a,1\n#ff0000,2\n",
            "--columns 1",
            "line 2 is skipped as a comment",
        ),
        (
            "0.5,9007199254740993\n",
            "",
            "9007199254740993' loses digits",
        ),
        (
            "[0.5, -9007199254740993]",
            "",
            "-9007199254740993' loses digits",
        ),
        ("2\n1 2\n3 4\n", "", "--skip-rows 1"),
        ("[[1, 2]]", "--columns 0", "does not apply"),
    ] {
        sandbox.write("a", text);
        let line = format!("tensor convert a {options}");
        sandbox.run(&line).success().stderr(contains(note));
    }
    for (text, options) in [
        ("0.5,9007199254740992,1e300\n,,\n", ""),
        ("x,y\n1,2\n", "--header yes"),
        ("id,x\n9007199254740993,0.5\n", "--columns x"),
    ] {
        sandbox.write("a", text);
        let line = format!("tensor convert a {options}");
        sandbox.run(&line).success().stderr("");
    }
}

#[test]
fn long_lines_mean_the_same_in_any_budget() {
    let sandbox = Sandbox::new();
    let row = |cell: &str| cell.repeat(40_000) + "\n";
    let names: String = (0..40_000).map(|column| format!("c{column},")).collect();
    let quoted_first = format!("{names}\n\"1\",{}", row("2,"));
    for (text, options, want) in [
        (row("1,") + &row(",,") + &row("2,"), "", "2,40000\n120000"),
        (row("\"1,5\","), "--decimal ,", "1,40000\n60000.0"),
        (format!("|{}", row(" 1 |")), "", "1,40000\n40000"),
        (row("1 ").replace('\n', "# 1 2\n"), "", "1,40000\n40000"),
        (quoted_first.replace(",\n", "\n"), "", "1,40000\n80000"),
        (
            format!("{names}\n{}", row("3,")),
            "--columns c39999",
            "1\n3",
        ),
    ] {
        sandbox.write("a.csv", text);
        for memory in ["64MiB", "100"] {
            let read = format!("tensor convert a.csv {options} --memory {memory} -o a.npy");
            let line = format!("{read} && tensor shape a.npy && tensor sum a.npy");
            assert_eq!(sandbox.ok(&line), want, "{options}");
        }
    }
}

#[test]
fn a_first_row_that_may_be_taken_wrongly_gets_a_note() {
    let sandbox = Sandbox::new();
    for (table, columns, note) in [
        (
            "color,v\n#ff0000,1\nred,2\n",
            "v",
            "line 2 is skipped as a comment",
        ),
        ("#ff0000,1\nred,2\n", "1", "line 1 is skipped as a comment"),
        ("name,2020,2021\nA,1,2\n", "1:", "give --header yes"),
    ] {
        sandbox.write("t.csv", table);
        let said = sandbox.ok(&format!("tensor sum t.csv --columns {columns} 2>&1"));
        assert!(said.contains(note), "{table}: {said}");
    }
}

#[test]
fn a_blank_line_of_any_length_is_passed_over() {
    let sandbox = Sandbox::new();
    for spaces in [700, 70_000] {
        sandbox.write(
            "t.txt",
            format!("100 200\n{}\n300 400\n", " ".repeat(spaces)),
        );
        assert_eq!(sandbox.ok("tensor sum t.txt"), "1000");
    }
}

#[test]
fn a_tidy_table_keeps_a_variable_that_is_named_as_an_axis() {
    Sandbox::scientific().prints(&[
        (
            "tensor mul era.nc:lat 2 --tidy --to csv | sed -n 1,2p",
            "lat,lat_value\n60.0,120.0",
        ),
        (
            "tensor convert era.nc:time --tidy --to csv | sed -n 1,2p",
            "time\n2020-01-01",
        ),
        (
            "tensor convert era.nc --key lat --key lon --tidy --to csv | sed -n 1,2p",
            "lat,lon\n60.0,0.0",
        ),
        (
            "tensor merge dim_0=digits.npy then mul 7 --tidy --to csv | sed -n '1p;3p'",
            "dim_0,dim_0_value\n1,7",
        ),
    ]);
}
