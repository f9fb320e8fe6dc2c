//! Element-wise arithmetic, as tables from an operation and a dtype to a loop.
//!
//! There are no loops for 16-bit floats, which are computed in `float32`. A missing entry is an
//! operation that the dtype does not have. No result depends on an element's neighbours, on its
//! position, or on the processor.

mod binary;
mod comparison;
mod division;
mod loops;
mod ring;
mod unary;

pub use binary::{Binary, binary};
pub use comparison::{Comparison, comparison};
pub use division::FloorDivision;
pub use loops::Loop;
pub use ring::{Ring, is_nan};
pub use unary::{Special, Unary, unary};
