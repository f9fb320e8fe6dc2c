//! JSON: nested arrays, typed JSON, JSON Lines, and objects of tensors.

mod document;
mod nesting;
mod tokens;
mod write;

pub use document::literal;
pub(super) use document::{Lines, read};
pub(super) use tokens::not_finite;
pub use write::inert;
pub(super) use write::{Form, write, write_lines, write_object};
