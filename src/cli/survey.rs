//! Running a report over many inputs.

use super::session::{Feed, Session};
use crate::error::{Error, ErrorKind, Result, fail};
use crate::format::Contents;
use crate::os;
use crate::phrases::shown;
use crate::report::{Console, Survey, Verdict};

impl Session<'_> {
    /// Reports on every tensor of every input, going on past those that cannot be read.
    pub fn survey<S: Survey>(
        &self,
        console: &mut Console,
        mut feed: Feed,
        mut survey: S,
    ) -> anyhow::Result<Verdict> {
        let (engine, mut verdict, mut seen) = (self.engine, Verdict::Fine, 0);
        let mut settle = |console: &mut Console, outcome: Result<()>| match outcome {
            Err(error) if error.kind() != ErrorKind::StdoutClosed => {
                verdict = Verdict::Trouble;
                console
                    .flush()
                    .map(|()| os::say("error", &error.to_string()))
            }
            other => other,
        };
        for source in std::mem::take(&mut feed.sources) {
            let outcome = self
                .open(source, &feed)
                .and_then(|input| match &input.contents {
                    Contents::Single(entry) => {
                        seen += 1;
                        let finding = survey
                            .examine(engine, entry.clone())
                            .map_err(|error| naming(error, &input.label()))?;
                        engine.close_inputs()?;
                        survey.record(console, &input.name, finding)
                    }
                    Contents::Many(collection)
                        if collection.members.is_empty() && !self.reader.picks_members() =>
                    {
                        fail!("{} has no members", input.label())
                    }
                    Contents::Many(collection) => {
                        seen += collection.members.len();
                        for member in &collection.members {
                            let name = format!("{}:{}", input.name, member.name);
                            let finding =
                                engine.reading(|| survey.examine(engine, member.load(engine)?));
                            let outcome = finding
                                .map_err(|error| naming(error, &shown(&member.name)))
                                .and_then(|finding| survey.record(console, &name, finding));
                            settle(console, outcome)?;
                        }
                        engine.close_inputs()
                    }
                });
            engine.abandon_inputs();
            settle(console, outcome)?;
        }
        let found = survey.finish(console)?;
        settle(console, self.reader.check_keys())?;
        anyhow::ensure!(
            seen > 0 || verdict == Verdict::Trouble,
            "{}: no member is left to report on",
            feed.command
        );
        Ok(verdict.max(found))
    }
}

/// Among many inputs, every error must say which it is about.
fn naming(error: Error, name: &str) -> Error {
    if error.to_string().contains(name) {
        error
    } else {
        error.about(name)
    }
}
