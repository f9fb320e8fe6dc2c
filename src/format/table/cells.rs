//! One line of a table as cells.

use csv_core::{ReadFieldResult, ReaderBuilder};

use crate::dtype::Spelling;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    Tab,
    Semicolon,
    Comma,
    /// Any run of spaces and tabs.
    Spaces,
}

impl Separator {
    pub fn byte(self) -> u8 {
        match self {
            Self::Tab => b'\t',
            Self::Semicolon => b';',
            Self::Comma => b',',
            Self::Spaces => b' ',
        }
    }
}

/// A line up to its `#` comment, if it has one outside quotes.
pub fn without_comment(line: &[u8]) -> &[u8] {
    let mut in_quotes = false;
    let starts_comment = |&(at, &byte): &(usize, &u8)| {
        in_quotes ^= byte == b'"';
        // A spreadsheet's #N/A or #DIV/0! is a cell. Taking it for a comment would silently drop
        // the rest of its row.
        const ERRORS: [&[u8]; 7] = [
            b"#N/A", b"#DIV/0!", b"#VALUE!", b"#REF!", b"#NAME?", b"#NUM!", b"#NULL!",
        ];
        byte == b'#' && !in_quotes && !ERRORS.iter().any(|error| line[at..].starts_with(error))
    };
    &line[..line
        .iter()
        .enumerate()
        .find(starts_comment)
        .map_or(line.len(), |(at, _)| at)]
}

pub fn is_missing(cell: &[u8]) -> bool {
    matches!(cell, b"" | b"NA" | b"N/A" | b"n/a" | b"#N/A" | b"<NA>")
}

/// Splits lines, keeping its buffers from one to the next.
pub struct Splitter {
    separator: Separator,
    reader: csv_core::Reader,
    unquoted: Vec<u8>,
    ends: Vec<usize>,
}

impl Splitter {
    pub fn new(separator: Separator) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(separator.byte())
            .terminator(csv_core::Terminator::Any(b'\n'))
            .build();
        Self {
            separator,
            reader,
            unquoted: Vec::new(),
            ends: Vec::new(),
        }
    }

    /// The cells, without quotes or padding. There is always at least one.
    pub fn split(&mut self, line: &[u8]) -> Vec<&[u8]> {
        let spaced;
        let mut rest = line;
        if self.separator == Separator::Spaces {
            spaced = line
                .split(u8::is_ascii_whitespace)
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join(&b' ');
            rest = &spaced;
        }
        self.reader.reset();
        self.unquoted.resize(line.len() + 1, 0);
        self.ends.clear();
        let mut written = 0;
        loop {
            let (result, read, wrote) = self.reader.read_field(rest, &mut self.unquoted[written..]);
            (rest, written) = (&rest[read..], written + wrote);
            match result {
                ReadFieldResult::Field { .. } => self.ends.push(written),
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::End | ReadFieldResult::OutputFull => break,
            }
        }
        if self.ends.is_empty() {
            self.ends.push(0);
        }
        let starts = std::iter::once(&0).chain(&self.ends);
        let cell = |(&start, &end): (&usize, &usize)| match self.unquoted[start..end].trim_ascii() {
            // A quote after padding is not seen as one by the reader.
            [b'"', inner @ .., b'"'] => inner.trim_ascii(),
            bare => bare,
        };
        starts.zip(&self.ends).map(cell).collect()
    }
}

/// A cell with its decimal comma as a point, where the separator allows one.
pub fn with_point<'a>(cell: &'a [u8], separator: Separator, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    if separator != Separator::Semicolon || !cell.contains(&b',') {
        return cell;
    }
    buffer.clear();
    buffer.extend(
        cell.iter()
            .map(|&byte| if byte == b',' { b'.' } else { byte }),
    );
    if Spelling::of(buffer).is_some() {
        buffer
    } else {
        cell
    }
}

/// Whether a cell is a number but for separators of decimals or thousands, such as `1,234` or `1
/// 234.5`.
pub fn is_number_like(cell: &[u8]) -> bool {
    let digits: Vec<u8> = cell
        .iter()
        .copied()
        .filter(|byte| !b",.' \xc2\xa0".contains(byte))
        .collect();
    Spelling::of(cell).is_some()
        || (cell.last().is_some_and(u8::is_ascii_digit) && Spelling::of(&digits).is_some())
}
