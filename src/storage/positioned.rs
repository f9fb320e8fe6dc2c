//! Where blocks can be written by position.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use crate::engine::lock;
use crate::error::{About, Result, fail};
use crate::kernel;
use crate::layout::{Layout, Region, Tiles};
use crate::os::Mapping;

/// A place into which several threads may write disjoint blocks, in any order.
pub trait WriteAt: Sync {
    /// Writes a dense block through a layout whose offsets ascend. No other byte is touched.
    fn write(&self, width: usize, block: &[u8], to: &Layout) -> Result<()>;
}

/// The part of a file that holds one tensor.
pub struct FileRange<'a> {
    pub name: &'a str,
    pub file: &'a File,
    /// The byte at which offset 0 lies.
    pub start: usize,
    /// Whether the file already has its full length, so that it may be written through a mapping.
    pub existing: bool,
}

/// Runs shorter than this are written faster through a mapping than by a call each.
const SHORT_RUN: usize = 512;
/// Fewer runs are written sooner than a waiting worker could be put to sleep and woken.
const MANY_RUNS: usize = 16;
const MOST_MAPPED: usize = 4 << 20;

impl WriteAt for FileRange<'_> {
    fn write(&self, width: usize, block: &[u8], to: &Layout) -> Result<()> {
        let (run, starts) = to.runs();
        let crowded = to.span().len() * width / starts.len() < 4 * SHORT_RUN;
        if self.existing
            && run * width < SHORT_RUN
            && crowded
            && starts.len() > 4096
            && self.write_mapped(width, block, to)?
        {
            return Ok(());
        }
        // The system lets one thread write to a file at a time. Workers that took turns run by run
        // would all finish together, and then leave the file idle while they all read.
        static WRITING: Mutex<()> = Mutex::new(());
        let _turn = (starts.len() >= MANY_RUNS).then(|| lock(&WRITING));
        for (bytes, start) in block.chunks_exact(run * width).zip(starts) {
            self.file
                .write_all_at(bytes, (self.start + start as usize * width) as u64)
                .about(self.name)?;
        }
        Ok(())
    }
}

impl FileRange<'_> {
    /// False if the file system does not map files for writing.
    fn write_mapped(&self, width: usize, block: &[u8], to: &Layout) -> Result<bool> {
        let dense = Layout::contiguous(to.shape());
        let elements = MOST_MAPPED / width / to.span().len().div_ceil(to.count());
        for part in Tiles::bands(Region::whole(to.shape()), elements).iter() {
            let (to, from) = (to.region(&part), dense.region(&part));
            let span = to.span();
            let bytes = self.start + span.start * width..self.start + span.end * width;
            let within = to.shifted(-(span.start as isize));
            match Mapping::patch(self.file, bytes, |dst| {
                kernel::copy(width, block, &from, dst, &within)
            }) {
                Ok(true) => {}
                Ok(false) => fail!("{}: the file shrank, or the disk is full", self.name),
                Err(_) => return Ok(false),
            }
        }
        Ok(true)
    }
}
