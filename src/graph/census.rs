//! Who refers to each expression behind some results.
//!
//! Expressions are counted references. One that has more references than the results and their own
//! expressions account for is *held* by someone else, who may read it in a later plan. So sharing
//! between plans is read from the graph, and nobody has to declare it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::op::Op;
use super::tensor::{Expr, Tensor, Term};
use crate::layout::{Region, count};

/// One expression, and how it is used.
pub struct Usage<'a> {
    expr: &'a Arc<Expr>,
    /// The places of its inputs in the census, all of which come before its own.
    pub inputs: SmallVec<[usize; 3]>,
    /// Whether one of the results is a view of the expression.
    pub is_result: bool,
    /// Whether anything but the results and their expressions refers to the expression.
    pub is_held: bool,
    /// Whether the results need most of the expression's elements.
    pub is_covered: bool,
}

/// The expressions behind some results, each after its inputs. The handles that are passed do not
/// count as holding anything. An expression that is already kept stands as one without inputs.
pub fn census<'a>(results: &[&'a Tensor]) -> Vec<Usage<'a>> {
    let (mut usages, mut references) = (Vec::<Usage>::new(), Vec::new());
    let mut places: HashMap<*const Expr, usize> = HashMap::new();
    let inputs_of = |expr: &'a Expr| match expr.kept.get() {
        Some(_) => &[][..],
        None => &expr.inputs[..],
    };
    for result in results {
        let mut path = vec![(&result.expr, inputs_of(&result.expr), 0)];
        while let Some((expr, inputs, next)) = path.pop() {
            if places.contains_key(&Arc::as_ptr(expr)) {
                continue;
            }
            if let Some(input) = inputs.get(next) {
                path.push((expr, inputs, next + 1));
                path.push((&input.expr, inputs_of(&input.expr), 0));
                continue;
            }
            let place_of = |input: &Tensor| places[&Arc::as_ptr(&input.expr)];
            let inputs: SmallVec<_> = inputs.iter().map(place_of).collect();
            inputs.iter().for_each(|&input| references[input] += 1);
            places.insert(Arc::as_ptr(expr), usages.len());
            references.push(0);
            usages.push(Usage {
                expr,
                inputs,
                is_result: false,
                is_held: false,
                is_covered: false,
            });
        }
        let place = places[&Arc::as_ptr(&result.expr)];
        references[place] += 1;
        usages[place].is_result = true;
        usages[place].is_covered |= shows_most(result);
    }
    for place in (0..usages.len()).rev() {
        let expr = usages[place].expr;
        usages[place].is_held = Arc::strong_count(expr) > references[place];
        if !usages[place].is_covered {
            continue;
        }
        let inputs = usages[place].inputs.clone().into_iter().zip(&expr.inputs);
        let picks = usize::from(matches!(&expr.term, Term::Op(op) if op.picks_from_first()));
        for (input, view) in inputs.skip(picks) {
            usages[input].is_covered |= shows_most(view);
        }
    }
    usages
}

/// Whether reading a view computes most of its expression.
fn shows_most(view: &Tensor) -> bool {
    let computed = || {
        view.in_whole_cores()
            .unwrap_or_else(|| view.layout().distinct())
    };
    view.count() > 0 && 2 * computed() > count(&view.expr.shape)
}

impl Tensor {
    /// Whether it takes more than so many distinct expressions to describe the tensor.
    pub fn has_more_expressions_than(&self, most: usize) -> bool {
        self.expression_size() > most && census(&[self]).len() > most
    }
}

impl Usage<'_> {
    /// The size of all the expression's elements.
    pub fn bytes(&self) -> usize {
        count(&self.expr.shape) * self.expr.dtype.width()
    }

    /// Whether a tensor is a view of the expression.
    pub fn is_behind(&self, view: &Tensor) -> bool {
        Arc::ptr_eq(self.expr, &view.expr)
    }

    /// Whether the expression's values have a place where later plans find them.
    pub fn is_kept(&self) -> bool {
        self.expr.kept.get().is_some()
    }

    /// The expression's operation, unless it is kept or element-wise.
    pub fn op(&self) -> Option<&Op> {
        match &self.expr.term {
            Term::Op(op) if !self.is_kept() => Some(op),
            _ => None,
        }
    }

    /// Nanoseconds to compute all elements from those of the inputs, roughly.
    pub fn own_time(&self) -> f64 {
        let Expr { term, inputs, .. } = &**self.expr;
        let (dtype, mut elements) = (self.expr.dtype, count(&self.expr.shape));
        let first_dtype = inputs.first().map_or(dtype, Tensor::dtype);
        let work = match term {
            Term::Identity => 0.0,
            Term::Apply(function) => function.work(first_dtype),
            Term::Op(op) => {
                if !op.whole_axes(self.expr.shape.len()).is_empty()
                    || matches!(op, Op::Keyed { .. })
                {
                    elements = inputs[0].count();
                }
                op.work(first_dtype)
            }
        };
        elements as f64 * work
    }

    /// Nanoseconds to decode every chunk of a chunked source, and 0 for any other expression.
    pub fn decoding_time(&self) -> f64 {
        let Some(Op::Chunks(chunked)) = self.op() else {
            return 0.0;
        };
        let chunks = chunked.touched_by(&Region::whole(&self.expr.shape));
        chunks.count() as f64 * chunked.nanos as f64
    }

    /// Records that a plan reads the expression, and says whether an earlier one has.
    pub fn mark_read(&self) -> bool {
        self.expr.was_read.swap(true, Relaxed)
    }

    /// Has every later lowering use `store(values)`, a flat source, in place of the expression.
    pub fn keep(&self, store: impl FnOnce(Tensor) -> Tensor) {
        self.expr.kept.get_or_init(|| {
            // A twin without a place of its own, or the stored value would be made from itself.
            let Expr { dtype, shape, .. } = &**self.expr;
            let (term, inputs) = (self.expr.term.clone(), self.expr.inputs.clone());
            store(Tensor::of_term(term, *dtype, shape, inputs)).expr
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Access;
    use crate::graph::sample::{add, source};

    #[test]
    fn only_a_reference_from_outside_holds_an_expression() {
        let held = |result: &Tensor| Vec::from_iter(census(&[result]).iter().map(|it| it.is_held));
        let x = source(1, Access::File, &[4, 4]);
        let doubled = add(&x, &x);
        let result = add(&doubled, &x);
        assert_eq!(held(&result), [true, true, false]);
        drop(x);
        assert_eq!(held(&result), [false, true, false]);
        drop(doubled);
        assert_eq!(held(&result), [false, false, false]);
    }
}
