//! How the numbers of one tensor are spelled for `print`.
//!
//! Anything but a terminal gets the shortest text that reads back as the same value. On a terminal
//! that is kept if it is short for all, and otherwise all floats get one form, as in NumPy.

use crate::dtype::{DType, Kind, Scalar};
use crate::exec::Block;

/// Significant digits on a terminal, the preferred number first.
pub const DIGITS: [usize; 3] = [6, 5, 4];

/// From here on a number's digits are hard to count.
const LARGEST_FIXED: f64 = 1e8;

/// How a float is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DigitStyle {
    /// The shortest text that reads back as the same value.
    Exact,
    /// The digits after the point that `--precision` asks for.
    Asked(usize),
    /// So many digits after the point, as chosen for a terminal.
    Fixed(usize),
    /// So many digits after the point, and an exponent.
    Scientific(usize),
}

/// What the choice of a form depends on.
#[derive(Debug, Clone, Copy)]
pub struct Magnitudes {
    /// Of the finite parts that are not zero.
    least: f64,
    greatest: f64,
    are_all_short: bool,
}

/// Writes the values of one tensor, all in one notation.
#[derive(Clone, Copy)]
pub struct Speller {
    pub dtype: DType,
    pub form: DigitStyle,
}

fn values<'a>(dtype: DType, block: &Block<'a>) -> impl Iterator<Item = Scalar> + use<'a> {
    let elements = block.data[0].chunks_exact(dtype.width());
    elements.map(move |bytes| Scalar::read(dtype, bytes))
}

impl Magnitudes {
    /// The magnitudes of no values, which merging leaves unchanged.
    pub const NONE: Self = Self {
        least: f64::INFINITY,
        greatest: 0.0,
        are_all_short: true,
    };

    /// The magnitudes of a block's values. Each part of a complex value counts by itself.
    pub fn of(dtype: DType, block: &Block) -> Self {
        let parts = values(dtype, block).flat_map(|value| match value {
            Scalar::Float(real) => [real, 0.0],
            Scalar::Complex(real, imaginary) => [real, imaginary],
            _ => [0.0; 2],
        });
        let of_one = |part: f64| {
            let text = Scalar::Float(part.abs()).shortest_text(dtype.component());
            Self {
                least: part.abs(),
                greatest: part.abs(),
                are_all_short: text.len() <= DIGITS[0] + 2 && !text.contains('e'),
            }
        };
        parts
            .filter(|it| it.is_finite() && *it != 0.0)
            .map(of_one)
            .fold(Self::NONE, Self::merged)
    }

    /// The magnitudes of both sets of values together.
    pub fn merged(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            are_all_short: self.are_all_short && other.are_all_short,
        }
    }

    /// A notation that gives the greatest value about so many digits, and shows no other as zero.
    pub fn form(self, dtype: DType, digits: usize) -> DigitStyle {
        if self.are_all_short || dtype.kind() < Kind::Float {
            return DigitStyle::Exact;
        }
        // The narrow floats have no more to show.
        let digits = if dtype.width() <= 2 {
            digits.min(4)
        } else {
            digits
        };
        let before_point = self.greatest.log10().floor() as i32 + 1;
        let places = (digits as i32 - before_point).max(1);
        match self.greatest < LARGEST_FIXED
            && before_point > -3
            && self.least >= 0.1f64.powi(places)
        {
            true => DigitStyle::Fixed(places as usize),
            false => DigitStyle::Scientific(digits - 1),
        }
    }
}

impl Speller {
    /// The widths before a word's point and from it on, by which words line up.
    pub fn sides(self, word: &str) -> [usize; 2] {
        let exponent = || word.find('e').filter(|_| !word.ends_with('e'));
        // A complex value has two points, and words of one form need none.
        let has_one =
            !word.ends_with('j') && matches!(self.form, DigitStyle::Exact | DigitStyle::Asked(_));
        let point = word
            .find('.')
            .or_else(exponent)
            .filter(|_| has_one)
            .unwrap_or(word.len());
        [point, word.len() - point]
    }

    /// The text of each value of a block, in order.
    pub fn spell<'a>(self, block: &Block<'a>) -> impl Iterator<Item = String> + use<'a> {
        values(self.dtype, block).map(move |value| match self.form {
            DigitStyle::Exact => value.shortest_text(self.dtype),
            DigitStyle::Asked(places) | DigitStyle::Fixed(places) => {
                value.text_with(|real| match real.abs() < 1e16 {
                    true => format!("{real:.places$}"),
                    false => format!("{real:.places$e}").to_lowercase(),
                })
            }
            DigitStyle::Scientific(places) => value.text_with(|real| scientific(real, places)),
        })
    }
}

/// With a sign and two digits in the exponent, so that columns line up.
fn scientific(real: f64, places: usize) -> String {
    let text = format!("{real:.places$e}");
    match text
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
    {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => text.to_lowercase(),
    }
}
