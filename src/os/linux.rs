//! What only Linux offers. Everywhere else each function does nothing, and its caller takes a
//! portable path.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use memmap2::MmapMut;

/// The bytes of a huge page on x86-64, and on Arm with pages of 4 KiB.
pub const HUGE_PAGE: usize = 2 << 20;

/// Runs the first block on Linux, and gives the fallback elsewhere.
macro_rules! on_linux {
    ($block:block else $fallback:expr; uses $($argument:ident),*) => {{
        #[cfg(target_os = "linux")]
        if !super::portable() {
            return $block;
        }
        $(let _ = &$argument;)*
        $fallback
    }};
}

/// A file without a name, which vanishes however the process ends unless `name_file` is called.
pub fn unnamed_file(folder: &Path, mode: u32) -> Option<File> {
    on_linux!({
        use rustix::fs::{Mode, OFlags};
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(mode)).ok()?);
        // Naming it later needs /proc.
        descriptor_path(&file).symlink_metadata().is_ok().then_some(file)
    } else None; uses folder, mode)
}

/// Gives a file from [`unnamed_file`] a name. Fails if that is taken.
pub fn name_file(file: &File, path: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD};
    Ok(rustix::fs::linkat(
        CWD,
        descriptor_path(file),
        CWD,
        path,
        AtFlags::SYMLINK_FOLLOW,
    )?)
}

/// Swaps two names at one instant, if the file system can.
pub fn exchange(a: &Path, b: &Path) -> bool {
    on_linux!({
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE).is_ok()
    } else false; uses a, b)
}

/// Whether this machine's clock sets the times of the files at a path, and not a server's.
pub fn shares_our_clock(path: &Path) -> bool {
    on_linux!({
        // ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS.
        const LOCAL: [u32; 7] = [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0x2fc1_2fc1, 0xf2f5_2010];
        rustix::fs::statfs(path).is_ok_and(|found| LOCAL.contains(&(found.f_type as u32)))
    } else false; uses path)
}

fn descriptor_path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)).into()
}

/// Claims disk space up front, which finds a full disk early and saves about a fifth of the time of
/// writing.
pub fn allocate(file: &File, bytes: u64) -> io::Result<()> {
    on_linux!({
        use rustix::io::Errno;
        match rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, bytes) {
            Err(error @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(error.into()),
            _ => Ok(()),
        }
    } else Ok(()); uses file, bytes)
}

/// The path and length of the regular file that standard output is redirected to.
pub fn stdout_file() -> Option<(PathBuf, u64)> {
    on_linux!({
        let link = Path::new("/proc/self/fd/1");
        let file = link.metadata().ok().filter(|file| file.is_file())?;
        Some((link.read_link().ok()?, file.len()))
    } else None; uses)
}

/// Asks for a pipe's buffer to be 1 MiB, which means fewer switches between the two ends.
pub fn grow_pipe(file: &File) {
    on_linux!({
        let _ = rustix::pipe::fcntl_setpipe_size(file, 1 << 20);
    } else (); uses file)
}

/// Fills `buffer` if that needs no wait for the disk. `None` means that the system cannot tell.
pub fn read_if_cached(file: &File, buffer: &mut [u8], offset: usize) -> Option<bool> {
    on_linux!({
        use rustix::io::{Errno, ReadWriteFlags, preadv2};
        let wanted = buffer.len();
        match preadv2(file, &mut [io::IoSliceMut::new(buffer)], offset as u64, ReadWriteFlags::NOWAIT) {
            Ok(read) => Some(read == wanted),
            Err(error) => (error == Errno::AGAIN).then_some(false),
        }
    } else None; uses file, buffer, offset)
}

/// How many page faults this thread has had.
pub fn page_faults() -> Option<libc::c_long> {
    on_linux!({
        // SAFETY: `getrusage` only fills in the structure, for which zeros are valid.
        let (status, usage) = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            (libc::getrusage(libc::RUSAGE_THREAD, &mut usage), usage)
        };
        (status == 0).then_some(usage.ru_minflt + usage.ru_majflt)
    } else None; uses)
}

/// Asks the disk for a range now, so that many scattered reads wait once rather than each in turn.
pub fn read_ahead(file: &File, offset: usize, bytes: usize) {
    on_linux!({
        let bytes = std::num::NonZeroU64::new(bytes as u64);
        let _ = rustix::fs::fadvise(file, offset as u64, bytes, rustix::fs::Advice::WillNeed);
    } else (); uses file, offset, bytes)
}

/// Asks for huge pages under a large buffer, which then faults in, and misses the TLB, far less.
pub fn prefer_huge_pages(buffer: &mut Vec<u8>) {
    on_linux!({
        let (start, bytes) = (buffer.as_mut_ptr(), buffer.capacity());
        let skipped = start.align_offset(HUGE_PAGE);
        if let Some(rest) = bytes.checked_sub(skipped).filter(|&rest| rest >= HUGE_PAGE) {
            // SAFETY: the range lies within the vector's allocation, and this advice never changes
            // contents.
            let _ = unsafe {
                rustix::mm::madvise(start.add(skipped).cast(), rest - rest % HUGE_PAGE, rustix::mm::Advice::LinuxHugepage)
            };
        }
    } else (); uses buffer)
}

/// A new mapping, and the offset in it of that many huge pages. `None` if the system gives small
/// ones.
pub fn huge_pages(pages: usize) -> Option<(MmapMut, usize)> {
    on_linux!({
        let mut mapping = MmapMut::map_anon((pages + 1) * HUGE_PAGE).ok()?;
        let start = mapping.as_ptr().align_offset(HUGE_PAGE);
        mapping.advise_range(memmap2::Advice::HugePage, start, pages * HUGE_PAGE).ok()?;
        // Touching the start of a huge page brings in its middle too.
        *std::hint::black_box(&mut mapping[start]) = 0;
        let (middle, mut resident) = (mapping[start + HUGE_PAGE / 2..].as_mut_ptr(), 0);
        // SAFETY: the call only reports on one page of the mapping, in the one byte that it is
        // given.
        let status = unsafe { libc::mincore(middle.cast(), 1, &mut resident) };
        (status == 0 && resident & 1 == 1).then_some((mapping, start))
    } else None; uses pages)
}

/// Has a pipe refer to the pages of `bytes`, which must never change again, and says how many bytes
/// it took. An error is left for an ordinary write of the rest to meet.
pub fn splice_pages(pipe: &File, bytes: &[u8]) -> usize {
    on_linux!({
        use rustix::fs::{OFlags, fcntl_getfl};
        use rustix::pipe::{IoSliceRaw, SpliceFlags, vmsplice};
        let (mut done, writes) = (0, fcntl_getfl(pipe).is_ok_and(|flags| flags.intersects(OFlags::WRONLY | OFlags::RDWR)));
        while writes && done < bytes.len() {
            // SAFETY: the descriptor is open for writing, so the call only reads the slice.
            match unsafe { vmsplice(pipe, &[IoSliceRaw::from_slice(&bytes[done..])], SpliceFlags::empty()) } {
                Ok(taken @ 1..) => done += taken,
                _ => break,
            }
        }
        done
    } else 0; uses pipe, bytes)
}
