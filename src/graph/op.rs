//! The primitive operations, and the facts that each states about itself.
//!
//! Every input of an operation has the rank of its output (but for views and bundles), so what a
//! box of the output needs can be said axis by axis. Operations come to the planner as nothing but
//! these facts; their loops are in `exec/operators`.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::bounds::IndexBounds;
use super::membership::Membership;
use super::program::{Bits, Program};
use super::reach::{Reach, Steps};
use super::recording::Recording;
use super::source::{Chunked, Source};
use crate::dtype::DType;
use crate::kernel::core::CoreKernel;
use crate::kernel::keyed::KeyedFold;
use crate::kernel::reduction::Reduction;
use crate::kernel::scan::Running;
use crate::kernel::sort::{Order, OrderKernel, search};
use crate::layout::{Dims, Layout, count};

/// A primitive operation. Two that are equal give equal values for equal inputs, so lowering may merge
/// them.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Op {
    Source(Source),
    /// A source that is decoded, and so can be fused or stored as any computed value can.
    Chunks(Arc<Chunked>),
    /// One value everywhere.
    Constant(Bits),
    /// A list in which each element is a function of its position.
    Generate(Generator),
    /// The elements at these row-major positions of the input.
    View(Layout),
    /// A function of the elements that the inputs have at each position.
    Map(Arc<Program>),
    /// A function of the elements that the inputs have around each position.
    Neighbourhood(Arc<Neighbourhood>),
    /// The input, with zeros on one side of a diagonal of its last two axes.
    Triangle {
        kept: TriangleSide,
        diagonal: i64,
    },
    /// The input, of which every box that is computed also goes into a recording.
    Record(Arc<Recording>),
    /// The inputs one after the other. `ends` says where each ends on the axis.
    Join {
        axis: usize,
        ends: Arc<[usize]>,
    },
    /// The first input, with the second in place of the elements on a lattice.
    Assign {
        lattice: Arc<[Steps]>,
    },
    /// Running totals. With a `spacing`, a second input holds the totals after every so many rows.
    Scan {
        running: Running,
        axis: usize,
        spacing: Option<usize>,
    },
    /// Leaves the axis with length 1.
    Reduce {
        reduction: Reduction,
        axis: usize,
    },
    /// Folds the slabs of the first input into groups, which take the place of the axis. The second
    /// input is a list with an `int64` key for each slab.
    Keyed {
        fold: KeyedFold,
        axis: usize,
        membership: Arc<Membership>,
    },
    /// The bytes of the results of several folds, which one walk over all the inputs feeds. The inputs
    /// have one shape. A bundle is never fused.
    Bundle(Arc<[Folding]>),
    /// The bytes of a list after the first `skipped`, as a list of another dtype. `widths` are those
    /// of the input's elements and of the result's.
    Recast {
        skipped: usize,
        widths: [usize; 2],
    },
    /// A kernel on whole lanes or matrices, which are the last one or two axes of each input and of
    /// the result. All have the same axes before those.
    Batched(Arc<dyn CoreKernel>),
    /// Where each element of the second input belongs in the first. Both have rank 1. If the second
    /// is known to ascend, there are bounds for the places.
    Search {
        side: search::Side,
        ascending: Option<Arc<IndexBounds>>,
    },
    /// Picks whole slabs of the first input by the list of `int64` indices that is the second.
    Take {
        axis: usize,
        bounds: Arc<IndexBounds>,
    },
    /// Picks from each lane of the first input by an `int64` index for each element.
    TakeAlong {
        axis: usize,
    },
    /// The first input, with the slabs of the second at the places in the ascending `int64` list
    /// that is the third. `entries` says which of the list lie in each zone of the axis.
    Scatter {
        axis: usize,
        entries: Arc<IndexBounds>,
    },
    /// What a list of bools selects. The second input has the length of the result before each
    /// [`MASK_ZONE`] of them, and the bounds say where each part of the result comes from.
    Compress {
        selected: Selected,
        elements: Arc<IndexBounds>,
        zones: Arc<IndexBounds>,
    },
    /// Matrix products over the last two axes. `depth` is the length of the inner one.
    Product {
        depth: usize,
    },
}

/// A program whose arguments lie around each position. Every input is larger than the result by its
/// halo, and begins at the same corner.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Neighbourhood {
    pub program: Arc<Program>,
    /// Where each input of the program comes from.
    pub taps: Vec<Tap>,
    /// For each input of the node, how much longer than the result it is on each axis.
    pub halos: Vec<Dims>,
}

/// One argument of a neighbourhood: the element of an input that lies so far beyond each position.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Tap {
    pub input: usize,
    pub shift: Dims,
}

impl Neighbourhood {
    /// The last axis with a halo. From there on, a box is made of runs in which every tap has
    /// neighbouring elements.
    pub fn first_axis_of_runs(&self) -> usize {
        let has_halo = |&axis: &usize| self.halos.iter().any(|halo| halo[axis] > 0);
        (0..self.halos[0].len()).rfind(has_halo).unwrap_or(0)
    }

    /// The length of the runs of [`Self::first_axis_of_runs`], in a box of this shape.
    pub fn run_len(&self, shape: &[usize]) -> usize {
        count(&shape[self.first_axis_of_runs()..])
    }
}

/// One fold that a stage does, alone or in a bundle.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Folding {
    /// An [`Op::Reduce`] or an [`Op::Keyed`].
    pub op: Op,
    /// The dtypes of the values and of the result.
    pub dtypes: [DType; 2],
    /// The shapes of the values and of the result.
    pub shapes: [Dims; 2],
    /// Which of the node's inputs are the fold's. In a bundle, there is a key for each value.
    pub inputs: SmallVec<[usize; 2]>,
    /// The byte of the node at which the result begins.
    pub offset: usize,
}

impl Folding {
    /// The axis that is folded.
    pub fn axis(&self) -> usize {
        match self.op {
            Op::Reduce { axis, .. } | Op::Keyed { axis, .. } => axis,
            _ => unreachable!("{} is no fold", self.op.name()),
        }
    }

    /// The bytes that stand for one result until the last value has come.
    pub fn state_width(&self) -> usize {
        self.op.buffers(self.inputs.len(), self.dtypes[0]).1
    }

    /// Nanoseconds for each value, roughly.
    pub fn work(&self) -> f64 {
        match self.op {
            Op::Keyed { fold, axis, .. } => fold.work(count(&self.shapes[0][axis + 1..])),
            _ => self.op.work(self.dtypes[0]),
        }
    }
}

/// What each true flag of a mask adds to the result.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Selected {
    /// The element that a third input has there.
    Value,
    /// Its own index in this shape: an `int64` for each axis.
    Index(Dims),
}

impl Selected {
    /// How many elements of the result each true flag gives.
    pub fn elements(&self) -> usize {
        match self {
            Self::Value => 1,
            Self::Index(shape) => shape.len(),
        }
    }
}

/// A side of a matrix's diagonal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TriangleSide {
    Lower,
    Upper,
}

type FillFrom = dyn Fn(usize, &mut [u8]) + Send + Sync;

/// The function behind an [`Op::Generate`]. A generator equals only its own clones.
#[derive(Clone)]
pub struct Generator {
    pub name: &'static str,
    /// Nanoseconds for each element, roughly.
    pub work: f64,
    /// Writes the elements from a position on.
    pub fill: Arc<FillFrom>,
}

impl PartialEq for Generator {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.fill, &other.fill)
    }
}

impl Eq for Generator {}

impl Hash for Generator {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.fill).addr().hash(state);
    }
}

impl fmt::Debug for Generator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// Flags of a mask that are counted together. At most so many are read in vain at each end of a box.
pub const MASK_ZONE: usize = 1024;

impl Op {
    /// A view. The stride of an axis of length 1 means nothing, and must not tell equal views apart.
    pub(super) fn view(layout: &Layout) -> Self {
        let plain = |(len, stride)| (len, if len == 1 { 0 } else { stride });
        Self::View(Layout::from_axes(layout.offset(), layout.axes().map(plain)))
    }

    /// What the operation needs of its input of this number, on one of `rank` axes. Not for a view.
    pub fn reach(&self, input: usize, on: usize, rank: usize) -> Reach<'_> {
        match *self {
            Self::Join { axis, ref ends } if on == axis => {
                let first = input.checked_sub(1).map_or(0, |before| ends[before]);
                let len = ends[input] - first;
                Reach::Stepped(Steps {
                    first,
                    len,
                    step: 1,
                })
            }
            Self::Assign { ref lattice } if input == 1 => Reach::Stepped(lattice[on]),
            Self::Scan { axis, spacing, .. } if on == axis => {
                let spacing = spacing.unwrap_or(usize::MAX);
                match input {
                    0 => Reach::Prefix { spacing },
                    _ => Reach::Checkpoint { spacing },
                }
            }
            Self::Reduce { .. } | Self::Batched(_) if self.whole_axes(rank).contains(&on) => {
                Reach::Whole
            }
            Self::Search { ref ascending, .. } if input == 0 => {
                ascending.as_deref().map_or(Reach::Anywhere, Reach::Picked)
            }
            Self::Take { axis, ref bounds } if input == 0 && on == axis => Reach::Picked(bounds),
            // The list has length 1 on every other axis.
            Self::Take { axis, .. } if input == 1 && on != axis => Reach::Whole,
            Self::TakeAlong { axis } if input == 0 && on == axis => Reach::Anywhere,
            Self::Keyed {
                axis,
                ref membership,
                ..
            } if on == axis => Reach::Grouped(membership),
            Self::Keyed { .. } if input == 1 => Reach::Whole,
            Self::Bundle(_) => Reach::Whole,
            Self::Neighbourhood(ref around) => Reach::Halo(around.halos[input][on]),
            Self::Recast { skipped, widths } => Reach::Recast { skipped, widths },
            Self::Product { .. } if on == rank - 1 - input => Reach::Swept,
            Self::Scatter { axis, ref entries } if input > 0 && on == axis => {
                Reach::Bunched(entries)
            }
            Self::Scatter { .. } if input == 2 => Reach::Whole,
            Self::Compress { ref zones, .. } if input == 1 => Reach::Bunched(zones),
            Self::Compress { ref elements, .. } => Reach::Bunched(elements),
            _ => Reach::Same,
        }
    }

    /// The axes, out of `rank`, of which the operation holds all of its inputs in memory at once.
    pub fn whole_axes(&self, rank: usize) -> Range<usize> {
        match self {
            &Self::Reduce { axis, .. } => axis..axis + 1,
            Self::Batched(kernel) => rank - kernel.core_rank()..rank,
            _ => rank..rank,
        }
    }

    /// The order that the operation finds in each lane, if that is what it does. Unlike other
    /// kernels, an order can be found by merging, however long the lane is.
    pub fn order(&self) -> Option<&Order> {
        let Self::Batched(kernel) = self else {
            return None;
        };
        let kernel: &dyn Any = &**kernel;
        kernel.downcast_ref().map(|OrderKernel { order, .. }| order)
    }

    /// Whether the operation may need only a few elements of its first input, wherever they lie.
    pub fn picks_from_first(&self) -> bool {
        matches!(
            self,
            Self::Take { .. } | Self::TakeAlong { .. } | Self::Search { .. }
        )
    }

    /// The nanoseconds that the operation takes for each element, roughly, with its inputs in cache. An
    /// operation on lanes counts the elements of its input. `dtype` is that of the first input.
    pub fn work(&self, dtype: DType) -> f64 {
        let copy = dtype.width() as f64 / 32.0;
        match self {
            Self::Source(_) | Self::View(_) | Self::Join { .. } | Self::Assign { .. } => 0.0,
            Self::Constant(_) | Self::Triangle { .. } | Self::Recast { .. } | Self::Record(_) => {
                copy
            }
            Self::Keyed { fold, .. } => fold.work(usize::MAX),
            Self::Bundle(foldings) => foldings.iter().map(Folding::work).sum(),
            // The decoding is priced by the chunk.
            Self::Chunks(_) => 2.0 * copy,
            Self::Generate(generator) => generator.work,
            Self::Map(program) => program.work() + copy,
            Self::Neighbourhood(around) => around.program.work() + copy,
            Self::Scan { .. } => 0.4,
            Self::Reduce { reduction, .. } => reduction.work(),
            Self::Batched(kernel) => kernel.work(),
            Self::Search { .. } => 8.0,
            Self::Take { .. } | Self::Scatter { .. } => 2.0 * copy,
            Self::TakeAlong { .. } => 1.5,
            Self::Compress { .. } => 0.5,
            Self::Product { depth } => (*depth + 8) as f64 * copy / 5.0,
        }
    }

    /// How many buffers the operation holds at once besides its output, and the most bytes that one of them
    /// needs for each element beyond those of the inputs' and the output's dtypes.
    pub fn buffers(&self, inputs: usize, dtype: DType) -> (usize, usize) {
        match self {
            Self::Source(_) | Self::Constant(_) | Self::Generate(_) | Self::View(_) => (0, 0),
            Self::Triangle { .. } | Self::Join { .. } | Self::Assign { .. } => (0, 0),
            Self::Chunks(_) | Self::Record(_) => (0, 0),
            // One more for the registers.
            Self::Map(_) | Self::Neighbourhood(_) => (inputs + 1, 0),
            Self::Scan { .. } => (2, 0),
            // The scratch, and whole results where only a part of them is wanted.
            Self::Batched(kernel) => (inputs + 1 + usize::from(!kernel.gives_parts()), 0),
            Self::Search { .. } => (5, 0),
            Self::Reduce { reduction, .. } => {
                let state_width = reduction.reducer(dtype).map_or(0, |of| of.state_width);
                (3, state_width)
            }
            Self::Keyed { fold, .. } => (3, fold.reducer(dtype).state_width),
            Self::Bundle(_) => (0, 0),
            Self::Recast { .. } => (1, 0),
            Self::Scatter { .. } => (2, 0),
            Self::Compress { .. } => (3, 0),
            // The kernel packs each of the two panels.
            Self::Product { .. } => (4, 0),
            Self::Take { .. } | Self::TakeAlong { .. } => (4, size_of::<usize>()),
        }
    }

    /// The operation as `--explain` names it.
    pub fn name(&self) -> String {
        match self {
            Self::Source(source) => source.name.to_string(),
            Self::Chunks(chunked) => chunked.source.name.to_string(),
            Self::Constant(_) => "constant".into(),
            Self::Generate(generator) => generator.name.into(),
            Self::View(_) => "view".into(),
            Self::Map(program) => program.name(),
            Self::Neighbourhood(around) => {
                format!("{} at {} taps", around.program.name(), around.taps.len())
            }
            Self::Triangle { kept, .. } if *kept == TriangleSide::Lower => "tril".into(),
            Self::Triangle { .. } => "triu".into(),
            Self::Join { axis, .. } => format!("join on axis {axis}"),
            Self::Assign { .. } => "assign".into(),
            Self::Keyed { fold, axis, .. } => format!("{} on axis {axis}", fold.name()),
            Self::Bundle(foldings) => {
                Vec::from_iter(foldings.iter().map(|it| it.op.name())).join(", ")
            }
            Self::Recast { .. } => "bytes".into(),
            Self::Record(_) => "record".into(),
            Self::Scatter { axis, .. } => format!("scatter on axis {axis}"),
            Self::Compress { .. } => "compress".into(),
            Self::Product { .. } => "matmul".into(),
            Self::Scan { running, axis, .. } => format!("{} on axis {axis}", running.name()),
            Self::Reduce { reduction, axis } => format!("{} on axis {axis}", reduction.name()),
            Self::Batched(kernel) => kernel.name().into(),
            Self::Search { .. } => "search".into(),
            Self::Take { axis, .. } | Self::TakeAlong { axis } => format!("gather on axis {axis}"),
        }
    }
}
