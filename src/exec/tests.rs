//! Plans against what happens when they run.

use std::io::Cursor;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use super::binding::BoundStage;
use super::planning::limits;
use super::run::run;
use super::stages;
use crate::dtype::{ByteOrder, DType};
use crate::engine::{Budget, Engine};
use crate::graph::{Graph, Tensor, sample};
use crate::layout::Layout;
use crate::plan::{self, Estimate, Limits, Sink};
use crate::storage::{Declared, Leftover, Scratch, Unread};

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

/// The bytes of the result, what the plan expected, and the bytes that were read and spilled.
fn outcome(engine: &Engine, a: &Tensor, seed: Option<u64>) -> (Vec<u8>, Estimate, [usize; 2]) {
    let mut result = Scratch::on_disk(engine, a.bytes()).unwrap();
    engine.counted().iter().for_each(|it| it.store(0, Relaxed));
    let limits = Limits {
        seed,
        ..limits(engine)
    };
    let plan = plan::plan(Graph::of(&[a]), &Sink::Positioned, limits);
    let dense = Layout::contiguous(a.shape());
    let store = |bound: &BoundStage| stages::fill_scratch(bound, &mut result, &dense);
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
            let expression = sample::random(&mut Rng::with_seed(case), &input);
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
