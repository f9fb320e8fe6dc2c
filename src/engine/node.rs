//! Tensors that are computed on demand, a box at a time.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::tensor::Source;
use super::{Access, Engine, Tensor, Workspace};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel;
use crate::layout::{Dims, Layout, Region, count};

/// Computing this many bytes for nothing costs about as much as one more request to a node.
const REQUEST_COST: usize = 2 << 10;

pub trait Node: Send + Sync + 'static {
    /// Writes the elements of `region`, which is never empty, to `out` in row-major order.
    ///
    /// `inputs` are those of the recipe, and each may be read only as its `Access` promised. No
    /// read of an input may be larger than `region`, or than that input's `room`.
    fn fill(
        &self,
        inputs: &[Tensor],
        region: &Region,
        out: &mut [u8],
        work: &Workspace,
    ) -> Result<()>;
}

/// What the engine must know of a node to keep it within the budget and to ask for boxes that suit
/// it.
#[derive(Clone)]
pub struct Recipe {
    dtype: DType,
    shape: Dims,
    inputs: Vec<(Tensor, Access)>,
    /// Which inputs have the node's own axes, and so lend it their grain.
    aligned: Vec<usize>,
    grain: Dims,
    buffers: usize,
    widest: usize,
    cost: usize,
    sequential: bool,
    twin: Option<Tensor>,
}

impl Recipe {
    /// The shape must have passed `check_shape`.
    pub fn new(dtype: DType, shape: &[usize]) -> Self {
        Self {
            dtype,
            shape: Dims::from_slice(shape),
            inputs: Vec::new(),
            aligned: Vec::new(),
            grain: smallvec![1; shape.len()],
            buffers: 0,
            widest: dtype.width(),
            cost: 1,
            sequential: false,
            twin: None,
        }
    }

    pub fn input(mut self, tensor: Tensor, access: Access) -> Self {
        self.inputs.push((tensor, access));
        self
    }

    /// An input with the node's own axes, from which each fill reads a matching box.
    pub fn aligned_input(mut self, tensor: Tensor) -> Self {
        self.aligned.push(self.inputs.len());
        self.input(tensor, Access::InOrder)
    }

    /// Boxes should be at least this long on each axis.
    pub fn grain(mut self, grain: &[usize]) -> Self {
        for ((own, &wanted), &len) in self.grain.iter_mut().zip(grain).zip(&self.shape) {
            *own = wanted.min(len).max(*own);
        }
        self
    }

    /// A fill holds this many buffers at once, none with more than `widest` bytes for each element
    /// asked for.
    pub fn buffers(self, buffers: usize, widest: usize) -> Self {
        Self {
            buffers,
            widest: self.widest.max(widest),
            ..self
        }
    }

    /// Each element takes this many of the input to compute.
    pub fn cost(self, cost: usize) -> Self {
        Self {
            cost: cost.max(1),
            ..self
        }
    }

    /// The node must be asked for ascending runs of its row-major order, each once. Runs may be
    /// skipped.
    pub fn sequential(self) -> Self {
        Self {
            sequential: true,
            ..self
        }
    }

    /// A dense tensor with this node's values, for readers that cannot follow its order or its
    /// grain.
    pub fn twin(self, twin: Option<Tensor>) -> Self {
        Self { twin, ..self }
    }

    pub fn build(self, engine: &Engine, node: impl Node) -> Tensor {
        self.build_shared(engine, Arc::new(node))
    }

    /// The same node over the twins of its inputs. Only a node that reads matching boxes follows a
    /// twin's grain.
    fn on_twins(&self) -> Option<Self> {
        if self.sequential
            || self
                .aligned
                .iter()
                .all(|&number| self.inputs[number].0.twin().is_none())
        {
            return None;
        }
        let mut inputs = self.inputs.clone();
        for &number in &self.aligned {
            let (tensor, _) = &mut inputs[number];
            *tensor = tensor.twin().unwrap_or(tensor.clone());
        }
        inputs
            .iter()
            .all(|(tensor, _)| !tensor.is_sequential())
            .then(|| Self {
                inputs,
                ..self.clone()
            })
    }

    fn build_shared(mut self, engine: &Engine, node: Arc<dyn Node>) -> Tensor {
        let twin = self
            .twin
            .take()
            .or_else(|| Some(self.on_twins()?.build_shared(engine, node.clone())));
        let inputs: Vec<_> = self
            .inputs
            .drain(..)
            .map(|(tensor, access)| tensor.accessible(engine, access))
            .collect();
        // Only now is an input's grain known: a spill has another than the stream that filled it.
        for number in std::mem::take(&mut self.aligned) {
            self = self.grain(&inputs[number].grain());
        }
        let most = |measure: fn(&Tensor) -> usize| inputs.iter().map(measure).max().unwrap_or(1);
        let computed = Computed {
            node,
            twin,
            width: self.dtype.width(),
            // One more buffer serves the views of this node.
            buffers: most(Tensor::buffers) + self.buffers + 1,
            widest: most(Tensor::widest).max(self.widest),
            cost: most(Tensor::cost).saturating_mul(self.cost),
            sequential: self.sequential || inputs.iter().any(Tensor::is_sequential),
            grain: self.grain,
            shape: self.shape,
            inputs,
        };
        Tensor::new(
            self.dtype,
            Layout::contiguous(&computed.shape),
            Source::Computed(computed),
        )
    }
}

pub struct Computed {
    node: Arc<dyn Node>,
    pub twin: Option<Tensor>,
    width: usize,
    pub shape: Dims,
    pub inputs: Vec<Tensor>,
    pub grain: Dims,
    pub buffers: usize,
    pub widest: usize,
    pub cost: usize,
    pub sequential: bool,
}

impl Computed {
    /// Serves any view of the node, by computing a box around the elements and copying them out of
    /// it.
    pub fn fetch(
        &self,
        from: &Layout,
        dst: &mut [u8],
        to: &Layout,
        work: &Workspace,
    ) -> Result<()> {
        let (width, bytes) = (self.width, from.count() * self.width);
        if from.is_contiguous() && to.is_contiguous() {
            let mut out = &mut dst[to.span().start * width..][..bytes];
            return Region::covering(&self.shape, from.span()).try_for_each(|region| {
                let part = out
                    .split_off_mut(..region.count() * width)
                    .unwrap_or_default();
                self.node.fill(&self.inputs, &region, part, work)
            });
        }
        if from.is_contiguous() {
            let (mut dense, layout) = (work.buffer(bytes), Layout::contiguous(from.shape()));
            self.fetch(from, &mut dense, &layout, work)?;
            kernel::copy(width, &dense, &layout, dst, to);
            return Ok(());
        }
        let (region, within) = from.bounding_box(&self.shape);
        let axis = if region.count() > work.limit / self.widest {
            from.outermost_axis()
        } else {
            self.wasteful_axis(from, &region, &within)
        };
        if let Some(axis) = axis {
            let mut halves = from.halves(axis).into_iter().zip(to.halves(axis));
            return halves.try_for_each(|(from, to)| self.fetch(&from, dst, &to, work));
        }
        if within.is_contiguous() && to.is_contiguous() && count(&region.shape) == from.count() {
            return self.node.fill(
                &self.inputs,
                &region,
                &mut dst[to.span().start * width..][..bytes],
                work,
            );
        }
        let mut dense = work.buffer(region.count() * width);
        self.node.fill(&self.inputs, &region, &mut dense, work)?;
        kernel::copy(width, &dense, &within, dst, to);
        Ok(())
    }

    /// The axis on which to halve a request, if its box holds too much that is not wanted.
    fn wasteful_axis(&self, from: &Layout, region: &Region, within: &Layout) -> Option<usize> {
        // Rows that are skipped well within the grain get read anyway.
        let dense = Layout::contiguous(&self.shape);
        let free_step = |(len, stride): (usize, isize)| {
            let (unit, &grain) = dense
                .strides()
                .iter()
                .zip(&self.grain)
                .find(|&(&unit, _)| unit <= stride.abs())?;
            Some((stride.abs() / unit) as usize)
                .filter(|&step| len > 1 && step > 1 && 4 * step <= grain)
        };
        let (needed, steps) = (
            within.ascending(),
            from.axes().map(free_step).collect::<SmallVec<[_; 6]>>(),
        );
        let anyway = steps
            .iter()
            .flatten()
            .fold(needed.count(), |count, &step| count.saturating_mul(step));
        if region.count().saturating_sub(anyway) * self.width / needed.runs().1.len()
            <= REQUEST_COST
        {
            return None;
        }
        let leads_anywhere = |axis: usize| from.shape()[axis] > 1 && from.strides()[axis] != 0;
        from.storage_order()
            .into_iter()
            .find(|&axis| steps[axis].is_none() && leads_anywhere(axis))
    }
}
