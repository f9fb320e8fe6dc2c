//! The attributes of HDF5 and NetCDF, which have dtypes, and the JSON that they are shown and
//! written as.

use serde_json::{Value as Json, json};

use super::Metadata;
use crate::dtype::{ByteOrder, DType, Scalar};
use crate::kernel;
use crate::os::Buffer;

#[derive(Debug, Clone)]
pub enum Attribute {
    Texts(Vec<String>),
    Numbers(DType, Vec<Scalar>),
}

/// In the file's order.
#[derive(Debug, Clone, Default)]
pub struct Attributes(pub Vec<(String, Attribute)>);

/// What JSON has no number for is spelled as Zarr spells it.
pub fn json_of(value: Scalar) -> Json {
    match value {
        Scalar::Bool(flag) => flag.into(),
        Scalar::Int(whole) => whole.into(),
        Scalar::UInt(whole) => whole.into(),
        Scalar::Float(real) if real.is_nan() => "NaN".into(),
        Scalar::Float(f64::INFINITY) => "Infinity".into(),
        Scalar::Float(f64::NEG_INFINITY) => "-Infinity".into(),
        Scalar::Float(real) => real.into(),
        Scalar::Complex(real, imaginary) => {
            json!([real, imaginary].map(|it| json_of(Scalar::Float(it))))
        }
    }
}

impl Attribute {
    pub fn of_bytes(dtype: DType, order: ByteOrder, bytes: &[u8]) -> Self {
        let (stored, mut bytes) = (bytes, Buffer::default());
        bytes.assign(&stored[..stored.len() / dtype.width() * dtype.width()]);
        if order == ByteOrder::Big && dtype.width() > 1 {
            kernel::swap_bytes(dtype.component().width(), &mut bytes);
        }
        let elements = bytes.chunks_exact(dtype.width());
        Self::Numbers(dtype, elements.map(|it| Scalar::read(dtype, it)).collect())
    }

    /// A list of one is given as its item.
    fn json(&self) -> Json {
        let mut items: Vec<Json> = match self {
            Self::Texts(texts) => texts.iter().map(|text| text.as_str().into()).collect(),
            Self::Numbers(_, values) => values.iter().copied().map(json_of).collect(),
        };
        if items.len() == 1 {
            items.remove(0)
        } else {
            items.into()
        }
    }
}

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        Some(&self.0.iter().find(|(own, _)| own == name)?.1)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            Attribute::Texts(texts) => texts.first().map(String::as_str),
            Attribute::Numbers(..) => None,
        }
    }

    pub fn remove(&mut self, names: &[&str]) {
        self.0.retain(|(own, _)| !names.contains(&own.as_str()));
    }

    pub fn json(&self) -> Metadata {
        self.0
            .iter()
            .map(|(name, value)| (name.clone(), value.json()))
            .collect()
    }
}
