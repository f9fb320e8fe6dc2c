//! Running a report over many inputs.

use super::session::{Feed, Session, Source};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{Error, ErrorKind, Result, error, fail};
use crate::exec::side_by_side;
use crate::format::{Contents, Entry, Input, member_label};
use crate::os;
use crate::phrases::{redacted, shown};
use crate::report::{Console, Examine, Survey, Verdict, note_no_numbers};

impl Source {
    /// The name that a report gives this input, known even if it cannot be opened.
    pub fn name(&self) -> String {
        match self {
            Self::Incoming(input) => input.name.clone(),
            Self::Argument(argument) => redacted(&argument.0.to_string_lossy()).into_owned(),
            Self::Implied(_) => "-".into(),
        }
    }
}

impl Feed {
    /// Whether an earlier command of the line hands this one its result.
    pub fn follows_then(&self) -> bool {
        matches!(self.sources.first(), Some(Source::Incoming(_)))
    }
}

/// A survey under way.
struct Run<'a, S> {
    console: &'a mut Console,
    survey: S,
    tensors_seen: usize,
    verdict: Verdict,
}

impl Session<'_> {
    /// Reports on every tensor of every input, going on past those that cannot be read.
    pub fn survey<S: Survey>(
        &self,
        console: &mut Console,
        mut feed: Feed,
        examiner: &impl Examine<Finding = S::Finding>,
        survey: S,
    ) -> anyhow::Result<Verdict> {
        let mut run = Run {
            console,
            survey,
            tensors_seen: 0,
            verdict: Verdict::Fine,
        };
        for source in std::mem::take(&mut feed.sources) {
            let name = source.name();
            let opened = self.open(source, &feed);
            let outcome = opened.and_then(|input| run.visit(self, examiner, &input));
            self.engine.abandon_inputs();
            run.settle(&name, outcome)?;
        }
        let found = run.survey.finish(run.console)?;
        run.settle(feed.command, self.reader.check_keys())?;
        if run.tensors_seen == 0 && run.verdict == Verdict::Fine {
            let nothing = error!("{}: no member is left to report on", feed.command);
            run.settle(feed.command, Err(nothing))?;
        }
        Ok(run.verdict.max(found))
    }
}

impl<S: Survey> Run<'_, S> {
    fn visit<E: Examine<Finding = S::Finding>>(
        &mut self,
        session: &Session,
        examiner: &E,
        input: &Input,
    ) -> Result<()> {
        let engine = session.engine;
        self.survey.begin(self.console, input)?;
        let collection = match &input.contents {
            Contents::Many(collection) => collection,
            Contents::Single(entry) => {
                self.tensors_seen += 1;
                let finding = examiner.examine(engine, entry.clone());
                let finding = finding.map_err(|error| naming(error, &input.label()))?;
                engine.close_inputs()?;
                return self.survey.record(self.console, &input.name, finding);
            }
        };
        if collection.members.is_empty() && !session.reader.picks_members() {
            fail!("{} has no members", input.label());
        }
        self.tensors_seen += collection.members.len();
        let members = &collection.members;
        let open = |own: &Engine, number: usize| members[number].load(own);
        let examine =
            |own: &Engine, _, entry: Entry| match E::ONLY_NUMBERS && entry.holds_no_numbers() {
                true => Ok(None),
                false => examiner.examine(own, entry).map(Some),
            };
        let record = |number: usize, finding: Result<Option<S::Finding>>| {
            let member = &members[number].name;
            let name = format!("{}:{member}", input.name);
            let outcome = match finding {
                Ok(Some(finding)) => self.survey.record(self.console, &name, finding),
                Ok(None) => self.console.flush().map(|()| {
                    note_no_numbers(engine, &member_label(&input.label(), member));
                }),
                Err(error) => Err(naming(error, &shown(member))),
            };
            self.settle(&name, outcome).map(Flow::Continue)
        };
        side_by_side(
            engine,
            members.len(),
            open,
            Entry::is_small,
            examine,
            record,
        )?;
        engine.close_inputs()
    }

    /// Reports an error about `name` and goes on, unless nobody is left to report to.
    fn settle(&mut self, name: &str, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if error.kind() != ErrorKind::StdoutClosed => {
                self.verdict = Verdict::Trouble;
                self.survey.record_error(self.console, name, &error)?;
                self.console.flush()?;
                os::say("error", &error.to_string());
                Ok(())
            }
            other => other,
        }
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
