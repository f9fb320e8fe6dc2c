//! Plain HDF5, as h5py writes it. Readers apply no packing, so the values go in as they are meant.
//!
//! A member that is named after its one axis becomes the dimension scale of the arrays in its group or
//! below that have this axis. Other names of axes go into `DIMENSION_LABELS`.

use std::collections::HashMap;

use super::assembly::{describe_members, write_file};
use super::blueprint::{Blueprint, mark_as_scale};
use super::dataset::{NewDataset, attributes_to_write};
use super::messages::ElementType;
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::output::outgoing::Encoded;
use crate::format::{Entry, Payload, Sink, WriteOptions};
use crate::labels::Attribute;
use crate::labels::dataset::{groups_around, split_path};
use crate::phrases::shown;

fn encode(name: &str, entry: Entry) -> Result<Encoded<NewDataset>> {
    let (array, label) = (entry.array_or_text()?, shown(name));
    let (labels, dtype) = (array.labels(), array.tensor.dtype());
    let element = match array.tensor.shape().last().filter(|_| labels.is_text) {
        Some(&width) if labels.encoding.has_fixed_strings => ElementType::FixedText(width),
        Some(_) => ElementType::VariableText,
        None if matches!(dtype, DType::E4M3 | DType::E5M2) => {
            fail!("{label} is {dtype}, which HDF5 does not hold; 'cast float16' first")
        }
        None => ElementType::Number(dtype),
    };
    let mut dataset = NewDataset::of(&label, &array, element, attributes_to_write(&array))?;
    dataset.fill = labels
        .encoding
        .unwritten
        .filter(|_| labels.encoding.packed.is_none());
    Ok((dataset, array.tensor))
}

/// Writes the members by their paths, with their groups and all attributes.
pub fn write(
    engine: &Engine,
    sink: &mut Sink,
    payload: Payload,
    options: &WriteOptions,
) -> Result<()> {
    let (members, datasets) = describe_members(engine, payload.members, encode)?;
    let path_of = |member: usize| members.name(member).trim_start_matches('/');
    // By its path, the number and the length of each member that is a scale.
    let mut scales = HashMap::new();
    for (member, dataset) in datasets.iter().enumerate() {
        if matches!(&dataset.axes[..], [Some(axis)] if **axis == *split_path(path_of(member)).1) {
            scales.insert(path_of(member), (member, dataset.shape[0]));
        }
    }
    let (mut blueprint, mut numbers, mut uses) = (Blueprint::default(), Vec::new(), Vec::new());
    for (member, mut dataset) in datasets.into_iter().enumerate() {
        let path = path_of(member);
        let (group, name) = split_path(path);
        let scale_of = |axis: usize| {
            let name = dataset.axes[axis].as_ref()?;
            let &(scale, len) =
                groups_around(group).find_map(|it| scales.get(&*format!("{it}{name}")))?;
            (len == dataset.shape[axis]).then_some((member, axis, scale))
        };
        let own = Vec::from_iter((0..dataset.shape.len()).filter_map(scale_of));
        if scales.contains_key(path) {
            let name = dataset.attributes.text("NAME").unwrap_or(name).to_owned();
            mark_as_scale(&mut dataset, &name);
        } else {
            if own.len() < dataset.shape.len() && dataset.axes.iter().any(Option::is_some) {
                let names = dataset
                    .axes
                    .iter()
                    .map(|it| it.as_deref().unwrap_or_default().into());
                let names = Attribute::Texts(names.collect()).as_list();
                dataset.attributes.set("DIMENSION_LABELS", names);
            }
            uses.extend(own);
        }
        numbers.push(blueprint.add_dataset(path, dataset, Some(member))?);
    }
    for (user, axis, scale) in uses {
        blueprint.attach_scale((numbers[user], axis), numbers[scale]);
    }
    for (prefix, attributes) in payload.metadata.iter().flat_map(|it| it.all_groups()) {
        blueprint.group(&prefix)?.attributes = attributes.clone();
    }
    write_file(engine, sink, (blueprint, &members), &options.chunking)
}
