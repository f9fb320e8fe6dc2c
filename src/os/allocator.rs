//! What happens when the system has no memory left, and how memory is aligned.

use std::alloc::{GlobalAlloc, Layout, System};

/// The system's allocator, except that a failure anywhere ends in an error message and exit 2
/// rather than an abort.
pub struct Allocator;

#[inline]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        out_of_memory();
    }
    memory
}

#[cold]
fn out_of_memory() -> ! {
    let _ = rustix::io::write(
        std::io::stderr(),
        b"error: out of memory; a lower --memory or --threads needs less\n",
    );
    super::temp_path::sweep();
    signal_hook::low_level::exit(2)
}

/// What `malloc` gives anyway. Before 2.38, glibc cannot use a block of any greater alignment again
/// for a like request, so each of a thousand decompressors would leave its tables behind. Such
/// blocks are cut from plain ones instead, with the plain one's address just before them.
const PLAIN_ALIGNMENT: usize = 16;

fn padded(layout: Layout) -> Layout {
    Layout::from_size_align(layout.size() + layout.align(), PLAIN_ALIGNMENT)
        .unwrap_or_else(|_| out_of_memory())
}

/// # Safety
///
/// `plain` is a new block of `padded(layout)`, for a layout beyond `PLAIN_ALIGNMENT`.
unsafe fn cut_from(plain: *mut u8, layout: Layout) -> *mut u8 {
    // SAFETY: the step is at least `PLAIN_ALIGNMENT`, which holds an address, and at most the
    // padding.
    unsafe {
        let memory = plain.add(layout.align() - plain.addr() % layout.align());
        memory.cast::<*mut u8>().sub(1).write(plain);
        memory
    }
}

// SAFETY: every block is the system's, and goes back to it with the address and the layout that it
// came with. A layout's alignment tells whether it was padded.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match layout.align() {
            ..=PLAIN_ALIGNMENT => granted(unsafe { System.alloc(layout) }),
            _ => unsafe { cut_from(granted(System.alloc(padded(layout))), layout) },
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        match layout.align() {
            ..=PLAIN_ALIGNMENT => granted(unsafe { System.alloc_zeroed(layout) }),
            _ => unsafe { cut_from(granted(System.alloc_zeroed(padded(layout))), layout) },
        }
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match layout.align() {
            ..=PLAIN_ALIGNMENT => granted(unsafe { System.realloc(memory, layout, size) }),
            align => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, align));
                moved.copy_from_nonoverlapping(memory, size.min(layout.size()));
                self.dealloc(memory, layout);
                moved
            },
        }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        match layout.align() {
            ..=PLAIN_ALIGNMENT => unsafe { System.dealloc(memory, layout) },
            _ => unsafe { System.dealloc(memory.cast::<*mut u8>().sub(1).read(), padded(layout)) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_keeps_its_alignment_and_its_bytes_as_it_grows() {
        for align in [8, 16, 32, 64, 4096] {
            let layout = |size| Layout::from_size_align(size, align).unwrap();
            // SAFETY: each block is used within its size, and given back with its layout.
            unsafe {
                let small = Allocator.alloc_zeroed(layout(100));
                small.add(99).write(7);
                let large = Allocator.realloc(small, layout(100), 50_000);
                assert_eq!([small.addr() % align, large.addr() % align], [0, 0]);
                assert_eq!([large.read(), large.add(99).read()], [0, 7]);
                Allocator.dealloc(large, layout(50_000));
            }
        }
    }
}
