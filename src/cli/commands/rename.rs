//! `rename`: new names for members, and for the axes and coordinates of labelled arrays.

use std::collections::{BTreeSet, HashMap};

use anyhow::Context;
use clap::Args;
use regex_lite::Regex;

use crate::cli::command::{Action, Command, Takes};
use crate::engine::Engine;
use crate::error::{Result, error, fail};
use crate::format::{Collection, Contents, Entry, Input};
use crate::labels::Name;
use crate::phrases::{shown, some_of};

#[derive(Args)]
struct RenameArgs {
    /// A regular expression, replaced wherever it matches in a name
    #[arg(value_name = "PATTERN", value_parser = regular_expression)]
    pattern: Regex,
    /// $1 or \1 stands for the first group, ${name} for a named one, and $$ for $
    #[arg(value_name = "REPLACEMENT")]
    replacement: String,
}

fn regular_expression(text: &str) -> Result<Regex> {
    Regex::new(text).map_err(|why| error!("it is no regular expression: {why}"))
}

impl RenameArgs {
    /// REPLACEMENT with every group as `${GROUP}`, which nothing that follows can lengthen.
    fn template(&self) -> Result<String> {
        let references =
            Regex::new(r"\$\$|[$\\](\d+)|\$\{(\w+)\}|\\g<(\w+)>|\$").expect("it is valid");
        let (mut template, mut done) = (String::new(), 0);
        for found in references.captures_iter(&self.replacement) {
            let place = found.get(0).expect("group 0 is the match").range();
            template += &self.replacement[done..place.start];
            done = place.end;
            let Some(group) = found.iter().skip(1).flatten().next().map(|it| it.as_str()) else {
                template += "$$";
                continue;
            };
            let is_numbered = group
                .parse()
                .is_ok_and(|it: usize| it < self.pattern.captures_len());
            if !is_numbered && !self.pattern.capture_names().any(|name| name == Some(group)) {
                fail!("REPLACEMENT names the group {group}, which PATTERN does not have");
            }
            template += &format!("${{{group}}}");
        }
        Ok(template + &self.replacement[done..])
    }

    fn run(&self, engine: &Engine, mut input: Input) -> Result<Input> {
        let (label, template) = (input.label(), self.template()?);
        let (mut seen, mut has_matched) = (BTreeSet::new(), false);
        let mut new_name = |name: &str| {
            has_matched |= self.pattern.is_match(name);
            if !has_matched {
                seen.insert(name.to_owned());
            }
            match self.pattern.replace_all(name, &template) {
                new if new.is_empty() => Err(error!("'{}' would have no name left", shown(name))),
                new => Ok(new.into_owned()),
            }
        };
        input.contents = match input.contents {
            Contents::Many(dataset) if dataset.is_dataset() => {
                renamed_members(&label, &dataset, &mut new_name)?;
                Contents::Many(dataset.renamed_dataset(engine, &mut new_name)?)
            }
            Contents::Many(collection) => {
                Contents::Many(renamed_members(&label, &collection, &mut new_name)?)
            }
            Contents::Single(entry) => {
                if let Some((name, _)) = &mut input.origin {
                    *name = new_name(name)?;
                }
                Contents::Single(renamed_labels(entry, &mut new_name)?)
            }
        };
        match &Vec::from_iter(seen)[..] {
            _ if has_matched => Ok(input),
            [] if matches!(input.contents, Contents::Single(_)) => {
                fail!("{label} has no name; 'merge NAME=INPUT' gives it one")
            }
            [] => fail!(Missing, "{label} has no members"),
            names => fail!(
                Missing,
                "'{}' matches no name; {label} has {}",
                shown(self.pattern.as_str()),
                some_of(names)
            ),
        }
    }
}

/// Gives the new name for an old one.
type NewName<'a> = &'a mut dyn FnMut(&str) -> Result<String>;

/// Fails if two members would get one name.
fn renamed_members(label: &str, collection: &Collection, new_name: NewName) -> Result<Collection> {
    let (mut members, mut former) = (Vec::new(), HashMap::new());
    for member in &collection.members {
        let name = new_name(&member.name)?;
        if let Some(other) = former.insert(name.clone(), &member.name) {
            let [other, own, name] = [other, &member.name, &name].map(|it| shown(it));
            fail!("'{other}' and '{own}' would both be named '{name}'");
        }
        members.push(member.clone().renamed(name));
    }
    collection.with_members(label, members)
}

/// One tensor, with new names for its axes and coordinates.
fn renamed_labels(entry: Entry, new_name: NewName) -> Result<Entry> {
    let Entry::Array(array) = entry else {
        return Ok(entry);
    };
    let (labels, mut pairs) = (array.labels(), Vec::<(Name, Name)>::new());
    for old in labels
        .names()
        .chain(labels.coordinates.iter().map(|it| &it.name))
    {
        if pairs.iter().all(|(known, _)| known != old) {
            pairs.push((old.clone(), new_name(old)?.into()));
        }
    }
    array.renamed_all(&pairs).map(Entry::Array)
}

/// The entry of `rename`.
pub fn command() -> Command {
    let help = [
        "rename",
        "Rename members and axes by a regular expression",
        r"tensor split '[7,8]' then rename '(\d)' 'row\1'",
        r#"{"row0": 7, "row1": 8}"#,
    ];
    let command = Command::new(help, Takes::One("INPUT"), |args: RenameArgs, _| {
        Action::Transform(Box::new(move |session, feed| {
            args.run(session.engine, session.inputs(feed)?.swap_remove(0))
                .context("rename")
        }))
    });
    command.on_coordinates_too()
}
