//! A script as its caller sees it: parsed once, and run for each set of inputs.

use std::sync::Arc;
use std::thread;

use super::call::Context;
use super::interpreter::Interpreter;
use super::object::{ItemsKind, Object};
use super::syntax::tree::{StatementKind, SyntaxTerm};
use super::syntax::{self, DictSign, InputName, SyntaxTree};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::labels::Array;
use crate::phrases::size;

/// The length of a script.
pub const MOST_BYTES: usize = 1 << 20;

/// The stack of a script that can recurse. Only the part that is used takes memory.
const DEEP_STACK: usize = 256 << 20;
/// The stack that any other script may count on.
const USUAL_STACK: usize = 1 << 20;

/// A user's script that has parsed, which any thread can run.
pub struct Script {
    text: String,
    program: Arc<SyntaxTree>,
}

/// The arrays of a result, each under its name. A lone array is not a collection, and has none.
pub enum ScriptResult {
    /// The script ends in an assertion, or in something else that has no value.
    Nothing,
    One(Array),
    Several(Vec<(String, Array)>),
}

impl Script {
    /// Whether a word could name a variable.
    pub fn is_name(word: &str) -> bool {
        syntax::is_name(word)
    }

    /// `known` are the names to which the caller can give values. They hide constants such as `e`.
    pub fn parse(text: String, known: &[&str]) -> Result<Self> {
        if text.len() > MOST_BYTES {
            let most = size(MOST_BYTES);
            fail!(Limit, "the expression is too long; the limit is {most}");
        }
        let program = syntax::parse(&text, known)?;
        let tells = program.has_assertion || program.has_message;
        if let Some(last) = program.body.last().filter(|_| !tells)
            && let StatementKind::Assign(targets, _) = &last.action
            && let SyntaxTerm::Name(name) = &targets[0].term
        {
            let error = crate::error::error!("the result must come last; add '; {}'", name.text);
            return Err(last.span.mark(&text, error));
        }
        let program = program.into();
        Ok(Self { text, program })
    }

    /// The inputs that the script reads, in the order in which it first does.
    pub fn variables(&self) -> &[InputName] {
        &self.program.variables
    }

    /// The signs that the script uses an input as a dict, if that is a collection.
    pub fn dict_signs(&self, name: &str) -> impl Iterator<Item = &DictSign> {
        let signs = self.program.dict_signs.iter();
        signs.filter_map(move |(own, sign)| (own == name).then_some(sign))
    }

    /// Whether the script may assert something, so that its exit status is a verdict.
    pub fn may_assert(&self) -> bool {
        self.program.has_assertion
    }

    /// Whether the script may print, assert or raise, and so has a use even without a result.
    pub fn may_have_effect(&self) -> bool {
        self.program.has_assertion || self.program.has_message || self.program.has_raise
    }

    /// Runs the script. Of its result, only what a shape or a condition depends on is computed now.
    pub fn run(&self, context: Context) -> Result<ScriptResult> {
        let run = |stack_bytes| {
            let result = Interpreter::new(context, &self.text, stack_bytes).run(&self.program)?;
            let outcome = match result {
                Object::None => Ok(ScriptResult::Nothing),
                _ => result
                    .snapshot(context.engine)
                    .and_then(|it| outcome(context.engine, &it)),
            };
            outcome.map_err(|error| match self.program.body.last() {
                Some(last) => last.span.mark(&self.text, error),
                None => error,
            })
        };
        if !self.program.has_function {
            return run(USUAL_STACK);
        }
        thread::scope(|scope| {
            let builder = thread::Builder::new().stack_size(DEEP_STACK);
            match builder.spawn_scoped(scope, || run(DEEP_STACK / 2)) {
                Ok(worker) => worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                Err(_) => run(USUAL_STACK),
            }
        })
    }
}

/// `OUTER.INNER`, or just one of them if the other is empty.
pub fn nested_name(outer: &str, inner: &str) -> String {
    match (outer, inner) {
        (name, "") | ("", name) => name.into(),
        _ => format!("{outer}.{inner}"),
    }
}

impl ScriptResult {
    /// Its arrays as parts of something that has a name: `NAME.KEY`, or `NAME` for the key `''`.
    pub fn under(self, name: &str) -> Vec<(String, Array)> {
        match self {
            Self::Nothing => Vec::new(),
            Self::One(array) => vec![(name.into(), array)],
            Self::Several(parts) => parts
                .into_iter()
                .map(|(key, array)| (nested_name(name, &key), array))
                .collect(),
        }
    }
}

fn outcome(engine: &Engine, result: &Object) -> Result<ScriptResult> {
    let items = match result {
        Object::Items(items) if items.form == ItemsKind::Dict => items,
        Object::Items(items) if items.form == ItemsKind::Tuple && result.holds_array() => items,
        Object::DType(_) => fail!("the result is a dtype, not an array; 'tensor info' shows it"),
        Object::Labelled(_) => return result.to_labelled(engine).map(ScriptResult::One),
        _ => {
            return result
                .to_array(engine)
                .map(|it| ScriptResult::One(it.into()));
        }
    };
    if items.values.is_empty() {
        fail!("the result is an empty dict");
    }
    let mut parts = Vec::new();
    for (number, value) in items.values.iter().enumerate() {
        let name = items.names.get(number).cloned();
        parts.extend(outcome(engine, value)?.under(&name.unwrap_or(number.to_string())));
    }
    Ok(ScriptResult::Several(parts))
}
