//! Keeping an image's place true: through a step, and against what another program has done to its file.
//!
//! Other programs crop or flip a NetCDF file or a Zarr store, and copy the attribute with our geometry
//! unchanged. They do move a map's coordinates `x` and `y`, so those say where its values now lie. Of any
//! other image, only the length of an axis can show that it was cut.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::array::{Array, Coordinate, Labels, Name};
use super::attributes::{Attribute, Attributes};
use super::coordinate::for_each_number;
use super::geometry::{Geometry, SLACK, is_raster_axis};
use super::references::GRID_MAPPING;
use super::rule::{AxisOrigin, Rule};
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;
use crate::ops::formula::Formula;
use crate::ops::generate::arange;
use crate::phrases::some_of;

/// The attribute that has an array's geometry whole. Other attributes spell it for other programs.
const GEOMETRY: &str = "_geometry_v1";

/// What that attribute holds.
#[derive(Serialize, Deserialize)]
struct StoredGeometry {
    #[serde(flatten)]
    geometry: Geometry,
    /// The lengths that the named axes had when it was written, where the file gives them.
    #[serde(default)]
    lengths: BTreeMap<String, usize>,
}

impl Array {
    /// The attributes for a file that is to give the geometry back: those of
    /// [`Labels::attributes_with_geometry`], and one more that has the geometry whole.
    pub fn attributes_with_whole_geometry(&self) -> Attributes {
        let labels = self.labels();
        let mut all = labels.attributes_with_geometry();
        if let Some(geometry) = labels.geometry.clone() {
            let length = |name: &Name| Some((name.to_string(), self.length(name)?));
            let lengths = labels.names().filter_map(length).collect();
            let stored = json!(StoredGeometry { geometry, lengths });
            all.0.insert(0, (GEOMETRY.into(), Attribute::Json(stored)));
        }
        all
    }

    /// The geometry of a result, unless the rule takes an axis of space unevenly.
    pub(super) fn geometry_after(&self, engine: &Engine, rule: &Rule) -> Result<Option<Geometry>> {
        let mut geometry = self.labels().geometry.clone();
        for (axis, name) in self.labels().axes.iter().enumerate() {
            let (Some(name), Some(known)) = (name, &mut geometry) else {
                continue;
            };
            let run = match (rule.fate_of(axis).map(|fate| fate.1), rule.index_of(axis)) {
                (Some(&AxisOrigin::Stepped { first, step, .. }), _) => {
                    Some([first as f64, step as f64])
                }
                (Some(&AxisOrigin::Resampled { first, step, .. }), _) => Some([first, step]),
                (Some(AxisOrigin::Listed { indices, .. }), _) => {
                    even_run(engine, indices, self.tensor.shape()[axis])?
                }
                (_, index) => index.map(|index| [index as f64, 1.0]),
            };
            match run {
                Some([first, step]) => known.resample(name, first, step),
                None => geometry = geometry.and_then(|it| it.without(name)),
            }
        }
        Ok(geometry)
    }

    /// Whether a result of this shape has the axes of a raster whole. Where no name shows them, they are the
    /// last two of an array that has a grid mapping.
    pub(super) fn keeps_raster(&self, rule: &Rule, shape: &[usize]) -> bool {
        let (labels, old_shape) = (self.labels(), self.tensor.shape());
        let is_whole = |axis: usize| {
            let fate = rule.fate_of(axis);
            fate.is_some_and(|(at, origin)| {
                origin.unmoved_axis().is_some() && shape[at] == old_shape[axis]
            })
        };
        let (rank, is_named) = (old_shape.len(), labels.names().any(|it| is_raster_axis(it)));
        let is_mapped = labels.attributes.get(GRID_MAPPING).is_some();
        let is_of_raster = |&axis: &usize| match is_named {
            true => labels.axis(axis).is_some_and(|name| is_raster_axis(name)),
            false => is_mapped && axis + 2 >= rank,
        };
        (0..rank).filter(is_of_raster).all(is_whole)
    }

    /// Moves a map's geometry to where its coordinates are, if they show a crop, a flip, a stride or a
    /// coarsening of its grid. Drops it if they lie anywhere else.
    pub fn fit_geometry_to_coordinates(&mut self, engine: &Engine) -> Result<()> {
        if let Some(resized) = self.labels().encoding.resized_map.clone() {
            let ((geometry, axes), labels) = (*resized, self.labels_mut());
            let has_coordinates = axes.iter().all(|it| labels.coordinate(it).is_some());
            (labels.geometry, labels.encoding.resized_map) =
                (has_coordinates.then_some(geometry), None);
        }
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

impl Labels {
    /// Takes the geometry out of the attributes of an array of this shape, if they have one whole, as JSON
    /// or as its text. It no longer holds along an axis whose length has changed since it was written, and a
    /// note about `label` says so. A resized map waits for [`Array::fit_geometry_to_coordinates`].
    pub fn restore_geometry(&mut self, engine: &Engine, label: &str, shape: &[usize]) {
        let stored = match self.attributes.text(GEOMETRY) {
            Some(text) => serde_json::from_str(text).ok(),
            None => (self.attributes.get(GEOMETRY))
                .and_then(|it| serde_json::from_value(it.json()).ok()),
        };
        let Some(StoredGeometry { geometry, lengths }) = stored else {
            return;
        };
        let Some(geometry) = Geometry::of(geometry.frame, geometry.maps) else {
            return;
        };
        let spelled = geometry.attributes(self.axes.iter().map(Option::as_deref));
        let names = spelled.0.iter().map(|(name, _)| name.as_str());
        self.attributes
            .remove(&Vec::from_iter(names.chain([GEOMETRY])));
        let length = |name: &str| shape.get(self.position(name)?).copied();
        let changed = lengths
            .iter()
            .filter(|&(name, &was)| length(name) != Some(was));
        let (of_map, others): (Vec<&str>, Vec<&str>) = changed
            .map(|(name, _)| name.as_str())
            .partition(|name| geometry.coordinate(name).is_some());
        let kept = (others.iter()).try_fold(geometry.clone(), |known, name| known.without(name));
        if kept.as_ref() != Some(&geometry) {
            engine.note(format!(
                "{label}: another program has changed the axis {}, so its place and step are unknown",
                some_of(others)
            ));
        }
        match of_map.is_empty() {
            true => self.geometry = kept,
            false => {
                self.encoding.resized_map =
                    kept.map(|it| (it, of_map.into_iter().map(Name::from).collect()).into())
            }
        }
    }

    /// Gives the axes of a map the coordinates that its geometry implies, where they have none.
    pub fn add_map_coordinates(&mut self, engine: &Engine, shape: &[usize]) -> Result<()> {
        for (name, &len) in self.axes.iter().zip(shape) {
            if let Some(name) = name.as_ref().filter(|name| self.coordinate(name).is_none())
                && let Some([first, step]) =
                    self.geometry.as_ref().and_then(|it| it.coordinate(name))
            {
                let math = Formula(engine);
                let indices = arange([0, len as i64, 1].map(Scalar::Int), Some(DType::F64))?;
                let values = math.add(math.mul(indices, step)?, first)?;
                (self.coordinates).push(Coordinate::of_axis(name, values, Attributes::default()));
            }
        }
        Ok(())
    }
}

/// The first of some indices into an axis of length `len`, and their step, if they are what a slice picks.
fn even_run(engine: &Engine, indices: &Tensor, len: usize) -> Result<Option<[f64; 2]>> {
    let (mut first, mut step, mut is_even) = (0.0, 1.0, true);
    for_each_number(engine, indices, &mut |at, index| {
        let index = index.real().rem_euclid(len as f64);
        match at {
            0 => first = index,
            1 => step = index - first,
            _ => is_even &= index == first + at as f64 * step,
        }
        Ok(())
    })?;
    Ok((is_even && step != 0.0 && len > 0).then_some([first, step]))
}

/// The first value of a coordinate and its step, both in cells of a grid that has this first value and
/// step. `None` unless the steps are one whole number of cells, from the middle or the edge of one.
fn run_on_grid(
    engine: &Engine,
    coordinate: &Coordinate,
    [origin, cell]: [f64; 2],
) -> Result<Option<[f64; 2]>> {
    let values = &coordinate.array.tensor;
    let rounding = match values.dtype() {
        DType::F32 => f64::from(f32::EPSILON) / 2.0,
        _ => 0.0,
    };
    let fits = |[first, step]: [f64; 2]| {
        let mut fits = step != 0.0;
        for_each_number(engine, values, &mut |at, value| {
            let error = value.real() - (origin + (first + at as f64 * step) * cell);
            fits &= error.abs() <= SLACK * cell.abs() + rounding * value.real().abs();
            Ok(())
        })?;
        Result::<_>::Ok(fits)
    };
    const UNMOVED: [f64; 2] = [0.0, 1.0];
    if fits(UNMOVED)? {
        return Ok(Some(UNMOVED));
    }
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
    Ok(fits(likeliest)?.then_some(likeliest))
}
