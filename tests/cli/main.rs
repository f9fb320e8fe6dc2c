//! Every test here goes through the real binary.

mod collections;
mod completions;
mod diff;
mod diff_members;
mod docs;
mod eval;
mod faults;
mod folders;
mod grammar;
mod in_place;
mod math;
mod memory;
mod model;
mod npy;
mod numpy;
mod order;
mod outputs;
mod pictures;
mod products;
mod properties;
mod records;
mod released;
mod reports;
mod steps;
mod support;
mod text;
