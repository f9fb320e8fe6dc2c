//! Working through the members of a collection, several at a time.
//!
//! A large member keeps every core busy by itself, but a small one is over before a second thread
//! could start. So each member is opened by one thread, beside others, and is finished there if it
//! is small. A large one waits for its turn, and then gets the whole engine. Every member has an
//! engine of its own, so that a fault in its inputs is laid at the right door.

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
    /// Whether computing it is too little work to share among threads.
    pub fn is_small(&self) -> bool {
        self.largest_value() <= SMALL_BYTES
    }

    /// The same values, computed now if they are few enough to wait for their turn in memory. For
    /// the `prepare` of [`in_order`].
    pub fn computed_ahead(self, engine: &Engine) -> Result<Self> {
        let fits = self.bytes() <= engine.budget.buffer_limit(4 * LONGEST_BATCH);
        match self.is_small() && fits && !engine.is_explaining() {
            true => self.collected(engine),
            false => Ok(self),
        }
    }
}

/// Calls `prepare` for each of `0..count`, side by side, and then `finish`, in order.
///
/// `prepare` has one thread, and `finish` all of them. The inputs that `prepare` opened are still
/// open in the engine of `finish`, which must close them.
pub fn in_order<P>(
    engine: &Engine,
    count: usize,
    prepare: impl Fn(&Engine, usize) -> Result<P> + Sync,
    mut finish: impl FnMut(&Engine, usize, Result<P>) -> Result<Flow> + Send,
) -> Result<()> {
    // The first member goes alone, since it computes whatever all of them share. Plans are
    // explained in order.
    let is_serial = engine.is_explaining() || engine.budget.threads == 1;
    let alone = if is_serial { count } else { count.min(1) };
    for number in 0..alone {
        let whole = engine.scoped();
        if finish(&whole, number, prepare(&whole, number))?.is_break() {
            return Ok(());
        }
    }
    let workers = engine.budget.threads.min(count - alone);
    let batch = (count / (16 * engine.budget.threads)).clamp(1, LONGEST_BATCH);
    let mut batches = (alone..count)
        .step_by(batch)
        .map(|first| first..count.min(first + batch));
    let prepare_batch = |prepared: &mut Vec<(Engine, Result<P>)>, numbers: &Range<usize>| {
        prepared.extend(numbers.clone().map(|number| {
            let own = engine.for_one_thread();
            let outcome = prepare(&own, number);
            (own, outcome)
        }));
        Ok(())
    };
    let mut finish_batch = |prepared: &mut Vec<(Engine, Result<P>)>, numbers: &Range<usize>| {
        for (number, (own, outcome)) in numbers.clone().zip(prepared.drain(..)) {
            let whole = engine.scoped();
            whole.adopt_inputs(&own);
            if finish(&whole, number, outcome)?.is_break() {
                return Ok(Flow::Break(()));
            }
        }
        Ok(Flow::Continue(()))
    };
    executor::run(
        workers,
        Vec::new,
        |_| Ok(batches.next()),
        prepare_batch,
        Some(&mut finish_batch),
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
