//! A histogram, a bin to a row.

use super::PlotArea;
use super::palette::{Map, painted};
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;
use crate::ops::summary::ValueSummary;
use crate::report::Console;
use crate::report::histogram::Histogram;
use crate::report::table::aligned;
use crate::report::words::rounded;

const MOST_ROWS: usize = 20;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// The lines of the histogram of a real tensor, which is read twice.
pub fn draw(
    engine: &Engine,
    console: &Console,
    tensor: &Tensor,
    room: PlotArea,
) -> Result<Vec<String>> {
    let ValueSummary {
        finite, nan, inf, ..
    } = ValueSummary::of(&engine.for_first_look(), tensor)?;
    let others = (nan + inf > 0).then(|| format!("not shown: nan {nan}, inf {inf}"));
    let Some(finite) = finite else {
        return Ok(others.into_iter().collect());
    };
    let histogram = Histogram::of(engine, tensor, finite, (room.rows - 1).min(MOST_ROWS))?;
    let Histogram {
        low,
        high,
        ref counts,
        whole_step,
    } = histogram;
    // Enough digits to tell neighbouring edges apart.
    let digits = ((low.abs().max(high.abs()) / (high - low))
        .log10()
        .clamp(0.0, 14.0) as usize
        + 3)
    .min(17);
    let edge = |bin: usize| {
        let share = bin as f64 / counts.len() as f64;
        rounded(low * (1.0 - share) + high * share, digits)
    };
    let row = |(bin, count): (usize, &usize)| match whole_step
        .map(|step| (low + bin as f64 * step, step))
    {
        Some((value, 1.0)) => [
            value.to_string(),
            String::new(),
            String::new(),
            count.to_string(),
        ],
        Some((first, step)) => [
            first.to_string(),
            "to".into(),
            (first + step - 1.0).to_string(),
            count.to_string(),
        ],
        None => [edge(bin), "to".into(), edge(bin + 1), count.to_string()],
    };
    let labels = aligned(
        &counts.iter().enumerate().map(row).collect::<Vec<_>>(),
        &[0, 2, 3],
    );
    let lengths = histogram.heights(
        8 * room
            .columns
            .saturating_sub(labels[0].len() + 2)
            .clamp(1, 100),
    );
    let bar = |eighths: usize| {
        painted(
            console,
            Map::Rising.colour(0.55),
            "█".repeat(eighths / 8) + EIGHTHS[eighths % 8],
        )
    };
    Ok(labels
        .iter()
        .zip(lengths)
        .map(|(label, eighths)| format!("{label} {}", bar(eighths)))
        .chain(others)
        .collect())
}
