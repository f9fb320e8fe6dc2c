//! A bitonic sorting network for as many keys as the registers hold.
//!
//! The vectors are the rows of a matrix, which is sorted in column-major order: most comparisons
//! are then between whole rows, and need no shuffle. The matrix is transposed at the end.

use super::vectors::Vectors;

/// Vectors that are sorted at once.
pub const MOST_ROWS: usize = 16;

/// A loop over a list that is sure to be unrolled, so that its variable is a constant.
macro_rules! unrolled {
    ($name:ident in [$($value:expr),*] if $condition:expr => $body:expr) => {{$({
        let $name: usize = $value;
        if $condition {
            $body;
        }
    })*}};
}

/// Sorts up to [`MOST_ROWS`] vectors of keys.
#[inline(always)]
pub fn sort<S: Vectors>(set: S, keys: &mut [S::Key]) {
    match keys.len().div_ceil(S::WIDTH) {
        0 | 1 => sort_in::<S, 1>(set, keys),
        2 => sort_in::<S, 2>(set, keys),
        3..=4 => sort_in::<S, 4>(set, keys),
        5..=8 => sort_in::<S, 8>(set, keys),
        _ => sort_in::<S, MOST_ROWS>(set, keys),
    }
}

/// The keys must fill more than half of the rows.
#[inline(always)]
fn sort_in<S: Vectors, const ROWS: usize>(set: S, keys: &mut [S::Key]) {
    let (full, rest) = keys.split_at_mut(ROWS / 2 * S::WIDTH);
    let (mut rows, len) = ([set.load_padded(rest); ROWS], rest.len());
    for (at, row) in rows.iter_mut().enumerate() {
        *row = match at.checked_sub(ROWS / 2) {
            None => set.load(&full[at * S::WIDTH..]),
            Some(at) => set.load_padded(&rest[len.min(at * S::WIDTH)..]),
        };
    }
    for (at, row) in sorted(set, rows).into_iter().enumerate() {
        match at.checked_sub(ROWS / 2) {
            None => set.store(row, &mut full[at * S::WIDTH..]),
            Some(at) => set.store_clipped(row, &mut rest[len.min(at * S::WIDTH)..]),
        }
    }
}

/// The keys in row-major order. `ROWS` is a power of two.
#[inline(always)]
pub fn sorted<S: Vectors, const ROWS: usize>(
    set: S,
    mut rows: [S::Vector; ROWS],
) -> [S::Vector; ROWS] {
    // Each merge compares its two halves as mirror images, and then at halving distances.
    unrolled!(height in [2, 4, 8, 16] if height <= ROWS => {
        compare_rows(set, &mut rows, height - 1);
        unrolled!(distance in [4, 2, 1] if 4 * distance <= height => {
            compare_rows(set, &mut rows, distance)
        })
    });
    unrolled!(columns in [2, 4, 8, 16] if columns <= S::WIDTH => {
        compare_mirrored(set, &mut rows, columns);
        unrolled!(distance in [4, 2, 1] if 4 * distance <= columns => for row in &mut rows {
            let [low, high] = set.min_max(*row, set.swap_slots(*row, distance));
            *row = set.blend(low, high, distance);
        });
        unrolled!(distance in [8, 4, 2, 1] if distance < ROWS => {
            compare_rows(set, &mut rows, distance)
        })
    });
    unrolled!(height in [2, 4, 8, 16] if height <= ROWS => {
        let before = rows;
        for at in 0..ROWS / 2 {
            [rows[2 * at], rows[2 * at + 1]] = set.interleave(before[at], before[at + ROWS / 2]);
        }
    });
    rows
}

/// Orders each row `i` with row `i ^ distance`.
#[inline(always)]
fn compare_rows<S: Vectors, const ROWS: usize>(
    set: S,
    rows: &mut [S::Vector; ROWS],
    distance: usize,
) {
    for upper in 0..ROWS {
        let lower = upper ^ distance;
        if upper < lower {
            [rows[upper], rows[lower]] = set.min_max(rows[upper], rows[lower]);
        }
    }
}

/// Orders each key with the one that is as far from the other end of its group of columns.
#[inline(always)]
fn compare_mirrored<S: Vectors, const ROWS: usize>(
    set: S,
    rows: &mut [S::Vector; ROWS],
    columns: usize,
) {
    for upper in 0..ROWS.div_ceil(2) {
        let lower = ROWS - 1 - upper;
        let [low, high] = set.min_max(rows[upper], set.swap_slots(rows[lower], columns - 1));
        rows[lower] = set.swap_slots(set.blend(high, low, columns / 2), columns - 1);
        rows[upper] = set.blend(low, high, columns / 2);
    }
}
