//! Standard output, for text.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use anstyle::AnsiColor;

use super::wrapping::{visible_width, wrap};
use crate::error::{About, ErrorKind, Result};
use crate::format::json::inert;
use crate::os;

/// What a piece of text means, which decides its colour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Good,
    Bad,
    Strong,
    Faint,
}

/// Buffered standard output. Only [`Console::flush`] is sure to report a failure to write.
pub struct Console {
    /// `None` once nothing more is to be written.
    out: Option<BufWriter<os::OutputStream>>,
    pub colour: bool,
    /// The width of the terminal, if standard output is one.
    columns: Option<usize>,
    outlives_reader: bool,
}

impl Console {
    /// A console whose text has styles only if `colour`.
    pub fn new(colour: bool) -> Result<Self> {
        Ok(Self {
            out: Some(BufWriter::new(
                os::standard_output().about("standard output")?,
            )),
            colour,
            columns: io::stdout().is_terminal().then(|| os::terminal_size().0),
            outlives_reader: false,
        })
    }

    /// Prepares for a command whose exit status is its answer. Writing no longer fails when the reader
    /// leaves, and if `quiet` nothing is written.
    pub fn for_verdict(&mut self, quiet: bool) {
        self.outlives_reader = true;
        self.out.take_if(|_| quiet);
    }

    /// Drops all further text.
    pub fn mute(&mut self) {
        self.out = None;
    }

    /// The width of the terminal, or `None` if standard output is no terminal.
    pub fn columns(&self) -> Option<usize> {
        self.columns
    }

    /// Whether a line needs no break, as none does that goes to a file or a pipe.
    fn fits(&self, line: &str) -> bool {
        self.columns
            .is_none_or(|columns| visible_width(line) <= columns)
    }

    /// Whether text is still written.
    pub fn is_heard(&self) -> bool {
        self.out.is_some()
    }

    fn attempt(&mut self, write: &dyn Fn(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match self
            .out
            .as_mut()
            .map_or(Ok(()), |out| write(out))
            .about("standard output")
        {
            Err(error) if error.kind() == ErrorKind::StdoutClosed && self.outlives_reader => {
                self.out = None;
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Writes text as it is. What comes from a file must have been through `phrases::shown`.
    pub fn put(&mut self, text: impl Display) -> Result<()> {
        self.attempt(&|out| write!(out, "{text}"))
    }

    /// Writes text as it is, and a line break.
    pub fn line(&mut self, text: impl Display) -> Result<()> {
        self.attempt(&|out| writeln!(out, "{text}"))
    }

    /// Writes a line, which is wrapped if it is too wide for the terminal.
    pub fn wrapped_line(&mut self, line: &str) -> Result<()> {
        match self.columns {
            Some(columns) => self.line(wrap(line, columns)),
            None => self.line(line),
        }
    }

    /// Writes what is said about a tensor after a `lead` that names it. If that is too wide for the
    /// terminal, the text goes below the lead.
    pub fn row(&mut self, lead: &str, text: &str) -> Result<()> {
        let line = format!("{lead} {text}");
        if self.fits(&line) {
            return self.line(line);
        }
        self.line(lead.trim_end())?;
        self.wrapped_line(&format!("  {text}"))
    }

    /// Writes an object on one line, with whatever a terminal would act on escaped.
    pub fn json(&mut self, object: &serde_json::Value) -> Result<()> {
        self.line(inert(object))
    }

    /// Writes out the buffer, as is needed before a message on standard error.
    pub fn flush(&mut self) -> Result<()> {
        self.attempt(&|out| out.flush())
    }

    /// The text in a style, or plain if there is no colour.
    pub fn styled(&self, style: Style, text: impl Display) -> String {
        let style = match style {
            _ if !self.colour => anstyle::Style::new(),
            Style::Good => AnsiColor::Green.on_default(),
            Style::Bad => AnsiColor::Red.on_default(),
            Style::Strong => anstyle::Style::new().bold(),
            Style::Faint => anstyle::Style::new().dimmed(),
        };
        format!("{style}{text}{style:#}")
    }
}
