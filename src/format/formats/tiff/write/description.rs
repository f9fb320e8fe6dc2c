//! The text that says which array the pages make: OME's XML, or else tifffile's JSON.

use serde_json::json;

use super::image::Image;
use crate::dtype::DType;
use crate::format::formats::tiff::gdal::escaped;
use crate::format::formats::tiff::series::{PAGE, SAMPLE};
use crate::labels::geometry::{Frame, Geometry, Point, spatial_length};

/// OME's axes of pages, in the order in which axes without such a name get them.
const OME_LETTERS: [char; 3] = ['Z', 'T', 'C'];

/// The letter of an axis of pages that is named `t`, `z` or `c`.
fn own_letter(image: &Image, axis: usize) -> Option<char> {
    let name = image.labels.axis(axis)?;
    OME_LETTERS
        .into_iter()
        .find(|it| **name == it.to_lowercase().to_string())
}

/// tifffile's description, which has the exact shape, and a letter for each axis if any has a name.
pub fn shaped(image: &Image) -> String {
    let letter = |axis: usize| match image.labels.axis(axis).map(|it| &**it) {
        _ if axis == image.row_axis => 'Y',
        _ if axis == image.row_axis + 1 => 'X',
        _ if axis > image.row_axis => 'S',
        Some(SAMPLE) if axis >= image.page_axes => 'S',
        Some(PAGE) => 'I',
        _ => own_letter(image, axis).unwrap_or('Q'),
    };
    let mut description = json!({"shape": image.shape});
    if image.labels.names().next().is_some() {
        description["axes"] = String::from_iter((0..image.shape.len()).map(letter)).into();
    }
    description.to_string()
}

fn ome_type(dtype: DType) -> Option<&'static str> {
    use DType::*;
    Some(match dtype {
        I8 | I16 | I32 | U8 | U16 | U32 => dtype.name(),
        F32 => "float",
        F64 => "double",
        C64 => "complex",
        C128 => "double-complex",
        _ => return None,
    })
}

/// The axes of pages that are longer than 1, each with its letter. `None` if OME has too few letters.
fn lettered_axes(image: &Image) -> Option<Vec<(char, usize)>> {
    let axes = Vec::from_iter((0..image.page_axes).filter(|&axis| image.shape[axis] > 1));
    let mut own = Vec::new();
    for &axis in &axes {
        own.push(own_letter(image, axis).filter(|&it| !own.contains(&Some(it))));
    }
    let free = OME_LETTERS
        .into_iter()
        .filter(|&it| !own.contains(&Some(it)));
    let taken = Vec::from_iter(free.take(own.iter().filter(|it| it.is_none()).count()));
    let mut free = Vec::from_iter("CZT".chars().filter(|it| taken.contains(it)));
    own.into_iter()
        .zip(axes)
        .map(|(own, axis)| Some((own.or_else(|| free.pop())?, axis)))
        .collect()
}

/// The attributes of `Pixels` for the sizes of a microscope's pixels, in micrometres and seconds.
fn physical_sizes(image: &Image, geometry: &Geometry, axes: &[(char, usize)]) -> String {
    let step_of = |letter: char| image.step(axes.iter().find(|it| it.0 == letter)?.1);
    let is_slab = image
        .labels
        .position("z")
        .is_none_or(|axis| image.shape[axis] == 1);
    let depth = step_of('Z').or(geometry.maps[0].step("z").filter(|_| is_slab));
    let in_time = |step: &Point| step[3].abs();
    let sizes = [
        (
            "PhysicalSizeX",
            image.step(image.row_axis + 1).map(spatial_length),
        ),
        (
            "PhysicalSizeY",
            image.step(image.row_axis).map(spatial_length),
        ),
        ("PhysicalSizeZ", depth.map(spatial_length)),
        ("TimeIncrement", step_of('T').map(in_time)),
    ];
    let attribute = |(name, size): (&str, Option<f64>)| {
        Some(format!(r#" {name}="{}""#, size.filter(|&it| it > 0.0)?))
    };
    sizes.into_iter().filter_map(attribute).collect()
}

/// OME's description, if OME can hold the pages, and they lie along several axes, have pixel sizes or `names` of
/// channels, or go to a file whose name says OME.
pub fn ome(image: &Image, dtype: DType, names: &[String], file: &str) -> Option<String> {
    const SCHEMA: &str = "http://www.openmicroscopy.org/Schemas/OME/2016-06";
    let (axes, pixel_type) = (lettered_axes(image)?, ome_type(dtype)?);
    let stage = image
        .labels
        .geometry
        .as_ref()
        .filter(|it| it.frame == Frame::Stage);
    let has_more_to_say = axes.len() > 1 || stage.is_some() || names.len() > 1;
    if !has_more_to_say && !file.to_lowercase().contains(".ome.tif") {
        return None;
    }
    let sizes = stage
        .map(|it| physical_sizes(image, it, &axes))
        .unwrap_or_default();
    let axis_of = |letter: char| axes.iter().find(|it| it.0 == letter).map(|it| it.1);
    let unused = OME_LETTERS.into_iter().filter(|&it| axis_of(it).is_none());
    let order = String::from_iter(axes.iter().rev().map(|it| it.0).chain(unused));
    let [depth, times, channels] =
        OME_LETTERS.map(|it| axis_of(it).map_or(1, |axis| image.shape[axis]));
    let ([rows, columns], samples, pages) = (image.size(), image.samples(), image.pages());
    let (all_channels, is_interleaved) = (channels * samples, image.together() > 1);
    let channel = |number: usize| {
        let name = names
            .get(number)
            .filter(|it| names.len() == channels && !it.is_empty());
        let name = name.map_or(String::new(), |it| format!(r#" Name="{}""#, escaped(it)));
        format!(r#"<Channel ID="Channel:0:{number}"{name} SamplesPerPixel="{samples}"/>"#)
    };
    let channels = String::from_iter((0..channels).map(channel));
    Some(format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\
         <OME xmlns=\"{SCHEMA}\" xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" \
         xsi:schemaLocation=\"{SCHEMA} {SCHEMA}/ome.xsd\"><Image ID=\"Image:0\">\
         <Pixels ID=\"Pixels:0\" DimensionOrder=\"XY{order}\" Type=\"{pixel_type}\" SizeX=\"{columns}\" \
         SizeY=\"{rows}\" SizeZ=\"{depth}\" SizeC=\"{all_channels}\" SizeT=\"{times}\" \
         Interleaved=\"{is_interleaved}\" BigEndian=\"false\"{sizes}>{channels}\
         <TiffData IFD=\"0\" PlaneCount=\"{pages}\"/></Pixels></Image></OME>"
    ))
}
