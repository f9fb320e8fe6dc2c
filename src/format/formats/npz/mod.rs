//! NumPy's `.npz`: a zip archive of `.npy` files.

mod deflate;
mod read;
mod write;

pub use self::read::read;
pub use self::write::write;
