//! What a file or folder hands on to the one that replaces it: owner, permissions, and extended
//! attributes, which on Linux include the ACL.
//!
//! Whatever the user may not set, or the file system does not have, is let go. Any other failure is
//! an error.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use xattr::FileExt;

/// A new file may get these from its folder, though the old one had none.
const ACLS: [&str; 2] = ["system.posix_acl_access", "system.posix_acl_default"];

/// `None` if the system does not allow it, or has no such thing.
pub(super) fn if_allowed<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    let is_refusal = |error: &io::Error| {
        error.raw_os_error() == Some(libc::ENOTSUP)
            || matches!(
                error.kind(),
                // An owner that a user namespace does not map is an invalid input.
                ErrorKind::PermissionDenied | ErrorKind::Unsupported | ErrorKind::InvalidInput
            )
    };
    match outcome {
        Err(error) if is_refusal(&error) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Makes `new` look like what is at `path`, which `old` describes.
pub(super) fn inherit(new: &File, path: &Path, old: &Metadata) -> io::Result<()> {
    if if_allowed(fchown(new, Some(old.uid()), Some(old.gid())))?.is_none() {
        if_allowed(fchown(new, None, Some(old.gid())))?;
    }
    for name in if_allowed(new.list_xattr())?.into_iter().flatten() {
        if ACLS.iter().any(|acl| name == *acl) {
            if_allowed(new.remove_xattr(name))?;
        }
    }
    for name in if_allowed(xattr::list(path))?.into_iter().flatten() {
        if let Some(value) = if_allowed(xattr::get(path, &name))?.flatten() {
            if_allowed(new.set_xattr(name, &value))?;
        }
    }
    if_allowed(new.set_permissions(old.permissions())).map(drop)
}
