//! What a body does that is no kernel on tensors. Each of these costs one load unless something is being recorded.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use tenon_core::{Diversion, Inputs, Kernel, Nature, Output, Result};

use super::divert::{self, Launch};
use super::record::{Guard, Recorders, Recording};
use crate::autograd::GradCell;
use crate::{Generator, Tensor, context};

/// Counts the changes to the hooks of leaves, whose kernels a recorded backward pass holds.
pub(super) static HOOK_CHANGES: AtomicU64 = AtomicU64::new(0);

/// Counts the calls of [`outdates_plans`].
pub(super) static REVISION: AtomicU64 = AtomicU64::new(0);

/// Whether the body of a compiled or mapped function is running, and its kernels are being noted.
#[inline(always)]
pub fn is_recording() -> bool {
    Diversion::exists() && context::modes().is_recording
}

/// How often the body that is being recorded has read elements that the next run might find changed.
pub fn host_reads() -> usize {
    Recorders::current().innermost().map_or(0, |recorder| recorder.with(|recording| recording.host_reads))
}

#[inline(always)]
fn tell(note: impl FnMut(&mut Recording)) {
    if is_recording() {
        Recorders::current().each(note);
    }
}

/// Says that the body cannot be replayed, because it `does` something that no plan could do again.
#[inline]
pub fn cannot_replay(does: &str) {
    tell(|recording| recording.spoil(does.to_owned()));
}

/// Like [`cannot_replay`], and counts among the [`host_reads`], so that a model leaves the step out of its plans.
pub fn belongs_to_host(does: &str) {
    tell(|recording| recording.host_reads += 1);
    cannot_replay(does);
}

/// Says that the host `does` something, such as moving a model, after which any body might run other kernels.
pub fn outdates_plans(does: &str) {
    REVISION.fetch_add(1, Relaxed);
    cannot_replay(does);
}

/// Runs an `action` on state outside any tensor, now and in each replay.
pub fn effect(name: &'static str, action: impl Fn() + Send + Sync + 'static) {
    if !is_recording() {
        return action();
    }
    let recorders = Recorders::current();
    if !recorders.is_rehearsing() {
        action();
    }
    let _name = divert::Outermost::begin(name, false, &[]);
    recorders.each(|recording| recording.has_effects = true);
    recorders.note_launch(&Launch { kernel: &Effect(Arc::new(action)), inputs: &[], outputs: &[], updates: false });
}

#[derive(Clone)]
struct Effect(Arc<dyn Fn() + Send + Sync>);

impl Kernel for Effect {
    fn run(&self, _: &Inputs<'_>, _: &mut [Output<'_>]) -> Result<()> {
        self.0();
        Ok(())
    }

    fn nature(&self) -> Nature {
        Nature::Stateful
    }
}

impl PartialEq for Effect {
    fn eq(&self, other: &Effect) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Effect")
    }
}

/// A setting that chooses between kernels. A plan is replayed only while it is as the body found it.
pub struct Switch(Arc<AtomicBool>);

impl Switch {
    pub fn new(is_on: bool) -> Switch {
        Switch(Arc::new(AtomicBool::new(is_on)))
    }

    pub fn get(&self) -> bool {
        let is_on = self.0.load(Relaxed);
        tell(|recording| recording.guard(Arc::as_ptr(&self.0).addr(), || Guard::Switch(self.0.clone(), is_on)));
        is_on
    }

    pub fn set(&self, is_on: bool) {
        self.get();
        self.0.store(is_on, Relaxed);
    }
}

/// The body's kernels depend on whether `tensor` requires a gradient, and its graph on where that goes.
#[inline]
pub(crate) fn depends_on_origin(tensor: &Tensor) {
    if is_recording() {
        Recorders::current().each_seeing(tensor, |recording, seen| recording.guard_origin(tensor, seen));
    }
}

/// The body's kernels depend on where in its storage `tensor` lies.
#[inline]
pub(crate) fn depends_on_place(tensor: &Tensor) {
    if is_recording() {
        Recorders::current().each_seeing(tensor, Recording::pin);
    }
}

/// The body `does` something to `tensor` besides writing its elements, which matters if that is not the body's own.
#[inline]
pub(crate) fn alters(tensor: &Tensor, does: &str) {
    tell(|recording| {
        if !recording.has_made(tensor.storage()) {
            recording.spoil(format!("it {does} {tensor:?}, which it did not make"));
        }
    });
}

/// The body points a handle to `tensor` at another, which is seen outside if it closes over that handle.
#[inline]
pub(crate) fn rebinds(tensor: &Tensor) {
    if is_recording() {
        Recorders::current().each_seeing(tensor, |recording, seen| recording.note_rebinding(tensor, seen));
    }
}

/// `tensor` is new, although its storage may not be.
#[inline]
pub(crate) fn detached(tensor: &Tensor) {
    tell(|recording| recording.adopt(tensor));
}

#[inline]
pub(crate) fn draws_from(generator: &Generator) {
    tell(|recording| recording.note_generator(generator));
}

/// A backward pass goes through the node with this sequence number.
#[inline]
pub(crate) fn passes_through(sequence: u64) {
    tell(|recording| recording.note_backward_step(sequence));
}

pub(crate) fn changes_hooks(of_a_leaf: bool) {
    HOOK_CHANGES.fetch_add(u64::from(of_a_leaf), Relaxed);
    cannot_replay("it adds or removes a hook");
}

#[inline]
pub(crate) fn makes_leaf(cell: &Arc<GradCell>) {
    tell(|recording| recording.cells.adopt(cell));
}

/// What the body is to take for the `gradient` that it finds in `cell`.
#[inline]
pub(crate) fn reads_gradient(cell: &Arc<GradCell>, mut gradient: Option<Tensor>) -> Option<Tensor> {
    tell(|recording| gradient = recording.note_gradient_read(cell, gradient.take()));
    gradient
}

#[inline]
pub(crate) fn writes_gradient(cell: &Arc<GradCell>, is_present: bool) {
    tell(|recording| recording.note_gradient_write(cell, is_present));
}
