//! Attributes: the named values that a file keeps beside an array.
//!
//! Those of HDF5 and NetCDF have dtypes, which bear on what they mean and are kept. Those of Zarr
//! are any JSON, which is kept as it is.

use std::borrow::Cow;

use serde_json::{Map, Value as Json, json};

use crate::dtype::{ByteOrder, DType, Scalar};
use crate::kernel;
use crate::os::Buffer;

/// What a string begins with that stands for one of Python's bare words, such as `NaN`, in JSON.
pub const BARE_WORD_MARK: char = '\0';

/// The attribute of a sound that has its samples in a second. Sounds of other rates are other quantities.
pub const SAMPLE_RATE: &str = "rate";

/// The value of one attribute.
#[derive(Debug, Clone)]
pub enum Attribute {
    Texts(Vec<String>),
    Numbers(DType, Vec<Scalar>),
    Json(Json),
    /// Texts or numbers with the way in which HDF5 stores them, which only its writer looks at.
    /// [`Attributes::get`] gives the value without it.
    Formed(Box<Attribute>, AttributeForm),
}

/// How HDF5 stores an attribute, where that is not how h5py would store the same value.
#[derive(Debug, Clone)]
pub struct AttributeForm {
    pub shape: Vec<usize>,
    /// Whether all the texts take the same room.
    pub has_fixed_width: bool,
}

/// The form is no part of the value.
impl PartialEq for Attribute {
    fn eq(&self, other: &Self) -> bool {
        match (self.plain(), other.plain()) {
            (Self::Texts(own), Self::Texts(others)) => own == others,
            (Self::Numbers(dtype, own), Self::Numbers(other_dtype, others)) => {
                dtype == other_dtype && own == others
            }
            (Self::Json(own), Self::Json(others)) => own == others,
            _ => false,
        }
    }
}

/// Attributes by name, in the file's order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Attributes(pub Vec<(String, Attribute)>);

/// A number as JSON. What JSON has no number for is spelled as Zarr spells it.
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

/// The number that a text spells, exactly if it is an integer.
fn number_in(text: &str) -> Option<Scalar> {
    let text = text.trim_start_matches(BARE_WORD_MARK).trim();
    let whole = text
        .parse()
        .map(Scalar::Int)
        .or(text.parse().map(Scalar::UInt));
    whole.ok().or(text.parse().ok().map(Scalar::Float))
}

fn number_of(json: &Json) -> Option<Scalar> {
    match json {
        Json::Number(number) => number_in(&number.to_string()),
        Json::String(text) => number_in(text),
        _ => None,
    }
}

fn without_marks(json: &Json) -> Json {
    match json {
        Json::String(text) => text.trim_start_matches(BARE_WORD_MARK).into(),
        Json::Array(items) => items.iter().map(without_marks).collect(),
        Json::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.clone(), without_marks(value)))
            .collect(),
        other => other.clone(),
    }
}

impl Attribute {
    /// An attribute that is one string.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Texts(vec![text.into()])
    }

    /// One text, which HDF5 is to store as characters.
    pub fn fixed_text(text: impl Into<String>) -> Self {
        let form = AttributeForm {
            shape: Vec::new(),
            has_fixed_width: true,
        };
        Self::Formed(Self::text(text).into(), form)
    }

    /// The same value, which HDF5 is to store as a list even if it has only one item.
    pub fn as_list(&self) -> Self {
        let form = AttributeForm {
            shape: vec![1],
            has_fixed_width: false,
        };
        Self::Formed(self.plain().clone().into(), form)
    }

    /// The value without any form.
    pub fn plain(&self) -> &Self {
        match self {
            Self::Formed(value, _) => value.plain(),
            plain => plain,
        }
    }

    /// How HDF5 stores the value, if that is unusual.
    pub fn form(&self) -> Option<&AttributeForm> {
        match self {
            Self::Formed(_, form) => Some(form),
            _ => None,
        }
    }

    /// What a user has typed: a number if it is one as JSON writes numbers, and otherwise text.
    pub fn of_typed(text: &str) -> Self {
        match serde_json::from_str(text)
            .ok()
            .filter(Json::is_number)
            .as_ref()
            .and_then(number_of)
        {
            Some(number @ Scalar::Int(_)) => Self::Numbers(DType::I64, vec![number]),
            Some(number @ Scalar::Float(_)) if text.contains(['.', 'e', 'E']) => {
                Self::Numbers(DType::F64, vec![number])
            }
            _ => Self::text(text),
        }
    }

    /// Numbers from their bytes in a file. A last element that is not whole is left out.
    pub fn of_bytes(dtype: DType, order: ByteOrder, bytes: &[u8]) -> Self {
        let (stored, mut bytes) = (bytes, Buffer::default());
        bytes.assign(&stored[..stored.len() / dtype.width() * dtype.width()]);
        if order == ByteOrder::Big && dtype.width() > 1 {
            kernel::swap_bytes(dtype.component().width(), &mut bytes);
        }
        let elements = bytes.chunks_exact(dtype.width());
        Self::Numbers(dtype, elements.map(|it| Scalar::read(dtype, it)).collect())
    }

    /// The value as JSON, in which a typed list of one is given as its item.
    pub fn json(&self) -> Json {
        let mut items: Vec<Json> = match self {
            Self::Texts(texts) => texts.iter().map(|text| text.as_str().into()).collect(),
            Self::Numbers(_, values) => values.iter().copied().map(json_of).collect(),
            Self::Json(json) => return without_marks(json),
            Self::Formed(value, _) => return value.json(),
        };
        if items.len() == 1 {
            items.remove(0)
        } else {
            items.into()
        }
    }

    /// The numbers that the attribute holds, or spells as text. `None` if it holds anything else.
    pub fn numbers(&self) -> Option<Vec<Scalar>> {
        match self {
            Self::Numbers(_, values) => Some(values.clone()),
            Self::Texts(texts) => texts.iter().map(|text| number_in(text)).collect(),
            Self::Json(Json::Array(items)) => items.iter().map(number_of).collect(),
            Self::Json(json) => Some(vec![number_of(json)?]),
            Self::Formed(value, _) => value.numbers(),
        }
    }
}

impl Attributes {
    /// The value of the attribute of that name, without any form.
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        Some(self.0.iter().find(|(own, _)| own == name)?.1.plain())
    }

    /// The attribute of that name, if it is text.
    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            Attribute::Texts(texts) => texts.first().map(String::as_str),
            Attribute::Json(json) => json.as_str(),
            _ => None,
        }
    }

    /// The attribute `units` as text, also where a file has stored a number such as 1.
    pub fn units(&self) -> Option<Cow<'_, str>> {
        let spelled = |units: &Attribute| match units.numbers().as_deref() {
            Some([number]) if matches!(units, Attribute::Numbers(DType::F32, _)) => {
                (number.real() as f32).to_string().into()
            }
            Some([number]) => number.real().to_string().into(),
            _ => units.json().to_string().into(),
        };
        let text = self.text("units").map(Cow::from);
        text.or_else(|| self.get("units").map(spelled))
    }

    /// Sets an attribute, in the place of any of its name.
    pub fn set(&mut self, name: &str, value: Attribute) {
        match self.0.iter_mut().find(|(own, _)| own == name) {
            Some((_, old)) => *old = value,
            None => self.0.push((name.into(), value)),
        }
    }

    /// Removes the attributes of these names, where there are any.
    pub fn remove(&mut self, names: &[&str]) {
        self.0.retain(|(own, _)| !names.contains(&own.as_str()));
    }

    /// Removes the attributes of these names, and gives them.
    pub fn take(&mut self, names: &[&str]) -> Self {
        let is_named = |(own, _): &mut (String, Attribute)| names.contains(&own.as_str());
        Self(self.0.extract_if(.., is_named).collect())
    }

    /// The attributes as a JSON object, in their order.
    pub fn json(&self) -> Map<String, Json> {
        let entry = |(name, value): &(String, Attribute)| (name.clone(), value.json());
        self.0.iter().map(entry).collect()
    }
}

impl From<Map<String, Json>> for Attributes {
    fn from(object: Map<String, Json>) -> Self {
        let entry = |(name, value)| (name, Attribute::Json(value));
        Self(object.into_iter().map(entry).collect())
    }
}
