//! Commands that run along axes: scans and reductions, by groups and with weights.

use std::path::Path;
use std::sync::Arc;

use clap::Args;

use super::shape::SomeAxes;
use crate::cli::argument::Operand;
use crate::cli::command::{Command, Help};
use crate::cli::step::Step;
use crate::cli::values::whole;
use crate::error::{Result, error};
use crate::format::{split_member, without_gz};
use crate::labels::select::unknown_coordinate;
use crate::labels::{Array, Axis, GroupKey, Name, Period, Reducing, Statistic, Weights};
use crate::ops::reduce::{Nans, Reduction};
use crate::ops::scan::{Running, ScanDirection};

#[derive(Args)]
struct ScanArgs {
    /// The axis to run along
    #[arg(long, default_value = "-1")]
    axis: Axis,
    /// Run from the far end
    #[arg(long)]
    reverse: bool,
    /// Leave each element out of its own total
    #[arg(long)]
    exclusive: bool,
    #[command(flatten)]
    nans: NanArgs,
}

/// The options on NaN, without which the labels of an array decide.
#[derive(Args, Clone)]
pub struct NanArgs {
    /// Leave NaN out [default: in datasets, and where a file declares a missing value]
    #[arg(long)]
    skip_nan: bool,
    /// Let NaN spread, even where it stands for a missing value
    #[arg(long, conflicts_with = "skip_nan")]
    keep_nan: bool,
}

/// The options that every reduction has.
#[derive(Args)]
struct ReductionOptions {
    /// One result for each value of KEY: time.month and the like, a coordinate, or a tensor of whole numbers
    #[arg(long, value_name = "KEY")]
    by: Option<Operand>,
    /// One result for each period of time: 6h, 1D, W, MS, ME, QS-DEC, YS, day, month or year
    #[arg(long, value_name = "PERIOD", conflicts_with = "by")]
    every: Option<Period>,
    /// Keep the reduced axes, with length 1
    #[arg(long)]
    keepdims: bool,
    #[command(flatten)]
    nans: NanArgs,
}

/// The arguments of a reduction over any axes, or by groups.
#[derive(Args)]
pub struct ReduceArgs {
    #[command(flatten)]
    axes: SomeAxes,
    #[command(flatten)]
    options: ReductionOptions,
}

#[derive(Args)]
struct WeightedArgs {
    #[command(flatten)]
    reduce: ReduceArgs,
    /// How much each value counts: area, a member's name, or a tensor
    #[arg(long, value_name = "W")]
    weights: Option<Operand>,
}

#[derive(Args)]
struct SpreadArgs {
    #[command(flatten)]
    weighted: WeightedArgs,
    /// Divide by n - N; 1 is for a sample, as in pandas and PyTorch
    #[arg(long, value_name = "N", default_value = "0", value_parser = whole)]
    ddof: usize,
}

#[derive(Args)]
struct LocateArgs {
    /// Along this axis [default: the row-major position among all, or within each group]
    #[arg(long)]
    axis: Option<Axis>,
    #[command(flatten)]
    options: ReductionOptions,
}

impl NanArgs {
    /// What the options ask for, or `None` if neither is given.
    pub fn asked(&self) -> Option<Nans> {
        self.skip_nan
            .then_some(Nans::Skip)
            .or(self.keep_nan.then_some(Nans::Propagate))
    }
}

/// The array that a word of `--by` or `--weights` stands for: a variable, a coordinate or an operand.
fn named_array(step: &Step, array: &Array, word: &Operand) -> Result<Array> {
    let name = word.0.to_string_lossy();
    let coordinate = step.scope.coordinates(array).find(|it| *it.name == *name);
    match step
        .scope
        .variable(&name)
        .cloned()
        .or(coordinate.map(|it| array.of_coordinate(it)))
    {
        Some(found) => Ok(found),
        None if word.may_be_label() => {
            let unknown =
                unknown_coordinate(step.scope, array, &name).about("no file has that name");
            Err(match &array.labels().dataset {
                Some(file) => error!(
                    Missing,
                    "{unknown}; a variable that was not picked is written {}:NAME", file.0
                ),
                None => unknown,
            })
        }
        None => step.operand(word),
    }
}

/// The name of the axis that the values of an operand make: its member's, its file's, or `group`.
fn key_name(word: &Operand) -> Name {
    let path = Path::new(&word.0);
    let member = split_member(path).map(|(_, member)| Path::new(member));
    let stem = member
        .map_or(without_gz(path).file_stem(), Path::file_name)
        .and_then(|it| it.to_str());
    let is_name =
        |stem: &&str| word.literal().is_none() && matches!(stem.parse(), Ok(Axis::Name(_)));
    Arc::from(stem.filter(is_name).unwrap_or("group"))
}

impl ReductionOptions {
    fn reducing(
        &self,
        step: &Step,
        array: &Array,
        statistic: Statistic,
        axes: Option<&[Axis]>,
    ) -> Result<Reducing> {
        let key = match &self.by {
            None => self.every.map(|period| GroupKey::Every(None, period)),
            Some(word) => Some(
                match GroupKey::of_coordinate(step.scope, array, &word.0.to_string_lossy())? {
                    Some(key) => key,
                    None => GroupKey::Operand(key_name(word), named_array(step, array, word)?),
                },
            ),
        };
        Ok(Reducing {
            key,
            axes: axes.map(Vec::from),
            keepdims: self.keepdims,
            nans: self.nans.asked(),
            ..Reducing::of(statistic)
        })
    }
}

impl ReduceArgs {
    /// The reduction that the options ask of one array. Fails if `--by` names nothing.
    pub fn reducing(&self, step: &Step, array: &Array, statistic: Statistic) -> Result<Reducing> {
        self.options
            .reducing(step, array, statistic, self.axes.named())
    }
}

impl WeightedArgs {
    fn apply(&self, step: &Step, array: &Array, op: Reduction, ddof: usize) -> Result<Array> {
        let weights = match &self.weights {
            None => None,
            Some(word) => Some(match named_array(step, array, word) {
                Err(_) if word.0 == "area" && word.may_be_label() => Weights::Area,
                given => Weights::Given(given?),
            }),
        };
        let reducing = Reducing {
            weights,
            ddof: ddof as f64,
            ..self.reduce.reducing(step, array, Statistic::Of(op))?
        };
        let result = step.reduce(&reducing, array);
        match &reducing.weights {
            Some(Weights::Given(weights)) => step.with_pairing_advice(&[array, weights], result),
            _ => result,
        }
    }
}

impl LocateArgs {
    fn apply(&self, step: &Step, array: &Array, op: Reduction) -> Result<Array> {
        let axes = self.axis.as_ref().map(std::slice::from_ref);
        let reducing = self
            .options
            .reducing(step, array, Statistic::Of(op), axes)?;
        step.reduce(&reducing, array)
    }
}

#[rustfmt::skip]
const SCANS: [(Running, Help); 2] = [
    (Running::Sum, ["cumsum", "Running sums along an axis", "tensor cumsum '[1,2,3,4]'", "[1, 3, 6, 10]"]),
    (Running::Product, ["cumprod", "Running products along an axis", "tensor cumprod '[1,2,3,4]'", "[1, 2, 6, 24]"]),
];

#[rustfmt::skip]
const REDUCTIONS: [(Reduction, Help); 9] = [
    (Reduction::Sum, ["sum", "The sum", "tensor sum '[[1,2],[3,4]]' --axis 0", "[4, 6]"]),
    (Reduction::Prod, ["prod", "The product", "tensor prod '[2,3,4]'", "24"]),
    (Reduction::Mean, ["mean", "The mean", "tensor mean '[1,2]'", "1.5"]),
    (Reduction::Std, ["std", "The standard deviation, dividing by n - ddof", "tensor std '[1,5]'", "2.0"]),
    (Reduction::Var, ["var", "The variance, dividing by n - ddof", "tensor var '[1,5]'", "4.0"]),
    (Reduction::Min, ["min", "The least value", "tensor min '[3,1,2]'", "1"]),
    (Reduction::Max, ["max", "The greatest value", "tensor max '[[1,4],[3,2]]' --axis 1", "[4, 3]"]),
    (Reduction::Any, ["any", "Whether any value is not zero", "tensor any '[0,1]'", "true"]),
    (Reduction::All, ["all", "Whether no value is zero", "tensor all '[0,1]'", "false"]),
];

#[rustfmt::skip]
const POSITIONS: [(Reduction, Help); 2] = [
    (Reduction::ArgMin, ["argmin", "The index of the first least value", "tensor argmin '[3,1,2]'", "1"]),
    (Reduction::ArgMax, ["argmax", "The index of the first greatest value", "tensor argmax '[3,1,2]'", "0"]),
];

/// The entries of the scans, and then those of the reductions.
pub fn commands() -> Vec<Command> {
    let scans = SCANS.map(|(running, help)| {
        Command::each(help, move |args: &ScanArgs, step, a| {
            step.along(&a, &args.axis, &|axis| {
                let direction = ScanDirection {
                    axis: axis as i64,
                    reverse: args.reverse,
                    exclusive: args.exclusive,
                };
                a.scanned(step.engine, running, direction, args.nans.asked())
            })
        })
    });
    let reductions = REDUCTIONS.map(|(op, help)| match op {
        Reduction::Sum | Reduction::Mean => {
            Command::each(help, move |args: &WeightedArgs, step, a| {
                args.apply(step, &a, op, 0)
            })
        }
        Reduction::Std | Reduction::Var => {
            Command::each(help, move |args: &SpreadArgs, step, a| {
                args.weighted.apply(step, &a, op, args.ddof)
            })
        }
        _ => Command::each(help, move |args: &ReduceArgs, step, a| {
            step.reduce(&args.reducing(step, &a, Statistic::Of(op))?, &a)
        }),
    });
    let positions = POSITIONS.map(|(op, help)| {
        Command::each(help, move |args: &LocateArgs, step, a| {
            args.apply(step, &a, op)
        })
    });
    scans
        .into_iter()
        .chain(reductions)
        .chain(positions)
        .collect()
}
