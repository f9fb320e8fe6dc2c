//! Commands that make a tensor longer.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, bail};
use clap::{Args, ValueEnum};

use crate::cli::argument::Operand;
use crate::cli::command::{Action, Command, Help, Takes};
use crate::cli::session::{Feed, Session, Source};
use crate::cli::values::{List, one_axis, whole};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{About, Result, fail};
use crate::exec::in_order;
use crate::format::{Contents, Input, Member, member_label, natural_order};
use crate::ops::join::{Join, Joiner};
use crate::ops::pad::{Padding, pad};
use crate::ops::view;
use crate::phrases::shown;

#[derive(Args)]
struct Along {
    /// The axis to work along
    #[arg(long, default_value_t = 0, value_parser = one_axis)]
    axis: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Mode {
    Constant,
    Edge,
    Reflect,
    Wrap,
}

#[derive(Args)]
struct Pad {
    /// How many to add at each end; one number stands for both
    #[arg(value_name = "BEFORE,AFTER")]
    widths: List<usize>,
    #[command(flatten)]
    along: Along,
    /// The constant, which broadcasts into each added part [default: 0]
    #[arg(long)]
    value: Option<Operand>,
    /// What is added
    #[arg(long, default_value = "constant")]
    mode: Mode,
}

#[derive(Args)]
struct Tile {
    /// How often on each axis, such as 2,1
    #[arg(value_name = "REPS")]
    reps: List<usize>,
}

#[derive(Args)]
struct Repeat {
    /// How often each element stands in the result
    #[arg(value_name = "N", value_parser = whole)]
    times: usize,
    #[command(flatten)]
    along: Along,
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

/// Adds every member, loading them side by side.
fn join_members(
    engine: &Engine,
    joiner: &mut Joiner,
    (command, label): (&str, &str),
    members: &[Member],
) -> Result<()> {
    let is_collecting = AtomicBool::new(joiner.is_collecting());
    let load = |own: &Engine, number: usize| {
        let mut part = members[number].value(own)?;
        if is_collecting.load(Relaxed) {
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

/// There may be many thousand inputs, so each is opened only when its turn comes.
fn join_all(session: &Session, mut feed: Feed, how: Join, axis: i64) -> anyhow::Result<Input> {
    let (engine, command) = (session.engine, feed.command);
    let sources = std::mem::take(&mut feed.sources);
    let names: Vec<_> = sources.iter().map(Source::name).collect();
    note_glob_order(engine, command, &names);
    let (mut joiner, mut first_label) = (Joiner::new(engine, how, axis), None);
    // Needed only where the result goes back among the other members.
    let mut metadata = None;
    for source in sources {
        let (input, own) = engine.set_apart(|| session.open(source, &feed));
        let input = input?;
        let label = input.label();
        if let Contents::Many(collection) = &input.contents {
            metadata = metadata
                .or(collection.metadata.clone())
                .filter(|_| feed.only.is_active());
            engine.adopt_inputs(&own);
            join_members(engine, &mut joiner, (command, &label), &collection.members)?;
        } else if names.len() == 1 {
            session.reader.check_keys()?;
            bail!("{command}: there is only one tensor; name more, or a collection");
        } else {
            let part = input.value(engine)?;
            joiner.push(|| label.clone(), part, &own).context(command)?;
        }
        first_label.get_or_insert(label);
    }
    session.reader.check_keys()?;
    let Some(joined) = joiner.finish().context(command)? else {
        bail!(
            "{command}: {} has no members",
            first_label.unwrap_or_default()
        );
    };
    let origin = metadata.map(|metadata| (command.into(), Some(metadata)));
    Ok(Input {
        origin,
        ..Input::single(names[0].clone(), joined.into())
    })
}

pub fn commands() -> Vec<Command> {
    let joiner = |help: Help, how| {
        Command::new(help, Takes::More, move |args: Along, _| {
            Action::Transform(Box::new(move |session, feed| {
                join_all(session, feed, how, args.axis)
            }))
        })
    };
    vec![
        joiner(
            [
                "concat",
                "Join along an axis",
                "tensor concat '[1,2]' '[3]'",
                "[1, 2, 3]",
            ],
            Join::Concat,
        ),
        joiner(
            [
                "stack",
                "Join along a new axis",
                "tensor stack '[1,2]' '[3,4]'",
                "[[1, 2], [3, 4]]",
            ],
            Join::Stack,
        ),
        Command::each(
            [
                "pad",
                "Add elements at the ends of an axis",
                "tensor pad '[1,2]' 2,1",
                "[0, 0, 1, 2, 0]",
            ],
            |args: &Pad, step, a| {
                let (&[before, after] | &[before @ after]) = &*args.widths else {
                    fail!("write the widths as BEFORE,AFTER, such as 2,0")
                };
                let value = args
                    .value
                    .as_ref()
                    .map(|value| step.operand(value))
                    .transpose()?;
                let padding = match args.mode {
                    Mode::Constant => Padding::Constant(value.as_ref()),
                    _ if value.is_some() => fail!("--value goes only with --mode constant"),
                    Mode::Edge => Padding::Edge,
                    Mode::Reflect => Padding::Reflect,
                    Mode::Wrap => Padding::Wrap,
                };
                pad(
                    step.engine,
                    step.subject,
                    &a.tensor,
                    [before, after],
                    args.along.axis,
                    padding,
                )
            },
        ),
        Command::each(
            [
                "tile",
                "Repeat the whole",
                "tensor tile '[1,2]' 2",
                "[1, 2, 1, 2]",
            ],
            |args: &Tile, _, a| view::tile(&a.tensor, &args.reps),
        ),
        Command::each(
            [
                "repeat",
                "Repeat each element",
                "tensor repeat '[1,2]' 2",
                "[1, 1, 2, 2]",
            ],
            |args: &Repeat, _, a| view::repeat(&a.tensor, args.times, args.along.axis),
        ),
    ]
}
