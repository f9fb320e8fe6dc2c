//! The shapes of blocks. A tensor's *grain* is how long a box should be on each axis to be read
//! efficiently.

use crate::layout::{Dims, Layout, Region, Tiles, count};

/// A block that stays in cache between being computed and being written, yet is worth a system
/// call.
pub const BLOCK_BYTES: usize = 1 << 20;

/// Writes shorter than this cost markedly more for each byte.
const LONG_WRITE: usize = 256 << 10;

/// A short write costs about this many short reads.
const WRITE_PENALTY: usize = 8;

/// A spill to disk costs about as much as reading a tensor this many times over.
pub const SPILL_COST: f64 = 4.0;

/// The grain of a view, given for each axis of its source the distance between elements and the
/// length wanted.
pub fn grain_through(
    layout: &Layout,
    wants: impl IntoIterator<Item = (usize, usize)> + Clone,
) -> Dims {
    let along = |(len, stride): (usize, isize)| {
        let stride = stride.unsigned_abs();
        let wants = wants
            .clone()
            .into_iter()
            .filter(|&(step, wanted)| wanted > 1 && stride * len > step);
        wants
            .map(|(step, wanted)| (step * wanted).div_ceil(stride).min(len))
            .max()
            .unwrap_or(1)
    };
    layout.axes().map(along).collect()
}

/// How many times over the source is read, roughly, when boxes fall short of the grain.
pub fn rereads(grain: &[usize], tile: &[usize]) -> f64 {
    grain
        .iter()
        .zip(tile)
        .map(|(&wanted, &side)| (wanted as f64 / side as f64).max(1.0))
        .product()
}

/// Whether a box of `grain` is one run of the row-major order, as it is for dense storage.
pub fn is_run(shape: &[usize], grain: &[usize]) -> bool {
    *Tiles::band_shape(shape, count(grain)) == *grain
}

#[derive(Clone, Copy)]
pub struct Sizing<'a> {
    pub shape: &'a [usize],
    pub grain: &'a [usize],
    pub width: usize,
    /// Elements in a block, when nothing calls for more.
    pub usual: usize,
    /// Elements in a block that the budget allows.
    pub most: usize,
}

impl Sizing<'_> {
    /// Tiles that are long both on the source's fastest axes and on the output's, for writing by
    /// position.
    pub fn tiles(&self) -> Tiles {
        let tile = self.tile();
        let crossing = (0..tile.len())
            .find(|&axis| self.grain[axis] > 1 && tile[axis + 1..] != self.shape[axis + 1..]);
        let tiles = Tiles::new(Region::whole(self.shape), tile);
        // Following the source's order means that a file beyond memory is read about once.
        match crossing {
            Some(axis) => tiles.along(axis),
            None => tiles,
        }
    }

    fn tile(&self) -> Dims {
        self.fitted((LONG_WRITE / self.width).min(self.usual).max(1))
    }

    /// A box that is good to read and stays in L2, which a block does not, whatever runs of the
    /// output it gives.
    pub fn piece(&self) -> Dims {
        Self {
            usual: self.usual.div_ceil(4),
            ..*self
        }
        .fitted(1)
    }

    /// A box that the budget allows. It gives up grain while its runs of the output are far from
    /// `long_run`.
    fn fitted(&self, long_run: usize) -> Dims {
        let mut grain: Dims = self
            .grain
            .iter()
            .zip(self.shape)
            .map(|(&wanted, &len)| wanted.min(len))
            .collect();
        loop {
            if count(&grain) <= self.most {
                let (tile, run) = self.grown(&grain, long_run);
                let runs = count(&tile) / run;
                if runs == 1 || run >= long_run.min(WRITE_PENALTY * runs) {
                    return tile;
                }
            }
            if let Some(longest) = grain.iter_mut().rev().max() {
                *longest = longest.div_ceil(2);
            }
        }
    }

    /// The grain, lengthened from the last axis on, and the length of the output runs that this
    /// gives.
    fn grown(&self, grain: &[usize], long_run: usize) -> (Dims, usize) {
        let (mut tile, mut run) = (Dims::from_slice(grain), 1);
        for axis in (0..tile.len()).rev() {
            let others = count(&tile) / tile[axis];
            let wanted = (self.usual / others)
                .max(long_run.div_ceil(run))
                .min(self.most / others);
            tile[axis] = if wanted >= self.shape[axis] {
                self.shape[axis]
            } else {
                (wanted / grain[axis]).max(1) * grain[axis]
            };
            run *= tile[axis];
            if tile[axis] < self.shape[axis] {
                break;
            }
        }
        (tile, run)
    }

    /// The length of blocks that are runs of the row-major order.
    pub fn band(&self) -> usize {
        for axis in (0..self.shape.len()).filter(|&axis| self.grain[axis] > 1) {
            let slab = count(&self.shape[axis + 1..]).max(1);
            let wanted = self.grain[axis] * slab;
            if wanted <= self.most {
                return (self.usual.min(self.most) / wanted).max(1) * wanted;
            }
            if 2 * slab <= self.most {
                return self.most / slab * slab;
            }
        }
        self.usual.min(self.most)
    }
}
