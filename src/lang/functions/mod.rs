//! The tables of NumPy's and SciPy's functions that are written in Rust.
//!
//! A row is a signature and a body of a few lines over `ops`. Rows may share a name: the first that
//! the arguments fit is called. A name that begins with `_` is for the library alone.

mod cores;
mod create;
mod elementwise;
mod join;
mod order;
mod products;
mod reductions;
mod shape;

pub use self::elementwise::{ELEMENTWISE, SPECIAL, UFUNCS};
use super::call::NativeFunction;

/// Each table with its module.
pub const TABLES: [(&str, &[NativeFunction]); 14] = [
    ("numpy", UFUNCS),
    ("numpy", ELEMENTWISE),
    ("numpy", elementwise::OTHERS),
    ("numpy", reductions::FUNCTIONS),
    ("numpy", order::FUNCTIONS),
    ("numpy", shape::FUNCTIONS),
    ("numpy", join::FUNCTIONS),
    ("numpy", products::FUNCTIONS),
    ("numpy", create::FUNCTIONS),
    ("numpy", create::TYPES),
    ("numpy", cores::FUNCTIONS),
    ("ndarray", create::METHODS),
    ("scipy.special", SPECIAL),
    ("scipy.special", reductions::FROM_SCIPY),
];
