//! The tensor: a strided view of an expression that has not been computed yet.
//!
//! Slices, permutations, flips, broadcasts and most reshapes only edit the view's layout, so a run
//! of them costs nothing and reaches the graph as one node.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use super::op::Op;
use super::program::{Bits, Function};
use super::reach::Steps;
use super::source::Source;
use crate::dtype::{DType, Scalar};
use crate::error::Result;
use crate::layout::{Dims, Layout, broadcast_shapes};

/// An n-dimensional array that may not have been computed: a layout over a shared expression. Cloning
/// copies no values, and nothing changes a tensor once it is made.
#[derive(Clone)]
pub struct Tensor {
    pub(super) expr: Arc<Expr>,
    /// Offsets are row-major positions in the expression's shape.
    layout: Layout,
}

/// What views are laid over: a term on some inputs, whose values are in row-major order.
pub(super) struct Expr {
    pub term: Term,
    pub dtype: DType,
    pub shape: Dims,
    pub inputs: Vec<Tensor>,
    /// The expressions in this one, counting a shared one each time that it is used.
    size: usize,
    /// The bytes of the largest tensor that went into it.
    largest_input: usize,
    /// Whether a source that can be read only once went into it.
    reads_stream: bool,
    /// A flat source with the same values, once they are kept for later plans.
    pub kept: OnceLock<Arc<Self>>,
    /// Whether some plan has read most of its values.
    pub was_read: AtomicBool,
}

/// What an expression does with its inputs.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Op(Op),
    /// Lowering gathers these into programs.
    Apply(Function),
    /// The input itself, as something on which another view can be laid.
    Identity,
}

impl Tensor {
    /// A new expression, seen whole and in row-major order.
    pub(super) fn of_term(term: Term, dtype: DType, shape: &[usize], inputs: Vec<Self>) -> Self {
        let sizes = inputs.iter().map(Self::expression_size);
        let is_stream = matches!(&term, Term::Op(Op::Source(it)) if it.access.is_sequential());
        let expr = Expr {
            reads_stream: is_stream || inputs.iter().any(Self::reads_stream),
            kept: OnceLock::new(),
            was_read: false.into(),
            term,
            dtype,
            shape: Dims::from_slice(shape),
            size: sizes.fold(1, usize::saturating_add),
            largest_input: inputs.iter().map(Self::largest_value).max().unwrap_or(0),
            inputs,
        };
        Self {
            expr: Arc::new(expr),
            layout: Layout::contiguous(shape),
        }
    }

    /// The result of an operation. The shape must have passed `check_shape`, and the inputs must be
    /// as the operation describes them.
    pub fn new(op: Op, dtype: DType, shape: &[usize], inputs: Vec<Self>) -> Self {
        Self::of_term(Term::Op(op), dtype, shape, inputs)
    }

    /// The elements of a source, which `layout` must cover without gaps from offset 0.
    pub fn of_source(source: Source, dtype: DType, layout: Layout) -> Self {
        Self::new(Op::Source(source), dtype, &[layout.count()], Vec::new()).with_layout(layout)
    }

    /// A single value, from the bytes of one element.
    pub fn of_bytes(dtype: DType, bytes: &[u8]) -> Self {
        let mut bits = Bits::default();
        bits[..bytes.len()].copy_from_slice(bytes);
        Self::new(Op::Constant(bits), dtype, &[], Vec::new())
    }

    /// A single value, rounded to `dtype`.
    pub fn scalar(dtype: DType, value: Scalar) -> Self {
        Self::of_bytes(dtype, &value.to_bytes(dtype))
    }

    /// A function of each element, after the arguments are broadcast together. `kernel` must have a
    /// loop for their dtypes that gives `dtype`.
    pub fn apply(function: Function, dtype: DType, arguments: &[Self]) -> Result<Self> {
        let mut shape = Dims::new();
        for argument in arguments {
            shape = broadcast_shapes(&shape, argument.shape())?;
        }
        let inputs = arguments.iter().map(|argument| argument.broadcast(&shape));
        let inputs = inputs.collect::<Result<_>>()?;
        Ok(Self::of_term(Term::Apply(function), dtype, &shape, inputs))
    }

    /// A function of each element of this tensor alone. `kernel` must have a loop for its dtype that gives
    /// `dtype`.
    pub fn mapped(&self, function: Function, dtype: DType) -> Self {
        Self::of_term(
            Term::Apply(function),
            dtype,
            self.shape(),
            vec![self.clone()],
        )
    }

    /// The same values, with `value` in place of those on a lattice. An assignment to the same lattice just before
    /// is overwritten, and so left out. Each round of a loop that updates a grid then needs the last one only once.
    pub fn assigned(&self, lattice: Arc<[Steps]>, value: Self) -> Self {
        let is_overwritten = self.layout.is_identity_of(&self.expr.shape)
            && self.expr.kept.get().is_none()
            && matches!(&self.expr.term, Term::Op(Op::Assign { lattice: last }) if *last == lattice);
        let base = if is_overwritten {
            &self.expr.inputs[0]
        } else {
            self
        };
        Self::new(
            Op::Assign { lattice },
            self.dtype(),
            self.shape(),
            vec![base.clone(), value],
        )
    }

    /// The type of the elements, which every view of the expression shares.
    pub fn dtype(&self) -> DType {
        self.expr.dtype
    }

    /// Where each element lies among the row-major positions of the expression.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The length of each axis. The shape has passed `check_shape`.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The number of axes, which is 0 for a single value.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn count(&self) -> usize {
        self.layout.count()
    }

    /// The size of the tensor's elements, once they are computed.
    pub fn bytes(&self) -> usize {
        self.count() * self.dtype().width()
    }

    /// How many expressions describe the tensor, at most: a shared one counts each time that it is used.
    pub fn expression_size(&self) -> usize {
        self.expr.size
    }

    /// The bytes of the largest tensor on the way to this one, itself included. A view of a part of
    /// an expression is taken to need as small a part of its inputs.
    pub fn largest_value(&self) -> usize {
        let computed = self.in_whole_cores().unwrap_or(self.count());
        let parts = crate::layout::count(&self.expr.shape) / computed.max(1);
        self.bytes().max(self.expr.largest_input / parts.max(1))
    }

    /// Whether any source of the tensor can be read only once, as a pipe can.
    pub fn reads_stream(&self) -> bool {
        self.expr.reads_stream
    }

    /// The value that every element has, if that is known without computing.
    pub fn as_constant(&self) -> Option<Scalar> {
        match &self.expr.term {
            Term::Op(Op::Constant(bits)) => Some(Scalar::read(self.dtype(), bits)),
            _ => None,
        }
    }

    /// The source that this is a view of, if it is one.
    pub fn source(&self) -> Option<&Source> {
        match &self.expr.term {
            Term::Op(Op::Source(source)) => Some(source),
            _ => None,
        }
    }

    /// Whether two tensors are views of one expression, whatever their layouts.
    pub fn is_view_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.expr, &other.expr)
    }

    /// Another view of the same elements. `layout` must be derived from this tensor's own.
    pub fn with_layout(&self, layout: Layout) -> Self {
        Self {
            expr: self.expr.clone(),
            layout,
        }
    }

    /// A view with axis `order[i]` as axis `i`.
    pub fn permuted(&self, order: &[usize]) -> Self {
        self.with_layout(self.layout.permuted(order))
    }

    /// A view with only a range of one axis, which must lie within it.
    pub fn narrowed(&self, axis: usize, range: Range<usize>) -> Self {
        self.with_layout(self.layout.narrowed(axis, range))
    }

    /// `np.broadcast_to`, as a view. Fails if the shapes do not fit.
    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        Ok(self.with_layout(self.layout.broadcast(shape)?))
    }

    /// The same values with a row-major layout, on which any shape can be laid.
    pub fn contiguous(&self) -> Self {
        Self::of_term(
            Term::Identity,
            self.dtype(),
            self.shape(),
            vec![self.clone()],
        )
    }

    /// The same row-major values in a shape that holds as many.
    pub fn reshaped(&self, shape: &[usize]) -> Self {
        match self.layout.reshaped(shape) {
            Some(layout) => self.with_layout(layout),
            None => self.contiguous().with_layout(Layout::contiguous(shape)),
        }
    }

    /// The same row-major values in the shape that they are computed in. For a reader that cares
    /// only for their order, boxes of that shape suit the inputs best.
    pub fn unreshaped(&self) -> Self {
        let mut tensor = self;
        loop {
            let whole = Layout::contiguous(&tensor.expr.shape);
            if !tensor.layout.is_contiguous() || tensor.count() != whole.count() {
                return tensor.clone();
            }
            match tensor.expr.term {
                Term::Identity => tensor = &tensor.expr.inputs[0],
                _ => return tensor.with_layout(whole),
            }
        }
    }
}

impl Drop for Expr {
    /// Takes a long chain apart link by link, where the usual way would recurse down all of it.
    fn drop(&mut self) {
        let mut orphans = std::mem::take(&mut self.inputs);
        while let Some(tensor) = orphans.pop() {
            if let Some(mut expr) = Arc::into_inner(tensor.expr) {
                orphans.append(&mut expr.inputs);
            }
        }
    }
}
