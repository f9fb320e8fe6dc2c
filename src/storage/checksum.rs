//! The CRC-32 of bytes that are read where they lie, in any order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crc32fast::Hasher;

use super::file::InputFile;
use crate::engine::{Engine, Verify, executor, lock};
use crate::error::{Error, Result, error};
use crate::os::Buffer;

/// Shorter reads are cheaper to repeat than to keep track of.
const SHORTEST_KEPT: usize = 32 << 10;
/// Pieces that have no neighbour yet. Any more are read again at the end.
const MOST_PIECES: usize = 4096;
/// Once one byte in this many has been fetched, the rest is worth reading to be sure of it.
const VERIFIED_SHARE: usize = 8;

/// The error for a member whose bytes are not those that its archive summed.
pub fn bad_checksum(name: &str) -> Error {
    error!(
        Damaged,
        "{name} is damaged: its bytes do not match the checksum in the archive"
    )
}

/// Long reads are summed as they pass. If in the end a fair share of the tensor was read, the gaps
/// are read too and the sum is compared; reading a corner of a huge member stays cheap.
pub struct Checksum {
    name: String,
    file: Arc<InputFile>,
    bytes: Range<usize>,
    expected: u32,
    fetched: AtomicUsize,
    /// How many fetched bytes make a whole read.
    whole: AtomicUsize,
    /// By its start: the end and the sum of each stretch that has been read.
    pieces: Mutex<BTreeMap<usize, (usize, Hasher)>>,
}

fn summed(bytes: &[u8]) -> Hasher {
    let mut hasher = Hasher::new();
    hasher.update(bytes);
    hasher
}

impl Checksum {
    /// Has the engine compare a range of a file with the CRC-32 `expected` when it closes its
    /// inputs.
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
        engine.verify_later(checksum.clone());
        checksum
    }

    /// Says how many of the bytes are a tensor's elements, as against its header.
    pub(super) fn guard(&self, elements: usize) {
        self.whole.store(elements, Relaxed);
    }

    /// Counts bytes that have been used, towards the share from which the sum is compared.
    pub(super) fn count_fetch(&self, bytes: usize) {
        self.fetched.fetch_add(bytes, Relaxed);
    }

    /// The offset in the file of the first byte that is covered.
    pub(super) fn start(&self) -> usize {
        self.bytes.start
    }

    /// Sums bytes that have been read, unless they are a short piece from the middle.
    pub(super) fn observe(&self, offset: usize, bytes: &[u8]) {
        let is_most = offset > self.bytes.start && 2 * bytes.len() >= self.whole.load(Relaxed);
        if bytes.len() >= SHORTEST_KEPT || is_most {
            self.record(offset, bytes);
        }
    }

    /// Sums bytes that lie at `offset` in the file, unless they overlap some that have been summed.
    pub(super) fn record(&self, offset: usize, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        let (mut start, mut end, mut sum) = (offset, offset + bytes.len(), summed(bytes));
        let mut pieces = lock(&self.pieces);
        if let Some((&earlier, (earlier_end, earlier_sum))) = pieces.range_mut(..end).next_back() {
            if *earlier_end > start {
                return;
            }
            if *earlier_end == start {
                earlier_sum.combine(&sum);
                (start, sum) = (earlier, earlier_sum.clone());
            }
        }
        if let Some((later_end, later_sum)) = pieces.remove(&end) {
            sum.combine(&later_sum);
            end = later_end;
        }
        if start < offset || pieces.len() < MOST_PIECES {
            pieces.insert(start, (end, sum));
        }
    }
}

impl Verify for Checksum {
    fn verify(&self, engine: &Engine) -> Result<()> {
        // An empty tensor is never fetched, and its header alone is not worth a pass.
        if self.fetched.load(Relaxed) < self.whole.load(Relaxed).div_ceil(VERIFIED_SHARE).max(1) {
            return Ok(());
        }
        let mut pieces = std::mem::take(&mut *lock(&self.pieces));
        let judge = |sum: Hasher| match sum.finalize() == self.expected {
            true => Ok(()),
            false => Err(bad_checksum(&self.name)),
        };
        if let Some((end, sum)) = pieces.get(&self.bytes.start)
            && *end == self.bytes.end
        {
            return judge(sum.clone());
        }
        let step = engine.budget.buffer_limit(1).clamp(4 << 10, 1 << 20);
        let workers = if self.bytes.len() > 4 * step {
            engine.budget.threads
        } else {
            1
        };
        let (mut at, mut total) = (self.bytes.start, Hasher::new());
        let claim = |(_, sum): &mut (Buffer, Hasher)| {
            if let Some((end, known)) = pieces.remove(&at) {
                (at, *sum) = (end, known);
                return Ok(Some(None));
            }
            let next = pieces.keys().next().copied().unwrap_or(self.bytes.end);
            let gap = at..next.min(at + step);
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
        judge(total)
    }
}
