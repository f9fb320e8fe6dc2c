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

/// A table whose columns will be aligned. It may have a million rows, so they share one text.
#[derive(Default)]
pub struct Rows<const N: usize> {
    text: String,
    /// Where each cell ends in the text.
    ends: Vec<[usize; N]>,
}

impl<const N: usize> Rows<N> {
    pub fn push(&mut self, row: [&str; N]) {
        self.ends.push(row.map(|cell| {
            self.text.push_str(cell);
            self.text.len()
        }));
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    fn cells(&self) -> impl Iterator<Item = [&str; N]> {
        let mut start = 0;
        let mut up_to = move |end| &self.text[std::mem::replace(&mut start, end)..end];
        self.ends.iter().map(move |ends| ends.map(&mut up_to))
    }

    /// The columns in `flush_right` hold numbers.
    pub fn lines(&self, flush_right: &[usize]) -> impl Iterator<Item = String> {
        let widths = self.cells().fold([0; N], |widths, row| {
            std::array::from_fn(|column| row[column].chars().count().max(widths[column]))
        });
        self.cells().map(move |row| {
            let padded = |column: usize| {
                let cell = row[column];
                let padding = " ".repeat(widths[column] - cell.chars().count());
                match flush_right.contains(&column) {
                    true => padding + cell,
                    false => format!("{cell}{padding}"),
                }
            };
            let cells: Vec<_> = (0..N).filter(|&at| widths[at] > 0).map(padded).collect();
            cells.join("  ").trim_end().to_owned()
        })
    }
}

/// Rows as lines with aligned columns. Those in `flush_right` hold numbers.
pub fn aligned<const N: usize>(rows: &[[String; N]], flush_right: &[usize]) -> Vec<String> {
    let mut table = Rows::default();
    for row in rows {
        table.push(row.each_ref().map(String::as_str));
    }
    table.lines(flush_right).collect()
}
