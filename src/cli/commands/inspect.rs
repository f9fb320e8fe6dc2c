//! Commands that show tensors, as text or as a picture.

use clap::Args;

use crate::cli::command::{Command, NoArgs, Takes};
use crate::report::info::{HeaderReader, InfoForm};
use crate::report::metadata::MetadataReport;
use crate::report::stats::StatsForm;
use crate::report::summary::SummaryReport;
use crate::report::{hash, info, plot, print, stats};

#[derive(Args)]
struct PrintArgs {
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
struct InfoArgs {
    /// One JSON object for each tensor, a line each
    #[arg(long)]
    json: bool,
    /// Totals by dtype, and the largest tensors
    #[arg(long)]
    summary: bool,
    /// The metadata, and the attributes of the tensors
    #[arg(long, conflicts_with = "summary")]
    metadata: bool,
    /// A line for each tensor, even on a terminal, where layers that are alike share one
    #[arg(long)]
    all: bool,
}

#[derive(Args)]
struct StatsArgs {
    /// One JSON object for each tensor, a line each
    #[arg(long)]
    json: bool,
    /// A line for each tensor [default: for a collection on a terminal]
    #[arg(long, conflicts_with = "json")]
    table: bool,
}

#[derive(Args)]
struct HashArgs {
    /// One JSON object for each tensor, a line each
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct PlotArgs {
    /// A histogram of the values, for any rank
    #[arg(long)]
    hist: bool,
}

/// The entries of the reports that give no verdict.
pub fn commands() -> Vec<Command> {
    vec![
        Command::view(
            [
                "print",
                "Show the values, or the corners of many",
                "tensor print '[[1,2],[30,4]]'",
                "int64 [2, 2]\n[[ 1,  2],\n [30,  4]]",
            ],
            |args: PrintArgs, engine, console, input| {
                print::print(
                    engine,
                    console,
                    input,
                    print::PrintOptions {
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
                "tensor arange 1000 then info",
                "arange  int64  [1000]  7.8 KiB",
            ],
            Takes::Many,
            |args: InfoArgs, session, console, feed| match (args.summary, args.metadata) {
                (true, _) => {
                    session.survey(console, feed, &HeaderReader, SummaryReport::new(args.json))
                }
                (_, true) => {
                    session.survey(console, feed, &HeaderReader, MetadataReport::new(args.json))
                }
                _ => {
                    let form = match args.json {
                        true => InfoForm::Json,
                        false if console.columns().is_none() => InfoForm::Rows,
                        false if args.all => InfoForm::ForPeople,
                        false => InfoForm::Folded,
                    };
                    session.survey(
                        console,
                        feed,
                        &HeaderReader,
                        info::InfoReport::new(session.engine, form),
                    )
                }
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
            |args: StatsArgs, session, console, feed| {
                let stats = stats::Stats::new(match (args.json, args.table) {
                    (true, _) => StatsForm::Json,
                    (_, true) => StatsForm::Table,
                    _ if console.columns().is_some() => StatsForm::TableForCollections,
                    _ => StatsForm::Paragraphs,
                });
                session.survey(console, feed, &stats, stats.report())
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
            |HashArgs { json }, session, console, feed| {
                session.survey(console, feed, &hash::Sha256OfNpy, hash::HashReport { json })
            },
        ),
        Command::view(
            [
                "plot",
                "Draw a line, a heat map, an image or a histogram",
                "COLUMNS=30 tensor plot '[1,2,2]' --hist",
                "int64 [3]\n1  1 ████████████\n2  2 ████████████████████████",
            ],
            |args: PlotArgs, engine, console, input| plot::plot(engine, console, input, args.hist),
        ),
    ]
}
