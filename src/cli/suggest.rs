//! What a user probably meant.

use std::path::Path;

use anyhow::bail;

use super::command::Command;
use crate::lang;
use crate::phrases::closest;

/// What NumPy, PyTorch and the shell call things, and what to write here.
const ELSEWHERE: &[(&[&str], &str)] = &[
    (&["take", "index_select", "embedding"], "gather"),
    (&["take_along_axis", "take_along_dim"], "gather --along"),
    (&["astype", "to", "type"], "cast"),
    (
        &["cat", "concatenate", "hstack", "vstack", "append"],
        "concat",
    ),
    (&["expand", "broadcast_to"], "broadcast"),
    (&["expand_dims"], "unsqueeze"),
    (&["view"], "reshape"),
    (&["flatten", "ravel"], "reshape -1"),
    (&["T", "t"], "transpose"),
    (
        &["swapaxes", "moveaxis", "movedim", "permute_dims"],
        "permute",
    ),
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
    (
        &["allclose", "array_equal", "assert_close", "compare", "cmp"],
        "diff",
    ),
    (&["describe", "summary"], "stats"),
    (&["show", "dump"], "print"),
    (&["ls", "list", "keys", "dtype"], "info"),
    (&["hist", "histogram"], "plot --hist"),
    (&["imshow"], "plot"),
    (&["version"], "--version"),
    (&["save", "load", "copy", "cp", "contiguous"], "convert"),
];

/// What they have and `tensor` has not. The closest name, such as `cumsum` for `cummin`, would be
/// bad advice.
const ABSENT: &[&str] = &["and", "or", "not", "cummax", "cummin"];

/// What they call options, and what to write here where the command has it.
const OPTIONS_ELSEWHERE: &[(&[&str], &str)] = &[
    (&["dim", "dims", "axes"], "axis"),
    (&["correction", "unbiased", "sample"], "ddof"),
    (&["decimals", "digits"], "precision"),
    (&["digits", "precision"], "decimals"),
    (&["descending", "desc"], "reverse"),
    (&["ascending", "reverse"], "smallest"),
    (&["ignore-nan", "nan"], "skip-nan"),
    (&["format"], "to"),
    (&["jobs", "j"], "threads"),
    (&["tol"], "atol"),
];

/// Options of theirs that ask for what a command here does anyway.
const DEFAULTS: &[(&[&str], &[&str])] = &[
    (&["sort", "argsort"], &["ascending", "stable"]),
    (&["topk"], &["descending", "largest", "sorted"]),
];

/// A message names at most this many commands that have an option.
const MOST_OWNERS: usize = 4;

/// The command of that name. The error says which command or function may have been meant.
pub fn find_command<'a>(commands: &'a [Command], name: &str) -> anyhow::Result<&'a Command> {
    if let Some(command) = commands.iter().find(|command| command.name == name) {
        return Ok(command);
    }
    if ABSENT.contains(&name) {
        bail!(
            "unknown command '{name}', which tensor does not have under any name; \
                 'tensor -h' lists them all"
        );
    }
    let known = ELSEWHERE
        .iter()
        .find(|(names, _)| names.contains(&name))
        .map(|(_, ours)| *ours);
    let is_function = |(own, _): &(String, _)| own.rsplit('.').next() == Some(name);
    if let (None, Some((function, _))) = (known, lang::function_names().find(is_function)) {
        bail!("unknown command '{name}'; it is a function: tensor eval '{function}(...)' INPUT");
    }
    match known.or_else(|| {
        closest(
            &name.to_lowercase().replace('_', "-"),
            commands.iter().map(|command| command.name),
        )
    }) {
        Some(ours) => bail!("unknown command '{name}'; did you mean '{ours}'?"),
        None if Path::new(name).exists() => {
            bail!("'{name}' is no command; to look at it, run 'tensor print {name}'")
        }
        None => bail!("unknown command '{name}'; 'tensor -h' lists them all"),
    }
}

/// Advice on an option `name` that is neither among the command's `own` nor the `global` ones. All are
/// written without dashes.
pub fn about_option(
    commands: &[Command],
    command: Option<&Command>,
    name: &str,
    own: &[&str],
    global: &[&str],
) -> String {
    let is_default = |(takers, names): &(&[&str], &[&str])| {
        names.contains(&name) && command.is_some_and(|it| takers.contains(&it.name))
    };
    if DEFAULTS.iter().any(is_default) {
        return "that is the default, so leave it out".into();
    }
    let renamed = OPTIONS_ELSEWHERE
        .iter()
        .find(|(names, ours)| {
            names.contains(&name) && (own.contains(ours) || global.contains(ours))
        })
        .map(|(_, ours)| *ours);
    let has_it = |other: &&Command| {
        let parser = other.parser();
        parser
            .get_arguments()
            .any(|arg| arg.get_long() == Some(name))
    };
    let owners = Vec::from_iter(commands.iter().filter(has_it).map(|it| it.name));
    // The very option of another command is likelier than a slip for a global one.
    let others = if owners.is_empty() { global } else { &[] };
    let similar = renamed.or_else(|| closest(name, own.iter().chain(others).copied()));
    match (similar, command) {
        (Some(similar), _) => format!("did you mean --{similar}?"),
        (None, None) => "a command's own options come after its name".into(),
        (None, Some(_)) if (1..=MOST_OWNERS).contains(&owners.len()) => {
            format!("it is an option of {}", owners.join(", "))
        }
        (None, Some(command)) => format!("see 'tensor {} --help'", command.name),
    }
}
