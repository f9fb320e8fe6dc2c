//! Index arithmetic: shapes, strides, slices and ways to walk them. Nothing here touches data.

mod informed;
mod offsets;
mod region;
mod shape;
mod share;
mod slice;
mod strided;
mod views;

pub use informed::{Event, Informed};
pub use offsets::Offsets;
pub use region::{Region, Tiles};
pub use shape::{
    Dims, MAX_RANK, broadcast_shapes, check_shape, count, from_start, inverse_permutation,
    resolve_axes, resolve_axis, resolve_shape, sorted_order, unravel,
};
pub use share::Share;
pub use slice::{Bounds, Pick, Selection, SliceItem, SliceRule, SliceSpec};
pub use strided::Layout;
#[cfg(test)]
pub use strided::tests::random as random_layout;
