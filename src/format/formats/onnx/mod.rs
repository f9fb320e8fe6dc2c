//! ONNX: the tensors of a model, or one `TensorProto`.
//!
//! Only the few fields of `onnx.proto` that lead to them are known here. The rest is skipped by its
//! length, so the weights are not touched until they are needed.

mod graph;
mod tensor;
mod wire;

use self::graph::Allowance;
use self::tensor::Proto;
use self::wire::{WireField, WireMessage};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::files::fields::Fields;
use crate::format::input::incoming::Incoming;
use crate::format::{Collection, Contents, Member, Metadata, Standing, member_label};

/// Reads a file that is one `TensorProto`, as ONNX's test data is.
pub fn read_tensor(engine: &Engine, file: Incoming) -> Result<Contents> {
    let neighbours = file.neighbours();
    let storage = file.bytes.into_storage(engine, file.name)?;
    let fields = &mut Fields::new(file.name, &storage);
    let proto = Proto::read(WireMessage::whole(fields))?;
    proto
        .load(engine, file.name, &neighbours, &storage)
        .map(Contents::Single)
}

/// Lists the tensors of a `ModelProto`. Fails if the model has none.
pub fn read_model(engine: &Engine, file: Incoming) -> Result<Contents> {
    let neighbours = file.neighbours();
    let (name, storage) = (file.name, file.bytes.into_storage(engine, file.name)?);
    let fields = &mut Fields::new(name, &storage);
    let (mut model, mut metadata) = (WireMessage::whole(fields), serde_json::Map::new());
    let (mut found, mut has_graph, mut trainings) = (Vec::new(), false, 0..);
    let allowance = &mut Allowance::new(name);
    while let Some(field) = model.next()? {
        let more = match field {
            (7, WireField::Bytes(end)) => {
                has_graph = true;
                graph::of_graph(model.inner(end), 0, allowance)?
            }
            (14, WireField::Bytes(end)) => {
                let [key, value] = model.inner(end).key_and_value()?;
                metadata.insert(key, value.into());
                continue;
            }
            (20, WireField::Bytes(end)) => {
                graph::of_training(model.inner(end), trainings.next().unwrap_or(0), allowance)?
            }
            (25, WireField::Bytes(end)) => graph::of_function(model.inner(end), allowance)?,
            _ => continue,
        };
        allowance.extend(&mut found, more)?;
    }
    if !has_graph {
        fail!(
            Damaged,
            "{name} is cut short, or no ONNX model: it has no graph"
        );
    }
    if found.is_empty() {
        fail!(Missing, "{name} has neither initializers nor constants");
    }
    let incidental = Vec::from_iter(found.iter().map(|tensor| tensor.is_incidental));
    let (names, protos): (Vec<_>, Vec<_>) = found.into_iter().map(|it| (it.name, it.proto)).unzip();
    let whole = name.to_owned();
    let mut members = Member::listed(names, move |engine, number, member| {
        protos[number].load(engine, &member_label(&whole, member), &neighbours, &storage)
    });
    Member::set_apart(&mut members, incidental, Standing::Incidental);
    let mut collection = Collection::new(name, members)?;
    collection.metadata = Some(Metadata::from(metadata)).filter(|it| !it.is_empty());
    Ok(Contents::Many(collection))
}
