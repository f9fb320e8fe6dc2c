//! Python's built-in functions and the methods of its own types, as far as they are written in Rust.
//!
//! Whatever goes through an iterable or calls a function is in the library instead.

mod builtins;
mod containers;
mod math;
mod strings;

pub use self::builtins::{BUILTINS, TIME, extreme, total};
pub use self::containers::{DICT, LIST, SET, item, remove_item, set_item};
pub use self::math::MATH;
pub use self::strings::STR;
