//! Bare bytes, described on the command line.

use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::files::bytes::Bytes;
use crate::format::files::names::dtype_in_name;
use crate::format::input::incoming::Incoming;
use crate::format::input::options::RawSpec;
use crate::format::{Contents, Entry, ReadOptions};
use crate::graph::Tensor;
use crate::layout::{Dims, Layout, check_shape, resolve_shape};
use crate::phrases::{counted, listed};
use crate::storage::Declared;

const TRAILING: &str = "--ignore-trailing";

/// Reads the tensor that `--raw` and `--offset` describe. Fails without `--raw`, or if the file is named
/// after another dtype.
pub fn read(engine: &Engine, file: Incoming) -> Result<Contents> {
    if let (Some(own), Some(raw)) = (dtype_in_name(file.location.path()), &file.options.raw)
        && own != raw.dtype
    {
        fail!(
            "{} is named after {own}, but --raw says {}; take one dtype at a time, with --include in a folder, or give it on standard input",
            file.name,
            raw.dtype
        );
    }
    let tensor = described(engine, file.name, file.bytes, file.options)?;
    Ok(Contents::Single(Entry::Array(tensor.into())))
}

fn described(
    engine: &Engine,
    name: &str,
    mut bytes: Bytes,
    options: &ReadOptions,
) -> Result<Tensor> {
    let Some(RawSpec {
        dtype,
        order,
        lengths,
    }) = options.raw.clone()
    else {
        fail!(
            "{name} holds bare bytes; say what they are with --raw DTYPE:SHAPE, \
             such as --raw f32:-1,3"
        );
    };
    if let Some(last) = options.offset.checked_sub(1) {
        bytes.skip(name, last)?;
        if bytes.peek(name, 1)?.is_empty() {
            fail!("{name} is shorter than --offset {}", options.offset);
        }
        bytes.skip(name, 1)?;
    }
    let shape: Dims = match lengths
        .iter()
        .map(|&len| usize::try_from(len).ok())
        .collect()
    {
        Some(shape) => shape,
        None => {
            let storage = bytes.into_storage(engine, name)?;
            let (found, width) = (storage.len(), dtype.width());
            let subject = format!(
                "{name} has {found} bytes, which do not fit {dtype} {}",
                listed(&lengths)
            );
            // The bytes for each index of the open axis.
            let known = lengths.iter().filter_map(|&len| usize::try_from(len).ok());
            let step = known.fold(width, usize::saturating_mul).max(1);
            let trailing = found % step;
            if trailing > 0 && !options.ignore_trailing {
                let trailing = counted(trailing, "byte");
                fail!(
                    "{subject}: that needs a multiple of {step}; \
                     {TRAILING} allows the {trailing} left over"
                );
            }
            bytes = Bytes::Stored(storage);
            resolve_shape(&lengths, (found - trailing) / width).about(subject)?
        }
    };
    check_shape(&shape).about("--raw")?;
    let declared = Declared {
        name: name.into(),
        dtype,
        order,
        layout: Layout::contiguous(&shape),
        leftover: options.refusing_leftover(),
    };
    bytes.into_tensor(engine, declared)
}
