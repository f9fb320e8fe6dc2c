//! From an array's geometry to what a NIfTI header says of its place.
//!
//! A header has three axes of space and then time. So an array keeps its place if its axes of space
//! come first, in any order. One that has been indexed away comes back, with length 1.

use crate::labels::Labels;
use crate::labels::geometry::{Affine, Frame, Geometry, SPACE_UNIT, spatial_length};

/// `xyzt_units` for micrometres and seconds.
const MICROSCOPE_UNITS: u8 = 3 | 8;

/// An affine map as its steps on the header's three axes of space, and then its origin.
pub type AffineColumns = [[f64; 3]; 4];

/// Where a header puts the voxels.
pub struct Placing {
    /// The codes of the `sform` and of the `qform`. A map whose code is 0 is not written.
    pub codes: [i64; 2],
    pub sform: AffineColumns,
    pub qform: AffineColumns,
    /// The sizes of a voxel, and the step in time.
    pub sizes: [f64; 4],
    pub first_time: f64,
    pub units: u8,
    /// How many of the array's first axes are the header's axes of space.
    pub spatial_axes: usize,
}

impl Default for Placing {
    /// That of an array without geometry.
    fn default() -> Self {
        Self {
            codes: [0; 2],
            sform: AffineColumns::default(),
            qform: AffineColumns::default(),
            sizes: [1.0; 4],
            first_time: 0.0,
            units: 0,
            spatial_axes: 3,
        }
    }
}

impl Placing {
    /// The placing of an array whose first `rank` axes go into the header. `None` if the array has a
    /// geometry that the header cannot hold.
    pub fn of(labels: &Labels, rank: usize) -> Option<Self> {
        let Some(Geometry { frame, maps }) = &labels.geometry else {
            return Some(Self::default());
        };
        let step = |axis: usize| maps[0].step(labels.axis(axis)?);
        let time_step = |axis| step(axis).map(|it| it[3]).filter(|&it| it > 0.0);
        match *frame {
            Frame::Map { .. } => None,
            Frame::Stage => {
                let size = |axis| step(axis).map(spatial_length).filter(|&it| it > 0.0);
                let sizes = [size(0), size(1), size(2), time_step(3)].map(|it| it.unwrap_or(1.0));
                let is_held = (3..rank).all(|axis| size(axis).is_none());
                is_held.then(|| Self {
                    sizes,
                    units: MICROSCOPE_UNITS,
                    ..Self::default()
                })
            }
            Frame::Scanner { codes, units } => {
                let spatial = maps[0].steps.iter().filter(|it| it.1[3] == 0.0).take(3);
                let mut names = Vec::from_iter(spatial.map(|it| &*it.0));
                let position = |name: &str| labels.position(name).unwrap_or(usize::MAX);
                names.sort_by_key(|name| position(name));
                let spatial_axes = names.iter().filter(|name| position(name) < rank).count();
                if spatial_axes == 0 || position(names[spatial_axes - 1]) >= spatial_axes {
                    return None;
                }
                let columns = |map: &Affine| -> Option<AffineColumns> {
                    let step = |axis: usize| map.step(names.get(axis)?);
                    Some(
                        [step(0)?, step(1)?, step(2)?, &map.origin].map(|it| [it[0], it[1], it[2]]),
                    )
                };
                let (sform, qform) = (columns(&maps[0])?, columns(maps.last()?)?);
                let [x, y, z, _] = qform.map(length);
                // With a unit, the 1 that stands for an unknown step would be read as one second.
                let is_untimed = rank > spatial_axes && time_step(spatial_axes).is_none();
                Some(Self {
                    codes,
                    sform,
                    qform,
                    sizes: [x, y, z, time_step(spatial_axes).unwrap_or(1.0)],
                    first_time: if is_untimed { 0.0 } else { maps[0].origin[3] },
                    units: if is_untimed {
                        units & SPACE_UNIT
                    } else {
                        units
                    },
                    spatial_axes,
                })
            }
        }
    }
}

fn length([x, y, z]: [f64; 3]) -> f64 {
    spatial_length(&[x, y, z, 0.0])
}

/// The rotation of a map whose steps are at right angles: `b`, `c` and `d` of its quaternion, whose `a`
/// is not negative, and the factor -1 if the last axis is mirrored or else 1.
pub fn quaternion(map: &AffineColumns) -> ([f64; 3], f64) {
    let unit = |axis: usize| match length(map[axis]) {
        0.0 => std::array::from_fn(|row| f64::from(row == axis)),
        size => map[axis].map(|it| it / size),
    };
    let [x, y, z] = [0, 1, 2].map(unit);
    let triple = |row: usize| {
        x[row] * (y[(row + 1) % 3] * z[(row + 2) % 3] - y[(row + 2) % 3] * z[(row + 1) % 3])
    };
    let handedness = (0..3).map(triple).sum::<f64>().signum();
    let z = z.map(|it| it * handedness);
    // Row `n` is the quaternion times four times its own part `n`. The longest is the most exact.
    let products = [
        [
            1.0 + x[0] + y[1] + z[2],
            y[2] - z[1],
            z[0] - x[2],
            x[1] - y[0],
        ],
        [
            y[2] - z[1],
            1.0 + x[0] - y[1] - z[2],
            y[0] + x[1],
            z[0] + x[2],
        ],
        [
            z[0] - x[2],
            y[0] + x[1],
            1.0 - x[0] + y[1] - z[2],
            z[1] + y[2],
        ],
        [
            x[1] - y[0],
            z[0] + x[2],
            z[1] + y[2],
            1.0 - x[0] - y[1] + z[2],
        ],
    ];
    let best = (1..4).fold(0, |best, n| {
        if products[n][n] > products[best][best] {
            n
        } else {
            best
        }
    });
    let [a, b, c, d] = products[best];
    let divisor = 2.0 * products[best][best].sqrt() * if a < 0.0 { -1.0 } else { 1.0 };
    ([b, c, d].map(|it| it / divisor + 0.0), handedness)
}
