//! Commands that take no input.

use clap::Args;

use super::shape::Shape;
use crate::cli::argument::Operand;
use crate::cli::command::Command;
use crate::cli::values::{DTypeParser, number};
use crate::dtype::{DType, Scalar};
use crate::ops::generate::{self, Distribution};

#[derive(Args)]
struct Typed {
    /// The result's dtype [default: NumPy's]
    #[arg(long, value_parser = DTypeParser, hide_possible_values = true)]
    dtype: Option<DType>,
}

#[derive(Args)]
struct Arange {
    /// From START (0) up to STOP, which is left out, by STEP (1)
    #[arg(value_name = "[START] STOP [STEP]", required = true, num_args = 1..=3, action = clap::ArgAction::Set, value_parser = number)]
    bounds: Vec<Scalar>,
    #[command(flatten)]
    typed: Typed,
}

#[derive(Args)]
struct Filled {
    #[command(flatten)]
    size: Shape,
    #[command(flatten)]
    typed: Typed,
}

#[derive(Args)]
struct Full {
    #[command(flatten)]
    filled: Filled,
    /// A number, a list or a tensor, which broadcasts to the shape
    #[arg(value_name = "VALUE")]
    value: Operand,
}

#[derive(Args)]
struct Random {
    #[command(flatten)]
    filled: Filled,
    /// The same seed gives the same bytes in every release
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Standard normal, rather than uniform on [0, 1)
    #[arg(long)]
    normal: bool,
}

pub fn commands() -> Vec<Command> {
    let constant = |help, value| {
        Command::generator(help, move |args: &Filled, _| {
            generate::constant(&args.size.shape, value, args.typed.dtype)
        })
    };
    vec![
        Command::generator(
            [
                "arange",
                "Evenly spaced numbers",
                "tensor arange 1 10 3",
                "[1, 4, 7]",
            ],
            |args: &Arange, _| {
                let (zero, one) = (Scalar::Int(0), Scalar::Int(1));
                let bounds = match args.bounds[..] {
                    [stop] => [zero, stop, one],
                    [start, stop] => [start, stop, one],
                    _ => [args.bounds[0], args.bounds[1], args.bounds[2]],
                };
                generate::arange(bounds, args.typed.dtype)
            },
        ),
        constant(["zeros", "All zero", "tensor zeros 2", "[0.0, 0.0]"], 0),
        constant(
            [
                "ones",
                "All one",
                "tensor ones 1,2 --dtype int64",
                "[[1, 1]]",
            ],
            1,
        ),
        Command::generator(
            ["full", "All one value", "tensor full 3 7", "[7, 7, 7]"],
            |Full { filled, value }: &Full, step| {
                generate::full(
                    step.engine,
                    &filled.size.shape,
                    &step.operand(value)?.plain(),
                    filled.typed.dtype,
                )
            },
        ),
        Command::generator(
            [
                "random",
                "Seeded random floats",
                "tensor random 1",
                "[0.3990464708489645]",
            ],
            |args: &Random, _| {
                let distribution = if args.normal {
                    Distribution::Normal
                } else {
                    Distribution::Uniform
                };
                generate::random(
                    &args.filled.size.shape,
                    args.seed,
                    distribution,
                    args.filled.typed.dtype,
                )
            },
        ),
    ]
}
