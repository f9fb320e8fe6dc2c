//! Standard error: messages, and the progress bar that shares it with them.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::phrases::{redacted, shown};

/// Columns and rows of the terminal on standard output. `COLUMNS` and `LINES` win; the default is
/// 80 by 24.
pub fn terminal_size() -> (usize, usize) {
    let real = terminal_size::terminal_size_of(io::stdout());
    let (columns, rows) = real.map_or((80, 24), |(width, height)| (width.0, height.0));
    let set = |name| {
        std::env::var(name)
            .ok()?
            .parse::<u16>()
            .ok()
            .filter(|&cells| cells > 0)
    };
    (
        set("COLUMNS").unwrap_or(columns).into(),
        set("LINES").unwrap_or(rows).into(),
    )
}

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn bar() -> MutexGuard<'static, Option<ProgressBar>> {
    BAR.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes `label: message`. The message may quote a file, so nothing in it can act on the terminal,
/// or the command line, so it loses the secrets of its URLs.
pub fn say(label: &str, message: &str) {
    let message = redacted(message);
    let lines: Vec<_> = message.lines().map(shown).collect();
    write_around_bar(&format!("{label}: {}\n", lines.join("\n")));
}

/// Writes a script's text as it is, except that nothing in it can act on the terminal.
pub fn echo(text: &str) {
    let escaped = |line: &str| Vec::from_iter(line.split('\t').map(shown)).join("\t");
    write_around_bar(&Vec::from_iter(text.split('\n').map(escaped)).join("\n"));
}

fn write_around_bar(text: &str) {
    let write = || super::stream::standard_error()?.write_all(text.as_bytes());
    let _ = match &*bar() {
        Some(bar) => bar.suspend(write),
        None => write(),
    };
}

/// The progress of one pass over the data. It shows once the command has run for a second, and only
/// on a terminal.
pub struct Progress {
    label: &'static str,
    /// Bytes, unless the end is unknown.
    total: Option<usize>,
    done: AtomicUsize,
    show_from: Option<Instant>,
}

impl Progress {
    /// Begins a pass over `total` bytes. `command_start` is `None` when no bar is wanted.
    pub fn new(label: &'static str, total: Option<usize>, command_start: Option<Instant>) -> Self {
        let show_from = command_start
            .filter(|_| io::stderr().is_terminal())
            .map(|start| {
                // Short passes late in a long command would only flicker.
                (start + Duration::from_secs(1)).max(Instant::now() + Duration::from_millis(100))
            });
        Self {
            label,
            total,
            done: AtomicUsize::new(0),
            show_from,
        }
    }

    /// Counts bytes as done, on any thread.
    pub fn advance(&self, bytes: usize) {
        let Some(show_from) = self.show_from else {
            return;
        };
        let done = (self.done.fetch_add(bytes, Relaxed) + bytes) as u64;
        if Instant::now() >= show_from {
            bar()
                .get_or_insert_with(|| self.draw(done))
                .set_position(done);
        }
    }

    fn draw(&self, done: u64) -> ProgressBar {
        let template = match self.total {
            Some(_) => "{msg} [{wide_bar}] {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left",
            None => "{msg} {bytes}, {bytes_per_sec}",
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(self.total.unwrap_or(0) as u64)
            .with_style(style.progress_chars("=> "));
        let bar = bar.with_message(self.label).with_position(done);
        // The rate counts only what is done from here on.
        bar.reset_eta();
        bar
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.show_from.is_some()
            && let Some(bar) = bar().take()
        {
            bar.finish_and_clear();
        }
    }
}
