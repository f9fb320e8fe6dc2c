//! The ranges of distant files that were fetched for short reads.
//!
//! A request takes as long as a megabyte does, so a short read fetches a page. One that goes on
//! where an earlier range ends fetches twice as much as that did, which joins the reads of a parser,
//! or of workers on neighbouring chunks, and wastes at most as much as they used. Whoever first
//! wants a range fetches it, and the others wait. The least recently used gives way.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use super::executor::{guarded, lock};
use crate::error::Result;

const PAGE: usize = 16 << 10;

/// A read of this length is worth a request of its own, and is not kept.
pub const LONG_READ: usize = 128 << 10;

/// The cache has room for this many of the longest ranges.
const LONGEST_KEPT: usize = 8;

/// Empty while its bytes are being fetched.
type RangeSlot = OnceLock<Result<Vec<u8>>>;

struct CachedRange {
    end: usize,
    slot: Arc<RangeSlot>,
    last_use: u64,
}

#[derive(Default)]
struct RangeTable {
    /// The ranges, by the number of their file and their start. Those of one file do not overlap.
    entries: BTreeMap<(u64, usize), CachedRange>,
    bytes: usize,
    clock: u64,
}

/// A cache of fetched ranges, which any thread may read through.
pub struct Ranges {
    room: usize,
    state: Mutex<RangeTable>,
}

/// One version of a file.
#[derive(Debug, Clone, Copy)]
pub struct Distant {
    pub number: u64,
    pub len: usize,
}

impl Ranges {
    /// An empty cache of about `room` bytes, within fixed bounds.
    pub(super) fn new(room: usize) -> Self {
        let room = room.clamp(2 * LONGEST_KEPT * PAGE, 64 << 20);
        Self {
            room,
            state: Mutex::default(),
        }
    }

    /// Keeps bytes that came when the file was opened.
    pub fn keep(&self, file: Distant, start: usize, bytes: Vec<u8>) {
        let (mut state, range) = (lock(&self.state), start..start + bytes.len());
        let before_end = (file.number, 0)..(file.number, range.end);
        let last = state.entries.range(before_end).next_back();
        if last.is_none_or(|(_, entry)| entry.end <= start) && !range.is_empty() {
            self.insert(&mut state, file, range)
                .get_or_init(|| Ok(bytes));
        }
    }

    /// Fills `buffer` from an offset. `fetch` does the same with a request.
    pub fn read(
        &self,
        file: Distant,
        (mut buffer, mut offset): (&mut [u8], usize),
        fetch: impl Fn(&mut [u8], usize) -> Result<()>,
    ) -> Result<()> {
        while !buffer.is_empty() {
            let Some((range, slot)) = self.claim(file, offset..offset + buffer.len()) else {
                return fetch(buffer, offset);
            };
            let fetched = slot.get_or_init(|| {
                let mut bytes = vec![0; range.len()];
                guarded(|| fetch(&mut bytes, range.start)).map(|()| bytes)
            });
            let bytes = &fetched.as_ref().map_err(Clone::clone)?[offset - range.start..];
            let len = bytes.len().min(buffer.len());
            let place = buffer.split_off_mut(..len).unwrap_or_default();
            place.copy_from_slice(&bytes[..len]);
            offset += len;
        }
        Ok(())
    }

    /// The range that holds the first of the wanted bytes. `None` for a long read that none does.
    fn claim(&self, file: Distant, wanted: Range<usize>) -> Option<(Range<usize>, Arc<RangeSlot>)> {
        let state = &mut *lock(&self.state);
        state.clock += 1;
        let at = |offset: usize| (file.number, offset);
        let mut earlier = 0..0;
        if let Some((&(_, start), entry)) = state
            .entries
            .range_mut(at(0)..=at(wanted.start))
            .next_back()
        {
            earlier = start..entry.end;
            if earlier.contains(&wanted.start) {
                entry.last_use = state.clock;
                return Some((earlier, entry.slot.clone()));
            }
        }
        if wanted.len() >= LONG_READ {
            return None;
        }
        let (start, len) = match wanted.start - earlier.end < PAGE {
            true => (
                earlier.end,
                (2 * earlier.len()).clamp(PAGE, self.room / LONGEST_KEPT),
            ),
            false => (wanted.start / PAGE * PAGE, PAGE),
        };
        let later = state.entries.range(at(wanted.start)..at(file.len)).next();
        let limit = later.map_or(file.len, |(key, _)| key.1);
        let range = start..(start + len).max(wanted.end).min(limit);
        Some((range.clone(), self.insert(state, file, range)))
    }

    fn insert(&self, state: &mut RangeTable, file: Distant, range: Range<usize>) -> Arc<RangeSlot> {
        // Counting each as a page at least keeps their number small.
        state.bytes += range.len().max(PAGE);
        while state.bytes > self.room
            && let Some((&key, oldest)) = state.entries.iter().min_by_key(|it| it.1.last_use)
        {
            state.bytes -= (oldest.end - key.1).max(PAGE);
            state.entries.remove(&key);
        }
        let slot = Arc::<RangeSlot>::default();
        let entry = CachedRange {
            end: range.end,
            slot: slot.clone(),
            last_use: state.clock,
        };
        state.entries.insert((file.number, range.start), entry);
        slot
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The requests and the bytes that these reads of 64 MiB take.
    fn cost(reads: impl Iterator<Item = Range<usize>>) -> (usize, usize) {
        let (ranges, cost) = (Ranges::new(32 << 20), Mutex::new((0, 0)));
        let file = Distant {
            number: 1,
            len: 64 << 20,
        };
        let byte = |at: usize| (at % 251) as u8;
        let fetch = |buffer: &mut [u8], offset: usize| {
            buffer
                .iter_mut()
                .zip(offset..)
                .for_each(|(it, at)| *it = byte(at));
            let cost = &mut *lock(&cost);
            *cost = (cost.0 + 1, cost.1 + buffer.len());
            Ok(())
        };
        for range in reads {
            let mut buffer = vec![0; range.len()];
            ranges
                .read(file, (&mut buffer, range.start), fetch)
                .unwrap();
            assert_eq!(buffer, Vec::from_iter(range.map(byte)));
        }
        *lock(&cost)
    }

    #[test]
    fn short_reads_in_a_row_are_joined_and_others_cost_a_page() {
        let every = |step: usize, len: usize| (1..=60).map(move |n| n * step..n * step + len);
        assert_eq!(cost(every(1 << 20, 100)), (60, 60 * PAGE));
        assert_eq!(cost(every(1 << 20, LONG_READ)), (60, 60 * LONG_READ));
        assert_eq!(cost(every(PAGE, PAGE)), (6, 63 * PAGE));
        assert_eq!(cost(every(1 << 10, 1 << 10).rev()), (4, 4 * PAGE));
    }

    #[test]
    fn any_reads_give_the_bytes_of_the_file() {
        let mut rng = fastrand::Rng::with_seed(1);
        let read = |_| {
            let start = rng.usize(..2 << 20);
            start..start + (rng.usize(..300_000) >> rng.usize(..16))
        };
        assert!(cost((0..300).map(read)).0 > 0);
    }
}
