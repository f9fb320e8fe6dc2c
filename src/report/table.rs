//! Tables of text in aligned columns.
//!
//! Anything but a terminal gets a line for each row. Where those are too wide for a terminal, the path
//! that all names begin with is said once. If that is not enough, each row takes two lines.

use std::ops::Range;

use serde_json::{Map, Value};
use unicode_width::UnicodeWidthStr;

use super::console::{Console, Style};
use crate::error::Result;
use crate::phrases::shown;

/// Rows of cells. There may be a million, so they share one text.
pub struct TextTable {
    columns: usize,
    /// The columns that hold numbers.
    flush_right: &'static [usize],
    text: String,
    /// Where each cell ends in the text, row by row.
    ends: Vec<usize>,
}

impl TextTable {
    /// A table without rows. The columns in `flush_right` are aligned at their right edge.
    pub fn new(columns: usize, flush_right: &'static [usize]) -> Self {
        Self {
            columns,
            flush_right,
            text: String::new(),
            ends: Vec::new(),
        }
    }

    /// Adds cells after the last, a row after another. The table must end with a whole row.
    pub fn extend(&mut self, cells: &[impl AsRef<str>]) {
        for cell in cells {
            self.text.push_str(cell.as_ref());
            self.ends.push(self.text.len());
        }
    }

    /// How many rows there are, headings included.
    pub fn rows(&self) -> usize {
        self.ends.len() / self.columns
    }

    /// The text of a cell. Rows and columns count from 0.
    pub fn cell(&self, row: usize, column: usize) -> &str {
        let number = row * self.columns + column;
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[number]]
    }

    /// Takes the rows out, and leaves an empty table of the same columns.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.columns, self.flush_right))
    }

    /// Writes a table whose first column holds names. If rows must take two lines, the first has
    /// `head` cells.
    pub fn show(&self, console: &mut Console, head: usize) -> Result<()> {
        let (all, room) = (0..self.columns, console.columns());
        let fits = |path: &str, part: Range<usize>| {
            room.is_none_or(|room| self.lines(path, part).all(|line| line.width() <= room))
        };
        let path = match fits("", all.clone()) {
            true => "",
            false => self.common_path().unwrap_or_default(),
        };
        if !path.is_empty() {
            console.line(console.styled(Style::Strong, path))?;
        }
        if fits(path, all.clone()) {
            return self
                .lines(path, all)
                .try_for_each(|line| console.line(line));
        }
        let are_heads_aligned = fits(path, 0..head);
        let halves = self
            .lines(path, 0..head)
            .zip(self.lines(path, head..self.columns));
        for (row, (mut first, second)) in halves.enumerate() {
            if !are_heads_aligned {
                first = Vec::from_iter((0..head).map(|at| self.without(path, row, at))).join("  ");
            }
            for line in [first, format!("  {second}")] {
                if !line.trim().is_empty() {
                    console.wrapped_line(&line)?;
                }
            }
        }
        Ok(())
    }

    /// The `PATH:` that all the names in the first column begin with, if any.
    fn common_path(&self) -> Option<&str> {
        let names = (0..self.rows()).map(|row| self.cell(row, 0));
        let mut names = names.filter(|name| !name.is_empty());
        let first = names.next()?;
        let (colon, _) = first
            .match_indices(':')
            .find(|it| !first[it.0..].starts_with("://"))?;
        Some(&first[..=colon]).filter(|path| names.all(|name| name.starts_with(path)))
    }

    /// A cell, with `path` left off if it is in the first column.
    fn without(&self, path: &str, row: usize, column: usize) -> &str {
        let cell = self.cell(row, column);
        cell.strip_prefix(path)
            .filter(|_| column == 0)
            .unwrap_or(cell)
    }

    /// Some columns of each row, aligned. A column of only empty cells takes no room.
    fn lines(&self, path: &str, part: Range<usize>) -> impl Iterator<Item = String> {
        let widest = |column: usize| {
            let widths = (0..self.rows()).map(|row| self.without(path, row, column).width());
            Some((column, widths.max().filter(|&width| width > 0)?))
        };
        let widths = Vec::from_iter(part.filter_map(widest));
        (0..self.rows()).map(move |row| {
            let mut line = String::new();
            for &(column, width) in &widths {
                let cell = self.without(path, row, column);
                let padding = &*" ".repeat(width - cell.width());
                line.extend(match self.flush_right.contains(&column) {
                    true => [padding, cell, "  "],
                    false => [cell, padding, "  "],
                });
            }
            line.truncate(line.trim_end().len());
            line
        })
    }
}

/// Rows as lines with aligned columns. Those in `flush_right` are aligned at their right edge.
pub fn aligned<const N: usize>(rows: &[[String; N]], flush_right: &'static [usize]) -> Vec<String> {
    fn lines(mut table: TextTable, cells: &[String]) -> Vec<String> {
        table.extend(cells);
        table.lines("", 0..table.columns).collect()
    }
    lines(TextTable::new(N, flush_right), rows.as_flattened())
}

/// A line with the name and the value of each of the first `most` attributes. Text has no quotes.
pub fn attribute_lines(attributes: &Map<String, Value>, most: usize) -> Vec<String> {
    let row = |(name, value): (&String, &Value)| {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), String::from);
        [name, &text].map(|cell| shown(cell).into_owned())
    };
    aligned(&Vec::from_iter(attributes.iter().take(most).map(row)), &[])
}
