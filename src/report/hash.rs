//! `hash`: the SHA-256 of the `.npy` that `convert` would write.

use sha2::{Digest, Sha256};

use super::{Console, Examine, Survey};
use crate::engine::Engine;
use crate::error::Result;
use crate::exec::Pass;
use crate::format::{Entry, npy};
use crate::phrases::shown;

pub struct Hash;

impl Examine for Hash {
    type Finding = String;

    fn examine(&self, engine: &Engine, entry: Entry) -> Result<String> {
        let tensor = entry.array()?.tensor;
        let mut hasher = Sha256::new_with_prefix(npy::header(tensor.dtype(), tensor.shape()));
        Pass::new(engine, Some("hashing"), &[&tensor]).for_each(|block| {
            hasher.update(&*block.data[0]);
            Ok(())
        })?;
        Ok(hasher
            .finalize()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect())
    }
}

impl Survey for Hash {
    type Finding = String;

    fn record(&mut self, console: &mut Console, name: &str, hex: String) -> Result<()> {
        console.line(format_args!("{hex}  {}", shown(name)))
    }
}
