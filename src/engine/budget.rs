//! How `--memory` is shared out.

use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

/// Half of the budget is for the workers' buffers, and three eighths for what is held between
/// blocks: spills, windows and parsed text. The rest covers thread stacks, the buffers of
/// codecs, and the ranges of distant files.
#[derive(Clone)]
pub struct Budget {
    /// What `--memory` says.
    pub total: usize,
    /// For the buffers of all workers together.
    pub working: usize,
    pub threads: usize,
    /// Whether a lane or a matrix that cannot be cut up may take more, since the user has named no bound.
    pub may_grow: bool,
    pub held: Pool,
    /// Mapped input is the page cache's memory rather than ours, but it shows in the resident size.
    /// This allowance keeps that within twice the budget.
    pub mapped: Pool,
}

impl Budget {
    /// Shares out `bytes`. A budget of a few MiB gets fewer threads than were asked for.
    pub fn new(bytes: usize, threads: usize) -> Self {
        let bytes = bytes.min(1 << 60);
        Self {
            total: bytes,
            working: bytes / 2,
            // Each thread has a stack, which the budget must cover too.
            threads: threads.clamp(1, (bytes >> 20).max(4)),
            may_grow: false,
            held: Pool::new(bytes / 8 * 3),
            mapped: Pool::new(bytes + bytes / 16),
        }
    }

    /// The share of one of the threads, for work that runs beside as many others.
    pub(super) fn for_one_thread(&self) -> Self {
        Self {
            working: self.working / self.threads,
            threads: 1,
            ..self.clone()
        }
    }

    /// The most that one buffer may hold when every worker has `buffers` of them. The widest
    /// element always fits.
    pub fn buffer_limit(&self, buffers: usize) -> usize {
        (self.working / (self.threads * buffers)).max(16)
    }
}

/// Bytes that are lent out. Clones share them.
#[derive(Clone)]
pub struct Pool {
    size: usize,
    free: Arc<AtomicIsize>,
}

/// Bytes of a pool, which return to it on drop.
pub struct Lease {
    bytes: isize,
    free: Arc<AtomicIsize>,
}

impl Pool {
    fn new(size: usize) -> Self {
        Self {
            size,
            free: Arc::new(AtomicIsize::new(size as isize)),
        }
    }

    /// All the bytes of the pool, whether lent out or free.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The bytes that are not lent out just now.
    pub fn free(&self) -> usize {
        self.free.load(Relaxed).max(0) as usize
    }

    /// Whether most of the pool is lent out, so that further values may have gone to temporary
    /// files.
    pub fn is_low(&self) -> bool {
        self.free() < self.size / 2
    }

    /// Borrows bytes until the lease is dropped. `None` if that many are not free.
    pub fn lease(&self, bytes: usize) -> Option<Lease> {
        let bytes = isize::try_from(bytes).ok()?;
        self.free
            .fetch_update(Relaxed, Relaxed, |free| {
                (free >= bytes).then(|| free - bytes)
            })
            .ok()?;
        Some(Lease {
            bytes,
            free: self.free.clone(),
        })
    }

    /// Borrows bytes even if they are not free, for the little that work cannot go on without.
    pub fn overdraw(&self, bytes: usize) -> Lease {
        self.free.fetch_sub(bytes as isize, Relaxed);
        Lease {
            bytes: bytes as isize,
            free: self.free.clone(),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.free.fetch_add(self.bytes, Relaxed);
    }
}
