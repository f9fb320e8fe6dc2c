//! The state of code that is running or waits to go on: frames, closures and iterations.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::{Dict, DictPart, Items, Mutable, NdArray, Object};
use crate::error::{Result, fail};
use crate::lang::syntax::SyntaxTree;
use crate::lang::syntax::tree::Code;

/// A program with the values of its global variables.
pub struct LoadedTree {
    pub program: Arc<SyntaxTree>,
    /// The module of a definition in the library, and `None` for the user's script.
    pub module: Option<&'static str>,
    /// A name that has not been assigned gets what it stands for when it is first read.
    pub globals: RefCell<Vec<Option<Object>>>,
    pub is_assigned: Vec<Cell<bool>>,
    /// For each attribute: the module or type that it was last found in, and what it was there.
    pub sites: RefCell<Vec<Option<(&'static str, Object)>>>,
}

impl LoadedTree {
    /// A program in which no variable has a value yet.
    pub fn new(program: Arc<SyntaxTree>, module: Option<&'static str>) -> Rc<Self> {
        Rc::new(Self {
            module,
            globals: vec![None; program.globals.len()].into(),
            is_assigned: vec![Cell::new(false); program.globals.len()],
            sites: vec![None; program.sites].into(),
            program,
        })
    }
}

/// A local variable.
#[derive(Clone, Default)]
pub enum LocalSlot {
    #[default]
    Empty,
    Own(Object),
    /// Shared with a function that was defined in the same frame.
    Captured(Rc<Mutable<Option<Object>>>),
}

impl LocalSlot {
    /// Another slot for the same variable.
    pub fn capture(&mut self) -> Self {
        *self = match std::mem::take(self) {
            Self::Empty => Self::Captured(Mutable::shared(None)),
            Self::Own(object) => Self::Captured(Mutable::shared(Some(object))),
            captured => captured,
        };
        self.clone()
    }
}

/// One run of a function, of a generator or of the top level.
pub struct RunFrame {
    pub slots: Vec<LocalSlot>,
    pub unit: Rc<LoadedTree>,
}

/// A function as a value.
pub struct Closure {
    pub code: Arc<Code>,
    pub unit: Rc<LoadedTree>,
    /// One for each parameter.
    pub defaults: Rc<Mutable<Vec<Object>>>,
    /// One for each of the code's captures.
    pub captured: Vec<LocalSlot>,
}

/// A generator expression between two of its values.
pub struct SuspendedGenerator {
    pub code: Arc<Code>,
    pub frame: RunFrame,
    /// One for each clause that is under way.
    pub open: Vec<Iteration>,
}

/// How far a loop has come. A number is the position of the next item.
#[derive(Default)]
pub enum Iteration {
    #[default]
    Done,
    /// The next number, the end and the step.
    Range([i64; 3]),
    Tuple(Rc<Items>, usize),
    List(Rc<Mutable<Vec<Object>>>, usize),
    /// With the positions that are left of the length that the dict had at first.
    Entries(Rc<Mutable<Dict>>, DictPart, std::ops::Range<usize>),
    Rows(NdArray, usize),
    Listed(std::vec::IntoIter<Object>),
    Shared(Rc<Mutable<Self>>),
    Enumerate(Box<Self>, i64),
    Zip(Vec<Self>),
    /// A function that gives each item in a tuple of one, and then `None`.
    Generated(Object),
    Generator(Box<SuspendedGenerator>),
}

impl Iteration {
    /// The start of a loop over an object, or an error if the object is not iterable.
    pub fn over(iterable: Object) -> Result<Self> {
        Ok(match iterable {
            Object::Range(range) => Self::Range(range),
            Object::Items(items) => Self::Tuple(items, 0),
            Object::List(list) => Self::List(list, 0),
            Object::Dict(dict) => Self::over(Object::Entries(dict, DictPart::Keys))?,
            Object::Entries(dict, part) => {
                let len = dict.borrow().len();
                Self::Entries(dict, part, 0..len)
            }
            Object::Set(set) => Self::Listed(set.borrow().members().into_iter()),
            Object::Array(array) if !array.shape().is_empty() => Self::Rows(array, 0),
            Object::Text(text) => {
                let letters = text.chars().map(|c| c.to_string().into());
                Self::Listed(Vec::from_iter(letters).into_iter())
            }
            Object::Iterator(shared) => Self::Shared(shared),
            record if let Some(items) = record.record_items() => Self::over(items)?,
            other => fail!("{} has no items to go through", other.described()),
        })
    }
}

impl From<Iteration> for Object {
    fn from(iteration: Iteration) -> Self {
        match iteration {
            Iteration::Shared(shared) => Self::Iterator(shared),
            own => Self::Iterator(Mutable::shared(own)),
        }
    }
}
