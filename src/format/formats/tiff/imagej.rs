//! ImageJ's hyperstacks: the first page describes them in lines of `key=value`.

use super::file::TiffFile;
use super::series::{PAGE, PageArrangement, Series, SeriesAxis, places};
use crate::error::Result;
use crate::labels::geometry::{Geometry, micrometres_in, seconds_in};

/// The orders of channels, slices and frames, with the fastest first.
const ORDERS: [&str; 6] = ["czt", "ctz", "zct", "ztc", "tcz", "tzc"];

/// The tags that give the pixels in a unit, across and down.
const RESOLUTIONS: [u16; 2] = [282, 283];

/// The one series of a file that ImageJ or SCIFIO describes.
pub fn arrangement(file: &TiffFile) -> Result<PageArrangement> {
    let descriptions = file.first().descriptions()?;
    let is_imagej = |text: &&String| text.starts_with("ImageJ=") || text.starts_with("SCIFIO=");
    let (Some(text), Ok(page)) = (descriptions.iter().find(is_imagej), &file.first().page) else {
        return Ok(PageArrangement::Undeclared);
    };
    let setting = |key: &str| {
        let mut lines = text.lines();
        lines.find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.trim()))
    };
    let count = |key| {
        setting(key)
            .and_then(|it| it.parse().ok())
            .unwrap_or(1usize)
    };
    let [images, frames, slices, channels] = ["images", "frames", "slices", "channels"].map(count);
    // Bio-Formats counts the samples of a pixel as channels.
    let [planes, together] = page.form.samples;
    let samples_are_channels = channels > 1
        && (planes == channels
            || (together == channels && images == frames.saturating_mul(slices)));
    let order = setting("order").unwrap_or_default().to_lowercase();
    let order = ORDERS.iter().find(|&&it| it == order).unwrap_or(&ORDERS[0]);
    let axis = |letter| match letter {
        't' => SeriesAxis::new("t", frames),
        'z' => SeriesAxis::new("z", slices),
        _ => SeriesAxis::new("c", if samples_are_channels { 1 } else { channels }),
    };
    let (mut outer, pages) = (Vec::from_iter(order.chars().rev().map(axis)), file.images());
    match places(&outer) {
        1 if pages.len() > 1 && images != pages.len() => return Ok(PageArrangement::Undeclared),
        1 if !samples_are_channels => outer = vec![SeriesAxis::new(PAGE, images.max(1))],
        _ => {}
    }
    let real = |key| setting(key).and_then(|it| it.parse::<f64>().ok());
    let (directory, unit) = (
        file.first().directory()?,
        setting("unit").and_then(micrometres_in),
    );
    let in_micrometres =
        |size: Option<f64>, own_unit| Some(size? * setting(own_unit).map_or(unit, micrometres_in)?);
    let [x, y] = RESOLUTIONS.map(|tag| {
        directory
            .reals(tag)
            .map(|it| it.first().map(|it| it.recip()))
    });
    let sizes = [
        in_micrometres(x?, "xunit"),
        in_micrometres(y?, "yunit"),
        in_micrometres(real("spacing"), "zunit"),
    ];
    let interval = real("finterval").zip(seconds_in(setting("tunit").unwrap_or("s")));
    // Beyond 4 GB, ImageJ gives only the first page a directory.
    let arrangement = match pages.len() == 1 && page.is_followed_by(places(&outer))? {
        true => PageArrangement::Series(vec![Series::stacked(pages, outer)]),
        false => PageArrangement::of_stack("ImageJ", pages, outer),
    };
    Ok(arrangement.with_pixel_sizes(Geometry::of_pixel_sizes(
        sizes,
        interval.map(|(count, unit)| count * unit),
    )))
}
