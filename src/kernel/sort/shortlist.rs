//! The few values of a long lane that can be among its first few.
//!
//! If `k` chunks each have a key up to some bound, then the first `k` keys are within that bound.
//! So one pass takes the least key of each chunk, and only the best `k` chunks are looked at again.
//! No order of the values makes that slower.

use super::keys::{Direction, Key, Sortable};
use super::select;
use crate::kernel::vectorized;

/// Long enough that finding the least of a vector's slots costs little beside the loads.
const CHUNK: usize = 64;

/// Some values of a lane, among which are its first few, with their indices.
pub struct Shortlist<T> {
    /// In the order that they have in the lane.
    pub values: Vec<T>,
    pub indices: Vec<usize>,
}

impl<T: Sortable> Shortlist<T> {
    /// Whether a lane of `len` has enough chunks to leave most of them out.
    pub fn pays(keep: usize, len: usize) -> bool {
        3 * keep * CHUNK <= len
    }

    /// Holds the first `keep` values of the lane, and at most `keep` chunks of others.
    pub fn of(lane: &[T], keep: usize, direction: Direction, room: &mut [T::Key]) -> Self {
        let (mask, chunks) = (direction.mask::<T::Key>(), lane.as_chunks::<CHUNK>().0);
        let (leaders, ranked) = room[..2 * chunks.len()].split_at_mut(chunks.len());
        vectorized!(for (leader, chunk) in leaders.iter_mut().zip(chunks) {
            let mut least = T::Key::MAX;
            for value in chunk {
                least = least.min(value.key() ^ mask);
            }
            *leader = least;
        });
        ranked.copy_from_slice(leaders);
        select::sort(ranked, keep - 1..keep);
        let bound = ranked[keep - 1];

        let (mut indices, mut ties) = (Vec::with_capacity(2 * keep), 0);
        // The part of a chunk at the end has no leader, and is always looked at.
        let leaders = leaders.iter().copied().chain([T::Key::MIN]).enumerate();
        vectorized!(for (number, leader) in leaders {
            if leader > bound || (leader == bound && ties >= keep) {
                continue;
            }
            let (first, mut within) = (number * CHUNK, 0u64);
            for (bit, value) in lane[first..lane.len().min(first + CHUNK)]
                .iter()
                .enumerate()
            {
                within |= u64::from(value.key() ^ mask <= bound) << bit;
            }
            while within != 0 {
                let index = first + within.trailing_zeros() as usize;
                within &= within - 1;
                let is_tie = lane[index].key() ^ mask == bound;
                if !is_tie || ties < keep {
                    indices.push(index);
                    ties += usize::from(is_tie);
                }
            }
        });
        Self {
            values: indices.iter().map(|&index| lane[index]).collect(),
            indices,
        }
    }
}
