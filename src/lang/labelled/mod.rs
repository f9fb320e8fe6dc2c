//! Arrays with labels in a script: NumPy's arrays, which also have the methods of xarray's.
//!
//! `methods` has xarray's, and `numpy` those of NumPy's functions that have a rule for their axes. An
//! element-wise function keeps labels as arithmetic does, a rearrangement such as `rot90` moves them, and a
//! filter keeps those of an image. Any other function sees only the numbers, so its result has no labels.
//! `pairing` matches masks and assigned values by name.

mod arguments;
mod methods;
mod numpy;
mod operators;
mod pairing;
mod reductions;
mod selection;

pub use self::methods::METHODS;
pub use self::numpy::{
    keeps_places, labelled_like, mark_sorted, padded_like, picks_values, placed_like,
    preserves_values,
};
pub use self::operators::{LabelledOperation, as_values_of, elementwise, evaluate, swapped};
pub use self::pairing::{MaskOrder, filling, pair_assignment, pair_masks, paired};
use super::call::NativeFunction;

/// The functions of this name that take an array with labels as their first argument.
pub fn candidates(name: &str, is_method: bool) -> impl Iterator<Item = &'static NativeFunction> {
    let methods = METHODS.iter().filter(move |_| is_method);
    methods
        .chain(numpy::FUNCTIONS)
        .filter(move |it| it.is_named(name))
}
