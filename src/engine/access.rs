//! The two rules that decide when a tensor spills, to memory or to a temporary file:
//!
//! 1. a step looks further back into a stream than a window can hold;
//! 2. a consumer that must go in order meets a source that is badly out of order.

use super::tensor::Source;
use super::tiling::{BLOCK_BYTES, SPILL_COST, Sizing, is_run, rereads};
use super::window::Window;
use super::{Engine, Tensor, Workspace};
use crate::layout::{Dims, Layout, Tiles, count, inverse_permutation};

/// How a node reads an input, given that the node itself is asked for ascending runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// In ascending runs too, each once.
    InOrder,
    /// Ascending on the axes before this one, and freely on the rest.
    FreeFrom(usize),
    /// In any order, any number of times.
    Random,
}

impl Tensor {
    /// The same values, readable in that way.
    pub fn accessible(&self, engine: &Engine, access: Access) -> Self {
        if !self.is_sequential()
            || self.count() == 0
            || (access == Access::InOrder && self.layout().is_contiguous())
        {
            return self.clone();
        }
        let windowed = match access {
            Access::InOrder => self.windowed(engine, self.rank()),
            Access::FreeFrom(axis) => self.windowed(engine, axis),
            Access::Random => None,
        };
        windowed.unwrap_or_else(|| self.spilled_as_it_arrives(engine))
    }

    /// For a reader that picks its method by its input: this tensor if it can stream, and else its
    /// spill.
    pub fn settled(&self, engine: &Engine, access: Access) -> Self {
        Some(self.accessible(engine, access))
            .filter(|tensor| !tensor.is_sequential())
            .unwrap_or_else(|| self.clone())
    }

    /// All of the source that this view spans, and the view's layout over that.
    fn spanned(&self) -> (Self, Layout) {
        let span = self.layout().span();
        let start = span.start as isize;
        (
            self.with_layout(Layout::contiguous(&[span.len()]).shifted(start)),
            self.layout().shifted(-start),
        )
    }

    pub(super) fn windowed(&self, engine: &Engine, free_from: usize) -> Option<Self> {
        let (upstream, layout) = self.spanned();
        let window = Window::new(engine, upstream, layout.look_back(free_from))?;
        Some(self.with_source(layout, Source::Window(window)))
    }

    /// Keeps only the elements that the view shows, unless it shows some twice.
    fn spilled_as_it_arrives(&self, engine: &Engine) -> Self {
        let ascending = self.layout().ascending();
        if ascending.look_back(self.rank()) > 0 {
            let (upstream, layout) = self.spanned();
            return upstream.spilled(engine).with_layout(layout);
        }
        let order = self.layout().storage_order();
        let sorted = self.layout().permuted(&order);
        let dense = Layout::contiguous(ascending.shape());
        let axes = dense
            .strides()
            .iter()
            .zip(sorted.axes())
            .map(|(&stride, (len, old))| (len, if old == 0 { 0 } else { stride }));
        let layout = Layout::from_axes(0, axes)
            .flipped(&sorted.reversed_axes())
            .permuted(&inverse_permutation(&order));
        self.with_layout(ascending)
            .spilled(engine)
            .with_layout(layout)
    }

    /// A row-major copy, made when it is first needed.
    pub fn spilled(&self, engine: &Engine) -> Self {
        Self::deferred(
            engine,
            "spill",
            (self.dtype(), self.shape()),
            self.clone(),
            |engine, tensor, scratch| tensor.write_dense(engine, "spilling", scratch),
        )
    }

    /// The same values, fit to be read in ascending runs of up to `elements`.
    pub fn in_bands(&self, engine: &Engine, elements: usize) -> Self {
        let tensor = self.accessible(engine, Access::InOrder);
        if tensor.is_sequential() || tensor.count() <= elements {
            return tensor;
        }
        let in_bands = rereads(&tensor.grain(), &Tiles::band_shape(self.shape(), elements));
        let direct = tensor.unreshaped();
        let by_tiles = self
            .unreshaped()
            .cheaper_twin(engine, &direct)
            .unwrap_or(direct);
        if in_bands <= SPILL_COST * by_tiles.rereads_by_position(engine) {
            return tensor;
        }
        // A twin may already read from a spill.
        let grain = by_tiles.grain();
        let suits_bands = is_run(by_tiles.shape(), &grain) && count(&grain) <= elements;
        if suits_bands {
            by_tiles
        } else {
            by_tiles.spilled(engine)
        }
        .reshaped(engine, self.shape())
    }

    /// How many elements to read at a time from a box of this shape: `usual`, unless the grain
    /// calls for more.
    pub fn read_length(&self, shape: &[usize], usual: usize, work: &Workspace) -> usize {
        let grain: Dims = self
            .grain()
            .iter()
            .zip(shape)
            .map(|(&wanted, &len)| wanted.min(len))
            .collect();
        Sizing {
            shape,
            grain: &grain,
            width: self.dtype().width(),
            usual,
            most: self.room(work),
        }
        .band()
    }

    /// For a pass that holds `buffers` of its own.
    pub(super) fn sizing<'a>(
        &'a self,
        engine: &Engine,
        grain: &'a [usize],
        buffers: usize,
    ) -> Sizing<'a> {
        let most = (engine.budget.buffer_limit(self.buffers() + buffers) / self.widest()).max(1);
        let usual = (BLOCK_BYTES / self.dtype().width().max(self.widest() / 4) / self.cost())
            .clamp(1, most);
        Sizing {
            shape: self.shape(),
            grain,
            width: self.dtype().width(),
            usual,
            most,
        }
    }
}
