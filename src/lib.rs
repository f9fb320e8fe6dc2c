//! The `tensor` command. The command line is the product: this library exists so that the binary
//! and the fuzz targets can share one body of code, and it offers no stable interface.
//!
//! Imports point down this list. See `docs/architecture.md`.

#![deny(unsafe_code)]

#[cfg(not(all(unix, target_pointer_width = "64", target_endian = "little")))]
compile_error!("tensor needs a 64-bit, little-endian Unix");

mod cli;

mod lang;
mod report;

mod format;

mod labels;

mod ops;

mod exec;
mod plan;

mod graph;

mod storage;

mod net;

mod engine;

#[allow(unsafe_code)]
mod kernel;

#[allow(unsafe_code)]
mod os;

mod layout;

mod dtype;

mod error;
mod phrases;

#[cfg(fuzzing)]
pub mod fuzz;

#[doc(hidden)]
pub use {cli::main, os::Allocator};
