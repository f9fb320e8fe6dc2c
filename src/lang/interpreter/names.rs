//! Reading and writing variables, and what a name stands for when the script has not assigned it.

use super::Interpreter;
use crate::error::{Error, Result, error, fail};
use crate::lang::catalogue;
use crate::lang::object::{Dict, LoadedTree, LocalSlot, NdArray, Object, RunFrame};
use crate::lang::syntax::InputName;
use crate::lang::syntax::tree::{Expression, Identifier, Import, SyntaxTerm, VariablePlace};
use crate::phrases::closest;

impl Interpreter<'_> {
    /// The value of a variable. At its last reading the variable lets go of the value.
    #[inline]
    pub(super) fn read(&self, frame: &mut RunFrame, name: &Identifier) -> Result<Object> {
        let is_last = frame.unit.program.is_last_read[name.read];
        let known = match name.place {
            VariablePlace::Local(slot) => match &mut frame.slots[slot] {
                LocalSlot::Own(value) if is_last => Some(std::mem::take(value)),
                LocalSlot::Own(value) => Some(value.clone()),
                LocalSlot::Captured(cell) => cell.borrow().clone(),
                LocalSlot::Empty => None,
            },
            VariablePlace::Global(slot) if is_last => frame.unit.globals.borrow_mut()[slot].take(),
            VariablePlace::Global(slot) => frame.unit.globals.borrow()[slot].clone(),
        };
        known.map_or_else(|| self.read_unassigned(&frame.unit, name, is_last), Ok)
    }

    #[cold]
    fn read_unassigned(
        &self,
        unit: &LoadedTree,
        name: &Identifier,
        is_last: bool,
    ) -> Result<Object> {
        let text = &*name.text;
        let VariablePlace::Global(slot) = name.place else {
            fail!("'{text}' has no value yet; a name that a function assigns is its own");
        };
        let found = match unit.module {
            Some(_) => catalogue::in_scope(unit.module, text),
            None if self.is_input(unit, name) => Some(self.input(text)?),
            None if text.starts_with('_') && text != "__name__" => None,
            None if unit.program.has_import => catalogue::member("builtins", text),
            None => catalogue::in_scope(None, text),
        };
        let value = found.ok_or_else(|| unknown_name(unit, text))?;
        if !is_last {
            unit.globals.borrow_mut()[slot] = Some(value.clone());
        }
        Ok(value)
    }

    /// Whether a name still stands for an input.
    fn is_input(&self, unit: &LoadedTree, name: &Identifier) -> bool {
        matches!(name.place, VariablePlace::Global(slot) if unit.module.is_none() && !unit.is_assigned[slot].get())
            && self.context.host.has(&name.text)
    }

    fn input(&self, name: &str) -> Result<Object> {
        let variable = |member| InputName {
            name: name.into(),
            member,
        };
        let Some(members) = self.context.host.members(name) else {
            return self.load(&variable(None));
        };
        let entries = members
            .into_iter()
            .map(|member| Ok((member.clone(), self.load(&variable(Some(member)))?)));
        let mut dict = Dict::of_names(entries.collect::<Result<Vec<_>>>()?);
        dict.is_input = true;
        Ok(dict.into())
    }

    /// A lone number from text is a Python number. A list is an array.
    fn load(&self, variable: &InputName) -> Result<Object> {
        let loaded = self.context.host.load(variable)?;
        let (tensor, layout) = (&loaded.tensor, loaded.tensor.layout());
        if loaded.plain().weak_kind().is_some() && tensor.rank() == 0 {
            return Ok(Object::Number(
                tensor.scalars(self.context.engine)?[0].into(),
            ));
        }
        let array = match layout.is_transposing() && !layout.strides().contains(&0) {
            true => NdArray::in_order(tensor, &layout.storage_order()),
            false => NdArray::new(tensor.clone()),
        };
        match Object::from(loaded) {
            Object::Labelled(strings) if strings.labels().is_text => {
                return Ok(Object::Labelled(strings));
            }
            Object::Labelled(labelled) => array.set_labels(*labelled)?,
            _ => {}
        }
        Ok(Object::Array(array))
    }

    /// `base['member']`, if `base` is an input that the script does not see as a dict.
    pub(super) fn member_of_input(
        &self,
        unit: &LoadedTree,
        base: &Expression,
        member: &str,
    ) -> Result<Option<Object>> {
        let SyntaxTerm::Name(name) = &base.term else {
            return Ok(None);
        };
        let is_mapping = || self.context.host.members(&name.text).is_some();
        if !self.is_input(unit, name) {
            return Ok(None);
        }
        if let VariablePlace::Global(slot) = name.place
            && (matches!(unit.globals.borrow()[slot], Some(Object::Dict(_))) || is_mapping())
        {
            return Ok(None);
        }
        let variable = InputName {
            name: name.text.to_string(),
            member: Some(member.into()),
        };
        if let Some(known) = self.members.borrow().get(&variable) {
            return Ok(Some(known.clone()));
        }
        let value = self.load(&variable)?;
        self.members.borrow_mut().insert(variable, value.clone());
        Ok(Some(value))
    }

    /// Gives a variable a value, or with `None` deletes it.
    #[inline]
    pub(super) fn write(&self, frame: &mut RunFrame, name: &Identifier, value: Option<Object>) {
        match name.place {
            VariablePlace::Local(slot) => match &mut frame.slots[slot] {
                LocalSlot::Captured(cell) => drop(cell.replace(value)),
                own => *own = value.map_or(LocalSlot::Empty, LocalSlot::Own),
            },
            VariablePlace::Global(slot) => {
                frame.unit.is_assigned[slot].set(true);
                frame.unit.globals.borrow_mut()[slot] = value;
            }
        }
    }

    /// Binds the name of one import, or fails if the catalogue lacks its path.
    pub(super) fn import(&self, frame: &mut RunFrame, import: &Import) -> Result<()> {
        let path = &*import.path;
        let found = match (catalogue::module(path), path.rsplit_once('.')) {
            (Some(module), _) => module,
            (None, Some((parent, name)))
                if let Some(Object::Module(parent)) = catalogue::module(parent) =>
            {
                module_member(parent, name)?
            }
            (None, parts) => return Err(catalogue::unknown_module(parts.map_or(path, |it| it.0))),
        };
        let value = match import.binds_root {
            true => catalogue::module(&import.name.text),
            false => Some(found),
        };
        self.write(frame, &import.name, value);
        Ok(())
    }

    /// `from path import *`, for the names that the script mentions.
    pub(super) fn import_all(&self, unit: &LoadedTree, path: &str) -> Result<()> {
        let Some(Object::Module(path)) = catalogue::module(path) else {
            return Err(catalogue::unknown_module(path));
        };
        for (slot, name) in unit.program.globals.iter().enumerate() {
            // NumPy has no such names, though `np.float` is accepted here.
            let is_pythons = matches!(&**name, "int" | "float" | "complex");
            if !is_pythons && let Ok(value) = module_member(path, name) {
                unit.is_assigned[slot].set(true);
                unit.globals.borrow_mut()[slot] = Some(value);
            }
        }
        Ok(())
    }
}

/// `path.name`, as a script may use it.
pub fn module_member(path: &'static str, name: &str) -> Result<Object> {
    // A script without an import has these without a prefix, so `np.` is allowed before them too.
    let is_bare = path == "numpy" && catalogue::BARE_SPECIAL.contains(&name);
    let of_scipy = || catalogue::member("scipy.special", name).filter(|_| is_bare);
    match catalogue::member(path, name).or_else(of_scipy) {
        Some(member) if !name.starts_with('_') => Ok(member),
        _ if path == "scipy" => Err(catalogue::unknown_module(&format!("{path}.{name}"))),
        _ => {
            let advice = catalogue::advice(&[catalogue::home(path)], name);
            fail!(Unsupported, "unknown function '{path}.{name}'; {advice}")
        }
    }
}

fn unknown_name(unit: &LoadedTree, name: &str) -> Error {
    if unit.program.has_import && catalogue::in_scope(None, name).is_some() {
        return error!(
            "'{name}' has no value; a script with an import must import all that it uses"
        );
    }
    if name == "xr" {
        return catalogue::unknown_module("xarray");
    }
    let mentioned = unit.program.globals.iter().zip(&unit.is_assigned);
    let assigned = mentioned
        .filter(|(own, is_assigned)| is_assigned.get() && ***own != *name)
        .map(|(own, _)| &**own);
    // Any two names of one letter are a slip apart.
    let is_alike = |other: &&str| name.len() > 1 || other.eq_ignore_ascii_case(name);
    let advice = match closest(name, assigned.filter(is_alike)) {
        Some(nearest) => format!(", or did you mean '{nearest}'?"),
        None => String::new(),
    };
    error!(
        Missing,
        "'{name}' has no value; give it one after the expression, as in {name}=FILE{advice}"
    )
}
