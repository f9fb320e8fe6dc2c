//! Metadata on its way into a GGUF file, where every value has a type.
//!
//! A value that came from a GGUF file and was not edited is copied as it lies there. An edited one keeps
//! its key's type, and a new one gets the type that llama.cpp uses for such values.

use serde_json::Value as Json;

use super::header::{ARRAY, TEXT, is_abridged};
use crate::dtype::{DType, Kind, Scalar};
use crate::error::{Result, error, fail};
use crate::format::collection::metadata::TypedValue;
use crate::labels::Attribute;
use crate::phrases::shown;
use crate::storage::Storage;

const FLOAT32: u64 = 6;

/// The dtype of each of GGUF's types of value that is a number, by the type's number.
const NUMBERS: [(u64, DType); 11] = [
    (0, DType::U8),
    (1, DType::I8),
    (2, DType::U16),
    (3, DType::I16),
    (4, DType::U32),
    (5, DType::I32),
    (FLOAT32, DType::F32),
    (7, DType::Bool),
    (10, DType::U64),
    (11, DType::I64),
    (12, DType::F64),
];

/// A string as GGUF writes it.
pub fn encoded_text(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

fn type_number(dtype: DType) -> Option<u64> {
    Some(NUMBERS.iter().find(|row| row.1 == dtype)?.0)
}

/// The narrowest usual type that holds a value which is no array.
fn usual_type(value: &Json) -> u64 {
    let dtype = match (value, value.as_i64()) {
        (Json::Bool(_), _) => DType::Bool,
        (_, Some(whole)) if u32::try_from(whole).is_ok() => DType::U32,
        (_, Some(whole)) if i32::try_from(whole).is_ok() => DType::I32,
        (Json::Number(number), _) if number.is_u64() => DType::U64,
        (_, Some(_)) => DType::I64,
        (Json::Number(_), None) => DType::F32,
        _ => return TEXT,
    };
    type_number(dtype).expect("each has a number")
}

/// Appends a value that is no array. `None` if the type cannot hold it.
fn put_item(out: &mut Vec<u8>, kind: u64, value: &Json) -> Option<()> {
    if kind == TEXT {
        out.extend(encoded_text(
            &value
                .as_str()
                .map_or_else(|| value.to_string(), String::from),
        ));
        return Some(());
    }
    let dtype = NUMBERS.iter().find(|row| row.0 == kind)?.1;
    let number = match dtype.kind() {
        Kind::Bool => Scalar::Bool(value.as_bool()?),
        Kind::Float => Scalar::Float(value.as_f64()?),
        _ => value
            .as_i64()
            .map(Scalar::Int)
            .or(value.as_u64().map(Scalar::UInt))?,
    };
    let bytes = number.to_bytes(dtype);
    let stored = Scalar::read(dtype, &bytes);
    let fits = match dtype.kind() {
        Kind::Float => stored.is_finite(),
        _ => stored.integer() == number.integer(),
    };
    fits.then(|| out.extend(bytes))
}

/// A value's type and then its bytes. `item_kind` is for an array.
fn encoded(kind: u64, item_kind: u64, value: &Json) -> Option<Vec<u8>> {
    let mut out = (kind as u32).to_le_bytes().to_vec();
    if kind != ARRAY {
        return put_item(&mut out, kind, value).map(|()| out);
    }
    let items = value.as_array()?;
    out.extend((item_kind as u32).to_le_bytes());
    out.extend((items.len() as u64).to_le_bytes());
    items
        .iter()
        .try_for_each(|item| put_item(&mut out, item_kind, item))?;
    Some(out)
}

/// Whether a key is text by convention, even where its value looks like a number, as a version does.
fn is_descriptive(key: &str) -> bool {
    const COUNTS: [&str; 4] = ["alignment", "file_type", "quantization_version", "count"];
    key.starts_with("general.")
        && !key.contains(".sampling.")
        && !COUNTS.iter().any(|it| key.ends_with(it))
}

/// Whether llama.cpp takes a key only as a float, even where its value is whole.
fn is_fraction(key: &str) -> bool {
    ["factor", "freq_base", "epsilon", "softcapping", "scale"]
        .iter()
        .any(|it| key.ends_with(it))
}

/// The type and the bytes of a key's value. `old` is what a GGUF input had under the key.
pub fn encoded_value(
    key: &str,
    attribute: &Attribute,
    old: Option<&TypedValue>,
) -> Result<Storage> {
    let mut value = attribute.json();
    if let Some(old) = old.filter(|old| Attribute::Json(old.shown.clone()) == *attribute) {
        return Ok(old.bytes.clone());
    }
    if value.as_str().is_some_and(is_abridged) {
        fail!(
            "the metadata '{}' was cut to its length on the way here; name the GGUF file itself as the input, \
             and join the steps with 'then'",
            shown(key)
        );
    }
    let old_kinds = old.map(|old| old.bytes.read_vec(0..8)).transpose()?;
    let old_kinds = old_kinds.map(|bytes| [0, 4].map(|at| u64::from(bytes[at])));
    // `--metadata` gives every value as text, which is read as JSON unless the key is one for text.
    let is_text = old_kinds.map_or(
        is_descriptive(key) || matches!(attribute, Attribute::Json(_)),
        |it| it[0] == TEXT,
    );
    if let Some(spelled) = value
        .as_str()
        .filter(|_| !is_text)
        .and_then(|it| serde_json::from_str(it).ok())
    {
        value = spelled;
    }
    let bytes = match (old_kinds, &value, attribute.plain()) {
        (Some([kind, item_kind]), ..) => encoded(kind, item_kind, &value),
        (None, Json::Array(items), _) => {
            let kinds = [DType::Bool, DType::I32, DType::I64, DType::F32].map(type_number);
            let kinds = kinds.into_iter().flatten().chain([TEXT]);
            kinds
                .filter(|&it| it == TEXT || !items.is_empty())
                .find_map(|it| encoded(ARRAY, it, &value))
        }
        (None, Json::Number(_), &Attribute::Numbers(dtype, _))
            if let Some(kind) = type_number(dtype) =>
        {
            encoded(kind, TEXT, &value)
        }
        (None, Json::Number(_), _) if is_fraction(key) => encoded(FLOAT32, TEXT, &value),
        (None, ..) => encoded(usual_type(&value), TEXT, &value),
    };
    bytes.map(Storage::small).ok_or_else(|| {
        let wanted = match old_kinds.map_or(usual_type(&value), |it| it[0]) {
            ARRAY => "a JSON list of items like those that it has".into(),
            kind => NUMBERS
                .iter()
                .find(|it| it.0 == kind)
                .map_or("text".into(), |it| it.1.to_string()),
        };
        error!(
            "--metadata: '{}' is {wanted}, which {} is not",
            shown(key),
            shown(&value.to_string())
        )
    })
}
