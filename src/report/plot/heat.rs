//! Heat maps and colour images.

use super::PlotArea;
use super::axes::Ends;
use super::grid::{Cell, Grid};
use super::palette::{
    INFINITE, INFINITE_MARK, Map, NAN, NAN_MARK, Rgb, horizontal_axis, legend, painted, pixels,
    with_footer,
};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;
use crate::kernel::extreme::share;
use crate::report::Console;
use crate::report::words::rounded;

/// A small array is enlarged up to this many pixels for each element.
const LARGEST_ZOOM: f64 = 6.0;
/// A thin array is stretched to this many pixels, or as many as it has elements.
const THINNEST: usize = 16;
const SCALE_WIDTH: usize = 28;

/// The lines of the picture of a real tensor of shape `[H, W]`, `[H, W, 1]` or `[H, W, 3]`, with its scale.
pub fn draw(
    engine: &Engine,
    console: &Console,
    tensor: &Tensor,
    [down, across]: &[Ends; 2],
    room: PlotArea,
) -> Result<Vec<String>> {
    let (height, width, channels) = (
        tensor.shape()[0],
        tensor.shape()[1],
        tensor.shape().get(2).copied().unwrap_or(1),
    );
    let margin = down
        .iter()
        .map(|it| it.chars().count())
        .max()
        .unwrap_or(0)
        .min(room.columns / 2);
    // A character is two pixels tall. Three rows go to the axis, the scale and the legend.
    let most = [2 * (room.rows - 3), room.columns - margin - 1];
    let zoom = (most[0] as f64 / height as f64)
        .min(most[1] as f64 / width as f64)
        .min(LARGEST_ZOOM);
    let zoom = if zoom >= 1.0 { zoom.floor() } else { zoom };
    let side = |len: usize, most: usize| {
        ((len as f64 * zoom).round() as usize)
            .max(THINNEST.min(2 * len))
            .min(most)
    };
    let (tall, wide) = (side(height, most[0]), side(width, most[1]));
    let lines = tall.div_ceil(2);
    let tall = if console.colour { tall } else { lines };
    let grid = Grid::of(engine, tensor, [height, width, channels], tall, wide)?;
    let scale = ColourScale::of(&grid, tensor.dtype(), channels);
    let pixel = |row: usize, column: usize| {
        scale.look(grid.at(row * grid.rows / tall, column * grid.columns / wide))
    };
    let character = |line: usize, column: usize| match console.colour {
        true => pixels(
            pixel(2 * line, column).0,
            (2 * line + 1 < tall).then(|| pixel(2 * line + 1, column).0),
        ),
        false => pixel(line, column).1.to_string(),
    };
    let label = |line: usize| match line {
        0 => down[0].clone(),
        _ if line + 1 == lines && height > 1 => down[1].clone(),
        _ => String::new(),
    };
    let picture = (0..lines).map(|line| {
        format!(
            "{:>margin$} {}",
            label(line),
            (0..wide)
                .map(|column| character(line, column))
                .collect::<String>()
        )
    });
    let below = [
        Some(horizontal_axis(across, wide)),
        scale.caption(console, most[1]),
        legend(console, scale.all, |sign| {
            if console.colour { '█' } else { sign }
        }),
    ];
    Ok(with_footer(picture.collect(), margin, below))
}

struct ColourScale {
    all: Cell,
    low: f64,
    high: f64,
    /// `None` for a colour image.
    map: Option<Map>,
    /// The range of the cells' means.
    usual: (f64, f64),
}

impl ColourScale {
    fn of(grid: &Grid, dtype: DType, channels: usize) -> Self {
        let all = Cell::total(&grid.cells);
        let reach = all.max.max(-all.min);
        let (low, high, map) = match channels {
            3 if dtype == DType::U8 => (0.0, 255.0, None),
            3 => (all.min, all.max, None),
            _ if all.min < 0.0 && all.max > 0.0 => (-reach, reach, Some(Map::Diverging)),
            _ => (all.min, all.max, Some(Map::Rising)),
        };
        let means = grid.cells.iter().map(|cell| cell.mean());
        Self {
            all,
            low,
            high,
            map,
            usual: (
                means.clone().fold(f64::INFINITY, f64::min),
                means.fold(f64::NEG_INFINITY, f64::max),
            ),
        }
    }

    /// The colour of a pixel, and the character that stands for it.
    fn look(&self, cells: &[Cell]) -> (Rgb, char) {
        let level = |value: f64| share(value, self.low, self.high);
        let together = Cell::total(cells);
        match self.map {
            _ if together.nan > 0 => (NAN, NAN_MARK),
            _ if together.inf > 0 => (INFINITE, INFINITE_MARK),
            Some(map) => {
                let level = level(together.farthest_from(if map == Map::Diverging {
                    0.0
                } else {
                    self.all.mean()
                }));
                (map.colour(level), map.shade(level))
            }
            None => {
                // Extremes would make a photograph all noise, so only those far outside every mean
                // are kept.
                let (least, most) = self.usual;
                let levels = [0, 1, 2].map(|channel| {
                    let extreme = cells[channel].farthest_from(self.all.mean());
                    level(
                        if (extreme - self.all.mean()).abs() > 2.0 * (most - least) {
                            extreme
                        } else {
                            cells[channel].mean()
                        },
                    )
                });
                (
                    levels.map(|level| (level * 255.0).round() as u8),
                    Map::Rising.shade(levels.iter().sum::<f64>() / 3.0),
                )
            }
        }
    }

    fn caption(&self, console: &Console, columns: usize) -> Option<String> {
        let (low, high) = (rounded(self.low, 4), rounded(self.high, 4));
        let width = columns
            .saturating_sub(low.len() + high.len() + 2)
            .min(SCALE_WIDTH);
        let step = |at: usize| {
            let level = (at as f64 + 0.5) / width as f64;
            let colour = self
                .map
                .map_or([(level * 255.0) as u8; 3], |map| map.colour(level));
            painted(
                console,
                colour,
                if console.colour {
                    '█'
                } else {
                    self.map.unwrap_or(Map::Rising).shade(level)
                },
            )
        };
        let bar: String = (0..width).map(step).collect();
        self.all.has_finite().then(|| format!("{low} {bar} {high}"))
    }
}
