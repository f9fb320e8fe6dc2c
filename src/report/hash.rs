//! `hash`: the SHA-256 of the `.npy` that `convert` would write.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Console, Examine, Survey};
use crate::engine::Engine;
use crate::error::Result;
use crate::exec::Pass;
use crate::format::{Entry, npy};
use crate::phrases::shown;

/// The examiner of `hash`, whose finding is the digest in hexadecimal.
pub struct Sha256OfNpy;

/// Tells each digest as `sha256sum` does, or as a JSON object.
pub struct HashReport {
    pub json: bool,
}

impl Examine for Sha256OfNpy {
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

impl Survey for HashReport {
    type Finding = String;

    fn record(&mut self, console: &mut Console, name: &str, hex: String) -> Result<()> {
        match self.json {
            true => console.json(&json!({"name": name, "sha256": hex})),
            false => console.line(format_args!("{hex}  {}", shown(name))),
        }
    }
}
