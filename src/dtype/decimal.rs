//! Decimal text to and from values: read with one rounding, written with the fewest digits.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use half::{bf16, f16};

use super::{Bool, DType, E4M3, E5M2, Element, Scalar};

/// Why a word is not a value of some dtype.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Misfit {
    NotANumber,
    NotWhole,
    OutOfRange,
}

/// How a word is written, which is what decides the dtype of text that names none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    Bool,
    Integer,
    Float,
}

impl Spelling {
    /// How a word is written, or `None` if it is neither a number nor `true` or `false`.
    pub fn of(word: &[u8]) -> Option<Self> {
        let digits = split_sign(word).1;
        if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) {
            Some(Self::Integer)
        } else if truth(word).is_some() {
            Some(Self::Bool)
        } else {
            fast_float2::parse::<f64, _>(word).ok().map(|_| Self::Float)
        }
    }
}

/// A real element that can be read from text.
pub trait Decimal: Element {
    fn parse(word: &[u8]) -> Result<Self, Misfit>;

    /// The fast path: a plainly written value at the start of `text`, and its length. `None` says
    /// nothing is known.
    #[inline(always)]
    fn parse_prefix(_text: &[u8]) -> Option<(Self, usize)> {
        None
    }

    /// Whether this is a `float64` too large for every integer near it to be one. It is cheap, and
    /// spares most words the test of `is_inexact_integer`.
    #[inline(always)]
    fn may_be_rounded_integer(self) -> bool {
        const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        bytemuck::try_cast::<Self, f64>(self)
            .is_ok_and(|value| Self::DTYPE == DType::F64 && value.abs() >= EXACT)
    }
}

/// Whether a word is written as an integer, and no `float64` equals it.
pub fn is_inexact_integer(word: &[u8]) -> bool {
    let differs = |value: f64| significand(format!("{value:.0}").as_bytes()) != significand(word);
    split_sign(word).1.iter().all(u8::is_ascii_digit) && f64::parse(word).is_ok_and(differs)
}

fn truth(word: &[u8]) -> Option<bool> {
    [(&b"true"[..], true), (b"false", false)]
        .into_iter()
        .find(|(name, _)| word.eq_ignore_ascii_case(name))
        .map(|t| t.1)
}

#[inline(always)]
fn split_sign(word: &[u8]) -> (bool, &[u8]) {
    match word {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, word),
    }
}

/// The magnitude of a valid decimal as `0.DIGITS` times a power of ten, with no zero at either end
/// of the digits.
fn significand(word: &[u8]) -> (i64, Vec<u8>) {
    let unsigned = split_sign(word).1;
    let (mantissa, power) = match unsigned.iter().position(|b| b.eq_ignore_ascii_case(&b'e')) {
        Some(at) => (
            &unsigned[..at],
            fast_float2::parse::<f64, _>(&unsigned[at + 1..]).unwrap_or(0.0) as i32,
        ),
        None => (unsigned, 0),
    };
    let point = mantissa
        .iter()
        .position(|&b| b == b'.')
        .unwrap_or(mantissa.len());
    let digits: Vec<u8> = mantissa
        .iter()
        .copied()
        .filter(u8::is_ascii_digit)
        .collect();
    let significant = |digit: &u8| *digit != b'0';
    match (
        digits.iter().position(significant),
        digits.iter().rposition(significant),
    ) {
        (Some(first), Some(last)) => (
            i64::from(power) + point as i64 - first as i64,
            digits[first..=last].to_vec(),
        ),
        _ => (0, Vec::new()),
    }
}

/// Reads a whole number however it is spelled (`8.0e+00`), never through a float.
fn whole(word: &[u8]) -> Result<i128, Misfit> {
    if let Some(flag) = truth(word) {
        return Ok(flag.into());
    }
    fast_float2::parse::<f64, _>(word).map_err(|_| Misfit::NotANumber)?;
    if !word.iter().any(u8::is_ascii_digit) {
        return Err(Misfit::NotWhole);
    }
    let (power, digits) = significand(word);
    if power < digits.len() as i64 {
        return Err(Misfit::NotWhole);
    }
    if power > 30 {
        return Err(Misfit::OutOfRange);
    }
    let leading = digits
        .iter()
        .fold(0, |total, digit| total * 10 + i128::from(digit - b'0'));
    let magnitude = leading * 10i128.pow(power as u32 - digits.len() as u32);
    Ok(if split_sign(word).0 {
        -magnitude
    } else {
        magnitude
    })
}

impl Decimal for Bool {
    fn parse(word: &[u8]) -> Result<Self, Misfit> {
        match whole(word)? {
            flag @ (0 | 1) => Ok(Self(flag as u8)),
            _ => Err(Misfit::OutOfRange),
        }
    }

    #[inline(always)]
    fn parse_prefix(text: &[u8]) -> Option<(Self, usize)> {
        text.starts_with(b"true")
            .then_some((Self(1), 4))
            .or(text.starts_with(b"false").then_some((Self(0), 5)))
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Decimal for $type {
            fn parse(word: &[u8]) -> Result<Self, Misfit> {
                whole(word)?.try_into().map_err(|_| Misfit::OutOfRange)
            }

            #[inline(always)]
            fn parse_prefix(text: &[u8]) -> Option<(Self, usize)> {
                let (negative, digits) = split_sign(text);
                let (mut magnitude, mut length) = (0u64, 0);
                // Nineteen digits always fit.
                while let Some(digit @ b'0'..=b'9') = digits.get(length).filter(|_| length < 19) {
                    magnitude = magnitude * 10 + u64::from(digit - b'0');
                    length += 1;
                }
                let value = if negative { -i128::from(magnitude) } else { magnitude.into() };
                Some((value.try_into().ok().filter(|_| length > 0)?, length + text.len() - digits.len()))
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64);

macro_rules! floats {
    ($($type:ty)*) => {$(
        impl Decimal for $type {
            fn parse(word: &[u8]) -> Result<Self, Misfit> {
                fast_float2::parse(word).or_else(|_| truth(word).map(Self::from).ok_or(Misfit::NotANumber))
            }

            #[inline(always)]
            fn parse_prefix(text: &[u8]) -> Option<(Self, usize)> {
                fast_float2::parse_partial(text).ok()
            }
        }
    )*};
}

floats!(f32 f64);

/// For the floats that the parser does not know.
macro_rules! narrow_floats {
    ($($type:ty)*) => {$(
        impl Decimal for $type {
            fn parse(word: &[u8]) -> Result<Self, Misfit> {
                parse_narrow(word)
            }
        }
    )*};
}

narrow_floats!(f16 bf16 E4M3 E5M2);

/// Going through `f64` errs only when it lands on a tie of the narrow type. There the digits
/// themselves decide.
fn parse_narrow<T: Element>(word: &[u8]) -> Result<T, Misfit> {
    let wide = f64::parse(word)?;
    let round = |magnitude: f64| T::nearest(Scalar::Float(magnitude.copysign(wide)));
    let (magnitude, below, above) = (wide.abs(), wide.abs().next_down(), wide.abs().next_up());
    if !wide.is_finite() || round(below) == round(above) {
        return Ok(round(magnitude));
    }
    Ok(round(
        match significand(word).cmp(&significand(format!("{magnitude:.200e}").as_bytes())) {
            Ordering::Less => below,
            Ordering::Equal => magnitude,
            Ordering::Greater => above,
        },
    ))
}

/// The shortest decimal of each pattern of 16 bits, as the bits of a `float64`, once it is found.
type KnownDecimals = [AtomicU64; 1 << 16];

/// Appends a finite value of a float dtype, with the fewest digits that read back as that value, and
/// a `.` or an exponent. An 8-bit float has the digits of its `float32` value, which are few: the
/// fewest would make 450 of 448.
#[inline]
pub fn write_float(value: f64, dtype: DType, text: &mut Vec<u8>) {
    static OF_F16: KnownDecimals = [const { AtomicU64::new(0) }; _];
    static OF_BF16: KnownDecimals = [const { AtomicU64::new(0) }; _];
    let mut buffer = zmij::Buffer::new();
    let digits = match dtype {
        DType::F32 => buffer.format_finite(value as f32),
        DType::F16 => buffer.format_finite(shortest::<f16>(value, &OF_F16)),
        DType::BF16 => buffer.format_finite(shortest::<bf16>(value, &OF_BF16)),
        _ if dtype.width() == 1 => buffer.format_finite(value as f32),
        _ => buffer.format_finite(value),
    };
    text.extend_from_slice(digits.as_bytes());
}

/// The shortest decimal that rounds to a narrow float, found by trial. `known` remembers it for
/// each pattern of bits.
fn shortest<T: Decimal>(value: f64, known: &KnownDecimals) -> f64 {
    let target = T::nearest(Scalar::Float(value.abs()));
    let bytes = bytemuck::bytes_of(&target).iter();
    let slot = &known[bytes.fold(0, |bits, &byte| bits << 8 | usize::from(byte))];
    if slot.load(Relaxed) == 0 && value != 0.0 {
        // At a power of two the gap above is twice the gap below, so the farther neighbour may fit
        // when the nearer does not.
        let candidates = (0..5).flat_map(|places| {
            let unit = 10f64.powi(value.abs().log10().floor() as i32 - places as i32);
            [value.abs(), value.abs() + unit / 2.0].map(|near| format!("{near:.places$e}"))
        });
        let mut fitting = candidates.filter(|digits| T::parse(digits.as_bytes()) == Ok(target));
        let found = fitting.next().and_then(|digits| digits.parse::<f64>().ok());
        slot.store(found.unwrap_or(value.abs()).to_bits(), Relaxed);
    }
    f64::from_bits(slot.load(Relaxed)).copysign(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn every_value_reads_back<T: Decimal>() {
        for bits in 0..1u32 << (8 * size_of::<T>()) {
            let bytes = &bits.to_le_bytes()[..size_of::<T>()];
            let value = Scalar::read(T::DTYPE, bytes);
            if value.is_finite() {
                let text = value.shortest_text(T::DTYPE);
                assert_eq!(
                    T::parse(text.as_bytes()).as_ref().map(bytemuck::bytes_of),
                    Ok(bytes),
                    "{text}"
                );
                match size_of::<T>() {
                    1 => assert_eq!(text.parse(), Ok(value.real() as f32)),
                    _ => assert!(significand(text.as_bytes()).1.len() <= 5, "{text}"),
                }
            }
        }
    }

    #[test]
    fn every_narrow_float_reads_back() {
        every_value_reads_back::<f16>();
        every_value_reads_back::<bf16>();
        every_value_reads_back::<E4M3>();
        every_value_reads_back::<E5M2>();
    }

    #[test]
    fn digits_beyond_float64_break_a_tie() {
        assert_eq!(f16::parse(b"2049").map(f16::to_f32), Ok(2048.0));
        assert_eq!(
            f16::parse(b"2049.0000000000000000001").map(f16::to_f32),
            Ok(2050.0)
        );
        assert_eq!(
            f16::parse(b"-2050.9999999999999999999").map(f16::to_f32),
            Ok(-2050.0)
        );
    }

    #[test]
    fn whole_numbers_never_pass_through_a_float() {
        assert_eq!(
            i64::parse(b"9.007199254740993e15"),
            Ok(9_007_199_254_740_993)
        );
        assert_eq!(i64::parse(b"9007199254740992.5"), Err(Misfit::NotWhole));
        assert_eq!(u8::parse(b"-0.0e99"), Ok(0));
        assert_eq!(u8::parse(b"1e99999999999"), Err(Misfit::OutOfRange));
        assert_eq!(u8::parse(b"nan"), Err(Misfit::NotWhole));
    }
}
