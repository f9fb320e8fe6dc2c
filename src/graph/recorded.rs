//! Putting recordings into an expression.

use std::collections::HashMap;
use std::sync::Arc;

use super::op::Op;
use super::recording::Recording;
use super::tensor::{Expr, Tensor};
use crate::layout::Layout;

impl Tensor {
    /// All the elements of the expression that this is a view of.
    pub fn whole_expression(&self) -> Self {
        self.with_layout(Layout::contiguous(&self.expr.shape))
    }

    /// The same values, computed so that the expression of each of `steps` goes into its recording. This
    /// recurses, so the expression must be small.
    pub fn recording(&self, steps: &[(Self, Arc<Recording>)]) -> Self {
        self.rebuilt(steps, &mut HashMap::new())
    }

    fn rebuilt(
        &self,
        steps: &[(Self, Arc<Recording>)],
        done: &mut HashMap<*const Expr, Self>,
    ) -> Self {
        let Expr {
            term,
            dtype,
            shape,
            inputs,
            kept,
            ..
        } = &*self.expr;
        let address = Arc::as_ptr(&self.expr);
        if !done.contains_key(&address) {
            let mut values = self.whole_expression();
            if kept.get().is_none() {
                let new = Vec::from_iter(inputs.iter().map(|input| input.rebuilt(steps, done)));
                if new
                    .iter()
                    .zip(inputs)
                    .any(|(new, old)| !new.is_view_of(old))
                {
                    values = Self::of_term(term.clone(), *dtype, shape, new);
                }
            }
            for (_, recording) in steps.iter().filter(|(step, _)| step.is_view_of(self)) {
                values = Self::new(Op::Record(recording.clone()), *dtype, shape, vec![values]);
            }
            done.insert(address, values);
        }
        done[&address].with_layout(self.layout().clone())
    }
}
