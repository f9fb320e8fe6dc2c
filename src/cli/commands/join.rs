//! Commands that make a tensor longer.

use clap::{Args, ValueEnum};

use crate::cli::argument::Operand;
use crate::cli::command::Command;
use crate::cli::values::{List, whole};
use crate::error::fail;
use crate::labels::Axis;
use crate::ops::pad::Padding;

#[derive(Args)]
struct AlongArgs {
    /// The axis to work along
    #[arg(long, default_value = "0")]
    axis: Axis,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Mode {
    Constant,
    Edge,
    Reflect,
    Wrap,
}

#[derive(Args)]
struct PadArgs {
    /// How many to add at each end; one number stands for both
    #[arg(value_name = "BEFORE,AFTER")]
    widths: List<usize>,
    #[command(flatten)]
    along: AlongArgs,
    /// The constant, which broadcasts into each added part [default: 0]
    #[arg(long)]
    value: Option<Operand>,
    /// What is added
    #[arg(long, default_value = "constant")]
    mode: Mode,
}

#[derive(Args)]
struct TileArgs {
    /// How often on each axis, such as 2,1
    #[arg(value_name = "REPS")]
    reps: List<usize>,
}

#[derive(Args)]
struct RepeatArgs {
    /// How often each element stands in the result
    #[arg(value_name = "N", value_parser = whole)]
    times: usize,
    #[command(flatten)]
    along: AlongArgs,
}

/// The entries of `pad`, `tile` and `repeat`.
pub fn commands() -> Vec<Command> {
    vec![
        Command::each(
            [
                "pad",
                "Add elements at the ends of an axis",
                "tensor pad '[1,2]' 2,1",
                "[0, 0, 1, 2, 0]",
            ],
            |args: &PadArgs, step, a| {
                let (&[before, after] | &[before @ after]) = &*args.widths else {
                    fail!("write the widths as BEFORE,AFTER, such as 2,0")
                };
                let value = args
                    .value
                    .as_ref()
                    .map(|value| step.operand(value).map(|it| it.plain()))
                    .transpose()?;
                let padding = match args.mode {
                    Mode::Constant => Padding::Constant(value.as_ref()),
                    _ if value.is_some() => fail!("--value goes only with --mode constant"),
                    Mode::Edge => Padding::Edge,
                    Mode::Reflect => Padding::Reflect,
                    Mode::Wrap => Padding::Wrap,
                };
                step.along(&a, &args.along.axis, &|axis| {
                    a.padded(step.engine, step.subject, [before, after], axis, padding)
                })
            },
        ),
        Command::each(
            [
                "tile",
                "Repeat the whole",
                "tensor tile '[1,2]' 2",
                "[1, 2, 1, 2]",
            ],
            |args: &TileArgs, step, a| a.tiled(step.engine, &args.reps),
        ),
        Command::each(
            [
                "repeat",
                "Repeat each element",
                "tensor repeat '[1,2]' 2",
                "[1, 1, 2, 2]",
            ],
            |args: &RepeatArgs, step, a| {
                step.along(&a, &args.along.axis, &|axis| {
                    a.repeated(step.engine, args.times, axis)
                })
            },
        ),
    ]
}
