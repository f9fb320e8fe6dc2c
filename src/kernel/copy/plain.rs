//! The copy that suits any strides: one cell at a time.

use super::cell::with_cell_mover;
use super::{CopyAxis, CopyJob};

/// The side of a block whose cache lines stay in L1 even when every one falls into the same few
/// sets.
const BLOCK: usize = 16;

/// An axis this short costs more in loop overhead than in copying.
const SHORT: usize = 8;

/// Does any job.
pub(super) unsafe fn run(job: &CopyJob) {
    // SAFETY: `cells` visits exactly the job's cells.
    unsafe { with_cell_mover!(job.cell, mover => cells(job, mover)) }
}

#[inline(always)]
fn cells(job: &CopyJob, move_cell: impl Fn(*const u8, *mut u8)) {
    let mut outer = job.axes.clone();
    let mut inner = outer.pop().unwrap_or(CopyAxis::UNIT);
    // An axis that is closer together in the source than the inner one makes this a transposition.
    let closest = (0..outer.len())
        .filter(|&at| outer[at].src != 0)
        .min_by_key(|&at| outer[at].src.abs());
    let crossing = closest.filter(|&at| outer[at].src.abs() < inner.src.abs() && job.cell < 256);
    let mut middle = crossing
        .map(|at| outer.remove(at))
        .or_else(|| outer.pop())
        .unwrap_or(CopyAxis::UNIT);
    let swapped = inner.len < SHORT && middle.len > inner.len;
    if swapped {
        std::mem::swap(&mut inner, &mut middle);
    }
    let block = match crossing {
        _ if swapped || (crossing.is_some() && middle.len < SHORT) => 8 * BLOCK,
        Some(_) => BLOCK,
        None => inner.len,
    };
    for corner in job.start.walk(&outer) {
        for first_row in (0..middle.len).step_by(4 * BLOCK) {
            for first in (0..inner.len).step_by(block) {
                for row in first_row..middle.len.min(first_row + 4 * BLOCK) {
                    let mut at = corner.along(middle, row).along(inner, first);
                    for _ in 0..block.min(inner.len - first) {
                        move_cell(at.src, at.dst);
                        at = at.along(inner, 1);
                    }
                }
            }
        }
    }
}
