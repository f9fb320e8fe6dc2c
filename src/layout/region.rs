//! Boxes of a shape, and ways to cut a shape into them.

use std::ops::Range;

use smallvec::smallvec;

use super::{Dims, count, unravel};

/// A box: a range of indices on every axis.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Region {
    pub start: Dims,
    pub shape: Dims,
}

impl Region {
    /// The box that holds every element of a shape.
    pub fn whole(shape: &[usize]) -> Self {
        Self {
            start: smallvec![0; shape.len()],
            shape: Dims::from_slice(shape),
        }
    }

    /// The number of elements in the box.
    pub fn count(&self) -> usize {
        count(&self.shape)
    }

    /// The index of the element at a row-major position within the box.
    pub fn index_of(&self, position: usize) -> Dims {
        let within = unravel(position, &self.shape);
        within
            .iter()
            .zip(&self.start)
            .map(|(at, start)| start + at)
            .collect()
    }

    /// The indices that the box has on one axis.
    #[inline]
    pub fn range(&self, axis: usize) -> Range<usize> {
        self.start[axis]..self.start[axis] + self.shape[axis]
    }

    /// The same box with other indices on one axis.
    pub fn with_range(&self, axis: usize, range: Range<usize>) -> Self {
        let mut region = self.clone();
        (region.start[axis], region.shape[axis]) = (range.start, range.len());
        region
    }

    /// This box, with all of `shape` on the axes from `first` on.
    pub fn with_whole_from(&self, first: usize, shape: &[usize]) -> Self {
        let mut region = self.clone();
        region.start[first..].fill(0);
        region.shape[first..].copy_from_slice(&shape[first..]);
        region
    }

    /// The element counts before `axis`, on it, and after it.
    pub fn around(&self, axis: usize) -> [usize; 3] {
        [
            count(&self.shape[..axis]),
            self.shape[axis],
            count(&self.shape[axis + 1..]),
        ]
    }

    /// The row-major position of the first element within `shape`.
    pub fn position(&self, shape: &[usize]) -> usize {
        self.start
            .iter()
            .zip(shape)
            .fold(0, |flat, (start, len)| flat * len + start)
    }

    /// The row-major positions within `shape` from the first element to the last. The box must not
    /// be empty.
    pub fn span(&self, shape: &[usize]) -> Range<usize> {
        let last =
            |flat: usize, (axis, len): (usize, &usize)| flat * len + self.range(axis).end - 1;
        self.position(shape)..shape.iter().enumerate().fold(0, last) + 1
    }

    /// The elements that two boxes share, of which there must be some.
    pub fn intersection(&self, other: &Self) -> Self {
        let mut shared = self.clone();
        for axis in 0..self.shape.len() {
            let (own, theirs) = (self.range(axis), other.range(axis));
            shared.start[axis] = own.start.max(theirs.start);
            shared.shape[axis] = own.end.min(theirs.end) - shared.start[axis];
        }
        shared
    }

    /// The smallest box that holds two boxes.
    pub fn hull(&self, other: &Self) -> Self {
        let mut hull = self.clone();
        for axis in 0..self.shape.len() {
            let (own, theirs) = (self.range(axis), other.range(axis));
            hull.start[axis] = own.start.min(theirs.start);
            hull.shape[axis] = own.end.max(theirs.end) - hull.start[axis];
        }
        hull
    }

    /// The smallest box that holds this one and is one run of the row-major order of `shape`.
    pub fn widened_to_run(&self, shape: &[usize]) -> Self {
        let mut run = self.clone();
        let first_long = self.shape.iter().position(|&len| len > 1);
        for axis in first_long.map_or(0..0, |axis| axis + 1..shape.len()) {
            (run.start[axis], run.shape[axis]) = (0, shape[axis]);
        }
        run
    }

    /// The box cut in two on one axis. The second half is the longer one, if they differ.
    pub fn halves(&self, axis: usize) -> [Self; 2] {
        let Range { start, end } = self.range(axis);
        let middle = start + self.shape[axis] / 2;
        [start..middle, middle..end].map(|range| self.with_range(axis, range))
    }

    /// Takes the box as lying within `outer`, counted from the far end on the `reversed` axes, and gives it
    /// in the coordinates that `outer` is in.
    pub fn placed_in(&self, outer: &Self, reversed: &[usize]) -> Self {
        let mut placed = self.clone();
        for &axis in reversed {
            placed.start[axis] = outer.shape[axis] - self.range(axis).end;
        }
        for (start, origin) in placed.start.iter_mut().zip(&outer.start) {
            *start += origin;
        }
        placed
    }

    /// The same box, counted from the corner of `outer`, which holds it.
    pub fn relative_to(&self, outer: &Self) -> Self {
        let starts = self.start.iter().zip(&outer.start);
        Self {
            start: starts.map(|(start, origin)| start - origin).collect(),
            shape: self.shape.clone(),
        }
    }

    /// The few boxes that cover a range of row-major positions, in order.
    pub fn covering(shape: &[usize], mut flat: Range<usize>) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            if flat.is_empty() {
                return None;
            }
            let mut region = Self {
                start: unravel(flat.start, shape),
                shape: smallvec![1; shape.len()],
            };
            let mut elements = 1;
            for axis in (0..shape.len()).rev() {
                region.shape[axis] = (shape[axis] - region.start[axis]).min(flat.len() / elements);
                elements *= region.shape[axis];
                if region.shape[axis] < shape[axis] {
                    break;
                }
            }
            flat.start += elements;
            Some(region)
        })
    }
}

/// A box cut into equal tiles (smaller at the far edges), numbered in row-major order by default.
pub struct Tiles {
    whole: Region,
    tile: Dims,
    grid: Dims,
    /// The axes, from the one whose tile changes most slowly.
    order: Dims,
}

impl Tiles {
    /// `whole` cut into tiles of this shape, whose sides are at least 1.
    pub fn new(whole: Region, tile: Dims) -> Self {
        let grid = Self::grid_of(&whole.shape, &tile);
        Self {
            order: (0..tile.len()).collect(),
            whole,
            tile,
            grid,
        }
    }

    /// Numbers the tiles along `axis` first.
    pub fn along(mut self, axis: usize) -> Self {
        self.order[axis..].rotate_left(1);
        self
    }

    /// Tiles of at most `elements` that each are one run of the box's row-major order.
    pub fn bands(whole: Region, elements: usize) -> Self {
        let tile = Self::band_shape(&whole.shape, elements);
        Self::new(whole, tile)
    }

    /// The largest tile of at most `elements` that is one run of the row-major order.
    pub fn band_shape(shape: &[usize], mut elements: usize) -> Dims {
        let mut tile = Dims::from_slice(shape);
        for side in tile.iter_mut().rev() {
            *side = (*side).min(elements).max(1);
            elements /= *side;
        }
        tile
    }

    /// How many tiles of a shape it takes to cover another, on each axis.
    pub fn grid_of(shape: &[usize], tile: &[usize]) -> Dims {
        let pairs = shape.iter().zip(tile);
        pairs.map(|(len, &side)| len.div_ceil(side)).collect()
    }

    /// Whether a tile of this shape is one run of the row-major order of `shape`.
    pub fn is_band(shape: &[usize], tile: &[usize]) -> bool {
        let first_long = tile.iter().position(|&side| side > 1);
        first_long.is_none_or(|axis| (axis + 1..shape.len()).all(|at| tile[at] >= shape[at]))
    }

    /// The number of tiles, which is 0 for an empty box.
    pub fn len(&self) -> usize {
        count(&self.grid)
    }

    /// The number of the tile that holds an index, which is counted from the box's corner.
    pub fn number_at(&self, index: &[usize]) -> usize {
        let digit =
            |number: usize, &axis: &usize| number * self.grid[axis] + index[axis] / self.tile[axis];
        self.order.iter().fold(0, digit)
    }

    /// The tile of a number below [`Self::len`].
    pub fn get(&self, mut number: usize) -> Region {
        let mut region = self.whole.clone();
        for &axis in self.order.iter().rev() {
            let skipped = number % self.grid[axis] * self.tile[axis];
            number /= self.grid[axis];
            region.start[axis] += skipped;
            region.shape[axis] = self.tile[axis].min(region.shape[axis] - skipped);
        }
        region
    }

    /// Every tile, in the order of their numbers.
    pub fn iter(&self) -> impl Iterator<Item = Region> {
        (0..self.len()).map(|number| self.get(number))
    }

    /// Every tile in the order of their numbers, by an iterator that owns the tiling.
    pub fn into_regions(self) -> impl Iterator<Item = Region> {
        (0..self.len()).map(move |number| self.get(number))
    }

    /// Every tile, starting `part` in `parts` of the way along each axis and wrapping round.
    pub fn rotated(&self, part: usize, parts: usize) -> impl Iterator<Item = Region> {
        (0..self.len()).map(move |number| {
            if part == 0 {
                return self.get(number);
            }
            let mut index = unravel(number, &self.grid);
            for (axis, (at, &len)) in index.iter_mut().zip(&self.grid).enumerate() {
                *at = (*at + len * part / parts) % len * self.tile[axis];
            }
            self.get(self.number_at(&index))
        })
    }
}
