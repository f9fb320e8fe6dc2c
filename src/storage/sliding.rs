//! Scattered reads from a file that is too large to be mapped within the budget.
//!
//! A request for each short run costs a microsecond. Where the system caches the file in huge
//! pages, one fault maps 2 MiB of it for the price of ten such requests. So the file is mapped whole,
//! which takes no memory, and the pages that a read has passed are given back as it goes.

use std::ops::Range;

use super::file::InputFile;
use super::stored::{Backing, Storage};
use crate::engine::Workspace;
use crate::error::Result;
use crate::kernel;
use crate::layout::Layout;
use crate::os::{HUGE_PAGE, Mapping};

/// With fewer runs than this in a huge page, requests are cheaper than mapping it.
const LEAST_RUNS_IN_PAGE: usize = 12;
/// The bytes that one worker keeps mapped at most. Giving pages back interrupts the other cores, so
/// it is done for several at once.
const LONGEST_WINDOW: usize = 4 * HUGE_PAGE;
/// The least, which holds any stretch of one huge page's length.
pub const SHORTEST_WINDOW: usize = 2 * HUGE_PAGE;
/// A read is cut at multiples of this many runs, which is the side of the copy's tiles.
const TILE_SIDE: usize = 16;

/// The part of a file's mapping that one read holds.
struct MappedStretch<'a> {
    file: &'a InputFile,
    mapping: &'a Mapping,
    /// The byte of the file at which the elements begin.
    origin: usize,
    width: usize,
    longest: usize,
    /// Whole huge pages.
    touched: Range<usize>,
}

impl MappedStretch<'_> {
    fn copy(&mut self, from: &Layout, dst: &mut [u8], to: &Layout) -> Result<()> {
        let (span, width) = (from.span(), self.width);
        if let Some(axis) = from
            .outermost_axis()
            .filter(|_| span.len() * width > HUGE_PAGE)
        {
            let (len, stride) = (from.shape()[axis], from.strides()[axis].unsigned_abs());
            let step = match HUGE_PAGE / (stride * width) {
                fit if fit >= len => len.div_ceil(2),
                fit if fit >= TILE_SIDE => fit / TILE_SIDE * TILE_SIDE,
                fit => fit.max(1),
            };
            return (0..len).step_by(step).try_for_each(|start| {
                let part = start..len.min(start + step);
                self.copy(
                    &from.narrowed(axis, part.clone()),
                    dst,
                    &to.narrowed(axis, part),
                )
            });
        }
        let start = (self.origin + span.start * width) / HUGE_PAGE * HUGE_PAGE;
        let end = (self.origin + span.end * width).next_multiple_of(HUGE_PAGE);
        let joined = start.min(self.touched.start)..end.max(self.touched.end);
        if self.touched.is_empty() || joined.len() > self.longest {
            self.mapping
                .release(std::mem::replace(&mut self.touched, start..end));
        } else {
            self.touched = joined;
        }
        let copy = |file: &[u8]| kernel::copy(width, &file[self.origin..], from, dst, to);
        match self.mapping.read(copy) {
            true => Ok(()),
            false => Err(self.file.shrank()),
        }
    }
}

impl Drop for MappedStretch<'_> {
    fn drop(&mut self) {
        self.mapping.release(self.touched.clone());
    }
}

impl Storage {
    /// Whether the bytes are in a file that the system caches in huge pages just now.
    pub fn lies_in_huge_pages(&self) -> bool {
        matches!(&self.backing, Backing::File { file, .. } if file.in_huge_pages().is_some())
    }

    /// Does what [`Self::fetch`] does, through a window onto the file's huge pages where that is
    /// cheaper than requests.
    pub fn fetch_sliding(
        &self,
        width: usize,
        from: &Layout,
        dst: &mut [u8],
        to: &Layout,
        work: &Workspace,
    ) -> Result<()> {
        let budget = &work.engine.budget;
        let longest =
            (budget.mapped.size() / budget.threads).clamp(SHORTEST_WINDOW, LONGEST_WINDOW);
        let pages = (from.span().len() * width).div_ceil(HUGE_PAGE);
        let (_, requests) = from.clusters(super::fetch::PAGE / width);
        if let Backing::File { file, .. } = &self.backing
            && let Some(mapping) = file.in_huge_pages()
            && requests >= LEAST_RUNS_IN_PAGE * pages
            && let Some(_lease) = budget.mapped.lease(longest)
        {
            self.count_fetch(from.count() * width);
            let (origin, touched) = (self.bytes.start, 0..0);
            return MappedStretch {
                file,
                mapping,
                origin,
                width,
                longest,
                touched,
            }
            .copy(from, dst, to);
        }
        self.fetch(None, width, from, dst, to, work)
    }
}
