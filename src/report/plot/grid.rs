//! A tensor of any size reduced, in one pass, to the cells of a picture.

use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::exec::Pass;
use crate::graph::Tensor;
use crate::layout::{Event, Informed};
use crate::ops::cast::widen;

/// What is kept of the values that fall in one cell. Both extremes, and not only a mean, let a single spike
/// show.
#[derive(Debug, Clone, Copy)]
pub struct Cell {
    /// Of the finite values. `min` is above `max` if there are none.
    pub min: f64,
    pub max: f64,
    sum: f64,
    finite: usize,
    pub nan: usize,
    pub inf: usize,
}

impl Cell {
    const EMPTY: Self = Self {
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        sum: 0.0,
        finite: 0,
        nan: 0,
        inf: 0,
    };

    #[inline]
    fn with(self, value: f64) -> Self {
        match value {
            _ if value.is_finite() => Self {
                min: self.min.min(value),
                max: self.max.max(value),
                sum: self.sum + value,
                finite: self.finite + 1,
                ..self
            },
            _ if value.is_nan() => Self {
                nan: self.nan + 1,
                ..self
            },
            _ => Self {
                inf: self.inf + 1,
                ..self
            },
        }
    }

    /// The cell that all the values of `cells` would make.
    pub fn total<'a>(cells: impl IntoIterator<Item = &'a Self>) -> Self {
        cells.into_iter().fold(Self::EMPTY, |a, b| Self {
            min: a.min.min(b.min),
            max: a.max.max(b.max),
            sum: a.sum + b.sum,
            finite: a.finite + b.finite,
            nan: a.nan + b.nan,
            inf: a.inf + b.inf,
        })
    }

    /// Whether `min`, `max` and the mean are defined.
    pub fn has_finite(self) -> bool {
        self.finite > 0
    }

    /// The mean of the finite values, or NaN if there are none.
    pub fn mean(self) -> f64 {
        self.sum / self.finite as f64
    }

    /// Whichever of `min` and `max` is farther from `centre`.
    pub fn farthest_from(self, centre: f64) -> f64 {
        if centre - self.min > self.max - centre {
            self.min
        } else {
            self.max
        }
    }
}

/// The cells of a picture in row-major order, with the channels of a pixel side by side.
pub struct Grid {
    pub rows: usize,
    pub columns: usize,
    channels: usize,
    pub cells: Vec<Cell>,
}

impl Grid {
    /// Reduces a tensor, taken as `[height, width, channels]`, to at most `rows` by `columns` pixels. No
    /// side gets more pixels than it has elements.
    pub fn of(
        engine: &Engine,
        tensor: &Tensor,
        [height, width, channels]: [usize; 3],
        rows: usize,
        columns: usize,
    ) -> Result<Self> {
        let (rows, columns) = (rows.min(height), columns.min(width));
        let mut cells = vec![Cell::EMPTY; rows * columns * channels];
        let (shape, scaled) = (
            [height, width * channels],
            |at: usize, to: usize, from: usize| (at as u128 * to as u128 / from as u128) as usize,
        );
        let first_of =
            |column: usize| (column as u128 * width as u128).div_ceil(columns as u128) as usize;
        Pass::new(engine, Some("drawing"), &[&widen(tensor, DType::F64)]).for_each(|block| {
            let values: &[f64] = bytemuck::cast_slice(&block.data[0]);
            for event in Informed::new(&shape, block.flat.clone()) {
                let Event::Values { mut flat, .. } = event else {
                    continue;
                };
                let (row, origin) = (
                    scaled(flat.start / shape[1], rows, height),
                    flat.start - flat.start % shape[1],
                );
                while !flat.is_empty() {
                    let column = scaled((flat.start - origin) / channels, columns, width);
                    let end = flat.end.min(origin + first_of(column + 1) * channels);
                    for first in flat.start..end.min(flat.start + channels) {
                        let cell =
                            &mut cells[(row * columns + column) * channels + first % channels];
                        let own = values[first - block.flat.start..end - block.flat.start]
                            .iter()
                            .step_by(channels);
                        *cell = own.fold(*cell, |cell, &value| cell.with(value));
                    }
                    flat.start = end;
                }
            }
            Ok(())
        })?;
        Ok(Self {
            rows,
            columns,
            channels,
            cells,
        })
    }

    /// The cells of one pixel, one for each channel.
    pub fn at(&self, row: usize, column: usize) -> &[Cell] {
        &self.cells[(row * self.columns + column) * self.channels..][..self.channels]
    }
}
