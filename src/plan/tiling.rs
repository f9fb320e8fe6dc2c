//! The shapes of blocks and pieces, from the extents that a stage's nodes prefer.

use crate::layout::{Dims, Layout, Tiles, count};

/// A block that stays in cache between being computed and being written, yet is worth a system
/// call.
pub const BLOCK_BYTES: usize = 1 << 20;

/// A piece whose buffers, one for each node that is being computed, stay in L2 together.
pub const PIECE_BYTES: usize = 128 << 10;

/// A short write costs about this many short reads.
const WRITE_PENALTY: usize = 8;

/// The extents that a view prefers, given the shape and the preferred extents of its base.
pub fn preferred_through(layout: &Layout, base: &[usize], preferred: &[usize]) -> Dims {
    let dense = Layout::contiguous(base);
    let along = |(len, stride): (usize, isize)| {
        let stride = stride.unsigned_abs();
        let steps = dense.strides().iter().map(|step| step.unsigned_abs());
        let wants = steps.zip(preferred.iter().copied());
        wants
            .filter(|&(step, wanted)| wanted > 1 && stride * len > step)
            .map(|(step, wanted)| (step * wanted).div_ceil(stride).min(len))
            .max()
            .unwrap_or(1)
    };
    layout.axes().map(along).collect()
}

/// What a box of some shape should be like. Counts are in elements.
#[derive(Clone, Copy)]
pub struct Sizing<'a> {
    pub shape: &'a [usize],
    pub preferred: &'a [usize],
    /// Its size, when nothing calls for more.
    pub usual: usize,
    /// The size that the budget allows.
    pub most: usize,
}

impl Sizing<'_> {
    /// A box that the budget allows, with the preferred extents as far as can be. It gives them up
    /// while its runs of the output are far shorter than `long_run`.
    pub fn tile(&self, long_run: usize) -> Dims {
        let mut least = self.clipped();
        loop {
            if count(&least) <= self.most {
                let (tile, run) = self.grown(&least, long_run);
                let runs = count(&tile) / run;
                if runs == 1 || run >= long_run.min(WRITE_PENALTY * runs) {
                    return tile;
                }
            }
            if let Some(longest) = least.iter_mut().rev().max() {
                *longest = longest.div_ceil(2);
            }
        }
    }

    /// The axis along which tiles should follow each other, if it is not the last. Following the
    /// source's order means that a file beyond memory is read about once.
    pub fn leading_axis(&self, tile: &[usize]) -> Option<usize> {
        let crosses =
            |&axis: &usize| self.preferred[axis] > 1 && tile[axis + 1..] != self.shape[axis + 1..];
        (0..tile.len()).find(crosses)
    }

    /// A tile, or a band, that is made of whole units. It has one even if that is more than the
    /// budget allows.
    pub fn in_multiples_of(&self, unit: &[usize], is_band: bool) -> Dims {
        let in_units = Sizing {
            shape: &Tiles::grid_of(self.shape, unit),
            preferred: &Tiles::grid_of(self.preferred, unit),
            usual: (self.usual / count(unit)).max(1),
            most: (self.most / count(unit)).max(1),
        };
        let mut units = in_units.tile(1);
        if is_band {
            // Only the outermost axis that a unit is long on may be cut.
            let cut = unit
                .iter()
                .zip(self.shape)
                .position(|(&side, &len)| side.min(len) > 1);
            let inner = cut.map_or(unit.len(), |axis| axis + 1);
            let least = count(&in_units.shape[inner..]);
            if least <= in_units.most {
                units = Tiles::band_shape(in_units.shape, least.max(in_units.usual));
            }
        }
        let sides = units.iter().zip(unit).zip(self.shape);
        sides
            .map(|((units, side), &len)| len.min(units * side))
            .collect()
    }

    /// A box that is one run of the row-major order.
    pub fn band(&self) -> Dims {
        Tiles::band_shape(self.shape, self.band_len())
    }

    fn clipped(&self) -> Dims {
        let pairs = self.preferred.iter().zip(self.shape);
        pairs.map(|(&wanted, &len)| wanted.min(len)).collect()
    }

    /// `least`, lengthened from the last axis on, and the length of the output runs that it gives.
    fn grown(&self, least: &[usize], long_run: usize) -> (Dims, usize) {
        let (mut tile, mut run) = (Dims::from_slice(least), 1);
        for axis in (0..tile.len()).rev() {
            let others = count(&tile) / tile[axis];
            let wanted = (self.usual / others).max(long_run.div_ceil(run));
            let wanted = wanted.min(self.most / others);
            tile[axis] = match wanted >= self.shape[axis] {
                true => self.shape[axis],
                false => (wanted / least[axis]).max(1) * least[axis],
            };
            run *= tile[axis];
            if tile[axis] < self.shape[axis] {
                break;
            }
        }
        (tile, run)
    }

    fn band_len(&self) -> usize {
        let (preferred, usual) = (self.clipped(), self.usual.min(self.most));
        for axis in (0..self.shape.len()).filter(|&axis| preferred[axis] > 1) {
            let slab = count(&self.shape[axis + 1..]);
            let wanted = preferred[axis] * slab;
            if wanted <= self.most {
                return (usual / wanted).max(1) * wanted;
            }
            if 2 * slab <= self.most {
                return self.most / slab * slab;
            }
        }
        usual
    }
}
