//! What a file's numbers mean, and how that follows them through every step.
//!
//! An [`Array`] is a tensor with labels: names for its axes, coordinates along them, attributes and a
//! place in space. This layer lies between the two front ends and `ops`, which knows of no names.
//! Each operation here calls one there, and states a [`rule::Rule`] from which the result's labels follow.
//!
//! | modules | job |
//! | --- | --- |
//! | `array`, `attributes`, `geometry`, `coordinate` | what labels are |
//! | `packing`, `references`, `dataset`, `time`, `calendar`, `period` | the CF conventions |
//! | `rule`, `axes`, `align`, `compare` | how labels follow, are named, and are matched |
//! | `request`, `number_line` | what `sel` is asked for, and where that lies on a coordinate |
//! | `moves`, `select`, `join`, `reduce`, `statistic`, `groups`, `neighbours`, `interpolate` | the operations |

mod align;
mod array;
mod attributes;
mod axes;
mod calendar;
pub mod compare;
mod coordinate;
pub mod dataset;
pub mod geometry;
mod groups;
mod interpolate;
pub mod join;
pub mod moves;
mod neighbours;
mod number_line;
mod packing;
mod period;
mod place;
mod reduce;
mod references;
mod request;
mod rule;
pub mod select;
mod statistic;
#[cfg(test)]
mod tests;
mod time;

pub use align::{align, combine, note_other_orientation, note_other_place};
pub use array::{
    Array, Coordinate, DatasetName, Decoding, Encoding, Labels, Name, Packed, Role, RowNames,
    ZarrFill,
};
pub use attributes::{Attribute, AttributeForm, Attributes, BARE_WORD_MARK, SAMPLE_RATE, json_of};
pub use axes::{Axis, Scope};
pub use coordinate::listed_numbers;
pub use groups::GroupKey;
pub use interpolate::InterpMethod;
pub use neighbours::{Boundary, Coarsening, Rolling};
pub use packing::{FILL_VALUE, Fill, Packing, TYPED_ATTRIBUTES, netcdf_default_fill};
pub use period::{DATE_PARTS, Period};
pub use reduce::{Reducing, Weights};
pub use rule::Effect;
pub use statistic::{Statistic, able_to_hold_nan};
pub use time::TimeUnits;
