//! Help and the manual page, both made from the table of commands.

use std::io::{self, Write};

use super::command::{Command, Takes};
use super::options::GlobalOptions;
use crate::{lang, os};

const ABOUT: &str = "slice, convert and compare n-dimensional arrays";
const USAGE: &str = "tensor COMMAND [INPUT] [ARGS] [then COMMAND [ARGS]]... [OPTIONS]";
/// With the table of commands, these fill a screen of 24 lines.
const FIRST_STEPS: &str = "\
\x20 tensor info model.safetensors                   what is in a file
  tensor print data.h5:images                     its values
  tensor slice in.npy 0:5,::2 -o out.npy          cut, and write by extension
  tensor eval 'x - x.mean(0)' in.npy -o out.zarr  any line of NumPy
  tensor diff got.npz expected.npz --atol 1e-5    compare; exit 1 if they differ";

const GRAMMAR: &str = "\
INPUT is a path or URL, PATH:NAME for a member of a collection, or a JSON array.
Without it, standard input is read. 'then' hands a result to the next command.
Without -o or --to the result is printed: as JSON, unless on a terminal.
The exit status is 0, 1 if diff or check finds something, and 2 on any error.";
const FUNCTIONS: &str = "\
An expression means what it means in Python with NumPy 2. These are the functions.
Those with a dot are methods, and a|b gives two names for one parameter.";

/// The columns that help is wrapped to: those of the terminal, up to a width that is still easy to read.
fn width() -> usize {
    os::terminal_size().0.min(100)
}

fn example(command: &Command, indent: usize) -> String {
    let (line, output) = command.example;
    format!("$ {line}\n{output}")
        .lines()
        .map(|line| format!("{:indent$}{line}\n", ""))
        .collect()
}

/// A row or two of names for each group.
fn table(commands: &[Command]) -> String {
    const NAMES_AT: usize = 19;
    let mut text = String::new();
    for group in commands.chunk_by(|a, b| a.group == b.group) {
        let mut row = format!("{:NAMES_AT$}", group[0].group);
        for command in group {
            if row.len() + command.name.len() >= 80 {
                text += &(std::mem::replace(&mut row, " ".repeat(NAMES_AT)) + "\n");
            }
            row += &format!(" {}", command.name);
        }
        text += &(row + "\n");
    }
    text
}

/// The text of `tensor -h`, which fits a screen of 80 by 24. The `long` form, for `--help`, goes on with an
/// example for each command, and the options.
pub fn overview(commands: &[Command], long: bool) -> String {
    let mut text = format!(
        "tensor: {ABOUT}\nUsage: {USAGE}\n{FIRST_STEPS}\n\n{}",
        table(commands)
    );
    if !long {
        return text
            + "'tensor --help' adds examples and options; 'tensor COMMAND --help' shows one.\n";
    }
    text += &format!("\n{GRAMMAR}\n\n");
    for group in commands.chunk_by(|a, b| a.group == b.group) {
        text += &format!("{}:\n", group[0].group);
        for command in group {
            text += &format!(
                "  {:14}{}\n{}",
                command.name,
                command.about,
                example(command, 18)
            );
        }
        text.push('\n');
    }
    let mut options = GlobalOptions::define_all(clap::Command::new("tensor"))
        .term_width(width())
        .disable_help_flag(true)
        .help_template("{all-args}");
    text += &options.render_help().to_string();
    text + "\n'tensor -h' is one screen; 'tensor COMMAND --help' shows one command.\n"
}

/// The text of `tensor COMMAND --help`.
pub fn of_command(command: &Command) -> String {
    let functions = match command.takes {
        Takes::Expression => format!("{FUNCTIONS}\n\n{}", lang::function_summary()),
        _ => String::new(),
    };
    let after = format!(
        "{functions}Example:\n{}\n'tensor --help' lists the options for input and output, such as -o.",
        example(command, 2)
    );
    command
        .documented()
        .after_help(after)
        .term_width(width())
        .render_help()
        .to_string()
}

/// The whole program as one clap command, for generators of scripts and manuals. clap cannot express
/// `then`.
pub fn tree(commands: &[Command]) -> clap::Command {
    let root = clap::Command::new("tensor")
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_subcommand(true);
    GlobalOptions::define_all(root)
        .mut_args(|arg| arg.global(true))
        .about(ABOUT)
        .subcommands(commands.iter().map(Command::documented))
}

/// The manual page, in roff.
pub fn manual(commands: &[Command]) -> io::Result<Vec<u8>> {
    let literal = |text: &str| {
        text.lines()
            .map(|line| {
                format!(
                    "\\&{}\n",
                    line.replace('\\', "\\e")
                        .replace('-', "\\-")
                        .replace('\'', "\\(aq")
                )
            })
            .collect::<String>()
    };
    let (root, mut page) = (clap_mangen::Man::new(tree(&[])), Vec::new());
    root.render_title(&mut page)?;
    root.render_name_section(&mut page)?;
    write!(
        page,
        ".SH SYNOPSIS\n{}.SH DESCRIPTION\n{}",
        literal(USAGE),
        literal(GRAMMAR)
    )?;
    for group in commands.chunk_by(|a, b| a.group == b.group) {
        writeln!(page, ".SH {}", group[0].group.to_uppercase())?;
        for command in group {
            let mut parser = command.documented();
            let usage = parser.render_usage().to_string();
            write!(
                page,
                ".SS {}{}",
                literal(
                    usage
                        .trim_start_matches("Usage: ")
                        .trim_end_matches(" [OPTIONS]")
                ),
                literal(command.about)
            )?;
            for arg in parser.get_arguments().filter(|arg| arg.get_id() != "input") {
                let defaults = arg
                    .get_default_values()
                    .iter()
                    .filter(|_| arg.get_action().takes_values());
                let default: String = defaults
                    .map(|value| format!(" [default: {}]", value.to_string_lossy()))
                    .collect();
                write!(
                    page,
                    ".TP\n{}{}",
                    literal(&arg.to_string()),
                    literal(&format!("{}{default}", arg.get_help().unwrap_or_default()))
                )?;
            }
            write!(page, ".PP\n.nf\n{}.fi\n", literal(&example(command, 4)))?;
        }
    }
    root.render_options_section(&mut page)?;
    Ok(page)
}
