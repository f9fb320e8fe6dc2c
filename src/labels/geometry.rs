//! Where an image lies in the world, as an affine map from the indices on its named axes.

use std::f64::consts::FRAC_1_SQRT_2;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::attributes::{Attribute, Attributes};

/// GDAL's attribute for the affine map of a raster. CF files have it on their grid mapping.
pub const GEO_TRANSFORM: &str = "GeoTransform";

/// The bits of NIfTI's `xyzt_units` that give the unit of space.
pub const SPACE_UNIT: u8 = 7;

/// The world's three axes of space, and then time.
pub type Point = [f64; 4];

/// The place of every element's centre: the origin, and a step for each index on an axis.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Affine {
    pub origin: Point,
    /// By the name of the axis. One that has been indexed away stays, as the slab's thickness.
    pub steps: Vec<(String, Point)>,
}

/// The world that an affine map leads into.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Frame {
    /// That of a NIfTI file: the codes of its `sform` and its `qform`, in the order of the maps,
    /// and its `xyzt_units`. A map whose code is 0 gives only the sizes of the voxels.
    Scanner { codes: [i64; 2], units: u8 },
    /// That of a GeoTIFF, whose keys name its coordinate reference system.
    Map { keys: Json },
    /// That of a microscope, in micrometres. Only the sizes of the steps mean anything.
    Stage,
}

/// Where the elements of an image lie, in a frame that its file names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Geometry {
    pub frame: Frame,
    /// The one that counts, and then any other that the file has.
    pub maps: Vec<Affine>,
}

/// How far two places may be apart and still count as one, in steps. Headers hold `float32`.
pub(super) const SLACK: f64 = 1e-3;

/// Whether a name is one that the two axes of a map usually have.
pub(super) fn is_raster_axis(name: &str) -> bool {
    const NAMES: [&str; 8] = [
        "x",
        "y",
        "lon",
        "lat",
        "longitude",
        "latitude",
        "easting",
        "northing",
    ];
    NAMES.iter().any(|it| it.eq_ignore_ascii_case(name))
}

/// The length of a step in space, whatever it is in time.
pub fn spatial_length(vector: &Point) -> f64 {
    vector[..3].iter().map(|it| it * it).sum::<f64>().sqrt()
}

fn distance(a: &Point, b: &Point) -> f64 {
    spatial_length(&std::array::from_fn(|at| a[at] - b[at]))
}

impl Affine {
    /// How far one index on an axis leads, if the map knows the axis.
    pub fn step(&self, axis: &str) -> Option<&Point> {
        Some(&self.steps.iter().find(|(name, _)| name == axis)?.1)
    }
}

/// The micrometres in a unit of length, as microscopes spell it.
pub fn micrometres_in(unit: &str) -> Option<f64> {
    Some(match unit.trim() {
        "Å" => 1e-4,
        "nm" => 1e-3,
        "µm" | "μm" | "um" | "\\u00B5m" | "micron" | "microns" => 1.0,
        "mm" => 1e3,
        "cm" => 1e4,
        "m" => 1e6,
        _ => return None,
    })
}

/// The seconds in a unit of time, as microscopes spell it.
pub fn seconds_in(unit: &str) -> Option<f64> {
    Some(match unit.trim() {
        "ms" | "msec" => 1e-3,
        "s" | "sec" => 1.0,
        "min" => 60.0,
        "h" | "hr" => 3600.0,
        _ => return None,
    })
}

impl Geometry {
    /// The geometry of these maps. `None` unless there is a map, and all its numbers are finite.
    pub fn of(frame: Frame, maps: Vec<Affine>) -> Option<Self> {
        let points = maps
            .iter()
            .flat_map(|map| map.steps.iter().map(|it| it.1).chain([map.origin]));
        let is_finite = points.flatten().all(f64::is_finite);
        (is_finite && !maps.is_empty()).then_some(Self { frame, maps })
    }

    /// The geometry of a microscope's image, from the micrometres of a step on `x`, `y` and `z` and the
    /// seconds of one on `t`. `None` if no size is positive.
    pub fn of_pixel_sizes([x, y, z]: [Option<f64>; 3], t: Option<f64>) -> Option<Self> {
        let step = |(along, (axis, size)): (usize, (&str, Option<f64>))| {
            let size = size.filter(|&it| it > 0.0)?;
            Some((
                axis.into(),
                std::array::from_fn(|at| if at == along { size } else { 0.0 }),
            ))
        };
        let steps = Vec::from_iter(
            [("x", x), ("y", y), ("z", z), ("t", t)]
                .into_iter()
                .enumerate()
                .filter_map(step),
        );
        let is_known = !steps.is_empty();
        Self::of(
            Frame::Stage,
            vec![Affine {
                origin: [0.0; 4],
                steps,
            }],
        )
        .filter(|_| is_known)
    }

    /// The geometry in the words of its own kind of file, for an array with these axes: NIfTI's
    /// `pixdim` and `sform`, GDAL's `GeoTransform`, or `pixel_sizes`.
    pub fn attributes<'a>(
        &self,
        axes: impl Iterator<Item = Option<&'a str>> + Clone,
    ) -> Attributes {
        let map = &self.maps[0];
        let steps = axes.map(|name| name.and_then(|name| map.step(name)));
        let size = |step: Option<&Point>| step.map_or(1.0, |it| spatial_length(it).hypot(it[3]));
        let sizes = Json::from_iter(steps.clone().map(size));
        let fields = match (&self.frame, map.step("x"), map.step("y")) {
            (
                Frame::Scanner {
                    codes: [(1..), _], ..
                },
                ..,
            ) => {
                let mut columns = Vec::from_iter(steps.flatten().filter(|it| it[3] == 0.0));
                let unused = Vec::from_iter(
                    map.steps
                        .iter()
                        .map(|it| &it.1)
                        .filter(|it| !columns.contains(it)),
                );
                columns.extend(unused);
                let row = |row: usize| {
                    Json::from_iter(
                        columns
                            .iter()
                            .take(3)
                            .chain([&&map.origin])
                            .map(|it| it[row]),
                    )
                };
                vec![("pixdim", sizes), ("sform", json!([0, 1, 2].map(row)))]
            }
            (Frame::Scanner { .. }, ..) => vec![("pixdim", sizes)],
            (Frame::Map { .. }, Some(x), Some(y)) => {
                let corner = |at: usize| map.origin[at] - (x[at] + y[at]) / 2.0;
                vec![(
                    GEO_TRANSFORM,
                    json!([corner(0), x[0], y[0], corner(1), x[1], y[1]]),
                )]
            }
            _ => vec![("pixel_sizes", sizes)],
        };
        Attributes(
            fields
                .into_iter()
                .map(|(name, value)| (name.into(), Attribute::Json(value)))
                .collect(),
        )
    }

    /// Makes index `i` on an axis lie where `first + i * step` lay.
    pub fn resample(&mut self, axis: &str, first: f64, step: f64) {
        for Affine { origin, steps } in &mut self.maps {
            for (_, vector) in steps.iter_mut().filter(|(name, _)| name == axis) {
                for (position, component) in origin.iter_mut().zip(vector) {
                    *position += first * *component;
                    // Adding 0 turns -0 into 0.
                    *component = *component * step + 0.0;
                }
            }
        }
    }

    /// What is still known once the indices on an axis no longer stand for even steps.
    pub fn without(mut self, axis: &str) -> Option<Self> {
        let is_spatial = self.maps[0]
            .step(axis)
            .is_some_and(|it| spatial_length(it) > 0.0);
        for map in &mut self.maps {
            if map.step(axis).is_some_and(|step| step[3] != 0.0) {
                map.origin[3] = 0.0;
            }
            map.steps.retain(|(name, _)| name != axis);
        }
        let is_known = !is_spatial || self.frame == Frame::Stage;
        (is_known && !self.maps[0].steps.is_empty()).then_some(self)
    }

    /// This geometry, with the step in time of another in the same kind of frame if it has none itself.
    pub fn timed_like(mut self, other: &Self) -> Self {
        let is_in_time = |(_, step): &&(String, Point)| step[3] != 0.0;
        let is_timed = self.maps[0].steps.iter().any(|it| is_in_time(&it));
        let (theirs, frames) = (&other.maps[0], (&mut self.frame, &other.frame));
        let Some(in_time) = theirs.steps.iter().find(is_in_time).filter(|_| !is_timed) else {
            return self;
        };
        match frames {
            (Frame::Scanner { units, .. }, Frame::Scanner { units: others, .. }) => {
                *units = (*units & SPACE_UNIT) | (others & !SPACE_UNIT);
            }
            (Frame::Stage, Frame::Stage) => {}
            _ => return self,
        }
        for map in &mut self.maps {
            map.steps.retain(|(name, _)| *name != in_time.0);
            map.steps.push(in_time.clone());
            map.origin[3] = theirs.origin[3];
        }
        self
    }

    /// Has every map know an axis by its new name.
    pub fn rename_axis(&mut self, old: &str, new: &str) {
        let steps = self.maps.iter_mut().flat_map(|map| &mut map.steps);
        steps
            .filter(|(name, _)| name == old)
            .for_each(|(name, _)| *name = new.into());
    }

    /// On a map that is not rotated, the coordinate of an axis: its first value, and its step.
    pub fn coordinate(&self, axis: &str) -> Option<[f64; 2]> {
        let (map, along) = (&self.maps[0], ["x", "y"].iter().position(|it| *it == axis)?);
        let is_upright = map.step("x")?[1] == 0.0 && map.step("y")?[0] == 0.0;
        let is_known = is_upright && matches!(self.frame, Frame::Map { .. });
        is_known.then_some([map.origin[along], map.step(axis)?[along]])
    }

    /// An axis of space that points more than 45 degrees away from its namesake in `other`.
    pub fn axis_turned_in(&self, other: &Self) -> Option<&str> {
        let is_turned = |(axis, step): &&(String, Point)| {
            other.maps[0].step(axis).is_some_and(|theirs| {
                let product: f64 = (0..3).map(|at| step[at] * theirs[at]).sum();
                product < FRAC_1_SQRT_2 * spatial_length(step) * spatial_length(theirs)
            })
        };
        Some(&self.maps[0].steps.iter().find(is_turned)?.0)
    }

    /// As [`Self::difference`], whatever the steps in time.
    pub fn difference_in_space(
        &self,
        other: &Self,
        length: impl Fn(&str) -> usize,
    ) -> Option<String> {
        let mut timeless = self.clone();
        timeless.maps[0]
            .steps
            .retain(|(_, step)| spatial_length(step) > 0.0);
        timeless.difference(other, length)
    }

    /// How two geometries differ, for people, if they do. Those in different kinds of frame are not
    /// compared. `length` gives the length of a named axis.
    pub fn difference(&self, other: &Self, length: impl Fn(&str) -> usize) -> Option<String> {
        match (&self.frame, &other.frame) {
            (Frame::Map { keys }, Frame::Map { keys: others }) if keys["crs"] != others["crs"] => {
                return Some("their coordinate reference systems differ".into());
            }
            (own, others) if std::mem::discriminant(own) != std::mem::discriminant(others) => {
                return None;
            }
            _ => {}
        }
        let (own, others) = (&self.maps[0], &other.maps[0]);
        let mut shortest = f64::INFINITY;
        for (axis, step) in &own.steps {
            let Some(other_step) = others.step(axis) else {
                continue;
            };
            let size = spatial_length(step);
            if size > 0.0 {
                shortest = shortest.min(size);
            }
            let drift = distance(step, other_step) * length(axis) as f64;
            if drift > SLACK * size || (step[3] - other_step[3]).abs() > 1e-6 * step[3].abs() {
                let [step, other_step] = [step, other_step].map(|it| match size > 0.0 {
                    true => format!("{:?}", &it[..3]),
                    false => it[3].to_string(),
                });
                return Some(format!("a step on {axis} is {step}, expected {other_step}"));
            }
        }
        let is_shifted = distance(&own.origin, &others.origin) > SLACK * shortest;
        (is_shifted && self.frame != Frame::Stage).then(|| {
            let (origin, expected) = (&own.origin[..3], &others.origin[..3]);
            format!("the first element lies at {origin:?}, expected {expected:?}")
        })
    }
}
