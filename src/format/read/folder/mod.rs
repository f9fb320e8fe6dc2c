//! A folder of array files as a collection.
//!
//! `walk` finds the files, `list` chooses among them and names their members, and `verdict` chooses
//! for `diff` and `check`.

mod list;
mod verdict;
mod walk;

pub use self::list::{FolderListing, FolderScope, InputFolder};
pub use self::verdict::Judge;
