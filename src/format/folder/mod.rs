//! A folder of array files as a collection.
//!
//! `walk` finds the files, `list` chooses among them and names their members, `verdict` chooses for
//! `diff` and `check`, and `write` makes a folder of `.npy` files.

mod list;
mod verdict;
mod walk;
mod write;

pub use self::list::FolderScope;
pub(super) use self::list::{Folder, Listing};
pub use self::verdict::Judge;
pub(super) use self::write::write;
