//! What a header's `descr` says about an element that is not one of our dtypes: how large it is,
//! and where the fields of a record lie.
//!
//! A record is a list of `(name, descr)` or `(name, descr, shape)`, with its fields end to end.
//! NumPy writes any padding as a field without a name.

use super::code::parse_code;
use super::literal::Literal;

/// One field of a record. Offsets and strides are in bytes.
pub struct NpyField<'a> {
    pub name: &'a str,
    pub descr: &'a Literal,
    pub offset: usize,
    /// `(length, stride)` of each axis of a sub-array.
    pub axes: Vec<(usize, usize)>,
}

/// The bytes that one element takes. `None` for Python objects, which are pickled as a whole, and
/// for what is not understood.
pub fn item_size(descr: &Literal) -> Option<usize> {
    let Literal::Text(code) = descr else {
        return Some(fields_and_size(descr)?.1);
    };
    if let Some((dtype, _)) = parse_code(code) {
        return Some(dtype.width());
    }
    let (kind, rest) = code
        .trim_start_matches(['<', '>', '=', '|'])
        .split_at_checked(1)?;
    let without_unit = rest.split('[').next()?;
    let count: usize = without_unit.parse().ok()?;
    match kind {
        "U" => count.checked_mul(4),
        "S" | "a" | "V" | "M" | "m" | "f" | "c" => Some(count),
        _ => None,
    }
}

/// Whether the data is a pickle.
pub fn holds_objects(descr: &Literal) -> bool {
    match descr {
        Literal::Text(code) => code.trim_start_matches(['<', '>', '=', '|']).starts_with('O'),
        Literal::List(fields) => fields.iter().any(|field| {
            matches!(field, Literal::Tuple(parts) if parts.get(1).is_some_and(holds_objects))
        }),
        _ => false,
    }
}

/// The named fields, or none if this is no record of a known size.
pub fn fields(descr: &Literal) -> Vec<NpyField<'_>> {
    fields_and_size(descr).map_or(Vec::new(), |(fields, _)| fields)
}

fn fields_and_size(descr: &Literal) -> Option<(Vec<NpyField<'_>>, usize)> {
    let Literal::List(items) = descr else {
        return None;
    };
    let (mut fields, mut offset) = (Vec::new(), 0usize);
    for item in items {
        let Literal::Tuple(parts) = item else {
            return None;
        };
        let (name, descr, shape) = match &parts[..] {
            [name, descr] => (name, descr, Vec::new()),
            [name, descr, Literal::Int(len)] => (name, descr, vec![(*len).try_into().ok()?]),
            [name, descr, shape] => (name, descr, shape.shape()?),
            _ => return None,
        };
        let (mut axes, mut size) = (Vec::new(), item_size(descr)?);
        for &len in shape.iter().rev() {
            axes.push((len, size));
            size = size.checked_mul(len)?;
        }
        axes.reverse();
        let name = field_name(name)?;
        if !name.is_empty() {
            fields.push(NpyField {
                name,
                descr,
                offset,
                axes,
            });
        }
        offset = offset.checked_add(size)?;
    }
    Some((fields, offset))
}

/// A field with a title has `(title, name)`.
fn field_name(name: &Literal) -> Option<&str> {
    match name {
        Literal::Text(name) => Some(name),
        Literal::Tuple(pair) => field_name(pair.last()?),
        _ => None,
    }
}
