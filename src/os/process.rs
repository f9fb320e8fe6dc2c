//! The process's own settings.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use rustix::process::{Resource, getrlimit, setrlimit};

/// Which file this is, under any name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

impl From<&Metadata> for FileId {
    fn from(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

pub fn prepare_process() {
    // SAFETY: ignoring a signal runs no code of ours. It turns a file size limit into an error from
    // `write`.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    // Many compressed inputs, or many spills, can be open at once.
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    let _ = setrlimit(Resource::Nofile, files);
}

/// Whether the parent asked for this signal to be ignored, as `nohup` does.
pub fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

pub fn is_writable(path: &std::path::Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}
