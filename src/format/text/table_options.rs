//! What the user says about a table, in place of each guess.

use super::cells::Separator;
use super::columns::Columns;
use super::numbers::DecimalMark;

/// The options for tables. Whatever is `None` is guessed from the text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TableOptions {
    pub skip_rows: usize,
    pub separator: Option<Separator>,
    pub decimal: Option<DecimalMark>,
    /// Whether the first line after `skip_rows` holds names.
    pub header: Option<bool>,
    pub columns: Option<Columns>,
    pub rows_of_nan: RowsOfNan,
}

/// The empty lines that are read as rows of NaN. Any others are skipped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum RowsOfNan {
    #[default]
    None,
    /// Those of only separators.
    Separators,
    /// Those, and the blank lines within a single column.
    All,
}

impl TableOptions {
    /// The options for an operand, which is spelled as the INPUT is, but has lines and columns of
    /// its own.
    pub fn for_operand(&self) -> Self {
        Self {
            skip_rows: 0,
            header: None,
            columns: None,
            ..self.clone()
        }
    }
}
