//! What `--explain` prints.

use super::session::{Feed, Session, Source};
use crate::engine::{Engine, Stage, Tensor};
use crate::error::Result;
use crate::format::{Contents, Encoding, Input, Member, Writer};
use crate::phrases::listed;
use crate::report::{Console, aligned};

/// A collection is shown by its first member.
#[derive(Default)]
pub struct Plan {
    rows: Vec<Row>,
    /// Every tensor so far, and so every stage, stays alive: stages are told apart by their
    /// addresses.
    tensors: Vec<Tensor>,
}

struct Row {
    name: String,
    signature: String,
    how: String,
    /// Those that no earlier row has.
    stages: Vec<Stage>,
}

impl Plan {
    /// Opens a command's inputs, so that each gets a row.
    pub fn open(&mut self, session: &Session, feed: &mut Feed) -> Result<()> {
        for source in std::mem::take(&mut feed.sources) {
            let is_new = !matches!(source, Source::Incoming(_));
            let mut input = session.open(source, feed)?;
            if is_new {
                self.add(session.engine, &input.label(), &mut input)?;
                let how = if self.tensors.last().is_some_and(Tensor::is_sequential) {
                    "stream"
                } else {
                    "stored"
                };
                self.rows
                    .last_mut()
                    .into_iter()
                    .for_each(|row| row.how = how.into());
            }
            feed.sources.push(Source::Incoming(input.into()));
        }
        Ok(())
    }

    pub fn add(&mut self, engine: &Engine, name: &str, result: &mut Input) -> Result<()> {
        let (tensor, among) = match &mut result.contents {
            Contents::Single(entry) => (entry.clone().value()?.tensor, String::new()),
            Contents::Many(collection) => {
                let among = format!(" (first of {})", collection.members.len());
                let Some(first) = collection.members.first_mut() else {
                    return Ok(());
                };
                let value = first.value(engine)?;
                *first = Member::ready(first.name.clone(), value.clone());
                (value.tensor, among)
            }
        };
        let kind = if self
            .tensors
            .last()
            .is_some_and(|input| tensor.is_view_of(input))
        {
            "view"
        } else {
            "pass"
        };
        let signature = format!("{} {}{among}", tensor.dtype(), listed(tensor.shape()));
        self.push(name, signature, kind.into(), tensor.stages(engine));
        self.tensors.push(tensor);
        Ok(())
    }

    fn push(&mut self, name: &str, signature: String, how: String, stages: Vec<Stage>) {
        let mut row = Row {
            name: name.into(),
            signature,
            how,
            stages: Vec::new(),
        };
        for stage in stages {
            if self
                .rows
                .iter()
                .chain([&row])
                .all(|earlier| !earlier.stages.contains(&stage))
            {
                row.stages.push(stage);
            }
        }
        self.rows.push(row);
    }

    pub fn end_in_writing(
        mut self,
        engine: &Engine,
        console: &mut Console,
        writer: &Writer,
    ) -> Result<()> {
        let result = self.tensors.last();
        let read = result.map(|tensor| writer.plan(engine, tensor));
        let [planned, used] = [result, read.as_ref()]
            .map(|tensor| tensor.map_or(Vec::new(), |tensor| tensor.stages(engine)));
        // The writer may find a way round a spill.
        for row in &mut self.rows {
            row.stages
                .retain(|stage| used.contains(stage) || !planned.contains(stage));
        }
        let format = if let Encoding::As(format) = writer.encoding {
            format.name()
        } else {
            "json"
        };
        self.push(
            &writer.destination.name(),
            String::new(),
            format!("write {format}"),
            used,
        );
        self.show(console)
    }

    pub fn end_in_report(mut self, console: &mut Console, command: &str) -> Result<()> {
        self.push(command, String::new(), String::new(), Vec::new());
        self.show(console)
    }

    fn show(self, console: &mut Console) -> Result<()> {
        let cells = |Row {
                         name,
                         signature,
                         how,
                         stages,
                     }| {
            [
                name,
                signature,
                stages
                    .iter()
                    .fold(how, |how, stage| format!("{how}, {}", stage.description)),
            ]
        };
        let rows: Vec<_> = self.rows.into_iter().map(cells).collect();
        aligned(&rows, &[])
            .iter()
            .try_for_each(|line| console.line(line))
    }
}
