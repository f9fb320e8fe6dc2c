//! A stored value as one stage reads it: a source, or the result of an earlier stage.

use std::ops::Range;
use std::sync::Arc;

use super::source::ByteForm;
use crate::engine::{Mapped, Workspace};
use crate::error::Result;
use crate::kernel;
use crate::kernel::gather::{self, Cells, Picks};
use crate::layout::Layout;
use crate::storage::Storage;

/// The bytes of a value, and the way in which the planner has chosen to read them.
#[derive(Clone)]
pub struct Stored {
    pub storage: Storage,
    pub width: usize,
    /// The row-major position of the first element that is there.
    pub first: usize,
    pub encoding: ByteForm,
    pub mapped: Option<Arc<Mapped>>,
    /// Whether scattered reads go through a window onto the file's huge pages.
    pub slides: bool,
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
        let fetch = |dst: &mut [u8], to: &Layout| match self.slides {
            true => self.storage.fetch_sliding(width, &from, dst, to, work),
            false => self.storage.fetch(mapped, width, &from, dst, to, work),
        };
        if self.encoding == ByteForm::Native || to.is_contiguous() {
            fetch(dst, to)?;
            self.encoding
                .decode(&mut dst[to.span().start * width..to.span().end * width]);
            return Ok(());
        }
        let (mut dense, layout) = (
            work.buffer(from.count() * width),
            Layout::contiguous(to.shape()),
        );
        fetch(&mut dense, &layout)?;
        self.encoding.decode(&mut dense);
        kernel::copy(width, &dense, &layout, dst, to);
        Ok(())
    }

    /// A run of elements where it lies, if that is in memory and fit to compute on.
    pub fn lend(&self, run: Range<usize>) -> Option<&[u8]> {
        let memory = self
            .storage
            .memory()
            .filter(|_| self.encoding == ByteForm::Native)?;
        let bytes = &memory[(run.start - self.first) * self.width..][..run.len() * self.width];
        bytes
            .as_ptr()
            .addr()
            .is_multiple_of(self.width)
            .then_some(bytes)
    }

    /// Whether the value is in memory or mapped.
    pub fn is_resident(&self) -> bool {
        self.mapped.is_some() || self.storage.memory().is_some()
    }

    /// Fills `out` with the cells that are picked from a resident value, the least of which is at
    /// the row-major position `first`.
    pub fn take(&self, first: usize, cells: Cells, picks: Picks, out: &mut [u8]) -> Result<()> {
        let (start, fetched) = ((first - self.first) * self.width, out.len());
        let take = |all: &[u8]| gather::take(&all[start..], all.len() - start, cells, picks, out);
        let is_done = self
            .storage
            .with_resident(self.mapped.as_deref(), fetched, take)?;
        assert!(is_done, "the value is resident");
        self.encoding.decode(out);
        Ok(())
    }
}
