//! The process's own settings.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, getrlimit, setrlimit};

/// What identifies a file under any name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

impl FileId {
    /// The id of a file on another machine, which equals that of no local file.
    pub fn elsewhere(number: u64) -> Self {
        Self(u64::MAX, number)
    }

    /// The numbers of the file's device and inode.
    pub fn numbers(self) -> [u64; 2] {
        [self.0, self.1]
    }
}

impl From<&Metadata> for FileId {
    fn from(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

/// Makes a file size limit an error rather than a signal, and allows as many open files as may be.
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

/// Where large temporary files go. `/tmp` is often memory, which would defeat a spill.
pub fn default_temp_dir() -> PathBuf {
    let on_disk = Path::new("/var/tmp");
    if std::env::var_os("TMPDIR").is_none() && is_writable(on_disk) {
        on_disk.into()
    } else {
        std::env::temp_dir()
    }
}

/// Whether the user may write to a file, or create files in a folder.
pub fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}
