//! Telling the outcomes as they come: as text or JSON on the console, and in the JUnit report.

use std::time::{Duration, Instant};

use unicode_width::UnicodeWidthStr;

use super::outcome::{Outcome, Reason};
use crate::engine::Engine;
use crate::error::Result;
use crate::os;
use crate::phrases::{counted, shown};
use crate::report::junit::Status;
use crate::report::{Console, Reporting, Style, Verdict};

/// No name pads the others further.
const WIDEST_NAME: usize = 200;
/// Rows that come faster than this are written together.
const BRIEF: Duration = Duration::from_millis(2);

/// The text form of a comparison of collections: a row for each pair, and a closing count.
struct Table {
    name_width: usize,
    pairs: usize,
    /// Whether a row that differs is followed by its details.
    with_details: bool,
}

pub struct Log<'a> {
    engine: &'a Engine,
    console: &'a mut Console,
    reporting: &'a mut Reporting,
    table: Option<Table>,
    reasons: Vec<Option<Reason>>,
    flushed: Instant,
}

impl<'a> Log<'a> {
    pub fn new(engine: &'a Engine, console: &'a mut Console, reporting: &'a mut Reporting) -> Self {
        Self {
            engine,
            console,
            reporting,
            table: None,
            reasons: Vec::new(),
            flushed: Instant::now(),
        }
    }

    /// Whether anyone will read why a pair differs.
    pub fn wants_causes(&self) -> bool {
        self.console.is_heard() || self.reporting.junit.is_some()
    }

    /// Says that outcomes will follow for these members, or the first few of them.
    pub fn begin_table(&mut self, names: &[&str], with_details: bool) {
        let widths = names.iter().map(|name| shown(name).width());
        self.table = Some(Table {
            name_width: widths.max().unwrap_or(0).min(WIDEST_NAME),
            pairs: names.len(),
            with_details,
        });
    }

    /// Says how many outcomes there will be in all, where that was not known at first.
    pub fn set_pairs(&mut self, pairs: usize) {
        self.table.iter_mut().for_each(|table| table.pairs = pairs);
    }

    /// Records an outcome that is no pair of members, and so was not counted in advance.
    pub fn record_extra(&mut self, name: &str, outcome: &Outcome) -> Result<()> {
        self.table.iter_mut().for_each(|table| table.pairs += 1);
        self.record(name, outcome)
    }

    pub fn record(&mut self, name: &str, outcome: &Outcome) -> Result<()> {
        self.reasons.push(outcome.reason);
        let is_unreadable = outcome.reason == Some(Reason::Unreadable);
        if is_unreadable || !outcome.notes.is_empty() {
            self.console.flush()?;
        }
        for note in &outcome.notes {
            self.engine.note(format!("{}: {note}", shown(name)));
        }
        if let Some(junit) = &mut self.reporting.junit {
            junit.add(name, junit_status(outcome));
        }
        if is_unreadable {
            os::say("error", &outcome.headline());
        }
        if outcome.reason.is_none() && self.reporting.failures_only {
            return Ok(());
        }
        if self.reporting.json {
            self.console.json(&outcome.json(name))?;
        } else if !is_unreadable {
            self.write_text(name, outcome)?;
        }
        if outcome.reason.is_none() && self.flushed.elapsed() < BRIEF {
            return Ok(());
        }
        self.flushed = Instant::now();
        self.console.flush()
    }

    /// For a pair that `--first` did not reach.
    pub fn skip(&mut self, name: &str) {
        if let Some(junit) = &mut self.reporting.junit {
            junit.add(name, Status::Skipped("an earlier pair differs"));
        }
    }

    fn write_text(&mut self, name: &str, outcome: &Outcome) -> Result<()> {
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
            (outcome.one_line(), Vec::new())
        };
        console.line(format_args!("{lead} {headline}"))?;
        for line in details.iter().chain(&outcome.remarks) {
            console.line(format_args!("  {line}"))?;
        }
        for hint in &outcome.hints {
            let label = console.styled(Style::Strong, "hint:");
            console.line(format_args!("  {label} {hint}"))?;
        }
        Ok(())
    }

    /// Closes the table, and gives the worst verdict of any pair.
    pub fn finish(self) -> Result<Verdict> {
        let count = |wanted: &[Option<Reason>]| {
            let reasons = self.reasons.iter();
            reasons.filter(|reason| wanted.contains(reason)).count()
        };
        let unreadable = count(&[Some(Reason::Unreadable)]);
        let matching = count(&[None]);
        if let Some(Table { pairs, .. }) = self.table.filter(|_| !self.reporting.json) {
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
            self.console
                .line(self.console.styled(Style::Strong, line))?;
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

fn junit_status(outcome: &Outcome) -> Status {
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
