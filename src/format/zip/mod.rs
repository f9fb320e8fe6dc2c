//! Zip archives, which hold `.npz` files and PyTorch's.

mod read;
pub(super) mod records;

pub(super) use self::read::{Archive, first_path, has_signature};
