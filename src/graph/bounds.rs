//! A zone map of a list of indices: the least and the greatest in each stretch of the list.
//!
//! It tells the planner where a gather will read without holding the list, so that sorted indices
//! can follow a pipe and scattered ones are priced as such. A scatter and a mask use one in the
//! same way: for each zone of their result, it bounds the entries that end up there.

use std::ops::Range;

/// Enough to follow a sorted list closely, and little enough to search for every block.
const MOST_ZONES: usize = 1024;

/// For each zone of a list of indices, a range that holds its entries. The list `[7, 5, 6, 40]` in zones of
/// two has the ranges `5..8` and `6..41`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct IndexBounds {
    /// Entries of the list in each zone.
    zone_len: usize,
    zones: Vec<Range<usize>>,
    /// Whether the list is known never to step back, though its zones may not show that.
    is_sorted: bool,
}

impl IndexBounds {
    /// The bounds of a list of `len` entries, all of which are then to be given to [`Self::include`].
    pub fn new(len: usize) -> Self {
        Self {
            zone_len: len.div_ceil(MOST_ZONES).max(1),
            zones: Vec::new(),
            is_sorted: false,
        }
    }

    /// The bounds of a list whose entries may be anywhere on an axis of `axis_len`.
    pub fn anywhere(len: usize, axis_len: usize) -> Self {
        Self {
            zone_len: len.max(1),
            zones: std::iter::once(0..axis_len).collect(),
            is_sorted: false,
        }
    }

    /// The bounds of a list that never steps back, and of which no more is known than a range that holds
    /// it.
    pub fn ascending_within(len: usize, entries: Range<usize>) -> Self {
        Self {
            zone_len: len.max(1),
            zones: vec![entries],
            is_sorted: true,
        }
    }

    /// The bounds of a list that never steps back, and whose entry at any position `index` gives.
    pub fn ascending(len: usize, index: impl Fn(usize) -> usize) -> Self {
        let zone_len = Self::new(len).zone_len;
        let zone = |first: usize| index(first)..index(len.min(first + zone_len) - 1) + 1;
        Self {
            zone_len,
            zones: (0..len).step_by(zone_len).map(zone).collect(),
            is_sorted: true,
        }
    }

    /// These bounds on an axis of length `len`, where each index stands for `factor` indices of that axis.
    pub fn scaled(&self, factor: usize, len: usize) -> Self {
        let scaled = |zone: &Range<usize>| zone.start * factor..len.min(zone.end * factor);
        Self {
            zone_len: self.zone_len,
            zones: self.zones.iter().map(scaled).collect(),
            is_sorted: self.is_sorted,
        }
    }

    /// The entries that make up one zone. Zones begin at multiples of this.
    pub fn zone_len(&self) -> usize {
        self.zone_len
    }

    /// Records that entries from `position` on, within one zone, lie in `indices`. Positions must
    /// come in order.
    pub fn include(&mut self, position: usize, indices: Range<usize>) {
        match self.zones.get_mut(position / self.zone_len) {
            Some(zone) => *zone = zone.start.min(indices.start)..zone.end.max(indices.end),
            None => self.zones.push(indices),
        }
    }

    /// A range that holds the entries at `positions`, of which there is at least one.
    pub fn of(&self, positions: Range<usize>) -> Range<usize> {
        let zones = positions.start / self.zone_len..positions.end.div_ceil(self.zone_len);
        let hull = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        let zones = self.zones[zones].iter().cloned();
        zones.reduce(hull).unwrap_or_default()
    }

    /// Whether the list goes along its axis in order, at least from zone to zone.
    pub fn is_ascending(&self) -> bool {
        self.is_sorted
            || self.zones.len() > 1 && self.zones.is_sorted_by(|a, b| a.end <= b.start + 1)
    }

    /// How far the entries at `positions` are likely to spread. Unlike `of`, this is no bound: a
    /// part of a zone that overlaps no other is taken to have its share of that zone.
    pub fn likely_spread(&self, positions: Range<usize>) -> usize {
        let bound = self.of(positions.clone()).len();
        if !self.is_ascending() {
            return bound;
        }
        let zones = positions.end.div_ceil(self.zone_len) - positions.start / self.zone_len;
        let share = positions.len() as f64 / (zones * self.zone_len) as f64;
        (bound as f64 * share).ceil() as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bounds_hold_every_entry() {
        let index = |at: usize| at * 3 + at / 7;
        let bounds = IndexBounds::ascending(5000, index);
        for positions in [0..1, 4..6, 999..2003, 4999..5000] {
            let found = bounds.of(positions.clone());
            assert!(positions.clone().all(|at| found.contains(&index(at))));
            assert!(found.len() <= 4 * (positions.len() + 2 * bounds.zone_len()));
        }
    }
}
