//! From the bytes of one file to what it holds, by the reader of its format.

use std::path::Path;

use super::bytes::Bytes;
use super::detect::{Detected, SIGNATURE_BYTES, detect};
use super::kind::without_gz;
use super::{Contents, Entry, Format, ReadOptions, npy, npz, raw, safetensors, textual};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Value;

/// `name` is for messages, and `path` is only looked at for its extension.
pub fn decode(
    engine: &Engine,
    name: &str,
    path: &Path,
    mut bytes: Bytes,
    options: &ReadOptions,
) -> Result<Contents> {
    let mut path = path;
    let mut detected = detect(name, path, &bytes.peek(name, SIGNATURE_BYTES)?, options)?;
    if detected == Detected::Gzip {
        bytes = bytes.gunzipped();
        path = without_gz(path);
        detected = detect(name, path, &bytes.peek(name, SIGNATURE_BYTES)?, options)?;
    }
    if matches!(detected, Detected::Known(format) if format.is_binary()) {
        options.record_other(engine, name);
    }
    let single = |value: Value| Contents::Single(Entry::Value(value));
    let format = match detected {
        Detected::Gzip => fail!(
            Unsupported,
            "{name} is compressed twice; run it through gunzip first"
        ),
        Detected::Known(Format::Npy) => {
            return npy::read(engine, name, bytes, None).map(Contents::Single);
        }
        Detected::Known(Format::Raw) => {
            return raw::read(engine, name, bytes, options).map(|tensor| single(tensor.into()));
        }
        Detected::Known(Format::Npz) => {
            return npz::read(name, &bytes.into_storage(engine, name)?).map(Contents::Many);
        }
        Detected::Known(Format::Safetensors) => {
            return safetensors::read(engine, name, &bytes.into_storage(engine, name)?)
                .map(Contents::Many);
        }
        Detected::Known(format) => Some(format),
        Detected::Text => None,
    };
    textual::read(engine, name, path, bytes, format, options)
}
