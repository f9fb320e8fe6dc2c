//! A sliding window, which lets a reader step back a bounded distance into what arrives in order.

use std::ops::Range;
use std::sync::Mutex;

use super::budget::Lease;
use super::context::lock;
use super::{Engine, Tensor, Workspace};
use crate::error::Result;
use crate::kernel;
use crate::layout::Layout;
use crate::os::Buffer;

pub struct Window {
    /// Rank 1, and read strictly forwards.
    pub upstream: Tensor,
    /// How many of the latest elements stay readable.
    keep: usize,
    /// The longest span that one copy may read from.
    reach: usize,
    capacity: usize,
    held: Mutex<(Buffer, Range<usize>)>,
    _lease: Lease,
}

impl Window {
    /// `None` if the budget has no room to look back that far.
    pub fn new(engine: &Engine, upstream: Tensor, look_back: usize) -> Option<Self> {
        let (pool, width) = (&engine.budget.held, upstream.dtype().width());
        let keep = look_back + 1;
        // Room beyond the look-back, or a copy whose elements lie that far apart could never take
        // in more than a few.
        let reach = keep + (pool.size() / 64).min(256 << 10) / width;
        // Twice the need, so that what is kept is moved to the front only now and then.
        let capacity = (2 * reach).min(upstream.count());
        let lease = if look_back == 0 {
            pool.overdraw(capacity * width)
        } else {
            pool.lease(capacity * width)?
        };
        Some(Self {
            upstream,
            keep,
            reach,
            capacity,
            held: Mutex::default(),
            _lease: lease,
        })
    }

    pub fn bytes(&self) -> usize {
        self.capacity * self.upstream.dtype().width()
    }

    pub fn fetch(
        &self,
        from: &Layout,
        dst: &mut [u8],
        to: &Layout,
        work: &Workspace,
    ) -> Result<()> {
        let span = from.span();
        // Parts go in row-major order, which is the walk that the look-back was measured on.
        if let Some(axis) = from
            .shape()
            .iter()
            .position(|&len| len > 1)
            .filter(|_| span.len() > self.reach)
        {
            let mut halves = from.halves(axis).into_iter().zip(to.halves(axis));
            return halves.try_for_each(|(from, to)| self.fetch(&from, dst, &to, work));
        }
        let width = self.upstream.dtype().width();
        let (buffer, held) = &mut *lock(&self.held);
        assert!(span.start >= held.start, "a window was read too far back");
        buffer.reset(self.bytes());
        if span.end > held.end {
            let oldest = span
                .start
                .min(span.end.saturating_sub(self.keep))
                .max(held.start);
            if oldest >= held.end {
                *held = oldest..oldest;
            } else if span.end - held.start > self.capacity {
                buffer.copy_within((oldest - held.start) * width..held.len() * width, 0);
                held.start = oldest;
            }
            self.upstream.read_flat(
                held.end,
                &mut buffer[held.len() * width..(span.end - held.start) * width],
                work,
            )?;
            held.end = span.end;
        }
        kernel::copy(
            width,
            buffer,
            &from.shifted(-(held.start as isize)),
            dst,
            to,
        );
        Ok(())
    }
}
