//! Commands that take no input.

use clap::Args;

use super::shape::ShapeArgs;
use crate::cli::argument::Operand;
use crate::cli::command::Command;
use crate::cli::values::{DTypeParser, number};
use crate::dtype::{DType, Scalar};
use crate::ops::generate::{self, Distribution};

#[derive(Args)]
struct TypedArgs {
    /// The result's dtype [default: NumPy's]
    #[arg(long, value_parser = DTypeParser, hide_possible_values = true)]
    dtype: Option<DType>,
}

#[derive(Args)]
struct ArangeArgs {
    /// From START (0) up to STOP, which is left out, by STEP (1)
    #[arg(value_name = "[START] STOP [STEP]", required = true, num_args = 1..=3, action = clap::ArgAction::Set, value_parser = number)]
    bounds: Vec<Scalar>,
    #[command(flatten)]
    typed: TypedArgs,
}

#[derive(Args)]
struct FilledArgs {
    #[command(flatten)]
    size: ShapeArgs,
    #[command(flatten)]
    typed: TypedArgs,
}

#[derive(Args)]
struct FullArgs {
    #[command(flatten)]
    filled: FilledArgs,
    /// A number, a list or a tensor, which broadcasts to the shape
    #[arg(value_name = "VALUE")]
    value: Operand,
}

#[derive(Args)]
struct RandomArgs {
    #[command(flatten)]
    filled: FilledArgs,
    /// The same seed gives the same bytes in every release
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Standard normal, rather than uniform on [0, 1)
    #[arg(long)]
    normal: bool,
}

/// The entries of `arange`, `zeros`, `ones`, `full` and `random`.
pub fn commands() -> Vec<Command> {
    let constant = |help, value| {
        Command::generator(help, move |args: &FilledArgs, _| {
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
            |args: &ArangeArgs, _| {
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
            |FullArgs { filled, value }: &FullArgs, step| {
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
            |args: &RandomArgs, _| {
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
