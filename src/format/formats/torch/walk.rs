//! Finding every tensor in a pickle, and naming it by the path that leads to it.
//!
//! Containers give their items, objects their attributes, and modules what `state_dict()` would. What
//! a module holds besides is set aside and walked afterwards. A last sweep takes any tensor to which
//! no path led, so that none goes unseen.

use std::cell::Cell;
use std::collections::{HashSet, VecDeque};

use super::pickle::{Id, Pickle, PickleCall, PickleObject};
use super::script::{ScriptModule, ScriptModules};
use super::tensors::{Rebuilt, SavedView};
use crate::error::{Result, error, fail};
use crate::phrases::shown;

/// Containers within containers.
const MOST_DEPTH: usize = 100;
/// What a walk may cost. An object that is shared is visited by every path to it, so a small file can
/// have no end of paths. Whatever a visit lists or copies is charged by its length in bytes.
const MOST_SPENT_BYTES: usize = 128 << 20;
const BYTES_FOR_A_VISIT: usize = 100;
const BYTES_FOR_A_CHILD: usize = size_of::<(String, Id)>();

/// Functions whose result has just the items of their first argument.
const WRAPPERS: [&str; 8] = [
    "set",
    "frozenset",
    "deque",
    "list",
    "tuple",
    "dict",
    "restore_type_tag",
    "build_tensorlist",
];

/// A tensor under its path, whose parts are joined with `.`.
pub struct NamedView {
    pub path: String,
    pub view: SavedView,
    /// Whether it is held by a module, yet no part of the module's `state_dict()`.
    pub is_incidental: bool,
}

/// What a pickle holds.
#[derive(Default)]
pub struct Inventory {
    pub tensors: Vec<NamedView>,
    /// The paths of the items that hold no tensor.
    pub passed_over: Vec<String>,
}

/// Objects, each under the part that it adds to a path.
type Children = Vec<(String, Id)>;

/// An object that is walked once all the usual paths have been.
struct Postponed {
    id: Id,
    path: String,
    is_incidental: bool,
}

struct PickleWalk<'a> {
    pickle: &'a Pickle,
    scripts: &'a ScriptModules,
    /// For each object, whether it is a tensor or leads to one.
    holds_tensor: Vec<bool>,
    is_seen: Vec<bool>,
    found: Inventory,
    /// The containers that lead to the present object.
    ancestors: Vec<Id>,
    /// How many of those are objects with attributes, whose plain ones deserve no mention.
    objects_above: usize,
    postponed: VecDeque<Postponed>,
    /// Whether the usual paths are done, so that only what they missed counts.
    is_sweeping: bool,
    is_incidental: bool,
    spent: Cell<usize>,
}

/// Lists the tensors of a pickle. `scripts` has the classes of a TorchScript archive.
pub fn find(pickle: &Pickle, scripts: &ScriptModules) -> Result<Inventory> {
    let tensors = Vec::from_iter(pickle.ids().filter(|&id| Rebuilt::of(pickle, id).is_some()));
    let mut walk = PickleWalk {
        pickle,
        scripts,
        holds_tensor: leading_to(pickle, &tensors),
        is_seen: vec![false; pickle.ids().len()],
        found: Inventory::default(),
        ancestors: Vec::new(),
        objects_above: 0,
        postponed: VecDeque::new(),
        is_sweeping: false,
        is_incidental: false,
        spent: Cell::new(0),
    };
    walk.visit(pickle.root, String::new())?;
    walk.is_sweeping = true;
    walk.visit_postponed()?;
    // A tensor is made after its storage, and a parameter after its tensor.
    for &id in tensors.iter().rev() {
        walk.is_incidental = false;
        walk.visit(id, format!("#{}", walk.found.tensors.len()))?;
        walk.visit_postponed()?;
    }
    // A list that was cut short at the limit must not pass for the whole.
    walk.check_spent().map(|()| walk.found)
}

/// For each object, whether it is one of `targets` or leads to one.
fn leading_to(pickle: &Pickle, targets: &[Id]) -> Vec<bool> {
    let mut leads = vec![false; pickle.ids().len()];
    let edges_from = |parent| pickle.parts(parent).map(move |part| (part, parent));
    let mut edges = Vec::from_iter(pickle.ids().flat_map(edges_from));
    edges.sort_unstable();
    let mut pending = targets.to_vec();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut leads[id as usize], true) {
            let from_here = &edges[edges.partition_point(|edge| edge.0 < id)..];
            let parents = from_here.iter().take_while(|edge| edge.0 == id);
            pending.extend(parents.map(|edge| edge.1));
        }
    }
    leads
}

fn joined(path: &str, part: &str) -> String {
    match path.is_empty() || part.is_empty() {
        true => [path, part].concat(),
        false => format!("{path}.{part}"),
    }
}

fn child_named(children: &Children, name: &str) -> Option<Id> {
    Some(children.iter().find(|child| child.0 == name)?.1)
}

impl<'a> PickleWalk<'a> {
    /// Charges the walk, and says whether it is still within its limit.
    fn spend(&self, bytes: usize) -> bool {
        self.spent.set(self.spent.get() + bytes);
        self.spent.get() <= MOST_SPENT_BYTES
    }

    fn check_spent(&self) -> Result<()> {
        if self.spent.get() > MOST_SPENT_BYTES {
            fail!(
                Limit,
                "its pickle expands to more objects than the limit of about a million"
            );
        }
        Ok(())
    }

    /// As many of the children as the limit has room for.
    fn affordable(&self, children: &mut dyn Iterator<Item = (String, Id)>) -> Children {
        let is_paid = |child: &(String, Id)| self.spend(child.0.len() + BYTES_FOR_A_CHILD);
        children.take_while(is_paid).collect()
    }

    fn numbered(&self, items: &[Id]) -> Children {
        let number = |(position, &item): (usize, &Id)| (position.to_string(), item);
        self.affordable(&mut items.iter().enumerate().map(number))
    }

    fn visit_postponed(&mut self) -> Result<()> {
        while let Some(next) = self.postponed.pop_front() {
            self.is_incidental = next.is_incidental;
            self.visit(next.id, next.path)?;
        }
        Ok(())
    }

    fn postpone(&mut self, path: &str, children: Children, is_incidental: bool) {
        for (part, id) in children {
            if self.spend(path.len() + BYTES_FOR_A_VISIT) && self.holds_tensor[id as usize] {
                self.postponed.push_back(Postponed {
                    id,
                    path: joined(path, &part),
                    is_incidental: is_incidental || self.is_incidental,
                });
            }
        }
    }

    fn visit(&mut self, id: Id, path: String) -> Result<()> {
        self.spend(path.len() + BYTES_FOR_A_VISIT);
        self.check_spent()?;
        // The items of a dict at the top are named even so, since they say what the file is.
        let is_top_dict =
            self.ancestors.is_empty() && matches!(self.pickle[id], PickleObject::Dict(_));
        if !self.holds_tensor[id as usize] && !is_top_dict {
            self.pass_over(id, path);
            return Ok(());
        }
        let was_seen = self.is_seen[id as usize];
        if (was_seen && self.is_sweeping) || self.ancestors.contains(&id) {
            return Ok(());
        }
        if let Some(rebuilt) = Rebuilt::of(self.pickle, id) {
            return self.add_tensor(id, path, &rebuilt);
        }
        if self.ancestors.len() == MOST_DEPTH {
            if self.objects_above > 0 {
                // Objects may be linked in long chains. The last sweep finds their tensors.
                return Ok(());
            }
            fail!(
                Limit,
                "its pickle is nested over {MOST_DEPTH} deep, which is the limit"
            );
        }
        self.is_seen[id as usize] = true;
        let (children, is_object) = match &self.pickle[id] {
            PickleObject::Sequence(items) => (self.numbered(items), false),
            PickleObject::Call(call) => self.children_of_call(id, call, &path, was_seen),
            _ => (self.entries(id), false),
        };
        self.ancestors.push(id);
        self.objects_above += usize::from(is_object);
        for (part, child) in children {
            self.visit(child, joined(&path, &part))?;
        }
        self.objects_above -= usize::from(is_object);
        self.ancestors.pop();
        Ok(())
    }

    fn add_tensor(&mut self, id: Id, path: String, rebuilt: &Rebuilt) -> Result<()> {
        let view = rebuilt.view(self.pickle).ok_or_else(|| {
            let path = shown(&path);
            error!(Damaged, "the description of the tensor '{path}' is damaged")
        })?;
        self.spend(view.held_bytes());
        let mut parts = vec![id];
        while let Some(part) = parts.pop() {
            let is_own = ![rebuilt.subclass_state, rebuilt.parameter_state].contains(&Some(part));
            if is_own && !std::mem::replace(&mut self.is_seen[part as usize], true) {
                parts.extend(self.pickle.parts(part));
            }
        }
        self.postpone(&path, self.attributes(rebuilt.subclass_state), false);
        self.postpone(&path, self.attributes(rebuilt.parameter_state), true);
        // A module may keep its weights in a form that is not read, as the quantised ones do.
        let is_incidental = self.is_incidental && !matches!(view, SavedView::Other { .. });
        self.found.tensors.push(NamedView {
            path,
            view,
            is_incidental,
        });
        Ok(())
    }

    fn pass_over(&mut self, id: Id, path: String) {
        let class = (self.pickle.call(id)).and_then(|call| self.pickle.global(call.callee));
        let is_empty = match (&self.pickle[id], class) {
            (PickleObject::Sequence(items) | PickleObject::Dict(items), _) => items.is_empty(),
            (PickleObject::Call(call), Some(("collections", "OrderedDict"))) => {
                call.items.is_empty() && self.listed_pairs(call).is_none_or(<[Id]>::is_empty)
            }
            _ => false,
        };
        if self.objects_above > 0 || self.is_sweeping || (is_empty && !path.is_empty()) {
            return;
        }
        let description = match class {
            Some((module, name)) if path.is_empty() => format!("a {module}.{name}"),
            _ if path.is_empty() => "a plain value".into(),
            Some((module, name)) if module != "collections" => format!("{path} ({module}.{name})"),
            _ => path,
        };
        self.spend(description.len());
        self.found.passed_over.push(description);
    }

    /// The items of an `OrderedDict` as Python 2 gives them: a list of pairs.
    fn listed_pairs(&self, call: &PickleCall) -> Option<&[Id]> {
        match (
            self.pickle.global(call.callee)?,
            self.pickle.sequence(call.arguments)?,
        ) {
            (("collections", "OrderedDict"), &[pairs]) => self.pickle.sequence(pairs),
            _ => None,
        }
    }

    /// The items of a dict of any class. Nothing else has any.
    fn entries(&self, id: Id) -> Children {
        let pickle = self.pickle;
        let pairs: Vec<[Id; 2]> = match &pickle[id] {
            PickleObject::Dict(items) => items.as_chunks().0.into(),
            PickleObject::Call(call) if let Some(pairs) = self.listed_pairs(call) => {
                self.spend(size_of_val(pairs));
                let pair = |&pair: &Id| pickle.sequence(pair)?.first_chunk().copied();
                pairs.iter().filter_map(pair).collect()
            }
            PickleObject::Call(call) => call.items.as_chunks().0.into(),
            _ => Vec::new(),
        };
        let named = |(position, [key, value]): (usize, [Id; 2])| {
            let name = match &pickle[key] {
                PickleObject::Text(text, _) => text.to_string(),
                PickleObject::Int(whole) => whole.to_string(),
                PickleObject::Bool(flag) => if *flag { "True" } else { "False" }.into(),
                // A number alone could be taken for the key itself.
                _ => format!("#{position}"),
            };
            (name, value)
        };
        self.affordable(&mut pairs.into_iter().enumerate().map(named))
    }

    /// The attributes that an object's state gives it: a dict, or that and the values of its slots.
    /// A state of the class's own design stands for the object.
    fn attributes(&self, state: Option<Id>) -> Children {
        let Some(state) = state else {
            return Vec::new();
        };
        let is_dict =
            |&id: &Id| matches!(self.pickle[id], PickleObject::Dict(_) | PickleObject::None);
        match self.pickle.sequence(state) {
            _ if is_dict(&state) => self.entries(state),
            Some(dicts @ [_, _]) if dicts.iter().all(is_dict) => {
                dicts.iter().flat_map(|&dict| self.entries(dict)).collect()
            }
            _ => vec![(String::new(), state)],
        }
    }

    /// What a call's result holds, and whether that is an object rather than a container.
    fn children_of_call(
        &mut self,
        id: Id,
        call: &PickleCall,
        path: &str,
        was_seen: bool,
    ) -> (Children, bool) {
        let class = self.pickle.global(call.callee).unwrap_or_default();
        let arguments = self.pickle.sequence(call.arguments).unwrap_or_default();
        let attributes = self.attributes(match class.1 {
            "reduce_graph_module" => arguments.first().copied(),
            _ => call.state,
        });
        let module_state = match self.script_of(class) {
            Some(script) => Some(self.state_of_script(script, &attributes)),
            None => self.state_of_module(&attributes, path),
        };
        if let Some(state) = module_state {
            self.postpone(path, attributes, true);
            return (state, true);
        }
        let mut items = self.entries(id);
        items.extend(self.numbered(&call.appended));
        match arguments.first() {
            Some(&wrapped) if WRAPPERS.contains(&class.1) => items.push((String::new(), wrapped)),
            // A named tuple, or an object that is rebuilt from its arguments alone.
            _ if items.is_empty() && attributes.is_empty() => items = self.numbered(arguments),
            // These mostly repeat the items.
            _ => self.postpone(path, vec![("args".into(), call.arguments)], false),
        }
        if !items.is_empty() {
            self.postpone(path, attributes, false);
            return (items, false);
        }
        // Objects refer to each other freely, so each is entered by its first path only.
        (if was_seen { Vec::new() } else { attributes }, true)
    }

    fn script_of(&self, class: (&str, &str)) -> Option<&'a ScriptModule> {
        let is_paid = self.spend(class.0.len() + class.1.len());
        self.scripts.get(class).filter(|_| is_paid)
    }

    /// What `state_dict()` takes of an `nn.Module`. `None` if these are the attributes of none.
    fn state_of_module(&mut self, attributes: &Children, path: &str) -> Option<Children> {
        let registry = |name| Some(self.entries(child_named(attributes, name)?));
        let (parameters, buffers) = (registry("_parameters")?, registry("_buffers")?);
        let submodules = registry("_modules")?;
        let set = child_named(attributes, "_non_persistent_buffers_set");
        let names = set.and_then(|set| match self.pickle.call(set) {
            Some(call) => self
                .pickle
                .sequence(*self.pickle.sequence(call.arguments)?.first()?),
            None => self.pickle.sequence(set),
        });
        let names = names.unwrap_or_default().iter();
        let names = names.map(|&name| self.pickle.text(name).unwrap_or_default());
        let is_paid = |name: &&str| self.spend(name.len() + BYTES_FOR_A_CHILD);
        let transient: HashSet<_> = names.take_while(is_paid).collect();
        let is_transient = |buffer: &(String, Id)| transient.contains(buffer.0.as_str());
        let (transient, persistent): (Children, _) = buffers.into_iter().partition(is_transient);
        self.postpone(path, transient, true);
        Some([parameters, persistent, submodules].concat())
    }

    /// What `state_dict()` takes of a scripted module.
    fn state_of_script(&self, script: &ScriptModule, attributes: &Children) -> Children {
        let is_module = |id: Id| {
            let class = (self.pickle.call(id)).and_then(|call| self.pickle.global(call.callee));
            class.is_some_and(|class| self.script_of(class).is_some())
        };
        let turn = |(name, id): &(String, Id)| match &script.buffers {
            _ if script.parameters.contains(name) => Some(0),
            _ if is_module(*id) => Some(2),
            // A state of the module's own design has no name.
            Some(buffers) => (buffers.contains(name) || name.is_empty()).then_some(1),
            None => Some(1),
        };
        let in_turn = |wanted| attributes.iter().filter(move |it| turn(it) == Some(wanted));
        (0..3).flat_map(in_turn).cloned().collect()
    }
}
