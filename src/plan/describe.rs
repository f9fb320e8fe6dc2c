//! A plan in words, for `--explain`.

use super::stage::{Estimate, Medium, Method, Place, Plan, Stage, StageStep, StepRole, Target};
use crate::graph::{NodeId, Op};
use crate::phrases::{counted, listed, size};

/// Steps of a stage that are listed. A long join would have thousands.
const MOST_LISTED: usize = 40;

impl Plan {
    /// How many stages of the plan are passes of their own.
    pub fn passes(&self) -> usize {
        self.stages.iter().filter(|stage| stage.is_pass()).count()
    }

    /// What a stage makes, where that goes, and in what blocks. `kept` is what the plan's result
    /// takes, if it is kept for later plans.
    pub fn heading(&self, stage: &Stage, kept: Estimate, is_for_building: bool) -> String {
        let result = match stage.target {
            Target::Sink if kept.spill_bytes > 0 => {
                format!("keep the result, {} on disk", size(kept.spill_bytes))
            }
            Target::Sink if kept.memory_bytes > 0 => {
                format!("keep the result, {} in memory", size(kept.memory_bytes))
            }
            Target::Sink if is_for_building => "values that a shape or a check needs".into(),
            Target::Sink => "the output".into(),
            Target::Store {
                node,
                place,
                ref span,
            } => {
                let place = if place == Place::Memory {
                    "in memory"
                } else {
                    "on disk"
                };
                let bytes = span.len() * self.graph[node].dtype.width();
                format!("keep #{node}, {} {place}", size(bytes))
            }
            Target::Window { node } => format!("stream #{node} to its readers"),
        };
        let blocks = counted(stage.blocks().len(), "block");
        let backwards = if stage.schedule.reversed.is_empty() {
            ""
        } else {
            ", backwards"
        };
        let group = stage.schedule.group.as_ref();
        let grouped = group.map_or(String::new(), |it| format!(", in groups of {}", listed(it)));
        format!(
            "{result}; {blocks} of {}{grouped}{backwards}",
            listed(&stage.schedule.block)
        )
    }

    /// A row for each node of a stage: its number, what it is, its dtype and shape, and how it is
    /// had.
    pub fn rows(&self, stage: &Stage) -> Vec<[String; 4]> {
        let used = || {
            stage
                .steps
                .iter()
                .filter(|step| step.role != StepRole::Unused)
        };
        let hidden = used().count().saturating_sub(MOST_LISTED);
        let mut rows = Vec::new();
        if hidden > 0 {
            let earlier = counted(hidden, "earlier step");
            rows.push([String::new(), earlier, String::new(), String::new()]);
        }
        rows.extend(
            used()
                .skip(hidden)
                .map(|step| self.row(step.node, self.how(step))),
        );
        if let Target::Store { node, .. } | Target::Window { node } = stage.target {
            match stage.method {
                Method::Fill => {}
                Method::Fold => rows.push(self.row(node, "folded in segments")),
                Method::Feed => rows.push(self.row(node, "fed block by block")),
                Method::Carry => rows.push(self.row(node, "carried from block to block")),
                Method::Merge => rows.push(self.row(node, "merged from sorted runs")),
            }
        }
        rows
    }

    fn how(&self, step: &StageStep) -> &'static str {
        let node = &self.graph[step.node];
        let is_source = matches!(node.op, Op::Source(_)) && !node.is_distant();
        match step.role {
            StepRole::Compute if node.chunks().is_some() => "decoded by chunks",
            StepRole::Compute if step.cached > 0 => "fused, shared",
            StepRole::Compute | StepRole::Unused => "fused",
            StepRole::Read(Medium::Window) => "streamed",
            StepRole::Read(Medium::Memory) => "from memory",
            StepRole::Read(Medium::Mapped) => "mapped",
            StepRole::Read(Medium::Sliding) => "mapped in parts",
            StepRole::Read(Medium::Distant) => "fetched",
            StepRole::Read(Medium::File) if is_source => "read",
            StepRole::Read(Medium::File) => "from disk",
        }
    }

    fn row(&self, id: NodeId, how: &str) -> [String; 4] {
        const MOST_NAMED: usize = 4;
        let node = &self.graph[id];
        let mut inputs: Vec<_> = node
            .inputs
            .iter()
            .map(|input| format!("#{input}"))
            .collect();
        if inputs.len() > MOST_NAMED {
            inputs = vec![counted(inputs.len(), "part")];
        }
        let what = match inputs.is_empty() {
            true => node.op.name(),
            false => format!("{} of {}", node.op.name(), inputs.join(", ")),
        };
        let signature = format!("{} {}", node.dtype, listed(&node.shape));
        [format!("#{id}"), what, signature, how.into()]
    }
}
