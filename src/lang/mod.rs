//! The language of `eval`: the part of Python in which NumPy formulas are written.
//!
//! A [`Script`] has no loops or branches, so the parser turns it straight into a list of nodes, in
//! which a variable is only a name for an earlier node. The interpreter walks that list once. It
//! computes Python's own values (numbers, tuples, dtypes) on the spot, and for arrays calls the
//! same `ops` as the commands do, which build an expression for the planner.
//!
//! Only the parser recurses, to a bounded depth. Nothing here opens a file: the caller is told
//! which [`Variable`]s a script reads, and supplies their values.

mod arithmetic;
mod binding;
mod call;
mod convert;
mod functions;
mod interpreter;
mod labelled;
mod lexer;
mod node;
mod object;
mod operators;
mod parser;
mod reference;
mod script;
mod sorts;
mod span;
mod subscript;

pub use node::Variable;
pub use reference::{names as function_names, summary as function_summary};
pub use script::{MOST_BYTES, Outcome, Script, nested_name};
