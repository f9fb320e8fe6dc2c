//! What `--explain` prints: the plans that the command made, just as it would have run them.

use serde_json::{Value, json};

use super::console::{Console, Style};
use super::table::aligned;
use crate::engine::{Explanation, StageText, Totals};
use crate::error::Result;
use crate::layout::Share;
use crate::phrases::{shown, size};

/// Writes the plan as one object, with the totals and the first stages.
pub fn as_json(
    console: &mut Console,
    explanation: &Explanation,
    share: Option<Share>,
) -> Result<()> {
    let node = |[number, operation, signature, how]: &[String; 4]| json!({"node": number, "operation": operation, "result": signature, "how": how});
    let stage = |stage: &StageText| {
        json!({
            "pass": stage.pass,
            "result": stage.heading,
            "has_run": stage.has_run,
            "spill_bytes": stage.totals.spill_bytes,
            "nodes": stage.rows.iter().map(node).collect::<Value>(),
        })
    };
    let Totals {
        passes,
        read_bytes,
        spill_bytes,
        memory_bytes,
    } = explanation.totals;
    let mut object = json!({
        "passes": passes,
        "read_bytes": read_bytes,
        "spill_bytes": spill_bytes,
        "memory_bytes": memory_bytes,
        "stages": explanation.stages.iter().map(stage).collect::<Value>(),
    });
    if share.is_some() {
        object["whole_read_bytes"] = (explanation.whole_read_bytes as usize).into();
    }
    console.json(&object)
}

/// Writes each stage with a line for each of its nodes, and then the totals.
pub fn as_text(
    console: &mut Console,
    explanation: &Explanation,
    share: Option<Share>,
) -> Result<()> {
    for stage in &explanation.stages {
        let ran = if stage.has_run { ", already run" } else { "" };
        let title = console.styled(Style::Strong, format_args!("pass {}{ran}:", stage.pass));
        console.line(format_args!("{title} {}", stage.heading))?;
        let inert = |row: &[String; 4]| row.each_ref().map(|cell| shown(cell).into_owned());
        let rows: Vec<_> = stage.rows.iter().map(inert).collect();
        aligned(&rows, &[])
            .iter()
            .try_for_each(|row| console.line(format_args!("  {row}")))?;
    }
    let Totals {
        passes,
        read_bytes,
        spill_bytes,
        memory_bytes,
    } = explanation.totals;
    if let Some(last) = explanation.stages.last().filter(|last| last.pass < passes) {
        console.line(format_args!(
            "passes {} to {passes} are not shown",
            last.pass + 1
        ))?;
    }
    console.line(format_args!(
        "{passes} {}: reads {}, spills {}, holds {}",
        if passes == 1 { "pass" } else { "passes" },
        size(read_bytes),
        size(spill_bytes),
        size(memory_bytes)
    ))?;
    let Some(share) = share else { return Ok(()) };
    let whole = explanation.whole_read_bytes as usize;
    console.line(format_args!(
        "share {share}: one process would read {}, so this reads {} beyond an even share",
        size(whole),
        size(read_bytes.saturating_sub(whole / share.count))
    ))
}
