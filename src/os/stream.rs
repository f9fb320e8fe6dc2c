//! Pipes, terminals and the standard streams: files that are read or written in order.
//!
//! Their descriptors are shared with other processes, which may have made them non-blocking. That
//! setting is not ours to change, so a call that would block waits here instead.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, FromRawFd, IntoRawFd, RawFd};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, poll};

use super::FileId;
use super::links::{folder_of, link_chain};
use crate::error::error;

/// An unbuffered file whose calls always block.
pub struct OutputStream(File);

impl From<File> for OutputStream {
    fn from(file: File) -> Self {
        Self(file)
    }
}

impl OutputStream {
    /// Opens a device or a FIFO for writing. A path that names one of our own descriptors gives
    /// that very one, since a second opening would not share its position.
    pub fn open_output(path: &Path) -> io::Result<Self> {
        let Some(descriptor) = descriptor_named(path) else {
            return File::options().append(true).open(path).map(Self);
        };
        // SAFETY: the call fails for a number that is not open, and else gives a new descriptor
        // that nothing else owns.
        match unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) } {
            -1 => Err(io::Error::last_os_error()),
            new => Ok(Self(unsafe { File::from_raw_fd(new) })),
        }
    }

    /// The file itself, on which a call may fail rather than block.
    pub fn file(&self) -> &File {
        &self.0
    }

    fn when_ready(
        &self,
        event: PollFlags,
        mut call: impl FnMut(&File) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match call(&self.0) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&self.0, event)], None))?;
                }
                outcome => return outcome,
            }
        }
    }

    /// Under any name, such as `/dev/stdout`.
    fn is_standard_output(&self) -> bool {
        let id = |stream: &Self| stream.0.metadata().ok().as_ref().map(FileId::from);
        standard_output().is_ok_and(|output| id(&output) == id(self))
    }
}

impl Read for OutputStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::IN, |mut file| file.read(buffer))
    }
}

impl Write for OutputStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.when_ready(PollFlags::OUT, |mut file| file.write(bytes)) {
            Err(error)
                if error.kind() == io::ErrorKind::BrokenPipe
                    && !self.0.metadata()?.is_file()
                    && self.is_standard_output() =>
            {
                Err(error!(StdoutClosed, "the reader of the output went away").into())
            }
            outcome => outcome,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The descriptor that a path such as `/dev/stdout` or `/dev/fd/3` stands for, through any links.
pub fn descriptor_named(path: &Path) -> Option<RawFd> {
    link_chain(path).find_map(|path| {
        let number = path.file_name()?.to_str()?.parse().ok()?;
        let folder = folder_of(&path).canonicalize().ok()?;
        let is_folder = |known| std::fs::canonicalize(known).is_ok_and(|known| known == folder);
        ["/dev/fd", "/proc/self/fd"]
            .into_iter()
            .any(is_folder)
            .then_some(number)
    })
}

fn duplicate(descriptor: impl AsFd) -> io::Result<File> {
    Ok(descriptor.as_fd().try_clone_to_owned()?.into())
}

/// Standard input without the standard library's buffer.
pub fn standard_input() -> io::Result<File> {
    duplicate(io::stdin())
}

/// Standard output without the standard library's line buffer.
pub fn standard_output() -> io::Result<OutputStream> {
    duplicate(io::stdout()).map(OutputStream)
}

/// Standard error without the standard library's lock.
pub(super) fn standard_error() -> io::Result<OutputStream> {
    duplicate(io::stderr()).map(OutputStream)
}

/// Whether standard input is `/dev/null`, as it is in most CI jobs.
pub fn stdin_is_null() -> bool {
    let id = |metadata: io::Result<_>| metadata.ok().as_ref().map(FileId::from);
    let own = id(standard_input().and_then(|input| input.metadata()));
    own.is_some() && own == id(std::fs::metadata("/dev/null"))
}

/// Reports what closing `file` would: NFS and quotas may fail a write only then, and dropping a
/// `File` ignores that. Every close of a descriptor flushes, so a duplicate is closed and `file`
/// stays open.
pub fn confirm_writes(file: impl AsFd) -> io::Result<()> {
    // SAFETY: the descriptor was just made, and nothing else owns it.
    match unsafe { libc::close(duplicate(file)?.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
