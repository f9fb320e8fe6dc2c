//! Numbers as other programs spell them in a cell.
//!
//! Each spelling is rewritten as a plain decimal, which `Decimal::parse` then rounds once. No digit
//! is interpreted here.

use crate::dtype::Spelling;

/// What `--decimal` names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// What points and commas mean inside a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    Plain,
    /// Either is a decimal mark, as long as the table keeps to one.
    PointOrComma,
    /// The same, but `1,234` is believed only if another comma of the table cannot mark thousands.
    PointOrEvidentComma,
    /// The user has named the decimal mark, so any other must group thousands.
    Stated(DecimalMark),
}

impl Notation {
    /// Whether the table's own numbers show which mark is the decimal one.
    pub fn takes_either_mark(self) -> bool {
        matches!(self, Self::PointOrComma | Self::PointOrEvidentComma)
    }
}

/// "Not available" in the languages of spreadsheets.
const NOT_AVAILABLE: [&str; 12] = [
    "#N/A",
    "#NV",
    "#N/D",
    "#N/D!",
    "#N/B",
    "#I/T",
    "#Н/Д",
    "#YOK",
    "#SAKNAS!",
    "#PUUTTUU!",
    "#HIÁNYZIK",
    "#NENÍ_K_DISPOZICI",
];

/// Whether a cell is empty or a usual word for "not available", and so is read as NaN.
pub fn is_missing(cell: &[u8]) -> bool {
    match cell {
        b"" | b"NA" | b"N/A" | b"n/a" | b"<NA>" | b"NULL" | b"null" | b"None" => true,
        [b'#', ..] => NOT_AVAILABLE.iter().any(|word| word.as_bytes() == cell),
        _ => false,
    }
}

/// Whether a word is what a spreadsheet shows for a formula that failed. In every language, these
/// are in capitals, and nearly all end with `!` or `?`.
pub fn is_error_value(word: &[u8]) -> bool {
    let Some(name) = word.strip_prefix(b"#").map(String::from_utf8_lossy) else {
        return false;
    };
    let is_shouted = !name.contains(char::is_lowercase) && name.contains(char::is_uppercase);
    let is_marked = name.ends_with(['!', '?']) || name == "GETTING_DATA";
    is_missing(word) || (is_shouted && is_marked)
}

/// Whether a cell holds the stars that Fortran writes for a value too wide for its field. They
/// touch the numbers beside them.
pub fn is_overflow(cell: &[u8]) -> bool {
    let is_part = |byte: &u8| byte.is_ascii_digit() || b"*.+-ED".contains(byte);
    cell.iter().all(is_part) && cell.windows(2).any(|pair| pair == b"**")
}

/// What had to be assumed to read a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Assumed {
    Nothing,
    DecimalComma,
    /// A comma is read as the decimal mark, though it stands where one for thousands would.
    DoubtfulComma,
    Thousands,
}

/// Writes a cell to `word` as a plain number, if it is one in any spelling.
pub fn respell(cell: &[u8], notation: Notation, word: &mut Vec<u8>) -> Option<Assumed> {
    word.clear();
    if cell.is_ascii() {
        word.extend_from_slice(cell);
    } else {
        let ascii = (str::from_utf8(cell).ok()?.trim())
            .replace('\u{2212}', "-")
            .replace(['\u{a0}', '\u{202f}', '\u{2019}'], " ")
            .replace('\u{221e}', "inf");
        word.extend_from_slice(ascii.as_bytes());
    }
    let mut assumed = Assumed::Nothing;
    if let Notation::Stated(mark) = notation {
        if remove_thousands(word, mark) {
            assumed = Assumed::Thousands;
        }
        if mark == DecimalMark::Comma && word.contains(&b'.') {
            return None;
        }
    }
    if let Some(comma) = memchr::memchr(b',', word) {
        match notation {
            Notation::PointOrEvidentComma
                if remove_thousands(&mut word.clone(), DecimalMark::Point) =>
            {
                assumed = Assumed::DoubtfulComma;
            }
            _ if notation.takes_either_mark() => assumed = Assumed::DecimalComma,
            Notation::Stated(DecimalMark::Comma) => {}
            _ => return None,
        }
        word[comma] = b'.';
    }
    if Spelling::of(word).is_none() {
        respell_c_runtime(word);
        respell_fortran(word);
        Spelling::of(word)?;
    }
    Some(assumed)
}

fn sign_length(word: &[u8]) -> usize {
    matches!(word.first(), Some(b'+' | b'-')).into()
}

/// Joins the digits before the decimal mark if they stand in groups of three, and says so.
fn remove_thousands(word: &mut Vec<u8>, mark: DecimalMark) -> bool {
    let (decimal, grouping) = match mark {
        DecimalMark::Point => (b'.', b",' "),
        DecimalMark::Comma => (b',', b".' "),
    };
    let start = sign_length(word);
    let end = memchr::memchr(decimal, word).unwrap_or(word.len());
    let mut groups = word[start..end].split(|byte| grouping.contains(byte));
    let is_digits = |group: &[u8]| group.iter().all(u8::is_ascii_digit);
    let first = groups.next().unwrap_or_default();
    let is_grouped = first.len() < end - start
        && matches!(first, [b'1'..=b'9', rest @ ..] if rest.len() < 3 && is_digits(rest))
        && groups.all(|group| group.len() == 3 && is_digits(group));
    if is_grouped {
        let mut digits = word[start..end].to_vec();
        digits.retain(u8::is_ascii_digit);
        word.splice(start..end, digits);
    }
    is_grouped
}

/// `1.#INF`, `-1.#IND00`, `1.#QNAN0e+000`, `-nan(ind)` and their like.
fn respell_c_runtime(word: &mut Vec<u8>) {
    let sign = sign_length(word);
    let is_padded = |name: &[u8]| {
        let padding = word[sign..].strip_prefix(name);
        padding.is_some_and(|padding| padding.iter().all(|byte| b"0eE+".contains(byte)))
    };
    let has_payload = |start: &[u8]| start.eq_ignore_ascii_case(b"nan(") && word.ends_with(b")");
    let plain = if is_padded(b"1.#INF") {
        b"inf"
    } else if is_padded(b"1.#IND")
        || is_padded(b"1.#QNAN")
        || is_padded(b"1.#SNAN")
        || word.get(sign..sign + 4).is_some_and(has_payload)
    {
        b"nan"
    } else {
        return;
    };
    word.truncate(sign);
    word.extend_from_slice(plain);
}

/// `1.0D+00`, and `2.5-114`, where an exponent of three digits has pushed out its letter.
fn respell_fortran(word: &mut Vec<u8>) {
    if let Some(letter) = word.iter_mut().find(|byte| b"DdQq".contains(byte)) {
        *letter = b'e';
    } else if let [mantissa @ .., b'+' | b'-', b'1'..=b'9', _, _] = &word[..]
        && mantissa.contains(&b'.')
    {
        word.insert(mantissa.len(), b'e');
    }
}

fn is_number_in(cell: &[u8], notation: Notation) -> bool {
    respell(cell, notation, &mut Vec::new()).is_some()
}

/// Whether some `--decimal` would make a number of a cell.
pub fn is_number(cell: &[u8]) -> bool {
    is_number_in(cell, Notation::Stated(DecimalMark::Point))
        || is_number_in(cell, Notation::Stated(DecimalMark::Comma))
}

/// Whether a cell stands where a program meant to put a number.
pub fn is_value(cell: &[u8]) -> bool {
    is_missing(cell)
        || is_number(cell)
        || is_error_value(cell)
        || is_overflow(cell)
        || is_decorated(cell)
}

/// Whether a cell is what people type for a value that they lack. It is not read as one, but it
/// shows that its line is a row and no heading.
pub fn is_placeholder(cell: &[u8]) -> bool {
    const WORDS: [&str; 22] = [
        "?", "??", "???", "-", "--", "\u{2013}", "\u{2014}", ".", "..", "...", "*", "na", "n/a",
        "n.a.", "n.d.", "nil", "none", "null", "missing", "unknown", "failed", "tbd",
    ];
    (WORDS.iter()).any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a cell is a number in a spelling that is not read: `0x1F`, `1.5f`, `1_000` or `$5`.
fn is_decorated(cell: &[u8]) -> bool {
    if let Some(digits) = cell.strip_prefix(b"0x") {
        return digits.iter().all(u8::is_ascii_hexdigit);
    }
    let text = String::from_utf8_lossy(cell).replace(['$', '€', '£', '¥', '_'], "");
    let bare = text.trim();
    let without_suffix = bare
        .strip_suffix(['f', '-'])
        .filter(|rest| rest.contains('.'));
    !cell.starts_with(b"_") && is_number(without_suffix.unwrap_or(bare).as_bytes())
}

/// The numbers of a word in which a sign has taken the place of the space before it.
pub fn touching_numbers(word: &[u8]) -> Option<Vec<&[u8]>> {
    memchr::memchr_iter(b'.', word).nth(1)?;
    let is_sign = |byte: &u8| matches!(byte, b'+' | b'-');
    let (mut numbers, mut start) = (Vec::new(), 0);
    for at in (1..word.len()).filter(|&at| is_sign(&word[at])) {
        // The sign of an exponent is not followed by a point.
        let next = word[at + 1..].split(is_sign).next().unwrap_or_default();
        if next.contains(&b'.') {
            numbers.push(&word[start..at]);
            start = at;
        }
    }
    numbers.push(&word[start..]);
    let is_decimal = |part: &&[u8]| part.contains(&b'.') && is_number_in(part, Notation::Plain);
    (numbers.len() > 1 && numbers.iter().all(is_decimal)).then_some(numbers)
}

/// Whether touching numbers could as well be a range, such as `0.5-1.0`.
pub fn is_like_range(word: &[u8]) -> bool {
    !word.starts_with(b"-")
        && !word.iter().any(u8::is_ascii_alphabetic)
        && touching_numbers(word).is_some_and(|numbers| numbers.len() == 2)
}

/// Whether a cell is too much like a number for its line to be a title, though it may be refused.
pub fn is_number_like(cell: &[u8]) -> bool {
    if is_number_in(cell, Notation::PointOrComma) {
        return true;
    }
    if !cell.iter().any(u8::is_ascii_digit) {
        return false;
    }
    let mut unmarked = cell.to_vec();
    unmarked.retain(|byte| !b",.' \xc2\xa0".contains(byte));
    (cell.last().is_some_and(u8::is_ascii_digit) && Spelling::of(&unmarked).is_some())
        || is_number(cell)
        || is_overflow(cell)
        || (touching_numbers(cell).is_some() && !is_like_range(cell))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(cell: &str, notation: Notation) -> Option<String> {
        let mut word = Vec::new();
        respell(cell.as_bytes(), notation, &mut word)?;
        String::from_utf8(word).ok()
    }

    #[test]
    fn spellings_become_plain() {
        for (cell, word) in [
            ("1.0D+00", "1.0e+00"),
            ("-4.d-3", "-4.e-3"),
            ("0.25-114", "0.25e-114"),
            ("1.+300", "1.e+300"),
            ("-1.#IND00", "-nan"),
            ("1.#INF00e+000", "inf"),
            ("-nan(ind)", "-nan"),
            ("\u{2212}2e\u{2212}3", "-2e-3"),
        ] {
            assert_eq!(plain(cell, Notation::Plain).as_deref(), Some(word));
        }
        for cell in ["2-114", "2.5-14", "2020-01-01", "3D", "1e5-100", "1,5", "-"] {
            assert_eq!(plain(cell, Notation::Plain), None, "{cell}");
        }
    }

    #[test]
    fn thousands_stand_in_groups_of_three() {
        let comma = Notation::Stated(DecimalMark::Comma);
        assert_eq!(plain("-1.234.567,5", comma).as_deref(), Some("-1234567.5"));
        assert_eq!(plain("1\u{202f}234", comma).as_deref(), Some("1234"));
        for cell in ["1.5", "0.250", "1234.567", "1,234.5", "01.02.2020", ""] {
            assert_eq!(plain(cell, comma), None, "{cell}");
        }
    }

    #[test]
    fn touching_numbers_part_at_signs_outside_exponents() {
        let parts = touching_numbers(b"-.15E+01-2.5-114+3.5D-01").unwrap();
        assert_eq!(parts, [&b"-.15E+01"[..], b"-2.5-114", b"+3.5D-01"]);
        assert_eq!(touching_numbers(b"1.2.3-4.5"), None);
    }
}
