//! Kernels that need whole lanes or whole matrices, as sorts, transforms and factorisations do.
//!
//! NumPy calls the last one or two axes of such a function its *core*, and the others its *batch*.
//! A kernel sees only dense cores in memory. Going through the batch, on every thread and within
//! the budget, is done for it by `Op::Batched`.

use std::any::Any;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};

use crate::error::Result;
use crate::layout::Region;

/// A function from one core of each input to one core of the result.
///
/// A kernel is made for its dtypes and the shapes of its cores, so it can hold whatever it has
/// worked out for them. Equal kernels must give equal results, and the result of a core must not
/// depend on the others in its batch.
pub trait CoreKernel: SameKernel + Debug + Send + Sync {
    /// What plans and messages call the kernel.
    fn name(&self) -> &'static str;

    /// How many of the last axes make a core, in every input and in the result: 1 or 2.
    fn core_rank(&self) -> usize;

    /// Nanoseconds for each element of the first input, roughly.
    fn work(&self) -> f64;

    /// The bytes of scratch that [`Self::apply`] needs for so many cores at once. The kernel may
    /// allocate nothing else that grows with its cores.
    fn scratch_bytes(&self, cores: usize) -> usize;

    /// Whether [`Self::apply`] can be asked for a part of each core of the result.
    fn gives_parts(&self) -> bool {
        false
    }

    /// Writes the `wanted` box of each core of the result to `out`, densely. Each of `inputs` holds
    /// as many whole cores. `scratch` is aligned for any element, and holds nothing of use.
    fn apply(
        &self,
        inputs: &[&[u8]],
        wanted: &Region,
        scratch: &mut [u8],
        out: &mut [u8],
    ) -> Result<()>;
}

/// Equality and hashing across types of kernel, which every type that derives both has.
pub trait SameKernel: Any {
    /// Whether the other is of the same type, and equal.
    fn is_same(&self, other: &dyn Any) -> bool;

    /// Feeds the kernel to a hasher.
    fn hash_into(&self, state: &mut dyn Hasher);
}

impl<T: Any + Eq + Hash> SameKernel for T {
    fn is_same(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn hash_into(&self, mut state: &mut dyn Hasher) {
        self.hash(&mut state);
    }
}

impl PartialEq for dyn CoreKernel {
    fn eq(&self, other: &Self) -> bool {
        self.is_same(other)
    }
}

impl Eq for dyn CoreKernel {}

impl Hash for dyn CoreKernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash_into(state);
    }
}
