//! Which bytes are wanted of a file whose length is not known yet.

use std::io::Read;
use std::ops::Range;

use crate::error::{Result, fail};
use crate::os::Buffer;
use crate::phrases::size;

/// The bytes that are wanted of a file: all, a range, or so many from its end.
#[derive(Debug, Clone)]
pub enum Part {
    /// All of them, if they are no more than this.
    Whole {
        most: usize,
    },
    Range(Range<usize>),
    Last(usize),
}

impl Part {
    /// Reads all of a file that arrives in order, and may have at most `most` bytes.
    pub fn read_whole(file: impl Read, most: usize, out: &mut Buffer) -> Result<()> {
        let mut bytes = Vec::new();
        file.take((most as u64).saturating_add(1))
            .read_to_end(&mut bytes)?;
        Self::Whole { most }.within(bytes.len())?;
        out.assign(&bytes);
        Ok(())
    }

    /// Where the part lies in a file of this length. Fails if the file lacks it.
    pub fn within(self, len: usize) -> Result<Range<usize>> {
        match self {
            Self::Whole { most } if len > most => {
                fail!(
                    Limit,
                    "it has {}, but may have at most {}",
                    size(len),
                    size(most)
                )
            }
            Self::Whole { .. } => Ok(0..len),
            Self::Range(range) if range.end <= len => Ok(range),
            Self::Last(last) if last <= len => Ok(len - last..len),
            Self::Range(_) | Self::Last(_) => fail!(Damaged, "it is cut short at {len} bytes"),
        }
    }
}
