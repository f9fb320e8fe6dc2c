//! Plans against what happens when they run.

use std::io::Cursor;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;

use super::DeclaredChunks;
use super::binding::BoundStage;
use super::planning::limits;
use super::run::run;
use super::stages;
use super::together::joined_bytes;
use crate::dtype::{ByteOrder, DType};
use crate::engine::{Budget, Engine};
use crate::error::Result;
use crate::graph::{Graph, IndexBounds, Op, Tensor, sample};
use crate::kernel::keyed::GroupStatistic;
use crate::kernel::reduction::Reduction;
use crate::layout::{Dims, Layout, Region, Tiles, count};
use crate::os::Buffer;
use crate::plan::{self, Consumer, Estimate, Limits};
use crate::storage::{Chunk, Declared, Leftover, ReadChunk, Scratch, Storage, Unread};

const SHAPES: [[usize; 2]; 6] = [
    [61, 67],
    [3, 2050],
    [1025, 5],
    [90, 300],
    [1, 9000],
    [257, 33],
];

fn engine(memory: usize, threads: usize) -> Engine {
    Engine::new(Budget::new(memory, threads), std::env::temp_dir(), true)
}

/// Values whose sums show the order in which they were added.
fn matrix(engine: &Engine, shape: &[usize], is_piped: bool) -> Tensor {
    let (mut rng, layout) = (Rng::with_seed(1), Layout::contiguous(shape));
    let values = (0..layout.count()).map(|_| rng.f32() - 0.5);
    let bytes: Vec<u8> = values.flat_map(f32::to_le_bytes).collect();
    if is_piped {
        let declared = Declared {
            name: "x".into(),
            dtype: DType::F32,
            order: ByteOrder::Little,
            layout,
            leftover: Leftover::Error,
        };
        return Tensor::streamed(engine, declared, Box::new(Cursor::new(bytes)), Unread::Skip);
    }
    let file = Scratch::on_disk(engine, bytes.len()).unwrap();
    file.write_at(&bytes, 0).unwrap();
    Tensor::dense(DType::F32, shape, file.into_storage(engine).unwrap())
}

/// Each element is its own row-major position.
struct Positions {
    shape: Dims,
    chunk: Dims,
    decodes: Arc<AtomicUsize>,
}

impl ReadChunk for Positions {
    fn read(&self, index: &[usize], out: &mut Buffer, _: &mut Buffer) -> Result<Chunk> {
        self.decodes.fetch_add(1, Relaxed);
        let corner = index.iter().zip(&self.chunk).map(|(at, side)| at * side);
        let chunk = Region {
            start: corner.collect(),
            shape: self.chunk.clone(),
        };
        let positions = Layout::contiguous(&self.shape).region(&chunk).offsets();
        out.assign(bytemuck::cast_slice(&Vec::from_iter(
            positions.map(|at| at as f32),
        )));
        Ok(Chunk::Elements)
    }
}

/// With the count of the chunks that have been decoded.
fn chunked(shape: &[usize], chunk: &[usize]) -> (Tensor, Arc<AtomicUsize>) {
    let declared = DeclaredChunks {
        name: "x",
        dtype: DType::F32,
        order: ByteOrder::Little,
        shape,
        chunk,
        work: 2.0,
    };
    let decodes = Arc::new(AtomicUsize::new(0));
    let positions = Positions {
        shape: shape.into(),
        chunk: chunk.into(),
        decodes: decodes.clone(),
    };
    (Tensor::chunked(declared, positions).unwrap(), decodes)
}

/// The bytes of the result, what the plan expected, and the bytes that were read and spilled.
fn outcome(engine: &Engine, a: &Tensor, seed: Option<u64>) -> (Vec<u8>, Estimate, [usize; 2]) {
    let mut result = Scratch::on_disk(engine, a.bytes()).unwrap();
    engine.counted().iter().for_each(|it| it.store(0, Relaxed));
    let limits = Limits {
        seed,
        ..limits(engine)
    };
    let plan = plan::plan(Graph::of(&[a]), &Consumer::Positioned, limits);
    let dense = Layout::contiguous(a.shape());
    let store = &mut |bound: &BoundStage| stages::fill_scratch(bound, &mut result, &dense);
    run(engine, &plan, store).unwrap();
    let mut bytes = vec![0; a.bytes()];
    result.read_at(&mut bytes, 0).unwrap();
    let counted = engine.counted().each_ref().map(|it| it.load(Relaxed));
    (bytes, plan.estimate, counted)
}

#[test]
fn every_legal_plan_gives_the_same_bits() {
    for case in 0..72 {
        let shape = SHAPES[case as usize % SHAPES.len()];
        let result = |engine: Engine, is_piped: bool, seed: Option<u64>| {
            let input = matrix(&engine, &shape, is_piped);
            let mut expression = sample::random(&mut Rng::with_seed(case), &input);
            if case % 5 < 2 && expression.shape().iter().all(|&len| len > 2) {
                expression = sample::stencil(&expression);
            }
            outcome(&engine, &expression, seed).0
        };
        let want = result(engine(256 << 20, 1), false, None);
        for seed in 0..4 {
            let mut rng = Rng::with_seed(case * 100 + seed);
            let memory = [100 << 10, 200 << 10, 1 << 20, 256 << 20][rng.usize(..4)];
            let got = result(engine(memory, rng.usize(1..4)), rng.bool(), Some(seed));
            assert!(got == want, "case {case} under seed {seed}");
        }
    }
}

#[test]
fn predicted_bytes_agree_with_counted_ones() {
    let (mut cases, mut close) = (0, 0);
    for case in 0..150 {
        let engine = engine([200 << 10, 1 << 20, 256 << 20][case % 3], 2);
        let input = matrix(&engine, &SHAPES[case / 3 % SHAPES.len()], false);
        let expression = sample::random(&mut Rng::with_seed(case as u64), &input);
        let (_, estimate, [read, spilled]) = outcome(&engine, &expression, None);
        assert_eq!(estimate.spill_bytes, spilled, "case {case}");
        // Reads are worked out from one typical piece, so edges and gathers blur them.
        let ratio = read as f64 / estimate.read_bytes;
        assert!(
            (0.5..3.0).contains(&ratio),
            "case {case}: {read} against {estimate:?}"
        );
        cases += 1;
        close += usize::from((0.95..1.05).contains(&ratio));
    }
    assert!(
        close >= cases * 9 / 10,
        "{close} of {cases} within a twentieth"
    );
}

#[test]
fn chunks_give_the_bits_of_their_elements_under_every_legal_plan() {
    for case in 0..60 {
        let (mut rng, shape) = (Rng::with_seed(case), SHAPES[case as usize % SHAPES.len()]);
        let values = Vec::from_iter((0..shape[0] * shape[1]).map(|at| at as f32));
        let dense = Tensor::dense(
            DType::F32,
            &shape,
            Storage::small(bytemuck::cast_slice(&values).into()),
        );
        let of = |input: &Tensor| sample::random(&mut Rng::with_seed(case), input);
        let want = outcome(&engine(256 << 20, 1), &of(&dense), None).0;
        let (input, _) = chunked(&shape, &shape.map(|len| rng.usize(len / 9 + 1..len + 2)));
        for seed in [None, Some(case)] {
            let engine = engine([200 << 10, 256 << 20][rng.usize(..2)], rng.usize(1..4));
            assert!(
                outcome(&engine, &of(&input), seed).0 == want,
                "case {case} under {seed:?}"
            );
        }
    }
}

#[test]
fn a_set_of_results_has_the_bits_of_each_alone() {
    for case in 0..48 {
        // The last two have lanes of several segments.
        let shape = match case % 8 {
            6 => [70, 4100],
            7 => [1, 270_000],
            other => SHAPES[other as usize],
        };
        let results = |input: &Tensor| {
            let mut rng = Rng::with_seed(case);
            Vec::from_iter((0..rng.usize(2..5)).map(|_| sample::random_fold(&mut rng, input)))
        };
        let mut rng = Rng::with_seed(case + 1000);
        let chunk = shape.map(|len| rng.usize(len / 9 + 1..len + 2));
        let input = |engine: &Engine, is_piped: bool| match case % 3 {
            0 => chunked(&shape, &chunk).0,
            _ => matrix(engine, &shape, is_piped),
        };
        let roomy = engine(256 << 20, 1);
        let alone = results(&input(&roomy, false)).into_iter();
        let want = Vec::from_iter(alone.flat_map(|it| outcome(&roomy, &it, None).0));
        for (seed, is_piped) in [(None, true), (Some(case), rng.bool())] {
            let memory = [200 << 10, 1 << 20, 256 << 20][rng.usize(..3)];
            let engine = engine(memory, rng.usize(1..4));
            let set = joined_bytes(results(&input(&engine, is_piped)).iter());
            assert!(
                outcome(&engine, &set, seed).0 == want,
                "case {case} under {seed:?}"
            );
        }
    }
}

#[test]
fn folds_of_any_axes_share_one_reading_as_predicted() {
    let shape = [600, 1000];
    let results = |x: &Tensor| {
        let months = Vec::from_iter((0..600).map(|day| day / 30 % 12));
        let folds = [
            sample::reduced(&x.reshaped(&[x.count()]), Reduction::Max, 0),
            sample::sum(x, 0),
            sample::sum(x, 1),
            sample::keyed(x, GroupStatistic::Sum, 0, months, 12),
        ];
        joined_bytes(folds.iter())
    };
    let engine = engine(2 << 20, 2);
    for is_piped in [false, true] {
        let x = matrix(&engine, &shape, is_piped);
        let (_, estimate, [read, spilled]) = outcome(&engine, &results(&x), None);
        assert_eq!([estimate.spill_bytes, spilled], [0, 0]);
        assert_eq!(read, if is_piped { 0 } else { x.bytes() });
        assert!((estimate.read_bytes / x.bytes() as f64 - 1.0).abs() < 0.05);
    }
    let (x, decodes) = chunked(&shape, &[20, 250]);
    outcome(&engine, &results(&x), None);
    assert_eq!(decodes.load(Relaxed), 30 * 4);
}

#[test]
fn a_stencil_reads_its_input_about_once_however_often_it_is_applied() {
    let (engine, shape) = (engine(16 << 20, 2), [1000, 500]);
    let x = matrix(&engine, &shape, false);
    let bytes = outcome(&engine, &x, None).0;
    let (mut values, mut result) = (bytemuck::pod_collect_to_vec::<u8, f32>(&bytes), x.clone());
    for _ in 0..2 {
        let [rows, columns] = [0, 1].map(|axis| result.shape()[axis]);
        let inner =
            (1..rows - 1).flat_map(|row| (1..columns - 1).map(move |it| row * columns + it));
        let sum = |at: usize| {
            (values[at - columns] + values[at + columns]) + (values[at - 1] + values[at + 1])
        };
        (values, result) = (inner.map(sum).collect(), sample::stencil(&result));
        let (got, estimate, [read, spilled]) = outcome(&engine, &result, None);
        assert!(got == bytemuck::cast_slice::<f32, u8>(&values));
        assert!(
            read < x.bytes() * 11 / 10 && spilled == 0,
            "{read} and {spilled}"
        );
        assert!((estimate.read_bytes / read as f64 - 1.0).abs() < 0.05);
    }
}

#[test]
fn a_keyed_fold_reads_once_though_its_result_is_beyond_the_budget() {
    let (engine, shape) = (engine(1 << 20, 2), [480, 2000]);
    for groups in [12, 120] {
        let keys = Vec::from_iter((0..480).map(|row| row / 4 % groups as i64));
        let means = |x: &Tensor| sample::keyed(x, GroupStatistic::Mean, 0, keys.clone(), groups);
        let x = matrix(&engine, &shape, false);
        let (_, estimate, [read, _]) = outcome(&engine, &means(&x), None);
        assert_eq!(read, x.bytes());
        assert!((estimate.read_bytes / read as f64 - 1.0).abs() < 0.05);
        let (x, decodes) = chunked(&shape, &[1, 2000]);
        outcome(&engine, &means(&x), None);
        assert_eq!(decodes.load(Relaxed), 480);
    }
}

#[test]
fn each_chunk_is_decoded_about_once_in_a_budget_far_below_the_size() {
    type Chain = fn(&Tensor) -> Tensor;
    let chains: [Chain; 6] = [
        Tensor::clone,
        sample::transposed,
        |x| x.narrowed(0, 5..1000).narrowed(1, 7..1020),
        |x| sample::sum(x, 0),
        |x| sample::sum(x, 1),
        |x| sample::cumsum(x, 0),
    ];
    for chunk in [[64, 64], [4, 1024], [256, 16], [50, 100]] {
        for (number, chain) in chains.iter().enumerate() {
            let (engine, (x, decodes)) = (engine(512 << 10, 1), chunked(&[1024, 1024], &chunk));
            let all = count(&Tiles::grid_of(x.shape(), &chunk));
            let assert_once = |what: &str| {
                let decoded = decodes.swap(0, Relaxed);
                assert!(
                    decoded <= all * 11 / 10,
                    "{what} {number} of {chunk:?}: {decoded} of {all}"
                );
            };
            outcome(&engine, &chain(&x), None);
            assert_once("chain");
            let rechunked =
                chain(&x).write_chunks(&engine, (&[512, 8], &[0; 4]), |(): &mut (), _, _| Ok(()));
            rechunked.unwrap();
            assert_once("rechunked chain");
        }
    }
}

#[test]
fn a_gather_finds_its_picks_in_computed_slabs_that_fit_no_buffer() {
    for case in 0..40 {
        let mut rng = Rng::with_seed(case);
        let [outer, len, inner] = [rng.usize(1..4), rng.usize(300..3000), rng.usize(1..24)];
        let engine = engine(100 << 10, 2);
        let x = matrix(&engine, &[outer, len, inner], false);
        let source = sample::add(&x, &x);
        let picks = Vec::from_iter((0..rng.usize(len / 8..len)).map(|_| rng.usize(..len)));
        let stored = Storage::small(bytemuck::cast_slice(&picks).into());
        let list = Tensor::dense(DType::I64, &[1, picks.len(), 1], stored);
        let op = Op::Take {
            axis: 1,
            bounds: IndexBounds::anywhere(picks.len(), len).into(),
        };
        let values = outcome(&engine, &source, None).0;
        let cell = inner * size_of::<f32>();
        let mut want: Vec<u8> = Vec::new();
        for slab in values.chunks(len * cell) {
            want.extend(picks.iter().flat_map(|at| &slab[at * cell..][..cell]));
        }
        let shape = [outer, picks.len(), inner];
        let gathered = Tensor::new(op, DType::F32, &shape, vec![source, list]);
        for seed in [None, Some(case)] {
            let got = outcome(&engine, &gathered, seed).0;
            assert!(got == want, "case {case} under {seed:?}");
        }
    }
}
