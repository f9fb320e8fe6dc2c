//! What a function is: a signature in Python's notation, a few facts, and a body.
//!
//! The signature is the only statement of a function's names, parameters and defaults. It is what
//! the reference shows, what arguments are bound to, and where a body looks them up. `a|b` gives a
//! function or a parameter a second name.

use super::binding::Objects;
use super::object::Object;
use super::syntax::InputName;
use super::syntax::tree::{Parameter, Passing};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::exec::Value;
use crate::graph::Tensor;
use crate::labels::{Array, Scope};
use crate::ops::formula::Formula;

#[derive(Clone, Copy)]
enum NativeBody {
    Array(fn(&NativeCall) -> Result<Tensor>),
    Object(fn(&NativeCall) -> Result<Object>),
    Consuming(fn(&NativeCall) -> Result<Work>),
}

/// What a function does with its arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conduct {
    /// It computes new values from their snapshots.
    Computes,
    /// The same, except that a result which only lays out the first argument anew is a view of it.
    Views,
    /// It gets the objects themselves, which it may change or give back.
    Handles,
}

/// The work of a function that has taken what it needs from its arguments.
pub type Work = Box<dyn FnOnce(&Engine) -> Result<Tensor>>;

/// One row of a table of functions in Rust.
pub struct NativeFunction {
    pub signature: &'static str,
    pub conduct: Conduct,
    /// Whether `a.name(...)` means `name(a, ...)`.
    pub is_method: bool,
    body: NativeBody,
}

const fn computing(signature: &'static str, body: NativeBody) -> NativeFunction {
    NativeFunction {
        signature,
        conduct: Conduct::Computes,
        is_method: false,
        body,
    }
}

/// A function that gives an array.
pub const fn array(
    signature: &'static str,
    body: fn(&NativeCall) -> Result<Tensor>,
) -> NativeFunction {
    computing(signature, NativeBody::Array(body))
}

/// A function that gives a view of its first argument where it can. The body may run twice for one
/// call.
pub const fn view(
    signature: &'static str,
    body: fn(&NativeCall) -> Result<Tensor>,
) -> NativeFunction {
    array(signature, body).viewing()
}

/// A function that gives an array, and reads its arguments at once. The call lets go of them before
/// the work begins, so a pipe that nothing else needs is not kept.
pub const fn consuming(
    signature: &'static str,
    body: fn(&NativeCall) -> Result<Work>,
) -> NativeFunction {
    computing(signature, NativeBody::Consuming(body))
}

/// A function that gives several arrays, or anything else that is new.
pub const fn several(
    signature: &'static str,
    body: fn(&NativeCall) -> Result<Object>,
) -> NativeFunction {
    computing(signature, NativeBody::Object(body))
}

/// A function that gives an array with labels, or something from which one is made.
pub const fn labelled(
    signature: &'static str,
    body: fn(&NativeCall) -> Result<Object>,
) -> NativeFunction {
    several(signature, body)
}

/// A function of Python's own objects, which it gets as they are.
pub const fn python(
    signature: &'static str,
    body: fn(&NativeCall) -> Result<Object>,
) -> NativeFunction {
    NativeFunction {
        conduct: Conduct::Handles,
        ..several(signature, body)
    }
}

impl NativeFunction {
    /// The same function, which arrays also have as a method.
    pub const fn method(self) -> Self {
        Self {
            is_method: true,
            ..self
        }
    }

    /// The same function with [`Conduct::Views`].
    pub const fn viewing(self) -> Self {
        Self {
            conduct: Conduct::Views,
            ..self
        }
    }

    /// The function's names, of which there is at least one.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        let names = self.signature.split('(').next().unwrap_or_default();
        names.split('|')
    }

    /// Whether a name is among the function's.
    pub fn is_named(&self, name: &str) -> bool {
        self.signature.contains(name) && self.names().any(|own| own == name)
    }

    /// Each parameter, with the text of its default.
    pub fn parameters(&self) -> impl Iterator<Item = (Parameter, &'static str)> + use<> {
        let list = self.signature.split(['(', ')']).nth(1).unwrap_or_default();
        let mut usual = Passing::Either;
        let rest = match self.conduct {
            Conduct::Handles => Passing::Rest,
            Conduct::Computes | Conduct::Views => Passing::Spread,
        };
        list.split_terminator(", ").filter_map(move |text| {
            let (passing, text) = match text.strip_prefix('*') {
                Some(name) if name.starts_with('*') => (Passing::Keywords, &name[1..]),
                Some(name) => {
                    usual = Passing::KeywordOnly;
                    (rest, name)
                }
                None => (usual, text),
            };
            let (names, default) = text.split_once('=').unwrap_or((text, ""));
            let mut names = names.split('|');
            let parameter = Parameter {
                name: names.next().filter(|name| !name.is_empty())?.into(),
                alias: names.next().map(Into::into),
                passing,
                has_default: !default.is_empty(),
            };
            Some((parameter, default))
        })
    }

    /// Runs the body. `arguments` has one value for each of the function's `parameters`.
    pub fn call(
        &self,
        context: Context,
        parameters: &[Parameter],
        arguments: Objects,
    ) -> Result<Object> {
        let engine = context.engine;
        let call = NativeCall {
            engine,
            subject: context.subject,
            scope: context.scope,
            host: context.host,
            math: Formula(engine),
            parameters,
            arguments: &arguments,
        };
        match self.body {
            NativeBody::Array(body) => body(&call).map(Object::from),
            NativeBody::Object(body) => body(&call),
            NativeBody::Consuming(body) => {
                let work = body(&call)?;
                drop(arguments);
                work(engine).map(Object::from)
            }
        }
    }
}

/// All that a script can do beyond computing.
pub trait Host: Sync {
    /// Whether an input of this name has been opened.
    fn has(&self, name: &str) -> bool;

    /// The value of an input, or of one member. Each is asked for once.
    fn load(&self, variable: &InputName) -> Result<Array>;

    /// The names of an input's members, if the script is to see it as a dict.
    fn members(&self, name: &str) -> Option<Vec<String>>;

    /// Shows what `print` was given.
    fn print(&self, text: &str);

    /// What `diff` says of two tensors of one shape, with a relative and an absolute tolerance.
    fn difference(&self, sides: [Tensor; 2], tolerances: [f64; 2]) -> Result<String>;
}

/// What every step of one run of a script needs.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub engine: &'a Engine,
    /// What begins the messages that come only once values are computed.
    pub subject: &'a str,
    /// The variables of the dataset on each of which the script runs.
    pub scope: &'a Scope,
    pub host: &'a dyn Host,
}

/// The arguments of one call, by the names of their parameters.
pub struct NativeCall<'a> {
    pub engine: &'a Engine,
    /// What begins the messages about values that do not fit.
    pub subject: &'a str,
    pub scope: &'a Scope,
    pub math: Formula<'a>,
    pub host: &'a dyn Host,
    parameters: &'a [Parameter],
    pub arguments: &'a [Object],
}

impl NativeCall<'_> {
    /// An argument by its parameter's name. One that the signature lacks is `None`, so that one body
    /// can serve several.
    pub fn object(&self, name: &str) -> &Object {
        let at = self.parameters.iter().position(|it| *it.name == *name);
        at.map_or(&Object::None, |at| &self.arguments[at])
    }

    /// An argument as `convert` takes it.
    pub fn get<T>(&self, name: &str, convert: fn(&Object, &Engine) -> Result<T>) -> Result<T> {
        convert(self.object(name), self.engine).about(name)
    }

    /// An argument as `convert` takes it, or `None` if it is Python's `None`.
    pub fn optional<T>(
        &self,
        name: &str,
        convert: fn(&Object, &Engine) -> Result<T>,
    ) -> Result<Option<T>> {
        let is_given = !matches!(self.object(name), Object::None);
        is_given.then(|| self.get(name, convert)).transpose()
    }

    /// The first argument, with any labels.
    pub fn receiver(&self) -> Result<Array> {
        self.first_object().to_labelled(self.engine)
    }

    /// The first argument, unconverted.
    pub fn first_object(&self) -> &Object {
        &self.arguments[0]
    }

    /// An argument that is a string.
    pub fn text(&self, name: &str) -> Result<&str> {
        self.object(name).to_text().about(name)
    }

    /// The first argument, as an array.
    pub fn first(&self) -> Result<Tensor> {
        self.first_object().to_array(self.engine)
    }

    /// An argument as `np.asarray` takes it.
    pub fn array(&self, name: &str) -> Result<Tensor> {
        self.get(name, Object::to_array)
    }

    /// An argument as an operand, in which a Python number stays weak.
    pub fn value(&self, name: &str) -> Result<Value> {
        self.get(name, Object::to_value)
    }

    /// An argument that is one integer, clamped to 2^60 either way.
    pub fn integer(&self, name: &str) -> Result<i64> {
        self.get(name, Object::to_integer)
    }

    /// An argument that is one integer or several.
    pub fn integers(&self, name: &str) -> Result<Vec<i64>> {
        self.get(name, |it, engine| it.to_list(engine, Object::to_integer))
    }

    /// An argument that is one integer of 0 or more.
    pub fn size(&self, name: &str) -> Result<usize> {
        self.get(name, Object::to_size)
    }

    /// An argument that is one integer of 0 or more, or several.
    pub fn sizes(&self, name: &str) -> Result<Vec<usize>> {
        self.get(name, |it, engine| it.to_list(engine, Object::to_size))
    }

    /// Python's truth of an argument.
    pub fn flag(&self, name: &str) -> Result<bool> {
        self.get(name, Object::is_true)
    }

    /// The argument `axis`, where it may be several, or `None` for all.
    pub fn axes(&self) -> Result<Option<Vec<i64>>> {
        self.optional("axis", |it, engine| it.to_list(engine, Object::to_integer))
    }

    /// The first argument and `axis`. Without an axis, the array is flattened.
    pub fn first_with_axis(&self) -> Result<(Tensor, i64)> {
        let a = self.first()?;
        Ok(match self.optional("axis", Object::to_integer)? {
            Some(axis) if a.rank() > 0 => (a, axis),
            axis => (a.reshaped(&[a.count()]), axis.unwrap_or(0)),
        })
    }

    /// The argument `dtype`.
    pub fn dtype(&self) -> Result<Option<DType>> {
        self.optional("dtype", |it, _| it.to_dtype())
    }

    /// An argument as an array, converted to `dtype` if that is given.
    pub fn array_of(&self, name: &str, dtype: Option<DType>) -> Result<Tensor> {
        match dtype {
            Some(dtype) => (self.object(name)).to_array_of(self.engine, self.subject, dtype),
            None => self.array(name),
        }
    }

    /// What a string argument stands for.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let given = self.object(name);
        let text = given.to_text().about(name)?;
        let Some(&(_, meaning)) = choices.iter().find(|(word, _)| *word == text) else {
            let words = Vec::from_iter(choices.iter().map(|(word, _)| format!("'{word}'")));
            let (words, given) = (words.join(" or "), given.described());
            fail!(Unsupported, "{name} must be {words}, not {given}");
        };
        Ok(meaning)
    }
}
