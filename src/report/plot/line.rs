//! A line in Braille dots. Each column of dots spans the least to the greatest of the values that
//! fall in it.

use super::PlotArea;
use super::axes::Ends;
use super::grid::{Cell, Grid};
use super::palette::{
    INFINITE, INFINITE_MARK, Map, NAN, NAN_MARK, horizontal_axis, legend, painted, with_footer,
};
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;
use crate::kernel::extreme::share;
use crate::report::Console;
use crate::report::words::rounded;

const TALLEST: usize = 20;
/// The widest label, as in `-1.234e-100`, with its tick.
const MARGIN: usize = 13;
/// The bit of each dot of a character, by row from the top and by column.
const DOTS: [[u8; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];

/// The lines of the graph of a real tensor of rank 1, with its axes.
pub fn draw(
    engine: &Engine,
    console: &Console,
    tensor: &Tensor,
    ends: &Ends,
    room: PlotArea,
) -> Result<Vec<String>> {
    let (len, rows) = (tensor.count(), (room.rows - 3).min(TALLEST));
    let columns = (room.columns - MARGIN).min(len.saturating_mul(8));
    let grid = Grid::of(engine, tensor, [1, len, 1], 1, 2 * columns)?;
    let all = Cell::total(&grid.cells);
    let height_of = |value: f64| (1.0 - share(value, all.min, all.max)) * (4 * rows - 1) as f64;
    let x_of = |cell: usize| cell * (2 * columns - 1) / (grid.columns - 1).max(1);
    let (mut canvas, mut axis) = (
        vec![vec![0u8; columns]; rows],
        vec!["─".to_owned(); columns],
    );
    let mut stroke = |x: usize, from: f64, to: f64| {
        for y in from.min(to).round() as usize..=from.max(to).round() as usize {
            canvas[y / 4][x / 2] |= DOTS[y % 4][x % 2];
        }
    };
    for (number, cell) in grid
        .cells
        .iter()
        .enumerate()
        .filter(|(_, cell)| cell.has_finite())
    {
        stroke(x_of(number), height_of(cell.min), height_of(cell.max));
        let Some(next) = grid.cells.get(number + 1).filter(|next| next.has_finite()) else {
            continue;
        };
        // The nearest ends of the two spans are joined.
        let from = next.mean().clamp(cell.min, cell.max);
        let (from, to, steps) = (
            height_of(from),
            height_of(from.max(next.min).min(next.max)),
            x_of(number + 1) - x_of(number),
        );
        let between = |step: usize| from + (to - from) * step as f64 / steps as f64;
        (0..steps)
            .filter(|_| from.is_finite())
            .for_each(|step| stroke(x_of(number) + step + 1, between(step), between(step + 1)));
    }
    for (colour, mark, present) in [
        (
            INFINITE,
            INFINITE_MARK,
            (|cell| cell.inf > 0) as fn(&Cell) -> bool,
        ),
        (NAN, NAN_MARK, |cell| cell.nan > 0),
    ] {
        let marked = grid
            .cells
            .iter()
            .enumerate()
            .filter(|(_, cell)| present(cell));
        marked.for_each(|(number, _)| axis[x_of(number) / 2] = painted(console, colour, mark));
    }
    let label = |row: usize| {
        let level = row as f64 / (rows - 1) as f64;
        let is_labelled = all.has_finite()
            && (row == rows / 2 || (all.min < all.max && (row == 0 || row + 1 == rows)));
        if is_labelled {
            rounded(all.max * (1.0 - level) + all.min * level, 4)
        } else {
            String::new()
        }
    };
    let margin = (0..rows).map(|row| label(row).len()).max().unwrap_or(0);
    let dots = |row: &[u8]| {
        row.iter()
            .map(|&bits| {
                char::from_u32(0x2800 + u32::from(bits))
                    .filter(|_| bits > 0)
                    .unwrap_or(' ')
            })
            .collect::<String>()
    };
    let picture = canvas.iter().enumerate().map(|(row, bits)| {
        let tick = if label(row).is_empty() { '│' } else { '┤' };
        format!(
            "{:>margin$} {tick}{}",
            label(row),
            painted(console, Map::Rising.colour(0.55), dots(bits).trim_end())
        )
    });
    let below = [
        Some(format!("└{}", axis.concat())),
        Some(format!(" {}", horizontal_axis(ends, columns))),
        legend(console, all, |sign| sign),
    ];
    Ok(with_footer(picture.collect(), margin, below))
}
