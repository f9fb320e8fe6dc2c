//! `info --metadata`: the metadata of each input, and the attributes of each tensor that has any.

use serde_json::{Map, Value, json};

use super::info::HeaderFacts;
use super::table::attribute_lines;
use super::{Console, Style, Survey};
use crate::error::Result;
use crate::format::{Contents, Input};
use crate::phrases::shown;

/// The report of `info --metadata`, which tells each input as it comes.
#[derive(Default)]
pub struct MetadataReport {
    json: bool,
    /// For an input that is one tensor, what its collection has. It is shown with the attributes.
    of_single: Option<Map<String, Value>>,
}

impl MetadataReport {
    /// A report as text, or as JSON objects.
    pub fn new(json: bool) -> Self {
        Self {
            json,
            ..Self::default()
        }
    }

    fn show(&self, console: &mut Console, name: &str, metadata: &Map<String, Value>) -> Result<()> {
        if self.json {
            return console.json(&json!({"name": name, "metadata": metadata}));
        }
        let remark = if metadata.is_empty() {
            "  no metadata"
        } else {
            ""
        };
        console.line(format_args!(
            "{}{remark}",
            console.styled(Style::Strong, shown(name))
        ))?;
        let lines = attribute_lines(metadata, usize::MAX);
        lines
            .iter()
            .try_for_each(|line| console.wrapped_line(&format!("  {line}")))
    }
}

impl Survey for MetadataReport {
    type Finding = HeaderFacts;

    fn begin(&mut self, console: &mut Console, input: &Input) -> Result<()> {
        self.of_single = None;
        match &input.contents {
            Contents::Many(collection) => self.show(
                console,
                &input.name,
                &collection.metadata.clone().unwrap_or_default().json(),
            ),
            Contents::Single(_) => {
                let inherited = input.origin.as_ref().and_then(|(_, it)| it.clone());
                self.of_single = Some(inherited.unwrap_or_default().json());
                Ok(())
            }
        }
    }

    fn record(&mut self, console: &mut Console, name: &str, facts: HeaderFacts) -> Result<()> {
        let attributes = facts
            .labels
            .map(|it| it.attributes_with_geometry().json())
            .filter(|it| !it.is_empty());
        match attributes.or(self.of_single.take()) {
            Some(metadata) => self.show(console, name, &metadata),
            None => Ok(()),
        }
    }
}
