//! The files that are mapped. A mapping outlives the stage that made it, since its pages are dear
//! to fault in again, and gives way when another needs its share of the allowance.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::budget::{Lease, Pool};
use super::executor::lock;
use crate::os::{FileId, Mapping};

/// Mappings that are remembered.
const MOST_KEPT: usize = 16;

/// A range of a file that is mapped, with its share of the allowance for mappings.
pub struct Mapped {
    file: FileId,
    bytes: Range<usize>,
    pub mapping: Mapping,
    _lease: Lease,
}

/// The mappings that are remembered, from the oldest to the latest.
#[derive(Default)]
pub struct Mappings(Mutex<Vec<Arc<Mapped>>>);

impl Mappings {
    /// The mapping of a range of a file, made by `map` unless it is remembered. `None` if the
    /// allowance has no room, or `map` fails.
    pub fn get(
        &self,
        allowance: &Pool,
        (file, bytes): (FileId, Range<usize>),
        map: impl FnOnce() -> Option<Mapping>,
    ) -> Option<Arc<Mapped>> {
        let mut kept = lock(&self.0);
        if let Some(known) = kept.iter().find(|it| it.file == file && it.bytes == bytes) {
            return Some(known.clone());
        }
        let lease = allowance.lease(bytes.len()).or_else(|| {
            kept.retain(|mapped| Arc::strong_count(mapped) > 1);
            allowance.lease(bytes.len())
        })?;
        let mapped = Arc::new(Mapped {
            file,
            bytes,
            mapping: map()?,
            _lease: lease,
        });
        if kept.len() == MOST_KEPT {
            kept.remove(0);
        }
        kept.push(mapped.clone());
        Some(mapped)
    }
}
