//! What a file's numbers mean: their attributes, and the conventions by which they were stored.

mod attributes;
mod packing;

pub use attributes::{Attribute, Attributes, json_of};
pub use packing::{Fill, Packing};
