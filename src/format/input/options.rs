//! What the user says about input that does not describe itself.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::format::text::table_options::{RowsOfNan, TableOptions};
use crate::labels::Decoding;
use crate::os::FileId;
use crate::storage::Leftover;

/// `--raw DTYPE:SHAPE`.
#[derive(Debug, Clone)]
pub struct RawSpec {
    pub dtype: DType,
    pub order: ByteOrder,
    /// One may be -1.
    pub lengths: Vec<i64>,
}

/// The options of a command line that bear on reading.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    pub read_as: Option<DType>,
    pub raw: Option<RawSpec>,
    pub offset: usize,
    /// Whether a file may go on after its arrays.
    pub ignore_trailing: bool,
    /// Whether the command line ends in a verdict, for which nothing may go unread.
    pub is_judged: bool,
    pub table: TableOptions,
    pub decoding: Decoding,
    /// Whether every input is read as plain arrays.
    pub drops_labels: bool,
    /// The file that the output will replace.
    pub replaced: Option<FileId>,
    pub seen: Arc<Seen>,
}

/// What the inputs of a command line have turned out to be.
#[derive(Debug, Default)]
pub struct Seen {
    table: AtomicBool,
    /// The name of the first that is no table.
    other: OnceLock<String>,
}

impl ReadOptions {
    /// What bytes after an array deserve in a format whose own library passes over them.
    pub fn leftover(&self) -> Leftover {
        match self.is_judged || self.ignore_trailing {
            true => self.refusing_leftover(),
            false => Leftover::Note,
        }
    }

    /// Makes bytes after an array an error, unless the user has allowed them.
    pub fn refusing_leftover(&self) -> Leftover {
        match self.ignore_trailing {
            true => Leftover::Ignore,
            false => Leftover::ErrorUnless("--ignore-trailing"),
        }
    }

    /// Says that an input has been read as a table, so the options for tables had a use.
    pub fn record_table(&self) {
        self.seen.table.store(true, Relaxed);
    }

    /// Says that an input is no table. `--columns` would change its values, so that gets a note.
    pub fn record_other(&self, engine: &Engine, name: &str) {
        self.seen.other.get_or_init(|| name.into());
        if self.table.columns.is_some() {
            note_no_table(engine, name, "--columns");
        }
    }

    /// Notes the options on how tables are written, if no input has been one.
    pub fn note_idle(&self, engine: &Engine) {
        let has_table = self.seen.table.load(Relaxed);
        let Some(name) = self.seen.other.get().filter(|_| !has_table) else {
            return;
        };
        let options = [
            ("--skip-rows", self.table.skip_rows > 0),
            ("--sep", self.table.separator.is_some()),
            ("--decimal", self.table.decimal.is_some()),
            ("--header", self.table.header.is_some()),
            (
                "--keep-empty-rows",
                self.table.rows_of_nan == RowsOfNan::All,
            ),
        ];
        for (option, _) in options.iter().filter(|(_, is_given)| *is_given) {
            note_no_table(engine, name, option);
        }
    }

    /// The options that apply to an operand, which is not read as the INPUT is.
    pub fn for_operand(&self) -> Self {
        Self {
            read_as: None,
            table: self.table.for_operand(),
            ..self.clone()
        }
    }
}

fn note_no_table(engine: &Engine, name: &str, option: &str) {
    engine.note(format!(
        "{name} is no table, so {option} does not apply to it"
    ));
}
