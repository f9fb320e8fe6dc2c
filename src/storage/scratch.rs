//! Room for what must be kept: in memory while the budget allows, and otherwise in a temporary file.

use std::io::{ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use super::file::InputFile;
use super::positioned::{FileRange, WriteAt};
use super::stored::Storage;
use crate::engine::{Engine, Extent, Lease, lock};
use crate::error::{About, Result};
use crate::layout::Layout;
use crate::os::Buffer;
use crate::{kernel, os};

enum ScratchSpace {
    /// Of a known size, and aligned for any element.
    Sized(Mutex<Buffer>, Lease),
    Growing(Vec<u8>, Vec<Lease>),
    File(Extent),
}

/// Bytes that are being written: either appended, or sized at once and written by position.
pub struct Scratch {
    room: ScratchSpace,
    len: usize,
}

impl Scratch {
    /// An empty scratch, to be appended to.
    pub fn new() -> Self {
        let room = ScratchSpace::Growing(Vec::new(), Vec::new());
        Self { room, len: 0 }
    }

    /// Bytes that are in memory already, under a lease.
    pub fn filled(bytes: Vec<u8>, lease: Lease) -> Self {
        let len = bytes.len();
        Self {
            room: ScratchSpace::Growing(bytes, vec![lease]),
            len,
        }
    }

    /// `len` zeros, to be written by position.
    pub fn sized(engine: &Engine, len: usize) -> Result<Self> {
        let Some(lease) = engine.budget.held.lease(len) else {
            return Self::on_disk(engine, len);
        };
        let mut bytes = Buffer::default();
        bytes.reset(len);
        let room = ScratchSpace::Sized(bytes.into(), lease);
        Ok(Self { room, len })
    }

    /// `len` bytes in a temporary file, to be written by position. Only bytes before one that has
    /// been written may be read.
    pub fn on_disk(engine: &Engine, len: usize) -> Result<Self> {
        #[cfg(test)]
        engine.counted()[1].fetch_add(len, std::sync::atomic::Ordering::Relaxed);
        let room = ScratchSpace::File(engine.spill_files().sized(len)?);
        Ok(Self { room, len })
    }

    /// Everything that `reader` has to give.
    pub fn spool(engine: &Engine, name: &str, mut reader: impl Read) -> Result<Storage> {
        let (mut scratch, mut chunk) = (Self::new(), vec![0; 64 << 10]);
        let progress = engine.progress(Some("reading"), None);
        loop {
            match reader.read(&mut chunk) {
                Ok(0) => return scratch.into_storage(engine),
                Ok(read) => {
                    scratch.append(engine, &chunk[..read])?;
                    progress.advance(read);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error).about(name),
            }
        }
    }

    /// Says that `sample` bytes are about to come from `read` bytes of a source that has `left` in
    /// all. One large allocation is faster than growing.
    pub fn expect_like(&mut self, engine: &Engine, sample: usize, read: usize, left: usize) {
        if read > 32 << 10 && self.len < 1 << 20 {
            let expected = sample as f64 / read as f64 * left as f64 * 1.1;
            self.make_room(engine, self.len + expected as usize);
        }
    }

    /// Makes room in memory for `total` bytes, if the budget has it.
    pub(super) fn make_room(&mut self, engine: &Engine, total: usize) -> bool {
        let ScratchSpace::Growing(bytes, leases) = &mut self.room else {
            return false;
        };
        if total > bytes.capacity() {
            let Some(lease) = engine.budget.held.lease(total - bytes.capacity()) else {
                return false;
            };
            leases.push(lease);
            bytes.reserve_exact(total - self.len);
            os::prefer_huge_pages(bytes);
        }
        true
    }

    /// Adds bytes at the end, in linear time in all: memory grows only by a factor, and then gives
    /// way to a file.
    pub fn append(&mut self, engine: &Engine, more: &[u8]) -> Result<()> {
        let total = self.len + more.len();
        if matches!(&self.room, ScratchSpace::Growing(bytes, _) if total > bytes.capacity())
            && !self.make_room(engine, total.max(self.len + self.len / 2))
        {
            let file = ScratchSpace::File(engine.spill_files().growing()?);
            if let ScratchSpace::Growing(bytes, _) = std::mem::replace(&mut self.room, file) {
                self.write_at(&bytes, 0)?;
            }
        }
        match &mut self.room {
            ScratchSpace::Growing(bytes, _) => bytes.extend_from_slice(more),
            ScratchSpace::Sized(..) | ScratchSpace::File(_) => self.write_at(more, self.len)?,
        }
        self.len = total;
        Ok(())
    }

    /// All the bytes of a sized scratch, if they are in memory.
    pub fn memory(&mut self) -> Option<&mut [u8]> {
        match &mut self.room {
            ScratchSpace::Sized(bytes, _) => bytes.get_mut().ok().map(|bytes| &mut **bytes),
            ScratchSpace::Growing(..) | ScratchSpace::File(_) => None,
        }
    }

    /// Overwrites bytes of a sized scratch, on any thread.
    pub fn write_at(&self, bytes: &[u8], offset: usize) -> Result<()> {
        let run = Layout::contiguous(&[bytes.len()]).shifted(offset as isize);
        self.write(1, bytes, &run)
    }

    /// Fills `bytes` with what has been written at an offset.
    pub fn read_at(&self, bytes: &mut [u8], offset: usize) -> Result<()> {
        let range = offset..offset + bytes.len();
        match &self.room {
            ScratchSpace::Sized(memory, _) => bytes.copy_from_slice(&lock(memory)[range]),
            ScratchSpace::Growing(memory, _) => bytes.copy_from_slice(&memory[range]),
            ScratchSpace::File(Extent { name, file, start }) => {
                file.read_exact_at(bytes, (start + offset) as u64)
                    .about(name)?;
            }
        }
        Ok(())
    }

    /// Ends the writing. The bytes stay where they are, and keep their place in the budget.
    pub fn into_storage(self, engine: &Engine) -> Result<Storage> {
        engine.mark_values_kept();
        Ok(match self.room {
            ScratchSpace::Sized(bytes, lease) => {
                Storage::in_memory(std::mem::take(&mut *lock(&bytes)), vec![lease])
            }
            ScratchSpace::Growing(bytes, leases) => Storage::in_memory(bytes, leases),
            ScratchSpace::File(extent) => {
                let range = extent.start..extent.start + self.len;
                Storage::of_file(InputFile::temporary(extent, range.end)?).part(range)
            }
        })
    }
}

impl WriteAt for Scratch {
    fn write(&self, width: usize, block: &[u8], to: &Layout) -> Result<()> {
        match &self.room {
            _ if block.is_empty() => Ok(()),
            ScratchSpace::Sized(memory, _) => {
                let dense = Layout::contiguous(to.shape());
                kernel::copy(width, block, &dense, &mut lock(memory), to);
                Ok(())
            }
            ScratchSpace::Growing(..) => {
                unreachable!("what is appended to is not written by position")
            }
            &ScratchSpace::File(Extent {
                ref name,
                ref file,
                start,
            }) => FileRange {
                name,
                file,
                start,
                existing: false,
            }
            .write(width, block, to),
        }
    }
}
