//! One worker's buffers. They are used again from box to box, so that their pages are touched once
//! and their contents tend to stay in cache.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use super::context::Engine;
use crate::os::Buffer;

/// The buffers of one thread, and the engine that it works for.
pub struct Workspace<'a> {
    pub engine: &'a Engine,
    /// The most bytes that one buffer may hold.
    pub limit: usize,
    spare: RefCell<Vec<Buffer>>,
}

/// A buffer that returns to its workspace on drop.
pub struct Borrowed<'a> {
    buffer: Buffer,
    home: &'a RefCell<Vec<Buffer>>,
}

impl<'a> Workspace<'a> {
    /// A workspace with no buffers yet. Its user must keep each buffer within `limit` bytes.
    pub fn new(engine: &'a Engine, limit: usize) -> Self {
        Self {
            engine,
            limit,
            spare: RefCell::default(),
        }
    }

    /// A buffer of so many bytes, aligned for any element, with unspecified content.
    pub fn buffer(&self, bytes: usize) -> Borrowed<'_> {
        let mut buffer = self.spare.borrow_mut().pop().unwrap_or_default();
        buffer.reset(bytes);
        Borrowed {
            buffer,
            home: &self.spare,
        }
    }
}

impl Deref for Borrowed<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer
    }
}

impl DerefMut for Borrowed<'_> {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.buffer
    }
}

impl Drop for Borrowed<'_> {
    fn drop(&mut self) {
        self.home
            .borrow_mut()
            .push(std::mem::take(&mut self.buffer));
    }
}
