//! Commands that make collections, or change their names. None looks at a value.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, bail};
use clap::Args;
use regex_lite::Regex;

use crate::cli::argument::InputArg;
use crate::cli::command::{Action, Command, Takes};
use crate::cli::session::{Feed, Session, Source};
use crate::cli::values::{List, one_axis, positive};
use crate::error::{About, Result, error, fail};
use crate::format::{
    Collection, Contents, Entry, Input, Member, Metadata, member_label, split_member, without_gz,
};
use crate::lang::nested_name;
use crate::net::is_url;
use crate::ops::split::{self, Cuts};
use crate::phrases::{counted, shown};

#[derive(Args)]
struct Split {
    /// The axis to work along
    #[arg(long, default_value_t = 0, value_parser = one_axis)]
    axis: i64,
    /// This many parts, as equal as can be [default: one for each index, without the axis]
    #[arg(long, value_name = "N", value_parser = positive, conflicts_with = "sizes")]
    parts: Option<usize>,
    /// Parts of these lengths
    #[arg(long, value_name = "N,N...")]
    sizes: Option<List<usize>>,
    /// What the parts are called [default: 0, 1 and so on]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', value_parser = clap::builder::NonEmptyStringValueParser::new())]
    names: Vec<String>,
}

#[derive(Args)]
struct Rename {
    /// A regular expression, replaced wherever it matches in a name
    #[arg(value_name = "PATTERN", value_parser = regular_expression)]
    pattern: Regex,
    /// $1 or \1 stands for the first group, ${name} for a named one, and $$ for $
    #[arg(value_name = "REPLACEMENT")]
    replacement: String,
}

#[derive(Args)]
struct Merge {
    /// Of members with one name, keep the last
    #[arg(long)]
    overwrite: bool,
}

fn regular_expression(text: &str) -> Result<Regex> {
    Regex::new(text).map_err(|why| error!("it is no regular expression: {why}"))
}

impl Split {
    /// The parts of one tensor, each named after `owner` if there is one.
    fn cut(&self, session: &Session, whole: Entry, owner: Option<&str>) -> Result<Vec<Member>> {
        let sizes = self.sizes.as_deref().map(Cuts::Sizes);
        let cuts = self.parts.map(Cuts::Parts).or(sizes).unwrap_or(Cuts::Each);
        let parts = split::Split::new(session.engine, &whole.value()?.tensor, self.axis, cuts)?;
        let mut names = Vec::from_iter(parts.names());
        if !self.names.is_empty() {
            if self.names.len() != names.len() {
                let (found, given) = (counted(names.len(), "part"), self.names.len());
                fail!("that makes {found}, but --names has {given}; --parts {given} makes as many");
            }
            names.clone_from(&self.names);
        }
        let named = |part: String| owner.map_or(part.clone(), |owner| nested_name(owner, &part));
        Ok(Member::numbered(
            names.into_iter().map(named),
            move |_, number| Ok(Entry::Value(parts.part(number).into())),
        ))
    }

    fn run(&self, session: &Session, feed: Feed) -> Result<Input> {
        let (is_choosing, input) = (feed.only.is_active(), session.inputs(feed)?.swap_remove(0));
        let parts = match &input.contents {
            Contents::Many(collection) if collection.members.len() > 1 || is_choosing => {
                let mut parts = Vec::new();
                for member in &collection.members {
                    let cut = self.cut(session, member.load(session.engine)?, Some(&member.name));
                    parts.extend(
                        cut.about(member_label(&input.label(), &member.name))
                            .about("split")?,
                    );
                    split::check_part_count(parts.len()).about("split")?;
                }
                collection.with_members("split: the result", parts)?
            }
            _ => {
                let parts = self
                    .cut(session, input.entry(session.engine)?, None)
                    .about("split")?;
                let mut collection = Collection::new("split: the result", parts)?;
                collection.metadata = match &input.contents {
                    Contents::Many(whole) => whole.metadata.clone(),
                    Contents::Single(_) => input.origin.and_then(|(_, metadata)| metadata),
                };
                collection
            }
        };
        Ok(Input::many(input.name, parts))
    }
}

impl Rename {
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

    fn run(&self, input: Input) -> Result<Input> {
        let (label, template) = (input.label(), self.template()?);
        let renamed = |name: &str| match self.pattern.replace_all(name, &template) {
            new if new.is_empty() => Err(error!("'{}' would have no name left", shown(name))),
            new => Ok(new.into_owned()),
        };
        let unmatched = |names: String| {
            let pattern = shown(self.pattern.as_str());
            error!(Missing, "'{pattern}' matches no name; {label} has {names}")
        };
        let collection = match (&input.contents, &input.origin) {
            (Contents::Many(collection), _) => collection,
            (Contents::Single(_), Some((name, _))) if !self.pattern.is_match(name) => {
                return Err(unmatched(shown(name).into()));
            }
            (Contents::Single(_), Some((name, metadata))) => {
                let origin = Some((renamed(name)?, metadata.clone()));
                return Ok(Input { origin, ..input });
            }
            (Contents::Single(_), None) => {
                fail!("{label} has no name; 'merge NAME=INPUT' gives it one")
            }
        };
        if !collection
            .members
            .iter()
            .any(|it| self.pattern.is_match(&it.name))
        {
            return Err(unmatched(collection.names()));
        }
        let (mut members, mut former) = (Vec::new(), HashMap::new());
        for member in &collection.members {
            let name = renamed(&member.name)?;
            if let Some(other) = former.insert(name.clone(), &member.name) {
                let [other, own, name] = [other, &member.name, &name].map(|it| shown(it));
                fail!("'{other}' and '{own}' would both be named '{name}'");
            }
            members.push(member.clone().renamed(name));
        }
        Ok(Input::many(
            input.name.clone(),
            collection.with_members(&label, members)?,
        ))
    }
}

/// The name of `NAME=INPUT`, unless the whole word names something.
fn take_name(source: &mut Source) -> Option<String> {
    let Source::Argument(InputArg(word)) = source else {
        return None;
    };
    let is_path = Path::new(word).exists()
        || word.to_str().is_some_and(is_url)
        || split_member(Path::new(word)).is_some();
    let equals = memchr::memchr(b'=', word.as_bytes()).filter(|&at| at > 0 && !is_path)?;
    let name = String::from_utf8_lossy(&word.as_bytes()[..equals]).into_owned();
    *word = OsStr::from_bytes(&word.as_bytes()[equals + 1..]).into();
    Some(name)
}

/// What one input adds.
fn members_of(input: Input, name: Option<String>) -> Result<(Vec<Member>, Option<Metadata>)> {
    let label = input.label();
    let entry = match input.contents {
        Contents::Single(entry) => entry,
        Contents::Many(collection) => {
            let named = |member: Member| match &name {
                Some(name) => member.clone().renamed(nested_name(name, &member.name)),
                None => member,
            };
            return Ok((
                collection.members.into_iter().map(named).collect(),
                collection.metadata,
            ));
        }
    };
    let is_file = input.name != "-" && !input.name.starts_with('[');
    let stem = without_gz(Path::new(&input.name))
        .file_stem()
        .filter(|_| is_file);
    let (own_name, metadata) = input.origin.unzip();
    let Some(name) = name
        .or(own_name)
        .or(stem.map(|it| it.to_string_lossy().into()))
    else {
        fail!("{label} has no name; write NAME=INPUT");
    };
    Ok((vec![Member::of_entry(name, entry)], metadata.flatten()))
}

fn merge(session: &Session, mut feed: Feed, args: &Merge) -> anyhow::Result<Input> {
    let (mut members, mut metadata) = (Vec::<Member>::new(), None::<Metadata>);
    let (mut places, mut labels) = (HashMap::new(), Vec::new());
    let whole_name = feed.sources[0].name();
    for mut source in std::mem::take(&mut feed.sources) {
        let name = take_name(&mut source);
        let input = session.open(source, &feed)?;
        labels.push(input.label());
        let (more, more_metadata) = members_of(input, name).context("merge")?;
        for member in more {
            let new = (members.len(), labels.len() - 1);
            match *places.entry(member.name.clone()).or_insert(new) {
                place if place == new => members.push(member),
                (place, _) if args.overwrite => members[place] = member,
                (_, first) => bail!(
                    "merge: {} and {} both have '{}'; --overwrite keeps the later, and NAME=INPUT gives another name",
                    labels[first],
                    labels[new.1],
                    shown(&member.name)
                ),
            }
        }
        for (key, value) in more_metadata.into_iter().flatten() {
            let old = metadata
                .get_or_insert_default()
                .insert(key.clone(), value.clone());
            if old.is_some_and(|old| old != value) {
                let key = shown(&key);
                session.engine.note(format!(
                    "merge: the inputs differ in the metadata '{key}'; the last is kept"
                ));
            }
        }
    }
    let mut collection = Collection::of_distinct(members);
    collection.metadata = metadata;
    Ok(Input::many(whole_name, collection))
}

pub fn commands() -> Vec<Command> {
    vec![
        Command::new(
            [
                "split",
                "Cut into a collection",
                "tensor split '[1,2,3]' --parts 2",
                r#"{"0": [1, 2], "1": [3]}"#,
            ],
            Takes::One("INPUT"),
            |args: Split, _| {
                Action::Transform(Box::new(move |session, feed| Ok(args.run(session, feed)?)))
            },
        ),
        Command::new(
            [
                "merge",
                "Make one collection of many, and of tensors",
                "tensor merge a='[1,2]' b='[3]'",
                r#"{"a": [1, 2], "b": [3]}"#,
            ],
            Takes::More,
            |args: Merge, _| {
                Action::Transform(Box::new(move |session, feed| merge(session, feed, &args)))
            },
        )
        .for_all_members(),
        Command::new(
            [
                "rename",
                "Rename members by a regular expression",
                r"tensor split '[7,8]' then rename '(\d)' 'row\1'",
                r#"{"row0": 7, "row1": 8}"#,
            ],
            Takes::One("INPUT"),
            |args: Rename, _| {
                Action::Transform(Box::new(move |session, feed| {
                    args.run(session.inputs(feed)?.swap_remove(0))
                        .context("rename")
                }))
            },
        ),
    ]
}
