//! What all the work of one command line shares: the budget, the threads, the temporary files, and
//! the inputs that have yet to prove sound. Nothing here knows what a tensor is.

mod budget;
mod context;
pub mod executor;
mod explanation;
mod mappings;
pub mod ranges;
mod spill;
mod workspace;

pub use budget::{Budget, Lease};
pub use context::{Engine, Verify};
pub use executor::lock;
pub use explanation::{Explanation, StageText, Totals};
pub use mappings::Mapped;
pub use spill::Extent;
pub use workspace::{Borrowed, Workspace};
