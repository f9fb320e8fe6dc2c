//! What a file says about an array besides its dtype and shape.

use crate::layout::Dims;

#[derive(Debug, Clone, Default)]
pub struct Details {
    /// The type in the file, where it is not the dtype that the values are read as.
    pub stored: Option<String>,
    pub chunks: Option<Dims>,
    pub compression: Option<String>,
    /// A name for each axis.
    pub dimensions: Option<Vec<String>>,
    pub attributes: serde_json::Map<String, serde_json::Value>,
}

/// The attributes by which the CF conventions turn stored values into those that are meant.
const PACKING: [&str; 5] = [
    "scale_factor",
    "add_offset",
    "_FillValue",
    "missing_value",
    "_Unsigned",
];

impl Details {
    /// Gives the names of those that would have changed a value.
    pub(super) fn remove_packing(&mut self) -> Vec<&'static str> {
        let mattered = |name: &&str| {
            self.attributes
                .shift_remove(*name)
                .is_some_and(|it| it != "NaN")
        };
        PACKING.into_iter().filter(mattered).collect()
    }
}
