//! The memory that blocks are computed in.

use std::fs::File;
use std::ops::{Deref, DerefMut, Range};

use memmap2::MmapMut;

use super::linux::{self, HUGE_PAGE};

/// A store that straddles two cache lines costs as much as two.
const CACHE_LINE: usize = 64;

/// Bytes that begin on a cache line, and so are aligned for any element. Kept for reuse.
#[derive(Default)]
pub struct Buffer {
    memory: Allocation,
    used: Range<usize>,
}

enum Allocation {
    Reused(Vec<u8>),
    /// New pages for each content, since a pipe may still hold the old ones.
    Disposable(Option<MmapMut>),
}

impl Default for Allocation {
    fn default() -> Self {
        Self::Reused(Vec::new())
    }
}

impl Buffer {
    /// A buffer that `give_to` can hand over. It takes whole huge pages, and must be `reset` before
    /// each content.
    pub fn disposable() -> Self {
        Self {
            memory: Allocation::Disposable(None),
            used: 0..0,
        }
    }

    /// Makes the buffer `len` bytes long. It keeps its content only if it neither grows nor is
    /// disposable.
    pub fn reset(&mut self, len: usize) {
        let start = match &mut self.memory {
            Allocation::Reused(memory) => {
                if len + CACHE_LINE > memory.len() {
                    // Freed first, so that the old and the new never count against the budget
                    // together.
                    *memory = Vec::new();
                    *memory = vec![0; len + CACHE_LINE];
                    linux::prefer_huge_pages(memory);
                }
                memory.as_ptr().addr().wrapping_neg() % CACHE_LINE
            }
            Allocation::Disposable(pages) => {
                *pages = None;
                let Some((fresh, start)) = linux::huge_pages(len.div_ceil(HUGE_PAGE)) else {
                    // New small pages cost more than the copy that they would save.
                    self.memory = Allocation::default();
                    return self.reset(len);
                };
                *pages = Some(fresh);
                start
            }
        };
        self.used = start..start + len;
    }

    /// Makes it a copy of some bytes.
    pub fn assign(&mut self, bytes: &[u8]) {
        self.reset(bytes.len());
        self.copy_from_slice(bytes);
    }

    /// The bytes that it holds on to, whatever its length just now.
    pub fn capacity(&self) -> usize {
        match &self.memory {
            Allocation::Reused(memory) => memory.len(),
            Allocation::Disposable(_) => self.used.len(),
        }
    }

    /// Puts the pages themselves into a pipe, if it can, which saves a copy. Gives the bytes that
    /// are left to write.
    pub fn give_to(&self, pipe: &File) -> &[u8] {
        match self.memory {
            Allocation::Reused(_) => self,
            Allocation::Disposable(_) => &self[linux::splice_pages(pipe, self)..],
        }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.memory {
            Allocation::Reused(memory) => &memory[self.used.clone()],
            Allocation::Disposable(pages) => {
                &pages.as_deref().unwrap_or_default()[self.used.clone()]
            }
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.memory {
            Allocation::Reused(memory) => &mut memory[self.used.clone()],
            Allocation::Disposable(pages) => {
                &mut pages.as_deref_mut().unwrap_or_default()[self.used.clone()]
            }
        }
    }
}
