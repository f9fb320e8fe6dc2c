//! What a running script can do beyond computing: read its inputs, print, and report a difference.

use crate::engine::Engine;
use crate::error::Result;
use crate::format::Entry;
use crate::graph::Tensor;
use crate::labels::Array;
use crate::lang::{Host, InputName};
use crate::os;
use crate::report::diff::{self, Criteria};

/// An input's name, and the names of its members if the script sees it as a dict.
pub type InputListing = (String, Option<Vec<String>>);

/// The [`Host`] of one run of a script.
pub struct Surroundings<'a> {
    pub engine: &'a Engine,
    pub inputs: &'a [InputListing],
    pub load: &'a (dyn Fn(&InputName) -> Result<Array> + Sync),
    /// Whether the same run has been made before, and has printed all that this one would.
    pub is_repeat: bool,
}

impl Host for Surroundings<'_> {
    fn has(&self, name: &str) -> bool {
        self.inputs.iter().any(|(own, _)| own == name)
    }

    fn load(&self, variable: &InputName) -> Result<Array> {
        (self.load)(variable)
    }

    fn members(&self, name: &str) -> Option<Vec<String>> {
        self.inputs.iter().find(|(own, _)| own == name)?.1.clone()
    }

    fn print(&self, text: &str) {
        if !self.is_repeat {
            os::echo(text);
        }
    }

    fn difference(&self, sides: [Tensor; 2], [rtol, atol]: [f64; 2]) -> Result<String> {
        let criteria = Criteria {
            rtol: Some(rtol).filter(|&it| it > 0.0),
            atol: Some(atol).filter(|&it| it > 0.0),
            ..Criteria::default()
        };
        let sides = sides.map(|tensor| Entry::Array(tensor.into()));
        diff::described(&self.engine.for_first_look(), sides, criteria)
    }
}
