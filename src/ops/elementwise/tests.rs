//! The expected dtypes and values are NumPy's and SciPy's.

use std::sync::Arc;

use super::*;
use crate::dtype::DType::*;
use crate::engine::Budget;
use crate::exec::Untyped;
use crate::ops::generate::arange;

fn engine() -> Engine {
    Engine::new(Budget::new(1 << 20, 1), std::env::temp_dir(), true)
}

fn single(dtype: DType, value: f64) -> Value {
    Tensor::scalar(dtype, Scalar::Float(value)).into()
}

fn python(kind: Kind, value: f64) -> Value {
    let reread = Arc::new(move |_: &Engine, dtype| Ok(single(dtype, value).tensor));
    let untyped = Some(Untyped {
        has_rounded_integers: false,
        kind,
        weak: true,
        reread,
    });
    Value {
        untyped,
        ..single(if kind == Kind::Float { F64 } else { I64 }, value)
    }
}

fn counting(dtype: DType, start: i64, stop: i64) -> Tensor {
    arange([start, stop, 1].map(Scalar::Int), Some(dtype)).unwrap()
}

/// The dtype and the values, or the error.
fn shown(result: Result<Tensor>) -> String {
    let text = result.and_then(|a| {
        let values = a.scalars(&engine())?;
        let words: Vec<_> = values.iter().map(|value| value.text(a.dtype())).collect();
        Ok(format!("{} {}", a.dtype(), words.join(" ")))
    });
    text.unwrap_or_else(|error| error.to_string())
}

#[test]
fn every_function_of_every_dtype_runs_or_is_refused_by_name() {
    use {Binary::*, Unary::*};
    for dtype in DType::all() {
        let a = Value::from(counting(dtype, 0, 2));
        let of_one = [
            Abs, Neg, Sign, Invert, Conj, Real, Imag, Round, Floor, Ceil, Trunc, IsNan, IsInf,
            IsFinite, Sqrt, Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Sin, Cos, Tan, Arcsin,
            Arccos, Arctan, Sinh, Cosh, Tanh, Erf, Expit,
        ];
        let of_two = [
            Add, Sub, Mul, Div, FloorDiv, Mod, Power, Minimum, Maximum, Fmin, Fmax, And, Or, Xor,
            LeftShift, RightShift, Arctan2, Hypot,
        ];
        let results = of_one.map(|op| unary(op, &a.tensor)).into_iter();
        for result in results.chain(of_two.map(|op| binary(&engine(), op, &a, &a))) {
            match result {
                Ok(result) => assert_eq!(result.scalars(&engine()).unwrap().len(), 2),
                Err(error) => assert!(error.to_string().contains(dtype.name()), "{error}"),
            }
        }
    }
}

#[test]
fn functions_of_one_element() {
    use Unary::*;
    for (op, dtype, value, wanted) in [
        (Floor, I8, 3.0, "int8 3"),
        (Floor, F16, -0.5, "float16 -1.0"),
        (Ceil, F32, -0.5, "float32 -0.0"),
        (Sign, F64, -0.0, "float64 0.0"),
        (Sign, I16, -7.0, "int16 -1"),
        (Sign, U8, 200.0, "uint8 1"),
        (Invert, U8, 1.0, "uint8 254"),
        (Invert, Bool, 1.0, "bool false"),
        (Conj, Bool, 1.0, "int8 1"),
        (Imag, I32, 5.0, "int32 0"),
        (Real, C64, 5.0, "float32 5.0"),
        (IsInf, BF16, f64::NEG_INFINITY, "bool true"),
        (Exp2, U8, 10.0, "float16 1024.0"),
        (Log2, I16, 8.0, "float32 3.0"),
        (Expit, F16, 0.0, "float64 0.5"),
        (Erf, F32, 9.0, "float32 1.0"),
        (Sin, F64, 1e22, "float64 -0.8522008497671888"),
    ] {
        assert_eq!(
            shown(unary(op, &single(dtype, value).tensor)),
            wanted,
            "{op:?}"
        );
    }
}

#[test]
fn functions_of_two_elements() {
    use Binary::*;
    let whole = |value| python(Kind::Integer, value);
    for (op, a, b, wanted) in [
        (FloorDiv, single(Bool, 1.0), single(Bool, 1.0), "int8 1"),
        (FloorDiv, single(I8, -128.0), whole(-1.0), "int8 -128"),
        (FloorDiv, single(I64, 7.0), whole(0.0), "int64 0"),
        (
            FloorDiv,
            single(I64, -1e18),
            whole(7.0),
            "int64 -142857142857142858",
        ),
        (Mod, single(I32, 7.0), whole(-3.0), "int32 -2"),
        (Mod, single(F32, -1.0), whole(3.0), "float32 2.0"),
        (Mod, single(F64, 1e300), whole(7.0), "float64 1.0"),
        (LeftShift, single(I8, 1.0), whole(8.0), "int8 0"),
        (LeftShift, single(I64, 1.0), whole(-1.0), "int64 0"),
        (RightShift, single(I16, -5.0), whole(99.0), "int16 -1"),
        (Xor, single(I8, -1.0), single(U8, 1.0), "int16 -2"),
        (Hypot, single(I8, 3.0), single(U8, 4.0), "float16 5.0"),
        (Fmin, single(F32, 2.0), single(F32, f64::NAN), "float32 2.0"),
        (Fmax, single(F32, f64::NAN), single(F32, 2.0), "float32 2.0"),
        (Power, single(Bool, 1.0), whole(2.0), "int8 1"),
        (Power, single(Bool, 1.0), whole(3.0), "int64 1"),
        (Power, single(U8, 3.0), whole(7.0), "uint8 139"),
        (Power, single(F32, 2.0), whole(-3.0), "float32 0.125"),
        (Power, single(F64, f64::NAN), whole(0.0), "float64 1.0"),
        (
            Power,
            single(F64, -0.0),
            python(Kind::Float, 0.5),
            "float64 -0.0",
        ),
        (
            Power,
            single(I8, 4.0),
            python(Kind::Float, 1.5),
            "float64 8.0",
        ),
        (
            Power,
            whole(-2.0),
            counting(I8, 6, 9).into(),
            "int8 64 -128 0",
        ),
    ] {
        assert_eq!(shown(binary(&engine(), op, &a, &b)), wanted, "{op:?}");
    }
}

#[test]
fn an_integer_has_no_negative_powers() {
    for exponent in [python(Kind::Integer, -1.0), counting(I8, -1, 2).into()] {
        let message = shown(binary(
            &engine(),
            Binary::Power,
            &single(I8, 2.0),
            &exponent,
        ));
        assert!(
            message.contains("no negative powers") && message.contains("-1"),
            "{message}"
        );
    }
}

#[test]
fn bytes_are_viewed_in_little_endian_order() {
    assert_eq!(
        shown(reinterpret(&single(F32, 1.0).tensor, U32)),
        "uint32 1065353216"
    );
    assert_eq!(
        shown(reinterpret(&counting(U8, 1, 5), U32)),
        "uint32 67305985"
    );
    assert_eq!(
        shown(reinterpret(&counting(I16, -1, 2), U8)),
        "uint8 255 255 0 0 1 0"
    );
    assert_eq!(
        shown(reinterpret(&counting(C64, 1, 3), F32)),
        "float32 1.0 0.0 2.0 0.0"
    );
    let flags = reinterpret(&counting(U8, 0, 3), Bool).unwrap();
    assert_eq!(shown(reinterpret(&flags, U8)), "uint8 0 1 1");
    assert!(shown(reinterpret(&counting(U8, 0, 3), U16)).contains("multiple of 2"));
    assert!(shown(reinterpret(&single(U8, 1.0).tensor, U16)).contains("no axis"));
    assert_eq!(reinterpret(&counting(U8, 0, 0), F64).unwrap().shape(), [0]);

    let bytes = counting(U8, 0, 96).reshaped(&[32, 3]).permuted(&[1, 0]);
    for dtype in DType::all().filter(|&dtype| dtype != Bool) {
        let viewed = reinterpret(&bytes, dtype).unwrap();
        assert_eq!(viewed.shape(), [3, 32 / dtype.width()]);
        assert_eq!(
            shown(reinterpret(&viewed, U8)),
            shown(Ok(bytes.clone())),
            "{dtype}"
        );
    }
}
