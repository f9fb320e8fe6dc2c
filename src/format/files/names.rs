//! What the name of a file says.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::dtype::DType;
use crate::os;
use crate::phrases::{redacted, shown};

/// Whether the file's name ends in `.EXTENSION`, in any letter case. `extension` may have several
/// parts.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    let parts = name.split_at(name.len().saturating_sub(extension.len()));
    matches!(parts, ([_, .., b'.'], end) if end.eq_ignore_ascii_case(extension.as_bytes()))
}

/// The name of what a `.gz` holds. Any other path stays.
pub fn without_gz(path: &Path) -> &Path {
    let bytes = path.as_os_str().as_bytes();
    match has_extension(path, "gz") {
        true => Path::new(OsStr::from_bytes(&bytes[..bytes.len() - ".gz".len()])),
        false => path,
    }
}

/// The dtype of a dump that has one as its extension, behind any `.gz`, such as `logits.f32` or `mask.uint8`.
pub fn dtype_in_name(path: &Path) -> Option<DType> {
    let extension = without_gz(path).extension()?.to_str()?.to_lowercase();
    match extension.as_str() {
        // An option refuses this name, which is int64 to NumPy. A file's name counts bits.
        "i8" => Some(DType::I8),
        name => name.replace("fp", "f").parse().ok(),
    }
}

/// A path as messages give it.
pub fn label(path: &Path) -> String {
    match path == Path::new("-") {
        true => "standard input".into(),
        false => shown(&redacted(&path.to_string_lossy())).into_owned(),
    }
}

/// Whether a file is no part of its folder: output that is still being written, or a side file of
/// macOS.
pub fn is_passed_over(file_name: &str) -> bool {
    [os::TEMP_PREFIX, "._"]
        .iter()
        .any(|prefix| file_name.starts_with(prefix))
}

/// Whether each part of a member's name, between its slashes, can be the name of a file.
pub fn is_plain_path(relative: &str) -> bool {
    let is_unsafe = |part: &str| {
        matches!(part, "" | "." | "..") || is_passed_over(part) || part.contains(char::is_control)
    };
    !relative.split('/').any(is_unsafe)
}
