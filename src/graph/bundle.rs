//! Several folds as one node, so that one walk over their inputs feeds them all.
//!
//! A *bundle* is a list of bytes in which the results of its folds lie one after the other. Each
//! fold's node gives way to a recast of its part. The planner decides what is bundled.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::arena::{Graph, Node, NodeId};
use super::op::{Folding, Op};
use crate::dtype::DType;
use crate::layout::{Dims, Layout, count};

/// Each result begins at a multiple of the widest element.
const ALIGNMENT: usize = 16;
/// The longest chain of programs that is given the shape of a walk.
const MOST_PROGRAMS: usize = 3;

impl Graph {
    /// The folds that a node does: those of a bundle, or else its own.
    pub fn foldings(&self, node: &Node) -> Vec<Folding> {
        match &node.op {
            Op::Bundle(foldings) => foldings.to_vec(),
            op => vec![Folding {
                op: op.clone(),
                dtypes: [self[node.inputs[0]].dtype, node.dtype],
                shapes: [self[node.inputs[0]].shape.clone(), node.shape.clone()],
                inputs: (0..node.inputs.len()).collect(),
                offset: 0,
            }],
        }
    }

    /// The same graph with each set of folds as a bundle. The inputs of the folds of a set have
    /// equally many elements, and no fold depends on any that is listed.
    pub fn bundling(&self, sets: &[Vec<NodeId>]) -> Self {
        let mut is_later = vec![false; self.nodes().len()];
        sets.iter().flatten().for_each(|&id| is_later[id] = true);
        for (id, node) in self.nodes().iter().enumerate() {
            is_later[id] |= node.inputs.iter().any(|&input| is_later[input]);
        }
        let (mut rewritten, mut ids) = (Self::default(), vec![None; is_later.len()]);
        let renumbered = |ids: &[Option<NodeId>], old: &[NodeId]| -> Vec<NodeId> {
            let new = old.iter().map(|&id| ids[id].expect("inputs come first"));
            new.collect()
        };
        for later in [false, true] {
            for set in sets.iter().filter(|_| later) {
                let with_new_inputs = |&id: &NodeId| Node {
                    inputs: renumbered(&ids, &self[id].inputs).into(),
                    ..self[id].clone()
                };
                let folds = Vec::from_iter(set.iter().map(with_new_inputs));
                for (&id, result) in set.iter().zip(rewritten.push_bundle(&folds)) {
                    ids[id] = Some(result);
                }
            }
            for (id, node) in self.nodes().iter().enumerate() {
                if is_later[id] == later && ids[id].is_none() {
                    let inputs = renumbered(&ids, &node.inputs);
                    ids[id] =
                        Some(rewritten.push(node.op.clone(), node.dtype, &node.shape, &inputs));
                }
            }
        }
        rewritten.outputs = renumbered(&ids, &self.outputs);
        rewritten
    }

    /// Adds a bundle of folds whose inputs are there, and gives a node for the result of each. The
    /// bundle's inputs get one shape, keys included, so that a box of it serves every fold.
    fn push_bundle(&mut self, folds: &[Node]) -> Vec<NodeId> {
        let walked = self.shape_to_walk(folds);
        let (mut inputs, mut foldings, mut bytes) = (Vec::new(), Vec::new(), 0usize);
        for fold in folds {
            let mut folding = self.foldings(fold).remove(0);
            let mut numbers = SmallVec::new();
            for &input in &fold.inputs {
                let spread = self.viewed(input, |it| it.broadcast(&folding.shapes[0]).ok());
                let root = self.reshaped(spread, &walked);
                if !inputs.contains(&root) {
                    inputs.push(root);
                }
                numbers.extend(inputs.iter().position(|&it| it == root));
            }
            (folding.inputs, folding.offset) = (numbers, bytes.next_multiple_of(ALIGNMENT));
            bytes = folding.offset + fold.bytes();
            foldings.push(folding);
        }
        let bundle = self.push(
            Op::Bundle(foldings[..].into()),
            DType::U8,
            &[bytes],
            &inputs,
        );
        let result = |(fold, folding): (&Node, &Folding)| {
            let part = Op::Recast {
                skipped: folding.offset,
                widths: [1, fold.dtype.width()],
            };
            let flat = self.push(part, fold.dtype, &[count(&fold.shape)], &[bundle]);
            self.push_view(flat, Layout::contiguous(&fold.shape))
        };
        folds.iter().zip(&foldings).map(result).collect()
    }

    /// The shape of one of the folds' inputs. If possible, it is one in which all of them can be computed
    /// from their sources, so that they ask for the same boxes of those. More axes suit chunks better.
    fn shape_to_walk(&self, folds: &[Node]) -> Dims {
        let shapes = folds.iter().map(|fold| &self[fold.inputs[0]].shape);
        let preference = |shape: &&Dims| {
            let mut values = folds.iter().map(|fold| fold.inputs[0]);
            let suits_all = values.all(|id| self.can_take_shape(id, shape, MOST_PROGRAMS));
            Reverse((suits_all, shape.iter().filter(|&&len| len > 1).count()))
        };
        Dims::clone(shapes.min_by_key(preference).expect("a bundle has a fold"))
    }

    /// The node that a view only gives another shape, or else the node itself.
    fn unreshaped(&self, mut id: NodeId) -> NodeId {
        while let Op::View(layout) = &self[id].op
            && layout.is_contiguous()
            && layout.count() == count(&self[self[id].inputs[0]].shape)
        {
            id = self[id].inputs[0];
        }
        id
    }

    /// Whether a node's values can be computed in another shape, by reshaping only its sources and
    /// views, through a chain of at most so many `programs`.
    fn can_take_shape(&self, id: NodeId, shape: &[usize], programs: usize) -> bool {
        let node = &self[self.unreshaped(id)];
        match &node.op {
            Op::Source(_) | Op::Chunks(_) | Op::Constant(_) => true,
            Op::View(layout) => layout.reshaped(shape).is_some(),
            // A check names the index of a value that does not fit.
            Op::Map(program) if programs > 0 && !program.has_checks() => {
                let mut inputs = node.inputs.iter();
                inputs.all(|&input| self.can_take_shape(input, shape, programs - 1))
            }
            _ => *node.shape == *shape,
        }
    }

    /// The same row-major values in another shape, computed in that shape where they can be.
    fn reshaped(&mut self, id: NodeId, shape: &[usize]) -> NodeId {
        let id = self.unreshaped(id);
        let node = self[id].clone();
        if !matches!(node.op, Op::Map(_))
            || *node.shape == *shape
            || !self.can_take_shape(id, shape, MOST_PROGRAMS)
        {
            return self.viewed(id, |layout| layout.reshaped(shape));
        }
        let inputs = Vec::from_iter(node.inputs.iter().map(|&input| self.reshaped(input, shape)));
        self.find_or_push(
            &Node {
                shape: shape.into(),
                ..node
            },
            &inputs,
        )
    }

    /// A node with another layout, which `change` can always make of a contiguous one. A view of a
    /// view is one node where it can be, and equal views are the same node.
    fn viewed(&mut self, id: NodeId, change: impl Fn(&Layout) -> Option<Layout>) -> NodeId {
        let node = &self[id];
        let own = change(&Layout::contiguous(&node.shape)).expect("the shapes agree");
        if own.is_identity_of(&node.shape) {
            return id;
        }
        let composed = match &node.op {
            Op::View(layout) => change(layout).map(|it| (node.inputs[0], it)),
            _ => None,
        };
        let (base, layout) = composed.unwrap_or((id, own));
        self.find_or_push_view(base, &layout)
    }
}
