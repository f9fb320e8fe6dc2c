//! `diff`: whether two tensors or collections match, by how much they do not, and why.
//!
//! `pairing` decides what is compared with what, and `criteria` how closely. `pair` turns one pair
//! into a `PairOutcome`, and `log` tells it. A pair is told only after its inputs have proved sound,
//! and one that cannot be read is an outcome too, so that no report is silent about it.

mod content;
mod criteria;
mod describe;
mod hints;
mod log;
mod outcome;
mod pair;
mod pairing;
mod shelf;
mod slice;
mod tally;
pub mod tolerances;
mod trial;

use std::collections::HashSet;
use std::path::PathBuf;

use self::content::Candidates;
pub use self::criteria::{Criteria, Override};
use self::log::Log;
pub use self::log::PairsShown;
use self::outcome::{PairOutcome, Reason};
use self::pair::Settings;
use self::pairing::Pair;
use self::tolerances::Suggestions;
use super::{Console, Reporting, Verdict};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{Error, Result, fail};
use crate::exec::side_by_side;
use crate::format::{Collection, Contents, Entry, Input, Member, MemberOrder, Standing};
use crate::labels::compare::{ComparedAttributes, attribute_difference};
use crate::layout::Share;

/// The report on one pair of arrays that differ, whatever their dtypes.
pub fn described(engine: &Engine, sides: [Entry; 2], criteria: Criteria) -> Result<String> {
    let settings = Settings {
        criteria,
        ignore_dtype: true,
        attributes: ComparedAttributes::default(),
        explain: false,
        share: None,
    };
    let outcome = pair::compare(engine, sides, settings)?;
    Ok([vec![outcome.headline()], outcome.details()]
        .concat()
        .join("\n  "))
}

/// How a member of EXPECTED finds its partner in GOT.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PairBy {
    Name,
    Content,
}

/// What the command line asks of a comparison.
#[derive(Debug, Clone)]
pub struct DiffOptions {
    pub criteria: Criteria,
    pub overrides: Vec<Override>,
    pub ignore_dtype: bool,
    pub attributes: ComparedAttributes,
    /// Whether to stop at the first pair that differs.
    pub first: bool,
    pub shown: PairsShown,
    pub pair_by: PairBy,
    /// A file of names, in the order to compare them.
    pub order: Option<PathBuf>,
    /// Whether `--key` or `--exclude` may have emptied one side.
    pub filtered: bool,
    pub share: Option<Share>,
}

impl DiffOptions {
    fn settings(&self, criteria: Criteria, log: &Log) -> Settings {
        Settings {
            criteria,
            ignore_dtype: self.ignore_dtype,
            attributes: self.attributes,
            // A cause shows only in the whole.
            explain: log.wants_causes() && self.share.is_none(),
            share: self.share,
        }
    }
}

/// Compares GOT with EXPECTED, and reports. An error means that the options do not fit them, or
/// that the report cannot be written.
pub fn diff(
    engine: &Engine,
    console: &mut Console,
    reporting: &mut Reporting,
    sides: &[Input; 2],
    options: &DiffOptions,
    suggestions: Option<&mut Suggestions>,
) -> Result<Verdict> {
    if options.share.is_some() && options.pair_by == PairBy::Content {
        fail!("diff: --pair-by content needs all of each side, so it takes no --part");
    }
    let mut log = Log::new(engine, console, reporting, options.shown, suggestions);
    match sides.each_ref().map(|side| &side.contents) {
        [Contents::Many(got), Contents::Many(expected)] => {
            let labels = sides.each_ref().map(Input::label);
            let pairs = ordered_pairs(engine, [got, expected], labels, options)?;
            match options.pair_by {
                PairBy::Name => diff_members(engine, &mut log, &pairs, options)?,
                PairBy::Content => diff_by_content(engine, &mut log, (&pairs, got), options)?,
            }
            if options.attributes == ComparedAttributes::All {
                let [own, wanted] =
                    [got, expected].map(|it| it.metadata.clone().unwrap_or_default().json().into());
                if let Some(label_difference) = attribute_difference(&own, &wanted) {
                    log.record_extra(
                        "/",
                        PairOutcome {
                            label_difference,
                            ..PairOutcome::because(Reason::Labels)
                        },
                    )?;
                }
            }
            if let Err(error) = engine.close_inputs() {
                log.record(&sides[0].name, PairOutcome::unreadable(error))?;
            }
        }
        _ => diff_tensors(engine, &mut log, sides, options)?,
    }
    log.finish()
}

/// Reports that one side could not be opened. `name` is that of GOT.
pub fn unreadable(
    engine: &Engine,
    console: &mut Console,
    reporting: &mut Reporting,
    name: &str,
    error: Error,
) -> Result<Verdict> {
    let mut log = Log::new(engine, console, reporting, PairsShown::All, None);
    engine.abandon_inputs();
    log.record(name, PairOutcome::unreadable(error))?;
    log.finish()
}

/// The name that `--tolerance` knows a single tensor by: its name as a member, or else its path.
fn member_name(input: &Input) -> Option<&str> {
    match (&input.origin, &input.contents) {
        (Some((name, _)), _) => Some(name),
        (None, Contents::Many(collection)) => Some(&collection.variables().first()?.name),
        (None, Contents::Single(_)) => None,
    }
}

fn diff_tensors(
    engine: &Engine,
    log: &mut Log,
    [got, expected]: &[Input; 2],
    options: &DiffOptions,
) -> Result<()> {
    if options.order.is_some() {
        fail!("diff: --order is for two collections, but GOT or EXPECTED is a single tensor");
    }
    if options.pair_by == PairBy::Content {
        fail!(
            "diff: --pair-by content is for two collections, but GOT or EXPECTED is a single tensor"
        );
    }
    let name = member_name(expected).or(member_name(got));
    let names = [name.unwrap_or(&got.name)];
    let criteria = criteria::assign(options.criteria, &options.overrides, &names)?[0];
    let compare = || {
        let entries = [
            got.entry(engine)?.readable()?,
            expected.entry(engine)?.readable()?,
        ];
        let outcome = pair::compare(engine, entries, options.settings(criteria, log))?;
        engine.close_inputs().map(|()| outcome)
    };
    let outcome = compare().unwrap_or_else(|error| {
        engine.abandon_inputs();
        PairOutcome::unreadable(error)
    });
    log.record(&got.name, outcome)
}

fn ordered_pairs<'a>(
    engine: &Engine,
    [got, expected]: [&'a Collection; 2],
    labels: [String; 2],
    options: &DiffOptions,
) -> Result<Vec<Pair<'a>>> {
    let sides = [got, expected].into_iter().zip(&labels);
    let empty: Vec<_> = sides.filter(|(side, _)| side.members.is_empty()).collect();
    if empty.len() > usize::from(options.filtered) {
        fail!(
            "{} has no members, so there is nothing to compare",
            empty[0].1
        );
    }
    let mut pairs = pairing::by_name(got, expected);
    pairing::drop_lone_extras(engine, [got, expected], &mut pairs);
    if let Some(path) = &options.order {
        pairing::sort_as_listed(engine, &mut pairs, path)?;
    } else if options.first && expected.order == MemberOrder::ByName && pairs.len() > 1 {
        engine.note(format!(
            "{} keeps no order, so --first goes by name and may not find what ran first; \
             --order FILE gives the order, a name to a line",
            labels[1]
        ));
    }
    Ok(pairs)
}

fn diff_members(
    engine: &Engine,
    log: &mut Log,
    pairs: &[Pair],
    options: &DiffOptions,
) -> Result<()> {
    let names: Vec<_> = pairs.iter().map(|pair| pair.name).collect();
    let criteria = criteria::assign(options.criteria, &options.overrides, &names)?;
    log.begin_table(&names, options.first);
    let settings = options.settings(options.criteria, log);
    let open = |own: &Engine, number: usize| OpenedPair::of(own, &pairs[number]);
    let compare = |own: &Engine, number: usize, opened: OpenedPair| {
        let criteria = criteria[number];
        opened.compare(
            own,
            Settings {
                criteria,
                share: settings.share.map(|it| it.counted_from(number)),
                ..settings
            },
        )
    };
    let mut compared = 0;
    let record = |number: usize, outcome: Result<PairOutcome>| {
        let outcome = outcome.unwrap_or_else(PairOutcome::unreadable);
        let is_last = options.first && outcome.differs();
        log.record(pairs[number].name, outcome)?;
        compared += 1;
        Ok(match is_last {
            true => Flow::Break(()),
            false => Flow::Continue(()),
        })
    };
    side_by_side(
        engine,
        pairs.len(),
        open,
        OpenedPair::is_small,
        compare,
        record,
    )?;
    pairs[compared..]
        .iter()
        .for_each(|pair| log.skip(pair.name));
    Ok(())
}

/// A member of EXPECTED that nothing matches is compared with its namesake, if that is free. It must
/// wait for the end to know.
fn diff_by_content(
    engine: &Engine,
    log: &mut Log,
    (pairs, got): (&[Pair], &Collection),
    options: &DiffOptions,
) -> Result<()> {
    let names: Vec<_> = pairs.iter().map(|pair| pair.name).collect();
    let criteria = criteria::assign(options.criteria, &options.overrides, &names)?;
    log.begin_table(&names, options.first);
    let mut candidates = Candidates::of(engine, &got.members)?;
    let mut found = Vec::new();
    for (pair, &criteria) in pairs.iter().zip(&criteria) {
        let settings = options.settings(criteria, log);
        let search = |expected| candidates.find(engine, expected, settings).transpose();
        found.push(pair.expected.and_then(search));
    }
    let members = got.members.iter().zip(&candidates.is_taken);
    let taken: HashSet<_> = members
        .filter(|it| *it.1)
        .map(|it| it.0.name.as_str())
        .collect();

    let mut outcomes = Vec::new();
    for ((pair, found), &criteria) in pairs.iter().zip(found).zip(&criteria) {
        let got = pair.got.filter(|_| !taken.contains(pair.name));
        let by_name = |expected| {
            let unpaired = Pair {
                got,
                expected,
                ..*pair
            };
            let outcome = engine.reading(|| {
                // An extra member may be one that could not be read.
                got.map(|member| member.load(engine)?.readable())
                    .transpose()?;
                OpenedPair::of(engine, &unpaired)?.compare(engine, options.settings(criteria, log))
            });
            (pair.name, outcome)
        };
        match found {
            Some(outcome) => {
                outcomes.push((pair.name, outcome));
                outcomes.extend(got.map(|_| by_name(None)));
            }
            None if got.or(pair.expected).is_some() => outcomes.push(by_name(pair.expected)),
            None => {}
        }
    }
    log.set_pairs(outcomes.len());
    let mut has_stopped = false;
    for (name, outcome) in outcomes {
        let outcome = outcome.unwrap_or_else(PairOutcome::unreadable);
        let is_last = options.first && outcome.differs();
        match has_stopped {
            true => log.skip(name),
            false => log.record(name, outcome)?,
        }
        has_stopped |= is_last;
    }
    Ok(())
}

/// A pair whose headers have been read.
enum OpenedPair {
    Both(Box<[Entry; 2]>),
    OneSide(Reason),
}

impl OpenedPair {
    fn of(engine: &Engine, pair: &Pair) -> Result<Self> {
        Ok(match (pair.got, pair.expected) {
            (Some(got), Some(expected)) => {
                let load = |member: &Member| member.load(engine)?.readable();
                Self::Both(Box::new([load(got)?, load(expected)?]))
            }
            // The other side has the file's members under their own names.
            (Some(lone), None) | (None, Some(lone))
                if lone.standing == Standing::Unreadable
                    && let Err(why) = lone.load(engine) =>
            {
                return Err(why);
            }
            (None, _) => Self::OneSide(Reason::Missing),
            (_, None) => Self::OneSide(Reason::Extra),
        })
    }

    fn compare(self, engine: &Engine, settings: Settings) -> Result<PairOutcome> {
        match self {
            Self::OneSide(reason) => Ok(PairOutcome::because(reason)),
            Self::Both(entries) => pair::compare(engine, *entries, settings),
        }
    }

    fn is_small(&self) -> bool {
        match self {
            Self::Both(entries) => entries.iter().all(Entry::is_small),
            Self::OneSide(_) => true,
        }
    }
}
