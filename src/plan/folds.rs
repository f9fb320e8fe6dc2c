//! What the folds of a bundle cost and hold in their stage.

use super::keyed::open_groups;
use crate::graph::{Folding, Node, Op};
use crate::layout::count;

/// If the folds of a bundle can go abreast, one reduction that costs what they do together.
pub fn abreast(bundle: &Node) -> Option<Node> {
    let Op::Bundle(foldings) = &bundle.op else {
        return None;
    };
    let first = &foldings[0];
    let is_alike = |other: &Folding| {
        matches!(other.op, Op::Reduce { .. })
            && other.axis() == first.axis()
            && other.shapes == first.shapes
    };
    foldings.iter().all(is_alike).then(|| Node {
        op: first.op.clone(),
        dtype: first.dtypes[1],
        shape: first.shapes[1].clone(),
        work: foldings.iter().map(Folding::work).sum(),
        widest: bundle
            .widest
            .max(foldings.iter().map(Folding::state_width).sum()),
        ..bundle.clone()
    })
}

/// The bytes that the folds of a bundle hold while they are fed: their states, a second set of
/// states for a segment, and results on their way out.
pub fn fed_bytes(foldings: &[Folding]) -> usize {
    let of_folding = |folding: &Folding| {
        let columns = count(&folding.shapes[0][folding.axis() + 1..]);
        let sets = if matches!(folding.op, Op::Reduce { .. }) {
            2
        } else {
            1
        };
        let per_state = sets * folding.state_width() + folding.dtypes[1].width();
        (open_groups(folding) * columns).saturating_mul(per_state)
    };
    foldings
        .iter()
        .map(of_folding)
        .fold(0, usize::saturating_add)
}
