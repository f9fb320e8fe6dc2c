//! The links of one group, in each of the three ways in which HDF5 stores them.

use std::cmp::Ordering;

use hdf5_reader::io::Cursor;
use hdf5_reader::local_heap::LocalHeap;
use hdf5_reader::messages::link::{self, LinkMessage, LinkTarget};
use hdf5_reader::messages::symbol_table_msg::{self, SymbolTableMessage};
use hdf5_reader::messages::{MSG_LINK, MSG_LINK_INFO, MSG_SYMBOL_TABLE, link_info};
use hdf5_reader::symbol_table::SymbolTableNode;

use super::btree;
use super::file::{File, damaged, parsing};
use super::header::ObjectHeader;
use super::heap::Heap;
use crate::error::Result;
use crate::format::natural_order;

/// The links of a group, in the order of their creation if it keeps that, and else by name.
pub fn links(file: &File, group: &ObjectHeader) -> Result<Vec<LinkMessage>> {
    let mut links = Vec::new();
    for message in group.all(MSG_LINK) {
        links.push(file.parse(&message.body(file)?, link::parse)?);
    }
    if let Some(table) = group.body(file, MSG_SYMBOL_TABLE)? {
        let table = file.parse(&table, symbol_table_msg::parse)?;
        links.extend(in_symbol_table(file, &table)?);
    }
    let info = group.body(file, MSG_LINK_INFO)?;
    let info = info
        .map(|it| file.parse(&it, link_info::parse))
        .transpose()?;
    if let Some(info) = info.filter(|it| !file.is_nowhere(it.fractal_heap_address)) {
        let mut heap = Heap::at(file, info.fractal_heap_address)?;
        // A record is the hash of a name, and the place of its link in the heap.
        btree::each_record(
            file,
            info.btree_name_index_address,
            &|_| Ordering::Equal,
            &mut |record| {
                let message = heap.object(record.get(4..).ok_or_else(damaged)?)?;
                links.push(file.parse(&message, link::parse)?);
                Ok(())
            },
        )?;
    }
    links.sort_unstable_by(|a, b| {
        let by_creation = a.creation_order.cmp(&b.creation_order);
        by_creation.then_with(|| natural_order(&a.name, &b.name))
    });
    Ok(links)
}

/// The links of a group in the format before HDF5 1.8.
fn in_symbol_table(file: &File, table: &SymbolTableMessage) -> Result<Vec<LinkMessage>> {
    const SOFT_LINK: u32 = 2;
    let (offsets, lengths) = file.sizes();
    let heap =
        parsing(|| LocalHeap::parse_at_storage(&file.bytes, table.heap_address, offsets, lengths))?;
    let names = file.exactly(heap.data_segment_address, heap.data_segment_size as usize)?;
    let text = |offset: u64| {
        let text = parsing(|| {
            Cursor::new(&names)
                .at_offset(offset)?
                .read_null_terminated_string()
        })?;
        file.spend(text.len()).map(|()| text)
    };
    let mut links = Vec::new();
    let mut add_node = |_: &[u8], address: u64| {
        let head = file.exactly(address, 8)?;
        let entries = usize::from(u16::from_le_bytes([head[6], head[7]]));
        let node = file.exactly(address, 8 + entries * (2 * usize::from(offsets) + 24))?;
        let node = parsing(|| SymbolTableNode::parse(&mut Cursor::new(&node), offsets, lengths))?;
        for entry in node.entries {
            let target = match entry.cache_type {
                SOFT_LINK => LinkTarget::Soft {
                    path: text(parsing(|| Cursor::new(&entry.scratch).read_u32_le())?.into())?,
                },
                _ => LinkTarget::Hard {
                    address: entry.object_header_address,
                },
            };
            links.push(LinkMessage {
                name: text(entry.link_name_offset)?,
                target,
                creation_order: None,
            });
        }
        Ok(())
    };
    btree::each_leaf_entry(
        file,
        table.btree_address,
        lengths.into(),
        &|_, _| true,
        &mut add_node,
    )?;
    Ok(links)
}
