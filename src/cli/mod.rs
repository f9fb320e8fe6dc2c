//! The command line: arguments, `then`, help and completions. The only user of `clap` and `anyhow`.

mod argument;
mod chain;
mod command;
pub(crate) mod commands;
mod complete;
mod coordinates;
mod help;
mod only;
mod options;
mod read_args;
mod session;
mod sorter;
pub(crate) mod split;
mod step;
mod suggest;
mod survey;
mod values;
mod write_args;

use std::ffi::OsString;
use std::process::ExitCode;

use self::split::Invocation;
use crate::engine::executor::guarded;
use crate::error::{Error, ErrorKind};
use crate::os;
use crate::report::{Console, Verdict};

/// Runs the command line of this process. Every failure, a panic too, becomes a message on standard error
/// and an exit status.
pub fn main() -> ExitCode {
    os::prepare_process();
    // A panic is caught and reported as an error. Its raw form is only for those who ask for a
    // backtrace.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let verdict = match guarded(|| Ok(run(std::env::args_os().skip(1).collect())))
        .unwrap_or_else(|fault| Err(fault.into()))
    {
        Ok(verdict) => verdict,
        Err(error) if error.downcast_ref().map(Error::kind) == Some(ErrorKind::StdoutClosed) => {
            Verdict::Fine
        }
        Err(error) => {
            os::say("error", &format!("{error:#}"));
            match error.downcast_ref().map(Error::kind) {
                Some(ErrorKind::Assertion) => Verdict::Found,
                _ => Verdict::Trouble,
            }
        }
    };
    ExitCode::from(verdict as u8)
}

fn run(words: Vec<OsString>) -> anyhow::Result<Verdict> {
    let commands = commands::all();
    let text = match split::split(&commands, words)? {
        Invocation::Run(line) => return chain::run(*line),
        Invocation::Help {
            command: Some(command),
            ..
        } => help::of_command(command),
        Invocation::Help {
            command: None,
            long,
        } => help::overview(&commands, long),
        Invocation::Version => format!("tensor {}\n", env!("CARGO_PKG_VERSION")),
        Invocation::Complete(words) => complete::candidates(&commands, &words),
    };
    let mut console = Console::new(false)?;
    console.put(text).and_then(|()| console.flush())?;
    chain::confirm_stdout()?;
    Ok(Verdict::Fine)
}
