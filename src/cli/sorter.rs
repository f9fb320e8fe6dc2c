//! Sorting words, one at a time, into commands, options and positional arguments. Completion stops
//! part of the way.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use anyhow::bail;
use clap::{Args, FromArgMatches};
use clap_lex::{OsStrExt as _, RawArgs};

use super::command::{Command, Takes};
use super::options::GlobalOptions;
use super::read_args::ReadArgs;
use super::suggest;
use super::write_args::WriteArgs;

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

    /// Whether the command has an option of this name, which is written without dashes.
    pub fn has_option(&self, long: &str) -> bool {
        let mut own = self.parser.get_arguments();
        own.any(|arg| arg.get_long() == Some(long))
    }
}

/// What a set of the global options is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OptionTopic {
    Writing,
    General,
    Reading,
}

/// One set of the global options.
struct OptionSet {
    topic: OptionTopic,
    /// Built when an option is first looked for in the set.
    parser: OnceCell<clap::Command>,
}

impl OptionSet {
    fn parser(&self) -> &clap::Command {
        // A later setting wins, as in a wrapper script, but a second output must not quietly take
        // the first one's place.
        let repeatable = |arg: clap::Arg| match arg.get_id().clone() {
            id if id == "output" || matches!(arg.get_action(), clap::ArgAction::Append) => arg,
            id => arg.overrides_with(id),
        };
        self.parser.get_or_init(|| {
            let define = match self.topic {
                OptionTopic::Writing => WriteArgs::augment_args,
                OptionTopic::General => GlobalOptions::augment_args,
                OptionTopic::Reading => ReadArgs::augment_args,
            };
            define(clap::Command::new("tensor"))
                .no_binary_name(true)
                .disable_help_flag(true)
                .mut_args(repeatable)
                .override_usage("tensor COMMAND [INPUT] [ARGS] [OPTIONS]")
        })
    }

    /// Parses the set's own words among `globals`. `A::default()` must be what its parser makes of no words.
    fn parse<A: FromArgMatches + Default>(
        &mut self,
        globals: &[(OptionTopic, OsString)],
    ) -> Result<A, clap::Error> {
        let own = globals.iter().filter(|(topic, _)| *topic == self.topic);
        let words = Vec::from_iter(own.map(|(_, word)| word.clone()));
        match self.parser.take().filter(|_| !words.is_empty()) {
            Some(parser) => A::from_arg_matches_mut(&mut parser.try_get_matches_from(words)?),
            None => Ok(A::default()),
        }
    }
}

/// Whose an option is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OptionOwner {
    Command,
    Global(OptionTopic),
}

/// The words of a line, sorted as far as they go. Each option is kept as `--long` or `--long=VALUE`.
pub struct WordSorter<'a> {
    commands: &'a [Command],
    /// In the order in which they are searched, the most used first.
    sets: [OptionSet; 3],
    /// Each global option, with the topic of its set.
    globals: Vec<(OptionTopic, OsString)>,
    pub segments: Vec<Segment<'a>>,
    pub wants_command: bool,
    /// The option whose value comes next.
    pub pending: Option<(clap::Arg, OptionOwner)>,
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
        let topics = [
            OptionTopic::Writing,
            OptionTopic::General,
            OptionTopic::Reading,
        ];
        let set = |topic| OptionSet {
            topic,
            parser: OnceCell::new(),
        };
        Self {
            commands,
            sets: topics.map(set),
            globals: Vec::new(),
            segments: Vec::new(),
            wants_command: true,
            pending: None,
            options_ended: false,
        }
    }

    /// The global options of the line, once every word has been sorted.
    pub fn parse_globals(&mut self) -> Result<GlobalOptions, clap::Error> {
        let [writing, general, reading] = &mut self.sets;
        let mut options: GlobalOptions = general.parse(&self.globals)?;
        options.writing = writing.parse(&self.globals)?;
        options.reading = reading.parse(&self.globals)?;
        Ok(options)
    }

    /// The words of all global options in their given order, by which a job in shares is known.
    pub fn global_words(&self) -> impl Iterator<Item = &OsString> {
        self.globals.iter().map(|(_, word)| word)
    }

    /// Whether the next word can be an option, which it cannot after `--` or where a value is due.
    pub fn takes_options(&self) -> bool {
        self.pending.is_none() && !self.options_ended
    }

    /// Sorts the next word. Fails if it is an unknown command or option, or a `then` out of place.
    pub fn push(&mut self, word: &OsStr) -> anyhow::Result<()> {
        if let Some((arg, owner)) = self.pending.take() {
            self.keep(&arg, owner, Some(word));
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
                let (arg, owner) =
                    self.find(word, &|arg| arg.get_long().is_some_and(|it| name == Ok(it)))?;
                self.option(arg, owner, value);
            }
            bytes
                if may_be_option
                    && !is_negative_value(bytes)
                    && let Some(mut letters) = lexed.to_short() =>
            {
                while let Some(letter) = letters.next_flag() {
                    let (arg, owner) = self.find(word, &|arg| {
                        arg.get_short().is_some_and(|it| letter == Ok(it))
                    })?;
                    let rest = arg
                        .get_action()
                        .takes_values()
                        .then(|| letters.next_value_os())
                        .flatten();
                    self.option(
                        arg,
                        owner,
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

    /// The options that may stand here, the command's own first.
    pub fn known_options(&self) -> impl Iterator<Item = (&clap::Arg, OptionOwner)> {
        let own = self.current().map(|it| (&it.parser, OptionOwner::Command));
        let sets = self.sets.iter();
        own.into_iter()
            .chain(sets.map(|set| (set.parser(), OptionOwner::Global(set.topic))))
            .flat_map(|(parser, owner)| parser.get_arguments().map(move |arg| (arg, owner)))
            .filter(|(arg, _)| !arg.is_positional())
    }

    fn find(
        &self,
        word: &OsStr,
        is_it: &dyn Fn(&clap::Arg) -> bool,
    ) -> anyhow::Result<(clap::Arg, OptionOwner)> {
        let (mut own, mut global) = (Vec::new(), Vec::new());
        for (arg, owner) in self.known_options() {
            match owner {
                _ if is_it(arg) => return Ok((arg.clone(), owner)),
                OptionOwner::Command => own.extend(arg.get_long()),
                OptionOwner::Global(_) => global.extend(arg.get_long()),
            }
        }
        let (word, command) = (word.to_string_lossy(), self.current().map(|it| it.command));
        let name = word
            .trim_start_matches('-')
            .split('=')
            .next()
            .unwrap_or_default();
        let advice = suggest::about_option(self.commands, command, name, &own, &global);
        let lead = command.map(|it| format!("{}: ", it.name));
        bail!(
            "{}unknown option '{word}'; {advice}",
            lead.unwrap_or_default()
        )
    }

    fn option(&mut self, arg: clap::Arg, owner: OptionOwner, value: Option<&OsStr>) {
        match value {
            None if arg.get_action().takes_values() => self.pending = Some((arg, owner)),
            _ => self.keep(&arg, owner, value),
        }
    }

    fn keep(&mut self, arg: &clap::Arg, owner: OptionOwner, value: Option<&OsStr>) {
        let mut word = OsString::from(format!("--{}", arg.get_long().unwrap_or_default()));
        word.extend(value.into_iter().flat_map(|value| ["=".as_ref(), value]));
        match owner {
            OptionOwner::Global(topic) => self.globals.push((topic, word)),
            OptionOwner::Command => {
                let segment = self.segments.last_mut().expect("a command has been named");
                segment.options.push(word);
            }
        }
    }
}
