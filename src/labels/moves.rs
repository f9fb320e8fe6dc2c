//! The operations that only move elements, each with its rule.

use std::collections::HashSet;

use super::array::{Array, Name, Role};
use super::axes::{Axis, Scope, signed};
use super::rule::{AxisOrigin, Effect, Rule};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::layout::{
    Bounds, Dims, Selection, SliceItem, SliceRule, SliceSpec, inverse_permutation, resolve_axes,
};
use crate::ops::nonzero::nonzero;
use crate::ops::numeric::positions;
use crate::ops::rearrange::{Pattern, rearrange};
use crate::ops::shape::flattened;
use crate::ops::split::{Cuts, Split};
use crate::ops::{delete, gather, view};
use crate::phrases::{counted_axes, listed, shown};

/// Resolves a slice against one array. `None` if the array has none of the axes that it names.
///
/// In a dataset, items by position are for the axes of the variables of the highest rank.
pub fn selection(
    engine: &Engine,
    scope: &Scope,
    array: &Array,
    spec: &SliceSpec,
    rule: SliceRule,
) -> Result<Option<Selection>> {
    let shape = array.tensor.shape();
    let leader = scope.leader(array);
    let is_positional =
        !scope.is_dataset() || leader.labels().names().count() < leader.tensor.rank();
    let items: Vec<(Axis, SliceItem)> = match spec.named_items() {
        Some(items) => items
            .map(|(name, item)| (Axis::Name(name.into()), item))
            .collect(),
        None if is_positional => return view::select(engine, shape, spec, rule).map(Some),
        None => {
            spec.select(leader.tensor.shape(), rule)?;
            let items = spec.items_by_axis(leader.tensor.rank());
            items
                .map(|(axis, item)| (Axis::Number(axis as i64), item))
                .collect()
        }
    };
    let axes = Vec::from_iter(items.iter().map(|(axis, _)| axis.clone()));
    let is_touched = scope.resolve(array, &axes)?.is_some();
    if spec.named_items().is_none() && array.tensor.rank() == leader.tensor.rank() {
        return view::select(engine, shape, spec, rule).map(Some);
    }
    let mut own = vec![SliceItem::Range(Bounds::WHOLE); shape.len()];
    for (axis, item) in items {
        for position in scope
            .resolve(array, std::slice::from_ref(&axis))?
            .unwrap_or_default()
        {
            if let (SliceItem::Index(index), len) = (item, shape[position] as i64)
                && !(-len..len).contains(&index)
            {
                fail!("index {index} is out of range for axis {axis} of length {len}");
            }
            own[position] = item;
        }
    }
    let select = || view::select(engine, shape, &SliceSpec::new(own)?, rule);
    is_touched.then(select).transpose()
}

impl Array {
    /// `a[selection]`.
    pub fn sliced(&self, engine: &Engine, selection: &Selection) -> Result<Self> {
        let slice = |a: &Tensor| Ok(a.with_layout(a.layout().sliced(selection)));
        self.moved(engine, slice, |_| Ok(Rule::of_selection(selection)))
    }

    /// The array with one index or range taken on one axis, as NumPy takes it.
    pub fn sliced_on(&self, engine: &Engine, axis: usize, item: SliceItem) -> Result<Self> {
        let mut items = vec![SliceItem::Range(Bounds::WHOLE); axis];
        items.push(item);
        let spec = SliceSpec::new(items)?;
        self.sliced(engine, &spec.select(self.tensor.shape(), SliceRule::Numpy)?)
    }

    /// The array with only a range of one axis.
    pub fn narrowed(
        &self,
        engine: &Engine,
        axis: usize,
        range: std::ops::Range<usize>,
    ) -> Result<Self> {
        let bounds = Bounds {
            start: Some(range.start as i64),
            stop: Some(range.end as i64),
            step: 1,
        };
        self.sliced_on(engine, axis, SliceItem::Range(bounds))
    }

    /// Cuts the array along an axis, for [`Self::part`].
    pub fn split(&self, engine: &Engine, axis: usize, cuts: Cuts) -> Result<Split> {
        Split::new(engine, self.as_stored(), axis as i64, cuts)
    }

    /// One of the parts into which [`Self::split`] has cut this array along an axis.
    pub fn part(&self, engine: &Engine, split: &Split, axis: usize, number: usize) -> Result<Self> {
        let (values, first) = (split.part(number), split.range(number).start);
        let whole = Rule::unchanged(self.tensor.rank());
        let rule = match split.drops_axis {
            true => Rule {
                fixed: vec![(axis, first)],
                ..whole.spliced(axis, [])
            },
            false => whole.with(
                axis,
                AxisOrigin::Stepped {
                    axis,
                    first,
                    step: 1,
                },
            ),
        };
        self.moved(engine, |_| Ok(values), |_| Ok(rule))
    }

    /// The result of an operation that gives each lane along an axis other values, or another length.
    pub fn with_lanes(
        &self,
        engine: &Engine,
        axis: usize,
        effect: Effect,
        result: Tensor,
    ) -> Result<Self> {
        let rule = Rule::unchanged(result.rank()).with(axis, AxisOrigin::Renewed(axis));
        self.followed_by(engine, &rule, effect, result)
    }

    /// The result of an operation that picks among the values, on axes that are none of this array's.
    pub fn with_new_axes(&self, engine: &Engine, result: Tensor) -> Result<Self> {
        self.followed_by(engine, &Rule::default(), Effect::Preserves, result)
    }

    /// The array with axis `order[i]` as axis `i`.
    pub fn permuted(&self, engine: &Engine, order: &[usize]) -> Result<Self> {
        let rule = |_: &[usize]| Ok(Rule::of_axes(order.iter().copied()));
        self.moved(engine, |a| Ok(a.permuted(order)), rule)
    }

    /// The array with its axes in the opposite order.
    pub fn transposed(&self, engine: &Engine) -> Result<Self> {
        self.permuted(engine, &Dims::from_iter((0..self.tensor.rank()).rev()))
    }

    /// `np.flip` on these axes.
    pub fn flipped(&self, engine: &Engine, axes: &[usize]) -> Result<Self> {
        let rule = |shape: &[usize]| {
            let backwards = |rule: Rule, &axis: &usize| {
                let first = shape[axis].saturating_sub(1);
                rule.with(
                    axis,
                    AxisOrigin::Stepped {
                        axis,
                        first,
                        step: -1,
                    },
                )
            };
            Ok(axes.iter().fold(Rule::unchanged(shape.len()), backwards))
        };
        self.moved(engine, |a| view::flip(a, Some(&signed(axes))), rule)
    }

    /// The array without these axes of length 1, or else without all such. Their coordinates stay, as
    /// single values.
    pub fn squeezed(&self, engine: &Engine, axes: Option<&[usize]>) -> Result<Self> {
        let shape = self.tensor.shape();
        let goes = |axis: &usize| shape[*axis] == 1 && axes.is_none_or(|axes| axes.contains(axis));
        let rule = Rule {
            fixed: (0..shape.len())
                .filter(goes)
                .map(|axis| (axis, 0))
                .collect(),
            ..Rule::of_axes((0..shape.len()).filter(|axis| !goes(axis)))
        };
        self.moved(
            engine,
            |a| view::squeeze(a, axes.map(signed).as_deref()),
            |_| Ok(rule),
        )
    }

    /// The array with unnamed axes of length 1 at these places of the result.
    pub fn unsqueezed(&self, engine: &Engine, places: &[i64]) -> Result<Self> {
        let rule = |shape: &[usize]| {
            let mut added = resolve_axes(places, shape.len())?;
            added.sort_unstable();
            let mut rule = Rule::unchanged(self.tensor.rank());
            added
                .into_iter()
                .for_each(|axis| rule.axes.insert(axis, AxisOrigin::New(None)));
            Ok(rule)
        };
        self.moved(engine, |a| view::unsqueeze(a, places), rule)
    }

    /// `np.reshape`, in which one length may be -1.
    pub fn reshaped(&self, engine: &Engine, lengths: &[i64]) -> Result<Self> {
        let rule = |shape: &[usize]| Ok(Rule::of_reshape(self.tensor.shape(), shape));
        self.moved(engine, |a| view::reshape(a, lengths), rule)
    }

    /// `einops.rearrange`. An axis that is neither split nor merged keeps its labels.
    pub fn rearranged(
        &self,
        engine: &Engine,
        pattern: &Pattern,
        sizes: &[(String, usize)],
    ) -> Result<Self> {
        let origin = |axis: Option<usize>| axis.map_or(AxisOrigin::New(None), AxisOrigin::same);
        let rule = |_: &[usize]| {
            let origins = pattern.origins(self.tensor.rank());
            Ok(Rule {
                axes: origins.into_iter().map(origin).collect(),
                fixed: Vec::new(),
            })
        };
        self.moved(engine, |a| rearrange(a, pattern, sizes), rule)
    }

    /// `np.broadcast_to`. An axis that is stretched loses its coordinates.
    pub fn broadcast(&self, engine: &Engine, shape: &[usize]) -> Result<Self> {
        let rule = |shape: &[usize]| Ok(Rule::of_broadcast(self.tensor.shape(), shape));
        self.moved(engine, |a| a.broadcast(shape), rule)
    }

    /// `np.tile`.
    pub fn tiled(&self, engine: &Engine, repetitions: &[usize]) -> Result<Self> {
        let rule = |shape: &[usize]| Ok(Rule::of_broadcast(self.tensor.shape(), shape));
        self.moved(engine, |a| view::tile(a, repetitions), rule)
    }

    /// `np.repeat` with one count.
    pub fn repeated(&self, engine: &Engine, times: usize, axis: usize) -> Result<Self> {
        let rule = |shape: &[usize]| {
            let indices = view::repeat(&positions(self.tensor.shape()[axis])?, times, 0)?;
            Ok(Rule::unchanged(shape.len()).with(axis, AxisOrigin::Listed { axis, indices }))
        };
        self.moved(engine, |a| view::repeat(a, times, axis as i64), rule)
    }

    /// Sliding windows along an axis, as a new last one. Each lies where its first element does.
    pub fn windows(&self, engine: &Engine, size: usize, axis: usize, step: usize) -> Result<Self> {
        let starts = AxisOrigin::Stepped {
            axis,
            first: 0,
            step: step as isize,
        };
        let mut rule = Rule::unchanged(self.tensor.rank()).with(axis, starts);
        rule.axes.push(AxisOrigin::New(None));
        self.moved(
            engine,
            |a| view::windows(a, size, axis as i64, step),
            |_| Ok(rule),
        )
    }

    /// `np.take`.
    pub fn gathered(&self, engine: &Engine, indices: &Tensor, axis: usize) -> Result<Self> {
        let rule = |_: &[usize]| {
            let whole = Rule::unchanged(self.tensor.rank());
            Ok(match indices.rank() {
                0 => {
                    let index = indices.scalars(engine)?[0].integer().unwrap_or(0);
                    let index = index.rem_euclid(self.tensor.shape()[axis] as i128) as usize;
                    Rule {
                        fixed: vec![(axis, index)],
                        ..whole.spliced(axis, [])
                    }
                }
                1 => whole.with(
                    axis,
                    AxisOrigin::Listed {
                        axis,
                        indices: indices.clone(),
                    },
                ),
                rank => whole.spliced(axis, vec![AxisOrigin::New(None); rank]),
            })
        };
        self.moved(
            engine,
            |a| gather::gather(engine, a, indices, axis as i64),
            rule,
        )
    }

    /// The elements of an axis at a list of indices, or where a mask of the axis's length holds.
    pub fn picked(&self, engine: &Engine, list: &Tensor, axis: usize) -> Result<Self> {
        if list.dtype() != DType::Bool {
            return self.gathered(engine, list, axis);
        }
        let len = self.tensor.shape()[axis];
        if list.shape() != [len] {
            fail!(
                "a mask of shape {} does not fit axis {axis} of length {len}",
                listed(list.shape())
            );
        }
        self.gathered(engine, &flattened(&nonzero(engine, list)?), axis)
    }

    /// `np.take_along_axis`.
    pub fn gathered_along(&self, engine: &Engine, indices: &Tensor, axis: usize) -> Result<Self> {
        let rule = |shape: &[usize]| {
            Ok(Rule::of_broadcast(self.tensor.shape(), shape).with(axis, AxisOrigin::New(None)))
        };
        self.moved(
            engine,
            |a| gather::gather_along(engine, a, indices, axis as i64),
            rule,
        )
    }

    /// `np.delete`, of indices or by a mask.
    pub fn without(&self, engine: &Engine, dropped: &Tensor, axis: usize) -> Result<Self> {
        let rule = |shape: &[usize]| {
            let all = positions(self.tensor.shape()[axis])?;
            let labels = self.labels();
            let origin = match labels.coordinates.is_empty() && labels.geometry.is_none() {
                true => AxisOrigin::Renewed(axis),
                false => AxisOrigin::Listed {
                    axis,
                    indices: delete::delete(engine, &all, dropped, 0)?,
                },
            };
            Ok(Rule::unchanged(shape.len()).with(axis, origin))
        };
        self.moved(
            engine,
            |a| delete::delete(engine, a, dropped, axis as i64),
            rule,
        )
    }

    /// The array with each old name of an axis or a coordinate replaced by its new one, all at once, so two
    /// names can swap. Fails if two would get one name.
    pub fn renamed_all(mut self, pairs: &[(Name, Name)]) -> Result<Self> {
        let labels = self.labels();
        let names: HashSet<&Name> = labels
            .names()
            .chain(labels.coordinates.iter().map(|it| &it.name))
            .collect();
        let new_name = |old: &Name| {
            pairs
                .iter()
                .find(|it| it.0 == *old)
                .map_or(old, |it| &it.1)
                .clone()
        };
        let mut taken = HashSet::new();
        if let Some(twice) = names
            .into_iter()
            .map(new_name)
            .find(|new| !taken.insert(new.clone()))
        {
            fail!(
                "two axes or coordinates would both be named '{}'",
                shown(&twice)
            );
        }
        // A name may be both an old and a new one, so each goes by way of one that no file has.
        let passing = |number: usize| Name::from(format!("\0{number}"));
        for (number, (old, _)) in pairs.iter().enumerate() {
            self = self.renamed(old, &passing(number));
        }
        Ok(pairs
            .iter()
            .enumerate()
            .fold(self, |array, (number, (_, new))| {
                array.renamed(&passing(number), new)
            }))
    }

    /// The array with another name for an axis, a coordinate, or both where they share one.
    pub fn renamed(mut self, old: &str, new: &Name) -> Self {
        if !self.is_labelled() {
            return self;
        }
        let labels = self.labels_mut();
        let names = labels
            .axes
            .iter_mut()
            .flatten()
            .chain(&mut labels.encoding.unlimited)
            .chain(&mut labels.lost);
        names
            .filter(|name| ***name == *old)
            .for_each(|name| *name = new.clone());
        labels
            .geometry
            .iter_mut()
            .for_each(|it| it.rename_axis(old, new));
        super::references::rename(&mut labels.attributes, old, new);
        for coordinate in &mut labels.coordinates {
            coordinate.array = coordinate.array.clone().renamed(old, new);
            if *coordinate.name == *old {
                coordinate.name = new.clone();
            }
            if coordinate.bounds_of() == Some(old) {
                coordinate.role = Role::Bounds(new.clone());
            }
        }
        self
    }
}

/// `permute`. In a dataset each variable puts the axes that it has in that order, and any others last.
pub fn permute(
    engine: &Engine,
    scope: &Scope,
    array: &Array,
    axes: &[Axis],
    inverse: bool,
) -> Result<Array> {
    let (leader, rank) = (scope.leader(array), array.tensor.rank());
    let are_names = axes.iter().all(|axis| matches!(axis, Axis::Name(_)));
    if axes.len() != leader.tensor.rank() && !(scope.is_dataset() && are_names) {
        if are_names {
            scope.resolve(array, axes)?;
        }
        fail!(
            "{} names {}, but shape {} has {}",
            listed(axes),
            counted_axes(axes.len()),
            listed(leader.tensor.shape()),
            leader.tensor.rank()
        );
    }
    let mut axes = axes.to_vec();
    if inverse {
        let order = scope.resolve(leader, &axes)?.unwrap_or_default();
        if order.len() != leader.tensor.rank() {
            fail!("--inverse needs every axis");
        }
        axes = signed(&inverse_permutation(&order))
            .into_iter()
            .map(Axis::Number)
            .collect();
    }
    let mut order = scope.resolve(array, &axes)?.unwrap_or_default();
    let others = Dims::from_iter((0..rank).filter(|axis| !order.contains(axis)));
    order.extend(others);
    array.permuted(engine, &order)
}
