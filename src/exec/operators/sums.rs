//! Finding in a program the long sums of its inputs, which one loop can do.

use std::collections::HashMap;

use crate::dtype::DType;
use crate::graph::{Function, Operation, Program};
use crate::kernel::arithmetic::Binary;
use crate::kernel::weighted::{Operands, WeightedSum, WeightedTerm, weight_of};

/// A sum of fewer functions than this is no faster in one loop.
const LEAST_FUNCTIONS: usize = 3;

/// The sums of a program.
#[derive(Default)]
pub struct ProgramSums {
    /// Each by the number of the instruction that gives its result.
    pub by_result: HashMap<usize, WeightedSum>,
    /// For each instruction, whether it is a step within a sum.
    pub is_absorbed: Vec<bool>,
}

struct SumFinder<'a> {
    program: &'a Program,
    readers: Vec<usize>,
    /// The instructions of the sum that is being followed.
    steps: Vec<usize>,
}

impl SumFinder<'_> {
    /// The function and the arguments of an instruction, which then counts among the steps. `None` unless it has two
    /// arguments, and its value serves nothing but this sum.
    fn step(&mut self, number: usize) -> Option<(Binary, usize, usize)> {
        let Operation::Apply(Function::Binary(op), arguments) =
            &self.program.instructions[number].operation
        else {
            return None;
        };
        let is_private = self.steps.is_empty() || self.readers[number] == 1;
        self.steps.push(number);
        is_private.then(|| (*op, arguments[0], arguments[1]))
    }

    fn input(&self, number: usize) -> Option<usize> {
        match self.program.instructions[number].operation {
            Operation::Input(input) => Some(input),
            _ => None,
        }
    }

    fn constant(&self, number: usize) -> Option<f64> {
        let instruction = &self.program.instructions[number];
        match &instruction.operation {
            Operation::Constant(bits) => Some(weight_of(instruction.dtype, bits)),
            _ => None,
        }
    }

    fn operands(&mut self, number: usize) -> Option<Operands> {
        if let Some(input) = self.input(number) {
            return Some(Operands::One(input));
        }
        match self.step(number)? {
            (Binary::Add, a, b) => Some(Operands::Sum(self.input(a)?, self.input(b)?)),
            (Binary::Sub, a, b) => Some(Operands::Difference(self.input(a)?, self.input(b)?)),
            _ => None,
        }
    }

    /// The constant that an instruction multiplies by, and what it multiplies. For any but a product, 1 and itself.
    fn scaled(&mut self, number: usize) -> Option<(f64, usize)> {
        let operation = &self.program.instructions[number].operation;
        if !matches!(
            operation,
            Operation::Apply(Function::Binary(Binary::Mul), _)
        ) {
            return Some((1.0, number));
        }
        let (_, a, b) = self.step(number)?;
        self.constant(a)
            .map(|it| (it, b))
            .or(self.constant(b).map(|it| (it, a)))
    }

    fn term(&mut self, number: usize) -> Option<WeightedTerm> {
        let (weight, rest) = self.scaled(number)?;
        self.operands(rest)
            .map(|operands| WeightedTerm { operands, weight })
    }

    /// The terms of the sum that ends in an instruction, if it is a sum of nothing else.
    fn terms(&mut self, mut number: usize) -> Option<Vec<WeightedTerm>> {
        let mut terms = Vec::new();
        loop {
            let known = self.steps.len();
            if let Some(first) = self.term(number) {
                terms.push(first);
                terms.reverse();
                return Some(terms);
            }
            self.steps.truncate(known);
            let (op @ (Binary::Add | Binary::Sub), earlier, last) = self.step(number)? else {
                return None;
            };
            let mut last = self.term(last)?;
            if op == Binary::Sub {
                last.weight = -last.weight;
            }
            terms.push(last);
            number = earlier;
        }
    }
}

impl ProgramSums {
    /// The longest sums of floats that a program has.
    pub fn of(program: &Program) -> Self {
        let instructions = &program.instructions;
        let mut sums = Self {
            is_absorbed: vec![false; instructions.len()],
            ..Self::default()
        };
        if program.functions().count() < LEAST_FUNCTIONS {
            return sums;
        }
        let mut readers = vec![0; instructions.len()];
        for instruction in instructions {
            if let Operation::Apply(_, arguments) = &instruction.operation {
                arguments
                    .iter()
                    .for_each(|&argument| readers[argument] += 1);
            }
        }
        let mut search = SumFinder {
            program,
            readers,
            steps: Vec::new(),
        };
        for (number, instruction) in instructions.iter().enumerate().rev() {
            let dtype = instruction.dtype;
            search.steps.clear();
            if matches!(dtype, DType::F32 | DType::F64)
                && !sums.is_absorbed[number]
                && let Some((scale, sum)) = search.scaled(number)
                && let Some(terms) = search.terms(sum)
                && search.steps.len() >= LEAST_FUNCTIONS
            {
                search.steps[1..]
                    .iter()
                    .for_each(|&step| sums.is_absorbed[step] = true);
                sums.by_result.insert(
                    number,
                    WeightedSum {
                        dtype,
                        terms,
                        scale,
                    },
                );
            }
        }
        sums
    }
}
