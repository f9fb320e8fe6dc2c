//! PNG: pictures read as tensors, and tensors drawn as pictures.

mod read;
mod write;

pub use self::read::read;
pub use self::write::picture_advice;
pub use self::write::write;

/// The bytes that begin every PNG.
pub const MAGIC: &[u8] = b"\x89PNG\r\n\x1a\n";
