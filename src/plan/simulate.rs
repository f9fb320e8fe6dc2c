//! What a stage costs when it is computed in pieces of some shape.
//!
//! One typical piece is followed down through the fused nodes, as the executor would follow it.
//! Each node gathers *demands*: a sample of the boxes that it is asked for, and how many such boxes
//! there are in the whole stage. Two readers that ask for the same sample share one computation.

use smallvec::SmallVec;

use super::cost;
use super::decoding::Decodes;
use super::keyed;
use super::picking::{GatherBox, PICKED_RUN_BYTES, Picking, Supply};
use super::request::{self, Strided, TOLERATED_WASTE};
use super::stage::{Medium, StageStep, StepRole};
use crate::graph::{Graph, MASK_ZONE, Membership, Op, Reach, SWEEP, Steps};
use crate::layout::{Dims, Layout, Region, count};

/// More different boxes of one node than this would not stay in cache, nor be worth following.
const MOST_DEMANDS: usize = 8;

#[derive(Clone, PartialEq)]
struct Demand {
    sample: Region,
    calls: f64,
    /// The step that has cut its own box into these. It asks for all of them before another reader asks
    /// for the first, so only the readers beneath that step can share them.
    cut_by: Option<usize>,
}

/// What a simulation has found of one step.
#[derive(Clone, Copy, Default)]
pub struct StepUse {
    /// How many boxes of the step to keep for its other readers.
    pub cached: usize,
    /// Whether a stored value is read other than in single runs.
    pub scattered: bool,
}

/// What getting the values of a stage's roots costs, over all its pieces. `time` is in nanoseconds, and
/// infinite if the stage cannot run; sizes are in bytes.
#[derive(Default)]
pub struct SimulationOutcome {
    pub time: f64,
    pub read_bytes: f64,
    /// The requests to other machines, for what is not in chunks.
    pub requests: f64,
    /// The chunks that would be decoded if none were kept. Not part of the figures above.
    pub uncached: Decodes,
    /// The largest buffer that is used.
    pub largest: usize,
    /// The largest that would be used without the limit.
    pub largest_wanted: usize,
    pub uses: Vec<StepUse>,
}

/// A stage, as far as its cost depends on it.
pub struct Simulation<'a> {
    pub graph: &'a Graph,
    pub hulls: &'a [Option<Region>],
    pub steps: &'a [StageStep],
    /// For each step, the extents of a box of whole chunks. Empty if none are decoded.
    pub chunk_extents: &'a [Dims],
    /// The most bytes in a buffer.
    pub limit: usize,
}

/// A simulation under way: the demands on the steps that have yet to be served, and the cost so far.
struct Trace<'a> {
    of: &'a Simulation<'a>,
    demands: Vec<SmallVec<[Demand; 1]>>,
    is_shared: Vec<bool>,
    /// Of the demand that is being served.
    cut_by: Option<usize>,
    outcome: SimulationOutcome,
}

impl Simulation<'_> {
    /// The cost of the stage, if `sample` is one of the `calls` pieces that are asked of each root.
    pub fn run(&self, roots: &[usize], sample: &Region, calls: f64) -> SimulationOutcome {
        let mut trace = Trace {
            of: self,
            demands: vec![SmallVec::new(); self.steps.len()],
            is_shared: vec![false; self.steps.len()],
            cut_by: None,
            outcome: SimulationOutcome {
                uses: vec![StepUse::default(); self.steps.len()],
                ..SimulationOutcome::default()
            },
        };
        for &root in roots {
            trace.ask(root, sample.clone(), calls);
        }
        for at in (0..self.steps.len()).rev() {
            let demands = std::mem::take(&mut trace.demands[at]);
            if demands.len() > MOST_DEMANDS {
                trace.outcome.time = f64::INFINITY;
                break;
            }
            if trace.is_shared[at] {
                trace.outcome.uses[at].cached = demands.len();
            }
            demands
                .into_iter()
                .for_each(|demand| trace.serve(at, demand));
        }
        trace.outcome
    }
}

impl Trace<'_> {
    fn ask(&mut self, at: usize, sample: Region, calls: f64) {
        let cut_by = self.cut_by;
        let demand = Demand {
            sample,
            calls,
            cut_by,
        };
        match self.demands[at].contains(&demand) {
            true => self.is_shared[at] = true,
            false => self.demands[at].push(demand),
        }
    }

    fn use_buffer(&mut self, bytes: usize, calls: f64) {
        self.outcome.largest = self.outcome.largest.max(bytes);
        self.outcome.time += calls * cost::out_of_cache(bytes);
    }

    fn serve(&mut self, at: usize, mut demand: Demand) {
        let Simulation {
            graph,
            steps,
            limit,
            ..
        } = *self.of;
        let (step, node) = (&steps[at], &graph[steps[at].node]);
        self.cut_by = demand.cut_by;
        if step.role != StepRole::Compute {
            let from = Layout::contiguous(&node.shape).region(&demand.sample);
            return self.read(at, &from, demand.calls);
        }
        if let Op::View(layout) = &node.op {
            self.outcome.time += demand.calls * cost::REQUEST;
            return self.fetch(step.inputs[0], layout.region(&demand.sample), demand.calls);
        }
        if node.chunks().is_some() {
            let touched = Decodes::of(node, &demand.sample).times(demand.calls);
            let copying = demand.calls * (cost::REQUEST + demand.sample.count() as f64 * node.work);
            self.outcome.time += copying + touched.chunks * cost::REQUEST;
            self.outcome.uncached += touched;
            return;
        }
        let wanted = request::largest_buffer(graph, step.node, &demand.sample);
        self.outcome.largest_wanted = self.outcome.largest_wanted.max(wanted);
        while let Some(axis) = request::oversized(graph, step.node, &demand.sample, limit) {
            let [_, half] = demand.sample.halves(axis);
            demand.calls *= demand.sample.shape[axis] as f64 / half.shape[axis] as f64;
            demand.sample = half;
            self.cut_by = Some(at);
        }
        let bytes = request::largest_buffer(graph, step.node, &demand.sample);
        self.use_buffer(bytes, demand.calls);
        if let Op::Keyed {
            fold,
            axis,
            ref membership,
        } = node.op
        {
            let work = fold.work(count(&demand.sample.shape[axis + 1..]));
            return self.fold_by_key(at, (axis, membership, work), &demand);
        }
        let mut elements = demand.sample.count();
        let whole_axes = node.whole_axes();
        if !whole_axes.is_empty() {
            let core = count(&graph[node.inputs[0]].shape[whole_axes.clone()]);
            elements = elements / count(&demand.sample.shape[whole_axes]) * core;
            if bytes > limit {
                self.outcome.time = f64::INFINITY;
            }
        }
        self.outcome.time += demand.calls * (cost::REQUEST + elements as f64 * node.work);
        if let Op::Neighbourhood(around) = &node.op {
            let runs = demand.calls * (elements / around.run_len(&demand.sample.shape)) as f64;
            self.outcome.time += runs * around.program.instructions.len() as f64 * cost::LOOP;
        }
        for number in 0..step.inputs.len() {
            if steps[step.inputs[number]].role != StepRole::Unused {
                self.pass_on(at, number, &demand);
            }
        }
    }

    /// Asks for the keys that a box of a keyed fold looks through, and for the rows that it takes.
    fn fold_by_key(
        &mut self,
        at: usize,
        (axis, membership, work): (usize, &Membership, f64),
        demand: &Demand,
    ) {
        let Simulation {
            graph,
            steps,
            chunk_extents,
            limit,
            ..
        } = *self.of;
        let [values, keys] = [0, 1].map(|number| steps[at].inputs[number]);
        let (Demand { sample, calls, .. }, input) = (demand, &graph[steps[values].node]);
        self.outcome.time +=
            calls * (cost::REQUEST + sample.count() as f64 * graph[steps[at].node].work);
        // The sample's own groups may be empty by chance.
        let all_rows = membership.rows_of(0..graph[steps[at].node].shape[axis]);
        if steps[values].role == StepRole::Unused || all_rows.is_empty() {
            return;
        }
        let ([outer, groups, columns], width) = (sample.around(axis), input.dtype.width());
        let own = membership.typical_rows(groups).min(all_rows.len() as f64);
        let scanned = match membership.is_sorted() {
            true => own,
            false => own.max(membership.rows_of(sample.range(axis)).len() as f64),
        };
        let is_picky = keyed::skips_rows(columns * width) && own < scanned;
        let (taken, run) = match is_picky {
            true => (
                own,
                (own.ceil() as usize).min(membership.typical_run() * groups),
            ),
            false => (scanned, scanned.ceil() as usize),
        };
        let mut loaded = sample.clone();
        loaded.shape = keyed::loaded_shape(sample, axis, scanned.ceil() as usize, width, limit);
        let bands = calls * outer as f64 / count(&loaded.shape[..axis]) as f64;
        // A chunk stays decoded from one load to the next.
        let depth = chunk_extents.get(values).map_or(1, |it| it[axis]);
        let rows = loaded.shape[axis].max(depth).min(run);
        self.outcome.time +=
            calls * taken * (outer * columns) as f64 * work + bands * scanned * cost::KEY;
        let first_rows = all_rows.start..all_rows.start + rows;
        self.ask(
            values,
            loaded.with_range(axis, first_rows.clone()),
            bands * taken / rows as f64,
        );
        let (list, stretch) = (
            Region::whole(&graph[steps[keys].node].shape),
            rows.max(SWEEP).min(all_rows.len()),
        );
        match values == keys {
            true => self.ask(
                keys,
                list.with_range(axis, first_rows),
                bands * taken / rows as f64,
            ),
            false => {
                let some = list.with_range(axis, all_rows.start..all_rows.start + stretch);
                self.ask(keys, some, bands * scanned / stretch as f64);
            }
        }
    }

    /// Asks an input of an operation for what one demand needs of it.
    fn pass_on(&mut self, at: usize, number: usize, demand: &Demand) {
        let Simulation {
            graph,
            steps,
            hulls,
            ..
        } = *self.of;
        let (id, input) = (steps[at].node, steps[at].inputs[number]);
        let (node, input_shape) = (&graph[id], &graph[steps[input].node].shape);
        let Demand {
            mut sample,
            mut calls,
            ..
        } = demand.clone();
        let mut picking = None;
        for (axis, &len) in input_shape.iter().enumerate() {
            let range = demand.sample.range(axis);
            let needed = match node.reach(number, axis) {
                Reach::Same => continue,
                Reach::Whole => 0..len,
                Reach::Swept => {
                    calls *= len.div_ceil(SWEEP) as f64;
                    0..len.div_ceil(len.div_ceil(SWEEP))
                }
                Reach::Checkpoint { .. } => 0..1,
                reach @ (Reach::Halo(_) | Reach::Recast { .. } | Reach::Grouped(_)) => {
                    reach.needs(range, len)
                }
                Reach::Prefix { spacing } => {
                    // What lies before the box is computed in boxes of about its own size.
                    let earlier = (range.start % spacing) as f64 / range.len() as f64;
                    let elements = demand.sample.count() as f64;
                    self.outcome.time += calls * earlier * elements * node.work;
                    calls *= 1.0 + earlier;
                    continue;
                }
                Reach::Stepped(lattice) => {
                    let hull = hulls[id]
                        .as_ref()
                        .map_or(range.clone(), |it| it.range(axis));
                    let (needed, share) = stepped(lattice, range, hull);
                    calls *= share;
                    needed
                }
                Reach::Bunched(bounds) => {
                    // The entries may bunch anywhere, so each box is given its share of them.
                    let hull = hulls[id].as_ref().map_or(0..0, |it| it.range(axis));
                    let all = bounds.of(hull.clone());
                    let share = all.len() as f64 * range.len() as f64 / hull.len() as f64;
                    // A mask is read from the start of a zone, however little is wanted.
                    let in_zones = matches!(node.op, Op::Compress { .. }) && number != 1;
                    let share = share + if in_zones { MASK_ZONE as f64 } else { 0.0 };
                    let some = (share.ceil() as usize).min(range.len()).min(all.len());
                    calls *= share / some.max(1) as f64;
                    all.start..all.start + some
                }
                Reach::Picked(bounds) => {
                    let start = bounds.of(range.clone()).start;
                    picking = Some((axis, range.len(), true));
                    start..start + bounds.likely_spread(range)
                }
                Reach::Anywhere => {
                    picking = Some((axis, range.len(), false));
                    0..len
                }
            };
            if needed.is_empty() {
                return;
            }
            sample = sample.with_range(axis, needed);
        }
        let Some((axis, indices, by_slabs)) = picking else {
            return self.ask(input, sample, calls);
        };
        let wanted = GatherBox {
            source: &graph[steps[input].node],
            around: &sample,
            axis,
            indices,
            by_slabs,
        };
        // A search reads stretches of its list by calls, even from a file that is mapped.
        let may_map = !matches!(node.op, Op::Search { .. });
        self.pick(input, &wanted, calls, may_map);
    }

    /// Prices `calls` boxes of a gather or a search from the step `at`.
    fn pick(&mut self, at: usize, wanted: &GatherBox, calls: f64, may_map: bool) {
        let (node, sample, axis) = (wanted.source, wanted.around.clone(), wanted.axis);
        let (width, limit) = (node.dtype.width(), self.of.limit);
        let ((run, picks), is_dense) = (wanted.cells(), wanted.is_dense());
        let (cell, span) = (run * width, sample.span(&node.shape).len() * width);
        let is_read_through = is_dense && sample.shape[axis] * cell <= limit;
        // Long cells, and those that lie close together, are not worth mapping a file for.
        let is_scattered = may_map && cell < TOLERATED_WASTE && !is_read_through;
        let behind = self.stored_behind(at).map(|(stored, medium)| match medium {
            Medium::Mapped if is_scattered => (stored, medium),
            Medium::Mapped | Medium::Sliding => (stored, Medium::File),
            other => (stored, other),
        });
        let supply = match behind {
            None => Supply::Computed,
            Some((_, Medium::Memory | Medium::Mapped)) => Supply::Resident,
            Some(_) => Supply::Requested,
        };
        let picking = wanted.picking(supply, limit);
        let is_loaded = match picking {
            Picking::FromBoxes | Picking::FromOneRun => true,
            Picking::InPlace => is_read_through,
            // Runs that fit a buffer together cost what the box around them does.
            Picking::FromSortedRuns { .. } if behind.is_some() => is_read_through,
            Picking::FromSortedRuns { .. } => is_dense && span <= limit,
        };
        if is_loaded {
            // Each small cell is a load of its own.
            self.outcome.time += calls * picks as f64 * 0.3;
            return self.ask(at, sample, calls);
        }
        if let Some((stored, medium)) = behind {
            self.outcome.time += calls * cost::pick(picks, cell, sample.count() * width, medium);
            self.outcome.uses[stored].scattered |= is_scattered && medium == Medium::Mapped;
            let is_joined =
                matches!(picking, Picking::FromSortedRuns { gap } if span / picks <= cell + gap);
            let bytes = if is_joined && medium == Medium::File {
                span
            } else {
                picks * cell
            };
            if medium == Medium::File {
                let needed = node.bytes() as f64 + calls * (picks * cell.max(8)) as f64;
                self.outcome.time += cost::rereading(calls * bytes as f64, needed);
            }
            if medium == Medium::Distant {
                self.outcome.requests += calls * picks.min(span.div_ceil(cost::gap(medium))) as f64;
            }
            return self.count_read(stored, calls * bytes as f64);
        }
        self.outcome.time += calls * picks as f64 * cost::SORT;
        let first = sample.position(&node.shape);
        if is_dense {
            // Runs are dear across a transposition. The last stands for all, as a scan must reach it.
            let (row, _) = Layout::contiguous(&node.shape).region(&sample).runs();
            let joined = row.min(limit.min(PICKED_RUN_BYTES) / width).max(run);
            let last = Layout::contiguous(&[joined]).shifted((first + row - joined) as isize);
            let runs = sample.count().div_ceil(joined).min(picks);
            return self.fetch(at, last, calls * runs as f64);
        }
        let one = Region::covering(&node.shape, first..first + run).next();
        self.ask(at, one.unwrap_or(sample), calls * picks as f64);
    }

    /// The stored value that a step is, or is a contiguous view of.
    fn stored_behind(&self, at: usize) -> Option<(usize, Medium)> {
        let step = &self.of.steps[at];
        let base = match &self.of.graph[step.node].op {
            Op::View(layout) if step.role == StepRole::Compute && layout.is_contiguous() => {
                step.inputs[0]
            }
            _ => at,
        };
        match self.of.steps[base].role {
            StepRole::Read(medium) => Some((base, medium)),
            StepRole::Compute | StepRole::Unused => None,
        }
    }

    /// A view asks its base for these row-major positions.
    fn fetch(&mut self, at: usize, mut from: Layout, mut calls: f64) {
        let Simulation {
            graph,
            steps,
            limit,
            ..
        } = *self.of;
        let (step, node) = (&steps[at], &graph[steps[at].node]);
        if step.role != StepRole::Compute {
            return self.read(at, &from, calls);
        }
        while !from.is_contiguous() {
            match request::strided(graph, step.node, &step.preferred, &from, limit) {
                Strided::Halve(axis) => {
                    let [_, half] = from.halves(axis);
                    calls *= from.shape()[axis] as f64 / half.shape()[axis] as f64;
                    from = half;
                }
                Strided::Enclose(region, within) => {
                    let width = node.dtype.width();
                    let bytes = region.count() * width;
                    self.outcome.largest_wanted = self.outcome.largest_wanted.max(bytes);
                    self.use_buffer(bytes, calls);
                    self.outcome.time += calls * (cost::REQUEST + cost::copy(&within, width));
                    return self.ask(at, region, calls);
                }
            }
        }
        // A run is a few boxes, for which the largest stands.
        let boxes = Region::covering(&node.shape, from.span());
        if let Some(largest) = boxes.max_by_key(Region::count) {
            let calls = calls * (from.count() as f64 / largest.count() as f64);
            self.ask(at, largest, calls);
        }
    }

    fn read(&mut self, at: usize, from: &Layout, calls: f64) {
        let (step, graph) = (&self.of.steps[at], self.of.graph);
        let StepRole::Read(medium) = step.role else {
            return;
        };
        let (width, size) = (graph[step.node].dtype.width(), graph[step.node].bytes());
        let is_one_run = from.is_contiguous();
        self.outcome.uses[at].scattered |= !is_one_run;
        // One run is read by a call, even from a file that is mapped.
        let medium = if is_one_run && medium == Medium::Mapped {
            Medium::File
        } else {
            medium
        };
        self.outcome.time += calls * cost::fetch(from, width, medium, size);
        let mut elements = from.distinct();
        if medium == Medium::Distant {
            let (run, runs) = from.clusters(cost::gap(medium) / width);
            elements = run * runs;
            self.outcome.requests += calls * runs.max(elements * width / self.of.limit) as f64;
        }
        self.count_read(at, calls * (elements * width) as f64);
    }

    fn count_read(&mut self, at: usize, bytes: f64) {
        let step = &self.of.steps[at];
        let node = &self.of.graph[step.node];
        // A stream is counted once as a whole, and a copy of something distant when it is made.
        let is_copy =
            node.is_stream() || node.is_distant() && step.role != StepRole::Read(Medium::Distant);
        if matches!(node.op, Op::Source(_)) && !is_copy {
            self.outcome.read_bytes += bytes;
        }
    }
}

/// For boxes like `range` that together cover `hull`: a typical range of the input that lies on the
/// lattice, and the share of the boxes that ask for one.
fn stepped(
    lattice: Steps,
    range: std::ops::Range<usize>,
    hull: std::ops::Range<usize>,
) -> (std::ops::Range<usize>, f64) {
    let needed = lattice.within(hull.clone());
    if needed.is_empty() || range.len() >= hull.len() {
        return (needed, 1.0);
    }
    let len = range.len().div_ceil(lattice.step).min(needed.len());
    let start = lattice
        .within(range.clone())
        .start
        .clamp(needed.start, needed.end - len);
    let per_box = range.len() as f64 * needed.len() as f64 / hull.len() as f64;
    (start..start + len, per_box / len as f64)
}
