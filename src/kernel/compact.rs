//! Finding the true elements of a mask.

use super::simd;
use crate::layout::unravel;

/// Calls `visit` with the position of each flag that is 1, in order. The others must be 0.
#[inline(always)]
pub fn for_each_true(flags: &[u8], mut visit: impl FnMut(usize)) {
    let (groups, rest) = flags.as_chunks::<64>();
    for (group, first) in groups.iter().zip((0..).step_by(64)) {
        let words = group.as_chunks::<8>().0.iter().rev();
        let mut bits = words.fold(0, |bits, &word| {
            bits << 8 | u64::from(simd::flag_bits(word))
        });
        while bits != 0 {
            visit(first + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
    let rest = rest.iter().zip(flags.len() - rest.len()..);
    rest.filter(|&(&flag, _)| flag != 0)
        .for_each(|(_, at)| visit(at));
}

/// The number of flags that are 1. The others must be 0.
pub fn count_true(flags: &[u8]) -> usize {
    let of_part = |part: &[u8]| part.iter().map(|&flag| u32::from(flag)).sum::<u32>() as usize;
    super::vectorized!(flags.chunks(1 << 20).map(of_part).sum())
}

/// Moves the values whose flag is 1 to the front of `out`, which has room for all, and gives the
/// bytes that they take. The other flags must be 0.
pub fn compress(width: usize, values: &[u8], flags: &[u8], out: &mut [u8]) -> usize {
    match width {
        1 => compress_by::<1>(values, flags, out),
        2 => compress_by::<2>(values, flags, out),
        4 => compress_by::<4>(values, flags, out),
        8 => compress_by::<8>(values, flags, out),
        _ => compress_by::<16>(values, flags, out),
    }
}

fn compress_by<const WIDTH: usize>(values: &[u8], flags: &[u8], out: &mut [u8]) -> usize {
    let done = simd::compress_narrow(WIDTH, values, flags, out);
    let mut kept = count_true(&flags[..done]);
    let (values, out) = (
        &values.as_chunks::<WIDTH>().0[done..],
        out.as_chunks_mut().0,
    );
    for_each_true(&flags[done..], |at| {
        out[kept] = values[at];
        kept += 1;
    });
    kept * WIDTH
}

/// Fills `indices` with the index in `shape` of each true flag. The flags begin at row-major
/// position `first`, and the rank is at least 1.
pub fn true_indices(flags: &[u8], first: usize, shape: &[usize], indices: &mut [usize]) {
    let (rank, row_len) = (shape.len(), shape[shape.len() - 1]);
    let (mut row, mut row_start) = (unravel(first, shape), first - first % row_len);
    let (row, mut slots) = (&mut row[..rank - 1], indices.chunks_exact_mut(rank));
    for_each_true(flags, |at| {
        let mut column = first + at - row_start;
        if column >= row_len {
            let mut carry = column / row_len;
            (row_start, column) = (row_start + carry * row_len, column % row_len);
            for (digit, &len) in row.iter_mut().zip(&shape[..rank - 1]).rev() {
                *digit += carry;
                if *digit < len {
                    break;
                }
                (carry, *digit) = (*digit / len, *digit % len);
            }
        }
        match slots.next() {
            Some([only]) => *only = column,
            Some([outer, last]) => (*outer, *last) = (row[0], column),
            Some([outer @ .., last]) => {
                outer
                    .iter_mut()
                    .zip(&*row)
                    .for_each(|(slot, &digit)| *slot = digit);
                *last = column;
            }
            _ => {}
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compressing_keeps_the_flagged_values_in_order() {
        let mut rng = fastrand::Rng::with_seed(6);
        for (width, len) in [
            (1, 4099),
            (2, 4099),
            (4, 0),
            (4, 7),
            (4, 4099),
            (8, 131),
            (16, 70),
        ] {
            let values: Vec<u8> = (0..len * width).map(|_| rng.u8(..)).collect();
            let flags: Vec<u8> = (0..len).map(|_| rng.u8(..2)).collect();
            let flagged = values.chunks(width).zip(&flags).filter(|it| *it.1 == 1);
            let want: Vec<u8> = flagged.flat_map(|it| it.0).copied().collect();
            let mut got = vec![0; values.len()];
            let bytes = compress(width, &values, &flags, &mut got);
            assert_eq!(got[..bytes], want);
        }
    }

    #[test]
    fn indices_agree_with_unravelling_each_position() {
        let mut rng = fastrand::Rng::with_seed(5);
        for shape in [&[900][..], &[300, 3], &[3, 300], &[9, 2, 1, 50]] {
            for rarity in [1, 2, 90] {
                let flags: Vec<u8> = (0..800)
                    .map(|_| u8::from(rng.usize(..rarity) == 0))
                    .collect();
                let found = (0..800).filter(|&at| flags[at] == 1);
                let want: Vec<usize> = found.flat_map(|at| unravel(77 + at, shape)).collect();
                let mut got = vec![0; count_true(&flags) * shape.len()];
                true_indices(&flags, 77, shape, &mut got);
                assert_eq!(got, want);
            }
        }
    }
}
