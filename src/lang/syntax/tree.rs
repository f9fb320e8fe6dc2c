//! The tree of a script. Nothing changes it once its names are resolved, so threads can share it.

use std::sync::Arc;

use crate::lang::span::TextSpan;
use crate::ops::elementwise::{Binary, Comparison};
use crate::ops::number::Number;

/// An arithmetic operator before one operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prefix {
    Plus,
    Minus,
    Invert,
}

/// An operator between two operands that applies to arrays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Infix {
    Binary(Binary),
    Compare(Comparison),
    Matmul,
}

/// An operator with the precedence of a comparison.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Compare(Comparison),
    Is,
    IsNot,
    In,
    NotIn,
}

/// Where a variable's value is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum VariablePlace {
    Local(usize),
    Global(usize),
}

/// One mention of a variable.
pub struct Identifier {
    pub text: Arc<str>,
    pub place: VariablePlace,
    /// The number of this reading, for `SyntaxTree::is_last_read`.
    pub read: usize,
}

impl Identifier {
    /// An identifier that has yet to be resolved.
    pub fn new(text: &str) -> Self {
        Self {
            text: text.into(),
            place: VariablePlace::Global(0),
            read: 0,
        }
    }
}

/// A term with its place in the text.
pub struct Expression {
    pub term: SyntaxTerm,
    /// Where an error about the expression points.
    pub span: TextSpan,
}

/// The kinds of expression, each with its parts.
pub enum SyntaxTerm {
    None,
    Ellipsis,
    Number(Number),
    Text(Arc<str>),
    /// An f-string.
    Formatted(Vec<Fragment>),
    Name(Identifier),
    Tuple(Vec<Expression>),
    List(Vec<Expression>),
    Set(Vec<Expression>),
    /// An entry without a key is `**value`.
    Dict(Vec<(Option<Expression>, Expression)>),
    Starred(Box<Expression>),
    Prefix(Prefix, Box<Expression>),
    Not(Box<Expression>),
    /// Operators that apply from left to right. A long sum is a list, and so needs no stack.
    Chain(Box<Expression>, Vec<Link<Infix>>),
    Relations(Box<Expression>, Vec<Link<Relation>>),
    And(Vec<Link<()>>),
    Or(Vec<Link<()>>),
    /// The condition, the value if it holds, and the value if it does not.
    Conditional(Box<[Expression; 3]>),
    /// `name := value`.
    Named(Identifier, Box<Expression>),
    Attribute(Box<Expression>, AttributeName),
    /// The base and the index.
    Subscript(Box<[Expression; 2]>),
    /// Start, stop and step.
    Slice(Box<[Expression; 3]>),
    Call(Box<Expression>, Vec<Argument>),
    /// A `lambda`, or the value of a `def`, with the defaults of its parameters.
    Function(Arc<Code>, Vec<Option<Expression>>),
    Comprehension(Container, Box<Expression>, Box<Comprehension>),
    /// The first iterable, and the code of the rest.
    Generator(Box<Expression>, Arc<Code>),
}

/// An operator, with its place and its right operand.
pub struct Link<T> {
    pub operator: T,
    pub span: TextSpan,
    pub operand: Expression,
}

/// The name after a dot.
pub struct AttributeName {
    pub text: Arc<str>,
    /// The number of the cache for what the name stands for.
    pub site: usize,
}

/// A part of an f-string.
pub enum Fragment {
    Literal(String),
    Field {
        value: Expression,
        /// What follows the `!`: `r`, `s` or nothing.
        conversion: &'static str,
        spec: Vec<Self>,
    },
}

/// One argument as a call spells it.
pub enum Argument {
    /// Possibly starred.
    Positional(Expression),
    Keyword(Arc<str>, Expression),
    /// `**value`.
    Keywords(Expression),
}

/// What a comprehension builds. The element of a dict's is a pair.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Container {
    List,
    Set,
    Dict,
}

/// A comprehension without its first iterable, which is evaluated outside of it.
pub struct Comprehension {
    pub element: Expression,
    pub clauses: Vec<Clause>,
    /// The local slots of its variables.
    pub slots: std::ops::Range<usize>,
}

/// `for target in iterable if condition ...`. The first clause has no iterable.
pub struct Clause {
    pub target: Expression,
    pub iterable: Option<Expression>,
    pub conditions: Vec<Expression>,
}

/// How a parameter gets its argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    PositionOnly,
    Either,
    /// `*name`: a tuple of the positional arguments that are left.
    Rest,
    /// The same, except that a sole argument stands for itself: `reshape(2, 3)` is `reshape((2, 3))`.
    Spread,
    KeywordOnly,
    /// `**name`: a dict of the keywords that no other parameter takes.
    Keywords,
}

/// One parameter of a signature. The value of its default is kept elsewhere.
pub struct Parameter {
    pub name: Arc<str>,
    /// A second name, which only built-in functions have.
    pub alias: Option<Arc<str>>,
    pub passing: Passing,
    pub has_default: bool,
}

/// The names that a function's own statements bind or declare.
#[derive(Default)]
pub struct Declarations {
    pub bound: Vec<Arc<str>>,
    pub globals: Vec<Arc<str>>,
    pub nonlocals: Vec<Arc<str>>,
}

/// What runs in a frame of its own. Its parameters have the first slots.
pub struct Code {
    /// As it is written after `def`, for messages.
    pub signature: String,
    pub parameters: Vec<Parameter>,
    pub body: CodeBody,
    pub declared: Declarations,
    pub slots: usize,
    /// For each variable of an enclosing function that the code uses: its slot there, and here.
    pub captures: Vec<(usize, usize)>,
}

/// What a `def`, a `lambda` or a generator expression runs.
pub enum CodeBody {
    Block(Vec<Statement>),
    Lambda(Expression),
    Generator(Comprehension),
}

/// A statement with its place: all of a simple one, or the keyword of one with a block.
pub struct Statement {
    pub action: StatementKind,
    pub span: TextSpan,
}

/// The kinds of statement, each with its parts.
pub enum StatementKind {
    Evaluate(Expression),
    /// Each target gets the value. A `def` is an assignment too.
    Assign(Vec<Expression>, Expression),
    /// `target op= value`.
    Update(Expression, Link<Infix>),
    Delete(Vec<Expression>),
    /// Conditions with their blocks, and the block for `else`.
    If(Vec<(Expression, Vec<Statement>)>, Vec<Statement>),
    While {
        condition: Expression,
        body: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    For {
        target: Expression,
        iterable: Expression,
        body: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    With(Vec<Expression>, Vec<Statement>),
    Return(Expression),
    Break,
    Continue,
    Pass,
    /// The condition and the message.
    Assert(Expression, Option<Expression>),
    /// The name of the exception, and its message.
    Raise(Arc<str>, Option<Expression>),
    Import(Vec<Import>),
    /// `from module import *`.
    ImportAll(String),
}

/// One name that an `import` binds.
pub struct Import {
    /// The dotted path of what must exist.
    pub path: String,
    /// Whether the name stands for the path's first module, as after `import scipy.signal`.
    pub binds_root: bool,
    pub name: Identifier,
    pub span: TextSpan,
}
