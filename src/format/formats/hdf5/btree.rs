//! The two kinds of B-tree, walked only where they can hold what is wanted.
//!
//! `hdf5-reader` reads a whole tree for each question, which for a large chunk index is megabytes.

use std::cmp::Ordering;
use std::collections::HashSet;

use hdf5_reader::btree_v2::BTreeV2Header;
use hdf5_reader::io::Cursor;

use super::file::{File, damaged, parsing, without_checksum};
use crate::dtype::ByteOrder;
use crate::error::Result;

/// The signature, version and type that begin a node of version 2, and the checksum that ends it.
const NODE_HEAD: usize = 6;
const NODE_OVERHEAD: usize = NODE_HEAD + 4;
const MOST_LEVELS: u16 = 64;

/// Whether a node may hold what is wanted, by the key before it and, unless it is the last, the key after it.
type IsWanted<'a> = dyn Fn(&[u8], Option<&[u8]>) -> bool + 'a;

/// Visits the entries in the leaves of a tree of version 1, in no order, each as its key and its address.
/// A node has a key of `key_bytes` before each child.
pub fn each_leaf_entry(
    file: &File,
    root: u64,
    key_bytes: usize,
    is_wanted: &IsWanted,
    visit: &mut dyn FnMut(&[u8], u64) -> Result<()>,
) -> Result<()> {
    let pointer = usize::from(file.sizes().0);
    let (head_bytes, entry_bytes) = (8 + 2 * pointer, key_bytes + pointer);
    let (mut pending, mut seen) = (vec![root], HashSet::new());
    while let Some(address) = pending.pop() {
        let [b'T', b'R', b'E', b'E', _, level, low, high] = file.exactly(address, 8)?[..] else {
            return Err(damaged());
        };
        if !seen.insert(address) {
            return Err(damaged());
        }
        let children = usize::from(u16::from_le_bytes([low, high]));
        let node = file.exactly(address, head_bytes + children * entry_bytes)?;
        let mut entries = node[head_bytes..].chunks_exact(entry_bytes).peekable();
        while let Some(entry) = entries.next() {
            let (key, child) = entry.split_at(key_bytes);
            let child = ByteOrder::Little.unsigned(child) as u64;
            if level == 0 {
                visit(key, child)?;
            } else if is_wanted(key, entries.peek().map(|next| &next[..key_bytes])) {
                pending.push(child);
            }
        }
    }
    Ok(())
}

/// The bytes that a count of up to `most` takes.
fn width_of(most: usize) -> usize {
    most.max(1).ilog2() as usize / 8 + 1
}

/// Visits the records of a tree of version 2, in no order. `place` says whether a record comes
/// before those that are wanted, among them, or after them.
pub fn each_record(
    file: &File,
    address: u64,
    place: &dyn Fn(&[u8]) -> Ordering,
    visit: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let (offsets, lengths) = file.sizes();
    let tree = parsing(|| BTreeV2Header::parse_at_storage(&file.bytes, address, offsets, lengths))?;
    let record = usize::from(tree.record_size);
    let room = (tree.node_size as usize).saturating_sub(NODE_OVERHEAD);
    if record == 0 || tree.depth > MOST_LEVELS {
        return Err(damaged());
    }
    // A pointer to a child is its address, the count of its records and, unless the child is a leaf,
    // the count of all below it. Each count is as wide as its greatest value needs.
    let count_width = width_of(room / record);
    let (mut pointer_widths, mut most_below) = (vec![0], room / record);
    for level in 1..=tree.depth {
        let total_width = if level > 1 { width_of(most_below) } else { 0 };
        let pointer = usize::from(offsets) + count_width + total_width;
        let most = room.saturating_sub(pointer) / (record + pointer);
        most_below = most_below.saturating_mul(most + 1).saturating_add(most);
        pointer_widths.push(pointer);
    }
    let root = (
        tree.root_node_address,
        usize::from(tree.num_records_in_root),
        usize::from(tree.depth),
    );
    let mut pending = Vec::from_iter((tree.total_records > 0).then_some(root));
    let mut seen = HashSet::new();
    while let Some((address, count, level)) = pending.pop() {
        let pointer = pointer_widths[level];
        let len = count * record + (count + 1) * pointer;
        if len > room || !seen.insert(address) {
            return Err(damaged());
        }
        let node = file.exactly(address, NODE_OVERHEAD + len)?;
        let (records, pointers) = without_checksum(&node)?[NODE_HEAD..].split_at(count * record);
        let places = Vec::from_iter(records.chunks(record).map(place));
        for (bytes, _) in records
            .chunks(record)
            .zip(&places)
            .filter(|it| it.1.is_eq())
        {
            visit(bytes)?;
        }
        for (number, child) in pointers.chunks(pointer.max(1)).enumerate() {
            let is_too_late = number > 0 && places[number - 1].is_gt();
            let is_too_early = places.get(number).is_some_and(|it| it.is_lt());
            if !is_too_late && !is_too_early {
                let mut cursor = Cursor::new(child);
                let address = parsing(|| cursor.read_offset(offsets))?;
                let count = parsing(|| cursor.read_uvar(count_width))?;
                pending.push((address, count as usize, level - 1));
            }
        }
    }
    Ok(())
}
