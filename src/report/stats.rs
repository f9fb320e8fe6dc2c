//! `stats`.

use serde_json::json;

use super::histogram::{Histogram, MOST_BINS};
use super::words::{json_number, rounded, signature};
use super::{Console, Examine, Style, Survey};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::format::Entry;
use crate::ops::summary::{Summary, real};
use crate::phrases::shown;

const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

#[derive(Clone, Copy)]
pub struct Stats {
    pub json: bool,
}

pub struct Figures {
    signature: String,
    dtype: DType,
    count: usize,
    summary: Summary,
    histogram: Option<Histogram>,
}

impl Examine for Stats {
    type Finding = Figures;

    fn examine(&self, engine: &Engine, entry: Entry) -> Result<Figures> {
        let given = entry.value()?.tensor;
        // The histogram needs the range first, and so a second pass.
        let tensor = real(
            engine,
            if self.json {
                given.clone()
            } else {
                given.shared(engine, 2)
            },
        )?;
        let summary = Summary::of(engine, &tensor)?;
        let histogram = summary
            .finite
            .filter(|_| !self.json)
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

impl Survey for Stats {
    type Finding = Figures;

    fn record(&mut self, console: &mut Console, name: &str, figures: Figures) -> Result<()> {
        let Figures {
            dtype,
            summary:
                Summary {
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
        if self.json {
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
        console.line(format_args!(
            "{}  {}",
            console.styled(Style::Strong, shown(name)),
            console.styled(Style::Faint, figures.signature)
        ))?;
        match (finite, mean, std) {
            (Some(finite), Some(mean), Some(std)) => {
                let (min, max) = (finite.min.text(dtype), finite.max.text(dtype));
                console.line(format_args!(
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
