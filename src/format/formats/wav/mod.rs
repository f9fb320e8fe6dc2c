//! WAV: a RIFF file whose chunk `fmt ` describes the frames that its chunk `data` holds.
//!
//! A sound is `[samples]` or `[samples, channels]`, in the dtypes of `scipy.io.wavfile`. RF64 is the same
//! with sizes of 64 bits, in a chunk `ds64`.

mod read;
mod write;

pub use self::read::{read, signature};
pub use self::write::write;

/// The codes of integer samples, of floats, and of a format that is named further on in its chunk.
const PCM: u16 = 1;
const IEEE_FLOAT: u16 = 3;
const EXTENSIBLE: u16 = 0xfffe;
/// What stands for a size that RF64 gives elsewhere, or that a writer to a pipe did not know.
const UNKNOWN_SIZE: u32 = u32::MAX;
