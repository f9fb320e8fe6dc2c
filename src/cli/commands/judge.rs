//! `check` and `diff`: the commands whose exit status is their answer.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::cli::argument::InputArg;
use crate::cli::command::{Command, Takes};
use crate::cli::session::{Feed, Session};
use crate::cli::values::{AnyLength, DTypeParser, List, choice, number, positive};
use crate::dtype::{DType, Scalar};
use crate::labels::compare::ComparedAttributes;
use crate::layout::Share;
use crate::os;
use crate::report::check::{self, Conditions, UnsizedRaw, ValueLimits};
use crate::report::diff::tolerances::{self, Suggestions};
use crate::report::diff::{self, Criteria, Override, PairBy, PairsShown};
use crate::report::junit::{Junit, Status};
use crate::report::markdown::Markdown;
use crate::report::{Console, Reporting, Verdict};

#[derive(Args)]
struct ReportArgs {
    /// One JSON object for each tensor, a line each
    #[arg(long)]
    json: bool,
    /// Leave out the tensors that pass
    #[arg(long)]
    failures_only: bool,
    /// Also write a JUnit report, with a test case for each tensor
    #[arg(long, value_name = "PATH")]
    junit: Option<PathBuf>,
    /// Also append a Markdown table to a file, such as $GITHUB_STEP_SUMMARY
    #[arg(long, value_name = "PATH")]
    markdown: Option<PathBuf>,
}

#[derive(Args)]
struct CheckArgs {
    /// No NaN and no infinity
    #[arg(long)]
    finite: bool,
    /// This shape, in which _ or -1 is any length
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
    report: ReportArgs,
}

#[derive(Args)]
struct DiffArgs {
    /// The reference, written as GOT is
    #[arg(value_name = "EXPECTED")]
    expected: InputArg,
    /// Values match within atol + rtol * |expected| [default: 0]
    #[arg(long, value_name = "A", value_parser = Criteria::parse_bound)]
    atol: Option<f64>,
    /// The relative part of the tolerance [default: 0]
    #[arg(long, value_name = "R", value_parser = Criteria::parse_bound)]
    rtol: Option<f64>,
    /// Floats also match within N representable steps, in the narrower dtype
    #[arg(long, value_name = "N", value_parser = Criteria::parse_steps)]
    ulp: Option<u64>,
    /// Judge each pair as a whole: its cosine is at least C
    #[arg(long, value_name = "C", value_parser = Criteria::parse_cosine)]
    min_cosine: Option<f64>,
    /// Judge each pair as a whole: norm(got - expected) / norm(expected) is at most R
    #[arg(long, value_name = "R", value_parser = Criteria::parse_bound)]
    max_rel_l2: Option<f64>,
    /// Other tolerances for some members, such as 'mlp.*:atol=1e-3,ulp=2'; may be repeated
    #[arg(long, value_name = "GLOB:SETTINGS")]
    tolerance: Vec<Override>,
    /// Read arguments of --tolerance from a file, one to a line
    #[arg(long, value_name = "FILE")]
    tolerances: Option<PathBuf>,
    /// Write a file for --tolerances under which this comparison would just pass
    #[arg(long, value_name = "FILE", conflicts_with = "first")]
    suggest: Option<PathBuf>,
    /// Show only the N pairs with the largest relative error, worst first
    #[arg(long, value_name = "N", value_parser = positive)]
    worst: Option<usize>,
    /// On a terminal, show all pairs even if they do not fit the screen
    #[arg(long, conflicts_with = "worst")]
    all: bool,
    /// Compare the values even if the dtypes differ
    #[arg(long)]
    ignore_dtype: bool,
    /// Compare all attributes, and not only units
    #[arg(long)]
    attributes: bool,
    /// Stop at the first pair of members that differs
    #[arg(long)]
    first: bool,
    /// Compare members in this order, a name to a line
    #[arg(long, value_name = "FILE")]
    order: Option<PathBuf>,
    /// Pair members by their names, or find for each the one that matches it as it is or transposed
    #[arg(long, value_name = "HOW", default_value = "name")]
    #[arg(value_parser = choice([("name", PairBy::Name), ("content", PairBy::Content)]))]
    pair_by: PairBy,
    #[command(flatten)]
    report: ReportArgs,
}

/// Each share has a report of its own, or the last would hide the failures of the others.
fn own_path(path: &Path, share: Option<Share>) -> PathBuf {
    let Some(Share { index, count }) = share.filter(|_| !path.starts_with("/dev")) else {
        return path.into();
    };
    let extension = path.extension().unwrap_or("xml".as_ref()).display();
    path.with_extension(format!("{index}-of-{count}.{extension}"))
}

impl ReportArgs {
    /// Runs `judge`, and writes the reports however that ends: one that was left by an earlier
    /// run would show a pass.
    fn around(
        &self,
        session: &Session,
        command: &str,
        judge: impl FnOnce(&mut Reporting) -> anyhow::Result<Verdict>,
    ) -> anyhow::Result<Verdict> {
        let junit = self.junit.as_ref().map(|path| {
            Junit::create(
                session.engine,
                &own_path(path, session.options.part),
                command,
            )
        });
        let markdown = self
            .markdown
            .as_ref()
            .filter(|_| !session.engine.is_explaining());
        let mut reporting = Reporting {
            json: self.json,
            failures_only: self.failures_only,
            junit: junit.transpose()?,
            markdown: markdown
                .map(|path| Markdown::open(path, command))
                .transpose()?,
        };
        let verdict = judge(&mut reporting);
        if let Some(mut markdown) = reporting.markdown {
            if let Err(error) = &verdict {
                markdown.add(command, Some("error"), &format!("{error:#}"));
            }
            markdown.write()?;
        }
        if let Some(mut junit) = reporting.junit {
            if let Err(error) = &verdict {
                session.engine.abandon_inputs();
                junit.add(command, Status::Error(format!("{error:#}")));
            }
            junit.write(session.engine, session.options.writing.sync)?;
        }
        verdict
    }
}

fn run_check(
    args: CheckArgs,
    session: &Session,
    console: &mut Console,
    feed: Feed,
) -> anyhow::Result<Verdict> {
    let raw = session.options.reading.raw.clone();
    let conditions = Conditions {
        shape: (args.shape).map(|shape| shape.iter().map(|len| len.0).collect()),
        dtype: args.dtype,
        limits: ValueLimits {
            finite: args.finite,
            min: args.min,
            max: args.max,
        },
        share: session.options.part,
        unsized_raw: raw.and_then(|spec| UnsizedRaw::of(spec, feed.follows_then())),
    };
    console.for_verdict(session.options.quiet);
    args.report.around(session, feed.command, |reporting| {
        let check = check::CheckReport::new(&conditions, reporting)?;
        let feed = feed.for_check(conditions.limits.any());
        session.survey(console, feed, &conditions, check)
    })
}

fn run_diff(
    args: DiffArgs,
    session: &Session,
    console: &mut Console,
    feed: Feed,
) -> anyhow::Result<Verdict> {
    let is_for_eyes =
        console.columns().is_some() && !args.report.json && args.report.markdown.is_none();
    let mut options = diff::DiffOptions {
        criteria: Criteria {
            atol: args.atol,
            rtol: args.rtol,
            ulp: args.ulp,
            min_cosine: args.min_cosine,
            max_rel_l2: args.max_rel_l2,
        },
        overrides: args.tolerance,
        ignore_dtype: args.ignore_dtype,
        attributes: if args.attributes {
            ComparedAttributes::All
        } else {
            ComparedAttributes::Units
        },
        first: args.first,
        shown: match args.worst {
            Some(count) => PairsShown::Worst(count),
            None if is_for_eyes && !args.all && !args.first => PairsShown::Screenful {
                rows: os::terminal_size().1,
            },
            None => PairsShown::All,
        },
        order: args.order,
        pair_by: args.pair_by,
        share: session.options.part,
        filtered: session.reader.picks_members(),
    };
    let (engine, command, name) = (session.engine, feed.command, feed.sources[0].name());
    console.for_verdict(session.options.quiet);
    args.report.around(session, command, |reporting| {
        if let Some(path) = &args.tolerances {
            options.overrides.splice(..0, tolerances::read(path)?);
        }
        if args.suggest.is_some() && options.share.is_some() {
            anyhow::bail!("diff: --suggest needs all of each side, so it takes no --part");
        }
        let suggestions = args
            .suggest
            .as_ref()
            .map(|path| Suggestions::create(engine, path));
        let mut suggestions = suggestions.transpose()?;
        Ok(match session.open_sides(feed, &args.expected) {
            Ok(sides) => {
                session.reader.check_keys()?;
                let verdict = diff::diff(
                    engine,
                    console,
                    reporting,
                    &sides,
                    &options,
                    suggestions.as_mut(),
                )?;
                if let Some(suggestions) = suggestions.filter(|_| verdict != Verdict::Trouble) {
                    suggestions.write(engine, session.options.writing.sync)?;
                }
                verdict
            }
            Err(error) => diff::unreadable(engine, console, reporting, &name, error)?,
        })
    })
}

/// The entries of `check` and `diff`.
pub fn commands() -> Vec<Command> {
    vec![
        Command::report(
            [
                "check",
                "Exit 1 unless every tensor meets the conditions",
                "tensor check '[1,NaN]' --finite",
                "[1,NaN]: nan at [1] is not finite\n1 tensor checked, 1 failed",
            ],
            Takes::Many,
            run_check,
        )
        .giving_verdict(),
        Command::report(
            [
                "diff",
                "Exit 1 if two tensors or collections differ, and say why",
                "tensor diff '[1,2]' '[[1,2]]'",
                "shape: got int64 [2], expected int64 [1, 2]\n  \
                 hint: only the shape differs: `reshape 1,2` makes GOT match",
            ],
            Takes::One("GOT"),
            run_diff,
        )
        .giving_verdict(),
    ]
}
