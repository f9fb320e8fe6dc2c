//! What some bytes are said to hold, and what follows if they turn out to be more or fewer.

use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
use crate::layout::Layout;
use crate::phrases::{counted, listed};

/// What a header, or the user, says that some bytes hold.
#[derive(Debug, Clone)]
pub struct Declared {
    pub name: String,
    pub dtype: DType,
    pub order: ByteOrder,
    pub layout: Layout,
    pub leftover: Leftover,
}

/// What bytes after the last element deserve.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leftover {
    Ignore,
    Note,
    Error,
    /// An error that says how to allow them.
    ErrorUnless(&'static str),
}

impl Declared {
    /// The bytes that the elements take.
    pub fn bytes(&self) -> usize {
        self.layout.count() * self.dtype.width()
    }

    fn needs(&self) -> String {
        format!(
            "{} {} needs {} bytes of data",
            self.dtype,
            listed(self.layout.shape()),
            self.bytes()
        )
    }

    /// The error for having only `found` bytes.
    pub(super) fn cut_short(&self, found: usize) -> Error {
        error!(
            Damaged,
            "{} is cut short: {}, found {found}",
            self.name,
            self.needs()
        )
    }

    fn too_long(&self, found: usize) -> String {
        format!("{} is too long: {}, found {found}", self.name, self.needs())
    }

    /// Judges the number of bytes that there turned out to be.
    pub fn check_size(&self, engine: &Engine, found: usize) -> Result<()> {
        match (found.checked_sub(self.bytes()), self.leftover) {
            (None, _) => return Err(self.cut_short(found)),
            (Some(0), _) | (Some(_), Leftover::Ignore) => {}
            (Some(_), Leftover::Error) => fail!(Damaged, "{}", self.too_long(found)),
            (Some(_), Leftover::ErrorUnless(option)) => {
                fail!(
                    Damaged,
                    "{}; {option} allows the rest",
                    self.too_long(found)
                )
            }
            (Some(extra), Leftover::Note) => {
                engine.note(format!(
                    "{}: ignoring {} after the array",
                    self.name,
                    counted(extra, "byte")
                ));
            }
        }
        Ok(())
    }
}
