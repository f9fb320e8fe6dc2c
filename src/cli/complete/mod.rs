//! Completion. The scripts for bash, zsh and fish ask the binary, which knows about `then` and can
//! open collections.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::{ValueEnum, ValueHint};
use clap_complete::Generator;
use clap_complete::shells::{Elvish, PowerShell};

use super::argument::{InputArg, Operand};
use super::command::{Command, Takes};
use super::help;
use super::sorter::WordSorter;
use crate::engine::{Budget, Engine};
use crate::format::{
    Contents, Decoder, Filter, FolderScope, Format, Holds, Reader, split_member, without_gz,
};
use crate::labels::{Array, Coordinate, DATE_PARTS, Labels, Role};
use crate::lang;
use crate::phrases::is_hostile;

const THEN: &str = "Hand the result to another command";

/// The shells that have a script. With clap's own list, its generators for all five would be linked.
#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Elvish,
    Fish,
    Powershell,
    Zsh,
}

/// The completion script for a shell. Only those for Elvish and PowerShell depend on the commands.
pub fn script(commands: &[Command], shell: Shell) -> Vec<u8> {
    let generator: &dyn Generator = match shell {
        Shell::Bash => return include_bytes!("script.bash").into(),
        Shell::Zsh => return include_bytes!("script.zsh").into(),
        Shell::Fish => return include_bytes!("script.fish").into(),
        Shell::Elvish => &Elvish,
        Shell::Powershell => &PowerShell,
    };
    let (mut tree, mut script) = (help::tree(commands).bin_name("tensor"), Vec::new());
    tree.build();
    generator.generate(&tree, &mut script);
    script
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

    fn add_values_of(&mut self, arg: &clap::Arg, sorter: &WordSorter, prefix: &str, current: &str) {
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
            Some("every") => &["6h", "1D", "MS", "QS-DEC", "YS", "day", "month", "year"],
            Some("weights") => &["area"],
            Some("sep") => &["tab", "space"],
            _ => &[],
        };
        self.add(usual.iter().map(|value| format!("{prefix}{value}")));
        self.add(
            arg.get_possible_values()
                .iter()
                .map(|value| format!("{prefix}{}", value.get_name())),
        );
        let inputs = sorter
            .segments
            .iter()
            .flat_map(|segment| &segment.positionals);
        // An item of a list is completed after the items before it.
        let before = current
            .rfind(',')
            .map_or(prefix, |comma| &current[..=comma]);
        let words: Option<fn(&Labels) -> Vec<String>> = match arg.get_id().as_str() {
            "axis" | "axes" => Some(|it| it.names().map(|name| name.to_string()).collect()),
            "spec" => Some(|it| it.names().map(|name| format!("{name}=")).collect()),
            "by" => Some(key_names),
            _ => None,
        };
        if let Some(words) = words {
            let arrays = inputs.clone().flat_map(|path| variables(path));
            self.add(
                arrays
                    .flat_map(|it| words(it.labels()))
                    .map(|word| format!("{before}{word}")),
            );
        }
        if matches!(arg.get_long(), Some("key" | "exclude" | "only" | "except")) {
            self.add(
                inputs
                    .flat_map(|path| member_names(path))
                    .map(|name| format!("{prefix}{name}")),
            );
        }
    }
}

/// The answer to a completion script, for the last of `words`. Its first line is `files` if the shell
/// should add file names, or else `words`. Each further line is a candidate, a tab, and a description.
pub fn candidates(commands: &[Command], words: &[OsString]) -> String {
    let (current, before) = words
        .split_last()
        .map_or((Default::default(), words), |(last, rest)| {
            (last.to_string_lossy(), rest)
        });
    let mut sorter = WordSorter::new(commands);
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

fn offer(commands: &[Command], sorter: &WordSorter, current: &str) -> Offer {
    let mut offer = Offer::default();
    let mut options = sorter
        .known_options()
        .filter_map(|(arg, _)| Some((format!("--{}", arg.get_long()?), arg)));
    match (&sorter.pending, sorter.current(), current.split_once('=')) {
        (Some((arg, _)), ..) => offer.add_values_of(arg, sorter, "", current),
        (_, _, Some((name, _))) if name.starts_with("--") => {
            options
                .find(|(long, _)| long == name)
                .into_iter()
                .for_each(|(long, arg)| {
                    offer.add_values_of(arg, sorter, &format!("{long}="), current)
                });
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
            let word = |(name, signature): (String, &str)| {
                (format!("{before_name}{name}"), signature.into())
            };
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
                offer.add_values_of(arg, sorter, "", current);
            } else if given > 0 || !is_first {
                offer.words.push(("then".into(), THEN.into()));
            }
            offer.add_members(current);
        }
    }
    offer
}

/// What `--by` can name: the coordinates along an axis, and the parts of those that hold dates.
fn key_names(labels: &Labels) -> Vec<String> {
    let names = |coordinate: &Coordinate| {
        let parts = DATE_PARTS.iter().filter(|_| coordinate.is_time());
        let parts = parts.map(|(part, _)| format!("{}.{part}", coordinate.name));
        Vec::from_iter(parts.chain([coordinate.name.to_string()]))
    };
    let is_key = |it: &&Coordinate| it.role == Role::Position && !it.array.shape().is_empty();
    labels
        .coordinates
        .iter()
        .filter(is_key)
        .flat_map(names)
        .collect()
}

/// What a path or `PATH:NAME` holds, if its headers can be had at once.
fn contents(engine: &Engine, word: &OsStr) -> Option<Contents> {
    // A word that is still being typed has not been expanded.
    let in_home = Path::new(word)
        .strip_prefix("~")
        .ok()
        .zip(std::env::home_dir());
    let word = &in_home.map_or(word.into(), |(rest, home)| home.join(rest));
    let path = split_member(word).map_or(&**word, |(path, _)| path);
    let format = Format::of_input(without_gz(path)).filter(|_| path.is_file());
    let is_quick = |it: Format| {
        it.name == "nifti"
            || (path == without_gz(path) && (it.holds == Holds::Collection || it == Format::RAW))
    };
    let reader = Reader::new(engine, Decoder::default(), Filter::default());
    let input = (format.is_some_and(is_quick) || path.is_dir())
        .then(|| reader.input(word, &FolderScope::Usual));
    Some(input?.ok()?.contents)
}

fn quiet_engine() -> Engine {
    Engine::new(Budget::new(64 << 20, 1), std::env::temp_dir(), true)
}

/// Empty unless the path is a collection.
fn member_names(path: &OsStr) -> Vec<String> {
    match contents(&quiet_engine(), path) {
        Some(Contents::Many(collection)) => collection
            .members
            .into_iter()
            .map(|member| member.name)
            .collect(),
        _ => Vec::new(),
    }
}

/// The arrays of a path whose axes may have names: a single one, or the variables of a dataset.
fn variables(path: &OsStr) -> Vec<Array> {
    let engine = quiet_engine();
    match contents(&engine, path) {
        Some(Contents::Single(entry)) => Vec::from_iter(entry.array()),
        Some(Contents::Many(dataset)) if dataset.is_dataset() => dataset
            .variables()
            .iter()
            .flat_map(|it| it.array(&engine))
            .collect(),
        _ => Vec::new(),
    }
}
