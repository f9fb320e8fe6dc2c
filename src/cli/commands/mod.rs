//! The table of commands. A new one needs an entry in one of these files, and nothing else under `cli/`.

mod compute;
mod create;
mod inspect;
mod join;
mod select;
mod shape;
mod tooling;

use anyhow::bail;

use super::command::Command;

pub fn all() -> Vec<Command> {
    let groups = [
        ("Select and change", select::commands()),
        ("Rearrange", shape::commands()),
        ("Join and split", join::commands()),
        ("Scan and reduce", compute::totals()),
        ("Compute", compute::elementwise()),
        ("Create", create::commands()),
        ("Look and compare", inspect::commands()),
        ("Set up", tooling::commands()),
    ];
    let mut all = Vec::new();
    for (group, commands) in groups {
        all.extend(commands.into_iter().map(|mut command| {
            command.group = group;
            command
        }));
    }
    all
}

/// What NumPy, PyTorch and the shell call things, and what to write here.
const ELSEWHERE: &[(&[&str], &str)] = &[
    (&["take", "index_select", "embedding"], "gather"),
    (&["take_along_axis", "take_along_dim"], "gather --along"),
    (&["astype", "to", "type"], "cast"),
    (&["cat", "concatenate", "hstack", "vstack", "append"], "concat"),
    (&["expand", "broadcast_to"], "broadcast"),
    (&["expand_dims"], "unsqueeze"),
    (&["view"], "reshape"),
    (&["flatten", "ravel"], "reshape -1"),
    (&["T", "t"], "transpose"),
    (&["swapaxes", "moveaxis", "movedim", "permute_dims"], "permute"),
    (&["chunk", "array_split", "unbind", "unstack"], "split"),
    (&["repeat_interleave"], "repeat"),
    (&["unfold", "sliding_window_view"], "windows"),
    (&["reverse", "flipud", "fliplr"], "flip"),
    (&["narrow", "index", "select", "head", "tail"], "slice"),
    (&["clamp"], "clip"),
    (&["argwhere"], "nonzero"),
    (&["subtract"], "sub"),
    (&["multiply"], "mul"),
    (&["divide", "true_divide"], "div"),
    (&["negative"], "neg"),
    (&["absolute"], "abs"),
    (&["equal"], "eq"),
    (&["not_equal"], "ne"),
    (&["less"], "lt"),
    (&["less_equal"], "le"),
    (&["greater"], "gt"),
    (&["greater_equal"], "ge"),
    (&["amin"], "min"),
    (&["amax"], "max"),
    (&["rand"], "random"),
    (&["randn", "normal"], "random --normal"),
    (&["range", "linspace"], "arange"),
    (&["allclose", "array_equal", "assert_close", "compare", "cmp"], "diff"),
    (&["describe", "summary"], "stats"),
    (&["show", "dump"], "print"),
    (&["ls", "list", "keys", "dtype"], "info"),
    (&["hist", "histogram"], "plot --hist"),
    (&["imshow"], "plot"),
    (&["save", "load", "copy", "cp", "contiguous"], "convert"),
];

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distances = candidates.map(|candidate| {
        let is_abbreviation = word.len() >= 3 && candidate.starts_with(word);
        (if is_abbreviation { 1 } else { strsim::damerau_levenshtein(word, candidate) }, candidate)
    });
    distances
        .filter(|&(distance, _)| distance <= word.len().div_ceil(4).min(2))
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

pub fn find<'a>(commands: &'a [Command], name: &str) -> anyhow::Result<&'a Command> {
    if let Some(command) = commands.iter().find(|command| command.name == name) {
        return Ok(command);
    }
    let known = ELSEWHERE.iter().find(|(names, _)| names.contains(&name)).map(|(_, ours)| *ours);
    match known.or_else(|| closest(&name.to_lowercase().replace('_', "-"), commands.iter().map(|command| command.name)))
    {
        Some(ours) => bail!("unknown command '{name}'; did you mean '{ours}'?"),
        None if std::path::Path::new(name).exists() => {
            bail!("'{name}' is no command; to look at it, run 'tensor print {name}'")
        }
        None => bail!("unknown command '{name}'; 'tensor -h' lists them all"),
    }
}
