//! Running sums and products. Every lane is added up strictly in order, so the bits are NumPy's.

use bytemuck::cast_slice_mut;
use num_complex::{Complex32, Complex64};

use super::arithmetic::Ring;
use super::vectorized;
use crate::dtype::{DType, with_element};

/// What a scan keeps a running total of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Running {
    Sum,
    Product,
}

impl Running {
    /// NumPy's name for the scan.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "cumsum",
            Self::Product => "cumprod",
        }
    }
}

/// A dense `[outer, len, inner]` piece, to be scanned in place along its middle axis.
pub struct ScanPiece<'a> {
    pub data: &'a mut [u8],
    /// The `[outer, inner]` totals, before and after.
    pub totals: &'a mut [u8],
    pub len: usize,
    pub inner: usize,
    /// Whether the lanes begin here. They then start from their first element: `0.0 + -0.0` would
    /// lose the sign.
    pub fresh: bool,
}

/// Lanes along the last axis are scanned this many at a time, which hides the latency of each
/// addition.
pub const INTERLEAVED: usize = 4;

/// Scans a piece in place, and updates its totals.
pub type Scan = fn(ScanPiece);

/// The loop of a scan. `None` for a dtype that is widened before it is scanned.
pub fn scan(op: Running, dtype: DType) -> Option<Scan> {
    with_element!(dtype, T in [i64, u64, f32, f64, Complex32, Complex64] => match op {
        Running::Sum => (|piece| run(piece, T::plus)) as Scan,
        Running::Product => |piece| run(piece, T::times),
    })
}

#[inline(always)]
fn run<T: Ring>(piece: ScanPiece, op: impl Fn(T, T) -> T + Copy) {
    let ScanPiece {
        len, inner, fresh, ..
    } = piece;
    let (data, totals) = (
        cast_slice_mut::<u8, T>(piece.data),
        cast_slice_mut::<u8, T>(piece.totals),
    );
    match inner {
        1 => interleaved(data, totals, len, fresh, op),
        2 => in_registers::<T, 2>(data, totals, len, fresh, op),
        3 => in_registers::<T, 3>(data, totals, len, fresh, op),
        4 => in_registers::<T, 4>(data, totals, len, fresh, op),
        _ => vectorized!({
            for (slab, totals) in data
                .chunks_exact_mut(len * inner)
                .zip(totals.chunks_exact_mut(inner))
            {
                if fresh {
                    totals.copy_from_slice(&slab[..inner]);
                }
                for row in slab.chunks_exact_mut(inner).skip(fresh.into()) {
                    for (value, total) in row.iter_mut().zip(totals.iter_mut()) {
                        *total = op(*total, *value);
                        *value = *total;
                    }
                }
            }
        }),
    }
}

/// Few lanes side by side: a total kept in memory would make each step wait for the store before
/// it.
#[inline(always)]
fn in_registers<T: Ring, const LANES: usize>(
    data: &mut [T],
    totals: &mut [T],
    len: usize,
    fresh: bool,
    op: impl Fn(T, T) -> T,
) {
    for (slab, totals) in data
        .as_chunks_mut::<LANES>()
        .0
        .chunks_exact_mut(len)
        .zip(totals.as_chunks_mut::<LANES>().0)
    {
        let mut running = if fresh { slab[0] } else { *totals };
        for row in &mut slab[fresh.into()..] {
            for lane in 0..LANES {
                running[lane] = op(running[lane], row[lane]);
            }
            *row = running;
        }
        *totals = running;
    }
}

#[inline(always)]
fn interleaved<T: Ring>(
    data: &mut [T],
    totals: &mut [T],
    len: usize,
    fresh: bool,
    op: impl Fn(T, T) -> T + Copy,
) {
    let (grouped, last_totals) = totals.as_chunks_mut::<INTERLEAVED>();
    let (groups, last_rows) = data.split_at_mut(grouped.len() * INTERLEAVED * len);
    for (group, totals) in groups.chunks_exact_mut(INTERLEAVED * len).zip(grouped) {
        let (a, rest) = group.split_at_mut(len);
        let (b, rest) = rest.split_at_mut(len);
        let (c, d) = rest.split_at_mut(len);
        let mut running = if fresh {
            [a[0], b[0], c[0], d[0]]
        } else {
            *totals
        };
        for at in usize::from(fresh)..len {
            running = [
                op(running[0], a[at]),
                op(running[1], b[at]),
                op(running[2], c[at]),
                op(running[3], d[at]),
            ];
            [a[at], b[at], c[at], d[at]] = running;
        }
        *totals = running;
    }
    in_registers::<T, 1>(last_rows, last_totals, len, fresh, op);
}
