//! Standard output, for text.

use std::fmt::Display;
use std::io::{BufWriter, Write};

use anstyle::AnsiColor;

use crate::error::{About, ErrorKind, Result};
use crate::format::json::inert;
use crate::os;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Good,
    Bad,
    Strong,
    Faint,
}

pub struct Console {
    /// `None` once nothing more is to be written.
    out: Option<BufWriter<os::Stream>>,
    pub colour: bool,
    outlives_reader: bool,
}

impl Console {
    pub fn new(colour: bool) -> Result<Self> {
        Ok(Self {
            out: Some(BufWriter::new(
                os::standard_output().about("standard output")?,
            )),
            colour,
            outlives_reader: false,
        })
    }

    /// For commands whose exit status is their answer: they go on when the reader leaves, and say
    /// nothing if `quiet`.
    pub fn for_verdict(&mut self, quiet: bool) {
        self.outlives_reader = true;
        self.out.take_if(|_| quiet);
    }

    /// Nothing more is written.
    pub fn mute(&mut self) {
        self.out = None;
    }

    pub fn is_heard(&self) -> bool {
        self.out.is_some()
    }

    fn attempt(&mut self, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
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

    pub fn put(&mut self, text: impl Display) -> Result<()> {
        self.attempt(|out| write!(out, "{text}"))
    }

    pub fn line(&mut self, text: impl Display) -> Result<()> {
        self.attempt(|out| writeln!(out, "{text}"))
    }

    pub fn json(&mut self, object: &serde_json::Value) -> Result<()> {
        self.line(inert(object))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.attempt(|out| out.flush())
    }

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
