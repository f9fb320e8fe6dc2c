//! CSV, TSV and tables separated by spaces.

mod cells;
mod dialect;
mod rows;

use super::sink::Sink;
use super::text::{Punctuation, Text, read_value, write_nested};
use crate::dtype::{DType, Kind};
use crate::engine::{Engine, Tensor, Value};
use crate::error::{Result, fail};
use crate::phrases::listed;

pub(super) fn read(
    engine: &Engine,
    text: &Text,
    skip_rows: usize,
    dtype: Option<DType>,
) -> Result<Value> {
    if let Some(dtype) = dtype.filter(|dtype| dtype.kind() == Kind::Complex) {
        fail!(
            "{} is a table, whose cells are real; read it as it is, then cast {dtype}",
            text.name
        );
    }
    let ((dialect, headings), body) = (
        dialect::Dialect::detect(engine, text, skip_rows)?,
        text.clone(),
    );
    let value = read_value(engine, &text.name, dtype, false, move |engine, target| {
        rows::read(engine, &body, dialect, target)
    })?;
    Ok(Value {
        headings: headings.map(Into::into),
        ..value
    })
}

pub(super) fn write(
    engine: &Engine,
    sink: &mut Sink,
    tensor: &Tensor,
    separator: &'static str,
) -> Result<()> {
    if tensor.dtype().kind() == Kind::Complex {
        fail!("a table cannot hold {}; write JSON or .npy", tensor.dtype());
    }
    let tensor = match tensor.rank() {
        0 => tensor.reshaped(engine, &[1]),
        1 | 2 => tensor.clone(),
        _ => fail!(
            "a table holds rank 1 or 2, not {}; add 'then reshape -1,{}'",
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
    };
    write_nested(engine, sink, &tensor, style)
}
