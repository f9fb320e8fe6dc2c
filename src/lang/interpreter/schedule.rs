//! When arrays are computed.
//!
//! An expression that is small and has its inputs in memory is computed at once. Any other waits, so
//! that a script without loops is planned as a whole. Loops must not let the graph grow for ever,
//! nor make a plan for each element, so:
//!
//! - a long expression that is carried into a later round of the script is stored there;
//! - once the script is *busy*, after a few rounds, small operands are loaded into memory, and small
//!   results are computed when their round ends, which lets go of the large values behind them.

use super::Interpreter;
use crate::error::Result;
use crate::lang::object::{NdArray, Object};
use crate::layout::Dims;

/// The rounds and calls after which a script is busy.
const IDLE_ROUNDS: u64 = 16;
/// The size of an expression that is stored when a later round reads it.
const LONG_EXPRESSION: usize = 256;
/// The distinct expressions at which a busy script stores their result at once.
const LONGEST_EXPRESSION: usize = 1 << 10;

impl Interpreter<'_> {
    /// Whether the script has made enough rounds and calls for a plan of each small array to cost too
    /// much.
    #[inline]
    pub(super) fn is_busy(&self) -> bool {
        self.rounds.get() > IDLE_ROUNDS
    }

    /// Counts a round of a loop, or a nested call.
    #[inline]
    pub(super) fn tick(&self) {
        self.rounds.set(self.rounds.get() + 1);
        self.clock
            .set(self.clock.get() + u64::from(!self.is_in_library.get()));
    }

    /// Called after each round of a loop.
    #[inline]
    pub(super) fn end_round(&self) -> Result<()> {
        self.tick();
        if self.pending.borrow().is_empty() {
            return Ok(());
        }
        let mut pending = self.pending.take();
        // The latest may be all that holds an earlier one.
        while let Some(array) = pending.pop() {
            if array.is_held() {
                array.load(self.context.engine)?;
            }
        }
        Ok(())
    }

    /// Readies an array that is about to be read.
    #[inline]
    pub(super) fn prepare(&self, operand: &Object) -> Result<()> {
        let engine = self.context.engine;
        let Object::Array(array) = operand else {
            return Ok(());
        };
        let Some((size, bytes)) = array
            .expression()
            .map(|it| (it.expression_size(), it.largest_value()))
        else {
            return Ok(());
        };
        let is_carried = array
            .seen_at()
            .get()
            .is_some_and(|then| then < self.clock.get());
        if is_carried && size > LONG_EXPRESSION {
            array.store(engine)?;
        } else if self.is_busy() && bytes <= engine.small_bytes() {
            array.load(engine)?;
        }
        Ok(())
    }

    /// Decides when the new contents of an array are computed.
    pub(super) fn schedule(&self, array: &NdArray) -> Result<()> {
        let (engine, small) = (self.context.engine, self.context.engine.small_bytes());
        let Some(tensor) = array
            .expression()
            .filter(|_| array.seen_at().get().is_none())
        else {
            return Ok(());
        };
        let (is_at_hand, is_too_long, bytes) = (
            tensor.is_at_hand(small),
            self.is_busy() && tensor.has_more_expressions_than(LONGEST_EXPRESSION),
            tensor.bytes(),
        );
        drop(tensor);
        array.seen_at().set(Some(self.clock.get()));
        match self.is_busy() {
            // Shortcuts for arrays in memory pass over labels such as attributes.
            false if array.has_labels() => {}
            _ if is_at_hand => drop(array.load(engine)?),
            true if is_too_long => array.store(engine)?,
            true if bytes <= small => self.pending.borrow_mut().push(array.clone()),
            _ => {}
        }
        Ok(())
    }

    /// What an operation has made of snapshots, as the script is to see it.
    pub(super) fn settled(&self, result: Object) -> Result<Object> {
        self.settled_in_order(result, None)
    }

    /// As [`Self::settled`], but a new array of as many axes as `order` lies in memory in that order.
    pub(super) fn settled_in_order(
        &self,
        result: Object,
        order: Option<&[usize]>,
    ) -> Result<Object> {
        result.thawed(&mut |object| {
            let array = match (object, order) {
                (Object::Labelled(labelled), _) if !labelled.labels().is_text => {
                    let array = NdArray::of_result(labelled.tensor.clone());
                    array.set_labels(*labelled)?;
                    array
                }
                (Object::Array(array), Some(order)) if order.len() == array.shape().len() => {
                    NdArray::in_order(&array.tensor(), order)
                }
                (Object::Array(array), _) => array,
                (other, _) => return Ok(other),
            };
            self.schedule(&array)?;
            Ok(match array.is_scalar() && !array.has_labels() {
                true if let Some(value) = array.element(0) => Object::Scalar(array.dtype(), value),
                _ => Object::Array(array),
            })
        })
    }
}

/// The order in which NumPy lays out the axes of an element-wise result, unless that is row-major.
/// It decides whether a later `reshape` gives a view.
pub fn order_of_result<'a>(operands: impl Iterator<Item = &'a Object>) -> Option<Dims> {
    let mut layouts = operands.filter_map(|operand| match operand {
        Object::Array(array) if array.shape().iter().filter(|&&len| len > 1).count() > 1 => {
            Some(array.layout())
        }
        _ => None,
    });
    let order = layouts
        .next()
        .filter(|it| it.is_transposing() && !it.strides().contains(&0))?
        .storage_order();
    layouts
        .all(|it| it.storage_order() == order)
        .then_some(order)
}
