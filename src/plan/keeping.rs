//! Which values are kept for later plans.
//!
//! A command line may take several plans: a shape can depend on values, and each member of a
//! collection has a plan of its own. A stream must be kept if a later plan may read it, and a value
//! that is dear to compute had better be.

use super::cost;
use super::stage::Place;
use crate::graph::{Access, Op, Source, Usage};

/// Below this many nanoseconds, computing a value again is quicker than a plan that stores it.
const WORTH_KEEPING: f64 = 200e3;

/// What may follow a plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sequel {
    /// Whoever holds one of the plan's expressions may read it afterwards.
    ByHolders,
    /// The results leave the program. Only other members of a collection may come to read the same.
    ByOtherMembers,
}

/// The readers through which a stream's values are needed, now and later.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exposure {
    Nobody,
    /// Only this plan.
    Plan,
    /// Only the expression at this place, which outlives the plan.
    Through(usize),
    Several,
}

impl Exposure {
    fn with(self, other: Self) -> Self {
        match self {
            Self::Nobody => other,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

/// The places in a census of the expressions to keep. `is_borrowed` says whether a stream belongs
/// to more than the present piece of work.
pub fn to_keep(
    census: &[Usage],
    sequel: Sequel,
    is_borrowed: impl Fn(&Source) -> bool,
) -> Vec<usize> {
    let is_awaited = |usage: &Usage| sequel == Sequel::ByHolders && usage.is_held;
    let mut is_kept = dear_to_repeat(census, is_awaited);
    let mut exposures = vec![Exposure::Nobody; census.len()];
    for (place, usage) in census.iter().enumerate().rev() {
        let mut exposure = exposures[place];
        if usage.is_result {
            exposure = exposure.with(Exposure::Plan);
        }
        if is_awaited(usage) || is_kept[place] {
            exposure = Exposure::Through(place);
        }
        for &input in &usage.inputs {
            exposures[input] = exposures[input].with(exposure);
        }
        let Some(Op::Source(source)) = usage.op() else {
            continue;
        };
        if !source.access.is_sequential() {
            continue;
        }
        match exposure {
            _ if is_borrowed(source) && (sequel == Sequel::ByOtherMembers || usage.is_held) => {
                is_kept[place] = true;
            }
            Exposure::Nobody | Exposure::Plan => {}
            Exposure::Through(only) if is_kept[only] || census[only].bytes() <= usage.bytes() => {
                is_kept[only] = true;
            }
            Exposure::Through(_) | Exposure::Several => is_kept[place] = true,
        }
    }
    (0..census.len()).filter(|&place| is_kept[place]).collect()
}

/// For each expression, whether it may be read again and takes longer to compute than to store.
fn dear_to_repeat(census: &[Usage], is_awaited: impl Fn(&Usage) -> bool) -> Vec<bool> {
    let (mut times, mut is_dear) = (Vec::<f64>::new(), Vec::new());
    for usage in census {
        let bytes = usage.bytes() as f64;
        let reading = bytes * cost::FILE_READ;
        let own = match usage.op() {
            _ if usage.is_kept() => reading,
            Some(Op::Source(source)) if source.access == Access::Distant => cost::distant(bytes),
            Some(Op::Chunks(chunked)) if chunked.source.access == Access::Distant => {
                cost::distant(bytes)
            }
            Some(Op::Source(_)) => reading,
            _ => usage.own_time() + usage.decoding_time(),
        };
        let time = own + usage.inputs.iter().map(|&input| times[input]).sum::<f64>();
        let keeping = cost::store(usage.bytes(), Place::Disk)
            + cost::beyond_page_cache(usage.bytes())
            + 2.0 * reading;
        // After a second reading a third is only a guess, so computing must then cost twice as much as keeping.
        let was_read = usage.is_covered && usage.mark_read();
        let pays = (is_awaited(usage) && time > keeping) || (was_read && time > 2.0 * keeping);
        is_dear.push(pays && usage.is_covered && !usage.is_kept() && time > WORTH_KEEPING);
        times.push(if is_dear[times.len()] { reading } else { time });
    }
    is_dear
}
