//! Fill values, as Zarr's documents spell them and as xarray spells its own.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::dtype::{DType, Kind, Scalar};
use crate::labels::json_of;

/// The attribute that marks missing values for xarray.
pub const MISSING: &str = "_FillValue";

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
        Value::String(text) if dtype.kind() >= Kind::Float => Scalar::Float(text.parse().ok()?),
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

pub fn spelled(bytes: &[u8], dtype: DType) -> Value {
    json_of(Scalar::read(dtype, bytes))
}

/// [`MISSING`] as version 3 has it: floats are the Base64 of a `float64`.
pub fn as_attribute(bytes: &[u8], dtype: DType) -> Value {
    let encoded = |real: f64| BASE64_STANDARD.encode(real.to_le_bytes());
    match Scalar::read(dtype, bytes) {
        Scalar::Float(real) => encoded(real).into(),
        Scalar::Complex(real, imaginary) => json!([encoded(real), encoded(imaginary)]),
        other => json_of(other),
    }
}

/// The plain number for such an attribute.
pub fn of_attribute(value: &Value) -> Option<Value> {
    let bytes = BASE64_STANDARD.decode(value.as_str()?).ok()?;
    Some(json_of(Scalar::Float(f64::from_le_bytes(
        bytes.try_into().ok()?,
    ))))
}
