//! What GDAL declares about the values of a raster: a mark for missing ones, a mask, and a scale and
//! an offset for each band. They are put into CF's attributes, and decoded as those are.
//! The same XML that has the scales may give each band a name.

use roxmltree::Document;

use super::file::Subfile;
use super::tags::GDAL_METADATA;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{About, Result, error};
use crate::graph::{Function, Tensor};
use crate::labels::{Attribute, Attributes, Packed, Packing};
use crate::ops::cast::widen;
use crate::ops::join::{Join, join};

/// The attributes that stand for a band's nodata value, its scale and its offset.
pub const GDAL_ATTRIBUTES: [&str; 3] = ["_FillValue", "scale_factor", "add_offset"];

/// The attribute that has the name of a raster's only band, as in rioxarray.
pub const BAND_NAME: &str = "long_name";
/// The names of bands and channels are padded to the longest, so a longer one is passed over.
pub const LONGEST_NAME: usize = 1 << 10;
/// What GDAL escapes in the text of an item, before XML escapes it again.
const ENTITIES: [(&str, &str); 4] = [
    ("&", "&amp;"),
    ("<", "&lt;"),
    (">", "&gt;"),
    ("\"", "&quot;"),
];

/// The scale and the offset of one band, unless they change nothing.
type Scaling = [Option<f64>; 2];

/// The declarations of one page.
pub struct Bands {
    nodata: Option<Scalar>,
    /// One for each band, or one for all.
    scalings: Vec<Scaling>,
}

impl Bands {
    /// Reads the declarations of a page that has `count` bands.
    pub fn of(subfile: &Subfile, count: usize) -> Result<Self> {
        let page = subfile.page.as_ref().map_err(Clone::clone)?;
        let mut scalings = vec![[None; 2]];
        if page.has_gdal_metadata {
            let xml = subfile.directory()?.texts(GDAL_METADATA)?.swap_remove(0);
            if xml.contains("\"scale\"") || xml.contains("\"offset\"") {
                let why = || {
                    error!(
                        Unsupported,
                        "its GDAL metadata has a scale that tensor cannot read; --stored gives the values as they are"
                    )
                };
                scalings = scalings_in(&xml, count).ok_or_else(why)?;
            }
        }
        if scalings.iter().all(|it| *it == scalings[0]) {
            scalings.truncate(1);
        }
        Ok(Self {
            nodata: page.nodata,
            scalings,
        })
    }

    /// Whether the values are just the stored numbers.
    pub fn is_plain(&self) -> bool {
        self.nodata.is_none() && self.scalings == [[None; 2]]
    }

    /// The number of bands, if they differ in their scales.
    pub fn scaled_apart(&self) -> Option<usize> {
        Some(self.scalings.len()).filter(|&bands| bands > 1)
    }

    /// Whether some number marks a missing value.
    pub fn declares_missing(&self) -> bool {
        self.nodata.is_some()
    }

    /// Whether two pages are decoded alike. A mark may be NaN, so marks are compared by their bits.
    pub fn is_like(&self, other: &Self) -> bool {
        let bits = |bands: &Self| bands.nodata.map(|it| it.real().to_bits());
        bits(self) == bits(other) && self.scalings == other.scalings
    }

    /// The declarations as attributes of CF, if all the bands have one scale.
    pub fn attributes(&self) -> Option<Attributes> {
        (self.scalings.len() == 1).then(|| self.attributes_of(self.scalings[0]))
    }

    fn attributes_of(&self, [scale, offset]: Scaling) -> Attributes {
        let numbers = [
            self.nodata,
            scale.map(Scalar::Float),
            offset.map(Scalar::Float),
        ];
        let numbers = GDAL_ATTRIBUTES.into_iter().zip(numbers);
        let attribute = |(name, number): (&str, Option<Scalar>)| {
            Some((name.into(), Attribute::Numbers(DType::F64, vec![number?])))
        };
        Attributes(numbers.filter_map(attribute).collect())
    }

    /// The stored numbers with their packing, if they have one and all the bands share it.
    pub fn packed(&self, label: &str, stored: &Tensor) -> Result<Option<Packed>> {
        let mut attributes = self.attributes().unwrap_or_default();
        let packing = Packing::take(label, stored.dtype(), &mut attributes, None)?;
        Ok(packing.map(|it| Packed {
            packing: it.into(),
            stored: stored.clone(),
        }))
    }

    /// The values that stored numbers mean. Bands lie along the last axis.
    pub fn decode(&self, engine: &Engine, label: &str, stored: &Tensor) -> Result<Tensor> {
        let decode = |stored: &Tensor, scaling| {
            let is_bool = stored.dtype() == DType::Bool;
            let numbers = widen(stored, if is_bool { DType::U8 } else { stored.dtype() });
            let packing = Packing::take(
                label,
                numbers.dtype(),
                &mut self.attributes_of(scaling),
                None,
            )?;
            Ok(packing.map_or(stored.clone(), |it| it.decode(&numbers)))
        };
        if let [scaling] = self.scalings[..] {
            return decode(stored, scaling);
        }
        let band = |(band, &scaling)| {
            decode(&stored.narrowed(stored.rank() - 1, band..band + 1), scaling).map(Into::into)
        };
        let bands = self.scalings.iter().enumerate().map(band);
        join(engine, Join::Concat, bands.collect::<Result<_>>()?, -1).about(label)
    }
}

/// Parses items such as `<Item name="SCALE" sample="0" role="scale">0.5</Item>`.
fn scalings_in(xml: &str, bands: usize) -> Option<Vec<Scaling>> {
    let (document, mut scalings) = (
        Document::parse(xml).ok()?,
        vec![[None; 2]; bands.min(u16::MAX.into())],
    );
    for item in document.root_element().children() {
        let (place, neutral) = match item.attribute("role") {
            Some("scale") => (0, 1.0),
            Some("offset") => (1, 0.0),
            _ => continue,
        };
        let band: usize = item.attribute("sample")?.parse().ok()?;
        let number: f64 = item.text()?.trim().parse().ok()?;
        scalings.get_mut(band)?[place] = Some(number).filter(|&it| it != neutral);
    }
    Some(scalings)
}

/// The name of each of a page's `count` bands, which is empty where it has none. `None` if no band has one.
pub fn band_names(subfile: &Subfile, count: usize) -> Result<Option<Vec<String>>> {
    let xml = subfile
        .directory()?
        .texts(GDAL_METADATA)?
        .into_iter()
        .next()
        .unwrap_or_default();
    let Some(document) = Document::parse(&xml)
        .ok()
        .filter(|_| count <= u16::MAX.into())
    else {
        return Ok(None);
    };
    let mut names = vec![String::new(); count];
    let items = document.root_element().children();
    for item in items.filter(|it| it.attribute("role") == Some("description")) {
        let band = item
            .attribute("sample")
            .and_then(|it| it.parse::<usize>().ok());
        let text = item.text().filter(|it| it.len() <= LONGEST_NAME);
        if let Some((name, text)) = band.and_then(|it| names.get_mut(it)).zip(text) {
            let entities = ENTITIES.iter().rev();
            *name = entities.fold(text.to_owned(), |text, (plain, entity)| {
                text.replace(entity, plain)
            });
        }
    }
    Ok(names.iter().any(|it| !it.is_empty()).then_some(names))
}

/// A name as the text of an element or an attribute of XML, in which a control character is a space.
pub fn escaped(name: &str) -> String {
    let is_forbidden = |it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}');
    let escape = |text: String, (plain, entity): &(&str, &str)| text.replace(plain, entity);
    ENTITIES
        .iter()
        .fold(name.replace(is_forbidden, " "), escape)
}

/// Puts NaN wherever `is_valid` is false. Integers become floats, as they do for any missing value.
pub fn masked(values: &Tensor, is_valid: Tensor) -> Result<Tensor> {
    let dtype = match values.dtype() {
        inexact if inexact.kind() >= Kind::Float => inexact,
        narrow if narrow.width() <= 2 => DType::F32,
        _ => DType::F64,
    };
    let nan = Tensor::scalar(dtype, Scalar::Float(f64::NAN));
    Tensor::apply(
        Function::Select,
        dtype,
        &[is_valid, widen(values, dtype), nan],
    )
}
