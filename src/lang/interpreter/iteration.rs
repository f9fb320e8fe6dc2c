//! Going through iterables, comprehensions and generators.

use std::sync::Arc;

use super::Interpreter;
use super::access::Subscripts;
use crate::error::{Result, fail};
use crate::lang::binding::{CallArguments, Objects};
use crate::lang::object::{
    Dict, DictPart, Iteration, LocalSlot, Mutable, Object, RunFrame, SuspendedGenerator,
    check_item_count,
};
use crate::lang::syntax::tree::{Code, CodeBody, Comprehension, Container, Expression};

impl Interpreter<'_> {
    /// Evaluates an iterable, and begins a loop over its items.
    pub(super) fn iteration(
        &self,
        frame: &mut RunFrame,
        iterable: &Expression,
    ) -> Result<Iteration> {
        let value = self.evaluate(frame, iterable)?;
        Iteration::over(value).map_err(|error| self.placed(frame, iterable.span, error))
    }

    /// Adds all the items that are left of a loop to `values`.
    pub(super) fn drain(&self, mut iteration: Iteration, values: &mut Objects) -> Result<()> {
        while let Some(item) = self.next(&mut iteration)? {
            values.push(item);
            check_item_count(values.len())?;
        }
        Ok(())
    }

    /// The next item of a loop, or `None` at its end. A generator runs the script's code for it.
    #[inline]
    pub(super) fn next(&self, iteration: &mut Iteration) -> Result<Option<Object>> {
        let Iteration::Range([next, stop, step]) = iteration else {
            return self.next_in_general(iteration);
        };
        if (*stop - *next) * step.signum() <= 0 {
            return Ok(None);
        }
        *next += *step;
        Ok(Some((*next - *step).into()))
    }

    fn next_in_general(&self, iteration: &mut Iteration) -> Result<Option<Object>> {
        let advance = |at: &mut usize| std::mem::replace(at, *at + 1);
        Ok(match iteration {
            Iteration::Done | Iteration::Range(_) => None,
            Iteration::Tuple(items, at) => items.values.get(advance(at)).cloned(),
            Iteration::List(list, at) => list.borrow().get(advance(at)).cloned(),
            Iteration::Listed(values) => values.next(),
            Iteration::Entries(dict, _, left) if dict.borrow().len() != left.end => {
                fail!("the dict has changed its size during the loop; go through list(d) instead")
            }
            Iteration::Entries(dict, part, left) => {
                match (dict.borrow().entry(advance(&mut left.start)), *part) {
                    (None, _) => None,
                    (Some([key, _]), DictPart::Keys) => Some(key.clone()),
                    (Some([_, value]), DictPart::Values) => Some(value.clone()),
                    (Some(entry), DictPart::Items) => Some(Object::tuple(entry.clone())?),
                }
            }
            Iteration::Rows(array, at) if *at < array.shape()[0] => Some(self.item(
                &Object::Array(array.clone()),
                Subscripts::one(advance(at).into()),
            )?),
            Iteration::Rows(..) => None,
            Iteration::Shared(shared) => {
                let Ok(mut inner) = shared.try_borrow_mut() else {
                    fail!("this generator asks itself for a value");
                };
                self.deeper(|| self.next(&mut inner))?
            }
            Iteration::Enumerate(inner, count) => {
                *count += 1;
                self.next(inner)?
                    .map(|item| Object::tuple([(*count - 1).into(), item]))
                    .transpose()?
            }
            Iteration::Zip(parts) if parts.is_empty() => None,
            Iteration::Zip(parts) => {
                let items = parts.iter_mut().map(|part| self.next(part));
                items
                    .collect::<Result<Option<Vec<_>>>>()?
                    .map(Object::tuple)
                    .transpose()?
            }
            Iteration::Generated(step) => {
                let wrapped = self.call(step, CallArguments::default())?;
                let item = wrapped.as_sequence().and_then(|it| it.first().cloned());
                if item.is_none() {
                    *iteration = Iteration::Done;
                }
                item
            }
            Iteration::Generator(generator) => {
                let SuspendedGenerator { code, frame, open } = &mut **generator;
                let CodeBody::Generator(comprehension) = &code.body else {
                    unreachable!("a generator is made from such code");
                };
                self.next_element(frame, comprehension, open)?
            }
        })
    }

    /// The next value of a comprehension, of which `open` has a loop for each clause that is under way.
    fn next_element(
        &self,
        frame: &mut RunFrame,
        comprehension: &Comprehension,
        open: &mut Vec<Iteration>,
    ) -> Result<Option<Object>> {
        'items: while let Some(innermost) = open.last_mut() {
            let Some(item) = self.next(innermost)? else {
                open.pop();
                continue;
            };
            self.end_round()?;
            let clause = &comprehension.clauses[open.len() - 1];
            self.assign(frame, &clause.target, item)?;
            for condition in &clause.conditions {
                if !self.holds(frame, condition)? {
                    continue 'items;
                }
            }
            match comprehension
                .clauses
                .get(open.len())
                .and_then(|it| it.iterable.as_ref())
            {
                Some(iterable) => open.push(self.iteration(frame, iterable)?),
                None => return self.evaluate(frame, &comprehension.element).map(Some),
            }
        }
        Ok(None)
    }

    /// The list, set or dict of a comprehension, whose variables are emptied afterwards.
    pub(super) fn comprehension(
        &self,
        frame: &mut RunFrame,
        container: Container,
        first: &Expression,
        rest: &Comprehension,
    ) -> Result<Object> {
        let (engine, mut open) = (self.context.engine, vec![self.iteration(frame, first)?]);
        let (mut list, mut dict) = (Vec::new(), Dict::default());
        while let Some(element) = self.next_element(frame, rest, &mut open)? {
            match (container, element.as_sequence()) {
                (Container::Dict, Some([key, value])) => {
                    dict.insert(engine, key.clone(), value.clone())?
                }
                (Container::Set, _) => dict.insert(engine, element, Object::None)?,
                _ => list.push(element),
            }
            check_item_count(list.len())?;
        }
        frame.slots[rest.slots.clone()].fill(LocalSlot::Empty);
        Ok(match container {
            Container::List => Object::List(Mutable::shared(list)),
            Container::Set => Object::Set(Mutable::shared(dict)),
            Container::Dict => dict.into(),
        })
    }

    /// The iterator of a generator expression. As in Python, only the first iterable is evaluated now.
    pub(super) fn generator(
        &self,
        frame: &mut RunFrame,
        first: &Expression,
        code: &Arc<Code>,
    ) -> Result<Object> {
        let (open, mut slots) = (
            vec![self.iteration(frame, first)?],
            vec![LocalSlot::Empty; code.slots],
        );
        for &(outer, inner) in &code.captures {
            slots[inner] = frame.slots[outer].capture();
        }
        let frame = RunFrame {
            slots,
            unit: frame.unit.clone(),
        };
        let code = code.clone();
        Ok(Iteration::Generator(Box::new(SuspendedGenerator { code, frame, open })).into())
    }
}
