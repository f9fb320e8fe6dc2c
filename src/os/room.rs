//! Finding out before any work whether an output can fit.

use std::fs::File;

use rustix::process::{Resource, getrlimit};

use super::linux;
use crate::error::{About, Result, fail};
use crate::phrases::size;

/// Below this, asking for space costs more than it saves.
const WORTH_ALLOCATING: usize = 1 << 20;

/// Refuses at once if `file` cannot grow to `bytes`, and claims the space where the system can.
pub fn reserve(file: &File, bytes: usize) -> Result<()> {
    check_room(file, bytes)?;
    if bytes >= WORTH_ALLOCATING {
        linux::allocate(file, bytes as u64)
            .about(format_args!("cannot reserve {}", size(bytes)))?;
    }
    Ok(())
}

/// Refuses if `bytes` are beyond the disk of `file`, or the limit on a file's size.
pub fn check_room(file: &File, bytes: usize) -> Result<()> {
    check_size_limit(bytes)?;
    check_disk(file, bytes)
}

/// What `ulimit -n` says.
pub fn most_open_files() -> usize {
    getrlimit(Resource::Nofile)
        .current
        .map_or(usize::MAX, |it| it as usize)
}

/// Refuses if `bytes` are beyond `ulimit -f`.
pub fn check_size_limit(bytes: usize) -> Result<()> {
    if let Some(limit) = getrlimit(Resource::Fsize)
        .current
        .filter(|&limit| limit < bytes as u64)
    {
        fail!(
            Limit,
            "it needs {}, but the file size limit (ulimit -f) is {}",
            size(bytes),
            size(limit as usize)
        );
    }
    Ok(())
}

/// Refuses if the disk of `file` has fewer than `bytes` free.
pub(super) fn check_disk(file: &File, bytes: usize) -> Result<()> {
    // Some network and virtual file systems report no size at all.
    if let Some(disk) = rustix::fs::fstatvfs(file)
        .ok()
        .filter(|disk| disk.f_blocks > 0)
    {
        let free = (disk.f_bavail as usize).saturating_mul(disk.f_frsize as usize);
        if free < bytes {
            fail!(
                Limit,
                "no space left: it needs {}, but the disk has {} free",
                size(bytes),
                size(free)
            );
        }
    }
    Ok(())
}
