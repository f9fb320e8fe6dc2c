//! The one error type below the command line.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// A sentence for the user: the offending value, and what would fit.
    Message(String),
    /// Whoever read the output has gone away, which ends the command quietly.
    ReaderGone,
}

impl Error {
    /// Names the file or command that the error is about.
    pub fn about(self, subject: impl Display) -> Self {
        match self {
            Self::Message(text) => Self::Message(format!("{subject}: {text}")),
            Self::ReaderGone => self,
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Message(text) => f.write_str(text),
            Self::ReaderGone => f.write_str("the reader of the output went away"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if let Some(own) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            return own.clone();
        }
        if error.kind() == io::ErrorKind::BrokenPipe {
            return Self::ReaderGone;
        }
        let text = error.to_string();
        Self::Message(text.split(" (os error").next().unwrap_or_default().to_owned())
    }
}

/// Lets our errors pass unchanged through crates that speak `io::Error`.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

pub trait About<T> {
    fn about(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> About<T> for Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| error.into().about(subject))
    }
}

macro_rules! error {
    ($($format:tt)*) => { $crate::error::Error::Message(format!($($format)*)) };
}

macro_rules! fail {
    ($($format:tt)*) => { return Err($crate::error::error!($($format)*).into()) };
}

pub(crate) use {error, fail};

/// Whether a terminal would act on a character rather than show it: controls, and changes of direction.
pub fn is_hostile(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text from a file, made safe for a terminal.
pub fn shown(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hostile) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if is_hostile(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The start of a piece of input, in quotes, for a message.
pub fn quoted(bytes: &[u8]) -> String {
    const LONGEST: usize = 40;
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST)]);
    format!("'{}{}'", shown(&text), if bytes.len() > LONGEST { "..." } else { "" })
}

/// `1 value`, `2 values`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A number of bytes as people read it: `1.5 MiB`.
pub fn size(bytes: usize) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match bytes.max(1).ilog2() / 10 {
        0 => format!("{bytes} B"),
        unit => format!("{:.1} {}", bytes as f64 / (1u64 << (10 * unit)) as f64, UNITS[unit as usize]),
    }
}
