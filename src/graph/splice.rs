//! Putting an expression in the place of one node, for the planner's rewrites.

use std::cmp::Ordering;
use std::sync::Arc;

use super::arena::{Graph, Node, NodeId};
use super::op::Op;
use super::source::{Access, Identity, Source};
use super::tensor::Tensor;
use crate::layout::Layout;

/// The handle of a source that stands for a node of the graph that is being rewritten.
struct Placeholder(NodeId);

impl Graph {
    /// The same graph with another expression for one node, which `build` makes from that node's
    /// inputs. Nodes before the replaced one keep their numbers.
    pub fn replacing(&self, replaced: NodeId, build: impl FnOnce(&[Tensor]) -> Tensor) -> Self {
        let placeholder = |&input: &NodeId| {
            let source = Source {
                name: "".into(),
                access: Access::Memory,
                identity: Identity::Unique,
                handle: Arc::new(Placeholder(input)),
            };
            Tensor::new(
                Op::Source(source),
                self[input].dtype,
                &self[input].shape,
                Vec::new(),
            )
        };
        let inputs = Vec::from_iter(self[replaced].inputs.iter().map(placeholder));
        let replacement = Self::of(&[&build(&inputs)]);
        let (mut rewritten, mut ids) = (Self::default(), Vec::new());
        for (id, node) in self.nodes().iter().enumerate() {
            let inputs = Vec::from_iter(node.inputs.iter().map(|&input| ids[input]));
            ids.push(match id.cmp(&replaced) {
                Ordering::Less => rewritten.push(node.op.clone(), node.dtype, &node.shape, &inputs),
                Ordering::Equal => rewritten.splice(&replacement),
                Ordering::Greater => rewritten.find_or_push(node, &inputs),
            });
        }
        rewritten.outputs = self.outputs.iter().map(|&output| ids[output]).collect();
        rewritten
    }

    /// Adds the nodes of a graph whose placeholders stand for nodes of this one, and gives its output.
    fn splice(&mut self, other: &Self) -> NodeId {
        let mut ids = Vec::new();
        for node in other.nodes() {
            let inputs = Vec::from_iter(node.inputs.iter().map(|&input| ids[input]));
            let placeholder = match &node.op {
                Op::Source(source) => source.handle.downcast_ref::<Placeholder>(),
                _ => None,
            };
            ids.push(placeholder.map_or_else(|| self.find_or_push(node, &inputs), |it| it.0));
        }
        ids[other.outputs[0]]
    }

    /// A view of a node, unless it would show the node just as it is, or an equal one is there.
    pub(super) fn find_or_push_view(&mut self, base: NodeId, layout: &Layout) -> NodeId {
        if layout.is_identity_of(&self[base].shape) {
            return base;
        }
        let view = Node {
            shape: layout.shape().into(),
            op: Op::view(layout),
            ..self[base].clone()
        };
        self.find_or_push(&view, &[base])
    }

    /// A node like this one on other inputs. Equal nodes stay one, as lowering has made them.
    pub(super) fn find_or_push(&mut self, like: &Node, inputs: &[NodeId]) -> NodeId {
        let is_equal = |node: &Node| {
            node.inputs[..] == *inputs
                && node.dtype == like.dtype
                && node.shape == like.shape
                && node.op == like.op
        };
        let found = self.nodes().iter().position(is_equal);
        found.unwrap_or_else(|| self.push(like.op.clone(), like.dtype, &like.shape, inputs))
    }
}
