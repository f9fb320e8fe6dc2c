//! The CRC-32 of bytes that are read where they lie, in any order.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crc32fast::Hasher;

use super::context::{Closing, lock};
use super::{Engine, InputFile, executor};
use crate::error::{Error, Result, error};
use crate::os::Buffer;

/// Shorter reads are cheaper to repeat than to keep track of.
const SHORTEST_KEPT: usize = 128 << 10;

pub fn bad_checksum(name: &str) -> Error {
    error!("{name} is damaged: its bytes do not match the checksum in the archive")
}

/// Long reads are summed as they pass. If in the end as much was read as the tensor holds, the gaps
/// are read too and the sum is compared; reading a corner of a huge member stays cheap.
pub struct Checksum {
    name: String,
    file: Arc<InputFile>,
    bytes: Range<usize>,
    expected: u32,
    fetched: AtomicUsize,
    /// How many fetched bytes make a whole read.
    whole: AtomicUsize,
    pieces: Mutex<Vec<(Range<usize>, Hasher)>>,
}

fn summed(bytes: &[u8]) -> Hasher {
    let mut hasher = Hasher::new();
    hasher.update(bytes);
    hasher
}

impl Checksum {
    pub(super) fn new(
        engine: &Engine,
        name: &str,
        file: Arc<InputFile>,
        bytes: Range<usize>,
        expected: u32,
    ) -> Arc<Self> {
        let (fetched, whole, pieces) = (0.into(), bytes.len().into(), Mutex::default());
        let checksum = Arc::new(Self {
            name: name.into(),
            file,
            bytes,
            expected,
            fetched,
            whole,
            pieces,
        });
        engine.close_later(checksum.clone());
        checksum
    }

    /// Says how many of the bytes are a tensor's elements, as against its header.
    pub(super) fn guard(&self, elements: usize) {
        self.whole.store(elements, Relaxed);
    }

    pub(super) fn count_fetch(&self, bytes: usize) {
        self.fetched.fetch_add(bytes, Relaxed);
    }

    pub(super) fn observe(&self, offset: usize, bytes: &[u8]) {
        if bytes.len() >= SHORTEST_KEPT {
            let piece = (offset..offset + bytes.len(), summed(bytes));
            lock(&self.pieces).push(piece);
        }
    }
}

impl Closing for Checksum {
    fn close(&self, engine: &Engine) -> Result<()> {
        if self.fetched.load(Relaxed) < self.whole.load(Relaxed) {
            return Ok(());
        }
        let mut pieces = std::mem::take(&mut *lock(&self.pieces));
        pieces.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        let step = engine.budget.buffer_limit(1).clamp(4 << 10, 1 << 20);
        let workers = if self.bytes.len() > 4 * step {
            engine.budget.threads
        } else {
            1
        };
        let (mut at, mut total) = (self.bytes.start, Hasher::new());
        let claim = |(_, sum): &mut (Buffer, Hasher)| {
            while let Some((range, known)) = pieces.pop_if(|(range, _)| range.start <= at) {
                if range.start == at {
                    (at, *sum) = (range.end, known);
                    return Ok(Some(None));
                }
            }
            let gap = at..pieces
                .last()
                .map_or(self.bytes.end, |(next, _)| next.start)
                .min(at + step);
            at = gap.end;
            Ok((!gap.is_empty()).then_some(Some(gap)))
        };
        let sum_gap = |(buffer, sum): &mut (Buffer, Hasher), gap: &Option<Range<usize>>| {
            if let Some(gap) = gap {
                buffer.reset(gap.len());
                self.file.read_at(buffer, gap.start)?;
                *sum = summed(buffer);
            }
            Ok(())
        };
        let mut combine = |(_, sum): &mut (Buffer, Hasher), _: &_| {
            total.combine(sum);
            Ok(executor::Flow::Continue(()))
        };
        executor::run(
            workers,
            Default::default,
            claim,
            sum_gap,
            Some(&mut combine),
        )?;
        if total.finalize() == self.expected {
            Ok(())
        } else {
            Err(bad_checksum(&self.name))
        }
    }
}
