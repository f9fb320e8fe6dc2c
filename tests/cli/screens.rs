//! What a terminal of 80 by 24 is shown.

use crate::support::Sandbox;

#[track_caller]
fn assert_fits(text: &str) {
    let wide = text.lines().find(|line| line.chars().count() > 80);
    assert_eq!(wide, None, "{text}");
}

#[test]
fn a_terminal_gets_floats_in_one_short_form_and_rows_that_fit() {
    let sandbox = Sandbox::new();
    for (input, shown) in [
        ("'[0.5, 12.25]'", "[ 0.5 , 12.25]"),
        ("'[1, 200]' then div 3", "[ 0.3333, 66.6667]"),
        (
            "'[1e-9, 0.1, NaN]' then div -3",
            "[-3.33333e-10, -3.33333e-02,          nan]",
        ),
        ("'[1]' then div 3 then sum", "0.3333333333333333"),
    ] {
        let screen = sandbox.on_terminal(&format!("tensor convert {input} --color never"));
        assert_eq!(screen.trim_end().lines().last(), Some(shown));
    }
    for (columns, values) in [(80, 6), (200, 14)] {
        let screen = sandbox.on_terminal(&format!(
            "COLUMNS={columns} tensor random 99,99 --normal then mul 1e-7"
        ));
        let rows = Vec::from_iter(screen.trim_end().lines().skip(1));
        assert_eq!(
            (rows.len(), rows[0].matches('e').count()),
            (7, values),
            "{screen}"
        );
        assert!(rows.iter().all(|row| row.len() <= columns), "{screen}");
    }
    let piped = "float64 [1]\n[0.3333333333333333]";
    sandbox.prints(&[("tensor div '[1]' 3 then print", piped)]);
}

#[test]
fn the_first_screen_of_the_help_has_every_command() {
    let sandbox = Sandbox::new();
    let short = sandbox.ok("tensor -h");
    assert!(
        short.lines().count() < 24 && short.lines().all(|line| line.len() <= 80),
        "{short}"
    );
    let screen = sandbox.ok("tensor --help | sed -n 1,23p");
    for name in sandbox
        .ok("tensor __complete '' | tail -n +2 | cut -f 1")
        .lines()
    {
        assert!(screen.split_whitespace().any(|word| word == name), "{name}");
    }
}

#[test]
fn a_table_that_would_wrap_says_its_path_once_and_wide_letters_line_up() {
    let sandbox = Sandbox::new();
    let screen = sandbox.on_terminal("COLUMNS=70 tensor info gpt.safetensors --all --color never");
    assert_eq!(screen.lines().next(), Some("gpt.safetensors:"));
    assert!(
        screen
            .lines()
            .skip(1)
            .take(6)
            .all(|row| row.starts_with("transformer") && row.len() <= 70),
        "{screen}"
    );
    let wide =
        "tensor merge 重み=digits.npy abcde=digits.npy -o w.npz; tensor info w.npz | head -n 2";
    sandbox.prints(&[(
        wide,
        "w.npz:重み   int64  [10]  80 B\nw.npz:abcde  int64  [10]  80 B",
    )]);
}

#[test]
fn all_help_fits_eighty_columns() {
    assert_fits(&Sandbox::new().ok(
        "tensor --help; for name in $(tensor __complete '' | tail -n +2 | cut -f 1); do tensor $name -h; done",
    ));
}

#[test]
fn reports_on_collections_fit_a_terminal_and_lose_no_word() {
    let sandbox = Sandbox::scientific();
    sandbox
        .ok("tensor mul gpt.safetensors 1.01 -o got.safetensors; tensor add era.nc 1e-3 -o got.nc");
    for words in [
        "diff got.safetensors gpt.safetensors",
        "diff got.safetensors gpt.safetensors --first",
        "diff got.nc era.nc --no-labels --worst 3",
        "diff got.nc:t2m era.nc:t2m",
        "stats gpt.safetensors got.safetensors --table",
        "check gpt.safetensors --max 0 --shape 7",
    ] {
        let line = format!("NO_COLOR=1 tensor {words} 2> /dev/null; true");
        let (screen, piped) = (sandbox.on_terminal(&line), sandbox.ok(&line));
        assert_fits(&screen);
        assert!(
            screen.split_whitespace().eq(piped.split_whitespace()),
            "{screen}"
        );
    }
    assert_fits(&sandbox.on_terminal("NO_COLOR=1 tensor info new.h5"));
}
