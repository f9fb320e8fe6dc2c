//! Results that are asked for one at a time, and yet planned as a set.
//!
//! A *summary* is a result that is much smaller than its input. If all summaries are steps on the way to
//! the one large result, they are recorded while that is computed. Otherwise their bytes are joined into
//! one deferred value, so that whichever is read first has one plan compute them all, and their folds can
//! share a reading.

use std::sync::Arc;

use super::source::{Deferral, Origin};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::graph::{Op, Recording, Tensor, census};
use crate::plan::Sequel;

/// A result is worth keeping for the set's sake if its input is so many times as large.
const LEAST_SHRINKING: usize = 8;
/// A smaller input is read again sooner than the set is planned.
const LEAST_INPUT_BYTES: usize = 256 << 10;

/// Recordings are put only into expressions of at most so many terms.
const MOST_REBUILT_TERMS: usize = 512;

/// Has the summaries among some results computed by one plan, when the first of them is read. The
/// caller should hold on to none of their inputs, or a pipe will be kept.
pub fn plan_together<'a>(engine: &Engine, results: impl Iterator<Item = &'a mut Tensor>) {
    let mut room = engine.budget.held.free() / 4;
    let (mut chosen, mut others) = (Vec::new(), Vec::new());
    for result in results {
        let least_input = result.bytes().saturating_mul(LEAST_SHRINKING);
        let is_summary = result.largest_value() >= least_input.max(LEAST_INPUT_BYTES);
        if is_summary && (1..=room).contains(&result.bytes()) {
            room -= result.bytes();
            chosen.push(result);
        } else {
            others.push(result);
        }
    }
    if chosen.is_empty() || chosen.len() + others.len() < 2 {
        return;
    }
    others.retain(|it| it.largest_value() >= LEAST_INPUT_BYTES);
    if let [large] = &mut others[..]
        && record(engine, &mut chosen, large).is_some()
    {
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

/// Has the summaries recorded while `large` is computed. `None` if one of them is not on its way, or
/// memory is short; nothing has then changed.
fn record(engine: &Engine, summaries: &mut [&mut Tensor], large: &mut Tensor) -> Option<()> {
    if large.expression_size() > MOST_REBUILT_TERMS {
        return None;
    }
    let usages = census(&[large]);
    let recording_of = |summary: &&mut Tensor| {
        usages
            .iter()
            .find(|it| it.is_behind(summary) && it.is_covered && !it.is_kept())?;
        let step = summary.whole_expression();
        if step.count() > summary.count() {
            return None;
        }
        let lease = engine
            .budget
            .held
            .lease(Recording::bytes_for(step.dtype(), step.shape()))?;
        let recording = Recording::new(step.dtype(), step.shape());
        Some(((step, Arc::new(recording)), lease))
    };
    let (steps, leases): (Vec<_>, Vec<_>) =
        summaries.iter().map(recording_of).collect::<Option<_>>()?;
    drop(usages);
    *large = large.recording(&steps);
    for ((summary, (step, recording)), lease) in summaries.iter_mut().zip(steps).zip(leases) {
        let deferral = Deferral::UntilRead(Sequel::ByHolders);
        let values = step.deferred_unless_recorded(engine, deferral, Some((recording, lease)));
        **summary = values.with_layout(summary.layout().clone());
    }
    Some(())
}

impl Tensor {
    /// Whether the values may come from a recording, so that they had better be read after the other results.
    pub fn awaits_recording(&self) -> bool {
        self.source().is_some_and(|it| matches!(Origin::of(it), Origin::Deferred(deferred) if deferred.recording.is_some()))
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
