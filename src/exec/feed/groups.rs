//! A keyed fold that takes its input a run at a time, in row-major order.
//!
//! It has a table for one slab. If the keys are sorted, the table holds only a few groups, and slides
//! along them.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::results::Results;
use crate::error::Result;
use crate::graph::{Folding, Op};
use crate::kernel::keyed::{GroupStatistic, GroupTable, KeyedReducer, KeyedRows, count_keys};
use crate::layout::{Region, count};
use crate::os::Buffer;
use crate::plan::keyed::open_groups;

/// Each block may have a table of counts of its own, for up to so many groups.
const MOST_COUNTED_AHEAD: usize = 2 << 10;

/// The open groups of a keyed fold. Each result is appended once its group is complete.
pub struct FedGroups<'a> {
    reducer: KeyedReducer,
    /// The outer, folded and inner length of the input.
    dims: [usize; 3],
    groups: usize,
    /// The groups that the table holds, and how many it can.
    open: Range<usize>,
    capacity: usize,
    states: Buffer,
    results: Results<'a>,
}

/// The counts of one block, if the fold only counts the keys of a list into a few groups. Counts have
/// no order, so every core can take them. `roots` has the block's values.
pub fn count_ahead(folding: &Folding, roots: &[Buffer]) -> Option<Vec<i64>> {
    let groups = count(&folding.shapes[1]);
    let counts_few = matches!(folding.op, Op::Keyed { fold, .. } if fold.statistic == GroupStatistic::Count)
        && groups == open_groups(folding)
        && groups == folding.shapes[1][folding.axis()]
        && groups <= MOST_COUNTED_AHEAD;
    let keys = &roots[*folding.inputs.get(1).filter(|_| counts_few)?];
    Some(count_keys(cast_slice(keys), groups))
}

impl<'a> FedGroups<'a> {
    /// Starts a keyed fold, before its first value.
    pub fn new(folding: &Folding, results: Results<'a>) -> Self {
        let Op::Keyed { fold, .. } = folding.op else {
            unreachable!("only a keyed fold has groups");
        };
        let mut fed = Self {
            reducer: fold.reducer(folding.dtypes[0]),
            dims: Region::whole(&folding.shapes[0]).around(folding.axis()),
            groups: folding.shapes[1][folding.axis()],
            open: 0..0,
            capacity: open_groups(folding),
            states: Buffer::default(),
            results,
        };
        fed.open_from(0);
        fed
    }

    fn table(&mut self) -> GroupTable<'_> {
        GroupTable {
            states: &mut self.states,
            groups: self.open.clone(),
            columns: self.dims[2],
        }
    }

    /// Empties the table, for the groups from `first` on.
    fn open_from(&mut self, first: usize) {
        let reducer = self.reducer;
        self.open = first..self.groups.min(first + self.capacity);
        self.states
            .reset(self.open.len() * self.dims[2] * reducer.state_width);
        reducer.clear(&mut self.table());
    }

    /// Gives the results of the open groups, and opens the next. After the last come the first, for
    /// the next slab.
    fn slide(&mut self) -> Result<()> {
        let (reducer, columns) = (self.reducer, self.dims[2]);
        let finish = |out: &mut [u8]| reducer.finish(&self.states, columns, out);
        self.results.append(self.open.len() * columns, finish)?;
        self.open_from(self.open.end % self.groups);
        Ok(())
    }

    /// Takes what [`count_ahead`] found in a block that ends at this position.
    pub fn add_counts(&mut self, end: usize, counts: &[i64]) -> Result<()> {
        let totals = cast_slice_mut::<u8, i64>(&mut self.states).iter_mut();
        totals
            .zip(counts)
            .for_each(|(total, count)| *total += count);
        if end == self.dims[1] {
            self.slide()
        } else {
            Ok(())
        }
    }

    /// Takes the values at the next row-major positions, and a key for each of them.
    pub fn take(&mut self, positions: Range<usize>, values: &[u8], keys: &[u8]) -> Result<()> {
        let (dims, keys, mut done) = (self.dims, cast_slice::<u8, i64>(keys), 0);
        for part in Region::covering(&dims, positions) {
            for _slab in part.range(0) {
                let width = self.reducer.input.width();
                self.take_rows(&part, &values[done * width..], &keys[done..])?;
                done += part.shape[1] * part.shape[2];
            }
        }
        Ok(())
    }

    /// Takes one slab of a box, with which `values` and `keys` begin.
    fn take_rows(&mut self, part: &Region, mut values: &[u8], mut keys: &[i64]) -> Result<()> {
        let (reducer, mut left, columns) = (self.reducer, part.shape[1], part.shape[2]);
        loop {
            let is_later = |&row: &usize| keys[row * columns] >= self.open.end as i64;
            let rows = match self.open.end < self.groups {
                true => (0..left).find(is_later).unwrap_or(left),
                false => left,
            };
            let own;
            (own, values) = values.split_at(rows * columns * reducer.input.width());
            if rows > 0 {
                let rows = KeyedRows {
                    values: own,
                    dims: [1, rows, columns],
                    keys,
                    key_step: columns,
                    first_column: part.start[2],
                };
                reducer.absorb(&mut self.table(), rows);
            }
            (keys, left) = (&keys[rows * columns..], left - rows);
            if left == 0 {
                break;
            }
            self.slide()?;
        }
        if [part.range(1).end, part.range(2).end] == self.dims[1..] {
            self.slide()?;
            while self.open.start > 0 {
                self.slide()?;
            }
        }
        Ok(())
    }
}
