//! What must be undone on every way out, signals included.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, Once, PoisonError, RwLock};
use std::thread;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

type Actions = BTreeMap<u64, Box<dyn FnOnce() + Send>>;

fn actions() -> MutexGuard<'static, Actions> {
    static ACTIONS: Mutex<Actions> = Mutex::new(BTreeMap::new());
    ACTIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Read by work that a signal must wait for, and written by the signal.
static HELD: RwLock<()> = RwLock::new(());

/// Runs work that would do more harm half done than late. A signal that ends the process waits for
/// it.
pub fn with_signals_held<T>(work: impl FnOnce() -> T) -> T {
    watch_signals();
    let _held = HELD.read();
    work()
}

/// An action that runs when this is dropped, or when a signal ends the process before that.
pub struct Undo(u64);

impl Undo {
    /// Registers the action, which may run on another thread.
    pub fn new(action: impl FnOnce() + Send + 'static) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        watch_signals();
        let number = NEXT.fetch_add(1, Relaxed);
        actions().insert(number, Box::new(action));
        Self(number)
    }

    /// Drops the action without running it.
    pub fn cancel(&self) {
        actions().remove(&self.0);
    }
}

impl Drop for Undo {
    fn drop(&mut self) {
        let action = actions().remove(&self.0);
        action.into_iter().for_each(|action| action());
    }
}

/// Most runs have nothing to undo, so the thread that waits for signals starts only with the first
/// that has.
fn watch_signals() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        let (ready, registered) = std::sync::mpsc::channel::<()>();
        // The handlers are installed by the thread itself: without it they would swallow the
        // signals.
        let _ = thread::Builder::new().spawn(move || {
            let fatal = [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
                .into_iter()
                .filter(|&signal| !super::process::is_ignored(signal));
            let signals = signal_hook::iterator::Signals::new(fatal);
            drop(ready);
            if let Some(signal) = signals.ok().and_then(|mut it| it.forever().next()) {
                // The locks are kept, so that nothing more is begun.
                let _held = HELD.write();
                let mut actions = actions();
                std::mem::take(&mut *actions)
                    .into_values()
                    .for_each(|action| action());
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
        let _ = registered.recv();
    });
}
