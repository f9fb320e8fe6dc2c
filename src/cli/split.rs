//! From the words of a command line to its parts.
//!
//! clap can neither chain commands nor tell `-3:` from a flag. So the words are first sorted into
//! commands, options and positional arguments, and each list is then handed to clap in a form that
//! it cannot misread.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use clap::FromArgMatches;
use clap::error::ErrorKind;

use super::argument::InputArg;
use super::command::{Action, Command, Takes};
use super::coordinates::StepCoordinates;
use super::only::Only;
use super::options::{GlobalOptions, INCIDENTAL};
use super::session::{Feed, InputSource};
use super::sorter::{Segment, WordSorter};
use super::suggest;
use crate::format::{Format, SharedJob};
use crate::net::is_url;
use crate::phrases::{counted, redacted};

/// Commands in one chain.
const MOST_STEPS: usize = 10_000;

/// What a command line asks for.
pub enum Invocation<'a> {
    Run(Box<Line>),
    Help {
        command: Option<&'a Command>,
        long: bool,
    },
    Version,
    /// From a shell's completion script: the words so far.
    Complete(Vec<OsString>),
}

/// A command line whose arguments have all been parsed.
pub struct Line {
    pub options: GlobalOptions,
    /// The commands in order, of which there is at least one.
    pub links: Vec<(Action, Feed)>,
    /// The share that `--part` asks for.
    pub job: Option<SharedJob>,
}

/// Parses the words after the name of the program. No input is opened.
pub fn split(commands: &[Command], words: Vec<OsString>) -> anyhow::Result<Invocation<'_>> {
    match words.first().and_then(|word| word.to_str()) {
        Some("__complete") => return Ok(Invocation::Complete(words[1..].into())),
        Some("help") => {
            let command = words
                .get(1)
                .map(|name| suggest::find_command(commands, &name.to_string_lossy()))
                .transpose()?;
            return Ok(Invocation::Help {
                command,
                long: true,
            });
        }
        _ => {}
    }
    let mut sorter = WordSorter::new(commands);
    for word in &words {
        match word.to_str().filter(|_| sorter.takes_options()) {
            Some(flag @ ("-h" | "--help")) => {
                return Ok(Invocation::Help {
                    command: sorter.current().map(|segment| segment.command),
                    long: flag != "-h",
                });
            }
            Some("-V" | "--version") => return Ok(Invocation::Version),
            _ => sorter.push(word)?,
        }
    }
    if let Some((arg, _)) = sorter.pending {
        bail!("--{} needs a value", arg.get_long().unwrap_or_default());
    }
    match (sorter.wants_command, sorter.segments.is_empty()) {
        (true, true) => bail!(
            "a command is needed\n\n{}",
            super::help::overview(commands, false)
        ),
        (true, false) => bail!("'then' must be followed by a command"),
        (false, _) => {}
    }
    if sorter.segments.len() > MOST_STEPS {
        bail!(
            "the chain has {} steps; the limit is {MOST_STEPS}",
            sorter.segments.len()
        );
    }
    let mut options = sorter.parse_globals().map_err(plain)?;
    if options.explains_in_json && !options.explain {
        bail!(
            "--json is for info, stats, hash, check, diff and --explain; a tensor is written as JSON with --to json"
        );
    }
    // A report's own --json hides the global one, and then speaks for the plan too.
    let mut own_options = sorter.segments.iter().flat_map(|segment| &segment.options);
    options.explains_in_json |= own_options.any(|word| word == "--json");
    let names_url = |word: &OsString| word.to_string_lossy().split('=').any(is_url);
    options.has_url = words.iter().any(names_url);
    let job = options.part.map(|share| SharedJob {
        share,
        command: essence(&sorter),
    });
    let links = sorter
        .segments
        .into_iter()
        .enumerate()
        .map(|(number, segment)| {
            let name = segment.command.name;
            segment.link(number > 0).context(name)
        });
    Ok(Invocation::Run(Box::new(Line {
        options,
        links: links.collect::<anyhow::Result<_>>()?,
        job,
    })))
}

/// The words that bear on the result. A URL may have been signed anew for each share.
fn essence(sorter: &WordSorter) -> String {
    let spelled = |word: &OsString| redacted(&word.to_string_lossy()).into_owned();
    let steps = sorter.segments.iter().map(|it| {
        let options = Vec::from_iter(it.options.iter().map(spelled));
        let positionals = Vec::from_iter(it.positionals.iter().map(spelled));
        (it.command.name, options, positionals)
    });
    let mut globals = Vec::from_iter(sorter.global_words().map(spelled));
    globals.retain(|word| !INCIDENTAL.contains(&word[2..].split('=').next().unwrap_or_default()));
    format!("{:?} {globals:?}", Vec::from_iter(steps))
}

/// clap's message, to be printed as ours are: without its prefix, and without the standard library's
/// words for a number that it refused.
fn plain(error: clap::Error) -> anyhow::Error {
    let mut text = error.render().to_string();
    let cause = std::error::Error::source(&error);
    if let Some(cause) = cause.filter(|cause| cause.is::<std::num::ParseIntError>()) {
        text = text.replace(
            &cause.to_string(),
            "it must be a whole number in the option's range",
        );
    }
    anyhow!("{}", text.trim_start_matches("error: ").trim_end())
}

impl Segment<'_> {
    fn link(mut self, follows_then: bool) -> anyhow::Result<(Action, Feed)> {
        let (command, own, given) = (
            self.command,
            self.parser.get_positionals().count(),
            self.positionals.len(),
        );
        let usage = || format!("Usage: {}", command.usage(&self.parser));
        let inputs = match (command.takes, follows_then) {
            (Takes::Nothing, true) => bail!("it takes no input, so it cannot follow 'then'"),
            (Takes::One(_) | Takes::Many, true) if given > own => {
                bail!(
                    "after 'then' it is written without INPUT, and takes {}\n\n{}",
                    counted(own, "argument"),
                    usage()
                )
            }
            (Takes::Nothing | Takes::Expression, _) | (Takes::One(_) | Takes::Many, true) => 0,
            (Takes::One(_), false) => usize::from(given > own),
            (Takes::Many | Takes::More, _) => given,
        };
        let mut sources: Vec<_> = self
            .positionals
            .drain(..inputs)
            .map(|word| InputSource::Argument(InputArg(word)))
            .collect();
        if sources.is_empty() && !follows_then && command.takes != Takes::Nothing {
            sources.push(InputSource::Implied(usage()));
        }
        let words = [&self.options[..], &["--".into()], &self.positionals].concat();
        let bind = |mut matches: clap::ArgMatches| {
            let only = command
                .chooses_members
                .then(|| Only::from_arg_matches(&matches));
            Ok((
                command.bind(&mut matches)?,
                only.transpose()?.unwrap_or_default(),
            ))
        };
        match self.parser.try_get_matches_from_mut(words).and_then(bind) {
            Ok((action, only)) => Ok((
                action,
                Feed {
                    command: command.name,
                    sources,
                    has_axis_option: self.has_option("axis"),
                    gives_verdict: command.gives_verdict,
                    folders: Default::default(),
                    only: only.into(),
                    coordinates: StepCoordinates::new(command.coordinates).into(),
                },
            )),
            Err(refusal) => {
                let advice = about_positionals(&self, &refusal);
                let message = plain(refusal).to_string();
                let (first, rest) = message.split_at(message.find('\n').unwrap_or(message.len()));
                bail!(
                    "{first}{}{rest}",
                    advice
                        .map(|advice| format!("; {advice}"))
                        .unwrap_or_default()
                )
            }
        }
    }
}

/// Advice for a command whose own positional arguments were refused.
fn about_positionals(segment: &Segment, refusal: &clap::Error) -> Option<String> {
    let words: &[OsString] = &segment.positionals;
    let (last, own) = (
        Path::new(words.last()?),
        segment.parser.get_positionals().count(),
    );
    let is_axes = |word: &OsString| {
        word.to_string_lossy()
            .split(',')
            .all(|item| item.parse::<i64>().is_ok())
    };
    let list = words
        .iter()
        .all(is_axes)
        .then(|| words.join(",".as_ref()).display().to_string());
    let is_refused = |word: &Path| {
        refusal
            .to_string()
            .contains(&format!("'{}'", word.display()))
    };
    match (refusal.kind(), list) {
        (ErrorKind::ValueValidation, _) if last.is_file() && is_refused(last) => Some(format!(
            "INPUT comes first, and {} after it",
            segment.parser.get_positionals().next()?.get_value_names()?[0]
        )),
        (ErrorKind::UnknownArgument, Some(list)) => match own {
            0 if segment.has_option("axis") => Some(format!("for an axis, write '--axis {list}'")),
            0 if segment.has_option("decimals") => Some(format!("write '--decimals {list}'")),
            0 if segment.command.name == "transpose" => {
                Some(format!("to name the axes, write 'permute {list}'"))
            }
            1 => Some(format!("a list is one argument: '{list}'")),
            _ => None,
        },
        (ErrorKind::UnknownArgument, None)
            if Format::of_output(last).is_some() && !last.exists() =>
        {
            Some(format!("to write there, say '-o {}'", last.display()))
        }
        _ => None,
    }
}
