//! Which of a table's first lines are titles, which is its header, and what that says of the rows.

use std::collections::HashSet;

use super::sample::SampleLine;
use crate::dtype::Spelling;
use crate::format::text::cells::{Edges, LineCells, Separator, Splitter, Syntax};
use crate::format::text::numbers::{is_missing, is_number_like, is_placeholder, is_value};
use crate::format::text::table_options::TableOptions;

/// A line of the sample that has a cell with something in it.
pub struct SampleRow<'a> {
    pub line: &'a SampleLine,
    pub cells: LineCells,
}

impl<'a> SampleRow<'a> {
    /// Splits the lines into cells, and drops those whose cells are all empty.
    pub fn split_all(lines: &'a [SampleLine], syntax: Syntax) -> Vec<Self> {
        let mut splitter = Splitter::new(syntax.separator);
        let row = |line: &'a SampleLine| {
            let content = syntax.content(&line.text, Edges::BOTH);
            let cells = splitter.split(content).clone();
            let holds_something = !cells.is_blank() || content.trim_ascii() == b"\"\"";
            (holds_something || line.is_cut).then_some(Self { line, cells })
        };
        lines.iter().filter_map(row).collect()
    }

    /// The cells as a row of numbers has them: between spaces, numbers that touch are parted.
    pub fn values(&self, separator: Separator) -> LineCells {
        let mut cells = self.cells.clone();
        if separator == Separator::Spaces {
            cells.part_touching_numbers();
        }
        cells
    }

    fn is_title(&self) -> bool {
        !self.cells.iter().any(is_number_like) && !self.cells.iter().all(is_missing)
    }

    /// Whether this underlines a header.
    fn is_rule(&self) -> bool {
        (self.line.text.iter()).all(|byte| b"-=:+| \t".contains(byte))
    }

    fn is_pandas_header(&self) -> bool {
        self.cells.len() > 1
            && self.cells.at(0).is_empty()
            && counts_up(self.cells.iter().skip(1), 0)
    }

    /// The comment above this row, if it has a name for each column.
    fn caption(&self, separator: Separator) -> Option<LineCells> {
        let comment = self.line.caption.as_ref()?;
        let start = comment.iter().position(|byte| !b"#% \t".contains(byte))?;
        let mut names = Splitter::new(separator).split(&comment[start..]).clone();
        let width = self.values(separator).len();
        if names.len() != width {
            names = Splitter::new(Separator::Spaces)
                .split(&comment[start..])
                .clone();
        }
        (names.len() == width).then_some(names)
    }
}

/// Whether the cells are the integers from `first` on.
pub fn counts_up<'a>(cells: impl Iterator<Item = &'a [u8]>, first: usize) -> bool {
    (cells.zip(first..)).all(|(cell, number)| cell == number.to_string().as_bytes())
}

/// Whether a cell is digits, with at most a sign before them.
pub fn is_whole(cell: &[u8]) -> bool {
    Spelling::of(cell) == Some(Spelling::Integer)
}

/// The line that may name the columns.
pub struct HeaderLine {
    pub names: LineCells,
    /// Its place among the rows, unless it is a comment.
    pub row: Option<usize>,
    /// Whether an option says that it is a header, so that it cannot be a title.
    pub is_certain: bool,
}

/// The lines above the numbers.
pub struct Preamble {
    pub rows: usize,
    pub header: Option<HeaderLine>,
}

impl Preamble {
    /// Finds the titles and the header among the first rows. `--header` overrules any guess.
    pub fn of(rows: &[SampleRow], separator: Separator, options: &TableOptions) -> Self {
        if options.header == Some(false) {
            return Self {
                rows: 0,
                header: None,
            };
        }
        let stated = stated_header(rows, separator, options);
        let after_header = stated.as_ref().and_then(|header| header.row);
        let after_header = after_header.map_or(0, |row| row + 1);
        let titles = rows[after_header..].iter().take_while(|row| row.is_title());
        let mut count = after_header + titles.count();
        if stated.is_none() && count + 1 < rows.len() && rows[count].is_pandas_header() {
            count += 1;
        } else if let Some(first) = rows.get(count) {
            let first = first.values(separator);
            let above = rows[after_header..count].iter().rev();
            count -= above
                .take_while(|row| !row.is_rule() && is_data_like(&row.values(separator), &first))
                .count();
        }
        let guessed = || {
            let row = rows[..count].iter().rposition(|row| !row.is_rule())?;
            Some(HeaderLine {
                names: rows[row].cells.clone(),
                row: Some(row),
                is_certain: false,
            })
        };
        Self {
            rows: count,
            header: stated.or_else(guessed),
        }
    }
}

/// Whether a line without a number is data all the same: it has a value, if only a missing or
/// broken one, wherever the row below it has.
fn is_data_like(cells: &LineCells, below: &LineCells) -> bool {
    let mut pairs = cells.iter().zip(below.iter());
    cells.len() == below.len()
        && below.iter().any(is_value)
        && pairs.all(|(cell, below)| {
            is_value(cell) || is_placeholder(cell) || !(is_value(below) || is_number_like(below))
        })
}

/// The header that `--header yes` declares, or that holds the names of `--columns`.
fn stated_header(
    rows: &[SampleRow],
    separator: Separator,
    options: &TableOptions,
) -> Option<HeaderLine> {
    let in_row = |row: usize| HeaderLine {
        names: rows[row].cells.clone(),
        row: Some(row),
        is_certain: true,
    };
    let in_comment = |names: LineCells| HeaderLine {
        names,
        row: None,
        is_certain: true,
    };
    let first = rows.first()?;
    let caption = first.caption(separator).filter(|_| !first.is_title());
    if options.header == Some(true) {
        return Some(caption.map_or_else(|| in_row(0), in_comment));
    }
    let wanted = options.columns.as_ref()?.names();
    let has_wanted = |names: &LineCells| {
        let has = |name: &&str| names.iter().any(|cell| cell == name.as_bytes());
        !wanted.is_empty() && wanted.iter().all(has)
    };
    let row = rows.iter().position(|row| has_wanted(&row.cells));
    row.map(in_row)
        .or_else(|| caption.filter(has_wanted).map(in_comment))
}

/// Whether the first cell of each row is its name, given a header with one name fewer than the rows
/// have cells. A title may be one word short by chance, so the rows must look the part too.
pub fn has_row_names(
    header: &HeaderLine,
    titles: &[SampleRow],
    rows: &[SampleRow],
    separator: Separator,
) -> bool {
    let firsts = || rows.iter().filter_map(|row| row.cells.iter().next());
    let is_quoted_alone = |row: &SampleRow| {
        let text = row.line.text.trim_ascii();
        text.starts_with(b"\"") && !text.ends_with(b"\"")
    };
    let is_numbered = rows.len() > 1 && (counts_up(firsts(), 0) || counts_up(firsts(), 1));
    // Words have spaces between them anyway, but seldom a table's separator and nothing else.
    let is_separated = separator != Separator::Spaces
        && !header
            .row
            .is_some_and(|row| titles[row].line.text.contains(&b' '))
        && firsts().all(is_whole)
        && firsts().collect::<HashSet<_>>().len() == rows.len();
    let is_adjacent = (header.row).is_some_and(|row| titles[row].line.end == rows[0].line.offset);
    let look_like_names = rows.iter().all(is_quoted_alone)
        || !firsts().any(is_value)
        || (header.names.len() > 1 && (is_numbered || is_separated));
    header.is_certain || (is_adjacent && look_like_names)
}
