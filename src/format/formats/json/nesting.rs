//! The body of a JSON array: checks that the marks of all chunks nest evenly, and finds the shape.

use super::tokens::{JsonMark, Tokens, ends_word, not_finite, tokenize, tokenize_printed, word};
use crate::dtype::with_real;
use crate::engine::{Engine, executor::Flow};
use crate::error::Result;
use crate::format::text::{Attempt, Limit, ParseTarget, Text, TextChunk, parse_chunks};
use crate::layout::{Dims, MAX_RANK};
use crate::phrases::listed;
use crate::storage::Scratch;

/// How the values between the brackets are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grammar {
    Json,
    /// By Python, where commas may be left out.
    Printed,
    /// Likewise, as `1.+2.j`. The parts become a last axis.
    PrintedComplex,
}

const ABBREVIATED: &str = "the array is abbreviated with '...', so values are missing; print it \
    after np.set_printoptions(threshold=sys.maxsize) or torch.set_printoptions(profile='full')";

/// Where reading stops.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Until {
    EndOfValue,
    /// Several values of one shape may follow each other.
    EndOfText,
}

/// What was found in the arrays that have been parsed, apart from their values.
pub struct ArrayBody {
    /// Of each top-level value.
    pub shape: Dims,
    pub top_level_values: usize,
    /// The offset after the last of them.
    pub end: usize,
    /// The first word for which `Target::rounds` holds.
    pub rounded: Option<Vec<u8>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum After {
    Open,
    Comma,
    Item,
}

struct Nesting {
    needs_commas: bool,
    /// The items so far of each open list.
    open: Vec<usize>,
    /// The length of the first list at each depth, once it has closed.
    lengths: Vec<Option<usize>>,
    /// The depth at which numbers stand, once that is known.
    rank: Option<usize>,
    after: After,
    top_level_values: usize,
}

impl Nesting {
    fn add_items(&mut self, items: usize) {
        *self.open.last_mut().unwrap_or(&mut self.top_level_values) += items;
        self.after = After::Item;
    }

    /// Where the next item goes.
    fn place(&self) -> String {
        match (self.top_level_values, self.open.is_empty()) {
            (0, _) => listed(&self.open),
            (earlier, true) => format!("value {}", earlier + 1),
            (earlier, false) => format!("{} of value {}", listed(&self.open), earlier + 1),
        }
    }

    fn step(&mut self, mark: JsonMark) -> Result<(), String> {
        let depth = self.open.len();
        match mark {
            JsonMark::Open | JsonMark::Values(_)
                if self.needs_commas && self.after == After::Item && depth > 0 =>
            {
                return Err("expected ',' or ']'".into());
            }
            JsonMark::Values(2..) | JsonMark::Comma if depth == 0 => {
                return Err("found ',' outside any array".into());
            }
            JsonMark::Close if depth == 0 => return Err("found ']' with no array open".into()),
            JsonMark::Comma if self.after != After::Item => {
                return Err("expected a value before ','".into());
            }
            JsonMark::Close if self.after == After::Comma => {
                return Err("expected a value after ','".into());
            }
            // One more than the highest rank, for the parts of a complex value.
            JsonMark::Open if depth > MAX_RANK => {
                return Err(format!(
                    "the arrays nest too deeply; the highest rank is {MAX_RANK}"
                ));
            }
            JsonMark::Open if self.rank.is_some_and(|rank| depth >= rank) => {
                return Err(format!(
                    "the array is ragged: {} is a list, where the first is a number",
                    self.place()
                ));
            }
            JsonMark::Open => {
                self.open.push(0);
                self.lengths.resize(self.lengths.len().max(depth + 1), None);
                self.after = After::Open;
            }
            JsonMark::Values(_) if *self.rank.get_or_insert(depth) != depth => {
                return Err(format!(
                    "the array is ragged: {} is a number, where the first is a list",
                    self.place()
                ));
            }
            JsonMark::Values(count) => self.add_items(count as usize),
            JsonMark::Close => {
                let len = self.open.pop().unwrap_or(0);
                self.rank.get_or_insert(depth);
                let first = *self.lengths[depth - 1].get_or_insert(len);
                if len != first {
                    return Err(format!(
                        "the array is ragged: {} has length {len}, where the first has {first}",
                        self.place()
                    ));
                }
                self.add_items(1);
            }
            JsonMark::Comma => self.after = After::Comma,
            JsonMark::Refused(_) => {}
        }
        Ok(())
    }
}

/// Parses from `start`, and appends the values to `values`.
pub fn read_body(
    engine: &Engine,
    text: &Text,
    start: usize,
    grammar: Grammar,
    until: Until,
    target: ParseTarget,
    values: &mut Scratch,
) -> Result<Attempt<ArrayBody>> {
    let mut nesting = Nesting {
        needs_commas: grammar == Grammar::Json,
        open: Vec::new(),
        lengths: Vec::new(),
        rank: None,
        after: After::Open,
        top_level_values: 0,
    };
    let (mut end, mut retry, mut rounded) = (text.len(), None, None);
    let is_complex = grammar == Grammar::PrintedComplex;
    let json = with_real!(target.dtype, T => tokenize::<T> as fn(&_, _, &mut _));
    let tokenize = |chunk: &TextChunk, tokens: &mut Tokens| match grammar {
        Grammar::Json => json(chunk.text, target, tokens),
        _ => tokenize_printed(chunk.text, target, is_complex, tokens),
    };
    let cut = |bytes: &[u8]| {
        // Spaces may stand between the parts of a complex value.
        let is_within_value =
            |at: usize| is_complex && bytes[at] == b' ' && !bytes[..at].ends_with(b"j");
        let mut ends = (0..bytes.len()).rev().filter(|&at| ends_word(bytes[at]));
        ends.find(|&at| !is_within_value(at)).map(|last| last + 1)
    };
    let commit = |chunk: &TextChunk, tokens: &Tokens| {
        let (mut taken, mut flow) = (0, Flow::Continue(()));
        for &(mark, at) in &tokens.marks {
            let (rest, offset) = (&chunk.text[at as usize..], chunk.offset + at as usize);
            if let JsonMark::Refused(len) = mark {
                let wider = match &rest[..len as usize] {
                    b"..." => Err(ABBREVIATED.into()),
                    word => target.after(not_finite(word).unwrap_or(word)),
                };
                retry = Some(wider.map_err(|problem| text.error_at(offset, problem))?);
                return Ok(Flow::Break(()));
            }
            // In an object, a lone number is followed by a comma that is not its own.
            let lone = until == Until::EndOfValue
                && nesting.open.is_empty()
                && matches!(mark, JsonMark::Values(_));
            let mark = if lone { JsonMark::Values(1) } else { mark };
            nesting
                .step(mark)
                .map_err(|problem| text.error_at(offset, problem))?;
            taken += if let JsonMark::Values(count) = mark {
                count as usize
            } else {
                0
            };
            if until == Until::EndOfValue && nesting.open.is_empty() {
                (end, flow) = (
                    offset + if lone { word(rest).1 } else { 1 },
                    Flow::Break(()),
                );
                break;
            }
        }
        if let Some(at) = tokens.rounded.filter(|at| chunk.offset + at < end) {
            let digits = chunk.text[at..]
                .iter()
                .take_while(|byte| b"+-0123456789".contains(byte));
            rounded.get_or_insert_with(|| digits.copied().collect());
        }
        let bytes = &tokens.values[..taken * target.dtype.width()];
        if until == Until::EndOfText {
            values.expect_like(
                engine,
                bytes.len(),
                chunk.text.len(),
                text.len() - chunk.offset,
            );
        }
        values.append(engine, bytes).map(|()| flow)
    };
    parse_chunks(engine, text, start, Limit::WORD, cut, tokenize, commit)?;
    if let Some(wider) = retry {
        return Ok(Attempt::Retry(wider));
    }
    if !nesting.open.is_empty() || nesting.top_level_values == 0 {
        return Err(text.error_at(text.len(), "the text is cut short: it ends inside a value"));
    }
    let shape = nesting.lengths.into_iter().flatten().collect();
    Ok(Attempt::Done(ArrayBody {
        shape,
        top_level_values: nesting.top_level_values,
        end,
        rounded,
    }))
}
