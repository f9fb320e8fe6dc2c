//! Consuming tensors in row-major order.

use std::ops::Range;

use super::executor::{self, Flow, Phase};
use super::tiling::BLOCK_BYTES;
use super::{Engine, Tensor, Workspace};
use crate::dtype::Scalar;
use crate::error::Result;
use crate::os::{Buffer, HUGE_PAGE};

/// A run of row-major positions, and the elements that each tensor of a pass has there.
pub struct Block<'a> {
    pub flat: Range<usize>,
    pub data: &'a [Buffer],
}

/// A walk over tensors of one shape in row-major order.
pub struct Pass<'a> {
    engine: &'a Engine,
    label: Option<&'static str>,
    tensors: Vec<Tensor>,
    spare: usize,
    multiple: usize,
    for_pipe: bool,
}

struct Worker<'a, S> {
    work: Workspace<'a>,
    data: Vec<Buffer>,
    state: S,
}

impl<'a> Pass<'a> {
    /// A pass with a label may show progress.
    pub fn new(engine: &'a Engine, label: Option<&'static str>, tensors: &[&Tensor]) -> Self {
        let ordered = |tensor: &&Tensor| {
            let limit = engine
                .budget
                .buffer_limit(tensor.buffers() + tensors.len() + 1);
            tensor.in_bands(engine, (limit / tensor.widest()).max(1))
        };
        Self {
            engine,
            label,
            tensors: tensors.iter().map(ordered).collect(),
            spare: 0,
            multiple: 1,
            for_pipe: false,
        }
    }

    /// Each worker needs this many bytes of its own for each element of a block.
    pub fn with_spare(self, spare: usize) -> Self {
        Self { spare, ..self }
    }

    /// Blocks begin at multiples of this.
    pub fn in_multiples_of(self, multiple: usize) -> Self {
        Self { multiple, ..self }
    }

    /// Blocks will go to `Buffer::give_to`.
    pub fn for_pipe(self) -> Self {
        Self {
            for_pipe: true,
            ..self
        }
    }

    /// The tensors as they will be read, spills included.
    pub fn tensors(&self) -> &[Tensor] {
        &self.tensors
    }

    /// Gives each block to `work`, in parallel, and then to `commit`, in order. A worker keeps its
    /// `S` throughout.
    pub fn run<S: Default>(
        self,
        work: impl Fn(&mut S, &Block) -> Result<()> + Sync,
        mut commit: impl FnMut(&mut S, &Block) -> Result<Flow> + Send,
    ) -> Result<()> {
        let (engine, tensors) = (self.engine, self.tensors.as_slice());
        let total = tensors[0].count();
        if total == 0 {
            return Ok(());
        }
        tensors
            .iter()
            .try_for_each(|tensor| tensor.prepare(engine))?;
        let buffers = tensors.iter().map(Tensor::buffers).max().unwrap_or(0) + tensors.len() + 1;
        let limit = engine.budget.buffer_limit(buffers);
        let usual_bytes = if self.for_pipe {
            HUGE_PAGE
        } else {
            BLOCK_BYTES
        };
        let band = |tensor: &Tensor| {
            let grain = tensor.grain();
            let mut sizing = tensor.sizing(engine, &grain, buffers - tensor.buffers());
            let usual = sizing.usual * (usual_bytes / BLOCK_BYTES) / tensors.len();
            sizing.usual = usual.clamp(1, usual_bytes / self.spare.max(1));
            sizing.band()
        };
        let widest = tensors
            .iter()
            .map(Tensor::widest)
            .fold(self.spare, usize::max);
        let length = tensors
            .iter()
            .map(band)
            .max()
            .unwrap_or(1)
            .min(limit / widest);
        let length = (length / self.multiple).max(1) * self.multiple;
        let block_bytes = length * tensors[0].dtype().width();
        let fills_huge_pages = length < total
            && block_bytes > HUGE_PAGE / 2
            && block_bytes.next_multiple_of(HUGE_PAGE) <= limit;
        let new_buffer = if self.for_pipe && fills_huge_pages {
            Buffer::disposable
        } else {
            Buffer::default
        };
        let progress = engine.progress(self.label, Some(tensors[0].bytes()));
        let step = |worker: &mut Worker<S>, flat: &Range<usize>, phase: Phase| {
            for (tensor, data) in tensors
                .iter()
                .zip(&mut worker.data)
                .filter(|(tensor, _)| tensor.phase() == phase)
            {
                data.reset(flat.len() * tensor.dtype().width());
                tensor.read_flat(flat.start, data, &worker.work)?;
            }
            match phase {
                Phase::InOrder => Ok(()),
                Phase::Parallel => work(
                    &mut worker.state,
                    &Block {
                        flat: flat.clone(),
                        data: &worker.data,
                    },
                ),
            }
        };
        executor::run_each(
            engine.budget.threads.min(total.div_ceil(length)),
            || Worker {
                work: Workspace::new(engine, buffers),
                data: tensors.iter().map(|_| new_buffer()).collect(),
                state: S::default(),
            },
            (0..total)
                .step_by(length)
                .map(|start| start..total.min(start + length)),
            step,
            Some(&mut |worker: &mut Worker<S>, flat: &Range<usize>| {
                progress.advance(flat.len() * tensors[0].dtype().width());
                commit(
                    &mut worker.state,
                    &Block {
                        flat: flat.clone(),
                        data: &worker.data,
                    },
                )
            }),
        )
    }

    /// Gives each block to `visit`, in order.
    pub fn for_each(self, mut visit: impl FnMut(&Block) -> Result<()> + Send) -> Result<()> {
        self.run(
            |_: &mut (), _| Ok(()),
            |_, block| visit(block).map(Flow::Continue),
        )
    }

    /// Sums up each block in parallel, and gives the summaries to `merge` in order.
    pub fn summarize<T>(
        self,
        summary: impl Fn(&Block) -> T + Sync,
        mut merge: impl FnMut(T) -> Flow + Send,
    ) -> Result<()> {
        let work = |slot: &mut Option<T>, block: &Block| {
            *slot = Some(summary(block));
            Ok(())
        };
        self.run(work, |slot, _| {
            Ok(slot.take().map_or(Flow::Continue(()), &mut merge))
        })
    }
}

impl Tensor {
    /// Every value, of a tensor that the caller knows to be small.
    pub fn scalars(&self, engine: &Engine) -> Result<Vec<Scalar>> {
        let (dtype, mut scalars) = (self.dtype(), Vec::new());
        Pass::new(engine, None, &[self]).for_each(|block| {
            scalars.extend(
                block.data[0]
                    .chunks_exact(dtype.width())
                    .map(|bytes| Scalar::read(dtype, bytes)),
            );
            Ok(())
        })?;
        Ok(scalars)
    }
}
