//! Values that are caught as they go by.
//!
//! A small result is often a step on the way to a large one, as the scale of each row is to the scaled
//! rows. An `Op::Record` in the large one's expression copies every box that passes through it, so
//! that the small one needs no reading of its own.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::dtype::DType;
use crate::kernel;
use crate::layout::{Layout, Region, count};

/// The elements of one expression that have gone by so far.
pub struct Recording {
    layout: Layout,
    width: usize,
    /// `None` once the values have been taken.
    caught: Mutex<Option<Caught>>,
    /// Whether a plan with this recording has been explained.
    pub is_explained: AtomicBool,
}

struct Caught {
    values: Vec<u8>,
    /// For each element, 1 if it has gone by.
    marks: Vec<u8>,
}

impl Recording {
    /// The memory that a recording needs.
    pub fn bytes_for(dtype: DType, shape: &[usize]) -> usize {
        count(shape) * (dtype.width() + 1)
    }

    /// An empty recording. Its maker answers for the memory.
    pub fn new(dtype: DType, shape: &[usize]) -> Self {
        let caught = Caught {
            values: vec![0; count(shape) * dtype.width()],
            marks: vec![0; count(shape)],
        };
        Self {
            layout: Layout::contiguous(shape),
            width: dtype.width(),
            caught: Some(caught).into(),
            is_explained: false.into(),
        }
    }

    fn caught(&self) -> MutexGuard<'_, Option<Caught>> {
        self.caught.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Catches the dense values of a box. A box may come twice, since it then has the same values.
    pub fn put(&self, region: &Region, values: &[u8]) {
        let (dense, place) = (
            Layout::contiguous(&region.shape),
            self.layout.region(region),
        );
        if let Some(caught) = &mut *self.caught() {
            kernel::copy(self.width, values, &dense, &mut caught.values, &place);
            let everywhere = Layout::from_axes(0, region.shape.iter().map(|&len| (len, 0)));
            kernel::copy(1, &[1], &everywhere, &mut caught.marks, &place);
        }
    }

    /// Ends the recording, and gives the values in row-major order if all of them have gone by.
    pub fn finish(&self) -> Option<Vec<u8>> {
        let caught = self.caught().take()?;
        (!caught.marks.contains(&0)).then_some(caught.values)
    }
}

impl PartialEq for Recording {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Recording {}

impl Hash for Recording {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("recording")
    }
}
