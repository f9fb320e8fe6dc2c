//! The report of `diff`, for a log and as JSON.

use serde_json::{Value, json};

use super::tally::{Peak, Tally};
use super::{Measured, Outcome, Reason};
use crate::error::Result;
use crate::layout::{count, unravel};
use crate::phrases::{counted, listed, shown};
use crate::report::words::{aligned, rounded};
use crate::report::{Console, Style};

impl Reason {
    fn name(self) -> &'static str {
        match self {
            Self::Values => "values",
            Self::Shape => "shape",
            Self::Dtype => "dtype",
            Self::Missing => "missing",
            Self::Extra => "extra",
        }
    }
}

pub fn json(name: &str, outcome: &Outcome) -> Value {
    let measured = outcome.measured.as_ref();
    let tally = measured.map(|measured| &measured.tally);
    json!({
        "name": name,
        "match": outcome.reason.is_none(),
        "reason": outcome.reason.map(Reason::name),
        "mismatches": tally.map(|tally| tally.mismatches),
        "max_abs": tally.map(|tally| tally.max_abs.value),
        "max_rel": tally.map(|tally| tally.max_rel.value),
        "worst_index": measured.and_then(|measured| Some(unravel(measured.tally.worst.first()?.at, &measured.shape).to_vec())),
        "cosine": tally.and_then(Tally::cosine),
        "hints": outcome.hints,
    })
}

/// What differs, in a few words.
fn headline(outcome: &Outcome) -> String {
    let [got, expected] = &outcome.signatures;
    match (outcome.reason, &outcome.measured) {
        (Some(Reason::Missing), _) => "only in EXPECTED".into(),
        (Some(Reason::Extra), _) => "only in GOT".into(),
        (Some(Reason::Values), Some(measured)) => measured.share(),
        (Some(_), _) => format!("got {got}, expected {expected}"),
        (None, _) => expected.clone(),
    }
}

/// A tolerance with two digits that is no less than `needed`.
fn sufficient(needed: f64) -> String {
    let unit = 10f64.powf(needed.log10().floor() - 1.0);
    let candidates = [needed, needed + unit / 2.0, needed + unit].map(|value| rounded(value, 2));
    // Exactly enough might not survive the rounding of `rtol * |expected|`.
    candidates
        .into_iter()
        .find(|text| {
            text.parse::<f64>()
                .is_ok_and(|value| value > needed * (1.0 + 1e-12))
        })
        .unwrap_or("inf".into())
}

impl Measured {
    fn share(&self) -> String {
        let (differing, all) = (self.tally.mismatches, count(&self.shape));
        let percent = rounded(100.0 * differing as f64 / all as f64, 3);
        format!(
            "{differing} of {} {} ({percent}%)",
            counted(all, "value"),
            if differing == 1 { "differs" } else { "differ" }
        )
    }

    fn index(&self, at: usize) -> String {
        listed(&unravel(at, &self.shape))
    }

    /// The largest errors and the cosine, where they say anything.
    fn errors(&self, with_places: bool) -> Vec<String> {
        let peak = |label, Peak { value, at }| {
            let place = if with_places {
                format!(" at {}", self.index(at))
            } else {
                String::new()
            };
            (value > 0.0).then(|| format!("max {label} {}{place}", rounded(value, 3)))
        };
        let cosine = self
            .tally
            .cosine()
            .filter(|_| self.tally.max_abs.value > 0.0)
            .map(|cosine| format!("cosine {cosine:.6}"));
        [
            peak("abs", self.tally.max_abs),
            peak("rel", self.tally.max_rel),
            cosine,
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    fn details(&self) -> Vec<String> {
        let (tally, errors) = (&self.tally, self.errors(true));
        let mut lines = Vec::from_iter((!errors.is_empty()).then(|| errors.join(", ")));
        if tally.mismatches == 0 {
            return lines;
        }
        let mut rows = vec![["index", "got", "expected", "error"].map(String::from)];
        rows.extend(tally.worst.iter().map(|place| {
            let error = if place.abs.is_finite() {
                rounded(place.abs, 3)
            } else {
                "-".into()
            };
            [
                self.index(place.at),
                place.got.text(self.dtypes[0]),
                place.expected.text(self.dtypes[1]),
                error,
            ]
        }));
        lines.extend(
            aligned(&rows, &[1, 2, 3])
                .into_iter()
                .map(|row| format!("  {row}")),
        );
        if tally.mismatches > 1 && tally.shared_index.iter().any(Option::is_some) {
            let slice: Vec<_> = tally
                .shared_index
                .iter()
                .map(|at| at.map_or(":".into(), |at| at.to_string()))
                .collect();
            lines.push(format!("all in {}", listed(&slice)));
        }
        let rtol = if tally.off_zero {
            String::new()
        } else {
            format!(" or --rtol {}", sufficient(tally.max_rel.value))
        };
        lines.push(match tally.not_finite {
            0 if tally.max_abs.value == f64::MAX => {
                "no tolerance would pass: a difference overflows float64".into()
            }
            0 => format!(
                "would pass with --atol {}{rtol}",
                sufficient(tally.max_abs.value)
            ),
            places => format!(
                "no tolerance would pass: NaN or infinity differs in {}",
                counted(places, "place")
            ),
        });
        lines
    }
}

fn status(console: &Console, outcome: &Outcome, width: usize) -> String {
    match outcome.reason {
        None => console.styled(Style::Good, format_args!("{:width$}", "ok")),
        Some(reason) => console.styled(Style::Bad, format_args!("{:width$}", reason.name())),
    }
}

fn explain(console: &mut Console, outcome: &Outcome, with_details: bool) -> Result<()> {
    if let Some(measured) = outcome.measured.as_ref().filter(|_| with_details) {
        if outcome.reason == Some(Reason::Dtype) {
            console.line(format_args!("  {}", measured.share()))?;
        }
        measured
            .details()
            .iter()
            .try_for_each(|line| console.line(format_args!("  {line}")))?;
    }
    outcome
        .remarks
        .iter()
        .try_for_each(|remark| console.line(format_args!("  {remark}")))?;
    outcome.hints.iter().try_for_each(|hint| {
        console.line(format_args!(
            "  {} {hint}",
            console.styled(Style::Strong, "hint:")
        ))
    })
}

pub fn single(console: &mut Console, outcome: &Outcome) -> Result<()> {
    console.line(format_args!(
        "{}: {}",
        status(console, outcome, 0),
        headline(outcome)
    ))?;
    explain(console, outcome, true)
}

/// A line for each member as it is compared, and a closing count.
pub struct Table {
    name_width: usize,
    members: usize,
    reasons: Vec<Option<Reason>>,
}

impl Table {
    pub fn new<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let members = names.len();
        Self {
            name_width: names
                .map(|name| shown(name).chars().count())
                .max()
                .unwrap_or(0)
                .min(200),
            members,
            reasons: Vec::new(),
        }
    }

    pub fn row(
        &mut self,
        console: &mut Console,
        name: &str,
        outcome: &Outcome,
        with_details: bool,
    ) -> Result<()> {
        self.reasons.push(outcome.reason);
        let with_details = with_details && outcome.reason.is_some();
        let errors = outcome
            .measured
            .iter()
            .filter(|_| !with_details)
            .flat_map(|measured| measured.errors(false));
        let summary: Vec<_> = [headline(outcome)].into_iter().chain(errors).collect();
        console.line(format_args!(
            "{}  {:width$}  {}",
            status(console, outcome, 7),
            shown(name),
            summary.join(", "),
            width = self.name_width
        ))?;
        explain(console, outcome, with_details)?;
        console.flush()
    }

    pub fn close(self, console: &mut Console) -> Result<()> {
        let of = |wanted: &[Option<Reason>]| {
            self.reasons
                .iter()
                .filter(|reason| wanted.contains(reason))
                .count()
        };
        let counts = [
            (
                of(&[
                    Some(Reason::Values),
                    Some(Reason::Shape),
                    Some(Reason::Dtype),
                ]),
                "different",
            ),
            (of(&[Some(Reason::Missing)]), "missing"),
            (of(&[Some(Reason::Extra)]), "extra"),
            (self.members - self.reasons.len(), "not compared"),
        ];
        let others: String = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, label)| format!(", {count} {label}"))
            .collect();
        console.line(console.styled(
            Style::Strong,
            format_args!(
                "{}: {} ok{others}",
                counted(self.members, "tensor"),
                of(&[None])
            ),
        ))
    }
}
