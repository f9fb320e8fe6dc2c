//! Where bytes come from: files here or elsewhere, pipes, gzip and zip, and whether they have changed.
//! Nothing here knows of arrays' formats.

pub mod bytes;
pub mod fields;
pub mod location;
pub mod names;
pub mod sighting;
pub mod unread;
pub mod watch;
pub mod zip;
