//! `concat` and `stack`: of tensors, of the members of collections, and of datasets variable by variable.
//!
//! There may be many thousand inputs, so each is opened only when its turn comes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, bail};
use clap::Args;

use crate::cli::command::{Action, Command, Help, Takes};
use crate::cli::session::{Feed, InputSource, Session};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{About, Result, fail};
use crate::exec::in_order;
use crate::format::{Collection, Contents, Entry, Input, Member, member_label, natural_order};
use crate::labels::join::{ArrayJoiner, are_equal, time_axis};
use crate::labels::{Array, Axis};
use crate::ops::join::Join;
use crate::phrases::shown;

#[derive(Args)]
struct ConcatArgs {
    /// The axis to join along [default: 0, or time in datasets]
    #[arg(long)]
    axis: Option<Axis>,
}

#[derive(Args)]
struct StackArgs {
    /// Where the new axis stands, or the name of a new first axis
    #[arg(long, default_value = "0")]
    axis: Axis,
}

/// A shell sorts a glob by characters, which is rarely what numbered shards mean.
fn note_glob_order(engine: &Engine, command: &str, names: &[String]) {
    let is_reversed = |pair: &&[String]| natural_order(&pair[0], &pair[1]).is_gt();
    if names.is_sorted()
        && let Some([first, second]) = names.windows(2).find(is_reversed)
    {
        engine.note(format!(
            "{command}: {} comes before {}, as a glob sorts them; \
             their folder as INPUT gives the numbers' order",
            shown(first),
            shown(second)
        ));
    }
}

/// What the inputs so far have made.
enum Joined<'a> {
    Tensors(Box<ArrayJoiner<'a>>),
    Datasets(DatasetJoiner<'a>),
}

/// Joins the variables of the same name in several datasets.
struct DatasetJoiner<'a> {
    /// The first dataset, which the result takes its metadata and its order from.
    first: Box<Collection>,
    label: String,
    /// One for each member of the first dataset.
    variables: Vec<JoinedVariable<'a>>,
}

enum JoinedVariable<'a> {
    Joined(Box<ArrayJoiner<'a>>),
    /// One that lacks the joined axis, and so must be the same in every dataset.
    Constant(Array),
}

impl<'a> DatasetJoiner<'a> {
    fn new(
        engine: &'a Engine,
        how: Join,
        axis: Option<&Axis>,
        label: String,
        mut first: Collection,
    ) -> Result<Self> {
        let scope = first.scope(engine)?;
        let arrays: Vec<_> = first
            .members
            .iter()
            .map(|it| it.array(engine))
            .collect::<Result<_>>()?;
        let Some(some) = arrays.first() else {
            fail!(Missing, "{label} has no members");
        };
        let axis = match (
            axis.cloned().or_else(|| arrays.iter().find_map(time_axis)),
            how,
        ) {
            (Some(axis), Join::Stack) => axis,
            (Some(Axis::Name(name)), Join::Concat)
                if scope
                    .coordinates(some)
                    .any(|it| it.name == name && it.array.shape().is_empty()) =>
            {
                fail!(
                    "{0} is a single value in {label}; 'stack --axis {0}' makes an axis of it",
                    shown(&name)
                )
            }
            (Some(axis), Join::Concat) => scope.named(some, &axis)?,
            (None, _) => fail!(
                Missing,
                "{label} has no axis of time; say which to join along with --axis, or make a new one with 'stack --axis NAME'"
            ),
        };
        let variable = |array: &Array| match how == Join::Concat
            && scope.resolve(array, std::slice::from_ref(&axis))?.is_none()
        {
            true => Ok(JoinedVariable::Constant(array.clone())),
            false => Ok(JoinedVariable::Joined(
                ArrayJoiner::new(engine, how, axis.clone()).into(),
            )),
        };
        let variables = arrays.iter().map(variable).collect::<Result<_>>()?;
        Ok(Self {
            first: first.into(),
            label,
            variables,
        })
    }

    /// Adds a dataset, or one tensor where the first dataset has one variable. `own` has opened it.
    fn push(&mut self, engine: &Engine, own: &Engine, input: &Input) -> Result<()> {
        let label = input.label();
        let others = match &input.contents {
            Contents::Many(others) if others.members.len().max(self.variables.len()) > 1 => {
                Some(others)
            }
            Contents::Single(_) if self.variables.len() > 1 => {
                fail!(
                    "{label} is one tensor, but {} has {}; pick one with --key",
                    self.label,
                    self.first.names()
                )
            }
            _ => None,
        };
        if let Some(extra) = others
            .iter()
            .flat_map(|it| &it.members)
            .find(|it| self.first.find(&it.name).is_none())
        {
            fail!(
                "{label} has {}, which {} lacks; --exclude leaves it out",
                shown(&extra.name),
                self.label
            );
        }
        let mut is_all_collected = true;
        for (Member { name, .. }, variable) in self.first.members.iter().zip(&mut self.variables) {
            let part = others.map_or_else(
                || input.array(own),
                |it| it.member(&label, name)?.array(own),
            )?;
            match variable {
                JoinedVariable::Joined(joiner) => {
                    joiner.push(|| member_label(&label, name), part, &own.scoped())?;
                    is_all_collected &= joiner.is_collecting();
                }
                JoinedVariable::Constant(first) if are_equal(own, first, &part)? => {}
                JoinedVariable::Constant(_) => fail!(
                    "{} lacks the joined axis, and differs between {} and {label}; --exclude leaves it out, and 'stack' keeps both",
                    shown(name),
                    self.label
                ),
            }
        }
        if is_all_collected {
            return own.close_inputs();
        }
        engine.adopt_inputs(own);
        Ok(())
    }

    fn finish(self) -> Result<Collection> {
        let member = |(member, variable): (&Member, JoinedVariable)| {
            let array = match variable {
                JoinedVariable::Joined(joiner) => {
                    joiner.finish()?.expect("the first dataset has been added")
                }
                JoinedVariable::Constant(array) => array,
            };
            Ok(Member::of_entry(member.name.clone(), Entry::Array(array)))
        };
        let members = self.first.members.iter().zip(self.variables).map(member);
        self.first
            .with_members(&self.label, members.collect::<Result<_>>()?)
    }
}

/// Adds every member, loading them side by side.
fn join_members(
    engine: &Engine,
    joiner: &mut ArrayJoiner,
    (command, label): (&str, &str),
    members: &[Member],
) -> Result<()> {
    let is_collecting = AtomicBool::new(joiner.is_collecting());
    let load = |own: &Engine, number: usize| {
        let mut part = members[number].array(own)?;
        if is_collecting.load(Relaxed) && part.labels().encoding.packed.is_none() {
            part.tensor = part.tensor.computed_ahead(own)?;
        }
        Ok(part)
    };
    in_order(engine, members.len(), load, |own, number, part| {
        let name = || member_label(label, &members[number].name);
        joiner.push(name, part?, own).about(command)?;
        is_collecting.store(joiner.is_collecting(), Relaxed);
        Ok(Flow::Continue(()))
    })
}

/// Joins the datasets in the files of a folder, as if each file were an input. There is at least one.
fn join_files(
    engine: &Engine,
    how: Join,
    axis: Option<&Axis>,
    folder: &str,
    files: Vec<(String, Collection)>,
) -> Result<Collection> {
    let path = |file: &str| format!("{}/{file}", folder.trim_end_matches('/'));
    let (name, first) = files[0].clone();
    let mut joiner = DatasetJoiner::new(engine, how, axis, path(&name), first)?;
    for (name, dataset) in files {
        joiner.push(engine, &engine.scoped(), &Input::many(path(&name), dataset))?;
    }
    joiner.finish()
}

/// Chooses the kind of join by the first of `inputs` inputs.
fn begin<'a>(
    engine: &'a Engine,
    how: Join,
    axis: Option<&Axis>,
    first: &Input,
    inputs: usize,
) -> Result<Joined<'a>> {
    let usual = match &first.contents {
        Contents::Many(dataset) if dataset.is_dataset() && inputs > 1 => {
            return DatasetJoiner::new(engine, how, axis, first.label(), dataset.clone())
                .map(Joined::Datasets);
        }
        Contents::Single(Entry::Array(array)) => time_axis(array),
        _ => None,
    };
    let axis = axis.cloned().or(usual).unwrap_or(Axis::Number(0));
    Ok(Joined::Tensors(ArrayJoiner::new(engine, how, axis).into()))
}

fn join_all(
    session: &Session,
    mut feed: Feed,
    how: Join,
    axis: Option<Axis>,
) -> anyhow::Result<Input> {
    let (engine, command) = (session.engine, feed.command);
    let sources = std::mem::take(&mut feed.sources);
    let names: Vec<_> = sources.iter().map(InputSource::name).collect();
    note_glob_order(engine, command, &names);
    let (mut joined, mut first_label, mut origin) = (None, String::new(), None);
    for source in sources {
        let (input, own) = engine.set_apart(|| session.open(source, &feed));
        let input = input?;
        let label = input.label();
        if let (Contents::Many(folder), 1) = (&input.contents, names.len())
            && !feed.only.is_active()
            && let Some(files) = folder.by_file(&own)?
        {
            engine.adopt_inputs(&own);
            session.reader.check_keys()?;
            let dataset = join_files(engine, how, axis.as_ref(), &label, files).context(command)?;
            return Ok(Input::many(input.name, dataset));
        }
        let joined = match &mut joined {
            Some(joined) => joined,
            None => {
                // A variable keeps its name, and a result that goes back among other members their metadata.
                origin = match &input.contents {
                    Contents::Many(whole) if feed.only.is_active() => {
                        Some((command.into(), whole.metadata.clone()))
                    }
                    Contents::Single(Entry::Array(array)) if array.is_matched_by_name() => {
                        input.origin.clone()
                    }
                    _ => None,
                };
                first_label.clone_from(&label);
                joined.insert(
                    begin(engine, how, axis.as_ref(), &input, names.len()).context(command)?,
                )
            }
        };
        match (joined, &input.contents) {
            (Joined::Datasets(joiner), _) => joiner.push(engine, &own, &input).context(command)?,
            (Joined::Tensors(joiner), Contents::Many(collection))
                if !collection.is_dataset() || names.len() == 1 =>
            {
                engine.adopt_inputs(&own);
                join_members(engine, joiner, (command, &label), &collection.members)?;
            }
            (Joined::Tensors(_), _) if names.len() == 1 => {
                session.reader.check_keys()?;
                bail!("{command}: there is only one tensor; name more, or a collection");
            }
            (Joined::Tensors(joiner), _) => joiner
                .push(|| label.clone(), input.array(&own)?, &own)
                .context(command)?,
        }
    }
    session.reader.check_keys()?;
    let name = names[0].clone();
    match joined.expect("a command has an input") {
        Joined::Datasets(joiner) => Ok(Input::many(name, joiner.finish().context(command)?)),
        Joined::Tensors(joiner) => match joiner.finish().context(command)? {
            Some(array) => Ok(Input {
                origin,
                ..Input::single(name, array)
            }),
            None => bail!("{command}: {first_label} has no members"),
        },
    }
}

#[rustfmt::skip]
const CONCAT: Help = ["concat", "Join along an axis", "tensor concat '[1,2]' '[3]'", "[1, 2, 3]"];
#[rustfmt::skip]
const STACK: Help = ["stack", "Join along a new axis", "tensor stack '[1,2]' '[3,4]'", "[[1, 2], [3, 4]]"];

/// The entries of `concat` and `stack`.
pub fn commands() -> Vec<Command> {
    let action = |how, axis| {
        Action::Transform(Box::new(move |session, feed| {
            join_all(session, feed, how, axis)
        }))
    };
    vec![
        Command::new(CONCAT, Takes::More, move |args: ConcatArgs, _| {
            action(Join::Concat, args.axis)
        }),
        Command::new(STACK, Takes::More, move |args: StackArgs, _| {
            action(Join::Stack, Some(args.axis))
        }),
    ]
}
