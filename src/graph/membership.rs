//! What is known about the keys of a keyed fold, without holding them.
//!
//! A *row* is one index of the folded axis, and belongs to the group that its key names.

use std::ops::Range;

/// Groups are followed in at most so many zones.
const MOST_ZONES: usize = 1024;

/// Where the rows of each group lie.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Membership {
    /// The groups in each zone.
    zone_len: usize,
    /// For each zone, a range that holds the rows of its groups. It is empty if there are none.
    zones: Vec<Range<usize>>,
    groups: usize,
    rows: usize,
    /// The stretches of equal keys.
    runs: usize,
    /// The latest key, as long as the keys have never stepped back.
    ascended_to: Option<i64>,
}

fn hull(a: Range<usize>, b: Range<usize>) -> Range<usize> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b,
        (_, true) => a,
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

impl Membership {
    /// The membership of no rows yet. Their keys are then to be given to [`Self::extend`].
    pub fn new(groups: usize) -> Self {
        let zone_len = groups.div_ceil(MOST_ZONES).next_power_of_two();
        Self {
            zone_len,
            zones: vec![0..0; groups.div_ceil(zone_len)],
            groups,
            rows: 0,
            runs: 0,
            ascended_to: Some(i64::MIN),
        }
    }

    /// The membership of keys that have not been read, by which any row may be in any group.
    pub fn anywhere(rows: usize, groups: usize) -> Self {
        Self {
            zone_len: groups,
            zones: std::iter::once(0..rows).collect(),
            groups,
            rows,
            runs: rows,
            ascended_to: None,
        }
    }

    /// Takes note of the keys of the next rows.
    pub fn extend(&mut self, keys: &[i64]) {
        for run in keys.chunk_by(|a, b| a == b) {
            let (key, rows) = (run[0], self.rows..self.rows + run.len());
            (self.rows, self.runs) = (rows.end, self.runs + 1);
            self.ascended_to = self.ascended_to.filter(|&last| last <= key).and(Some(key));
            if (key as usize) < self.groups {
                let zone = &mut self.zones[key as usize >> self.zone_len.trailing_zeros()];
                *zone = hull(zone.clone(), rows);
            }
        }
    }

    /// A range that holds the rows of some groups. It is empty if they are known to have none.
    pub fn rows_of(&self, groups: Range<usize>) -> Range<usize> {
        let zones = groups.start / self.zone_len..groups.end.div_ceil(self.zone_len);
        self.zones[zones].iter().cloned().fold(0..0, hull)
    }

    /// Whether [`Self::rows_of`] begins and ends with rows of the very groups that it is given.
    pub fn is_exact(&self) -> bool {
        self.zone_len == 1
    }

    /// Whether the keys never step back, so that the groups follow each other.
    pub fn is_sorted(&self) -> bool {
        self.ascended_to.is_some()
    }

    /// How many rows so many groups have, on average.
    pub fn typical_rows(&self, groups: usize) -> f64 {
        self.rows as f64 * groups as f64 / self.groups as f64
    }

    /// How many rows in succession have one key, on average.
    pub fn typical_run(&self) -> usize {
        self.rows.div_ceil(self.runs.max(1))
    }
}
