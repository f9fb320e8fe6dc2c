//! What the library builds `linalg`, `fft` and `signal` on. It checks the shapes.

use crate::error::Result;
use crate::lang::call::{Call, Function, array, several};
use crate::lang::object::Object;
use crate::ops::cores::{self, Factorisation};
use crate::ops::shape::flattened;

#[rustfmt::skip]
pub const FUNCTIONS: &[Function] = &[
    several("_solve(a, b, columns)", |c| Object::tuple(cores::factorised(Factorisation::Solve(c.size("columns")?), &[c.first()?, c.array("b")?])?)),
    several("_pivots(a)", |c| factors(c, Factorisation::Pivots)),
    several("_cholesky(a)", |c| factors(c, Factorisation::Cholesky)),
    several("_qr(a, columns)", |c| factors(c, Factorisation::Qr(c.size("columns")?))),
    several("_eigh(a, has_vectors)", |c| factors(c, Factorisation::Hermitian { has_vectors: c.flag("has_vectors")? })),
    several("_eig(a)", |c| factors(c, Factorisation::General)),
    several("_orthogonal_rows(a)", |c| factors(c, Factorisation::OrthogonalRows)),
    array("_fourier(a)", |c| cores::fourier(&c.first()?)),
    several("_recur(x, sections, order, states)", recur),
];

fn factors(call: &Call, factorisation: Factorisation) -> Result<Object> {
    Object::tuple(cores::factorised(factorisation, &[call.first()?])?)
}

fn recur(call: &Call) -> Result<Object> {
    let sections = Object::from(flattened(&call.array("sections")?));
    let coefficients = sections.to_list(call.engine, Object::to_real)?;
    Object::tuple(cores::filtered(
        &call.first()?,
        &coefficients,
        call.size("order")?,
        &call.array("states")?,
    )?)
}
