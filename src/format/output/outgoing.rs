//! The members of a collection on their way to an output.
//!
//! A header needs the shapes of all members before the data of any, and an expression for each of a
//! million members would outgrow the budget. So a member is built twice: once to describe it, which
//! also finds most errors before anything is written, and again when its turn comes. Only those
//! whose building did real work are kept in between, as far as there is room.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use crate::engine::executor::Flow;
use crate::engine::{Engine, lock};
use crate::error::{ErrorKind, Result, error, fail};
use crate::exec::{in_order, side_by_side};
use crate::format::{Declaration, Entry, Member};
use crate::graph::Tensor;
use crate::phrases::shown;

/// What one node of an expression takes until it is planned, roughly.
const NODE_BYTES: usize = 1 << 10;
/// Members that are kept once memory is short. Each may hold a temporary file open.
const MOST_SPILLED: usize = 32;

/// What a format says about a member, and the elements or bytes that it stores.
pub type Encoded<H> = (H, Tensor);

/// Encodes the entry of the member of some name, or fails if the format cannot hold that entry.
pub type Encode<H> = fn(&str, Entry) -> Result<Encoded<H>>;

/// What is remembered of every member.
#[derive(Clone, Copy)]
struct MemberSummary {
    /// The bytes that computing the member touches, or `None` if that is worth every thread.
    work: Option<u32>,
    /// A hash of the member's header and size, which its second building must agree with.
    fingerprint: u64,
}

/// A member that has been built, and the engine that holds its open inputs.
type KeptMember<H> = Box<(Encoded<H>, Engine)>;

/// Members that have been described, and can each be taken once.
pub struct Outgoing<H> {
    members: Vec<Member>,
    encode: Encode<H>,
    summaries: Vec<MemberSummary>,
    kept: Mutex<HashMap<usize, KeptMember<H>>>,
}

/// What may still be kept between the two buildings.
struct KeepingAllowance {
    /// The nodes of expressions.
    nodes: usize,
    /// The members that may be kept although memory is short.
    spilled: usize,
}

impl KeepingAllowance {
    fn admits(&mut self, engine: &Engine, tensor: &Tensor) -> bool {
        let is_spilled = usize::from(engine.budget.held.is_low());
        let admits = tensor.expression_size() <= self.nodes && is_spilled <= self.spilled;
        if admits {
            self.nodes -= tensor.expression_size();
            self.spilled -= is_spilled;
        }
        admits
    }
}

fn fingerprint<H: Hash>((header, tensor): &Encoded<H>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (header, tensor.bytes()).hash(&mut hasher);
    hasher.finish()
}

fn encoded<H>(engine: &Engine, member: &Member, encode: Encode<H>) -> Result<Encoded<H>> {
    let entry = member.load(engine)?;
    let advice = copying_advice(&entry);
    encode(&member.name, entry).map_err(|why| match advice {
        Some(advice) if why.kind() == ErrorKind::Unsupported => {
            error!(Unsupported, "{why}; {advice}")
        }
        _ => why,
    })
}

/// Names the outputs that could copy an entry which cannot be computed on.
fn copying_advice(entry: &Entry) -> Option<&'static str> {
    let Entry::Unsupported {
        data: Some(data), ..
    } = entry
    else {
        return None;
    };
    Some(match data.declaration {
        Declaration::Npy(_) => "it can be copied only into an .npz or a folder",
        Declaration::Safetensors(_) => "it can be copied only into safetensors",
        Declaration::File => "it can be copied only into an .npz",
    })
}

impl<H: Hash + Send> Outgoing<H> {
    /// Builds every member, and shows each to `describe`, in order and with its name.
    pub fn new(
        engine: &Engine,
        members: Vec<Member>,
        encode: Encode<H>,
        mut describe: impl FnMut(&str, &Encoded<H>) -> Result<()> + Send,
    ) -> Result<Self> {
        let (mut summaries, mut kept) = (Vec::with_capacity(members.len()), HashMap::new());
        let mut room = KeepingAllowance {
            nodes: engine.budget.working / 4 / NODE_BYTES,
            spilled: MOST_SPILLED,
        };
        let build = |own: &Engine, number: usize| {
            let encoded = encoded(own, &members[number], encode)?;
            let summary = MemberSummary {
                work: (encoded.1.is_small()).then(|| encoded.1.largest_value() as u32),
                fingerprint: fingerprint(&encoded),
            };
            Ok((encoded, summary))
        };
        in_order(engine, members.len(), build, |own, number, built| {
            let (encoded, summary) = built?;
            describe(&members[number].name, &encoded)?;
            summaries.push(summary);
            // A member cannot be built again if it read a pipe, or if it is the only one, whose operands are gone.
            let is_unrepeatable = members.len() == 1 || own.has_opened_pipe();
            if is_unrepeatable || (own.has_kept_values() && room.admits(engine, &encoded.1)) {
                let holder = engine.scoped();
                holder.adopt_inputs(own);
                if members.len() == 1 {
                    holder.borrow_inputs(engine);
                }
                kept.insert(number, Box::new((encoded, holder)));
            }
            Ok(Flow::Continue(()))
        })?;
        Ok(Self {
            members,
            encode,
            summaries,
            kept: kept.into(),
        })
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// The name of a member.
    pub fn name(&self, number: usize) -> &str {
        &self.members[number].name
    }

    /// One member, just as it was described. Each may be taken once. Its inputs are then open in
    /// `engine`, which must close them.
    pub fn take(&self, engine: &Engine, number: usize) -> Result<Encoded<H>> {
        let kept = lock(&self.kept).remove(&number);
        if let Some((encoded, holder)) = kept.map(|kept| *kept) {
            engine.adopt_inputs(&holder);
            return Ok(encoded);
        }
        let encoded = encoded(engine, &self.members[number], self.encode)?;
        if fingerprint(&encoded) != self.summaries[number].fingerprint {
            let name = shown(self.name(number));
            fail!("the member '{name}' changed its shape or dtype while it was being read");
        }
        Ok(encoded)
    }

    /// The bytes that computing a member touches, or `None` if the member is worth every thread.
    pub fn work(&self, number: usize) -> Option<usize> {
        self.summaries[number].work.map(|work| work as usize)
    }

    /// Takes every member, and gives it to `write` with its name. Small ones go side by side.
    pub fn for_each(
        &self,
        engine: &Engine,
        write: impl Fn(&Engine, &str, Encoded<H>) -> Result<()> + Sync,
    ) -> Result<()> {
        side_by_side(
            engine,
            self.len(),
            |own, number| self.take(own, number),
            |(_, tensor)| tensor.is_small(),
            |own, number, encoded| write(own, self.name(number), encoded),
            |_, written| written.map(Flow::Continue),
        )
    }
}
