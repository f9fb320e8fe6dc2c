//! Mapped files that survive shrinking.
//!
//! Touching a mapped page beyond the end of a file raises SIGBUS. The handler here puts zeros in
//! the page's place and marks the mapping, so that the access finishes and its result is thrown
//! away as an ordinary error.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};

use super::linux::{self, HUGE_PAGE};

/// A shared mapping of a range of a file, whose bytes are only lent, so that a loss can be
/// reported.
pub struct Mapping {
    map: MmapRaw,
    torn: AtomicBool,
}

thread_local! {
    /// The mapping that this thread is touching.
    static TOUCHING: Cell<*const Mapping> = const { Cell::new(ptr::null()) };
}

static PAGE: AtomicUsize = AtomicUsize::new(0);

impl Mapping {
    /// Maps a range of a file for reading. No page is read yet.
    pub fn new(file: &File, bytes: Range<usize>) -> io::Result<Self> {
        Ok(Self::guarded(options(bytes).map_raw_read_only(file)?))
    }

    fn guarded(map: MmapRaw) -> Self {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| {
            // SAFETY: `sysconf` only reports. A zeroed `sigaction` is valid, and the handler has the
            // signature that SA_SIGINFO asks for.
            unsafe {
                PAGE.store(libc::sysconf(libc::_SC_PAGESIZE) as usize, SeqCst);
                let mut action: libc::sigaction = std::mem::zeroed();
                action.sa_sigaction = on_bus_error as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO;
                libc::sigaction(libc::SIGBUS, &action, ptr::null_mut());
            }
        });
        Self {
            map,
            torn: AtomicBool::new(false),
        }
    }

    fn touch(&self, access: impl FnOnce()) -> bool {
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                TOUCHING.set(ptr::null());
            }
        }
        TOUCHING.set(self);
        let _leave = Leave;
        std::sync::atomic::compiler_fence(SeqCst);
        access();
        std::sync::atomic::fence(SeqCst);
        !self.torn.load(SeqCst)
    }

    /// Lends the bytes. False means that part of the file was gone, and `read` saw zeros there.
    #[must_use]
    pub fn read(&self, read: impl FnOnce(&[u8])) -> bool {
        // SAFETY: the mapping lives as long as `self`. Another process may change the bytes
        // meanwhile, but they are only ever copied, never used as an index or a length.
        self.touch(|| {
            read(unsafe { std::slice::from_raw_parts(self.map.as_ptr(), self.map.len()) })
        })
    }

    /// Gives back the pages of a range, which come in again when they are next read.
    pub fn release(&self, bytes: Range<usize>) {
        let len = bytes.end.min(self.map.len()).saturating_sub(bytes.start);
        if len > 0 {
            // SAFETY: the mapping is a shared one of a file, so its bytes stay what they were.
            let _ = unsafe {
                self.map
                    .unchecked_advise_range(UncheckedAdvice::DontNeed, bytes.start, len)
            };
        }
    }

    /// Whether one fault maps all of the huge page that begins at an offset. Any page of it that is
    /// not cached is read from the disk.
    pub fn has_huge_page_at(&self, offset: usize) -> bool {
        let touch = |at: usize| self.read(|bytes| _ = std::hint::black_box(bytes[at]));
        let (is_whole, before) = (touch(offset), linux::page_faults());
        // Small pages are mapped a few dozen at a time.
        let is_whole = is_whole && touch(offset + HUGE_PAGE / 2);
        let is_huge = is_whole && before.is_some() && linux::page_faults() == before;
        self.release(offset..offset + HUGE_PAGE);
        is_huge
    }

    /// Lends a range of a file for writing. False means that part of it was gone, or found no room
    /// on the disk.
    pub fn patch(
        file: &File,
        bytes: Range<usize>,
        write: impl FnOnce(&mut [u8]),
    ) -> io::Result<bool> {
        let mapping = Self::guarded(options(bytes).map_raw(file)?);
        let (start, len) = (mapping.map.as_mut_ptr(), mapping.map.len());
        // SAFETY: this mapping is ours alone and outlives the call; as in `read`, the bytes are
        // only data.
        Ok(mapping.touch(|| write(unsafe { std::slice::from_raw_parts_mut(start, len) })))
    }
}

fn options(bytes: Range<usize>) -> MmapOptions {
    let mut options = MmapOptions::new();
    options.offset(bytes.start as u64).len(bytes.len());
    options
}

extern "C" fn on_bus_error(
    signal: libc::c_int,
    info: *mut libc::siginfo_t,
    _context: *mut libc::c_void,
) {
    // SAFETY: the kernel passes a valid `info`. `TOUCHING` is null or points at a mapping that this
    // thread has borrowed. The page that is replaced belongs to that mapping, and both calls are
    // plain system calls.
    unsafe {
        let address = (*info).si_addr() as usize;
        if let Some(mapping) = TOUCHING.get().as_ref()
            && address.wrapping_sub(mapping.map.as_ptr() as usize) < mapping.map.len()
        {
            mapping.torn.store(true, SeqCst);
            let page = PAGE.load(SeqCst);
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
            // The rest of the mapping goes with it, or each later page would fault in turn.
            let start = address - address % page;
            let bytes = mapping.map.as_ptr() as usize + mapping.map.len() - start;
            if libc::mmap(
                start as *mut _,
                bytes,
                libc::PROT_READ | libc::PROT_WRITE,
                flags,
                -1,
                0,
            ) != libc::MAP_FAILED
            {
                return;
            }
        }
        libc::signal(signal, libc::SIG_DFL);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_shrinks_is_reported_and_raises_no_signal() {
        let file = tempfile::tempfile().unwrap();
        file.set_len(1 << 20).unwrap();
        let mapping = Mapping::new(&file, 10..1 << 20).unwrap();
        let touch = |bytes: &[u8]| assert!(bytes.iter().all(|&byte| byte == 0));
        assert!(mapping.read(touch));
        file.set_len(100).unwrap();
        assert!(!mapping.read(touch));
    }
}
