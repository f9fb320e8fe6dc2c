//! What the planner chooses, on both sides of each threshold. Nothing here is run.

use super::*;
use crate::graph::sample::{add, cumsum, flipped, gram, source, sum, transposed};
use crate::graph::{Access, IndexBounds, Op, Tensor};

const MIB: usize = 1 << 20;
const PIPE: Access = Access::Sequential { state: 0 };
const INTO_PIPE: Consumer = Consumer::InOrder {
    block_bytes: MIB,
    spare: 0,
};

fn limits_of(memory: usize) -> Limits {
    Limits {
        threads: 2,
        working: memory / 2,
        held: memory / 8 * 3,
        mapped: memory + memory / 16,
        may_slide: false,
        seed: None,
    }
}

fn plan_within(tensor: &Tensor, sink: &Consumer, memory: usize) -> Plan {
    let found = plan(Graph::of(&[tensor]), sink, limits_of(memory));
    assert!(found.estimate.time.is_finite());
    assert!(
        found.estimate.memory_bytes <= memory,
        "{:?}",
        found.estimate
    );
    found
}

/// The walks over much data, and how many times the input is read and spilled.
fn outline(input: &Tensor, result: &Tensor, sink: &Consumer, memory: usize) -> [usize; 3] {
    let found = plan_within(result, sink, memory);
    let times = |bytes: f64| (bytes / input.bytes() as f64).round() as usize;
    let (read, spilled) = (found.estimate.read_bytes, found.estimate.spill_bytes);
    let is_long = |stage: &&Stage| 4 * stage.domain.count() > input.count();
    let passes = found.stages.iter().filter(is_long).count();
    [passes, times(read), times(spilled as f64)]
}

type Chain = fn(&Tensor) -> Tensor;

#[test]
fn a_reduction_is_fused_while_its_lanes_fit_a_block() {
    let centred: fn(&Tensor, usize) -> Tensor = |x, axis| add(x, &sum(x, axis));
    for (shape, axis, memory, want) in [
        ([8192, 8192], 1, 256, [1, 1, 0]),
        ([8192, 8192], 1, 4, [1, 1, 0]),
        ([1000, 50257], 1, 256, [1, 1, 0]),
        ([4, 16 << 20], 1, 256, [2, 2, 0]),
        ([8192, 8192], 0, 256, [2, 2, 0]),
        ([1 << 20, 60], 0, 4, [2, 2, 0]),
    ] {
        let x = source(1, Access::File, &shape);
        let found = outline(&x, &centred(&x, axis), &Consumer::Positioned, memory * MIB);
        assert_eq!(found, want, "{shape:?} on axis {axis} in {memory} MiB");
    }
}

#[test]
fn a_pipe_spills_only_if_it_is_needed_out_of_order() {
    let cases: [(&str, Chain, Consumer, usize); 9] = [
        ("doubled", |x| add(x, x), INTO_PIPE, 0),
        ("rows centred", |x| add(x, &sum(x, 1)), INTO_PIPE, 0),
        ("columns centred", |x| add(x, &sum(x, 0)), INTO_PIPE, 1),
        ("columns summed", |x| sum(x, 0), INTO_PIPE, 0),
        ("scanned down", |x| cumsum(x, 0), INTO_PIPE, 0),
        ("rows mirrored", |x| flipped(x, 1), INTO_PIPE, 0),
        (
            "upside down, by position",
            |x| flipped(x, 0),
            Consumer::Positioned,
            0,
        ),
        ("upside down, in order", |x| flipped(x, 0), INTO_PIPE, 1),
        ("transposed", transposed, Consumer::Positioned, 1),
    ];
    let x = source(1, PIPE, &[8192, 8192]);
    for (name, chain, sink, spills) in cases {
        let [_, reads, spilled] = outline(&x, &chain(&x), &sink, 64 * MIB);
        assert_eq!([reads, spilled], [1, spills], "{name}");
    }
}

#[test]
fn what_is_kept_stays_in_memory_while_it_fits() {
    for (rows, memory, spills) in [(2048, 256, 0), (2048, 128, 1), (4096, 256, 1)] {
        let x = source(1, PIPE, &[rows, 8192]);
        let found = outline(&x, &transposed(&x), &Consumer::Positioned, memory * MIB);
        assert_eq!(found, [2, 1, spills], "{rows} rows in {memory} MiB");
    }
}

#[test]
fn a_scan_that_is_read_across_starts_from_checkpoints_unless_its_lanes_fit_a_block() {
    for (shape, want) in [([8192, 8192], [1, 1, 0]), ([1 << 20, 1024], [2, 2, 0])] {
        let x = source(1, Access::File, &shape);
        let across = transposed(&cumsum(&x, 0));
        assert_eq!(outline(&x, &across, &Consumer::Positioned, 256 * MIB), want);
    }
}

#[test]
fn a_value_that_is_repeated_is_computed_once() {
    let x = source(1, Access::File, &[4096, 4096]);
    let total = sum(&sum(&x, 1), 0).broadcast(&[20_000, 20_000]).unwrap();
    assert_eq!(outline(&x, &total, &INTO_PIPE, 256 * MIB)[1..], [1, 0]);
}

#[test]
fn only_what_is_needed_is_read_or_kept() {
    let x = source(1, Access::File, &[1 << 20, 1 << 16]);
    let corner = transposed(&cumsum(&x, 0))
        .narrowed(0, 0..10)
        .narrowed(1, 0..100);
    let estimate = plan_within(&corner, &Consumer::Positioned, MIB).estimate;
    assert!(
        estimate.read_bytes <= (10 * 100 * 4 * 2) as f64,
        "{estimate:?}"
    );
}

#[test]
fn a_product_goes_by_tiles_that_every_thread_has_some_of() {
    for side in [1024, 4096] {
        let x = source(1, Access::File, &[side, side]);
        let found = plan_within(&gram(&x), &Consumer::Positioned, 256 * MIB);
        let last = found.stages.last().unwrap();
        assert!(last.blocks().len() >= 4, "{side}: {:?}", last.schedule);
        assert!(last.schedule.piece.iter().all(|&len| len >= side / 4));
    }
}

#[test]
fn a_long_chain_is_cut_into_shallow_stages() {
    let x = source(1, Access::File, &[64, 64]);
    let chain = (0..5000).fold(x, |a, _| flipped(&cumsum(&a, 1), 1));
    let found = plan_within(&chain, &Consumer::Positioned, MIB);
    assert!(found.stages.iter().all(|stage| stage.steps.len() <= 64));
    assert_eq!(found.estimate.spill_bytes, 0);
}

#[test]
fn long_rows_are_gathered_whole_and_short_ones_through_a_mapping() {
    for (row, medium) in [(8192, Medium::File), (16, Medium::Mapped)] {
        let rows = (64 << 20) / row;
        let x = source(1, Access::File, &[rows, row]);
        let list = source(2, Access::File, &[rows, 1]);
        let op = Op::Take {
            axis: 0,
            bounds: IndexBounds::anywhere(rows, rows).into(),
        };
        let gathered = Tensor::new(op, x.dtype(), x.shape(), vec![x.clone(), list]);
        let found = plan_within(&gathered, &Consumer::Positioned, 256 * MIB);
        let last = found.stages.last().unwrap();
        assert_eq!(last.schedule.piece[1], row);
        assert!(
            last.steps
                .iter()
                .any(|it| it.role == StepRole::Read(medium))
        );
    }
}

#[test]
fn a_file_in_huge_pages_is_transposed_in_tall_bands_within_the_budget() {
    let turned = transposed(&source(1, Access::File, &[8192, 8192]));
    let limits = Limits {
        may_slide: true,
        ..limits_of(16 * MIB)
    };
    let found = plan(Graph::of(&[&turned]), &Consumer::Positioned, limits);
    let [stage] = &found.stages[..] else {
        panic!("{:?}", found.stages);
    };
    assert_eq!(stage.steps[0].role, StepRole::Read(Medium::Sliding));
    assert_eq!(stage.schedule.block[..], [192, 8192]);
    assert!(found.estimate.memory_bytes <= 14 * MIB);
}
