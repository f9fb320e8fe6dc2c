//! The one place where threads run.
//!
//! Each worker claims a job (one at a time, in order), works on it (all at once), and commits it
//! (one at a time, in order). A failure stops the claims and wakes every waiter.

use std::any::Any;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::error::{Error, Result, error};

/// Locks a mutex, even a poisoned one: the panic is already on its way to the user as an error.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether to go on after a commit.
pub type Flow = ControlFlow<()>;

/// The first step of a job, which says what the job is. `None` means that there are no more.
type Claim<'a, S, J> = &'a mut (dyn FnMut(&mut S) -> Result<Option<J>> + Send);

/// The last step of a job, where order matters.
pub type Commit<'a, S, J> = &'a mut (dyn FnMut(&mut S, &J) -> Result<Flow> + Send);

/// One of the three things that a worker does for a job.
#[derive(Clone, Copy)]
enum JobStep {
    Claim,
    Work,
    Commit,
}

/// How far the jobs of one run have come.
#[derive(Default)]
struct Standing {
    next_commit: usize,
    /// The earliest job that ended the run, and how. Taking the earliest makes errors the same for
    /// any thread count.
    end: Option<(usize, Result<()>)>,
}

/// What the workers of one run share. It knows jobs only by their numbers, so its code exists once
/// for all kinds of job.
#[derive(Default)]
struct Board {
    has_commits: bool,
    /// The number of the next job. A worker holds the lock while it claims.
    next_claim: Mutex<usize>,
    standing: Mutex<Standing>,
    changed: Condvar,
}

impl Board {
    /// Runs `worker` on so many threads, the caller's among them, and gives the run's outcome.
    fn run(workers: usize, has_commits: bool, worker: &(dyn Fn(&Self) + Sync)) -> Result<()> {
        let board = Self {
            has_commits,
            ..Self::default()
        };
        thread::scope(|scope| {
            for _ in 1..workers {
                // With fewer threads the work only takes longer.
                let started = thread::Builder::new().spawn_scoped(scope, || worker(&board));
                if started.is_err() {
                    break;
                }
            }
            worker(&board);
        });
        let end = lock(&board.standing).end.take();
        end.map_or(Ok(()), |(_, outcome)| outcome)
    }

    /// One worker's loop. A step that breaks or fails ends the run.
    fn serve(&self, step: &mut dyn FnMut(JobStep) -> Result<Flow>) {
        let mut goes_on = |number: usize, kind: JobStep| match guarded(|| step(kind)) {
            Ok(Flow::Continue(())) => true,
            other => {
                self.end(number, other.map(drop));
                false
            }
        };
        loop {
            let mut next_claim = lock(&self.next_claim);
            let number = *next_claim;
            if lock(&self.standing).end.is_some() || !goes_on(number, JobStep::Claim) {
                return;
            }
            *next_claim += 1;
            drop(next_claim);
            if !goes_on(number, JobStep::Work) {
                return;
            }
            if self.has_commits {
                if !(self.await_turn(number) && goes_on(number, JobStep::Commit)) {
                    return;
                }
                lock(&self.standing).next_commit += 1;
                self.changed.notify_all();
            }
        }
    }

    fn end(&self, number: usize, outcome: Result<()>) {
        let end = &mut lock(&self.standing).end;
        if end.as_ref().is_none_or(|(earliest, _)| number < *earliest) {
            *end = Some((number, outcome));
        }
        self.changed.notify_all();
    }

    /// Waits until a job may commit. False if an earlier one has ended the run.
    fn await_turn(&self, number: usize) -> bool {
        let must_wait = |standing: &mut Standing| {
            standing.next_commit < number && standing.end.as_ref().is_none_or(|end| end.0 > number)
        };
        let standing = self.changed.wait_while(lock(&self.standing), must_wait);
        standing.unwrap_or_else(PoisonError::into_inner).next_commit == number
    }
}

/// Runs jobs until `claim` has no more. Each worker has its own state, and one worker starts no
/// thread.
pub fn run<S, J>(
    workers: usize,
    new_state: impl Fn() -> S + Sync,
    mut claim: impl FnMut(&mut S) -> Result<Option<J>> + Send,
    work: impl Fn(&mut S, &J) -> Result<()> + Sync,
    commit: Option<Commit<S, J>>,
) -> Result<()> {
    let claim: Mutex<Claim<S, J>> = Mutex::new(&mut claim);
    let commit = commit.map(Mutex::new);
    Board::run(workers, commit.is_some(), &|board| {
        let (mut state, mut job) = (new_state(), None);
        board.serve(&mut |step| match (step, &job, &commit) {
            (JobStep::Work, Some(job), _) => work(&mut state, job).map(Flow::Continue),
            (JobStep::Commit, Some(job), Some(commit)) => lock(commit)(&mut state, job),
            _ => {
                job = lock(&claim)(&mut state)?;
                Ok(match job {
                    Some(_) => Flow::Continue(()),
                    None => Flow::Break(()),
                })
            }
        });
    })
}

/// When a step of a job runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// While the job is claimed: one at a time, in order.
    InOrder,
    /// Afterwards, beside other jobs.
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
/// them. Dropping the handle waits for the work to end.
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

/// Runs `step`, and turns a panic in it into an error.
pub fn guarded<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|panic| Err(internal_fault(panic)))
}

fn internal_fault(panic: Box<dyn Any + Send>) -> Error {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let text = formatted.or(panic.downcast_ref::<&str>().copied());
    error!(
        Internal,
        "internal fault, which is a bug in tensor: {}",
        text.unwrap_or("no details")
    )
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
