//! Results that are asked for one at a time, and yet planned as a set.
//!
//! The bytes of those that are much smaller than their inputs are joined into one deferred value. So
//! whichever is read first has one plan compute them all, and their folds can share a reading.

use super::source::Deferral;
use crate::dtype::DType;
use crate::engine::Engine;
use crate::graph::{Op, Tensor};
use crate::plan::Sequel;

/// A result is worth keeping for the set's sake if its input is so many times as large.
const LEAST_SHRINKING: usize = 8;
/// A smaller input is read again sooner than the set is planned.
const LEAST_INPUT_BYTES: usize = 256 << 10;

/// Has the summaries among some results computed by one plan, when the first of them is read. The
/// caller should hold on to none of their inputs, or a pipe will be kept.
pub fn plan_together<'a>(engine: &Engine, results: impl Iterator<Item = &'a mut Tensor>) {
    let mut room = engine.budget.held.free() / 4;
    let mut chosen = Vec::new();
    for result in results {
        let least_input = result.bytes().saturating_mul(LEAST_SHRINKING);
        let is_summary = result.largest_value() >= least_input.max(LEAST_INPUT_BYTES);
        if is_summary && (1..=room).contains(&result.bytes()) {
            room -= result.bytes();
            chosen.push(result);
        }
    }
    if chosen.len() < 2 {
        return;
    }
    let set = joined_bytes(chosen.iter().map(|result| &**result));
    let set = set.deferred_as(engine, Deferral::UntilRead(Sequel::ByHolders));
    let mut skipped = 0;
    for result in chosen {
        let flat = recast(set.clone(), skipped, result.dtype(), result.count());
        skipped += result.bytes();
        *result = flat.reshaped(result.shape());
    }
}

/// One list with the bytes of all the results, none of which is empty.
pub(super) fn joined_bytes<'a>(results: impl Iterator<Item = &'a Tensor>) -> Tensor {
    let (mut parts, mut ends, mut total) = (Vec::new(), Vec::new(), 0);
    for result in results {
        let flat = result.reshaped(&[result.count()]);
        parts.push(recast(flat, 0, DType::U8, result.bytes()));
        total += result.bytes();
        ends.push(total);
    }
    Tensor::new(
        Op::Join {
            axis: 0,
            ends: ends.into(),
        },
        DType::U8,
        &[total],
        parts,
    )
}

/// `len` elements of `dtype`, from the bytes of a list after the first `skipped`.
fn recast(list: Tensor, skipped: usize, dtype: DType, len: usize) -> Tensor {
    let widths = [list.dtype().width(), dtype.width()];
    Tensor::new(Op::Recast { skipped, widths }, dtype, &[len], vec![list])
}
