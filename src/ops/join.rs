//! `concat` and `stack`.
//!
//! There may be a million parts, and an expression for each would outgrow the budget. So a part that
//! continues the view before it is merged into that view, and once the parts that are left over have
//! filled their share, the values of the rest are collected as they come.

use super::cast::widen;
use super::promote::{common_dtype, promoted};
use crate::engine::Engine;
use crate::error::{Result, error, fail};
use crate::exec::{Collector, Value};
use crate::graph::{Op, Tensor};
use crate::layout::{Dims, Layout, check_shape, count, inverse_permutation, resolve_axis};
use crate::phrases::listed;

/// What an expression takes while it is planned and run, roughly.
const EXPRESSION_BYTES: usize = 3 << 10;
/// So many parts are never a burden, however large their expressions.
const FEW_PARTS: usize = 64;
/// A part that adds no more than a few cache lines to each row of the result.
const THIN_BYTES: usize = 256;

/// Whether parts are joined along an axis that they have, or along a new one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Join {
    /// Along an axis that exists.
    Concat,
    /// Along a new axis.
    Stack,
}

/// Joins tensors that arrive one at a time, within the budget however many there are.
pub struct Joiner<'a> {
    engine: &'a Engine,
    how: Join,
    /// As the user gave it.
    axis: i64,
    /// The name and shape of the first part, which the others must agree with.
    first: Option<(String, Dims)>,
    /// All but weak ones have the result's rank.
    parts: Vec<Value>,
    expressions: usize,
    /// How many expressions may be held.
    room: usize,
    /// The latest parts, with the joined axis first, and the shape that they make so far.
    collected: Option<(Collector, Dims)>,
}

impl<'a> Joiner<'a> {
    /// A joiner without parts. `axis` is resolved against the rank of the result, once the first part has
    /// come.
    pub fn new(engine: &'a Engine, how: Join, axis: i64) -> Self {
        Self {
            engine,
            how,
            axis,
            first: None,
            parts: Vec::new(),
            expressions: 0,
            room: engine.budget.working / EXPRESSION_BYTES,
            collected: None,
        }
    }

    /// Adds a part. `opened_by` is the engine with which it was loaded: its inputs are closed or
    /// taken over.
    pub fn push(
        &mut self,
        name: &dyn Fn() -> String,
        part: Value,
        opened_by: &Engine,
    ) -> Result<()> {
        let axis = self.check(name, part.tensor.shape())?;
        if part.weak_kind().is_some() {
            self.end_collecting(axis)?;
            self.parts.push(part);
        } else {
            let part = self.with_joined_axis(&part.tensor, axis);
            if self.is_collecting() || self.is_full(opened_by) {
                self.collect(&part, axis, opened_by)?;
                return opened_by.close_inputs();
            }
            let last = self
                .parts
                .last_mut()
                .filter(|last| last.weak_kind().is_none());
            match last.and_then(|last| Some((continued(&last.tensor, &part, axis)?, last))) {
                Some((both, last)) => last.tensor = both,
                None => {
                    self.expressions = self.expressions.saturating_add(part.expression_size());
                    self.parts.push(part.into());
                }
            }
        }
        self.engine.adopt_inputs(opened_by);
        Ok(())
    }

    /// Whether the values of further parts will be computed as they come.
    pub fn is_collecting(&self) -> bool {
        self.collected.is_some()
    }

    /// Puts every part so far through an element-wise function.
    pub fn convert_parts(&mut self, convert: impl Fn(&Tensor) -> Tensor) -> Result<()> {
        if let Some((_, shape)) = &self.first {
            self.end_collecting(self.resolved_axis(shape.len())?)?;
        }
        for part in &mut self.parts {
            *part = convert(&part.tensor).into();
        }
        Ok(())
    }

    /// Whether there is no room for a part that was loaded with this engine. One that has kept its
    /// values may hold a temporary file open.
    fn is_full(&self, opened_by: &Engine) -> bool {
        let may_have_spilled = opened_by.has_kept_values() && self.engine.budget.held.is_low();
        self.parts.len() >= FEW_PARTS && (self.expressions > self.room || may_have_spilled)
    }

    /// The joined tensor in the parts' common dtype, or `None` if there were no parts.
    pub fn finish(mut self) -> Result<Option<Tensor>> {
        let Some((_, shape)) = &self.first else {
            return Ok(None);
        };
        let axis = self.resolved_axis(shape.len())?;
        self.end_collecting(axis)?;
        let dtype = common_dtype(&self.parts);
        let in_dtype = |part: &Value| match part.weak_kind() {
            Some(_) => Ok(self.with_joined_axis(&promoted(self.engine, part, dtype)?, axis)),
            None => Ok(widen(&part.tensor, dtype)),
        };
        let parts: Vec<_> = self.parts.iter().map(in_dtype).collect::<Result<_>>()?;
        let run = |part: &Tensor| count(&part.shape()[axis..]) * dtype.width();
        if axis == 0 || parts.len() <= FEW_PARTS || parts.iter().any(|it| run(it) > THIN_BYTES) {
            return joined(&parts, axis).map(Some);
        }
        // Thin parts side by side are a transposition of them end to end, which can be tiled.
        let order = to_front(axis, parts[0].rank());
        let parts: Vec<_> = parts.iter().map(|part| part.permuted(&order)).collect();
        Ok(Some(
            joined(&parts, 0)?.permuted(&inverse_permutation(&order)),
        ))
    }

    fn resolved_axis(&self, rank: usize) -> Result<usize> {
        let rank = rank + usize::from(self.how == Join::Stack);
        check_shape(&vec![1; rank])?;
        resolve_axis(self.axis, rank)
    }

    /// Gives the joined axis.
    fn check(&mut self, name: &dyn Fn() -> String, shape: &[usize]) -> Result<usize> {
        let rank = self
            .first
            .get_or_insert_with(|| (name(), shape.into()))
            .1
            .len();
        let joined = self.resolved_axis(rank)?;
        let (first_name, first) = self.first.as_ref().expect("it has just been set");
        let is_free = |axis: usize| self.how == Join::Concat && axis == joined;
        if shape.len() == rank && (0..rank).all(|axis| shape[axis] == first[axis] || is_free(axis))
        {
            return Ok(joined);
        }
        let rule = match self.how {
            Join::Concat => format!("may differ only on axis {joined}"),
            Join::Stack => "must be equal".into(),
        };
        let (own, first) = (listed(shape), listed(first));
        fail!(
            "{} has shape {own} and {first_name} has {first}; shapes {rule}",
            name()
        )
    }

    fn with_joined_axis(&self, part: &Tensor, axis: usize) -> Tensor {
        let mut axes: Vec<_> = part.layout().axes().collect();
        if self.how == Join::Stack {
            axes.insert(axis, (1, 0));
        }
        part.with_layout(Layout::from_axes(part.layout().offset(), axes))
    }

    fn collect(&mut self, part: &Tensor, axis: usize, engine: &Engine) -> Result<()> {
        let part = part.permuted(&to_front(axis, part.rank()));
        if self
            .collected
            .as_ref()
            .is_some_and(|(values, _)| values.dtype() != part.dtype())
        {
            self.end_collecting(axis)?;
        }
        let nothing_yet = || {
            (
                Collector::new(part.dtype()),
                part.narrowed(0, 0..0).shape().into(),
            )
        };
        let (values, shape) = self.collected.get_or_insert_with(nothing_yet);
        shape[0] += part.shape()[0];
        values.push_tensor(engine, part)
    }

    fn end_collecting(&mut self, axis: usize) -> Result<()> {
        if let Some((values, shape)) = self.collected.take() {
            let back = inverse_permutation(&to_front(axis, shape.len()));
            self.parts
                .push(values.finish(self.engine, &shape)?.permuted(&back).into());
        }
        Ok(())
    }
}

/// `np.concatenate` or `np.stack`, of parts that are all at hand.
pub fn join(engine: &Engine, how: Join, parts: Vec<Value>, axis: i64) -> Result<Tensor> {
    let mut joiner = Joiner::new(engine, how, axis);
    // The parts may share a pipe, so none can be collected before the others.
    joiner.room = usize::MAX;
    for (number, part) in parts.into_iter().enumerate() {
        joiner.push(&|| format!("item {number}"), part, &engine.scoped())?;
    }
    let joined = joiner.finish()?;
    joined.ok_or_else(|| error!("there is nothing to join"))
}

/// The order that moves one axis before the others.
pub(super) fn to_front(axis: usize, rank: usize) -> Dims {
    std::iter::once(axis)
        .chain((0..rank).filter(|&other| other != axis))
        .collect()
}

/// One view of both, if the second goes on along `axis` just where the first ends.
fn continued(first: &Tensor, second: &Tensor, axis: usize) -> Option<Tensor> {
    let (earlier, later) = (first.layout(), second.layout());
    if !first.is_view_of(second) || first.count() == 0 || second.count() == 0 {
        return None;
    }
    let (len, distance) = (earlier.shape()[axis], later.offset() - earlier.offset());
    let stride = if len == 1 {
        distance
    } else {
        earlier.strides()[axis]
    };
    let mut axes: Vec<_> = earlier.axes().collect();
    axes[axis] = (len + later.shape()[axis], stride);
    let steps_alike = later
        .axes()
        .zip(&axes)
        .all(|((len, own), &(_, both))| len == 1 || own == both);
    let both = Layout::from_axes(earlier.offset(), axes);
    let is_next = distance == len as isize * stride && check_shape(both.shape()).is_ok();
    (steps_alike && is_next).then(|| first.with_layout(both))
}

/// Concatenates tensors of one dtype whose shapes agree. There must be at least one.
pub(super) fn joined(parts: &[Tensor], axis: usize) -> Result<Tensor> {
    let mut shape = Dims::from_slice(parts[0].shape());
    let lengths = parts.iter().map(|part| part.shape()[axis]);
    shape[axis] = lengths.fold(0, usize::saturating_add);
    check_shape(&shape)?;
    let inputs: Vec<_> = parts
        .iter()
        .filter(|part| part.count() > 0)
        .cloned()
        .collect();
    if let [only] = &inputs[..] {
        return Ok(only.contiguous());
    }
    if axis == 0
        && inputs.len() > FEW_PARTS
        && let Some(one_source) = Tensor::end_to_end(&inputs, &shape)
    {
        return Ok(one_source);
    }
    let ends = inputs.iter().scan(0, |end, part| {
        *end += part.shape()[axis];
        Some(*end)
    });
    let op = Op::Join {
        axis,
        ends: ends.collect(),
    };
    Ok(Tensor::new(op, parts[0].dtype(), &shape, inputs))
}
