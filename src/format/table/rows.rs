//! The rows of a table as values.

use super::cells::{Separator, Splitter, is_missing, is_number_like, with_point, without_comment};
use super::dialect::Dialect;
use crate::dtype::{Decimal, Spelling};
use crate::engine::{Engine, Scratch, executor::Flow};
use crate::error::{Result, error, fail};
use crate::format::text::{
    Attempt, Chunk, LONGEST_WORD, Parsed, Target, Text, parse_chunks, with_decimal,
};
use crate::layout::Dims;
use crate::phrases::counted;

/// A line, or the part of a very long one that lies in one chunk.
#[derive(Clone, Copy)]
struct Row {
    offset: u32,
    cells: u32,
    ends: bool,
}

#[derive(Default)]
struct Rows {
    values: Vec<u8>,
    rows: Vec<Row>,
    /// A cell that is no value of the target dtype. The last row ends just before it.
    refused: Option<Vec<u8>>,
    missing: usize,
    /// Where a line with a decimal comma, and one with a point, begins.
    marks: [Option<usize>; 2],
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pub fn read(
    engine: &Engine,
    text: &Text,
    dialect: Dialect,
    target: Target,
) -> Result<Attempt<Parsed>> {
    let parse = with_decimal!(target.dtype, T => parse::<T> as fn(&Chunk, _, _, &mut _));
    let cut = |bytes: &[u8]| {
        let within_line = || {
            let is_plain =
                bytes.len() >= LONGEST_WORD && without_comment(bytes).len() == bytes.len();
            let separates = |&byte: &u8| {
                byte == dialect.separator.byte()
                    || (dialect.separator == Separator::Spaces && byte == b'\t')
            };
            // Something must follow the cut, or a last empty cell would have no chunk to be in.
            bytes[..bytes.len() - 1]
                .iter()
                .rposition(separates)
                .filter(|_| is_plain)
        };
        memchr::memrchr2(b'\n', b'\r', bytes)
            .or_else(within_line)
            .map(|last| last + 1)
    };
    let (name, index) = (&text.name, usize::from(dialect.has_index));
    let (mut values, mut retry) = (Scratch::new(), None);
    let (mut height, mut width, mut cells, mut missing, mut marks) =
        (0, None, 0, 0, [None::<usize>; 2]);
    let commit = |chunk: &Chunk, parsed: &Rows| {
        let line = |row: &Row| text.locate(chunk.offset + row.offset as usize).0;
        for row in &parsed.rows {
            cells += row.cells as usize;
            if row.ends {
                let first = *width.get_or_insert(cells);
                if cells != first {
                    fail!(
                        "{name}: line {} has {}, where the first row has {first}",
                        line(row),
                        counted(cells, "cell")
                    );
                }
                (height, cells) = (height + 1, 0);
            }
        }
        if let (Some(cell), Some(row)) = (&parsed.refused, parsed.rows.last()) {
            retry = Some(
                target
                    .after(if is_missing(cell) { b"NaN" } else { cell })
                    .map_err(|problem| {
                        error!(
                            "{name}: line {}, column {}: {problem}{}",
                            line(row),
                            cells + 1,
                            advice(cell, height)
                        )
                    })?,
            );
            return Ok(Flow::Break(()));
        }
        marks = [0, 1].map(|kind| marks[kind].or(parsed.marks[kind]));
        if let [Some(comma), Some(point)] = marks {
            let (comma, point) = (text.locate(comma).0, text.locate(point).0);
            fail!(
                "{name}: line {comma} has a decimal comma and line {point} a point, so one may mark thousands; save the table with only one"
            );
        }
        missing += parsed.missing;
        values.expect_like(
            engine,
            parsed.values.len(),
            chunk.text.len(),
            text.len() - chunk.offset,
        );
        values.append(engine, &parsed.values).map(Flow::Continue)
    };
    parse_chunks(
        engine,
        text,
        dialect.start,
        cut,
        |chunk, rows| parse(chunk, dialect, target, rows),
        commit,
    )?;
    if let Some(wider) = retry {
        return Ok(Attempt::Retry(wider));
    }
    if missing > 0 {
        engine.note(format!(
            "{name}: read {} as NaN",
            counted(missing, "empty or NA cell")
        ));
    }
    let width = width.unwrap_or(index) - index;
    let shape: Dims = [height]
        .into_iter()
        .chain((width != 1).then_some(width))
        .collect();
    Ok(Attempt::Done(Parsed { shape, values }))
}

fn advice(cell: &[u8], rows_before: usize) -> &'static str {
    match Spelling::of(cell) {
        _ if is_missing(cell) => ", and the cell is empty or NA",
        None if is_number_like(cell) => {
            "; its marks could stand for decimals or for thousands, so save the table with plain numbers"
        }
        None if rows_before == 0 => "; if this line is a title or header, drop it with --skip-rows",
        _ => "",
    }
}

fn parse<T: Decimal>(chunk: &Chunk, dialect: Dialect, target: Target, rows: &mut Rows) {
    rows.values.clear();
    rows.rows.clear();
    (rows.refused, rows.missing, rows.marks) = (None, 0, [None; 2]);
    let (mut splitter, mut at) = (None, 0);
    while at < chunk.text.len() && rows.refused.is_none() {
        let found = memchr::memchr2(b'\n', b'\r', &chunk.text[at..]).map(|len| at + len);
        let (begins, ends) = (
            at > 0 || chunk.follows.is_none_or(is_line_end),
            found.is_some() || chunk.is_last,
        );
        // A chunk that ends within a line ends with a separator.
        let line = &chunk.text[at..found.unwrap_or(chunk.text.len() - usize::from(!ends))];
        let (has_label, before) = (dialect.has_index && begins, rows.values.len());
        let plain = target
            .trusts_prefixes()
            .then(|| plain_cells::<T>(line, dialect.separator, has_label, &mut rows.values));
        let cells = match plain.flatten() {
            Some(cells) => {
                if dialect.separator == Separator::Semicolon
                    && rows.marks[1].is_none()
                    && line.contains(&b'.')
                {
                    rows.marks[1] = Some(chunk.offset + at);
                }
                Some(cells)
            }
            None if line.is_empty() && begins && ends => None,
            None => {
                rows.values.truncate(before);
                let cells = splitter
                    .get_or_insert_with(|| Splitter::new(dialect.separator))
                    .split(without_comment(line));
                let is_blank =
                    cells.iter().all(|cell| cell.is_empty()) && line.trim_ascii() != b"\"\"";
                // Part of a long line may be all spaces, which between numbers are no cell.
                let cells = if is_blank && dialect.separator == Separator::Spaces {
                    Vec::new()
                } else {
                    cells
                };
                (!(is_blank && begins && ends)).then(|| {
                    rows.any_cells::<T>(&cells, dialect, target, has_label, chunk.offset + at)
                })
            }
        };
        rows.rows.extend(cells.map(|cells| Row {
            offset: at as u32,
            cells,
            ends: ends && rows.refused.is_none(),
        }));
        at = found.map_or(chunk.text.len(), |end| end + 1);
    }
}

/// The fast path, for a line of plain numbers. Gives the number of cells.
#[inline(always)]
fn plain_cells<T: Decimal>(
    mut line: &[u8],
    separator: Separator,
    has_label: bool,
    values: &mut Vec<u8>,
) -> Option<u32> {
    fn unpadded(mut text: &[u8]) -> &[u8] {
        while let [b' ', rest @ ..] = text {
            text = rest;
        }
        text
    }
    if has_label {
        line = &line[line.iter().position(|byte| !byte.is_ascii_digit())?..];
        line = line.strip_prefix(&[separator.byte()])?;
    }
    for cells in 1 + u32::from(has_label).. {
        line = unpadded(line);
        let (value, len) = T::parse_prefix(line)?;
        values.extend_from_slice(bytemuck::bytes_of(&value));
        match line[len..] {
            [] => return Some(cells),
            [next, ..] if next == separator.byte() => line = &line[len + 1..],
            _ => break,
        }
    }
    None
}

impl Rows {
    /// Gives the number of cells before the end, or before one that is refused.
    fn any_cells<T: Decimal>(
        &mut self,
        cells: &[&[u8]],
        dialect: Dialect,
        target: Target,
        has_label: bool,
        offset: usize,
    ) -> u32 {
        let mut buffer = Vec::new();
        for (number, &cell) in cells.iter().enumerate().skip(has_label.into()) {
            let word = with_point(cell, dialect.separator, &mut buffer);
            let Some(value) = target.parse::<T>(if is_missing(cell) { b"NaN" } else { word })
            else {
                self.refused = Some(word.to_vec());
                return number as u32;
            };
            self.values.extend_from_slice(bytemuck::bytes_of(&value));
            self.missing += usize::from(is_missing(cell));
            if dialect.separator == Separator::Semicolon && word.contains(&b'.') {
                self.marks[usize::from(word == cell)].get_or_insert(offset);
            }
        }
        cells.len() as u32
    }
}
