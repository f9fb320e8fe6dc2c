//! JSON output.

use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{Result, fail};
use crate::exec::in_order;
use crate::format::Entry;
use crate::format::output::outgoing::Outgoing;
use crate::format::output::payload::Payload;
use crate::format::output::sink::Sink;
use crate::format::text::{Punctuation, write_nested};
use crate::graph::Tensor;
use crate::phrases::listed;

/// Printing this many values into a pipe earns a note.
const MANY_VALUES: usize = 1_000_000;

const JSON: Punctuation = Punctuation {
    open: "[",
    close: "]",
    comma: ", ",
    lines: false,
    not_finite: ["\"NaN\"", "\"Infinity\"", "\"-Infinity\""],
    names_dtype: false,
};

/// Whether a tensor is written as bare arrays, or as an object that names its dtype and shape.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JsonForm {
    Plain,
    Typed,
    /// Plain where that reads back as the same tensor, or is one real number; otherwise typed.
    Faithful,
}

fn put(engine: &Engine, sink: &mut Sink, tensor: &Tensor, form: JsonForm) -> Result<()> {
    let dtype = tensor.dtype();
    let is_default = matches!(dtype, DType::I64 | DType::F64 | DType::Bool) && tensor.count() > 0;
    if form == JsonForm::Plain
        || (form == JsonForm::Faithful
            && (is_default || (tensor.rank() == 0 && dtype.kind() != Kind::Complex)))
    {
        return write_nested(engine, sink, tensor, JSON);
    }
    sink.put(
        format!(
            "{{\"dtype\": \"{dtype}\", \"shape\": {}, \"data\": ",
            listed(tensor.shape())
        )
        .as_bytes(),
    )?;
    let typed = Punctuation {
        names_dtype: true,
        ..JSON
    };
    write_nested(engine, sink, tensor, typed)?;
    sink.put(b"}")
}

/// Writes a tensor on one line, or a collection as an object of them.
pub fn write(engine: &Engine, sink: &mut Sink, payload: Payload, form: JsonForm) -> Result<()> {
    let payload = payload.without_text_coordinates(engine);
    let (is_object, mut values) = (payload.is_collection(), 0usize);
    let encode = |_: &str, entry: Entry| Ok(((), entry.array()?.tensor));
    let members = Outgoing::new(engine, payload.members, encode, |_, (_, tensor)| {
        values = values.saturating_add(tensor.count());
        Ok(())
    })?;
    if form == JsonForm::Faithful && values > MANY_VALUES && sink.is_pipe() {
        engine.note(format!(
            "printing {values} values as text; \
             'then' or '-o -' hands them to another tensor command far faster"
        ));
    }
    if is_object {
        return write_object(engine, sink, &members, form);
    }
    put(engine, sink, &members.take(engine, 0)?.1, form)?;
    sink.put(b"\n")
}

fn write_object(
    engine: &Engine,
    sink: &mut Sink,
    members: &Outgoing<()>,
    form: JsonForm,
) -> Result<()> {
    sink.put(b"{")?;
    let compute = |own: &Engine, number| members.take(own, number)?.1.computed_ahead(own);
    in_order(engine, members.len(), compute, |whole, number, tensor| {
        let (tensor, comma) = (tensor?, if number == 0 { "" } else { ", " });
        sink.put(format!("{comma}{}: ", inert(&members.name(number).into())).as_bytes())?;
        put(whole, sink, &tensor, form)?;
        whole.close_inputs().map(Flow::Continue)
    })?;
    sink.put(b"}\n")
}

/// Writes a line for each index of the first axis. Fails for a tensor without axes.
pub fn write_lines(engine: &Engine, sink: &mut Sink, tensor: &Tensor) -> Result<()> {
    if tensor.rank() == 0 {
        fail!(
            "JSON Lines has a line for each index of the first axis, and a single value has no axes; use --to json"
        );
    }
    write_nested(
        engine,
        sink,
        tensor,
        Punctuation {
            lines: true,
            ..JSON
        },
    )
}

/// A value as JSON in which nothing can act on a terminal. JSON itself escapes only the lowest
/// control characters.
pub fn inert(value: &serde_json::Value) -> String {
    let escape = |c: char| {
        if crate::phrases::is_hostile(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.into()
        }
    };
    value.to_string().chars().map(escape).collect()
}
