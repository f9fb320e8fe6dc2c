//! Keeping a map's geometry true to its coordinates.
//!
//! Other programs crop or flip a NetCDF file or a Zarr store, and copy the attribute with our geometry
//! unchanged. They do move the coordinates `x` and `y`, so those say where the values now lie.

use super::array::{Array, Coordinate};
use super::coordinate::for_each_number;
use super::geometry::SLACK;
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
    let (mut first, mut step, mut is_run) = (0.0, 1.0, true);
    for_each_number(engine, &coordinate.array.tensor, &mut |at, value| {
        let place = (value.real() - origin) / cell;
        match at {
            0 => first = (2.0 * place).round() / 2.0,
            1 => step = (place - first).round(),
            _ => {}
        }
        // A coordinate may have been stored as float32.
        let slack = SLACK + (value.real() / cell).abs() * f64::from(f32::EPSILON);
        is_run &= (first + at as f64 * step - place).abs() <= slack;
        Ok(())
    })?;
    Ok((is_run && step != 0.0).then_some([first, step]))
}
