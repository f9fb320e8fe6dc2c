//! The tags of GeoTIFF, which place a raster on a map, and those in which GDAL declares its packing and
//! the names of its bands.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::directory::{Tag, TagField};
use super::image::Image;
use crate::error::{Result, fail};
use crate::format::formats::tiff::gdal::{GDAL_ATTRIBUTES, escaped};
use crate::format::formats::tiff::geotiff::RASTER_TYPE;
use crate::format::formats::tiff::tags::{
    DOUBLE_KEYS, GDAL_METADATA, GDAL_NODATA, KEY_DIRECTORY, PIXEL_SCALE, TEXT_KEYS, TIE_POINTS,
    TRANSFORMATION,
};
use crate::labels::Attributes;
use crate::labels::geometry::{Frame, Geometry};

/// The tags of the keys that name a reference system, from their JSON. `None` if they are not sound.
fn key_tags(keys: &Json) -> Option<Vec<Tag>> {
    const PIXEL_IS_AREA: u16 = 1;
    let entries = ["crs", "citations"]
        .into_iter()
        .filter_map(|part| keys[part].as_object())
        .flatten();
    let (mut rows, mut doubles, mut texts) = (BTreeMap::new(), Vec::new(), String::new());
    let short = |number: usize| u16::try_from(number).ok();
    for (key, value) in entries {
        // The tag in which the values lie, their number, and the offset of the first; or one value.
        let row = match value {
            Json::Array(numbers) => {
                let offset = doubles.len();
                doubles.extend(
                    numbers
                        .iter()
                        .map(Json::as_f64)
                        .collect::<Option<Vec<_>>>()?,
                );
                [DOUBLE_KEYS, short(numbers.len())?, short(offset)?]
            }
            Json::String(text) => {
                let offset = texts.len();
                texts.extend([text, "|"]);
                [TEXT_KEYS, short(text.len() + 1)?, short(offset)?]
            }
            number => [0, 1, u16::try_from(number.as_u64()?).ok()?],
        };
        rows.insert(key.parse::<u16>().ok()?, row);
    }
    if rows.is_empty() {
        return Some(Vec::new());
    }
    rows.insert(RASTER_TYPE as u16, [0, 1, PIXEL_IS_AREA]);
    let mut directory = vec![1, 1, 0, short(rows.len())?];
    directory.extend(
        rows.into_iter()
            .flat_map(|(key, row)| [key].into_iter().chain(row)),
    );
    let mut tags = vec![(KEY_DIRECTORY, TagField::Shorts(directory))];
    tags.extend((!doubles.is_empty()).then_some((DOUBLE_KEYS, TagField::Doubles(doubles))));
    tags.extend((!texts.is_empty()).then_some((TEXT_KEYS, TagField::Text(texts))));
    Some(tags)
}

/// The tags that place the pixels on a map. `None` unless the rows and the columns run along one.
pub fn map_tags(image: &Image) -> Option<Vec<Tag>> {
    let Some(Geometry {
        frame: Frame::Map { keys },
        maps,
    }) = &image.labels.geometry
    else {
        return None;
    };
    let (down, across) = (image.step(image.row_axis)?, image.step(image.row_axis + 1)?);
    let [x, y] = [0, 1].map(|at| maps[0].origin[at] - (across[at] + down[at]) / 2.0);
    let mut tags = key_tags(keys)?;
    let is_north_up = across[1] == 0.0 && down[0] == 0.0 && across[0] > 0.0 && down[1] < 0.0;
    if is_north_up {
        tags.push((
            PIXEL_SCALE,
            TagField::Doubles(vec![across[0], -down[1], 0.0]),
        ));
        tags.push((
            TIE_POINTS,
            TagField::Doubles(vec![0.0, 0.0, 0.0, x, y, 0.0]),
        ));
    } else {
        let rows = [
            [across[0], down[0], 0.0, x],
            [across[1], down[1], 0.0, y],
            [0.0; 4],
            [0.0, 0.0, 0.0, 1.0],
        ];
        tags.push((TRANSFORMATION, TagField::Doubles(rows.concat())));
    }
    Some(tags)
}

/// The tags for the nodata value, the scale and the offset among these attributes, for every band,
/// and for the names of the bands.
pub fn gdal_tags(attributes: &Attributes, bands: usize, names: &[String]) -> Result<Vec<Tag>> {
    let spelled = |name: &str| match attributes
        .get(name)
        .map(|it| it.numbers())
        .as_ref()
        .map(Option::as_deref)
    {
        None => Ok(None),
        Some(Some([number])) => Ok(Some(match number.integer() {
            Some(whole) => whole.to_string(),
            None => format!("{:?}", number.real()).to_lowercase(),
        })),
        Some(_) => fail!(
            "the attribute {name} is not one number; set or remove it with --metadata {name}="
        ),
    };
    let [nodata, scale, offset]: [Result<_>; 3] = GDAL_ATTRIBUTES.map(spelled);
    let mut items = String::new();
    for (role, number) in [("scale", scale?), ("offset", offset?)] {
        let (Some(number), name) = (number, role.to_uppercase()) else {
            continue;
        };
        let item =
            |band| format!(r#"<Item name="{name}" sample="{band}" role="{role}">{number}</Item>"#);
        items.extend((0..bands).map(item));
    }
    for (band, name) in names.iter().enumerate().filter(|it| !it.1.is_empty()) {
        // GDAL escapes the text of an item before XML escapes it again.
        let name = escaped(&escaped(name));
        items += &format!(
            r#"<Item name="DESCRIPTION" sample="{band}" role="description">{name}</Item>"#
        );
    }
    let metadata = (!items.is_empty()).then(|| format!("<GDALMetadata>{items}</GDALMetadata>"));
    let texts = [(GDAL_NODATA, nodata?), (GDAL_METADATA, metadata)];
    Ok(texts
        .into_iter()
        .filter_map(|(tag, text)| Some((tag, TagField::Text(text?))))
        .collect())
}
