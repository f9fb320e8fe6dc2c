//! The small languages of arguments: lists, shapes, sizes and numbers.

use std::ffi::OsStr;
use std::ops::Deref;
use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::dtype::{ByteOrder, DType, Decimal, Scalar, Spelling};
use crate::error::{Error, Result, error, fail};
use crate::format::{Format, MetadataEdit, RawSpec, npy};
use crate::labels::Axis;
use crate::phrases::without_brackets;

/// A list written as `2,3`, `2x3`, `[2, 3]` or `(2, 3)`. `[]` is empty.
#[derive(Debug, Clone, PartialEq)]
pub struct List<T>(Vec<T>);

/// What can stand in a list.
pub trait ListItem: FromStr {
    const WHAT: &str;
}

impl ListItem for i64 {
    const WHAT: &str = "an integer";
}

impl ListItem for usize {
    const WHAT: &str = "a whole number of 0 or more";
}

impl<T: ListItem> FromStr for List<T> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let bare = without_brackets(text);
        if text.is_empty() {
            fail!("it is empty; write a list such as 2,3, or [] for none");
        }
        let item = |word: &str| {
            word.trim().parse().map_err(|_| {
                error!(
                    "'{}' is not {}; write a list such as 2,3",
                    word.trim(),
                    T::WHAT
                )
            })
        };
        let items = if bare.contains(',') {
            bare.split_terminator(',').map(item).collect()
        } else {
            bare.split(['x', 'X'])
                .filter(|_| !bare.is_empty())
                .map(item)
                .collect::<Result<_>>()
        };
        items.map(Self)
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// A length, or `None` for any, which is written `_` or `-1`.
#[derive(Debug, Clone, Copy)]
pub struct AnyLength(pub Option<usize>);

impl FromStr for AnyLength {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        (!matches!(text, "_" | "-1"))
            .then(|| text.parse())
            .transpose()
            .map(Self)
    }
}

impl ListItem for AnyLength {
    const WHAT: &str = "a length, or _ or -1 for any";
}

/// Bytes, with an optional unit: `K`, `M`, `G` and `T` and `KiB` and so on are powers of 1024, `kB`
/// and so on of 1000.
pub fn byte_count(text: &str) -> Result<usize> {
    if let Some(bytes) = text
        .strip_prefix("0x")
        .and_then(|hex| usize::from_str_radix(hex, 16).ok())
        .or(text.parse().ok())
    {
        return Ok(bytes);
    }
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let power = unit.chars().next().and_then(|letter| "bkmgt".find(letter));
    let base = match unit.get(1..) {
        Some("" | "ib") => Some(1024f64),
        Some("b") => Some(1000.0),
        _ => None,
    };
    match (number.trim().parse::<f64>(), base, power) {
        (Ok(number), Some(base), Some(power)) if number >= 0.0 => {
            Ok((number * base.powi(power as i32)) as usize)
        }
        _ => fail!("write a size such as 4096, 64MiB or 2GiB"),
    }
}

/// Parses an integer exactly, and any other number as a float.
pub fn number(text: &str) -> Result<Scalar> {
    let word = text.as_bytes();
    let whole = || {
        i64::parse(word)
            .map(Scalar::Int)
            .or_else(|_| u64::parse(word).map(Scalar::UInt))
            .ok()
    };
    let exact = if Spelling::of(word) == Some(Spelling::Integer) {
        whole()
    } else {
        None
    };
    exact
        .or_else(|| f64::parse(word).ok().map(Scalar::Float))
        .ok_or_else(|| error!("it is not a number"))
}

/// Axes by their numbers or names: `0,2` or `lat,lon`.
#[derive(Debug, Clone)]
pub struct AxisList(pub Vec<Axis>);

impl FromStr for AxisList {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let by_name = || {
            without_brackets(text.trim())
                .split_terminator(',')
                .map(str::parse)
                .collect::<Result<Vec<_>>>()
        };
        match text.parse::<List<i64>>() {
            Ok(numbers) => Ok(Self(numbers.iter().copied().map(Axis::Number).collect())),
            Err(why) => by_name()
                .ok()
                .filter(|axes| !axes.is_empty())
                .map(Self)
                .ok_or(why),
        }
    }
}

/// Parses a whole number of 0 or more.
pub fn whole(text: &str) -> Result<usize> {
    text.parse()
        .map_err(|_| error!("it must be {}", usize::WHAT))
}

/// Parses a whole number of 1 or more.
pub fn positive(text: &str) -> Result<usize> {
    text.parse()
        .ok()
        .filter(|&count| count > 0)
        .ok_or_else(|| error!("it must be a whole number of 1 or more"))
}

/// Parses `NAME=N`.
pub fn named_size(text: &str) -> Result<(String, usize)> {
    let parsed = text
        .split_once('=')
        .and_then(|(name, len)| Some((name.trim().to_owned(), len.trim().parse().ok()?)));
    parsed.ok_or_else(|| error!("write NAME=N, such as h=8"))
}

/// Parses `DTYPE:SHAPE`. With a mark for byte order the dtype is NumPy's code; without, our own names come
/// first.
pub fn raw_spec(text: &str) -> Result<RawSpec> {
    let (dtype, shape) = text
        .split_once(':')
        .ok_or_else(|| error!("write DTYPE:SHAPE, such as f32:-1,3"))?;
    let as_code = || {
        npy::parse_code(dtype).filter(|_| {
            dtype != "i8" && (dtype.len() <= 2 || !dtype.starts_with(char::is_alphabetic))
        })
    };
    let (dtype, order) = dtype
        .parse()
        .map(|dtype| (dtype, ByteOrder::Little))
        .or_else(|unknown| as_code().ok_or(unknown))?;
    Ok(RawSpec {
        dtype,
        order,
        lengths: shape.parse::<List<i64>>()?.0,
    })
}

/// Accepts every spelling of a dtype, and offers the full names for completion.
#[derive(Clone)]
pub struct DTypeParser;

impl TypedValueParser for DTypeParser {
    type Value = DType;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<DType, clap::Error> {
        DType::from_str.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue>>> {
        Some(Box::new(DType::all().map(|dtype| dtype.name().into())))
    }
}

/// Parses one of a few names, for an enum that lives below the command line.
pub fn choice<T: Copy + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> impl TypedValueParser<Value = T> {
    let choices: Vec<_> = choices.into_iter().collect();
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(move |name| {
        choices
            .iter()
            .find(|choice| choice.0.eq_ignore_ascii_case(&name))
            .map(|choice| choice.1)
            .ok_or("unknown name")
    })
}

/// Parses the name of one of these formats.
pub fn formats(formats: impl Iterator<Item = Format>) -> impl TypedValueParser<Value = Format> {
    choice(formats.map(|format| (format.name, format)))
}

/// Parses `KEY=VALUE`, in which VALUE may be empty.
pub fn key_and_value(text: &str) -> Result<MetadataEdit> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    let (key, value) = pair.ok_or_else(|| error!("write KEY=VALUE, such as format=pt"))?;
    Ok(MetadataEdit {
        key: key.into(),
        value: value.into(),
    })
}

/// Parses `MIN,MAX`: two finite numbers, the lesser first.
pub fn bounds(text: &str) -> Result<[f64; 2]> {
    let ends = without_brackets(text).split_once(',');
    let parse =
        |(min, max): (&str, &str)| Some([min.trim().parse().ok()?, max.trim().parse().ok()?]);
    let is_sound = |[min, max]: &[f64; 2]| min.is_finite() && max.is_finite() && min < max;
    ends.and_then(parse)
        .filter(is_sound)
        .ok_or_else(|| error!("write two numbers, the lesser first, such as 0,1"))
}
