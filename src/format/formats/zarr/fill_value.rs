//! Fill values, as Zarr's documents spell them and as xarray spells its own.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::dtype::{DType, Kind, Scalar};
use crate::labels::{BARE_WORD_MARK, json_of};

/// The little-endian bytes of one element.
pub fn parse(value: &Value, dtype: DType) -> Option<Vec<u8>> {
    let scalar = match value {
        Value::Null => Scalar::Int(0),
        Value::Bool(flag) => Scalar::Bool(*flag),
        Value::Number(number) => {
            let whole = number
                .as_i64()
                .map(Scalar::Int)
                .or(number.as_u64().map(Scalar::UInt));
            whole.or(number.as_f64().map(Scalar::Float))?
        }
        Value::String(text) if text.starts_with("0x") => {
            let bits = u64::from_str_radix(&text[2..], 16).ok()?;
            return bits.to_le_bytes().get(..dtype.width()).map(Vec::from);
        }
        Value::String(text) if dtype.kind() >= Kind::Float => {
            Scalar::Float(text.trim_start_matches(BARE_WORD_MARK).parse().ok()?)
        }
        Value::Array(parts) if parts.len() == 2 && dtype.kind() == Kind::Complex => {
            let parts = parts.iter().map(|part| parse(part, dtype.component()));
            return Some(parts.collect::<Option<Vec<_>>>()?.concat());
        }
        _ => return None,
    };
    let bytes = scalar.to_bytes(dtype);
    let is_exact = Scalar::read(dtype, &bytes)
        .compare(scalar)
        .is_some_and(|order| order.is_eq());
    (is_exact || dtype.kind() >= Kind::Float).then_some(bytes)
}

/// The attribute `_FillValue` as xarray has it in version 3: a float is the Base64 of a `float64`.
pub fn as_attribute(value: Scalar) -> Value {
    let encoded = |real: f64| BASE64_STANDARD.encode(real.to_le_bytes());
    match value {
        Scalar::Float(real) => encoded(real).into(),
        Scalar::Complex(real, imaginary) => json!([encoded(real), encoded(imaginary)]),
        other => json_of(other),
    }
}

/// The number in an attribute that [`as_attribute`] has put into Base64.
pub fn of_attribute(value: &Value) -> Option<Scalar> {
    let real = |part: &Value| {
        let bytes = BASE64_STANDARD.decode(part.as_str()?).ok()?;
        Some(f64::from_le_bytes(bytes.try_into().ok()?))
    };
    match value.as_array().map(Vec::as_slice) {
        Some([first, second]) => Some(Scalar::Complex(real(first)?, real(second)?)),
        _ => real(value).map(Scalar::Float),
    }
}
