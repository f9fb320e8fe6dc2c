//! The attributes by which, under the CF conventions, one member of a dataset names others.

use super::attributes::{Attribute, Attributes};

/// The attribute that names a variable's coordinates, but for those that are named after an axis.
pub const COORDINATES: &str = "coordinates";
/// The two attributes that can name the member with the ends of a coordinate's cells.
pub const BOUNDS: [&str; 2] = ["bounds", "climatology"];
/// The attribute that names the member with a map's projection. It may also have the form `crs: x y`.
pub const GRID_MAPPING: &str = "grid_mapping";

/// The names in an attribute.
pub fn names<'a>(attributes: &'a Attributes, attribute: &str) -> Vec<&'a str> {
    let text = attributes.text(attribute).unwrap_or_default();
    let words = text.split_whitespace();
    match attribute == GRID_MAPPING && text.contains(':') {
        true => words.filter_map(|word| word.strip_suffix(':')).collect(),
        false => words.collect(),
    }
}

/// Makes an attribute list these names, or removes it if there are none.
pub fn set(attributes: &mut Attributes, attribute: &str, wanted: &[&str]) {
    match wanted {
        _ if names(attributes, attribute) == wanted => {}
        [] => attributes.remove(&[attribute]),
        _ => attributes.set(attribute, Attribute::text(wanted.join(" "))),
    }
}

/// Has every attribute that names a member call it by its new name.
pub fn rename(attributes: &mut Attributes, old: &str, new: &str) {
    for attribute in [COORDINATES, BOUNDS[0], BOUNDS[1], GRID_MAPPING] {
        let Some(text) = attributes.text(attribute) else {
            continue;
        };
        let renamed = |word: &str| match word.strip_prefix(old) {
            Some(mark @ ("" | ":")) => format!("{new}{mark}"),
            _ => word.into(),
        };
        let words = Vec::from_iter(text.split_whitespace().map(renamed));
        if !words.iter().eq(text.split_whitespace()) {
            attributes.set(attribute, Attribute::text(words.join(" ")));
        }
    }
}
