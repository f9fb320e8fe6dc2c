//! Telling the outcomes as they come: as text or JSON on the console, and in the reports that go to files.
//! Under `--worst`, and where a table would not fit the terminal, the few that are told wait for the end.

use std::time::{Duration, Instant};

use unicode_width::UnicodeWidthStr;

use super::outcome::{PairOutcome, Reason};
use super::tolerances::Suggestions;
use crate::engine::Engine;
use crate::error::Result;
use crate::os;
use crate::phrases::{counted, shown};
use crate::report::junit::Status;
use crate::report::{Console, Reporting, Style, Verdict};

/// No name pads the others further.
const WIDEST_NAME: usize = 200;
/// The lines of a terminal that a pair may take: its name, its figures and a hint, which may wrap.
const LINES_OF_PAIR: usize = 5;
/// Rows that come faster than this are written together.
const BRIEF: Duration = Duration::from_millis(2);

/// Which pairs of a comparison are told. The count and the verdict are always of all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PairsShown {
    All,
    /// So many of those that are farthest apart, the worst first.
    Worst(usize),
    /// All, unless there are more than a terminal has rows; then as many of the worst as fit it.
    Screenful {
        rows: usize,
    },
}

/// The text form of a comparison of collections: a row for each pair, and a closing count.
struct PairTable {
    name_width: usize,
    pairs: usize,
    /// Whether a row that differs is followed by its details.
    with_details: bool,
}

/// Takes the outcomes of one comparison in order, tells them, and keeps the count.
pub struct Log<'a> {
    engine: &'a Engine,
    console: &'a mut Console,
    reporting: &'a mut Reporting,
    table: Option<PairTable>,
    reasons: Vec<Option<Reason>>,
    flushed: Instant,
    shown: PairsShown,
    /// How many outcomes are told, once it is known that not all will be.
    most_told: Option<usize>,
    /// The worst of the outcomes so far, worst first.
    worst: Vec<(String, PairOutcome)>,
    suggestions: Option<&'a mut Suggestions>,
}

impl<'a> Log<'a> {
    /// A log of nothing yet. The JUnit report and `suggestions` get every outcome, shown or not.
    pub fn new(
        engine: &'a Engine,
        console: &'a mut Console,
        reporting: &'a mut Reporting,
        shown: PairsShown,
        suggestions: Option<&'a mut Suggestions>,
    ) -> Self {
        Self {
            engine,
            console,
            reporting,
            table: None,
            reasons: Vec::new(),
            flushed: Instant::now(),
            shown,
            most_told: match shown {
                PairsShown::Worst(count) => Some(count),
                PairsShown::All | PairsShown::Screenful { .. } => None,
            },
            worst: Vec::new(),
            suggestions,
        }
    }

    /// Whether anyone will read why a pair differs.
    pub fn wants_causes(&self) -> bool {
        self.console.is_heard() || self.reporting.junit.is_some()
    }

    /// Says that outcomes will follow for these members, or the first few of them.
    pub fn begin_table(&mut self, names: &[&str], with_details: bool) {
        if let PairsShown::Screenful { rows } = self.shown
            && names.len() > rows
        {
            self.most_told = Some((rows / LINES_OF_PAIR).max(1));
        }
        self.table = Some(PairTable {
            name_width: name_width(names),
            pairs: names.len(),
            with_details,
        });
    }

    /// Says how many outcomes there will be in all, where that was not known at first.
    pub fn set_pairs(&mut self, pairs: usize) {
        self.table.iter_mut().for_each(|table| table.pairs = pairs);
    }

    /// Records an outcome that is no pair of members, and so was not counted in advance.
    pub fn record_extra(&mut self, name: &str, outcome: PairOutcome) -> Result<()> {
        self.table.iter_mut().for_each(|table| table.pairs += 1);
        self.record(name, outcome)
    }

    /// Takes the outcome of one pair.
    pub fn record(&mut self, name: &str, outcome: PairOutcome) -> Result<()> {
        self.reasons.push(outcome.reason);
        let is_unreadable = outcome.reason == Some(Reason::Unreadable);
        if is_unreadable || !outcome.notes.is_empty() {
            self.console.flush()?;
        }
        for note in &outcome.notes {
            self.engine.note(format!("{}: {note}", shown(name)));
        }
        if let Some(junit) = &mut self.reporting.junit {
            junit.add(name, junit_status(&outcome));
        }
        if let Some(suggestions) = &mut self.suggestions {
            suggestions.add(self.table.as_ref().map(|_| name), &outcome);
        }
        if is_unreadable {
            os::say("error", &outcome.headline());
        }
        if outcome.reason.is_none() && self.reporting.failures_only {
            return Ok(());
        }
        let Some(most) = self.most_told.filter(|_| !is_unreadable) else {
            return self.tell(name, &outcome);
        };
        let key = |outcome: &PairOutcome| (outcome.badness(), outcome.differs());
        let rank = self.worst.partition_point(|it| key(&it.1) >= key(&outcome));
        self.worst.insert(rank, (name.into(), outcome));
        self.worst.truncate(most);
        Ok(())
    }

    fn tell(&mut self, name: &str, outcome: &PairOutcome) -> Result<()> {
        if let Some(markdown) = &mut self.reporting.markdown {
            markdown.add(
                name,
                outcome.reason.map(Reason::name),
                &outcome.one_line(true),
            );
        }
        if self.reporting.json {
            self.console.json(&outcome.json(name))?;
        } else if outcome.reason != Some(Reason::Unreadable) {
            self.write_text(name, outcome)?;
        }
        if outcome.reason.is_none() && self.flushed.elapsed() < BRIEF {
            return Ok(());
        }
        self.flushed = Instant::now();
        self.console.flush()
    }

    /// Records a pair that `--first` did not reach.
    pub fn skip(&mut self, name: &str) {
        if let Some(junit) = &mut self.reporting.junit {
            junit.add(name, Status::Skipped("an earlier pair differs"));
        }
    }

    fn write_text(&mut self, name: &str, outcome: &PairOutcome) -> Result<()> {
        let console = &mut *self.console;
        let (style, status) = match outcome.reason {
            None => (Style::Good, "ok"),
            Some(reason) => (Style::Bad, reason.name()),
        };
        let (lead, with_details) = match &self.table {
            None => (format!("{}:", console.styled(style, status)), true),
            Some(table) => {
                let status = console.styled(style, format_args!("{status:7}"));
                let (name, width) = (shown(name), table.name_width);
                let lead = format!(
                    "{status}  {name}{} ",
                    " ".repeat(width.saturating_sub(name.width()))
                );
                (lead, table.with_details && outcome.reason.is_some())
            }
        };
        let (headline, details) = if with_details {
            (outcome.headline(), outcome.details())
        } else {
            (outcome.one_line(self.most_told.is_some()), Vec::new())
        };
        match self.table {
            Some(_) => console.row(&lead, &headline)?,
            None => console.wrapped_line(&format!("{lead} {headline}"))?,
        }
        for line in details.iter().chain(&outcome.remarks) {
            console.wrapped_line(&format!("  {line}"))?;
        }
        for hint in &outcome.hints {
            let label = console.styled(Style::Strong, "hint:");
            console.wrapped_line(&format!("  {label} {hint}"))?;
        }
        Ok(())
    }

    /// Closes the table, and gives the worst verdict of any pair.
    pub fn finish(mut self) -> Result<Verdict> {
        let worst = std::mem::take(&mut self.worst);
        if let Some(table) = &mut self.table {
            table.name_width = name_width(&Vec::from_iter(worst.iter().map(|it| &*it.0)));
        }
        worst
            .iter()
            .try_for_each(|(name, outcome)| self.tell(name, outcome))?;
        let count = |wanted: &[Option<Reason>]| {
            let reasons = self.reasons.iter();
            reasons.filter(|reason| wanted.contains(reason)).count()
        };
        let unreadable = count(&[Some(Reason::Unreadable)]);
        let matching = count(&[None]);
        if let Some(PairTable { pairs, .. }) = self.table {
            let different = [
                Reason::Values,
                Reason::Shape,
                Reason::Dtype,
                Reason::Columns,
                Reason::Labels,
            ];
            let counts = [
                (count(&different.map(Some)), "different"),
                (count(&[Some(Reason::Missing)]), "missing"),
                (count(&[Some(Reason::Extra)]), "extra"),
                (pairs + unreadable - self.reasons.len(), "not compared"),
            ];
            let mut line = format!("{}: {matching} ok", counted(pairs, "tensor"));
            for (count, label) in counts.into_iter().filter(|(count, _)| *count > 0) {
                line += &format!(", {count} {label}");
            }
            self.reporting
                .markdown
                .iter_mut()
                .for_each(|it| it.conclude(&line));
            if matches!(self.shown, PairsShown::Screenful { .. }) && !worst.is_empty() {
                line += "; above are the worst, and --all shows all";
            }
            if !self.reporting.json {
                self.console
                    .wrapped_line(&self.console.styled(Style::Strong, line))?;
            }
        }
        self.console.flush()?;
        Ok(if unreadable > 0 {
            Verdict::Trouble
        } else if matching < self.reasons.len() {
            Verdict::Found
        } else {
            Verdict::Fine
        })
    }
}

fn name_width(names: &[&str]) -> usize {
    let widths = names.iter().map(|name| shown(name).width());
    widths.max().unwrap_or(0).min(WIDEST_NAME)
}

fn junit_status(outcome: &PairOutcome) -> Status {
    match outcome.reason {
        None => Status::Passed,
        Some(Reason::Unreadable) => Status::Error(outcome.headline()),
        Some(reason) => {
            let mut details = outcome.details();
            details.extend(outcome.remarks.iter().cloned());
            details.extend(outcome.hints.iter().map(|hint| format!("hint: {hint}")));
            Status::Failed {
                kind: reason.name(),
                message: outcome.headline(),
                details,
            }
        }
    }
}
