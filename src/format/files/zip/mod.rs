//! Zip archives, which hold `.npz` files and PyTorch's.

mod read;
pub mod records;

pub use self::read::{Archive, first_path, has_signature};
