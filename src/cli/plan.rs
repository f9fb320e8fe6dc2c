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
    rows: Vec<[String; 3]>,
    /// Every tensor so far, and so every stage, stays alive: stages are told apart by their addresses.
    tensors: Vec<Tensor>,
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
                let how = if self.tensors.last().is_some_and(Tensor::is_sequential) { "stream" } else { "stored" };
                self.rows.last_mut().into_iter().for_each(|row| row[2] = how.into());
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
                let Some(first) = collection.members.first_mut() else { return Ok(()) };
                let value = first.value(engine)?;
                *first = Member::ready(first.name.clone(), value.clone());
                (value.tensor, among)
            }
        };
        let kind = if self.tensors.last().is_some_and(|input| tensor.is_view_of(input)) { "view" } else { "pass" };
        let how = [kind.to_owned()].into_iter().chain(self.new_stages(engine, &tensor)).collect::<Vec<_>>().join(", ");
        self.rows.push([name.into(), format!("{} {}{among}", tensor.dtype(), listed(tensor.shape())), how]);
        self.tensors.push(tensor);
        Ok(())
    }

    fn new_stages(&mut self, engine: &Engine, tensor: &Tensor) -> Vec<String> {
        let known = self.stages.len();
        for stage in tensor.stages(engine) {
            if !self.stages.contains(&stage) {
                self.stages.push(stage);
            }
        }
        self.stages[known..].iter().map(|stage| stage.description.clone()).collect()
    }

    pub fn close(mut self, engine: &Engine, console: &mut Console, writer: Option<&Writer>) -> Result<()> {
        let Some(writer) = writer else { return self.show(console, "print", Vec::new()) };
        let read = self.tensors.last().map(|tensor| writer.plan(engine, tensor));
        let stages = read.map(|tensor| self.new_stages(engine, &tensor)).unwrap_or_default();
        let format = if let Encoding::As(format) = writer.encoding { format.name() } else { "json" };
        self.show(console, &writer.destination.name(), [format!("write {format}")].into_iter().chain(stages).collect())
    }

    pub fn show(mut self, console: &mut Console, last: &str, how: Vec<String>) -> Result<()> {
        self.rows.push([last.into(), String::new(), how.join(", ")]);
        aligned(&self.rows, &[]).iter().try_for_each(|line| console.line(line))
    }
}
