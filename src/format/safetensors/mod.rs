//! Safetensors: the length of a JSON header, the header, and the tensors' bytes end to end.

mod read;
mod table;
mod write;

pub(super) use self::read::{has_signature, read};
pub(super) use self::write::{Described, write, write_in_order};
