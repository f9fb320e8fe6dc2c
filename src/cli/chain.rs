//! Running the commands of a line, one after the other, and delivering the result.

use anyhow::{bail, ensure};

use super::command::Action;
use super::session::{Feed, InputSource, Session};
use super::split::Line;
use crate::error::{About, Error, ErrorKind, Result};
use crate::format::{Format, Input, Reader};
use crate::os;
use crate::report::{Console, Verdict, explain, print};

/// Runs a parsed line. The steps only build expressions, which the output or the closing report then
/// computes. Options that do not fit the line are refused before any input is opened.
pub fn run(
    Line {
        options,
        mut links,
        job,
    }: Line,
) -> anyhow::Result<Verdict> {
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
        options.writing.check_unused(what)?;
        ensure!(
            !feed.only.is_active(),
            "{what} takes neither --only nor --except"
        );
    }
    let ending = links.pop_if(|(action, _)| !matches!(action, Action::Transform(_)));
    let mut writer = if ending.is_none() {
        options.writing.writer()?
    } else {
        None
    };
    let (engine, (mut reading, filter)) = (options.engine(writer.as_ref())?, options.reading());
    reading.options.is_judged = (ending.as_ref()).is_some_and(|(_, feed)| feed.gives_verdict);
    match (job, &mut writer, &ending) {
        (None, ..) => {}
        (Some(_), _, Some((_, feed))) if feed.gives_verdict => {}
        (Some(job), Some(writer), _) if writer.format == Format::ZARR => {
            writer.options.zarr.job = Some(job);
            engine.start_stamping();
        }
        _ => bail!(
            "--part needs an output that shares can write together, -o x.zarr, or else diff or check"
        ),
    }
    let session = Session {
        engine: &engine,
        reader: Reader::new(&engine, reading, filter).writing_to(
            &writer
                .as_ref()
                .map_or(Vec::new(), |it| it.replaced(&engine)),
        ),
        options: &options,
    };
    let mut console = Console::new(options.colour())?;
    if options.explain {
        // The command goes through its usual steps, but its passes are only planned.
        engine.start_explaining();
        console.mute();
    }
    let mut current: Option<Input> = None;
    let receive = |feed: &mut Feed, current: Option<Input>| {
        let incoming = current.map(Box::new).map(InputSource::Incoming);
        feed.sources.splice(..0, incoming);
    };
    for (number, (action, mut feed)) in links.into_iter().enumerate() {
        if let Action::Transform(transform) = action {
            receive(&mut feed, current.take());
            let (command, only, coordinates) =
                (feed.command, feed.only.clone(), feed.coordinates.clone());
            let result = match transform(&session, feed) {
                // A script may end in an assertion, if nothing waits for its result.
                Err(error)
                    if number == last
                        && !options.writing.names_output()
                        && error.downcast_ref().map(Error::kind) == Some(ErrorKind::NoResult) =>
                {
                    engine.close_inputs()?;
                    return Ok(Verdict::Fine);
                }
                result => result?,
            };
            let mut result = only.restore(command, result)?;
            coordinates.restore(&engine, &mut result)?;
            current = Some(result);
        }
    }
    let uses_console = writer.is_none() || options.explain;
    let mut verdict = Verdict::Fine;
    if let Some((Action::Report(finish) | Action::Alone(_, finish), mut feed)) = ending {
        receive(&mut feed, current);
        verdict = finish(&session, &mut console, feed)?;
    } else {
        session.reader.check_keys()?;
        session.reader.note_slips();
        let result = current.expect("a line that ends in no report has a tensor");
        match writer {
            Some(writer) => writer.write(&engine, &session.reader, result)?,
            None => print::print(
                &engine,
                &mut console,
                &result,
                print::PrintOptions::default(),
            )?,
        }
    }
    engine.close_inputs()?;
    if let Some(explanation) = engine.with_explanation(std::mem::take) {
        console = Console::new(options.colour())?;
        match options.explains_in_json {
            true => explain::as_json(&mut console, &explanation, options.part)?,
            false => explain::as_text(&mut console, &explanation, options.part)?,
        }
        // Nothing has been compared or checked, but an input may have been unreadable.
        if verdict == Verdict::Found {
            verdict = Verdict::Fine;
        }
    }
    console.flush()?;
    session.reader.note_slips();
    session.reader.note_idle_options();
    if uses_console {
        confirm_stdout()?;
    }
    Ok(verdict)
}

/// Fails if text that was redirected to a file has not arrived, which may show as late as its closing.
pub fn confirm_stdout() -> Result<()> {
    os::confirm_writes(std::io::stdout()).about("standard output")
}
