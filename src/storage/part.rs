//! Which bytes are wanted of a file whose length is not known yet.

use std::ops::Range;

use crate::error::{Result, fail};
use crate::phrases::size;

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
    /// Fails unless a file of this length has them.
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
