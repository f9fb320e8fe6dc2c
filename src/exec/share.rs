//! The part of a result that falls to one share of a job. It is only a view, so every earlier stage
//! shrinks to what it needs.

use super::planning::limits;

use crate::engine::Engine;
use crate::graph::{Graph, Tensor};
use crate::layout::{Dims, Region, Share};
use crate::plan::{self, Consumer};

impl Tensor {
    /// The view of one box of the tensor.
    pub fn boxed(&self, region: &Region) -> Self {
        self.with_layout(self.layout().region(region))
    }

    /// The order in which [`Share::of`] had best cut its axes.
    pub fn axes_for_shares(&self, unit: &[usize], count: usize) -> Dims {
        if self.count() == 0 {
            return (0..self.rank()).collect();
        }
        let graph_of = |region: &Region| Graph::of(&[&self.boxed(region)]);
        plan::axes_for_shares((self.shape(), unit), count, graph_of)
    }

    /// Under `--explain`, counts what one process would read for all of it.
    pub fn explain_whole(&self, engine: &Engine) {
        if engine.is_explaining() && self.count() > 0 {
            let plan = plan::plan(Graph::of(&[self]), &Consumer::Positioned, limits(engine));
            engine.with_explanation(|it| it.whole_read_bytes += plan.estimate.read_bytes);
        }
    }
}

/// A share's box of values that are only looked at. Nothing would notice shares that disagreed about
/// the box, so it depends on no plan: it is made of the `chunks` in which the values are stored.
pub fn box_to_judge(share: Share, shape: &[usize], chunks: Option<&Dims>) -> Option<Region> {
    let unit = chunks.filter(|it| it.len() == shape.len() && !it.contains(&0));
    let unit = unit.cloned().unwrap_or(Dims::from_elem(1, shape.len()));
    share.of(shape, &unit, &Vec::from_iter(0..shape.len()))
}
