//! From expressions to a graph, by the two rewrites that are right under any plan.
//!
//! First equal subexpressions become one, and each layout that moves anything becomes a view node.
//! Then every element-wise function joins the program of its readers, if they all have the same
//! one: its values then never leave the first-level cache.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use smallvec::SmallVec;

use super::arena::{Graph, NodeId};
use super::neighbourhood::shift_between;
use super::op::Op;
use super::program::{Bits, Instruction, Operation, Program};
use super::tensor::{Expr, Tensor, Term};
use crate::dtype::DType;
use crate::layout::Dims;

/// Functions in a program. Its constants and live values must fit the cache together.
const MOST_FUNCTIONS: usize = 128;
/// Inputs of a program, roughly. Each needs a buffer for the whole box. Shifted views of one value
/// count as one, since they can become a neighbourhood.
const MOST_INPUTS: usize = 8;
/// Functions that a program reads and that may yet join it. Those that do not are inputs too.
const MOST_OPEN: usize = 16;

impl Graph {
    /// The graph of these tensors, which have one shape.
    pub fn of(outputs: &[&Tensor]) -> Self {
        let mut interner = Interner::default();
        let outputs: Vec<_> = outputs.iter().map(|root| interner.add(root)).collect();
        gather_programs(&interner.into_terms(), &outputs)
    }
}

/// An expression whose inputs are numbers, so that equal ones compare and hash alike.
#[derive(PartialEq, Eq, Hash)]
struct Interned {
    term: Term,
    dtype: DType,
    shape: Dims,
    inputs: SmallVec<[usize; 3]>,
}

#[derive(Default)]
struct Interner {
    numbers: HashMap<Interned, usize>,
    seen: HashMap<*const Expr, usize>,
    /// The expressions whose kept values stand in for them.
    replaced: HashSet<*const Expr>,
}

/// The value of a tensor that needs no expression to be computed. An empty one has any value.
fn constant_of(tensor: &Tensor) -> Option<Bits> {
    match tensor.expr.term {
        Term::Op(Op::Constant(bits)) => Some(bits),
        _ => (tensor.count() == 0).then(Bits::default),
    }
}

impl Interner {
    fn intern(&mut self, term: Term, dtype: DType, shape: &[usize], inputs: &[usize]) -> usize {
        let key = Interned {
            term,
            dtype,
            shape: Dims::from_slice(shape),
            inputs: SmallVec::from_slice(inputs),
        };
        let next = self.numbers.len();
        *self.numbers.entry(key).or_insert(next)
    }

    fn is_ready(&self, tensor: &Tensor) -> bool {
        constant_of(tensor).is_some() || self.seen.contains_key(&Arc::as_ptr(&tensor.expr))
    }

    /// The number of a tensor that is ready.
    fn view(&mut self, tensor: &Tensor) -> usize {
        let (dtype, shape) = (tensor.dtype(), tensor.shape());
        if let Some(bits) = constant_of(tensor) {
            return self.intern(Term::Op(Op::Constant(bits)), dtype, shape, &[]);
        }
        let (base, layout) = (self.seen[&Arc::as_ptr(&tensor.expr)], tensor.layout());
        if layout.is_identity_of(&tensor.expr.shape) && !self.is_flattened(tensor) {
            return base;
        }
        self.intern(Term::Op(Op::view(layout)), dtype, shape, &[base])
    }

    /// Whether the tensor's expression has been replaced by a flat source of another shape.
    fn is_flattened(&self, tensor: &Tensor) -> bool {
        tensor.expr.shape.len() != 1 && self.replaced.contains(&Arc::as_ptr(&tensor.expr))
    }

    /// Adds a tensor after all that it needs, depth first.
    fn add(&mut self, root: &Tensor) -> usize {
        let mut path = Vec::from_iter((!self.is_ready(root)).then_some((&root.expr, 0)));
        while let Some((expr, next_input)) = path.pop() {
            if let (0, Some(kept)) = (next_input, expr.kept.get()) {
                let number = self.intern(kept.term.clone(), kept.dtype, &kept.shape, &[]);
                self.replaced.insert(Arc::as_ptr(expr));
                self.seen.insert(Arc::as_ptr(expr), number);
                continue;
            }
            if let Some(input) = expr.inputs.get(next_input) {
                path.push((expr, next_input + 1));
                path.extend((!self.is_ready(input)).then_some((&input.expr, 0)));
                continue;
            }
            let inputs: SmallVec<[_; 3]> = expr.inputs.iter().map(|a| self.view(a)).collect();
            let number = match expr.term {
                Term::Identity => inputs[0],
                _ => self.intern(expr.term.clone(), expr.dtype, &expr.shape, &inputs),
            };
            self.seen.insert(Arc::as_ptr(expr), number);
        }
        self.view(root)
    }

    fn into_terms(self) -> Vec<Interned> {
        let mut terms = Vec::from_iter((0..self.numbers.len()).map(|_| None));
        for (term, number) in self.numbers {
            terms[number] = Some(term);
        }
        terms.into_iter().flatten().collect()
    }
}

/// Who reads a term.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    None,
    /// Only the program that ends in this term.
    Program(usize),
    Others,
}

impl Readers {
    fn with(self, another: Self) -> Self {
        match self {
            Self::None => another,
            _ if self == another => self,
            _ => Self::Others,
        }
    }
}

/// The functions of one program, last first, and how many other values they read.
#[derive(Clone, Default)]
struct ProgramDraft {
    members: Vec<usize>,
    inputs: usize,
    /// The functions that they read, and that are not members so far.
    open: usize,
    /// The inputs that have been counted.
    counted: Vec<usize>,
}

/// Whether two terms are views of one value that are shifted a little against each other.
fn are_neighbours(a: &Interned, b: &Interned) -> bool {
    let (Term::Op(Op::View(from)), Term::Op(Op::View(to))) = (&a.term, &b.term) else {
        return false;
    };
    a.inputs == b.inputs && shift_between(from, to).is_some()
}

/// For each term that ends a program, the members of that program; and whether each term needs a
/// node of its own.
fn group_functions(terms: &[Interned], outputs: &[usize]) -> (Vec<ProgramDraft>, Vec<bool>) {
    let mut readers = vec![Readers::None; terms.len()];
    let mut groups = vec![ProgramDraft::default(); terms.len()];
    let mut is_node = vec![true; terms.len()];
    for &output in outputs {
        readers[output] = Readers::Others;
    }
    let is_constant = |number: usize| matches!(terms[number].term, Term::Op(Op::Constant(_)));
    for (number, interned) in terms.iter().enumerate().rev() {
        if !matches!(interned.term, Term::Apply(_)) {
            is_node[number] = readers[number] != Readers::None;
            for &input in &interned.inputs {
                readers[input] = Readers::Others;
            }
            continue;
        }
        let has_room = |group: &ProgramDraft| {
            group.members.len() < MOST_FUNCTIONS
                && group.inputs < MOST_INPUTS
                && group.open <= MOST_OPEN
        };
        let last = match readers[number] {
            Readers::Program(last) if has_room(&groups[last]) => {
                groups[last].open -= 1;
                last
            }
            _ => number,
        };
        is_node[number] = last == number;
        groups[last].members.push(number);
        // A program holds its constants itself.
        for &input in interned.inputs.iter().filter(|&&input| !is_constant(input)) {
            let group = &mut groups[last];
            let is_near = |&other: &usize| are_neighbours(&terms[other], &terms[input]);
            if readers[input] == Readers::Program(last) {
                continue;
            }
            if matches!(terms[input].term, Term::Apply(_)) && readers[input] == Readers::None {
                group.open += 1;
            } else if !group.counted.iter().any(is_near) {
                group.inputs += 1;
                group.counted.push(input);
            }
            readers[input] = readers[input].with(Readers::Program(last));
        }
    }
    (groups, is_node)
}

/// The program of a group, and the terms that are its inputs.
fn program_of(terms: &[Interned], group: &ProgramDraft) -> (Program, Vec<usize>) {
    let (mut instructions, mut inputs) = (Vec::new(), Vec::new());
    let mut results: HashMap<usize, usize> = HashMap::new();
    for &member in group.members.iter().rev() {
        let mut arguments = SmallVec::new();
        for &argument in &terms[member].inputs {
            let load = || {
                let operation = match terms[argument].term {
                    Term::Op(Op::Constant(bits)) => Operation::Constant(bits),
                    _ => {
                        inputs.push(argument);
                        Operation::Input(inputs.len() - 1)
                    }
                };
                let dtype = terms[argument].dtype;
                instructions.push(Instruction { operation, dtype });
                instructions.len() - 1
            };
            arguments.push(*results.entry(argument).or_insert_with(load));
        }
        let Term::Apply(function) = &terms[member].term else {
            unreachable!("a group holds only functions");
        };
        results.insert(member, instructions.len());
        instructions.push(Instruction {
            operation: Operation::Apply(function.clone(), arguments),
            dtype: terms[member].dtype,
        });
    }
    (Program { instructions }, inputs)
}

fn gather_programs(terms: &[Interned], outputs: &[usize]) -> Graph {
    let (groups, is_node) = group_functions(terms, outputs);
    let mut graph = Graph::default();
    let mut ids: Vec<NodeId> = vec![NodeId::MAX; terms.len()];
    for (number, interned) in terms.iter().enumerate().filter(|&(at, _)| is_node[at]) {
        let (op, inputs) = match &interned.term {
            Term::Op(op) => (op.clone(), interned.inputs.to_vec()),
            Term::Apply(_) | Term::Identity => {
                let (program, inputs) = program_of(terms, &groups[number]);
                (Op::Map(Arc::new(program)), inputs)
            }
        };
        let inputs: SmallVec<[_; 3]> = inputs.into_iter().map(|input| ids[input]).collect();
        ids[number] = graph.push(op, interned.dtype, &interned.shape, &inputs);
    }
    graph.outputs = outputs.iter().map(|&output| ids[output]).collect();
    graph
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::Scalar;
    use crate::graph::Access;
    use crate::graph::sample::{add, source};

    fn file(key: u64) -> Tensor {
        source(key, Access::File, &[4, 4])
    }

    fn names(tensor: &Tensor) -> Vec<String> {
        let graph = Graph::of(&[tensor]);
        graph.nodes().iter().map(|node| node.op.name()).collect()
    }

    #[test]
    fn equal_expressions_are_one_node() {
        let one = || Tensor::scalar(DType::F32, Scalar::Int(1));
        let twice = add(&add(&file(1), &one()), &add(&file(1), &one()));
        assert_eq!(names(&twice), ["x", "view", "add, add"]);
        let different = add(&file(1), &file(2));
        assert_eq!(names(&different), ["x", "x", "view", "view", "add"]);
    }

    #[test]
    fn a_function_that_a_view_reads_ends_its_program() {
        let doubled = add(&file(1), &file(1));
        let symmetric = add(&doubled, &doubled.permuted(&[1, 0]));
        assert_eq!(names(&symmetric), ["x", "view", "add", "view", "add"]);
    }

    #[test]
    fn a_long_chain_needs_no_stack() {
        let chain = (0..200_000).fold(file(1), |sum, _| add(&sum, &sum));
        assert_eq!(
            names(&chain).len(),
            2 + 200_000usize.div_ceil(MOST_FUNCTIONS)
        );
    }
}
