//! The commands that give a tensor, a family to a file. They check shapes and dtypes and build lazy
//! tensors; they know no files, formats or flags.

pub mod assign;
pub mod cast;
pub mod delete;
pub mod elementwise;
pub mod gather;
pub mod gather_along;
pub mod generate;
mod indices;
pub mod join;
mod map;
pub mod nonzero;
pub mod pad;
mod promote;
pub mod rearrange;
pub mod reduce;
pub mod scan;
pub mod split;
pub mod summary;
pub mod triangle;
pub mod view;
