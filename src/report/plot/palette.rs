//! Colours, and what stands for them where there are none.

use super::grid::Cell;
use crate::phrases::counted;
use crate::report::Console;

/// Red, green and blue.
pub type Rgb = [u8; 3];

/// The colour of NaN, which neither colour map comes near.
pub const NAN: Rgb = [255, 0, 255];
/// The colour of infinity, which neither colour map comes near.
pub const INFINITE: Rgb = [255, 140, 0];
/// The character for NaN, where colour cannot show it.
pub const NAN_MARK: char = 'N';
/// The character for infinity, where colour cannot show it.
pub const INFINITE_MARK: char = 'I';

/// A colour map.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Map {
    /// Viridis, whose lightness rises evenly.
    Rising,
    /// Blue through white to red, for data on both sides of zero.
    Diverging,
}

impl Map {
    /// The colour at a level from 0 to 1.
    pub fn colour(self, share: f64) -> Rgb {
        match self {
            Self::Rising => colorous::VIRIDIS.eval_continuous(share).into_array(),
            Self::Diverging => colorous::RED_BLUE.eval_continuous(1.0 - share).into_array(),
        }
    }

    /// The character that stands for a level from 0 to 1 where there is no colour.
    pub fn shade(self, share: f64) -> char {
        let ramp: &[u8] = if self == Self::Rising {
            b".:-=+*#%@"
        } else {
            b"=~-.+*#"
        };
        ramp[((share * ramp.len() as f64) as usize).min(ramp.len() - 1)].into()
    }
}

/// The parameters that select a colour: exactly where the terminal says that it can, and else from
/// the 256.
fn code(colour: Rgb) -> String {
    static EXACT: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        std::env::var("COLORTERM").is_ok_and(|value| value == "truecolor" || value == "24bit")
    });
    if *EXACT {
        return format!("2;{};{};{}", colour[0], colour[1], colour[2]);
    }
    let [red, green, blue] = colour.map(|level| {
        if level < 48 {
            0
        } else {
            (level.max(75) - 35) / 40
        }
    });
    format!("5;{}", 16 + 36 * red + 6 * green + blue)
}

/// One character that shows two pixels, one above the other.
pub fn pixels(top: Rgb, bottom: Option<Rgb>) -> String {
    let below = bottom
        .map(|colour| format!(";48;{}", code(colour)))
        .unwrap_or_default();
    format!("\x1b[38;{}{below}m▀\x1b[0m", code(top))
}

/// The text in a colour, or plain if the console has none.
pub fn painted(console: &Console, colour: Rgb, text: impl std::fmt::Display) -> String {
    if console.colour {
        format!("\x1b[38;{}m{text}\x1b[0m", code(colour))
    } else {
        text.to_string()
    }
}

/// A line that counts the values that are not finite, if there are any. `mark` gives the sign for
/// each kind.
pub fn legend(console: &Console, all: Cell, mark: impl Fn(char) -> char) -> Option<String> {
    let kinds = [
        (all.nan, NAN, NAN_MARK, "NaN"),
        (all.inf, INFINITE, INFINITE_MARK, "infinite value"),
    ];
    let present = kinds.into_iter().filter(|kind| kind.0 > 0);
    let entries: Vec<_> = present
        .map(|(count, colour, sign, noun)| {
            format!(
                "{} {}",
                painted(console, colour, mark(sign)),
                counted(count, noun)
            )
        })
        .collect();
    (!entries.is_empty()).then(|| entries.join("   "))
}

/// The first text at the left and the last at the right of a span of columns.
pub fn horizontal_axis([first, last]: &[String; 2], columns: usize) -> String {
    match first == last {
        true => first.clone(),
        false => format!(
            "{first} {last:>width$}",
            width = columns.saturating_sub(first.chars().count() + 1)
        ),
    }
}

/// The lines of a picture, and then those of `below` that exist, past the `margin` of its labels.
pub fn with_footer(picture: Vec<String>, margin: usize, below: [Option<String>; 3]) -> Vec<String> {
    let footer = below.into_iter().flatten();
    let footer = footer.map(|line| format!("{:margin$} {line}", ""));
    picture.into_iter().chain(footer).collect()
}
