//! Calls: finding the function, and binding the arguments to its parameters.

use super::advice;
use super::cursor::{Callee, Parser};
use crate::error::{Result, error};
use crate::lang::binding::{self, Bound};
use crate::lang::convert::dtype_of_name;
use crate::lang::functions;
use crate::lang::labelled;
use crate::lang::lexer::Token;
use crate::lang::node::{LateCall, NodeId, Operation};
use crate::lang::object::{Form, Object};
use crate::lang::span::Span;
use crate::lang::subscript::ATTRIBUTES;

type Arguments<'a> = binding::Arguments<'a, NodeId>;

impl<'a> Parser<'a> {
    /// What follows the dot after a value.
    pub fn attribute_or_method(&mut self, receiver: NodeId) -> Result<NodeId> {
        let span = self.here();
        let name = self.name()?;
        let is_function = functions::named(name).next().is_some();
        let is_method = functions::named(name).any(|function| function.is_method);
        let error = match self.sees("(") {
            true if is_method || labelled::methods(name).next().is_some() => {
                return self.call(name, Callee::MethodOf(receiver), span);
            }
            true if ATTRIBUTES.contains(&name) => error!("'.{name}' takes no brackets"),
            true if name == "sort" => error!("'.sort()' gives no value; write sort(a)"),
            true if is_function && dtype_of_name(name).is_none() => {
                error!("an array has no method '{name}'; write {name}(a, ...)")
            }
            true => error!("unknown method '{name}'; {}", advice::about_function(name)),
            // These are also the fields of `finfo` and `iinfo`.
            false if is_method && !matches!(name, "min" | "max") => {
                error!("'{name}' is a method; call it, as in a.{name}()")
            }
            false => return self.add(Operation::Attribute(name.into()), vec![receiver], span),
        };
        Err(self.error_at(span, error))
    }

    /// The brackets after a function's name, which is at `span`.
    pub fn call(&mut self, name: &str, callee: Callee, span: Span) -> Result<NodeId> {
        let is_method = matches!(callee, Callee::MethodOf(_));
        let exists = labelled::candidates(name, is_method)
            .chain(functions::named(name))
            .next()
            .is_some();
        let dtype = dtype_of_name(name).filter(|_| !exists);
        if !exists && dtype.is_none() && name != "dict" {
            let advice = advice::about_function(name);
            return Err(self.error_at(span, error!("unknown function '{name}'; {advice}")));
        }
        let mut arguments = self.arguments()?;
        if let Callee::MethodOf(receiver) = callee {
            arguments.positional.insert(0, receiver);
        }
        let is_of_two = arguments.positional.len() == 2 && arguments.keywords.is_empty();
        if callee == Callee::Bare && is_of_two && matches!(name, "min" | "max") {
            return self.bound_call(&format!("builtins.{name}"), &arguments, span);
        }
        if name == "dict" {
            if !arguments.positional.is_empty() {
                let error = error!("dict() takes only keywords, as in dict(low=a, high=b)");
                return Err(self.error_at(span, error));
            }
            let entries = arguments.keywords.into_iter();
            return self.dict(entries.map(|(key, it)| (key.into(), it)).collect(), span);
        }
        let Some(dtype) = dtype else {
            if let Some(bound) = arguments
                .bind_any(functions::named(name).chain(labelled::candidates(name, is_method)))
                && labelled::keeps_labels(name, is_method)
            {
                let gives = bound.map_err(|error| self.error_at(span, error))?.0.gives;
                let (keywords, values): (Vec<_>, Vec<_>) = arguments
                    .keywords
                    .iter()
                    .map(|&(word, node)| (word.to_owned(), node))
                    .unzip();
                let call = LateCall {
                    name: name.into(),
                    is_method,
                    keywords,
                    gives,
                };
                return self.add(
                    Operation::LateCall(call),
                    [arguments.positional, values].concat(),
                    span,
                );
            }
            return self.bound_call(name, &arguments, span);
        };
        // A dtype is called to convert a value.
        let dtype = self.literal(Object::DType(dtype), span)?;
        arguments.keywords.push(("dtype", dtype));
        self.bound_call("array", &arguments, span)
    }

    /// The result of a function of the `math` module, given that of NumPy's.
    pub fn as_in_math(&mut self, name: &str, result: NodeId, span: Span) -> Result<NodeId> {
        if !matches!(name, "floor" | "ceil" | "trunc") {
            return self.add(Operation::ToNumber, vec![result], span);
        }
        let mut arguments = Arguments {
            positional: Vec::new(),
            keywords: Vec::new(),
        };
        arguments.positional.push(result);
        self.bound_call("int", &arguments, span)
    }

    fn arguments(&mut self) -> Result<Arguments<'a>> {
        let mut arguments = Arguments {
            positional: Vec::new(),
            keywords: Vec::new(),
        };
        self.expect("(")?;
        self.list(")", |parser| {
            if parser.ahead(1) == Token::Symbol("=") {
                let keyword = parser.name()?;
                parser.advance();
                arguments.keywords.push((keyword, parser.expression()?));
            } else if arguments.keywords.is_empty() {
                arguments.positional.push(parser.item()?);
            } else {
                return Err(parser.unexpected("another name=value"));
            }
            Ok(())
        })?;
        Ok(arguments)
    }

    /// Calls the first function of this name that the arguments fit. There must be one of the name.
    fn bound_call(&mut self, name: &str, arguments: &Arguments, span: Span) -> Result<NodeId> {
        let (function, bound) = arguments
            .bind_any(functions::named(name))
            .expect("the caller has looked the name up")
            .map_err(|error| self.error_at(span, error))?;
        let operands = bound.into_iter().map(|bound| match bound {
            Bound::Given(node) if self.is_starred(node) => {
                let error = error!("'*' cannot fill the parameters of {}", function.signature);
                Err(self.error_at(self.nodes[node].span, error))
            }
            Bound::Given(node) => Ok(node),
            // `reshape(2, 3)` and `reshape((2, 3))` are the same.
            Bound::Rest(nodes) if nodes.len() == 1 && !self.is_starred(nodes[0]) => Ok(nodes[0]),
            Bound::Rest(nodes) => self.items(Form::Tuple, nodes, span),
            Bound::Keywords(entries) => self.dict(entries, span),
            Bound::Default(object) => self.literal(object, span),
        });
        let operands = operands.collect::<Result<_>>()?;
        self.add(Operation::Call(function), operands, span)
    }
}
