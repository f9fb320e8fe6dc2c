//! Commands about `tensor` itself.

use clap::Args;

use crate::cli::command::{Action, Command, Help, NoArgs, Takes};
use crate::cli::complete::{self, Shell};
use crate::cli::help;
use crate::report::Verdict;

#[derive(Args)]
struct CompletionsArgs {
    /// The shell that the script is for
    #[arg(value_name = "SHELL")]
    shell: Shell,
}

fn printing<A: Args + 'static>(
    help: Help,
    text: fn(A, &[Command]) -> std::io::Result<Vec<u8>>,
) -> Command {
    Command::new(help, Takes::Nothing, move |args: A, _| {
        Action::Alone(
            help[0],
            Box::new(move |_, console, _| {
                console.put(String::from_utf8_lossy(&text(args, &super::all())?))?;
                Ok(Verdict::Fine)
            }),
        )
    })
}

/// The entries of `completions` and `man`.
pub fn commands() -> Vec<Command> {
    vec![
        printing(
            [
                "completions",
                "Write a completion script",
                "tensor completions zsh | head -n 1",
                "#compdef tensor",
            ],
            |args: CompletionsArgs, commands| Ok(complete::script(commands, args.shell)),
        ),
        printing(
            [
                "man",
                "Write the manual page",
                "tensor man | grep -c '^.TH'",
                "1",
            ],
            |_: NoArgs, commands| help::manual(commands),
        ),
    ]
}
