//! What `-o -` writes, so that the next command gets what `then` would give it.
//!
//! One tensor is an `.npy`. Several are safetensors with a mark of their order, unless one has a
//! dtype that only an `.npz` holds.

use super::payload::Payload;
use super::safetensors::Described;
use super::sink::Sink;
use super::{npy, npz, safetensors};
use crate::engine::Engine;
use crate::error::{ErrorKind, Result};

pub fn write(engine: &Engine, sink: &mut Sink, payload: Payload) -> Result<()> {
    let (Some(order), 2..) = (payload.order, payload.members.len()) else {
        return npy::write(engine, sink, &payload.sole(engine, "npy")?.tensor);
    };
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
