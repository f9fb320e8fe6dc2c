//! What is to be computed: a graph of pure operations, with shapes and dtypes and nothing else.
//!
//! Commands build [`Tensor`]s, which are cheap handles to expressions. When values are wanted, the
//! expressions behind them are lowered to a [`Graph`]: an arena in which equal subexpressions are
//! one node and a run of element-wise functions is one [`Program`].
//!
//! Nothing here knows of files, memory or threads, and nothing here decides. An [`Op`] states
//! facts: which part of each input a box of its output needs ([`Reach`]), and what an element
//! costs. A [`Source`] states how it can be read. The planner draws the conclusions.

mod arena;
mod batched;
mod bounds;
mod bundle;
mod census;
mod definition;
mod lower;
mod membership;
mod neighbourhood;
mod op;
mod program;
mod reach;
mod recorded;
mod recording;
#[cfg(test)]
pub mod sample;
mod source;
mod splice;
mod tensor;

pub use arena::{Graph, Node, NodeId};
pub use bounds::IndexBounds;
pub use census::{Usage, census};
pub use definition::{Definition, ExprRule};
pub use membership::Membership;
pub use op::{Folding, Generator, MASK_ZONE, Neighbourhood, Op, Selected, Tap, TriangleSide};
pub use program::{Bits, CastCheck, Function, Instruction, Operation, Program};
pub use reach::{Reach, SWEEP, Steps};
pub use recording::Recording;
pub use source::{Access, Chunked, Identity, Source};
pub use tensor::Tensor;
