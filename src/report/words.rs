//! Numbers, shapes and dtypes as people read them.

use serde_json::{Value, json};

use crate::dtype::{DType, Scalar};
use crate::format::Entry;
use crate::graph::Tensor;
use crate::phrases::listed;

/// The dtype and the shape: `float32 [2, 3]`.
pub fn signature(tensor: &Tensor) -> String {
    format!("{} {}", tensor.dtype(), listed(tensor.shape()))
}

/// The name of the dtype, and the shape, which are known even without the values.
pub fn header(entry: &Entry) -> (&str, &[usize]) {
    match entry {
        Entry::Array(value) => (value.tensor.dtype().name(), value.tensor.shape()),
        Entry::Unsupported { dtype, shape, .. } => (dtype, shape),
    }
}

/// A shape or a list of axes as the command line takes it.
pub fn commas(items: &[usize]) -> String {
    if items.is_empty() {
        "[]".into()
    } else {
        items
            .iter()
            .map(usize::to_string)
            .collect::<Vec<_>>()
            .join(",")
    }
}

/// A number with at most so many significant digits, and an exponent only if it is very large or small.
pub fn rounded(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    match scientific.parse::<f64>() {
        Ok(short) if short == 0.0 || (1e-4..1e7).contains(&short.abs()) => short.to_string(),
        Ok(short) if short.is_finite() => format!("{short:e}"),
        _ => scientific.to_lowercase(),
    }
}

/// A real value in JSON, with the digits that [`Scalar::text`] gives.
pub fn json_number(value: Scalar, dtype: DType) -> Value {
    match value {
        Scalar::Bool(flag) => json!(u8::from(flag)),
        _ => value.text(dtype).parse().unwrap_or(Value::Null),
    }
}
