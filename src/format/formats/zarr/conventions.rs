//! From what an array's documents say to its labels, and back, as xarray does it.
//!
//! An array that names its axes follows the CF conventions, and so may be packed. In version 2 its
//! `fill_value` marks missing values; in version 3 only the attribute `_FillValue` does. JSON has
//! no dtypes, so where an attribute's dtype bears on the values it is noted as NetCDF's library does.

use serde_json::{Value as Json, json};

use super::array::ArrayMetadata;
use super::document::JsonObject;
use super::fill_value;
use super::nodes::{PHONY_AXIS, StoreNode, V2_DIMENSIONS, is_phony};
use crate::dtype::{DType, Kind, Scalar};
use crate::format::formats::npy;
use crate::format::{ZarrVersion, codec};
use crate::graph::Tensor;
use crate::labels::{
    Array, Attribute, Attributes, DatasetName, Encoding, FILL_VALUE, Fill, Labels, Packed,
    TYPED_ATTRIBUTES, ZarrFill, json_of,
};
use crate::layout::Dims;

/// The attribute that has the dtypes of the others under `types`. xarray hides it.
const TYPES: &str = "_nczarr_attr";

/// Whether an array of this rank names its axes. In version 3 a single value has no list of them.
pub fn follows_cf(node: &StoreNode, rank: usize) -> bool {
    match node.axis_names() {
        Some(names) => {
            let is_real = |name: &Option<String>| name.as_ref().is_some_and(|it| !is_phony(it));
            names.len() == rank && (rank == 0 || names.iter().any(is_real))
        }
        None => rank == 0 && node.version == ZarrVersion::V3,
    }
}

/// Whether a version 2 `fill_value` marks missing values. Zero is what most writers put there unasked.
fn marks_missing(fill: Scalar, attributes: &Attributes) -> bool {
    let is_scaled = ["scale_factor", "add_offset"]
        .iter()
        .any(|it| attributes.get(it).is_some());
    is_scaled || fill.real() != 0.0 || fill.imaginary() != 0.0
}

/// The labels of an array in `store` before it is unpacked, and what marks its missing values besides
/// its attributes.
pub fn labels_of(
    node: &StoreNode,
    array: &ArrayMetadata,
    store: &DatasetName,
) -> (Labels, Option<Fill>) {
    let rank = array.shape.len();
    let (is_named, mut attributes) = (
        follows_cf(node, rank),
        Attributes::from(node.attributes.clone()),
    );
    let names = node.axis_names().filter(|names| names.len() == rank);
    if names.is_some() && node.version == ZarrVersion::V2 {
        attributes.remove(&[V2_DIMENSIONS]);
    }
    if is_named {
        restore_types(&mut attributes, array.dtype);
    }
    let is_null = node.document.get("fill_value").is_none_or(Json::is_null);
    let zarr_fill = array
        .text
        .is_none()
        .then(|| match Scalar::read(array.dtype, &array.fill) {
            _ if is_null => ZarrFill::Null,
            fill if is_named && node.version == ZarrVersion::V2 => ZarrFill::Mark(fill),
            fill => ZarrFill::Plain(fill),
        });
    let mark = match zarr_fill {
        Some(ZarrFill::Mark(fill)) if marks_missing(fill, &attributes) => Some(Fill::Mark(fill)),
        _ => None,
    };
    let name = |name: Option<String>| name.filter(|it| !is_phony(it)).map(Into::into);
    let labels = Labels {
        axes: names.into_iter().flatten().map(name).collect(),
        dataset: is_named.then(|| store.clone()),
        skips_nan: is_named && rank > 0,
        attributes,
        encoding: Encoding {
            chunks: array.text.is_none().then(|| array.chunk.clone()),
            compression: codec::describe(&array.codecs),
            zarr_fill,
            ..Encoding::default()
        },
        ..Labels::default()
    };
    (labels, mark)
}

/// Gives back their dtypes to the attributes that say how numbers of the dtype `stored` are packed.
fn restore_types(attributes: &mut Attributes, stored: DType) {
    let types = attributes
        .get(TYPES)
        .map(|it| it.json()["types"].clone())
        .unwrap_or_default();
    for (name, attribute) in &mut attributes.0 {
        let code = types[&*name]
            .as_str()
            .filter(|_| TYPED_ATTRIBUTES.contains(&name.as_str()));
        if let Some(((dtype, _), numbers)) = code.and_then(npy::parse_code).zip(attribute.numbers())
        {
            let rounded = numbers
                .iter()
                .map(|it| Scalar::read(dtype, &it.to_bytes(dtype)));
            *attribute = Attribute::Numbers(dtype, rounded.collect());
        } else if name == FILL_VALUE
            && let Some(mark) = fill_value::of_attribute(&attribute.json())
        {
            *attribute = Attribute::Numbers(stored.promote(DType::F64), vec![mark]);
        }
    }
}

/// Attributes as a document has them.
pub fn raw_json(attributes: &Attributes) -> JsonObject {
    let entry = |(name, attribute): &(String, Attribute)| match attribute {
        Attribute::Json(json) => (name.clone(), json.clone()),
        typed => (name.clone(), typed.json()),
    };
    attributes.0.iter().map(entry).collect()
}

/// The packing that is written. Whoever reads the store unpacks only an array that names an axis.
fn kept_packing(array: &Array) -> Option<&Packed> {
    let is_named = array.labels().names().next().is_some() || array.tensor.rank() == 0;
    array
        .labels()
        .encoding
        .packed
        .as_ref()
        .filter(|it| is_named && it.packing.is_worth_keeping())
}

/// A packing's attributes with an integer scale or offset as a float. xarray decodes to the type of the
/// scale, and fails where that has no NaN for the fill value.
fn with_float_factors(mut attributes: Attributes) -> Attributes {
    for name in ["scale_factor", "add_offset"] {
        if let Some(Attribute::Numbers(dtype, numbers)) = attributes.get(name)
            && dtype.kind() == Kind::Integer
        {
            let floats = numbers.iter().map(|it| Scalar::Float(it.real())).collect();
            attributes.set(name, Attribute::Numbers(DType::F64, floats));
        }
    }
    attributes
}

/// The numbers that go into an array's chunks.
pub fn stored_numbers(array: &Array) -> &Tensor {
    kept_packing(array).map_or(&array.tensor, |packed| &packed.stored)
}

/// Where an array goes.
#[derive(Clone, Copy)]
pub enum ArrayPlace<'a> {
    /// It is the whole store. Any attributes of the collection that it came from go under its own.
    Alone(Option<&'a Attributes>),
    /// It is a member of a group, which is a dataset if any of its arrays names an axis.
    InGroup { is_dataset: bool },
}

/// What the documents say of an array, but for how it is cut up.
pub struct ArrayDescription {
    pub shape: Dims,
    /// `None` for strings.
    pub dtype: Option<DType>,
    pub attributes: JsonObject,
    pub axes: Option<Vec<Option<String>>>,
    pub fill_value: Json,
}

impl ArrayDescription {
    /// Describes an array so that xarray reads the same values and labels from this version of Zarr.
    pub fn of(array: &Array, place: ArrayPlace, version: ZarrVersion) -> Self {
        let (labels, dtype) = (array.labels(), stored_numbers(array).dtype());
        let mut attributes = match place {
            ArrayPlace::Alone(inherited) => inherited.cloned().unwrap_or_default(),
            ArrayPlace::InGroup { .. } => Attributes::default(),
        };
        let packing = kept_packing(array).map(|packed| match labels.encoding.zarr_fill {
            Some(_) => packed.packing.attributes().clone(),
            None => with_float_factors(packed.packing.explicit_attributes()),
        });
        for (name, value) in array
            .attributes_with_whole_geometry()
            .0
            .iter()
            .chain(packing.iter().flat_map(|it| &it.0))
        {
            attributes.set(name, value.clone());
        }
        let is_named = labels.names().next().is_some() || array.shape().is_empty();
        let mut description = Self {
            shape: array.shape().into(),
            dtype: (!labels.is_text).then_some(dtype),
            attributes: raw_json(&attributes),
            axes: axes_of(array, place, version),
            fill_value: "".into(),
        };
        if labels.is_text {
            description.attributes.shift_remove(FILL_VALUE);
            description.fill_value = if version == ZarrVersion::V2 {
                Json::Null
            } else {
                "".into()
            };
            return description;
        }
        // The source's fill value is a stored number, so it goes where the stored numbers go.
        let is_as_stored =
            labels.encoding.packed.is_none() || packing.is_some() || dtype.kind() >= Kind::Float;
        let fill = labels.encoding.zarr_fill.filter(|_| is_as_stored);
        description.set_fill(&attributes, fill, is_named, version);
        if is_named {
            description.note_types(&attributes, dtype);
        }
        description
    }

    /// Sets `fill_value`, and spells `_FillValue` so that it marks the same values in this version.
    fn set_fill(
        &mut self,
        attributes: &Attributes,
        fill: Option<ZarrFill>,
        is_named: bool,
        version: ZarrVersion,
    ) {
        let dtype = self.dtype.expect("strings have no fill value");
        let in_dtype = |number: Scalar| {
            fill_value::parse(&json_of(number), dtype).map(|it| Scalar::read(dtype, &it))
        };
        let declared = attributes.get(FILL_VALUE).filter(|_| is_named);
        let mark = declared.and_then(|it| in_dtype(*it.numbers()?.first()?));
        let is_verbatim = matches!(declared, Some(Attribute::Json(_)));
        let has_names = self.axes.is_some();
        let value = match (version, fill) {
            (ZarrVersion::V2, Some(ZarrFill::Mark(fill))) => Some(fill),
            (ZarrVersion::V2, Some(ZarrFill::Plain(fill))) if !has_names => Some(fill),
            (ZarrVersion::V2, Some(ZarrFill::Null)) => None,
            // Any other would mark its like as missing.
            (ZarrVersion::V2, fill) => {
                if mark.is_some_and(|mark| marks_missing(mark, attributes)) {
                    self.attributes.shift_remove(FILL_VALUE);
                }
                mark.or(fill.and_then(ZarrFill::value).filter(|it| it.is_nan()))
            }
            (ZarrVersion::V3, fill) => {
                let of_version_2 = match fill {
                    Some(ZarrFill::Mark(fill)) => {
                        Some(fill).filter(|&it| marks_missing(it, attributes))
                    }
                    _ => None,
                };
                let is_of_version_3 = is_verbatim && matches!(fill, Some(ZarrFill::Plain(_)));
                if let Some(mark) = of_version_2.or(mark).filter(|_| !is_of_version_3) {
                    self.attributes
                        .insert(FILL_VALUE.into(), fill_value::as_attribute(mark));
                }
                fill.and_then(ZarrFill::value)
                    .or(mark)
                    .or(in_dtype(Scalar::Int(0)))
            }
        };
        self.fill_value = value.map_or(Json::Null, json_of);
    }

    /// Notes the dtype of each attribute that would mean something else without it.
    fn note_types(&mut self, attributes: &Attributes, stored: DType) {
        for name in TYPED_ATTRIBUTES {
            let Some(&Attribute::Numbers(dtype, _)) = attributes.get(name) else {
                continue;
            };
            let matters = match name.starts_with("valid") {
                true => dtype != stored && dtype.kind() == stored.kind(),
                false => dtype == DType::F32,
            };
            if let Some(code) = dtype.code().filter(|_| matters) {
                let types = self.attributes.entry(TYPES).or_insert(Json::Null);
                if !types["types"].is_object() {
                    *types = json!({"types": {}});
                }
                types["types"][name] = format!("<{code}").into();
            }
        }
    }

    /// The element that pads the chunks at the array's edges.
    pub fn fill_bytes(&self) -> Vec<u8> {
        let dtype = self.dtype.unwrap_or(DType::U8);
        fill_value::parse(&self.fill_value, dtype).unwrap_or(vec![0; dtype.width()])
    }
}

/// The names of the axes. xarray opens a group only if all have one, so one is made up from the
/// length, unless the array came from a store that did without.
fn axes_of(array: &Array, place: ArrayPlace, version: ZarrVersion) -> Option<Vec<Option<String>>> {
    let (labels, shape) = (array.labels(), array.shape());
    let was_in_zarr = labels.encoding.zarr_fill.is_some();
    // In version 2 even an empty list of names would make a mark of missing values of the fill value.
    let has_own_fill = matches!(labels.encoding.zarr_fill, Some(ZarrFill::Plain(fill)) if !fill.is_nan() && marks_missing(fill, &Attributes::default()));
    let is_in_dataset = matches!(place, ArrayPlace::InGroup { is_dataset: true });
    let is_plain_scalar = shape.is_empty() && labels.encoding.packed.is_none() && !is_in_dataset;
    if version == ZarrVersion::V2 && has_own_fill && is_plain_scalar {
        return None;
    }
    let wants_names = matches!(place, ArrayPlace::InGroup { .. })
        && !(was_in_zarr && labels.axes.is_empty() && labels.dataset.is_none());
    if !wants_names
        && labels.names().next().is_none()
        && !(shape.is_empty() && labels.dataset.is_some())
    {
        return None;
    }
    let keeps_gaps = version == ZarrVersion::V3 && !matches!(place, ArrayPlace::InGroup { .. });
    let name = |axis: usize| {
        let twins =
            (0..axis).filter(|&other| shape[other] == shape[axis] && labels.axis(other).is_none());
        match (labels.axis(axis), twins.count()) {
            (Some(name), _) => Some(name.to_string()),
            _ if keeps_gaps => None,
            (None, 0) => Some(format!("{PHONY_AXIS}{}", shape[axis])),
            (None, earlier) => Some(format!("{PHONY_AXIS}{}_{earlier}", shape[axis])),
        }
    };
    Some((0..shape.len()).map(name).collect())
}
