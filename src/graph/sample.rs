//! Expressions of `float32` for the tests of this layer and of those that plan and run it.

use std::sync::Arc;

use fastrand::Rng;

use super::{
    Access, Function, Identity, IndexBounds, Membership, Op, Source, Tensor, TriangleSide,
};
use crate::dtype::DType;
use crate::kernel::arithmetic::Binary;
use crate::kernel::keyed::{GroupStatistic, KeyedFold};
use crate::kernel::reduction::Reduction;
use crate::kernel::scan::Running;
use crate::kernel::sort::Nans;
use crate::layout::{Dims, Layout, Region};

/// A source that can be planned, but not read. Equal keys are the same values.
pub fn source(key: u64, access: Access, shape: &[usize]) -> Tensor {
    let source = Source {
        name: "x".into(),
        access,
        identity: Identity::Key([key; 4]),
        handle: Arc::new(()),
    };
    Tensor::of_source(source, DType::F32, Layout::contiguous(shape))
}

/// `a + b`, after broadcasting.
pub fn add(a: &Tensor, b: &Tensor) -> Tensor {
    let arguments = [a.clone(), b.clone()];
    Tensor::apply(Function::Binary(Binary::Add), DType::F32, &arguments).unwrap()
}

/// A view with the axes in the opposite order.
pub fn transposed(a: &Tensor) -> Tensor {
    a.with_layout(a.layout().transposed())
}

/// A view with one axis backwards.
pub fn flipped(a: &Tensor, axis: usize) -> Tensor {
    a.with_layout(a.layout().flipped(&[axis]))
}

/// Running sums along an axis, in `float32`.
pub fn cumsum(a: &Tensor, axis: usize) -> Tensor {
    let op = Op::Scan {
        running: Running::Sum,
        axis,
        spacing: None,
    };
    Tensor::new(op, DType::F32, a.shape(), vec![a.clone()])
}

/// The `float32` sums along an axis, which is left with length 1.
pub fn sum(a: &Tensor, axis: usize) -> Tensor {
    reduced(a, Reduction::Sum, axis).mapped(Function::Cast(None), DType::F32)
}

/// A reduction along an axis, which is left with length 1, in the dtype that the kernel gives.
pub fn reduced(a: &Tensor, reduction: Reduction, axis: usize) -> Tensor {
    let dtype = reduction.reducer(DType::F32).unwrap().output;
    let shape = Region::whole(a.shape()).with_range(axis, 0..1).shape;
    Tensor::new(
        Op::Reduce { reduction, axis },
        dtype,
        &shape,
        vec![a.clone()],
    )
}

/// A statistic of groups, with a key for each index of the axis.
pub fn keyed(
    a: &Tensor,
    statistic: GroupStatistic,
    axis: usize,
    keys: Vec<i64>,
    groups: usize,
) -> Tensor {
    let (fold, mut membership) = (
        KeyedFold {
            statistic,
            nans: Nans::Skip,
        },
        Membership::new(groups),
    );
    membership.extend(&keys);
    let fill = move |first: usize, out: &mut [u8]| {
        out.copy_from_slice(&bytemuck::cast_slice(&keys[first..])[..out.len()]);
    };
    let inputs = vec![a.clone(), list_along(a, axis, fill)];
    let shape = Region::whole(a.shape()).with_range(axis, 0..groups).shape;
    let op = Op::Keyed {
        fold,
        axis,
        membership: membership.into(),
    };
    Tensor::new(op, fold.reducer(DType::F32).output, &shape, inputs)
}

/// A list of `int64` that runs along one axis of `a`.
fn list_along(
    a: &Tensor,
    axis: usize,
    fill: impl Fn(usize, &mut [u8]) + Send + Sync + 'static,
) -> Tensor {
    let generator = super::Generator {
        name: "indices",
        work: 1.0,
        fill: Arc::new(fill),
    };
    let len = a.shape()[axis];
    let along_axis = |at: usize| if at == axis { len } else { 1 };
    let list = Tensor::new(Op::Generate(generator), DType::I64, &[len], Vec::new());
    list.reshaped(&(0..a.rank()).map(along_axis).collect::<Dims>())
}

/// A random fold of a matrix or of a simple function of it: along an axis or over all, by key or not.
pub fn random_fold(rng: &mut Rng, matrix: &Tensor) -> Tensor {
    let a = match rng.u8(..6) {
        0 => add(matrix, matrix),
        1 => matrix.reshaped(&[matrix.count()]),
        2 => matrix.reshaped(&[matrix.shape()[1], matrix.shape()[0]]),
        _ => matrix.clone(),
    };
    let axis = rng.usize(..a.rank());
    if rng.u8(..3) > 0 {
        use Reduction::{ArgMax, Max, NanMean, NanStd, Sum, Var};
        return reduced(
            &a,
            [Sum, Var, Max, ArgMax, NanMean, NanStd][rng.usize(..6)],
            axis,
        );
    }
    let groups = [1, 3, 40, 1500][rng.usize(..if a.rank() == 1 { 4 } else { 3 })];
    let mut keys = Vec::from_iter((0..a.shape()[axis]).map(|_| rng.i64(-1..=groups as i64)));
    if rng.bool() {
        keys.sort_unstable();
    }
    let statistics = [
        GroupStatistic::Sum,
        GroupStatistic::Mean,
        GroupStatistic::Min,
        GroupStatistic::Var { ddof: 0 },
    ];
    keyed(&a, statistics[rng.usize(..4)], axis, keys, groups)
}

fn joined(a: &Tensor, b: &Tensor, axis: usize) -> Tensor {
    let ends = [a.shape()[axis], a.shape()[axis] + b.shape()[axis]];
    let shape = Region::whole(a.shape()).with_range(axis, 0..ends[1]).shape;
    let ends = ends.into();
    let parts = vec![a.clone(), b.clone()];
    Tensor::new(Op::Join { axis, ends }, DType::F32, &shape, parts)
}

/// Every slab on an axis, in a scattered order that may repeat some.
fn shuffled(a: &Tensor, axis: usize) -> Tensor {
    let len = a.shape()[axis];
    let fill = move |first: usize, out: &mut [u8]| {
        for (index, at) in bytemuck::cast_slice_mut(out).iter_mut().zip(first..) {
            *index = (at * 7919 % len) as i64;
        }
    };
    let list = list_along(a, axis, fill);
    let bounds = IndexBounds::anywhere(len, len).into();
    Tensor::new(
        Op::Take { axis, bounds },
        DType::F32,
        a.shape(),
        vec![a.clone(), list],
    )
}

/// The sum of the four neighbours of each inner element of a matrix.
pub fn stencil(a: &Tensor) -> Tensor {
    let slice = |[row, column]: [usize; 2]| {
        a.narrowed(0, row..a.shape()[0] + row - 2)
            .narrowed(1, column..a.shape()[1] + column - 2)
    };
    let slices = [[0, 1], [2, 1], [1, 0], [1, 2]].map(slice);
    add(&add(&slices[0], &slices[1]), &add(&slices[2], &slices[3]))
}

/// A matrix times its own transpose.
pub fn gram(a: &Tensor) -> Tensor {
    let (rows, depth) = (a.shape()[0], a.shape()[1]);
    let factors = vec![a.clone(), transposed(a)];
    Tensor::new(Op::Product { depth }, DType::F32, &[rows, rows], factors)
}

/// A few random steps from a matrix, in which values are often used twice.
pub fn random(rng: &mut Rng, matrix: &Tensor) -> Tensor {
    let mut a = matrix.clone();
    for _ in 0..rng.usize(1..7) {
        let axis = rng.usize(..2);
        let (len, is_small) = (a.shape()[axis], a.count() < 2 * matrix.count());
        a = match rng.u8(..12) {
            0 | 1 => transposed(&a),
            2 => flipped(&a, axis),
            3 => a.narrowed(axis, len / 3..len),
            4 => a.with_layout(a.layout().stepped(axis, 2)),
            5 => a.reshaped(&[a.shape()[1], a.shape()[0]]),
            6 => cumsum(&a, axis),
            7 => add(&a, &sum(&a, axis)),
            8 => add(&a, &flipped(&a, axis)),
            9 if is_small => joined(&a, &cumsum(&a, 1 - axis), axis),
            10 => shuffled(&a, axis),
            11 if a.shape()[0] <= 100 => gram(&a),
            _ => {
                let (kept, diagonal) = (TriangleSide::Lower, 20);
                let op = Op::Triangle { kept, diagonal };
                Tensor::new(op, DType::F32, a.shape(), vec![a.clone()])
            }
        };
    }
    a
}
