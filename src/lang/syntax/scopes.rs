//! Giving each name its slot, by Python's rules of scope.
//!
//! The walk follows the order of evaluation, and so also finds each reading after which a variable's
//! value is of no more use. The interpreter lets go of the value there. A pipe or a large
//! intermediate result is then not kept for the sake of a name that nobody will read.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::SyntaxTree;
use super::keys::Course;
use super::signs::SignFinder;
use super::tree::{
    Argument, Code, CodeBody, Comprehension, Expression, Fragment, Identifier, Statement,
    StatementKind, SyntaxTerm, VariablePlace,
};
use crate::error::{Result, error};
use crate::lang::span::TextSpan;

/// The top level, or a function that is being resolved.
#[derive(Default)]
struct Namespace {
    /// The slots of each name. A comprehension's hide the earlier ones.
    locals: HashMap<Arc<str>, Vec<usize>>,
    globals: Vec<Arc<str>>,
    slots: usize,
    captures: Vec<(usize, usize)>,
    /// The latest reading of each variable, unless that may run again.
    last_reads: HashMap<VariablePlace, usize>,
    loops: usize,
    branches: usize,
}

impl Namespace {
    fn add_local(&mut self, name: &Arc<str>) -> usize {
        self.locals
            .entry(name.clone())
            .or_default()
            .push(self.slots);
        self.slots += 1;
        self.slots - 1
    }

    /// Of the point that is being resolved.
    fn course(&self) -> Course {
        match self.loops + self.branches {
            0 => Course::Straight,
            _ => Course::Forked,
        }
    }
}

struct Resolver<'a> {
    known: &'a [&'a str],
    /// The names that the top level binds anywhere, and those that it has bound so far.
    bound: HashSet<Arc<str>>,
    assigned: HashSet<Arc<str>>,
    signs: SignFinder<'a>,
    namespaces: Vec<Namespace>,
    global_slots: HashMap<Arc<str>, usize>,
    /// The global variables that functions read, at times that cannot be foreseen.
    shared: HashSet<VariablePlace>,
    last_reads: Vec<(VariablePlace, usize)>,
    program: SyntaxTree,
    /// A `nonlocal` that names no variable.
    fault: Option<(TextSpan, Arc<str>)>,
}

/// Gives each name of `body` its slot. `bound` are the names that the top level binds, and `known`
/// those that have values from outside.
pub fn resolve(
    text: &str,
    mut body: Vec<Statement>,
    bound: &[Arc<str>],
    known: &[&str],
) -> Result<SyntaxTree> {
    let mut resolver = Resolver {
        known,
        bound: bound.iter().cloned().collect(),
        assigned: HashSet::new(),
        signs: SignFinder::new(known),
        namespaces: vec![Namespace::default()],
        global_slots: HashMap::new(),
        shared: HashSet::new(),
        last_reads: Vec::new(),
        program: SyntaxTree {
            body: Vec::new(),
            globals: Vec::new(),
            slots: 0,
            sites: 0,
            is_last_read: vec![false],
            variables: Vec::new(),
            dict_signs: HashSet::new(),
            has_import: false,
            has_assertion: false,
            has_message: false,
            has_raise: false,
            has_function: false,
        },
        fault: None,
    };
    resolver.block(&mut body);
    let slots = resolver.leave().slots;
    if let Some((span, name)) = resolver.fault {
        return Err(span.mark(
            text,
            error!("no enclosing function has a variable '{name}'"),
        ));
    }
    for (place, read) in resolver.last_reads {
        resolver.program.is_last_read[read] = !resolver.shared.contains(&place);
    }
    Ok(SyntaxTree {
        body,
        slots,
        dict_signs: resolver.signs.uses.signs_among(known),
        variables: resolver.signs.uses.variables,
        ..resolver.program
    })
}

impl Resolver<'_> {
    fn current(&mut self) -> &mut Namespace {
        self.namespaces.last_mut().expect("the top level stays")
    }

    fn leave(&mut self) -> Namespace {
        let mut namespace = self.namespaces.pop().expect("each is left once");
        self.last_reads.extend(namespace.last_reads.drain());
        namespace
    }

    /// The slot of a name in the namespace of this number, which may have to capture it.
    fn local(&mut self, level: usize, name: &Arc<str>) -> Option<usize> {
        let namespace = &self.namespaces[level];
        let own = namespace.locals.get(name).and_then(|slots| slots.last());
        if own.is_some() || level == 0 || namespace.globals.contains(name) {
            return own.copied();
        }
        let outer = self.local(level - 1, name)?;
        let reads = &mut self.namespaces[level - 1].last_reads;
        reads.remove(&VariablePlace::Local(outer));
        let inner = self.namespaces[level].add_local(name);
        self.namespaces[level].captures.push((outer, inner));
        Some(inner)
    }

    fn locate(&mut self, name: &mut Identifier) {
        if let Some(slot) = self.local(self.namespaces.len() - 1, &name.text) {
            name.place = VariablePlace::Local(slot);
            return;
        }
        let globals = &mut self.program.globals;
        let slot = self
            .global_slots
            .entry(name.text.clone())
            .or_insert_with(|| {
                globals.push(name.text.clone());
                globals.len() - 1
            });
        name.place = VariablePlace::Global(*slot);
        self.signs.global(&name.text);
        if self.namespaces.len() > 1 {
            self.shared.insert(name.place);
        }
    }

    /// Resolves a reading of a variable, or of one `member` of it.
    fn read(&mut self, name: &mut Identifier, member: Option<&str>) {
        self.locate(name);
        self.note_mention(&name.text);
        let hiding = match self.signs.is_in_function() {
            true => &self.bound,
            false => &self.assigned,
        };
        let is_input = self.known.contains(&&*name.text) && !hiding.contains(&name.text);
        if is_input && matches!(name.place, VariablePlace::Global(_)) {
            self.signs.uses.read(&name.text, member);
        }
        name.read = self.program.is_last_read.len();
        self.program.is_last_read.push(false);
        let namespace = self.current();
        match namespace.loops {
            0 => namespace.last_reads.insert(name.place, name.read),
            _ => namespace.last_reads.remove(&name.place),
        };
    }

    /// Records a name that may be that of an assertion, such as `assert_allclose`, or of a function
    /// that prints.
    fn note_mention(&mut self, name: &str) {
        self.program.has_assertion |=
            name.starts_with("assert_") || matches!(name, "AssertionError" | "SystemExit" | "exit");
        self.program.has_message |= matches!(name, "print" | "write" | "warn");
    }

    fn write(&mut self, name: &mut Identifier) {
        self.locate(name);
        if matches!(name.place, VariablePlace::Global(_)) && !self.signs.is_in_function() {
            self.assigned.insert(name.text.clone());
        }
        let namespace = self.current();
        if namespace.course() == Course::Straight
            && let Some(read) = namespace.last_reads.remove(&name.place)
        {
            self.last_reads.push((name.place, read));
        }
    }

    /// Resolves what may not run at all.
    fn branch(&mut self, resolve: impl FnOnce(&mut Self)) {
        self.current().branches += 1;
        resolve(self);
        self.current().branches -= 1;
    }

    /// Resolves what may run many times.
    fn repeated(&mut self, resolve: impl FnOnce(&mut Self)) {
        self.current().loops += 1;
        resolve(self);
        self.current().loops -= 1;
    }

    fn block(&mut self, body: &mut [Statement]) {
        body.iter_mut().for_each(|it| self.statement(it));
    }

    fn statement(&mut self, statement: &mut Statement) {
        match &mut statement.action {
            StatementKind::Evaluate(value) | StatementKind::Return(value) => self.expression(value),
            StatementKind::Assign(targets, value) => {
                self.expression(value);
                for target in targets {
                    self.target(target);
                    let course = self.current().course();
                    self.signs.assignment(target, value, course);
                }
            }
            StatementKind::Update(target, link) => {
                self.expression(target);
                self.expression(&mut link.operand);
                if let SyntaxTerm::Name(name) = &mut target.term {
                    self.write(name);
                }
            }
            StatementKind::Delete(targets) => targets.iter_mut().for_each(|it| self.target(it)),
            StatementKind::If(branches, otherwise) => self.branch(|this| {
                for (condition, body) in branches {
                    this.expression(condition);
                    this.block(body);
                }
                this.block(otherwise);
            }),
            StatementKind::While {
                condition,
                body,
                otherwise,
            } => self.repeated(|this| {
                this.expression(condition);
                this.block(body);
                this.block(otherwise);
            }),
            StatementKind::For {
                target,
                iterable,
                body,
                otherwise,
            } => {
                self.iterable(iterable);
                self.repeated(|this| {
                    this.target(target);
                    this.signs.iteration(target, iterable);
                    this.block(body);
                    this.block(otherwise);
                });
            }
            StatementKind::With(managers, body) => {
                self.each(managers);
                self.block(body);
            }
            StatementKind::Break | StatementKind::Continue | StatementKind::Pass => {}
            StatementKind::Assert(condition, message) => {
                self.program.has_assertion = true;
                self.expression(condition);
                self.branch(|this| this.each(message.as_mut_slice()));
            }
            StatementKind::Raise(name, message) => {
                self.program.has_raise = true;
                self.note_mention(name);
                self.each(message.as_mut_slice());
            }
            StatementKind::Import(imports) => {
                self.program.has_import = true;
                for import in imports {
                    self.note_mention(import.path.rsplit('.').next().unwrap_or_default());
                    self.write(&mut import.name);
                }
            }
            StatementKind::ImportAll(_) => self.program.has_import = true,
        }
    }

    fn target(&mut self, target: &mut Expression) {
        match &mut target.term {
            SyntaxTerm::Name(name) => self.write(name),
            SyntaxTerm::Starred(inner) => self.target(inner),
            SyntaxTerm::Tuple(items) | SyntaxTerm::List(items) => {
                items.iter_mut().for_each(|it| self.target(it));
            }
            SyntaxTerm::Subscript(parts) => {
                self.each(&mut parts[..]);
                self.signs.target_subscript(&parts[0], &parts[1]);
            }
            _ => self.expression(target),
        }
    }

    fn iterable(&mut self, iterable: &mut Expression) {
        self.expression(iterable);
        self.signs.mapping(iterable);
    }

    fn each(&mut self, expressions: &mut [Expression]) {
        expressions.iter_mut().for_each(|it| self.expression(it));
    }

    fn expression(&mut self, expression: &mut Expression) {
        match &mut expression.term {
            SyntaxTerm::None
            | SyntaxTerm::Ellipsis
            | SyntaxTerm::Number(_)
            | SyntaxTerm::Text(_) => {}
            SyntaxTerm::Formatted(fragments) => self.fragments(fragments),
            SyntaxTerm::Name(name) => self.read(name, None),
            SyntaxTerm::Tuple(items) | SyntaxTerm::List(items) | SyntaxTerm::Set(items) => {
                self.each(items)
            }
            SyntaxTerm::Dict(entries) => {
                for (key, value) in entries {
                    self.each(key.as_mut_slice());
                    match key {
                        Some(_) => self.expression(value),
                        None => self.iterable(value),
                    }
                }
            }
            SyntaxTerm::Starred(inner) | SyntaxTerm::Prefix(_, inner) | SyntaxTerm::Not(inner) => {
                self.expression(inner);
            }
            SyntaxTerm::Chain(first, links) => {
                self.expression(first);
                links
                    .iter_mut()
                    .for_each(|it| self.expression(&mut it.operand));
            }
            SyntaxTerm::Relations(first, links) => {
                self.expression(first);
                self.branch(|this| {
                    for link in links {
                        this.expression(&mut link.operand);
                        this.signs.relation(first, &link.operator, &link.operand);
                    }
                });
            }
            SyntaxTerm::And(links) | SyntaxTerm::Or(links) => self.branch(|this| {
                links
                    .iter_mut()
                    .for_each(|it| this.expression(&mut it.operand));
            }),
            SyntaxTerm::Conditional(parts) => self.branch(|this| this.each(&mut parts[..])),
            SyntaxTerm::Slice(parts) => self.each(&mut parts[..]),
            SyntaxTerm::Named(name, value) => {
                self.expression(value);
                self.write(name);
            }
            SyntaxTerm::Attribute(base, name) => {
                self.expression(base);
                self.signs.attribute(base, &name.text);
                self.note_mention(&name.text);
                name.site = self.program.sites;
                self.program.sites += 1;
            }
            SyntaxTerm::Subscript(parts) => self.subscript(parts),
            SyntaxTerm::Call(callee, arguments) => self.call(callee, arguments),
            SyntaxTerm::Function(code, defaults) => {
                self.program.has_function = true;
                defaults
                    .iter_mut()
                    .flatten()
                    .for_each(|it| self.expression(it));
                self.code(code, expression.span, None);
            }
            SyntaxTerm::Comprehension(_, first, rest) => {
                self.iterable(first);
                self.comprehension(rest, Some(first));
            }
            SyntaxTerm::Generator(first, code) => {
                self.iterable(first);
                self.code(code, expression.span, Some(first));
            }
        }
    }

    fn fragments(&mut self, fragments: &mut [Fragment]) {
        for fragment in fragments {
            if let Fragment::Field { value, spec, .. } = fragment {
                self.expression(value);
                self.fragments(spec);
            }
        }
    }

    fn subscript(&mut self, [base, index]: &mut [Expression; 2]) {
        match (&mut base.term, &index.term) {
            (SyntaxTerm::Name(name), SyntaxTerm::Text(member)) => self.read(name, Some(member)),
            _ => self.expression(base),
        }
        self.expression(index);
        self.signs.subscript(base, index);
    }

    fn call(&mut self, callee: &mut Expression, arguments: &mut [Argument]) {
        self.expression(callee);
        self.signs.callee(callee);
        for (position, argument) in arguments.iter_mut().enumerate() {
            let (Argument::Positional(value)
            | Argument::Keyword(_, value)
            | Argument::Keywords(value)) = argument;
            self.expression(value);
            self.signs.argument(callee, position, argument);
        }
    }

    /// `first` is the iterable of the first clause.
    fn comprehension(&mut self, comprehension: &mut Comprehension, first: Option<&Expression>) {
        let (first_slot, mut names) = (self.current().slots, Vec::new());
        for clause in &comprehension.clauses {
            names_in(&clause.target, &mut names);
        }
        for name in &names {
            self.current().add_local(name);
            self.signs.fresh_local(name);
        }
        comprehension.slots = first_slot..self.current().slots;
        self.repeated(|this| {
            for clause in &mut comprehension.clauses {
                clause.iterable.iter_mut().for_each(|it| this.iterable(it));
                this.target(&mut clause.target);
                if let Some(iterable) = clause.iterable.as_ref().or(first) {
                    this.signs.iteration(&clause.target, iterable);
                }
                this.each(&mut clause.conditions);
            }
            this.expression(&mut comprehension.element);
        });
        for name in names {
            self.current().locals.entry(name).or_default().pop();
        }
    }

    fn code(&mut self, code: &mut Arc<Code>, span: TextSpan, first_iterable: Option<&Expression>) {
        let code = Arc::get_mut(code).expect("nothing else has the tree yet");
        let parameters = Vec::from_iter(code.parameters.iter().map(|it| it.name.clone()));
        let mut namespace = Namespace {
            globals: code.declared.globals.clone(),
            ..Namespace::default()
        };
        for name in parameters.iter().chain(&code.declared.bound) {
            let is_elsewhere =
                namespace.globals.contains(name) || code.declared.nonlocals.contains(name);
            let is_own = parameters.contains(name) || !is_elsewhere;
            if is_own && !namespace.locals.contains_key(name) {
                namespace.add_local(name);
            }
        }
        let around = self.signs.enter(code);
        self.namespaces.push(namespace);
        for name in &code.declared.nonlocals {
            if self.local(self.namespaces.len() - 1, name).is_none() {
                self.fault.get_or_insert((span, name.clone()));
            }
        }
        match &mut code.body {
            CodeBody::Block(body) => self.block(body),
            CodeBody::Lambda(value) => self.expression(value),
            CodeBody::Generator(rest) => self.comprehension(rest, first_iterable),
        }
        self.signs.leave(around);
        let namespace = self.leave();
        (code.slots, code.captures) = (namespace.slots, namespace.captures);
    }
}

/// Adds the names that a target binds.
fn names_in(target: &Expression, names: &mut Vec<Arc<str>>) {
    match &target.term {
        SyntaxTerm::Name(name) => names.push(name.text.clone()),
        SyntaxTerm::Starred(inner) => names_in(inner, names),
        SyntaxTerm::Tuple(items) | SyntaxTerm::List(items) => {
            items.iter().for_each(|it| names_in(it, names))
        }
        _ => {}
    }
}
