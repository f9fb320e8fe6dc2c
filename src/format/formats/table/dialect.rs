//! How a table is laid out: what the options say, and for the rest what its first lines suggest.
//!
//! A guess that drops anything gets a note, and so does one that could well be wrong. The note
//! names the option that overrules it.

use super::header::{HeaderLine, Preamble, SampleRow, counts_up, has_row_names, is_whole};
use super::lines::{WHOLE_ROW, all_end_with_separator};
use super::sample::Sample;
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::text::Text;
use crate::format::text::cells::{LineCells, Separator, Syntax};
use crate::format::text::numbers::{Notation, is_like_range, is_value};
use crate::format::text::table_options::{RowsOfNan, TableOptions};
use crate::phrases::{counted, quoted, size};

/// The columns that become the tensor's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kept {
    All,
    /// The first labels the rows, as pandas and R write it.
    AllButFirst,
    Listed(Vec<usize>),
}

impl Kept {
    /// How many columns are kept of a row of `width` cells.
    pub fn count(&self, width: usize) -> usize {
        match self {
            Self::All => width,
            Self::AllButFirst => width.saturating_sub(1),
            Self::Listed(positions) => positions.len(),
        }
    }
}

/// All that is needed to parse any row of one table without seeing the others.
pub struct Dialect {
    pub syntax: Syntax,
    pub notation: Notation,
    /// The offset of the first line that may be a row.
    pub start: usize,
    /// Whether every line ends with a separator that adds no column.
    pub has_closing_separator: bool,
    pub rows_of_nan: RowsOfNan,
    /// The cells in a row, unless the first is too long to have been seen whole.
    pub width: Option<usize>,
    pub kept: Kept,
    /// One for each cell of a row.
    pub names: Option<Vec<String>>,
    /// The columns that hold no text in the sample. The first row, which may be a header, counts
    /// only if it is alone.
    pub numeric_columns: Vec<usize>,
}

impl Dialect {
    /// Settles the dialect from the options and the first lines. Fails if those hold no numbers.
    pub fn detect(engine: &Engine, text: &Text, options: &TableOptions) -> Result<Self> {
        let name = &text.name;
        let sample = Sample::read(text, options)?;
        let syntax = sample.syntax(options);
        let separator = syntax.separator;
        let rows = SampleRow::split_all(&sample.lines, syntax);
        let preamble = Preamble::of(&rows, separator, options);
        let (titles, body) = rows.split_at(preamble.rows);
        let Some(first) = body.first() else {
            let Some(title) = titles.first().map(|row| &row.line.text) else {
                fail!("{name} holds no numbers");
            };
            let has_digits = titles
                .iter()
                .any(|row| row.line.text.iter().any(u8::is_ascii_digit));
            let advice = if has_digits { " (see --sep)" } else { "" };
            fail!(
                "{name} holds no numbers; it begins with {}{advice}",
                quoted(title)
            );
        };
        let header = preamble.header.as_ref();
        let cells = first.values(separator);
        // A comment above the first row may be a row whose label begins with '#'. The parser says so.
        let may_hide_row = first.line.caption.is_some()
            && cells.len() > 1
            && header.map_or(options.columns.is_some(), |header| header.row.is_some());
        let keeps_empty_rows = options.rows_of_nan != RowsOfNan::None;
        let start = match keeps_empty_rows || may_hide_row || first.line.follows_separators {
            true => titles.last().map_or(sample.start, |row| row.line.end),
            false => first.line.offset,
        };
        let is_last_named = header
            .is_some_and(|header| header.names.len() == cells.len() && !header.names.ends_empty());
        let has_closing_separator = separator != Separator::Spaces
            && (first.line.is_cut || (cells.len() > 1 && cells.ends_empty() && !is_last_named))
            && all_end_with_separator(engine, text, start, syntax)?;
        let width = (!first.line.is_cut).then(|| cells.len() - usize::from(has_closing_separator));
        let naming = header.map_or_else(Naming::default, |header| {
            Naming::of(header, titles, body, width, separator)
        });
        let kept = match (&options.columns, width) {
            (Some(columns), Some(width)) => {
                let positions = columns.resolve(naming.names.as_deref(), width);
                Kept::Listed(positions.about(format_args!("{name}: --columns"))?)
            }
            (Some(_), None) => fail!(
                "{name} has rows longer than {}, too long for --columns; use 'slice :,...'",
                size(WHOLE_ROW.bytes)
            ),
            (None, _) if naming.has_index => Kept::AllButFirst,
            (None, _) => Kept::All,
        };
        let stated_rows = header.is_some_and(|header| header.is_certain && header.row.is_some());
        if let Some(skipped) = skipped(titles.len() - usize::from(stated_rows), &kept) {
            engine.note(format!("{name}: skipped {skipped}"));
        }
        let is_plain = naming.names.is_none() && kept == Kept::All && !has_closing_separator;
        if let Some(doubt) = doubt(separator, header, body, options).filter(|_| is_plain) {
            let (line, values) = (quoted(&first.line.text), counted(cells.len(), "value"));
            engine.note(format!("{name}: {line} is read as {values}; {doubt}"));
        }
        if header.is_none() && options.header.is_none() && is_years(&cells) {
            let line = quoted(&first.line.text);
            engine.note(format!(
                "{name}: {line} is read as a row; if it is the header, give --header yes"
            ));
        }
        Ok(Self {
            syntax,
            notation: match options.decimal {
                Some(mark) => Notation::Stated(mark),
                None if separator == Separator::SEMICOLON => Notation::PointOrComma,
                None if separator == Separator::TAB => Notation::PointOrEvidentComma,
                None => Notation::Plain,
            },
            start,
            has_closing_separator,
            rows_of_nan: options.rows_of_nan,
            width,
            kept,
            names: naming.names,
            numeric_columns: numeric_columns(body, width.unwrap_or(0), separator),
        })
    }

    /// The names of the kept columns, in their order.
    pub fn headings(&self) -> Option<Vec<String>> {
        let names = self.names.as_ref()?;
        Some(match &self.kept {
            Kept::All => names.clone(),
            Kept::AllButFirst => names[1..].to_vec(),
            Kept::Listed(positions) => positions.iter().map(|&at| names[at].clone()).collect(),
        })
    }
}

/// What a header says of the columns.
#[derive(Default)]
struct Naming {
    names: Option<Vec<String>>,
    has_index: bool,
}

impl Naming {
    fn of(
        header: &HeaderLine,
        titles: &[SampleRow],
        body: &[SampleRow],
        width: Option<usize>,
        separator: Separator,
    ) -> Self {
        let names = header.names.iter().map(String::from_utf8_lossy);
        let mut names: Vec<String> = names.map(Into::into).collect();
        if header.names.ends_empty() && width.is_some_and(|width| names.len() == width + 1) {
            names.pop();
        }
        if width == Some(names.len() + 1)
            && !names.iter().any(String::is_empty)
            && has_row_names(header, titles, body, separator)
        {
            names.insert(0, String::new());
        }
        // A spreadsheet pads a title with empty cells.
        let is_full = !names.iter().skip(1).any(String::is_empty);
        let has_index = is_full && names.len() > 1 && names[0].is_empty();
        let names_columns = width == Some(names.len()) && (is_full || header.is_certain);
        Self {
            names: names_columns.then_some(names),
            has_index,
        }
    }
}

/// Whether a row is a label and then successive years, as the header of many a table is.
fn is_years(cells: &LineCells) -> bool {
    cells.len() > 2
        && !is_value(cells.at(0))
        && (1000..3000).any(|first| counts_up(cells.iter().skip(1), first))
}

/// What was passed over on a guess.
fn skipped(titles: usize, kept: &Kept) -> Option<String> {
    const INDEX: &str =
        "the first column, which has no heading and is taken for an index (see --columns)";
    let lines = format!("{} of titles or headings", counted(titles, "line"));
    match (titles, kept) {
        (0, Kept::AllButFirst) => Some(INDEX.into()),
        (0, _) => None,
        (_, Kept::AllButFirst) => Some(format!("{lines}, and {INDEX}")),
        _ => Some(format!("{lines} (see --header)")),
    }
}

fn numeric_columns(body: &[SampleRow], width: usize, separator: Separator) -> Vec<usize> {
    const JUDGED_CELLS: usize = 1000;
    if width > JUDGED_CELLS {
        return Vec::new();
    }
    let judged = body.iter().skip((body.len() > 1).into());
    let judged = judged.take(JUDGED_CELLS / width.max(1));
    let judged: Vec<LineCells> = judged.map(|row| row.values(separator)).collect();
    let is_numeric = |&column: &usize| {
        (judged.iter()).all(|cells| column >= cells.len() || is_value(cells.at(column)))
    };
    (0..width).filter(is_numeric).collect()
}

/// What else rows without names could plausibly mean, unless an option has ruled that out.
fn doubt(
    separator: Separator,
    header: Option<&HeaderLine>,
    rows: &[SampleRow],
    options: &TableOptions,
) -> Option<&'static str> {
    let first = &rows[0].cells;
    if separator == Separator::Spaces && first.iter().any(is_like_range) {
        return Some("if a '-' in it marks a range, leave that out with --columns");
    }
    if first.len() < 2 {
        return None;
    }
    let has_float_row = rows[1..].iter().any(|row| !row.cells.iter().any(is_whole));
    if options.header.is_none() && counts_up(first.iter(), 0) && has_float_row {
        return Some("if it is the header that pandas writes, give --header yes");
    }
    let firsts = || rows.iter().filter_map(|row| row.cells.iter().next());
    let others = || rows.iter().flat_map(|row| row.cells.iter().skip(1));
    let is_grouped = others().all(|cell| cell.len() == 3 && is_whole(cell))
        && firsts().all(|cell| cell.len() <= 3 && is_whole(cell));
    let is_zero_led = others().any(|cell| cell.len() > 1 && cell[0] == b'0' && is_whole(cell));
    let is_name_short = header.is_some_and(|header| header.names.len() + 1 == first.len())
        && firsts().all(is_whole);
    let has_lone_heading = is_name_short && first.len() == 2 && others().all(is_whole);
    let is_guessed = options.separator.is_none() && options.decimal.is_none();
    match separator {
        Separator::COMMA if is_guessed && (is_grouped || is_zero_led || has_lone_heading) => Some(
            "if its commas mark decimals, give --decimal , and if thousands, --sep tab --decimal .",
        ),
        Separator::Spaces if is_zero_led && options.separator.is_none() => {
            Some("if its spaces mark thousands, give --sep tab, and --decimal")
        }
        _ if is_name_short => Some("if the first names its row, give --header yes"),
        _ => None,
    }
}
