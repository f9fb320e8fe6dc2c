//! Commands that give text.

use clap::Args;

use crate::cli::argument::InputArg;
use crate::cli::command::{Command, NoArgs, Takes};
use crate::cli::values::{AnyLength, DTypeParser, List, number, tolerance};
use crate::dtype::{DType, Scalar};
use crate::report::{check, diff, hash, info, plot, print, stats};

#[derive(Args)]
struct Print {
    /// Every value, however many there are
    #[arg(long)]
    all: bool,
    /// Digits after the point [default: as many as identify the value]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=100))]
    precision: Option<u8>,
    /// Everything, a row to a line and unaligned, for git diff
    #[arg(long)]
    lines: bool,
}

#[derive(Args)]
struct Json {
    /// One JSON object for each tensor, a line each
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct Check {
    /// No NaN and no infinity
    #[arg(long)]
    finite: bool,
    /// This shape, in which _ is any length
    #[arg(long)]
    shape: Option<List<AnyLength>>,
    /// This dtype
    #[arg(long, value_parser = DTypeParser, hide_possible_values = true)]
    dtype: Option<DType>,
    /// No value below this, and no NaN
    #[arg(long, value_name = "X", value_parser = number)]
    min: Option<Scalar>,
    /// No value above this, and no NaN
    #[arg(long, value_name = "X", value_parser = number)]
    max: Option<Scalar>,
    #[command(flatten)]
    form: Json,
}

#[derive(Args)]
struct Diff {
    /// The reference, written as GOT is
    #[arg(value_name = "EXPECTED")]
    expected: InputArg,
    /// Values match within atol + rtol * |expected| [default: 0]
    #[arg(long, value_name = "A", value_parser = tolerance)]
    atol: Option<f64>,
    /// The relative part of the tolerance [default: 0]
    #[arg(long, value_name = "R", value_parser = tolerance)]
    rtol: Option<f64>,
    /// Compare the values even if the dtypes differ
    #[arg(long)]
    ignore_dtype: bool,
    /// Stop at the first pair of members that differs
    #[arg(long)]
    first: bool,
    #[command(flatten)]
    form: Json,
}

#[derive(Args)]
struct Plot {
    /// A histogram of the values, for any rank
    #[arg(long)]
    hist: bool,
}

pub fn commands() -> Vec<Command> {
    vec![
        Command::view(
            [
                "print",
                "Show the values, or the corners of many",
                "tensor print '[[1,2],[30,4]]'",
                "int64 [2, 2]\n[[ 1,  2],\n [30,  4]]",
            ],
            |args: Print, engine, console, input| {
                print::print(
                    engine,
                    console,
                    input,
                    print::Options {
                        all: args.all,
                        precision: args.precision.map(usize::from),
                        lines: args.lines,
                    },
                )
            },
        ),
        Command::view(
            [
                "shape",
                "The shape, as reshape takes it",
                "tensor shape '[[1,2,3],[4,5,6]]'",
                "2,3",
            ],
            |_: NoArgs, engine, console, input| print::shape(engine, console, input),
        ),
        Command::report(
            [
                "info",
                "Dtype, shape and size, from the headers",
                "tensor zeros 512,512 then info",
                "zeros  float64  [512, 512]  2.0 MiB  strides [0, 0], not contiguous",
            ],
            Takes::Many,
            |args: Json, session, console, feed| {
                session.survey(console, feed, info::Info::new(args.json))
            },
        ),
        Command::report(
            [
                "stats",
                "Range, mean, deviation, and counts of NaN and zeros",
                "tensor stats '[0,2,2]'",
                "[0,2,2]  int64 [3]\n  min 0  max 2  mean 1.33333  std 0.942809\n  nan 0  inf 0  zeros 1\n  0 ▄ █ 2",
            ],
            Takes::Many,
            |args: Json, session, console, feed| {
                session.survey(console, feed, stats::Stats { json: args.json })
            },
        ),
        Command::report(
            [
                "check",
                "Exit 1 unless every tensor meets the conditions",
                "tensor check '[1,NaN]' --finite",
                "[1,NaN]: nan at [1] is not finite\n1 tensor checked, 1 failed",
            ],
            Takes::Many,
            |args: Check, session, console, feed| {
                let shape = args
                    .shape
                    .map(|shape| shape.iter().map(|len| len.0).collect());
                let limits = check::Limits {
                    finite: args.finite,
                    min: args.min,
                    max: args.max,
                };
                console.for_verdict(session.options.quiet);
                session.survey(
                    console,
                    feed.of_everything(),
                    check::Check::new(shape, args.dtype, limits, args.form.json)?,
                )
            },
        ),
        Command::report(
            [
                "hash",
                "A SHA-256 that is the same in every format",
                "tensor hash '[1,2]' | cut -c 1-16",
                "16ce3579de63bc66",
            ],
            Takes::Many,
            |_: NoArgs, session, console, feed| session.survey(console, feed, hash::Hash),
        ),
        Command::report(
            [
                "diff",
                "Exit 1 if two tensors or collections differ, and say why",
                "tensor diff '[1,2]' '[[1,2]]'",
                "shape: got int64 [2], expected int64 [1, 2]\n  hint: only the shape differs: `reshape 1,2` makes GOT match",
            ],
            Takes::One("GOT"),
            |Diff {
                 expected,
                 atol,
                 rtol,
                 ignore_dtype,
                 first,
                 form,
             }: Diff,
             session,
             console,
             feed| {
                let [got, expected] = session.open_sides(feed, &expected)?;
                session.reader.check_keys()?;
                console.for_verdict(session.options.quiet);
                let options = diff::Options {
                    atol,
                    rtol,
                    ignore_dtype,
                    first,
                    json: form.json,
                    filtered: session.reader.picks_members(),
                };
                Ok(diff::diff(
                    session.engine,
                    console,
                    &got,
                    &expected,
                    options,
                )?)
            },
        ),
        Command::view(
            [
                "plot",
                "Draw a line, a heat map, an image or a histogram",
                "COLUMNS=30 tensor plot '[1,2,2]' --hist",
                "int64 [3]\n1  1 ████████████\n2  2 ████████████████████████",
            ],
            |args: Plot, engine, console, input| {
                plot::plot(engine, console, input.value(engine)?.tensor, args.hist)
            },
        ),
    ]
}
