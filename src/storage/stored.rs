//! Bytes that can be read in any order, in memory or in a file.
//!
//! One run of a file is read by a call, which is as fast as a mapping and leaves nothing resident.
//! Scattered elements come through a mapping if the caller has one. Otherwise the runs around them
//! are read into a small buffer, and copied from there.

use std::ops::{Deref, Range};
use std::sync::Arc;

use super::checksum::{Checksum, bad_checksum};
use super::extents::Extents;
use super::file::InputFile;
use super::read_at::ReadAt;
use crate::engine::{Engine, Lease, Mapped, Workspace};
use crate::error::Result;
use crate::kernel;
use crate::layout::Layout;
use crate::os::FileId;

/// From this length on, a read call costs no more than copying from a mapping, and it leaves
/// nothing resident.
const LONG_READ: usize = 16 << 10;
/// Reading through a gap of up to a page is cheaper than another call, and costs the disk nothing.
const PAGE: usize = 4 << 10;
/// The same for a request to another machine.
const DISTANT_GAP: usize = 128 << 10;

/// Scattered reads are collected in a buffer that stays in L2.
const STAGE: usize = 256 << 10;
/// Enough for the usual headers of an archive's member and of an array.
const HEAD_BYTES: usize = 384;

struct Memory {
    bytes: Box<dyn Deref<Target = [u8]> + Send + Sync>,
    _leases: Vec<Lease>,
}

/// A few bytes of a file that have been read already.
struct Head {
    start: usize,
    len: usize,
    bytes: [u8; HEAD_BYTES],
}

impl Head {
    fn get(&self, range: Range<usize>) -> Option<&[u8]> {
        let start = range.start.checked_sub(self.start)?;
        self.bytes[..self.len].get(start..start + range.len())
    }
}

#[derive(Clone)]
enum Backing {
    Memory(Arc<Memory>),
    File {
        file: Arc<InputFile>,
        checksum: Option<Arc<Checksum>>,
        head: Option<Arc<Head>>,
    },
    Indirect(Arc<dyn ReadAt>),
}

/// A range of some backing. Clones and parts share that.
#[derive(Clone)]
pub struct Storage {
    backing: Backing,
    bytes: Range<usize>,
}

impl Storage {
    /// For a few bytes that need no place in the budget.
    pub fn small(bytes: Vec<u8>) -> Self {
        Self::in_memory(bytes, Vec::new())
    }

    pub(super) fn in_memory(
        bytes: impl Deref<Target = [u8]> + Send + Sync + 'static,
        leases: Vec<Lease>,
    ) -> Self {
        let whole = 0..bytes.len();
        let memory = Memory {
            bytes: Box::new(bytes),
            _leases: leases,
        };
        Self {
            backing: Backing::Memory(memory.into()),
            bytes: whole,
        }
    }

    pub fn of(bytes: impl ReadAt + 'static) -> Self {
        Self {
            bytes: 0..bytes.len(),
            backing: Backing::Indirect(Arc::new(bytes)),
        }
    }

    pub fn of_file(file: Arc<InputFile>) -> Self {
        let bytes = 0..file.len();
        Self {
            backing: Backing::File {
                file,
                checksum: None,
                head: None,
            },
            bytes,
        }
    }

    /// The bytes of all the parts, one after the other. `None` unless they lie in one open file.
    pub fn end_to_end(parts: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let mut all = None;
        for part in parts {
            let Self { backing, bytes } = part?;
            let Backing::File { file, checksum, .. } = backing else {
                return None;
            };
            let all = all.get_or_insert_with(|| Extents::new(file.clone()));
            if !Arc::ptr_eq(&all.file, &file) {
                return None;
            }
            all.push(bytes, checksum);
        }
        let all = all?;
        Some(match all.as_range() {
            Some(range) => Self::of_file(all.file).part(range),
            None => Self::of(all),
        })
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// `range` must lie within these bytes.
    pub fn part(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len());
        Self {
            backing: self.backing.clone(),
            bytes: self.bytes.start + range.start..self.bytes.start + range.end,
        }
    }

    /// The same bytes, with the first few read now. Headers are looked at piece by piece, and a
    /// call for each piece is much of what a small member costs.
    pub fn with_head(mut self) -> Result<Self> {
        if let Backing::File { file, head, .. } = &mut self.backing {
            let (start, len) = (self.bytes.start, self.bytes.len().min(HEAD_BYTES));
            let mut bytes = [0; HEAD_BYTES];
            file.read_at(&mut bytes[..len], start)?;
            *head = Some(Head { start, len, bytes }.into());
        }
        Ok(self)
    }

    /// The first `len` bytes, which are the elements of a tensor.
    pub fn elements(&self, len: usize) -> Self {
        let mut elements = self.part(0..len);
        if let Backing::File { checksum, head, .. } = &mut elements.backing {
            if let Some(checksum) = checksum {
                let header = checksum.start()..self.bytes.start;
                if let Some(header) = head.as_ref().and_then(|head| head.get(header)) {
                    checksum.record(checksum.start(), header);
                }
                checksum.guard(len);
            }
            head.take_if(|head| head.get(elements.bytes.clone()).is_none());
        }
        elements
    }

    /// The bytes, if they are in memory.
    pub fn memory(&self) -> Option<&[u8]> {
        match &self.backing {
            Backing::Memory(memory) => Some(&memory.bytes[self.bytes.clone()]),
            Backing::File { .. } | Backing::Indirect(_) => None,
        }
    }

    pub fn is_distant(&self) -> bool {
        match &self.backing {
            Backing::Memory(_) => false,
            Backing::File { file, .. } => file.is_distant(),
            Backing::Indirect(bytes) => bytes.is_distant(),
        }
    }

    /// The file that they are one range of, if they are, and where in it they begin.
    pub fn location(&self) -> Option<(FileId, usize)> {
        match &self.backing {
            Backing::Memory(_) | Backing::Indirect(_) => None,
            Backing::File { file, .. } => Some((file.id(), self.bytes.start)),
        }
    }

    /// Has these bytes compared with a CRC-32, if much of a tensor in them is read.
    pub fn with_checksum(mut self, engine: &Engine, name: &str, expected: u32) -> Result<Self> {
        match &mut self.backing {
            Backing::File { file, checksum, .. } => {
                *checksum = Some(Checksum::new(
                    engine,
                    name,
                    file.clone(),
                    self.bytes.clone(),
                    expected,
                ));
            }
            Backing::Memory(memory)
                if crc32fast::hash(&memory.bytes[self.bytes.clone()]) == expected => {}
            Backing::Memory(_) => return Err(bad_checksum(name)),
            Backing::Indirect(_) => unreachable!("an archive lies in a file or in memory"),
        }
        Ok(self)
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: usize) -> Result<()> {
        assert!(offset + buffer.len() <= self.len());
        let offset = self.bytes.start + offset;
        match &self.backing {
            Backing::Memory(memory) => {
                buffer.copy_from_slice(&memory.bytes[offset..][..buffer.len()])
            }
            Backing::File {
                file,
                checksum,
                head,
            } => {
                let range = offset..offset + buffer.len();
                match head.as_ref().and_then(|head| head.get(range)) {
                    Some(known) => buffer.copy_from_slice(known),
                    None => file.read_at(buffer, offset)?,
                }
                checksum
                    .iter()
                    .for_each(|checksum| checksum.observe(offset, buffer));
            }
            Backing::Indirect(bytes) => bytes.read_at(buffer, offset)?,
        }
        Ok(())
    }

    /// The bytes of `range` that exist.
    pub fn read_vec(&self, range: Range<usize>) -> Result<Vec<u8>> {
        let start = range.start.min(self.len());
        let mut bytes = vec![0; range.end.min(self.len()) - start];
        self.read_at(&mut bytes, start)?;
        Ok(bytes)
    }

    /// A mapping of all the bytes, if they are in a file and the allowance has room.
    pub fn map(&self, engine: &Engine) -> Option<Arc<Mapped>> {
        let Backing::File { file, .. } = &self.backing else {
            return None;
        };
        engine.mapped((file.id(), self.bytes.clone()), || {
            file.map(self.bytes.clone())
        })
    }

    /// Lends all the bytes for reading `fetched` of them, if they are in memory or mapped.
    pub fn with_resident(
        &self,
        mapped: Option<&Mapped>,
        fetched: usize,
        read: impl FnOnce(&[u8]),
    ) -> Result<bool> {
        match (&self.backing, mapped) {
            (Backing::Memory(memory), _) => read(&memory.bytes[self.bytes.clone()]),
            (Backing::File { file, .. }, Some(mapped)) => {
                if !mapped.mapping.read(read) {
                    return Err(file.shrank());
                }
            }
            (Backing::File { .. }, None) | (Backing::Indirect(_), _) => return Ok(false),
        }
        self.count_fetch(fetched);
        Ok(true)
    }

    fn checksum(&self) -> Option<&Checksum> {
        match &self.backing {
            Backing::File { checksum, .. } => checksum.as_deref(),
            Backing::Memory(_) | Backing::Indirect(_) => None,
        }
    }

    /// Says that so many bytes are being used, which decides whether a checksum is compared.
    pub fn count_fetch(&self, bytes: usize) {
        self.checksum()
            .inspect(|checksum| checksum.count_fetch(bytes));
    }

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
