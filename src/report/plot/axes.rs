//! What a picture shows of an array's labels: which way is up, and the coordinates at its edges.

use crate::engine::Engine;
use crate::error::Result;
use crate::labels::geometry::Frame;
use crate::labels::{Array, Coordinate};
use crate::phrases::shown;
use crate::report::words::{rounded, signature};

/// What stands at the first and at the last element of an axis.
pub type Ends = [String; 2];

/// Whether a coordinate runs north (1) or east (0) on a map.
fn bearing(array: &Array, coordinate: &Coordinate) -> Option<usize> {
    let is_map = array
        .labels()
        .geometry
        .as_ref()
        .is_some_and(|it| matches!(it.frame, Frame::Map { .. }));
    let says = |letter: &str| {
        let (attributes, name) = (
            coordinate.attributes(),
            format!("projection_{letter}_coordinate"),
        );
        attributes
            .text("axis")
            .is_some_and(|it| it.eq_ignore_ascii_case(letter))
            || attributes.text("standard_name") == Some(&name)
            || (is_map && *coordinate.name == *letter)
    };
    [
        coordinate.is_longitude() || says("x"),
        coordinate.is_latitude() || says("y"),
    ]
    .iter()
    .position(|&it| it)
}

/// The array without its named axes of length 1, and if it is a map, with north up and east to the right.
pub fn upright(engine: &Engine, mut array: Array) -> Result<Array> {
    if array.is_matched_by_name() && array.tensor.count() > 1 {
        array = array.squeezed(engine, None)?;
    }
    let bearing_of = |array: &Array, axis| bearing(array, array.labels().coordinate_of_axis(axis)?);
    if array.tensor.rank() == 2 && [0, 1].map(|axis| bearing_of(&array, axis)) == [Some(0), Some(1)]
    {
        array = array.transposed(engine)?;
    }
    for (axis, wanted) in [(0, 1), (1, 0)] {
        let is_turnable = array.tensor.rank() > 1
            && array.tensor.count() > 0
            && bearing_of(&array, axis) == Some(wanted);
        if let Some(coordinate) = array
            .labels()
            .coordinate_of_axis(axis)
            .filter(|_| is_turnable)
        {
            let values = &coordinate.array.tensor;
            let first_two = values
                .narrowed(0, 0..values.count().min(2))
                .scalars(engine)?;
            let is_ascending = first_two[0].real() < first_two[first_two.len() - 1].real();
            if is_ascending == (axis == 0) {
                array = array.flipped(engine, &[axis])?;
            }
        }
    }
    Ok(array)
}

/// The coordinates at the ends of an axis, or else its first and last index.
pub fn ends(engine: &Engine, array: &Array, axis: usize) -> Result<Ends> {
    let coordinates = array
        .labels()
        .coordinate_of_axis(axis)
        .map(|it| it.ends(engine))
        .transpose()?
        .flatten();
    let short = |text: String| text.parse().map_or(text, |number| rounded(number, 7));
    Ok(coordinates.map_or(
        [0, array.shape()[axis] - 1].map(|it| it.to_string()),
        |it| it.map(short),
    ))
}

/// The line above a picture: the dtype and shape, and any names of axes and units.
pub fn caption(array: &Array) -> String {
    let (labels, mut text) = (array.labels(), signature(&array.tensor));
    if labels.names().next().is_some() {
        text += &format!(
            "  {}",
            shown(&Vec::from_iter(labels.names().map(|it| &**it)).join(" by "))
        );
    }
    text.extend(
        labels
            .attributes
            .text("units")
            .map(|it| format!(", in {}", shown(it))),
    );
    text
}
