//! The table of commands. A new one needs an entry in one of these files, and nothing else under
//! `cli/`.

mod compute;
mod concat;
mod create;
mod eval;
mod inspect;
mod join;
mod judge;
mod members;
mod models;
mod order;
mod reduce;
mod rename;
mod select;
mod shape;
mod tooling;

use super::command::Command;

/// Every command, in the order of the help, where those of a group stand together. No parser is built until
/// one is asked for.
pub fn all() -> Vec<Command> {
    let groups = [
        ("Select and change", select::commands()),
        ("Rearrange", shape::commands()),
        ("Join and repeat", concat::commands()),
        ("Join and repeat", join::commands()),
        ("Collections", members::commands()),
        ("Collections", vec![rename::command()]),
        ("Collections", models::commands()),
        ("Scan and reduce", reduce::commands()),
        ("Sort and rank", order::commands()),
        ("Compute", vec![eval::command()]),
        ("Compute", compute::commands()),
        ("Create", create::commands()),
        ("Look and compare", inspect::commands()),
        ("Look and compare", judge::commands()),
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
