//! What chunked formats do to the bytes of a chunk: compressors, filters and checksums.
//!
//! Each format has its own names for these, and turns them into a list of [`Codec`]s.

mod bitshuffle;
mod decode;
mod deflate;
mod encode;
mod jpeg;
mod numeric;

pub use self::bitshuffle::{Bitshuffle, BlockCompressor};
pub use self::decode::{Codec, FLETCHER32, decode, describe, unpack_samples, unshuffle, work};
pub use self::encode::{Compression, Compressor, is_shuffled, shuffle};
pub use self::jpeg::{JpegSegments, jpeg_decoder};
pub use self::numeric::FixedScale;
use crate::error::{Error, error};

/// For a codec that this build was made without.
#[cfg_attr(all(feature = "blosc", feature = "zstd"), expect(dead_code))]
fn needs_feature(name: &str) -> Error {
    error!(
        Unsupported,
        "this tensor was built without {name}; build it with '--features {name}'"
    )
}
