//! Between the objects that a script can change, and the snapshots that NumPy's functions see.

use super::containers::check_depth;
use super::{Dict, ItemsKind, Object, check_item_count};
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::ops::generate::arange;

/// The snapshot of a longer range is an array.
const LONGEST_LISTED_RANGE: usize = 1024;

impl Object {
    /// How many numbers a range has.
    pub fn range_len([start, stop, step]: [i64; 3]) -> usize {
        let distance = ((stop - start) * step.signum()).max(0) as usize;
        distance.div_ceil(step.unsigned_abs() as usize)
    }

    /// The object as it is now, with no list, dict or range in it.
    pub fn snapshot(self, engine: &Engine) -> Result<Self> {
        self.snapshot_within(engine, 0, &mut 0)
    }

    /// `count` is the number of values so far.
    fn snapshot_within(self, engine: &Engine, depth: usize, count: &mut usize) -> Result<Self> {
        let mut of_each = |values: &mut dyn Iterator<Item = &Self>| {
            check_depth(depth)?;
            let each = values.map(|value| {
                *count += 1;
                check_item_count(*count)?;
                value.clone().snapshot_within(engine, depth + 1, count)
            });
            each.collect::<Result<Vec<_>>>()
        };
        match &self {
            Self::Array(array) if array.has_labels() => {
                Ok(Self::Labelled(array.labelled(engine)?.into()))
            }
            Self::Items(items) if items.values.iter().all(|it| it.as_index().is_some()) => Ok(self),
            Self::Items(items) => {
                let values = of_each(&mut items.values.iter())?;
                Self::items(items.form, items.names.clone(), values)
            }
            Self::List(list) => Self::items(
                ItemsKind::List,
                Vec::new(),
                of_each(&mut list.borrow().iter())?,
            ),
            Self::Dict(dict) => {
                let dict = dict.borrow();
                let names = dict.entries().map(|[key, _]| match (key, key.as_index()) {
                    (Self::Text(name), _) => Ok(name.to_string()),
                    (_, Some(number)) => Ok(number.to_string()),
                    (Self::Array(key), _) if key.dtype().accumulated() == DType::I64 => {
                        Ok(key.only_element(engine)?.text(key.dtype()))
                    }
                    _ => fail!("a key must be a string here, not {}", key.described()),
                });
                let names = names.collect::<Result<_>>()?;
                let values = of_each(&mut dict.entries().map(|[_, value]| value))?;
                Self::items(ItemsKind::Dict, names, values)
            }
            &Self::Range(range @ [start, _, step]) => match Self::range_len(range) {
                len @ ..=LONGEST_LISTED_RANGE => {
                    let numbers = (0..len as i64).map(|at| (start + at * step).into());
                    Self::items(ItemsKind::List, Vec::new(), numbers.collect())
                }
                _ => arange(range.map(Scalar::Int), Some(DType::I64)).map(Self::from),
            },
            _ if let Some(list @ Self::List(_)) = self.record_items() => {
                list.snapshot_within(engine, depth, count)
            }
            _ => Ok(self),
        }
    }

    /// The object with `change` applied to each value that is not `Items`, and with the snapshots of
    /// lists and dicts as real ones again.
    pub fn thawed(self, change: &mut dyn FnMut(Self) -> Result<Self>) -> Result<Self> {
        let Self::Items(items) = self else {
            return change(self);
        };
        let values = items.values.iter().map(|it| it.clone().thawed(change));
        let values: Vec<_> = values.collect::<Result<_>>()?;
        match items.form {
            ItemsKind::Tuple => Self::items(ItemsKind::Tuple, items.names.clone(), values),
            ItemsKind::List => Self::list(values),
            ItemsKind::Dict => {
                Ok(Dict::of_names(items.names.iter().map(String::as_str).zip(values)).into())
            }
        }
    }
}
