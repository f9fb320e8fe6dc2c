//! Help and the manual page, both made from the table of commands.

use std::io::{self, Write};

use clap::Args;

use super::command::{Command, Takes};
use super::options::Options;
use crate::lang;

const ABOUT: &str = "slice, convert and compare n-dimensional arrays";
const USAGE: &str = "tensor COMMAND [INPUT] [ARGS] [then COMMAND [ARGS]]... [OPTIONS]";
const GRAMMAR: &str = "\
INPUT is a path, PATH:NAME for a member of a collection, or a JSON array.
Without it, standard input is read. 'then' hands a result to the next command.
Without -o or --to the result is printed: as JSON, unless on a terminal.
The exit status is 0, 1 if diff or check finds something, and 2 on any error.";
const FUNCTIONS: &str = "\
An expression means what it means in Python with NumPy 2. These are the functions.
Those with a dot are methods too, and a|b gives two names for one thing.";

fn example(command: &Command, indent: usize) -> String {
    let (line, output) = command.example;
    format!("$ {line}\n{output}")
        .lines()
        .map(|line| format!("{:indent$}{line}\n", ""))
        .collect()
}

/// Every command under its group. The long form has the examples and the options too.
pub fn overview(commands: &[Command], long: bool) -> String {
    let mut text = format!("tensor: {ABOUT}\n\nUsage: {USAGE}\n\n{GRAMMAR}\n\n");
    for group in commands.chunk_by(|a, b| a.group == b.group) {
        if long {
            text += &format!("{}:\n", group[0].group);
            text.extend(group.iter().map(|command| {
                format!(
                    "  {:14}{}\n{}",
                    command.name,
                    command.about,
                    example(command, 18)
                )
            }));
            text.push('\n');
        } else {
            let names: Vec<_> = group.iter().map(|command| command.name).collect();
            let rows = names.iter().fold(vec![String::new()], |mut rows, name| {
                match rows.last_mut() {
                    Some(row) if row.len() + name.len() < 59 => *row += &format!(" {name}"),
                    _ => rows.push(format!(" {name}")),
                }
                rows
            });
            text += &format!(
                "{:19}{}\n",
                group[0].group,
                rows.join(&format!("\n{:19}", ""))
            );
        }
    }
    if long {
        text += &Options::parser()
            .disable_help_flag(true)
            .help_template("{all-args}")
            .render_help()
            .to_string();
        return text + "\n'tensor COMMAND --help' shows a command's own arguments.\n";
    }
    text + "\n'tensor --help' adds examples and options; 'tensor COMMAND --help' shows one.\n"
}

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
        .render_help()
        .to_string()
}

/// The whole program as one clap command, for generators. It cannot express `then`.
pub fn tree(commands: &[Command]) -> clap::Command {
    let root = clap::Command::new("tensor")
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_subcommand(true);
    Options::augment_args(root)
        .mut_args(|arg| arg.global(true))
        .about(ABOUT)
        .subcommands(commands.iter().map(Command::documented))
}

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
