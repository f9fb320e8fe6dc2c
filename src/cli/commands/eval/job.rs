//! Giving a script's variables their values, and running it on each member of a collection.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::OnceLock;

use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::exec::Value;
use crate::format::{Collection, Contents, Entry, Input, Member, member_label};
use crate::graph::Tensor;
use crate::lang::{Outcome, Script, Variable, nested_name};
use crate::phrases::{did_you_mean, shown, some_of};

/// The name of INPUT.
pub const INPUT: &str = "x";

/// A script with its inputs open, each under its name.
pub struct Job {
    pub script: Script,
    pub inputs: Vec<(String, Input)>,
}

/// The value of INPUT in one run of the script, whose attributes the result may keep.
#[derive(Default)]
struct Lead(OnceLock<Value>);

impl Lead {
    fn watch(&self, variable: &Variable, value: Result<Value>) -> Result<Value> {
        if let (Ok(value), true) = (&value, variable.name == INPUT)
            && value.details.is_some()
        {
            self.0.get_or_init(|| value.clone());
        }
        value
    }

    fn succeeded_by(&self, engine: &Engine, subject: &str, result: Tensor) -> Value {
        match self.0.get() {
            Some(input) => input.succeeded_by(engine, subject, result),
            None => result.into(),
        }
    }
}

impl Job {
    pub fn result(self, engine: &Engine) -> Result<Input> {
        let Some((input, collection)) = self.leader() else {
            return self.once(engine);
        };
        let (name, label, leader) = (input.name.clone(), input.label(), collection.clone());
        let (order, metadata) = (leader.order, leader.metadata.clone());
        let members = Each::new(engine, self, label, leader.members)?.members(engine)?;
        let mut collection = Collection::new("the result", members)?;
        (collection.order, collection.metadata) = (order, metadata);
        Ok(Input::many(name, collection))
    }

    fn input(&self, variable: &Variable) -> &Input {
        input_of(&self.inputs, variable)
    }

    /// The collection that a variable stands for, unless that is one member of it.
    fn collection(&self, variable: &Variable) -> Option<&Collection> {
        match (&variable.member, &self.input(variable).contents) {
            (None, Contents::Many(collection)) => Some(collection),
            _ => None,
        }
    }

    /// The collection on each of whose members the script runs: `x`, or else the first that it uses
    /// which has several.
    fn leader(&self) -> Option<(&Input, &Collection)> {
        let variables = self.script.variables().iter();
        let (variable, collection) = variables
            .filter_map(|variable| Some((variable, self.collection(variable)?)))
            .filter(|(variable, all)| variable.name == INPUT || all.members.len() > 1)
            .min_by_key(|(variable, _)| variable.name != INPUT)?;
        Some((self.input(variable), collection))
    }

    fn once(self, engine: &Engine) -> Result<Input> {
        let input = self.inputs.iter().find(|(name, _)| name == INPUT);
        let (name, origin) = input.map_or(("eval".into(), None), |(_, it)| {
            (it.name.clone(), it.origin.clone())
        });
        let (lead, inputs) = (Lead::default(), RefCell::new(self.inputs));
        // The script gets the only reference to an input, and can then let go of a pipe.
        let load = |variable: &Variable| {
            let value = value_of(engine, &inputs.borrow(), variable);
            let namesakes = self.script.variables().iter();
            if namesakes.filter(|it| it.name == variable.name).count() == 1 {
                let mut inputs = inputs.borrow_mut();
                inputs.retain(|(name, _)| *name != variable.name);
            }
            lead.watch(variable, value)
        };
        let outcome = self.script.run(engine, "eval", &load)?;
        let (mut keys, tensors): (Vec<_>, Vec<_>) = match outcome {
            Outcome::Several(parts) => parts.into_iter().unzip(),
            Outcome::One(tensor) => {
                let single = Input::single(name, lead.succeeded_by(engine, "eval", tensor));
                return Ok(Input { origin, ..single });
            }
        };
        // The key '' stands for the input's own name, as it does for a member.
        if let Some(key) = keys.iter_mut().find(|key| key.is_empty()) {
            *key = origin.map_or("arr_0".into(), |(name, _)| name);
        }
        let load = move |_: &Engine, at: usize| Ok(Entry::Value(tensors[at].clone().into()));
        let members = Member::numbered(keys, load);
        Ok(Input::many(name, Collection::new("the result", members)?))
    }
}

fn input_of<'a>(inputs: &'a [(String, Input)], variable: &Variable) -> &'a Input {
    let found = inputs.iter().find(|(name, _)| *name == variable.name);
    &found.expect("every variable is opened first").1
}

/// The value of a variable that is the same for every member.
fn value_of(engine: &Engine, inputs: &[(String, Input)], variable: &Variable) -> Result<Value> {
    let input = input_of(inputs, variable);
    match &variable.member {
        Some(member) => part_of(engine, input, member),
        None => input.value(engine),
    }
}

/// `input['name']`: a member of a collection, or a column of a table.
fn part_of(engine: &Engine, input: &Input, name: &str) -> Result<Value> {
    let label = input.label();
    if let Contents::Many(collection) = &input.contents {
        return collection.member(&label, name)?.value(engine);
    }
    let Value {
        tensor, headings, ..
    } = input.value(engine)?;
    let (shown, headings) = (shown(name), headings.unwrap_or_default());
    let names = headings.iter().map(String::as_str);
    match (names.clone().position(|own| own == name), tensor.shape()) {
        (Some(_), [_]) => Ok(tensor.into()),
        (Some(at), &[rows, _]) => Ok(tensor.narrowed(1, at..at + 1).reshaped(&[rows]).into()),
        _ if headings.is_empty() => {
            fail!(
                Missing,
                "{label} is a single tensor, so it has no member '{shown}'"
            )
        }
        _ => {
            let (known, advice) = (some_of(names.clone()), did_you_mean(name, names));
            fail!(
                Missing,
                "{label} has no column '{shown}'; it has {known}{advice}"
            )
        }
    }
}

/// A job that runs once for each member of a collection, when that member's turn comes.
struct Each {
    job: Job,
    /// Of the collection.
    label: String,
    members: Vec<Member>,
    /// The values that are the same for every member.
    common: Vec<(Variable, Value)>,
}

impl Each {
    fn new(engine: &Engine, job: Job, label: String, members: Vec<Member>) -> Result<Self> {
        let mut common = Vec::new();
        for variable in job.script.variables() {
            // Two collections of one member each pair up whatever their names.
            let is_paired = |other: &Collection| {
                variable.name == INPUT || other.members.len().max(members.len()) > 1
            };
            if !job.collection(variable).is_some_and(is_paired) {
                common.push((variable.clone(), value_of(engine, &job.inputs, variable)?));
            } else if let Some(paired) = job.collection(variable).filter(|_| variable.name != INPUT)
            {
                let used: HashSet<_> = members.iter().map(|member| &member.name).collect();
                let names = paired.members.iter().map(|member| &member.name);
                let idle = Vec::from_iter(names.filter(|name| !used.contains(name)));
                if !idle.is_empty() {
                    let name = &variable.name;
                    engine.note(format!(
                        "eval: {name} has members that go with none that is worked on: {}",
                        some_of(idle)
                    ));
                }
            }
        }
        Ok(Self {
            job,
            label,
            members,
            common,
        })
    }

    /// Where a member gives several arrays, the script is run again for each. So nothing is held
    /// between their turns, and they may come in any order.
    fn members(self, engine: &Engine) -> Result<Vec<Member>> {
        let mut keys = vec![String::new()];
        if self.job.script.may_give_several() && !self.members.is_empty() {
            let first = self.run(&engine.scoped(), 0)?;
            keys = first.into_iter().map(|(key, _)| key).collect();
        }
        let with_keys =
            |member: &Member| Vec::from_iter(keys.iter().map(|key| nested_name(&member.name, key)));
        let names = Vec::from_iter(self.members.iter().flat_map(with_keys));
        Ok(Member::numbered(names, move |engine, number| {
            let mut parts = self.run(engine, number / keys.len()).about("eval")?;
            if !parts.iter().map(|(key, _)| key).eq(&keys) {
                fail!(
                    "eval: the members of {} give results of different keys",
                    self.label
                );
            }
            Ok(Entry::Value(parts.swap_remove(number % keys.len()).1))
        }))
    }

    /// The arrays that the member of this number gives, each under its key.
    fn run(&self, engine: &Engine, number: usize) -> Result<Vec<(String, Value)>> {
        let (name, lead) = (&self.members[number].name, Lead::default());
        let load = |variable: &Variable| {
            if let Some((_, value)) = self.common.iter().find(|(own, _)| own == variable) {
                return Ok(value.clone());
            }
            let paired = self.job.collection(variable).expect("all else is common");
            let member = paired.member(&self.job.input(variable).label(), name)?;
            lead.watch(variable, member.value(engine))
        };
        let label = member_label(&self.label, name);
        let subject = format!("eval: {label}");
        let outcome = self.job.script.run(engine, &subject, &load);
        let parts = outcome.about(label)?.under("").into_iter();
        Ok(parts
            .map(|(key, tensor)| (key, lead.succeeded_by(engine, &subject, tensor)))
            .collect())
    }
}
