//! What a command sees while it is applied to one tensor: its operands, and the collection around it.

use super::argument::Operand;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::exec::Value;
use crate::format::{Contents, Entry, Input};
use crate::graph::Tensor;
use crate::labels::{Array, Axis, Effect, Reducing, Scope, combine, note_other_place};
use crate::layout::broadcast_shapes;
use crate::phrases::listed;

/// One application of a command to one tensor.
pub struct Step<'a> {
    pub engine: &'a Engine,
    /// The command and the tensor, for messages that come only once values are computed.
    pub subject: &'a str,
    /// The variables of the dataset, if the tensor is one of them.
    pub scope: &'a Scope,
    /// Every operand of the command, opened.
    pub operands: &'a [(Operand, Input)],
    /// `None` for a tensor that stands alone.
    pub member: Option<MemberOf<'a>>,
}

/// The place of a step's tensor in a collection.
#[derive(Clone, Copy)]
pub struct MemberOf<'a> {
    pub name: &'a str,
    /// How many members the step is applied to.
    pub members: usize,
}

/// What a command does to one tensor.
pub type Apply = dyn Fn(&Step, Array) -> Result<Array> + Send + Sync;

/// Whether a member that cannot be computed on passes through a command, rather than fail it.
pub type PassesThrough = dyn Fn(&Entry) -> bool + Send + Sync;

impl Step<'_> {
    /// The name of the tensor, if it is a member of a collection.
    pub fn member_name(&self) -> Option<&str> {
        self.member.map(|it| it.name)
    }

    /// The operand's array: its member that is named as the step's is, or else its one tensor.
    pub fn operand(&self, operand: &Operand) -> Result<Array> {
        let found = self.operands.iter().find(|(known, _)| known == operand);
        let (_, input) = found.expect("every operand is opened first");
        let array = match (&input.contents, self.member) {
            (Contents::Many(paired), Some(MemberOf { name, members })) => {
                let serves_all = match &paired.variables()[..] {
                    _ if !paired.is_dataset() => paired.members.len().max(members) <= 1,
                    [only] => members == 1 || self.scope.variable(&only.name).is_none(),
                    _ => false,
                };
                match serves_all {
                    true => input.array(self.engine)?,
                    false => paired.member(&input.label(), name)?.array(self.engine)?,
                }
            }
            _ => input.array(self.engine)?,
        };
        Ok(self.scope.with_own_times(array))
    }

    /// Applies an operation along one axis. A variable that lacks the axis passes through.
    pub fn along(
        &self,
        array: &Array,
        axis: &Axis,
        operation: &dyn Fn(usize) -> Result<Array>,
    ) -> Result<Array> {
        self.scope.along(array, axis, operation)
    }

    /// Applies a reduction. A variable that has none of its axes passes through.
    pub fn reduce(&self, reducing: &Reducing, array: &Array) -> Result<Array> {
        reducing.apply(self.engine, self.subject, self.scope, array)
    }

    /// Applies an element-wise operation to arrays that broadcast together.
    pub fn combine(
        &self,
        arrays: &[&Array],
        effect: Effect,
        operation: &dyn Fn(&[Value]) -> Result<Tensor>,
    ) -> Result<Array> {
        self.with_pairing_advice(arrays, combine(self.engine, arrays, effect, operation))
    }

    /// Passes on the result of broadcasting `arrays`. Where one of them has the shape of another's first
    /// axes, as a mask has beside a series of scans, an error says how to pair the two so. If their
    /// last axes happen to fit and the names of the axes show the slip, a note says it. So does one if the
    /// arrays lie in different places.
    pub fn with_pairing_advice(&self, arrays: &[&Array], result: Result<Array>) -> Result<Array> {
        note_other_place(self.engine, arrays);
        let leads = |part: &Array, whole: &Array| {
            (1..whole.shape().len()).contains(&part.shape().len())
                && whole.shape().starts_with(part.shape())
                && !(part.is_matched_by_name() && whole.is_matched_by_name())
        };
        let mut pairs = arrays
            .iter()
            .flat_map(|part| arrays.iter().map(move |whole| (*part, *whole)));
        let Some((part, whole)) = pairs.find(|(part, whole)| leads(part, whole)) else {
            return result;
        };
        let rank = part.shape().len();
        let new_axes = (rank..whole.shape().len()).map(|axis| axis.to_string());
        let advice = format!(
            "to pair {} with the first axes, 'unsqueeze {}' it first",
            listed(part.shape()),
            Vec::from_iter(new_axes).join(",")
        );
        let has_same_name = |axis| {
            let name = part.labels().axis(axis);
            name.is_some() && name == whole.labels().axis(axis)
        };
        match result {
            Err(error) if broadcast_shapes(part.shape(), whole.shape()).is_err() => {
                Err(Error::new(error.kind(), format!("{error}; {advice}")))
            }
            Ok(_) if rank > 1 && (0..rank).all(has_same_name) => {
                let note = format!("images are paired by position, from the last axis; {advice}");
                self.engine.note(note);
                result
            }
            _ => result,
        }
    }
}
