//! Working through the members of a collection, several at a time.
//!
//! A large member keeps every core busy by itself, but a small one is over before a second thread
//! could start. So each member is opened by one thread, beside others, and is finished there if it
//! is small. A large one waits for its turn, and then gets the whole engine. Every member has an
//! engine of its own, so that a fault in its inputs is blamed on the right one.

use std::ops::Range;

use crate::engine::Engine;
use crate::engine::executor::{self, Flow};
use crate::error::Result;
use crate::graph::Tensor;

/// The largest value in a member that is worked on beside others.
const SMALL_BYTES: usize = 4 << 20;
/// Members that a thread takes at once, at most. Waiting for a turn costs as much as a small member.
const LONGEST_BATCH: usize = 16;

impl Tensor {
    /// Whether computing the tensor is too little work to share among threads.
    pub fn is_small(&self) -> bool {
        self.largest_value() <= SMALL_BYTES
    }

    /// The same values, computed now if they are few enough to wait for their turn in memory. For
    /// the `prepare` of [`in_order`].
    pub fn computed_ahead(self, engine: &Engine) -> Result<Self> {
        let fits = self.bytes() <= engine.budget.buffer_limit(4 * LONGEST_BATCH)
            && !engine.budget.held.is_low();
        match self.is_small() && fits && !engine.is_explaining() {
            true => self.collected(engine),
            false => Ok(self),
        }
    }
}

/// Which member is being finished.
#[derive(Debug, Clone, Copy)]
pub struct Turn {
    pub number: usize,
    pub ends_batch: bool,
}

/// Calls `prepare` for each number of each batch, the batches side by side, and then `finish`, in
/// order. Both get the state of the thread that has the batch.
///
/// `prepare` has one thread, and `finish` all of them. The inputs that `prepare` opened are still
/// open in the engine of `finish`, which must close them.
pub fn in_batches<S: Default, P>(
    engine: &Engine,
    batches: impl Iterator<Item = Range<usize>> + Send,
    prepare: impl Fn(&Engine, &mut S, usize) -> Result<P> + Sync,
    mut finish: impl FnMut(&Engine, &mut S, Turn, Result<P>) -> Result<Flow> + Send,
) -> Result<()> {
    let turns = |batch: &Range<usize>| {
        let end = batch.end;
        batch.clone().map(move |number| Turn {
            number,
            ends_batch: number + 1 == end,
        })
    };
    // The first batch goes alone, since it computes whatever all members share. Plans are explained
    // in order.
    let is_serial = engine.is_explaining() || engine.budget.threads == 1;
    let (mut batches, mut state) = (batches.peekable(), S::default());
    let alone = batches
        .by_ref()
        .take(if is_serial { usize::MAX } else { 1 });
    for turn in alone.flat_map(|batch| turns(&batch)) {
        let whole = engine.scoped();
        let prepared = prepare(&whole, &mut state, turn.number);
        if finish(&whole, &mut state, turn, prepared)?.is_break() {
            return Ok(());
        }
    }
    drop(state);
    if batches.peek().is_none() {
        return Ok(());
    }
    let (threads, most_batches) = (engine.budget.threads, batches.size_hint().1);
    type Worker<S, P> = (S, Vec<(Engine, Result<P>)>);
    let prepare_batch = |(state, prepared): &mut Worker<S, P>, batch: &Range<usize>| {
        for number in batch.clone() {
            let own = engine.for_one_thread();
            let outcome = prepare(&own, state, number);
            prepared.push((own, outcome));
        }
        Ok(())
    };
    let mut finish_batch = |(state, prepared): &mut Worker<S, P>, batch: &Range<usize>| {
        for (turn, (own, outcome)) in turns(batch).zip(prepared.drain(..)) {
            let whole = engine.scoped();
            whole.adopt_inputs(&own);
            if finish(&whole, state, turn, outcome)?.is_break() {
                return Ok(Flow::Break(()));
            }
        }
        Ok(Flow::Continue(()))
    };
    executor::run(
        most_batches.map_or(threads, |batches| batches.min(threads)),
        Default::default,
        |_| Ok(batches.next()),
        prepare_batch,
        Some(&mut finish_batch),
    )
}

/// [`in_batches`] for `0..count`, where nothing is known about the members beforehand.
pub fn in_order<P>(
    engine: &Engine,
    count: usize,
    prepare: impl Fn(&Engine, usize) -> Result<P> + Sync,
    mut finish: impl FnMut(&Engine, usize, Result<P>) -> Result<Flow> + Send,
) -> Result<()> {
    let len = (count / (16 * engine.budget.threads)).clamp(1, LONGEST_BATCH);
    let starts = std::iter::once(0).chain((1..count).step_by(len));
    let batches = starts.take(count).map(|start| match start {
        0 => 0..1,
        _ => start..count.min(start + len),
    });
    in_batches(
        engine,
        batches,
        |own, _: &mut (), number| prepare(own, number),
        |whole, _, turn, prepared| finish(whole, turn.number, prepared),
    )
}

/// Opens each of `0..count`, works on it, closes its inputs, and gives what came of it to `deliver`,
/// in order. Those that `is_small` accepts are worked on side by side.
pub fn side_by_side<O, T>(
    engine: &Engine,
    count: usize,
    open: impl Fn(&Engine, usize) -> Result<O> + Sync,
    is_small: impl Fn(&O) -> bool + Sync,
    work: impl Fn(&Engine, usize, O) -> Result<T> + Sync,
    mut deliver: impl FnMut(usize, Result<T>) -> Result<Flow> + Send,
) -> Result<()> {
    enum Prepared<O, T> {
        Done(T),
        Waiting(O),
    }
    let work = |own: &Engine, number: usize, opened: O| {
        let result = work(own, number, opened)?;
        own.close_inputs().map(|()| result)
    };
    let prepare = |own: &Engine, number: usize| match open(own, number)? {
        opened if is_small(&opened) => work(own, number, opened).map(Prepared::Done),
        opened => Ok(Prepared::Waiting(opened)),
    };
    in_order(engine, count, prepare, |whole, number, prepared| {
        let outcome = prepared.and_then(|prepared| match prepared {
            Prepared::Done(result) => Ok(result),
            Prepared::Waiting(opened) => work(whole, number, opened),
        });
        deliver(number, outcome)
    })
}
