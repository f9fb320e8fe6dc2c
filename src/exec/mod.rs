//! Running plans. The executor does as the plan says, and decides nothing.
//!
//! A consumer takes values in order through a [`Pass`], or has them written by position
//! ([`Tensor::write_dense`](crate::graph::Tensor)). Either way the tensors are lowered to a graph
//! and planned, and the plan's stages run one after the other. Within a stage, workers take blocks;
//! a block is computed in pieces, and each piece pulls what it needs through the fused nodes.
//!
//! Any tensor may be read any number of times. Before a plan runs, the graph shows which of its
//! values someone else still holds, and those that cannot be had again, or only dearly, are kept.

mod binding;
mod carry;
mod chunks;
mod collect;
mod direct;

mod evaluate;
mod feed;
mod fold;
mod members;
mod merge;
mod operators;
mod pass;
mod planning;
mod run;
mod share;
mod source;
mod stages;
mod stored;
#[cfg(test)]
mod tests;
mod together;
mod value;
mod values;
mod window;
mod write;

pub use collect::Collector;

pub use members::{Turn, in_batches, in_order, side_by_side};
pub use pass::{Block, Pass};
pub use share::box_to_judge;
pub use source::DeclaredChunks;
pub use together::plan_together;
pub use value::{Untyped, Value};
