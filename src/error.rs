//! The one error type below the command line: a sentence for the user, and a kind for callers.
//!
//! The sentence names the file, the offending value and what would fit. No caller looks at it to
//! decide anything; that is what the kind is for.
//!
//! `fail!("...")` returns, and `error!("...")` makes, an error of the kind `Invalid`. Any other
//! kind goes first: `fail!(Damaged, "{name} is cut short")`.

use std::fmt::Display;
use std::io;

/// The result of anything below the command line.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as far as a caller can act on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request makes no sense, or not for this input.
    Invalid,
    /// An input breaks the rules of its format.
    Damaged,
    /// An input or a request is sound, but of a sort that is not handled.
    Unsupported,
    /// A file or a member that was asked for does not exist.
    Missing,
    /// Something is larger than a format, the system or this program allows.
    Limit,
    /// The system refused, for any reason but a missing file.
    Io(io::ErrorKind),
    /// Whoever read standard output has gone away, which ends the command quietly. Any other broken
    /// pipe is `Io`.
    StdoutClosed,
    /// A script's assertion does not hold, which is exit 1.
    Assertion,
    /// A script has run to its end and gives no value. That is a fault only if one is needed.
    NoResult,
    /// A bug.
    Internal,
}

/// A failure. Its text is for the user, and has neither `error: ` before it nor a full stop after.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// An error of a kind that is known only at run time. Otherwise see `error!`.
    pub fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, message }
    }

    /// The only part of an error that a caller may decide by.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Names the file or command that the error is about. The kind stays.
    pub fn about(self, subject: impl Display) -> Self {
        let lead = format!("{subject}: ");
        // An upload names its object, and so does the sink that it lies behind.
        match self.message.starts_with(&lead) && lead.contains("://") {
            true => self,
            false => Self::new(self.kind, lead + &self.message),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if let Some(own) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
            return Self::clone(own);
        }
        let kind = match error.kind() {
            io::ErrorKind::NotFound => ErrorKind::Missing,
            other => ErrorKind::Io(other),
        };
        // Without a number from the system, these would be in the standard library's terms.
        let text = match error.kind() {
            io::ErrorKind::NotFound => "No such file or directory".into(),
            io::ErrorKind::UnexpectedEof => "it ends too soon".into(),
            io::ErrorKind::WriteZero => "it takes no more data".into(),
            _ => error.to_string(),
        };
        let without_number = text.split(" (os error").next().unwrap_or_default();
        Self::new(kind, without_number.to_owned())
    }
}

/// Lets our errors pass unchanged through crates that speak `io::Error`.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

/// Adds a subject to the error of a result, which may be an `io::Error` too.
pub trait About<T> {
    /// Puts `subject: ` before the error's sentence.
    fn about(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> About<T> for Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| error.into().about(subject))
    }
}

macro_rules! error {
    ($kind:ident, $($format:tt)*) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($format)*))
    };
    ($($format:tt)*) => { $crate::error::error!(Invalid, $($format)*) };
}

macro_rules! fail {
    ($($format:tt)*) => { return Err($crate::error::error!($($format)*).into()) };
}

pub(crate) use {error, fail};
