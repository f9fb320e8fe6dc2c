//! What the document of an array says, in either version.
//!
//! Whatever is not known here could change the values, and so is refused by name.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::document::JsonObject;
use super::fill_value;
use super::nodes::StoreNode;
use crate::dtype::{ByteOrder, DType, Kind};
use crate::error::{Error, Result, error, fail};
use crate::format::ZarrVersion;
use crate::format::codec::{Codec, FixedScale};
use crate::format::formats::npy;
use crate::layout::{Dims, check_shape};
use crate::phrases::shown;

/// The codec of [`TextCoding::Counted`].
pub const COUNTED_STRINGS: &str = "vlen-utf8";

#[rustfmt::skip]
const V3_KEYS: [&str; 9] = [
    "zarr_format", "node_type", "shape", "data_type", "chunk_grid", "chunk_key_encoding",
    "fill_value", "codecs", "dimension_names",
];

/// How the values of one array are stored.
pub struct ArrayMetadata {
    pub shape: Dims,
    pub dtype: DType,
    pub order: ByteOrder,
    /// The shape of the chunks that are encoded one by one, which in a shard are the inner ones.
    pub chunk: Dims,
    /// The axes in the order in which a chunk stores them.
    pub axes: Dims,
    /// The fill value, as one little-endian element.
    pub fill: Vec<u8>,
    pub codecs: Vec<Codec>,
    pub keys: Keys,
    pub sharding: Option<Sharding>,
    /// For an array of strings. `dtype` and `fill` then say nothing.
    pub text: Option<TextCoding>,
}

/// How a chunk holds its strings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextCoding {
    /// Their number, and then each after its length, in UTF-8.
    Counted,
    /// Each in so many bytes, padded with zeros.
    Bytes(usize),
    /// Each in so many bytes of UTF-32, padded with zeros.
    Wide(usize),
}

/// How the file of a chunk or a shard is named.
#[derive(Clone, Copy)]
pub struct Keys {
    pub has_prefix: bool,
    pub separator: char,
}

/// How the chunks of an array are packed into shards, each a file with an index.
pub struct Sharding {
    /// The chunks in a shard, on each axis.
    pub grid: Dims,
    pub has_checksum: bool,
    pub index_is_first: bool,
}

/// An extension point of version 3.
#[derive(Deserialize)]
#[serde(untagged)]
enum Named {
    Configured {
        name: String,
        #[serde(default)]
        configuration: JsonObject,
    },
    Bare(String),
}

impl Keys {
    /// The key of the chunk or shard at an index of the grid, such as `c/0/3` or `0.3`.
    pub fn of(self, index: &[usize]) -> String {
        let mut parts = Vec::from_iter(index.iter().map(usize::to_string));
        match (self.has_prefix, index) {
            (true, _) => parts.insert(0, "c".into()),
            (false, []) => parts.push("0".into()),
            (false, _) => {}
        }
        parts.join(&self.separator.to_string())
    }
}

impl Named {
    fn into_parts(self) -> (String, JsonObject) {
        match self {
            Self::Configured {
                name,
                configuration,
            } => (name, configuration),
            Self::Bare(name) => (name, JsonObject::new()),
        }
    }
}

/// A key that is absent counts as null.
fn field<T: DeserializeOwned>(object: &JsonObject, key: &str) -> Result<T> {
    T::deserialize(object.get(key).unwrap_or(&Value::Null)).map_err(|_| damaged(key))
}

fn lengths(object: &JsonObject, key: &str) -> Result<Dims> {
    let lengths: Vec<usize> = field(object, key)?;
    check_shape(&lengths).map(|()| lengths.into())
}

fn damaged(key: &str) -> Error {
    error!(
        Damaged,
        "its metadata is damaged: '{key}' is missing or wrong"
    )
}

fn unsupported(what: &str, name: &str) -> Error {
    error!(
        Unsupported,
        "it has the {what} '{}', which tensor cannot read",
        shown(name)
    )
}

fn separator(object: &JsonObject, key: &str, usual: char) -> Result<char> {
    match field(object, key)? {
        None => Ok(usual),
        Some(separator @ ('.' | '/')) => Ok(separator),
        Some(_) => Err(damaged(key)),
    }
}

/// The dtype's name and the shape, as far as they can be made out.
pub fn outline(node: &StoreNode) -> (String, Vec<usize>) {
    let dtype = node
        .document
        .get("data_type")
        .or(node.document.get("dtype"));
    let name = dtype.and_then(|it| it.as_str().or(it["name"].as_str()));
    let name = name.map(|name| npy::parse_code(name).map_or(name, |(dtype, _)| dtype.name()));
    (
        name.unwrap_or("record").into(),
        lengths(&node.document, "shape")
            .unwrap_or_default()
            .to_vec(),
    )
}

/// A filter of numcodecs that works on numbers. `None` unless they are little-endian, and the differences
/// have the dtype of the values, or the scaled numbers are integers that are no wider than those.
fn numeric_filter(name: &str, configuration: &JsonObject) -> Option<Codec> {
    let dtype_at = |key: &str| {
        let (dtype, order) = npy::parse_code(configuration.get(key)?.as_str()?)?;
        Some(dtype).filter(|it| order == ByteOrder::Little || it.width() == 1)
    };
    let meant = dtype_at("dtype")?;
    let is_given = configuration.get("astype").is_some_and(|it| !it.is_null());
    let stored = if is_given { dtype_at("astype")? } else { meant };
    let (is_float, is_integer) = (
        matches!(meant, DType::F32 | DType::F64),
        stored.kind() == Kind::Integer,
    );
    if name == "delta" {
        return (stored == meant && (is_float || is_integer)).then_some(Codec::Delta(meant));
    }
    let [scale, offset] = ["scale", "offset"].map(|key| configuration.get(key)?.as_f64());
    let filter = FixedScale {
        stored,
        meant,
        scale: scale?,
        offset: offset?,
    };
    (is_float && is_integer && stored.width() <= meant.width()).then_some(Codec::FixedScale(filter))
}

/// A codec from bytes to bytes. `None` for one that only rounds, and so needs no undoing.
fn codec(name: &str, configuration: &JsonObject) -> Result<Option<Codec>> {
    let is_at_end = configuration
        .get("location")
        .is_none_or(|it| it == "end" || it.is_null());
    Ok(Some(match name.trim_start_matches("numcodecs.") {
        "zstd" => Codec::Zstd,
        "blosc" => Codec::Blosc,
        "gzip" => Codec::Gzip,
        "zlib" => Codec::Zlib,
        "lz4" => Codec::Lz4,
        "shuffle" => Codec::Shuffle(field::<Option<_>>(configuration, "elementsize")?.unwrap_or(4)),
        "crc32c" if is_at_end => Codec::Crc32c,
        "fletcher32" => Codec::fletcher32(),
        filter @ ("delta" | "fixedscaleoffset") => numeric_filter(filter, configuration)
            .ok_or_else(|| unsupported("codec", &format!("{name} with these dtypes")))?,
        "bitround" => return Ok(None),
        _ => return Err(unsupported("codec", name)),
    }))
}

impl ArrayMetadata {
    /// Understands the document of an array. A dtype, codec or extension that is not known is `Unsupported`.
    pub fn of(node: &StoreNode) -> Result<Self> {
        let version: u64 = field(&node.document, "zarr_format")?;
        match (node.version, version) {
            (ZarrVersion::V2, 2) => Self::of_version_2(node),
            (ZarrVersion::V3, 3) => Self::of_version_3(node),
            _ => Err(unsupported("version", &version.to_string())),
        }
    }

    /// The metadata that both versions spell alike, with no codecs yet.
    fn plain(
        node: &StoreNode,
        (dtype, order): (DType, ByteOrder),
        text: Option<TextCoding>,
        chunk: Dims,
        keys: Keys,
    ) -> Result<Self> {
        let (shape, fill) = (
            lengths(&node.document, "shape")?,
            field(&node.document, "fill_value")?,
        );
        if chunk.len() != shape.len() {
            return Err(damaged("chunks"));
        }
        Ok(Self {
            axes: (0..shape.len()).collect(),
            // An empty axis may have chunks of no length.
            chunk: chunk
                .iter()
                .zip(&shape)
                .map(|(&side, &len)| side.max((len == 0).into()))
                .collect(),
            shape,
            dtype,
            order,
            fill: match text {
                Some(_) => Vec::new(),
                None => fill_value::parse(&fill, dtype).ok_or_else(|| damaged("fill_value"))?,
            },
            codecs: Vec::new(),
            keys,
            sharding: None,
            text,
        })
    }

    fn of_version_2(node: &StoreNode) -> Result<Self> {
        let document = &node.document;
        let code = document.get("dtype").and_then(Value::as_str);
        // Opaque bytes are not `bfloat16` here, which goes by its name.
        let dtype = code
            .filter(|it| !it.contains('V'))
            .and_then(npy::parse_code);
        let filters: Option<Vec<JsonObject>> = field(document, "filters")?;
        let mut filters = filters.unwrap_or_default();
        let is_counted = filters
            .first()
            .is_some_and(|it| it.get("id").is_some_and(|id| id == COUNTED_STRINGS));
        let length = |kind: char| {
            code?
                .get(1..)?
                .strip_prefix(kind)?
                .parse::<u32>()
                .ok()
                .map(|it| it as usize)
        };
        let text = match code {
            Some("|O") if is_counted => Some(TextCoding::Counted),
            _ => length('S')
                .map(TextCoding::Bytes)
                .or(length('U').map(|len| TextCoding::Wide(4 * len))),
        };
        filters.drain(..usize::from(text == Some(TextCoding::Counted)));
        let order = if code.is_some_and(|it| it.starts_with('>')) {
            ByteOrder::Big
        } else {
            ByteOrder::Little
        };
        let dtype = text.map(|_| (DType::U8, order)).or(dtype);
        let dtype = dtype.ok_or_else(|| unsupported("dtype", code.unwrap_or("record")))?;
        let keys = Keys {
            has_prefix: false,
            separator: separator(document, "dimension_separator", '.')?,
        };
        let mut array = Self::plain(node, dtype, text, lengths(document, "chunks")?, keys)?;
        match field(document, "order")? {
            'C' => {}
            'F' => array.axes.reverse(),
            _ => return Err(damaged("order")),
        }
        let compressor: Option<JsonObject> = field(document, "compressor")?;
        for step in filters.iter().chain(&compressor) {
            array
                .codecs
                .extend(codec(&field::<String>(step, "id")?, step)?);
        }
        Ok(array)
    }

    fn of_version_3(node: &StoreNode) -> Result<Self> {
        let document = &node.document;
        let may_be_ignored = |value: &Value| {
            value["must_understand"] == false || value.as_array().is_some_and(Vec::is_empty)
        };
        let mut others = document
            .iter()
            .filter(|(key, _)| !V3_KEYS.contains(&key.as_str()));
        if let Some((key, _)) = others.find(|(_, value)| !may_be_ignored(value)) {
            return Err(unsupported("extension", key));
        }
        let named = |key| field(document, key).map(Named::into_parts);
        let (name, configuration) = named("data_type")?;
        let length = || field::<u32>(&configuration, "length_bytes").map(|len| len as usize);
        let text = match name.as_str() {
            "string" => Some(TextCoding::Counted),
            "null_terminated_bytes" => Some(TextCoding::Bytes(length()?)),
            "fixed_length_utf32" => Some(TextCoding::Wide(length()?)),
            _ => None,
        };
        let dtype = text
            .map(|_| DType::U8)
            .or(DType::all().find(|dtype| dtype.name() == name));
        let dtype = dtype.ok_or_else(|| unsupported("dtype", &name))?;
        let chunk = match named("chunk_grid")? {
            (name, grid) if name == "regular" => lengths(&grid, "chunk_shape")?,
            (name, _) => return Err(unsupported("chunk grid", &name)),
        };
        let (name, encoding) = named("chunk_key_encoding")?;
        let (has_prefix, usual) = match name.as_str() {
            "default" => (true, '/'),
            "v2" => (false, '.'),
            _ => return Err(unsupported("chunk key encoding", &name)),
        };
        let keys = Keys {
            has_prefix,
            separator: separator(&encoding, "separator", usual)?,
        };
        let mut array = Self::plain(node, (dtype, ByteOrder::Little), text, chunk, keys)?;
        array.add_codecs(field(document, "codecs")?)?;
        Ok(array)
    }

    fn add_codecs(&mut self, codecs: Vec<Named>) -> Result<()> {
        let is_sole = codecs.len() == 1;
        for (name, configuration) in codecs.into_iter().map(Named::into_parts) {
            match name.as_str() {
                "bytes" if configuration.get("endian").is_some_and(|it| it == "big") => {
                    self.order = ByteOrder::Big;
                }
                "bytes" => {}
                COUNTED_STRINGS if self.text == Some(TextCoding::Counted) => {}
                "transpose" => {
                    let order: Vec<usize> = field(&configuration, "order")?;
                    let rank = self.axes.len();
                    if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
                        return Err(damaged("order"));
                    }
                    self.axes = order.iter().map(|&axis| self.axes[axis]).collect();
                }
                "sharding_indexed" if is_sole && self.sharding.is_none() => {
                    self.add_sharding(&configuration)?
                }
                "sharding_indexed" => fail!(
                    Unsupported,
                    "it has shards within shards or within other codecs, which tensor cannot read"
                ),
                _ => self.codecs.extend(codec(&name, &configuration)?),
            }
        }
        Ok(())
    }

    fn add_sharding(&mut self, configuration: &JsonObject) -> Result<()> {
        let shard = std::mem::replace(&mut self.chunk, lengths(configuration, "chunk_shape")?);
        let sides = || shard.iter().zip(&self.chunk);
        let divides = |(&outer, &inner): (&usize, &usize)| outer > 0 && outer.is_multiple_of(inner);
        if shard.len() != self.chunk.len() || !sides().all(divides) {
            return Err(damaged("chunk_shape"));
        }
        let mut has_checksum = false;
        let index_codecs: Vec<Named> = field(configuration, "index_codecs")?;
        for (name, configuration) in index_codecs.into_iter().map(Named::into_parts) {
            match name.as_str() {
                "bytes" if configuration.get("endian").is_none_or(|it| it == "little") => {}
                "crc32c" if !has_checksum => has_checksum = true,
                _ => return Err(unsupported("index codec", &name)),
            }
        }
        self.sharding = Some(Sharding {
            grid: sides().map(|(outer, inner)| outer / inner).collect(),
            has_checksum,
            index_is_first: configuration
                .get("index_location")
                .is_some_and(|it| it == "start"),
        });
        self.add_codecs(field(configuration, "codecs")?)
    }
}
