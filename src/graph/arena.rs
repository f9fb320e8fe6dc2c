//! The graph as the planner and the executor see it: nodes in an array, inputs before readers.

use std::ops::{Index, Range};

use smallvec::SmallVec;

use super::op::Op;
use super::reach::Reach;
use super::source::{Access, Chunked};
use crate::dtype::DType;
use crate::layout::{Dims, Layout, Region, count};

/// A position in the arena. A node's inputs all have lower ones, so that a loop over the positions
/// is a topological walk, and no walk needs recursion.
pub type NodeId = usize;

/// One operation on earlier nodes. Its value is an array of `shape`, in row-major order.
#[derive(Debug, Clone)]
pub struct Node {
    pub op: Op,
    pub dtype: DType,
    /// Never empty of elements, unless the node is a constant.
    pub shape: Dims,
    pub inputs: SmallVec<[NodeId; 3]>,
    /// Nanoseconds for each element; see [`Op::work`].
    pub work: f64,
    /// The buffers that computing a box of it holds, besides its output.
    pub buffers: usize,
    /// The most bytes that any of those, or the output, needs for each element.
    pub widest: usize,
}

/// Nodes in an order in which they can be computed, and those among them that are wanted.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    /// The values that are wanted. All have one shape.
    pub outputs: Vec<NodeId>,
}

impl Node {
    /// The size of all the node's elements.
    pub fn bytes(&self) -> usize {
        count(&self.shape) * self.dtype.width()
    }

    /// What the node needs of its input of this number, on one axis. Not for a view.
    pub fn reach(&self, input: usize, axis: usize) -> Reach<'_> {
        self.op.reach(input, axis, self.shape.len())
    }

    /// The axes of which the node holds all of its inputs at once; see [`Op::whole_axes`].
    pub fn whole_axes(&self) -> Range<usize> {
        self.op.whole_axes(self.shape.len())
    }

    /// The last of [`Self::whole_axes`], along which a fold or a merge walks.
    pub fn lane_axis(&self) -> Option<usize> {
        self.whole_axes().next_back()
    }

    /// The node's chunks and the decoded bytes of one, if it is a chunked source.
    pub fn chunks(&self) -> Option<(&Chunked, usize)> {
        match &self.op {
            Op::Chunks(chunked) => Some((chunked, count(&chunked.chunk) * self.dtype.width())),
            _ => None,
        }
    }

    /// Whether the node is a flat source on another machine, which may be worth a local copy.
    pub fn is_distant(&self) -> bool {
        matches!(&self.op, Op::Source(source) if source.access == Access::Distant)
    }

    /// Whether the node is a source that can be read only once, in order.
    pub fn is_stream(&self) -> bool {
        matches!(&self.op, Op::Source(source) if source.access.is_sequential())
    }
}

impl Graph {
    /// Adds a node whose inputs are already there.
    pub fn push(&mut self, op: Op, dtype: DType, shape: &[usize], inputs: &[NodeId]) -> NodeId {
        let input_dtypes = || inputs.iter().map(|&input| self[input].dtype);
        let first_dtype = input_dtypes().next().unwrap_or(dtype);
        let (buffers, own_width) = op.buffers(inputs.len(), first_dtype);
        let widths = input_dtypes().chain([dtype]).map(DType::width);
        let node = Node {
            work: op.work(first_dtype),
            buffers,
            widest: widths.fold(own_width, usize::max),
            op,
            dtype,
            shape: Dims::from_slice(shape),
            inputs: SmallVec::from_slice(inputs),
        };
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Adds a view of a node, unless it would show the node just as it is.
    pub fn push_view(&mut self, base: NodeId, layout: Layout) -> NodeId {
        if layout.is_identity_of(&self[base].shape) {
            return base;
        }
        let shape = Dims::from_slice(layout.shape());
        self.push(Op::View(layout), self[base].dtype, &shape, &[base])
    }

    /// Every node, at the index of its [`NodeId`].
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// A box that holds all that a box of a node needs of its input of this number, if it needs
    /// anything of it.
    pub fn needs(&self, id: NodeId, number: usize, region: &Region) -> Option<Region> {
        let node = &self[id];
        let input = &self[node.inputs[number]];
        if let Op::View(layout) = &node.op {
            return Some(layout.region(region).bounding_box(&input.shape).0);
        }
        if let Op::Bundle(_) = node.op {
            return Some(Region::whole(&input.shape));
        }
        let mut needed = region.clone();
        for (axis, &len) in input.shape.iter().enumerate() {
            let range = node.reach(number, axis).needs(region.range(axis), len);
            if range.is_empty() {
                return None;
            }
            (needed.start[axis], needed.shape[axis]) = (range.start, range.len());
        }
        Some(needed)
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}
