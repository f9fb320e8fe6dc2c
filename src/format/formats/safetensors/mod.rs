//! Safetensors: the length of a JSON header, the header, and the tensors' bytes end to end.

mod read;
mod table;
mod write;

pub use self::read::{has_signature, read};
pub use self::write::{Described, write, write_in_order};
