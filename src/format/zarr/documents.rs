//! The documents that are written for arrays and groups, as zarr-python, TensorStore and xarray
//! expect them.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::fill;
use super::layout::Cutting;
use super::metadata::V2_DIMENSIONS;
use super::nodes::{V2_ARRAY, V2_ATTRIBUTES, V2_CONSOLIDATED, V2_GROUP, V3_NODE};
use crate::dtype::DType;
use crate::exec::Value;
use crate::format::codec::Compression;
use crate::format::{Metadata, ZarrOptions, ZarrVersion};

/// Each under its key. The one that makes a folder an array or a group comes last.
pub type Documents = Vec<(String, Json)>;

pub fn text_of(document: &Json) -> String {
    format!("{document:#}\n")
}

/// The element that marks a missing value, if the attributes name one that the dtype has.
pub fn missing_value(value: &Value) -> Option<Vec<u8>> {
    fill::parse(
        value.details.as_ref()?.attributes.get(fill::MISSING)?,
        value.tensor.dtype(),
    )
}

/// `folder` is empty, or ends in a slash. `inherited` goes under the array's own attributes.
pub fn of_array(
    folder: &str,
    value: &Value,
    inherited: Metadata,
    cutting: &Cutting,
    options: &ZarrOptions,
) -> Documents {
    let (dtype, shape, missing) = (
        value.tensor.dtype(),
        value.tensor.shape(),
        missing_value(value),
    );
    let mut details = value.details.as_deref().cloned().unwrap_or_default();
    // xarray wants the names of a scalar's axes too.
    if shape.is_empty() && options.version == ZarrVersion::V2 && !folder.is_empty() {
        details.dimensions = Some(Vec::new());
    }
    let mut attributes = inherited;
    attributes.extend(details.attributes);
    attributes.shift_remove(fill::MISSING);
    let fill_value = missing.as_ref().map(|bytes| fill::spelled(bytes, dtype));
    if options.version == ZarrVersion::V2 {
        attributes.extend(
            details
                .dimensions
                .map(|names| (V2_DIMENSIONS.into(), names.into())),
        );
        let array = json!({
            "zarr_format": 2,
            "shape": shape,
            "chunks": cutting.chunk[..],
            "dtype": v2_dtype(dtype),
            // Any other would mark its like as missing.
            "fill_value": fill_value,
            "order": "C",
            "filters": null,
            "compressor": v2_compressor(options.compression),
            "dimension_separator": ".",
        });
        return vec![
            (format!("{folder}{V2_ATTRIBUTES}"), attributes.into()),
            (format!("{folder}{V2_ARRAY}"), array),
        ];
    }
    attributes
        .extend(missing.map(|bytes| (fill::MISSING.into(), fill::as_attribute(&bytes, dtype))));
    let mut array = json!({
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": dtype.name(),
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": cutting.file()[..]}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "fill_value": fill_value.unwrap_or_else(|| fill::spelled(&vec![0; dtype.width()], dtype)),
        "codecs": v3_codecs(dtype, cutting, options.compression),
        "attributes": attributes,
    });
    if let Some(names) = details.dimensions {
        array["dimension_names"] = names.into();
    }
    vec![(format!("{folder}{V3_NODE}"), array)]
}

fn v2_dtype(dtype: DType) -> String {
    match dtype.code().filter(|_| dtype != DType::BF16) {
        Some(code) => format!("{}{code}", if dtype.width() == 1 { '|' } else { '<' }),
        None => dtype.name().into(),
    }
}

fn v2_compressor(compression: Compression) -> Json {
    match compression {
        Compression::None => Json::Null,
        Compression::Zstd(level) => json!({"id": "zstd", "level": level}),
        Compression::Gzip(level) => json!({"id": "gzip", "level": level}),
        Compression::Blosc(level) => {
            json!({"id": "blosc", "cname": "lz4", "clevel": level, "shuffle": 1, "blocksize": 0})
        }
    }
}

fn v3_codecs(dtype: DType, cutting: &Cutting, compression: Compression) -> Vec<Json> {
    let named =
        |name: &str, configuration: Json| json!({"name": name, "configuration": configuration});
    let bytes = named("bytes", json!({"endian": "little"}));
    let compressor = match compression {
        Compression::None => None,
        Compression::Zstd(level) => Some(named("zstd", json!({"level": level, "checksum": true}))),
        Compression::Gzip(level) => Some(named("gzip", json!({"level": level}))),
        Compression::Blosc(level) => {
            let configuration = json!({
                "cname": "lz4",
                "clevel": level,
                "shuffle": "shuffle",
                "typesize": dtype.width(),
                "blocksize": 0,
            });
            Some(named("blosc", configuration))
        }
    };
    let codecs = [bytes.clone()].into_iter().chain(compressor).collect();
    if cutting.shard.is_none() {
        return codecs;
    }
    let configuration = json!({
        "chunk_shape": cutting.chunk[..],
        "codecs": codecs,
        "index_codecs": [bytes, {"name": "crc32c"}],
        "index_location": "end",
    });
    vec![named("sharding_indexed", configuration)]
}

/// The documents of the arrays, and then those of the groups that hold them. The root's has a copy
/// of all the others, so that the store can be listed where folders cannot.
pub fn with_groups(mut all: Documents, attributes: Metadata, version: ZarrVersion) -> Documents {
    let mut groups = BTreeMap::new();
    for (key, _) in &all {
        let folders = key.match_indices('/').map(|(slash, _)| &key[..=slash]);
        for folder in Vec::from_iter(folders).into_iter().rev().skip(1) {
            let (name, document) = match version {
                ZarrVersion::V2 => (V2_GROUP, json!({"zarr_format": 2})),
                ZarrVersion::V3 => (
                    V3_NODE,
                    json!({"zarr_format": 3, "node_type": "group", "attributes": {}}),
                ),
            };
            groups.insert(format!("{folder}{name}"), document);
        }
    }
    all.extend(groups);
    if version == ZarrVersion::V2 {
        all.push((V2_ATTRIBUTES.into(), attributes.into()));
        all.push((V2_GROUP.into(), json!({"zarr_format": 2})));
        let copies = Metadata::from_iter(all.iter().cloned());
        let consolidated = json!({"zarr_consolidated_format": 1, "metadata": copies});
        all.insert(all.len() - 1, (V2_CONSOLIDATED.into(), consolidated));
        return all;
    }
    let by_path = |(key, document): &(String, Json)| {
        (
            key[..key.len() - V3_NODE.len() - 1].into(),
            document.clone(),
        )
    };
    let copies = Metadata::from_iter(all.iter().map(by_path));
    let root = json!({
        "zarr_format": 3,
        "node_type": "group",
        "attributes": attributes,
        "consolidated_metadata": {"kind": "inline", "must_understand": false, "metadata": copies},
    });
    all.push((V3_NODE.into(), root));
    all
}
