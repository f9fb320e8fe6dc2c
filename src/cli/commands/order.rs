//! Commands that put values in order, or read something off that order.

use clap::Args;

use super::compute::Reduce;
use crate::cli::argument::Operand;
use crate::cli::command::{Action, Command, Help, NoArgs, Takes};
use crate::cli::session::{Feed, Session};
use crate::cli::values::{one_axis, whole};
use crate::engine::Engine;
use crate::error::{About, Result};
use crate::format::{Collection, Contents, Entry, Input, Member, member_label};
use crate::graph::Tensor;
use crate::ops::counting::unique;
use crate::ops::order::{argsort, sort, top_k};
use crate::ops::quantile::{median, quantile};

#[derive(Args)]
struct Sort {
    /// The axis to sort along
    #[arg(long, default_value_t = -1, value_parser = one_axis)]
    axis: i64,
    /// From the greatest down, NaN first. Equal values still keep their order
    #[arg(long)]
    reverse: bool,
}

#[derive(Args, Clone, Copy)]
struct Top {
    /// How many values to take from each lane
    #[arg(value_name = "K", value_parser = whole)]
    k: usize,
    /// The axis to take them along
    #[arg(long, default_value_t = -1, value_parser = one_axis)]
    axis: i64,
    /// Take the least values, not the greatest
    #[arg(long)]
    smallest: bool,
}

#[derive(Args)]
struct Quantile {
    /// From 0 to 1. A list such as 0.25,0.75 gives the result a first axis
    #[arg(value_name = "Q")]
    q: Operand,
    #[command(flatten)]
    over: Reduce,
}

#[rustfmt::skip]
mod help {
    use super::Help;
    pub const SORT: Help = ["sort", "Sort along an axis, NaN last", "tensor sort '[3,1,2]'", "[1, 2, 3]"];
    pub const ARGSORT: Help = ["argsort", "The indices that would sort; ties keep their order", "tensor argsort '[3,1,2]'", "[1, 2, 0]"];
    pub const TOPK: Help = ["topk", "The K greatest values along an axis, and their indices", "tensor topk '[3,9,5]' 2", r#"{"values": [9, 5], "indices": [1, 2]}"#];
    pub const UNIQUE: Help = ["unique", "The distinct values, in ascending order", "tensor unique '[2,1,2]'", "[1, 2]"];
    pub const MEDIAN: Help = ["median", "The middle value, or the mean of the two", "tensor median '[4,1,2,9]'", "3.0"];
    pub const QUANTILE: Help = ["quantile", "The value a fraction Q of the way from least to greatest", "tensor quantile '[0,10,20]' 0.25", "5.0"];
}

pub fn commands() -> Vec<Command> {
    vec![
        Command::each(help::SORT, |args: &Sort, _, a| {
            sort(&a.tensor, args.axis, args.reverse)
        }),
        Command::each(help::ARGSORT, |args: &Sort, _, a| {
            argsort(&a.tensor, args.axis, args.reverse)
        }),
        Command::new(help::TOPK, Takes::One("INPUT"), |args: Top, _| {
            Action::Transform(Box::new(move |session, feed| top(session, feed, args)))
        }),
        Command::each(help::UNIQUE, |_: &NoArgs, step, a| {
            unique(step.engine, &a.tensor)
        }),
        Command::each(help::MEDIAN, |over: &Reduce, _, a| {
            median(
                &a.tensor,
                over.axes.named(),
                over.manner.keepdims,
                over.manner.nans(),
            )
        }),
        Command::each(
            help::QUANTILE,
            |Quantile { q, over }: &Quantile, step, a| {
                let (q, axes) = (step.operand(q)?, over.axes.named());
                quantile(
                    step.engine,
                    &a.tensor,
                    &q,
                    axes,
                    over.manner.keepdims,
                    over.manner.nans(),
                )
            },
        ),
    ]
}

const TOP_PARTS: [&str; 2] = ["values", "indices"];

impl Top {
    fn of(self, a: &Tensor) -> Result<[Tensor; 2]> {
        top_k(a, self.k, self.axis, !self.smallest).map(Into::into)
    }
}

/// A tensor gives two members, and a collection two for each of its own.
fn top(session: &Session, feed: Feed, args: Top) -> anyhow::Result<Input> {
    let (command, input) = (feed.command, session.inputs(feed)?.swap_remove(0));
    let label = input.label();
    let members = match input.contents {
        Contents::Single(entry) => {
            let parts = args.of(&entry.value()?.tensor).about(command)?;
            let load = move |_: &Engine, part: usize| Ok(Entry::Value(parts[part].clone().into()));
            Member::numbered(TOP_PARTS.map(String::from), load)
        }
        Contents::Many(Collection { members, .. }) => {
            let named = |member: &Member| TOP_PARTS.map(|part| format!("{}.{part}", member.name));
            let names: Vec<_> = members.iter().flat_map(named).collect();
            Member::numbered(names, move |engine, number| {
                let member = &members[number / TOP_PARTS.len()];
                let subject = format!("{command}: {}", member_label(&label, &member.name));
                let parts = args.of(&member.value(engine)?.tensor).about(subject)?;
                Ok(Entry::Value(parts[number % TOP_PARTS.len()].clone().into()))
            })
        }
    };
    Ok(Input {
        contents: Contents::Many(Collection::new(&input.name, members)?),
        name: input.name,
        origin: None,
    })
}
