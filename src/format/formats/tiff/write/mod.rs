//! Writing TIFF: a header, the strips or tiles of all pages end to end, and then the directories.
//!
//! The directories come last, so the file is a BigTIFF only if its offsets turn out to need that. Plain
//! strips have a known size, and so go to a pipe as they are computed.

mod description;
mod directory;
mod geo;
mod image;
mod pages;

pub use self::pages::write;
