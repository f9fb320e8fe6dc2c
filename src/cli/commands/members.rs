//! Commands that make collections. None looks at a value.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, bail};
use clap::Args;

use crate::cli::argument::InputArg;
use crate::cli::command::{Action, Command, Takes};
use crate::cli::session::{Feed, InputSource, Session};
use crate::cli::values::{List, positive};
use crate::error::{About, Result, fail};
use crate::format::{
    Collection, Contents, Entry, Input, Member, Metadata, member_label, split_member, without_gz,
};
use crate::labels::{Array, Axis, Scope};
use crate::lang::nested_name;
use crate::net::is_url;
use crate::ops::split::{self, Cuts};
use crate::phrases::{counted, shown};

#[derive(Args)]
struct SplitArgs {
    /// The axis to work along
    #[arg(long, default_value = "0")]
    axis: Axis,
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
struct MergeArgs {
    /// Of members with one name, keep the last
    #[arg(long)]
    overwrite: bool,
}

impl SplitArgs {
    /// The parts of one tensor, each named after `owner` if there is one.
    fn cut(
        &self,
        session: &Session,
        scope: &Scope,
        whole: Array,
        owner: Option<&str>,
    ) -> Result<Vec<Member>> {
        let axis = match scope
            .resolve(&whole, std::slice::from_ref(&self.axis))?
            .as_deref()
        {
            Some(&[axis, ..]) => axis,
            _ => {
                return Ok(vec![Member::of_entry(
                    owner.unwrap_or_default().into(),
                    Entry::Array(whole),
                )]);
            }
        };
        let sizes = self.sizes.as_deref().map(Cuts::Sizes);
        let cuts = self.parts.map(Cuts::Parts).or(sizes).unwrap_or(Cuts::Each);
        let parts = whole.split(session.engine, axis, cuts)?;
        let (numbers, given) = (parts.names(), self.names.len());
        if given > 0 && given != numbers.len() {
            let found = counted(numbers.len(), "part");
            fail!("that makes {found}, but --names has {given}; --parts {given} makes as many");
        }
        let named = |(place, number): (usize, String)| {
            let part = self.names.get(place).cloned().unwrap_or(number);
            owner.map(|owner| nested_name(owner, &part)).unwrap_or(part)
        };
        Ok(Member::numbered(
            numbers.enumerate().map(named),
            move |engine, number| whole.part(engine, &parts, axis, number).map(Entry::Array),
        ))
    }

    fn run(&self, session: &Session, feed: Feed) -> Result<Input> {
        let (is_choosing, input) = (feed.only.is_active(), session.inputs(feed)?.swap_remove(0));
        let parts = match &input.contents {
            Contents::Many(collection) if collection.members.len() > 1 || is_choosing => {
                let (mut parts, scope) = (Vec::new(), collection.clone().scope(session.engine)?);
                for member in &collection.members {
                    let cut = self.cut(
                        session,
                        &scope,
                        member.array(session.engine)?,
                        Some(&member.name),
                    );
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
                    .cut(
                        session,
                        &Scope::default(),
                        input.array(session.engine)?,
                        None,
                    )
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

/// The name of `NAME=INPUT`, unless the whole word names something.
fn take_name(source: &mut InputSource) -> Option<String> {
    let InputSource::Argument(InputArg(word)) = source else {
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

fn merge(session: &Session, mut feed: Feed, args: &MergeArgs) -> anyhow::Result<Input> {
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
        for key in more_metadata
            .map(|more| metadata.get_or_insert_default().absorb(more))
            .unwrap_or_default()
        {
            session.engine.note(format!(
                "merge: the inputs differ in the metadata '{}'; the last is kept",
                shown(&key)
            ));
        }
    }
    let mut collection = Collection::of_distinct(members);
    collection.metadata = metadata;
    Ok(Input::many(whole_name, collection))
}

/// The entries of `split` and `merge`.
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
            |args: SplitArgs, _| {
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
            |args: MergeArgs, _| {
                Action::Transform(Box::new(move |session, feed| merge(session, feed, &args)))
            },
        )
        .for_all_members(),
    ]
}
