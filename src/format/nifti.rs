//! NIfTI 1 and 2: a header of fixed size, and then voxels with the first axis fastest.

use serde_json::json;

use super::incoming::{Incoming, Likeness};
use super::{Contents, Entry, Metadata};
use crate::dtype::{ByteOrder, DType, Scalar};
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::exec::{Details, Value};
use crate::labels::{Attribute, Attributes, Packing, json_of};
use crate::layout::{Dims, Layout, check_shape};
use crate::ops::cast::widen;
use crate::storage::{Declared, Leftover};

/// Where a version has its fields, and the dtypes of its lengths and of its other numbers.
struct Version {
    size: usize,
    magic: usize,
    datatype: usize,
    intent_code: (usize, DType),
    dim: usize,
    pixdim: usize,
    vox_offset: (usize, DType),
    /// `scl_inter` follows.
    scl_slope: usize,
    descrip: usize,
    sform_code: (usize, DType),
    srow: usize,
    length: DType,
    real: DType,
}

#[rustfmt::skip]
const VERSIONS: [Version; 2] = [
    Version {
        size: 348, magic: 344, datatype: 70, dim: 40, pixdim: 76, vox_offset: (108, DType::F32),
        scl_slope: 112, descrip: 148, sform_code: (254, DType::I16), srow: 280,
        intent_code: (68, DType::I16), length: DType::I16, real: DType::F32,
    },
    Version {
        size: 540, magic: 4, datatype: 12, dim: 16, pixdim: 104, vox_offset: (168, DType::I64),
        scl_slope: 176, descrip: 240, sform_code: (348, DType::I32), srow: 400,
        intent_code: (504, DType::I32), length: DType::I64, real: DType::F64,
    },
];

struct Header {
    bytes: Vec<u8>,
    version: &'static Version,
    order: ByteOrder,
}

/// The header begins with its own size.
fn version_of(head: &[u8]) -> Option<(&'static Version, ByteOrder)> {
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

pub fn signature(head: &[u8]) -> Likeness {
    Likeness::certain_if(version_of(head).is_some())
}

impl Header {
    /// Item `number` of the list at `offset`.
    fn item(&self, (offset, dtype): (usize, DType), number: usize) -> f64 {
        let mut bytes = self.bytes[offset + number * dtype.width()..][..dtype.width()].to_vec();
        if self.order == ByteOrder::Big {
            bytes.reverse();
        }
        Scalar::read(dtype, &bytes).real()
    }

    fn real(&self, offset: usize, number: usize) -> f64 {
        self.item((offset, self.version.real), number)
    }

    /// With the number of channels, for a colour.
    fn dtype(&self, name: &str) -> Result<(DType, Option<usize>)> {
        use DType::*;
        Ok(match self.item((self.version.datatype, I16), 0) as i16 {
            128 => (U8, Some(3)),
            2304 => (U8, Some(4)),
            code => {
                #[rustfmt::skip]
                const CODES: [(i16, DType); 12] = [
                    (2, U8), (4, I16), (8, I32), (16, F32), (32, C64), (64, F64), (256, I8),
                    (512, U16), (768, U32), (1024, I64), (1280, U64), (1792, C128),
                ];
                match CODES.iter().find(|row| row.0 == code) {
                    Some(&(_, dtype)) => (dtype, None),
                    None => fail!(
                        Unsupported,
                        "{name} has NIfTI's datatype {code}, which tensor cannot read"
                    ),
                }
            }
        })
    }

    /// The lengths of the axes, as nibabel gives them.
    fn shape(&self, name: &str) -> Result<Dims> {
        const GLMIN: (usize, DType) = (144, DType::I32);
        const CIFTI: std::ops::Range<f64> = 3000.0..3100.0;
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
            (DType::I64, [1, 1, 1, 1, _, ..])
                if CIFTI.contains(&self.item(self.version.intent_code, 0)) =>
            {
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
    fn scaling(&self, name: &str) -> Result<Option<[f64; 2]>> {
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

    fn attributes(&self, rank: usize) -> Metadata {
        let reals = |offset, numbers: std::ops::Range<usize>| {
            Vec::from_iter(numbers.map(|number| json_of(Scalar::Float(self.real(offset, number)))))
        };
        let mut attributes = Metadata::from_iter([(
            "pixdim".into(),
            reals(self.version.pixdim, 1..rank + 1).into(),
        )]);
        if self.item(self.version.sform_code, 0) > 0.0 {
            let rows = [0, 4, 8].map(|first| reals(self.version.srow, first..first + 4));
            attributes.insert("sform".into(), json!(rows));
        }
        let text = self.bytes[self.version.descrip..][..80]
            .split(|&byte| byte == 0)
            .next();
        if let Some(text) = text.filter(|it| !it.is_empty()) {
            attributes.insert("descrip".into(), String::from_utf8_lossy(text).into());
        }
        attributes
    }
}

pub fn read(
    engine: &Engine,
    Incoming {
        name,
        mut bytes,
        options,
        ..
    }: Incoming,
) -> Result<Contents> {
    let head = bytes.peek(name, VERSIONS[1].size)?;
    let Some((version, order)) = version_of(&head).filter(|it| head.len() >= it.0.size) else {
        fail!(Damaged, "{name} is cut short, or no NIfTI file");
    };
    if head[version.magic + 1] == b'i' {
        fail!(
            Unsupported,
            "{name} is the header of a NIfTI pair; its .img is column-major, so give --raw DTYPE:SHAPE with the shape reversed, and then transpose"
        );
    }
    let header = Header {
        bytes: head,
        version,
        order,
    };
    let ((dtype, channels), shape) = (header.dtype(name)?, header.shape(name)?);
    let stored_shape = Dims::from_iter(shape.iter().rev().copied().chain(channels));
    check_shape(&stored_shape).about(name)?;
    // Four bytes after the header say whether there are extensions.
    let start = match header.item(version.vox_offset, 0) {
        0.0 => version.size + 4,
        start if start >= version.size as f64 => start as usize,
        _ => fail!(
            Damaged,
            "{name} is damaged: its voxels begin within its header"
        ),
    };
    bytes.skip(name, start)?;
    let declared = Declared {
        name: name.into(),
        dtype,
        order,
        layout: Layout::contiguous(&stored_shape),
        leftover: Leftover::Note,
    };
    let axes = Dims::from_iter((0..shape.len()).rev().chain(channels.map(|_| shape.len())));
    let mut tensor = bytes.into_tensor(engine, declared)?;
    let mut details = Details {
        attributes: header.attributes(shape.len()),
        ..Details::default()
    };
    if !options.stored
        && channels.is_none()
        && let Some([slope, intercept]) = header.scaling(name)?
    {
        let numbers = [("scale_factor", slope, 1.0), ("add_offset", intercept, 0.0)];
        let attribute = |(name, number, neutral): (&str, f64, f64)| {
            (number != neutral).then(|| {
                (
                    name.into(),
                    Attribute::Numbers(DType::F64, vec![Scalar::Float(number)]),
                )
            })
        };
        let mut attributes = Attributes(numbers.into_iter().filter_map(attribute).collect());
        // nibabel scales complex numbers in double precision too.
        let wide = dtype.promote(DType::F64);
        if let Some(packing) = Packing::take(name, wide, &mut attributes, None)? {
            tensor = packing.decode(&widen(&tensor, wide));
            details.stored = Some(dtype.to_string());
        }
    }
    Ok(Contents::Single(Entry::Value(Value {
        details: Some(details.into()),
        ..tensor.permuted(&axes).into()
    })))
}
