//! What the user says about input that does not describe itself.

use super::table::TableOptions;
use super::{Format, RawSpec};
use crate::dtype::DType;

#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    pub from: Option<Format>,
    pub read_as: Option<DType>,
    pub raw: Option<RawSpec>,
    pub offset: usize,
    /// Whether bare bytes may go on after the array.
    pub ignore_trailing: bool,
    pub table: TableOptions,
}

impl ReadOptions {
    /// The options that apply to an operand, which is not read as the INPUT is.
    pub(super) fn for_operand(&self) -> Self {
        Self {
            read_as: None,
            table: self.table.for_operand(),
            ..self.clone()
        }
    }
}
