//! How the labels of a dataset cross a pipe: as one JSON text in the metadata of its safetensors.
//!
//! The members are those of a file, coordinates among them, with their values decoded. Strings go as
//! their bytes. A reader refuses any version but its own, since labels change what values mean.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{Result, error, fail};
use crate::format::collection::entry::Entry;
use crate::format::collection::metadata::Metadata;
use crate::format::collection::{Collection, Member};
use crate::labels::geometry::Geometry;
use crate::labels::{Array, Attribute, Attributes, DatasetName, Encoding, Labels, Name, json_of};

/// The key of the text in the metadata.
const LABELS_KEY: &str = "__labels__";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct SentDataset {
    version: u64,
    attributes: SentAttributes,
    groups: Vec<(String, SentAttributes)>,
    members: BTreeMap<String, SentMember>,
}

#[derive(Serialize, Deserialize)]
struct SentMember {
    axes: Vec<Option<String>>,
    unlimited: Vec<String>,
    attributes: SentAttributes,
    skips_nan: bool,
    is_text: bool,
    #[serde(default)]
    has_fixed_strings: bool,
    geometry: Option<Geometry>,
}

type SentAttributes = Vec<(String, SentAttribute)>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SentAttribute {
    Texts(Vec<String>),
    Numbers(String, Vec<Json>),
    Json(Json),
}

fn sent(attributes: &Attributes) -> SentAttributes {
    let entry = |(name, attribute): (String, Attribute)| match attribute.plain().clone() {
        Attribute::Texts(texts) => (name, SentAttribute::Texts(texts)),
        Attribute::Numbers(dtype, numbers) => {
            let numbers = numbers.into_iter().map(json_of).collect();
            (name, SentAttribute::Numbers(dtype.name().into(), numbers))
        }
        Attribute::Json(json) => (name, SentAttribute::Json(json)),
        Attribute::Formed(..) => unreachable!("a plain attribute has no form"),
    };
    attributes.0.iter().cloned().map(entry).collect()
}

fn received(attributes: &SentAttributes) -> Attributes {
    let typed = |dtype: &str, numbers: &[Json]| {
        let dtype = DType::all().find(|it| it.name() == dtype)?;
        let numbers = Attribute::Json(numbers.into()).numbers()?.into_iter();
        Some(Attribute::Numbers(
            dtype,
            numbers
                .map(|it| Scalar::read(dtype, &it.to_bytes(dtype)))
                .collect(),
        ))
    };
    let entry = |(name, attribute): &(String, SentAttribute)| {
        let attribute = match attribute {
            SentAttribute::Texts(texts) => Attribute::Texts(texts.clone()),
            SentAttribute::Numbers(dtype, numbers) => {
                typed(dtype, numbers).unwrap_or(Attribute::Json(numbers[..].into()))
            }
            SentAttribute::Json(json) => Attribute::Json(json.clone()),
        };
        (name.clone(), attribute)
    };
    Attributes(attributes.iter().map(entry).collect())
}

/// Makes the members of a dataset plain arrays, and gives the metadata that has all their labels.
pub fn take(
    engine: &Engine,
    metadata: Option<Metadata>,
    members: &mut [Member],
) -> Result<Metadata> {
    let mut arrays = Vec::new();
    for member in members {
        if let Some(array) = member.load(engine)?.any_array() {
            *member = Member::of_entry(member.name.clone(), Entry::Array(array.plain().into()));
            arrays.push((member.name.clone(), array.clone()));
        }
    }
    let text = Attribute::text(text_of(&metadata.unwrap_or_default(), &arrays));
    Ok(Attributes(vec![(LABELS_KEY.into(), text)]).into())
}

fn text_of(metadata: &Metadata, members: &[(String, Array)]) -> String {
    let member = |(name, array): &(String, Array)| {
        let labels = array.labels();
        let member = SentMember {
            axes: labels
                .axes
                .iter()
                .map(|name| name.as_deref().map(String::from))
                .collect(),
            unlimited: labels
                .encoding
                .unlimited
                .iter()
                .map(|name| name.to_string())
                .collect(),
            attributes: sent(&labels.attributes),
            skips_nan: labels.skips_nan,
            is_text: labels.is_text,
            has_fixed_strings: labels.encoding.has_fixed_strings,
            geometry: labels.geometry.clone(),
        };
        (name.clone(), member)
    };
    let dataset = SentDataset {
        version: VERSION,
        attributes: sent(&metadata.attributes),
        groups: metadata
            .groups
            .iter()
            .map(|(path, attributes)| (path.clone(), sent(attributes)))
            .collect(),
        members: members.iter().map(member).collect(),
    };
    serde_json::to_string(&dataset).expect("labels are JSON")
}

/// Gives a collection that was read from safetensors the labels in its metadata, if it has any.
/// `name` is its file's.
pub fn restore(name: &str, collection: &mut Collection) -> Result<()> {
    let Some(text) = collection
        .metadata
        .as_ref()
        .and_then(|it| it.attributes.text(LABELS_KEY))
    else {
        return Ok(());
    };
    let damaged = || error!(Damaged, "{name} has damaged labels in its metadata");
    let json: Json = serde_json::from_str(text).map_err(|_| damaged())?;
    if let Some(version) = json["version"].as_u64().filter(|&it| it != VERSION) {
        fail!(
            Unsupported,
            "{name} has labels of version {version}, which a later tensor wrote; use that one"
        );
    }
    let dataset: SentDataset = serde_json::from_value(json).map_err(|_| damaged())?;
    let metadata = Metadata {
        attributes: received(&dataset.attributes),
        groups: dataset
            .groups
            .iter()
            .map(|(path, attributes)| (path.clone(), received(attributes)))
            .collect(),
        ..Metadata::default()
    };
    collection.metadata = Some(metadata).filter(|it| !it.is_empty());
    collection.names_axes = true;
    let (file, why) = (DatasetName(name.into()), damaged());
    collection.change_each(move |_, path, entry| {
        let Some(member) = dataset.members.get(path) else {
            return Ok(entry);
        };
        let tensor = entry.array()?.tensor;
        let is_bytes =
            tensor.dtype() == DType::U8 && tensor.rank() > 0 && member.axes.len() == tensor.rank();
        let has_no_map = member
            .geometry
            .as_ref()
            .is_some_and(|it| it.maps.is_empty());
        if ![0, tensor.rank()].contains(&member.axes.len())
            || (member.is_text && !is_bytes)
            || has_no_map
        {
            return Err(why.clone());
        }
        let labels = Labels {
            axes: member
                .axes
                .iter()
                .map(|name| name.as_deref().map(Name::from))
                .collect(),
            dataset: Some(file.clone()),
            skips_nan: member.skips_nan,
            is_text: member.is_text,
            attributes: received(&member.attributes),
            geometry: member.geometry.clone(),
            encoding: Encoding {
                unlimited: member
                    .unlimited
                    .iter()
                    .map(|name| name.as_str().into())
                    .collect(),
                has_fixed_strings: member.has_fixed_strings,
                ..Encoding::default()
            },
            ..Labels::default()
        };
        Ok(Entry::of_array(path, Array::new(tensor, labels)))
    });
    Ok(())
}
