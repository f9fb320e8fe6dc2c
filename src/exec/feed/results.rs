//! The results of a fold that is fed, which come in row-major order.

use crate::error::Result;
use crate::graph::Folding;
use crate::layout::Layout;
use crate::os::Buffer;
use crate::storage::WriteAt;

/// One fold's part of a bundle.
pub struct Results<'a> {
    output: &'a dyn WriteAt,
    width: usize,
    /// Where the next result goes, in elements.
    next: usize,
    buffer: Buffer,
}

impl<'a> Results<'a> {
    /// Results that begin at the folding's offset in `output`.
    pub fn new(output: &'a dyn WriteAt, folding: &Folding) -> Self {
        let width = folding.dtypes[1].width();
        Self {
            output,
            width,
            next: folding.offset / width,
            buffer: Buffer::default(),
        }
    }

    /// Appends the `count` results that `finish` writes.
    pub fn append(&mut self, count: usize, finish: impl FnOnce(&mut [u8])) -> Result<()> {
        self.buffer.reset(count * self.width);
        finish(&mut self.buffer);
        let run = Layout::contiguous(&[count]).shifted(self.next as isize);
        self.next += count;
        self.output.write(self.width, &self.buffer, &run)
    }
}
