//! The dtype of text that names none.
//!
//! Text is always parsed into a known dtype. It is first tried as the narrowest, and starts again
//! as a wider one when a word calls for that, which nearly always happens within the first few
//! values.

use std::sync::Arc;

use crate::dtype::{DType, Decimal, Kind, Misfit, Spelling, is_inexact_integer, with_real};
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::exec::{Untyped, Value};
use crate::graph::Tensor;
use crate::layout::{Dims, check_shape};
use crate::phrases::{listed, quoted};
use crate::storage::Scratch;

/// The dtype that words are parsed to, which is either stated or the present guess.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ParseTarget {
    /// Never complex.
    pub dtype: DType,
    /// While guessing, the only spelling that this dtype stands for.
    only: Option<Spelling>,
    is_guess: bool,
}

const GUESSES: [ParseTarget; 5] = [
    ParseTarget::guess(DType::Bool, Some(Spelling::Bool)),
    ParseTarget::guess(DType::I64, Some(Spelling::Integer)),
    ParseTarget::guess(DType::U64, Some(Spelling::Integer)),
    HUGE_INTEGERS,
    ANY_NUMBERS,
];
const HUGE_INTEGERS: ParseTarget = ParseTarget::guess(DType::F64, Some(Spelling::Integer));
const ANY_NUMBERS: ParseTarget = ParseTarget::guess(DType::F64, None);

/// How one try at parsing ended.
pub enum Attempt<T> {
    Done(T),
    Retry(ParseTarget),
}

/// The values of a whole text, in row-major order and in the target's dtype.
pub struct Parsed {
    pub shape: Dims,
    pub values: Scratch,
    /// The first word for which `Target::rounds` holds.
    pub rounded: Option<Vec<u8>>,
}

/// Parses single words for a target, without the caller's being compiled for each dtype.
#[derive(Clone, Copy)]
pub struct WordParser {
    target: ParseTarget,
    append: fn(ParseTarget, &[u8], &mut Vec<u8>) -> Option<Appended>,
}

/// What is known of a value that has been parsed.
pub struct Appended {
    /// False spares the word the test of [`Target::rounds`].
    pub may_be_rounded: bool,
}

impl WordParser {
    /// Parses as [`Target::parse`] does.
    pub fn new(target: ParseTarget) -> Self {
        fn append<T: Decimal>(
            target: ParseTarget,
            word: &[u8],
            values: &mut Vec<u8>,
        ) -> Option<Appended> {
            let value: T = target.parse(word)?;
            values.extend_from_slice(bytemuck::bytes_of(&value));
            let may_be_rounded = value.may_be_rounded_integer();
            Some(Appended { may_be_rounded })
        }
        let append = with_real!(target.dtype, T => append::<T> as fn(_, &_, &mut _) -> _);
        Self { target, append }
    }

    /// Appends the bytes of a word's value. `None`, with nothing appended, if the target refuses the word.
    #[inline]
    pub fn append(self, word: &[u8], values: &mut Vec<u8>) -> Option<Appended> {
        (self.append)(self.target, word, values)
    }
}

impl ParseTarget {
    const fn guess(dtype: DType, only: Option<Spelling>) -> Self {
        Self {
            dtype,
            only,
            is_guess: true,
        }
    }

    /// The target for a stated dtype, which is never widened. Complex values are parsed as their
    /// parts.
    pub fn exactly(dtype: DType) -> Self {
        Self {
            dtype: dtype.component(),
            only: None,
            is_guess: false,
        }
    }

    /// Whether whatever `Decimal::parse_prefix` accepts is right for this target.
    #[inline]
    pub fn trusts_prefixes(self) -> bool {
        self != HUGE_INTEGERS
    }

    /// Whether a word is an integer that loses digits, only because floats stand beside it.
    #[cold]
    pub fn rounds(self, word: &[u8]) -> bool {
        self == ANY_NUMBERS && is_inexact_integer(word)
    }

    /// The value of a whole word. `None` if it is none of this dtype, or is spelled as a wider
    /// guess is.
    pub fn parse<T: Decimal>(self, word: &[u8]) -> Option<T> {
        if let Some((value, len)) = T::parse_prefix(word)
            && len == word.len()
            && self.trusts_prefixes()
        {
            return Some(value);
        }
        T::parse(word).ok().filter(|_| {
            self.only
                .is_none_or(|only| Spelling::of(word) == Some(only))
        })
    }

    /// The next guess after a word that `parse` refused, or else what is wrong with the word.
    pub fn after(self, word: &[u8]) -> Result<Self, String> {
        let (dtype, shown) = (self.dtype, quoted(word));
        match (
            Spelling::of(word),
            GUESSES
                .iter()
                .position(|&guess| guess == self)
                .filter(|_| self.only.is_some()),
        ) {
            (None, _) => Err(format!("{shown} is not a number")),
            (Some(Spelling::Integer), Some(rung)) => Ok(GUESSES[rung + 1]),
            (Some(_), Some(_)) => Ok(ANY_NUMBERS),
            _ if dtype == DType::Bool => Err(format!(
                "{shown} is not true, false, 0 or 1, as {dtype} needs"
            )),
            _ if i64::parse(word) == Err(Misfit::NotWhole) => {
                Err(format!("{shown} is not a whole number, as {dtype} needs"))
            }
            _ => Err(format!(
                "{shown} does not fit {dtype}, which holds {} to {}",
                dtype.bounds().0,
                dtype.bounds().1
            )),
        }
    }
}

impl Parsed {
    /// A complex dtype takes the last axis as `[re, im]`.
    fn into_tensor(mut self, engine: &Engine, dtype: DType) -> Result<Tensor> {
        if dtype.kind() == Kind::Complex && !self.shape.contains(&0) {
            if self.shape.last() != Some(&2) {
                fail!(
                    "a {dtype} value is written [re, im], but the numbers here have shape {}",
                    listed(&self.shape)
                );
            }
            self.shape.pop();
        }
        check_shape(&self.shape)?;
        Ok(Tensor::dense(
            dtype,
            &self.shape,
            self.values.into_storage(engine)?,
        ))
    }
}

/// Reads text as `dtype`, or else as the narrowest that suits it. A `literal` is from the command
/// line.
pub fn read_value(
    engine: &Engine,
    name: &str,
    dtype: Option<DType>,
    literal: bool,
    parse: impl Fn(&Engine, ParseTarget) -> Result<Attempt<Parsed>> + Send + Sync + 'static,
) -> Result<Value> {
    let name = name.to_owned();
    let read = move |engine: &Engine, dtype: Option<DType>| {
        let mut target = dtype.map_or(GUESSES[0], ParseTarget::exactly);
        let parsed = loop {
            match parse(engine, target)? {
                Attempt::Done(parsed) => break parsed,
                Attempt::Retry(wider) => target = wider,
            }
        };
        if target == HUGE_INTEGERS && !literal {
            engine.note(format!(
                "{name}: no integer dtype holds all of these integers, \
                 so they are rounded to float64"
            ));
        }
        if let Some(integer) = &parsed.rounded {
            engine.note(format!(
                "{name}: the integer {} loses digits as float64, which other values call for; \
                 --read-as int64 keeps integers exact, and --columns picks them from a table",
                quoted(integer)
            ));
        }
        let guessed = if parsed.shape.contains(&0) {
            DType::F64
        } else {
            target.dtype
        };
        let kind = if target == HUGE_INTEGERS {
            Kind::Integer
        } else {
            guessed.kind()
        };
        let has_rounded_integers = target == HUGE_INTEGERS || parsed.rounded.is_some();
        parsed
            .into_tensor(engine, dtype.unwrap_or(guessed))
            .about(&name)
            .map(|tensor| (tensor, kind, has_rounded_integers))
    };
    let (tensor, kind, has_rounded_integers) = read(engine, dtype)?;
    let reread = Arc::new(move |engine: &Engine, dtype| Ok(read(engine, Some(dtype))?.0));
    Ok(Value {
        untyped: dtype.is_none().then_some(Untyped {
            kind,
            weak: literal || tensor.rank() == 0,
            has_rounded_integers,
            reread,
        }),
        tensor,
    })
}
