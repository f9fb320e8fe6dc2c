//! Which members of two collections are compared with each other, and in what order.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::{Collection, Member, Standing};
use crate::phrases::{counted, shown, some_of};

/// A name, and the member that each side has under it. At least one does.
pub struct Pair<'a> {
    pub name: &'a str,
    pub got: Option<&'a Member>,
    pub expected: Option<&'a Member>,
}

/// A pair for every name: first those of EXPECTED in its order, and then those that only GOT has.
pub fn by_name<'a>(got: &'a Collection, expected: &'a Collection) -> Vec<Pair<'a>> {
    let named = |member: &'a Member| (member.name.as_str(), member);
    let mut unpaired: HashMap<_, _> = got.members.iter().map(named).collect();
    let mut pairs = Vec::new();
    for (name, member) in expected.members.iter().map(named) {
        pairs.push(Pair {
            name,
            got: unpaired.remove(name),
            expected: Some(member),
        });
    }
    for (name, member) in got.members.iter().map(named) {
        if unpaired.contains_key(name) {
            pairs.push(Pair {
                name,
                got: Some(member),
                expected: None,
            });
        }
    }
    pairs
}

/// Drops, with a note, the members that one side has and the other cannot be expected to. So a whole
/// model matches the file of its weights, and a table matches the arrays that were saved from it.
pub fn drop_lone_extras(engine: &Engine, [got, expected]: [&Collection; 2], pairs: &mut Vec<Pair>) {
    // Both sides have a setting that is a single value on one, such as `null`, and an object on the other.
    let lone = pairs.iter().filter(|it| it.got.xor(it.expected).is_some());
    let objects = lone.flat_map(|&Pair { name, got, .. }| {
        let ends = name.match_indices('.');
        ends.map(move |(end, _)| (&name[..end], got.is_some()))
    });
    let objects: HashSet<(&str, bool)> = objects.collect();
    let mut drop_lone = |standing: Standing, what: &str| {
        let is_lone = |pair: &Pair| {
            let only = pair.got.xor(pair.expected);
            only.is_some_and(|it| it.standing == standing)
                && !objects.contains(&(pair.name, pair.got.is_none()))
        };
        if pairs.iter().any(is_lone) && !pairs.iter().all(is_lone) {
            let dropped = pairs.extract_if(.., |pair| is_lone(pair));
            let names = some_of(Vec::from_iter(dropped.map(|pair| pair.name)));
            engine.note(format!("{what}, and on one side only: {names}"));
        }
    };
    drop_lone(Standing::Incidental, "not among the model's weights");
    if !(got.lists_text && expected.lists_text) {
        drop_lone(Standing::Text, "text");
    }
}

/// Puts the pairs in the order of a file with a name on each line. Those that it leaves out follow,
/// so none is lost. A name that is repeated counts where it first stands.
pub fn sort_as_listed(engine: &Engine, pairs: &mut [Pair], path: &Path) -> Result<()> {
    let subject = format!("--order {}", shown(&path.to_string_lossy()));
    let text = std::fs::read_to_string(path).about(&subject)?;
    let names: HashSet<_> = pairs.iter().map(|pair| pair.name).collect();
    let (mut ranks, mut unknown) = (HashMap::new(), Vec::new());
    for (rank, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        match names.get(line).or(names.get(line.trim())) {
            Some(&name) => _ = ranks.entry(name).or_insert(rank),
            None if line.trim().is_empty() => {}
            None => unknown.push(line),
        }
    }
    if ranks.is_empty() {
        let example = shown(pairs.first().map_or("", |pair| pair.name));
        fail!("{subject} names no member; write a name on each line, such as {example}");
    }
    pairs.sort_by_key(|pair| ranks.get(pair.name).copied().unwrap_or(usize::MAX));
    if let Some(first) = unknown.first() {
        engine.note(format!(
            "{subject}: nothing is compared under {}, such as '{}'",
            counted(unknown.len(), "name"),
            shown(first)
        ));
    }
    if let Some(first) = pairs.get(ranks.len()) {
        engine.note(format!(
            "{subject} leaves out {}, such as '{}'; what it leaves out is compared last",
            counted(pairs.len() - ranks.len(), "member"),
            shown(first.name)
        ));
    }
    Ok(())
}
