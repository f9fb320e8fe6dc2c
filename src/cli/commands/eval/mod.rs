//! `eval`: its arguments, and opening what they name.

mod host;
mod job;

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clap::Args;

use self::job::{BoundScript, INPUT};
use crate::cli::argument::{InputArg, Operand};
use crate::cli::command::{Action, Command, Takes};
use crate::cli::session::{Feed, InputSource, Session};
use crate::error::{About, Error, Result, error, fail};
use crate::format::{Contents, Input};
use crate::lang::{MOST_BYTES, Script};
use crate::phrases::shown;

#[derive(Args)]
struct Eval {
    /// Assignments and then the result, in Python with NumPy
    #[arg(value_name = "EXPR", required_unless_present = "file")]
    expression: Option<OsString>,
    /// INPUT is called x. An OPERAND is a path, PATH:NAME, a number or a list
    #[arg(value_name = "INPUT | NAME=OPERAND")]
    operands: Vec<Operand>,
    /// Read EXPR from this file
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::AnyPath)]
    file: Option<PathBuf>,
}

/// The entry of `eval` in the table of commands.
pub fn command() -> Command {
    let help = [
        "eval",
        "Compute a NumPy expression",
        "tensor eval 'x[x > 1] * k' '[1,2,3]' k=10",
        "[20, 30]",
    ];
    Command::new(help, Takes::Expression, |args: Eval, _| {
        Action::Transform(Box::new(move |session, feed| {
            // The errors of `--only` name the command themselves.
            let named = |error: Error| match error.to_string().starts_with("eval: ") {
                true => error,
                false => error.about("eval"),
            };
            Ok(eval(session, feed, args).map_err(named)?)
        }))
    })
}

fn eval(session: &Session, mut feed: Feed, args: Eval) -> Result<Input> {
    let mut words = Vec::from_iter(args.operands.into_iter().map(|operand| operand.0));
    let text = match &args.file {
        Some(path) => {
            words.splice(..0, args.expression);
            let text = read_script(path).about(path.display())?;
            session.engine.stamp(|| Ok(text.clone()))?;
            text
        }
        None => (args.expression.unwrap_or_default().into_string())
            .map_err(|_| error!("the expression is not UTF-8"))?,
    };
    if args.file.is_none() && text.ends_with(".py") && Path::new(&text).is_file() {
        fail!(
            "to run the script in a file, write 'eval -f {}'",
            shown(&text)
        );
    }
    let bindings = bindings(words, feed.follows_then())?;
    let names = bindings.iter().map(|(name, _)| &**name).chain([INPUT]);
    let script = Script::parse(text, &Vec::from_iter(names))?;
    let inputs = open(session, &mut feed, &script, bindings)?;
    let left_out = match script.may_assert() {
        true => left_out(session, &feed, &inputs),
        false => HashSet::new(),
    };
    BoundScript::new(script, inputs, left_out).result(session.engine)
}

/// The members of the inputs other than INPUT that `--key`, `--only` or their like pass over. Those
/// options choose only from INPUT, so without one they pass over nothing.
fn left_out(session: &Session, feed: &Feed, inputs: &[(String, Input)]) -> HashSet<String> {
    let mut names = HashSet::new();
    let has_input = inputs.iter().any(|(name, _)| name == INPUT);
    for (_, input) in inputs.iter().filter(|(name, _)| has_input && name != INPUT) {
        let Contents::Many(collection) = &input.contents else {
            continue;
        };
        for member in &collection.members {
            if session.reader.leaves_out(member) || feed.only.leaves_out(&member.name) {
                names.insert(member.name.clone());
            }
        }
    }
    names
}

fn read_script(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let one_too_many = MOST_BYTES as u64 + 1;
    File::open(path)?
        .take(one_too_many)
        .read_to_end(&mut bytes)?;
    String::from_utf8(bytes).map_err(|_| error!("it is not text in UTF-8"))
}

/// Each word after EXPR, with the name that it is given.
fn bindings(words: Vec<OsString>, follows_then: bool) -> Result<Vec<(String, OsString)>> {
    let mut bindings: Vec<(String, OsString)> = Vec::new();
    for word in words {
        let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=');
        let (name, value) = match (parts.next().map(str::from_utf8), parts.next()) {
            (Some(Ok(name)), Some(value)) if Script::is_name(name) => (name, value),
            _ => (INPUT, word.as_bytes()),
        };
        let is_taken = bindings.iter().any(|(earlier, _)| earlier == name);
        if is_taken || (name == INPUT && follows_then) {
            let (word, value) = (word.display(), String::from_utf8_lossy(value));
            fail!("'{word}' would be a second {name}; give it a name of its own, as in y={value}");
        }
        if value.is_empty() {
            fail!("'{}' gives {name} no value", word.display());
        }
        bindings.push((name.into(), OsStr::from_bytes(value).into()));
    }
    Ok(bindings)
}

/// Opens what has been named, and standard input if the script needs an `x` that has not.
fn open(
    session: &Session,
    feed: &mut Feed,
    script: &Script,
    bindings: Vec<(String, OsString)>,
) -> Result<Vec<(String, Input)>> {
    let is_used = |name: &str| script.variables().iter().any(|it| it.name == name);
    let mut inputs = Vec::new();
    let is_named = bindings.iter().any(|(name, _)| name == INPUT);
    if feed.follows_then() || (is_used(INPUT) && !is_named) {
        let source = feed.sources.remove(0);
        inputs.push((INPUT.into(), session.open(source, feed)?));
    }
    for (name, word) in bindings {
        let (argument, operand) = (InputArg(word.clone()), Operand(word));
        let is_bare_literal = operand.literal().is_some() && argument.literal().is_none();
        let input = match name == INPUT && !is_bare_literal {
            true => session.open(InputSource::Argument(argument), feed)?,
            false => session.operands(&name, vec![operand])?.swap_remove(0).1,
        };
        inputs.push((name, input));
    }
    for (name, input) in inputs.iter().filter(|(name, _)| !is_used(name)) {
        let note = format!(
            "eval: the expression does not use {name} ({})",
            input.label()
        );
        session.engine.note(note);
    }
    Ok(inputs)
}
