//! A parsed script: a list of nodes, each of which reads only earlier ones.

use super::call::{Function, Sort};
use super::object::{Form, Object};
use super::operators::{Infix, Prefix};
use super::span::Span;

/// A position in the list.
pub type NodeId = usize;

pub struct Node {
    pub operation: Operation,
    pub operands: Vec<NodeId>,
    /// Where an error about it points.
    pub span: Span,
}

pub enum Operation {
    Literal(Object),
    /// The value of the script's variable of this number.
    Input(usize),
    Prefix(Prefix),
    Infix(Infix),
    /// The same for `+=` and its like, which keep an array's dtype and shape.
    InPlace(Infix),
    Attribute(String),
    /// Of a start, a stop and a step.
    Slice,
    /// `base[index]`.
    Subscript,
    /// What `base` is after `base[index] = value`.
    Assign,
    /// A tuple, list or dict of the operands. Only a dict has names.
    Items(Form, Vec<String>),
    /// `*operand`: a tuple or list whose items join those around it.
    Starred,
    /// The operand, which must have so many items.
    Unpack(usize),
    /// Has an operand for each of the function's parameters.
    Call(&'static Function),
    /// Has the positional arguments as its operands, and then those of the keywords.
    LateCall(LateCall),
    /// Makes a Python number of a single value, as the `math` module does.
    ToNumber,
}

/// A call whose function depends on whether an argument has labels, which only a run shows.
pub struct LateCall {
    pub name: String,
    pub is_method: bool,
    pub keywords: Vec<String>,
    pub gives: Sort,
}

/// A value that comes from outside the script.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Variable {
    pub name: String,
    /// For `name['member']`.
    pub member: Option<String>,
}

pub struct Program {
    pub nodes: Vec<Node>,
    pub result: NodeId,
    pub variables: Vec<Variable>,
}
