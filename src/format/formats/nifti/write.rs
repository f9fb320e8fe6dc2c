//! Writing NIfTI as one little-endian file. It is of version 1 unless an axis is too long for that.

use super::header::{DATATYPES, VERSIONS, Version};
use super::placing::{Placing, quaternion};
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::{Sink, WriteOptions};
use crate::labels::{Array, Attributes};
use crate::layout::Dims;
use crate::ops::cast::widen;
use crate::phrases::listed;

const MOST_AXES: usize = 7;
/// The attributes that stand for the slope and the intercept.
const SCALING: [&str; 2] = ["scale_factor", "add_offset"];
/// The bytes between a header and its voxels, which say that there are no extensions.
const EXTENDER_BYTES: usize = 4;

/// A header that is being filled in.
struct NewHeader {
    bytes: Vec<u8>,
    version: &'static Version,
}

impl NewHeader {
    fn new(version: &'static Version) -> Self {
        let mut header = Self {
            bytes: vec![0; version.size + EXTENDER_BYTES],
            version,
        };
        let magic: &[u8] = if version.length == DType::I16 {
            b"n+1\0"
        } else {
            b"n+2\0\r\n\x1a\n"
        };
        header.bytes[version.magic..][..magic.len()].copy_from_slice(magic);
        header.set((0, DType::I32), [version.size as f64]);
        header.set(version.vox_offset, [header.bytes.len() as f64]);
        header
    }

    /// Sets the list of numbers at an offset.
    fn set(&mut self, (offset, dtype): (usize, DType), numbers: impl IntoIterator<Item = f64>) {
        let bytes = Vec::from_iter(
            numbers
                .into_iter()
                .flat_map(|it| Scalar::Float(it).to_bytes(dtype)),
        );
        self.bytes[offset..][..bytes.len()].copy_from_slice(&bytes);
    }

    fn set_reals(&mut self, offset: usize, numbers: impl IntoIterator<Item = f64>) {
        self.set((offset, self.version.real), numbers);
    }

    fn set_shape(&mut self, shape: &[usize]) {
        let lengths = (0..MOST_AXES).map(|axis| *shape.get(axis).unwrap_or(&1));
        let dim = [shape.len()].into_iter().chain(lengths).map(|it| it as f64);
        self.set((self.version.dim, self.version.length), dim);
    }

    fn set_placing(&mut self, placing: &Placing) {
        let (version, [sform_code, qform_code]) = (self.version, placing.codes);
        let mut handedness = 1.0;
        if qform_code > 0 {
            let rotation;
            (rotation, handedness) = quaternion(&placing.qform);
            self.set_reals(
                version.quatern,
                rotation.into_iter().chain(placing.qform[3]),
            );
        }
        if sform_code > 0 {
            self.set_reals(
                version.srow,
                (0..3).flat_map(|row| placing.sform.map(|it| it[row])),
            );
        }
        self.set(version.qform_code, [qform_code as f64, sform_code as f64]);
        self.set_reals(
            version.pixdim,
            [handedness]
                .into_iter()
                .chain(placing.sizes)
                .chain([1.0; 3]),
        );
        self.set_reals(version.toffset, [placing.first_time]);
        self.set(version.xyzt_units, [placing.units.into()]);
    }

    fn set_scaling(&mut self, scaling: &Attributes) {
        let [slope, intercept] =
            SCALING.map(|name| Some(scaling.get(name)?.numbers()?.first()?.real()));
        self.set_reals(
            self.version.scl_slope,
            [slope.unwrap_or(1.0), intercept.unwrap_or(0.0)],
        );
    }

    /// Sets the fields that attributes stand for, with as much of each text as there is room for.
    fn set_attributes(&mut self, attributes: &Attributes) -> Result<()> {
        for (name, offset, room) in self.version.text_fields() {
            let Some(json) = attributes.get(name).map(|it| it.json()) else {
                continue;
            };
            let text = json.as_str().map_or(json.to_string(), String::from);
            let text = &text.as_bytes()[..text.floor_char_boundary(room)];
            self.bytes[offset..][..text.len()].copy_from_slice(text);
        }
        for (name, field) in self.version.number_fields() {
            match attributes
                .get(name)
                .map(|it| it.numbers().unwrap_or_default())
                .as_deref()
            {
                None => {}
                Some([number]) => self.set(field, [number.real()]),
                Some(_) => fail!(
                    "the attribute {name} is not one number; set or remove it with --metadata {name}="
                ),
            }
        }
        Ok(())
    }
}

/// Writes an array with its first axis fastest. A last axis `sample` of 3 or 4 `uint8` is a colour.
pub fn write(engine: &Engine, sink: &mut Sink, array: &Array, _: &WriteOptions) -> Result<()> {
    let (labels, full_shape) = (array.labels(), array.shape());
    let is_colour = matches!(full_shape, [_, .., 3 | 4])
        && array.tensor.dtype() == DType::U8
        && labels.position("sample") == Some(full_shape.len() - 1);
    let (shape, channels) = full_shape.split_at(full_shape.len() - usize::from(is_colour));
    let placing = Placing::of(labels, shape.len()).unwrap_or_else(|| {
        engine.note(format!(
            "{} cannot hold the geometry of the result; NIfTI has a scanner's or a microscope's, with the axes of space first",
            sink.name
        ));
        Placing::default()
    });
    let mut lengths = shape.to_vec();
    if shape.len() > placing.spatial_axes {
        let gap = placing.spatial_axes..placing.spatial_axes;
        lengths.splice(gap, vec![1; 3 - placing.spatial_axes]);
    }
    if !(1..=MOST_AXES).contains(&lengths.len()) || lengths.contains(&0) {
        fail!(
            "NIfTI holds 1 to {MOST_AXES} axes, none of them empty, but the result is {}; 'reshape' it",
            listed(&lengths)
        );
    }
    let version = &VERSIONS[usize::from(lengths.iter().any(|&len| len > i16::MAX as usize))];
    let (voxels, scaling) = match array.tensor.dtype() {
        DType::Bool => (widen(&array.tensor, DType::U8), Attributes::default()),
        _ => (array.packed_by(&SCALING, version.real))
            .unwrap_or((array.tensor.clone(), Attributes::default())),
    };
    let (dtype, channels) = (voxels.dtype(), channels.first().copied());
    let Some(&(code, ..)) = DATATYPES
        .iter()
        .find(|row| (row.1, row.2) == (dtype, channels))
    else {
        fail!("NIfTI does not hold {dtype}; 'cast float32' first");
    };
    let bits = 8 * dtype.width() * channels.unwrap_or(1);

    let mut header = NewHeader::new(version);
    header.set((version.datatype, DType::I16), [code.into(), bits as f64]);
    header.set_shape(&lengths);
    header.set_placing(&placing);
    header.set_scaling(&scaling);
    header.set_attributes(&labels.attributes)?;
    let order = Dims::from_iter((0..shape.len()).rev().chain(channels.map(|_| shape.len())));
    sink.put_file(engine, &header.bytes, &voxels.permuted(&order))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::ByteOrder;
    use crate::format::formats::nifti::header::NiftiHeader;

    #[test]
    fn a_qform_survives_any_flips_and_order_of_its_axes() {
        let mut rng = fastrand::Rng::with_seed(2);
        for round in 0..200 {
            let (sin, cos) = if round % 2 == 0 {
                (0.0, 1.0)
            } else {
                (rng.f64() * 6.0).sin_cos()
            };
            let mut steps = [
                [2.0 * cos, 2.0 * sin, 0.0],
                [-sin, cos, 0.0],
                [0.0, 0.0, 3.0],
            ];
            rng.shuffle(&mut steps);
            let [x, y, z] = steps.map(|step| if rng.bool() { step.map(|it| -it) } else { step });
            let [width, depth, height] = [x, y, z].map(|it| it[0].hypot(it[1]).hypot(it[2]));
            let placing = Placing {
                codes: [0, 1],
                qform: [x, y, z, [4.0, 5.0, 6.0]],
                sizes: [width, depth, height, 1.0],
                ..Placing::default()
            };
            let mut header = NewHeader::new(&VERSIONS[1]);
            header.set_placing(&placing);
            let read = NiftiHeader {
                bytes: header.bytes,
                version: header.version,
                order: ByteOrder::Little,
            };
            let map = &read.labels(3, None).geometry.unwrap().maps[1];
            let found = map.steps.iter().map(|it| it.1).chain([map.origin]);
            for (found, expected) in found.zip(placing.qform) {
                assert!(
                    (0..3).all(|row| (found[row] - expected[row]).abs() < 1e-6),
                    "{round}"
                );
            }
        }
    }
}
