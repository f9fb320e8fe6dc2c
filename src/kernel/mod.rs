//! Loops over slices. No I/O.
//!
//! Moving data needs only an element's width. The kernels that know dtypes take dense, aligned
//! slices of bytes.

pub mod arithmetic;
#[cfg(feature = "blosc")]
pub mod blosc;
pub mod cast;
pub mod compact;
pub mod compare;
mod complex;
mod copy;
pub mod core;
pub mod extreme;
pub mod fold;
pub mod fourier;
pub mod gather;
pub mod keyed;
mod math;
pub mod matrix;
pub mod moments;
mod moves;
mod present;
pub mod product;
pub mod quantise;
pub mod random;
pub mod recurrence;
pub mod reducer;
pub mod reduction;
pub mod scan;
mod simd;
pub mod sort;
pub mod weighted;
pub mod words;

pub use copy::copy;
pub use moves::{normalize_bools, put, select, swap_bytes};
pub(crate) use simd::{dispatch, vectorized};
