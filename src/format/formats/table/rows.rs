//! One chunk of a table as values. A chunk knows nothing of the others.
//!
//! A line of plain numbers is parsed where it lies. Any other is split into cells first.

use super::dialect::{Dialect, Kept};
use super::lines::{LinePiece, pieces, row_end};
use crate::dtype::{Decimal, with_real};
use crate::format::text::cells::{Edges, LineCells, Separator, Splitter};
use crate::format::text::numbers::{Assumed, DecimalMark, Notation, is_missing, respell};
use crate::format::text::{ParseTarget, TextChunk, WordParser};

/// What a line, or a piece of one, adds to the table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowKind {
    /// A row, or the last piece of one.
    Complete,
    /// A piece of a row that goes on in the next chunk.
    Partial,
    OnlySeparators,
    /// A blank line in a single column, which is how a spreadsheet saves an empty cell there.
    Blank,
}

/// A row, and those after it that are just like it.
#[derive(Clone, Copy)]
pub struct RowRun {
    /// Within the chunk.
    pub offset: u32,
    pub count: u32,
    /// Those that are not kept count too.
    pub cells: u32,
    /// Where their values end in `TableRows::values`.
    pub values_end: u32,
    pub kind: RowKind,
}

/// Why a cell was refused.
pub enum Fault {
    NotANumber(Vec<u8>),
    /// A number, spelled plainly, that is no value of the target dtype.
    Misfit(Vec<u8>),
    /// The target dtype has no NaN to stand for it.
    Missing,
    UnclosedQuote,
}

/// Why a chunk was not parsed to its end.
pub struct Refusal {
    /// Of the line, within the chunk.
    pub offset: usize,
    /// Within the piece of that line.
    pub column: usize,
    pub fault: Fault,
}

/// What the user should hear of. Each offset is that of the first such line in the text.
#[derive(Default, Clone)]
pub struct Remarks {
    pub missing: usize,
    pub decimal_comma: Option<usize>,
    /// A comma that could as well mark thousands.
    pub doubtful_comma: Option<usize>,
    pub decimal_point: Option<usize>,
    pub thousands: Option<usize>,
    pub line_break_in_cell: Option<usize>,
    /// A comment that could as well be a row whose label begins with its mark.
    pub comment_like_row: Option<usize>,
    /// The first integer that lost digits.
    pub rounded: Option<Vec<u8>>,
}

impl Remarks {
    /// Adds the remarks on a later chunk.
    pub fn extend(&mut self, later: &Self) {
        *self = Self {
            missing: self.missing + later.missing,
            decimal_comma: self.decimal_comma.or(later.decimal_comma),
            doubtful_comma: self.doubtful_comma.or(later.doubtful_comma),
            decimal_point: self.decimal_point.or(later.decimal_point),
            thousands: self.thousands.or(later.thousands),
            line_break_in_cell: self.line_break_in_cell.or(later.line_break_in_cell),
            comment_like_row: self.comment_like_row.or(later.comment_like_row),
            rounded: self.rounded.take().or_else(|| later.rounded.clone()),
        };
    }
}

/// One parsed chunk: the bytes of its kept cells end to end, and the rows that they make.
#[derive(Default)]
pub struct TableRows {
    pub values: Vec<u8>,
    pub rows: Vec<RowRun>,
    pub refusal: Option<Refusal>,
    pub remarks: Remarks,
}

impl TableRows {
    /// Records a row whose values have just been added.
    #[inline(always)]
    fn push(&mut self, piece: LinePiece, cells: usize, kind: RowKind) {
        let (cells, values_end) = (cells as u32, self.values.len() as u32);
        // The first may be the end of a longer row, so it stays alone.
        if let [_, .., last] = &mut self.rows[..]
            && (last.cells, last.kind) == (cells, kind)
        {
            (last.count, last.values_end) = (last.count + 1, values_end);
            return;
        }
        self.rows.push(RowRun {
            offset: piece.offset as u32,
            count: 1,
            cells,
            values_end,
            kind,
        });
    }
}

/// Parses a chunk into `out`, as far as its first refusal.
pub fn parse(chunk: &TextChunk, dialect: &Dialect, target: ParseTarget, out: &mut TableRows) {
    out.values.clear();
    out.rows.clear();
    (out.refusal, out.remarks) = Default::default();
    let mut splitter = Splitter::new(dialect.syntax.separator);
    let mut parser = RowParser {
        dialect,
        target,
        plain_numbers: with_real!(target.dtype, T => plain_numbers::<T> as PlainNumbers),
        words: WordParser::new(target),
        out,
        word: Vec::new(),
        line: 0,
    };
    let may_be_plain =
        target.trusts_prefixes() && !dialect.syntax.has_text && !dialect.syntax.is_framed;
    for piece in pieces(chunk, dialect.syntax) {
        parser.line = chunk.offset + piece.offset;
        let values_start = parser.out.values.len();
        if may_be_plain && let Some(cells) = parser.plain_row(piece) {
            parser.out.push(piece, cells, kind_of(piece));
            continue;
        }
        parser.out.values.truncate(values_start);
        match parser.any_row(piece, &mut splitter) {
            Ok(Some((cells, kind))) => parser.out.push(piece, cells, kind),
            Ok(None) => {}
            Err((column, fault)) => {
                parser.out.refusal = Some(Refusal {
                    offset: piece.offset,
                    column,
                    fault,
                });
                return;
            }
        }
    }
}

fn kind_of(piece: LinePiece) -> RowKind {
    match piece.edges.ends {
        true => RowKind::Complete,
        false => RowKind::Partial,
    }
}

#[inline(always)]
fn unpadded(mut text: &[u8]) -> &[u8] {
    while let [b' ', rest @ ..] = text {
        text = rest;
    }
    text
}

type PlainNumbers = fn(&[u8], u8, ParseTarget, &mut Vec<u8>) -> Option<usize>;

/// Appends the numbers of a line that has nothing else between its separators, and counts them. After
/// `None`, some may have been appended.
fn plain_numbers<T: Decimal>(
    mut rest: &[u8],
    separator: u8,
    target: ParseTarget,
    values: &mut Vec<u8>,
) -> Option<usize> {
    let mut count = 0;
    loop {
        rest = unpadded(rest);
        let (value, len) = T::parse_prefix(rest)?;
        if value.may_be_rounded_integer() && target.rounds(&rest[..len]) {
            return None;
        }
        values.extend_from_slice(bytemuck::bytes_of(&value));
        count += 1;
        match rest[len..] {
            [] => return Some(count),
            [next, ..] if next == separator => rest = &rest[len + 1..],
            _ => return None,
        }
    }
}

struct RowParser<'a> {
    dialect: &'a Dialect,
    target: ParseTarget,
    plain_numbers: PlainNumbers,
    words: WordParser,
    out: &'a mut TableRows,
    /// The latest cell, spelled plainly.
    word: Vec<u8>,
    /// The offset of the current line in the text.
    line: usize,
}

impl RowParser<'_> {
    fn has_label(&self, piece: LinePiece) -> bool {
        matches!(self.dialect.kept, Kept::AllButFirst) && piece.edges.begins
    }

    /// The fast path, for a line of plain numbers. Gives the number of cells.
    #[inline(always)]
    fn plain_row(&mut self, piece: LinePiece) -> Option<usize> {
        let (separator, mut rest) = (self.dialect.syntax.separator.byte(), piece.text);
        if self.dialect.has_closing_separator && piece.edges.ends {
            rest = rest.strip_suffix(&[separator])?;
        }
        let mut cells = 0;
        if self.has_label(piece) {
            let label = unpadded(rest);
            let digits = label.iter().position(|byte| !byte.is_ascii_digit())?;
            (rest, cells) = (label[digits..].strip_prefix(&[separator])?, 1);
        }
        cells += (self.plain_numbers)(rest, separator, self.target, &mut self.out.values)?;
        match self.dialect.notation {
            Notation::Stated(DecimalMark::Comma) if rest.contains(&b'.') => return None,
            Notation::PointOrComma | Notation::PointOrEvidentComma
                if self.out.remarks.decimal_point.is_none() && rest.contains(&b'.') =>
            {
                self.out.remarks.decimal_point = Some(self.line);
            }
            _ => {}
        }
        Some(cells)
    }

    /// Gives the number of cells and the kind of row, or else the column at fault.
    #[inline(never)]
    fn any_row(
        &mut self,
        piece: LinePiece,
        splitter: &mut Splitter,
    ) -> Result<Option<(usize, RowKind)>, (usize, Fault)> {
        let (dialect, syntax) = (self.dialect, self.dialect.syntax);
        if piece.edges.begins && syntax.is_comment(piece.text) {
            self.remark_on_comment(piece.text, splitter);
            return Ok(None);
        }
        if syntax.has_text && memchr::memchr2(b'\n', b'\r', piece.text).is_some() {
            row_end(&[piece.text, b"\n"].concat(), syntax).ok_or((0, Fault::UnclosedQuote))?;
            self.out.remarks.line_break_in_cell.get_or_insert(self.line);
        }
        let content = syntax.content(piece.text, piece.edges);
        let cells = splitter.split(content);
        if piece.edges == Edges::BOTH && cells.is_blank() && content.trim_ascii() != b"\"\"" {
            return Ok(match cells.len() {
                2.. => Some((cells.len(), RowKind::OnlySeparators)),
                _ if dialect.width == Some(1) => Some((1, RowKind::Blank)),
                _ => None,
            });
        }
        if syntax.separator == Separator::Spaces {
            cells.part_touching_numbers();
        }
        if dialect.has_closing_separator && piece.edges.ends {
            cells.drop_last();
        }
        match &dialect.kept {
            // A row of another width is refused when the rows are put together.
            Kept::Listed(_) if dialect.width != Some(cells.len()) => {}
            Kept::Listed(columns) => self.push_cells(cells, columns.iter().copied())?,
            _ => self.push_cells(cells, self.has_label(piece).into()..cells.len())?,
        }
        Ok(Some((cells.len(), kind_of(piece))))
    }

    fn remark_on_comment(&mut self, comment: &[u8], splitter: &mut Splitter) {
        let has_labels = match &self.dialect.kept {
            Kept::All => false,
            Kept::AllButFirst => true,
            Kept::Listed(columns) => !columns.contains(&0),
        };
        if has_labels && self.dialect.width == Some(splitter.split(comment).len()) {
            self.out.remarks.comment_like_row.get_or_insert(self.line);
        }
    }

    fn push_cells(
        &mut self,
        cells: &LineCells,
        mut columns: impl Iterator<Item = usize>,
    ) -> Result<(), (usize, Fault)> {
        columns.try_for_each(|column| {
            self.push_cell(cells.at(column))
                .map_err(|fault| (column, fault))
        })
    }

    fn push_cell(&mut self, cell: &[u8]) -> Result<(), Fault> {
        let (notation, words) = (self.dialect.notation, self.words);
        let TableRows {
            values, remarks, ..
        } = &mut *self.out;
        let plain = match notation {
            Notation::Stated(DecimalMark::Comma) => None,
            _ => words.append(cell, values),
        };
        let (value, word, assumed) = match plain {
            Some(value) => (value, cell, Assumed::Nothing),
            None if is_missing(cell) => {
                remarks.missing += 1;
                return words.append(b"NaN", values).map(drop).ok_or(Fault::Missing);
            }
            None => {
                let assumed = respell(cell, notation, &mut self.word);
                let assumed = assumed.ok_or_else(|| Fault::NotANumber(cell.into()))?;
                let value = words.append(&self.word, values);
                let value = value.ok_or_else(|| Fault::Misfit(self.word.clone()))?;
                (value, &self.word[..], assumed)
            }
        };
        let remark = match assumed {
            Assumed::DecimalComma => Some(&mut remarks.decimal_comma),
            Assumed::DoubtfulComma => Some(&mut remarks.doubtful_comma),
            Assumed::Thousands => Some(&mut remarks.thousands),
            Assumed::Nothing if notation.takes_either_mark() && cell.contains(&b'.') => {
                Some(&mut remarks.decimal_point)
            }
            Assumed::Nothing => None,
        };
        if let Some(first) = remark {
            first.get_or_insert(self.line);
        }
        if value.may_be_rounded && remarks.rounded.is_none() && self.target.rounds(word) {
            remarks.rounded = Some(word.into());
        }
        Ok(())
    }
}
