//! Numbers, shapes and dtypes as people read them.

use std::io::{self, IsTerminal};

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::console::{Console, Style};
use crate::dtype::{DType, Scalar};
use crate::error::Result;
use crate::format::Entry;
use crate::graph::Tensor;
use crate::os;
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

    /// The cells of each row.
    pub fn cells(&self) -> impl Iterator<Item = [&str; N]> {
        let mut start = 0;
        let mut up_to = move |end| &self.text[std::mem::replace(&mut start, end)..end];
        self.ends.iter().map(move |ends| ends.map(&mut up_to))
    }

    /// The `PATH:` that all the names in the first column begin with, if any.
    fn common_path(&self) -> Option<&str> {
        let mut names = self
            .cells()
            .map(|row| row[0])
            .filter(|name| !name.is_empty());
        let first = names.next()?;
        let member = first
            .match_indices(':')
            .find(|it| !first[it.0..].starts_with("://"))?
            .0
            + 1;
        Some(&first[..member]).filter(|path| names.all(|name| name.starts_with(path)))
    }

    /// For rows that begin with a name. Where they would wrap on a terminal, the path is said once.
    pub fn show(&self, console: &mut Console, flush_right: &[usize]) -> Result<()> {
        let columns = io::stdout().is_terminal().then(|| os::terminal_size().0);
        let wraps = |columns| {
            self.lines("", flush_right)
                .any(|line| line.width() > columns)
        };
        let path = self.common_path().filter(|_| columns.is_some_and(wraps));
        path.map_or(Ok(()), |path| {
            console.line(console.styled(Style::Strong, path))
        })?;
        self.lines(path.unwrap_or_default(), flush_right)
            .try_for_each(|line| console.line(line))
    }

    /// `path` is left off the first column. The columns in `flush_right` hold numbers.
    fn lines(&self, path: &str, flush_right: &[usize]) -> impl Iterator<Item = String> {
        let rows = move || {
            self.cells().map(move |mut row| {
                row[0] = row[0].strip_prefix(path).unwrap_or(row[0]);
                row
            })
        };
        let widths = rows().fold([0; N], |widths, row| {
            std::array::from_fn(|column| row[column].width().max(widths[column]))
        });
        rows().map(move |row| {
            let padded = |column: usize| {
                let cell = row[column];
                let padding = " ".repeat(widths[column] - cell.width());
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
    table.lines("", flush_right).collect()
}
