//! Room for what must be kept: in memory while the budget allows, and otherwise in an unlinked
//! temporary file.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use super::budget::Lease;
use super::context::lock;
use super::{Engine, FilePlace, InputFile, Place, Storage};
use crate::error::{About, Result};
use crate::layout::Layout;
use crate::{kernel, os};

enum Room {
    Memory(Mutex<Vec<u8>>, Vec<Lease>),
    File { name: String, file: File },
}

pub struct Scratch {
    room: Room,
    len: usize,
}

fn temporary_file(engine: &Engine) -> Result<Room> {
    let name = format!(
        "a temporary file in '{}' (see --temp-dir)",
        engine.temp_dir.display()
    );
    let file =
        tempfile::tempfile_in(&engine.temp_dir).map_err(|error| std::io::Error::from(error.kind()));
    Ok(Room::File {
        file: file.about(format_args!("cannot create {name}"))?,
        name,
    })
}

impl Scratch {
    /// Empty, to be appended to.
    pub fn new() -> Self {
        Self {
            room: Room::Memory(Mutex::default(), Vec::new()),
            len: 0,
        }
    }

    /// `len` bytes, to be written by position.
    pub fn sized(engine: &Engine, len: usize) -> Result<Self> {
        let Some(lease) = engine.budget.held.lease(len) else {
            let room = temporary_file(engine)?;
            if let Room::File { name, file } = &room {
                os::reserve(file, len).about(name)?;
            }
            return Ok(Self { room, len });
        };
        let mut bytes = vec![0; len];
        os::prefer_huge_pages(&mut bytes);
        Ok(Self {
            room: Room::Memory(bytes.into(), vec![lease]),
            len,
        })
    }

    /// Everything that `reader` has to give.
    pub fn spool(engine: &Engine, name: &str, mut reader: impl Read) -> Result<Storage> {
        let (mut scratch, mut chunk) = (Self::new(), vec![0; 64 << 10]);
        let progress = engine.progress(Some("reading"), None);
        loop {
            match reader.read(&mut chunk) {
                Ok(0) => return Ok(scratch.into_storage(engine)),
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
            self.expect(
                engine,
                self.len + (sample as f64 / read as f64 * left as f64 * 1.1) as usize,
            );
        }
    }

    /// Makes room in memory for `total` bytes, if the budget has it.
    fn expect(&mut self, engine: &Engine, total: usize) -> bool {
        let Room::Memory(bytes, leases) = &mut self.room else {
            return false;
        };
        let mut bytes = lock(bytes);
        if total > bytes.capacity() {
            let Some(lease) = engine.budget.held.lease(total - bytes.capacity()) else {
                return false;
            };
            leases.push(lease);
            bytes.reserve_exact(total - self.len);
            os::prefer_huge_pages(&mut bytes);
        }
        true
    }

    pub fn append(&mut self, engine: &Engine, more: &[u8]) -> Result<()> {
        let total = self.len + more.len();
        if let Room::Memory(bytes, _) = &self.room
            && total > { lock(bytes).capacity() }
            && !self.expect(engine, total + total / 2)
            && !self.expect(engine, total)
            && let Room::Memory(bytes, _) =
                std::mem::replace(&mut self.room, temporary_file(engine)?)
        {
            self.write_at(&lock(&bytes), 0)?;
        }
        match &self.room {
            Room::Memory(bytes, _) => lock(bytes).extend_from_slice(more),
            Room::File { .. } => self.write_at(more, self.len)?,
        }
        self.len = total;
        Ok(())
    }

    pub fn write_at(&self, bytes: &[u8], offset: usize) -> Result<()> {
        match &self.room {
            Room::Memory(memory, _) => lock(memory)[offset..][..bytes.len()].copy_from_slice(bytes),
            Room::File { name, file } => file.write_all_at(bytes, offset as u64).about(name)?,
        }
        Ok(())
    }

    pub fn read_at(&self, bytes: &mut [u8], offset: usize) -> Result<()> {
        match &self.room {
            Room::Memory(memory, _) => {
                bytes.copy_from_slice(&lock(memory)[offset..][..bytes.len()])
            }
            Room::File { name, file } => file.read_exact_at(bytes, offset as u64).about(name)?,
        }
        Ok(())
    }

    pub fn into_storage(self, engine: &Engine) -> Storage {
        match self.room {
            Room::Memory(bytes, leases) => {
                Storage::in_memory(std::mem::take(&mut lock(&bytes)), leases)
            }
            Room::File { name, file } => {
                Storage::of_file(engine, InputFile::temporary(name, file, self.len))
            }
        }
    }
}

impl Place for Scratch {
    fn write(&self, width: usize, block: &[u8], to: &Layout) -> Result<()> {
        match &self.room {
            Room::Memory(memory, _) => kernel::copy(
                width,
                block,
                &Layout::contiguous(to.shape()),
                &mut lock(memory),
                to,
            ),
            Room::File { name, file } => FilePlace {
                name,
                file,
                start: 0,
                existing: false,
            }
            .write(width, block, to)?,
        }
        Ok(())
    }
}
