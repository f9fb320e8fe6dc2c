//! A tensor together with what its numbers mean.
//!
//! The words are xarray's. An array has names for its axes, coordinates along them and attributes,
//! and apart from these an encoding, which says only how a file stored it. An array without labels
//! pays for one empty pointer.

use std::sync::{Arc, LazyLock};

use anamnesis::GgufType;

use super::attributes::{Attribute, Attributes};
use super::geometry::{GEO_TRANSFORM, Geometry, is_raster_axis};
use super::packing::{FILL_VALUE, Fill, Packing};
use crate::dtype::{DType, Scalar};
use crate::error::Result;
use crate::exec::{Untyped, Value};
use crate::graph::Tensor;
use crate::layout::Dims;

/// The name of an axis or of a coordinate.
pub type Name = Arc<str>;

/// A tensor with its labels, if it has any. Cloning copies no values.
#[derive(Clone)]
pub struct Array {
    pub tensor: Tensor,
    /// Present for text that named no dtype.
    pub untyped: Option<Untyped>,
    labels: Option<Arc<Labels>>,
}

/// All that is known of an array besides its dtype, shape and values.
#[derive(Clone, Default)]
pub struct Labels {
    /// One entry for each axis, or else none at all.
    pub axes: Vec<Option<Name>>,
    /// For an array that was taken from a coordinate, the name that an axis of groups by it gets.
    pub name: Option<Name>,
    /// The dataset that the array came from. Only such arrays are matched by their axes' names.
    pub dataset: Option<DatasetName>,
    /// Whether NaN stands for a missing value, which reductions leave out.
    pub skips_nan: bool,
    /// Whether the elements are the bytes of strings, each along the last axis and padded with zeros.
    pub is_text: bool,
    pub coordinates: Vec<Coordinate>,
    /// The coordinates that a step has dropped, and that the array must not get back from its dataset.
    pub lost: Vec<Name>,
    pub attributes: Attributes,
    pub geometry: Option<Geometry>,
    /// The names of the columns, for a table that has a header.
    pub headings: Option<Arc<[String]>>,
    /// For a table with headings whose index column was skipped, if the line ends in a verdict.
    pub row_names: Option<RowNames>,
    pub encoding: Encoding,
}

/// Two digests of the names of a table's rows, by which `diff` tells other names from another order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RowNames {
    pub in_order: u64,
    pub in_any_order: u64,
}

/// The name of a dataset's file. Two are equal only if they are from one opening of it.
#[derive(Clone)]
pub struct DatasetName(pub Arc<str>);

/// How a file stored an array. A writer may do the same.
#[derive(Clone, Default)]
pub struct Encoding {
    /// The type in the file, where it is not the dtype that the values are read as.
    pub stored_as: Option<String>,
    pub chunks: Option<Dims>,
    pub compression: Option<String>,
    pub compression_level: Option<i32>,
    /// The axes that the file lets grow.
    pub unlimited: Vec<Name>,
    /// The axes that can grow in a file whose axes may have no names. Any step forgets them.
    pub unlimited_by_number: Vec<usize>,
    /// The stored number that HDF5 or NetCDF gives for an element that was never written.
    pub unwritten: Option<Scalar>,
    /// Whether the file gives all strings the same room.
    pub has_fixed_strings: bool,
    /// For strings that NetCDF stores as single characters, the axis along which those lie.
    pub character_axis: Option<Name>,
    /// For an array from a Zarr store, its `fill_value`.
    pub zarr_fill: Option<ZarrFill>,
    /// The geometry of a map, and those of its axes that another program has resized, until their
    /// coordinates show how.
    pub resized_map: Option<Box<(Geometry, Vec<Name>)>>,
    pub packed: Option<Packed>,
    /// To be read through [`Array::blocks`], which knows whether the values are still theirs.
    pub blocks: Option<QuantisedBlocks>,
    /// For members that are one and the same tensor in their file, the name of the first of them.
    pub tie: Option<Name>,
}

/// The quantised blocks that an array's values are decoded from.
#[derive(Clone)]
pub struct QuantisedBlocks {
    pub kind: GgufType,
    /// `uint8`, in row-major order.
    pub bytes: Tensor,
    values: Tensor,
}

/// What a Zarr array gives for a chunk that was never written.
#[derive(Debug, Clone, Copy)]
pub enum ZarrFill {
    Null,
    Plain(Scalar),
    /// In version 2 with names for the axes, where xarray takes it for the mark of a missing value.
    Mark(Scalar),
}

/// The numbers that an array's values are decoded from. They stay with it while it is only moved.
#[derive(Clone)]
pub struct Packed {
    pub packing: Arc<Packing>,
    /// Of the array's shape.
    pub stored: Tensor,
}

/// An array that says where the elements of another lie.
#[derive(Clone)]
pub struct Coordinate {
    pub name: Name,
    /// The path of the group that it lies in: empty, or ending in a slash.
    pub group: Name,
    pub role: Role,
    /// Its axes have names, but for the bytes of text. It has no coordinates of its own.
    pub array: Array,
    /// Present once the values have been put in another order by their labels. They then count as from a
    /// file of their own, which this names.
    pub rearranged: Option<DatasetName>,
}

/// Why an array counts as a coordinate.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    /// It is named after its axis, or in a `coordinates` attribute.
    Position,
    /// It holds the ends of the cells of the coordinate of this name, along an axis of its own.
    Bounds(Name),
    /// Its attributes describe a map's projection.
    GridMapping,
    /// It is a variable of strings. No step computes on those, so it follows as a coordinate does.
    Strings,
}

/// Whether a reader gives the values that a file means, or the numbers that it stores.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Decoding {
    #[default]
    Meant,
    Stored,
}

impl PartialEq for DatasetName {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl ZarrFill {
    /// The number, unless the store has `null`.
    pub fn value(self) -> Option<Scalar> {
        match self {
            Self::Null => None,
            Self::Plain(value) | Self::Mark(value) => Some(value),
        }
    }
}

impl Packed {
    /// Whether two arrays are packed alike, so that their stored numbers can stand in one array.
    pub fn is_like(&self, other: &Self) -> bool {
        self.stored.dtype() == other.stored.dtype() && self.packing.is_like(&other.packing)
    }

    /// Whether a reader that found these attributes and this `fill` beside the stored numbers would
    /// give the same values.
    pub fn is_declared_by(&self, attributes: &Attributes, fill: Option<Fill>) -> bool {
        let declared = Packing::take("", self.stored.dtype(), &mut attributes.clone(), fill);
        matches!(declared, Ok(Some(packing)) if packing.is_like(&self.packing))
    }
}

impl Labels {
    /// Labels that only name the axes.
    pub fn of_axes<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> Self {
        let name = |name: T| Some(name.as_ref().into());
        Self {
            axes: names.into_iter().map(name).collect(),
            ..Self::default()
        }
    }

    /// The name of an axis, if it has one.
    pub fn axis(&self, axis: usize) -> Option<&Name> {
        self.axes.get(axis)?.as_ref()
    }

    /// The first axis of that name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.axes
            .iter()
            .position(|own| own.as_deref() == Some(name))
    }

    /// The attributes for people and other programs, in which the geometry is spelled out too.
    pub fn attributes_with_geometry(&self) -> Attributes {
        let names = self.axes.iter().map(Option::as_deref);
        let mut all = self
            .geometry
            .as_ref()
            .map(|it| it.attributes(names))
            .unwrap_or_default();
        self.attributes
            .0
            .iter()
            .for_each(|(name, value)| all.set(name, value.clone()));
        all
    }

    /// The names that axes have, in their order.
    pub fn names(&self) -> impl Iterator<Item = &Name> + Clone {
        self.axes.iter().flatten()
    }

    /// The coordinate of a name, whatever its axes.
    pub fn coordinate(&self, name: &str) -> Option<&Coordinate> {
        self.coordinates.iter().find(|it| *it.name == *name)
    }

    /// The coordinate that is named after an axis and runs along it.
    pub fn coordinate_of_axis(&self, axis: usize) -> Option<&Coordinate> {
        self.coordinate(self.axis(axis)?)
            .filter(|it| it.is_of_axis())
    }

    /// One of the coordinates with the attributes that give its units, which for bounds are its owner's.
    pub(super) fn with_units(&self, coordinate: &Coordinate) -> Coordinate {
        let mut coordinate = coordinate.clone();
        let has_none = coordinate.attributes().get("units").is_none();
        if let Some(owner) = coordinate
            .bounds_of()
            .filter(|_| has_none)
            .and_then(|it| self.coordinate(it))
        {
            coordinate.array.labels_mut().attributes = owner.attributes().clone();
        }
        coordinate
    }

    /// Adds a coordinate, in place of any of its name and of that one's bounds.
    pub fn set_coordinate(&mut self, coordinate: Coordinate) {
        self.remove_coordinate(&coordinate.name);
        self.coordinates.push(coordinate);
    }

    /// Removes a coordinate together with its bounds, and with a transform that gives the same places.
    pub fn remove_coordinate(&mut self, name: &str) {
        if is_raster_axis(name) && self.coordinate(name).is_some_and(Coordinate::is_of_axis) {
            (self.coordinates.iter_mut()).for_each(Coordinate::forget_transform);
        }
        let goes = |it: &Coordinate| *it.name == *name || it.bounds_of() == Some(name);
        self.coordinates.retain(|it| !goes(it));
    }
}

impl Array {
    /// An array with these labels, whose axes must be those of the tensor.
    pub fn new(tensor: Tensor, labels: Labels) -> Self {
        Self {
            tensor,
            untyped: None,
            labels: Some(labels.into()),
        }
    }

    /// The array that stored numbers mean by the packing in their attributes, and by `fill`.
    /// `label` is for errors.
    pub fn unpacked(
        label: &str,
        stored: Tensor,
        mut labels: Labels,
        fill: Option<Fill>,
        decoding: Decoding,
    ) -> Result<Self> {
        let packing = match decoding {
            Decoding::Meant => Packing::take(label, stored.dtype(), &mut labels.attributes, fill)?,
            Decoding::Stored => None,
        };
        let Some(packing) = packing else {
            return Ok(Self::new(stored, labels));
        };
        let values = packing.decode(&stored);
        labels.skips_nan |= packing.declares_missing();
        labels.encoding.stored_as =
            (values.dtype() != stored.dtype()).then(|| stored.dtype().to_string());
        labels.encoding.packed = Some(Packed {
            packing: packing.into(),
            stored,
        });
        Ok(Self::new(values, labels))
    }

    /// The numbers that the values were packed in, and the attributes among `names` that declare the
    /// packing, if those say it all. They are `float64`, with the scale and the offset rounded to `precision`.
    pub fn packed_by(&self, names: &[&str], precision: DType) -> Option<(Tensor, Attributes)> {
        let packed = self.labels().encoding.packed.as_ref();
        let packed = packed.filter(|it| it.packing.is_worth_keeping())?;
        let mut attributes = packed.packing.explicit_attributes().take(names);
        for (name, attribute) in &mut attributes.0 {
            let number = *attribute.numbers()?.first()?;
            let rounded = Scalar::read(precision, &number.to_bytes(precision));
            *attribute = Attribute::Numbers(
                DType::F64,
                vec![if name == FILL_VALUE { number } else { rounded }],
            );
        }
        packed
            .is_declared_by(&attributes, None)
            .then(|| (packed.stored.clone(), attributes))
    }

    /// The same array, whose values are just those that these bytes of quantised blocks stand for.
    pub fn with_blocks(mut self, kind: GgufType, bytes: Tensor) -> Self {
        let values = self.tensor.clone();
        let encoding = &mut self.labels_mut().encoding;
        encoding.stored_as = Some(format!("{kind:?}"));
        encoding.blocks = Some(QuantisedBlocks {
            kind,
            bytes,
            values,
        });
        self
    }

    /// The quantised blocks of the values, unless a step has changed or moved any of those.
    pub fn blocks(&self) -> Option<&QuantisedBlocks> {
        let is_current = |it: &&QuantisedBlocks| {
            it.values.is_view_of(&self.tensor) && it.values.layout() == self.tensor.layout()
        };
        self.labels().encoding.blocks.as_ref().filter(is_current)
    }

    /// The array as a member of a dataset, where it is matched by name and its NaN is a missing value.
    pub fn in_dataset(mut self, dataset: &DatasetName) -> Self {
        let labels = self.labels_mut();
        (labels.dataset, labels.skips_nan) = (Some(dataset.clone()), true);
        self
    }

    /// False for a plain array, on which operations do no work for labels.
    pub fn is_labelled(&self) -> bool {
        self.labels.is_some()
    }

    /// The labels, which are empty for a plain array.
    pub fn labels(&self) -> &Labels {
        static NONE: LazyLock<Labels> = LazyLock::new(Labels::default);
        self.labels.as_deref().unwrap_or_else(|| &NONE)
    }

    /// The labels to edit, which become this array's own. A plain array gets empty ones.
    pub fn labels_mut(&mut self) -> &mut Labels {
        Arc::make_mut(self.labels.get_or_insert_default())
    }

    /// The values alone, as operations take them.
    pub fn plain(&self) -> Value {
        Value {
            tensor: self.tensor.clone(),
            untyped: self.untyped.clone(),
        }
    }

    /// The same values with only the labels that say nothing of their meaning. Integers that reading has
    /// rounded keep their stored numbers, which alone tell them apart.
    pub fn without_meaning(mut self) -> Self {
        if let Some(old) = self.labels.take() {
            let labels = self.labels_mut();
            (labels.headings, labels.is_text) = (old.headings.clone(), old.is_text);
            labels.row_names = old.row_names;
            labels.encoding = Encoding {
                packed: old
                    .encoding
                    .packed
                    .clone()
                    .filter(|it| it.packing.rounds_integers()),
                zarr_fill: None,
                unwritten: old
                    .encoding
                    .unwritten
                    .filter(|_| old.encoding.packed.is_none()),
                ..old.encoding.clone()
            };
        }
        self
    }

    /// The shape as a user knows it, in which a string is one element.
    pub fn shape(&self) -> &[usize] {
        let shape = self.tensor.shape();
        &shape[..shape.len() - usize::from(self.labels().is_text)]
    }

    /// The length of the first axis of that name.
    pub fn length(&self, axis: &str) -> Option<usize> {
        Some(self.tensor.shape()[self.labels().position(axis)?])
    }

    /// Whether the array came from a dataset, and each of its axes has a name that no other has.
    pub fn is_matched_by_name(&self) -> bool {
        let labels = self.labels();
        let is_first_so_named =
            |axis| labels.axis(axis).and_then(|name| labels.position(name)) == Some(axis);
        labels.dataset.is_some() && (0..self.tensor.rank()).all(is_first_so_named)
    }
}

impl From<Value> for Array {
    fn from(Value { tensor, untyped }: Value) -> Self {
        Self {
            tensor,
            untyped,
            labels: None,
        }
    }
}

impl From<Tensor> for Array {
    fn from(tensor: Tensor) -> Self {
        Value::from(tensor).into()
    }
}

impl Coordinate {
    /// A coordinate that gives positions, in the root group.
    pub fn new(name: Name, array: Array) -> Self {
        Self {
            name,
            group: "".into(),
            role: Role::Position,
            array,
            rearranged: None,
        }
    }

    /// The coordinate that is named after its one axis, with these values and attributes.
    pub fn of_axis(name: &Name, values: Tensor, attributes: Attributes) -> Self {
        let labels = Labels {
            attributes,
            ..Labels::of_axes([name])
        };
        Self::new(name.clone(), Array::new(values, labels))
    }

    /// Whether the coordinate has one axis, and is named after that axis.
    pub fn is_of_axis(&self) -> bool {
        self.array.shape().len() == 1 && self.array.labels().axis(0) == Some(&self.name)
    }

    /// The name of the coordinate whose cells this coordinate bounds. `None` unless its role is bounds.
    pub fn bounds_of(&self) -> Option<&str> {
        match &self.role {
            Role::Bounds(owner) => Some(owner),
            _ => None,
        }
    }

    /// Whether the coordinate runs along the axis of this name.
    pub fn has_axis(&self, name: &str) -> bool {
        self.array.labels().position(name).is_some()
    }

    /// Takes from a grid mapping the attribute that says where the grid lies.
    pub(super) fn forget_transform(&mut self) {
        if self.role == Role::GridMapping && self.attributes().get(GEO_TRANSFORM).is_some() {
            self.array.labels_mut().attributes.remove(&[GEO_TRANSFORM]);
        }
    }

    /// The coordinate's own attributes, such as its units.
    pub fn attributes(&self) -> &Attributes {
        &self.array.labels().attributes
    }
}
