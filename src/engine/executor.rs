//! The one place where threads run.
//!
//! Each worker claims a job (one at a time, in order), works on it (all at once), and commits it
//! (one at a time, in order). A failure stops the claims and wakes every waiter.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::error::{Result, error};

/// A panic is already on its way to the user as an error, so a poisoned lock need not raise another.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether to go on after a commit.
pub type Flow = ControlFlow<()>;

/// The last step of a job, where order matters.
pub type Commit<'a, S, J> = &'a mut (dyn FnMut(&mut S, &J) -> Result<Flow> + Send);

#[derive(Default)]
struct Board {
    next_commit: usize,
    /// The earliest job that ended the run, and how. Taking the earliest makes errors the same for
    /// any thread count.
    end: Option<(usize, Result<()>)>,
}

/// Runs jobs until `claim` has no more. Each worker has its own state, and one worker starts no
/// thread.
pub fn run<S, J>(
    workers: usize,
    new_state: impl Fn() -> S + Sync,
    claim: impl FnMut(&mut S) -> Result<Option<J>> + Send,
    work: impl Fn(&mut S, &J) -> Result<()> + Sync,
    commit: Option<Commit<S, J>>,
) -> Result<()> {
    let (claims, commit) = (Mutex::new((claim, 0)), commit.map(Mutex::new));
    let (board, changed) = (Mutex::new(Board::default()), Condvar::new());
    let end = |number: usize, outcome: Result<()>| {
        let mut board = lock(&board);
        if board
            .end
            .as_ref()
            .is_none_or(|(earliest, _)| number < *earliest)
        {
            board.end = Some((number, outcome));
        }
        changed.notify_all();
    };
    let await_turn = |number: usize| {
        let waiting = |board: &mut Board| {
            board.next_commit < number && board.end.as_ref().is_none_or(|end| end.0 > number)
        };
        changed
            .wait_while(lock(&board), waiting)
            .unwrap_or_else(PoisonError::into_inner)
            .next_commit
            == number
    };
    let worker = || {
        let mut state = new_state();
        loop {
            let mut claiming = lock(&claims);
            if lock(&board).end.is_some() {
                return;
            }
            let number = claiming.1;
            claiming.1 += 1;
            let job = match guarded(|| claiming.0(&mut state)) {
                Ok(Some(job)) => job,
                other => return end(number, other.map(|_| ())),
            };
            drop(claiming);
            if let Err(error) = guarded(|| work(&mut state, &job)) {
                return end(number, Err(error));
            }
            let Some(commit) = &commit else { continue };
            if !await_turn(number) {
                return;
            }
            match guarded(|| lock(commit)(&mut state, &job)) {
                Ok(Flow::Continue(())) => lock(&board).next_commit += 1,
                other => return end(number, other.map(|_| ())),
            }
            changed.notify_all();
        }
    };
    thread::scope(|scope| {
        for _ in 1..workers {
            // With fewer threads the work only takes longer.
            if thread::Builder::new().spawn_scoped(scope, worker).is_err() {
                break;
            }
        }
        worker();
    });
    lock(&board)
        .end
        .take()
        .map_or(Ok(()), |(_, outcome)| outcome)
}

/// When a step of a job runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// While the job is claimed: one at a time, in order.
    InOrder,
    Parallel,
}

/// Runs jobs that are known beforehand. `step` is called in both phases, and does what belongs to
/// each.
pub fn run_each<S, J>(
    workers: usize,
    new_state: impl Fn() -> S + Sync,
    mut jobs: impl Iterator<Item = J> + Send,
    step: impl Fn(&mut S, &J, Phase) -> Result<()> + Sync,
    commit: Option<Commit<S, J>>,
) -> Result<()> {
    let claim = |state: &mut S| {
        jobs.next()
            .map(|job| step(state, &job, Phase::InOrder).map(|()| job))
            .transpose()
    };
    run(
        workers,
        new_state,
        claim,
        |state, job| step(state, job, Phase::Parallel),
        commit,
    )
}

/// Calls `work` for each job, on so many threads and in no fixed order.
pub fn for_each<J>(
    workers: usize,
    mut jobs: impl ExactSizeIterator<Item = J> + Send,
    work: impl Fn(J) -> Result<()> + Sync,
) -> Result<()> {
    let workers = workers.min(jobs.len());
    let claim = |own: &mut Option<J>| Ok(jobs.next().map(|job| *own = Some(job)));
    run(
        workers,
        || None,
        claim,
        |own, ()| own.take().map_or(Ok(()), &work),
        None,
    )
}

/// Work that goes on beside the caller's, for a writer that is handed its bytes and so cannot claim
/// them. It is waited for at the latest when this is dropped.
pub struct Background<T = ()>(Option<thread::JoinHandle<Result<T>>>);

impl<T: Send + 'static> Background<T> {
    /// Starts the work on a new thread.
    pub fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        Ok(Self(Some(thread::Builder::new().spawn(|| guarded(work))?)))
    }

    /// What the work gave, once it has ended.
    pub fn wait(mut self) -> Result<T> {
        let thread = self.0.take().expect("only a wait takes the thread");
        thread.join().expect("a panic has become an error")
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        let _ = self.0.take().map(thread::JoinHandle::join);
    }
}

/// Turns a panic into an error.
pub fn guarded<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(error!(
            Internal,
            "internal fault, which is a bug in tensor: {}",
            text.unwrap_or("no details")
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The jobs that were committed, and the outcome.
    fn count_to_100(work: impl Fn(usize) -> Result<()> + Sync) -> (Vec<usize>, Result<()>) {
        let (mut jobs, mut committed) = (0..100, Vec::new());
        let mut commit = |_: &mut (), job: &usize| {
            committed.push(*job);
            Ok(Flow::Continue(()))
        };
        let outcome = run(
            4,
            || (),
            |_| Ok(jobs.next()),
            |_, job| work(*job),
            Some(&mut commit),
        );
        (committed, outcome)
    }

    #[test]
    fn commits_come_in_order() {
        assert_eq!(count_to_100(|_| Ok(())), ((0..100).collect(), Ok(())));
    }

    #[test]
    fn the_earliest_failure_is_the_one_reported() {
        let failing = |job| {
            if job >= 37 {
                Err(error!("job {job}"))
            } else {
                Ok(())
            }
        };
        assert_eq!(
            count_to_100(failing),
            ((0..37).collect(), Err(error!("job 37")))
        );
    }

    #[test]
    fn a_worker_that_panics_gives_an_error_and_no_hang() {
        let (committed, outcome) =
            count_to_100(|job| if job == 5 { panic!("broken") } else { Ok(()) });
        assert_eq!(committed, [0, 1, 2, 3, 4]);
        assert!(outcome.unwrap_err().to_string().contains("broken"));
    }
}
