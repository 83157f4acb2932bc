//! Noting the launches of a body while it runs as it always does.
//!
//! A recording holds no storage that the body makes, so that memory is freed as it is eagerly. It knows such storage by
//! its birth. It knows the arguments by a mark, which their views inherit: the same storage may also be closed over,
//! and only the mark tells which of the two a later call replaces.

mod buffers;
mod cells;
mod guards;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

pub(super) use buffers::{Anchor, Buffers};
pub(super) use cells::{Cells, Holder, Touched};
pub(super) use guards::Guard;
use parking_lot::Mutex;
use smallvec::smallvec;
use tenon_core::{Diversion, Result, Storage, ensure};
use tenon_plan::{Origin, Step};

use super::divert::Launch;
use crate::trace::Path;
use crate::{Generator, Tensor, autograd, context};

static NEXT_BIRTH: AtomicU64 = AtomicU64::new(1);
static NEXT_MARK: AtomicU32 = AtomicU32::new(1);

thread_local! {
    static RECORDERS: RefCell<Recorders> = const { RefCell::new(Recorders(None)) };
}

pub(super) fn stamp(storage: &Storage) {
    storage.set_birth(NEXT_BIRTH.fetch_add(1, Relaxed));
}

/// The recordings that a context is inside, from the innermost outwards. Each notes every launch.
#[derive(Clone, Default)]
pub(crate) struct Recorders(Option<Arc<Recorder>>);

pub(super) struct Recorder {
    /// `None` once it is over. A copy of a context may outlast it.
    recording: Mutex<Option<Recording>>,
    outer: Recorders,
    _diversion: Diversion,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Compile,
    /// The body is stopped where it does what cannot be replayed.
    CompileStrictly,
    Batch,
}

/// Why a body cannot be replayed.
pub(super) struct Refusal {
    pub reason: String,
    /// Whether the same will hold the next time.
    pub lasts: bool,
}

/// What stands in for an argument while the body runs.
struct Twin {
    mark: u32,
    /// The argument's own mark, for the recordings further out.
    outer_mark: u32,
    /// The argument whose buffer it shares, which may be itself.
    owner: usize,
}

/// A tensor as one recording sees it.
#[derive(Clone, Copy)]
pub(super) struct Seen {
    mark: u32,
    /// The argument whose buffer it is a view of.
    pub argument: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Recording {
    pub(super) buffers: Buffers,
    pub(super) steps: Vec<Step>,
    pub(super) guards: Vec<Guard>,
    pub(super) cells: Cells,
    pub(super) generators: Vec<(Generator, (u64, u64))>,
    pub(super) refusal: Option<Refusal>,
    /// Whether it changes something that is neither a tensor nor a generator's position.
    pub(super) has_effects: bool,
    /// The arguments whose place in their storage matters.
    pub(super) pinned: Vec<usize>,
    /// Whether kernels are only noted, and not run.
    pub(super) is_rehearsing: bool,
    /// Whether a call of the body's has failed for the recording's sake.
    pub(super) was_stopped: bool,
    /// How often the host has read elements that were not known.
    pub(super) host_reads: usize,
    is_strict: bool,
    /// Whether later calls will replay it.
    is_kept: bool,
    twins: Vec<Twin>,
    /// The addresses of what has a guard or needs none, and what keeps those addresses from being used again.
    guarded: HashSet<usize>,
    adopted: Vec<Tensor>,
    first_birth: u64,
    first_sequence: u64,
    contexts: HashMap<usize, (Path, Arc<str>)>,
}

impl Recorders {
    pub fn current() -> Recorders {
        let current = || RECORDERS.try_with(|recorders| recorders.borrow().clone()).ok();
        context::modes().is_recording.then(current).flatten().unwrap_or_default()
    }

    /// Exchanges these with the calling thread's.
    pub fn swap(&mut self) {
        _ = RECORDERS.try_with(|recorders| std::mem::swap(self, &mut recorders.borrow_mut()));
    }

    fn iter(&self) -> impl Iterator<Item = &Recorder> {
        std::iter::successors(self.0.as_deref(), |recorder| recorder.outer.0.as_deref())
    }

    pub(super) fn innermost(&self) -> Option<&Recorder> {
        self.iter().find(|recorder| recorder.recording.lock().is_some())
    }

    pub(super) fn is_rehearsing(&self) -> bool {
        let mut is_rehearsing = false;
        self.each(|recording| is_rehearsing |= recording.is_rehearsing);
        is_rehearsing
    }

    pub(super) fn each(&self, mut note: impl FnMut(&mut Recording)) {
        for recorder in self.iter() {
            let mut recording = recorder.recording.lock();
            let Some(recording) = &mut *recording else { continue };
            note(recording);
            // What is only rehearsed does not happen, as far as those outside know.
            if recording.is_rehearsing {
                return;
            }
        }
    }

    /// Tells all of them, and gives the first failure.
    pub(super) fn try_each(&self, mut note: impl FnMut(&mut Recording) -> Result<()>) -> Result<()> {
        let mut outcome = Ok(());
        self.each(|recording| outcome = outcome.clone().and(note(recording)));
        outcome
    }

    pub(super) fn each_seeing(&self, tensor: &Tensor, mut note: impl FnMut(&mut Recording, Seen)) {
        let mut mark = tensor.mark();
        self.each(|recording| {
            let seen = recording.see(&mut mark);
            note(recording, seen);
        });
    }

    pub(super) fn note_launch(&self, launch: &Launch<'_>) {
        let mut marks: Vec<u32> = launch.accesses().map(|(tensor, _)| tensor.mark()).collect();
        self.each(|recording| recording.note_launch(launch, &mut marks));
    }
}

impl Recorder {
    /// A recording inside the context's current ones, which notes nothing until it is entered.
    pub fn new(purpose: Purpose) -> Arc<Recorder> {
        let _diversion = Diversion::begin();
        let recording = Recording {
            is_strict: purpose == Purpose::CompileStrictly,
            is_kept: purpose != Purpose::Batch,
            first_birth: NEXT_BIRTH.load(Relaxed),
            first_sequence: autograd::next_sequence(),
            ..Recording::default()
        };
        Arc::new(Recorder { recording: Mutex::new(Some(recording)), outer: Recorders::current(), _diversion })
    }

    pub fn during<R>(self: &Arc<Self>, body: impl FnOnce() -> R) -> R {
        struct Leave(Recorders);
        impl Drop for Leave {
            fn drop(&mut self) {
                self.0.swap();
            }
        }
        let mut leave = Leave(Recorders(Some(self.clone())));
        leave.0.swap();
        context::with_modes(|modes| (modes.is_recording, modes.operator) = (true, None), body)
    }

    pub fn with<R>(&self, body: impl FnOnce(&mut Recording) -> R) -> R {
        body(self.recording.lock().as_mut().expect("the recording is not over"))
    }

    pub fn finish(&self) -> Recording {
        self.recording.lock().take().expect("a recording is finished once")
    }
}

impl Recording {
    /// Registers the next argument, which shares the buffer of `owner`, and gives the mark for its twin.
    pub(super) fn add_twin(&mut self, argument: &Tensor, owner: Option<usize>) -> u32 {
        let mark = std::iter::repeat_with(|| NEXT_MARK.fetch_add(1, Relaxed)).find(|&mark| mark != 0);
        let mark = mark.expect("not every mark is zero");
        self.twins.push(Twin { mark, outer_mark: argument.mark(), owner: owner.unwrap_or(self.twins.len()) });
        mark
    }

    /// Also turns `mark` into the one that the next recording outwards knows.
    pub(super) fn see(&self, mark: &mut u32) -> Seen {
        let Some(twin) = self.twins.iter().find(|twin| twin.mark == *mark) else {
            return Seen { mark: *mark, argument: None };
        };
        *mark = twin.outer_mark;
        Seen { mark: self.twins[twin.owner].mark, argument: Some(twin.owner) }
    }

    pub(super) fn spoil(&mut self, reason: String) {
        if self.refusal.as_ref().is_none_or(|refusal| !refusal.lasts) {
            self.refusal = Some(Refusal { reason, lasts: true });
        }
    }

    pub(super) fn spoil_once(&mut self, reason: String) {
        self.refusal.get_or_insert(Refusal { reason, lasts: false });
    }

    /// Spoils the recording, and stops the body if it is not to go on regardless.
    pub(super) fn refuse(&mut self, reason: String) -> Result<()> {
        self.spoil(reason.clone());
        self.was_stopped = self.is_strict;
        ensure!(!self.is_strict && !self.is_rehearsing, Argument, "the function cannot be compiled: {reason}");
        Ok(())
    }

    pub(super) fn pin(&mut self, seen: Seen) {
        self.pinned.extend(seen.argument);
    }

    pub(super) fn note_rebinding(&mut self, tensor: &Tensor, seen: Seen) {
        if seen.argument.is_none() && !self.has_made(tensor.storage()) {
            self.spoil_once(format!("it changes the shape of {tensor:?}, which it did not make"));
        }
    }

    pub(super) fn note_generator(&mut self, generator: &Generator) {
        if !self.generators.iter().any(|(known, _)| known.is_same(generator)) {
            self.generators.push((generator.clone(), generator.unnoticed_state()));
        }
    }

    fn note_launch(&mut self, launch: &Launch<'_>, marks: &mut [u32]) {
        let origin = self.origin();
        launch.outputs.iter().for_each(|output| self.make_writable(output.storage(), &origin));
        let mut marks = marks.iter_mut();
        let mut view = |tensor: &Tensor| {
            let seen = self.see(marks.next().expect("there is one for each operand"));
            self.view(tensor, seen)
        };
        let step = Step {
            kernel: launch.kernel.shared(),
            inputs: launch.inputs.iter().map(|input| input.map(&mut view)).collect(),
            outputs: launch.outputs.iter().map(&mut view).collect(),
            updates: launch.updates,
            origins: smallvec![origin],
        };
        self.buffers.note_step(&step, self.is_rehearsing);
        self.steps.push(step);
    }

    pub(super) fn origin(&mut self) -> Origin {
        let modes = context::modes();
        let path = Path::current();
        let describe = || (path.clone(), path.names().join(" > ").into());
        let contexts = path.identity().map(|identity| self.contexts.entry(identity).or_insert_with(describe).1.clone());
        let operator = modes.operator.unwrap_or("copy");
        Origin { position: self.steps.len(), operator, is_backward: modes.is_backward, contexts }
    }
}
