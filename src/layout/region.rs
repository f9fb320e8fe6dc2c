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
    pub fn whole(shape: &[usize]) -> Self {
        Self {
            start: smallvec![0; shape.len()],
            shape: Dims::from_slice(shape),
        }
    }

    pub fn count(&self) -> usize {
        count(&self.shape)
    }

    pub fn range(&self, axis: usize) -> Range<usize> {
        self.start[axis]..self.start[axis] + self.shape[axis]
    }

    pub fn with_range(&self, axis: usize, range: Range<usize>) -> Self {
        let mut region = self.clone();
        (region.start[axis], region.shape[axis]) = (range.start, range.len());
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
    pub fn new(whole: Region, tile: Dims) -> Self {
        let grid = whole
            .shape
            .iter()
            .zip(&tile)
            .map(|(len, &side)| len.div_ceil(side))
            .collect();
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

    pub fn band_shape(shape: &[usize], mut elements: usize) -> Dims {
        let mut tile = Dims::from_slice(shape);
        for side in tile.iter_mut().rev() {
            *side = (*side).min(elements).max(1);
            elements /= *side;
        }
        tile
    }

    /// Of a tile that is not at an edge.
    pub fn shape(&self) -> &[usize] {
        &self.tile
    }

    pub fn len(&self) -> usize {
        count(&self.grid)
    }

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

    pub fn iter(&self) -> impl Iterator<Item = Region> {
        (0..self.len()).map(|number| self.get(number))
    }
}
