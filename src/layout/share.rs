//! One of several shares of an array, each of which is a box that any of them can work out alone.

use std::fmt;

use super::region::{Region, Tiles};

/// Share `index` of `count`, as `--part` names it. `index` is below `count`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Share {
    pub index: usize,
    pub count: usize,
}

impl Share {
    /// The most shares in a job. Each lists those that are done.
    pub const MOST: usize = 100_000;

    /// The same share, counted from another one. Small arrays fall to the first share, so each
    /// member of a collection counts from the next.
    pub fn counted_from(self, first: usize) -> Self {
        let index = (self.index + self.count - first % self.count) % self.count;
        Self { index, ..self }
    }

    /// The share's box of a shape, made of whole units. The first of `axes` is cut into as many slabs as it
    /// can be, and shares that have the same slab cut the next. `None` if no unit is left for this share.
    pub fn of(self, shape: &[usize], unit: &[usize], axes: &[usize]) -> Option<Region> {
        let (grid, mut region) = (Tiles::grid_of(shape, unit), Region::whole(shape));
        let (mut index, mut count) = (self.index as u128, self.count as u128);
        for &axis in axes.iter().filter(|_| !shape.contains(&0)) {
            let units = grid[axis] as u128;
            let first = index * units / count;
            let end = ((index + 1) * units / count).max(first + 1);
            let [start, end] = [first, end].map(|at| (at as usize * unit[axis]).min(shape[axis]));
            region = region.with_range(axis, start..end);
            let [first_peer, end_of_peers] =
                [first, first + 1].map(|at| (at * count).div_ceil(units));
            (index, count) = match count > units {
                true => (index - first_peer, end_of_peers - first_peer),
                false => (0, 1),
            };
        }
        (index == 0).then_some(region)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::{Layout, count};

    #[test]
    fn every_element_is_in_one_share_and_no_unit_is_cut() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let shape = Vec::from_iter((0..rng.usize(..4)).map(|_| rng.usize(..12)));
            let unit = Vec::from_iter(shape.iter().map(|_| rng.usize(1..5)));
            let (mut axes, shares) = (Vec::from_iter(0..shape.len()), rng.usize(1..40));
            rng.shuffle(&mut axes);
            let mut owners = vec![0; count(&shape)];
            for index in 0..shares {
                let share = Share {
                    index,
                    count: shares,
                }
                .counted_from(7);
                let Some(region) = share.of(&shape, &unit, &axes) else {
                    continue;
                };
                assert!(
                    region
                        .start
                        .iter()
                        .zip(&unit)
                        .all(|(at, side)| at % side == 0)
                );
                let offsets = Layout::contiguous(&shape).region(&region).offsets();
                offsets.for_each(|at| owners[at as usize] += 1);
            }
            assert!(
                owners.iter().all(|&it| it == 1),
                "{shape:?} {unit:?} {shares}"
            );
        }
    }
}
