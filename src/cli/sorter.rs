//! Sorting words, one at a time, into commands, options and positional arguments. Completion stops
//! part of the way.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use anyhow::bail;
use clap_lex::{OsStrExt as _, RawArgs};

use super::command::{Command, Takes};
use super::options::GlobalOptions;
use super::suggest;

/// The words of one command.
pub struct Segment<'a> {
    pub command: &'a Command,
    pub parser: clap::Command,
    pub options: Vec<OsString>,
    pub positionals: Vec<OsString>,
}

impl Segment<'_> {
    /// Whether the next positional argument is an expression.
    pub fn wants_expression(&self) -> bool {
        let is_file = |option: &OsString| option.as_bytes().starts_with(b"--file=");
        self.command.takes == Takes::Expression
            && self.positionals.is_empty()
            && !self.options.iter().any(is_file)
    }

    /// Whether the command has `--axis`.
    pub fn has_axis_option(&self) -> bool {
        self.parser
            .get_arguments()
            .any(|arg| arg.get_long() == Some("axis"))
    }
}

/// The words of a line, sorted as far as they go.
pub struct WordSorter<'a> {
    commands: &'a [Command],
    pub global_parser: clap::Command,
    pub globals: Vec<OsString>,
    pub segments: Vec<Segment<'a>>,
    pub wants_command: bool,
    /// The option whose value comes next, and whether it is a global one.
    pub pending: Option<(clap::Arg, bool)>,
    options_ended: bool,
}

/// Whether a word that begins with `-` is a value all the same.
fn is_negative_value(word: &[u8]) -> bool {
    let first = word.split(|&byte| byte == b',').next().unwrap_or_default();
    word.get(1)
        .is_none_or(|byte| b"0123456789.:".contains(byte))
        || fast_float2::parse::<f64, _>(first).is_ok()
}

impl<'a> WordSorter<'a> {
    /// A sorter that has seen no word.
    pub fn new(commands: &'a [Command]) -> Self {
        // A later setting wins, as in a wrapper script, but a second output must not quietly take
        // the first one's place.
        let repeatable = |arg: clap::Arg| match arg.get_id().clone() {
            id if id == "output" || matches!(arg.get_action(), clap::ArgAction::Append) => arg,
            id => arg.overrides_with(id),
        };
        let global_parser = GlobalOptions::parser()
            .disable_help_flag(true)
            .mut_args(repeatable)
            .override_usage("tensor COMMAND [INPUT] [ARGS] [OPTIONS]");
        Self {
            commands,
            global_parser,
            globals: Vec::new(),
            segments: Vec::new(),
            wants_command: true,
            pending: None,
            options_ended: false,
        }
    }

    /// Whether the next word can be an option, which it cannot after `--` or where a value is due.
    pub fn takes_options(&self) -> bool {
        self.pending.is_none() && !self.options_ended
    }

    /// Sorts the next word. Fails if it is an unknown command or option, or a `then` out of place.
    pub fn push(&mut self, word: &OsStr) -> anyhow::Result<()> {
        if let Some((arg, global)) = self.pending.take() {
            self.keep(&arg, global, Some(word));
            return Ok(());
        }
        let may_be_option = !self.options_ended && !self.is_expression(word.as_bytes());
        let words = RawArgs::new([word]);
        let lexed = words.peek(&words.cursor()).expect("there is one word");
        match word.as_bytes() {
            b"then" if self.wants_command => bail!("'then' must stand between two commands"),
            b"then" => (self.wants_command, self.options_ended) = (true, false),
            b"--" if !self.options_ended => self.options_ended = true,
            _ if may_be_option && let Some((name, value)) = lexed.to_long() => {
                let (arg, global) =
                    self.find(word, |arg| arg.get_long().is_some_and(|it| name == Ok(it)))?;
                self.option(arg, global, value);
            }
            bytes
                if may_be_option
                    && !is_negative_value(bytes)
                    && let Some(mut letters) = lexed.to_short() =>
            {
                while let Some(letter) = letters.next_flag() {
                    let (arg, global) = self.find(word, |arg| {
                        arg.get_short().is_some_and(|it| letter == Ok(it))
                    })?;
                    let rest = arg
                        .get_action()
                        .takes_values()
                        .then(|| letters.next_value_os())
                        .flatten();
                    self.option(
                        arg,
                        global,
                        rest.map(|it| it.strip_prefix("=").unwrap_or(it)),
                    );
                }
            }
            _ => match self.segments.last_mut().filter(|_| !self.wants_command) {
                Some(segment) => segment.positionals.push(word.into()),
                None => {
                    let command = suggest::find_command(self.commands, &word.to_string_lossy())?;
                    self.segments.push(Segment {
                        command,
                        parser: command.parser(),
                        options: Vec::new(),
                        positionals: Vec::new(),
                    });
                    self.wants_command = false;
                }
            },
        }
        Ok(())
    }

    /// Where an expression is due, only a long option or one short option is anything else.
    fn is_expression(&self, word: &[u8]) -> bool {
        let is_option = || match word {
            [b'-', b'-', long @ ..] => {
                long.len() > 1 && long[..2].iter().all(u8::is_ascii_alphabetic)
            }
            &[b'-', letter] => {
                let mut known = self.known_options();
                known.any(|(arg, _)| arg.get_short() == Some(letter.into()))
            }
            _ => false,
        };
        self.current().is_some_and(Segment::wants_expression) && !is_option()
    }

    /// The command that the next word belongs to. `None` at the start and just after `then`.
    pub fn current(&self) -> Option<&Segment<'a>> {
        self.segments.last().filter(|_| !self.wants_command)
    }

    /// The options that may stand here, each with whether it is a global one.
    pub fn known_options(&self) -> impl Iterator<Item = (&clap::Arg, bool)> {
        let own = self
            .current()
            .into_iter()
            .flat_map(|segment| segment.parser.get_arguments());
        own.map(|arg| (arg, false))
            .chain(self.global_parser.get_arguments().map(|arg| (arg, true)))
            .filter(|(arg, _)| !arg.is_positional())
    }

    fn find(
        &self,
        word: &OsStr,
        is_it: impl Fn(&clap::Arg) -> bool,
    ) -> anyhow::Result<(clap::Arg, bool)> {
        if let Some((arg, global)) = self.known_options().find(|(arg, _)| is_it(arg)) {
            return Ok((arg.clone(), global));
        }
        let word = word.to_string_lossy();
        let longs: Vec<_> = self
            .known_options()
            .filter_map(|(arg, _)| arg.get_long())
            .collect();
        let similar = suggest::similar_option(
            word.trim_start_matches('-')
                .split('=')
                .next()
                .unwrap_or_default(),
            &longs,
        );
        let name = self.current().map(|segment| segment.command.name);
        let advice = match (similar, name) {
            (Some(similar), _) => format!("did you mean --{similar}?"),
            (None, Some(name)) => format!("see 'tensor {name} --help'"),
            (None, None) => "a command's own options come after its name".into(),
        };
        bail!(
            "{}unknown option '{word}'; {advice}",
            name.map(|name| format!("{name}: ")).unwrap_or_default()
        )
    }

    fn option(&mut self, arg: clap::Arg, global: bool, value: Option<&OsStr>) {
        match value {
            None if arg.get_action().takes_values() => self.pending = Some((arg, global)),
            _ => self.keep(&arg, global, value),
        }
    }

    fn keep(&mut self, arg: &clap::Arg, global: bool, value: Option<&OsStr>) {
        let mut word = OsString::from(format!("--{}", arg.get_long().unwrap_or_default()));
        word.extend(value.into_iter().flat_map(|value| ["=".as_ref(), value]));
        self.segments
            .last_mut()
            .filter(|_| !global)
            .map_or(&mut self.globals, |segment| &mut segment.options)
            .push(word);
    }
}
