//! Completion, in the real shells where they are installed.

use crate::support::{Sandbox, available, project};

/// What has been typed, and a candidate that must be offered.
const CASES: [(&str, &str); 22] = [
    ("tensor cums", "cumsum"),
    ("tensor neg grid.npy th", "then"),
    ("tensor neg grid.npy then cums", "cumsum"),
    ("tensor neg grid.npy then cumsum --rev", "--reverse"),
    ("tensor slice --slice-rule nu", "numpy"),
    ("tensor cast grid.npy bfl", "bfloat16"),
    ("tensor neg grid.npy --to saf", "safetensors"),
    ("tensor neg dig", "digits.npy"),
    ("tensor neg grid.npy -o ima", "image.npy"),
    ("tensor neg layers.npz:layer1", "layer10"),
    ("tensor neg layers.safetensors --key i", "ids"),
    ("tensor neg ~/dig", "digits.npy"),
    ("tensor neg grid.npy --codec bl", "blosc"),
    ("tensor neg grid.npy --output=ima", "image.npy"),
    ("tensor eval x w=dig", "digits.npy"),
    ("tensor eval x w=layers.npz:layer1", "layer10"),
    ("tensor merge a=layers.npz:layer1", "layer10"),
    ("tensor eval x layers.npz:layer1", "layer10"),
    ("tensor neg ~/layers.npz:layer1", "layer10"),
    ("tensor neg < dig", "digits.npy"),
    ("tensor neg grid.npy then sum > ima", "image.npy"),
    ("tensor < grid.npy 2>log cumsum --rev", "--reverse"),
];

#[test]
fn the_scripts_in_the_repository_are_current() {
    let sandbox = Sandbox::new();
    for (shell, file) in [
        ("bash", "tensor.bash"),
        ("zsh", "_tensor"),
        ("fish", "tensor.fish"),
        ("elvish", "tensor.elv"),
        ("powershell", "_tensor.ps1"),
    ] {
        let kept = std::fs::read_to_string(project("completions").join(file)).unwrap();
        assert!(
            sandbox.ok(&format!("tensor completions {shell}")) == kept.trim_end(),
            "run: tensor completions {shell} > completions/{file}"
        );
    }
}

#[test]
fn only_a_command_s_own_options_are_offered() {
    assert_eq!(
        Sandbox::new().ok("tensor __complete cumsum a.npy then sum --re | cut -f 1"),
        "words\n--read-as"
    );
}

/// Types each case into an interactive shell, presses Tab, and has the shell print the line that
/// this gave.
fn type_into(shell: &str, setup: &str) {
    let sandbox = Sandbox::new();
    let mut script = format!(
        "zmodload zsh/zpty; zpty s {shell}; zpty -w s {:?}\n",
        format!("PS1=; {setup}; echo RE''ADY")
    );
    script += "zpty -r s seen '*READY*'\n";
    for (typed, _) in CASES {
        // Ctrl-A goes to the start of the line, and Ctrl-E to its end.
        script += &format!(
            "zpty -w s $'{typed}\\t\\001echo GO\"\"T \"\\005\" EN\"\"D'; zpty -r s seen '*GOT*END*'; print -r -- ${{${{seen##*GOT}}%%END*}}\n"
        );
    }
    sandbox.write("script", script);
    let output = sandbox.ok("HOME=$PWD TERM=dumb zsh -f script");
    assert_eq!(output.lines().count(), CASES.len(), "{output}");
    for ((typed, want), line) in CASES.iter().zip(output.lines()) {
        let start = typed.rfind([' ', ':', '/', '=']).unwrap() + 1;
        assert_eq!(line.trim(), format!("{}{want}", &typed[..start]), "{shell}");
    }
}

#[test]
fn bash_completes() {
    if available("zsh -c true") {
        type_into("bash --norc -i", "source <(tensor completions bash)");
    }
}

#[test]
fn zsh_completes() {
    if available("zsh -c true") {
        type_into(
            "zsh -f -i",
            "bindkey -e; autoload compinit; compinit -u -D; source <(tensor completions zsh)",
        );
    }
}

#[test]
fn fish_completes() {
    let sandbox = Sandbox::new();
    for (typed, want) in CASES.into_iter().take(if available("fish -c true") {
        CASES.len()
    } else {
        0
    }) {
        let offered = sandbox
            .ok(&format!("HOME=$PWD fish --no-config -c 'tensor completions fish | source; complete -C \"{typed}\"' | cut -f 1"));
        assert!(
            offered
                .lines()
                .any(|word| word.rsplit([':', '/', '=']).next() == Some(want)),
            "{typed}: {offered}"
        );
    }
}

#[test]
fn bash_keeps_what_is_quoted_in_one_word() {
    let sandbox = Sandbox::new();
    for (typed, part, offered) in [
        ("rearrange grid.npy 'a b -> b a' then cas", "cas", "cast"),
        ("eval 'x + logsu", "x + logsu", "x + logsumexp"),
    ] {
        let line = format!(
            r#"source <(tensor completions bash); COMP_LINE="tensor {typed}"; COMP_POINT=${{#COMP_LINE}}
            _tensor tensor "{part}"; echo "${{COMPREPLY[@]}}""#
        );
        sandbox.prints(&[(&line, offered)]);
    }
}
