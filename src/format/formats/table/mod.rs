//! CSV, TSV and tables separated by spaces.
//!
//! The first lines (`sample`, `header`) and the options settle a `Dialect`. The rest is then parsed
//! by that alone, a chunk at a time (`lines`, `rows`), and put together in order (`body`). No line
//! of data is dropped or changed without a note.

mod body;
mod dialect;
mod header;
mod index;
mod lines;
mod rows;
mod sample;
mod tidy;

use self::dialect::Kept;
use crate::dtype::Kind;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::ReadOptions;
use crate::format::output::payload::{Payload, WriteOptions};
use crate::format::output::sink::Sink;
use crate::format::text::{Punctuation, Text, read_value, write_nested};
use crate::labels::Array;
use crate::phrases::listed;

/// Reads a table as rank 2, or one column as rank 1, with any header as its headings.
pub fn read(engine: &Engine, text: &Text, options: &ReadOptions) -> Result<Array> {
    let dtype = options.read_as;
    if let Some(dtype) = dtype.filter(|dtype| dtype.kind() == Kind::Complex) {
        fail!(
            "{} is a table, whose cells are real; read it as it is, then cast {dtype}",
            text.name
        );
    }
    let dialect = dialect::Dialect::detect(engine, text, &options.table)?;
    let compares_index = options.is_judged && dialect.kept == Kept::AllButFirst;
    let row_names = compares_index
        .then(|| index::digest(engine, text, &dialect))
        .transpose()?;
    let (headings, whole) = (dialect.headings(), text.clone());
    let value = read_value(engine, &text.name, dtype, false, move |engine, target| {
        body::read(engine, &whole, &dialect, target)
    })?;
    let mut array = Array::from(value);
    if let Some(headings) = headings {
        array.labels_mut().headings = Some(headings.into());
        array.labels_mut().row_names = row_names;
    }
    Ok(array)
}

/// Writes one real tensor of rank 2 or less without a header, or under `--tidy` all variables with
/// one.
pub fn write(
    engine: &Engine,
    sink: &mut Sink,
    payload: Payload,
    options: &WriteOptions,
    separator: &'static str,
) -> Result<()> {
    if options.is_tidy {
        return tidy::write(engine, sink, &payload, separator);
    }
    let tensor = payload.sole(engine, "a table")?.tensor;
    if tensor.dtype().kind() == Kind::Complex {
        fail!("a table cannot hold {}; write JSON or .npy", tensor.dtype());
    }
    let tensor = match tensor.rank() {
        0 => tensor.reshaped(&[1]),
        1 | 2 => tensor.clone(),
        _ => fail!(
            "a table holds rank 1 or 2, not {}; add 'then reshape -1,{}', or --tidy for a row to each value",
            listed(tensor.shape()),
            tensor.shape()[tensor.rank() - 1]
        ),
    };
    let style = Punctuation {
        open: "",
        close: "",
        comma: separator,
        lines: true,
        not_finite: ["nan", "inf", "-inf"],
        names_dtype: false,
    };
    write_nested(engine, sink, &tensor, style)
}
