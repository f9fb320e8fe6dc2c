//! The tensor: a dtype, and a layout over a shared source of elements.

use std::sync::Arc;

use super::deferred::Deferred;
use super::executor::Phase;
use super::node::Computed;
use super::packed::packed;
use super::window::Window;
use super::{Declared, Engine, Storage, Workspace, tiling};
use crate::dtype::{ByteOrder, DType, Scalar};
use crate::error::Result;
use crate::kernel;
use crate::layout::{Dims, Layout, Region, Tiles, count};
use crate::phrases::size;

#[derive(Clone)]
pub struct Tensor {
    dtype: DType,
    layout: Layout,
    source: Arc<Source>,
    /// Set while the source holds bytes as some file had them, rather than as we compute on them.
    foreign: Option<ByteOrder>,
}

pub(super) enum Source {
    Stored(Storage),
    Deferred(Deferred),
    Computed(Computed),
    Window(Window),
}

/// Something in a plan that holds data.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stage {
    identity: usize,
    pub description: String,
    pub(super) bytes_on_disk: usize,
}

impl Tensor {
    pub(super) fn new(dtype: DType, layout: Layout, source: Source) -> Self {
        Self {
            dtype,
            layout,
            source: Arc::new(source),
            foreign: None,
        }
    }

    /// Row-major elements that we wrote ourselves.
    pub fn dense(dtype: DType, shape: &[usize], storage: Storage) -> Self {
        Self::new(dtype, Layout::contiguous(shape), Source::Stored(storage))
    }

    /// Elements of a file, read where they lie.
    pub fn declared(engine: &Engine, declared: Declared, storage: &Storage) -> Result<Self> {
        declared.check_size(engine, storage.len())?;
        // An empty tensor is never fetched, and its header alone is not worth a pass.
        storage
            .checksum()
            .inspect(|checksum| checksum.guard(declared.bytes().max(1)));
        let source = Source::Stored(storage.part(0..declared.bytes()));
        Ok(Self::new(declared.dtype, declared.layout, source).decoded(declared.order))
    }

    pub fn scalar(dtype: DType, value: Scalar) -> Self {
        Self::dense(dtype, &[], Storage::small(value.to_bytes(dtype)))
    }

    pub(super) fn decoded(self, order: ByteOrder) -> Self {
        let differs =
            self.dtype == DType::Bool || (order == ByteOrder::Big && self.dtype.width() > 1);
        Self {
            foreign: differs.then_some(order),
            ..self
        }
    }

    /// For writing to a file of that byte order. The tensor must be one that we computed or stored
    /// ourselves.
    pub fn with_bytes_in(&self, order: ByteOrder) -> Self {
        self.clone().decoded(order)
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    pub fn count(&self) -> usize {
        self.layout.count()
    }

    pub fn bytes(&self) -> usize {
        self.count() * self.dtype.width()
    }

    /// Another view of the same elements. `layout` must be derived from this tensor's own.
    pub fn with_layout(&self, layout: Layout) -> Self {
        Self {
            layout,
            ..self.clone()
        }
    }

    pub(super) fn with_source(&self, layout: Layout, source: Source) -> Self {
        Self::new(self.dtype, layout, source)
    }

    pub fn is_view_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.source, &other.source)
    }

    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        Ok(self.with_layout(self.layout.broadcast(shape)?))
    }

    /// `shape` must hold as many elements.
    pub fn reshaped(&self, engine: &Engine, shape: &[usize]) -> Self {
        match self.layout.reshaped(shape) {
            Some(layout) => self.with_layout(layout),
            None => packed(engine, self).with_layout(Layout::contiguous(shape)),
        }
    }

    /// The same row-major values in the shape that they are computed in, whose boxes suit the
    /// source best.
    pub fn unreshaped(&self) -> Self {
        match &*self.source {
            Source::Computed(computed)
                if self.layout.is_contiguous() && self.count() == count(&computed.shape) =>
            {
                self.with_layout(Layout::contiguous(&computed.shape))
            }
            _ => self.clone(),
        }
    }

    /// Whether the elements can only be had once, in the source's order.
    pub fn is_sequential(&self) -> bool {
        match &*self.source {
            Source::Stored(_) | Source::Deferred(_) => false,
            Source::Computed(computed) => computed.sequential,
            Source::Window(_) => true,
        }
    }

    /// When a job must read its part.
    pub fn phase(&self) -> Phase {
        if self.is_sequential() {
            Phase::InOrder
        } else {
            Phase::Parallel
        }
    }

    /// The same values by a way that costs a pass more, but can then be read in any order and in
    /// smaller boxes.
    pub fn twin(&self) -> Option<Self> {
        let Source::Computed(computed) = &*self.source else {
            return None;
        };
        Some(computed.twin.as_ref()?.with_layout(self.layout.clone()))
    }

    fn measure(&self, of_node: fn(&Computed) -> usize, of_storage: usize) -> usize {
        match &*self.source {
            Source::Stored(_) | Source::Deferred(_) => of_storage,
            Source::Computed(computed) => of_node(computed),
            Source::Window(window) => window.upstream.measure(of_node, of_storage),
        }
    }

    /// The most buffers that a read holds at once.
    pub fn buffers(&self) -> usize {
        self.measure(|computed| computed.buffers, 1) + usize::from(self.foreign.is_some())
    }

    /// The most bytes that any of those buffers needs for each element read.
    pub fn widest(&self) -> usize {
        self.measure(|computed| computed.widest, self.dtype.width())
    }

    /// How many stored elements go into one of these.
    pub(super) fn cost(&self) -> usize {
        self.measure(|computed| computed.cost, 1)
    }

    /// The most elements that one read may ask for.
    pub fn room(&self, work: &Workspace) -> usize {
        (work.limit / self.widest()).max(1)
    }

    /// How long a box should be on each axis to be read efficiently.
    pub fn grain(&self) -> Dims {
        // Single bytes make do with half the run, or their blocks would outgrow the cache.
        let of_runs = |bytes: usize| {
            tiling::grain_through(&self.layout, [(1, bytes / self.dtype.width().max(2))])
        };
        match &*self.source {
            Source::Stored(storage) => {
                of_runs(storage.efficient_run(!self.layout.merged().storage_order().is_sorted()))
            }
            Source::Deferred(deferred) => of_runs(deferred.efficient_run),
            Source::Window(_) => of_runs(0),
            Source::Computed(computed) => {
                let dense = Layout::contiguous(&computed.shape);
                let steps = dense.strides().iter().map(|stride| stride.unsigned_abs());
                tiling::grain_through(&self.layout, steps.zip(computed.grain.iter().copied()))
            }
        }
    }

    /// The order of the axes in which a row-major walk reads best.
    pub fn reading_order(&self) -> Dims {
        let (mut order, grain) = (self.layout.storage_order(), self.grain());
        order.sort_by_key(|&axis| grain[axis] > 1);
        order
    }

    fn inputs(&self) -> Vec<Self> {
        match &*self.source {
            Source::Stored(_) => Vec::new(),
            Source::Deferred(deferred) => deferred.input().into_iter().collect(),
            Source::Computed(computed) => computed.inputs.clone(),
            Source::Window(window) => vec![window.upstream.clone()],
        }
    }

    /// Runs the passes that must come before any read.
    pub fn prepare(&self, engine: &Engine) -> Result<()> {
        match &*self.source {
            Source::Deferred(deferred) => deferred.run(engine),
            _ => self
                .inputs()
                .iter()
                .try_for_each(|input| input.prepare(engine)),
        }
    }

    /// The spills and windows behind this tensor, in the order in which they fill.
    pub fn stages(&self, engine: &Engine) -> Vec<Stage> {
        let mut stages: Vec<_> = self
            .inputs()
            .iter()
            .flat_map(|input| input.stages(engine))
            .collect();
        let (description, bytes_on_disk) = match &*self.source {
            Source::Deferred(deferred) => {
                (deferred.describe(engine), deferred.bytes_on_disk(engine))
            }
            Source::Window(window) => (format!("window of {}", size(window.bytes())), 0),
            Source::Stored(_) | Source::Computed(_) => return stages,
        };
        stages.push(Stage {
            identity: Arc::as_ptr(&self.source).addr(),
            description,
            bytes_on_disk,
        });
        stages
    }

    pub(super) fn storage(&self) -> Option<&Storage> {
        match &*self.source {
            Source::Stored(storage) => Some(storage),
            Source::Deferred(deferred) => deferred.storage(),
            Source::Computed(_) | Source::Window(_) => None,
        }
    }

    fn fetch(&self, from: &Layout, dst: &mut [u8], to: &Layout, work: &Workspace) -> Result<()> {
        match &*self.source {
            _ if from.count() == 0 => Ok(()),
            Source::Computed(computed) => computed.fetch(from, dst, to, work),
            Source::Window(window) => window.fetch(from, dst, to, work),
            Source::Stored(_) | Source::Deferred(_) => self
                .storage()
                .expect("a tensor is prepared before it is read")
                .fetch(self.dtype.width(), from, dst, to, work),
        }
    }

    pub(super) fn decode(&self, elements: &mut [u8]) {
        match self.foreign {
            None => {}
            Some(_) if self.dtype == DType::Bool => kernel::normalize_bools(elements),
            Some(_) => kernel::swap_bytes(self.dtype.component().width(), elements),
        }
    }

    /// Fills `out` with a box, in row-major order.
    pub fn read(&self, region: &Region, out: &mut [u8], work: &Workspace) -> Result<()> {
        self.fetch(
            &self.layout.region(region),
            out,
            &Layout::contiguous(&region.shape),
            work,
        )?;
        self.decode(out);
        Ok(())
    }

    /// Writes a box through a view of `dst`.
    pub fn read_into(
        &self,
        region: &Region,
        dst: &mut [u8],
        to: &Layout,
        work: &Workspace,
    ) -> Result<()> {
        if self.foreign.is_none() {
            return self.fetch(&self.layout.region(region), dst, to, work);
        }
        let mut dense = work.buffer(region.count() * self.dtype.width());
        self.read(region, &mut dense, work)?;
        kernel::copy(
            self.dtype.width(),
            &dense,
            &Layout::contiguous(&region.shape),
            dst,
            to,
        );
        Ok(())
    }

    /// Fills `out`, which may be of any length, with the elements from a row-major position on.
    pub fn read_flat(&self, start: usize, mut out: &mut [u8], work: &Workspace) -> Result<()> {
        let (width, merged) = (self.dtype.width(), self.with_layout(self.layout.merged()));
        for run in Region::covering(merged.shape(), start..start + out.len() / width) {
            for region in Tiles::bands(run, self.room(work)).iter() {
                merged.read(
                    &region,
                    out.split_off_mut(..region.count() * width)
                        .unwrap_or_default(),
                    work,
                )?;
            }
        }
        Ok(())
    }
}
