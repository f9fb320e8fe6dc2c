//! Buffers, and what happens when the system has no memory left.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ops::{Deref, DerefMut, Range};

/// A store that straddles two cache lines costs as much as two.
const CACHE_LINE: usize = 64;

/// Bytes that begin on a cache line, and so are aligned for any element. Kept for reuse.
#[derive(Default)]
pub struct Buffer {
    memory: Vec<u8>,
    used: Range<usize>,
}

impl Buffer {
    /// Makes the buffer `len` bytes long. It keeps its content only if it does not grow.
    pub fn reset(&mut self, len: usize) {
        if len + CACHE_LINE > self.memory.len() {
            // Freed first, so that the old and the new never count against the budget together.
            self.memory = Vec::new();
            self.memory = vec![0; len + CACHE_LINE];
            super::prefer_huge_pages(&mut self.memory);
        }
        let start = self.memory.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        self.used = start..start + len;
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory[self.used.clone()]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.used.clone()]
    }
}

/// The system's allocator, except that a failure anywhere ends in an error message and exit 2 rather than an abort.
struct Allocator;

#[cfg_attr(not(fuzzing), global_allocator)]
#[cfg_attr(fuzzing, allow(dead_code))]
static ALLOCATOR: Allocator = Allocator;

#[inline]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        out_of_memory();
    }
    memory
}

#[cold]
fn out_of_memory() -> ! {
    let _ = rustix::io::write(std::io::stderr(), b"error: out of memory; a lower --memory or --threads needs less\n");
    super::litter::sweep();
    signal_hook::low_level::exit(2)
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}
