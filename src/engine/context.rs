//! The engine: one handle to all that a piece of work may use.
//!
//! An input cannot always be judged when it is opened: a pipe may be cut short, and a checksum
//! covers everything. Such inputs enlist here, and no result may be trusted or kept until
//! [`Engine::close_inputs`] has passed. Work on one member of a collection gets an engine of its
//! own, which shares the budget but not that list.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::budget::Budget;
use super::executor::lock;
use super::explanation::Explanation;
use super::mappings::{Mapped, Mappings};
use super::ranges::Ranges;
use super::spill::SpillFiles;
use crate::error::{Result, fail};
use crate::os::{self, FileId, Mapping, Progress};

/// An input that can be judged only at its end: a pipe to drain, a checksum to compare, a size to
/// confirm.
pub trait Verify: Send + Sync {
    fn verify(&self, engine: &Engine) -> Result<()>;
}

/// The budget, the temporary files and the notes of a command line, and the inputs that one piece
/// of work has opened.
pub struct Engine {
    pub budget: Budget,
    shared: Arc<Shared>,
    /// When the command began, if this engine is to show progress.
    progress_from: Option<Instant>,
    unverified: Mutex<Vec<Arc<dyn Verify>>>,
    /// Inputs that another engine will close, and that nothing but this one's work reads.
    lent: Mutex<Vec<Arc<dyn Verify>>>,
    has_kept_values: AtomicBool,
    has_opened_pipe: AtomicBool,
    reads_inputs_again: bool,
    /// The notes of work that runs ahead of its turn. They are told when it is adopted.
    held_notes: Option<Arc<Mutex<Vec<String>>>>,
}

struct Shared {
    quiet: bool,
    /// Hashes of the notes so far. There may be one for each member of a collection.
    noted: Mutex<(RandomState, HashSet<u64>)>,
    spill_files: SpillFiles,
    mappings: Mappings,
    ranges: Arc<Ranges>,
    /// Present for a job in shares.
    stamps: Mutex<Option<Stamps>>,
    /// Present under `--explain`.
    explanation: Mutex<Option<Explanation>>,
    #[cfg(test)]
    counted: [std::sync::atomic::AtomicUsize; 2],
}

/// What identifies the inputs of a job in shares.
#[derive(Default)]
struct Stamps {
    known: BTreeSet<String>,
    /// Whether every input has been seen, so that a new stamp means that one has changed.
    is_complete: bool,
}

impl Engine {
    /// The engine of a whole command line. Spills go into `temp_dir`, and `quiet` hides notes and
    /// progress.
    pub fn new(budget: Budget, temp_dir: PathBuf, quiet: bool) -> Self {
        let shared = Shared {
            quiet,
            noted: Mutex::default(),
            spill_files: SpillFiles::new(temp_dir),
            mappings: Mappings::default(),
            ranges: Ranges::new(budget.working / 4).into(),
            stamps: Mutex::default(),
            explanation: Mutex::default(),
            #[cfg(test)]
            counted: Default::default(),
        };
        Self {
            budget,
            shared: shared.into(),
            progress_from: (!quiet).then(Instant::now),
            unverified: Mutex::default(),
            lent: Mutex::default(),
            has_kept_values: false.into(),
            has_opened_pipe: false.into(),
            reads_inputs_again: false,
            held_notes: None,
        }
    }

    /// An engine for one part of the work, with a list of inputs of its own.
    pub fn scoped(&self) -> Self {
        Self {
            budget: self.budget.clone(),
            shared: self.shared.clone(),
            progress_from: self.progress_from,
            unverified: Mutex::default(),
            lent: Mutex::default(),
            has_kept_values: false.into(),
            has_opened_pipe: false.into(),
            reads_inputs_again: self.reads_inputs_again,
            held_notes: self.held_notes.clone(),
        }
    }

    /// An engine for a first look at some values, after which a report may come back to them.
    pub fn for_first_look(&self) -> Self {
        Self {
            reads_inputs_again: true,
            ..self.scoped()
        }
    }

    /// Whether this engine came from [`Self::for_first_look`].
    pub fn reads_inputs_again(&self) -> bool {
        self.reads_inputs_again
    }

    /// An engine for a part that runs beside others: it has one thread, and that thread's memory.
    /// Its notes wait for [`Self::adopt_inputs`], so that their order does not depend on timing.
    pub fn for_one_thread(&self) -> Self {
        Self {
            budget: self.budget.for_one_thread(),
            progress_from: None,
            held_notes: Some(Arc::default()),
            ..self.scoped()
        }
    }

    /// Prints a note on standard error, unless the same one has been printed or the command is
    /// quiet.
    pub fn note(&self, message: String) {
        if let Some(held) = &self.held_notes {
            return lock(held).push(message);
        }
        let (hasher, noted) = &mut *lock(&self.shared.noted);
        if !self.shared.quiet && noted.insert(hasher.hash_one(&message)) {
            os::say("note", &message);
        }
    }

    /// A bar for one pass over `bytes`, which shows only if there is a label.
    pub fn progress(&self, label: Option<&'static str>, bytes: Option<usize>) -> Progress {
        let from = self.progress_from.filter(|_| label.is_some());
        Progress::new(label.unwrap_or_default(), bytes, from)
    }

    /// Where values go that do not fit the budget.
    pub fn spill_files(&self) -> &SpillFiles {
        &self.shared.spill_files
    }

    /// A range of a file, mapped now or earlier. `None` if the allowance has no room for it.
    pub fn mapped(
        &self,
        range: (FileId, Range<usize>),
        map: impl FnOnce() -> Option<Mapping>,
    ) -> Option<Arc<Mapped>> {
        self.shared.mappings.get(&self.budget.mapped, range, map)
    }

    /// The cache of short reads from distant files, which all engines of a command line share.
    pub fn ranges(&self) -> &Arc<Ranges> {
        &self.shared.ranges
    }

    /// From now on each input leaves a stamp, which is another one once the input has changed.
    pub fn start_stamping(&self) {
        *lock(&self.shared.stamps) = Some(Stamps::default());
    }

    /// Leaves the stamp of an input, or after [`Self::finish_stamping`] holds the input to the
    /// stamp that it left. `make` is called only if stamps are wanted.
    pub fn stamp(&self, make: impl FnOnce() -> Result<String>) -> Result<()> {
        if lock(&self.shared.stamps).is_none() {
            return Ok(());
        }
        let stamp = make()?;
        let mut stamps = lock(&self.shared.stamps);
        let stamps = stamps.get_or_insert_default();
        if stamps.is_complete && !stamps.known.contains(&stamp) {
            fail!(Damaged, "an input changed while this share was reading it");
        }
        stamps.known.insert(stamp);
        Ok(())
    }

    /// The stamps of all the inputs, each of which has been opened by now.
    pub fn finish_stamping(&self) -> BTreeSet<String> {
        let mut stamps = lock(&self.shared.stamps);
        let stamps = stamps.get_or_insert_default();
        stamps.is_complete = true;
        stamps.known.clone()
    }

    /// Records that values were computed or parsed and then kept, which is not cheap to do again.
    pub fn mark_values_kept(&self) {
        self.has_kept_values.store(true, Relaxed);
    }

    /// Whether [`Self::mark_values_kept`] was called on this engine, or on one that it has adopted.
    pub fn has_kept_values(&self) -> bool {
        self.has_kept_values.load(Relaxed)
    }

    /// Records that an input was opened which cannot be opened again.
    pub fn mark_pipe_opened(&self) {
        self.has_opened_pipe.store(true, Relaxed);
    }

    /// Whether [`Self::mark_pipe_opened`] was called on this engine, or on one that it has adopted.
    pub fn has_opened_pipe(&self) -> bool {
        self.has_opened_pipe.load(Relaxed)
    }

    /// From now on plans are gathered rather than run, unless building the chain needs their values.
    pub fn start_explaining(&self) {
        *lock(&self.shared.explanation) = Some(Explanation::default());
    }

    /// Lends the plans so far, under `--explain`.
    pub fn with_explanation<T>(&self, visit: impl FnOnce(&mut Explanation) -> T) -> Option<T> {
        lock(&self.shared.explanation).as_mut().map(visit)
    }

    /// Whether plans are being gathered for `--explain`, rather than run.
    pub fn is_explaining(&self) -> bool {
        self.with_explanation(|_| ()).is_some()
    }

    /// The bytes that have been asked of sources, and those that have been spilled.
    #[cfg(test)]
    pub fn counted(&self) -> &[std::sync::atomic::AtomicUsize; 2] {
        &self.shared.counted
    }

    /// Enlists an input, which [`Self::close_inputs`] will verify.
    pub fn verify_later(&self, input: Arc<dyn Verify>) {
        lock(&self.unverified).push(input);
    }

    /// Whether an input was opened for this engine's own work, so that no other work reads it.
    pub fn will_close(&self, input: &dyn Verify) -> bool {
        let is_input = |own: &Arc<dyn Verify>| std::ptr::addr_eq(Arc::as_ptr(own), input);
        lock(&self.unverified).iter().rev().any(is_input) || lock(&self.lent).iter().any(is_input)
    }

    /// Lets this engine use up the pipes of `owner`, which has no other work left for them.
    pub fn borrow_inputs(&self, owner: &Self) {
        let inputs = lock(&owner.unverified).clone();
        lock(&self.lent).extend(inputs);
    }

    /// Takes over the inputs that a scoped engine has opened, because their values live on, and
    /// tells the notes that it has held back.
    pub fn adopt_inputs(&self, scoped: &Self) {
        if let Some(held) = &scoped.held_notes {
            let notes = std::mem::take(&mut *lock(held));
            notes.into_iter().for_each(|note| self.note(note));
        }
        let adopted = std::mem::take(&mut *lock(&scoped.unverified));
        lock(&self.unverified).extend(adopted);
        let lent = std::mem::take(&mut *lock(&scoped.lent));
        lock(&self.lent).extend(lent);
        self.has_kept_values
            .fetch_or(scoped.has_kept_values(), Relaxed);
        self.has_opened_pipe
            .fetch_or(scoped.has_opened_pipe(), Relaxed);
    }

    /// Verifies every input that was opened so far, and fails for the first that is not sound.
    pub fn close_inputs(&self) -> Result<()> {
        self.close_from(0)
    }

    /// Forgets inputs whose reading has already failed.
    pub fn abandon_inputs(&self) {
        lock(&self.unverified).clear();
    }

    fn close_from(&self, first: usize) -> Result<()> {
        let inputs = lock(&self.unverified).split_off(first);
        match self.is_explaining() {
            true => Ok(()),
            false => inputs.iter().try_for_each(|input| input.verify(self)),
        }
    }

    /// Runs `open`, and moves the inputs that it opened to an engine of their own.
    pub fn set_apart<T>(&self, open: impl FnOnce() -> T) -> (T, Self) {
        let first = lock(&self.unverified).len();
        let opened = open();
        let own = Self {
            unverified: lock(&self.unverified).split_off(first).into(),
            has_kept_values: self.has_kept_values().into(),
            ..self.scoped()
        };
        (opened, own)
    }

    /// Runs `read`, and closes just the inputs that it opened, so that a fault is blamed on the
    /// right file.
    pub fn reading<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let first = lock(&self.unverified).len();
        let outcome = read();
        let first = first.min(lock(&self.unverified).len());
        if outcome.is_err() {
            lock(&self.unverified).truncate(first);
        }
        self.close_from(first).and(outcome)
    }
}
