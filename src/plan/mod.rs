//! How a graph is to be computed. All strategy lives here.
//!
//! [`plan`] is a pure function of the graph, of how its outputs will be read, and of the budget.
//! Its result is plain data: a list of [`Stage`]s, each of which walks over one node a block at a
//! time, computes the nodes that are fused into it, and keeps its result somewhere.
//!
//! The search starts from the safe plan, in which every result is stored as if the steps ran one
//! by one (only views that cost nothing, and the last step, are fused from the start). It takes
//! only changes that lower the estimated cost. So a chain is never dearer than its steps, and a
//! new operation is correct and bounded before anyone tunes it.
//!
//! No estimate is needed for a right answer: any legal plan gives the same bits, and the executor
//! keeps the budget even where a guess was wrong.
//!
//! | file | question |
//! | --- | --- |
//! | `keeping` | which values are kept for later plans? |
//! | `search` | which nodes are fused, and which stored? |
//! | `bundling`, `folds` | would folds be cheaper in one walk? |
//! | `checkpoint` | would a scan be cheaper with checkpoints? |
//! | `lookups` | would scattered lookups be cheaper sorted? |
//! | `cores` | do whole lanes or matrices fit, and on how many threads? |
//! | `placement` | is what is not fused streamed, in memory or on disk? |
//! | `schedule`, `tiling`, `following` | in what blocks does a stage go? |
//! | `chunks`, `decoding` | in what order is each chunk decoded only once? |
//! | `merging` | in what runs is a long lane sorted? |
//! | `pricing`, `simulate`, `cost` | what would that cost? |
//! | `shares` | along which axes is a job cut for several machines? |
//! | `recent` | has a like graph just been planned? |
//! | `needs`, `request`, `picking`, `keyed` | what does a box need of the nodes below it? |

mod bundling;
mod checkpoint;
mod chunks;
mod cores;
mod cost;
mod decoding;
mod describe;
mod folds;
mod following;
mod keeping;
pub mod keyed;
mod lookups;
mod merging;
mod needs;
pub mod picking;
mod placement;
mod planner;
mod pricing;
mod recent;
pub mod request;
mod schedule;
mod search;
mod shares;
mod simulate;
mod stage;
mod subgraph;
#[cfg(test)]
mod tests;
mod tiling;

pub use cores::{Shortfall, shortfall};
pub use keeping::{Sequel, to_keep};
pub use needs::spans;
pub use shares::axes_for_shares;
pub use stage::{
    Consumer, Estimate, Limits, Medium, Merging, Method, Place, Plan, Runs, Schedule, Stage,
    StageStep, StepRole, Target,
};
pub use tiling::BLOCK_BYTES;

use crate::graph::Graph;

/// Below this many nanoseconds, a second plan would take longer to make than it could save.
const WORTH_A_REWRITE: f64 = 2e6;

/// The cheapest plan that the search finds. The graph's outputs must not be empty.
pub fn plan(graph: Graph, sink: &Consumer, limits: Limits) -> Plan {
    let limits = chunks::fitted(limits, &graph, sink);
    if let Some((stages, estimate)) = recent::find(&graph, sink, limits) {
        return Plan {
            graph,
            stages,
            estimate,
        };
    }
    let mut best = search::plan(graph, sink, limits);
    let is_quick = best.estimate.time < WORTH_A_REWRITE && best.estimate.spill_bytes == 0;
    if is_quick && limits.seed.is_none() {
        recent::remember(&best, sink, limits);
        return best;
    }
    if let Some(rewritten) = best.graph.with_neighbourhoods() {
        let other = search::plan(rewritten, sink, limits);
        if limits.prefers(other.estimate.time, best.estimate.time, usize::MAX) {
            best = other;
        }
    }
    best = bundling::bundled(best, sink, limits);
    // Last first, since a rewrite moves the nodes that come after it.
    for lookup in lookups::candidates(&best.graph, limits).into_iter().rev() {
        let other = search::plan(lookups::rewrite(&best.graph, lookup), sink, limits);
        if limits.prefers(other.estimate.time, best.estimate.time, lookup) {
            best = other;
        }
    }
    for scan in checkpoint::candidates(&best.graph, limits)
        .into_iter()
        .rev()
    {
        let rewritten = checkpoint::rewrite(&best.graph, scan, limits);
        let other = search::plan(rewritten, sink, limits);
        if limits.prefers(other.estimate.time, best.estimate.time, scan) {
            best = other;
        }
    }
    best
}
