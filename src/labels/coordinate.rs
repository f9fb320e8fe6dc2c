//! Reading what a coordinate says: its numbers, dates or strings, and which kind of axis it is for.
//!
//! A coordinate may be as long as its variable, so its values are visited a block at a time.

use std::borrow::Cow;

use super::array::{Array, Coordinate, Labels, Name, Role};
use super::calendar::{DAY, Instant};
use super::time::TimeUnits;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Result, error};
use crate::exec::{Collector, Pass};
use crate::graph::Tensor;
use crate::phrases::shown;
use crate::storage::Storage;

/// Calls `visit` with each element of a tensor and its row-major position, in order.
pub fn for_each_number(
    engine: &Engine,
    tensor: &Tensor,
    visit: &mut (dyn FnMut(usize, Scalar) -> Result<()> + Send),
) -> Result<()> {
    let dtype = tensor.dtype();
    let pass = Pass::new(engine, None, &[tensor]).for_building();
    pass.for_each(|block| {
        let mut elements = block
            .flat
            .clone()
            .zip(block.data[0].chunks_exact(dtype.width()));
        elements.try_for_each(|(position, bytes)| visit(position, Scalar::read(dtype, bytes)))
    })
}

/// A tensor of the same shape with a function of each element, computed now.
pub fn mapped_numbers(
    engine: &Engine,
    tensor: &Tensor,
    to: DType,
    function: &(dyn Fn(Scalar) -> Result<Scalar> + Sync),
) -> Result<Tensor> {
    let (from, mut collector) = (tensor.dtype(), Collector::new(to));
    let pass = Pass::new(engine, None, &[tensor]).for_building();
    pass.for_each(|block| {
        let mut results = Vec::new();
        for bytes in block.data[0].chunks_exact(from.width()) {
            results.extend(function(Scalar::read(from, bytes))?.to_bytes(to));
        }
        collector.push(engine, &results)
    })?;
    collector.finish(engine, tensor.shape())
}

/// A tensor of rank 1 that holds these numbers.
pub fn listed_numbers(dtype: DType, numbers: impl IntoIterator<Item = Scalar>) -> Tensor {
    let bytes = Vec::from_iter(numbers.into_iter().flat_map(|it| it.to_bytes(dtype)));
    Tensor::dense(dtype, &[bytes.len() / dtype.width()], Storage::small(bytes))
}

/// An `int64` tensor of rank 1 that holds these indices.
pub fn listed_indices(indices: impl IntoIterator<Item = usize>) -> Tensor {
    listed_numbers(
        DType::I64,
        indices.into_iter().map(|it| Scalar::Int(it as i64)),
    )
}

/// How far a value of a coordinate may be off by rounding alone. A computed grid has, near 0, the error of
/// its largest `magnitude`; that is allowed only while it is far less than the `spacing` of the values.
pub fn slack(dtype: DType, value: f64, magnitude: f64, spacing: f64) -> f64 {
    let epsilon = match dtype {
        _ if dtype.kind() < Kind::Float => 0.0,
        // Grids of doubles are computed, so their values are some steps from the nearest double.
        DType::F64 | DType::C128 => 64.0 * f64::EPSILON,
        _ => dtype.float_format().epsilon(),
    };
    (epsilon * value.abs().min(f64::MAX)).max((epsilon * magnitude).min(spacing / 1000.0))
}

/// Spellings of one unit, as files of different makers have them.
const SYNONYMS: [&[&str]; 3] = [
    &["m", "meter", "meters", "metre", "metres"],
    &["km", "kilometer", "kilometers", "kilometre", "kilometres"],
    &["hPa", "mb", "mbar", "millibar", "millibars"],
];

impl Array {
    /// One of the array's coordinates as an array in its own right, with the coordinates along its axes.
    pub fn of_coordinate(&self, coordinate: &Coordinate) -> Self {
        let (mut array, own) = (coordinate.array.clone(), self.labels());
        let fits = |other: &&Coordinate| {
            other
                .array
                .labels()
                .names()
                .all(|axis| coordinate.has_axis(axis))
        };
        let labels = array.labels_mut();
        labels.coordinates = own.coordinates.iter().filter(fits).cloned().collect();
        labels.dataset.clone_from(&own.dataset);
        labels.name = coordinate.name.rsplit('.').next().map(Name::from);
        array
    }

    /// Whether the values are degrees east, by their units.
    pub fn holds_longitudes(&self) -> bool {
        self.labels().attributes.text("units") == Some("degrees_east")
    }

    /// Whether the values are times or longitudes, which are still that when a distance is added to them.
    pub fn holds_positions(&self) -> bool {
        self.time_units().is_some() || self.holds_longitudes()
    }

    /// Where an element lies: the name and the value of each coordinate that is named after an axis.
    pub fn place_of(&self, engine: &Engine, index: &[usize]) -> Result<Vec<(Name, String)>> {
        let along = |(axis, &at): (usize, &usize)| {
            let coordinate = self.labels().coordinate_of_axis(axis)?;
            Some(
                coordinate
                    .spelled_at(engine, &[at])
                    .map(|value| (coordinate.name.clone(), value)),
            )
        };
        index.iter().enumerate().filter_map(along).collect()
    }

    /// An array of strings, in row-major order. `labels` names the axes of `shape`.
    pub fn of_strings<T: AsRef<str>>(strings: &[T], shape: &[usize], labels: Labels) -> Self {
        let lengths = strings.iter().map(|it| it.as_ref().len());
        let width = lengths.max().unwrap_or(0).max(1);
        let mut bytes = vec![0; strings.len() * width];
        for (cell, string) in bytes.chunks_exact_mut(width).zip(strings) {
            cell[..string.as_ref().len()].copy_from_slice(string.as_ref().as_bytes());
        }
        let bytes = Tensor::dense(
            DType::U8,
            &[shape, &[width]].concat(),
            Storage::small(bytes),
        );
        Self::of_string_bytes(bytes, labels)
    }

    /// An array of strings whose bytes lie along the last axis, which `labels` does not name.
    pub fn of_string_bytes(bytes: Tensor, mut labels: Labels) -> Self {
        labels.axes.resize(bytes.rank(), None);
        labels.is_text = true;
        Self::new(bytes, labels)
    }

    /// The strings of an array of text, in row-major order.
    pub fn strings(&self, engine: &Engine) -> Result<Vec<String>> {
        let mut bytes = Vec::new();
        let pass = Pass::new(engine, None, &[&self.tensor]).for_building();
        pass.for_each(|block| {
            bytes.extend_from_slice(&block.data[0]);
            Ok(())
        })?;
        let width = self.tensor.shape().last().map_or(1, |&width| width.max(1));
        let string = |cell| {
            String::from_utf8_lossy(cell)
                .trim_end_matches('\0')
                .to_owned()
        };
        Ok(bytes.chunks_exact(width).map(string).collect())
    }
}

impl Coordinate {
    /// Whether the coordinate's numbers are meant as times, even in units that are not understood.
    pub fn is_time(&self) -> bool {
        TimeUnits::are_declared(self.attributes())
    }

    /// The units that make dates of the coordinate's numbers. The error names the coordinate, and says why
    /// it has none.
    pub fn time_units(&self) -> Result<TimeUnits> {
        TimeUnits::of(self.attributes()).map_err(|why| error!("{} {why}", shown(&self.name)))
    }

    /// Calls `visit` with each position and the instant there, which is `None` if it is missing.
    pub fn for_each_instant(
        &self,
        engine: &Engine,
        visit: &mut (dyn FnMut(usize, Option<Instant>) + Send),
    ) -> Result<()> {
        let (units, times) = (self.time_units()?, &self.array.tensor);
        let dtype = times.dtype();
        for_each_number(engine, times, &mut |position, number| {
            visit(position, units.instant(number, dtype));
            Ok(())
        })
    }

    /// The units of this coordinate and of another, if both have some and they are not the same. Units of
    /// time are never given, since times are compared as instants.
    pub(super) fn other_units<'a>(&'a self, other: &'a Self) -> Option<[Cow<'a, str>; 2]> {
        let [own, theirs] = [self.attributes().units()?, other.attributes().units()?];
        let are_alike = own == theirs
            || SYNONYMS
                .iter()
                .any(|names| names.contains(&&*own) && names.contains(&&*theirs))
            || [&own, &theirs]
                .iter()
                .all(|it| it.to_lowercase().starts_with("degree"))
            || [self, other].iter().all(|it| it.time_units().is_ok());
        (!are_alike).then_some([own, theirs])
    }

    /// Whether any time of the coordinate is not a midnight.
    pub fn has_times_of_day(&self, engine: &Engine) -> Result<bool> {
        let mut is_found = false;
        self.for_each_instant(engine, &mut |_, instant| {
            is_found |= instant.is_some_and(|it| it % DAY != 0)
        })?;
        Ok(is_found)
    }

    /// The coordinate's first and last value, for people. `None` unless it runs along one axis that is not
    /// empty.
    pub fn ends(&self, engine: &Engine) -> Result<Option<[String; 2]>> {
        let &[len @ (1..)] = self.array.shape() else {
            return Ok(None);
        };
        Ok(Some([
            self.spelled_at(engine, &[0])?,
            self.spelled_at(engine, &[len - 1])?,
        ]))
    }

    /// Whether the coordinate holds degrees east, and so wraps at 360.
    pub fn is_longitude(&self) -> bool {
        self.is_geographic(["longitude", "lon"], ["east", "e"])
    }

    /// Whether the coordinate holds degrees north.
    pub fn is_latitude(&self) -> bool {
        self.is_geographic(["latitude", "lat"], ["north", "n"])
    }

    /// CF knows these by their units. Where the units name no direction, the names decide.
    fn is_geographic(&self, names: [&str; 2], directions: [&str; 2]) -> bool {
        let attributes = self.attributes();
        let units = attributes.text("units").unwrap_or("degrees").to_lowercase();
        let Some(direction) = units.strip_prefix("degree") else {
            return false;
        };
        let direction = direction.strip_prefix('s').unwrap_or(direction);
        let is_named = |name: &str| names.iter().any(|it| it.eq_ignore_ascii_case(name));
        self.role == Role::Position
            && match direction.trim_start_matches(['_', ' ']) {
                "" => {
                    is_named(&self.name) || attributes.text("standard_name").is_some_and(is_named)
                }
                direction => directions.contains(&direction),
            }
    }

    /// One number of the coordinate for people: a date if the coordinate holds times.
    pub fn spelled(&self, number: Scalar) -> String {
        let dtype = self.array.tensor.dtype();
        let date = self
            .time_units()
            .ok()
            .and_then(|units| units.date(number, dtype));
        date.map_or_else(|| number.text(dtype), |date| date.to_string())
    }

    /// Every value of the coordinate as `sel` would read it, in row-major order.
    pub fn all_spelled(&self, engine: &Engine) -> Result<Vec<String>> {
        match self.array.labels().is_text {
            true => self.array.strings(engine),
            false => {
                let (units, dtype) = (self.time_units().ok(), self.array.tensor.dtype());
                let spelled = |number: Scalar| match units.and_then(|it| it.date(number, dtype)) {
                    Some(date) => date.with_time(),
                    None => number.text(dtype),
                };
                Ok(self
                    .array
                    .tensor
                    .scalars(engine)?
                    .into_iter()
                    .map(spelled)
                    .collect())
            }
        }
    }

    /// The value at an index, for people. `index` has an entry for each of its axes.
    pub fn spelled_at(&self, engine: &Engine, index: &[usize]) -> Result<String> {
        let narrowed =
            |tensor: Tensor, (axis, &at): (usize, &usize)| tensor.narrowed(axis, at..at + 1);
        let element = index
            .iter()
            .enumerate()
            .fold(self.array.tensor.clone(), narrowed);
        Ok(match self.array.labels().is_text {
            true => shown(&Array::from(element).strings(engine)?.concat()).into(),
            false => self.spelled(element.scalars(engine)?[0]),
        })
    }
}
