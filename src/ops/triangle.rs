//! `tril` and `triu`.

use crate::error::{Result, fail};
pub use crate::graph::TriangleSide;
use crate::graph::{Op, Tensor};
use crate::phrases::listed;

/// `a` with zeros on the other side of a diagonal of its last two axes. `diagonal` is the last one that is
/// kept, and positive above the main one.
pub fn triangle(a: &Tensor, kept: TriangleSide, diagonal: i64) -> Result<Tensor> {
    if a.rank() < 2 {
        let (shape, rank) = (listed(a.shape()), a.rank());
        fail!("shape {shape} has rank {rank}; a triangle needs at least 2");
    }
    let op = Op::Triangle { kept, diagonal };
    Ok(Tensor::new(op, a.dtype(), a.shape(), vec![a.clone()]))
}
