//! The bytes of several small members, gathered so that one call writes them all.

use std::ops::{Deref, DerefMut};

use crate::engine::Engine;
use crate::error::Result;
use crate::exec::Pass;
use crate::graph::Tensor;

/// The alignment of the widest number.
const ALIGNMENT: usize = 8;

/// Like a `Vec`, but its room is zeroed only once, however often it is filled.
#[derive(Default)]
pub struct Batch {
    room: Vec<u8>,
    len: usize,
}

impl Batch {
    /// At least `len` bytes after those that are there.
    fn spare(&mut self, len: usize) -> &mut [u8] {
        if self.room.len() < self.len + len {
            self.room.resize(self.len + len, 0);
        }
        &mut self.room[self.len..]
    }

    pub fn put(&mut self, bytes: &[u8]) {
        self.spare(bytes.len())[..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Appends the elements in row-major order. They are computed in place.
    pub fn put_tensor(&mut self, engine: &Engine, tensor: &Tensor) -> Result<()> {
        let (len, alignment) = (tensor.bytes(), tensor.dtype().width().min(ALIGNMENT));
        let spare = self.spare(len + ALIGNMENT);
        let skew = spare.as_ptr().addr().wrapping_neg() % alignment;
        Pass::new(engine, None, &[tensor]).fill(&mut spare[skew..skew + len])?;
        if skew > 0 {
            spare.copy_within(skew..skew + len, 0);
        }
        self.len += len;
        Ok(())
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl Deref for Batch {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.room[..self.len]
    }
}

impl DerefMut for Batch {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.room[..self.len]
    }
}
