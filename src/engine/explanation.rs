//! The plans of one command line, as `--explain` gathers them.

/// Stages that are kept for listing. A collection may have a plan for each of a million members.
const MOST_LISTED: usize = 50;

/// What the planner expects some stages to cost.
#[derive(Debug, Clone, Copy, Default)]
pub struct Totals {
    pub passes: usize,
    pub read_bytes: usize,
    pub spill_bytes: usize,
    /// The peak of memory, where the other figures are sums.
    pub memory_bytes: usize,
}

/// One stage of a plan, in the words that `--explain` prints.
#[derive(Debug, Clone)]
pub struct StageText {
    /// The pass that it is, or is pulled along by, counted from 1.
    pub pass: usize,
    pub heading: String,
    /// For each node: its number, what it is, its dtype and shape, and how it is had.
    pub rows: Vec<[String; 4]>,
    /// Whether it had to run, because a shape or a check depends on its values.
    pub has_run: bool,
    pub totals: Totals,
}

/// The stages and the totals of all plans so far.
#[derive(Debug, Clone, Default)]
pub struct Explanation {
    /// The first `MOST_LISTED` stages.
    pub stages: Vec<StageText>,
    pub totals: Totals,
    /// For a share of a job: what one process would read for all of it.
    pub whole_read_bytes: f64,
}

impl Explanation {
    /// Adds one plan, whose passes are counted from 1.
    pub fn add(&mut self, stages: impl Iterator<Item = StageText>, totals: Totals) {
        let (earlier, room) = (self.totals.passes, MOST_LISTED - self.stages.len());
        let renumbered = |stage: StageText| StageText {
            pass: earlier + stage.pass,
            ..stage
        };
        self.stages.extend(stages.take(room).map(renumbered));
        self.totals = Totals {
            passes: earlier + totals.passes,
            read_bytes: self.totals.read_bytes.saturating_add(totals.read_bytes),
            spill_bytes: self.totals.spill_bytes.saturating_add(totals.spill_bytes),
            memory_bytes: self.totals.memory_bytes.max(totals.memory_bytes),
        };
    }
}
