//! Random commands, each with what the naive model makes of it.
//!
//! A step is a method in `steps/moving.rs` or `steps/computing.rs`, and an entry in the list of
//! [`Case::step`].

mod computing;
mod moving;

use fastrand::Rng;

use crate::model::Array;
use crate::support::Sandbox;

/// The state of one random chain.
pub struct Case<'a> {
    pub rng: Rng,
    pub sandbox: &'a Sandbox,
    /// How many files have been saved, which numbers the next.
    pub files: usize,
}

/// A command's words, and its result. `None` if it does not apply.
type Step = Option<(String, Array)>;

fn commas<T: ToString>(items: &[T]) -> String {
    format!(
        "[{}]",
        items.iter().map(T::to_string).collect::<Vec<_>>().join(",")
    )
}

impl Case<'_> {
    /// A command drawn at random for the input `a`, and its result.
    pub fn step(&mut self, a: &Array) -> Step {
        let steps = [
            Self::slice,
            Self::slice,
            Self::slice_assign,
            Self::permute,
            Self::permute,
            Self::reshape,
            Self::broadcast,
            Self::scan,
            Self::scan,
            Self::triangle,
            Self::along_axis,
            Self::along_axis,
            Self::gather_along,
            Self::windows,
            Self::tile,
            Self::join,
            Self::split_and_stack,
            Self::reduce,
            Self::elementwise,
            Self::elementwise,
        ];
        self.pick(&steps)(self, a)
    }

    /// One of the options, each as likely as any other.
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn axis(&mut self, a: &Array) -> Option<usize> {
        (!a.shape.is_empty()).then(|| self.rng.usize(..a.shape.len()))
    }

    /// Writes an array as a new `.npy` file, in any byte order and layout, and gives its name.
    pub fn save(&mut self, a: &Array) -> String {
        self.files += 1;
        let name = format!("x{}.npy", self.files);
        self.sandbox.write(
            &name,
            a.to_npy(self.rng.u8(..5) == 0, self.rng.u8(..4) == 0),
        );
        name
    }

    /// A file, or at times a pipe.
    fn operand(&mut self, a: &Array) -> String {
        let name = self.save(a);
        if self.rng.u8(..4) == 0 {
            format!("<(cat {name})")
        } else {
            name
        }
    }

    fn broadcastable(&mut self, dtype: &'static str, shape: &[usize]) -> Array {
        let tail = &shape[self.rng.usize(..=shape.len())..];
        let shape: Vec<_> = tail
            .iter()
            .map(|&len| if self.rng.u8(..4) == 0 { 1 } else { len })
            .collect();
        Array::random(&mut self.rng, dtype, &shape)
    }
}
