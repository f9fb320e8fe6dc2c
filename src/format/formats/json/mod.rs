//! JSON: nested arrays, typed JSON, JSON Lines, and objects of tensors. Also the arrays that Python
//! prints, which nest in the same way.

mod cursor;
mod document;
mod leaves;
mod nesting;
mod outline;
pub mod printed;
mod tokens;
mod typed;
mod write;

pub use document::{Lines, literal, read};
pub use leaves::{Leaves, loses_digits, sole_tensor};
pub use tokens::{is_printed_value, not_finite};
pub use write::{JsonForm, inert, write, write_lines};
