//! The documents that are written for arrays and groups, as zarr-python, TensorStore and xarray
//! expect them.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Value as Json, json};

use super::array::COUNTED_STRINGS;
use super::conventions::ArrayDescription;
use super::cutting::Cutting;
use super::document::{JsonObject, LONGEST_DOCUMENT, with_words_bare};
use super::nodes::{V2_ARRAY, V2_ATTRIBUTES, V2_CONSOLIDATED, V2_DIMENSIONS, V2_GROUP, V3_NODE};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::format::codec::Compression;
use crate::format::{ZarrOptions, ZarrVersion};
use crate::storage::{Scratch, Storage};

/// The small files that make a store's chunks into arrays and groups. They are written last.
pub struct Documents {
    texts: Storage,
    /// Each key, and where its text lies.
    files: Vec<(String, Range<usize>)>,
}

/// The documents of a store that is being written. There may be very many, so they spill beyond the budget.
pub struct DocumentList {
    version: ZarrVersion,
    texts: Texts,
    /// The documents without white space, for the consolidated metadata.
    copies: Texts,
}

struct Texts {
    bytes: Scratch,
    len: usize,
    files: Vec<(String, Range<usize>)>,
}

impl Documents {
    /// Each key with its file's bytes.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Storage)> {
        self.files
            .iter()
            .map(|(key, range)| (&**key, self.texts.part(range.clone())))
    }
}

impl Texts {
    fn new() -> Self {
        Self {
            bytes: Scratch::new(),
            len: 0,
            files: Vec::new(),
        }
    }

    fn push(&mut self, engine: &Engine, key: String, bytes: &[u8]) -> Result<()> {
        self.files.push((key, self.len..self.len));
        self.extend(engine, bytes)
    }

    /// Makes the latest file longer.
    fn extend(&mut self, engine: &Engine, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len();
        self.files.last_mut().expect("a file has been begun").1.end = self.len;
        self.bytes.append(engine, bytes)
    }

    fn finish(self, engine: &Engine) -> Result<Documents> {
        Ok(Documents {
            texts: self.bytes.into_storage(engine)?,
            files: self.files,
        })
    }
}

impl DocumentList {
    /// An empty list for a store of this version.
    pub fn new(version: ZarrVersion) -> Self {
        Self {
            version,
            texts: Texts::new(),
            copies: Texts::new(),
        }
    }

    /// Adds the document of a key, and a copy of it for the consolidated metadata.
    pub fn push(&mut self, engine: &Engine, key: String, document: &Json) -> Result<()> {
        let [text, copy] = [format!("{document:#}\n"), document.to_string()].map(with_words_bare);
        self.copies.push(engine, key.clone(), copy.as_bytes())?;
        self.texts.push(engine, key, text.as_bytes())
    }

    /// Adds a small chunk, which is written with the documents and before those that are added later.
    pub fn push_chunk(&mut self, engine: &Engine, key: String, bytes: &[u8]) -> Result<()> {
        self.texts.push(engine, key, bytes)
    }

    /// The documents of a store that is one array.
    pub fn finish(self, engine: &Engine) -> Result<Documents> {
        self.texts.finish(engine)
    }

    /// The documents of a store that is a group, with those of its groups, each under what its keys
    /// begin with. The root's has a copy of all the others, so that the store can be listed where
    /// folders cannot.
    pub fn finish_with_groups(
        mut self,
        engine: &Engine,
        mut groups: BTreeMap<String, JsonObject>,
    ) -> Result<Documents> {
        let group =
            |attributes| json!({"zarr_format": 3, "node_type": "group", "attributes": attributes});
        let root = match self.version {
            ZarrVersion::V2 => JsonObject::new(),
            ZarrVersion::V3 => groups.remove("").unwrap_or_default(),
        };
        for (folder, attributes) in groups {
            if self.version == ZarrVersion::V2 {
                self.push(
                    engine,
                    format!("{folder}{V2_ATTRIBUTES}"),
                    &attributes.into(),
                )?;
                self.push(
                    engine,
                    format!("{folder}{V2_GROUP}"),
                    &json!({"zarr_format": 2}),
                )?;
                continue;
            }
            // zarr-python looks into the copy of a group only if that has such a list of its own.
            let (key, mut document) = (format!("{folder}{V3_NODE}"), group(attributes));
            self.texts.push(
                engine,
                key.clone(),
                with_words_bare(format!("{document:#}\n")).as_bytes(),
            )?;
            document["consolidated_metadata"] =
                json!({"kind": "inline", "must_understand": false, "metadata": {}});
            self.copies.push(
                engine,
                key,
                with_words_bare(document.to_string()).as_bytes(),
            )?;
        }
        let root = with_words_bare(group(root).to_string());
        let (key, head, tail) = match self.version {
            ZarrVersion::V2 => (
                V2_CONSOLIDATED,
                r#"{"zarr_consolidated_format":1,"metadata":{"#.into(),
                "\n}}\n",
            ),
            ZarrVersion::V3 => {
                let list = r#""consolidated_metadata":{"kind":"inline","must_understand":false,"metadata":{"#;
                (
                    V3_NODE,
                    format!("{},{list}", &root[..root.len() - 1]),
                    "\n}}}\n",
                )
            }
        };
        let keys_len: usize = self.copies.files.iter().map(|(key, _)| 2 * key.len()).sum();
        if head.len() + keys_len + self.copies.len > LONGEST_DOCUMENT {
            engine.note("the store has too many arrays for consolidated metadata, so it cannot be listed on the web".into());
            if self.version == ZarrVersion::V3 {
                self.texts.push(engine, key.into(), root.as_bytes())?;
            }
            return self.texts.finish(engine);
        }
        self.texts.push(engine, key.into(), head.as_bytes())?;
        let mut copies = self.copies.finish(engine)?;
        // zarr-python wants the members of each group together, and after those of the levels above.
        let depth = |key: &str| key.matches('/').count();
        (copies.files).sort_by(|(a, _), (b, _)| {
            depth(a)
                .cmp(&depth(b))
                .then_with(|| a.split('/').cmp(b.split('/')))
        });
        for (number, (key, copy)) in copies.iter().enumerate() {
            let name = Json::from(
                key.strip_suffix(V3_NODE)
                    .map_or(key, |folder| folder.trim_end_matches('/')),
            );
            let comma = if number == 0 { "" } else { "," };
            self.texts
                .extend(engine, format!("{comma}\n{name}:").as_bytes())?;
            self.texts.extend(engine, &copy.read_vec(0..copy.len())?)?;
        }
        self.texts.extend(engine, tail.as_bytes())?;
        self.texts.finish(engine)
    }
}

/// The documents of one array, each with the name of its file.
pub fn of_array(
    array: ArrayDescription,
    cutting: &Cutting,
    options: &ZarrOptions,
) -> Vec<(&'static str, Json)> {
    let ArrayDescription {
        shape,
        dtype,
        mut attributes,
        axes,
        fill_value,
    } = array;
    if options.version == ZarrVersion::V2 {
        attributes.extend(axes.map(|names| (V2_DIMENSIONS.into(), names.into())));
        let array = json!({
            "zarr_format": 2,
            "shape": shape[..],
            "chunks": cutting.chunk[..],
            "dtype": dtype.map_or("|O".into(), v2_dtype),
            "fill_value": fill_value,
            "order": "C",
            "filters": dtype.is_none().then(|| json!([{"id": COUNTED_STRINGS}])),
            "compressor": v2_compressor(options.compression),
            "dimension_separator": ".",
        });
        return vec![(V2_ATTRIBUTES, attributes.into()), (V2_ARRAY, array)];
    }
    let mut array = json!({
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape[..],
        "data_type": dtype.map_or("string", DType::name),
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": cutting.file()[..]}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "fill_value": fill_value,
        "codecs": v3_codecs(dtype, cutting, options.compression),
        "attributes": attributes,
    });
    if let Some(names) = axes.filter(|names| !names.is_empty()) {
        array["dimension_names"] = names.into();
    }
    vec![(V3_NODE, array)]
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

/// Without a dtype, for strings.
fn v3_codecs(dtype: Option<DType>, cutting: &Cutting, compression: Compression) -> Vec<Json> {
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
                "typesize": dtype.map_or(1, DType::width),
                "blocksize": 0,
            });
            Some(named("blosc", configuration))
        }
    };
    let serializer = dtype.map_or(named(COUNTED_STRINGS, json!({})), |_| bytes.clone());
    let codecs = [serializer].into_iter().chain(compressor).collect();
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
