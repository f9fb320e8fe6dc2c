//! Transposition by tiles.
//!
//! A tile is copied into a small buffer, turned there, and copied out. The detour means that each
//! cache line of either side is touched once, even when rows lie a power of two apart and would
//! evict each other.

use super::cell::move_ends;
use super::{Axes, CellPair, CopyAxis, CopyJob};
use crate::layout::Offsets;

/// A tile and its transpose together fill a 32 KiB L1.
const TILE_BYTES: usize = 16 << 10;
/// The most cells on either side of a tile.
const LONGEST_SIDE: usize = 128;

/// The rows of the source in a tile: enough for two cache lines of each column.
#[inline(always)]
const fn tile_rows(cell: usize) -> usize {
    if cell == 1 { 128 } else { 64 }
}

#[inline(always)]
const fn tile_row_bytes(cell: usize) -> usize {
    TILE_BYTES / tile_rows(cell)
}

/// Enough to cover the wait for memory, and few enough that rows a power of two apart do not evict
/// each other from L2.
const ROWS_AHEAD: usize = 12;

#[repr(align(64))]
struct Tile([u8; TILE_BYTES]);

/// Does a job that transposes wide enough matrices, and says whether it was one.
pub(super) unsafe fn run(job: &CopyJob) -> bool {
    let Some(sides) = Sides::find(job) else {
        return false;
    };
    // SAFETY: `sides` reaches the same cells as the job.
    unsafe {
        match job.cell {
            1 => sides.run::<1>(),
            2 => sides.run::<2>(),
            4 => sides.run::<4>(),
            8 => sides.run::<8>(),
            16 => sides.run::<16>(),
            _ => return false,
        }
    }
    true
}

/// A job as matrices. Each side may be made of several short axes.
struct Sides {
    start: CellPair,
    /// Together contiguous in the destination.
    rows: Axes,
    /// Together contiguous in the source.
    columns: Axes,
    outer: Axes,
}

fn total(axes: &[CopyAxis]) -> usize {
    axes.iter().map(|axis| axis.len).product()
}

impl Sides {
    fn find(job: &CopyJob) -> Option<Self> {
        let (mut start, mut outer, mut rows, mut columns) =
            (job.start, job.axes.clone(), Axes::new(), Axes::new());
        loop {
            let (height, row_bytes) = (total(&rows), total(&columns) * job.cell);
            let below = outer
                .iter()
                .position(|axis| axis.dst == (height * job.cell) as isize)
                .filter(|_| height < tile_rows(job.cell));
            let beside = outer
                .iter()
                .position(|axis| axis.src.unsigned_abs() == row_bytes);
            match (
                below,
                beside.filter(|_| row_bytes < tile_row_bytes(job.cell)),
            ) {
                (Some(at), other) if other.is_none() || height * job.cell <= row_bytes => {
                    rows.insert(0, outer.remove(at))
                }
                (_, Some(at)) => {
                    let mut axis = outer.remove(at);
                    if axis.src < 0 {
                        axis.reverse(&mut start);
                    }
                    columns.insert(0, axis);
                }
                _ => break,
            }
        }
        // Narrower matrices spend their time starting and ending rows.
        let narrowest = (8 * job.cell).clamp(16, 64);
        outer.sort_by_key(|axis| std::cmp::Reverse(axis.src.abs().min(axis.dst)));
        (total(&rows).min(total(&columns)) * job.cell >= narrowest).then_some(Self {
            start,
            rows,
            columns,
            outer,
        })
    }

    unsafe fn run<const CELL: usize>(&self) {
        let (mut loaded, mut turned) = (Tile([0; _]), Tile([0; _]));
        let all_rows = Offsets::new(0, self.rows.iter().map(|axis| (axis.len, axis.src)));
        let all_columns = Offsets::new(0, self.columns.iter().map(|axis| (axis.len, axis.dst)));
        // Each tile is placed one turn before it is moved, so that its first rows can be fetched
        // ahead.
        let (mut current, mut next) = (
            &mut TileSite::empty(self.start),
            &mut TileSite::empty(self.start),
        );
        for corner in self.start.walk(&self.outer) {
            let mut columns = all_columns.clone();
            for left in (0..all_columns.len()).step_by(tile_row_bytes(CELL) / CELL) {
                let (mut rows, width) = (
                    all_rows.clone(),
                    columns
                        .fill(&mut next.targets[..tile_row_bytes(CELL) / CELL])
                        .len(),
                );
                for top in (0..all_rows.len()).step_by(tile_rows(CELL)) {
                    if top == tile_rows(CELL) {
                        next.targets[..width].copy_from_slice(&current.targets[..width]);
                    }
                    next.at = corner.moved((left * CELL) as isize, (top * CELL) as isize);
                    (next.height, next.width) =
                        (rows.fill(&mut next.sources[..tile_rows(CELL)]).len(), width);
                    // SAFETY: each row has `width` contiguous cells left in the source, and each
                    // column has `height` left in the destination.
                    unsafe { move_tile::<CELL>(current, next, &mut loaded, &mut turned) };
                    std::mem::swap(&mut current, &mut next);
                }
            }
        }
        // SAFETY: as above.
        unsafe { move_tile::<CELL>(current, current, &mut loaded, &mut turned) };
    }
}

/// Where one tile lies on both sides.
struct TileSite {
    at: CellPair,
    /// The offset of each row in the source.
    sources: [isize; LONGEST_SIDE],
    height: usize,
    /// The offset of each column in the destination.
    targets: [isize; LONGEST_SIDE],
    width: usize,
}

impl TileSite {
    fn empty(at: CellPair) -> Self {
        Self {
            at,
            sources: [0; _],
            height: 0,
            targets: [0; _],
            width: 0,
        }
    }
}

unsafe fn move_tile<const CELL: usize>(
    place: &TileSite,
    next: &TileSite,
    loaded: &mut Tile,
    turned: &mut Tile,
) {
    #[cfg(target_arch = "x86_64")]
    if crate::kernel::simd::has_avx2() {
        // SAFETY: the processor has AVX2, and the rest is the caller's condition.
        return unsafe { avx2::move_tile::<CELL>(place, next, loaded, turned) };
    }
    let turn = |loaded: &Tile, turned: &mut Tile| {
        let (loaded, turned) = (
            loaded.0.as_chunks::<CELL>().0,
            turned.0.as_chunks_mut::<CELL>().0,
        );
        for (column, cells) in turned
            .chunks_exact_mut(tile_rows(CELL))
            .enumerate()
            .take(place.width)
        {
            cells
                .iter_mut()
                .zip(loaded.chunks_exact(tile_row_bytes(CELL) / CELL))
                .for_each(|(cell, row)| *cell = row[column]);
        }
    };
    // SAFETY: the caller's condition.
    unsafe { move_tile_with::<CELL>(place, next, loaded, turned, turn, |_| ()) }
}

#[inline(always)]
unsafe fn move_tile_with<const CELL: usize>(
    place: &TileSite,
    next: &TileSite,
    loaded: &mut Tile,
    turned: &mut Tile,
    turn: impl Fn(&Tile, &mut Tile),
    prefetch: impl Fn(*const u8),
) {
    let (row_bytes, column_bytes) = (place.width * CELL, place.height * CELL);
    // One line more than a run fills, since it may begin anywhere in its first.
    let prefetch_run = |start: *const u8, bytes: usize| {
        (0..=bytes / 64).for_each(|line| prefetch(start.wrapping_add((line * 64).min(bytes - 1))));
    };
    // The run that comes some way after number `at` of the `len` in this tile, which may be one of
    // the next tile.
    let ahead = |at: usize, len: usize| match (at + ROWS_AHEAD.min(len)).checked_sub(len) {
        Some(beyond) => (next, beyond),
        None => (place, (at + ROWS_AHEAD) % LONGEST_SIDE),
    };
    let mut load = |row: usize| {
        let (src, pitch) = (
            place.at.src.wrapping_offset(place.sources[row]),
            tile_row_bytes(CELL),
        );
        // SAFETY: the caller vouches for the source, and a row of the tile has room for a whole
        // one.
        unsafe {
            move_run(
                src,
                loaded.0.as_mut_ptr().add(row * pitch),
                row_bytes,
                pitch,
            )
        };
    };
    if (1..64).contains(&row_bytes) {
        // A few narrow rows pass too quickly to cover the wait, so all of the next tile is asked
        // for.
        let lines = next.sources[..next.height].iter().step_by(64 / row_bytes);
        lines.for_each(|&offset| prefetch(next.at.src.wrapping_offset(offset)));
        (0..place.height).for_each(load);
    } else {
        for row in 0..place.height {
            let (tile, soon) = ahead(row, place.height);
            prefetch_run(tile.at.src.wrapping_offset(tile.sources[soon]), row_bytes);
            load(row);
        }
    }
    turn(loaded, turned);
    for (column, &offset) in place.targets[..place.width].iter().enumerate() {
        if column_bytes >= 64 {
            let (tile, soon) = ahead(column, place.width);
            prefetch_run(
                tile.at.dst.wrapping_offset(tile.targets[soon]),
                column_bytes,
            );
        }
        let (dst, pitch) = (place.at.dst.wrapping_offset(offset), tile_rows(CELL) * CELL);
        // SAFETY: the caller vouches for the destination, and the tile holds all of its columns.
        unsafe {
            move_run(
                turned.0.as_ptr().add(column * pitch),
                dst,
                column_bytes,
                pitch,
            )
        };
    }
}

/// A short copy, or one of the `usual` length, which is a constant, is done without a call.
#[inline(always)]
unsafe fn move_run(src: *const u8, dst: *mut u8, bytes: usize, usual: usize) {
    // SAFETY: the caller vouches for `bytes` at both ends.
    unsafe {
        if bytes == usual {
            for at in (0..usual).step_by(64) {
                dst.add(at)
                    .cast::<[u8; 64]>()
                    .write(src.add(at).cast::<[u8; 64]>().read());
            }
        } else if (16..=32).contains(&bytes) {
            move_ends::<16>(src, dst, bytes);
        } else if (32..=64).contains(&bytes) {
            move_ends::<32>(src, dst, bytes);
        } else {
            dst.copy_from_nonoverlapping(src, bytes);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Tile, TileSite, tile_row_bytes, tile_rows};

    /// Moves the tile at `place`, and asks for the first rows of the `next`.
    #[target_feature(enable = "avx2")]
    pub unsafe fn move_tile<const CELL: usize>(
        place: &TileSite,
        next: &TileSite,
        loaded: &mut Tile,
        turned: &mut Tile,
    ) {
        let turn = |loaded: &Tile, turned: &mut Tile| {
            turn::<CELL>(loaded, turned, place.height, place.width)
        };
        let prefetch = |address: *const u8| _mm_prefetch::<_MM_HINT_T1>(address.cast());
        // SAFETY: the caller's condition.
        unsafe { super::move_tile_with::<CELL>(place, next, loaded, turned, turn, prefetch) }
    }

    /// Turns squares of 16 bytes a side, two at a time: one in each half of the registers.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn turn<const CELL: usize>(loaded: &Tile, turned: &mut Tile, rows: usize, columns: usize) {
        let side = 16 / CELL;
        let loaded: &[__m128i] = bytemuck::cast_slice(&loaded.0);
        let turned: &mut [__m256i] = bytemuck::cast_slice_mut(&mut turned.0);
        for across in 0..columns.div_ceil(side).min(tile_row_bytes(CELL) / 16) {
            for down in 0..rows.div_ceil(2 * side).min(tile_rows(CELL) / (2 * side)) {
                let piece = |row: usize| {
                    loaded[(down * 2 * side + row) * (tile_row_bytes(CELL) / 16) + across]
                };
                let mut lines = [_mm256_setzero_si256(); 16];
                for (row, line) in lines.iter_mut().enumerate().take(side) {
                    *line = _mm256_set_m128i(piece(row + side), piece(row));
                }
                // Interleaving the two halves of the list, once for each bit of the side,
                // transposes it.
                for _ in 0..side.ilog2() {
                    let before = lines;
                    for pair in 0..side / 2 {
                        [lines[2 * pair], lines[2 * pair + 1]] =
                            interleave::<CELL>(before[pair], before[pair + side / 2]);
                    }
                }
                for (column, line) in lines.into_iter().enumerate().take(side) {
                    turned[(across * side + column) * (tile_rows(CELL) * CELL / 32) + down] = line;
                }
            }
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn interleave<const CELL: usize>(a: __m256i, b: __m256i) -> [__m256i; 2] {
        match CELL {
            1 => [_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)],
            2 => [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)],
            4 => [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)],
            _ => [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
        }
    }
}
