//! The language of `eval`: the part of Python in which NumPy programs are written.
//!
//! `syntax` parses a [`Script`] to a tree, and `interpreter` runs that on the values of `object`.
//! `catalogue` says what a name stands for: a function in Rust from `functions`, `python` or
//! `labelled`, or one from `library`, which is written in the language itself.
//!
//! Nothing here opens a file: the caller is told which [`InputName`]s a script reads, and as its
//! [`Host`] supplies their values.

mod arithmetic;
mod binding;
mod call;
mod catalogue;
mod compare;
mod convert;
mod functions;
mod interpreter;
mod labelled;
mod library;
mod object;
mod operators;
mod python;
mod quick;
mod reference;
mod script;
mod span;
mod subscript;
mod syntax;
mod text;

pub use call::{Context, Host};
pub use reference::{names as function_names, summary as function_summary};
pub use script::{MOST_BYTES, Script, ScriptResult, nested_name};
pub use syntax::{DictSign, InputName};
