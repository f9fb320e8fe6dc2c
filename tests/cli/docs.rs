//! Every example in the help and in the docs is run.

use std::fs;

use crate::support::{Sandbox, available, project};

/// Runs the `$ ` lines of a transcript, and compares what each prints with the lines after it.
fn replay(sandbox: &Sandbox, transcript: &str) -> usize {
    let transcript = format!("\n{transcript}");
    let examples: Vec<_> = transcript.split("\n$ ").skip(1).collect();
    for example in &examples {
        let joined = example.replace("\\\n", "");
        let (line, want) = joined.split_once('\n').unwrap_or((&joined, ""));
        let line = line.replace("cargo run -q --release --", "tensor");
        let run = sandbox.run(&format!("{{ {line}\n}} 2>&1"));
        assert_eq!(
            String::from_utf8_lossy(&run.get_output().stdout).trim_end(),
            want.trim_end(),
            "{line}"
        );
    }
    examples.len()
}

fn command_names(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .ok("tensor __complete '' | tail -n +2 | cut -f 1")
        .lines()
        .map(String::from)
        .collect()
}

#[test]
fn every_command_has_an_example_that_is_true() {
    let sandbox = Sandbox::new().with_model_folders();
    let (overview, manual, reference) = (
        sandbox.ok("tensor --help"),
        sandbox.ok("tensor man"),
        fs::read_to_string(project("docs/commands.md")).unwrap(),
    );
    for name in command_names(&sandbox) {
        let help = sandbox.ok(&format!("tensor {name} --help"));
        let lines: Vec<_> = help
            .lines()
            .skip_while(|line| *line != "Example:")
            .skip(1)
            .map_while(|line| line.strip_prefix("  "))
            .collect();
        assert_eq!(replay(&sandbox, &lines.join("\n")), 1, "{name}");
        assert!(
            lines.iter().all(|line| overview.contains(line)),
            "{name} in --help"
        );
        assert!(
            manual.contains(&format!("tensor {}", name.replace('-', "\\-"))),
            "{name} in the manual page"
        );
        assert!(
            reference.contains(&format!("`{name} ")) || reference.contains(&format!("`{name}`")),
            "{name} in docs/commands.md"
        );
    }
}

/// A `console` block is a transcript. `<!-- needs: LINE -->` before it names a probe for what is
/// not always there.
#[test]
fn every_transcript_in_the_docs_is_true() {
    let pages = fs::read_dir(project("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut examples = 0;
    for page in pages
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([project("README.md")])
    {
        let (sandbox, text) = (
            Sandbox::scientific().with_model_folders(),
            fs::read_to_string(&page).unwrap(),
        );
        sandbox.ok(&format!(
            "cp -R '{}'/{{examples,fixtures}} .",
            project("").display()
        ));
        let parts: Vec<_> = text.split("```console\n").collect();
        for pair in parts.windows(2) {
            let probe = pair[0]
                .trim_end()
                .strip_suffix(" -->")
                .and_then(|before| before.rsplit_once("<!-- needs: "));
            if probe.is_none_or(|(_, probe)| available(probe)) {
                examples += replay(&sandbox, pair[1].split("```").next().unwrap());
            }
        }
    }
    assert!(examples > 50, "only {examples} examples were found");
}
