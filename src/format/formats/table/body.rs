//! Puts the chunks of a table together: checks that its rows are equally wide, and says what went
//! wrong or was assumed, each with the option that would help.

use super::dialect::{Dialect, Kept};
use super::lines::parse_lines;
use super::rows::{Fault, Remarks, RowKind, RowRun, TableRows, parse};
use crate::engine::{Engine, executor::Flow};
use crate::error::{Result, error, fail};
use crate::format::text::cells::Separator;
use crate::format::text::columns::suggestion;
use crate::format::text::numbers::{Notation, is_error_value, is_number, is_overflow};
use crate::format::text::table_options::RowsOfNan;
use crate::format::text::{Attempt, ParseTarget, Parsed, Text, TextChunk, WordParser};
use crate::phrases::{counted, quoted};
use crate::storage::Scratch;

/// Parses all rows as `target`, or says which wider target a cell calls for.
pub fn read(
    engine: &Engine,
    text: &Text,
    dialect: &Dialect,
    target: ParseTarget,
) -> Result<Attempt<Parsed>> {
    let mut body = TableBuilder {
        engine,
        text,
        dialect,
        target,
        values: Scratch::new(),
        height: 0,
        width: dialect.width.filter(|_| dialect.syntax.has_text),
        cells: 0,
        pending: EmptyRows::default(),
        skipped: EmptyRows::default(),
        remarks: Remarks::default(),
    };
    let mut retry = None;
    let commit = |chunk: &TextChunk, rows: &TableRows| {
        retry = body.add(chunk, rows)?;
        Ok(retry.map_or(Flow::Continue(()), |_| Flow::Break(())))
    };
    let parse = |chunk: &TextChunk, rows: &mut TableRows| parse(chunk, dialect, target, rows);
    parse_lines(engine, text, dialect.start, dialect.syntax, parse, commit)?;
    match retry {
        Some(wider) => Ok(Attempt::Retry(wider)),
        None => body.finish().map(Attempt::Done),
    }
}

#[derive(Default, Clone, Copy)]
struct EmptyRows {
    count: usize,
    /// The offset of the first.
    first: usize,
}

impl EmptyRows {
    fn add(&mut self, count: usize, first: usize) {
        if self.count == 0 {
            self.first = first;
        }
        self.count += count;
    }
}

struct TableBuilder<'a> {
    engine: &'a Engine,
    text: &'a Text,
    dialect: &'a Dialect,
    target: ParseTarget,
    values: Scratch,
    height: usize,
    /// The cells of the first row.
    width: Option<usize>,
    /// The cells so far of a row that comes in pieces.
    cells: usize,
    /// Those since the last row of numbers, which count only if another follows.
    pending: EmptyRows,
    skipped: EmptyRows,
    remarks: Remarks,
}

impl TableBuilder<'_> {
    fn line(&self, offset: usize) -> usize {
        self.text.locate(offset).0
    }

    /// Gives a wider target if the chunk calls for one.
    fn add(&mut self, chunk: &TextChunk, parsed: &TableRows) -> Result<Option<ParseTarget>> {
        let (engine, left) = (self.engine, self.text.len() - chunk.offset);
        (self.values).expect_like(engine, parsed.values.len(), chunk.text.len(), left);
        let keeps_empty_rows = self.dialect.rows_of_nan != RowsOfNan::None;
        let counts_blanks = self.dialect.rows_of_nan != RowsOfNan::Separators;
        let (mut appended, mut row_start) = (0, 0);
        for row in &parsed.rows {
            let offset = chunk.offset + row.offset as usize;
            let is_empty = matches!(row.kind, RowKind::OnlySeparators | RowKind::Blank);
            let is_kept = keeps_empty_rows && row.kind == RowKind::OnlySeparators;
            if row.kind == RowKind::OnlySeparators || (is_empty && counts_blanks && self.height > 0)
            {
                self.pending.add(row.count as usize, offset);
            }
            if self.pending.count > 0 && (is_kept || !is_empty) {
                let pending = std::mem::take(&mut self.pending);
                if !keeps_empty_rows {
                    self.skipped.add(pending.count, pending.first);
                } else {
                    (self.values).append(engine, &parsed.values[appended..row_start])?;
                    appended = row_start;
                    if !self.add_empty_rows(pending.count, row)? {
                        return self.refuse(pending.first, 0, &Fault::Missing).map(Some);
                    }
                }
            }
            if !is_empty {
                self.count_row(row, offset)?;
            }
            row_start = row.values_end as usize;
        }
        if let Some(refusal) = &parsed.refusal {
            let (offset, column) = (chunk.offset + refusal.offset, self.cells + refusal.column);
            return self.refuse(offset, column, &refusal.fault).map(Some);
        }
        self.remarks.extend(&parsed.remarks);
        if let (Some(comma), Some(point)) = (self.remarks.decimal_comma, self.remarks.decimal_point)
        {
            fail!(
                "{}: line {} has a decimal comma and line {} a point, so one may mark thousands; \
                 say which is the decimal mark with --decimal",
                self.text.name,
                self.line(comma),
                self.line(point)
            );
        }
        self.values.append(engine, &parsed.values[appended..])?;
        Ok(None)
    }

    fn count_row(&mut self, row: &RowRun, offset: usize) -> Result<()> {
        self.cells += row.cells as usize;
        if row.kind == RowKind::Partial {
            return Ok(());
        }
        let width = *self.width.get_or_insert(self.cells);
        if self.cells != width {
            let advice = match self.height {
                1 => "if that is a title or header, drop it with --skip-rows".into(),
                _ => format!("cells end at {} (see --sep)", self.dialect.syntax.separator),
            };
            fail!(
                "{}: line {} has {}, where the first row has {width}; {advice}",
                self.text.name,
                self.line(offset),
                counted(self.cells, "cell")
            );
        }
        (self.height, self.cells) = (self.height + row.count as usize, 0);
        Ok(())
    }

    /// Appends rows of NaN, and says whether the target has such a value.
    fn add_empty_rows(&mut self, count: usize, latest: &RowRun) -> Result<bool> {
        let mut nan = Vec::new();
        if WordParser::new(self.target)
            .append(b"NaN", &mut nan)
            .is_none()
        {
            return Ok(false);
        }
        let own_width = latest.cells as usize - usize::from(self.dialect.has_closing_separator);
        let width = *(self.width).get_or_insert(self.dialect.width.unwrap_or(own_width));
        const AT_ONCE: usize = 4096;
        let cells = count * self.dialect.kept.count(width);
        for done in (0..cells).step_by(AT_ONCE) {
            let some = nan.repeat(AT_ONCE.min(cells - done));
            self.values.append(self.engine, &some)?;
        }
        self.height += count;
        Ok(true)
    }

    /// The next guess after a cell that was refused, or else the error.
    fn refuse(&self, offset: usize, column: usize, fault: &Fault) -> Result<ParseTarget> {
        let name = &self.text.name;
        let next = match fault {
            Fault::Misfit(word) => self.target.after(word),
            Fault::Missing => (self.target.after(b"NaN"))
                .map_err(|problem| format!("{problem}, and the cell is empty or NA")),
            Fault::NotANumber(cell) => Err(format!(
                "{} is not a number{}",
                quoted(cell),
                self.advice(cell, column)
            )),
            Fault::UnclosedQuote => {
                fail!(
                    "{name}: line {} opens a quote that is never closed",
                    self.line(offset)
                )
            }
        };
        next.map_err(|problem| {
            let (line, column) = (self.line(offset), column + 1);
            error!("{name}: line {line}, column {column}: {problem}")
        })
    }

    fn advice(&self, cell: &[u8], column: usize) -> String {
        const HEADER: &str = "; if this line is a header, give --header yes, or --skip-rows";
        let dialect = self.dialect;
        let are_numbers = |separates: fn(&u8) -> bool| {
            let parts = cell.split(separates).filter(|part| !part.is_empty());
            parts.clone().count() > 1 && parts.clone().all(is_number)
        };
        let may_be_header = self.height == 0 && dialect.names.is_none();
        let is_stated = matches!(dialect.notation, Notation::Stated(_));
        let is_spaced = are_numbers(u8::is_ascii_whitespace);
        let advice = match () {
            _ if is_number(cell) && is_stated => " with this --decimal",
            _ if is_spaced && dialect.syntax.separator == Separator::COMMA => {
                "; if the commas mark decimals, give --decimal ,"
            }
            _ if is_number(cell) && is_spaced => {
                "; if its spaces mark thousands, give --decimal, and otherwise --sep space"
            }
            _ if is_number(cell) => {
                "; its marks could stand for decimals or for thousands, so say which is the \
                 decimal mark with --decimal"
            }
            _ if are_numbers(|byte| b" \t,;|".contains(byte)) => "; name the separator with --sep",
            _ if self.height == 0 && is_overflow(cell) => {
                "; stars stand for a value too wide for its field, unless this line is a title \
                 to drop with --skip-rows"
            }
            _ if is_overflow(cell) => "; stars stand for a value too wide for its field",
            _ if is_error_value(cell) => " but a spreadsheet's error; --columns can leave it out",
            _ if cell == b"*" => "; if this is MATLAB's common factor, save with writematrix",
            _ if may_be_header && dialect.numeric_columns.contains(&column) => HEADER,
            _ => return self.advice_on_text(column),
        };
        advice.into()
    }

    fn advice_on_text(&self, column: usize) -> String {
        let dialect = self.dialect;
        let is_wanted = |&other: &usize| match &dialect.kept {
            _ if other == column => false,
            Kept::AllButFirst => other > 0,
            _ => true,
        };
        let numeric = dialect.numeric_columns.iter().copied();
        let others: Vec<_> = numeric.filter(is_wanted).collect();
        let or_header = match (self.height, &dialect.names) {
            (0, None) => ", or if this line is a header, give --header yes",
            _ => "",
        };
        match suggestion(&others, dialect.names.as_deref()) {
            Some(list) if self.height > 0 => {
                format!("; mend the cell, or leave its column out with --columns {list}")
            }
            Some(list) => format!("; keep the other numbers with --columns {list}{or_header}"),
            None if dialect.width == Some(1) => String::new(),
            None => format!("; pick the columns of numbers with --columns{or_header}"),
        }
    }

    fn finish(self) -> Result<Parsed> {
        let (name, remarks) = (&self.text.name, &self.remarks);
        if let (Some(doubtful), None) = (remarks.doubtful_comma, remarks.decimal_comma) {
            fail!(
                "{name}: line {} has a comma that could stand for decimals or for thousands, so \
                 say which is the decimal mark with --decimal",
                self.line(doubtful)
            );
        }
        if remarks.missing > 0 {
            let cells = counted(remarks.missing, "empty or NA cell");
            self.engine.note(format!("{name}: read {cells} as NaN"));
        }
        if self.skipped.count > 0 {
            self.engine.note(format!(
                "{name}: skipped {} between the numbers, from line {}; \
                 --keep-empty-rows reads such a row as NaN",
                counted(self.skipped.count, "empty row"),
                self.line(self.skipped.first)
            ));
        }
        for (offset, remark) in [
            (
                remarks.thousands,
                "has marks that are read as grouping thousands (see --decimal)",
            ),
            (
                remarks.line_break_in_cell,
                "has a cell in quotes that goes on in the next line",
            ),
            (
                remarks.comment_like_row,
                "is skipped as a comment; if it is a row, put its first cell in quotes",
            ),
        ] {
            if let Some(line) = offset.map(|offset| self.line(offset)) {
                self.engine.note(format!("{name}: line {line} {remark}"));
            }
        }
        let width = self.dialect.kept.count(self.width.unwrap_or(0));
        let lengths = [Some(self.height), (width != 1).then_some(width)];
        Ok(Parsed {
            shape: lengths.into_iter().flatten().collect(),
            values: self.values,
            rounded: self.remarks.rounded,
        })
    }
}
