//! Running a tree.
//!
//! Python's own values are computed on the spot. For arrays the interpreter calls the same `ops` as
//! the commands do, which build expressions for the planner, and `schedule` says when one is
//! computed. The files of this folder are parts of one [`Interpreter`].

mod access;
mod arguments;
mod attributes;
mod calls;
mod expressions;
mod iteration;
mod names;
mod schedule;
mod statements;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::call::Context;
use super::catalogue::Builtin;
use super::object::{Class, Closure, LoadedTree, LocalSlot, NdArray, Object, RunFrame};
use super::span::{TextSpan, position};
use super::syntax::tree::StatementKind;
use super::syntax::{InputName, SyntaxTree};
use crate::error::{Error, ErrorKind, Result, fail};

/// Calls that have not returned, as in CPython.
const MOST_CALLS: usize = 1000;

/// The state of one run of a script, on one thread.
pub struct Interpreter<'a> {
    context: Context<'a>,
    /// The user's script.
    text: &'a str,
    /// The byte of `text` at which the innermost call or statement that is under way begins.
    running_at: Cell<usize>,
    /// What [`Self::subject`] has given for each such byte.
    subjects: RefCell<HashMap<usize, Rc<str>>>,
    /// The inputs and members that have been read, so that each stays one array.
    members: RefCell<HashMap<InputName, Object>>,
    /// The functions of the library that have been called, by the address of their `Builtin`.
    library: RefCell<HashMap<usize, Rc<Closure>>>,
    constructors: [OnceCell<Option<&'static Builtin>>; Class::COUNT],
    /// The rounds of loops and the nested calls so far.
    rounds: Cell<u64>,
    /// Those of them that were the script's own, and not the library's.
    clock: Cell<u64>,
    is_in_library: Cell<bool>,
    /// Small arrays that wait for large ones, and are computed when the round ends.
    pending: RefCell<Vec<NdArray>>,
    calls: Cell<usize>,
    /// The address below which the stack must not grow.
    stack_floor: usize,
    /// The innermost place in the user's script at which an error has passed.
    failed_at: Cell<Option<TextSpan>>,
}

/// About where the stack ends now.
#[inline]
fn stack_address() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

impl<'a> Interpreter<'a> {
    /// An interpreter for the script of this `text`, on a thread that can use `stack_bytes` more.
    pub fn new(context: Context<'a>, text: &'a str, stack_bytes: usize) -> Self {
        Self {
            context,
            text,
            running_at: 0.into(),
            subjects: RefCell::default(),
            members: RefCell::default(),
            library: RefCell::default(),
            constructors: Default::default(),
            rounds: 0.into(),
            clock: 0.into(),
            is_in_library: false.into(),
            pending: RefCell::default(),
            calls: 0.into(),
            stack_floor: stack_address().saturating_sub(stack_bytes),
            failed_at: None.into(),
        }
    }

    /// The value of the last statement, or `None` if that is no expression. An error points at its
    /// place in the script.
    pub fn run(&self, program: &Arc<SyntaxTree>) -> Result<Object> {
        let unit = LoadedTree::new(program.clone(), None);
        let mut frame = RunFrame {
            slots: vec![LocalSlot::Empty; program.slots],
            unit: unit.clone(),
        };
        let result = match program.body.split_last() {
            Some((last, earlier)) if let StatementKind::Evaluate(value) = &last.action => self
                .block(&mut frame, earlier)
                .and_then(|_| self.evaluate(&mut frame, value)),
            _ => self.block(&mut frame, &program.body).map(|_| Object::None),
        };
        // Functions refer to the variables that hold them.
        unit.globals.take();
        if result
            .as_ref()
            .is_err_and(|it| it.kind() == ErrorKind::NoResult)
        {
            return Ok(Object::None);
        }
        result.map_err(|error| match self.failed_at.get() {
            Some(span) => span.mark(self.text, self.without_subject(&error)),
            None => error,
        })
    }

    /// What begins a message about the values that the current call or statement gives. They may be
    /// computed long after the script has ended, so it names the command and the place.
    fn subject(&self) -> Rc<str> {
        let (byte, mut known) = (self.running_at.get(), self.subjects.borrow_mut());
        let spelled = || format!("{}: {}", self.context.subject, position(self.text, byte)).into();
        known.entry(byte).or_insert_with(spelled).clone()
    }

    /// An error that has come while the script runs, without what the caller and the carets say anyway.
    /// The place stays if the values at fault are those of an earlier call or statement.
    fn without_subject(&self, error: &Error) -> Error {
        let message = error
            .to_string()
            .replacen(&format!("{}: ", self.subject()), "", 1)
            .replacen(&format!("{}: ", self.context.subject), "", 1);
        Error::new(error.kind(), message)
    }

    /// Records that a call or a statement begins at a place, unless that is in the library.
    #[inline]
    fn enter(&self, frame: &RunFrame, span: TextSpan) {
        if frame.unit.module.is_none() {
            self.running_at.set(span.start);
        }
    }

    /// Records where an error has passed, unless a place further in is known.
    #[cold]
    fn placed(&self, frame: &RunFrame, span: TextSpan, error: Error) -> Error {
        if frame.unit.module.is_none() && self.failed_at.get().is_none() {
            self.failed_at.set(Some(span));
        }
        error
    }

    /// Runs `work` one call deeper.
    fn deeper<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let calls = self.calls.get();
        if calls >= MOST_CALLS || stack_address() < self.stack_floor {
            fail!(
                Limit,
                "calls nest too deep; the limit is {MOST_CALLS}, so write a loop"
            );
        }
        self.calls.set(calls + 1);
        let result = work();
        self.calls.set(calls);
        result
    }
}
