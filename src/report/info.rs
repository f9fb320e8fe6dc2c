//! `info`: what the headers say.

use serde_json::json;

use super::words::Rows;
use super::{Console, Examine, Style, Survey, Verdict};
use crate::engine::Engine;
use crate::error::Result;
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
    dtype: String,
    shape: Vec<usize>,
    bytes: Option<usize>,
    /// `None` for a dtype that we cannot compute on.
    layout: Option<Layout>,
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
            },
            Entry::Value(value) => {
                let (tensor, dtype) = (&value.tensor, value.tensor.dtype().to_string());
                Facts {
                    dtype,
                    shape: tensor.shape().into(),
                    bytes: Some(tensor.bytes()),
                    layout: Some(tensor.layout().clone()),
                }
            }
        })
    }
}

impl Survey for Info {
    type Finding = Facts;

    fn record(
        &mut self,
        console: &mut Console,
        name: &str,
        Facts {
            dtype,
            shape,
            bytes,
            layout,
        }: Facts,
    ) -> Result<()> {
        if self.json {
            let (strides, contiguous) = layout
                .as_ref()
                .map(|layout| (layout.strides(), layout.is_contiguous()))
                .unzip();
            let object = json!({"name": name, "dtype": dtype, "shape": shape, "bytes": bytes, "strides": strides, "contiguous": contiguous});
            return console.json(&object);
        }
        let remark = match layout {
            None => "unsupported dtype".into(),
            Some(layout) if layout.is_contiguous() => String::new(),
            Some(layout) => format!("strides {}, not contiguous", listed(layout.strides())),
        };
        self.values = self.values.saturating_add(shape.iter().product());
        self.bytes = self.bytes.saturating_add(bytes.unwrap_or(0));
        let size = bytes.map(size).unwrap_or_default();
        (self.rows).push([
            &shown(name),
            &shown(&dtype),
            &listed(&shape),
            &size,
            &remark,
        ]);
        Ok(())
    }

    fn finish(&mut self, console: &mut Console) -> Result<Verdict> {
        self.rows
            .lines(&[3])
            .try_for_each(|line| console.line(line))?;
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
