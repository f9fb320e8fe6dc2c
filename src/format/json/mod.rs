//! JSON: nested arrays, typed JSON, JSON Lines, and objects of tensors. Also the arrays that Python
//! prints, which nest in the same way.

mod cursor;
mod document;
mod leaves;
mod nesting;
mod outline;
pub(super) mod printed;
mod tokens;
mod typed;
mod write;

pub use document::literal;
pub(super) use document::{Lines, read};
pub(super) use leaves::{Leaves, sole_tensor};
pub(super) use tokens::{is_printed_value, not_finite};
pub use write::inert;
pub(super) use write::{Form, write, write_lines};
