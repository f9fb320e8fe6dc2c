//! Quicksort in place, a vector at a time. A part that holds no wanted rank is left as it is.
//!
//! All of it is inlined into a function that enables the instructions, so it keeps its own stack.

use std::ops::Range;

use bytemuck::Zeroable;

use super::keys::Key;
use super::network::{self, MOST_ROWS};
use super::vectors::Vectors;

/// Vectors that are read from one end at a time. Which end is next cannot be predicted.
const UNROLLED: usize = 8;
/// Keys in the widest vector.
const MOST_SLOTS: usize = 16;

/// A part of a lane that has yet to be sorted.
struct UnsortedPart<K> {
    range: Range<usize>,
    /// None of its keys is less.
    floor: K,
    /// Splits that may still be made, before the pivots count as hopeless.
    splits: u32,
}

/// Gives each lane of `len` keys the right ones at `ranks`, which ascend and do not overlap.
#[inline(always)]
pub fn sort_lanes<S: Vectors>(set: S, keys: &mut [S::Key], len: usize, ranks: &[Range<usize>]) {
    if len <= MOST_ROWS * S::WIDTH {
        // A load waits for any masked store that its vector overlaps, so neighbours take turns.
        let apart = (len.next_power_of_two().max(S::WIDTH)).next_multiple_of(len);
        for first in (0..apart).step_by(len) {
            for start in (first..keys.len()).step_by(apart) {
                network::sort(set, &mut keys[start..start + len]);
            }
        }
        return;
    }
    let mut waiting = Vec::new();
    for lane in keys.chunks_exact_mut(len) {
        let whole = UnsortedPart {
            range: 0..len,
            floor: S::Key::MIN,
            splits: 2 * len.ilog2() + 4,
        };
        let mut next = Some(whole);
        while let Some(UnsortedPart {
            range,
            floor,
            splits,
        }) = next.take().or_else(|| waiting.pop())
        {
            let passed = ranks.partition_point(|wanted| wanted.end <= range.start);
            if ranks
                .get(passed)
                .is_none_or(|wanted| wanted.start >= range.end)
            {
                continue;
            }
            let keys = &mut lane[range.clone()];
            if keys.len() <= MOST_ROWS * S::WIDTH {
                network::sort(set, keys);
                continue;
            }
            let Some(splits) = splits.checked_sub(1) else {
                keys.sort_unstable();
                continue;
            };
            // A pivot on the floor would split nothing off. Its equals go instead, and are done.
            let (pivot, is_floor) = match choose_pivot(set, keys) {
                pivot if pivot > floor => (pivot, false),
                pivot if pivot < S::Key::MAX => (S::Key::wrap(pivot.into() + 1), true),
                _ => continue,
            };
            let middle = range.start + partition(set, keys, pivot);
            waiting.push(UnsortedPart {
                range: middle..range.end,
                floor: pivot,
                splits,
            });
            next = (!is_floor).then_some(UnsortedPart {
                range: range.start..middle,
                floor,
                splits,
            });
        }
    }
}

/// The median of a vector of medians of three.
#[inline(always)]
fn choose_pivot<S: Vectors>(set: S, keys: &[S::Key]) -> S::Key {
    let eighth = keys.len() / 8;
    let [low, high] = set.min_max(set.load(&keys[eighth..]), set.load(&keys[4 * eighth..]));
    let [capped, _] = set.min_max(high, set.load(&keys[7 * eighth..]));
    let [_, medians] = set.min_max(low, capped);
    let mut sample = [S::Key::zeroed(); MOST_SLOTS];
    set.store(network::sorted(set, [medians])[0], &mut sample);
    sample[S::WIDTH / 2]
}

/// Moves the keys below the pivot to the front, and counts them.
///
/// Some keys at both ends are set aside, which leaves a gap at each. A vector is split and then
/// written into both gaps whole, and each gap shrinks by the keys that belong there. Reading from
/// the side of the narrower gap keeps both wide enough.
#[inline(always)]
fn partition<S: Vectors>(set: S, keys: &mut [S::Key], pivot: S::Key) -> usize {
    let (stride, len, pivot) = (UNROLLED * S::WIDTH, keys.len(), set.splat(pivot));
    let ends = [load_many(set, keys), load_many(set, &keys[len - stride..])];
    let (mut unread, mut open) = (stride..len - stride, 0..len);

    let odd = unread.len() % S::WIDTH;
    let vector = set.load_padded(&keys[stride..stride + odd]);
    unread.start += odd;
    // Padding is split into the middle of the vector, where it is written over.
    place(set, keys, &mut open, set.split(vector, pivot), odd);
    // At most `UNROLLED - 1` vectors and the odd keys, which is less than the far gap.
    for _ in 0..unread.len() % stride / S::WIDTH {
        let vector = set.load(&keys[unread.start..]);
        unread.start += S::WIDTH;
        place(set, keys, &mut open, set.split(vector, pivot), S::WIDTH);
    }
    while !unread.is_empty() {
        let first = if unread.start - open.start <= stride {
            unread.start += stride;
            unread.start - stride
        } else {
            unread.end -= stride;
            unread.end
        };
        for vector in load_many(set, &keys[first..]) {
            place(set, keys, &mut open, set.split(vector, pivot), S::WIDTH);
        }
    }
    for &vector in ends.as_flattened() {
        place(set, keys, &mut open, set.split(vector, pivot), S::WIDTH);
    }
    open.start
}

#[inline(always)]
fn load_many<S: Vectors>(set: S, keys: &[S::Key]) -> [S::Vector; UNROLLED] {
    let keys = &keys[..UNROLLED * S::WIDTH];
    let mut vectors = [set.load(keys); UNROLLED];
    for (at, vector) in vectors.iter_mut().enumerate() {
        *vector = set.load(&keys[at * S::WIDTH..]);
    }
    vectors
}

/// Writes a split vector of `count` keys to both ends of the range that is not settled yet.
#[inline(always)]
fn place<S: Vectors>(
    set: S,
    keys: &mut [S::Key],
    open: &mut Range<usize>,
    (vector, below): (S::Vector, usize),
    count: usize,
) {
    set.store(vector, &mut keys[open.start..]);
    set.store(vector, &mut keys[open.end - S::WIDTH..]);
    *open = open.start + below..open.end + below - count;
}
