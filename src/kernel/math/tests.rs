//! Seeded sweeps against the `libm` crate. For `f32` its `f64` results are as good as true; for
//! `f64` they are themselves up to a step or two away, which the bounds there include.

use std::f64::consts::{E, FRAC_PI_2, FRAC_PI_4, LN_2, PI};
use std::fmt::Debug;

use super::*;

const SPECIAL: [f64; 8] = [0.0, 0.5, 1.0, 2.0, 3.0, 1e30, f64::INFINITY, f64::NAN];

fn special_values<T: Real>() -> Vec<T> {
    let least = T::min_positive_value();
    let edges = [T::max_value(), least, least * T::epsilon()];
    SPECIAL
        .map(T::of)
        .into_iter()
        .chain(edges)
        .flat_map(|x| [x, -x])
        .collect()
}

/// Values of every size, and many where some reduction or scaling changes its course.
fn samples<T: Real>(seed: u64) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let overflow = T::MAX_EXPONENT * LN_2;
    let mut values = special_values();
    for _ in 0..4000 {
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        let tiny = (rng.f64() - 0.5) * (-50.0 * rng.f64()).exp2();
        let quarter_turns = (rng.u64(..) >> rng.u32(24..64)) as f64;
        let sizes = [
            rng.f64(),
            7.0 * rng.f64(),
            1.2 * overflow * rng.f64(),
            overflow + 2.0 * rng.f64() - 1.0,
            (T::MAX_EXPONENT * (2.2 * rng.f64() - 1.2)).exp2(),
            tiny,
            1.0 + tiny,
            quarter_turns * FRAC_PI_2,
        ];
        values.extend(sizes.map(|size| T::of(sign * size)));
    }
    values
}

/// How far a result is from the wanted one. Infinities, NaN and the sign of a zero must be right.
fn steps<T: Real>(got: T, wanted: f64) -> f64 {
    let rounded = T::of(wanted);
    if wanted == 0.0 || !rounded.is_finite() || !got.is_finite() {
        let is_same = got == rounded && got.is_sign_negative() == rounded.is_sign_negative();
        return if is_same || (got.is_nan() && wanted.is_nan()) {
            0.0
        } else {
            f64::INFINITY
        };
    }
    let exponent = libm::ilogb(wanted.abs().max(T::min_positive_value().wide()));
    (got.wide() - wanted).abs() / libm::scalbn(T::epsilon().wide(), exponent)
}

fn logistic(x: f64) -> f64 {
    libm::exp(x.min(0.0)) / (1.0 + libm::exp(-x.abs()))
}

fn sweep_functions_of_one<T: Real + Debug>() {
    type Row<T> = (&'static str, fn(T) -> T, fn(f64) -> f64, [f64; 2]);
    // The bounds are for `f32` and for `f64`.
    let table: [Row<T>; 18] = [
        ("exp", exp, libm::exp, [0.51, 1.0]),
        ("exp2", exp2, libm::exp2, [0.51, 1.0]),
        ("log", log, libm::log, [0.51, 1.0]),
        ("log2", log2, libm::log2, [0.51, 1.0]),
        ("log10", log10, libm::log10, [0.51, 1.0]),
        ("log1p", log1p, libm::log1p, [0.51, 1.0]),
        ("expm1", expm1, libm::expm1, [2.0, 2.0]),
        ("sin", sin, libm::sin, [2.0, 2.0]),
        ("cos", cos, libm::cos, [2.0, 2.0]),
        ("tan", tan, libm::tan, [3.0, 3.0]),
        ("arcsin", arcsin, libm::asin, [3.0, 3.0]),
        ("arccos", arccos, libm::acos, [2.0, 2.0]),
        ("arctan", arctan, libm::atan, [2.0, 2.0]),
        ("sinh", sinh, libm::sinh, [3.0, 3.0]),
        ("cosh", cosh, libm::cosh, [2.0, 3.0]),
        ("tanh", tanh, libm::tanh, [3.0, 3.0]),
        ("erf", erf, libm::erf, [2.0, 2.0]),
        ("expit", expit, logistic, [3.0, 4.0]),
    ];
    for (name, function, reference, bounds) in table {
        let takes_angles = ["sin", "cos", "tan"].contains(&name);
        for x in samples::<T>(1)
            .into_iter()
            .filter(|&x| !(takes_angles && is_huge_angle(x)))
        {
            let error = steps(function(x), reference(x.wide()));
            assert!(
                error <= bounds[usize::from(!T::IS_SINGLE)],
                "{name}({x:?}): {error} steps"
            );
        }
    }
}

fn sweep_functions_of_two<T: Real + Debug>() {
    type Row<T> = (&'static str, fn(T, T) -> T, fn(f64, f64) -> f64, f64);
    // The crate's `pow` is hundreds of steps off for a huge power of nearly 1.
    let table: [Row<T>; 3] = [
        ("power", power, f64::powf, 1.0),
        ("arctan2", arctan2, libm::atan2, 2.0),
        ("hypot", hypot, libm::hypot, 1.0),
    ];
    let mut rng = fastrand::Rng::with_seed(2);
    let special = special_values::<T>();
    let mut pairs = Vec::new();
    for &x in &special {
        pairs.extend(special.iter().map(|&y| (x, y)));
    }
    for (x, y) in samples::<T>(3).into_iter().zip(samples::<T>(4)) {
        // The exponent that takes a power anywhere in the range magnifies errors most.
        let reaching = (2.2 * rng.f64() - 1.1) * T::MAX_EXPONENT / x.wide().abs().log2();
        pairs.extend([(x, y), (x, y.round()), (x.abs(), T::of(reaching))]);
    }
    for (name, function, reference, bound) in table {
        for &(x, y) in &pairs {
            let error = steps(function(x, y), reference(x.wide(), y.wide()));
            assert!(error <= bound, "{name}({x:?}, {y:?}): {error} steps");
        }
    }
}

#[test]
fn float32_keeps_its_bounds() {
    sweep_functions_of_one::<f32>();
    sweep_functions_of_two::<f32>();
}

#[test]
fn float64_keeps_its_bounds() {
    sweep_functions_of_one::<f64>();
    sweep_functions_of_two::<f64>();
}

#[test]
fn familiar_values_are_correctly_rounded() {
    fn check<T: Real + Debug>() {
        let of = T::of;
        for (got, wanted) in [
            (exp(of(0.0)), 1.0),
            (exp(of(1.0)), E),
            (log(of(2.0)), LN_2),
            (sin(of(FRAC_PI_2)), 1.0),
            (cos(of(0.0)), 1.0),
            (cos(of(PI)), -1.0),
            (cosh(of(0.0)), 1.0),
            (arcsin(of(1.0)), FRAC_PI_2),
            (arccos(of(-1.0)), PI),
            (arctan(of(1.0)), FRAC_PI_4),
            (expit(of(0.0)), 0.5),
            (hypot(of(3.0), of(4.0)), 5.0),
            (power(of(-3.0), of(15.0)), -14348907.0),
        ] {
            assert_eq!(got, of(wanted));
        }
        for whole in (0..=10).map(f64::from) {
            assert_eq!(log10(power(of(10.0), of(whole))), of(whole));
            assert_eq!(log2(exp2(of(-14.0 * whole))), of(-14.0 * whole));
        }
    }
    check::<f32>();
    check::<f64>();
}
