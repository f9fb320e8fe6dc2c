//! Making room for kernels that need a whole lane or matrix at once.
//!
//! A sort can fall back on merging, but a transform or a factorisation cannot be cut up. If each
//! thread's share is too small for one core, fewer threads work on its stage. If all of the budget is, the plan
//! must not run, and the user is told how much would do.

use super::search;
use super::stage::{Consumer, Limits, Plan, StepRole};
use crate::graph::{NodeId, Op};

/// Why a plan cannot run.
#[derive(Debug)]
pub struct Shortfall {
    /// The node whose cores do not fit.
    pub node: NodeId,
    /// The factor by which the budget must grow, a power of two.
    pub factor: usize,
}

/// A kernel that the plan computes in a stage with too little room.
fn unfit_kernel(plan: &Plan) -> Option<NodeId> {
    let unfit = plan
        .stages
        .iter()
        .filter(|it| it.estimate.time.is_infinite());
    let computed = unfit
        .flat_map(|stage| &stage.steps)
        .filter(|it| it.role == StepRole::Compute);
    let mut nodes = computed.map(|step| step.node);
    nodes.find(|&id| matches!(plan.graph[id].op, Op::Batched(_)))
}

/// What a plan lacks, if it cannot run within the limits that it was made for.
pub fn shortfall(plan: &Plan, sink: &Consumer, limits: Limits) -> Option<Shortfall> {
    let node = unfit_kernel(plan)?;
    let does = |factor: &usize| {
        let more = Limits {
            working: limits.working.saturating_mul(*factor),
            held: limits.held.saturating_mul(*factor),
            ..limits
        };
        unfit_kernel(&search::plan(plan.graph.clone(), sink, more)).is_none()
    };
    let mut factors = (1..usize::BITS).map(|doublings| 1 << doublings);
    Some(Shortfall {
        node,
        factor: factors.find(does).unwrap_or(usize::MAX),
    })
}
