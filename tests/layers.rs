//! Imports point one way: down the table in `docs/architecture.md`, and never in a circle between
//! the modules of one folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

const LAYERS: [&str; 16] = [
    "cli", "report", "lang", "format", "labels", "ops", "exec", "plan", "graph", "storage", "net",
    "engine", "kernel", "os", "layout", "dtype",
];

/// The layers that know of no file, memory or thread, and those that do.
const PURE: [&str; 2] = ["plan", "graph"];
const EFFECTFUL: [&str; 4] = ["storage", "net", "engine", "os"];

/// A path of modules from the crate's root, which may end in an item.
type ModulePath = Vec<String>;

fn source_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Words, and each other character on its own.
fn tokens(code: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut found = Vec::new();
    for piece in code.split_inclusive(|c| !is_word(c)) {
        let (word, mark) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
        found.extend([word, mark.trim()].into_iter().filter(|it| !it.is_empty()));
    }
    found
}

/// Follows a path such as `super::{a, b::{c, d}}` from the module `at`, and adds each of its ends.
fn follow(tokens: &mut &[&str], mut at: ModulePath, ends: &mut Vec<ModulePath>) {
    loop {
        match *tokens.split_off_first().unwrap() {
            "{" => {
                while tokens[0] != "}" {
                    follow(tokens, at.clone(), ends);
                    while !matches!(tokens[0], "," | "}") {
                        *tokens = &tokens[1..];
                    }
                    *tokens = tokens.strip_prefix(&[","]).unwrap_or(tokens);
                }
                *tokens = &tokens[1..];
                return;
            }
            "crate" => at.clear(),
            "super" => at.truncate(at.len() - 1),
            "self" => {}
            name => at.push(name.into()),
        }
        match tokens.strip_prefix(&[":", ":"]) {
            Some(rest) => *tokens = rest,
            None => return ends.push(at),
        }
    }
}

/// All that the code of a module names through `crate::` or `super::`.
fn imports(module: &ModulePath, code: &str) -> Vec<ModulePath> {
    let (all, mut ends) = (tokens(code), Vec::new());
    let mut rest = &all[..];
    while !rest.is_empty() {
        match rest {
            ["crate" | "super", ":", ":", ..] => follow(&mut rest, module.clone(), &mut ends),
            _ => rest = &rest[1..],
        }
    }
    ends
}

/// Each module, and what it imports outside its comments and its tests.
fn modules() -> BTreeMap<ModulePath, Vec<ModulePath>> {
    let entries = WalkDir::new(source_root()).min_depth(2).into_iter();
    let files = entries.map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| {
        let relative = path.strip_prefix(source_root()).unwrap().with_extension("");
        let names = relative.iter().map(|name| name.to_string_lossy().into());
        let module: ModulePath = names.filter(|name| name != "mod").collect();
        let text = fs::read_to_string(&path).unwrap();
        let lines = text
            .lines()
            .take_while(|line| !line.ends_with("mod tests {"));
        let code: Vec<_> = lines
            .filter(|line| !line.trim().starts_with("//"))
            .collect();
        let imported = imports(&module, &code.join("\n"));
        (module, imported)
    };
    files.filter(|path| path.is_file()).map(read).collect()
}

#[test]
fn grouped_and_relative_imports_are_seen() {
    let module = ["ops".into(), "pad".into()].into();
    let code = "use crate::{cli::{a, b as c}, os}; fn f() { super::super::report::g() }";
    let found: Vec<_> = imports(&module, code)
        .iter()
        .map(|it| it.join("."))
        .collect();
    assert_eq!(found, ["cli.a", "cli.b", "os", "report.g"]);
}

#[test]
fn no_layer_names_one_above_it() {
    let depth = |layer: &str| LAYERS.iter().position(|it| *it == layer);
    for (module, imports) in modules() {
        let own = depth(&module[0]).expect("every folder is a layer");
        for import in imports {
            let is_above = depth(&import[0]).is_some_and(|other| other < own);
            let is_impure = PURE.contains(&&*module[0]) && EFFECTFUL.contains(&&*import[0]);
            assert!(!is_above && !is_impure, "{module:?} names {import:?}");
        }
    }
}

#[test]
fn no_modules_of_a_folder_import_each_other_in_a_circle() {
    let modules = modules();
    let mut needs: BTreeMap<&[String], BTreeSet<&[String]>> = BTreeMap::new();
    for (module, imports) in &modules {
        for import in imports {
            // Where the two paths part, they name siblings.
            let shared = module
                .iter()
                .zip(import)
                .take_while(|(a, b)| a == b)
                .count();
            if let (Some(from), Some(to)) = (module.get(..=shared), import.get(..=shared))
                && modules.contains_key(to)
            {
                needs.entry(from).or_default().insert(to);
            }
        }
    }
    while let Some(free) = needs
        .iter()
        .find(|(_, needed)| needed.iter().all(|it| !needs.contains_key(it)))
        .map(|(module, _)| *module)
    {
        needs.remove(free);
    }
    assert!(needs.is_empty(), "on or above a circle: {:?}", needs.keys());
}
