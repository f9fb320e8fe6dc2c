//! Picking the members of collections.

use std::cell::Cell;

use glob::Pattern;

use super::{Collection, Member};

/// `--key` and `--exclude`.
#[derive(Default)]
pub struct Filter {
    /// Each with whether it has matched in any collection yet.
    keys: Vec<(String, Cell<bool>)>,
    excluded: Vec<String>,
}

/// Which members an exact name, or else a glob, stands for.
fn matching(pattern: &str, members: &[Member]) -> Vec<bool> {
    let exact: Vec<_> = members
        .iter()
        .map(|member| member.name == pattern)
        .collect();
    match Pattern::new(pattern) {
        Ok(glob) if !exact.contains(&true) => members
            .iter()
            .map(|member| glob.matches(&member.name))
            .collect(),
        _ => exact,
    }
}

impl Filter {
    pub fn new(keys: Vec<String>, excluded: Vec<String>) -> Self {
        Self {
            keys: keys
                .into_iter()
                .map(|key| (key, Cell::new(false)))
                .collect(),
            excluded,
        }
    }

    pub(super) fn apply(&self, collection: &mut Collection) {
        let mut kept = vec![self.keys.is_empty(); collection.members.len()];
        for (key, used) in &self.keys {
            let hits = matching(key, &collection.members);
            used.set(used.get() || hits.contains(&true));
            kept.iter_mut()
                .zip(hits)
                .for_each(|(kept, hit)| *kept |= hit);
        }
        for pattern in &self.excluded {
            kept.iter_mut()
                .zip(matching(pattern, &collection.members))
                .for_each(|(kept, hit)| *kept &= !hit);
        }
        let mut kept = kept.into_iter();
        collection.members.retain(|_| kept.next() == Some(true));
    }

    pub(super) fn is_active(&self) -> bool {
        !self.keys.is_empty() || !self.excluded.is_empty()
    }

    pub(super) fn unmatched_key(&self) -> Option<&str> {
        self.keys
            .iter()
            .find(|(_, used)| !used.get())
            .map(|(key, _)| key.as_str())
    }
}
