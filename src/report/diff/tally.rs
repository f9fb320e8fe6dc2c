//! Comparing the values of two tensors of one shape.

use super::tolerance::{Gap, Tolerance};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::{Block, Engine, Pass, Tensor, executor::Flow};
use crate::error::Result;
use crate::kernel::fold::PIECE;
use crate::kernel::{cast, vectorized};
use crate::layout::{Dims, unravel};

/// How many of the worst places are kept.
const WORST: usize = 5;

#[derive(Debug, Clone, Copy)]
pub struct Place {
    /// Row-major.
    pub at: usize,
    pub got: Scalar,
    pub expected: Scalar,
    pub abs: f64,
}

/// The largest of some measure, and the first position that has it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Peak {
    pub value: f64,
    pub at: usize,
}

impl Peak {
    fn raise(&mut self, other: Self) {
        if other.value > self.value || (other.value == self.value && other.at < self.at) {
            *self = other;
        }
    }
}

#[derive(Default)]
pub struct Tally {
    pub mismatches: usize,
    /// Mismatches that no tolerance mends: NaN or infinity against something else.
    pub not_finite: usize,
    /// Whether some value differs where zero is expected, which no relative tolerance mends.
    pub off_zero: bool,
    /// Over all finite pairs, matching or not.
    pub max_abs: Peak,
    pub max_rel: Peak,
    /// The mismatches with the largest errors.
    pub worst: Vec<Place>,
    /// For each axis, the index that all mismatches share, if they do. Empty until there is one.
    pub shared_index: Vec<Option<usize>>,
    /// Sums over the finite pairs: got * expected, got², expected².
    products: [f64; 3],
}

/// What a worker keeps between blocks. Its peaks carry over, so that few pieces need a close look.
#[derive(Default)]
struct Worker {
    tally: Tally,
    products: Vec<[f64; 3]>,
    floats: [Vec<f64>; 2],
}

impl Tally {
    pub fn of(
        engine: &Engine,
        got: &Tensor,
        expected: &Tensor,
        tolerance: Tolerance,
    ) -> Result<Self> {
        Self::run(engine, [got, expected], tolerance, false)
    }

    /// Whether every value matches. This stops at the first that does not.
    pub fn all_match(
        engine: &Engine,
        got: &Tensor,
        expected: &Tensor,
        tolerance: Tolerance,
    ) -> Result<bool> {
        Ok(Self::run(engine, [got, expected], tolerance, true)?.mismatches == 0)
    }

    pub fn cosine(&self) -> Option<f64> {
        let [dot, got, expected] = self.products;
        let norms = if got == expected {
            got
        } else {
            got.sqrt() * expected.sqrt()
        };
        Some(dot / norms)
            .filter(|cosine| cosine.is_finite() && norms.is_finite())
            .map(|cosine| cosine.clamp(-1.0, 1.0))
    }

    fn run(
        engine: &Engine,
        sides: [&Tensor; 2],
        tolerance: Tolerance,
        stop_early: bool,
    ) -> Result<Self> {
        let (dtypes, shape, mut total) =
            (sides.map(Tensor::dtype), sides[0].shape(), Self::default());
        let work = |worker: &mut Worker, block: &Block| {
            for start in (0..block.flat.len()).step_by(PIECE) {
                let end = block.flat.len().min(start + PIECE);
                let bytes = [0, 1].map(|side| {
                    &block.data[side][start * dtypes[side].width()..end * dtypes[side].width()]
                });
                let quick = worker.glance(dtypes, bytes, tolerance);
                let close = || {
                    worker
                        .tally
                        .inspect(dtypes, bytes, block.flat.start + start, shape, tolerance)
                };
                let products = quick.unwrap_or_else(close);
                worker.products.push(products);
            }
            Ok(())
        };
        Pass::new(engine, Some("comparing"), &sides)
            .in_multiples_of(PIECE)
            .run(work, |worker, _| {
                for piece in worker.products.drain(..) {
                    total.products = [0, 1, 2].map(|sum| total.products[sum] + piece[sum]);
                }
                let peaks = Self {
                    max_abs: worker.tally.max_abs,
                    max_rel: worker.tally.max_rel,
                    ..Self::default()
                };
                total.merge(std::mem::replace(&mut worker.tally, peaks));
                Ok(if stop_early && total.mismatches > 0 {
                    Flow::Break(())
                } else {
                    Flow::Continue(())
                })
            })?;
        Ok(total)
    }

    fn merge(&mut self, later: Self) {
        self.mismatches += later.mismatches;
        self.not_finite += later.not_finite;
        self.off_zero |= later.off_zero;
        self.max_abs.raise(later.max_abs);
        self.max_rel.raise(later.max_rel);
        later.worst.into_iter().for_each(|place| self.rank(place));
        if later.mismatches > 0 {
            self.share(later.shared_index);
        }
    }

    fn rank(&mut self, place: Place) {
        if self
            .worst
            .get(WORST - 1)
            .is_none_or(|mildest| place.abs > mildest.abs)
        {
            self.worst.insert(
                self.worst.partition_point(|worse| worse.abs >= place.abs),
                place,
            );
            self.worst.truncate(WORST);
        }
    }

    fn share(&mut self, index: Vec<Option<usize>>) {
        if self.shared_index.is_empty() {
            self.shared_index = index;
        } else {
            self.shared_index
                .iter_mut()
                .zip(index)
                .for_each(|(shared, other)| *shared = shared.filter(|&at| Some(at) == other));
        }
    }

    /// Looks at each pair of a piece, and gives its products.
    fn inspect(
        &mut self,
        dtypes: [DType; 2],
        bytes: [&[u8]; 2],
        start: usize,
        shape: &[usize],
        tolerance: Tolerance,
    ) -> [f64; 3] {
        let values = |side: usize| {
            bytes[side]
                .chunks_exact(dtypes[side].width())
                .map(move |bytes| Scalar::read(dtypes[side], bytes))
        };
        let mut sums = [[0.0; LANES]; 3];
        for (at, (got, expected)) in (start..).zip(values(0).zip(values(1))) {
            let Gap {
                abs,
                scale,
                matches,
            } = tolerance.gap(got, expected);
            if got.is_finite() && expected.is_finite() {
                let dot =
                    |a: Scalar, b: Scalar| a.real() * b.real() + a.imaginary() * b.imaginary();
                let products = [dot(got, expected), dot(got, got), dot(expected, expected)];
                sums.iter_mut()
                    .zip(products)
                    .for_each(|(lanes, product)| lanes[at % LANES] += product);
                self.max_abs.raise(Peak { value: abs, at });
                self.max_rel.raise(Peak {
                    value: if scale > 0.0 {
                        (abs / scale).min(f64::MAX)
                    } else {
                        0.0
                    },
                    at,
                });
                self.off_zero |= scale == 0.0 && abs > 0.0;
            }
            if !matches {
                self.not_finite += usize::from(abs.is_infinite());
                self.rank(Place {
                    at,
                    got,
                    expected,
                    abs,
                });
                if self.mismatches == 0 || self.shared_index.iter().any(Option::is_some) {
                    let index: Dims = unravel(at, shape);
                    self.share(
                        index
                            .iter()
                            .zip(shape)
                            .map(|(&at, &len)| (len > 1).then_some(at))
                            .collect(),
                    );
                }
                self.mismatches += 1;
            }
        }
        sums.map(|lanes| lanes.iter().sum())
    }
}

/// Partial sums side by side. A glance and a close look fill the same ones, and so give the same
/// bits.
const LANES: usize = 8;

impl Worker {
    /// The products of a piece, if it holds no mismatch and no new peak.
    fn glance(
        &mut self,
        dtypes: [DType; 2],
        bytes: [&[u8]; 2],
        tolerance: Tolerance,
    ) -> Option<[f64; 3]> {
        let exact_in_f64 = |dtype: DType| {
            dtype == DType::F64 || (dtype.width() < 8 && dtype.kind() != Kind::Complex)
        };
        let identical =
            dtypes[0] == dtypes[1] && dtypes[0].kind() == Kind::Integer && bytes[0] == bytes[1];
        if !(identical || dtypes.into_iter().all(exact_in_f64))
            || bytes[0].len() != PIECE * dtypes[0].width()
        {
            return None;
        }
        // Shrunk by more than a rounding error, so that no new peak can slip through.
        let peaks = (
            self.tally.max_abs.value,
            self.tally.max_rel.value * (1.0 - 4.0 * f64::EPSILON),
        );
        if dtypes == [DType::F32; 2] {
            return quiet_products::<f32>(bytes.map(bytemuck::cast_slice), tolerance, peaks);
        }
        for (side, floats) in self.floats.iter_mut().enumerate() {
            floats.resize(PIECE, 0.0);
            cast::between(dtypes[side], DType::F64)(bytes[side], bytemuck::cast_slice_mut(floats));
        }
        quiet_products::<f64>([&self.floats[0], &self.floats[1]], tolerance, peaks)
    }
}

fn quiet_products<T: Copy + Into<f64>>(
    [got, expected]: [&[T]; 2],
    tolerance: Tolerance,
    (max_abs, max_rel): (f64, f64),
) -> Option<[f64; 3]> {
    let mut sums = [[0.0; LANES]; 3];
    let quiet = vectorized!({
        let mut loud = 0u64;
        for (&got, &expected) in got.iter().zip(expected) {
            let (abs, scale) = ((got.into() - expected.into()).abs(), expected.into().abs());
            loud |= u64::from(
                !((abs <= max_abs)
                    & (abs <= max_rel * scale)
                    & (abs <= tolerance.atol + tolerance.rtol * scale)),
            );
        }
        let mut lanes = [[0.0; LANES]; 3];
        for (got, expected) in got
            .as_chunks::<LANES>()
            .0
            .iter()
            .zip(expected.as_chunks::<LANES>().0)
        {
            for lane in 0..LANES {
                let (got, expected): (f64, f64) = (got[lane].into(), expected[lane].into());
                lanes[0][lane] += got * expected;
                lanes[1][lane] += got * got;
                lanes[2][lane] += expected * expected;
            }
        }
        sums = std::hint::black_box(lanes);
        loud == 0
    });
    quiet.then(|| sums.map(|lanes| lanes.iter().sum()))
}
