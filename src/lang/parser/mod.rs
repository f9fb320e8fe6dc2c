//! From tokens to nodes, by recursive descent with Python's precedence.
//!
//! Names and functions are resolved here, and arguments bound to parameters, so that most slips are
//! reported before any input is opened. The files of this folder are parts of one `Parser`: its
//! state is in `cursor`, and each of the others reads one kind of phrase.

mod advice;
mod calls;
mod cursor;
mod expressions;
mod statements;

use super::node::Program;
use crate::error::Result;

/// `known` are the names that have values from outside.
pub fn parse(text: &str, known: &[&str]) -> Result<Program> {
    let mut parser = cursor::Parser::new(text, known)?;
    let result = parser.script()?;
    Ok(parser.finish(result))
}
