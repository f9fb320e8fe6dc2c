//! Copying the elements that a layout names out of storage.
//!
//! One run of a file is read by a call, which is as fast as a mapping and leaves nothing resident.
//! Scattered elements come through a mapping if the caller has one. Otherwise the runs around them
//! are read into a small buffer, and copied from there.

use super::stored::{Backing, Storage};
use crate::engine::{Mapped, Workspace};
use crate::error::Result;
use crate::kernel;
use crate::layout::Layout;

/// From this length on, a read call costs no more than copying from a mapping, and it leaves
/// nothing resident.
const LONG_READ: usize = 16 << 10;
/// Reading through a gap of up to a page is cheaper than another call, and costs the disk nothing.
pub(super) const PAGE: usize = 4 << 10;
/// The same for a request to another machine.
const DISTANT_GAP: usize = 128 << 10;

/// Scattered reads are collected in a buffer that stays in L2.
const STAGE: usize = 256 << 10;

impl Storage {
    /// Copies the elements that `from` names to their places `to` in `dst`.
    pub fn fetch(
        &self,
        mapped: Option<&Mapped>,
        width: usize,
        from: &Layout,
        dst: &mut [u8],
        to: &Layout,
        work: &Workspace,
    ) -> Result<()> {
        let bytes = from.count() * width;
        if from.is_contiguous() && to.is_contiguous() && (bytes >= LONG_READ || mapped.is_none()) {
            self.count_fetch(bytes);
            return self.read_at(
                &mut dst[to.span().start * width..][..bytes],
                from.span().start * width,
            );
        }
        // A checksum is cheapest taken from long reads as they pass.
        let summing =
            bytes >= LONG_READ && self.checksum().is_some() && from.ascending().is_contiguous();
        let copy = |src: &[u8]| kernel::copy(width, src, from, dst, to);
        if !summing && self.with_resident(mapped, bytes, copy)? {
            return Ok(());
        }
        self.count_fetch(bytes);
        self.fetch_by_runs(width, from, dst, to, work)
    }

    fn fetch_by_runs(
        &self,
        width: usize,
        from: &Layout,
        dst: &mut [u8],
        to: &Layout,
        work: &Workspace,
    ) -> Result<()> {
        // The axes with short strides make up a run, gaps included. Each index of the others is one
        // read.
        let mut axes: Vec<_> = from.axes().collect();
        let (mut run, mut runs, mut apart) = (1, 1, Vec::new());
        let (mut staged_offset, is_distant) = (0, self.is_distant());
        let gap = if is_distant { DISTANT_GAP } else { PAGE };
        for axis in from
            .storage_order()
            .into_iter()
            .rev()
            .filter(|&axis| from.shape()[axis] > 1)
        {
            let (len, stride) = axes[axis];
            if apart.is_empty() && stride.unsigned_abs() <= run + gap / width {
                run += (len - 1) * stride.unsigned_abs();
            } else {
                apart.insert(0, (len, stride.abs()));
                axes[axis].1 = stride.signum() * (run * runs) as isize;
                runs *= len;
            }
            staged_offset -= (len as isize - 1) * axes[axis].1.min(0);
        }
        // A transposition needs a few dozen runs side by side, however long they are.
        let room = match runs {
            _ if is_distant => work.limit,
            2..=64 => 4 * STAGE,
            _ => STAGE,
        };
        if let Some(axis) = from
            .outermost_axis()
            .filter(|_| run * runs * width > room.min(work.limit))
        {
            let mut halves = from.halves(axis).into_iter().zip(to.halves(axis));
            return halves
                .try_for_each(|(from, to)| self.fetch_by_runs(width, &from, dst, &to, work));
        }
        let mut stage = work.buffer(run * runs * width);
        let starts = Layout::from_axes(from.span().start as isize, apart).offsets();
        let starts = starts.map(|at| at as usize * width);
        match &self.backing {
            Backing::File { file, .. } if runs > 1 && !is_distant => {
                let starts = starts.map(|start| self.bytes.start + start);
                file.read_runs(&mut stage, run * width, starts)?;
            }
            _ => {
                let mut parts = stage.chunks_exact_mut(run * width).zip(starts);
                parts.try_for_each(|(part, start)| self.read_at(part, start))?;
            }
        }
        kernel::copy(
            width,
            &stage,
            &Layout::from_axes(staged_offset, axes),
            dst,
            to,
        );
        Ok(())
    }
}
