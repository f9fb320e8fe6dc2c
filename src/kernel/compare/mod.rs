//! Comparing values of any two dtypes, a piece at a time.
//!
//! Both sides of a piece are brought to one working dtype that holds them, and summed up by vector
//! loops that take the same time whatever they find. A piece that those cannot be sure of (huge
//! integers beside floats, squares that overflow) goes through the exact definition in `gap.rs`.
//! Which way a piece takes depends on nothing but its own values.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod gap;
mod number;
mod steps;
mod summary;
mod sums;
mod vector;

use bytemuck::cast_slice;
use num_complex::{Complex32, Complex64};

pub use self::gap::{Gap, Tolerance};
use self::number::Comparable;
pub use self::summary::Summary;
pub use self::sums::Sums;
use self::sums::{LANES, ORDINARY};
use self::vector::{Carried, PiecePair};
use super::cast;
use crate::dtype::{DType, Kind, Scalar};
use crate::os::Buffer;

/// The most pairs that are compared at once: both sides stay in the first-level cache. The bits of
/// the sums depend on it.
pub const PIECE: usize = 1024;

/// Integers whose squares sum to no more are below 2^52, so float64 holds their differences.
const EXACT_INTEGERS: f64 = (1u128 << 103) as f64;

/// Room for one side of a piece in another dtype.
#[derive(Default)]
struct Staging {
    single: Buffer,
    converted: Buffer,
}

impl Staging {
    /// `bytes` as `to`, padded with zeros to a multiple of `LANES` values.
    fn convert<'a>(&'a mut self, mut bytes: &'a [u8], mut from: DType, to: DType) -> &'a [u8] {
        let len = bytes.len() / from.width();
        if from == to && len.is_multiple_of(LANES) {
            return bytes;
        }
        if from != to && cast::goes_through_f32(from, to) {
            self.single.reset(len * DType::F32.width());
            cast::between(from, DType::F32)(bytes, &mut self.single);
            (bytes, from) = (&self.single, DType::F32);
        }
        self.converted
            .reset(len.next_multiple_of(LANES) * to.width());
        let (values, padding) = self.converted.split_at_mut(len * to.width());
        cast::between(from, to)(bytes, values);
        padding.fill(0);
        &self.converted
    }
}

/// Compares pieces of GOT and EXPECTED, each of at most `PIECE` aligned values.
pub struct Comparer {
    dtypes: [DType; 2],
    /// The dtype that the vector loops run on.
    working: DType,
    tolerance: Tolerance,
    staging: [Staging; 2],
    carried: Carried,
    /// For each pair of the latest piece: infinity if it lies within `tolerance.ulp`, and else 0.
    slack: Vec<f64>,
}

fn working_dtype([got, expected]: [DType; 2]) -> DType {
    let fits_f32 = |dtype: DType| dtype.width() <= 2 || dtype.component() == DType::F32;
    let is_complex = got.kind().max(expected.kind()) == Kind::Complex;
    match (is_complex, fits_f32(got) && fits_f32(expected)) {
        _ if got == expected && matches!(got, DType::I64 | DType::U64) => got,
        (false, true) => DType::F32,
        (false, false) => DType::F64,
        (true, true) => DType::C64,
        (true, false) => DType::C128,
    }
}

impl Comparer {
    /// A comparer for pieces of GOT and EXPECTED with these dtypes, in that order.
    pub fn new(dtypes: [DType; 2], tolerance: Tolerance) -> Self {
        Self {
            dtypes,
            working: working_dtype(dtypes),
            tolerance,
            staging: Default::default(),
            carried: Carried::default(),
            slack: Vec::new(),
        }
    }

    /// Whether the two sides have the same bits, and so match under any tolerance.
    pub fn is_identical(&self, [got, expected]: [&[u8]; 2]) -> bool {
        self.dtypes[0] == self.dtypes[1] && got == expected
    }

    /// Sums up one piece. If it has mismatches, `marks` is set to 1 for each pair that is one, and
    /// else to 0; some more zeros may follow. Marking costs about half as much again.
    pub fn summarize(&mut self, sides: [&[u8]; 2], mut marks: Option<&mut Vec<u64>>) -> Summary {
        let by_vectors = match self.working {
            DType::F32 => Self::by_vectors::<f32>,
            DType::I64 => Self::by_vectors::<i64>,
            DType::U64 => Self::by_vectors::<u64>,
            DType::C64 => Self::by_vectors::<Complex32>,
            DType::C128 => Self::by_vectors::<Complex64>,
            _ => Self::by_vectors::<f64>,
        };
        by_vectors(self, sides, marks.as_deref_mut()).unwrap_or_else(|| {
            let pairs = self.pairs(sides);
            if let Some(marks) = marks {
                *marks = Vec::from_iter(pairs.iter().map(|(_, gap)| u64::from(!gap.matches)));
            }
            Summary::of_piece(&pairs)
        })
    }

    /// Each pair of values, and how far apart they are. Exact, and slow.
    pub fn pairs(&mut self, sides: [&[u8]; 2]) -> Vec<([Scalar; 2], Gap)> {
        self.mark_near(sides);
        let [got, expected] = [0, 1].map(|side| {
            let dtype = self.dtypes[side];
            let values = sides[side].chunks_exact(dtype.width());
            values.map(move |bytes| Scalar::read(dtype, bytes))
        });
        let pair = |((got, expected), &slack): (_, &f64)| {
            (
                [got, expected],
                self.tolerance.gap(got, expected, slack > 0.0),
            )
        };
        got.zip(expected).zip(&self.slack).map(pair).collect()
    }

    fn len(&self, sides: [&[u8]; 2]) -> usize {
        sides[0].len() / self.dtypes[0].width()
    }

    /// Sets `slack`, and says whether every pair lies within `tolerance.ulp`.
    fn mark_near(&mut self, sides: [&[u8]; 2]) -> bool {
        let Some((most, dtype)) = self.tolerance.ulp.zip(steps::dtype_for(self.dtypes)) else {
            let padded = self.len(sides).next_multiple_of(LANES);
            self.slack.resize(padded, 0.0);
            return false;
        };
        let narrowed = stage(&mut self.staging, sides, self.dtypes, dtype);
        steps::mark(dtype, narrowed, most, &mut self.slack)
    }

    fn by_vectors<T: Comparable>(
        &mut self,
        sides: [&[u8]; 2],
        marks: Option<&mut Vec<u64>>,
    ) -> Option<Summary> {
        let len = self.len(sides);
        let has_integers = self
            .dtypes
            .iter()
            .any(|dtype| dtype.kind() <= Kind::Integer);
        let limit = if has_integers && self.working.kind() != Kind::Integer {
            EXACT_INTEGERS
        } else {
            *ORDINARY.end()
        };
        if self.is_identical(sides) {
            let values = self.staging[0].convert(sides[0], self.dtypes[0], self.working);
            let sides = [cast_slice::<u8, T>(values); 2];
            let piece = PiecePair { sides, len, limit };
            if let Some(summary) = piece.summarize_identical(&mut self.carried) {
                return Some(summary);
            }
        }
        let tolerance = if self.mark_near(sides) {
            Tolerance::ANY
        } else {
            self.tolerance
        };
        let sides = stage(&mut self.staging, sides, self.dtypes, self.working);
        let sides = sides.map(cast_slice::<u8, T>);
        let piece = PiecePair { sides, len, limit };
        let summary = piece.summarize(tolerance, &self.slack, &mut self.carried)?;
        if let Some(marks) = marks.filter(|_| summary.mismatches > 0) {
            marks.resize(self.slack.len(), 0);
            piece.mark(tolerance, &self.slack, marks);
        }
        Some(summary)
    }
}

fn stage<'a>(
    [got, expected]: &'a mut [Staging; 2],
    sides: [&'a [u8]; 2],
    from: [DType; 2],
    to: DType,
) -> [&'a [u8]; 2] {
    [
        got.convert(sides[0], from[0], to),
        expected.convert(sides[1], from[1], to),
    ]
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn buffer(dtype: DType, values: &[Scalar]) -> Buffer {
        let bytes: Vec<u8> = values.iter().flat_map(|v| v.to_bytes(dtype)).collect();
        let mut buffer = Buffer::default();
        buffer.reset(bytes.len());
        buffer.copy_from_slice(&bytes);
        buffer
    }

    /// Mostly small, and with `wild` now and then at some edge.
    fn value(rng: &mut Rng, wild: bool) -> Scalar {
        const EDGES: [f64; 8] = [
            0.0,
            -0.0,
            1e-170,
            1e170,
            1e30,
            f64::MAX,
            f64::NAN,
            f64::INFINITY,
        ];
        match rng.usize(..if wild { 5 } else { 3 }) {
            0 => Scalar::Int(rng.i64(-3..4)),
            1 => Scalar::Float(1.0 + rng.f64() * 1e-3),
            2 => Scalar::Complex(rng.f64(), rng.f64()),
            3 => Scalar::Int((1 << 60) + rng.i64(0..3)),
            _ => Scalar::Float(EDGES[rng.usize(..EDGES.len())]),
        }
    }

    #[test]
    fn the_vector_loops_agree_with_the_definition() {
        let mut rng = Rng::with_seed(1);
        let dtypes: Vec<_> = DType::all().collect();
        for round in 0..20_000 {
            let dtypes = [round, round / dtypes.len()].map(|at| dtypes[at % dtypes.len()]);
            let tolerance = Tolerance {
                atol: [0.0, 1e-3, 1.0][rng.usize(..3)],
                rtol: [0.0, 1e-3, 1.0][rng.usize(..3)],
                ulp: rng.bool().then(|| rng.u64(..3)),
            };
            let (len, wild) = ([8, rng.usize(1..20)][rng.usize(..2)], rng.bool());
            let got: Vec<_> = (0..len).map(|_| value(&mut rng, wild)).collect();
            let mut expected = got.clone();
            let changes = [rng.usize(..4), 40][rng.usize(..2)];
            (0..changes).for_each(|_| expected[rng.usize(..len)] = value(&mut rng, wild));
            let buffers = [buffer(dtypes[0], &got), buffer(dtypes[1], &expected)];
            let sides = [&buffers[0][..], &buffers[1][..]];
            let mut comparer = Comparer::new(dtypes, tolerance);
            let mut marks = Vec::new();
            let quick = comparer.summarize(sides, Some(&mut marks));
            let pairs = comparer.pairs(sides);
            let exact = Summary::of_piece(&pairs);
            let context = format!("{dtypes:?} {tolerance:?} {pairs:?} {quick:?} {exact:?}");
            let counts = |s: Summary| (s.mismatches, s.not_finite, s.off_zero, s.sums.cosine());
            assert_eq!(counts(quick), counts(exact), "{context}");
            // Complex magnitudes may differ in the last place, and only rank the pieces.
            let is_complex = comparer.working.kind() == Kind::Complex;
            let slack = if is_complex { 1e-15 } else { 0.0 };
            let errors = |s: Summary| [s.max_abs, s.max_rel, s.worst, s.sums.rmse().unwrap_or(0.0)];
            for (quick, exact) in errors(quick).into_iter().zip(errors(exact)) {
                assert!(
                    quick == exact || (quick - exact).abs() <= slack * exact,
                    "{context}"
                );
            }
            for (&mark, (_, gap)) in marks.iter().zip(&pairs) {
                assert_eq!(mark == 0, gap.matches, "{context}");
            }
            assert_eq!(
                marks.iter().sum::<u64>(),
                quick.mismatches as u64,
                "{context}"
            );
        }
    }
}
