//! A script as its caller sees it: parsed once, and run for each set of inputs.

use super::call::{Context, Sort};
use super::interpreter::{Interpreter, Load};
use super::node::{Program, Variable};
use super::object::{Form, Object};
use super::sorts::sorts;
use super::{lexer, parser};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::labels::{Array, Scope};
use crate::phrases::size;

/// The length of a script.
pub const MOST_BYTES: usize = 1 << 20;

pub struct Script {
    text: String,
    program: Program,
}

/// The arrays of a result, each under its name. A lone array is not a collection, and has none.
pub enum Outcome {
    One(Array),
    Several(Vec<(String, Array)>),
}

impl Script {
    /// Whether a word could name a variable.
    pub fn is_name(word: &str) -> bool {
        lexer::is_name(word)
    }

    /// `known` are the names to which the caller can give values. They hide constants such as `e`.
    pub fn parse(text: String, known: &[&str]) -> Result<Self> {
        if text.len() > MOST_BYTES {
            let most = size(MOST_BYTES);
            fail!(Limit, "the expression is too long; the limit is {most}");
        }
        let program = parser::parse(&text, known)?;
        Ok(Self { text, program })
    }

    /// The values that it reads, in the order in which it first does.
    pub fn variables(&self) -> &[Variable] {
        &self.program.variables
    }

    /// False if the result is sure to be `Outcome::One`.
    pub fn may_give_several(&self) -> bool {
        sorts(&self.program.nodes)[self.program.result] == Sort::Several
    }

    /// Builds the result. Only what a shape depends on is computed now. `subject` begins the
    /// messages that come later, once values are computed.
    pub fn run(
        &self,
        engine: &Engine,
        subject: &str,
        scope: &Scope,
        load: Load,
    ) -> Result<Outcome> {
        let (text, program) = (&self.text, &self.program);
        let interpreter = Interpreter {
            context: Context {
                engine,
                subject,
                scope,
            },
            load,
            text,
            program,
        };
        let result = interpreter.run()?;
        outcome(engine, &result)
            .map_err(|error| program.nodes[program.result].span.mark(text, error))
    }
}

/// `OUTER.INNER`, or just one of them if the other is empty.
pub fn nested_name(outer: &str, inner: &str) -> String {
    match (outer, inner) {
        (name, "") | ("", name) => name.into(),
        _ => format!("{outer}.{inner}"),
    }
}

impl Outcome {
    /// Its arrays as parts of something that has a name: `NAME.KEY`, or `NAME` for the key `''`.
    pub fn under(self, name: &str) -> Vec<(String, Array)> {
        match self {
            Self::One(array) => vec![(name.into(), array)],
            Self::Several(parts) => parts
                .into_iter()
                .map(|(key, array)| (nested_name(name, &key), array))
                .collect(),
        }
    }
}

fn outcome(engine: &Engine, result: &Object) -> Result<Outcome> {
    let items = match result {
        Object::Items(items) if items.form == Form::Dict => items,
        Object::Items(items) if items.form == Form::Tuple && result.holds_array() => items,
        Object::DType(_) => fail!("the result is a dtype, not an array; 'tensor info' shows it"),
        Object::Labelled(_) => return result.to_labelled(engine).map(Outcome::One),
        _ => return result.to_array(engine).map(|it| Outcome::One(it.into())),
    };
    if items.values.is_empty() {
        fail!("the result is an empty dict");
    }
    let mut parts = Vec::new();
    for (number, value) in items.values.iter().enumerate() {
        let name = items.names.get(number).cloned();
        parts.extend(outcome(engine, value)?.under(&name.unwrap_or(number.to_string())));
    }
    Ok(Outcome::Several(parts))
}
