//! How labels follow an operation.
//!
//! An operation has one [`Rule`], which says where each axis of its result comes from, and an
//! [`Effect`] on the values. Names, coordinates, geometry and the shape of chunks all follow from
//! the rule, and attributes and packing from the effect. Whatever a rule does not account for is
//! dropped, so a label may go missing but is never wrong.

use super::array::{Array, Coordinate, Encoding, Labels, Name, Packed};
use super::attributes::{Attribute, Attributes};
use super::packing::PACKING_ATTRIBUTES;
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;
use crate::layout::{Dims, Layout, Pick, Selection};
use crate::ops::gather::gather;

/// What no longer holds of values that have been computed.
const MEANING_ATTRIBUTES: [&str; 11] = [
    "units",
    "standard_name",
    "long_name",
    "calendar",
    "bounds",
    "color_map",
    "intent_code",
    "intent_name",
    "intent_p1",
    "intent_p2",
    "intent_p3",
];
/// What no longer holds of values that lie between the old ones.
const FLAG_ATTRIBUTES: [&str; 3] = ["flag_values", "flag_masks", "flag_meanings"];
/// What no longer holds once a single value has gone.
const RANGE_ATTRIBUTES: [&str; 1] = ["actual_range"];

/// Where one axis of a result comes from.
#[derive(Clone)]
pub enum AxisOrigin {
    /// Index `i` is index `first + i * step` of an input axis.
    Stepped {
        axis: usize,
        first: usize,
        step: isize,
    },
    /// Index `i` is the index of an input axis that a list has at `i`.
    Listed { axis: usize, indices: Tensor },
    /// Index `i` lies in the world where `first + i * step` of an input axis would, which need not be
    /// one of its indices. Coordinates do not follow.
    Resampled { axis: usize, first: f64, step: f64 },
    /// An input axis, of which only the name still holds.
    Renewed(usize),
    /// No input axis.
    New(Option<Name>),
}

/// Where each axis of an operation's result comes from. The default says nothing, and so drops the axes'
/// labels.
///
/// For `a[5, ::-2]` on a shape of `[9, 4]`, `fixed` is `[(0, 5)]`, and the one axis is `Stepped { axis: 1,
/// first: 3, step: -2 }`.
#[derive(Clone, Default)]
pub struct Rule {
    /// One for each axis of the result, or else none at all.
    pub axes: Vec<AxisOrigin>,
    /// The input axes that the result has at one index only, each with that index.
    pub fixed: Vec<(usize, usize)>,
}

/// What an operation does to the values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It picks, orders, casts or fills them, so they are still the same quantity.
    Preserves,
    /// It gives the same quantity, but values that may lie between the old ones.
    Averages,
    /// It makes another quantity of them.
    Computes,
}

impl AxisOrigin {
    /// The origin of an axis that is an input axis, index for index.
    pub fn same(axis: usize) -> Self {
        Self::Stepped {
            axis,
            first: 0,
            step: 1,
        }
    }

    /// The input axis, if each index is the same index of that.
    pub(super) fn unmoved_axis(&self) -> Option<usize> {
        match *self {
            Self::Stepped {
                axis,
                first: 0,
                step: 1,
            } => Some(axis),
            _ => None,
        }
    }

    fn input_axis(&self) -> Option<usize> {
        match *self {
            Self::Stepped { axis, .. }
            | Self::Listed { axis, .. }
            | Self::Resampled { axis, .. }
            | Self::Renewed(axis) => Some(axis),
            Self::New(_) => None,
        }
    }
}

impl Rule {
    /// The rule by which axis `i` of the result is axis `axes[i]` of the input.
    pub fn of_axes(axes: impl IntoIterator<Item = usize>) -> Self {
        Self {
            axes: axes.into_iter().map(AxisOrigin::same).collect(),
            fixed: Vec::new(),
        }
    }

    /// The rule of an operation that leaves every element in its place.
    pub fn unchanged(rank: usize) -> Self {
        Self::of_axes(0..rank)
    }

    /// The same rule, with another origin for one axis of the result.
    pub fn with(mut self, axis: usize, origin: AxisOrigin) -> Self {
        self.axes[axis] = origin;
        self
    }

    /// The same rule, with these in place of one axis of the result.
    pub fn spliced(mut self, axis: usize, origins: impl IntoIterator<Item = AxisOrigin>) -> Self {
        self.axes.splice(axis..=axis, origins);
        self
    }

    /// The rule of a slice.
    pub fn of_selection(selection: &Selection) -> Self {
        let (mut rule, mut axis) = (Self::default(), 0);
        for &pick in selection.picks() {
            match pick {
                Pick::NewAxis => rule.axes.push(AxisOrigin::New(None)),
                Pick::Index(index) => rule.fixed.push((axis, index)),
                Pick::Range {
                    start: first, step, ..
                } => rule.axes.push(AxisOrigin::Stepped { axis, first, step }),
            }
            axis += usize::from(pick != Pick::NewAxis);
        }
        rule
    }

    /// The rule of a reduction over some of `rank` axes, which go, or with `keepdims` stay with length 1.
    pub fn of_reduction(rank: usize, reduced: &[usize], keepdims: bool) -> Self {
        let origin = |axis| match reduced.contains(&axis) {
            true => keepdims.then_some(AxisOrigin::Renewed(axis)),
            false => Some(AxisOrigin::same(axis)),
        };
        Self {
            axes: (0..rank).filter_map(origin).collect(),
            fixed: Vec::new(),
        }
    }

    /// The rule of a reshape, which leaves alone the axes before and after those that it splits or merges.
    pub fn of_reshape(from: &[usize], to: &[usize]) -> Self {
        let leading = from.iter().zip(to).take_while(|(a, b)| a == b).count();
        let rest = from[leading..].iter().rev().zip(to[leading..].iter().rev());
        let trailing = rest.take_while(|(a, b)| a == b).count();
        let origin = |axis: usize| match to.len() - axis {
            _ if axis < leading => AxisOrigin::same(axis),
            from_end if from_end <= trailing => AxisOrigin::same(from.len() - from_end),
            _ => AxisOrigin::New(None),
        };
        Self {
            axes: (0..to.len()).map(origin).collect(),
            fixed: Vec::new(),
        }
    }

    /// The rule of NumPy's broadcasting, in which an axis that is stretched keeps only its name.
    pub fn of_broadcast(from: &[usize], to: &[usize]) -> Self {
        let origin = |axis: usize| match (axis + from.len()).checked_sub(to.len()) {
            Some(own) if from[own] == to[axis] => AxisOrigin::same(own),
            Some(own) => AxisOrigin::Renewed(own),
            None => AxisOrigin::New(None),
        };
        Self {
            axes: (0..to.len()).map(origin).collect(),
            fixed: Vec::new(),
        }
    }

    /// Whether this is [`Self::unchanged`] of that rank.
    fn is_unchanged(&self, rank: usize) -> bool {
        let stays = |(at, origin): (usize, &AxisOrigin)| origin.unmoved_axis() == Some(at);
        self.axes.len() == rank && self.axes.iter().enumerate().all(stays)
    }

    /// The axis of the result that comes from an input axis, and how.
    pub(super) fn fate_of(&self, input_axis: usize) -> Option<(usize, &AxisOrigin)> {
        let mut origins = self.axes.iter().enumerate();
        origins.find(|(_, origin)| origin.input_axis() == Some(input_axis))
    }

    pub(super) fn index_of(&self, input_axis: usize) -> Option<usize> {
        Some(self.fixed.iter().find(|it| it.0 == input_axis)?.1)
    }
}

impl Array {
    /// The result of an operation that gave `result` for this array's values.
    pub fn followed_by(
        &self,
        engine: &Engine,
        rule: &Rule,
        effect: Effect,
        result: Tensor,
    ) -> Result<Self> {
        if !self.is_labelled() {
            return Ok(result.into());
        }
        let mut labels = self.labels_after(engine, rule, result.shape())?;
        let unapplied = labels.attributes.take(&PACKING_ATTRIBUTES);
        note_unapplied(engine, &unapplied);
        labels.attributes.remove(&RANGE_ATTRIBUTES);
        if effect != Effect::Preserves {
            labels.attributes.remove(&FLAG_ATTRIBUTES);
        }
        if effect == Effect::Computes {
            labels.attributes.remove(&MEANING_ATTRIBUTES);
        }
        Ok(Self::new(result, labels))
    }

    /// The result of an operation that leaves every element in its place, and gave `result` for this
    /// array's values.
    pub fn with_values(&self, engine: &Engine, effect: Effect, result: Tensor) -> Result<Self> {
        self.followed_by(engine, &Rule::unchanged(result.rank()), effect, result)
    }

    /// This array, into which some values of `source` have been put as they are. It no longer says what
    /// quantity it holds if those have other units.
    pub fn filled_from(mut self, source: &Self) -> Self {
        let units = [&self, source].map(|it| it.labels().attributes.units());
        let are_other = matches!(&units, [Some(own), Some(other)] if own != other);
        // Times have been put into one unit.
        if are_other && source.time_units().is_none() {
            self.labels_mut().attributes.remove(&MEANING_ATTRIBUTES);
        }
        self.drop_headings_unless_as_in(source);
        self
    }

    /// Drops the names of a table's columns and rows, if values have come from a table with others.
    pub(super) fn drop_headings_unless_as_in(&mut self, source: &Self) {
        let (own, other) = (self.labels(), source.labels());
        let are_alike = own.headings == other.headings && own.row_names == other.row_names;
        if own.headings.is_some() && other.headings.is_some() && !are_alike {
            let labels = self.labels_mut();
            (labels.headings, labels.row_names) = (None, None);
        }
    }

    /// The result of an operation that only moves elements. Packed values are moved as they are
    /// stored, so that a writer can store them again bit for bit. `rule` is given the result's shape.
    pub fn moved(
        &self,
        engine: &Engine,
        operation: impl FnOnce(&Tensor) -> Result<Tensor>,
        rule: impl FnOnce(&[usize]) -> Result<Rule>,
    ) -> Result<Self> {
        if !self.is_labelled() {
            return operation(&self.tensor).map(Self::from);
        }
        let moved = operation(self.as_stored())?;
        self.with_moved(engine, &rule(moved.shape())?, moved)
    }

    /// The stored numbers if the values are packed, and otherwise the values.
    pub(super) fn as_stored(&self) -> &Tensor {
        let packed = self.labels().encoding.packed.as_ref();
        packed.map_or(&self.tensor, |it| &it.stored)
    }

    /// The array that `moved` makes, which a rule has taken from [`Self::as_stored`].
    fn with_moved(&self, engine: &Engine, rule: &Rule, moved: Tensor) -> Result<Self> {
        let old = &self.labels().encoding;
        let mut labels = self.labels_after(engine, rule, moved.shape())?;
        if moved.count() != self.tensor.count() || !moved.is_view_of(self.as_stored()) {
            labels.attributes.remove(&RANGE_ATTRIBUTES);
        }
        labels.encoding.zarr_fill = old.zarr_fill;
        labels.encoding.unwritten = old.unwritten;
        Ok(Self::of_moved(moved, old.packed.as_ref(), labels))
    }

    /// The array of elements that have been moved. With `like`, they are stored numbers of that packing.
    pub(super) fn of_moved(moved: Tensor, like: Option<&Packed>, mut labels: Labels) -> Self {
        let Some(Packed { packing, .. }) = like else {
            return Self::new(moved, labels);
        };
        let values = packing.decode(&moved);
        labels.encoding.packed = Some(Packed {
            packing: packing.clone(),
            stored: moved,
        });
        Self::new(values, labels)
    }

    /// What a rule leaves of the labels, for a result of this shape. The attributes are all there.
    pub(super) fn labels_after(
        &self,
        engine: &Engine,
        rule: &Rule,
        shape: &[usize],
    ) -> Result<Labels> {
        let old = self.labels();
        let name = |origin: &AxisOrigin| match origin {
            AxisOrigin::New(name) => name.clone(),
            _ => old.axis(origin.input_axis()?).cloned(),
        };
        let is_in_place = shape == self.tensor.shape() && rule.is_unchanged(shape.len());
        let mut labels = Labels {
            axes: rule.axes.iter().map(name).collect(),
            name: old.name.clone(),
            dataset: old.dataset.clone(),
            skips_nan: old.skips_nan,
            is_text: old.is_text,
            coordinates: Vec::new(),
            lost: old.lost.clone(),
            attributes: old.attributes.clone(),
            geometry: self.geometry_after(engine, rule)?,
            headings: old.headings.clone().filter(|_| is_in_place),
            row_names: old.row_names.filter(|_| is_in_place),
            encoding: Encoding {
                chunks: self.chunks_after(rule, shape),
                compression: old.encoding.compression.clone(),
                compression_level: old.encoding.compression_level,
                unlimited: old.encoding.unlimited.clone(),
                has_fixed_strings: old.encoding.has_fixed_strings,
                character_axis: old.encoding.character_axis.clone(),
                ..Encoding::default()
            },
        };
        for coordinate in &old.coordinates {
            let array = coordinate_after(engine, &coordinate.array, self, rule, shape)?;
            labels
                .lost
                .extend(array.is_none().then(|| coordinate.name.clone()));
            labels.coordinates.extend(array.map(|array| Coordinate {
                array,
                ..coordinate.clone()
            }));
        }
        if !self.keeps_raster(rule, shape) {
            (labels.coordinates.iter_mut()).for_each(Coordinate::forget_transform);
        }
        labels.add_map_coordinates(engine, shape)?;
        Ok(labels)
    }

    /// The input's chunks, if every axis of the result is a run of an input axis.
    fn chunks_after(&self, rule: &Rule, shape: &[usize]) -> Option<Dims> {
        let chunks = self.labels().encoding.chunks.as_ref()?;
        let side = |(origin, &len): (&AxisOrigin, &usize)| match *origin {
            AxisOrigin::Stepped { axis, .. } if len == self.tensor.shape()[axis] => {
                Some(chunks[axis])
            }
            AxisOrigin::Stepped { axis, .. } => Some(chunks[axis].min(len.max(1))),
            _ => None,
        };
        let sides = rule
            .axes
            .iter()
            .zip(shape)
            .map(side)
            .collect::<Option<Dims>>();
        sides.filter(|sides| sides.len() == shape.len() && !sides.is_empty())
    }
}

/// Tells the user of attributes that would have changed the values, had the array been decoded. They
/// are left under `--stored`, and in plain HDF5 and Zarr, whose own libraries apply none.
fn note_unapplied(engine: &Engine, attributes: &Attributes) {
    let matters = |(name, value): &&(String, Attribute)| {
        !name.starts_with("valid") && name != "dtype" && value.json() != "NaN"
    };
    let names = Vec::from_iter(
        attributes
            .0
            .iter()
            .filter(matters)
            .map(|(name, _)| name.as_str()),
    );
    if !names.is_empty() {
        let names = names.join(", ");
        engine.note(format!(
            "the values are used as they are stored, without their {names}"
        ));
    }
}

/// What becomes of a coordinate of `owner` when the rule gives that a result of `shape`. `None` if
/// the rule does not say where the elements along one of its axes went.
fn coordinate_after(
    engine: &Engine,
    coordinate: &Array,
    owner: &Array,
    rule: &Rule,
    shape: &[usize],
) -> Result<Option<Array>> {
    let (mut own_rule, mut own_shape) = (Rule::default(), Dims::new());
    for (axis, &len) in coordinate.tensor.shape().iter().enumerate() {
        let name = coordinate.labels().axis(axis);
        let Some(owners_axis) = name.and_then(|name| owner.labels().position(name)) else {
            own_rule.axes.push(AxisOrigin::same(axis));
            own_shape.push(len);
            continue;
        };
        match (rule.fate_of(owners_axis), rule.index_of(owners_axis)) {
            (Some((at, &AxisOrigin::Stepped { first, step, .. })), _) => {
                own_rule
                    .axes
                    .push(AxisOrigin::Stepped { axis, first, step });
                own_shape.push(shape[at]);
            }
            (Some((at, AxisOrigin::Listed { indices, .. })), _) => {
                let indices = indices.clone();
                own_rule.axes.push(AxisOrigin::Listed { axis, indices });
                own_shape.push(shape[at]);
            }
            (_, Some(index)) => own_rule.fixed.push((axis, index)),
            _ => return Ok(None),
        }
    }
    let is_whole = |origin: &AxisOrigin| origin.unmoved_axis().is_some();
    if own_shape[..] == *coordinate.tensor.shape() && own_rule.axes.iter().all(is_whole) {
        return Ok(Some(coordinate.clone()));
    }
    let pick = |tensor: &Tensor| picked(engine, tensor, &own_rule, &own_shape);
    coordinate
        .moved(engine, pick, |_| Ok(own_rule.clone()))
        .map(Some)
}

/// The elements that a rule of only stepped, listed and fixed axes puts into a result of `shape`.
pub(super) fn picked(
    engine: &Engine,
    tensor: &Tensor,
    rule: &Rule,
    shape: &[usize],
) -> Result<Tensor> {
    let strides = tensor.layout().strides();
    let fixed = rule
        .fixed
        .iter()
        .map(|&(axis, index)| index as isize * strides[axis]);
    let (mut offset, mut axes) = (tensor.layout().offset() + fixed.sum::<isize>(), Vec::new());
    for (origin, &len) in rule.axes.iter().zip(shape) {
        axes.push(match (origin, origin.input_axis()) {
            (&AxisOrigin::Stepped { axis, first, step }, _) => {
                offset += first as isize * strides[axis];
                (len, step * strides[axis])
            }
            (_, Some(axis)) => (tensor.shape()[axis], strides[axis]),
            (_, None) => (len, 0),
        });
    }
    let mut result = tensor.with_layout(Layout::from_axes(offset, axes));
    for (axis, origin) in rule.axes.iter().enumerate() {
        if let AxisOrigin::Listed { indices, .. } = origin {
            result = gather(engine, &result, indices, axis as i64)?;
        }
    }
    Ok(result)
}
