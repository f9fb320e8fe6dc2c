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
