//! Numbers and tables as people read them.

use serde_json::{Value, json};

use crate::dtype::{DType, Scalar};
use crate::format::Entry;
use crate::graph::Tensor;
use crate::phrases::listed;

/// `float32 [2, 3]`.
pub fn signature(tensor: &Tensor) -> String {
    format!("{} {}", tensor.dtype(), listed(tensor.shape()))
}

/// The name of the dtype, and the shape, which are known even without the values.
pub fn header(entry: &Entry) -> (&str, &[usize]) {
    match entry {
        Entry::Value(value) => (value.tensor.dtype().name(), value.tensor.shape()),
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

/// With at most this many significant digits.
pub fn rounded(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    match scientific.parse::<f64>() {
        Ok(short) if short == 0.0 || (1e-4..1e7).contains(&short.abs()) => short.to_string(),
        Ok(short) if short.is_finite() => format!("{short:e}"),
        _ => scientific.to_lowercase(),
    }
}

/// A real value in JSON, with the fewest digits that identify it in its dtype.
pub fn json_number(value: Scalar, dtype: DType) -> Value {
    match value {
        Scalar::Bool(flag) => json!(u8::from(flag)),
        _ => value.text(dtype).parse().unwrap_or(Value::Null),
    }
}

/// Rows as lines with aligned columns. Those in `flush_right` hold numbers.
pub fn aligned<const N: usize>(rows: &[[String; N]], flush_right: &[usize]) -> Vec<String> {
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .enumerate()
            .filter(|(_, (_, width))| *width > 0)
            .map(|(column, (cell, width))| {
                let padding = " ".repeat(width - cell.chars().count());
                if flush_right.contains(&column) {
                    padding + cell
                } else {
                    format!("{cell}{padding}")
                }
            });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
