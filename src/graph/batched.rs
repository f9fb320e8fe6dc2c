//! Tensors that come from a kernel on whole lanes or matrices.

use std::sync::Arc;

use super::op::Op;
use super::tensor::{Tensor, Term};
use crate::dtype::DType;
use crate::kernel::core::CoreKernel;
use crate::kernel::sort::{Order, OrderKernel};
use crate::layout::{Layout, count};

impl Tensor {
    /// The results of a kernel, which have this dtype and one of `cores` each as their last axes.
    /// The inputs have the same batch axes, followed by the cores that the kernel was made for, none
    /// of them empty.
    ///
    /// A single result has cores of the kernel's rank. Several, such as the factors of a matrix,
    /// may have any: the kernel writes them one after another, as one row for each batch index.
    pub fn batched<const RESULTS: usize>(
        kernel: impl CoreKernel,
        dtype: DType,
        cores: [&[usize]; RESULTS],
        inputs: Vec<Self>,
    ) -> [Self; RESULTS] {
        let rank = inputs[0].rank();
        let batch = inputs[0].shape()[..rank - kernel.core_rank()].to_vec();
        let mut row = vec![1; kernel.core_rank() - 1];
        row.push(cores.iter().map(|core| count(core)).sum());
        let written = if RESULTS == 1 { cores[0] } else { &row };
        let shape = [&batch, written].concat();
        let all = Self::new(Op::Batched(Arc::new(kernel)), dtype, &shape, inputs);
        if RESULTS == 1 {
            return cores.map(|_| all.clone());
        }
        let mut end = 0;
        cores.map(|core| {
            let start = end;
            end += count(core);
            all.narrowed(rank - 1, start..end)
                .reshaped(&[&batch, core].concat())
        })
    }

    /// For a view of a kernel that computes only whole cores: about how many elements the cores that
    /// the view touches have.
    pub(super) fn in_whole_cores(&self) -> Option<usize> {
        let Term::Op(op @ Op::Batched(kernel)) = &self.expr.term else {
            return None;
        };
        if kernel.gives_parts() || self.count() == 0 {
            return None;
        }
        let shape = &self.expr.shape;
        let core = count(&shape[op.whole_axes(shape.len())]);
        let axes = |cross_cores: bool| {
            let is_wanted =
                move |&(_, stride): &(usize, isize)| (stride.unsigned_abs() >= core) == cross_cores;
            self.layout().axes().filter(is_wanted)
        };
        let within = axes(false).map(|(len, stride)| (len - 1) * stride.unsigned_abs());
        let touched = (within.sum::<usize>() + 1).next_multiple_of(core);
        Some(Layout::from_axes(0, axes(true)).distinct() * touched)
    }

    /// The first `kept` entries of what an order gives for each lane along the last axis.
    pub fn ordered(&self, order: Order, kept: usize) -> Self {
        let dtype = match &order {
            Order::Values(_) => self.dtype(),
            Order::Indices(_) => DType::I64,
            Order::Quantiles(quantiles) => quantiles.dtype,
        };
        let kernel = OrderKernel {
            order,
            dtype: self.dtype(),
            len: self.shape()[self.rank() - 1],
        };
        let [ordered] = Self::batched(kernel, dtype, [&[kept]], vec![self.clone()]);
        ordered
    }
}
