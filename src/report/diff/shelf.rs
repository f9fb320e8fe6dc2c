//! Samples of one shape, arranged so that those near a given one are found without trying all.
//!
//! Each sample is projected on one direction, and the samples are sorted by that position. Two that
//! differ by a vector of some length are at most that far apart in position. So a search goes
//! outwards from the wanted position, and stops at the distance that the tolerance allows or, for the
//! nearest, at that of the best so far.

use std::cell::Cell;
use std::collections::HashMap;

use super::criteria::Criteria;
use crate::dtype::{DType, Kind, Scalar};
use crate::kernel::compare::Comparer;
use crate::os::Buffer;

/// Values are clamped to this before they are projected, so that their sum stays finite.
const LARGEST_PROJECTED: f64 = 1e300;
/// More than rounding can move a position, as a share of the sample's length.
const ROUNDING: f64 = 1e-9;

/// A few values of a tensor, from the same places in every tensor of its shape.
pub struct Probe {
    pub dtype: DType,
    pub values: Buffer,
}

/// A member of GOT as a possible partner.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pose {
    pub is_transposed: bool,
    pub number: usize,
}

/// The members whose samples are the same.
pub struct Lookalikes {
    /// `None` for members without values to compute on.
    sample: Option<Probe>,
    position: f64,
    /// In ascending order.
    pub poses: Vec<Pose>,
    /// How many of the first poses are known to be taken.
    taken: Cell<usize>,
}

/// The members that have some shape, as they are or transposed.
pub struct Shelf {
    /// By position.
    groups: Vec<Lookalikes>,
    /// The dtypes of the samples, each once.
    dtypes: Vec<DType>,
}

/// How far a search goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SearchDepth {
    Nearest,
    All,
}

impl Probe {
    /// The values, with 0 for any that is not finite. Those must agree anyway.
    fn finite_values(&self) -> impl Iterator<Item = Scalar> {
        let elements = self.values.chunks_exact(self.dtype.width());
        let values = elements.map(|bytes| Scalar::read(self.dtype, bytes));
        values.map(|value| {
            if value.is_finite() {
                value
            } else {
                Scalar::Int(0)
            }
        })
    }

    fn count(&self) -> f64 {
        (self.values.len() / self.dtype.width()) as f64
    }

    fn length(&self) -> f64 {
        let add = |length: f64, value: Scalar| length.hypot(value.real()).hypot(value.imaginary());
        self.finite_values().fold(0.0, add)
    }

    /// The projection on a vector no longer than 1, whose parts are unrelated to each other.
    fn position(&self) -> f64 {
        let weights = (1..).map(|place| f64::from(place).sin() / self.count().sqrt());
        let clamped = |value: Scalar| value.real().clamp(-LARGEST_PROJECTED, LARGEST_PROJECTED);
        let terms = self.finite_values().map(clamped).zip(weights);
        terms.map(|(value, weight)| value * weight).sum()
    }
}

impl Lookalikes {
    /// The first pose whose member is nobody's partner yet.
    pub fn first_free(&self, is_taken: &[bool]) -> Option<Pose> {
        let rest = self.poses[self.taken.get()..].iter();
        let newly_taken = rest.take_while(|pose| is_taken[pose.number]).count();
        self.taken.set(self.taken.get() + newly_taken);
        self.poses.get(self.taken.get()).copied()
    }

    /// The root mean square error against `wanted`, unless the samples rule a match out.
    fn error(&self, wanted: Option<&Probe>, criteria: Criteria) -> Option<f64> {
        match (&self.sample, wanted) {
            (Some(got), Some(wanted)) => {
                let mut comparer = Comparer::new([got.dtype, wanted.dtype], criteria.tolerance());
                let summary = comparer.summarize([&got.values, &wanted.values], None);
                (criteria.bad_values(&summary) == 0).then(|| summary.sums.rmse().unwrap_or(0.0))
            }
            (None, None) => Some(0.0),
            _ => None,
        }
    }
}

impl Shelf {
    /// Arranges members whose samples are all from tensors of one shape.
    pub fn new(mut members: Vec<(Pose, Option<Probe>)>) -> Self {
        members.sort_unstable_by_key(|member| member.0);
        let (mut groups, mut numbers, mut dtypes) = (Vec::new(), HashMap::new(), Vec::new());
        for (pose, sample) in members {
            let key = sample.as_ref().map(|it| (it.dtype, it.values.to_vec()));
            let number = *numbers.entry(key).or_insert(groups.len());
            if number == groups.len() {
                dtypes
                    .extend((sample.as_ref().map(|it| it.dtype)).filter(|it| !dtypes.contains(it)));
                groups.push(Lookalikes {
                    position: sample.as_ref().map_or(0.0, Probe::position),
                    sample,
                    poses: Vec::new(),
                    taken: Cell::new(0),
                });
            }
            groups[number].poses.push(pose);
        }
        groups.sort_by(|a, b| a.position.total_cmp(&b.position));
        Self { groups, dtypes }
    }

    /// The greatest length of a difference from `wanted` whose every value meets the criteria.
    fn tolerated_distance(&self, wanted: &Probe, criteria: Criteria) -> f64 {
        if !criteria.judges_each_value() {
            return f64::INFINITY;
        }
        let (length, tolerance) = (wanted.length().min(f64::MAX), criteria.tolerance());
        let within_steps = |dtype: &DType| {
            let format = dtype.component().float_format();
            // Rounding to the narrower dtype takes up to one more.
            let growth = (1.0 + format.epsilon()).powf(tolerance.ulp? as f64 + 1.0) - 1.0;
            Some(growth * (length + 2.0 * format.least_normal() * wanted.count().sqrt()))
        };
        let dtypes = self.dtypes.iter().chain([&wanted.dtype]);
        let floats = dtypes.filter(|dtype| dtype.kind() >= Kind::Float);
        let steps = floats.filter_map(within_steps).fold(0.0, f64::max);
        tolerance.atol * wanted.count().sqrt() + tolerance.rtol * length + steps
    }

    /// The groups whose samples fit `wanted`, each with its error. Under [`SearchDepth::Nearest`], those with
    /// the least error.
    pub fn search(
        &self,
        wanted: Option<&Probe>,
        criteria: Criteria,
        depth: SearchDepth,
    ) -> Vec<(f64, &Lookalikes)> {
        let position = wanted.map_or(0.0, Probe::position);
        let (length, count) = wanted.map_or((0.0, 0.0), |it| (it.length(), it.count()));
        let mut limit = wanted.map_or(0.0, |it| self.tolerated_distance(it, criteria));
        let middle = self.groups.partition_point(|it| it.position < position);
        let (mut below, mut above) = self.groups.split_at(middle);
        let distance = |group: Option<&Lookalikes>| {
            group.map_or(f64::INFINITY, |group| (group.position - position).abs())
        };
        let mut fitting = Vec::new();
        while let Some(group) = match distance(below.last()) < distance(above.first()) {
            true => below.split_off_last(),
            false => above.split_off_first(),
        } && distance(Some(group)) <= limit + ROUNDING * (limit + length)
        {
            if let Some(error) = group.error(wanted, criteria) {
                fitting.push((error, group));
                if depth == SearchDepth::Nearest {
                    limit = limit.min(error * count.sqrt());
                }
            }
        }
        if depth == SearchDepth::Nearest {
            let least = fitting.iter().map(|it| it.0).fold(f64::INFINITY, f64::min);
            fitting.retain(|it| it.0 <= least);
        }
        fitting
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_finds_what_trying_every_sample_does() {
        let mut rng = fastrand::Rng::with_seed(5);
        let mut sample = || {
            let dtype = [DType::F32, DType::BF16, DType::I16][rng.usize(..3)];
            let choices = [0.0, 1.0, 1.004, 1.1, -3.0, 250.0, 251.0, f64::INFINITY];
            let value = |_| Scalar::Float(choices[rng.usize(..choices.len())]).to_bytes(dtype);
            let (bytes, mut values) = (Vec::from_iter((0..2).flat_map(value)), Buffer::default());
            values.reset(bytes.len());
            values.copy_from_slice(&bytes);
            Probe { dtype, values }
        };
        let pose = |number| Pose {
            is_transposed: false,
            number,
        };
        let shelf = Shelf::new(
            (0..100)
                .map(|number| (pose(number), Some(sample())))
                .collect(),
        );
        for criteria in ["atol=0", "atol=0.2", "rtol=0.01", "ulp=1", "min-cosine=0.9"] {
            let criteria = criteria.parse().unwrap();
            for wanted in std::iter::repeat_with(&mut sample).take(50) {
                let errors = shelf
                    .groups
                    .iter()
                    .filter_map(|it| it.error(Some(&wanted), criteria));
                let found = |depth| shelf.search(Some(&wanted), criteria, depth);
                assert_eq!(found(SearchDepth::All).len(), errors.clone().count());
                assert_eq!(
                    found(SearchDepth::Nearest).first().map(|it| it.0),
                    errors.reduce(f64::min)
                );
            }
        }
    }
}
