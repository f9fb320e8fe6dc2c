//! What a command is: its help, its arguments, and the kind of thing that it does.

use std::sync::Arc;

use clap::{Arg, ArgMatches, Args};

use super::argument::{InputArg, Operand};
use super::coordinates::Coordinates;
use super::only::Only;
use super::session::{Feed, Session};
use super::step::{Apply, Step};
use crate::engine::Engine;
use crate::error::Result;
use crate::format::{Entry, Input};
use crate::graph::Tensor;
use crate::labels::Array;
use crate::report::{Console, Verdict};

/// The INPUT arguments that come before a command's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    /// At most one, which the usage calls by this name.
    One(&'static str),
    /// Any number, or else a result from `then`.
    Many,
    /// Many, to which a tensor from `then` is added.
    More,
    /// An expression comes first, and the command sorts out what follows it.
    Expression,
}

type TransformFn = dyn FnOnce(&Session, Feed) -> anyhow::Result<Input>;
type ReportFn = dyn FnOnce(&Session, &mut Console, Feed) -> anyhow::Result<Verdict>;

/// What a command does, once its arguments are parsed.
pub enum Action {
    /// Gives a tensor or a collection.
    Transform(Box<TransformFn>),
    /// Gives text, and can end a chain.
    Report(Box<ReportFn>),
    /// Stands alone on the line. The text says what does.
    Alone(&'static str, Box<ReportFn>),
}

/// The options whose operand may be the name of a coordinate or a member, and is then not opened.
const TAKE_LABELS: [&str; 2] = ["by", "weights"];

type Generate = dyn Fn(&Step) -> Result<Tensor>;
type Bind = dyn Fn(&mut ArgMatches, Vec<Operand>) -> Result<Action, clap::Error>;

/// An entry of the table of commands, from which the parser, the help and the completions are made.
pub struct Command {
    pub name: &'static str,
    /// The heading under which the help lists the command.
    pub group: &'static str,
    pub about: &'static str,
    /// A shell line, and what it prints into a pipe.
    pub example: (&'static str, &'static str),
    pub takes: Takes,
    /// Whether it has `--only` and `--except`.
    pub chooses_members: bool,
    /// Whether the exit status is its answer. `--part` can split such a report.
    pub gives_verdict: bool,
    pub coordinates: Coordinates,
    define: fn(clap::Command) -> clap::Command,
    bind: Box<Bind>,
}

/// The arguments of a command that has none of its own.
#[derive(Args)]
pub struct NoArgs {}

/// A command's name, summary, example, and the example's output.
pub type Help = [&'static str; 4];

/// The operands among the arguments of a command, except those that name a label.
fn operands_of(matches: &ArgMatches) -> Vec<Operand> {
    let operand = |id: &clap::Id| {
        let operand = matches.try_get_one::<Operand>(id.as_str()).ok()??;
        let is_label = TAKE_LABELS.contains(&id.as_str()) && operand.may_be_label();
        (!is_label).then(|| operand.clone())
    };
    matches.ids().filter_map(operand).collect()
}

impl Command {
    /// A command with the arguments `A`. `action` gets those, and the operands among them.
    pub fn new<A: Args>(
        help: Help,
        takes: Takes,
        action: impl Fn(A, Vec<Operand>) -> Action + 'static,
    ) -> Self {
        let bind = move |matches: &mut ArgMatches, operands| {
            A::from_arg_matches_mut(matches).map(|args| action(args, operands))
        };
        Self::of_parts(help, takes, A::augment_args, Box::new(bind))
    }

    /// All of [`Self::new`] that need not be compiled for each type of arguments.
    fn of_parts(
        [name, about, line, output]: Help,
        takes: Takes,
        define: fn(clap::Command) -> clap::Command,
        bind: Box<Bind>,
    ) -> Self {
        Self {
            name,
            group: "",
            about,
            example: (line, output),
            takes,
            chooses_members: takes != Takes::Nothing,
            gives_verdict: false,
            coordinates: Coordinates::Follow,
            define,
            bind,
        }
    }

    /// The usual kind of command: one tensor to another, and so each member of a collection to another.
    pub fn each<A: Args + Send + Sync + 'static>(
        help: Help,
        apply: impl Fn(&A, &Step, Array) -> Result<Array> + Copy + Send + Sync + 'static,
    ) -> Self {
        Self::new(help, Takes::One("INPUT"), move |args: A, operands| {
            Action::each(operands, Arc::new(move |step, a| apply(&args, step, a)))
        })
    }

    /// As [`Self::each`], for a command that leaves some members alone. `keeps` says which of those that
    /// cannot be computed on pass through.
    pub fn each_keeping<A: Args + Send + Sync + 'static>(
        help: Help,
        keeps: fn(&A, &Entry) -> bool,
        apply: fn(&A, &Step, Array) -> Result<Array>,
    ) -> Self {
        Self::new(help, Takes::One("INPUT"), move |args: A, operands| {
            let args = Arc::new(args);
            let own = args.clone();
            let keeps = Arc::new(move |entry: &Entry| keeps(&own, entry));
            let apply = Arc::new(move |step: &Step, a| apply(&args, step, a));
            Action::Transform(Box::new(move |session, feed| {
                session.apply_to_each(feed, operands, keeps, apply)
            }))
        })
    }

    /// A command that takes no input, and so can only begin a line.
    pub fn generator<A: Args + 'static>(
        help: Help,
        make: impl Fn(&A, &Step) -> Result<Tensor> + Copy + 'static,
    ) -> Self {
        Self::new(help, Takes::Nothing, move |args: A, operands| {
            Action::generating(operands, Box::new(move |step| make(&args, step)))
        })
    }

    /// A command that gives text. It has no `--only`, and takes coordinates as it takes any member.
    pub fn report<A: Args + 'static>(
        help: Help,
        takes: Takes,
        run: impl Fn(A, &Session, &mut Console, Feed) -> anyhow::Result<Verdict> + Copy + 'static,
    ) -> Self {
        Self::new(help, takes, move |args: A, _| {
            Action::Report(Box::new(move |session, console, feed| {
                run(args, session, console, feed)
            }))
        })
        .for_all_members()
        .on_coordinates_too()
    }

    /// The same command without `--only` and `--except`.
    pub fn for_all_members(self) -> Self {
        Self {
            chooses_members: false,
            ..self
        }
    }

    /// The same command, taking the coordinates of a dataset as it takes any member.
    pub fn on_coordinates_too(self) -> Self {
        Self {
            coordinates: Coordinates::AreMembers,
            ..self
        }
    }

    /// The same report, marked as one whose exit status is its answer.
    pub fn giving_verdict(self) -> Self {
        Self {
            gives_verdict: true,
            ..self
        }
    }

    /// A report on one input, which can only succeed or fail.
    pub fn view<A: Args + 'static>(
        help: Help,
        show: impl Fn(A, &Engine, &mut Console, &Input) -> Result<()> + Copy + 'static,
    ) -> Self {
        Self::report(
            help,
            Takes::One("INPUT"),
            move |args, session, console, feed| {
                show(args, session.engine, console, &session.sole_input(feed)?)?;
                Ok(Verdict::Fine)
            },
        )
    }

    /// The parser of the command's own arguments. INPUT is taken off before it runs.
    pub fn parser(&self) -> clap::Command {
        self.with_arguments(clap::Command::new(self.name).no_binary_name(true))
    }

    fn with_arguments(&self, base: clap::Command) -> clap::Command {
        let mut parser = (self.define)(base);
        if self.chooses_members {
            parser = Only::augment_args(parser);
        }
        let parser = parser
            .about(self.about)
            .long_about(None)
            .disable_help_flag(true);
        let usage = self.usage(&parser);
        parser.override_usage(usage)
    }

    /// The parser as the help shows it, with INPUT.
    pub fn documented(&self) -> clap::Command {
        let input = |name| {
            Arg::new("input")
                .value_name(name)
                .value_parser(clap::value_parser!(InputArg))
        };
        let (base, what) = (
            clap::Command::new(self.name),
            "A path, PATH:NAME or a JSON array; standard input if left out or -",
        );
        self.with_arguments(match self.takes {
            Takes::Nothing | Takes::Expression => base,
            // Required only so that it may come before the positional arguments that are.
            Takes::One(name) => base.arg(input(name).help(what).required(true)),
            Takes::Many | Takes::More => base.arg(input("INPUT").help(what).num_args(1..)),
        })
    }

    /// The line of usage, with the positional arguments that `parser` has.
    pub fn usage(&self, parser: &clap::Command) -> String {
        let inputs = match self.takes {
            Takes::Nothing => String::new(),
            Takes::One(name) => format!(" [{name}]"),
            Takes::Many | Takes::More => " [INPUT]...".into(),
            Takes::Expression => {
                return format!(
                    "tensor {} EXPR [INPUT] [NAME=OPERAND]... [OPTIONS]",
                    self.name
                );
            }
        };
        let own = parser
            .get_positionals()
            .filter(|arg| arg.get_id() != "input")
            .flat_map(|arg| arg.get_value_names().unwrap_or_default());
        format!(
            "tensor {}{inputs}{} [OPTIONS]",
            self.name,
            own.map(|name| format!(" {name}")).collect::<String>()
        )
    }

    /// The action for the arguments that the command's own parser has matched.
    pub fn bind(&self, matches: &mut ArgMatches) -> Result<Action, clap::Error> {
        let operands = operands_of(matches);
        (self.bind)(matches, operands)
    }
}

impl Action {
    /// Applies `apply` to the input, or to each of its members.
    pub fn each(operands: Vec<Operand>, apply: Arc<Apply>) -> Self {
        Self::Transform(Box::new(move |session, feed| {
            session.apply_to_each(feed, operands, Arc::new(|_| false), apply)
        }))
    }

    fn generating(operands: Vec<Operand>, make: Box<Generate>) -> Self {
        Self::Transform(Box::new(move |session, Feed { command, .. }| {
            let tensor = session.with_step((command, command), operands, make)?;
            Ok(Input::single(command.into(), tensor.into()))
        }))
    }
}
