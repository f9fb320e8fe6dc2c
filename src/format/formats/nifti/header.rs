//! The header of NIfTI 1 and 2: where its fields lie, and what they mean.

use crate::dtype::{ByteOrder, DType, Scalar};
use crate::error::{Result, fail};
use crate::labels::geometry::{Affine, Frame, Geometry, Point};
use crate::labels::{Attribute, Labels};
use crate::layout::Dims;

/// The attributes that stand for fields of the header, which have the same names.
pub const ATTRIBUTES: [&str; 6] = [
    "descrip",
    "intent_name",
    "intent_code",
    "intent_p1",
    "intent_p2",
    "intent_p3",
];
/// The intents of CIFTI's matrices, which mean nothing without the header's extension.
const CIFTI_INTENTS: std::ops::Range<f64> = 3000.0..3100.0;

/// The code of each datatype, its dtype, and its channels if it is a colour.
#[rustfmt::skip]
pub const DATATYPES: [(i16, DType, Option<usize>); 14] = {
    use DType::*;
    [
        (2, U8, None), (4, I16, None), (8, I32, None), (16, F32, None), (32, C64, None),
        (64, F64, None), (256, I8, None), (512, U16, None), (768, U32, None), (1024, I64, None),
        (1280, U64, None), (1792, C128, None), (128, U8, Some(3)), (2304, U8, Some(4)),
    ]
};

/// Where a version has its fields, and the dtypes of its lengths and of its other numbers.
pub struct Version {
    pub size: usize,
    pub magic: usize,
    pub datatype: usize,
    pub intent_code: (usize, DType),
    /// `intent_p2` and `intent_p3` follow.
    pub intent_p1: usize,
    pub intent_name: usize,
    pub dim: usize,
    pub pixdim: usize,
    pub vox_offset: (usize, DType),
    /// `scl_inter` follows.
    pub scl_slope: usize,
    pub descrip: usize,
    /// `sform_code` follows.
    pub qform_code: (usize, DType),
    pub srow: usize,
    /// `quatern_b`, `c` and `d`, and then the three `qoffset`s.
    pub quatern: usize,
    pub toffset: usize,
    pub xyzt_units: (usize, DType),
    pub length: DType,
    pub real: DType,
}

/// Versions 1 and 2.
#[rustfmt::skip]
pub const VERSIONS: [Version; 2] = [
    Version {
        size: 348, magic: 344, datatype: 70, dim: 40, pixdim: 76, vox_offset: (108, DType::F32),
        scl_slope: 112, descrip: 148, qform_code: (252, DType::I16), srow: 280,
        quatern: 256, toffset: 136, xyzt_units: (123, DType::U8),
        intent_code: (68, DType::I16), intent_p1: 56, intent_name: 328,
        length: DType::I16, real: DType::F32,
    },
    Version {
        size: 540, magic: 4, datatype: 12, dim: 16, pixdim: 104, vox_offset: (168, DType::I64),
        scl_slope: 176, descrip: 240, qform_code: (344, DType::I32), srow: 400,
        quatern: 352, toffset: 216, xyzt_units: (500, DType::I32),
        intent_code: (504, DType::I32), intent_p1: 80, intent_name: 508,
        length: DType::I64, real: DType::F64,
    },
];

impl Version {
    /// The attributes that are text, each with the offset of its field and the room there.
    pub fn text_fields(&self) -> [(&'static str, usize, usize); 2] {
        let [description, intent, ..] = ATTRIBUTES;
        [
            (description, self.descrip, 80),
            (intent, self.intent_name, 16),
        ]
    }

    /// The attributes that are numbers, each with the offset and the dtype of its field.
    pub fn number_fields(&self) -> [(&'static str, (usize, DType)); 4] {
        let [.., code, first, second, third] = ATTRIBUTES;
        let parameter = |number: usize| (self.intent_p1 + number * self.real.width(), self.real);
        [
            (code, self.intent_code),
            (first, parameter(0)),
            (second, parameter(1)),
            (third, parameter(2)),
        ]
    }
}

/// The names of the axes, in the order in which an array has them.
const AXES: [&str; 7] = ["x", "y", "z", "t", "u", "v", "w"];

/// The bytes of a header, and how to read them.
pub struct NiftiHeader {
    pub bytes: Vec<u8>,
    pub version: &'static Version,
    pub order: ByteOrder,
}

/// The version and the byte order of a header, by its size and its magic number. `None` if the bytes begin no
/// header.
pub fn version_of(head: &[u8]) -> Option<(&'static Version, ByteOrder)> {
    let size = *head.first_chunk()?;
    let readings = [
        (u32::from_le_bytes(size), ByteOrder::Little),
        (u32::from_be_bytes(size), ByteOrder::Big),
    ];
    readings.into_iter().find_map(|(size, order)| {
        let version = VERSIONS.iter().find(|it| it.size == size as usize)?;
        let magic = head.get(version.magic..version.magic + 4)?;
        matches!(magic, [b'n', b'+' | b'i', b'1' | b'2', 0]).then_some((version, order))
    })
}

impl NiftiHeader {
    /// Item `number` of the list at `offset`.
    pub fn item(&self, (offset, dtype): (usize, DType), number: usize) -> f64 {
        let mut bytes = self.bytes[offset + number * dtype.width()..][..dtype.width()].to_vec();
        if self.order == ByteOrder::Big {
            bytes.reverse();
        }
        Scalar::read(dtype, &bytes).real()
    }

    fn real(&self, offset: usize, number: usize) -> f64 {
        self.item((offset, self.version.real), number)
    }

    /// The dtype of the voxels, and the number of channels if they are colours. `name` is for the error.
    pub fn dtype(&self, name: &str) -> Result<(DType, Option<usize>)> {
        let code = self.item((self.version.datatype, DType::I16), 0) as i16;
        match DATATYPES.iter().find(|row| row.0 == code) {
            Some(&(_, dtype, channels)) => Ok((dtype, channels)),
            None => fail!(
                Unsupported,
                "{name} has NIfTI's datatype {code}, which tensor cannot read"
            ),
        }
    }

    /// The lengths of the axes, as nibabel gives them.
    pub fn shape(&self, name: &str) -> Result<Dims> {
        const GLMIN: (usize, DType) = (144, DType::I32);

        let dim = |number| self.item((self.version.dim, self.version.length), number) as i64;
        let mut lengths = Vec::from_iter((1..=dim(0).clamp(0, 7) as usize).map(dim));
        // FreeSurfer has two ways to fit the vertices of a surface into lengths of 16 bits.
        match (self.version.length, &mut lengths[..]) {
            (DType::I16, [vertices @ -1, 1, 1, ..]) if self.item(GLMIN, 0) > 0.0 => {
                *vertices = self.item(GLMIN, 0) as i64;
            }
            (DType::I16, folded @ [27307, 1, 6, ..]) => {
                folded[..3].copy_from_slice(&[163_842, 1, 1])
            }
            // CIFTI leaves the axes of space and time empty, and has its matrix after them.
            (DType::I64, [1, 1, 1, 1, _, ..]) if self.is_cifti() => {
                lengths.drain(..4);
            }
            _ => {}
        }
        if !(1..=7).contains(&dim(0)) || lengths.iter().any(|&len| len < 0) {
            fail!(
                Damaged,
                "{name} is damaged: its header has no sound dimensions"
            );
        }
        Ok(lengths.iter().map(|&len| len as usize).collect())
    }

    /// The slope and the intercept, unless they change nothing.
    pub fn scaling(&self, name: &str) -> Result<Option<[f64; 2]>> {
        match [0, 1].map(|number| self.real(self.version.scl_slope, number)) {
            [slope, _] if slope == 0.0 || !slope.is_finite() => Ok(None),
            [_, intercept] if !intercept.is_finite() => {
                fail!(
                    Damaged,
                    "{name} has a slope but no finite intercept; --stored gives the values as they are"
                )
            }
            scaling => Ok((scaling != [1.0, 0.0]).then_some(scaling)),
        }
    }

    /// Whether the file holds a matrix of CIFTI's, and no image.
    fn is_cifti(&self) -> bool {
        CIFTI_INTENTS.contains(&self.item(self.version.intent_code, 0))
    }

    /// The map with these steps on `x`, `y` and `z`, and the header's step in time.
    fn affine(&self, steps: [[f64; 3]; 3], [x, y, z]: [f64; 3], rank: usize) -> Affine {
        let in_time = (rank > 3).then(|| [0.0, 0.0, 0.0, self.real(self.version.pixdim, 4)]);
        let steps = steps
            .map(|[x, y, z]| -> Point { [x, y, z, 0.0] })
            .into_iter()
            .chain(in_time);
        Affine {
            origin: [x, y, z, self.real(self.version.toffset, 0)],
            steps: AXES.into_iter().map(String::from).zip(steps).collect(),
        }
    }

    /// The steps of the quaternion's rotation, each of length 1. `pixdim[0]` may mirror the last.
    fn rotation(&self) -> [[f64; 3]; 3] {
        let [b, c, d] = [0, 1, 2].map(|number| self.real(self.version.quatern, number));
        // A half turn has `a` = 0, which the rounding of the others would hide; `nifti1_io.c` does the same.
        let squared = b * b + c * c + d * d;
        let [a, b, c, d] = match 1.0 - squared < 1e-7 {
            true => [0.0, b, c, d].map(|it| it / squared.sqrt()),
            false => [(1.0 - squared).sqrt(), b, c, d],
        };
        let handedness = if self.real(self.version.pixdim, 0) < 0.0 {
            -1.0
        } else {
            1.0
        };
        [
            [
                a * a + b * b - c * c - d * d,
                2.0 * (b * c + a * d),
                2.0 * (b * d - a * c),
            ],
            [
                2.0 * (b * c - a * d),
                a * a + c * c - b * b - d * d,
                2.0 * (c * d + a * b),
            ],
            [
                2.0 * (b * d + a * c),
                2.0 * (c * d - a * b),
                a * a + d * d - b * b - c * c,
            ]
            .map(|it| it * handedness),
        ]
    }

    /// Where the voxels lie. `None` if the header's numbers are not finite.
    fn geometry(&self, rank: usize) -> Option<Geometry> {
        let version = self.version;
        let [qform_code, sform_code] =
            [0, 1].map(|number| self.item(version.qform_code, number) as i64);
        let (directions, origin) = match qform_code > 0 {
            true => (
                self.rotation(),
                [3, 4, 5].map(|number| self.real(version.quatern, number)),
            ),
            false => (
                [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
                [0.0; 3],
            ),
        };
        let step =
            |axis: usize| directions[axis].map(|it| it * self.real(version.pixdim, axis + 1));
        let qform = self.affine([0, 1, 2].map(step), origin, rank);
        let column = |column: usize| [0, 4, 8].map(|row| self.real(version.srow, row + column));
        let sform = match sform_code > 0 {
            true => self.affine([0, 1, 2].map(column), column(3), rank),
            false => qform.clone(),
        };
        let frame = Frame::Scanner {
            codes: [sform_code, qform_code],
            units: self.item(version.xyzt_units, 0) as u8,
        };
        Geometry::of(frame, vec![sform, qform])
    }

    /// The labels of an array of `rank` axes, and one more for `channels`.
    pub fn labels(&self, rank: usize, channels: Option<usize>) -> Labels {
        let mut labels = match self.is_cifti() {
            true => Labels::default(),
            false => Labels {
                geometry: self.geometry(rank),
                ..Labels::of_axes(AXES[..rank].iter().chain(channels.map(|_| &"sample")))
            },
        };
        for (name, offset, room) in self.version.text_fields() {
            let text = self.bytes[offset..][..room].split(|&byte| byte == 0).next();
            if let Some(text) = text.filter(|it| !it.is_empty()) {
                labels
                    .attributes
                    .set(name, Attribute::text(String::from_utf8_lossy(text)));
            }
        }
        for (name, field @ (_, dtype)) in self.version.number_fields() {
            let number = Scalar::Float(self.item(field, 0));
            if number.real() != 0.0 && !self.is_cifti() {
                let number = Scalar::read(dtype, &number.to_bytes(dtype));
                labels
                    .attributes
                    .set(name, Attribute::Numbers(dtype, vec![number]));
            }
        }
        labels
    }
}
