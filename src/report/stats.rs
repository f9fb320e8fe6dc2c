//! `stats`: the range, moments and counts of each tensor, as a paragraph, a row of a table or a JSON
//! object.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;

use super::histogram::{Histogram, MOST_BINS};
use super::table::TextTable;
use super::words::{json_number, rounded, signature};
use super::{Console, Examine, Style, Survey, Verdict};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::format::{Contents, Entry, Input};
use crate::ops::summary::{ValueSummary, real};
use crate::phrases::shown;

const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

const HEADINGS: [&str; 9] = ["", "", "min", "max", "mean", "std", "nan", "inf", "zeros"];

/// How `stats` shows its figures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StatsForm {
    Json,
    /// A few lines for each tensor, with a histogram.
    Paragraphs,
    Table,
    /// Paragraphs for an input that is one tensor.
    TableForCollections,
}

/// The examiner of `stats`. It reads a tensor once, or twice where a histogram is shown.
pub struct Stats {
    form: StatsForm,
    /// Whether the present input is told in paragraphs, and so needs histograms.
    in_paragraphs: AtomicBool,
}

/// Tells what a [`Stats`] finds. The rows of a table wait, so that their columns line up.
pub struct StatsReport<'a> {
    stats: &'a Stats,
    /// The rows that have not been shown yet, under [`HEADINGS`].
    rows: TextTable,
}

impl Stats {
    /// An examiner that measures what `form` shows.
    pub fn new(form: StatsForm) -> Self {
        let in_paragraphs = false.into();
        Self {
            form,
            in_paragraphs,
        }
    }

    /// The survey that belongs to this examiner, and tells it which inputs need histograms.
    pub fn report(&self) -> StatsReport<'_> {
        StatsReport {
            stats: self,
            rows: TextTable::new(HEADINGS.len(), &[2, 3, 4, 5, 6, 7, 8]),
        }
    }
}

/// What `stats` has measured of one tensor.
pub struct Figures {
    signature: String,
    dtype: DType,
    count: usize,
    summary: ValueSummary,
    histogram: Option<Histogram>,
}

impl Examine for Stats {
    type Finding = Figures;

    fn needs_numbers(&self) -> bool {
        true
    }

    fn examine(&self, engine: &Engine, entry: Entry) -> Result<Figures> {
        let (given, is_drawn) = (entry.array()?.tensor, self.in_paragraphs.load(Relaxed));
        // The histogram needs the range first, and so a second pass.
        let tensor = real(engine, given.clone())?;
        let summary = match is_drawn {
            true => ValueSummary::of(&engine.for_first_look(), &tensor)?,
            false => ValueSummary::of(engine, &tensor)?,
        };
        let histogram = summary
            .finite
            .filter(|_| is_drawn)
            .map(|finite| Histogram::of(engine, &tensor, finite, MOST_BINS))
            .transpose()?;
        Ok(Figures {
            signature: signature(&given),
            dtype: tensor.dtype(),
            count: tensor.count(),
            summary,
            histogram,
        })
    }
}

impl StatsReport<'_> {
    fn add_row(&mut self, name: &str, figures: &Figures) {
        if self.rows.rows() == 0 {
            self.rows.extend(&HEADINGS);
        }
        let ValueSummary {
            finite,
            nan,
            inf,
            zeros,
        } = figures.summary;
        let [min, max, mean, std] = finite.map_or(["-"; 4].map(String::from), |it| {
            [
                it.min.real(),
                it.max.real(),
                it.moments.mean,
                it.moments.variance().sqrt(),
            ]
            .map(|figure| rounded(figure, 4))
        });
        let [nan, inf, zeros] = [nan, inf, zeros].map(|count| count.to_string());
        self.rows.extend(&[
            &*shown(name),
            &figures.signature,
            &min,
            &max,
            &mean,
            &std,
            &nan,
            &inf,
            &zeros,
        ]);
    }

    fn show_rows(&mut self, console: &mut Console) -> Result<()> {
        self.rows.take().show(console, 2)
    }
}

impl Survey for StatsReport<'_> {
    type Finding = Figures;

    fn begin(&mut self, console: &mut Console, input: &Input) -> Result<()> {
        let in_paragraphs = match self.stats.form {
            StatsForm::TableForCollections => matches!(input.contents, Contents::Single(_)),
            form => form == StatsForm::Paragraphs,
        };
        self.stats.in_paragraphs.store(in_paragraphs, Relaxed);
        if in_paragraphs {
            self.show_rows(console)
        } else {
            Ok(())
        }
    }

    fn finish(&mut self, console: &mut Console) -> Result<Verdict> {
        self.show_rows(console).map(|()| Verdict::Fine)
    }

    fn record(&mut self, console: &mut Console, name: &str, figures: Figures) -> Result<()> {
        let Figures {
            dtype,
            summary:
                ValueSummary {
                    finite,
                    nan,
                    inf,
                    zeros,
                },
            ..
        } = figures;
        let (mean, std) = finite
            .map(|finite| (finite.moments.mean, finite.moments.variance().sqrt()))
            .unzip();
        if self.stats.form == StatsForm::Json {
            let (min, max) = finite
                .map(|finite| {
                    (
                        json_number(finite.min, dtype),
                        json_number(finite.max, dtype),
                    )
                })
                .unzip();
            return console.json(&json!({
                "name": name, "count": figures.count, "min": min, "max": max, "mean": mean, "std": std,
                "nan": nan, "inf": inf, "zeros": zeros,
            }));
        }
        if !self.stats.in_paragraphs.load(Relaxed) {
            self.add_row(name, &figures);
            return Ok(());
        }
        console.line(format_args!(
            "{}  {}",
            console.styled(Style::Strong, shown(name)),
            console.styled(Style::Faint, figures.signature)
        ))?;
        match (finite, mean, std) {
            (Some(finite), Some(mean), Some(std)) => {
                let (min, max) = (finite.min.text(dtype), finite.max.text(dtype));
                console.wrapped_line(&format!(
                    "  min {min}  max {max}  mean {}  std {}",
                    rounded(mean, 6),
                    rounded(std, 6)
                ))?;
            }
            _ => console.line("  no finite values")?,
        }
        let alarming = |label, count| {
            if count == 0 {
                format!("{label} 0")
            } else {
                console.styled(Style::Bad, format_args!("{label} {count}"))
            }
        };
        console.line(format_args!(
            "  {}  {}  zeros {zeros}",
            alarming("nan", nan),
            alarming("inf", inf)
        ))?;
        figures.histogram.map_or(Ok(()), |histogram| {
            let bars: String = histogram
                .heights(BARS.len() - 1)
                .map(|height| BARS[height])
                .collect();
            console.line(format_args!(
                "  {} {bars} {}",
                rounded(histogram.low, 4),
                rounded(histogram.high, 4)
            ))
        })
    }
}
