//! Steps work on the variables of a dataset, and its coordinates follow.
//!
//! The coordinates are set aside when a step opens its input, and gathered from its results
//! afterwards. So no command has to tell a dataset from any other collection.

use std::cell::RefCell;

use crate::engine::Engine;
use crate::error::Result;
use crate::format::{Contents, Entry, Input, SetAside};

/// What a command does with the coordinates among the members of a dataset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coordinates {
    /// It works on the variables, and their coordinates follow.
    Follow,
    /// It takes them as it takes any member, as a report does.
    AreMembers,
}

/// The coordinates of one step's inputs, while the step runs.
pub struct StepCoordinates {
    treatment: Coordinates,
    aside: RefCell<Option<SetAside>>,
}

impl StepCoordinates {
    /// The state of a step that has not opened an input yet.
    pub fn new(treatment: Coordinates) -> Self {
        Self {
            treatment,
            aside: RefCell::default(),
        }
    }

    /// Leaves only the variables in an input, and the coordinates that are `chosen` by their names.
    pub fn set_aside(&self, engine: &Engine, input: &mut Input, chosen: &[String]) -> Result<()> {
        let more = match &mut input.contents {
            _ if self.treatment == Coordinates::AreMembers => None,
            Contents::Many(collection) => collection.set_coordinates_aside(engine, chosen)?,
            Contents::Single(Entry::Array(array)) if !array.labels().coordinates.is_empty() => {
                Some(SetAside::for_picked())
            }
            Contents::Single(_) => None,
        };
        match (&mut *self.aside.borrow_mut(), more) {
            (Some(known), Some(more)) => known.absorb(more),
            (known @ None, more) => *known = more,
            (Some(_), None) => {}
        }
        Ok(())
    }

    /// Makes a dataset of the step's result, if that is a collection and an input had coordinates.
    pub fn restore(&self, engine: &Engine, result: &mut Input) -> Result<()> {
        match (self.aside.take(), &mut result.contents) {
            (Some(aside), Contents::Many(collection)) => aside.restore(engine, collection),
            _ => Ok(()),
        }
    }
}
