//! From text to a tree in which every name has its place.
//!
//! `lexer` makes tokens. The `ScriptParser` reads them by recursive descent with Python's precedence: its
//! state is in `cursor`, and `expressions`, `strings` and `statements` each read one kind of phrase.
//! `scopes` then gives each name a slot. On its way, `signs` notes what shows a variable to be a dict, for which
//! `keys` follows strings through assignments. From those signs, `inputs` says how the script uses its inputs.

mod cursor;
mod expressions;
mod inputs;
mod keys;
mod lexer;
mod scopes;
mod signs;
mod statements;
mod strings;
pub mod tree;

pub use self::inputs::{DictSign, InputName};
pub use self::lexer::is_name;
use self::tree::Statement;
use crate::error::Result;

/// A parsed text: a user's script, or one definition of the library.
pub struct SyntaxTree {
    pub body: Vec<Statement>,
    /// The names of the global variables, by their slots.
    pub globals: Vec<std::sync::Arc<str>>,
    /// The local slots of the top level, which hold the variables of its comprehensions.
    pub slots: usize,
    /// How many attributes the text names. The interpreter has a cache for each.
    pub sites: usize,
    /// For each reading of a variable, whether nothing reads that value of the variable afterwards.
    pub is_last_read: Vec<bool>,
    /// The inputs that the text reads, in the order in which it first does.
    pub variables: Vec<InputName>,
    /// The signs that the text treats an input as a dict, each with the input's name.
    pub dict_signs: std::collections::HashSet<(String, DictSign)>,
    pub has_import: bool,
    /// Whether the text has an `assert`, raises an `AssertionError`, exits, or names an assertion of `np.testing`.
    pub has_assertion: bool,
    /// Whether the text names a function that prints.
    pub has_message: bool,
    pub has_raise: bool,
    /// Whether the text has a `def` or a `lambda`, without which it cannot recurse.
    pub has_function: bool,
}

/// Parses a text and resolves its names. `known` are the names that have values from outside.
pub fn parse(text: &str, known: &[&str]) -> Result<SyntaxTree> {
    let mut parser = cursor::ScriptParser::new(text, 0..text.len(), 0)?;
    let body = parser.script()?;
    scopes::resolve(text, body, &parser.declared.bound, known)
}
