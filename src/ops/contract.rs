//! `dot`, `tensordot`, `convolve` and `einsum`. Views turn each into a batch of matrix products.

use super::cast::{widen, wrapped};
use super::formula::Formula;
use super::pad::{Padding, pad};
use super::product::matmul;
use super::promote::promoted_together;
use super::reduce::{Reduction, reduce};
use super::shape::{diagonal, flattened, on_axes};
use super::view::{flip, windows};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::layout::{Dims, check_shape, count, resolve_axes};
use crate::phrases::{counted, counted_axes, listed, quoted};

/// `np.dot`.
pub fn dot(engine: &Engine, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    match (a.rank(), b.rank()) {
        (0, _) | (_, 0) => Formula(engine).mul(a, b),
        (_, 1 | 2) => matmul(a, b),
        _ => tensordot(a, b, [&[-1], &[-2]]),
    }
}

/// `np.tensordot`: sums over these axes of `a` and of `b`, in pairs.
pub fn tensordot(a: &Tensor, b: &Tensor, [of_a, of_b]: [&[i64]; 2]) -> Result<Tensor> {
    let summed = [resolve_axes(of_a, a.rank())?, resolve_axes(of_b, b.rank())?];
    if lengths(a, &summed[0]) != lengths(b, &summed[1]) {
        fail!(
            "axes {} of shape {} do not match axes {} of shape {}",
            listed(of_a),
            listed(a.shape()),
            listed(of_b),
            listed(b.shape())
        );
    }
    contract([a, b], [&[], &[]], [&summed[0], &summed[1]])
}

/// How much of the shorter list must lie over the longer one, in a convolution.
#[derive(Debug, Clone, Copy)]
pub enum Overlap {
    Any,
    Centre,
    Whole,
}

/// `np.convolve`.
pub fn convolve(engine: &Engine, a: &Tensor, b: &Tensor, overlap: Overlap) -> Result<Tensor> {
    if let Some(odd) = [a, b].iter().find(|it| it.rank() > 1 || it.count() == 0) {
        let shape = listed(odd.shape());
        fail!("a list with values is needed, not shape {shape}");
    }
    let (long, short) = if a.count() < b.count() {
        (b, a)
    } else {
        (a, b)
    };
    let len = short.count();
    let widths = match overlap {
        Overlap::Any => [len - 1; 2],
        Overlap::Centre => [len / 2, (len - 1) / 2],
        Overlap::Whole => [0; 2],
    };
    let padded = pad(
        engine,
        "",
        &flattened(long),
        widths,
        0,
        Padding::Constant(None),
    )?;
    matmul(
        &windows(&padded, len, 0, 1)?,
        &flip(&flattened(short), None)?,
    )
}

fn lengths(a: &Tensor, axes: &[usize]) -> Dims {
    axes.iter().map(|&axis| a.shape()[axis]).collect()
}

/// The result has the batch axes, then the free ones of `a`, and then those of `b`.
fn contract([a, b]: [&Tensor; 2], batch: [&[usize]; 2], summed: [&[usize]; 2]) -> Result<Tensor> {
    let free = |side: usize, rank: usize| {
        let is_free = |axis: &usize| !batch[side].contains(axis) && !summed[side].contains(axis);
        Dims::from_iter((0..rank).filter(is_free))
    };
    let matrices = |a: &Tensor, batch: &[usize], rows: &[usize], columns: &[usize]| {
        let matrix = [rows, columns].map(|axes| count(&lengths(a, axes)));
        let arranged = a.permuted(&[batch, rows, columns].concat());
        arranged.reshaped(&[&lengths(a, batch)[..], &matrix].concat())
    };
    let (rows, columns) = (free(0, a.rank()), free(1, b.rank()));
    let left = matrices(a, batch[0], &rows, summed[0]);
    let product = matmul(&left, &matrices(b, batch[1], summed[1], &columns))?;
    let batch_shape = &product.shape()[..batch[0].len()];
    let shape = [batch_shape, &lengths(a, &rows), &lengths(b, &columns)].concat();
    check_shape(&shape)?;
    Ok(product.reshaped(&shape))
}

/// The name of an axis in `einsum`. Those that `...` stands for sort first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subscript {
    /// Counted from the last, which is -1.
    Unnamed(isize),
    Letter(char),
}

/// The subscripts of one term, in which `...` stands for so many axes.
fn subscripts(term: &str, unnamed: usize) -> Result<Vec<Subscript>> {
    let (before, after, unnamed) = match term.split_once("...") {
        Some((before, after)) => (before, after, unnamed as isize),
        None => (term, "", 0),
    };
    if !(before.chars().chain(after.chars())).all(|c| c.is_ascii_alphabetic()) {
        let term = quoted(term.as_bytes());
        fail!("{term} must be letters, with at most one '...'");
    }
    let [before, after] = [before, after].map(|part| part.chars().map(Subscript::Letter));
    let unnamed = (-unnamed..0).map(Subscript::Unnamed);
    Ok(before.chain(unnamed).chain(after).collect())
}

/// A tensor with a different subscript on each axis.
struct Subscripted {
    tensor: Tensor,
    subscripts: Vec<Subscript>,
}

impl Subscripted {
    /// A subscript that stands twice takes the diagonal.
    fn new(term: &str, a: &Tensor) -> Result<Self> {
        let unnamed = a.rank().saturating_sub(subscripts(term, 0)?.len());
        let (mut tensor, mut subscripts) = (a.clone(), subscripts(term, unnamed)?);
        let (term, shape) = (quoted(term.as_bytes()), listed(a.shape()));
        if subscripts.len() != a.rank() {
            let named = counted_axes(subscripts.len());
            fail!("{term} names {named}, but shape {shape} has {}", a.rank());
        }
        let repeat = |subscripts: &[Subscript], second: usize| {
            let first = subscripts[..second]
                .iter()
                .position(|&it| it == subscripts[second]);
            first.map(|first| (first, second))
        };
        while let Some((first, second)) =
            (0..subscripts.len()).find_map(|at| repeat(&subscripts, at))
        {
            if tensor.shape()[first] != tensor.shape()[second] {
                fail!("{term} gives one letter to axes of shape {shape} that differ in length");
            }
            tensor = diagonal(&tensor, 0, [first as i64, second as i64])?;
            subscripts.remove(second);
            let subscript = subscripts.remove(first);
            subscripts.push(subscript);
        }
        Ok(Self { tensor, subscripts })
    }

    /// The axes that have these subscripts, as far as it has them.
    fn axes(&self, subscripts: &[Subscript]) -> Dims {
        let axis = |subscript| self.subscripts.iter().position(|own| own == subscript);
        subscripts.iter().filter_map(axis).collect()
    }

    /// Sums over every axis whose subscript is not among `kept`.
    fn keeping(self, kept: &[Subscript]) -> Result<Self> {
        let (subscripts, dropped): (Vec<_>, _) =
            self.subscripts.iter().partition(|it| kept.contains(it));
        if dropped.is_empty() {
            return Ok(self);
        }
        let axes = Vec::from_iter(self.axes(&dropped).iter().map(|&axis| axis as i64));
        let total = reduce(Reduction::Sum, &self.tensor, Some(&axes), false)?;
        let tensor = wrapped(&total, self.tensor.dtype())?;
        Ok(Self { tensor, subscripts })
    }

    /// The product, summed over every axis whose subscript is not among `kept`.
    fn times(self, engine: &Engine, other: Self, kept: &[Subscript]) -> Result<Self> {
        let a = self.keeping(&[kept, &other.subscripts].concat())?;
        let b = other.keeping(&[kept, &a.subscripts].concat())?;
        let (shared, rows): (Vec<_>, _) = a
            .subscripts
            .iter()
            .partition(|it| b.subscripts.contains(it));
        let columns = Vec::from_iter(
            b.subscripts
                .iter()
                .copied()
                .filter(|it| !shared.contains(it)),
        );
        let (batch, summed): (Vec<_>, _) = shared.iter().partition(|it| kept.contains(it));
        let subscripts = [batch.clone(), rows, columns].concat();
        if summed.is_empty() {
            let spread = |side: &Self| {
                let place = |own| subscripts.iter().position(|subscript| subscript == own);
                let axes = Dims::from_iter(side.subscripts.iter().filter_map(place));
                on_axes(&side.tensor, &axes, subscripts.len())
            };
            let tensor = Formula(engine).mul(spread(&a), spread(&b))?;
            return Ok(Self { tensor, subscripts });
        }
        let summed = [a.axes(&summed), b.axes(&summed)];
        if lengths(&a.tensor, &summed[0]) != lengths(&b.tensor, &summed[1]) {
            let (a, b) = (listed(a.tensor.shape()), listed(b.tensor.shape()));
            fail!("shapes {a} and {b} differ on an axis that is summed over");
        }
        let batch = [&a.axes(&batch)[..], &b.axes(&batch)];
        let tensor = contract([&a.tensor, &b.tensor], batch, [&summed[0], &summed[1]])?;
        Ok(Self { tensor, subscripts })
    }
}

/// `np.einsum`. The operands are multiplied from the left.
pub fn einsum(engine: &Engine, equation: &str, operands: &[Tensor]) -> Result<Tensor> {
    let equation = equation.replace(' ', "");
    let (inputs, output) = match equation.split_once("->") {
        Some((inputs, output)) => (inputs, Some(output)),
        None => (&*equation, None),
    };
    let terms = Vec::from_iter(inputs.split(','));
    if terms.len() != operands.len() {
        let (terms, given) = (counted(terms.len(), "array"), operands.len());
        fail!("the subscripts are for {terms}, not {given}");
    }
    let dtypes = operands.iter().map(Tensor::dtype);
    let dtype = promoted_together(dtypes).unwrap_or(DType::Bool);
    let subscripted = |(term, a)| Subscripted::new(term, &widen(a, dtype));
    let factors = terms.into_iter().zip(operands).map(subscripted);
    let mut factors: Vec<_> = factors.collect::<Result<_>>()?;
    let mut all = Vec::new();
    for subscript in factors.iter().flat_map(|it| &it.subscripts) {
        if let Err(place) = all.binary_search(subscript) {
            all.insert(place, *subscript);
        }
    }
    let unnamed = all.partition_point(|subscript| matches!(subscript, Subscript::Unnamed(_)));
    // Without `->`, the result has the letters that stand once.
    let stays = |subscript: &Subscript| match subscript {
        Subscript::Unnamed(_) => true,
        &Subscript::Letter(letter) => inputs.matches(letter).count() == 1,
    };
    let wanted = match output {
        Some(output) => subscripts(output, unnamed)?,
        None => all.iter().copied().filter(stays).collect(),
    };
    if all
        .iter()
        .filter(|subscript| wanted.contains(subscript))
        .count()
        != wanted.len()
    {
        fail!("each letter after '->' must stand there once, and before it too");
    }
    factors.reverse();
    let mut product = factors.pop().expect("a split gives at least one term");
    while let Some(factor) = factors.pop() {
        let later = factors.iter().flat_map(|it| &it.subscripts);
        let kept = Vec::from_iter(later.chain(&wanted).copied());
        product = product.times(engine, factor, &kept)?;
    }
    let result = product.keeping(&wanted)?;
    Ok(result.tensor.permuted(&result.axes(&wanted)))
}
