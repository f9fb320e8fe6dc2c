//! The index of a dataset's chunks: a B-tree of version 1, built from its leaves up.
//!
//! The chunks lie end to end in row-major order, so their lengths say all that the index holds.

use super::messages::UNDEFINED;
use crate::error::Result;
use crate::layout::{Dims, Region, Tiles};

/// The children that a node has room for, unless the superblock says otherwise.
const CHILDREN: usize = 64;
/// A node's signature, type, level, number of children and two siblings.
const NODE_HEADER_BYTES: usize = 24;

/// The chunks of one dataset, as they have been written.
pub struct WrittenChunks<'a> {
    pub shape: &'a [usize],
    pub chunk: &'a [usize],
    /// The bytes of an element.
    pub size: usize,
    /// The address of the first chunk.
    pub address: u64,
    pub lengths: &'a [u32],
}

impl WrittenChunks<'_> {
    /// The key of a chunk: its length, the filters that it skipped, and its corner, with one more axis
    /// for the bytes of an element. The key after the last is the far corner of the last chunk.
    fn put_key(&self, number: usize, grid: &Region, node: &mut Vec<u8>) {
        let last = self.lengths.len() - 1;
        let beyond = usize::from(number > last);
        node.extend(self.lengths.get(number).unwrap_or(&0).to_le_bytes());
        node.extend(0u32.to_le_bytes());
        let index: Dims = grid.index_of(number.min(last));
        let axes = index.iter().zip(self.chunk).chain([(&0, &self.size)]);
        node.extend(axes.flat_map(|(at, side)| (((at + beyond) * side) as u64).to_le_bytes()));
    }

    /// Gives `put` the nodes, which will lie from `start` on, and returns the address of the root.
    pub fn write_index(&self, start: u64, mut put: impl FnMut(&[u8]) -> Result<()>) -> Result<u64> {
        if self.lengths.is_empty() {
            return Ok(UNDEFINED);
        }
        let grid = Region::whole(&Tiles::grid_of(self.shape, self.chunk));
        let key_bytes = 8 + 8 * (self.chunk.len() + 1);
        let node_bytes = NODE_HEADER_BYTES + CHILDREN * (key_bytes + 8) + key_bytes;
        let (mut level, mut level_start, mut next_child) = (0u8, start, self.address);
        loop {
            let chunks_in_child = CHILDREN.pow(level.into());
            let children = self.lengths.len().div_ceil(chunks_in_child);
            let nodes = children.div_ceil(CHILDREN);
            let address_of = |node: Option<usize>| match node.filter(|&it| it < nodes) {
                Some(node) => level_start + (node * node_bytes) as u64,
                None => UNDEFINED,
            };
            for number in 0..nodes {
                let own = number * CHILDREN..children.min((number + 1) * CHILDREN);
                let mut node = [
                    &b"TREE\x01"[..],
                    &[level],
                    &(own.len() as u16).to_le_bytes(),
                ]
                .concat();
                node.extend(address_of(number.checked_sub(1)).to_le_bytes());
                node.extend(address_of(Some(number + 1)).to_le_bytes());
                for child in own.clone() {
                    self.put_key(child * chunks_in_child, &grid, &mut node);
                    node.extend(next_child.to_le_bytes());
                    next_child += match level {
                        0 => self.lengths[child].into(),
                        _ => node_bytes as u64,
                    };
                }
                self.put_key(own.end * chunks_in_child, &grid, &mut node);
                node.resize(node_bytes, 0);
                put(&node)?;
            }
            if nodes == 1 {
                return Ok(level_start);
            }
            (level, next_child) = (level + 1, level_start);
            level_start += (nodes * node_bytes) as u64;
        }
    }
}
