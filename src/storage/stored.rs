//! Bytes that can be read in any order, in memory or in a file.

use std::ops::{Deref, Range};
use std::sync::Arc;

use super::checksum::{Checksum, bad_checksum};
use super::extents::Extents;
use super::file::InputFile;
use super::read_at::ReadAt;
use crate::engine::{Engine, Lease, Mapped};
use crate::error::Result;
use crate::os::FileId;

/// Enough for the usual headers of an archive's member and of an array.
const HEAD_BYTES: usize = 384;

/// Bytes in memory, and their place in the budget for as long as they live.
pub(super) struct LeasedBytes {
    bytes: Box<dyn Deref<Target = [u8]> + Send + Sync>,
    _leases: Vec<Lease>,
}

/// A few bytes of a file that have been read already.
pub(super) struct Head {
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

/// Where the bytes of a storage lie.
#[derive(Clone)]
pub(super) enum Backing {
    Memory(Arc<LeasedBytes>),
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
    pub(super) backing: Backing,
    pub(super) bytes: Range<usize>,
}

impl Storage {
    /// Takes a few bytes that need no place in the budget.
    pub fn small(bytes: Vec<u8>) -> Self {
        Self::in_memory(bytes, Vec::new())
    }

    /// Takes bytes that the leases have paid for.
    pub(super) fn in_memory(
        bytes: impl Deref<Target = [u8]> + Send + Sync + 'static,
        leases: Vec<Lease>,
    ) -> Self {
        let whole = 0..bytes.len();
        let memory = LeasedBytes {
            bytes: Box::new(bytes),
            _leases: leases,
        };
        Self {
            backing: Backing::Memory(memory.into()),
            bytes: whole,
        }
    }

    /// Takes bytes that are gathered or decoded as they are read.
    pub fn of(bytes: impl ReadAt + 'static) -> Self {
        Self {
            bytes: 0..bytes.len(),
            backing: Backing::Indirect(Arc::new(bytes)),
        }
    }

    /// All the bytes of a file.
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

    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// A range of these bytes, without a copy. Panics unless the range lies within them.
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

    /// Whether reading takes requests to another machine.
    pub fn is_distant(&self) -> bool {
        match &self.backing {
            Backing::Memory(_) => false,
            Backing::File { file, .. } => file.is_distant(),
            Backing::Indirect(bytes) => bytes.is_distant(),
        }
    }

    /// The file that the bytes are one range of, if they are, and where in it they begin.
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

    /// Fills all of `buffer` from an offset. Panics beyond the end, so a number from a file goes to
    /// [`Self::read_vec`] or is checked first.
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

    /// The bytes of `range` that exist, which are fewer or none beyond the end.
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

    /// The checksum that guards these bytes, if any does.
    pub(super) fn checksum(&self) -> Option<&Checksum> {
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
}
