//! Calling the script's functions, those of the library and those in Rust.

use std::rc::Rc;

use super::Interpreter;
use super::arguments::{as_python_integer, has_labels, without_labels};
use super::schedule::order_of_result;
use super::statements::Jump;
use crate::error::{Error, ErrorKind, Result, error, fail};
use crate::lang::binding::CallArguments;
use crate::lang::call::{Conduct, Context};
use crate::lang::catalogue::{self, Builtin, Overload, builtin};
use crate::lang::object::{Closure, LoadedTree, LocalSlot, Object, RunFrame};
use crate::lang::subscript::ATTRIBUTES;
use crate::lang::syntax::tree::{Argument, CodeBody, Expression, SyntaxTerm};
use crate::lang::{labelled, quick};

/// Whether `sum`, `max` or their like is meant to be NumPy's.
fn prefers_numpy(name: &str, arguments: &CallArguments) -> bool {
    let Some(first) = arguments.positional.first() else {
        return true;
    };
    match (first.shape(), name) {
        _ if arguments
            .keywords
            .iter()
            .any(|(word, _)| matches!(&**word, "axis" | "keepdims" | "dtype" | "decimals")) =>
        {
            true
        }
        (None, _) => false,
        (Some([]), "min" | "max") => arguments.positional.len() == 1,
        (Some([]), "round" | "pow" | "abs") => first.scalar_dtype().is_none(),
        _ => true,
    }
}

impl Interpreter<'_> {
    /// Evaluates the callee, then the arguments from left to right, and calls.
    pub(super) fn call_expression(
        &self,
        frame: &mut RunFrame,
        callee: &Expression,
        given: &[Argument],
    ) -> Result<Object> {
        let mut arguments = CallArguments::default();
        let (span, callee) = (callee.span, self.callee(frame, callee, &mut arguments)?);
        for argument in given {
            match argument {
                Argument::Positional(value) => {
                    self.evaluate_into(frame, value, &mut arguments.positional)?
                }
                Argument::Keyword(name, value) => arguments
                    .keywords
                    .push((name.clone(), self.evaluate(frame, value)?)),
                Argument::Keywords(value) => {
                    let Object::Dict(dict) = self.evaluate(frame, value)? else {
                        fail!("'**' needs a dict");
                    };
                    for [key, value] in dict.borrow().entries() {
                        arguments
                            .keywords
                            .push((key.to_text()?.into(), value.clone()));
                    }
                }
            }
        }
        let around = self.running_at.get();
        self.enter(frame, span);
        let result = self.call(&callee, arguments);
        if result.is_ok() {
            self.running_at.set(around);
        }
        result.map_err(|error| match callee {
            // The user's line names the library's function, but not what that has called.
            Object::Builtin(function)
                if frame.unit.module.is_none()
                    && builtin(function).overloads.is_empty()
                    && self.failed_at.get().is_none()
                    && !error.to_string().contains(function.name()) =>
            {
                error.about(function.name())
            }
            _ => error,
        })
    }

    /// What a call calls. The receiver of a method becomes the first argument.
    fn callee(
        &self,
        frame: &mut RunFrame,
        callee: &Expression,
        arguments: &mut CallArguments,
    ) -> Result<Object> {
        let (base, name) = match &callee.term {
            SyntaxTerm::Attribute(base, name) => (self.evaluate(frame, base)?, name),
            SyntaxTerm::Name(name) => {
                return self.read(frame, name).map_err(|error| match error.kind() {
                    ErrorKind::Missing => {
                        let advice =
                            catalogue::advice(&["numpy", "builtins", "scipy.special"], &name.text);
                        error!("unknown function '{}'; {advice}", name.text)
                    }
                    _ => error,
                });
            }
            _ => return self.evaluate(frame, callee),
        };
        match self.method(&frame.unit, &base, name) {
            Some(method) => {
                arguments.positional.push(base);
                Ok(method)
            }
            None if base.is_numeric() => Err(unknown_method(&name.text)),
            None => self.attribute(&frame.unit, base, name),
        }
    }

    /// Calls any object that can be called: a function, a bound method, a type or a dtype.
    pub(super) fn call(&self, callee: &Object, mut arguments: CallArguments) -> Result<Object> {
        match callee {
            Object::Function(closure) => {
                if self.calls.get() > 1 {
                    self.tick();
                }
                self.call_closure(closure, arguments)
            }
            &Object::Builtin(function) => self.call_builtin(builtin(function), arguments),
            Object::Method(receiver, method) => {
                arguments.positional.insert(0, receiver.borrow().clone());
                self.call_builtin(builtin(*method), arguments)
            }
            &Object::Class(class) => match self.constructors[class as usize]
                .get_or_init(|| catalogue::function(class.module(), class.name()))
            {
                Some(constructor) => self.call_builtin(constructor, arguments),
                None => fail!("{} cannot be called", callee.described()),
            },
            &Object::DType(dtype) => {
                if let ([value], []) = (&arguments.positional[..], &arguments.keywords[..])
                    && let Some(bits) = quick::element_bits(value, dtype)
                {
                    return Ok(Object::Scalar(
                        dtype,
                        crate::dtype::Scalar::read(dtype, &bits),
                    ));
                }
                arguments.positional.insert(0, callee.clone());
                self.call_library("numpy", "_convert", arguments)
            }
            record if let Some(function) = record.record_field("__call__") => {
                self.call(&function, arguments)
            }
            other => fail!("{} cannot be called", other.described()),
        }
    }

    fn call_closure(&self, closure: &Closure, arguments: CallArguments) -> Result<Object> {
        let code = &*closure.code;
        if let Some(misfit) = arguments.misfit(&code.parameters) {
            return Err(misfit.error(&code.signature, &code.parameters));
        }
        let bound = arguments.bind(&code.parameters, |at| closure.defaults.borrow()[at].clone())?;
        let mut slots = Vec::with_capacity(code.slots);
        slots.extend(bound.into_iter().map(LocalSlot::Own));
        slots.resize(code.slots, LocalSlot::Empty);
        for (&(_, inner), captured) in code.captures.iter().zip(&closure.captured) {
            slots[inner] = captured.clone();
        }
        let mut frame = RunFrame {
            slots,
            unit: closure.unit.clone(),
        };
        let was_in_library = self.is_in_library.replace(closure.unit.module.is_some());
        let result = self.deeper(|| match &code.body {
            CodeBody::Block(body) => match self.block(&mut frame, body)? {
                Jump::Return(value) => Ok(value),
                _ => Ok(Object::None),
            },
            CodeBody::Lambda(value) => self.evaluate(&mut frame, value),
            CodeBody::Generator(_) => unreachable!("a generator is no function"),
        });
        self.is_in_library.set(was_in_library);
        result
    }

    /// Calls a function that the library is known to have.
    pub(super) fn call_library(
        &self,
        module: &'static str,
        name: &str,
        arguments: CallArguments,
    ) -> Result<Object> {
        let function = catalogue::function(module, name).expect("the library has the function");
        self.call_definition(function, arguments)
    }

    /// Calls the form of a function that is written in the library.
    fn call_definition(
        &self,
        function: &'static Builtin,
        mut arguments: CallArguments,
    ) -> Result<Object> {
        let Some(source) = function.source else {
            let name = &function.name;
            match catalogue::function("numpy", name) {
                Some(_) => {
                    fail!("an array without labels has no method '{name}'; write {name}(a, ...)")
                }
                None => fail!(
                    "an array without labels has no method '{name}'; only one with named axes has"
                ),
            }
        };
        // Only the interpreter knows the attributes, so the library's `getattr` leaves this form to it.
        if let ([base, Object::Text(name)], "getattr") =
            (&arguments.positional[..], &*function.name)
            && arguments.keywords.is_empty()
        {
            return self.attribute_named(base.clone(), name);
        }
        if function.is_numeric() && !source.takes_labels() {
            arguments.change_each(without_labels)?;
        }
        if function.takes_integers_as_settings() && !self.is_in_library.get() {
            arguments.change_each(|it| as_python_integer(self.context.engine, it))?;
        }
        let key = std::ptr::from_ref(function).addr();
        let known = self.library.borrow().get(&key).cloned();
        let closure = match known {
            Some(closure) => closure,
            None => {
                let unit = LoadedTree::new(function.program(source)?, Some(function.module));
                let closure = self.define(unit)?;
                self.library.borrow_mut().insert(key, closure.clone());
                closure
            }
        };
        self.call_closure(&closure, arguments)
    }

    /// The function that is the one statement of a unit. Its name there still means all its forms.
    fn define(&self, unit: Rc<LoadedTree>) -> Result<Rc<Closure>> {
        let program = unit.program.clone();
        let mut frame = RunFrame {
            slots: vec![LocalSlot::Empty; program.slots],
            unit,
        };
        self.block(&mut frame, &program.body)?;
        let globals = frame
            .unit
            .globals
            .replace(vec![None; program.globals.len()]);
        let closure = globals.into_iter().find_map(|value| match value {
            Some(Object::Function(closure)) => Some(closure),
            _ => None,
        });
        Ok(closure.expect("the text is a definition"))
    }

    fn call_builtin(
        &self,
        function: &'static Builtin,
        mut arguments: CallArguments,
    ) -> Result<Object> {
        if let Some(of_numpy) = function.for_arrays
            && prefers_numpy(&function.name, &arguments)
        {
            return self.call_builtin(of_numpy, arguments);
        }
        let is_numeric = function.is_numeric();
        for value in arguments.values().filter(|_| is_numeric) {
            match value {
                Object::List(list) => list.borrow().iter().try_for_each(|it| self.prepare(it))?,
                Object::Items(items) => items.values.iter().try_for_each(|it| self.prepare(it))?,
                other => self.prepare(other)?,
            }
        }
        if let (Some(shortcut), []) = (function.shortcut, &arguments.keywords[..])
            && let Some(result) = shortcut(self.context.engine, &arguments.positional)
        {
            return Ok(result);
        }
        if !is_numeric {
            return self.call_fitting(function, false, arguments);
        }
        let input_count = function.out_position.unwrap_or(usize::MAX);
        let named = arguments.keywords.iter_mut().filter(|it| &*it.0 != "out");
        let inputs =
            (arguments.positional.iter_mut().take(input_count)).chain(named.map(|it| &mut it.1));
        let times = self.share_epoch(inputs)?;
        let is_option = |word: &str| {
            word == "out"
                || (function.ufunc_inputs.is_some()
                    && matches!(word, "where" | "dtype" | "casting"))
        };
        if function.out_position.map(|at| at + 1) == Some(arguments.positional.len()) {
            let out = arguments.positional.pop().unwrap_or_default();
            arguments.keywords.push(("out".into(), out));
        }
        if arguments.keywords.iter().any(|(word, _)| is_option(word)) {
            let options = ["out", "where", "dtype", "casting"]
                .map(|word| is_option(word).then(|| arguments.take(word)).flatten());
            let leading = [Object::Builtin(function)]
                .into_iter()
                .chain(options.map(Option::unwrap_or_default));
            arguments.positional.insert_many(0, leading);
            let result = self.call_library("numpy", "_apply", arguments)?;
            // An `out` holds another quantity now, as after `*=`.
            if let (Object::Array(out), Some(effect)) = (&result, function.effect)
                && out.has_labels()
            {
                let engine = self.context.engine;
                out.set_labels(
                    out.labelled(engine)?
                        .with_values(engine, effect, out.tensor())?,
                )?;
            }
            return Ok(result);
        }
        let is_first_labelled = arguments.positional.first().is_some_and(has_labels);
        let fits = |it: &Overload| arguments.misfit(&it.parameters).is_none();
        let has_own_rule = is_first_labelled
            && (function.labelled.iter().any(fits)
                || (function.source.is_some_and(|it| it.takes_labels())
                    && !function.overloads.iter().any(fits)));
        match function.effect {
            Some(effect)
                if !has_own_rule
                    && arguments
                        .values()
                        .any(|it| it.shape().is_some() && has_labels(it)) =>
            {
                arguments.change_each(|it| it.snapshot(self.context.engine))?;
                let operands = Vec::from_iter(arguments.values().cloned());
                let result = labelled::elementwise(self.context, &operands, effect, |plain| {
                    let mut plain = plain.into_iter();
                    arguments.change_each(|_| plain.next().unwrap_or_default().thawed(&mut Ok))?;
                    self.call_fitting(function, false, arguments)
                });
                self.settled(result?)
            }
            _ if is_first_labelled && labelled::keeps_places(function.module, &function.name) => {
                let image = match arguments.positional[0]
                    .clone()
                    .snapshot(self.context.engine)?
                {
                    Object::Labelled(image) if image.labels().geometry.is_some() => image,
                    _ => return self.call_fitting(function, true, arguments),
                };
                let result = self.call_fitting(function, true, arguments)?;
                self.settled(labelled::placed_like(self.context.engine, &image, result)?)
            }
            _ if let Some(times) = times.filter(|_| labelled::picks_values(&function.name)) => {
                match self.call_fitting(function, is_first_labelled, arguments)? {
                    Object::Array(picked) if !picked.has_labels() => {
                        self.settled(labelled::as_values_of(&times, picked.tensor()))
                    }
                    other => Ok(other),
                }
            }
            _ => self.call_fitting(function, is_first_labelled, arguments),
        }
    }

    /// Calls the first form of a function that the arguments fit.
    fn call_fitting(
        &self,
        function: &'static Builtin,
        is_labelled: bool,
        arguments: CallArguments,
    ) -> Result<Object> {
        if let Some(for_complex) = function.for_complex
            && arguments.positional.iter().any(Object::is_complex)
        {
            return self.call_definition(for_complex, arguments);
        }
        let labelled = function.labelled.iter().filter(|_| is_labelled);
        let mut overloads = labelled.chain(&function.overloads);
        if let Some(overload) = overloads
            .clone()
            .find(|it| arguments.misfit(&it.parameters).is_none())
        {
            return self.call_overload(function, overload, arguments);
        }
        let is_weighty =
            |it: &Object| !matches!(it, Object::Array(array) if !array.has_weighty_labels());
        // The library would pass over what the labels mean for a reduction.
        let needs_labels = is_labelled
            && !function.labelled.is_empty()
            && is_weighty(&arguments.positional[0])
            && !function.source.is_some_and(|it| it.takes_labels());
        match overloads
            .next()
            .filter(|_| function.source.is_none() || needs_labels)
        {
            Some(first) if let Some(misfit) = arguments.misfit(&first.parameters) => {
                Err(misfit.error(first.function.signature, &first.parameters))
            }
            _ => self.call_definition(function, arguments),
        }
    }

    fn call_overload(
        &self,
        builtin: &Builtin,
        overload: &Overload,
        arguments: CallArguments,
    ) -> Result<Object> {
        let (function, parameters) = (overload.function, &overload.parameters);
        let mut bound = arguments.bind(parameters, |at| overload.default(at))?;
        if !builtin.is_numeric() {
            return function.call(self.context, parameters, bound);
        }
        let (engine, subject) = (self.context.engine, &*self.subject());
        let context = Context {
            subject,
            ..self.context
        };
        if function.conduct == Conduct::Handles {
            return match function.call(context, parameters, bound)? {
                array @ Object::Array(_) => self.settled(array),
                other => Ok(other),
            };
        }
        let order = builtin.effect.and_then(|_| order_of_result(bound.iter()));
        let viewed = match (function.conduct, bound.first()) {
            (Conduct::Views, Some(Object::Array(array))) => Some(array.clone()),
            _ => None,
        };
        for value in bound.iter_mut().skip(viewed.is_some().into()) {
            *value = std::mem::take(value).snapshot(engine)?;
        }
        match viewed {
            Some(array) => self.viewed_by(&array, |first| {
                let mut bound = bound.clone();
                bound[0] = first;
                function.call(context, parameters, bound)
            }),
            None => {
                self.settled_in_order(function.call(context, parameters, bound)?, order.as_deref())
            }
        }
    }
}

fn unknown_method(name: &str) -> Error {
    match catalogue::function("numpy", name) {
        _ if ATTRIBUTES.contains(&name) => error!("'.{name}' takes no brackets"),
        Some(_) => error!("an array has no method '{name}'; write {name}(a, ...)"),
        None => error!(
            "unknown method '{name}'; {}",
            catalogue::advice(&["ndarray", "numpy"], name)
        ),
    }
}
