//! Members that lie end to end in one file. The bytes of small ones are gathered in a batch, so that
//! one call writes them all.

use std::hash::Hash;
use std::ops::{Deref, DerefMut, Range};

use super::outgoing::{Encoded, Outgoing};
use super::sink::Sink;
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::Result;
use crate::exec::{Pass, Turn, in_batches};
use crate::graph::Tensor;

/// A batch that is still in the second-level cache when it is written.
const BATCH_BYTES: usize = 512 << 10;
/// Building a member takes about as long as copying this much.
const OVERHEAD_BYTES: usize = 4 << 10;
/// The alignment of the widest number.
const ALIGNMENT: usize = 8;

/// The bytes of several small members. Unlike a `Vec`'s, its room is zeroed only once, however
/// often it is filled.
#[derive(Default)]
pub struct Batch {
    room: Vec<u8>,
    len: usize,
}

impl Batch {
    /// Room for at least `len` bytes after the end of the batch.
    fn spare(&mut self, len: usize) -> &mut [u8] {
        if self.room.len() < self.len + len {
            self.room.resize(self.len + len, 0);
        }
        &mut self.room[self.len..]
    }

    /// Appends bytes.
    pub fn put(&mut self, bytes: &[u8]) {
        self.spare(bytes.len())[..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Appends the elements in row-major order. They are computed in place.
    pub fn put_tensor(&mut self, engine: &Engine, tensor: &Tensor) -> Result<()> {
        let (len, alignment) = (tensor.bytes(), tensor.dtype().width().min(ALIGNMENT));
        let spare = self.spare(len + ALIGNMENT);
        let skew = spare.as_ptr().addr().wrapping_neg() % alignment;
        Pass::new(engine, None, &[tensor]).fill(&mut spare[skew..skew + len])?;
        if skew > 0 {
            spare.copy_within(skew..skew + len, 0);
        }
        self.len += len;
        Ok(())
    }

    /// Empties the batch, and keeps its room.
    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl Deref for Batch {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.room[..self.len]
    }
}

impl DerefMut for Batch {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.room[..self.len]
    }
}

/// Writes the members of these numbers end to end, and gives what the format has to remember
/// of each.
///
/// Small ones go through `render`, side by side, and reach the sink a batch at a time. A large
/// one goes through `stream`, with every thread.
pub fn write_end_to_end<H: Hash + Send, S: Default, R: Send>(
    engine: &Engine,
    members: &Outgoing<H>,
    sink: &mut Sink,
    order: &[usize],
    render: impl Fn(&Engine, (&mut Batch, &mut S), usize, Encoded<H>) -> Result<R> + Sync,
    stream: impl Fn(&Engine, &mut Sink, usize, Encoded<H>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let limit = engine.budget.buffer_limit(8);
    let work = |place: usize| {
        let work = members.work(order[place]);
        work.filter(|&work| work <= limit)
    };
    let prepare = |own: &Engine, (batch, state): &mut (Batch, S), place: usize| {
        if work(place).is_none() {
            return Ok(None);
        }
        let number = order[place];
        let record = render(own, (batch, state), number, members.take(own, number)?)?;
        own.close_inputs().map(|()| Some(record))
    };
    let mut records = Vec::with_capacity(order.len());
    let finish = |whole: &Engine, (batch, _): &mut (Batch, S), turn: Turn, rendered| {
        let number = order[turn.number];
        records.push(match rendered? {
            Some(record) => record,
            None => {
                let record = stream(whole, sink, number, members.take(whole, number)?)?;
                whole.close_inputs().map(|()| record)?
            }
        });
        if turn.ends_batch {
            sink.put(batch)?;
            batch.clear();
        }
        Ok(Flow::Continue(()))
    };
    let batches = batches(order.len(), BATCH_BYTES.min(limit), &work);
    in_batches(engine, batches, prepare, finish)?;
    Ok(records)
}

/// Runs of small members that come to about `bytes` of work, and each large one alone.
fn batches(
    count: usize,
    bytes: usize,
    work: impl Fn(usize) -> Option<usize>,
) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    (0..count).map_while(move |_| {
        let (start, mut total) = (end, 0);
        while end < count
            && total < bytes
            && let Some(more) = work(end)
        {
            (end, total) = (end + 1, total + more.max(OVERHEAD_BYTES));
        }
        end = end.max(start + 1);
        (start < count).then_some(start..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_member_has_a_batch_to_itself() {
        let kib = |n: usize| Some(n << 10);
        let work = [kib(8), kib(8), kib(0), None, None, kib(99), kib(1), kib(1)];
        let found: Vec<_> = batches(work.len(), 16 << 10, |place| work[place]).collect();
        assert_eq!(found, [0..2, 2..3, 3..4, 4..5, 5..6, 6..8]);
    }
}
