//! Commands that put values in order, or read something off that order.

use clap::Args;

use super::reduce::{NanArgs, ReduceArgs};
use crate::cli::argument::Operand;
use crate::cli::command::{Action, Command, Help, NoArgs, Takes};
use crate::cli::session::{Feed, Session};
use crate::cli::step::Step;
use crate::cli::values::whole;
use crate::dtype::Kind;
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::{Collection, Contents, Entry, Input, Member, member_label};
use crate::graph::Tensor;
use crate::labels::{Array, Axis, Effect, Scope, Statistic};
use crate::ops::counting::unique;
use crate::ops::elementwise::{Unary, unary};
use crate::ops::order::{argsort, sort, top_k};
use crate::ops::reduce::Nans;

#[derive(Args)]
struct SortArgs {
    /// The axis to sort along
    #[arg(long, default_value = "-1")]
    axis: Axis,
    /// From the greatest down, NaN first. Equal values still keep their order
    #[arg(long)]
    reverse: bool,
}

#[derive(Args, Clone)]
struct TopArgs {
    /// How many values to take from each lane
    #[arg(value_name = "K", value_parser = whole)]
    k: usize,
    /// The axis to take them along
    #[arg(long, default_value = "-1")]
    axis: Axis,
    /// Take the least values, not the greatest
    #[arg(long)]
    smallest: bool,
    #[command(flatten)]
    nans: NanArgs,
}

#[derive(Args)]
struct QuantileArgs {
    /// From 0 to 1. A list such as 0.25,0.75 gives the result a first axis
    #[arg(value_name = "Q")]
    q: Operand,
    #[command(flatten)]
    over: ReduceArgs,
}

#[rustfmt::skip]
const SORT: Help = ["sort", "Sort along an axis, NaN last", "tensor sort '[3,1,2]'", "[1, 2, 3]"];
#[rustfmt::skip]
const ARGSORT: Help = ["argsort", "The indices that would sort; ties keep their order", "tensor argsort '[3,1,2]'", "[1, 2, 0]"];
#[rustfmt::skip]
const TOPK: Help = ["topk", "The K greatest values along an axis, and their indices", "tensor topk '[3,9,5]' 2", r#"{"values": [9, 5], "indices": [1, 2]}"#];
#[rustfmt::skip]
const UNIQUE: Help = ["unique", "The distinct values, in ascending order", "tensor unique '[2,1,2]'", "[1, 2]"];
#[rustfmt::skip]
const MEDIAN: Help = ["median", "The middle value, or the mean of the two", "tensor median '[4,1,2,9]'", "3.0"];
#[rustfmt::skip]
const QUANTILE: Help = ["quantile", "The value a fraction Q of the way from least to greatest", "tensor quantile '[0,10,20]' 0.25", "5.0"];

/// The entries of the sorts, `topk`, `unique` and the quantiles.
pub fn commands() -> Vec<Command> {
    vec![
        Command::each(SORT, |args: &SortArgs, step, a| {
            args.apply(step, &a, sort, Effect::Preserves)
        }),
        Command::each(ARGSORT, |args: &SortArgs, step, a| {
            args.apply(step, &a, argsort, Effect::Computes)
        }),
        Command::new(TOPK, Takes::One("INPUT"), |args: TopArgs, _| {
            Action::Transform(Box::new(move |session, feed| top(session, feed, args)))
        }),
        Command::each(UNIQUE, |_: &NoArgs, step, a| {
            a.with_new_axes(step.engine, unique(step.engine, &a.tensor)?)
        }),
        Command::each(MEDIAN, |args: &ReduceArgs, step, a| {
            step.reduce(&args.reducing(step, &a, Statistic::Median)?, &a)
        }),
        Command::each(
            QUANTILE,
            |QuantileArgs { q, over }: &QuantileArgs, step, a| {
                let reducing = over.reducing(step, &a, Statistic::Median)?;
                reducing.quantiles(
                    step.engine,
                    step.subject,
                    step.scope,
                    &a,
                    &step.operand(q)?.plain(),
                )
            },
        ),
    ]
}

impl SortArgs {
    fn apply(
        &self,
        step: &Step,
        a: &Array,
        order: fn(&Tensor, i64, bool) -> Result<Tensor>,
        effect: Effect,
    ) -> Result<Array> {
        if a.tensor.rank() == 0 && !step.scope.is_dataset() {
            return order(&a.tensor, 0, self.reverse).map(Array::from);
        }
        step.along(a, &self.axis, &|axis| {
            a.with_lanes(
                step.engine,
                axis,
                effect,
                order(&a.tensor, axis as i64, self.reverse)?,
            )
        })
    }
}

const TOP_PARTS: [&str; 2] = ["values", "indices"];

impl TopArgs {
    /// The values and the indices of one array.
    fn of(&self, engine: &Engine, scope: &Scope, a: &Array) -> Result<[Array; 2]> {
        let Some(&[axis]) = scope
            .resolve(a, std::slice::from_ref(&self.axis))?
            .as_deref()
        else {
            fail!(
                "it has no single axis {}; leave it out with --except",
                self.axis
            );
        };
        let skips_nan =
            a.nans(self.nans.asked()) == Nans::Skip && a.tensor.dtype().kind() == Kind::Float;
        let (values, indices) = match skips_nan && !self.smallest {
            // NaN is above every number, so it comes last among the least of the negated values.
            true => {
                let negated = unary(Unary::Neg, &a.tensor)?;
                let (least, indices) = top_k(&negated, self.k, axis as i64, false)?;
                (unary(Unary::Neg, &least)?, indices)
            }
            false => top_k(&a.tensor, self.k, axis as i64, !self.smallest)?,
        };
        Ok([
            a.with_lanes(engine, axis, Effect::Preserves, values)?,
            a.with_lanes(engine, axis, Effect::Computes, indices)?,
        ])
    }
}

/// A tensor gives two members, and a collection two for each of its own.
fn top(session: &Session, feed: Feed, args: TopArgs) -> anyhow::Result<Input> {
    let (command, input) = (feed.command, session.inputs(feed)?.swap_remove(0));
    let label = input.label();
    let metadata = match &input.contents {
        Contents::Many(collection) => collection.metadata.clone(),
        Contents::Single(_) => input.origin.and_then(|(_, metadata)| metadata),
    };
    let members = match input.contents {
        Contents::Single(entry) => {
            let parts = args
                .of(session.engine, &Scope::default(), &entry.array()?)
                .about(command)?;
            Member::numbered(TOP_PARTS.map(String::from), move |_, part| {
                Ok(Entry::Array(parts[part].clone()))
            })
        }
        Contents::Many(mut collection) => {
            let (scope, members) = (collection.scope(session.engine)?, collection.members);
            let named = |member: &Member| TOP_PARTS.map(|part| format!("{}.{part}", member.name));
            let names: Vec<_> = members.iter().flat_map(named).collect();
            Member::numbered(names, move |engine, number| {
                let member = &members[number / TOP_PARTS.len()];
                let subject = format!("{command}: {}", member_label(&label, &member.name));
                let parts = args
                    .of(engine, &scope, &member.array(engine)?)
                    .about(subject)?;
                Ok(Entry::Array(parts[number % TOP_PARTS.len()].clone()))
            })
        }
    };
    let mut result = Collection::new(&input.name, members)?;
    result.metadata = metadata;
    Ok(Input::many(input.name, result))
}
