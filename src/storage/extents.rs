//! Many ranges of one file, read as if they lay end to end.
//!
//! The members of an archive that are joined become one source this way, and the plan is then as
//! small as that of a single file.

use std::ops::Range;
use std::sync::Arc;

use super::checksum::Checksum;
use super::file::InputFile;
use super::read_at::ReadAt;
use crate::error::Result;

struct JoinedRange {
    /// In the file.
    bytes: Range<usize>,
    /// Where it ends in the whole.
    end: usize,
    checksum: Option<Arc<Checksum>>,
}

/// Ranges of one file in a row, each with the checksum that guards it.
pub struct Extents {
    pub file: Arc<InputFile>,
    list: Vec<JoinedRange>,
}

impl Extents {
    /// No ranges yet.
    pub fn new(file: Arc<InputFile>) -> Self {
        let list = Vec::new();
        Self { file, list }
    }

    /// Appends a range. One that continues the last is joined to it, unless either has a checksum.
    pub fn push(&mut self, bytes: Range<usize>, checksum: Option<Arc<Checksum>>) {
        let end = self.len() + bytes.len();
        match self.list.last_mut() {
            Some(last)
                if last.bytes.end == bytes.start
                    && last.checksum.is_none()
                    && checksum.is_none() =>
            {
                (last.bytes.end, last.end) = (bytes.end, end);
            }
            _ => self.list.push(JoinedRange {
                bytes,
                end,
                checksum,
            }),
        }
    }

    /// The range of the file that all of them make, if they make one and need no checking.
    pub fn as_range(&self) -> Option<Range<usize>> {
        match &self.list[..] {
            [only] if only.checksum.is_none() => Some(only.bytes.clone()),
            _ => None,
        }
    }
}

impl ReadAt for Extents {
    fn is_distant(&self) -> bool {
        self.file.is_distant()
    }

    fn len(&self) -> usize {
        self.list.last().map_or(0, |last| last.end)
    }

    fn read_at(&self, mut buffer: &mut [u8], mut offset: usize) -> Result<()> {
        let first = self.list.partition_point(|extent| extent.end <= offset);
        for extent in &self.list[first..] {
            let (left, len) = (extent.end - offset, buffer.len());
            let Some(part) = buffer.split_off_mut(..left.min(len)).filter(|_| len > 0) else {
                break;
            };
            let start = extent.bytes.end - left;
            self.file.read_at(part, start)?;
            if let Some(checksum) = &extent.checksum {
                checksum.count_fetch(part.len());
                checksum.observe(start, part);
            }
            offset += part.len();
        }
        Ok(())
    }
}
