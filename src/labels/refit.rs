//! Keeping a map's geometry true to its coordinates.
//!
//! Other programs crop or flip a NetCDF file or a Zarr store, and copy the attribute with our geometry
//! unchanged. They do move the coordinates `x` and `y`, so those say where the values now lie.

use super::array::{Array, Coordinate};
use super::coordinate::for_each_number;
use super::geometry::SLACK;
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;

impl Array {
    /// Moves a map's geometry to where its coordinates are, if they show a crop, a flip, a stride or a
    /// coarsening of its grid. Drops it if they lie anywhere else.
    pub fn fit_geometry_to_coordinates(&mut self, engine: &Engine) -> Result<()> {
        for axis in ["x", "y"] {
            let labels = self.labels();
            let grid = labels.geometry.as_ref().and_then(|it| it.coordinate(axis));
            let (Some(grid), Some(coordinate)) = (grid, labels.coordinate(axis)) else {
                continue;
            };
            match (
                run_on_grid(engine, coordinate, grid)?,
                &mut self.labels_mut().geometry,
            ) {
                (Some([first, step]), Some(geometry)) => geometry.resample(axis, first, step),
                (_, geometry) => *geometry = None,
            }
        }
        Ok(())
    }
}

/// The first value of a coordinate and its step, both in cells of a grid that has this first value and
/// step. `None` unless the steps are one whole number of cells, from the middle or the edge of one.
fn run_on_grid(
    engine: &Engine,
    coordinate: &Coordinate,
    [origin, cell]: [f64; 2],
) -> Result<Option<[f64; 2]>> {
    let values = &coordinate.array.tensor;
    let (count, mut ends, mut total) = (values.count() as f64, [0.0; 2], 0.0);
    for_each_number(engine, values, &mut |at, value| {
        let place = (value.real() - origin) / cell;
        ends = [if at == 0 { place } else { ends[0] }, place];
        total += place;
        Ok(())
    })?;
    // All values have a say, since float32 may not tell one cell from the next.
    let likeliest = match count {
        1.0 => [ends[0].round(), 1.0],
        _ => {
            let step = ((ends[1] - ends[0]) / (count - 1.0)).round();
            let first = total / count - step * (count - 1.0) / 2.0;
            [(2.0 * first).round() / 2.0, step]
        }
    };
    let rounding = match values.dtype() {
        DType::F32 => f64::from(f32::EPSILON) / 2.0,
        _ => 0.0,
    };
    for [first, step] in [[0.0, 1.0], likeliest] {
        let mut fits = step != 0.0;
        for_each_number(engine, values, &mut |at, value| {
            let error = value.real() - (origin + (first + at as f64 * step) * cell);
            fits &= error.abs() <= SLACK * cell.abs() + rounding * value.real().abs();
            Ok(())
        })?;
        if fits {
            return Ok(Some([first, step]));
        }
    }
    Ok(None)
}
