//! The narrowest slice, such as `[3, :, :]`, that holds every mismatch.

use crate::layout::{count, unravel};

/// For each axis longer than 1, the index that all mismatches share, if they do. The order in which
/// they are added does not matter, nor does adding one twice.
#[derive(Debug, Clone, Default)]
pub struct SharedSlice {
    /// `None` until there is a mismatch.
    indices: Option<Vec<Option<usize>>>,
}

impl SharedSlice {
    /// Adds a run of row-major positions from `start`, in which `total` marks are 1 and the rest 0.
    pub fn add(&mut self, shape: &[usize], start: usize, marks: &[u64], total: usize) {
        let indices = self.indices.get_or_insert_with(|| {
            let first = start + marks.iter().position(|&mark| mark != 0).unwrap_or(0);
            let index = unravel(first, shape);
            let axes = index.iter().zip(shape);
            axes.map(|(&at, &len)| (len > 1).then_some(at)).collect()
        });
        for (axis, shared) in indices.iter_mut().enumerate() {
            shared.take_if(|index| {
                let stride = count(&shape[axis + 1..]);
                let period = stride * shape[axis];
                let first_run = start / period * period + *index * stride;
                let within = |at: usize| at.saturating_sub(start).min(marks.len());
                let runs = (first_run..start + marks.len()).step_by(period);
                let inside = runs.flat_map(|run| &marks[within(run)..within(run + stride)]);
                inside.sum::<u64>() != total as u64
            });
        }
    }

    /// Adds the mismatches that `other` has seen, in a tensor of the same shape.
    pub fn merge(&mut self, other: &Self) {
        let Some(theirs) = &other.indices else { return };
        let ours = self.indices.get_or_insert_with(|| theirs.clone());
        for (ours, theirs) in ours.iter_mut().zip(theirs) {
            *ours = ours.filter(|index| Some(*index) == *theirs);
        }
    }

    /// Whether the mismatches so far share no index, so that further ones can change nothing.
    pub fn is_everything(&self) -> bool {
        self.indices.is_some() && self.indices().is_none()
    }

    /// The index on each axis, unless the slice is the whole tensor.
    pub fn indices(&self) -> Option<&[Option<usize>]> {
        let indices = self.indices.as_deref();
        indices.filter(|indices| indices.iter().any(Option::is_some))
    }
}
