//! Sorting lanes of keys, as far as some ranks need it.

use std::ops::Range;

use super::keys::Key;
use crate::kernel::vectorized;

/// Gives each lane of `len` keys those at `ranks` that a sort would, and the rest in some order.
/// The ranges ascend and do not overlap.
pub fn sort_lanes<K: Key>(keys: &mut [K], len: usize, ranks: &[Range<usize>]) {
    match len {
        1 => return,
        2 => return sort_tiny::<K, 2>(keys),
        3 => return sort_tiny::<K, 3>(keys),
        4 => return sort_tiny::<K, 4>(keys),
        5 => return sort_tiny::<K, 5>(keys),
        _ => {}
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

/// As [`sort_lanes`], for one lane and one range.
pub fn sort<K: Key>(keys: &mut [K], ranks: Range<usize>) {
    sort_lanes(keys, keys.len(), &[ranks]);
}

/// As [`sort_lanes`], for part of one lane and with no vector instructions. `keys` begin at rank
/// `first`.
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

/// For lanes that would leave most of a vector empty. The compiler takes several side by side.
fn sort_tiny<K: Key, const LEN: usize>(keys: &mut [K]) {
    vectorized!(for lane in keys.as_chunks_mut::<LEN>().0 {
        // Odd-even transposition sort.
        for round in 0..LEN {
            for at in 0..LEN - 1 {
                if (round + at) % 2 == 0 {
                    let (first, second) = (lane[at], lane[at + 1]);
                    (lane[at], lane[at + 1]) = (first.min(second), first.max(second));
                }
            }
        }
    });
}
