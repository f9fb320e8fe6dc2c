//! Names as options give them: an exact name if there is one, and otherwise a glob.

use crate::phrases::{did_you_mean, names_or_count};

/// Names that a pattern without a match is compared with, for a suggestion.
const MOST_CANDIDATES: usize = 4096;

/// Which of `names` the pattern stands for.
pub fn hits(pattern: &str, names: &[&str]) -> Vec<bool> {
    let glob = glob::Pattern::new(pattern)
        .ok()
        .filter(|_| !names.contains(&pattern));
    let is_hit = |name: &&str| {
        glob.as_ref()
            .map_or(*name == pattern, |it| it.matches(name))
    };
    names.iter().map(is_hit).collect()
}

/// What `owner` has instead, for the message about a pattern that matches nothing.
pub fn choice(pattern: &str, owner: &str, names: &[&str]) -> String {
    let advice = did_you_mean(pattern, names.iter().copied().take(MOST_CANDIDATES));
    format!("{owner} has {}", names_or_count(names.iter(), &advice))
}
