//! Subscripts, for reading and for assigning.

use std::rc::Rc;

use smallvec::smallvec;

use super::Interpreter;
use crate::dtype::Kind;
use crate::error::Result;
use crate::graph::Tensor;
use crate::lang::binding::{CallArguments, Objects};
use crate::lang::catalogue::builtin;
use crate::lang::labelled::{self, LabelledOperation, MaskOrder};
use crate::lang::library::DefinitionMark;
use crate::lang::object::{Dict, DictKind, Iteration, Mutable, NdArray, Object, RunFrame};
use crate::lang::syntax::tree::{Expression, SyntaxTerm};
use crate::lang::{catalogue, python, quick, subscript};
use crate::ops::index;

/// What stands between brackets. No tuple is made for the sake of `a[i, j]`.
#[derive(Clone)]
pub struct Subscripts {
    items: Objects,
    is_tuple: bool,
}

impl Subscripts {
    /// The subscripts of `a[index]`, without a comma.
    #[inline]
    pub fn one(index: Object) -> Self {
        Self {
            items: smallvec![index],
            is_tuple: false,
        }
    }

    #[inline]
    fn into_object(mut self) -> Result<Object> {
        match self.is_tuple {
            true => Object::tuple(self.items),
            false => Ok(self.items.swap_remove(0)),
        }
    }
}

impl Interpreter<'_> {
    /// Evaluates what stands between brackets.
    #[inline]
    pub(super) fn index(&self, frame: &mut RunFrame, index: &Expression) -> Result<Subscripts> {
        match &index.term {
            SyntaxTerm::Tuple(items) => Ok(Subscripts {
                items: self.evaluate_each(frame, items)?,
                is_tuple: true,
            }),
            _ => self.evaluate(frame, index).map(Subscripts::one),
        }
    }

    /// Evaluates `base[index]`. Of an input with a string as its index, only that member is read.
    pub(super) fn subscript(
        &self,
        frame: &mut RunFrame,
        [base, index]: &[Expression; 2],
    ) -> Result<Object> {
        if let SyntaxTerm::Text(member) = &index.term
            && let Some(value) = self.member_of_input(&frame.unit, base, member)?
        {
            return Ok(value);
        }
        let (value, subscripts) = (self.evaluate(frame, base)?, self.index(frame, index)?);
        let Object::Array(array) = &value else {
            return self.item(&value, subscripts).map_err(|error| {
                match (frame.unit.module, &value) {
                    // The library looks up a parameter's choices in a dict.
                    (Some(module), Object::Dict(_)) if catalogue::is_numeric_module(module) => {
                        error.about("this choice is not supported")
                    }
                    _ => error,
                }
            });
        };
        if let [Object::Text(column)] = &subscripts.items[..]
            && let Some(value) = self.member_of_input(&frame.unit, base, column)?
        {
            return Ok(value);
        }
        // Outside of loops and functions, a slice that selects nothing is likely a slip.
        if self.rounds.get() == 0 && self.calls.get() == 0 {
            subscript::note_doubts(self.context.engine, array.shape(), &subscripts.items);
        }
        match (self.item_of_array(value, subscripts)?, &base.term) {
            // What `.flat` gives for a slice is a copy.
            (Object::Array(part), SyntaxTerm::Attribute(_, name)) if &*name.text == "flat" => {
                self.settled(part.tensor().into())
            }
            (item, _) => Ok(item),
        }
    }

    /// `base[subscripts]`.
    #[inline]
    pub(super) fn item(&self, base: &Object, subscripts: Subscripts) -> Result<Object> {
        match base {
            Object::Array(_) => self.item_of_array(base.clone(), subscripts),
            Object::Scalar(..) | Object::Labelled(_) => match base.tensor() {
                Some(tensor) => self.item_of_array(tensor.into(), subscripts),
                None => self
                    .labelled_item(base.clone(), subscripts.into_object()?)
                    .and_then(|it| self.settled(it)),
            },
            &Object::Builtin(function)
                if builtin(function)
                    .source
                    .is_some_and(|it| it.mark == Some(DefinitionMark::Indexed)) =>
            {
                self.call(base, CallArguments::of([subscripts.into_object()?]))
            }
            Object::Dict(dict) if !matches!(dict.borrow().kind, DictKind::Plain) => {
                self.item_or_default(dict, subscripts.into_object()?)
            }
            _ => python::item(self.context.engine, base, &subscripts.into_object()?),
        }
    }

    /// `dict[key]`, for a kind of dict that may have a value for a missing key.
    fn item_or_default(&self, dict: &Rc<Mutable<Dict>>, key: Object) -> Result<Object> {
        let engine = self.context.engine;
        if let Some(value) = dict.borrow().get(engine, &key)? {
            return Ok(value.clone());
        }
        let kind = dict.borrow().kind.clone();
        match kind {
            DictKind::Counter => Ok(0i64.into()),
            DictKind::Defaulting(factory) if !matches!(factory, Object::None) => {
                let value = self.call(&factory, CallArguments::default())?;
                dict.borrow_mut().insert(engine, key, value.clone())?;
                Ok(value)
            }
            _ => python::item(engine, &Object::Dict(dict.clone()), &key),
        }
    }

    /// The items of an array's index, with each scalar computed.
    fn array_subscripts(&self, base: &Object, subscripts: Subscripts) -> Result<Objects> {
        let (engine, mut items) = (self.context.engine, subscripts.items);
        if let ([Object::Items(tuple)], false) = (&items[..], subscripts.is_tuple) {
            items = tuple.values.iter().cloned().collect();
        }
        self.prepare(base)?;
        for item in &mut items {
            self.prepare(item)?;
            match item {
                Object::Array(index)
                    if index.is_scalar() && index.dtype().kind() == Kind::Integer =>
                {
                    *item = Object::Scalar(index.dtype(), index.only_element(engine)?);
                }
                Object::List(_) if self.is_busy() && item.length() != Some(0) => {
                    *item =
                        self.settled(item.clone().snapshot(engine)?.to_array(engine)?.into())?;
                }
                _ => {}
            }
        }
        Ok(items)
    }

    /// Lets a busy script load an array of which it keeps using small parts.
    fn touch(&self, array: &NdArray, elements: usize) -> Result<()> {
        let engine = self.context.engine;
        match self.is_busy() && elements * array.dtype().width() <= engine.small_bytes() {
            true => array.touch(engine),
            false => Ok(()),
        }
    }

    #[inline]
    fn item_of_array(&self, base: Object, subscripts: Subscripts) -> Result<Object> {
        if let Object::Array(array) = &base
            && let Some(position) = subscript::position(array.layout(), &subscripts.items)
            && !array.has_weighty_labels()
            && let Some(value) = array.element(position)
        {
            return Ok(Object::Scalar(array.dtype(), value));
        }
        self.part_of_array(base, subscripts)
    }

    fn part_of_array(&self, base: Object, subscripts: Subscripts) -> Result<Object> {
        let (engine, mut items) = (
            self.context.engine,
            self.array_subscripts(&base, subscripts)?,
        );
        let Object::Array(array) = base else {
            unreachable!("the caller has looked");
        };
        let sliced = subscript::sliced(array.layout(), &items)?;
        self.touch(
            &array,
            sliced.as_ref().map_or(usize::MAX / 16, |it| it.count()),
        )?;
        let is_element = subscript::position(array.layout(), &items).is_some();
        if array.has_weighty_labels() || (array.has_labels() && !self.is_busy()) {
            labelled::pair_masks(engine, &array, &mut items, MaskOrder::Matters)?;
            let index = match &items[..] {
                [name @ Object::Text(_)] => name.clone(),
                _ => Object::tuple(items)?,
            };
            let result = self.labelled_item(Object::Array(array.clone()), index)?;
            return match (sliced, result) {
                (Some(layout), Object::Labelled(labelled)) if !is_element => {
                    let view = array.viewed(layout);
                    view.set_labels(*labelled).map(|()| Object::Array(view))
                }
                (Some(layout), _) if !is_element => Ok(Object::Array(array.viewed(layout))),
                (_, result) => self.settled(result),
            };
        }
        match sliced {
            Some(layout) if is_element => self.settled(array.viewed(layout).tensor().into()),
            Some(layout) => Ok(Object::Array(array.viewed(layout))),
            None if let Some(picked) = subscript::picked(engine, &array, &items) => {
                Ok(Object::Array(picked))
            }
            None => {
                let (tensor, index) = (array.tensor(), Object::tuple(items)?.snapshot(engine)?);
                let indices = subscript::indices(engine, &index)?;
                drop((array, index));
                let selected = index::select(engine, &tensor, &indices)?;
                drop((tensor, indices));
                self.settled(selected.into())
            }
        }
    }

    fn labelled_item(&self, base: Object, index: Object) -> Result<Object> {
        let operands = [
            base.snapshot(self.context.engine)?,
            index.snapshot(self.context.engine)?,
        ];
        labelled::evaluate(self.context, &LabelledOperation::Subscript, &operands)
            .expect("the base has labels")
    }

    /// Evaluates the `base` of `base[index] = value`. Where that is an `a.flat` that cannot be a view, it
    /// gives a copy, and also `a`, for [`Self::write_back`].
    #[inline]
    pub(super) fn assigned_base(
        &self,
        frame: &mut RunFrame,
        base: &Expression,
    ) -> Result<(Object, Option<Object>)> {
        let (owner, name) = match &base.term {
            SyntaxTerm::Attribute(owner, name) if &*name.text == "flat" => {
                (self.evaluate(frame, owner)?, name)
            }
            _ => return Ok((self.evaluate(frame, base)?, None)),
        };
        let flat = self.attribute(&frame.unit, owner.clone(), name)?;
        Ok(match (&owner, &flat) {
            (Object::Array(array), Object::Array(flat)) if !flat.shares_buffer(array) => {
                (Object::Array(NdArray::new(flat.tensor())), Some(owner))
            }
            _ => (flat, None),
        })
    }

    /// Writes the copy that [`Self::assigned_base`] has made, if it has made one, into its array.
    #[inline]
    pub(super) fn write_back(&self, base: Object, owner: Option<Object>) -> Result<()> {
        owner.map_or(Ok(()), |owner| self.set_attribute(owner, "flat", base))
    }

    /// `base[subscripts] = value`.
    pub(super) fn set_item(
        &self,
        base: &Object,
        subscripts: Subscripts,
        mut value: Object,
    ) -> Result<()> {
        let engine = self.context.engine;
        let Object::Array(array) = base else {
            let index = subscripts.into_object()?;
            if matches!((base, &index), (Object::List(_), Object::Slice(_))) {
                let mut values = Objects::new();
                self.drain(Iteration::over(value)?, &mut values)?;
                value = Object::list(values)?;
            }
            return python::set_item(engine, base, index, value);
        };
        let width = array.dtype().width();
        if let Some(position) = subscript::position(array.layout(), &subscripts.items)
            && let Some(bits) = quick::element_bits(&value, array.dtype())
            && array.edit(engine, |bytes| {
                bytes[position as usize * width..][..width].copy_from_slice(&bits[..width])
            })?
        {
            return Ok(());
        }
        array.check_writable()?;
        let (mut items, subject) = (self.array_subscripts(base, subscripts)?, &*self.subject());
        self.prepare(&value)?;
        if array.has_weighty_labels() {
            value = labelled::pair_assignment(self.context, array, &mut items, value)?;
        }
        match subscript::sliced(array.layout(), &items)? {
            Some(layout) => {
                self.touch(array, layout.count())?;
                subscript::fill(engine, subject, &array.viewed(layout), value)?;
            }
            None => subscript::assign_picked(engine, subject, array, &items, value)?,
        }
        self.schedule(array)
    }

    /// What an operation makes of an array's snapshot. Results that only lay out the same elements
    /// anew are views of the array. That shows when the operation is tried on a probe, which has the
    /// array's layout and no values.
    pub(super) fn viewed_by(
        &self,
        array: &NdArray,
        operation: impl Fn(Object) -> Result<Object>,
    ) -> Result<Object> {
        let engine = self.context.engine;
        let real = || operation(Object::Array(array.clone()).snapshot(engine)?);
        let probe = Tensor::of_bytes(array.dtype(), &[]).with_layout(array.layout().clone());
        let operand = match array.has_labels() {
            false => probe.clone().into(),
            true => {
                let mut labelled = array.labelled(engine)?;
                (labelled.tensor, labelled.labels_mut().encoding.packed) = (probe.clone(), None);
                Object::Labelled(labelled.into())
            }
        };
        let mut are_views = !array.is_scalar();
        let views = operation(operand)?.thawed(&mut |result| {
            let tensor = result.tensor().filter(|it| it.is_view_of(&probe));
            are_views &= tensor.is_some();
            Ok(tensor.map_or(result, |it| {
                Object::Array(array.viewed(it.layout().clone()))
            }))
        })?;
        if !are_views {
            return self.settled(real()?);
        }
        if array.has_labels() {
            let results = real()?;
            let [views, results] =
                [&views, &results].map(|it| it.as_sequence().unwrap_or(std::slice::from_ref(it)));
            for pair in views.iter().zip(results) {
                if let (Object::Array(view), Object::Labelled(labelled)) = pair {
                    view.set_labels((**labelled).clone())?;
                }
            }
        }
        Ok(views)
    }
}
