//! A stored value as one stage reads it: a source, or the result of an earlier stage.

use std::ops::Range;
use std::sync::Arc;

use super::source::Encoding;
use crate::engine::{Mapped, Workspace};
use crate::error::Result;
use crate::kernel;
use crate::kernel::gather::{self, Cells, Picks};
use crate::layout::Layout;
use crate::storage::Storage;

#[derive(Clone)]
pub struct Stored {
    pub storage: Storage,
    pub width: usize,
    /// The row-major position of the first element that is there.
    pub first: usize,
    pub encoding: Encoding,
    pub mapped: Option<Arc<Mapped>>,
}

impl Stored {
    /// Copies the elements at the row-major positions `from` to their places `to` in `dst`.
    pub fn fetch(
        &self,
        from: &Layout,
        dst: &mut [u8],
        to: &Layout,
        work: &Workspace,
    ) -> Result<()> {
        let (width, mapped) = (self.width, self.mapped.as_deref());
        let from = from.shifted(-(self.first as isize));
        if self.encoding == Encoding::Native || to.is_contiguous() {
            self.storage.fetch(mapped, width, &from, dst, to, work)?;
            self.encoding
                .decode(&mut dst[to.span().start * width..to.span().end * width]);
            return Ok(());
        }
        let (mut dense, layout) = (
            work.buffer(from.count() * width),
            Layout::contiguous(to.shape()),
        );
        self.storage
            .fetch(mapped, width, &from, &mut dense, &layout, work)?;
        self.encoding.decode(&mut dense);
        kernel::copy(width, &dense, &layout, dst, to);
        Ok(())
    }

    /// A run of elements where it lies, if that is in memory and fit to compute on.
    pub fn lend(&self, run: Range<usize>) -> Option<&[u8]> {
        let memory = self
            .storage
            .memory()
            .filter(|_| self.encoding == Encoding::Native)?;
        let bytes = &memory[(run.start - self.first) * self.width..][..run.len() * self.width];
        bytes
            .as_ptr()
            .addr()
            .is_multiple_of(self.width)
            .then_some(bytes)
    }

    /// Fills `out` with the cells that are picked, the least of which is at the row-major position
    /// `first`. False, with nothing done, unless the value is in memory or mapped.
    pub fn take(&self, first: usize, cells: Cells, picks: Picks, out: &mut [u8]) -> Result<bool> {
        let (start, fetched) = ((first - self.first) * self.width, out.len());
        let take = |all: &[u8]| gather::take(&all[start..], all.len() - start, cells, picks, out);
        let is_done = self
            .storage
            .with_resident(self.mapped.as_deref(), fetched, take)?;
        if is_done {
            self.encoding.decode(out);
        }
        Ok(is_done)
    }
}
