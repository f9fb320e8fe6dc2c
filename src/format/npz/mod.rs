//! NumPy's `.npz`: a zip archive of `.npy` files.

mod deflate;
mod read;
mod write;

pub(super) use self::read::read;
pub(super) use self::write::write;
