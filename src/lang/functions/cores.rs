//! What the library builds `linalg`, `fft` and `signal` on. It checks the shapes.

use crate::error::Result;
use crate::lang::call::{NativeCall, NativeFunction, array, several};
use crate::lang::object::Object;
use crate::ops::cores::{self, Factorisation, FourierTransform, SingularVectors, Sweeps};
use crate::ops::shape::flattened;

const VECTORS: [(&str, SingularVectors); 3] = [
    ("none", SingularVectors::None),
    ("thin", SingularVectors::Thin),
    ("full", SingularVectors::Full),
];
const TRANSFORMS: [(&str, FourierTransform); 4] = [
    ("fft", FourierTransform::Forward),
    ("ifft", FourierTransform::Inverse),
    ("rfft", FourierTransform::RealForward),
    ("irfft", FourierTransform::RealInverse),
];
const SWEEPS: [(&str, Sweeps); 2] = [("forwards", Sweeps::Forwards), ("both", Sweeps::BothWays)];

/// The kernels on whole lanes and matrices. Each computes in double precision.
#[rustfmt::skip]
pub const FUNCTIONS: &[NativeFunction] = &[
    several("_solve(a, b, columns)", |c| Object::tuple(cores::factorised(c.subject, Factorisation::Solve(c.size("columns")?), &[c.first()?, c.array("b")?])?)),
    several("_inverse(a)", |c| factors(c, Factorisation::Inverse)),
    several("_pivots(a)", |c| factors(c, Factorisation::Pivots)),
    several("_cholesky(a)", |c| factors(c, Factorisation::Cholesky)),
    several("_qr(a, columns)", |c| factors(c, Factorisation::Qr(c.size("columns")?))),
    several("_eigh(a, has_vectors)", |c| factors(c, Factorisation::Hermitian { has_vectors: c.flag("has_vectors")? })),
    several("_eig(a, has_vectors)", |c| factors(c, Factorisation::General { has_vectors: c.flag("has_vectors")? })),
    several("_svd(a, vectors)", |c| factors(c, Factorisation::Singular(c.choice("vectors", &VECTORS)?))),
    array("_fourier(a, transform, n)", |c| cores::fourier(&c.first()?, c.choice("transform", &TRANSFORMS)?, c.size("n")?)),
    several("_recur(x, sections, order, states, sweeps)", recur),
];

fn factors(call: &NativeCall, factorisation: Factorisation) -> Result<Object> {
    Object::tuple(cores::factorised(
        call.subject,
        factorisation,
        &[call.first()?],
    )?)
}

fn recur(call: &NativeCall) -> Result<Object> {
    let sections = Object::from(flattened(&call.array("sections")?));
    let coefficients = sections.to_list(call.engine, Object::to_real)?;
    Object::tuple(cores::filtered(
        &call.first()?,
        &coefficients,
        call.size("order")?,
        &call.array("states")?,
        call.choice("sweeps", &SWEEPS)?,
    )?)
}
