//! What the library builds `linalg`, `fft` and `signal` on. It checks the shapes.

use crate::error::Result;
use crate::lang::call::{Call, Function, array, several};
use crate::lang::object::Object;
use crate::ops::cores::{self, Factorisation, SingularVectors, Sweeps, Transform};
use crate::ops::shape::flattened;

const VECTORS: [(&str, SingularVectors); 3] = [
    ("none", SingularVectors::None),
    ("thin", SingularVectors::Thin),
    ("full", SingularVectors::Full),
];
const TRANSFORMS: [(&str, Transform); 4] = [
    ("fft", Transform::Forward),
    ("ifft", Transform::Inverse),
    ("rfft", Transform::RealForward),
    ("irfft", Transform::RealInverse),
];
const SWEEPS: [(&str, Sweeps); 2] = [("forwards", Sweeps::Forwards), ("both", Sweeps::BothWays)];

#[rustfmt::skip]
pub const FUNCTIONS: &[Function] = &[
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

fn factors(call: &Call, factorisation: Factorisation) -> Result<Object> {
    Object::tuple(cores::factorised(
        call.subject,
        factorisation,
        &[call.first()?],
    )?)
}

fn recur(call: &Call) -> Result<Object> {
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
