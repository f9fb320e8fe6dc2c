//! What is known of a script's values before it runs: enough to tell whether its result is one array.

use super::call::Sort;
use super::node::{Node, Operation};
use super::object::Form;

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
            Operation::LateCall(call) => call.gives,
            // As an index, a list is an array.
            Operation::Items(Form::List, _) if all(Sort::Python) => Sort::Array,
            Operation::Items(Form::Dict, _) => Sort::Several,
            _ if all(Sort::Python) => Sort::Python,
            Operation::Items(..) => Sort::Several,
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
    picks_one && matches!(operand(0), Operation::Call(_) | Operation::LateCall(_))
}
