//! Sorting lanes of keys, as far as some ranks need it.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::keys::Key;
use crate::kernel::{copy, vectorized};
use crate::layout::Layout;

/// Keys of short lanes that are worked on together. Two copies of them stay in L1.
pub const BATCH: usize = 2048;
/// Lanes up to this long leave most of a vector empty, and are sorted side by side instead.
const SHORT_LANE: usize = 12;
/// Fewer lanes side by side would not fill a vector either.
const MANY_LANES: usize = 16;

/// Gives each lane of `len` keys those at `ranks` that a sort would, and the rest in some order.
/// The ranges ascend and do not overlap. Several lanes must not hold more than a [`BATCH`].
pub fn sort_lanes<K: Key>(keys: &mut [K], len: usize, ranks: &[Range<usize>]) {
    if len <= SHORT_LANE && keys.len() >= MANY_LANES * len {
        return sort_side_by_side(keys, len);
    }
    #[cfg(target_arch = "x86_64")]
    if !crate::os::portable() {
        if let Some(set) = super::avx512::Avx512::detect() {
            return set.sort_lanes(keys, len, ranks);
        }
        if let Some(set) = super::avx2::Avx2::detect() {
            return set.sort_lanes(keys, len, ranks);
        }
    }
    for lane in keys.chunks_exact_mut(len) {
        sort_portably(lane, 0, ranks);
    }
}

/// The same for one lane and one range.
pub fn sort<K: Key>(keys: &mut [K], ranks: Range<usize>) {
    sort_lanes(keys, keys.len(), &[ranks]);
}

/// `keys` begin at rank `first`.
pub fn sort_portably<K: Key>(keys: &mut [K], first: usize, ranks: &[Range<usize>]) {
    let (earlier, rest) = ranks.split_at(ranks.len() / 2);
    let Some((wanted, later)) = rest.split_first() else {
        return;
    };
    let (before, rest) = split_at_rank(keys, wanted.start - first);
    let (within, after) = split_at_rank(rest, wanted.len());
    within.sort_unstable();
    sort_portably(before, first, earlier);
    sort_portably(after, wanted.end, later);
}

/// So many of the least keys, and the others.
fn split_at_rank<K: Key>(keys: &mut [K], rank: usize) -> (&mut [K], &mut [K]) {
    if (1..keys.len()).contains(&rank) {
        keys.select_nth_unstable(rank);
    }
    keys.split_at_mut(rank)
}

/// Turns the lanes into columns, and orders whole rows by Batcher's odd-even merge sort.
fn sort_side_by_side<K: Key>(keys: &mut [K], len: usize) {
    let (lanes, width) = (keys.len() / len, size_of::<K>());
    let mut columns = [K::zeroed(); BATCH];
    let as_rows = Layout::contiguous(&[lanes, len]);
    let as_columns = Layout::contiguous(&[len, lanes]).transposed();
    copy(
        width,
        cast_slice(keys),
        &as_rows,
        cast_slice_mut(&mut columns),
        &as_columns,
    );
    vectorized!(
        for merged in (0..len.next_power_of_two().ilog2()).map(|level| 2 << level) {
            let half: usize = merged / 2;
            for distance in (0..=half.ilog2()).map(|level| half >> level) {
                for upper in distance % half..len.saturating_sub(distance) {
                    let lower = upper + distance;
                    if (upper - distance % half) & distance != 0 || upper ^ lower >= merged {
                        continue;
                    }
                    let (above, below) = columns.split_at_mut(lower * lanes);
                    for (low, high) in above[upper * lanes..].iter_mut().zip(&mut below[..lanes]) {
                        (*low, *high) = ((*low).min(*high), (*low).max(*high));
                    }
                }
            }
        }
    );
    copy(
        width,
        cast_slice(&columns),
        &as_columns,
        cast_slice_mut(keys),
        &as_rows,
    );
}
