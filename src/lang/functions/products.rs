//! Sums of products.

use super::shape::diagonal;
use crate::dtype::Kind;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::lang::call::{NativeCall, NativeFunction, array, view};
use crate::lang::object::Object;
use crate::ops::contract::{Overlap, convolve, dot, einsum, tensordot};
use crate::ops::elementwise::{Unary, unary};
use crate::ops::product::matmul;
use crate::ops::reduce::{Reduction, reduce};
use crate::ops::shape::flattened;
use crate::ops::statistics::{correlation, covariance};
use crate::ops::view::transpose;

/// The products, contractions and covariances.
#[rustfmt::skip]
pub const FUNCTIONS: &[NativeFunction] = &[
    array("matmul(x1, x2)", |c| matmul(&c.first()?, &c.array("x2")?)),
    array("dot(a, b)", |c| dot(c.engine, &c.first()?, &c.array("b")?)).method(),
    array("vdot(a, b)", vdot),
    array("_inner(a, b)", |c| tensordot(&c.first()?, &c.array("b")?, [&[-1], &[-1]])),
    array("outer(a, b)", outer),
    array("tensordot(a, b, axes=2)", contracted),
    array("_einsum(subscripts, *operands, optimize=False)", summed),
    view("_einsum_of(a, subscripts)", |c| einsum(c.engine, c.text("subscripts")?, &[c.first()?])),
    array("trace(a, offset=0, axis1=0, axis2=1)", |c| reduce(Reduction::Sum, &diagonal(c)?, Some(&[-1]), false)).method(),
    array("_convolve(a, v, mode)", convolution),
    array("cov(m, y=None, rowvar=True, bias=False, ddof=None)", cov),
    array("corrcoef(x, y=None, rowvar=True)", |c| correlation(c.engine, &variables(c)?)),
];

fn vdot(call: &NativeCall) -> Result<Tensor> {
    let a = flattened(&call.first()?);
    let conjugate = match a.dtype().kind() {
        Kind::Complex => unary(Unary::Conj, &a)?,
        _ => a,
    };
    matmul(&conjugate, &flattened(&call.array("b")?))
}

fn convolution(call: &NativeCall) -> Result<Tensor> {
    let modes = [
        ("full", Overlap::Any),
        ("same", Overlap::Centre),
        ("valid", Overlap::Whole),
    ];
    let overlap = call.choice("mode", &modes)?;
    convolve(call.engine, &call.first()?, &call.array("v")?, overlap)
}

fn outer(call: &NativeCall) -> Result<Tensor> {
    let (a, b) = (call.first()?, call.array("b")?);
    call.math.mul(a.reshaped(&[a.count(), 1]), flattened(&b))
}

fn contracted(call: &NativeCall) -> Result<Tensor> {
    let (a, b) = (call.first()?, call.array("b")?);
    let list = |axes: &Object| axes.to_list(call.engine, Object::to_integer);
    let (of_a, of_b) = match call.object("axes").as_sequence() {
        Some([of_a, of_b]) => (list(of_a)?, list(of_b)?),
        Some(_) => fail!("axes must be a number, or a list of axes for each of the two arrays"),
        // One too many is enough for the error.
        None => {
            let count = call.size("axes")?.min(a.rank() + 1) as i64;
            ((-count..0).collect(), (0..count).collect())
        }
    };
    tensordot(&a, &b, [&of_a, &of_b])
}

fn summed(call: &NativeCall) -> Result<Tensor> {
    let subscripts = call.object("subscripts").to_text()?;
    let operands = match call.object("operands").as_sequence() {
        Some(operands) if subscripts.contains(',') => operands,
        _ => std::slice::from_ref(call.object("operands")),
    };
    let operands = operands.iter().map(|it| it.to_array(call.engine));
    let operands: Vec<_> = operands.collect::<Result<_>>()?;
    einsum(call.engine, subscripts, &operands)
}

/// A row of observations for each variable of the first two arguments.
fn variables(call: &NativeCall) -> Result<Vec<Tensor>> {
    let given = [Some(call.first()?), call.optional("y", Object::to_array)?];
    let has_rows = call.flag("rowvar")?;
    let as_rows = |a: Tensor| match a.rank() {
        0 | 1 => Ok(a.reshaped(&[1, a.count()])),
        2 if has_rows => Ok(a),
        2 => Ok(transpose(&a)),
        rank => fail!("the observations must have one or two axes, not {rank}"),
    };
    given.into_iter().flatten().map(as_rows).collect()
}

fn cov(call: &NativeCall) -> Result<Tensor> {
    let usual = if call.flag("bias")? { 0.0 } else { 1.0 };
    let ddof = call.optional("ddof", Object::to_real)?.unwrap_or(usual);
    covariance(call.engine, &variables(call)?, ddof)
}
