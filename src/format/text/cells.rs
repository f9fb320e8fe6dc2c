//! One line of a table as cells: where its comment begins, and how it is split and unquoted.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};

use super::numbers::{is_error_value, touching_numbers};
use crate::error::{Error, Result, fail};

/// What stands between two cells of a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs.
    Spaces,
}

impl Separator {
    pub const TAB: Self = Self::Byte(b'\t');
    pub const SEMICOLON: Self = Self::Byte(b';');
    pub const COMMA: Self = Self::Byte(b',');
    pub const PIPE: Self = Self::Byte(b'|');

    /// The byte that usually stands between two cells.
    pub fn byte(self) -> u8 {
        match self {
            Self::Byte(byte) => byte,
            Self::Spaces => b' ',
        }
    }

    /// Whether a byte separates cells, outside quotes.
    pub fn matches(self, byte: u8) -> bool {
        byte == self.byte() || (self == Self::Spaces && byte == b'\t')
    }
}

impl FromStr for Separator {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match *text.as_bytes() {
            _ if matches!(text, "tab" | "\\t") => Self::TAB,
            _ if matches!(text, "space" | " ") => Self::Spaces,
            [byte] if byte.is_ascii_alphanumeric() || b".+-\"#\r\n".contains(&byte) => {
                fail!("it has another meaning in a table, so it cannot separate cells")
            }
            [byte] => Self::Byte(byte),
            _ => fail!("write one ASCII character such as ';', or tab or space"),
        })
    }
}

impl fmt::Display for Separator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::TAB => f.write_str("tabs"),
            Self::Spaces => f.write_str("spaces"),
            Self::Byte(byte) => write!(f, "'{}'", byte.escape_ascii()),
        }
    }
}

/// Whether a piece of text holds the beginning and the end of its line. Only a very long line comes
/// in several pieces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edges {
    pub begins: bool,
    pub ends: bool,
}

impl Edges {
    /// The edges of a whole line.
    pub const BOTH: Self = Self {
        begins: true,
        ends: true,
    };
}

/// The offsets of each `#` outside quotes that begins a word other than a spreadsheet's error
/// value.
pub fn comment_marks(line: &[u8], separates: impl Fn(u8) -> bool) -> impl Iterator<Item = usize> {
    let (mut quotes, mut counted_to) = (0, 0);
    memchr::memchr_iter(b'#', line).filter(move |&at| {
        quotes += memchr::memchr_iter(b'"', &line[counted_to..at]).count();
        counted_to = at;
        let ends_word = |byte: &u8| byte.is_ascii_whitespace() || separates(*byte);
        let before = line[..at].last();
        if quotes % 2 == 1 || !before.is_none_or(ends_word) {
            return false;
        }
        let word = line[at..].split(ends_word).next().unwrap_or_default();
        // A row of hashes is a banner, or else a number in too narrow a column.
        let touches_separator = [before, line.get(at + word.len())]
            .into_iter()
            .any(|byte| byte.is_some_and(|byte| !byte.is_ascii_whitespace()));
        let is_narrow_cell = word.starts_with(b"###") && touches_separator;
        !is_narrow_cell && !is_error_value(word)
    })
}

/// Whether a whole line is a comment.
pub fn is_comment(line: &[u8], separates: impl Fn(u8) -> bool) -> bool {
    let line = line.trim_ascii_start();
    match line.first() {
        Some(b'%') => true,
        Some(b'#') => comment_marks(line, separates).next() == Some(0),
        _ => false,
    }
}

/// What stands between and around the cells of a table.
#[derive(Debug, Clone, Copy)]
pub struct Syntax {
    pub separator: Separator,
    /// Whether each line stands between two pipes, as in Markdown.
    pub is_framed: bool,
    /// Whether columns may hold any text, with hashes and quoted line breaks in it.
    pub has_text: bool,
}

impl Syntax {
    /// Whether a whole line is a comment, or the border of a framed table.
    pub fn is_comment(self, line: &[u8]) -> bool {
        let is_border = self.is_framed && line.trim_ascii_start().starts_with(b"+-");
        is_border || is_comment(line, |byte| self.separator.matches(byte))
    }

    /// A piece of a line without its comment and frame.
    pub fn content(self, piece: &[u8], edges: Edges) -> &[u8] {
        if edges.begins && self.is_comment(piece) {
            return &[];
        }
        // Among text, as in `Flat #5,1,2`, only a hash in the last cell begins a comment.
        let last_separator = match self.separator {
            Separator::Byte(byte) if self.has_text => memchr::memrchr(byte, piece),
            _ => None,
        };
        let comment = comment_marks(piece, |byte| self.separator.matches(byte))
            .find(|&at| last_separator.is_none_or(|separator| at > separator));
        let mut content = &piece[..comment.unwrap_or(piece.len())];
        if self.is_framed && edges.begins {
            let inside = content.trim_ascii_start().strip_prefix(b"|");
            content = inside.unwrap_or(content);
        }
        if self.is_framed && edges.ends {
            let inside = content.trim_ascii_end().strip_suffix(b"|");
            content = inside.unwrap_or(content);
        }
        content
    }
}

/// The cells of one line, without quotes or padding.
#[derive(Debug, Clone, Default)]
pub struct LineCells {
    bytes: Vec<u8>,
    spans: Vec<Range<u32>>,
}

impl LineCells {
    /// The number of cells, empty ones included.
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// The cell at a position below `len`.
    pub fn at(&self, position: usize) -> &[u8] {
        let span = &self.spans[position];
        &self.bytes[span.start as usize..span.end as usize]
    }

    /// The cells from left to right.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        (0..self.len()).map(|position| self.at(position))
    }

    /// Whether every cell is empty.
    pub fn is_blank(&self) -> bool {
        self.spans.iter().all(Range::is_empty)
    }

    /// Whether the line ends with a separator.
    pub fn ends_empty(&self) -> bool {
        self.spans.last().is_some_and(Range::is_empty)
    }

    /// Drops the empty cell that a closing separator makes.
    pub fn drop_last(&mut self) {
        self.spans.pop();
    }

    /// Gives each of the numbers that touch, as Fortran's `1.5E+00-2.5E+00` do, a cell of its own.
    pub fn part_touching_numbers(&mut self) {
        if !self.iter().any(|cell| touching_numbers(cell).is_some()) {
            return;
        }
        let mut spans = Vec::new();
        for (cell, span) in self.iter().zip(&self.spans) {
            let mut start = span.start;
            for number in touching_numbers(cell).unwrap_or_else(|| vec![cell]) {
                spans.push(start..start + number.len() as u32);
                start += number.len() as u32;
            }
        }
        self.spans = spans;
    }

    fn push_trimmed(&mut self, span: Range<usize>) {
        let trimmed = |span: Range<usize>| {
            let rest = self.bytes[span.clone()].trim_ascii_start();
            let start = span.end - rest.len();
            start..start + rest.trim_ascii_end().len()
        };
        let mut span = trimmed(span);
        // A quote after padding is not seen as one by the reader.
        if let [b'"', .., b'"'] = self.bytes[span.clone()] {
            span = trimmed(span.start + 1..span.end - 1);
        }
        self.spans.push(span.start as u32..span.end as u32);
    }
}

/// Splits lines, keeping its buffers from one to the next.
pub struct Splitter {
    separator: Separator,
    /// Made for the first line with quotes, since making it costs more than most lines.
    reader: Option<csv_core::Reader>,
    cells: LineCells,
}

impl Splitter {
    /// A splitter that follows CSV's rules for quotes.
    pub fn new(separator: Separator) -> Self {
        Self {
            separator,
            reader: None,
            cells: LineCells::default(),
        }
    }

    /// The cells of a line. There is at least one, unless spaces separate them and the line is
    /// blank.
    pub fn split(&mut self, line: &[u8]) -> &mut LineCells {
        self.cells.bytes.clear();
        self.cells.spans.clear();
        match (memchr::memchr(b'"', line), self.separator) {
            (None, _) => self.split_bare(line),
            (Some(_), Separator::Byte(_)) => self.split_quoted(line),
            (Some(_), Separator::Spaces) => {
                let words = line.split(u8::is_ascii_whitespace);
                let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
                self.split_quoted(&words.join(&b' '));
            }
        }
        &mut self.cells
    }

    fn split_bare(&mut self, line: &[u8]) {
        let separator = self.separator;
        let separates = |byte: &u8| match separator {
            Separator::Byte(separator) => *byte == separator,
            Separator::Spaces => byte.is_ascii_whitespace(),
        };
        self.cells.bytes.extend_from_slice(line);
        let mut start = 0;
        for cell in line.split(separates) {
            if !cell.is_empty() || separator != Separator::Spaces {
                self.cells.push_trimmed(start..start + cell.len());
            }
            start += cell.len() + 1;
        }
    }

    fn split_quoted(&mut self, mut rest: &[u8]) {
        let reader = self.reader.get_or_insert_with(|| {
            ReaderBuilder::new()
                .delimiter(self.separator.byte())
                .terminator(Terminator::Any(b'\n'))
                .build()
        });
        reader.reset();
        self.cells.bytes.resize(rest.len() + 1, 0);
        let (mut start, mut end) = (0, 0);
        loop {
            let (result, read, wrote) = reader.read_field(rest, &mut self.cells.bytes[end..]);
            (rest, end) = (&rest[read..], end + wrote);
            match result {
                ReadFieldResult::Field { .. } => {
                    self.cells.push_trimmed(start..end);
                    start = end;
                }
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::End | ReadFieldResult::OutputFull => break,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_begins_a_word_that_is_no_error_value() {
        let syntax = Syntax {
            separator: Separator::SEMICOLON,
            is_framed: false,
            has_text: false,
        };
        for (line, content) in [
            ("1;2 # note", "1;2 "),
            ("1;2;#note", "1;2;"),
            ("#X;Y", ""),
            ("########", ""),
            ("  % note", ""),
            ("5%;2", "5%;2"),
            ("1.#INF;-1,#IND", "1.#INF;-1,#IND"),
            ("#NV;#¡DIV/0! # note", "#NV;#¡DIV/0! "),
            ("#ЗНАЧ!;#####", "#ЗНАЧ!;#####"),
            ("\"a #1\";2", "\"a #1\";2"),
        ] {
            let found = syntax.content(line.as_bytes(), Edges::BOTH);
            assert_eq!(str::from_utf8(found), Ok(content));
        }
    }
}
