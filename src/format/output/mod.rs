//! What the writer of a format is given: the members to write, and a place for their bytes that appears
//! whole or not at all.

pub mod batch;
pub mod chunk_options;
pub mod chunked;
pub mod destination;
pub mod file_set;
mod gzip;
pub mod outgoing;
pub mod payload;
pub mod sink;
