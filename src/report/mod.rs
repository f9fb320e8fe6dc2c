//! The commands that give text.

pub mod check;
mod console;
pub mod diff;
pub mod hash;
mod histogram;
pub mod info;
pub mod plot;
pub mod print;
pub mod stats;
mod words;

pub use console::{Console, Style};
pub use words::aligned;

use crate::engine::Engine;
use crate::error::Result;
use crate::format::Entry;

/// How a command ended, from best to worst. The number is the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Fine = 0,
    Found = 1,
    Trouble = 2,
}

/// A command that reports on any number of tensors, one at a time.
pub trait Survey {
    type Finding;

    fn examine(&self, engine: &Engine, entry: Entry) -> Result<Self::Finding>;

    /// Called only once the tensor's input has proved sound.
    fn record(&mut self, console: &mut Console, name: &str, finding: Self::Finding) -> Result<()>;

    fn finish(&mut self, _console: &mut Console) -> Result<Verdict> {
        Ok(Verdict::Fine)
    }
}
