//! Attributes and methods: what `base.name` stands for, and assigning to it.

use super::Interpreter;
use super::names::module_member;
use crate::dtype::Kind;
use crate::error::{Error, Result, error, fail};
use crate::lang::binding::CallArguments;
use crate::lang::catalogue::builtin;
use crate::lang::labelled::{self, LabelledOperation};
use crate::lang::object::{Class, DictKind, ItemsKind, LoadedTree, Mutable, Object, RunFrame};
use crate::lang::subscript::{self, ATTRIBUTES};
use crate::lang::syntax::tree::{AttributeName, Expression, SyntaxTerm};
use crate::lang::{catalogue, python};
use crate::ops::number::Number;

impl Interpreter<'_> {
    /// What the name of an attribute stands for in a module or among a type's methods.
    pub(super) fn cached(
        &self,
        unit: &LoadedTree,
        name: &AttributeName,
        owner: &'static str,
        find: impl FnOnce() -> Option<Object>,
    ) -> Option<Object> {
        if let Some((own, known)) = &unit.sites.borrow()[name.site]
            && *own == owner
        {
            return Some(known.clone());
        }
        let found = find()?;
        unit.sites.borrow_mut()[name.site] = Some((owner, found.clone()));
        Some(found)
    }

    /// The method of a name that an object has, if it has one.
    pub(super) fn method(
        &self,
        unit: &LoadedTree,
        receiver: &Object,
        name: &AttributeName,
    ) -> Option<Object> {
        let owner = owner_of_methods(receiver, &name.text)?;
        self.cached(unit, name, owner, || method_of(owner, &name.text))
    }

    /// `base.name`.
    pub(super) fn attribute(
        &self,
        unit: &LoadedTree,
        base: Object,
        name: &AttributeName,
    ) -> Result<Object> {
        if let Object::Module(path) = base {
            let found = self.cached(unit, name, path, || module_member(path, &name.text).ok());
            return found.map_or_else(|| module_member(path, &name.text), Ok);
        }
        self.attribute_named(base, &name.text)
    }

    /// `getattr(base, name)`, which has no place in the text, and so no cache.
    pub(super) fn attribute_named(&self, base: Object, name: &str) -> Result<Object> {
        if let Object::Module(path) = base {
            return module_member(path, name);
        }
        self.field(&base, name).or_else(|error| {
            match owner_of_methods(&base, name).and_then(|owner| method_of(owner, name)) {
                Some(Object::Builtin(method)) => Ok(Object::Method(Mutable::shared(base), method)),
                _ => Err(error),
            }
        })
    }

    /// An attribute that is no method.
    fn field(&self, base: &Object, name: &str) -> Result<Object> {
        let engine = self.context.engine;
        let of_labelled = |operand: Object| {
            let found = labelled::evaluate(
                self.context,
                &LabelledOperation::Attribute(name),
                &[operand],
            );
            found.unwrap_or_else(|| Err(no_attribute(base, name)))
        };
        match (base, name) {
            (Object::Array(array), "values" | "data") if array.has_labels() => {
                let view = array.viewed(array.layout().clone());
                if let Object::Labelled(times) =
                    labelled::as_values_of(&array.labelled(engine)?, array.tensor())
                {
                    view.set_labels(*times)?;
                }
                Ok(Object::Array(view))
            }
            (Object::Array(array), "T" | "mT") if array.has_labels() => {
                self.viewed_by(array, of_labelled)
            }
            (Object::Array(array), _)
                if !array.has_labels()
                    || (ATTRIBUTES.contains(&name) && !matches!(name, "real" | "imag")) =>
            {
                self.settled(subscript::attribute(array, name)?)
            }
            (Object::Array(_) | Object::Labelled(_) | Object::Dates(_), _) => {
                self.settled(of_labelled(base.clone().snapshot(engine)?)?)
            }
            (&Object::Number(Number::Complex(z)), "real") => Ok(z.re.into()),
            (&Object::Number(Number::Complex(z)), "imag") => Ok(z.im.into()),
            (Object::Number(_), "real") => Ok(base.clone()),
            (Object::Number(Number::Float(_)), "imag") => Ok(0.0.into()),
            (Object::Number(_), "imag") => Ok(0i64.into()),
            (Object::Number(_) | Object::Scalar(..), _) => {
                self.field(&base.to_array(engine)?.into(), name)
            }
            (Object::Items(items), _)
                if items.form == ItemsKind::Tuple && items.names.iter().any(|it| it == name) =>
            {
                python::item(engine, base, &name.into())
            }
            // As in what `np.load` gives for an archive.
            (Object::Dict(dict), "files") => {
                Object::list(dict.borrow().entries().map(|[key, _]| key.clone()))
            }
            (Object::Items(items), "_fields") => {
                Object::tuple(items.names.iter().map(String::as_str))
            }
            (Object::Record(_), _) if !name.starts_with("__") => {
                let getter = || base.record_field(&format!("get_{name}"));
                match base.record_field(name) {
                    Some(value) => Ok(value),
                    None if let Some(getter) = getter() => {
                        self.call(&getter, CallArguments::default())
                    }
                    None => Err(no_attribute(base, name)),
                }
            }
            (Object::DType(dtype), "itemsize") => Ok(dtype.width().into()),
            (Object::DType(dtype), "name" | "__name__") => Ok(dtype.name().into()),
            (Object::DType(_), "type") => Ok(base.clone()),
            (Object::DType(dtype), "kind") => Ok(match dtype.kind() {
                Kind::Bool => "b",
                Kind::Integer if dtype.is_unsigned() => "u",
                Kind::Integer => "i",
                Kind::Float => "f",
                Kind::Complex => "c",
            }
            .into()),
            (Object::Slice(_) | Object::Interval(_) | Object::Range(_), _)
                if let Some(at) = ["start", "stop", "step"].iter().position(|it| *it == name) =>
            {
                Ok(match base {
                    Object::Slice(parts) => parts[at].map_or(Object::None, Object::from),
                    Object::Interval(parts) => parts.borrow()[at].clone(),
                    Object::Range(parts) => parts[at].into(),
                    _ => Object::None,
                })
            }
            (Object::Builtin(function), "__name__") => Ok(function.name().into()),
            (Object::Class(class), "__name__") => Ok(class.name().into()),
            (Object::Function(function), "__name__") if function.unit.module.is_none() => {
                Ok(match function.code.signature.split('(').next() {
                    Some("lambda") | None => "<lambda>".into(),
                    Some(name) => name.into(),
                })
            }
            (Object::Class(Class::Str), _) if let Some(method) = method_of("str", name) => {
                Ok(method)
            }
            (Object::Class(Class::Dict), "fromkeys") => {
                method_of("builtins", "_fromkeys").ok_or_else(|| no_attribute(base, name))
            }
            (Object::Builtin(function), "from_iterable") if function.name() == "chain" => {
                method_of("itertools", "_from_iterable").ok_or_else(|| no_attribute(base, name))
            }
            (&Object::Builtin(function), "nin")
                if let Some(inputs) = builtin(function).ufunc_inputs =>
            {
                Ok(inputs.into())
            }
            _ => Err(no_attribute(base, name)),
        }
    }

    /// `base.name = value`.
    pub(super) fn set_attribute(&self, base: Object, name: &str, value: Object) -> Result<()> {
        match (&base, name) {
            (Object::Array(_), "real" | "imag" | "flat") => self
                .call_library(
                    "ndarray",
                    &format!("_set_{name}"),
                    CallArguments::of([base, value]),
                )
                .map(drop),
            _ => fail!("'{name}' of {} cannot be assigned", base.described()),
        }
    }

    /// `base.shape = shape`. An array's layout never changes, so the variable gets a new view. That is
    /// NumPy's result only if nothing else has the array, and anything else is refused.
    pub(super) fn set_shape(
        &self,
        frame: &mut RunFrame,
        base: &Expression,
        shape: Object,
    ) -> Result<()> {
        let refusal = |why| error!(Unsupported, "{why}; write a = a.reshape(...)");
        let (SyntaxTerm::Name(name), Object::Array(array)) =
            (&base.term, self.evaluate(frame, base)?)
        else {
            return Err(refusal(
                "only the shape of an array in a variable can be assigned",
            ));
        };
        self.write(frame, name, None);
        self.pending
            .borrow_mut()
            .retain(|it| it.address() != array.address());
        if array.handles() > 1 {
            return Err(refusal(
                "this array has another name, so its shape cannot be assigned",
            ));
        }
        let reshape = module_member("numpy", "reshape")?;
        match self.call(
            &reshape,
            CallArguments::of([Object::Array(array.clone()), shape]),
        )? {
            Object::Array(view) if view.shares_buffer(&array) => {
                self.write(frame, name, Some(Object::Array(view)));
                Ok(())
            }
            _ => Err(refusal("this shape needs a copy")),
        }
    }
}

fn no_attribute(base: &Object, name: &str) -> Error {
    error!("{} has no attribute '{name}'", base.described())
}

/// The module that would have the method of a name for an object.
fn owner_of_methods(receiver: &Object, name: &str) -> Option<&'static str> {
    Some(match receiver {
        Object::Items(_) if matches!(name, "index" | "count" | "_asdict" | "_replace") => "list",
        _ if name.starts_with('_') => return None,
        Object::Text(_) => "str",
        Object::List(_) => "list",
        Object::Dict(dict) => match dict.borrow().kind {
            DictKind::Counter => "Counter",
            DictKind::Ordered => "OrderedDict",
            DictKind::Plain | DictKind::Defaulting(_) => "dict",
        },
        Object::Set(_) => "set",
        &Object::Builtin(function) if builtin(function).ufunc_inputs.is_some() => "ufunc",
        Object::Divided(_) => "ndarray",
        _ if receiver.is_numeric() => "ndarray",
        _ => return None,
    })
}

/// The method of a name in a type's module. The kinds of dict inherit those of `dict`.
fn method_of(owner: &'static str, name: &str) -> Option<Object> {
    let inherits = matches!(owner, "Counter" | "OrderedDict");
    let inherited = || catalogue::function("dict", name).filter(|_| inherits);
    let method = catalogue::function(owner, name).or_else(inherited)?;
    Some(Object::Builtin(method))
}
