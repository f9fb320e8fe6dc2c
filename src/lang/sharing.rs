//! Finding the values that more than one plan will read.
//!
//! A script usually becomes one plan, in which the planner computes a value once however often it
//! is used. But whatever has a shape that depends on values (a mask, `unique`) runs a plan of its
//! own on the spot, and so does each array of a dict that is the result. A value that two plans
//! read must go through `Tensor::shared` before anything is built on it: a pipe cannot be read
//! again, and dear work should not be repeated.
//!
//! So one walk from the result backwards gives each node its reader. To take one plan for two only
//! costs time; the opposite mistake would be a fault.

use super::call::Sort;
use super::node::{Node, Operation, Program};
use super::object::Form;
use super::operators::{Infix, Prefix};
use crate::ops::elementwise::Binary;

/// How much of a result that has several arrays will be computed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    All,
    One,
}

/// The plan that reads a value.
#[derive(Clone, Copy)]
struct Reader {
    plan: usize,
    /// Whether, if the value is several arrays, each has a plan of its own instead.
    takes_apart: bool,
}

#[derive(PartialEq, Eq)]
enum Read {
    /// Only its shape and dtype are looked at.
    Never,
    /// By whatever reads the node that it is an operand of.
    Later,
    Separately,
}

/// What is known of each node's value.
pub fn sorts(nodes: &[Node]) -> Vec<Sort> {
    let mut sorts: Vec<Sort> = Vec::with_capacity(nodes.len());
    for node in nodes {
        let operands = || node.operands.iter().map(|&operand| sorts[operand]);
        let all = |sort| operands().all(|own| own == sort);
        let sort = match &node.operation {
            Operation::Input(_) => Sort::Array,
            Operation::Literal(_) | Operation::Slice | Operation::ToNumber => Sort::Python,
            Operation::Attribute(name) if is_about_layout(name) => Sort::Python,
            Operation::Call(function) => function.gives,
            // As an index, a list is an array.
            Operation::Items(Form::List, _) if all(Sort::Python) => Sort::Array,
            Operation::Items(Form::Dict, _) => Sort::Several,
            _ if all(Sort::Python) => Sort::Python,
            Operation::Items(..) => Sort::Several,
            Operation::Infix(Infix::Compare(_)) => Sort::Mask,
            Operation::Prefix(Prefix::Invert)
            | Operation::Infix(Infix::Binary(Binary::And | Binary::Or | Binary::Xor))
                if all(Sort::Mask) =>
            {
                Sort::Mask
            }
            Operation::Subscript | Operation::Assign
                if sorts[node.operands[0]] != Sort::Several =>
            {
                Sort::Array
            }
            _ if picks_one_of_a_call(nodes, node) => Sort::Array,
            _ if operands().any(|own| own == Sort::Several) => Sort::Several,
            _ => Sort::Array,
        };
        sorts.push(sort);
    }
    sorts
}

fn is_about_layout(attribute: &str) -> bool {
    matches!(
        attribute,
        "shape" | "ndim" | "size" | "dtype" | "itemsize" | "nbytes"
    )
}

/// As in `topk(x, 5)[0]` and `topk(x, 5).values`.
fn picks_one_of_a_call(nodes: &[Node], node: &Node) -> bool {
    let operand = |at: usize| &nodes[node.operands[at]].operation;
    let picks_one = match node.operation {
        Operation::Subscript => matches!(operand(1), Operation::Literal(_)),
        Operation::Attribute(_) => true,
        _ => false,
    };
    picks_one && matches!(operand(0), Operation::Call(_))
}

/// How a node reads its operand of this number.
fn read(node: &Node, operand: usize, sorts: &[Sort]) -> Read {
    let sort = |at: usize| sorts[node.operands[at]];
    let is_later = match &node.operation {
        Operation::Attribute(name) if is_about_layout(name) => return Read::Never,
        Operation::Call(function) if function.gives == Sort::Python && operand < function.lazy => {
            return Read::Never;
        }
        Operation::Call(function) => operand < function.lazy,
        Operation::Slice | Operation::ToNumber => false,
        Operation::Subscript => operand == 0,
        Operation::Assign => match (sort(1), sort(2)) {
            (Sort::Python, _) | (Sort::Mask, Sort::Python) => true,
            _ => operand == 0,
        },
        _ => true,
    };
    if is_later {
        Read::Later
    } else {
        Read::Separately
    }
}

/// For each node, how many plans read its value.
pub fn plan_counts(program: &Program, wanted: Wanted) -> Vec<usize> {
    let (nodes, sorts) = (&program.nodes, sorts(&program.nodes));
    let mut plans = 0;
    let mut new_reader = || {
        plans += 1;
        Reader {
            plan: plans,
            takes_apart: true,
        }
    };
    let mut readers = vec![Vec::new(); nodes.len()];
    readers[program.result].push(Reader {
        takes_apart: wanted == Wanted::All,
        ..new_reader()
    });
    let mut counts = vec![0; nodes.len()];
    for (id, node) in nodes.iter().enumerate().rev() {
        let mut own = std::mem::take(&mut readers[id]);
        own.sort_by_key(|reader| (reader.plan, !reader.takes_apart));
        own.dedup_by_key(|reader| reader.plan);
        counts[id] = own.len();
        // A shared value may be stored by a plan of its own.
        let reader = match own[..] {
            [] => None,
            [only] => Some(only),
            _ => Some(new_reader()),
        };
        let reader = reader.map(|reader| Reader {
            takes_apart: reader.takes_apart && sorts[id] == Sort::Several,
            ..reader
        });
        for (number, &operand) in node.operands.iter().enumerate() {
            let its = &mut readers[operand];
            match (read(node, number, &sorts), reader, &node.operation) {
                (Read::Separately, ..) => its.push(new_reader()),
                (Read::Never, ..) | (Read::Later, None, _) => {}
                (Read::Later, Some(reader), _) if !reader.takes_apart => its.push(reader),
                (_, _, Operation::Items(..) | Operation::Assign) => its.push(new_reader()),
                // Each array that the function gives is built on its argument.
                (_, _, Operation::Call(_)) => its.extend([new_reader(), new_reader()]),
                (Read::Later, Some(reader), _) if node.operands.len() == 1 => its.push(reader),
                _ => its.push(new_reader()),
            }
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::parser::parse;

    fn plans_that_read_x(text: &str, wanted: Wanted) -> usize {
        let program = parse(text, &["x"]).unwrap();
        let is_input = |node: &Node| matches!(node.operation, Operation::Input(_));
        plan_counts(&program, wanted)[program.nodes.iter().position(is_input).unwrap()]
    }

    #[test]
    fn a_value_is_shared_only_between_plans() {
        for (text, for_all, for_one) in [
            ("x.shape", 0, 0),
            ("x - x.mean(0)", 1, 1),
            ("concatenate([x, x[:len(x) // 2]])", 1, 1),
            ("x[x < 0] = 0; x[1:] = x[:-1]; x", 1, 1),
            ("topk(x, 5).values + x", 1, 1),
            ("unique(x + x)", 1, 1),
            ("y = x * x; y[y > 1]", 1, 1),
            ("x[x > 1]", 2, 2),
            ("x / int(x.max())", 2, 2),
            ("x[x < 0] = x[0]; x", 3, 3),
            ("topk(x, 5)", 2, 1),
            ("{'a': x, 'b': {'c': x + 1, 'd': x + 2}}", 3, 1),
            ("(x, x) + (-x,)", 3, 1),
        ] {
            let counts = [Wanted::All, Wanted::One].map(|it| plans_that_read_x(text, it));
            assert_eq!(counts, [for_all, for_one], "{text}");
        }
    }
}
