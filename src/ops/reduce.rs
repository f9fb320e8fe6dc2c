//! Reductions.
//!
//! The reduced axes are merged into one, which is cut into segments by a rule that looks only at
//! the shape. Segments are folded in parallel and merged in order, so neither the threads nor the
//! budget can change a result.

use num_complex::Complex64;

use super::cast::widen;
use super::elementwise::undefined;
use super::view::axes_or_all;
use crate::dtype::{Bool, DType, Kind, Scalar, with_element};
use crate::engine::executor::{self, Flow, Phase};
use crate::engine::{Access, Engine, Node, Recipe, Scratch, Tensor, Workspace};
use crate::error::{Result, fail};
use crate::kernel::extreme::{Extreme, Position, with_ordered};
use crate::kernel::fold::{Mean, PIECE, Product, Sum};
use crate::kernel::moments::Deviation;
use crate::kernel::reducer::{Reducer, Slab};
use crate::layout::{Dims, Region, Tiles, count, inverse_permutation};
use crate::os::Buffer;
use crate::phrases::listed;

/// Elements in a segment, and the fewest rows in one. Changing either changes the last bits of
/// float results.
const SEGMENT: usize = 256 * PIECE;
const FEWEST_ROWS: usize = 64;

/// Bytes read at a time: few enough to stay in L2 while they are converted and folded.
const READ_BYTES: usize = 128 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Prod,
    Mean,
    Std,
    Min,
    Max,
    Any,
    All,
    ArgMin,
    ArgMax,
}

impl Reduction {
    fn reducer(self, dtype: DType) -> Option<Reducer> {
        let complex = dtype.kind() == Kind::Complex;
        let widest = if complex { DType::C128 } else { DType::F64 };
        let total = if dtype.kind() >= Kind::Float {
            widest
        } else {
            dtype.accumulated()
        };
        let computed = dtype.computed_as();
        // Sums, which are most used, read narrow values as they are. The rest convert them first.
        match self {
            Self::Sum => with_element!(computed, T in [Bool, u8, u16, u32] => Reducer::of::<Sum<T, u64>, u64>())
                .or(with_element!(computed, T in [i8, i16, i32] => Reducer::of::<Sum<T, i64>, i64>()))
                .or(with_element!(computed, T in [f32] => Reducer::of::<Sum<T, f64>, f64>()))
                .or(with_element!(total, T in [i64, u64, f64, Complex64] => Reducer::of::<Sum<T, T>, T>())),
            Self::Prod => with_element!(total, T in [i64, u64, f64, Complex64] => Reducer::of::<Product<T, T>, T>()),
            Self::Mean => with_element!(computed, T in [u8, f32] => Reducer::of::<Mean<T, f64>, f64>())
                .or(with_element!(widest, T in [f64, Complex64] => Reducer::of::<Mean<T, T>, T>())),
            Self::Std if complex => Some(Reducer::of::<Deviation<Complex64, 2>, f64>()),
            Self::Std if computed == DType::F32 => Some(Reducer::of::<Deviation<f32, 1>, f64>()),
            Self::Std => Some(Reducer::of::<Deviation<f64, 1>, f64>()),
            Self::Min => with_ordered!(computed, T => Reducer::of::<Extreme<T, false>, T>()),
            Self::Max => with_ordered!(computed, T => Reducer::of::<Extreme<T, true>, T>()),
            Self::Any => Self::Max.reducer(DType::Bool),
            Self::All => Self::Min.reducer(DType::Bool),
            Self::ArgMin => with_ordered!(computed, T => Reducer::of::<Position<T, false>, i64>()),
            Self::ArgMax => with_ordered!(computed, T => Reducer::of::<Position<T, true>, i64>()),
        }
    }

    fn result_dtype(self, dtype: DType) -> DType {
        match self {
            Self::Sum | Self::Prod => dtype.accumulated(),
            Self::Mean | Self::Std if dtype.kind() < Kind::Float => DType::F64,
            Self::Std => dtype.component(),
            Self::Mean | Self::Min | Self::Max => dtype,
            Self::Any | Self::All => DType::Bool,
            Self::ArgMin | Self::ArgMax => DType::I64,
        }
    }

    fn of_nothing(self) -> Option<Scalar> {
        match self {
            Self::Sum | Self::Any => Some(Scalar::Int(0)),
            Self::Prod | Self::All => Some(Scalar::Int(1)),
            Self::Mean | Self::Std => Some(Scalar::Float(f64::NAN)),
            Self::Min | Self::Max | Self::ArgMin | Self::ArgMax => None,
        }
    }
}

pub fn reduce(
    engine: &Engine,
    op: Reduction,
    a: &Tensor,
    axes: Option<&[i64]>,
    keepdims: bool,
) -> Result<Tensor> {
    let (reducer, dtype) = (
        op.reducer(a.dtype()).ok_or_else(|| undefined(a.dtype()))?,
        op.result_dtype(a.dtype()),
    );
    let mut reduced = axes_or_all(axes, a.rank())?;
    reduced.sort_unstable();
    let lengths = |axes: &[usize]| axes.iter().map(|&axis| a.shape()[axis]).collect::<Dims>();
    let result_len = |axis: usize| {
        if reduced.contains(&axis) {
            keepdims.then_some(1)
        } else {
            Some(a.shape()[axis])
        }
    };
    let (shape, len): (Dims, _) = (
        (0..a.rank()).filter_map(result_len).collect(),
        count(&lengths(&reduced)),
    );
    if a.count() == 0 {
        return match op.of_nothing().or((len > 0).then_some(Scalar::Int(0))) {
            Some(value) => Tensor::scalar(dtype, value).broadcast(&shape),
            None => fail!(
                "shape {} has no values along axes {} to choose from",
                listed(a.shape()),
                listed(&reduced)
            ),
        };
    }
    let stored = a.layout().storage_order();
    if reducer.order_free && !stored.is_sorted() && !a.layout().strides().contains(&0) {
        // It is cheaper to turn the result than the input.
        let back = inverse_permutation(&stored);
        let axes: Vec<_> = reduced.iter().map(|&axis| back[axis] as i64).collect();
        let result = reduce(
            engine,
            op,
            &a.with_layout(a.layout().permuted(&stored)),
            Some(&axes),
            true,
        )?;
        return Ok(result
            .with_layout(result.layout().permuted(&back))
            .reshaped(engine, &shape));
    }
    // The merged axis stands where the last reduced one did.
    let kept = (0..a.rank()).filter(|axis| !reduced.contains(axis));
    let (before, after): (Dims, Dims) =
        kept.partition(|axis| reduced.last().is_none_or(|last| axis < last));
    let merged = a.with_layout(
        a.layout()
            .permuted(&[&before[..], &reduced, &after].concat()),
    );
    let merged = merged.reshaped(
        engine,
        &[&lengths(&before)[..], &[len], &lengths(&after)].concat(),
    );
    let folded = Folding {
        reducer,
        axis: before.len(),
    }
    .tensor(engine, widen(engine, &merged, reducer.input)?);
    Ok(widen(engine, &folded, dtype)?.reshaped(engine, &shape))
}

#[derive(Clone, Copy)]
struct Folding {
    reducer: Reducer,
    axis: usize,
}

impl Folding {
    /// The result, with the axis left at length 1.
    fn tensor(self, engine: &Engine, a: Tensor) -> Tensor {
        let Self { reducer, axis } = self;
        let whole = Region::whole(a.shape());
        let ([_, len, inner], shape) = (whole.around(axis), whole.with_range(axis, 0..1).shape);
        let rows = (SEGMENT / inner).max(FEWEST_ROWS);
        let (a, access) = (
            a.settled(engine, Access::InOrder),
            if inner == 1 {
                Access::InOrder
            } else {
                Access::FreeFrom(axis)
            },
        );
        // With one segment, any box of the result stands alone. A stream then needs a window as
        // large as a slab.
        let has_window = || len * inner <= SEGMENT && a.settled(engine, access).is_sequential();
        if len <= rows && (!a.is_sequential() || has_window()) {
            let recipe = Recipe::new(reducer.output, &shape)
                .grain(&a.grain())
                .input(a, access);
            return recipe
                .buffers(2, reducer.state_width)
                .cost(len.div_ceil(4))
                .build(engine, self);
        }
        let room = (engine.budget.buffer_limit(a.buffers() + 5)
            / reducer.state_width.max(a.widest()))
        .max(1);
        let (a, tile) = match a.is_sequential() {
            true if inner <= room => (a.accessible(engine, Access::InOrder), inner),
            true => (a.accessible(engine, Access::Random), room),
            false => (
                a.in_bands(engine, rows * inner),
                inner.min(room).min(64 << 10),
            ),
        };
        let tiles = Tiles::bands(Region::whole(&shape), tile);
        Tensor::deferred(
            engine,
            "reduce to",
            (reducer.output, &shape),
            a,
            move |engine, a, result| self.run_segments(engine, a, &tiles, rows, result),
        )
    }

    fn run_segments(
        self,
        engine: &Engine,
        a: &Tensor,
        tiles: &Tiles,
        rows: usize,
        result: &Scratch,
    ) -> Result<()> {
        a.prepare(engine)?;
        let (axis, len) = (self.axis, a.shape()[self.axis]);
        let segments = |tile: Region| {
            (0..len)
                .step_by(rows)
                .map(move |row| tile.with_range(axis, row..len.min(row + rows)))
        };
        let fold = |(work, states): &mut (Workspace, Buffer), segment: &Region, phase: Phase| {
            if phase != a.phase() {
                return Ok(());
            }
            states.reset(segment.count() / segment.shape[axis] * self.reducer.state_width);
            self.fold(a, segment, states, work)
        };
        let (mut total, mut written) = (Buffer::default(), 0);
        let progress = engine.progress(Some("reducing"), Some(a.bytes()));
        let mut merge = |(work, states): &mut (Workspace, Buffer), segment: &Region| {
            progress.advance(segment.count() * a.dtype().width());
            if segment.start[axis] == 0 {
                std::mem::swap(&mut total, states)
            } else {
                (self.reducer.merge)(&mut total, states)
            }
            if segment.range(axis).end == len {
                let mut values = work
                    .buffer(total.len() / self.reducer.state_width * self.reducer.output.width());
                (self.reducer.finish)(&total, len, &mut values);
                result.write_at(&values, written)?;
                written += values.len();
            }
            Ok(Flow::Continue(()))
        };
        executor::run_each(
            engine.budget.threads.min(tiles.len() * len.div_ceil(rows)),
            || (Workspace::new(engine, a.buffers() + 5), Buffer::default()),
            tiles.iter().flat_map(segments),
            fold,
            Some(&mut merge),
        )
    }

    /// Folds a box, which lies within one segment, into a state for each of its lanes.
    fn fold(self, a: &Tensor, segment: &Region, states: &mut [u8], work: &Workspace) -> Result<()> {
        let (axis, width) = (self.axis, a.dtype().width());
        let [_, rows, inner] = segment.around(axis);
        let in_pieces = count(&a.shape()[axis + 1..]) == 1;
        // Several rows at a time, so that each state is fetched once for all of them.
        let usual = (READ_BYTES / width).max((16 * inner).min(8 * READ_BYTES / width));
        let length = a.read_length(&segment.shape, usual, work);
        let length = if in_pieces && length < rows {
            (length / PIECE).max(1) * PIECE
        } else {
            length
        };
        let mut done = 0;
        for band in Tiles::bands(segment.clone(), length).iter() {
            let mut values = work.buffer(band.count() * width);
            a.read(&band, &mut values, work)?;
            let lane = done / (rows * inner) * inner + done % inner;
            let (dims, row) = (band.around(axis), band.start[axis]);
            let states = &mut states[lane * self.reducer.state_width..];
            (self.reducer.absorb)(
                states,
                Slab {
                    values: &values,
                    dims,
                    row,
                    fresh: row == segment.start[axis],
                    in_pieces,
                },
            );
            done += band.count();
        }
        Ok(())
    }
}

impl Node for Folding {
    fn fill(
        &self,
        inputs: &[Tensor],
        region: &Region,
        out: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
        let len = inputs[0].shape()[self.axis];
        let mut states = work.buffer(region.count() * self.reducer.state_width);
        self.fold(
            &inputs[0],
            &region.with_range(self.axis, 0..len),
            &mut states,
            work,
        )?;
        (self.reducer.finish)(&states, len, out);
        Ok(())
    }
}
