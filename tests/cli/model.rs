//! A naive tensor: every element is computed from its index, and every value is a small `f64`,
//! an infinity or NaN.

use fastrand::Rng;
use half::{bf16, f16};

use crate::support::npy_file;

/// NumPy's codes. A complex element stands for `v + 2vj`, which moving and adding keep in that
/// form.
pub const DTYPES: [&str; 15] = [
    "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "V2", "f4", "f8", "c8", "c16",
];

#[derive(Debug, Clone)]
pub struct Array {
    pub dtype: &'static str,
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

pub fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![vec![]], |heads, &len| {
        heads
            .iter()
            .flat_map(|head: &Vec<usize>| (0..len).map(move |at| [&head[..], &[at]].concat()))
            .collect()
    })
}

pub fn with(index: &[usize], axis: usize, at: usize) -> Vec<usize> {
    [&index[..axis], &[at], &index[axis + 1..]].concat()
}

impl Array {
    pub fn from_fn(
        dtype: &'static str,
        shape: &[usize],
        value: impl FnMut(&Vec<usize>) -> f64,
    ) -> Self {
        Self {
            dtype,
            shape: shape.into(),
            values: indices(shape).iter().map(value).collect(),
        }
    }

    pub fn random(rng: &mut Rng, dtype: &'static str, shape: &[usize]) -> Self {
        let range = match &dtype[..1] {
            "b" => 0..2,
            "u" => 0..60,
            _ => -60..60,
        };
        let mut array = Self::from_fn(dtype, shape, |_| rng.i32(range.clone()).into());
        if !array.is_whole() && !array.values.is_empty() && rng.u8(..3) == 0 {
            for _ in 0..rng.usize(1..5) {
                let at = rng.usize(..array.values.len());
                array.values[at] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY][rng.usize(..3)];
            }
        }
        array
    }

    /// The element at an index, under the rules of broadcasting.
    pub fn at(&self, index: &[usize]) -> f64 {
        let own = index[index.len() - self.shape.len()..]
            .iter()
            .zip(&self.shape);
        self.values[own.fold(0, |flat, (&at, &len)| {
            flat * len + if len == 1 { 0 } else { at }
        })]
    }

    /// The array of this shape whose every element comes from the index that `source` names.
    pub fn moved(&self, shape: &[usize], source: impl Fn(&[usize]) -> Vec<usize>) -> Self {
        Self::from_fn(self.dtype, shape, |index| self.at(&source(index)))
    }

    pub fn is_whole(&self) -> bool {
        self.dtype.starts_with(['b', 'i', 'u'])
    }

    pub fn is_complex(&self) -> bool {
        self.dtype.starts_with('c')
    }

    /// The dtype of its sums.
    pub fn accumulated(&self) -> &'static str {
        match &self.dtype[..1] {
            "b" | "i" => "i8",
            "u" => "u8",
            _ => self.dtype,
        }
    }

    /// With each value as its dtype holds it. Integers wrap.
    pub fn rounded(mut self) -> Self {
        for value in &mut self.values {
            let whole = *value as i64;
            *value = match self.dtype {
                "f2" => f16::from_f64(*value).into(),
                "V2" => bf16::from_f64(*value).into(),
                "f4" | "c8" => (*value as f32).into(),
                "i1" => (whole as i8).into(),
                "u1" => (whole as u8).into(),
                "i2" => (whole as i16).into(),
                "u2" => (whole as u16).into(),
                _ => *value,
            };
        }
        self
    }

    fn element(&self, value: f64, big_endian: bool) -> Vec<u8> {
        let ordered = |bytes: &[u8]| {
            if big_endian {
                bytes.iter().rev().copied().collect()
            } else {
                bytes.to_vec()
            }
        };
        match self.dtype {
            "f2" => ordered(&f16::from_f64(value).to_le_bytes()),
            "V2" => bf16::from_f64(value).to_le_bytes().into(),
            "f4" => ordered(&(value as f32).to_le_bytes()),
            "f8" => ordered(&value.to_le_bytes()),
            "c8" => [value, 2.0 * value]
                .iter()
                .flat_map(|&part| ordered(&(part as f32).to_le_bytes()))
                .collect(),
            "c16" => [value, 2.0 * value]
                .iter()
                .flat_map(|part| ordered(&part.to_le_bytes()))
                .collect(),
            code => ordered(&(value as i64).to_le_bytes()[..code[1..].parse().unwrap()]),
        }
    }

    /// Whether these are its row-major, little-endian bytes. Any NaN will do for a NaN.
    pub fn has_data(&self, data: &[u8]) -> bool {
        let width = self.element(0.0, false).len();
        let is_nan = |bytes: &[u8]| match (self.dtype, bytes.len()) {
            ("V2", _) => bytemuck::pod_read_unaligned::<bf16>(bytes).is_nan(),
            (_, 2) => bytemuck::pod_read_unaligned::<f16>(bytes).is_nan(),
            (_, 4) => bytemuck::pod_read_unaligned::<f32>(bytes).is_nan(),
            _ => bytemuck::pod_read_unaligned::<f64>(bytes).is_nan(),
        };
        let part = if self.is_complex() { width / 2 } else { width };
        let agrees = |(bytes, &value): (&[u8], &f64)| match value.is_nan() {
            true => bytes.chunks(part).all(is_nan),
            false => bytes == self.element(value, false),
        };
        data.len() == self.values.len() * width && data.chunks(width).zip(&self.values).all(agrees)
    }

    /// The header's dict as `np.save` writes it.
    pub fn dict(&self, big_endian: bool, fortran: bool) -> String {
        let mark = match self.dtype {
            "b1" | "i1" | "u1" => '|',
            code if big_endian && code != "V2" => '>',
            _ => '<',
        };
        let lengths = self
            .shape
            .iter()
            .map(usize::to_string)
            .collect::<Vec<_>>()
            .join(", ");
        let (comma, fortran) = (
            if self.shape.len() == 1 { "," } else { "" },
            if fortran { "True" } else { "False" },
        );
        format!(
            "{{'descr': '{mark}{}', 'fortran_order': {fortran}, 'shape': ({lengths}{comma}), }}",
            self.dtype
        )
    }

    pub fn to_npy(&self, big_endian: bool, fortran: bool) -> Vec<u8> {
        let reversed = |index: &[usize]| index.iter().rev().copied().collect::<Vec<_>>();
        let stored = if fortran {
            self.moved(&reversed(&self.shape), reversed)
        } else {
            self.clone()
        };
        let data: Vec<u8> = stored
            .values
            .iter()
            .flat_map(|&value| self.element(value, big_endian))
            .collect();
        npy_file(&(self.dict(big_endian, fortran) + "\n"), &data)
    }
}
