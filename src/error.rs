//! The one error type below the command line.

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
        if let Some(own) = error
            .get_ref()
            .and_then(|inner| inner.downcast_ref::<Self>())
        {
            return own.clone();
        }
        if error.kind() == io::ErrorKind::BrokenPipe {
            return Self::ReaderGone;
        }
        let text = error.to_string();
        Self::Message(
            text.split(" (os error")
                .next()
                .unwrap_or_default()
                .to_owned(),
        )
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
