//! `info`: what the headers say, as a row or a JSON object for each tensor.

use std::sync::Arc;

use serde_json::json;

use super::folding::folded;
use super::overview;
use super::table::TextTable;
use super::{Console, Examine, Style, Survey, Verdict};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::format::{Entry, Input};
use crate::labels::{Labels, Name};
use crate::layout::Layout;
use crate::phrases::{counted, listed, shown, size};

/// How `info` shows what it finds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InfoForm {
    Json,
    /// A line for each tensor.
    Rows,
    /// As `Rows`, but a dataset is shown by its axes, coordinates and variables.
    ForPeople,
    /// As `ForPeople`, with one line for the layers of a model that are alike.
    Folded,
}

/// The report of `info`. Rows wait for the end, so that their columns line up.
pub struct InfoReport<'a> {
    engine: &'a Engine,
    form: InfoForm,
    /// Whether the current input has been shown as a dataset, so that its tensors need no rows.
    is_shown: bool,
    /// The name, dtype, shape, size and remarks of each tensor.
    rows: TextTable,
    total: Total,
    ties: SeenTies,
}

/// What some tensors add up to.
#[derive(Default, Clone, Copy)]
pub(super) struct Total {
    pub tensors: usize,
    pub values: usize,
    pub bytes: usize,
    /// The bytes with quantised tensors at the size of their blocks.
    pub stored_bytes: usize,
}

impl Total {
    /// Counts a tensor, but not the values of one that is tied to an earlier one.
    pub fn add(&mut self, facts: &HeaderFacts, is_repeated: bool) {
        self.tensors += 1;
        if !is_repeated {
            let bytes = facts.bytes.unwrap_or(0);
            self.values = self.values.saturating_add(facts.count());
            self.bytes = self.bytes.saturating_add(bytes);
            self.stored_bytes = self
                .stored_bytes
                .saturating_add(facts.stored_bytes.unwrap_or(bytes));
        }
    }

    /// The bytes, and how many are stored if that is another number.
    pub fn sizes(&self) -> String {
        match self.stored_bytes == self.bytes {
            true => size(self.bytes),
            false => format!(
                "{}, stored in {}",
                size(self.bytes),
                size(self.stored_bytes)
            ),
        }
    }
}

impl std::fmt::Display for Total {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (tensors, values) = (
            counted(self.tensors, "tensor"),
            counted(self.values, "value"),
        );
        write!(f, "{tensors}, {values}, {}", self.sizes())
    }
}

/// The groups of tied tensors of which one has been counted. Each is known by the address of its first's name.
#[derive(Default)]
pub(super) struct SeenTies(std::collections::HashMap<usize, Name>);

impl SeenTies {
    /// Whether the tensor is tied to one that was given earlier.
    pub fn is_repeated(&mut self, facts: &HeaderFacts) -> bool {
        facts.tie().is_some_and(|first| {
            self.0
                .insert(Arc::as_ptr(first).addr(), first.clone())
                .is_some()
        })
    }
}

/// What a header says of one tensor. No input is kept open by it.
pub struct HeaderFacts {
    pub(super) dtype: String,
    pub(super) shape: Vec<usize>,
    pub(super) bytes: Option<usize>,
    /// The bytes of its blocks, if it is quantised.
    stored_bytes: Option<usize>,
    /// `None` for a dtype that we cannot compute on.
    layout: Option<Layout>,
    pub(super) labels: Option<Box<Labels>>,
}

impl HeaderFacts {
    /// The number of elements, or `usize::MAX` if a header claims more.
    pub(super) fn count(&self) -> usize {
        self.shape
            .iter()
            .fold(1, |count, &len| count.saturating_mul(len))
    }

    fn tie(&self) -> Option<&Name> {
        self.labels.as_ref()?.encoding.tie.as_ref()
    }

    /// The earlier member that this one, which is called `name`, is the same tensor as.
    fn tied_to(&self, name: &str) -> Option<&str> {
        let is_itself = |first: &str| {
            name.strip_suffix(first)
                .is_some_and(|it| it.ends_with([':', '/']))
        };
        self.tie().map(|it| &**it).filter(|first| !is_itself(first))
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
    fn remarks(&self, name: &str) -> String {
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
                    .map(|stored| match self.stored_bytes {
                        Some(bytes) => format!("stored as {stored} in {}", size(bytes)),
                        None => format!("stored as {stored}"),
                    }),
                self.tied_to(name).map(|first| format!("tied to {first}")),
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
        if let Some(bytes) = self.stored_bytes {
            object["stored_bytes"] = json!(bytes);
        }
        if let Some(first) = self.tied_to(name) {
            object["tied_to"] = json!(first);
        }
        object
    }
}

impl<'a> InfoReport<'a> {
    /// A report of nothing yet. `engine` reads the ranges of the coordinates of a dataset.
    pub fn new(engine: &'a Engine, form: InfoForm) -> Self {
        Self {
            engine,
            form,
            is_shown: false,
            rows: TextTable::new(5, &[3]),
            total: Total::default(),
            ties: SeenTies::default(),
        }
    }
}

/// The examiner of every form of `info`, which reads no values.
pub struct HeaderReader;

impl Examine for HeaderReader {
    type Finding = HeaderFacts;

    fn examine(&self, _engine: &Engine, entry: Entry) -> Result<HeaderFacts> {
        let labelled = entry.any_array().filter(|it| it.is_labelled());
        // Coordinates and blocks are left out, since they would keep their inputs open.
        let labels = labelled.map(|it| {
            let mut labels = Box::new(it.labels().clone());
            (labels.coordinates, labels.encoding.blocks) = (Vec::new(), None);
            labels
        });
        let stored_bytes = labelled.and_then(|it| Some(it.blocks()?.bytes.bytes()));
        Ok(match entry {
            Entry::Unsupported {
                dtype,
                shape,
                bytes,
                ..
            } => HeaderFacts {
                dtype,
                shape,
                bytes,
                stored_bytes,
                layout: None,
                labels,
            },
            Entry::Array(value) => {
                let (tensor, dtype) = (&value.tensor, value.tensor.dtype().to_string());
                HeaderFacts {
                    dtype,
                    shape: tensor.shape().into(),
                    bytes: Some(tensor.bytes()),
                    stored_bytes,
                    layout: Some(tensor.layout().clone()),
                    labels,
                }
            }
        })
    }
}

impl Survey for InfoReport<'_> {
    type Finding = HeaderFacts;

    fn begin(&mut self, console: &mut Console, input: &Input) -> Result<()> {
        self.is_shown = matches!(self.form, InfoForm::ForPeople | InfoForm::Folded)
            && overview::show(self.engine, console, input)?;
        Ok(())
    }

    fn record(&mut self, console: &mut Console, name: &str, facts: HeaderFacts) -> Result<()> {
        if self.is_shown {
            return Ok(());
        }
        if self.form == InfoForm::Json {
            return console.json(&facts.json(name));
        }
        self.total.add(&facts, self.ties.is_repeated(&facts));
        let size = facts.bytes.map(size).unwrap_or_default();
        let (dtype, shape) = (shown(&facts.dtype), listed(&facts.shape));
        self.rows
            .extend(&[&*shown(name), &dtype, &shape, &size, &facts.remarks(name)]);
        Ok(())
    }

    fn finish(&mut self, console: &mut Console) -> Result<Verdict> {
        if self.form == InfoForm::Folded {
            let table = self.rows.take();
            let row = |row| [0, 1, 2, 3, 4].map(|column| table.cell(row, column).to_owned());
            let rows = folded((0..table.rows()).map(row).collect());
            self.rows.extend(rows.as_flattened());
        }
        self.rows.show(console, 4)?;
        if self.total.tensors > 1 {
            console.line(console.styled(Style::Strong, self.total))?;
        }
        Ok(Verdict::Fine)
    }
}
