//! The top level of a JSON text: an array, several stacked, typed JSON, or an object of tensors.

use super::nesting::{Until, read_body};
use super::tokens::ends_word;
use crate::dtype::{DType, Kind};
use crate::engine::{Engine, Scratch, Storage, Tensor, Value};
use crate::error::{About, Result, fail};
use crate::format::text::{Attempt, LONGEST_WORD, Parsed, Target, Text, read_value};
use crate::format::{Collection, Contents, Entry, Member, member_label};
use crate::layout::{Dims, check_shape, count};
use crate::phrases::{listed, quoted, shown};

/// When the top-level values get an axis of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lines {
    Always,
    IfSeveral,
}

impl Lines {
    fn stacked(self, values: usize, shape: &[usize]) -> Dims {
        (self == Self::Always || values > 1)
            .then_some(values)
            .into_iter()
            .chain(shape.iter().copied())
            .collect()
    }
}

/// JSON from the command line.
pub fn literal(engine: &Engine, json: &str, dtype: Option<DType>) -> Result<Value> {
    let text = Text {
        name: quoted(json.as_bytes()).into(),
        bytes: Storage::small(json.into()).into(),
    };
    untyped(
        engine,
        &text,
        0,
        Until::EndOfText,
        Lines::IfSeveral,
        dtype,
        true,
    )
}

pub fn read(
    engine: &Engine,
    text: &Text,
    lines: Lines,
    read_as: Option<DType>,
) -> Result<Contents> {
    let mut cursor = Cursor { text, at: 0 };
    let value = match cursor.peek()? {
        None => fail!("{} is empty", text.name),
        Some(b'{') => return objects(engine, cursor, lines, read_as),
        Some(_) => untyped(
            engine,
            text,
            cursor.at,
            Until::EndOfText,
            lines,
            read_as,
            false,
        )?,
    };
    if let (Lines::Always, [1, _, _, ..]) = (lines, value.tensor.shape()) {
        engine.note(format!(
            "{}: JSON Lines are stacked, so its one value gets a first axis of length 1",
            text.name
        ));
    }
    Ok(Contents::Single(Entry::Value(value)))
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
        let mut values = Scratch::new();
        Ok(
            match read_body(engine, &text, start, until, target, &mut values)? {
                Attempt::Retry(wider) => Attempt::Retry(wider),
                Attempt::Done(body)
                    if body.top_level_values == 1
                        && text.bytes.read_vec(start..start + 4)? == b"null" =>
                {
                    return Err(text.error_at(
                        start,
                        "a lone null is no tensor; only inside an array does it mean NaN",
                    ));
                }
                Attempt::Done(body) => Attempt::Done(Parsed {
                    shape: lines.stacked(body.top_level_values, &body.shape),
                    values,
                }),
            },
        )
    })
}

/// One object of tensors, or any number of typed ones, which are stacked.
fn objects(
    engine: &Engine,
    mut cursor: Cursor,
    lines: Lines,
    read_as: Option<DType>,
) -> Result<Contents> {
    let (text, mut values) = (cursor.text, Scratch::new());
    let first = match cursor.object(engine, &mut values)? {
        Object::Typed(typed) => typed,
        Object::Members(_) if cursor.peek()?.is_some() => {
            return Err(text.error_at(cursor.at, "expected nothing after an object of tensors"));
        }
        Object::Members(fields) => {
            let members = fields
                .into_iter()
                .map(|(name, start)| member(text, name, start, read_as));
            return Collection::new(&text.name, members.collect()).map(Contents::Many);
        }
    };
    let mut stacked = 1;
    while cursor.peek()?.is_some() {
        let start = cursor.at;
        if !matches!(cursor.object(engine, &mut values)?, Object::Typed(next) if next == first) {
            return Err(text.error_at(
                start,
                format_args!(
                    "to be stacked, this must be typed JSON of {} {}",
                    first.0,
                    listed(&first.1)
                ),
            ));
        }
        stacked += 1;
    }
    let shape = lines.stacked(stacked, &first.1);
    check_shape(&shape).about(&text.name)?;
    Ok(Contents::Single(Entry::Value(
        Tensor::dense(first.0, &shape, values.into_storage(engine)).into(),
    )))
}

fn member(text: &Text, name: String, start: usize, read_as: Option<DType>) -> Member {
    let text = Text {
        name: member_label(&text.name, &name).into(),
        ..text.clone()
    };
    Member::new(name, move |engine| {
        let (mut cursor, mut values) = (
            Cursor {
                text: &text,
                at: start,
            },
            Scratch::new(),
        );
        if cursor.peek()? != Some(b'{') {
            return untyped(
                engine,
                &text,
                start,
                Until::EndOfValue,
                Lines::IfSeveral,
                read_as,
                false,
            )
            .map(Entry::Value);
        }
        match cursor.object(engine, &mut values)? {
            Object::Typed((dtype, shape)) => Ok(Entry::Value(
                Tensor::dense(dtype, &shape, values.into_storage(engine)).into(),
            )),
            Object::Members(_) => Err(text.error_at(
                start,
                "expected an array, or an object with \"dtype\", \"shape\" and \"data\"",
            )),
        }
    })
}

enum Object {
    Typed((DType, Dims)),
    /// Each name, and where its value begins.
    Members(Vec<(String, usize)>),
}

struct Cursor<'a> {
    text: &'a Text,
    at: usize,
}

impl Cursor<'_> {
    /// Skips white space.
    fn peek(&mut self) -> Result<Option<u8>> {
        self.at = self
            .text
            .find(self.at, |byte| !byte.is_ascii_whitespace())?;
        Ok(self.text.bytes.read_vec(self.at..self.at + 1)?.pop())
    }

    fn take(&mut self, byte: u8) -> Result<bool> {
        let found = self.peek()? == Some(byte);
        self.at += usize::from(found);
        Ok(found)
    }

    fn expect(&mut self, byte: u8) -> Result<()> {
        if self.take(byte)? {
            return Ok(());
        }
        let cut = if self.at == self.text.len() {
            "the text is cut short: "
        } else {
            ""
        };
        Err(self.text.error_at(
            self.at,
            format_args!("{cut}expected '{}'", char::from(byte)),
        ))
    }

    /// Passes over one value, minding only brackets and quotes.
    fn skip_value(&mut self) -> Result<()> {
        let (mut depth, mut in_string, mut escaped, mut closed) = (0usize, false, false, false);
        self.at = self.text.find(self.at, |byte| {
            match byte {
                _ if closed => return true,
                _ if escaped => escaped = false,
                b'\\' if in_string => escaped = true,
                b'"' => (in_string, closed) = (!in_string, in_string && depth == 0),
                _ if in_string => {}
                b'[' | b'{' => depth += 1,
                b']' | b'}' if depth > 0 => (depth, closed) = (depth - 1, depth == 1),
                _ => return depth == 0 && ends_word(byte),
            }
            false
        })?;
        Ok(())
    }

    /// A short value that is not the array's body.
    fn small<T: serde::de::DeserializeOwned>(&mut self, expected: &str) -> Result<T> {
        self.peek()?;
        let start = self.at;
        self.skip_value()?;
        let bytes = self
            .text
            .bytes
            .read_vec(start..self.at.min(start + LONGEST_WORD))?;
        serde_json::from_slice(&bytes).map_err(|_| {
            self.text.error_at(
                start,
                format_args!("expected {expected}, found {}", quoted(&bytes)),
            )
        })
    }

    /// Parses the body here as `dtype`, and gives its shape.
    fn data(&mut self, engine: &Engine, dtype: DType, values: &mut Scratch) -> Result<Dims> {
        match read_body(
            engine,
            self.text,
            self.at,
            Until::EndOfValue,
            Target::exactly(dtype),
            values,
        )? {
            Attempt::Done(body) => {
                self.at = body.end;
                Ok(body.shape)
            }
            Attempt::Retry(_) => unreachable!("only a guess is tried again"),
        }
    }

    /// An object is typed JSON if its `dtype` is a string that is no number. Its data is then
    /// appended to `values`.
    fn object(&mut self, engine: &Engine, values: &mut Scratch) -> Result<Object> {
        let (text, start) = (self.text, self.at);
        let (mut fields, mut dtype, mut found) = (Vec::new(), None, None);
        self.expect(b'{')?;
        while !self.take(b'}')? {
            if !fields.is_empty() {
                self.expect(b',')?;
            }
            let name: String = self.small("a name in quotes")?;
            self.expect(b':')?;
            let (first, at) = (self.peek()?, self.at);
            match (name.as_str(), dtype) {
                ("dtype", None) if first == Some(b'"') => {
                    let word: String = self.small("a dtype")?;
                    let parsed = || {
                        word.parse::<DType>()
                            .map_err(|error| text.error_at(at, shown(&error.to_string())))
                    };
                    dtype = word.parse::<f64>().is_err().then(parsed).transpose()?;
                }
                ("data", Some(dtype)) if found.is_none() => {
                    found = Some(self.data(engine, dtype, values)?)
                }
                _ => self.skip_value()?,
            }
            fields.push((name, at));
        }
        let Some(dtype) = dtype else {
            return Ok(Object::Members(fields));
        };
        let field = |wanted: &str| match fields
            .iter()
            .filter(|(name, _)| name == wanted)
            .collect::<Vec<_>>()[..]
        {
            [&(_, at)] => Ok(Cursor { text, at }),
            ref others => Err(text.error_at(
                start,
                format_args!(
                    "typed JSON needs \"{wanted}\" once, and has it {} times",
                    others.len()
                ),
            )),
        };
        let (_, mut data) = (field("dtype")?, field("data")?);
        let shape = Dims::from_vec(field("shape")?.small("a shape such as [2, 3]")?);
        check_shape(&shape).about(&text.name)?;
        let found = found.map_or_else(|| data.data(engine, dtype, values), Ok)?;
        if !fits(&found, dtype, &shape) {
            let parts = if dtype.kind() == Kind::Complex {
                " of [re, im] pairs"
            } else {
                ""
            };
            fail!(
                "{}: \"shape\" is {}{parts}, but \"data\" has shape {}",
                text.name,
                listed(&shape),
                listed(&found)
            );
        }
        Ok(Object::Typed((dtype, shape)))
    }
}

/// Whether nested or flat data of shape `found` holds a tensor of this dtype and shape.
fn fits(found: &[usize], dtype: DType, shape: &[usize]) -> bool {
    let pair: &[usize] = if dtype.kind() == Kind::Complex {
        &[2]
    } else {
        &[]
    };
    // Nothing can be written beneath an empty axis.
    let visible = |shape: Vec<usize>| {
        shape
            .split_inclusive(|&len| len == 0)
            .next()
            .unwrap_or_default()
            == found
    };
    visible([shape, pair].concat()) || visible([&[count(shape)], pair].concat())
}
