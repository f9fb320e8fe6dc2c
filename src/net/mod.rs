//! Other machines: web servers, S3 and model hubs.
//!
//! An [`Address`] says where something lies, and only the command line or a path below one of its
//! addresses can make one. `client` sends one request, and `retry` says whether a failed one is
//! sent again. A [`RemoteObject`] is one version of what lies at an address: every answer is held to the
//! first. No message holds a query, a password or a server's own words, since any may be a secret.

mod address;
mod client;
mod hub;
mod multipart;
mod object;
mod retry;
mod s3;

pub use address::{Address, is_url};
pub use client::{WITHHELD, stall};
pub use multipart::Multipart;
pub use object::{Download, RemoteObject, WantedBytes};
pub use s3::ObjectKey;

/// Requests that are worth having under way at once. Each spends most of its time waiting, so this
/// does not depend on the number of cores.
pub const IN_FLIGHT: usize = 16;
