//! GeoTIFF: tags that place a raster on a map, and keys that name the map's reference system.

use serde_json::{Map, Value as Json, json};

use super::directory::Directory;
use super::tags::{DOUBLE_KEYS, KEY_DIRECTORY, PIXEL_SCALE, TEXT_KEYS, TIE_POINTS, TRANSFORMATION};
use crate::error::Result;
use crate::labels::geometry::{Affine, Frame, Geometry};

/// The key that says whether a raster's point (0, 0) is the first pixel's corner (1) or centre (2).
pub const RASTER_TYPE: usize = 1025;
/// The directory has a row of four numbers for each key, and the standard has under a hundred keys.
const MOST_KEY_NUMBERS: usize = 4096;

/// The keys by their numbers: under `crs` those that define the system, and under `citations` the texts.
fn keys(directory: &Directory) -> Result<(Json, bool)> {
    let numbers = directory
        .values(KEY_DIRECTORY)?
        .filter(|it| it.len() <= MOST_KEY_NUMBERS);
    let numbers = numbers.map_or(Ok(Vec::new()), |it| it.all())?;
    let (doubles, texts) = (
        directory.reals(DOUBLE_KEYS)?,
        directory.texts(TEXT_KEYS)?.concat(),
    );
    let (mut crs, mut citations, mut is_centred) = (Map::new(), Map::new(), false);
    for row in numbers.chunks_exact(4).skip(1) {
        let (key, span) = (row[0].to_string(), row[3]..row[3].saturating_add(row[2]));
        match row[1] as u16 {
            0 if row[0] == RASTER_TYPE => is_centred = row[3] == 2,
            0 => crs.extend([(key, row[3].into())]),
            DOUBLE_KEYS => crs.extend(doubles.get(span).map(|it| (key, it.into()))),
            TEXT_KEYS => citations.extend(
                texts
                    .get(span)
                    .map(|it| (key, it.trim_end_matches('|').into())),
            ),
            _ => {}
        }
    }
    Ok((json!({"crs": crs, "citations": citations}), is_centred))
}

/// Where the pixels of a page lie on a map, if its tags say so by an affine map.
pub fn geometry(directory: &Directory) -> Result<Option<Geometry>> {
    let (scale, ties) = (directory.reals(PIXEL_SCALE)?, directory.reals(TIE_POINTS)?);
    let (origin, across, down) =
        match (&scale[..], &ties[..], &directory.reals(TRANSFORMATION)?[..]) {
            (&[width, height, ..], &[column, row, _, x, y, _, ..], _) => (
                [x - column * width, y + row * height],
                [width, 0.0],
                [0.0, -height],
            ),
            (_, _, &[xx, xy, _, x, yx, yy, _, y, ..]) => ([x, y], [xx, yx], [xy, yy]),
            _ => return Ok(None),
        };
    let (keys, is_centred) = keys(directory)?;
    let point = |[x, y]: [f64; 2]| [x, y, 0.0, 0.0];
    let map = Affine {
        origin: point(origin),
        steps: vec![("x".into(), point(across)), ("y".into(), point(down))],
    };
    let mut geometry = Geometry::of(Frame::Map { keys }, vec![map]);
    for geometry in geometry.iter_mut().filter(|_| !is_centred) {
        geometry.resample("x", 0.5, 1.0);
        geometry.resample("y", 0.5, 1.0);
    }
    Ok(geometry)
}
