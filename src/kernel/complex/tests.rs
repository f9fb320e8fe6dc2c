use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_4, FRAC_PI_6, PI};

use super::*;

/// A function, an argument and the result.
type Row = (fn(Complex64) -> Complex64, [f64; 2], [f64; 2]);

/// The results are mpmath's, rounded.
#[test]
fn each_component_keeps_its_digits() {
    let table: &[Row] = &[
        (log, [1.0, 1e-10], [5.0000000000000005e-21, 1e-10]),
        (
            log,
            [0.6, 0.8],
            [2.2204460492503132e-17, 0.9272952180016123],
        ),
        (log, [1.5e308, 1.5e308], [709.9482473405542, FRAC_PI_4]),
        (log, [5e-324, 5e-324], [-744.0934983311013, FRAC_PI_4]),
        (log1p, [1e-20, 1e-10], [1.4999999999999998e-20, 1e-10]),
        (
            exp,
            [710.0, 0.8],
            [1.556439142231316e308, 1.6025697525437586e308],
        ),
        (exp, [1400.0, 1e-300], [INFINITY, 1.0286666608519893e308]),
        (exp2, [10.0, 1.0], [787.7006349967074, 654.296346945162]),
        (expm1, [1e-10, 1e-10], [1e-10, 1.0000000001000001e-10]),
        (
            sqrt,
            [1.7e308, 1.7e308],
            [1.4325088230154573e154, 5.933645827121221e153],
        ),
        (
            sqrt,
            [5e-324, 5e-324],
            [2.4421097261308304e-162, 1.0115549693666347e-162],
        ),
        (sqrt, [-1e200, 1e-100], [5e-201, 1e100]),
        (sign, [1.5e308, 1.5e308], [FRAC_1_SQRT_2, FRAC_1_SQRT_2]),
        (sin, [1.0, 2.0], [3.165778513216168, 1.9596010414216058]),
        (
            cos,
            [0.8, 710.5],
            [1.2830671601735164e308, -1.3210954193997678e308],
        ),
        (tan, [1.0, 300.0], [4.819997531428952e-261, 1.0]),
        (
            sinh,
            [-710.5, 0.8],
            [-1.2830671601735164e308, 1.3210954193997678e308],
        ),
        (cosh, [1.0, -2.0], [-0.64214812471552, -1.0686074213827783]),
        (tanh, [0.5, 1.5], [2.1247991277429965, 0.2551492218136517]),
        (arcsin, [0.5, 1e-20], [FRAC_PI_6, 1.1547005383792515e-20]),
        (arcsin, [1e200, -1e200], [FRAC_PI_4, -461.55673936964905]),
        (arccos, [1.0, 1e-20], [1e-10, -1e-10]),
        (arctan, [1e-200, 1.0], [FRAC_PI_4, 230.60508288968455]),
        (arctan, [1e30, 1e30], [FRAC_PI_2, 4.9999999999999995e-31]),
        (arctan, [0.6, 0.8], [FRAC_PI_4, 0.5493061443340549]),
    ];
    for (row, &(function, [re, im], wanted)) in table.iter().enumerate() {
        let got = function(complex(re, im));
        for (got, wanted) in [got.re, got.im].into_iter().zip(wanted) {
            let steps = got.to_bits().abs_diff(wanted.to_bits());
            assert!(steps <= 4, "row {row}: {got:e} for {wanted:e}");
        }
    }
}

/// The results are NumPy's.
#[test]
fn cuts_and_infinities_follow_annex_g() {
    let table: &[Row] = &[
        (sqrt, [-4.0, 0.0], [0.0, 2.0]),
        (sqrt, [-4.0, -0.0], [0.0, -2.0]),
        (sqrt, [-0.0, 0.0], [0.0, 0.0]),
        (sqrt, [-INFINITY, 1.0], [0.0, INFINITY]),
        (sqrt, [INFINITY, NAN], [INFINITY, NAN]),
        (sqrt, [NAN, -INFINITY], [INFINITY, -INFINITY]),
        (log, [-1.0, -0.0], [0.0, -PI]),
        (log, [-0.0, 0.0], [-INFINITY, PI]),
        (log, [-INFINITY, INFINITY], [INFINITY, 2.356194490192345]),
        (log, [NAN, INFINITY], [INFINITY, NAN]),
        (exp, [INFINITY, 0.0], [INFINITY, 0.0]),
        (exp, [-INFINITY, 2.0], [-0.0, 0.0]),
        (exp, [NAN, -0.0], [NAN, -0.0]),
        (exp, [INFINITY, NAN], [INFINITY, NAN]),
        (exp, [1.0, INFINITY], [NAN, NAN]),
        (cosh, [INFINITY, 0.0], [INFINITY, 0.0]),
        (sinh, [-0.0, -0.0], [-0.0, -0.0]),
        (tanh, [INFINITY, 1.0], [1.0, 0.0]),
        (arcsin, [1.0, -0.0], [FRAC_PI_2, -0.0]),
        (arccos, [0.0, NAN], [FRAC_PI_2, NAN]),
        (arccos, [-INFINITY, 1.0], [PI, -INFINITY]),
        (arctan, [0.0, 1.0], [0.0, INFINITY]),
        (arctan, [INFINITY, -1.0], [FRAC_PI_2, -0.0]),
        (sign, [1.0, -INFINITY], [0.0, -1.0]),
    ];
    for (row, &(function, [re, im], wanted)) in table.iter().enumerate() {
        let got = function(complex(re, im));
        assert_eq!(
            format!("{:?}", [got.re, got.im]),
            format!("{wanted:?}"),
            "row {row}"
        );
    }
}

#[test]
fn whole_powers_are_exact() {
    let raised = |z, exponent| power(z, complex(exponent, 0.0));
    assert_eq!(raised(Complex64::I, 2.0), -ONE);
    assert_eq!(raised(complex(1.0, 1.0), -4.0), complex(-0.25, 0.0));
    assert_eq!(raised(Complex64::ZERO, 0.0), ONE);
    assert!(raised(Complex64::ZERO, -1.0).is_nan());
    assert!((raised(complex(-8.0, 0.0), 1.0 / 3.0) - complex(1.0, 3f64.sqrt())).norm() < 1e-15);
}
