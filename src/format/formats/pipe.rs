//! What `-o -` writes, so that the next command gets what `then` would give it.
//!
//! One tensor is an `.npy`. Several are safetensors with a mark of their order, unless one has a
//! dtype that only an `.npz` holds. A dataset has its labels in the metadata.

use super::safetensors::Described;
use super::{npy, npz, piped_labels, safetensors};
use crate::engine::Engine;
use crate::error::{ErrorKind, Result};
use crate::format::output::payload::Payload;
use crate::format::output::sink::Sink;

/// Writes a result in the format that loses least of it.
pub fn write(engine: &Engine, sink: &mut Sink, mut payload: Payload) -> Result<()> {
    let is_dataset = payload.coordinates.is_some();
    let Some(order) = payload
        .order
        .filter(|_| is_dataset || payload.members.len() > 1)
    else {
        return npy::write(engine, sink, &payload.sole(engine, "npy")?.tensor);
    };
    if is_dataset {
        payload.metadata = Some(piped_labels::take(
            engine,
            payload.metadata,
            &mut payload.members,
        )?);
    }
    match Described::new(engine, payload.members.clone()) {
        Ok(described) => {
            safetensors::write_in_order(engine, sink, &described, payload.metadata, order)
        }
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            if payload.metadata.is_some_and(|it| !it.is_empty()) {
                engine.note(format!("{error}; it goes as an .npz, without the metadata"));
            }
            npz::write(engine, sink, payload.members, false)
        }
        Err(error) => Err(error),
    }
}
