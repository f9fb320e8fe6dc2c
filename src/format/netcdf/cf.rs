//! A variable's values, decoded as its attributes say.

use crate::error::Result;
use crate::format::Entry;
use crate::format::hdf5::Loaded;
use crate::labels::{Fill, Packing};

/// With `stored`, the values and the attributes stay as they are.
pub fn entry(label: &str, loaded: Loaded, stored: bool) -> Result<Entry> {
    let Loaded::Numbers(raw, mut details, mut attributes) = loaded else {
        return Ok(loaded.into_entry());
    };
    let packing = match stored {
        true => None,
        false => Packing::take(
            label,
            raw.dtype(),
            &mut attributes,
            Some(Fill::NetcdfDefault),
        )?,
    };
    let tensor = packing.map_or(raw.clone(), |packing| packing.decode(&raw));
    details.stored = (tensor.dtype() != raw.dtype()).then(|| raw.dtype().to_string());
    Ok(Loaded::Numbers(tensor, details, attributes).into_entry())
}
