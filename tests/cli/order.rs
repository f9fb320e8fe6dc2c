//! Sorting and its relatives against a naive model, under any budget, plan and kind of input.

use std::cmp::Ordering;

use fastrand::Rng;

use crate::model::{Array, DTYPES, with};
use crate::support::Sandbox;

const CASES: u64 = 60;

/// With NaN greatest, and both zeros equal.
fn compare(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
}

fn stable_order(lane: &[f64], descending: bool) -> Vec<usize> {
    let mut order: Vec<usize> = (0..lane.len()).collect();
    order.sort_by(|&a, &b| match descending {
        true => compare(lane[b], lane[a]),
        false => compare(lane[a], lane[b]),
    });
    order
}

/// A random array and one of its axes, and a random way to run commands on it.
struct Case {
    rng: Rng,
    sandbox: Sandbox,
    input: Array,
    axis: usize,
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut shape: Vec<usize> = (0..rng.usize(1..=3)).map(|_| rng.usize(1..5)).collect();
        let axis = rng.usize(..shape.len());
        shape[axis] = rng.choice([1, 2, 3, 16, 17, 100, 301, 1300]).unwrap();
        let dtype = DTYPES[rng.usize(..13)];
        let mut input = Array::random(&mut rng, dtype, &shape);
        // The model's arithmetic is exact only on small numbers.
        input
            .values
            .iter_mut()
            .for_each(|value| *value = value.clamp(-60.0, 60.0));
        let rarity = rng.choice([2, 9, 2000]).unwrap();
        for value in input
            .values
            .iter_mut()
            .filter(|_| dtype.starts_with(['f', 'V']))
        {
            if rng.usize(..rarity) == 0 {
                *value = rng.choice([0.0, -0.0, f64::NAN]).unwrap();
            }
        }
        let sandbox = Sandbox::new();
        sandbox.write("in.npy", input.to_npy(rng.bool(), rng.u8(..4) == 0));
        Self {
            rng,
            sandbox,
            input,
            axis,
        }
    }

    fn len(&self) -> usize {
        self.input.shape[self.axis]
    }

    /// The array in which each lane has become `len` values.
    fn by_lanes(&self, dtype: &'static str, len: usize, of: impl Fn(&[f64]) -> Vec<f64>) -> Array {
        let mut results = std::collections::HashMap::new();
        Array::from_fn(dtype, &with(&self.input.shape, self.axis, len), |index| {
            let result = results.entry(with(index, self.axis, 0)).or_insert_with(|| {
                let value = |at| self.input.at(&with(index, self.axis, at));
                of(&(0..self.len()).map(value).collect::<Vec<_>>())
            });
            result[index[self.axis]]
        })
    }

    /// The values and the indices of some ranks of each lane.
    fn ranks(&self, ranks: std::ops::Range<usize>, descending: bool) -> [Array; 2] {
        let order = |lane: &[f64]| stable_order(lane, descending)[ranks.clone()].to_vec();
        let values = |lane: &[f64]| order(lane).into_iter().map(|at| lane[at]).collect();
        let indices = |lane: &[f64]| order(lane).into_iter().map(|at| at as f64).collect();
        [
            self.by_lanes(self.input.dtype, ranks.len(), values),
            self.by_lanes("i8", ranks.len(), indices),
        ]
    }

    /// Runs the words into `output`, which must then hold exactly these tensors.
    fn expect(&mut self, words: &str, output: &str, wanted: &[(&str, &Array)]) {
        let rng = &mut self.rng;
        let memory = rng.choice(["100", "3000", "40000", "256MiB"]).unwrap();
        let mut line = format!(
            "tensor {words} --memory {memory} --threads {}",
            rng.u8(1..=4)
        );
        if rng.bool() {
            line = format!("TENSOR_PLAN_SEED={} {line}", rng.u32(..));
        }
        if rng.u8(..4) == 0 {
            line = format!("TENSOR_PORTABLE=1 {line}");
        }
        line = match rng.u8(..3) {
            0 => format!("cat in.npy | {line}"),
            _ => format!("{line} < in.npy"),
        };
        line = match rng.bool() && output.ends_with(".npy") {
            true => format!("{line} -o - | cat > {output}"),
            false => format!("{line} -o {output}"),
        };
        self.sandbox.ok(&line);
        let (dtype, shape) = (self.input.dtype, &self.input.shape);
        for (name, array) in wanted {
            self.sandbox.write("want.npy", array.to_npy(false, false));
            let hashes = self.sandbox.ok(&format!("tensor hash {name} want.npy"));
            let hashes: Vec<_> = hashes.lines().map(|line| &line[..64]).collect();
            assert_eq!(
                hashes[0], hashes[1],
                "{name} of {dtype} {shape:?} from: {line}"
            );
        }
    }

    fn gives(&mut self, words: &str, wanted: &Array) {
        self.expect(words, "out.npy", &[("out.npy", wanted)]);
    }
}

#[test]
fn sorts_are_stable() {
    for seed in 0..CASES {
        let mut case = Case::new(seed);
        let (descending, axis, len) = (case.rng.bool(), case.axis, case.len());
        let start = case.rng.usize(..len);
        let ranks = if case.rng.bool() {
            0..len
        } else {
            start..case.rng.usize(start + 1..=len)
        };
        let options = format!(
            "--axis {axis}{}",
            if descending { " --reverse" } else { "" }
        );
        let part = format!(
            "then slice {}{}:{}",
            ":,".repeat(axis),
            ranks.start,
            ranks.end
        );
        let [values, indices] = case.ranks(ranks, descending);
        case.gives(&format!("sort {options} {part}"), &values);
        case.gives(&format!("argsort {options} {part}"), &indices);
    }
}

#[test]
fn the_top_k_are_the_first_of_a_stable_sort() {
    for seed in 1000..1000 + CASES {
        let mut case = Case::new(seed);
        let most = case.rng.choice([5, usize::MAX]).unwrap().min(case.len());
        let (k, largest) = (case.rng.usize(1..=most), case.rng.bool());
        let words = format!(
            "topk {k} --axis {}{}",
            case.axis,
            if largest { "" } else { " --smallest" }
        );
        let [values, indices] = case.ranks(0..k, largest);
        case.expect(
            &words,
            "o.npz",
            &[("o.npz:values", &values), ("o.npz:indices", &indices)],
        );
    }
}

/// Halves of small integers are exact in every float.
fn quantile(lane: &[f64], fraction: f64, skips_nan: bool) -> f64 {
    let mut numbers: Vec<f64> = lane
        .iter()
        .copied()
        .filter(|value| !value.is_nan())
        .collect();
    if numbers.is_empty() || (numbers.len() < lane.len() && !skips_nan) {
        return f64::NAN;
    }
    numbers.sort_by(f64::total_cmp);
    let rank = fraction * (numbers.len() - 1) as f64;
    let (low, high) = (numbers[rank as usize], numbers[rank.ceil() as usize]);
    low + (high - low) * rank.fract() + 0.0
}

#[test]
fn quantiles_lie_between_the_two_nearest_ranks() {
    for seed in 2000..2000 + CASES {
        let mut case = Case::new(seed);
        let (axis, skips_nan) = (case.axis, case.rng.bool());
        let options = format!(
            "--axis {axis} --keepdims{}",
            if skips_nan { " --skip-nan" } else { "" }
        );
        let dtype = if case.input.is_whole() {
            "f8"
        } else {
            case.input.dtype
        };
        let at =
            |fraction| case.by_lanes(dtype, 1, |lane| vec![quantile(lane, fraction, skips_nan)]);
        // bfloat16 would round a quarter of the way.
        let fractions = [1.0, 0.5, if dtype == "V2" { 0.5 } else { 0.25 }, 0.0, 0.5];
        let [median, mut several] = [at(0.5), at(0.5)];
        several.values = fractions
            .into_iter()
            .flat_map(|fraction| at(fraction).values)
            .collect();
        several.shape.insert(0, fractions.len());
        case.gives(&format!("median {options}"), &median);
        case.gives(&format!("quantile '{fractions:?}' {options}"), &several);
    }
}

#[test]
fn unique_keeps_the_first_of_equal_values() {
    for seed in 3000..3000 + CASES {
        let mut case = Case::new(seed);
        let mut distinct = case.input.clone();
        distinct.values.sort_by(|&a, &b| compare(a, b));
        distinct.values.dedup_by(|a, b| compare(*a, *b).is_eq());
        distinct.shape = vec![distinct.values.len()];
        case.gives("unique", &distinct);
    }
}

/// A list of `int64`, or of `float64`.
fn list(dtype: &'static str, values: Vec<f64>) -> Array {
    Array {
        dtype,
        shape: vec![values.len()],
        values,
    }
}

#[test]
fn searches_and_counts_agree_with_looking_at_every_value() {
    for seed in 4000..4000 + CASES / 2 {
        let mut case = Case::new(seed);
        let values = case.input.values.clone();
        let mut sorted = values.clone();
        sorted.sort_by(|&a, &b| compare(a, b));

        let sides = [("left", Ordering::Less), ("right", Ordering::Equal)];
        let (side, most) = case.rng.choice(sides).unwrap();
        let place = |&value: &f64| sorted.partition_point(|&it| compare(it, value) <= most) as f64;
        let words = format!("eval 'searchsorted(sort(x, None), x.ravel(), \"{side}\")'");
        case.gives(&words, &list("i8", values.iter().map(place).collect()));

        let counts = sorted
            .chunk_by(|a, b| a == b)
            .map(|group| group.len() as f64);
        case.gives("eval 'unique_counts(x)[1]'", &list("i8", counts.collect()));

        let mut totals = vec![0.0; 10];
        for value in values.iter().filter(|value| value.abs() <= 40.0) {
            totals[(((value + 40.0) / 8.0) as usize).min(9)] += 1.0;
        }
        case.gives(
            "eval 'histogram(x, range=(-40, 40))[0]'",
            &list("i8", totals),
        );

        // Thirds are rounded, so their sum shows the order in which they were added.
        let mut sums = vec![0.0; 5];
        for (at, value) in values.iter().enumerate() {
            let bin = if value.is_nan() {
                0
            } else {
                7 * value.abs() as usize
            };
            sums.resize(sums.len().max(bin + 1), 0.0);
            sums[bin] += at as f64 / 3.0;
        }
        let bins = "7 * abs(nan_to_num(x.astype(float64))).astype(int32).ravel()";
        case.gives(
            &format!("eval 'bincount({bins}, arange(x.size) / 3, 5)'"),
            &list("f8", sums),
        );
    }
}

#[test]
fn a_long_lane_spills_only_what_is_wanted_of_it() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 600000 --dtype f32 -o a.npy");
    let spilled = |words: &str| {
        let plan = sandbox.ok(&format!("tensor {words} --memory 4MiB --explain --json"));
        serde_json::from_str::<serde_json::Value>(&plan).unwrap()["spill_bytes"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(spilled("sort a.npy --reverse then slice :9"), 0);
    assert_eq!(spilled("median a.npy --threads 1"), 600_000 * 4);
    assert_eq!(spilled("reshape a.npy 600,1000 then sort"), 0);
}

#[test]
fn small_cases_are_numpys() {
    Sandbox::new().prints(&[
        (
            "tensor sort '[2.0,NaN,0.0,-0.0,1.0]'",
            r#"[0.0, -0.0, 1.0, 2.0, "NaN"]"#,
        ),
        (
            "tensor argsort '[1.0,NaN,1.0,3.0]' --reverse",
            "[1, 3, 0, 2]",
        ),
        ("tensor zeros 0,3 then sort --axis 0 then shape", "0,3"),
        ("tensor zeros 2,0 then unique then shape", "0"),
        ("tensor zeros 2,0 then median --axis 1", r#"["NaN", "NaN"]"#),
        ("tensor full [] 7 then median", "7.0"),
        (
            "tensor arange 24 then reshape 2,3,4 then median --axis 2,0",
            "[7.5, 11.5, 15.5]",
        ),
        ("tensor median '[1e308,1.5e308]'", "1.25e+308"),
        (
            "tensor quantile '[9007199254740993,1]' 1",
            "9007199254740993",
        ),
        ("tensor quantile '[1,2,3,4]' 0.3", "1.9"),
        (
            "tensor quantile '[[1,2],[3,5]]' '[[0.5],[1]]' --axis 1",
            "[[[1.5, 4.0]], [[2.0, 5.0]]]",
        ),
        (
            "tensor topk '[4,7]' 0 --to json",
            r#"{"values": [], "indices": []}"#,
        ),
        (
            r#"echo '{"a": [1, 5], "b": [8, 2]}' | tensor topk 1"#,
            r#"{"a.values": [5], "a.indices": [1], "b.values": [8], "b.indices": [0]}"#,
        ),
        (
            "tensor arange 70000 then mul 0 then slice-assign 5:8 -128,127,-3 then cast int8 \
             then unique then cast i64",
            "[-128, -3, 0, 127]",
        ),
    ]);
}

#[test]
fn what_has_no_order_is_refused() {
    Sandbox::new().refuses_each(&[
        (
            "tensor ones 3 --dtype c64 then sort",
            "complex64 values have no order",
        ),
        (
            "tensor ones 3 --dtype c64 then median",
            "complex64 values have no order",
        ),
        (
            "tensor ones 0 --dtype c64 then unique",
            "complex64 values have no order",
        ),
        ("tensor ones [] then argsort", "a single value has no axis"),
        ("tensor sort '[1,2]' --axis 1", "out of range"),
        (
            "tensor topk '[1,2]' 3",
            "cannot take 3 values from axis 0 of length 2",
        ),
        (
            "tensor quantile '[1,2]' 50",
            "a quantile must be from 0 to 1, not 50",
        ),
        ("tensor quantile '[1,2]' nan", "not nan"),
        (
            "tensor eval 'percentile([1, 2], 101)'",
            "from 0 to 100, not 101",
        ),
        ("tensor eval 'searchsorted([[1]], 1)'", "must have one axis"),
        ("tensor eval 'bincount([1, -2])'", "one is -2"),
        ("tensor eval 'bincount([0.5])'", "must be integers"),
        (
            "tensor eval 'bincount([1], [1, 2])'",
            "the weights have shape [2]",
        ),
        ("tensor eval 'bincount([10 ** 17])'", "temporary file"),
        ("tensor eval 'histogram([1], 0)'", "at least one bin"),
        ("tensor eval 'histogram([1, nan])'", "have a finite width"),
        ("tensor eval 'histogram([1], [2, 1])'", "must ascend"),
        (
            "tensor eval 'histogram([1, 1 + 1e-15], 99)'",
            "cannot tell 99 bins apart",
        ),
    ]);
}
