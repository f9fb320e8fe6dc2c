//! The items and the methods of tuples, lists, ranges, strings, dicts and sets.

use std::cell::RefMut;

use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
use crate::lang::call::{NativeCall, NativeFunction, python};
use crate::lang::object::{Dict, DictPart, Object, check_item_count};
use crate::lang::operators::like;
use crate::lang::subscript::bounds;
use crate::lang::text;
use crate::layout::from_start;
use crate::phrases::{did_you_mean, shown, some_of};

/// The methods of lists that loops call most. The first argument is always a list.
#[rustfmt::skip]
pub const LIST: &[NativeFunction] = &[
    python("append(self, value)", append),
    python("pop(self, index=-1)", |c| remove_item(c.engine, c.first_object(), &c.arguments[1])),
];

/// The methods of dicts that need their insides. The first argument is always a dict.
#[rustfmt::skip]
pub const DICT: &[NativeFunction] = &[
    python("get(self, key, default=None)", |c| Ok(dict(c).get(c.engine, &c.arguments[1])?.unwrap_or(&c.arguments[2]).clone())),
    python("keys(self)", |c| Ok(entries(c, DictPart::Keys))),
    python("values(self)", |c| Ok(entries(c, DictPart::Values))),
    python("items(self)", |c| Ok(entries(c, DictPart::Items))),
    python("clear(self)", clear),
    python("copy(self)", |c| Ok(dict(c).clone().into())),
    python("popitem(self)", pop_item),
];

/// The methods of sets that need their insides. The first argument is always a set.
#[rustfmt::skip]
pub const SET: &[NativeFunction] = &[
    python("add(self, value)", |c| dict(c).insert(c.engine, c.arguments[1].clone(), Object::None).map(|()| Object::None)),
    python("discard(self, value)", |c| dict(c).remove(c.engine, &c.arguments[1]).map(|_| Object::None)),
    python("clear(self)", clear),
];

fn append(call: &NativeCall) -> Result<Object> {
    let [Object::List(list), value] = call.arguments else {
        unreachable!("a method is found by its receiver");
    };
    list.borrow_mut().push(value.clone());
    check_item_count(list.borrow().len()).map(|()| Object::None)
}

fn dict<'a>(call: &'a NativeCall) -> RefMut<'a, Dict> {
    match call.first_object() {
        Object::Dict(dict) | Object::Set(dict) => dict.borrow_mut(),
        _ => unreachable!("a method is found by its receiver"),
    }
}

fn clear(call: &NativeCall) -> Result<Object> {
    dict(call).clear();
    Ok(Object::None)
}

fn pop_item(call: &NativeCall) -> Result<Object> {
    let mut dict = dict(call);
    let Some(last) = dict.entry(dict.len().saturating_sub(1)).cloned() else {
        fail!("the dict is empty");
    };
    dict.remove(call.engine, &last[0])?;
    Object::tuple(last)
}

fn entries(call: &NativeCall, part: DictPart) -> Object {
    match call.first_object() {
        Object::Dict(dict) => Object::Entries(dict.clone(), part),
        _ => unreachable!("a method is found by its receiver"),
    }
}

#[inline]
fn position(engine: &Engine, index: &Object, len: usize) -> Result<usize> {
    let at = index
        .as_index()
        .map_or_else(|| index.to_integer(engine), Ok)?;
    match from_start(at, len) {
        position if position < len => Ok(position),
        _ => fail!("index {at} is out of range for a length of {len}"),
    }
}

/// The positions that a slice selects from so many.
fn positions(slice: [Option<i64>; 3], len: usize) -> Result<impl Iterator<Item = usize>> {
    let (start, count, step) = bounds(slice)?.by_numpy(len as i64).walk();
    Ok((0..count).map(move |at| start.wrapping_add_signed(at as isize * step)))
}

fn missing_key(engine: &Engine, dict: &Dict, key: &Object) -> Error {
    let spelled = |key| text::plain(engine, key).unwrap_or_default();
    let (name, names) = (
        spelled(key),
        Vec::from_iter(dict.entries().map(|[key, _]| spelled(key))),
    );
    let advice = did_you_mean(&name, names.iter().map(String::as_str));
    error!(
        Missing,
        "there is no '{}' here; the keys are: {}{advice}",
        shown(&name),
        some_of(&names)
    )
}

/// `base[index]`, for anything but an array.
pub fn item(engine: &Engine, base: &Object, index: &Object) -> Result<Object> {
    let of = |values: &[Object]| match index {
        Object::Slice(slice) => like(
            base,
            positions(**slice, values.len())?
                .map(|at| values[at].clone())
                .collect(),
        ),
        _ => Ok(values[position(engine, index, values.len())?].clone()),
    };
    match (base, index) {
        (Object::List(list), _) => of(&list.borrow()),
        (Object::Items(items), Object::Text(name))
            if let Some(at) = items.names.iter().position(|it| **it == **name) =>
        {
            Ok(items.values[at].clone())
        }
        (Object::Items(items), _) => of(&items.values),
        (Object::Dict(dict), _) => {
            let dict = dict.borrow();
            dict.get(engine, index)?
                .cloned()
                .ok_or_else(|| missing_key(engine, &dict, index))
        }
        (Object::Text(text), _) => {
            let letters = Vec::from_iter(text.chars());
            let picked: String = match index {
                Object::Slice(slice) => positions(**slice, letters.len())?
                    .map(|at| letters[at])
                    .collect(),
                _ => letters[position(engine, index, letters.len())?].into(),
            };
            Ok(picked.into())
        }
        (&Object::Range(range @ [start, _, step]), Object::Slice(slice)) => {
            let (first, count, stride) = bounds(**slice)?
                .by_numpy(Object::range_len(range) as i64)
                .walk();
            let (first, step) = (start + first as i64 * step, step * stride as i64);
            Ok(Object::Range([first, first + count as i64 * step, step]))
        }
        (&Object::Range(range @ [start, _, step]), _) => {
            Ok((start + position(engine, index, Object::range_len(range))? as i64 * step).into())
        }
        (Object::Module("typing"), _) => Ok(base.clone()),
        _ if let Some(items @ Object::List(_)) = base.record_items() => item(engine, &items, index),
        _ => fail!(
            "{} cannot be indexed by {}",
            base.described(),
            index.described()
        ),
    }
}

/// `base[index] = value`, for anything but an array. The value for a slice is a list.
pub fn set_item(engine: &Engine, base: &Object, index: Object, value: Object) -> Result<()> {
    match (base, &index) {
        (Object::List(list), Object::Slice(slice)) => {
            let (values, mut list) = (value.listed().unwrap_or_default(), list.borrow_mut());
            let places = Vec::from_iter(positions(**slice, list.len())?);
            if slice[2].unwrap_or(1) == 1 {
                let start = positions([slice[0], None, None], list.len())?
                    .next()
                    .unwrap_or(list.len());
                list.splice(start..start + places.len(), values);
                return check_item_count(list.len());
            }
            if places.len() != values.len() {
                fail!("{} values cannot replace {}", values.len(), places.len());
            }
            places
                .into_iter()
                .zip(values)
                .for_each(|(at, value)| list[at] = value);
            Ok(())
        }
        (Object::List(list), _) => {
            let at = position(engine, &index, list.borrow().len())?;
            list.borrow_mut()[at] = value;
            Ok(())
        }
        (Object::Dict(dict), _) => dict.borrow_mut().insert(engine, index, value),
        (_, Object::Number(_) | Object::Scalar(..))
            if let Some(items @ Object::List(_)) = base.record_items() =>
        {
            set_item(engine, &items, index, value)
        }
        _ => fail!("{} cannot be assigned into", base.described()),
    }
}

/// `del base[index]`. Gives what was there, unless that was a slice.
pub fn remove_item(engine: &Engine, base: &Object, index: &Object) -> Result<Object> {
    match (base, index) {
        (Object::List(list), Object::Slice(slice)) => {
            let mut is_kept = vec![true; list.borrow().len()];
            positions(**slice, is_kept.len())?.for_each(|at| is_kept[at] = false);
            let mut is_kept = is_kept.into_iter();
            list.borrow_mut().retain(|_| is_kept.next() == Some(true));
            Ok(Object::None)
        }
        (Object::List(list), _) => {
            let at = position(engine, index, list.borrow().len())?;
            Ok(list.borrow_mut().remove(at))
        }
        (Object::Dict(dict), _) => {
            let removed = dict.borrow_mut().remove(engine, index)?;
            removed.ok_or_else(|| missing_key(engine, &dict.borrow(), index))
        }
        _ => fail!(
            "nothing can be deleted from {}; delete() gives an array without some elements",
            base.described()
        ),
    }
}
