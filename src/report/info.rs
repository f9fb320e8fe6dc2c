//! `info`: what the headers say.

use serde_json::json;

use super::overview;
use super::words::Rows;
use super::{Console, Examine, Style, Survey, Verdict};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::format::{Entry, Input};
use crate::labels::Labels;
use crate::layout::Layout;
use crate::phrases::{counted, listed, shown, size};

/// How `info` shows what it finds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InfoForm {
    Json,
    /// A line for each tensor.
    Rows,
    /// The same, but a dataset is shown by its axes, coordinates and variables.
    ForPeople,
}

pub struct Info<'a> {
    engine: &'a Engine,
    form: InfoForm,
    /// Whether the current input has been shown as a dataset, so that its tensors need no rows.
    is_shown: bool,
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
    pub(super) labels: Option<Box<Labels>>,
}

impl Facts {
    pub(super) fn count(&self) -> usize {
        self.shape
            .iter()
            .fold(1, |count, &len| count.saturating_mul(len))
    }

    /// The name of each axis, if any has one.
    fn axis_names(&self) -> Option<Vec<Option<&str>>> {
        let labels = self
            .labels
            .as_ref()
            .filter(|it| it.names().next().is_some())?;
        Some(
            labels
                .axes
                .iter()
                .take(self.shape.len())
                .map(Option::as_deref)
                .collect(),
        )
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
        let details = self.labels.iter().flat_map(|labels| {
            let names = Vec::from_iter(
                self.axis_names()
                    .into_iter()
                    .flatten()
                    .map(|name| name.unwrap_or("_")),
            );
            let encoding = &labels.encoding;
            [
                (!names.is_empty()).then(|| format!("axes ({})", names.join(", "))),
                encoding
                    .stored_as
                    .as_ref()
                    .map(|stored| format!("stored as {stored}")),
                encoding
                    .chunks
                    .as_ref()
                    .map(|chunks| format!("chunks {}", listed(chunks))),
                encoding.compression.clone(),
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
        if let Some(Labels { encoding, .. }) =
            self.labels.as_deref().filter(|it| it.headings.is_none())
        {
            object["stored"] = json!(encoding.stored_as);
            object["chunks"] = json!(encoding.chunks.as_deref());
            object["compression"] = json!(encoding.compression);
            object["dimensions"] = json!(self.axis_names());
        }
        object
    }
}

impl<'a> Info<'a> {
    pub fn new(engine: &'a Engine, form: InfoForm) -> Self {
        Self {
            engine,
            form,
            is_shown: false,
            rows: Rows::default(),
            values: 0,
            bytes: 0,
        }
    }
}

/// Reads no values.
pub struct Headers;

impl Examine for Headers {
    type Finding = Facts;

    fn examine(&self, _engine: &Engine, entry: Entry) -> Result<Facts> {
        let labelled = entry.any_array().filter(|it| it.is_labelled());
        // Coordinates are left out, since they would keep their inputs open.
        let labels = labelled.map(|it| {
            Labels {
                coordinates: Vec::new(),
                ..it.labels().clone()
            }
            .into()
        });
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
                labels,
            },
            Entry::Array(value) => {
                let (tensor, dtype) = (&value.tensor, value.tensor.dtype().to_string());
                Facts {
                    dtype,
                    shape: tensor.shape().into(),
                    bytes: Some(tensor.bytes()),
                    layout: Some(tensor.layout().clone()),
                    labels,
                }
            }
        })
    }
}

impl Survey for Info<'_> {
    type Finding = Facts;

    fn begin(&mut self, console: &mut Console, input: &Input) -> Result<()> {
        self.is_shown =
            self.form == InfoForm::ForPeople && overview::show(self.engine, console, input)?;
        Ok(())
    }

    fn record(&mut self, console: &mut Console, name: &str, facts: Facts) -> Result<()> {
        if self.is_shown {
            return Ok(());
        }
        if self.form == InfoForm::Json {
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
