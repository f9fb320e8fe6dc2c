//! NIfTI 1 and 2: a header of fixed size, and then voxels with the first axis fastest.

mod header;
mod placing;
mod read;
mod write;

pub use self::header::ATTRIBUTES;
pub use self::read::{read, read_pair, signature};
pub use self::write::write;
