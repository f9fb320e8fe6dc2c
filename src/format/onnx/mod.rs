//! ONNX: the initializers of a model, or one `TensorProto`.
//!
//! Only the few fields of `onnx.proto` that lead to them are known here. The rest is skipped by its
//! length, so the weights are not touched until they are needed.

mod tensor;
mod wire;

use self::tensor::Proto;
use self::wire::{Field, Message};
use super::fields::Fields;
use super::incoming::Incoming;
use super::{Collection, Contents, Entry, Member, Metadata, member_label};
use crate::engine::Engine;
use crate::error::{Result, error, fail};

/// Graphs within the attributes of graphs.
const MOST_DEPTH: usize = 32;
const MOST_INITIALIZERS: usize = 1_000_000;

pub fn read_tensor(engine: &Engine, file: Incoming) -> Result<Contents> {
    let neighbours = file.neighbours();
    let storage = file.bytes.into_storage(engine, file.name)?;
    let fields = &mut Fields::new(file.name, &storage);
    let proto = Proto::read(Message::whole(fields))?;
    proto
        .load(engine, file.name, &neighbours, &storage)
        .map(Contents::Single)
}

pub fn read_model(engine: &Engine, file: Incoming) -> Result<Contents> {
    let neighbours = file.neighbours();
    let (name, storage) = (file.name, file.bytes.into_storage(engine, file.name)?);
    let fields = &mut Fields::new(name, &storage);
    let (mut model, mut found, mut metadata) = (Message::whole(fields), None, Metadata::new());
    while let Some(field) = model.next()? {
        match field {
            (7, Field::Bytes(end)) => found = Some(initializers(model.inner(end), 0)?),
            (14, Field::Bytes(end)) => {
                let [key, value] = model.inner(end).key_and_value()?;
                metadata.insert(key, value.into());
            }
            _ => {}
        }
    }
    let Some(found) = found else {
        fail!(
            Damaged,
            "{name} is cut short, or no ONNX model: it has no graph"
        );
    };
    if found.is_empty() {
        fail!(
            Missing,
            "{name} has no initializers; weights in Constant nodes are not read"
        );
    }
    let (names, protos): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let whole = name.to_owned();
    let members = Member::listed(names, move |engine, number, member| {
        let label = member_label(&whole, member);
        match &protos[number] {
            Initializer::Dense(proto) => proto.load(engine, &label, &neighbours, &storage),
            Initializer::Sparse => {
                let why = error!(
                    Unsupported,
                    "{label} is a sparse tensor, which tensor cannot read; --exclude leaves it out"
                );
                Ok(Entry::unreadable("sparse".into(), Vec::new(), why))
            }
        }
    });
    let mut collection = Collection::new(name, members)?;
    collection.metadata = Some(metadata).filter(|it| !it.is_empty());
    Ok(Contents::Many(collection))
}

enum Initializer {
    Dense(Box<Proto>),
    Sparse,
}

type Named = Vec<(String, Initializer)>;

/// Those of a `GraphProto`. One of a branch or a loop's body is named `NODE/ATTRIBUTE/NAME`.
fn initializers(mut graph: Message, depth: usize) -> Result<Named> {
    let (mut found, mut nodes) = (Named::new(), 0);
    while let Some(field) = graph.next()? {
        match field {
            (1, Field::Bytes(end)) => {
                found.extend(of_node(graph.inner(end), nodes, depth)?);
                nodes += 1;
            }
            (5, Field::Bytes(end)) => {
                let mut proto = Proto::read(graph.inner(end))?;
                found.push((
                    std::mem::take(&mut proto.name),
                    Initializer::Dense(proto.into()),
                ));
            }
            (15, Field::Bytes(end)) => {
                let mut sparse = graph.inner(end);
                while let Some(field) = sparse.next()? {
                    if let (1, Field::Bytes(end)) = field {
                        found.push((Proto::read(sparse.inner(end))?.name, Initializer::Sparse));
                    }
                }
            }
            _ => {}
        }
        if found.len() > MOST_INITIALIZERS {
            fail!(
                Limit,
                "{} has over {MOST_INITIALIZERS} initializers, which is the limit",
                graph.file_name()
            );
        }
    }
    Ok(found)
}

/// Those in the graphs that a `NodeProto` has as attributes.
fn of_node(mut node: Message, number: usize, depth: usize) -> Result<Named> {
    let (mut name, mut found) = (String::new(), Named::new());
    while let Some(field) = node.next()? {
        match field {
            (3, Field::Bytes(end)) => name = node.text(end)?,
            (5, Field::Bytes(end)) => found.extend(of_attribute(node.inner(end), depth)?),
            _ => {}
        }
    }
    Ok(below(
        &if name.is_empty() {
            number.to_string()
        } else {
            name
        },
        found,
    ))
}

fn of_attribute(mut attribute: Message, depth: usize) -> Result<Named> {
    let (mut name, mut found) = (String::new(), Named::new());
    while let Some(field) = attribute.next()? {
        match field {
            (1, Field::Bytes(end)) => name = attribute.text(end)?,
            (6 | 11, Field::Bytes(_)) if depth == MOST_DEPTH => {
                fail!(
                    Limit,
                    "{} has graphs nested over {MOST_DEPTH} deep, which is the limit",
                    attribute.file_name()
                )
            }
            (6 | 11, Field::Bytes(end)) => {
                found.extend(initializers(attribute.inner(end), depth + 1)?)
            }
            _ => {}
        }
    }
    Ok(below(&name, found))
}

fn below(owner: &str, found: Named) -> Named {
    // Every name below repeats it, so a long one could make a small file vast.
    let owner = &owner[..owner.floor_char_boundary(200)];
    let named = |(name, initializer)| (format!("{owner}/{name}"), initializer);
    found.into_iter().map(named).collect()
}
