//! How a table is laid out, judged from its first lines.

use super::cells::{Separator, Splitter, is_missing, is_number_like, without_comment};
use crate::dtype::Spelling;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::text::{LONGEST_WORD, Text};
use crate::phrases::{counted, quoted};

/// Lines of numbers that are looked at.
const SAMPLE: usize = 50;
/// Lines before them. Text with more is no table of numbers.
const LONGEST_PREAMBLE: usize = 10_000;

#[derive(Debug, Clone, Copy)]
pub struct Dialect {
    pub separator: Separator,
    /// The offset of the first row of numbers.
    pub start: usize,
    /// Whether the first column labels the rows, as pandas and R write it.
    pub has_index: bool,
}

struct Line {
    offset: usize,
    /// Without its comment, and cut short if it is very long.
    text: Vec<u8>,
}

impl Line {
    fn words(&self) -> impl Iterator<Item = &[u8]> {
        self.text
            .split(|byte| b"\t\x0c;, \"".contains(byte))
            .filter(|word| !word.is_empty())
    }

    /// Whatever the separator turns out to be. The first word may be a row's label.
    fn is_numeric(&self) -> bool {
        let is_value = |word: &[u8]| is_number_like(word) || is_missing(word);
        let (words, values) = (
            self.words().count(),
            self.words().skip(1).filter(|word| is_value(word)).count(),
        );
        words > 0
            && values == words - 1
            && (self.words().take(1).any(is_value)
                || self.text.iter().any(|byte| b"\t;,".contains(byte)) && words > 2)
    }
}

/// The first lines that hold anything, after `skip` lines.
fn first_lines(text: &Text, skip: usize) -> Result<Vec<Line>> {
    let (mut lines, mut at, mut numeric, mut held) = (Vec::new(), 0, 0, 0);
    for number in 0.. {
        if at == text.len()
            || numeric == SAMPLE
            || lines.len() == LONGEST_PREAMBLE
            || held > 4 * LONGEST_WORD
        {
            break;
        }
        // A quoted title may hold line breaks. A quote that follows other text, as in 5", opens
        // nothing.
        let (mut in_quotes, mut previous, mut comment) = (false, b',', false);
        let end = text.find(at, |byte| {
            comment |= byte == b'#' && !in_quotes;
            in_quotes ^= byte == b'"'
                && !comment
                && number >= skip
                && (in_quotes || b",;\t\"".contains(&previous));
            previous = byte;
            !in_quotes && matches!(byte, b'\n' | b'\r')
        })?;
        let mut bytes = if number < skip {
            Vec::new()
        } else {
            text.bytes.read_vec(at..end.min(at + LONGEST_WORD))?
        };
        if bytes.len() == LONGEST_WORD {
            bytes.truncate(
                bytes
                    .iter()
                    .rposition(|byte| b"\t;, ".contains(byte))
                    .unwrap_or(LONGEST_WORD),
            );
        }
        let line = Line {
            offset: at,
            text: without_comment(&bytes).to_vec(),
        };
        if line.words().next().is_some() || line.text.trim_ascii() == b"\"\"" {
            (numeric, held) = (
                numeric + usize::from(line.is_numeric()),
                held + line.text.len(),
            );
            lines.push(line);
        }
        at = (end
            + if text.bytes.read_vec(end..end + 2)? == b"\r\n" {
                2
            } else {
                1
            })
        .min(text.len());
    }
    Ok(lines)
}

fn separator_of(lines: &[Line]) -> Separator {
    let numeric: Vec<_> = lines.iter().filter(|line| line.is_numeric()).collect();
    let judged = if numeric.is_empty() {
        lines.iter().collect()
    } else {
        numeric
    };
    let outside_quotes = |line: &&Line| {
        line.text
            .split(|&byte| byte == b'"')
            .step_by(2)
            .collect::<Vec<_>>()
            .join(&b'q')
    };
    let bare: Vec<Vec<u8>> = judged.iter().map(outside_quotes).collect();
    let any = |found: &dyn Fn(&[u8]) -> bool| bare.iter().any(|line| found(line));
    let has = |byte: u8| any(&|line| line.contains(&byte));
    let padded_comma = any(&|line| line.windows(2).any(|pair| pair == b",\t" || pair == b"\t,"));
    let spaced = any(&|line| {
        line.split(|&byte| byte == b'\t')
            .any(|cell| cell.trim_ascii().contains(&b' '))
    });
    // Tabs that only line columns up are spaces; tabs that leave cells empty give every row the
    // same count.
    let tabs = |line: &Vec<u8>| line.iter().filter(|&&byte| byte == b'\t').count();
    let even_tabs = bare.iter().all(|line| tabs(line) == tabs(&bare[0]));
    let words = |line: &&Line| line.words().count();
    let aligned = !even_tabs && judged.iter().all(|line| words(line) == words(&judged[0]));
    match () {
        _ if has(b';') => Separator::Semicolon,
        _ if has(b'\t') && !padded_comma && (has(b',') || even_tabs || !(spaced || aligned)) => {
            Separator::Tab
        }
        _ if has(b',') => Separator::Comma,
        _ if spaced || has(b'\t') => Separator::Spaces,
        // One column. Its title may hold spaces.
        _ => Separator::Comma,
    }
}

fn counts_up(cells: &[&[u8]]) -> bool {
    cells
        .iter()
        .zip(0usize..)
        .all(|(cell, number)| *cell == number.to_string().as_bytes())
}

impl Dialect {
    /// Also gives the names of the columns of numbers, if a header has one for each.
    pub fn detect(
        engine: &Engine,
        text: &Text,
        skip_rows: usize,
    ) -> Result<(Self, Option<Vec<String>>)> {
        let (name, lines) = (&text.name, first_lines(text, skip_rows)?);
        let separator = separator_of(&lines);
        let mut splitter = Splitter::new(separator);
        let mut split = |line: &Line| {
            splitter
                .split(&line.text)
                .into_iter()
                .map(<[u8]>::to_vec)
                .collect::<Vec<_>>()
        };
        let rows: Vec<Vec<Vec<u8>>> = lines.iter().map(&mut split).collect();
        let rows: Vec<Vec<&[u8]>> = rows
            .iter()
            .map(|row| row.iter().map(Vec::as_slice).collect())
            .collect();
        let is_title = |row: &Vec<&[u8]>| {
            !row.iter().any(|cell| is_number_like(cell)) && !row.iter().all(|cell| is_missing(cell))
        };
        let mut skipped = rows.iter().take_while(|row| is_title(row)).count();
        let is_pandas_header =
            |row: &Vec<&[u8]>| row.len() > 1 && row[0].is_empty() && counts_up(&row[1..]);
        skipped += usize::from(
            rows.get(skipped).is_some_and(is_pandas_header) && rows.len() > skipped + 1,
        );
        let Some(first) = rows.get(skipped) else {
            let seen = lines
                .first()
                .map(|line| format!("; it begins with {}", quoted(&line.text)))
                .unwrap_or_default();
            fail!("{name} holds no numbers{seen}");
        };
        let header = skipped.checked_sub(1).map(|last| &rows[last]);
        let labels_rows = |header: &Vec<&[u8]>| {
            header[0].is_empty() && header[1..].iter().all(|cell| !cell.is_empty())
        };
        let has_index = header.is_some_and(|header| header.len() > 1 && labels_rows(header));
        if skipped > 0 {
            let index = if has_index {
                ", and the first column, which has no heading and is taken for an index"
            } else {
                ""
            };
            engine.note(format!(
                "{name}: skipped {} of titles or headings{index}",
                counted(skipped, "line")
            ));
        }
        if let Some(doubt) = doubt(separator, header, &rows[skipped..]) {
            engine.note(format!(
                "{name}: {} is read as {}; {doubt}",
                quoted(&lines[skipped].text),
                counted(first.len(), "value")
            ));
        }
        let names = header.filter(|names| names.len() == first.len());
        let headings = names.map(|names| {
            let kept = names.iter().skip(has_index.into());
            kept.map(|name| String::from_utf8_lossy(name).into())
                .collect()
        });
        let dialect = Self {
            separator,
            start: lines[skipped].offset,
            has_index,
        };
        Ok((dialect, headings))
    }
}

/// What else the rows could plausibly mean.
fn doubt(
    separator: Separator,
    header: Option<&Vec<&[u8]>>,
    rows: &[Vec<&[u8]>],
) -> Option<&'static str> {
    let is_whole = |cell: &&[u8]| Spelling::of(cell) == Some(Spelling::Integer);
    let later_cells = || rows.iter().flat_map(|row| &row[1..]);
    let (first, named) = (
        &rows[0],
        header.is_some_and(|header| header.len() == rows[0].len()),
    );
    if first.len() < 2 || named {
        return None;
    }
    if counts_up(first) && rows[1..].iter().any(|row| !row.iter().any(is_whole)) {
        return Some("if it is the header that pandas writes, give --skip-rows 1");
    }
    let grouped = later_cells().all(|cell| cell.len() == 3 && is_whole(cell))
        && rows
            .iter()
            .all(|row| row[0].len() <= 3 && is_whole(&row[0]));
    let zero_led = later_cells().any(|cell| cell.len() > 1 && cell[0] == b'0' && is_whole(cell));
    let lone_heading = header.is_some_and(|header| header.len() == 1)
        && first.len() == 2
        && rows.iter().flatten().all(is_whole);
    match separator {
        Separator::Comma if grouped || zero_led || lone_heading => {
            Some("if its commas mark decimals or thousands, save the table without them")
        }
        Separator::Spaces if zero_led => {
            Some("if its spaces mark thousands, save the table without them")
        }
        _ => None,
    }
}
