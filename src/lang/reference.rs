//! The lists of functions for the help, the completions and the manual.

use super::call::Function;
use super::{functions, labelled};

/// Every name of a function or a method, with its signature.
pub fn names() -> impl Iterator<Item = (&'static str, &'static str)> {
    let methods = labelled::METHODS
        .iter()
        .flat_map(|it| it.names().map(|name| (name, it.signature)));
    functions::names().chain(methods)
}

/// The signatures under their groups. That of a method begins with a dot.
pub fn summary() -> String {
    let groups: [(&str, &[Function]); 1] =
        [("From xarray, on arrays with labels", labelled::METHODS)];
    let mut text = String::new();
    for (group, functions) in functions::GROUPS.into_iter().chain(groups) {
        text += &format!("{group}:\n");
        for function in functions {
            let mark = if function.is_method { '.' } else { ' ' };
            text += &format!("  {mark}{}\n", function.signature);
        }
        text.push('\n');
    }
    text
}
