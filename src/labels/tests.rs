//! Every rule is held against its operation's values.
//!
//! Each element's value spells the indices at which it began. So after any chain of operations, a
//! coordinate or a geometry that is still there can be checked against the values themselves.

use fastrand::Rng;

use super::coordinate::{listed_indices, listed_numbers};
use super::geometry::{Affine, Frame, Geometry};
use super::join::ArrayJoiner;
use super::{Array, Axis, Coordinate, DatasetName, Labels, Name};
use crate::dtype::{DType, Scalar};
use crate::engine::{Budget, Engine};
use crate::error::Result;
use crate::layout::{Bounds, Dims, SliceItem, count, unravel};
use crate::ops::join::Join;
use crate::ops::pad::Padding;
use crate::ops::split::Cuts;

const NAMES: [&str; 3] = ["x", "y", "z"];

/// The index on the axis of this number at which a value began. Each has one decimal digit.
fn digit(value: f64, axis: usize) -> f64 {
    (value / 10f64.powi(axis as i32)).floor() % 10.0
}

/// An array of these axes of `shape`, whose values spell their indices.
fn spelling(shape: &[usize], axes: &[usize]) -> Array {
    let own = Dims::from_iter(axes.iter().map(|&axis| shape[axis]));
    let value = |flat| {
        let digits = unravel(flat, &own).into_iter().zip(axes);
        // A leading 1 tells every value from the 0 of padding.
        Scalar::Float(
            digits
                .map(|(at, &axis)| at * 10usize.pow(axis as u32))
                .sum::<usize>() as f64
                + 1000.0,
        )
    };
    let values = listed_numbers(DType::F64, (0..count(&own)).map(value)).reshaped(&own);
    Array::new(
        values,
        Labels::of_axes(axes.iter().map(|&axis| NAMES[axis])),
    )
}

/// Each coordinate is named after the axes whose indices it spells.
fn labelled(rng: &mut Rng) -> Array {
    let shape = [0; 3].map(|_| rng.usize(1..5));
    let mut array = spelling(&shape, &[0, 1, 2]).in_dataset(&DatasetName("test".into()));
    let labels = array.labels_mut();
    for (name, axes) in [("x", &[0][..]), ("y", &[1]), ("z", &[2]), ("zx", &[2, 0])] {
        labels.set_coordinate(Coordinate::new(name.into(), spelling(&shape, axes)));
    }
    let step = |axis: usize| {
        (
            NAMES[axis].into(),
            std::array::from_fn(|at| f64::from(at == axis)),
        )
    };
    let map = Affine {
        origin: [0.0; 4],
        steps: (0..3).map(step).collect(),
    };
    labels.geometry = Geometry::of(
        Frame::Scanner {
            codes: [1, 0],
            units: 0,
        },
        vec![map],
    );
    array
}

fn random_step(rng: &mut Rng, engine: &Engine, array: &Array) -> Result<Array> {
    let (rank, shape) = (array.tensor.rank(), array.tensor.shape());
    let axis = rng.usize(..rank);
    let len = shape[axis];
    let indices = listed_indices((0..rng.usize(1..4)).map(|_| rng.usize(..len)));
    match rng.usize(..17) {
        0 => array.sliced_on(
            engine,
            axis,
            SliceItem::Index(rng.i64(..len as i64).max(-(len as i64))),
        ),
        1 => {
            let bounds = Bounds {
                start: Some(rng.i64(0..len as i64)),
                stop: None,
                step: [1, 2, -1, -2][rng.usize(..4)],
            };
            array.sliced_on(engine, axis, SliceItem::Range(bounds))
        }
        2 => {
            let mut order = Dims::from_iter(0..rank);
            rng.shuffle(&mut order);
            array.permuted(engine, &order)
        }
        3 => array.flipped(engine, &[axis]),
        4 => array.squeezed(engine, None),
        5 => array.unsqueezed(engine, &[axis as i64]),
        6 => array.reshaped(engine, &[shape[0] as i64, -1]),
        7 => array.broadcast(
            engine,
            &Dims::from_iter(shape.iter().map(|&len| len.max(2))),
        ),
        8 => array.tiled(engine, &[2]),
        9 => array.repeated(engine, 2, axis),
        10 => array.gathered(engine, &indices, axis),
        11 => array.without(engine, &indices, axis),
        12 => array.rolled(engine, axis, rng.i64(-3..3), true),
        13 => array.padded(
            engine,
            "pad",
            [rng.usize(..3), rng.usize(..2)],
            axis,
            Padding::Constant(None),
        ),
        14 => {
            let cuts = if rng.bool() {
                Cuts::Each
            } else {
                Cuts::Parts(len)
            };
            let split = array.split(engine, axis, cuts)?;
            array.part(engine, &split, axis, rng.usize(..len))
        }
        15 => array.gathered(engine, &indices.narrowed(0, 0..1).reshaped(&[]), axis),
        _ => {
            let mut joiner = ArrayJoiner::new(engine, Join::Concat, Axis::Number(axis as i64));
            for part in [array.clone(), array.flipped(engine, &[axis])?] {
                joiner.push(String::new, part, &engine.scoped())?;
            }
            Ok(joiner.finish()?.unwrap())
        }
    }
}

/// Checks every label against the values, and gives how many there were.
fn check(engine: &Engine, array: &Array, seed: u64) -> usize {
    let (labels, values) = (array.labels(), array.tensor.scalars(engine).unwrap());
    let spelled = Vec::from_iter(
        labels
            .coordinates
            .iter()
            .map(|it| it.array.tensor.scalars(engine).unwrap()),
    );
    for (flat, value) in values
        .iter()
        .map(|it| it.real())
        .enumerate()
        .filter(|it| it.1 != 0.0)
    {
        let index = unravel(flat, array.shape());
        let on = |name: &Name| {
            index[labels
                .position(name)
                .expect("a coordinate's axes are its array's")]
        };
        for (coordinate, numbers) in labels.coordinates.iter().zip(&spelled) {
            let axes = coordinate
                .array
                .labels()
                .names()
                .zip(coordinate.array.shape());
            let place = axes.fold(0, |place, (name, len)| place * len + on(name));
            for axis in (0..3).filter(|&axis| coordinate.name.contains(NAMES[axis])) {
                assert_eq!(
                    digit(numbers[place].real(), axis),
                    digit(value, axis),
                    "seed {seed}: {}",
                    coordinate.name
                );
            }
        }
        for Affine { origin, steps } in labels.geometry.iter().map(|it| &it.maps[0]) {
            for axis in 0..3 {
                let along = |(name, step): &(String, [f64; 4])| {
                    labels
                        .position(name)
                        .map_or(0.0, |own| index[own] as f64 * step[axis])
                };
                assert_eq!(
                    origin[axis] + steps.iter().map(along).sum::<f64>(),
                    digit(value, axis),
                    "seed {seed}: geometry"
                );
            }
        }
    }
    labels.coordinates.len() + usize::from(labels.geometry.is_some())
}

#[test]
fn labels_that_are_kept_agree_with_the_values() {
    let engine = Engine::new(Budget::new(1 << 24, 1), std::env::temp_dir(), true);
    let (mut steps, mut kept) = (0, 0);
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let mut array = labelled(&mut rng);
        for _ in 0..4 {
            if array.tensor.rank() == 0 || array.tensor.count() == 0 {
                break;
            }
            array = random_step(&mut rng, &engine, &array)
                .unwrap_or_else(|why| panic!("seed {seed}: {why}"));
            (steps, kept) = (steps + 1, kept + check(&engine, &array, seed));
        }
    }
    assert!(
        kept > 3 * steps,
        "only {kept} labels were kept in {steps} steps"
    );
}
