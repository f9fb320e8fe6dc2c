//! Bytes that can be read in any order, in memory or in a file.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::budget::{Lease, Pool};
use super::checksum::Checksum;
use super::{Engine, InputFile, Workspace};
use crate::error::Result;
use crate::kernel;
use crate::layout::Layout;
use crate::os::Mapping;

/// From this length on, a read call costs no more than copying from a mapping, and it leaves
/// nothing resident.
const LONG_READ: usize = 16 << 10;
/// Reading through a gap of up to a page is cheaper than another call, and costs the disk nothing.
const PAGE: usize = 4 << 10;
/// Scattered reads are collected in a buffer that stays in L2.
const STAGE: usize = 256 << 10;
/// Runs that make full use of the cache lines and the prefetcher.
const MEMORY_RUN: usize = 256;

#[derive(Clone)]
enum Backing {
    Memory(Arc<(Vec<u8>, Vec<Lease>)>),
    File {
        file: Arc<InputFile>,
        checksum: Option<Arc<Checksum>>,
        allowance: Pool,
    },
}

pub struct Storage {
    backing: Backing,
    bytes: Range<usize>,
    /// Made on first need, if the allowance has room.
    mapping: OnceLock<Option<(Mapping, Lease)>>,
}

impl Storage {
    fn new(backing: Backing, bytes: Range<usize>) -> Self {
        Self {
            backing,
            bytes,
            mapping: OnceLock::new(),
        }
    }

    /// For a few bytes that need no place in the budget.
    pub fn small(bytes: Vec<u8>) -> Self {
        Self::in_memory(bytes, Vec::new())
    }

    pub(super) fn in_memory(bytes: Vec<u8>, leases: Vec<Lease>) -> Self {
        let whole = 0..bytes.len();
        Self::new(Backing::Memory(Arc::new((bytes, leases))), whole)
    }

    pub fn of_file(engine: &Engine, file: Arc<InputFile>) -> Self {
        let whole = 0..file.len();
        Self::new(
            Backing::File {
                file,
                checksum: None,
                allowance: engine.budget.mapped.clone(),
            },
            whole,
        )
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len());
        Self::new(
            self.backing.clone(),
            self.bytes.start + range.start..self.bytes.start + range.end,
        )
    }

    /// Has these bytes compared with a CRC-32, if a tensor in them is read whole.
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
                if crc32fast::hash(&memory.0[self.bytes.clone()]) == expected => {}
            Backing::Memory(_) => return Err(super::bad_checksum(name)),
        }
        Ok(self)
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: usize) -> Result<()> {
        assert!(offset + buffer.len() <= self.len());
        let offset = self.bytes.start + offset;
        match &self.backing {
            Backing::Memory(memory) => buffer.copy_from_slice(&memory.0[offset..][..buffer.len()]),
            Backing::File { file, checksum, .. } => {
                file.read_at(buffer, offset)?;
                checksum
                    .iter()
                    .for_each(|checksum| checksum.observe(offset, buffer));
            }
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

    fn mapping(&self) -> Option<&Mapping> {
        let Backing::File {
            file, allowance, ..
        } = &self.backing
        else {
            return None;
        };
        let map = || {
            let lease = allowance
                .lease(self.len())
                .filter(|_| self.len() > LONG_READ)?;
            Some((file.map(self.bytes.clone())?, lease))
        };
        self.mapping
            .get_or_init(map)
            .as_ref()
            .map(|(mapping, _)| mapping)
    }

    /// Lends all the bytes for reading `fetched` of them, if they are in memory or can be mapped.
    pub(super) fn with_resident(&self, fetched: usize, read: impl FnOnce(&[u8])) -> Result<bool> {
        match (&self.backing, self.mapping()) {
            (Backing::Memory(memory), _) => read(&memory.0[self.bytes.clone()]),
            (Backing::File { file, .. }, Some(mapping)) => {
                if !mapping.read(read) {
                    return Err(file.shrank());
                }
            }
            (Backing::File { .. }, None) => return Ok(false),
        }
        self.count_fetch(fetched);
        Ok(true)
    }

    pub(super) fn checksum(&self) -> Option<&Checksum> {
        if let Backing::File { checksum, .. } = &self.backing {
            checksum.as_deref()
        } else {
            None
        }
    }

    fn count_fetch(&self, bytes: usize) {
        self.checksum()
            .inspect(|checksum| checksum.count_fetch(bytes));
    }

    /// The length of run, in bytes, below which reading gets slow. `scattered` says that it will
    /// matter, and so settles now whether the file is mapped.
    pub(super) fn efficient_run(&self, scattered: bool) -> usize {
        match &self.backing {
            Backing::File { .. } if scattered && self.mapping().is_none() => PAGE,
            Backing::File { allowance, .. } => Self::expected_run(self.len(), allowance),
            Backing::Memory(_) => MEMORY_RUN,
        }
    }

    pub(super) fn expected_run(bytes: usize, allowance: &Pool) -> usize {
        if bytes <= allowance.size() {
            MEMORY_RUN
        } else {
            PAGE
        }
    }

    /// Copies the elements that `from` names to their places `to` in `dst`.
    pub(super) fn fetch(
        &self,
        width: usize,
        from: &Layout,
        dst: &mut [u8],
        to: &Layout,
        work: &Workspace,
    ) -> Result<()> {
        let bytes = from.count() * width;
        let mapped = matches!(self.mapping.get(), Some(Some(_)));
        if from.is_contiguous() && to.is_contiguous() && (bytes >= LONG_READ || !mapped) {
            self.count_fetch(bytes);
            return self.read_at(
                &mut dst[to.span().start * width..][..bytes],
                from.span().start * width,
            );
        }
        // A checksum is cheapest taken from long reads as they pass.
        let summing = self.checksum().is_some() && from.ascending().is_contiguous();
        if !summing && self.with_resident(bytes, |src| kernel::copy(width, src, from, dst, to))? {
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
        let Backing::File { file, .. } = &self.backing else {
            unreachable!("memory is always resident")
        };
        // The axes with short strides make up a run, gaps included. Each index of the others is one
        // read.
        let mut axes: Vec<_> = from.axes().collect();
        let (mut run, mut runs, mut apart) = (1, 1, Vec::new());
        let mut staged_offset = 0;
        for axis in from
            .storage_order()
            .into_iter()
            .rev()
            .filter(|&axis| from.shape()[axis] > 1)
        {
            let (len, stride) = axes[axis];
            if apart.is_empty() && stride.unsigned_abs() <= run + PAGE / width {
                run += (len - 1) * stride.unsigned_abs();
            } else {
                apart.insert(0, (len, stride.abs()));
                axes[axis].1 = stride.signum() * (run * runs) as isize;
                runs *= len;
            }
            staged_offset -= (len as isize - 1) * axes[axis].1.min(0);
        }
        // A transposition needs a few dozen runs side by side, however long they are.
        let room = if runs > 1 && runs <= 64 {
            4 * STAGE
        } else {
            STAGE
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
        if runs == 1 {
            self.read_at(&mut stage, from.span().start * width)?;
        } else {
            let starts = Layout::from_axes(from.span().start as isize, apart).offsets();
            file.read_runs(
                &mut stage,
                run * width,
                starts.map(|at| self.bytes.start + at as usize * width),
            )?;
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
