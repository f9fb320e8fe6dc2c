//! Running a report over many inputs.
//!
//! The walk over inputs and members is the same for every report. So that it is compiled only once,
//! findings pass through it in boxes that hide their type.

use std::any::Any;

use super::session::{Feed, Session};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{Error, ErrorKind, Result, error, fail};
use crate::exec::side_by_side;
use crate::format::{Contents, Entry, Input, member_label};
use crate::os;
use crate::phrases::shown;
use crate::report::{Console, Examine, Survey, Verdict, note_no_numbers};

type AnyFinding = Box<dyn Any + Send>;

/// An examiner or a survey whose findings are boxed.
struct Boxing<T>(T);

impl<E: Examine> Examine for Boxing<&E> {
    type Finding = AnyFinding;

    fn needs_numbers(&self) -> bool {
        self.0.needs_numbers()
    }

    fn examine(&self, engine: &Engine, entry: Entry) -> Result<AnyFinding> {
        Ok(Box::new(self.0.examine(engine, entry)?))
    }
}

impl<S: Survey> Survey for Boxing<S> {
    type Finding = AnyFinding;

    fn begin(&mut self, console: &mut Console, input: &Input) -> Result<()> {
        self.0.begin(console, input)
    }

    fn record(&mut self, console: &mut Console, name: &str, finding: AnyFinding) -> Result<()> {
        let finding = finding.downcast().expect("the examiner fits the survey");
        self.0.record(console, name, *finding)
    }

    fn record_error(&mut self, console: &mut Console, name: &str, error: &Error) -> Result<()> {
        self.0.record_error(console, name, error)
    }

    fn finish(&mut self, console: &mut Console) -> Result<Verdict> {
        self.0.finish(console)
    }
}

/// A survey under way.
struct SurveyWalk<'a> {
    console: &'a mut Console,
    examiner: &'a dyn Examine<Finding = AnyFinding>,
    survey: &'a mut dyn Survey<Finding = AnyFinding>,
    tensors_seen: usize,
    /// `Trouble` once anything could not be read.
    verdict: Verdict,
}

impl Session<'_> {
    /// Reports on every tensor of every input, going on past those that cannot be read. To find no
    /// tensor at all is trouble too.
    pub fn survey<S: Survey>(
        &self,
        console: &mut Console,
        feed: Feed,
        examiner: &impl Examine<Finding = S::Finding>,
        survey: S,
    ) -> anyhow::Result<Verdict> {
        let walk = SurveyWalk {
            console,
            examiner: &Boxing(examiner),
            survey: &mut Boxing(survey),
            tensors_seen: 0,
            verdict: Verdict::Fine,
        };
        Ok(walk.over(self, feed)?)
    }
}

impl SurveyWalk<'_> {
    fn over(mut self, session: &Session, mut feed: Feed) -> Result<Verdict> {
        for source in std::mem::take(&mut feed.sources) {
            let name = source.name();
            let opened = session.open(source, &feed);
            let outcome = opened.and_then(|input| self.visit(session, &input));
            session.engine.abandon_inputs();
            self.settle(&name, outcome)?;
        }
        let found = self.survey.finish(self.console)?;
        self.settle(feed.command, session.reader.check_keys())?;
        if self.tensors_seen == 0 && self.verdict == Verdict::Fine {
            let nothing = error!("{}: no member is left to report on", feed.command);
            self.settle(feed.command, Err(nothing))?;
        }
        Ok(self.verdict.max(found))
    }

    fn visit(&mut self, session: &Session, input: &Input) -> Result<()> {
        let (engine, examiner) = (session.engine, self.examiner);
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
        let examine = |own: &Engine, _, entry: Entry| match examiner.needs_numbers()
            && entry.holds_no_numbers()
        {
            true => Ok(None),
            false => examiner.examine(own, entry).map(Some),
        };
        let record = |number: usize, finding: Result<Option<AnyFinding>>| {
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
