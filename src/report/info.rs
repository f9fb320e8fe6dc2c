//! `info`: what the headers say.

use std::sync::Arc;

use serde_json::json;

use super::words::Rows;
use super::{Console, Examine, Style, Survey, Verdict};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::exec::Details;
use crate::format::Entry;
use crate::layout::Layout;
use crate::phrases::{counted, listed, shown, size};

#[derive(Default)]
pub struct Info {
    json: bool,
    rows: Rows<5>,
    values: usize,
    bytes: usize,
}

pub struct Facts {
    pub(super) dtype: String,
    pub(super) shape: Vec<usize>,
    pub(super) bytes: Option<usize>,
    /// `None` for a dtype that we cannot compute on.
    layout: Option<Layout>,
    pub(super) details: Option<Arc<Details>>,
}

impl Facts {
    pub(super) fn count(&self) -> usize {
        self.shape
            .iter()
            .fold(1, |count, &len| count.saturating_mul(len))
    }

    /// What there is to say besides dtype, shape and size.
    fn remarks(&self) -> String {
        let layout = match &self.layout {
            None if self.dtype == "unknown" || DType::all().any(|it| it.name() == self.dtype) => {
                Some("unsupported encoding".into())
            }
            None => Some("unsupported dtype".into()),
            Some(layout) if layout.is_contiguous() => None,
            Some(layout) => Some(format!(
                "strides {}, not contiguous",
                listed(layout.strides())
            )),
        };
        let details = self.details.iter().flat_map(|it| {
            [
                it.dimensions
                    .as_ref()
                    .map(|names| format!("axes ({})", names.join(", "))),
                it.stored
                    .as_ref()
                    .map(|stored| format!("stored as {stored}")),
                it.chunks
                    .as_ref()
                    .map(|chunks| format!("chunks {}", listed(chunks))),
                it.compression.clone(),
            ]
        });
        shown(&Vec::from_iter(details.chain([layout]).flatten()).join(", ")).into()
    }

    fn json(&self, name: &str) -> serde_json::Value {
        let layout = self.layout.as_ref();
        let (strides, contiguous) = layout.map(|it| (it.strides(), it.is_contiguous())).unzip();
        let mut object = json!({
            "name": name, "dtype": self.dtype, "shape": self.shape, "bytes": self.bytes,
            "strides": strides, "contiguous": contiguous,
        });
        if let Some(details) = &self.details {
            object["stored"] = json!(details.stored);
            object["chunks"] = json!(details.chunks.as_deref());
            object["compression"] = json!(details.compression);
            object["dimensions"] = json!(details.dimensions);
        }
        object
    }
}

impl Info {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            ..Self::default()
        }
    }
}

/// Reads no values.
pub struct Headers;

impl Examine for Headers {
    type Finding = Facts;

    fn examine(&self, _engine: &Engine, entry: Entry) -> Result<Facts> {
        Ok(match entry {
            Entry::Unsupported {
                dtype,
                shape,
                bytes,
                ..
            } => Facts {
                dtype,
                shape,
                bytes,
                layout: None,
                details: None,
            },
            Entry::Value(value) => {
                let (tensor, dtype) = (&value.tensor, value.tensor.dtype().to_string());
                Facts {
                    dtype,
                    shape: tensor.shape().into(),
                    bytes: Some(tensor.bytes()),
                    layout: Some(tensor.layout().clone()),
                    details: value.details.clone(),
                }
            }
        })
    }
}

impl Survey for Info {
    type Finding = Facts;

    fn record(&mut self, console: &mut Console, name: &str, facts: Facts) -> Result<()> {
        if self.json {
            return console.json(&facts.json(name));
        }
        self.values = self.values.saturating_add(facts.count());
        self.bytes = self.bytes.saturating_add(facts.bytes.unwrap_or(0));
        let size = facts.bytes.map(size).unwrap_or_default();
        let (dtype, shape) = (shown(&facts.dtype), listed(&facts.shape));
        (self.rows).push([&shown(name), &dtype, &shape, &size, &facts.remarks()]);
        Ok(())
    }

    fn finish(&mut self, console: &mut Console) -> Result<Verdict> {
        self.rows.show(console, &[3])?;
        if self.rows.len() > 1 {
            let total = format!(
                "{}, {}, {}",
                counted(self.rows.len(), "tensor"),
                counted(self.values, "value"),
                size(self.bytes)
            );
            console.line(console.styled(Style::Strong, total))?;
        }
        Ok(Verdict::Fine)
    }
}
