//! Completion. The scripts for bash, zsh and fish ask the binary, which knows about `then` and can
//! open collections.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::ValueHint;
use clap_complete::Shell;

use super::argument::{InputArg, Operand};
use super::command::{Command, Takes};
use super::help;
use super::sorter::Sorter;
use crate::engine::{Budget, Engine};
use crate::format::{Contents, Decoder, Filter, FolderScope, Format, Holds, Reader};
use crate::lang;
use crate::phrases::is_hostile;

const THEN: &str = "Hand the result to another command";

pub fn script(commands: &[Command], shell: Shell) -> Vec<u8> {
    match shell {
        Shell::Bash => include_bytes!("script.bash").into(),
        Shell::Zsh => include_bytes!("script.zsh").into(),
        Shell::Fish => include_bytes!("script.fish").into(),
        other => {
            let mut script = Vec::new();
            clap_complete::generate(other, &mut help::tree(commands), "tensor", &mut script);
            script
        }
    }
}

#[derive(Default)]
struct Offer {
    /// Whether the shell should add file names.
    files: bool,
    /// Each with a description.
    words: Vec<(String, String)>,
}

impl Offer {
    fn add(&mut self, words: impl IntoIterator<Item = String>) {
        self.words
            .extend(words.into_iter().map(|word| (word, String::new())));
    }

    /// For a word that begins `PATH:` or `NAME=PATH:`, where a file may stand.
    fn add_members(&mut self, current: &str) {
        let may_be_file = self.files;
        for (colon, _) in current.match_indices(':').filter(|_| may_be_file) {
            let typed = &current[..colon];
            let paths = [typed]
                .into_iter()
                .chain(typed.split_once('=').map(|it| it.1));
            let members = Vec::from_iter(paths.flat_map(|path| member_names(path.as_ref())));
            self.files &= members.is_empty();
            self.add(members.iter().map(|name| format!("{typed}:{name}")));
        }
    }

    fn add_values_of(&mut self, arg: &clap::Arg, sorter: &Sorter, prefix: &str) {
        let kind = arg.get_value_parser().type_id();
        let is_tensor = [
            clap::value_parser!(Operand).into(),
            clap::builder::ValueParser::from(clap::value_parser!(InputArg)),
        ]
        .iter()
        .any(|parser| parser.type_id() == kind);
        self.files |= is_tensor || arg.get_value_hint() == ValueHint::AnyPath;
        // These take more than a list could hold.
        let usual: &[&str] = match arg.get_long() {
            Some("codec") => &["zstd", "blosc", "gzip", "none"],
            Some("sep") => &["tab", "space"],
            _ => &[],
        };
        self.add(usual.iter().map(|value| format!("{prefix}{value}")));
        self.add(
            arg.get_possible_values()
                .iter()
                .map(|value| format!("{prefix}{}", value.get_name())),
        );
        if matches!(arg.get_long(), Some("key" | "exclude" | "only" | "except")) {
            let paths = sorter
                .segments
                .iter()
                .flat_map(|segment| &segment.positionals);
            self.add(
                paths
                    .flat_map(|path| member_names(path))
                    .map(|name| format!("{prefix}{name}")),
            );
        }
    }
}

/// A line that says `files` or `words`, and then a line for each candidate for the last word:
/// itself, a tab, and what it is.
pub fn candidates(commands: &[Command], words: &[OsString]) -> String {
    let (current, before) = words
        .split_last()
        .map_or((Default::default(), words), |(last, rest)| {
            (last.to_string_lossy(), rest)
        });
    let mut sorter = Sorter::new(commands);
    let understood = before.iter().all(|word| sorter.push(word).is_ok());
    let Offer { files, words } = if understood {
        offer(commands, &sorter, &current)
    } else {
        Offer {
            files: true,
            words: Vec::new(),
        }
    };
    let mut seen = HashSet::new();
    let fitting = words
        .iter()
        .filter(|(word, _)| seen.insert(word))
        .filter(|(word, _)| word.starts_with(&*current) && !word.contains(is_hostile));
    let lines: String = fitting
        .map(|(word, about)| format!("{word}\t{about}\n"))
        .collect();
    format!("{}\n{lines}", if files { "files" } else { "words" })
}

fn offer(commands: &[Command], sorter: &Sorter, current: &str) -> Offer {
    let mut offer = Offer::default();
    let mut options = sorter
        .known_options()
        .filter_map(|(arg, _)| Some((format!("--{}", arg.get_long()?), arg)));
    match (&sorter.pending, sorter.current(), current.split_once('=')) {
        (Some((arg, _)), ..) => offer.add_values_of(arg, sorter, ""),
        (_, _, Some((name, _))) if name.starts_with("--") => {
            options
                .find(|(long, _)| long == name)
                .into_iter()
                .for_each(|(long, arg)| offer.add_values_of(arg, sorter, &format!("{long}=")));
        }
        _ if current.starts_with('-') => offer.words.extend(
            options.map(|(long, arg)| (long, arg.get_help().unwrap_or_default().to_string())),
        ),
        (_, None, _) => {
            let fitting = commands
                .iter()
                .filter(|command| sorter.segments.is_empty() || command.takes != Takes::Nothing);
            offer
                .words
                .extend(fitting.map(|command| (command.name.into(), command.about.into())));
        }
        (_, Some(segment), _) if segment.wants_expression() => {
            let before_name = current.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
            let word =
                |(name, signature): (_, &str)| (format!("{before_name}{name}"), signature.into());
            offer.words.extend(lang::function_names().map(word));
        }
        (_, Some(segment), _) if segment.command.takes == Takes::Expression => {
            offer.files = true;
            offer.words.push(("then".into(), THEN.into()));
            offer.add_members(current);
        }
        (_, Some(segment), _) => {
            let (is_first, given, takes) = (
                sorter.segments.len() == 1,
                segment.positionals.len(),
                segment.command.takes,
            );
            let may_skip_input = is_first && matches!(takes, Takes::One(_));
            offer.files = takes == Takes::More
                || (is_first && (takes == Takes::Many || (may_skip_input && given == 0)));
            if let Some(arg) = given
                .checked_sub(may_skip_input.into())
                .and_then(|own| segment.parser.get_positionals().nth(own))
            {
                offer.add_values_of(arg, sorter, "");
            } else if given > 0 || !is_first {
                offer.words.push(("then".into(), THEN.into()));
            }
            offer.add_members(current);
        }
    }
    offer
}

/// Empty unless the path is a collection whose names can be had at once.
fn member_names(path: &OsStr) -> Vec<String> {
    // A word that is still being typed has not been expanded.
    let in_home = Path::new(path)
        .strip_prefix("~")
        .ok()
        .zip(std::env::home_dir());
    let path = &in_home.map_or(path.into(), |(rest, home)| home.join(rest));
    let is_archive = path.is_file()
        && Format::of_input(path)
            .is_some_and(|it| it.holds == Holds::Collection || it == Format::RAW);
    if !is_archive && !path.is_dir() {
        return Vec::new();
    }
    let engine = Engine::new(Budget::new(64 << 20, 1), std::env::temp_dir(), true);
    match Reader::new(&engine, Decoder::default(), Filter::default())
        .input(path, &FolderScope::Usual)
        .map(|input| input.contents)
    {
        Ok(Contents::Many(collection)) => collection
            .members
            .into_iter()
            .map(|member| member.name)
            .collect(),
        _ => Vec::new(),
    }
}
