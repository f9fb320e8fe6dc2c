//! NumPy's operations on plain tensors, with one family of them in each file.
//!
//! They check shapes and dtypes and build expressions from the graph's few primitives. They know no
//! files, formats or flags, and nothing of how their results will be computed. Only those whose
//! shape or check depends on values take the engine, to run a pass at once.

pub mod assign;
pub mod cast;
pub mod contract;
pub mod cores;
pub mod counting;
pub mod delete;
pub mod elementwise;
pub mod formula;
pub mod gather;
pub mod generate;
pub mod grouped;
pub mod index;
mod indices;
pub mod join;
pub mod mask;
pub mod nonzero;
pub mod number;
pub mod numeric;
pub mod order;
pub mod pad;
pub mod product;
pub mod promote;
pub mod quantile;
pub mod rearrange;
pub mod reduce;
pub mod scan;
mod scatter;
pub mod sets;
pub mod shape;
pub mod softmax;
pub mod split;
pub mod statistics;
pub mod summary;
pub mod through;
pub mod triangle;
pub mod view;
pub mod weights;
