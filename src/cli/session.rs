//! What commands run in: opening their inputs and operands, and applying them to whole collections.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::argument::{InputArg, Operand};
use super::coordinates::StepCoordinates;
use super::only::Only;
use super::options::GlobalOptions;
use super::step::{Apply, MemberOf, PassesThrough, Step};
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::{
    Contents, Entry, FolderScope, Input, Judge, Location, Reader, json, member_label,
};
use crate::labels::Scope;
use crate::os;
use crate::phrases::redacted;

/// What the commands of one line share.
pub struct Session<'a> {
    pub engine: &'a Engine,
    pub reader: Reader<'a>,
    pub options: &'a GlobalOptions,
}

/// One input of a command.
pub enum InputSource {
    /// From the command before `then`.
    Incoming(Box<Input>),
    Argument(InputArg),
    /// Standard input, for want of an argument. The text is the usage to show if that is a
    /// terminal.
    Implied(String),
}

/// One command's inputs, not yet opened, and the settings by which they will be.
pub struct Feed {
    pub command: &'static str,
    /// In order. After `then`, the incoming result is the first.
    pub sources: Vec<InputSource>,
    /// Whether a number in the place of INPUT may have been meant for `--axis`.
    pub has_axis_option: bool,
    /// Whether the command is `diff` or `check`.
    pub gives_verdict: bool,
    pub folders: FolderScope,
    pub only: Rc<Only>,
    pub coordinates: Rc<StepCoordinates>,
}

impl InputSource {
    /// The name that a report gives the input, which is known even if it cannot be opened.
    pub fn name(&self) -> String {
        match self {
            Self::Incoming(input) => input.name.clone(),
            Self::Argument(argument) => redacted(&argument.0.to_string_lossy()).into_owned(),
            Self::Implied(_) => "-".into(),
        }
    }
}

impl Feed {
    /// Whether an earlier command of the line hands this one its result.
    pub fn follows_then(&self) -> bool {
        matches!(self.sources.first(), Some(InputSource::Incoming(_)))
    }

    /// The same feed, in which a folder gives every array file, as `check` needs.
    pub fn for_check(self, reads_values: bool) -> Self {
        Self {
            folders: FolderScope::Everything(Judge::Check { reads_values }),
            ..self
        }
    }
}

impl Session<'_> {
    /// Opens one input. Of a collection, only the members that the command is to work on are given.
    pub fn open(&self, source: InputSource, feed: &Feed) -> Result<Input> {
        let mut input = self.open_whole(source, feed)?;
        feed.coordinates
            .set_aside(self.engine, &mut input, feed.only.chosen())?;
        feed.only.set_aside(self.engine, feed.command, &mut input)?;
        Ok(input)
    }

    fn open_whole(&self, source: InputSource, feed: &Feed) -> Result<Input> {
        match source {
            InputSource::Incoming(input) => Ok(*input),
            InputSource::Implied(usage) if io::stdin().is_terminal() => {
                fail!(
                    "{}: an argument is missing, or INPUT is to come through a pipe\n\n{usage}",
                    feed.command
                )
            }
            InputSource::Implied(usage) if os::stdin_is_null() => {
                fail!(
                    "{}: an argument is missing, since standard input is empty\n\n{usage}",
                    feed.command
                )
            }
            InputSource::Implied(_) => {
                self.open_argument(&InputArg::standard_input(), &feed.folders)
            }
            InputSource::Argument(argument) if argument.is_stray_number() => {
                let (word, command) = (argument.0.to_string_lossy(), feed.command);
                let hint = if feed.has_axis_option {
                    format!("for an axis write '--axis {word}', and ")
                } else {
                    String::new()
                };
                fail!(
                    "{command}: there is no file '{word}'; {hint}for a literal INPUT \
                 write '[{word}]'"
                )
            }
            InputSource::Argument(argument) => self.open_argument(&argument, &feed.folders),
        }
    }

    /// Opens GOT and EXPECTED. A folder gives every array file, and text that reads as an array on either
    /// side.
    pub fn open_sides(&self, feed: Feed, expected: &InputArg) -> Result<[Input; 2]> {
        let beside = |other: Option<&InputArg>| {
            let other = other.and_then(|other| Location::of_word(other.0.as_ref()).ok());
            FolderScope::Everything(Judge::Diff(other))
        };
        let beside_got = beside(match feed.sources.first() {
            Some(InputSource::Argument(got)) => Some(got),
            _ => None,
        });
        let got = self
            .inputs(Feed {
                folders: beside(Some(expected)),
                ..feed
            })?
            .swap_remove(0);
        Ok([got, self.open_argument(expected, &beside_got)?])
    }

    fn open_argument(&self, argument: &InputArg, folders: &FolderScope) -> Result<Input> {
        match argument.literal() {
            Some(text) => Ok(Input::single(
                text.into(),
                self.reader.literal_input(text)?.into(),
            )),
            None => self.reader.input(Path::new(&argument.0), folders),
        }
    }

    /// Opens every input of a command, in order.
    pub fn inputs(&self, mut feed: Feed) -> Result<Vec<Input>> {
        std::mem::take(&mut feed.sources)
            .into_iter()
            .map(|source| self.open(source, &feed))
            .collect()
    }

    /// The input of a report that takes one. Fails if a `--key` has matched nothing in any input.
    pub fn sole_input(&self, feed: Feed) -> Result<Input> {
        let input = self.inputs(feed)?.swap_remove(0);
        self.reader.check_keys()?;
        Ok(input)
    }

    /// Opens the operands of a command, and gives each beside its word.
    pub fn operands(&self, command: &str, operands: Vec<Operand>) -> Result<Vec<(Operand, Input)>> {
        let open = |operand: &Operand| {
            let input = match operand.literal() {
                Some(text) => Input::single(
                    text.clone(),
                    json::literal(self.engine, &text, None)
                        .about(command)?
                        .into(),
                ),
                None if operand.is_stray_expression() => {
                    fail!(
                        "{command}: '{}' is neither a file nor a number, nor a list such as 0,2,-1",
                        operand.0.display()
                    )
                }
                None => self.reader.operand(Path::new(&operand.0))?,
            };
            Ok((operand.clone(), input))
        };
        operands.iter().map(open).collect()
    }

    /// Runs `make` for a command that is applied once.
    pub fn with_step<T>(
        &self,
        (command, subject): (&str, &str),
        operands: Vec<Operand>,
        make: impl FnOnce(&Step) -> Result<T>,
    ) -> Result<T> {
        make(&Step {
            engine: self.engine,
            subject,
            scope: &Scope::default(),
            operands: &self.operands(command, operands)?,
            member: None,
        })
        .about(command)
    }

    /// Applies a command to its one input, or to each member of that. A member is loaded, and the command
    /// applied to it, only when its turn comes.
    pub fn apply_to_each(
        &self,
        feed: Feed,
        operands: Vec<Operand>,
        passes_through: Arc<PassesThrough>,
        apply: Arc<Apply>,
    ) -> anyhow::Result<Input> {
        let (command, mut input) = (feed.command, self.inputs(feed)?.swap_remove(0));
        let label = input.label();
        let is_kept = move |entry: &Entry| {
            matches!(entry, Entry::Unsupported { .. }) && passes_through(entry)
        };
        let Contents::Many(collection) = &mut input.contents else {
            let entry = input.entry(self.engine)?;
            if input.origin.is_some() && is_kept(&entry) {
                return Ok(input);
            }
            // A literal is too long for a name, and there is only one tensor to mean.
            let is_named = !label.starts_with('[');
            let subject = if is_named {
                format!("{command}: {label}")
            } else {
                command.into()
            };
            let array = entry.array()?;
            let result =
                self.with_step((command, &subject), operands, |step| apply(step, array))?;
            input.contents = Contents::Single(Entry::Array(result));
            return Ok(input);
        };
        let (members, scope) = (collection.members.len(), collection.scope(self.engine)?);
        let operands = self.operands(command, operands)?;
        collection.change_each(move |engine, name, entry| {
            if is_kept(&entry) {
                return Ok(entry);
            }
            let subject = &format!("{command}: {}", member_label(&label, name));
            let step = Step {
                engine,
                subject,
                scope: &scope,
                operands: &operands,
                member: Some(MemberOf { name, members }),
            };
            apply(&step, entry.array()?)
                .about(subject)
                .map(Entry::Array)
        });
        Ok(input)
    }
}
