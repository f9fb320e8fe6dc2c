//! The commands that give text.
//!
//! Those that take many inputs are an [`Examine`], which looks at one tensor on any thread, and a
//! [`Survey`], which gets the findings in order. All text goes to a [`Console`].

pub mod check;
mod console;
pub mod diff;
mod digits;
pub mod explain;
mod folding;
pub mod hash;
mod histogram;
pub mod info;
pub mod junit;
pub mod markdown;
pub mod metadata;
mod overview;
pub mod plot;
pub mod print;
mod report_path;
pub mod stats;
pub mod summary;
mod table;
mod unrounded;
mod words;
mod wrapping;

pub use console::{Console, Style};

use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::format::{Entry, Input};

/// How a command ended, from best to worst. The number is the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Fine = 0,
    Found = 1,
    Trouble = 2,
}

/// Says that a member is passed over, as it holds strings, records or the like.
pub fn note_no_numbers(engine: &Engine, label: &str) {
    engine.note(format!("passing over {label}, which holds no numbers"));
}

/// How `diff` and `check` tell what they find.
pub struct Reporting {
    pub json: bool,
    /// Whether the console leaves out what passes. The JUnit report never does.
    pub failures_only: bool,
    pub junit: Option<junit::Junit>,
    pub markdown: Option<markdown::Markdown>,
}

/// What a [`Survey`] asks of each tensor. Small tensors are examined side by side.
pub trait Examine: Sync {
    type Finding: Send + 'static;

    /// Whether the strings and records of a collection are passed over rather than examined.
    fn needs_numbers(&self) -> bool {
        false
    }

    /// Looks at one tensor. The finding must keep no input open.
    fn examine(&self, engine: &Engine, entry: Entry) -> Result<Self::Finding>;
}

/// A command that reports on any number of tensors, one at a time.
pub trait Survey: Send {
    type Finding: Send + 'static;

    /// Called for each input, before any of its tensors is examined.
    fn begin(&mut self, _console: &mut Console, _input: &Input) -> Result<()> {
        Ok(())
    }

    /// Called only once the tensor's input has proved sound.
    fn record(&mut self, console: &mut Console, name: &str, finding: Self::Finding) -> Result<()>;

    /// Called for what cannot be read, besides the message on standard error.
    fn record_error(&mut self, _console: &mut Console, _name: &str, _error: &Error) -> Result<()> {
        Ok(())
    }

    /// Called once, after the last input. The verdict is on the tensors that could be read.
    fn finish(&mut self, _console: &mut Console) -> Result<Verdict> {
        Ok(Verdict::Fine)
    }
}
