//! Running the commands of a line, one after the other, and delivering the result.

use anyhow::{bail, ensure};

use super::command::Action;
use super::plan::Plan;
use super::session::{Feed, Session, Source};
use super::split::Line;
use crate::error::{About, Result};
use crate::format::{Contents, Input, Payload, Reader, Writer};
use crate::os;
use crate::report::{Console, Verdict, print};

pub fn run(Line { options, mut links }: Line) -> anyhow::Result<Verdict> {
    let last = links.len() - 1;
    for (number, (action, feed)) in links.iter().enumerate() {
        let what = match action {
            Action::Transform(_) => continue,
            Action::Alone(what, _) if last > 0 => bail!("{what} stands alone: it takes no 'then'"),
            Action::Report(_) if number < last => {
                bail!("{} gives text, so no 'then' can follow it", feed.command)
            }
            Action::Alone(what, _) => what,
            Action::Report(_) => feed.command,
        };
        ensure!(
            options.output.is_none() && options.to.is_none(),
            "{what} gives no tensor, so it takes neither -o nor --to"
        );
    }
    let ending = links.pop_if(|(action, _)| !matches!(action, Action::Transform(_)));
    let writer = if ending.is_none() {
        options.writer()?
    } else {
        None
    };
    let (engine, (reading, filter)) = (options.engine(writer.as_ref())?, options.reading());
    let session = Session {
        engine: &engine,
        reader: Reader::new(&engine, reading, filter)
            .writing_to(writer.as_ref().and_then(|writer| writer.destination.file())),
        options: &options,
    };
    let (mut console, mut plan, mut current) = (
        Console::new(options.colour())?,
        options.explain.then(Plan::default),
        None,
    );
    let receive = |feed: &mut Feed, current: Option<Input>, plan: &mut Option<Plan>| {
        feed.sources
            .splice(..0, current.map(Box::new).map(Source::Incoming));
        plan.as_mut()
            .map_or(Ok(()), |plan| plan.open(&session, feed))
    };
    for (action, mut feed) in links {
        let (Action::Transform(transform), name) = (action, feed.command) else {
            continue;
        };
        receive(&mut feed, current.take(), &mut plan)?;
        let result = current.insert(transform(&session, feed)?);
        plan.iter_mut()
            .try_for_each(|plan| plan.add(&engine, name, result))?;
    }
    let uses_console = writer.is_none() || options.explain;
    let verdict = match (ending, plan, current) {
        (Some((_, mut feed)), mut plan @ Some(_), current) => {
            receive(&mut feed, current, &mut plan)?;
            plan.into_iter()
                .try_for_each(|plan| plan.end_in_report(&mut console, feed.command))?;
            Verdict::Fine
        }
        (Some((Action::Report(finish) | Action::Alone(_, finish), mut feed)), None, current) => {
            receive(&mut feed, current, &mut None)?;
            finish(&session, &mut console, feed)?
        }
        (_, plan, result) => {
            session.reader.check_keys()?;
            session.reader.note_slips();
            let result = result.expect("a line that ends in no report has a tensor");
            match (plan, writer) {
                (Some(plan), Some(writer)) => {
                    plan.end_in_writing(&engine, &mut console, &writer)?
                }
                (Some(plan), None) => plan.end_in_report(&mut console, "print")?,
                (None, Some(writer)) => deliver(&session, &writer, result)?,
                (None, None) => {
                    print::print(&engine, &mut console, &result, print::Options::default())?
                }
            }
            Verdict::Fine
        }
    };
    if !options.explain {
        engine.close_inputs()?;
    }
    console.flush()?;
    session.reader.note_slips();
    if uses_console {
        confirm_stdout()?;
    }
    Ok(verdict)
}

/// Text that was redirected to a file may fail as late as its closing.
pub fn confirm_stdout() -> Result<()> {
    os::confirm_writes(std::io::stdout()).about("standard output")
}

fn deliver(session: &Session, writer: &Writer, result: Input) -> Result<()> {
    let label = result.label();
    let (payload, metadata) = match (result.contents, result.origin) {
        (Contents::Many(mut collection), _) => {
            let metadata = collection.metadata.take();
            (Payload::Many(collection), metadata)
        }
        (Contents::Single(entry), origin) => {
            let (name, metadata) = origin.unwrap_or(("arr_0".into(), None));
            (Payload::Single(name, entry.into()), metadata)
        }
    };
    writer.write(session.engine, &session.reader, &label, payload, metadata)
}
