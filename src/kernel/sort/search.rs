//! Where values belong in a sorted list.
//!
//! The bisection looks at entries that depend only on the list's length and on earlier answers. A
//! caller may take its first steps itself, and gets the same result even if the list is not sorted.

use std::ops::Range;

use bytemuck::cast_slice;

use super::keys::Sortable;
use crate::dtype::{DType, Element, with_element, with_real};

use crate::kernel::vectorized;

/// Searches that go on side by side, so that none waits for its own loads.
const TOGETHER: usize = 64;
/// Places in an even list that are guessed at a time, and all checked if any is unsure.
const GUESSED: usize = 256;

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
    let is_done = with_element!(dtype, T in [f32, f64] => search_evenly::<T>(cast_slice(list), cast_slice(values), side, out));
    if is_done != Some(true) {
        with_real!(dtype, T => search_in::<T>(cast_slice(list), cast_slice(values), side, out));
    }
}

/// Searches a list whose entries are about evenly spaced, as the edges of a histogram are, and says
/// whether the list is one. Arithmetic finds the place, unless a value lies very near an entry.
fn search_evenly<T: Element + PartialOrd>(
    list: &[T],
    values: &[T],
    side: Side,
    out: &mut [usize],
) -> bool {
    let Some(ruler) = Some(list)
        .filter(|_| values.len() >= 4 * list.len())
        .and_then(Ruler::of)
    else {
        return false;
    };
    let passes = |value: T, entry: T| !(value < entry || side == Side::Left && value == entry);
    for (values, places) in values.chunks(GUESSED).zip(out.chunks_mut(GUESSED)) {
        if vectorized!(widest: ruler.guess(values, places)) {
            continue;
        }
        for (place, &value) in places.iter_mut().zip(values) {
            if *place > 0 && !passes(value, list[*place - 1]) {
                *place -= 1;
            } else if list.get(*place).is_some_and(|&entry| passes(value, entry)) {
                *place += 1;
            }
        }
    }
    true
}

/// Measures values in steps of an even list, from its first entry.
#[derive(Clone, Copy)]
struct Ruler {
    origin: f64,
    scale: f64,
    /// The index of the last entry.
    last: f64,
    /// A little more than any entry's measure differs from its index.
    error: f64,
}

impl Ruler {
    /// `None` unless every entry is within a quarter of a step of where it is expected.
    fn of<T: Element>(list: &[T]) -> Option<Self> {
        let [origin, end] = [list[0], list[list.len() - 1]].map(|entry| entry.scalar().real());
        let last = (list.len() - 1) as f64;
        let mut ruler = Self {
            origin,
            scale: last / (end - origin),
            last,
            error: 0.0,
        };
        for (index, &entry) in list.iter().enumerate() {
            let error = (ruler.measure(entry) - index as f64).abs() + 1e-6;
            ruler.error = ruler.error.max((error < 0.25).then_some(error)?);
        }
        (ruler.scale > 0.0).then_some(ruler)
    }

    /// The measure never falls as the value rises, whatever the rounding.
    #[inline(always)]
    fn measure(self, value: impl Element) -> f64 {
        (value.scalar().real() - self.origin) * self.scale
    }

    /// Writes how many entries each value passes, give or take one, and says whether all are sure.
    #[inline(always)]
    fn guess<T: Element>(self, values: &[T], places: &mut [usize]) -> bool {
        /// Adding this leaves the nearest whole number in the low bits.
        const ROUNDER: f64 = (1u64 << 52) as f64;
        let (most, sure_within, mut is_unsure) = (self.last + 1.0, 0.5 - self.error, false);
        for (place, &value) in places.iter_mut().zip(values) {
            // Halfway between two entries, this is the place itself. NaN goes last.
            let measure = self.measure(value) + 0.5;
            let measure = if measure < most { measure } else { most };
            let measure = if measure > 0.0 { measure } else { 0.0 };
            let rounded = measure + ROUNDER;
            *place = (rounded.to_bits() - ROUNDER.to_bits()) as usize;
            is_unsure |= (rounded - ROUNDER - measure).abs() >= sure_within;
        }
        !is_unsure
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_even_list_gives_the_places_that_bisection_does() {
        let list = Vec::from_iter((0..30).map(|at| at as f32 * 0.1 - 1.0));
        let near = list
            .iter()
            .flat_map(|&it| [it.next_down(), it, it.next_up(), it + 0.05]);
        let odd = [
            f32::NAN,
            -f32::NAN,
            f32::INFINITY,
            f32::NEG_INFINITY,
            -0.0,
            f32::MAX,
            -7.0,
        ];
        // The first stretch has no value near an entry.
        let clear = (0..GUESSED)
            .map(|at| (at % 40) as f32 * 0.1 - 1.47)
            .map(|it| if it > 2.3 { f32::NAN } else { it });
        let values = Vec::from_iter(clear.chain(near).chain(odd));
        for side in [Side::Left, Side::Right] {
            let (mut got, mut want) = (vec![0; values.len()], vec![0; values.len()]);
            assert!(search_evenly(&list, &values, side, &mut got));
            search_in(&list, &values, side, &mut want);
            assert_eq!(got, want);
            for uneven in [
                &[0.0, 0.1, 1.0][..],
                &[2.0, 1.0],
                &[1.0],
                &[1.0, 1.0],
                &[0.0, f32::NAN],
            ] {
                assert!(!search_evenly(uneven, &values, side, &mut got));
            }
        }
    }
}
