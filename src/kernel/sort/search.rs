//! Where values belong in a sorted list.
//!
//! The bisection looks at entries that depend only on the list's length and on earlier answers. A
//! caller may take its first steps itself, and gets the same result even if the list is not sorted.

use std::ops::Range;

use bytemuck::cast_slice;

use super::keys::Sortable;
use crate::dtype::DType;
use crate::dtype::with_real;
use crate::kernel::vectorized;

/// Searches that go on side by side, so that none waits for its own loads.
const TOGETHER: usize = 64;

/// Where a value goes among entries that equal it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    /// Whether a value belongs after an entry, by their keys.
    #[inline(always)]
    pub fn passes<K: Ord>(self, value: K, entry: K) -> bool {
        match self {
            Self::Left => value > entry,
            Self::Right => value >= entry,
        }
    }
}

/// One step of a bisection over at least two entries: the one to look at, what is left if a value
/// does not pass it, and what is left if it does.
pub fn bisect(entries: Range<usize>) -> (usize, [Range<usize>; 2]) {
    let half = entries.len() / 2;
    let middle = entries.start + half;
    (
        middle,
        [entries.start..entries.end - half, middle..entries.end],
    )
}

/// Writes how many entries of the list each value passes. The list must not be empty.
pub fn search(dtype: DType, list: &[u8], values: &[u8], side: Side, out: &mut [usize]) {
    with_real!(dtype, T => search_in::<T>(cast_slice(list), cast_slice(values), side, out));
}

fn search_in<T: Sortable>(list: &[T], values: &[T], side: Side, out: &mut [usize]) {
    vectorized!(
        for (values, places) in values.chunks(TOGETHER).zip(out.chunks_mut(TOGETHER)) {
            let mut keys = [values[0].key(); TOGETHER];
            for (key, value) in keys.iter_mut().zip(values) {
                *key = value.key();
            }
            places.fill(0);
            let mut left = list.len();
            while left > 0 {
                // The last entry that is left is passed or not like the others, by a step of one.
                let (ahead, step) = (left / 2, (left / 2).max(1));
                for (place, &key) in places.iter_mut().zip(&keys) {
                    let passes = side.passes(key, list[*place + ahead].key());
                    *place += std::hint::select_unpredictable(passes, step, 0);
                }
                left -= step;
            }
        }
    );
}
