//! A folder of array files as a collection.
//!
//! `walk` finds the files, `list` chooses among them and names their members, and `write` makes a
//! folder of `.npy` files.

mod list;
mod walk;
mod write;

pub use self::list::FolderScope;
pub(super) use self::list::{Folder, Listing};
pub(super) use self::write::write;
