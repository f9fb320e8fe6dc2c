//! What every version of NetCDF means by a variable's stored numbers.

use crate::error::Result;
use crate::format::Entry;
use crate::labels::{Array, DatasetName, Decoding, Fill};

/// A variable of the dataset `file`, decoded as its attributes say. `label` is for errors.
pub fn decoded(
    label: &str,
    stored: Entry,
    file: &DatasetName,
    decoding: Decoding,
) -> Result<Entry> {
    match stored.relabelled(label, |array| array.in_dataset(file)) {
        Entry::Array(array) => {
            let (labels, fill) = (array.labels().clone(), Some(Fill::NetcdfDefault));
            Array::unpacked(label, array.tensor, labels, fill, decoding).map(Entry::Array)
        }
        other => Ok(other),
    }
}
