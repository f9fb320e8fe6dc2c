//! Some ranks of each lane of a batch: the values that a stable sort puts there, or their indices.
//!
//! The sort of keys is not stable, and need not be. Values with equal keys have equal bits, but for
//! zeros and NaNs, which are copied from the lane afterwards. An index is sorted as the low bits of
//! its key, where it breaks ties.

use std::ops::Range;

use bytemuck::cast_slice_mut;

use super::keys::{Direction, Key, Sortable};
use super::select;
use super::shortlist::Shortlist;
use crate::kernel::vectorized;

/// Writes the values at some ranks of each lane of `len`. `room` has space for a key for each
/// value.
pub fn values<T: Sortable>(
    batch: &[T],
    len: usize,
    direction: Direction,
    ranks: Range<usize>,
    room: &mut [u8],
    out: &mut [T],
) {
    let keys: &mut [T::Key] = cast_slice_mut(room);
    if !Shortlist::<T>::pays(ranks.end, len) {
        return sorted_values(batch, len, direction, ranks, keys, out);
    }
    for (lane, out) in batch
        .chunks_exact(len)
        .zip(out.chunks_exact_mut(ranks.len()))
    {
        let Shortlist { values, .. } = Shortlist::of(lane, ranks.end, direction, keys);
        sorted_values(&values, values.len(), direction, ranks.clone(), keys, out);
    }
}

/// Writes the indices at some ranks of each lane of `len`. `room` has eight bytes for each value.
pub fn indices<T: Sortable>(
    batch: &[T],
    len: usize,
    direction: Direction,
    ranks: Range<usize>,
    room: &mut [u8],
    out: &mut [usize],
) {
    if !Shortlist::<T>::pays(ranks.end, len) {
        return sorted_indices(batch, len, direction, ranks, room, out);
    }
    for (lane, out) in batch
        .chunks_exact(len)
        .zip(out.chunks_exact_mut(ranks.len()))
    {
        let list = Shortlist::of(lane, ranks.end, direction, cast_slice_mut(room));
        sorted_indices(
            &list.values,
            list.values.len(),
            direction,
            ranks.clone(),
            room,
            out,
        );
        out.iter_mut()
            .for_each(|index| *index = list.indices[*index]);
    }
}

fn sorted_values<T: Sortable>(
    batch: &[T],
    len: usize,
    direction: Direction,
    ranks: Range<usize>,
    room: &mut [T::Key],
    out: &mut [T],
) {
    let (keys, mask) = (&mut room[..batch.len()], direction.mask::<T::Key>());
    let is_any_lost = vectorized!({
        let mut lost = 0;
        for (key, value) in keys.iter_mut().zip(batch) {
            *key = value.key() ^ mask;
            lost |= u32::from(value.is_lost_in_key());
        }
        lost != 0
    });
    select::sort_lanes(keys, len, std::slice::from_ref(&ranks));
    unpack(keys, len, ranks.clone(), out, |key| T::from_key(key ^ mask));
    if let Some(nan) = T::NAN.filter(|_| is_any_lost) {
        for (lane, out) in batch
            .chunks_exact(len)
            .zip(out.chunks_exact_mut(ranks.len()))
        {
            for shared in [T::zeroed().key(), nan] {
                restore(lane, shared, mask, ranks.start, out);
            }
        }
    }
}

/// Copies the values of a lane that share a key to their places in `sorted`, which begins at rank
/// `first`.
fn restore<T: Sortable>(lane: &[T], shared: T::Key, mask: T::Key, first: usize, sorted: &mut [T]) {
    let comes_before = |value: &T| value.key() ^ mask < shared ^ mask;
    let mut place = sorted.partition_point(comes_before);
    let end = place + sorted[place..].partition_point(|value| value.key() == shared);
    let mut rest = lane.iter();
    if place == 0 && end > 0 && first > 0 {
        let skipped = first - lane.iter().filter(|value| comes_before(value)).count();
        rest.by_ref()
            .filter(|value| value.key() == shared)
            .take(skipped)
            .for_each(drop);
    }
    // Any other value is written over by the next, which saves a branch that cannot be predicted.
    while place < end
        && let Some(&value) = rest.next()
    {
        sorted[place] = value;
        place += usize::from(value.key() == shared);
    }
}

/// How a key and an index share one integer.
#[derive(Clone, Copy)]
struct IndexPacking {
    /// What keys are XORed with, for their direction.
    mask: i64,
    /// Keys count from here, which leaves more bits for the index.
    least: i64,
    index_bits: u32,
}

impl IndexPacking {
    #[inline(always)]
    fn height<T: Sortable>(self, value: T) -> u64 {
        (value.key().into() ^ self.mask).wrapping_sub(self.least) as u64
    }

    /// Leaves out the `dropped` lowest bits of the key, and any at its top that do not fit.
    #[inline(always)]
    fn pack<T: Sortable, P: Key>(self, value: T, index: usize, dropped: u32) -> P {
        P::wrap((self.height(value) >> dropped << self.index_bits | index as u64) as i64) ^ P::MIN
    }

    /// Whether two differ only in their indices.
    #[inline(always)]
    fn are_tied<P: Key>(self, a: P, b: P) -> bool {
        (a ^ b).into() as u64 >> self.index_bits == 0
    }

    #[inline(always)]
    fn index<P: Key>(self, packed: P) -> usize {
        (packed ^ P::MIN).into() as usize & ((1 << self.index_bits) - 1)
    }
}

fn sorted_indices<T: Sortable>(
    batch: &[T],
    len: usize,
    direction: Direction,
    ranks: Range<usize>,
    room: &mut [u8],
    out: &mut [usize],
) {
    let mask = direction.mask::<T::Key>();
    let (least, most) = vectorized!({
        let (mut least, mut most) = (T::Key::MAX, T::Key::MIN);
        for value in batch {
            (least, most) = (least.min(value.key() ^ mask), most.max(value.key() ^ mask));
        }
        (least.into(), most.into())
    });
    let index_bits = len.next_power_of_two().ilog2();
    let packing = IndexPacking {
        mask: mask.into(),
        least,
        index_bits,
    };
    let bits = u64::BITS - most.abs_diff(least).leading_zeros() + index_bits;
    if bits <= i32::BITS {
        sort_packed::<T, i32>(batch, len, (packing, 0), ranks, cast_slice_mut(room), out);
    } else {
        let dropped = bits.saturating_sub(i64::BITS);
        sort_packed::<T, i64>(
            batch,
            len,
            (packing, dropped),
            ranks,
            cast_slice_mut(room),
            out,
        );
    }
}

fn sort_packed<T: Sortable, P: Key>(
    batch: &[T],
    len: usize,
    (packing, dropped): (IndexPacking, u32),
    ranks: Range<usize>,
    room: &mut [P],
    out: &mut [usize],
) {
    let packed = &mut room[..batch.len()];
    // With the indices laid out first, one loop serves the batch however short its lanes are.
    vectorized!({
        for (index, slot) in packed[..len].iter_mut().enumerate() {
            *slot = P::wrap(index as i64);
        }
        let mut done = len;
        while done < packed.len() {
            packed.copy_within(..done.min(packed.len() - done), done);
            done *= 2;
        }
        for (slot, &value) in packed.iter_mut().zip(batch) {
            *slot = packing.pack(value, (*slot).into() as usize, dropped);
        }
    });
    // Keys that differ only in the dropped bits may lie on both sides of a rank.
    let sorted = if dropped == 0 { ranks.clone() } else { 0..len };
    select::sort_lanes(packed, len, &[sorted]);
    let are_tied = |pair: &[P]| packing.are_tied(pair[0], pair[1]);
    if dropped > 0
        && vectorized!(
            packed
                .windows(2)
                .fold(false, |any, pair| any | are_tied(pair))
        )
    {
        for (packed, lane) in packed.chunks_exact_mut(len).zip(batch.chunks_exact(len)) {
            break_ties(lane, packing, dropped, packed);
        }
    }
    unpack(packed, len, ranks, out, |packed| packing.index(packed));
}

/// Fills `out` from some ranks of each lane of keys.
#[inline(always)]
fn unpack<K: Key, T>(
    keys: &[K],
    len: usize,
    ranks: Range<usize>,
    out: &mut [T],
    unpacked: impl Fn(K) -> T,
) {
    // Whole lanes are taken as one long one.
    let (len, kept) = if ranks.len() == len {
        (out.len(), out.len())
    } else {
        (len, ranks.len())
    };
    vectorized!(
        for (keys, out) in keys.chunks_exact(len).zip(out.chunks_exact_mut(kept)) {
            for (slot, &key) in out.iter_mut().zip(&keys[ranks.start..]) {
                *slot = unpacked(key);
            }
        }
    );
}

/// Sorts each group that is equal but for the dropped bits of its keys, by those bits.
fn break_ties<T: Sortable, P: Key>(
    lane: &[T],
    packing: IndexPacking,
    dropped: u32,
    sorted: &mut [P],
) {
    let still_dropped = dropped.saturating_sub(P::BITS - packing.index_bits);
    let are_tied = |a: &P, b: &P| packing.are_tied(*a, *b);
    for group in sorted
        .chunk_by_mut(are_tied)
        .filter(|group| group.len() > 1)
    {
        // What has been sorted by must not be packed again: it would push the rest out of order.
        let known = packing.height(lane[packing.index(group[0])]) >> dropped << dropped;
        let packing = IndexPacking {
            least: packing.least.wrapping_add(known as i64),
            ..packing
        };
        for packed in group.iter_mut() {
            let index = packing.index(*packed);
            *packed = packing.pack(lane[index], index, still_dropped);
        }
        if !group.is_sorted() {
            select::sort(group, 0..group.len());
        }
        if still_dropped > 0 {
            break_ties(lane, packing, still_dropped, group);
        }
    }
}
