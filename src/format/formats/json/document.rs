//! The top level of a JSON text: an array, several stacked, typed JSON, or an object of tensors.

use super::cursor::JsonCursor;
use super::nesting::{Grammar, Until, read_body};
use super::outline::{holds_more_than_numbers, with_jq_line};
use super::typed::{TypedArray, TypedObject, read_object};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{About, Error, Result, fail};
use crate::exec::Value;
use crate::format::text::{Attempt, Parsed, Text, read_value};
use crate::format::{Collection, Contents, Entry, Member, member_label};
use crate::graph::Tensor;
use crate::layout::{Dims, Layout, check_shape};
use crate::phrases::{listed, quoted};
use crate::storage::{Scratch, Storage};

/// When the top-level values get an axis of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lines {
    Always,
    IfSeveral,
}

impl Lines {
    /// The shape of so many top-level values of one shape together.
    pub(super) fn stacked(self, values: usize, shape: &[usize]) -> Dims {
        (self == Self::Always || values > 1)
            .then_some(values)
            .into_iter()
            .chain(shape.iter().copied())
            .collect()
    }
}

/// Reads JSON from the command line, as `dtype` if that is given.
pub fn literal(engine: &Engine, json: &str, dtype: Option<DType>) -> Result<Value> {
    let text = Text::new(&quoted(json.as_bytes()), Storage::small(json.into()));
    let (until, lines) = (Until::EndOfText, Lines::IfSeveral);
    untyped(engine, &text, 0, until, lines, dtype, true)
}

/// Reads a whole text. An object that is no typed JSON is a collection, whose members are parsed
/// when they are loaded.
pub fn read(
    engine: &Engine,
    text: &Text,
    lines: Lines,
    read_as: Option<DType>,
) -> Result<Contents> {
    let mut cursor = JsonCursor::new(text, 0);
    let (first, start) = (cursor.peek()?, cursor.at());
    let value = match first {
        None => fail!("{} is empty", text.name),
        Some(b'{') => return objects(engine, cursor, lines, read_as),
        Some(_) => untyped(engine, text, start, Until::EndOfText, lines, read_as, false)
            .map_err(|error| explained(error, text, start))?,
    };
    if let (Lines::Always, [1, _, _, ..]) = (lines, value.tensor.shape()) {
        engine.note(format!(
            "{}: JSON Lines are stacked, so its one value gets a first axis of length 1",
            text.name
        ));
    }
    Ok(Contents::Single(Entry::Array(value.into())))
}

/// An error about the value at `start`, with a way out if that is JSON of another build.
fn explained(error: Error, text: &Text, start: usize) -> Error {
    match holds_more_than_numbers(text, start) {
        true => with_jq_line(error, text),
        false => error,
    }
}

fn untyped(
    engine: &Engine,
    text: &Text,
    start: usize,
    until: Until,
    lines: Lines,
    dtype: Option<DType>,
    literal: bool,
) -> Result<Value> {
    let (name, text) = (text.name.clone(), text.clone());
    read_value(engine, &name, dtype, literal, move |engine, target| {
        let (mut values, grammar) = (Scratch::new(), Grammar::Json);
        let body = match read_body(engine, &text, start, grammar, until, target, &mut values)? {
            Attempt::Retry(wider) => return Ok(Attempt::Retry(wider)),
            Attempt::Done(body) => body,
        };
        let is_lone = body.top_level_values == 1 && body.shape.is_empty();
        if is_lone && text.bytes.read_vec(start..start + 4)? == b"null" {
            let problem = "a lone null is no tensor; only inside an array does it mean NaN";
            return Err(text.error_at(start, problem));
        }
        Ok(Attempt::Done(Parsed {
            shape: lines.stacked(body.top_level_values, &body.shape),
            values,
            rounded: body.rounded,
        }))
    })
}

/// One object of tensors, or any number of typed ones, which are stacked.
fn objects(
    engine: &Engine,
    mut cursor: JsonCursor,
    lines: Lines,
    read_as: Option<DType>,
) -> Result<Contents> {
    let (text, mut values) = (cursor.text, Scratch::new());
    let first = match read_object(engine, &mut cursor, &mut values)? {
        TypedObject::Typed(typed) => typed,
        TypedObject::Members(_) if cursor.peek()?.is_some() => {
            let error = cursor.error("expected nothing after an object of tensors");
            return Err(with_jq_line(error, text));
        }
        TypedObject::Members(fields) => {
            let members = fields
                .into_iter()
                .map(|(name, start)| member(text, name, start, read_as));
            return Collection::new(&text.name, members.collect()).map(Contents::Many);
        }
    };
    let mut stacked = 1;
    while cursor.peek()?.is_some() {
        let start = cursor.at();
        let next = read_object(engine, &mut cursor, &mut values)?;
        if !matches!(next, TypedObject::Typed(next) if next == first) {
            let (dtype, shape) = (first.dtype, listed(first.layout.shape()));
            let problem = format!(
                "to be stacked, this must be typed JSON of {dtype} {shape}, arranged as the first"
            );
            return Err(text.error_at(start, problem));
        }
        stacked += 1;
    }
    let shape = lines.stacked(stacked, first.layout.shape());
    check_shape(&shape).about(&text.name)?;
    let tensor = typed_tensor(engine, &first, &shape, values)?;
    Ok(Contents::Single(Entry::Array(tensor.into())))
}

/// `shape` is that of `typed`, after an axis for their number if several are stacked.
fn typed_tensor(
    engine: &Engine,
    typed: &TypedArray,
    shape: &[usize],
    values: Scratch,
) -> Result<Tensor> {
    let (storage, layout) = (values.into_storage(engine)?, &typed.layout);
    if shape.contains(&0) || (layout.is_contiguous() && layout.count() == typed.stored) {
        return Ok(Tensor::dense(typed.dtype, shape, storage));
    }
    let stacked = (shape.len() > layout.shape().len()).then(|| shape[0]);
    let outer = stacked.map(|len| (len, typed.stored as isize));
    let view = Layout::from_axes(layout.offset(), outer.into_iter().chain(layout.axes()));
    let stored = stacked.unwrap_or(1) * typed.stored;
    Ok(Tensor::dense(typed.dtype, &[stored], storage).with_layout(view))
}

fn member(text: &Text, name: String, start: usize, read_as: Option<DType>) -> Member {
    let (collection, key) = (text.clone(), name.clone());
    Member::new(name, move |engine| {
        let text = collection.renamed(&member_label(&collection.name, &key));
        tensor_at(engine, &text, start, read_as)
    })
}

/// Reads the number, the array or the typed JSON that begins at `start`.
pub(super) fn tensor_at(
    engine: &Engine,
    text: &Text,
    start: usize,
    read_as: Option<DType>,
) -> Result<Entry> {
    let mut cursor = JsonCursor::new(text, start);
    if cursor.peek()? != Some(b'{') {
        let (until, lines) = (Until::EndOfValue, Lines::IfSeveral);
        return untyped(engine, text, start, until, lines, read_as, false)
            .map(|value| Entry::Array(value.into()))
            .map_err(|error| explained(error, text, start));
    }
    let mut values = Scratch::new();
    let TypedObject::Typed(typed) = read_object(engine, &mut cursor, &mut values)? else {
        let problem = "expected an array, or an object with \"dtype\", \"shape\" and \"data\"";
        return Err(with_jq_line(text.error_at(start, problem), text));
    };
    let tensor = typed_tensor(engine, &typed, typed.layout.shape(), values)?;
    Ok(Entry::Array(tensor.into()))
}
