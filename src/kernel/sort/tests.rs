//! Every way of sorting against the standard library's stable sort.

use std::cmp::Ordering;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use fastrand::Rng;

use super::keys::Key;
use super::search::{Side, search};
use super::{Direction, Order, select};
use crate::dtype::{DType, Kind, Scalar};

/// On both sides of each size at which the method changes.
const LENGTHS: [usize; 22] = [
    1, 2, 3, 5, 8, 11, 12, 13, 16, 17, 33, 64, 65, 128, 129, 255, 256, 257, 300, 1000, 2049, 5000,
];

fn some_range(rng: &mut Rng, len: usize) -> Range<usize> {
    let start = rng.usize(..len);
    match rng.u8(..4) {
        0 => start..rng.usize(start + 1..=len),
        1 => 0..rng.usize(1..=len.min(4)),
        _ => 0..len,
    }
}

fn check_keys<K: Key>(sort: impl Fn(&mut [K], &[Range<usize>])) {
    let mut rng = Rng::with_seed(1);
    for len in LENGTHS.into_iter().chain(257..420) {
        for pattern in 0..6 {
            let key = |at: usize| match pattern {
                0 => K::wrap(rng.i64(..)),
                1 => K::wrap(rng.i64(0..3)),
                2 => [K::MIN, K::MAX, K::MAX][rng.usize(..3)],
                3 => K::wrap(at as i64),
                4 => K::wrap(-(at as i64)),
                _ => K::wrap(at.min(len - at) as i64),
            };
            let mut keys: Vec<K> = (0..len).map(key).collect();
            let mut want = keys.clone();
            want.sort();
            let first = some_range(&mut rng, len);
            let ranks = Vec::from_iter([first.clone(), first.end.max(len - 1)..len]);
            let ranks = &ranks[..1 + usize::from(first.end < len)];
            sort(&mut keys, ranks);
            let are_right = ranks.iter().all(|it| keys[it.clone()] == want[it.clone()]);
            assert!(are_right, "pattern {pattern}, ranks {ranks:?} of {len}");
            keys.sort();
            assert!(keys == want, "pattern {pattern} of {len} lost a key");
        }
    }
}

fn check_each_instruction_set<K: Key>() {
    check_keys::<K>(|keys, ranks| select::sort_portably(keys, 0, ranks));
    #[cfg(target_arch = "x86_64")]
    {
        use crate::kernel::simd::can_test;
        let (narrow, wide) = (
            super::avx2::Avx2::<K>::detect(),
            super::avx512::Avx512::<K>::detect(),
        );
        if can_test("AVX2", narrow.is_some())
            && let Some(set) = narrow
        {
            check_keys(|keys, ranks| set.sort_lanes(keys, keys.len(), ranks));
        }
        if can_test("AVX-512", wide.is_some())
            && let Some(set) = wide
        {
            check_keys(|keys, ranks| set.sort_lanes(keys, keys.len(), ranks));
        }
    }
}

#[test]
fn every_instruction_set_sorts_the_wanted_ranks() {
    check_each_instruction_set::<i32>();
    check_each_instruction_set::<i64>();
}

/// Any bits at all, or a few values among which are both zeros and several NaNs, or values that
/// differ only in their last bits or their first.
fn some_elements(rng: &mut Rng, dtype: DType, count: usize) -> Vec<u64> {
    let (width, style) = (dtype.width(), rng.u8(..3));
    let few = [0.0, -0.0, 1.0, -1.0, f64::NAN, -f64::NAN, f64::INFINITY];
    let mut words = vec![0u64; (count * width).div_ceil(8)];
    for element in cast_slice_mut::<u64, u8>(&mut words).chunks_exact_mut(width) {
        match style {
            _ if dtype == DType::Bool => element[0] = rng.u8(..2),
            0 => rng.fill(element),
            1 => element.copy_from_slice(&Scalar::Float(few[rng.usize(..7)]).to_bytes(dtype)),
            _ => (element[0], element[width - 1]) = (rng.u8(..), rng.u8(..4) << 6),
        }
    }
    words
}

fn compare(a: Scalar, b: Scalar) -> Ordering {
    a.compare(b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
}

fn real_dtypes() -> impl Iterator<Item = DType> {
    DType::all().filter(|dtype| dtype.kind() != Kind::Complex)
}

#[test]
fn values_and_indices_are_those_of_a_stable_sort() {
    let mut rng = Rng::with_seed(2);
    for (dtype, len) in real_dtypes().flat_map(|dtype| LENGTHS.map(|len| (dtype, len))) {
        for direction in [Direction::Ascending, Direction::Descending] {
            let (width, lanes) = (dtype.width(), rng.usize(1..=(3000 / len).max(2)));
            let (words, ranks) = (
                some_elements(&mut rng, dtype, lanes * len),
                some_range(&mut rng, len),
            );
            let values = &cast_slice::<u64, u8>(&words)[..lanes * len * width];
            let (mut want_values, mut want_indices) = (Vec::<u8>::new(), Vec::new());
            for lane in values.chunks(len * width) {
                let at = |index: usize| Scalar::read(dtype, &lane[index * width..]);
                let mut indices: Vec<usize> = (0..len).collect();
                indices.sort_by(|&a, &b| match direction {
                    Direction::Ascending => compare(at(a), at(b)),
                    Direction::Descending => compare(at(b), at(a)),
                });
                for &index in &indices[ranks.clone()] {
                    want_values.extend(&lane[index * width..][..width]);
                    want_indices.extend(index.to_le_bytes());
                }
            }
            let orders = [Order::Values(direction), Order::Indices(direction)];
            for (order, want) in orders.into_iter().zip([want_values, want_indices]) {
                let room_bytes = order.room(dtype, lanes * len, len);
                let (mut room, mut out) = (vec![0u64; room_bytes], vec![0u64; want.len()]);
                let room = &mut cast_slice_mut(&mut room)[..room_bytes];
                let out = &mut cast_slice_mut(&mut out)[..want.len()];
                order.apply(dtype, (values, len), ranks.clone(), room, out);
                assert!(
                    *out == *want,
                    "{order:?} {ranks:?} of {dtype} [{lanes}, {len}]"
                );
            }
        }
    }
}

#[test]
fn a_search_counts_the_entries_that_a_value_passes() {
    let values: Vec<f32> = (-2..45)
        .map(|at| at as f32 / 2.0)
        .chain([-0.0, f32::NAN])
        .collect();
    for len in 1..40 {
        let list: Vec<f32> = (1..len)
            .map(|at| (at / 2) as f32)
            .chain([f32::NAN])
            .collect();
        for (side, most) in [(Side::Left, Ordering::Less), (Side::Right, Ordering::Equal)] {
            let order = |a: f32, b: f32| compare(Scalar::Float(a.into()), Scalar::Float(b.into()));
            let passed = |&value: &f32| list.iter().filter(|&&it| order(it, value) <= most).count();
            let mut places = vec![0; values.len()];
            search(
                DType::F32,
                cast_slice(&list),
                cast_slice(&values),
                side,
                &mut places,
            );
            assert_eq!(places, values.iter().map(passed).collect::<Vec<_>>());
        }
    }
}
