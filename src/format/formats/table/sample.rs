//! The first lines of a table, and the separator that they suggest.

use super::lines::WHOLE_ROW;
use crate::error::Result;
use crate::format::text::cells::{Separator, Syntax, comment_marks, is_comment};
use crate::format::text::numbers::{
    DecimalMark, is_missing, is_number, is_number_like, touching_numbers,
};
use crate::format::text::table_options::TableOptions;
use crate::format::text::{LONGEST_WORD, Scanner, Text};

/// Lines of numbers that are looked at.
const NUMERIC_LINES: usize = 50;
/// Lines before them. Text with more is no table of numbers.
const LONGEST_PREAMBLE: usize = 10_000;
const USUAL_BYTES: usize = 256 << 10;

/// A line that holds more than a comment.
pub struct SampleLine {
    pub offset: usize,
    /// The offset of the line after it.
    pub end: usize,
    pub text: Vec<u8>,
    /// Whether `text` is only the beginning.
    pub is_cut: bool,
    /// The last comment between the line before and this one, where `np.savetxt` puts a header.
    pub caption: Option<Vec<u8>>,
    /// Whether a line of only separators stands between the line before and this one.
    pub follows_separators: bool,
}

/// The first lines of a table that hold anything, from which its dialect is guessed.
pub struct Sample {
    /// The offset after `--skip-rows`.
    pub start: usize,
    pub lines: Vec<SampleLine>,
}

fn may_separate(byte: u8) -> bool {
    b"\t;,|".contains(&byte)
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    text.split(|&byte| may_separate(byte) || b" \x0c\"".contains(&byte))
        .filter(|word| !word.is_empty())
}

impl SampleLine {
    /// Whatever the separator turns out to be.
    fn content(&self) -> &[u8] {
        let comment = comment_marks(&self.text, may_separate).next();
        &self.text[..comment.unwrap_or(self.text.len())]
    }

    /// Whether every word is a number, but for a first one that may be the row's label.
    fn is_numeric(&self) -> bool {
        let is_value = |word: &[u8]| is_number_like(word) || is_missing(word);
        let content = self.content();
        let mut words = words(content);
        let Some(first) = words.next() else {
            return false;
        };
        let may_have_label =
            || content.iter().any(|byte| b"\t;,".contains(byte)) && words.clone().count() > 1;
        (is_value(first) || may_have_label()) && words.all(is_value)
    }

    /// The content, with a letter in place of each quoted cell.
    fn outside_quotes(&self) -> Vec<u8> {
        let outside = self.content().split(|&byte| byte == b'"').step_by(2);
        outside.collect::<Vec<_>>().join(&b'q')
    }
}

/// Passes over one line, and gives the offset of its line end. A quoted title may hold line breaks.
fn pass_line(scanner: &mut Scanner, minds_quotes: bool) -> Result<usize> {
    let (mut in_quotes, mut previous, mut may_quote) = (false, b',', minds_quotes);
    let start = scanner.at;
    may_quote &= scanner.peek()? != Some(b'%');
    let line_end = scanner.advance_to(|byte| {
        let before = std::mem::replace(&mut previous, byte);
        match byte {
            b'\n' | b'\r' => return !in_quotes,
            b'#' if !in_quotes && (may_separate(before) || before == b' ') => may_quote = false,
            // A quote that follows other text, as in 5", opens nothing.
            b'"' => in_quotes ^= may_quote && (in_quotes || may_separate(before) || before == b'"'),
            _ => {}
        }
        false
    })?;
    let len = scanner.at - start;
    scanner.at += usize::from(line_end.is_some());
    if line_end == Some(b'\r') && scanner.peek()? == Some(b'\n') {
        scanner.at += 1;
    }
    Ok(start + len)
}

impl Sample {
    /// Takes lines after `--skip-rows` until enough hold numbers, or the text seems to be no table.
    pub fn read(text: &Text, options: &TableOptions) -> Result<Self> {
        let mut scanner = Scanner::new(&text.bytes, 0);
        for _ in 0..options.skip_rows {
            if scanner.at == text.len() {
                break;
            }
            pass_line(&mut scanner, false)?;
        }
        let start = scanner.at;
        let lines = first_lines(text, start, LONGEST_WORD)?;
        // The beginning of a long line tells enough, unless its cells must be matched with names.
        let may_have_names = options.header == Some(true)
            || options.columns.is_some()
            || lines.first().is_some_and(|line| !line.is_numeric());
        let lines = match may_have_names && lines.iter().any(|line| line.is_cut) {
            true => first_lines(text, start, WHOLE_ROW.bytes)?,
            false => lines,
        };
        Ok(Self { start, lines })
    }

    /// The separator and the frame that the lines suggest, unless the options name the separator.
    pub fn syntax(&self, options: &TableOptions) -> Syntax {
        let numeric: Vec<_> = self.lines.iter().filter(|line| line.is_numeric()).collect();
        let has_number = |line: &&SampleLine| words(line.content()).any(is_number_like);
        let is_numeric = !numeric.is_empty();
        let judged = match is_numeric {
            true => numeric,
            false => self.lines.iter().filter(has_number).collect(),
        };
        let guess = || separator_of(&judged, is_numeric, options.decimal);
        let separator = options.separator.unwrap_or_else(guess);
        let has_frame = |line: &&SampleLine| match line.text.trim_ascii() {
            [b'|', .., last] => *last == b'|' || line.is_cut,
            _ => false,
        };
        Syntax {
            separator,
            is_framed: separator == Separator::PIPE && judged.iter().all(has_frame),
            has_text: options.columns.is_some(),
        }
    }
}

/// The first lines from `start` on that hold anything, each cut to `longest` bytes.
fn first_lines(text: &Text, start: usize, longest: usize) -> Result<Vec<SampleLine>> {
    let mut scanner = Scanner::new(&text.bytes, start);
    let (mut lines, mut caption, mut follows_separators) = (Vec::new(), None, false);
    let (mut numeric, mut held) = (0, 0);
    // However long they are, there is room for a title, a header and two rows.
    while scanner.at < text.len()
        && numeric < NUMERIC_LINES
        && lines.len() < LONGEST_PREAMBLE
        && (held <= USUAL_BYTES || lines.len() < 4)
    {
        let offset = scanner.at;
        let len = pass_line(&mut scanner, true)? - offset;
        let mut bytes = scanner.bytes(offset..offset + len.min(longest))?;
        if len > longest {
            let separates = |&byte: &u8| may_separate(byte) || byte == b' ';
            bytes.truncate(bytes.iter().rposition(separates).unwrap_or(longest));
        }
        if is_comment(&bytes, may_separate) {
            caption = Some(bytes);
        } else if words(&bytes).next().is_some() || bytes.trim_ascii() == b"\"\"" || len > longest {
            let line = SampleLine {
                offset,
                end: scanner.at,
                text: bytes,
                is_cut: len > longest,
                caption: caption.take(),
                follows_separators: std::mem::take(&mut follows_separators),
            };
            numeric += usize::from(line.is_numeric());
            held += line.text.len() + line.caption.as_ref().map_or(0, Vec::len);
            lines.push(line);
        } else {
            follows_separators |= bytes.iter().copied().any(may_separate);
        }
    }
    Ok(lines)
}

/// Unless the lines are `numeric`, they hold text beside their numbers, and that may hold anything.
fn separator_of(lines: &[&SampleLine], numeric: bool, decimal: Option<DecimalMark>) -> Separator {
    let bare: Vec<Vec<u8>> = lines.iter().map(|line| line.outside_quotes()).collect();
    let in_any = |byte: u8| bare.iter().any(|line| line.contains(&byte));
    let in_all = |byte: u8| in_any(byte) && bare.iter().all(|line| line.contains(&byte));
    // Beside a decimal comma, only quotes can set another comma apart.
    let commas = |line: &[u8]| memchr::memchr_iter(b',', line).count();
    let quotes_commas = (lines.iter().zip(&bare)).any(|(a, b)| commas(a.content()) > commas(b));
    let comma_may_separate = decimal != Some(DecimalMark::Comma) || quotes_commas;
    let has_comma = comma_may_separate && in_any(b',');
    if !numeric {
        let is_even = |byte: &u8| {
            let count = |line: &Vec<u8>| memchr::memchr_iter(*byte, line).count();
            in_all(*byte) && bare.iter().all(|line| count(line) == count(&bare[0]))
        };
        let candidates = || {
            b";\t|,"
                .iter()
                .copied()
                .filter(|&byte| byte != b',' || has_comma)
        };
        let even = candidates().find(is_even);
        if let Some(byte) = even.or_else(|| candidates().find(|&byte| in_all(byte))) {
            return Separator::Byte(byte);
        }
    }
    let pads_comma = |line: &Vec<u8>| line.windows(2).any(|pair| pair == b",\t" || pair == b"\t,");
    let tabs_separate = in_any(b'\t')
        && !bare.iter().any(pads_comma)
        && (has_comma || !tabs_only_align(lines, &bare));
    let is_spaced = |line: &Vec<u8>| {
        line.trim_ascii().contains(&b' ') || touching_numbers(line.trim_ascii()).is_some()
    };
    match () {
        _ if in_any(b';') => Separator::SEMICOLON,
        _ if in_all(b'|') => Separator::PIPE,
        _ if tabs_separate => Separator::TAB,
        _ if has_comma => Separator::COMMA,
        _ if in_any(b'\t') || bare.iter().any(is_spaced) => Separator::Spaces,
        // One column. Its title may hold spaces.
        _ if comma_may_separate => Separator::COMMA,
        _ => Separator::SEMICOLON,
    }
}

/// Tabs that only line columns up are spaces. Tabs that leave cells empty give every row the same
/// count.
fn tabs_only_align(lines: &[&SampleLine], bare: &[Vec<u8>]) -> bool {
    let cells = bare
        .iter()
        .flat_map(|line| line.split(|&byte| byte == b'\t'));
    let mut spaced = cells.filter(|cell| cell.trim_ascii().contains(&b' '));
    let tabs = |line: &Vec<u8>| memchr::memchr_iter(b'\t', line).count();
    if bare.iter().all(|line| tabs(line) == tabs(&bare[0])) {
        // `1 234` may be one number, but `1 2` is two.
        return spaced.any(|cell| !is_number(cell.trim_ascii()) && words(cell).all(is_number));
    }
    let width = |line: &&SampleLine| words(line.content()).count();
    spaced.next().is_some() || lines.iter().all(|line| width(line) == width(&lines[0]))
}
