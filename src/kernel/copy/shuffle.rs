//! Copies with a short period: reversals, small steps, and moves of a short axis such as colour
//! channels.
//!
//! The pattern of one period is worked out once, as byte shuffles of a few 16-byte loads for each
//! 16 bytes written.

use std::arch::x86_64::*;

use smallvec::SmallVec;

use super::{Axes, CellPair, CopyAxis, CopyJob};
use crate::kernel::simd::has_avx2;

const LANES: usize = 16;
const LONGEST_PERIOD: usize = 256;
const LONGEST_PATTERN: usize = 1024;
/// Working out a pattern costs about as much as copying this many cells one by one.
const FEWEST_CELLS: usize = 1024;
/// Bytes of source that stay in L1 while every vector of the pattern takes its turn.
const STRIP: usize = 8 << 10;

/// One load, and where its bytes go. A mask byte with the top bit set gives zero.
#[derive(Clone, Copy)]
struct ShuffledLoad {
    src: isize,
    mask: [u8; LANES],
}

struct Vector {
    dst: isize,
    terms: SmallVec<[ShuffledLoad; 4]>,
}

/// Does a job that has a short period, and says whether it was one.
pub(super) unsafe fn run(job: &CopyJob) -> bool {
    if !has_avx2()
        || job.cell >= LANES
        || job.axes.iter().map(|axis| axis.len).product::<usize>() < FEWEST_CELLS
    {
        return false;
    }
    // Short inner axes join the period; `long` repeats it.
    let (mut at, mut period) = (job.axes.len() - 1, job.cell);
    if job.axes[at].dst != period as isize {
        return false;
    }
    while at > 0 && job.axes[at - 1].dst == (period * job.axes[at].len) as isize {
        if period * job.axes[at].len > LONGEST_PERIOD {
            break;
        }
        (at, period) = (at - 1, period * job.axes[at].len);
    }
    let (long, inner) = (job.axes[at], &job.axes[at + 1..]);
    let Some((repeats, vectors)) = pattern(long, inner, job.cell, period) else {
        return false;
    };
    let most_terms = vectors
        .iter()
        .map(|vector| vector.terms.len())
        .max()
        .unwrap_or(0);
    if inner.is_empty() && job.cell >= 4 && most_terms * job.cell > LANES {
        return false;
    }
    // Axes that pick other bytes from the same stretch of source go inside, while that stretch is
    // in cache.
    let (near, far): (Axes, Axes) = job.axes[..at]
        .iter()
        .copied()
        .partition(|axis| axis.src.abs() < long.src.abs());
    let step = CopyAxis {
        len: long.len / repeats,
        src: long.src * repeats as isize,
        dst: long.dst * repeats as isize,
    };
    let strip = (STRIP / step.src.unsigned_abs().max(step.dst as usize)).max(16);
    for row in job.start.walk(&far) {
        let strips = (0..step.len)
            .step_by(strip)
            .map(|first| (row.along(step, first), strip.min(step.len - first)));
        // What is left over is done by one more pattern that ends with the row.
        let tail = (long.len % repeats > 0).then(|| (row.along(long, long.len - repeats), 1));
        for (start, len) in strips.chain(tail) {
            // SAFETY: AVX2 is there. Each pattern lies within the row: it writes only its own
            // cells, and reads only between its lowest and its highest source byte.
            let apply_all = |at| {
                vectors
                    .iter()
                    .for_each(|vector| unsafe { apply(vector, at, CopyAxis { len, ..step }) })
            };
            if near.is_empty() {
                apply_all(start)
            } else {
                start.walk(&near).for_each(apply_all)
            }
        }
    }
    true
}

/// How many periods make up the pattern, and its vectors.
fn pattern(
    long: CopyAxis,
    inner: &[CopyAxis],
    cell: usize,
    period: usize,
) -> Option<(usize, Vec<Vector>)> {
    let origin = CellPair {
        src: std::ptr::null(),
        dst: std::ptr::null_mut(),
    };
    let bytes_of = |at: CellPair| (0..cell as isize).map(move |byte| at.src.addr() as isize + byte);
    let first: Vec<isize> = origin.walk(inner).flat_map(bytes_of).collect();
    let (low, high) = (*first.iter().min()?, *first.iter().max()?);
    // Enough periods to fill a load, and to waste little of the last store.
    let repeats = (1..=long.len.min(LONGEST_PATTERN / period)).find(|&repeats| {
        let (read, written) = (
            (high - low) as usize + 1 + (repeats - 1) * long.src.unsigned_abs(),
            repeats * period,
        );
        read >= LANES && (written % LANES == 0 || written >= 3 * LANES)
    })?;
    let sources: Vec<isize> = (0..repeats as isize)
        .flat_map(|n| first.iter().map(move |at| at + n * long.src))
        .collect();
    let last_load = sources.iter().max()? + 1 - LANES as isize;
    let vectors = (0..sources.len()).step_by(LANES).map(|dst| {
        let dst = dst.min(sources.len() - LANES);
        let mut wanted: SmallVec<[(isize, usize); LANES]> =
            sources[dst..][..LANES].iter().copied().zip(0..).collect();
        wanted.sort_unstable();
        let mut terms: SmallVec<[ShuffledLoad; 4]> = SmallVec::new();
        for (src, lane) in wanted {
            if terms
                .last()
                .is_none_or(|term| src - term.src >= LANES as isize)
            {
                terms.push(ShuffledLoad {
                    src: src.min(last_load),
                    mask: [0x80; LANES],
                });
            }
            let term = terms.len() - 1;
            terms[term].mask[lane] = (src - terms[term].src) as u8;
        }
        Vector {
            dst: dst as isize,
            terms,
        }
    });
    Some((repeats, vectors.collect()))
}

#[target_feature(enable = "avx2")]
unsafe fn apply(vector: &Vector, start: CellPair, step: CopyAxis) {
    // SAFETY: the caller's condition is passed on.
    unsafe {
        match vector.terms.len() {
            1 => apply_terms::<1>(vector, start, step),
            2 => apply_terms::<2>(vector, start, step),
            3 => apply_terms::<3>(vector, start, step),
            4 => apply_terms::<4>(vector, start, step),
            5..=6 => apply_terms::<6>(vector, start, step),
            7..=8 => apply_terms::<8>(vector, start, step),
            9..=12 => apply_terms::<12>(vector, start, step),
            _ => apply_terms::<16>(vector, start, step),
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
unsafe fn apply_terms<const TERMS: usize>(vector: &Vector, start: CellPair, step: CopyAxis) {
    // A term done twice changes nothing, so the last one pads the list.
    let terms: [(isize, __m128i); TERMS] = std::array::from_fn(|at| {
        let term = vector.terms[at.min(vector.terms.len() - 1)];
        (term.src, bytemuck::cast(term.mask))
    });
    let mut at = start.moved(0, vector.dst);
    for _ in 0..step.len {
        let mut bytes = _mm_setzero_si128();
        for (src, mask) in terms {
            // SAFETY: the caller vouches for every load of the pattern.
            bytes = _mm_or_si128(
                bytes,
                _mm_shuffle_epi8(unsafe { _mm_loadu_si128(at.src.offset(src).cast()) }, mask),
            );
        }
        // SAFETY: and for every store.
        unsafe { _mm_storeu_si128(at.dst.cast(), bytes) };
        at = at.along(step, 1);
    }
}
