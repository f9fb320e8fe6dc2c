//! The superblock and the headers of objects, both of version 2.
//!
//! The length of a header does not depend on the addresses in it. So the headers are encoded once to
//! find where each will lie, and again to be written.

use hdf5_reader::checksum::jenkins_lookup3;
use hdf5_reader::messages::{
    MSG_ATTRIBUTE, MSG_ATTRIBUTE_INFO, MSG_DATA_LAYOUT, MSG_DATASPACE, MSG_DATATYPE,
    MSG_FILL_VALUE, MSG_FILTER_PIPELINE, MSG_GROUP_INFO, MSG_LINK, MSG_LINK_INFO,
};

use super::attributes;
use super::blueprint::{PlannedDataset, PlannedGroup, PlannedObject};
use super::global_heap::GlobalHeap;
use super::messages::{self, BACK_REFERENCE_BYTES, ElementType, HEAP_POINTER_BYTES, UNDEFINED};
use crate::error::{Result, fail};
use crate::format::formats::hdf5::MAGIC;
use crate::labels::Attributes;
use crate::layout::count;
use crate::phrases::shown;

/// The flags of links or attributes whose order of creation is both kept and indexed.
const IN_ORDER: u8 = 3;
/// The length of a message takes 16 bits, and so does the number of an attribute.
const LONGEST_MESSAGE: usize = u16::MAX as usize;
const MOST_ATTRIBUTES: usize = u16::MAX as usize - 8;
/// A scale with more users lists none, which only those programs notice that look for its users.
const MOST_USERS: usize = 4000;

/// The type of a message, and its bytes.
type NewMessage = (u16, Vec<u8>);

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(jenkins_lookup3(&bytes).to_le_bytes());
    bytes
}

/// The superblock of a file of `len` bytes, whose root group has its header at an address.
pub fn superblock(root: u64, len: u64) -> Vec<u8> {
    let (base, extension) = (0, UNDEFINED);
    let mut bytes = [MAGIC, &[2, 8, 8, 0]].concat();
    bytes.extend(
        [base, extension, len, root]
            .into_iter()
            .flat_map(u64::to_le_bytes),
    );
    with_checksum(bytes)
}

/// The message that says that links or attributes lie in the header, and no heap or index has them.
/// `next` is the place that one more would have in their order.
fn all_in_header(next: &[u8]) -> Vec<u8> {
    [&[0, IN_ORDER], next, &UNDEFINED.to_le_bytes().repeat(3)].concat()
}

fn group_messages(group: &PlannedGroup, addresses: &[u64]) -> Vec<NewMessage> {
    /// The name's length takes two bytes, and an order of creation and a character set are given.
    const LINK_FLAGS: u8 = 0x01 | 0x04 | 0x10;
    let next = (group.links.len() as u64).to_le_bytes();
    let mut messages = vec![
        (MSG_LINK_INFO, all_in_header(&next)),
        (MSG_GROUP_INFO, vec![0, 0]),
    ];
    for (order, (name, number)) in (0u64..).zip(&group.links) {
        let is_utf8 = !name.is_ascii();
        let link = [
            &[1, LINK_FLAGS][..],
            &order.to_le_bytes(),
            &[is_utf8.into()],
            &(name.len() as u16).to_le_bytes(),
            name.as_bytes(),
            &addresses[*number].to_le_bytes(),
        ];
        messages.push((MSG_LINK, link.concat()));
    }
    messages
}

fn dataset_messages(planned: &PlannedDataset) -> Vec<NewMessage> {
    let PlannedDataset {
        dataset,
        chunking,
        address,
        ..
    } = planned;
    let size = dataset.element.size();
    let fill = messages::fill_value(dataset.fill_bytes().as_deref(), chunking.is_some());
    let layout = match chunking {
        Some(chunking) => messages::chunked_layout(*address, &chunking.chunk, size),
        None => messages::contiguous_layout(*address, count(&dataset.shape) * size),
    };
    let filters = chunking
        .as_ref()
        .and_then(|it| messages::filter_pipeline(it.compression, it.is_shuffled.then_some(size)));
    let mut messages = vec![
        (
            MSG_DATASPACE,
            messages::dataspace(&dataset.shape, &dataset.unlimited),
        ),
        (MSG_DATATYPE, dataset.element.message()),
        (MSG_FILL_VALUE, fill),
        (MSG_DATA_LAYOUT, layout),
    ];
    messages.extend(filters.map(|it| (MSG_FILTER_PIPELINE, it)));
    messages
}

/// The attributes by which a dataset and its dimension scales point at each other.
fn scale_messages(
    planned: &PlannedDataset,
    addresses: &[u64],
    heap: &mut GlobalHeap,
) -> Vec<Vec<u8>> {
    let pointer = |scale: &Option<usize>| match scale {
        Some(scale) => heap.add(&addresses[*scale].to_le_bytes(), 1),
        None => [0; HEAP_POINTER_BYTES],
    };
    let scales = Vec::from_iter(planned.scales.iter().flat_map(pointer));
    let listed = planned
        .users
        .iter()
        .filter(|_| planned.users.len() <= MOST_USERS);
    let users = listed.flat_map(|&(user, axis)| {
        let entry: [u64; BACK_REFERENCE_BYTES / 8] = [addresses[user], axis as u64];
        entry.into_iter().flat_map(u64::to_le_bytes)
    });
    let lists = [
        ("DIMENSION_LIST", ElementType::Scales, scales),
        (
            "REFERENCE_LIST",
            ElementType::BackReference,
            users.collect(),
        ),
    ];
    let message = |(name, element, values): (&str, ElementType, Vec<u8>)| {
        let space = messages::dataspace(&[values.len() / element.size()], &[]);
        attributes::message_of(name, element, &space, &values)
    };
    lists
        .into_iter()
        .filter(|it| !it.2.is_empty())
        .map(message)
        .collect()
}

fn attribute_messages(attributes: &Attributes, heap: &mut GlobalHeap) -> Result<Vec<Vec<u8>>> {
    if attributes.0.len() > MOST_ATTRIBUTES {
        fail!(
            Limit,
            "it has over {MOST_ATTRIBUTES} attributes, which is the limit; write Zarr"
        );
    }
    let mut messages = Vec::new();
    for (name, attribute) in &attributes.0 {
        let message = attributes::message(name, attribute, heap);
        if message.len() > LONGEST_MESSAGE || name.is_empty() || name.contains('\0') {
            fail!(
                Limit,
                "the attribute '{}' has no sound name, or is over the limit of 64 KiB; remove it with --metadata [MEMBER:]KEY=, or write Zarr",
                shown(name)
            );
        }
        messages.push(message);
    }
    Ok(messages)
}

/// The header of an object. `addresses` are those of all the headers, by the numbers of their objects.
pub fn header(object: &PlannedObject, addresses: &[u64], heap: &mut GlobalHeap) -> Result<Vec<u8>> {
    /// The length takes four bytes, and the attributes keep their order.
    const FLAGS: u8 = 2 | IN_ORDER << 2;
    let (mut messages, attributes) = match object {
        PlannedObject::Group(group) => (
            group_messages(group, addresses),
            attribute_messages(&group.attributes, heap)?,
        ),
        PlannedObject::Dataset(planned) => {
            let mut attributes = attribute_messages(&planned.dataset.attributes, heap)?;
            attributes.extend(scale_messages(planned, addresses, heap));
            (dataset_messages(planned), attributes)
        }
    };
    let next = (attributes.len() as u16).to_le_bytes();
    messages.push((MSG_ATTRIBUTE_INFO, all_in_header(&next)));
    let others = messages.into_iter().map(|(kind, bytes)| (kind, 0, bytes));
    let numbered = (0u16..)
        .zip(attributes)
        .map(|(order, bytes)| (MSG_ATTRIBUTE, order, bytes));
    let mut block = Vec::new();
    for (kind, order, bytes) in others.chain(numbered) {
        let flags = 0;
        block.push(kind as u8);
        block.extend((bytes.len() as u16).to_le_bytes());
        block.push(flags);
        block.extend(order.to_le_bytes());
        block.extend(bytes);
    }
    let len = (block.len() as u32).to_le_bytes();
    Ok(with_checksum(
        [&b"OHDR\x02"[..], &[FLAGS], &len, &block].concat(),
    ))
}
