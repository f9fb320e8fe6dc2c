//! Giving a script's variables their values, and running it on each member of a collection.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::host::{InputListing, Surroundings};
use crate::engine::{Engine, lock};
use crate::error::{About, Error, ErrorKind, Result, error, fail};
use crate::exec::plan_together;
use crate::format::{Collection, Contents, Entry, Input, Member, member_label};
use crate::labels::dataset::attach;
use crate::labels::select::coordinate_array;
use crate::labels::{Array, Scope, note_other_orientation, note_other_place};
use crate::lang::{Context, DictSign, InputName, Script, ScriptResult, nested_name};
use crate::phrases::{did_you_mean, shown, some_of};

/// The name of INPUT.
pub const INPUT: &str = "x";

/// A script with its inputs open, each under its name.
pub struct BoundScript {
    script: Script,
    inputs: Vec<(String, Input)>,
    /// One for each input.
    listings: Vec<InputListing>,
    /// The members of other inputs that the command line would leave out if INPUT had them. It is filled
    /// only for a script that asserts.
    left_out: HashSet<String>,
}

impl BoundScript {
    /// Settles which of the inputs the script sees as dicts.
    pub fn new(script: Script, inputs: Vec<(String, Input)>, left_out: HashSet<String>) -> Self {
        let listing = |(name, input): &(String, Input)| match &input.contents {
            Contents::Many(collection) if is_used_as_dict(&script, &inputs, name) => {
                let members = collection.variables().into_iter().map(|it| it.name.clone());
                (name.clone(), Some(members.collect()))
            }
            _ => (name.clone(), None),
        };
        Self {
            listings: inputs.iter().map(listing).collect(),
            script,
            inputs,
            left_out,
        }
    }

    /// Runs the script once, or gives a collection whose members each run it when their turn comes.
    pub fn result(self, engine: &Engine) -> Result<Input> {
        let arrays = self
            .inputs
            .iter()
            .filter_map(|(_, input)| match &input.contents {
                Contents::Single(Entry::Array(array)) => Some(array),
                _ => None,
            });
        let arrays = Vec::from_iter(arrays);
        note_other_orientation(engine, &arrays);
        note_other_place(engine, &arrays);
        let Some((input, collection)) = self.leader() else {
            return self.once(engine);
        };
        let (name, label, mut leader) = (input.name.clone(), input.label(), collection.clone());
        let (order, metadata) = (leader.order, leader.metadata.clone());
        let members = Each::new(engine, self, label, leader.scope(engine)?, leader.members)?
            .members(engine)?;
        let mut collection = Collection::new("the result", members)?;
        (collection.order, collection.metadata) = (order, metadata);
        Ok(Input::many(name, collection))
    }

    fn input(&self, variable: &InputName) -> &Input {
        input_of(&self.inputs, variable)
    }

    fn is_mapping(&self, name: &str) -> bool {
        (self.listings.iter()).any(|(own, members)| own == name && members.is_some())
    }

    /// The collection that a variable stands for, unless that is one member of it or a dict.
    fn collection(&self, variable: &InputName) -> Option<&Collection> {
        match (&variable.member, &self.input(variable).contents) {
            (None, Contents::Many(collection)) if !self.is_mapping(&variable.name) => {
                Some(collection)
            }
            _ => None,
        }
    }

    /// Whether a script that runs on each member of a collection asks that for a member which its text does not name.
    /// It was then meant to run once.
    fn is_unforeseen_member(&self, variable: &InputName) -> bool {
        let whole = InputName {
            member: None,
            ..variable.clone()
        };
        let collection = self.collection(&whole).zip(variable.member.as_ref());
        collection.is_some_and(|(all, name)| all.coordinate(name).is_none())
            && !self.script.variables().contains(variable)
    }

    /// The collection on each of whose members the script runs: `x`, or else the first that it uses
    /// which has several.
    fn leader(&self) -> Option<(&Input, &Collection)> {
        let variables = self.script.variables().iter();
        let (variable, collection) = variables
            .filter_map(|variable| Some((variable, self.collection(variable)?)))
            .filter(|(variable, all)| variable.name == INPUT || all.variables().len() > 1)
            .min_by_key(|(variable, _)| variable.name != INPUT)?;
        Some((self.input(variable), collection))
    }

    fn once(mut self, engine: &Engine) -> Result<Input> {
        let input = self.inputs.iter().find(|(name, _)| name == INPUT);
        let (name, mut origin) = input.map_or(("eval".into(), None), |(_, it)| {
            (it.name.clone(), it.origin.clone())
        });
        if let Some((
            _,
            Input {
                contents: Contents::Many(dataset),
                ..
            },
        )) = input
            && dataset.is_dataset()
        {
            let first = self.script.variables().iter().find(|it| it.name == INPUT);
            origin = first
                .and_then(|it| it.member.clone())
                .map(|name| (name, dataset.metadata.clone()));
        }
        let metadata = input.and_then(|(_, it)| match &it.contents {
            Contents::Many(collection) if self.is_mapping(INPUT) => collection.metadata.clone(),
            _ => None,
        });
        let inputs = Mutex::new(std::mem::take(&mut self.inputs));
        // The script gets the only reference to an input, and can then let go of a pipe.
        let load = |variable: &InputName| {
            let (mut inputs, name) = (lock(&inputs), &variable.name);
            let value = value_of(engine, &inputs, variable);
            let namesakes = self.script.variables().iter().filter(|it| it.name == *name);
            if namesakes.eq([variable]) && !self.is_mapping(name) {
                inputs.retain(|(own, _)| own != name);
            }
            value
        };
        let host = Surroundings {
            engine,
            inputs: &self.listings,
            load: &load,
            is_repeat: false,
        };
        let outcome = self.script.run(Context {
            engine,
            subject: "eval",
            scope: &Scope::default(),
            host: &host,
        })?;
        drop(inputs);
        let (mut keys, mut arrays): (Vec<_>, Vec<_>) = match outcome {
            ScriptResult::Nothing => return Err(no_result(&self.script)),
            ScriptResult::Several(parts) => parts.into_iter().unzip(),
            ScriptResult::One(array) => {
                let single = Input::single(name, array);
                return Ok(Input { origin, ..single });
            }
        };
        // The key '' stands for the input's own name, as it does for a member.
        if let Some(key) = keys.iter_mut().find(|key| key.is_empty()) {
            *key = origin.map_or("arr_0".into(), |(name, _)| name);
        }
        plan_together(engine, arrays.iter_mut().map(|array| &mut array.tensor));
        let load = move |_: &Engine, at: usize| Ok(Entry::Array(arrays[at].clone()));
        let members = Member::numbered(keys, load);
        let mut collection = Collection::new("the result", members)?;
        collection.metadata = metadata;
        Ok(Input::many(name, collection))
    }
}

/// Whether the input of this name is a collection that the script uses as a dict.
fn is_used_as_dict(script: &Script, inputs: &[(String, Input)], name: &str) -> bool {
    let has_sign = |name: &str, of_item: &dyn Fn(&str) -> bool| {
        let input = inputs.iter().find(|(own, _)| own == name);
        let Some(Contents::Many(collection)) = input.map(|(_, it)| &it.contents) else {
            return false;
        };
        script.dict_signs(name).any(|sign| match sign {
            DictSign::Sure => true,
            DictSign::Named(key) => {
                !collection.is_dataset() || collection.variables().iter().any(|it| it.name == **key)
            }
            DictSign::ItemOf(other) => of_item(other),
        })
    };
    has_sign(name, &|other| has_sign(other, &|_| false))
}

/// The error for a script without a result. Its kind lets a line end there, unless the script did nothing.
fn no_result(script: &Script) -> Error {
    let problem = "the script gives no result; its last line must be an expression that has a value, such as x";
    match script.may_have_effect() {
        true => error!(NoResult, "{problem}"),
        false => error!("{problem}"),
    }
}

fn input_of<'a>(inputs: &'a [(String, Input)], variable: &InputName) -> &'a Input {
    let found = inputs.iter().find(|(name, _)| *name == variable.name);
    &found.expect("every variable is opened first").1
}

/// The value of a variable that is the same for every member.
fn value_of(engine: &Engine, inputs: &[(String, Input)], variable: &InputName) -> Result<Array> {
    let Some((_, input)) = inputs.iter().find(|(name, _)| *name == variable.name) else {
        fail!(
            "{} has been read as an array, so it cannot be indexed by a string",
            variable.name
        );
    };
    match &variable.member {
        Some(member) => part_of(engine, input, member),
        None => input.array(engine),
    }
}

/// `input['name']`: a member of a collection, a coordinate, or a column of a table.
fn part_of(engine: &Engine, input: &Input, name: &str) -> Result<Array> {
    let label = input.label();
    if let Contents::Many(collection) = &input.contents {
        if let Some(coordinate) = collection
            .coordinate(name)
            .filter(|_| collection.find(name).is_none())
        {
            let mut array = coordinate.array.clone();
            attach(name, &mut array, collection.coordinates());
            return Ok(array);
        }
        return collection.member(&label, name)?.array(engine);
    }
    let array = input.array(engine)?;
    if array.labels().names().next().is_some() {
        return coordinate_array(engine, &Scope::default(), &array, name);
    }
    let (tensor, shown, headings) = (
        &array.tensor,
        shown(name),
        array.labels().headings.clone().unwrap_or_default(),
    );
    let names = headings.iter().map(String::as_str);
    match (names.clone().position(|own| own == name), tensor.shape()) {
        (Some(_), [_]) => Ok(tensor.clone().into()),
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
    job: BoundScript,
    /// Of the collection.
    label: String,
    members: Vec<Member>,
    scope: Scope,
    /// The values that are the same for every member.
    common: Vec<(InputName, Array)>,
}

impl Each {
    fn new(
        engine: &Engine,
        job: BoundScript,
        label: String,
        scope: Scope,
        members: Vec<Member>,
    ) -> Result<Self> {
        let mut common = Vec::new();
        let variables = job.script.variables().iter();
        for variable in variables.filter(|it| !job.is_mapping(&it.name)) {
            // Two collections of one member each pair up whatever their names.
            let is_paired = |other: &Collection| {
                variable.name == INPUT
                    || match other.variables()[..] {
                        [only] => {
                            members.len() > 1
                                && (!other.is_dataset() || scope.variable(&only.name).is_some())
                        }
                        [] => members.len() > 1,
                        _ => true,
                    }
            };
            if !job.collection(variable).is_some_and(is_paired) {
                common.push((variable.clone(), value_of(engine, &job.inputs, variable)?));
            } else if let Some(paired) = job.collection(variable).filter(|_| variable.name != INPUT)
            {
                let used: HashSet<_> = members.iter().map(|member| &member.name).collect();
                let names = paired.variables().into_iter().map(|member| &member.name);
                let idle = Vec::from_iter(names.filter(|name| !used.contains(name)));
                if !idle.is_empty() {
                    let name = &variable.name;
                    let unchecked = idle.iter().filter(|it| !job.left_out.contains(**it));
                    let unchecked = Vec::from_iter(unchecked);
                    if job.script.may_assert() && !unchecked.is_empty() {
                        fail!(
                            Assertion,
                            "{label} lacks members that {name} has, so nothing is asserted of them: {}; --exclude leaves them out",
                            some_of(unchecked)
                        );
                    }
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
            scope,
            common,
        })
    }

    /// The run for the first member shows which keys each gives. Where there are several, the script
    /// is run again for each. So nothing is held between their turns, and they may come in any order.
    fn members(self, engine: &Engine) -> Result<Vec<Member>> {
        if self.members.is_empty() {
            return Ok(Vec::new());
        }
        let scoped = engine.scoped();
        let first = self.run(&scoped, 0, false);
        let keys = match &first {
            Ok(parts) if parts.is_empty() => {
                return Err(self
                    .run_for_effects(scoped)
                    .err()
                    .unwrap_or(no_result(&self.job.script)));
            }
            Ok(parts) => Vec::from_iter(parts.iter().map(|(key, _)| key.clone())),
            Err(error) if error.kind() == ErrorKind::Assertion => return Err(error.clone()),
            // The error waits for the member's turn, which may never come.
            Err(_) => vec![String::new()],
        };
        let first = Mutex::new(Some((first, scoped)));
        let with_keys =
            |member: &Member| Vec::from_iter(keys.iter().map(|key| nested_name(&member.name, key)));
        let names = Vec::from_iter(self.members.iter().flat_map(with_keys));
        let has_run = Vec::from_iter((0..self.members.len()).map(|at| AtomicBool::new(at == 0)));
        Ok(Member::numbered(names, move |engine, number| {
            let (member, key) = (number / keys.len(), number % keys.len());
            let done = lock(&first).take_if(|_| number == 0);
            let parts = match done {
                Some((parts, scoped)) => {
                    engine.adopt_inputs(&scoped);
                    parts
                }
                None => self.run(engine, member, has_run[member].swap(true, Relaxed)),
            };
            let mut parts = parts.about("eval")?;
            if !parts.iter().map(|(key, _)| key).eq(&keys) {
                fail!(
                    "eval: the members of {} give results of different keys",
                    self.label
                );
            }
            Ok(Entry::Array(parts.swap_remove(key).1))
        }))
    }

    /// Runs a script that has no result on every member after the first, which ran in `first`.
    fn run_for_effects(&self, first: Engine) -> Result<()> {
        first.close_inputs()?;
        (1..self.members.len()).try_for_each(|number| {
            let scoped = first.scoped();
            self.run(&scoped, number, false)?;
            scoped.close_inputs()
        })
    }

    /// The arrays that the member of this number gives, each under its key.
    fn run(&self, engine: &Engine, number: usize, is_repeat: bool) -> Result<Vec<(String, Array)>> {
        let name = &self.members[number].name;
        let load = |variable: &InputName| {
            if let Some((_, value)) = self.common.iter().find(|(own, _)| own == variable) {
                return Ok(value.clone());
            }
            match self.job.collection(variable) {
                Some(paired) => paired
                    .member(&self.job.input(variable).label(), name)?
                    .array(engine),
                None if self.job.is_unforeseen_member(variable) => fail!(
                    "{0} stands for each of its members in turn, but gets a computed string as its index; spell that out, or begin with {0} = dict({0})",
                    variable.name
                ),
                None => value_of(engine, &self.job.inputs, variable),
            }
        };
        let label = member_label(&self.label, name);
        let host = Surroundings {
            engine,
            inputs: &self.job.listings,
            load: &load,
            is_repeat,
        };
        let outcome = self.job.script.run(Context {
            engine,
            subject: &format!("eval: {label}"),
            scope: &self.scope,
            host: &host,
        });
        Ok(outcome.about(label)?.under(""))
    }
}
