//! Zip archives, which hold `.npz` files and PyTorch's.

mod folder;
mod read;
pub mod records;

pub use self::folder::ZippedPath;
pub use self::read::{Archive, first_path, has_signature};
