//! Scattered reads from a file that is too large to be mapped within the budget.
//!
//! A request for each short run costs a microsecond. Where the system caches the file in huge
//! pages, one fault maps 2 MiB of it for the price of ten such requests. So the file is mapped whole,
//! which takes no memory, and the pages that a read has passed are given back as it goes.

use std::ops::Range;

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
const LONGEST_WINDOW: usize = 8 * HUGE_PAGE;
/// The least, which holds any stretch of one huge page's length.
pub const SHORTEST_WINDOW: usize = 2 * HUGE_PAGE;
/// A read is cut at multiples of this many runs, which is the side of the copy's tiles.
const TILE_SIDE: usize = 16;

/// The part of a file's mapping that one read holds.
struct MappedStretch<'a> {
    mapping: &'a Mapping,
    /// The byte of the file at which the elements begin.
    origin: usize,
    width: usize,
    /// The most bytes that may be mapped, in whole huge pages.
    longest: usize,
    /// The huge pages that may be mapped now.
    touched: Range<usize>,
}

impl MappedStretch<'_> {
    /// The bytes of the file from the first element that a layout names to the last.
    fn bytes_of(&self, from: &Layout) -> Range<usize> {
        let span = from.span();
        self.origin + span.start * self.width..self.origin + span.end * self.width
    }

    /// Copies in parts, each of which lies within as many huge pages as may be mapped. False
    /// means that the file shrank.
    fn copy(&mut self, from: &Layout, dst: &mut [u8], to: &Layout) -> bool {
        let pages = whole_pages(self.bytes_of(from));
        let Some(axis) = from.outermost_axis().filter(|_| pages.len() > self.longest) else {
            return self.copy_within(pages, from, dst, to);
        };
        let (len, stride) = (from.shape()[axis], from.strides()[axis]);
        if stride < 0 {
            return self.copy(&from.flipped(&[axis]), dst, &to.flipped(&[axis]));
        }
        let mut start = 0;
        while start < len {
            let first = self.bytes_of(&from.narrowed(axis, start..start + 1));
            let room = (whole_pages(first.clone()).start + self.longest).saturating_sub(first.end);
            let fitting = room / (stride.unsigned_abs() * self.width) + 1;
            let in_tiles = (fitting / TILE_SIDE * TILE_SIDE).max(fitting % TILE_SIDE);
            let part = start..len.min(start + in_tiles);
            start = part.end;
            if !self.copy(
                &from.narrowed(axis, part.clone()),
                dst,
                &to.narrowed(axis, part),
            ) {
                return false;
            }
        }
        true
    }

    /// Copies elements that all lie in `pages`, and gives back older pages if there are too many.
    fn copy_within(
        &mut self,
        pages: Range<usize>,
        from: &Layout,
        dst: &mut [u8],
        to: &Layout,
    ) -> bool {
        let joined = pages.start.min(self.touched.start)..pages.end.max(self.touched.end);
        if self.touched.is_empty() || joined.len() > self.longest {
            self.mapping
                .release(std::mem::replace(&mut self.touched, pages.clone()));
        } else {
            self.touched = joined;
        }
        let copy = |file: &[u8]| {
            // The copy fetches ahead, which does nothing in a page that is not mapped yet.
            for start in pages.step_by(HUGE_PAGE) {
                std::hint::black_box(file[start]);
            }
            kernel::copy(self.width, &file[self.origin..], from, dst, to);
        };
        self.mapping.read(copy)
    }
}

/// The huge pages that some bytes of a file lie in.
fn whole_pages(bytes: Range<usize>) -> Range<usize> {
    bytes.start / HUGE_PAGE * HUGE_PAGE..bytes.end.next_multiple_of(HUGE_PAGE)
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
        let share = budget.mapped.size() / budget.threads / HUGE_PAGE * HUGE_PAGE;
        let longest = share.clamp(SHORTEST_WINDOW, LONGEST_WINDOW);
        let pages = (from.span().len() * width).div_ceil(HUGE_PAGE);
        let (_, requests) = from.clusters(super::fetch::PAGE / width);
        if let Backing::File { file, .. } = &self.backing
            && let Some(mapping) = file.in_huge_pages()
            && requests >= LEAST_RUNS_IN_PAGE * pages
            && let Some(_lease) = budget.mapped.lease(longest)
        {
            self.count_fetch(from.count() * width);
            let mut stretch = MappedStretch {
                mapping,
                origin: self.bytes.start,
                width,
                longest,
                touched: 0..0,
            };
            return match stretch.copy(from, dst, to) {
                true => Ok(()),
                false => Err(file.shrank()),
            };
        }
        self.fetch(None, width, from, dst, to, work)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_sliding_copy_agrees_with_a_plain_one_and_keeps_to_its_pages() {
        const ORIGIN: usize = 128;
        let shape = [3, 250, 5000];
        let numbers = Vec::from_iter(0..(ORIGIN / 4 + crate::layout::count(&shape)) as u32);
        let bytes: &[u8] = bytemuck::cast_slice(&numbers);
        let mut temporary = tempfile::tempfile().unwrap();
        temporary.write_all(bytes).unwrap();
        let mapping = Mapping::new(&temporary, 0..bytes.len()).unwrap();
        let columns = Layout::contiguous(&shape).narrowed(2, 4990..5000);
        for flips in [&[][..], &[0], &[1], &[0, 1, 2]] {
            let from = columns.flipped(flips).permuted(&[2, 0, 1]);
            let to = Layout::contiguous(from.shape());
            let mut stretch = MappedStretch {
                mapping: &mapping,
                origin: ORIGIN,
                width: 4,
                longest: SHORTEST_WINDOW,
                touched: 0..0,
            };
            let mut copied = vec![0u32; from.count()];
            assert!(stretch.copy(&from, bytemuck::cast_slice_mut(&mut copied), &to));
            let expected = from.offsets().map(|at| numbers[ORIGIN / 4 + at as usize]);
            assert!(expected.eq(copied), "flipped on {flips:?}");
            assert!(stretch.touched.len() <= SHORTEST_WINDOW);
        }
    }
}
