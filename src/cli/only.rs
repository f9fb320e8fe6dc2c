//! `--only` and `--except`: a step that works on some members, while the others pass by.
//!
//! The others are set aside when the step opens its input, and put back around its result. So no
//! command has to know of these options.

use std::cell::RefCell;

use clap::Args;

use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::{Collection, Contents, Input, Member, pattern};
use crate::phrases::shown;

/// One step's `--only` and `--except`, and the members that they have set aside.
#[derive(Args, Default)]
#[command(about = None, long_about = None)]
pub struct Only {
    /// Work on just these members, by name or glob, and keep the others; may be repeated
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Leave these members as they are; may be repeated
    #[arg(long, value_name = "GLOB")]
    except: Vec<String>,
    /// The members of the step's inputs, in order.
    #[arg(skip)]
    slots: RefCell<Vec<MemberSlot>>,
}

enum MemberSlot {
    Chosen(String),
    Aside(Member),
}

impl Only {
    /// Whether either option is given.
    pub fn is_active(&self) -> bool {
        !self.only.is_empty() || !self.except.is_empty()
    }

    /// Whether a member of this name would be set aside.
    pub fn leaves_out(&self, name: &str) -> bool {
        let is_among = |globs: &[String]| globs.iter().any(|it| pattern::hits(it, &[name])[0]);
        is_among(&self.except) || !(self.only.is_empty() || is_among(&self.only))
    }

    /// The names and globs of `--only`.
    pub fn chosen(&self) -> &[String] {
        &self.only
    }

    /// Leaves just the chosen members in an input that is a collection, and remembers the others. Fails if
    /// none is left, or if a pattern of `--only` matches nothing.
    pub fn set_aside(&self, engine: &Engine, command: &str, input: &mut Input) -> Result<()> {
        let label = input.label();
        let (Contents::Many(collection), true) = (&mut input.contents, self.is_active()) else {
            return Ok(());
        };
        let names = Vec::from_iter(collection.members.iter().map(|member| &*member.name));
        let mut chosen = vec![self.only.is_empty(); names.len()];
        let only = self.only.iter().map(|it| (it, true));
        for (text, chooses) in only.chain(self.except.iter().map(|it| (it, false))) {
            let hits = pattern::hits(text, &names);
            if !hits.contains(&true) {
                let problem = format!(
                    "'{}' matches nothing; {}",
                    shown(text),
                    pattern::choice(text, &label, &names)
                );
                match chooses {
                    true => fail!(Missing, "{command}: --only {problem}"),
                    false => engine.note(format!("{command}: --except {problem}")),
                }
            }
            for (is_chosen, _) in chosen.iter_mut().zip(hits).filter(|(_, is_hit)| *is_hit) {
                *is_chosen = chooses;
            }
        }
        if !chosen.contains(&true) {
            fail!(
                Missing,
                "{command}: --except leaves no member of {label} to work on"
            );
        }
        let (mut slots, mut kept) = (self.slots.borrow_mut(), Vec::new());
        for (member, is_chosen) in collection.members.iter().zip(chosen) {
            slots.push(match is_chosen {
                true => MemberSlot::Chosen(member.name.clone()),
                false => MemberSlot::Aside(member.clone()),
            });
            kept.extend(is_chosen.then(|| member.clone()));
        }
        *collection = collection.with_members(&label, kept)?;
        Ok(())
    }

    /// The step's result among the members that were set aside, each part where it came from. Fails if the
    /// options are given and no input was a collection.
    pub fn restore(&self, command: &str, result: Input) -> Result<Input> {
        if !self.is_active() {
            return Ok(result);
        }
        let slots = self.slots.take();
        let chosen = Vec::from_iter(slots.iter().filter_map(MemberSlot::chosen));
        if chosen.is_empty() {
            let label = result.label();
            fail!(
                "{command}: --only and --except choose among the members of INPUT, but {label} is no collection"
            );
        }
        let made = match result.contents {
            Contents::Many(collection) => collection,
            Contents::Single(entry) => {
                let name = common_start(&chosen).unwrap_or(command);
                let mut joined =
                    Collection::of_distinct(vec![Member::of_entry(name.into(), entry)]);
                joined.metadata = result.origin.and_then(|(_, metadata)| metadata);
                joined
            }
        };
        let mut counts = share_out(&made.members, &chosen).into_iter();
        let (mut parts, mut members) = (made.members.iter().cloned(), Vec::new());
        for slot in slots {
            match slot {
                MemberSlot::Aside(member) => members.push(member),
                MemberSlot::Chosen(_) => {
                    members.extend(parts.by_ref().take(counts.next().unwrap_or(0)))
                }
            }
        }
        let whole = made.with_members(&format!("{command}: the result"), members)?;
        Ok(Input::many(result.name, whole))
    }
}

impl MemberSlot {
    fn chosen(&self) -> Option<&str> {
        match self {
            Self::Chosen(name) => Some(name),
            Self::Aside(_) => None,
        }
    }
}

/// How many of a step's results belong to each chosen member: one each, or else those that are
/// named after it. All are given to some member.
fn share_out(results: &[Member], chosen: &[&str]) -> Vec<usize> {
    if results.len() == chosen.len() {
        return vec![1; chosen.len()];
    }
    let (mut counts, mut owner) = (vec![0; chosen.len()], 0);
    for result in results {
        let is_next = chosen
            .get(owner + 1)
            .is_some_and(|next| result.name.starts_with(next));
        owner += usize::from(is_next && counts[owner] > 0);
        counts[owner] += 1;
    }
    counts
}

/// The leading parts that all the names share: `attn` for `attn.q` and `attn.k`.
fn common_start<'a>(names: &[&'a str]) -> Option<&'a str> {
    let starts = names[0]
        .rmatch_indices(['.', '/'])
        .map(|(at, _)| &names[0][..=at]);
    let mut shared = starts.filter(|start| names.iter().all(|name| name.starts_with(start)));
    shared
        .next()
        .map(|start| &start[..start.len() - 1])
        .filter(|it| !it.is_empty())
}
