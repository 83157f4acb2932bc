//! Running a body once under a recorder, and drafting a template from what was noted.

use std::collections::HashMap;
use std::sync::Arc;

use tenon_core::{Result, Storage};
use tenon_plan::{BufferId, Program, Step, View};

use super::record::{Anchor, Guard, Holder, Purpose, Recorder, Recording, Refusal, Touched};
use super::rehearsal::BackwardDraft;
use super::template::{Home, Left, Outcome, Product};
use crate::autograd::{self, Function};
use crate::{Generator, Tensor, context};

/// One run of a body.
pub(super) struct Capture {
    /// As the body gave them.
    pub outputs: Vec<Tensor>,
    pub guards: Arc<[Guard]>,
    pub draft: Result<Draft, Refusal>,
}

/// Programs whose given buffers are whole storages.
pub(super) struct Draft {
    pub forward: Program,
    /// One for each of its given buffers.
    pub anchors: Vec<Anchor>,
    /// What this run left in each of its results.
    pub results: Vec<Storage>,
    pub outputs: Vec<Outcome>,
    /// The collected gradients that it found, in the order of their numbers among the arguments.
    pub found: Vec<(Holder, Option<Tensor>)>,
    pub left: Vec<Left>,
    pub pinned: Vec<usize>,
    /// Each with its state before the body first drew from it.
    pub generators: Vec<(Generator, (u64, u64))>,
    pub has_effects: bool,
    /// Whether it reads or replaces the collected gradient of a leaf that is not its own.
    pub touches_gradients: bool,
    pub backward: Option<BackwardDraft>,
}

/// A view of `argument` with a node of its own, so that the gradient through it can be told from any other.
pub(super) fn alias(argument: &Tensor) -> Result<Tensor> {
    let quietly = |modes: &mut context::Modes| (modes.no_grad, modes.in_traced_call) = (false, true);
    let alias = context::with_modes(quietly, || argument.alias())?;
    alias.share_grad_cell(argument);
    Ok(if argument.is_number() { alias.into_number() } else { alias })
}

/// Runs `body` on twins of `arguments`. Those that have the same `owner` share one buffer.
pub(super) fn capture(
    purpose: Purpose,
    body: &dyn Function,
    arguments: &[Tensor],
    owner: impl Fn(usize) -> usize,
) -> Result<Capture> {
    let recorder = Recorder::new(purpose);
    let twin = |(index, argument): (usize, &Tensor)| {
        let mark = recorder.with(|recording| recording.add_twin(argument, Some(owner(index))));
        Ok(alias(argument)?.with_mark(mark))
    };
    let twins = arguments.iter().enumerate().map(twin).collect::<Result<Vec<_>>>()?;
    let floor = autograd::next_sequence();
    let outputs = recorder.during(|| body(&twins));

    let mut drafter = Drafter { arguments, twins: &twins, floor, results: Vec::new(), slots: HashMap::new() };
    let draft = outputs.as_ref().ok().map(|outputs| drafter.draft(&recorder, outputs)).transpose();
    let recording = recorder.finish();
    if let Some(Refusal { reason, lasts: true }) =
        recording.refusal.as_ref().filter(|_| purpose == Purpose::CompileStrictly)
        && (outputs.is_ok() || recording.was_stopped)
    {
        return Err(tenon_core::error!(Argument, "the function cannot be compiled: {reason}"));
    }
    let outputs = outputs?;
    let draft = draft?.flatten();
    let draft = draft.ok_or_else(|| recording.refusal.expect("only a refusal leaves no draft"));
    Ok(Capture { outputs, guards: recording.guards.into(), draft })
}

pub(super) struct Drafter<'a> {
    arguments: &'a [Tensor],
    pub twins: &'a [Tensor],
    /// The body's own nodes are those from this sequence number on.
    pub floor: u64,
    results: Vec<(BufferId, Storage)>,
    /// The root of what the outputs show of each closed-over buffer.
    slots: HashMap<BufferId, Tensor>,
}

impl Drafter<'_> {
    /// `None` if the recording has been spoiled.
    fn draft(&mut self, recorder: &Arc<Recorder>, outputs: &[Tensor]) -> Result<Option<Draft>> {
        let touches_gradients = recorder.with(|recording| !recording.cells.touched.is_empty());
        let (outcomes, left, found) = recorder.with(|recording| {
            self.check(recording, outputs);
            let outcomes: Vec<_> = (0..outputs.len()).map(|index| self.outcome(recording, outputs, index)).collect();
            let touched = recording.cells.take();
            let left: Vec<_> = touched.iter().filter_map(|touched| self.left(recording, touched)).collect();
            (outcomes, left, self.found(touched))
        });
        if recorder.with(|recording| recording.refusal.is_some()) {
            return Ok(None);
        }
        let steps = recorder.with(|recording| std::mem::take(&mut recording.steps));
        let backward = self.backward(recorder, outputs, &outcomes)?;
        Ok(recorder.with(|recording| {
            let mut anchors = std::mem::take(&mut recording.buffers.anchors);
            for anchor in &mut anchors {
                anchor.tensor = self.slots.remove(&anchor.buffer).unwrap_or_else(|| anchor.tensor.clone());
            }
            let (results, storages) = std::mem::take(&mut self.results).into_iter().unzip();
            let given = anchors.iter().map(|anchor| anchor.buffer).collect();
            recording.refusal.is_none().then(|| Draft {
                forward: Program { buffers: std::mem::take(&mut recording.buffers.all), steps, given, results },
                anchors,
                results: storages,
                outputs: outcomes,
                found,
                left,
                pinned: std::mem::take(&mut recording.pinned),
                generators: std::mem::take(&mut recording.generators),
                has_effects: recording.has_effects,
                touches_gradients,
                backward,
            })
        }))
    }

    fn check(&self, recording: &mut Recording, outputs: &[Tensor]) {
        if outputs.iter().any(Tensor::has_names) {
            recording.spoil("an output has named dimensions".to_owned());
        }
        if outputs.iter().any(|output| output.stored_as().is_some()) {
            recording.spoil("an output is encoded".to_owned());
        }
        if !recording.guards.iter().all(Guard::holds) {
            recording.spoil_once("it left a training mode, or the need of a gradient, changed".to_owned());
        }
        let is_closed_over = |argument: &Tensor| {
            let mut anchors = recording.buffers.anchors.iter();
            anchors.any(|anchor| anchor.argument.is_none() && anchor.tensor.storage().is_same(argument.storage()))
        };
        let mut holders = recording.cells.touched.iter().map(|touched| self.holder(touched));
        if holders.any(|holder| matches!(holder, Holder::Argument(index) if is_closed_over(&self.arguments[index]))) {
            recording.spoil_once("it collects the gradient of an argument that it also closes over".to_owned());
        }
    }

    fn outcome(&mut self, recording: &mut Recording, outputs: &[Tensor], index: usize) -> Outcome {
        let output = &outputs[index];
        if let Some(earlier) = outputs[..index].iter().position(|earlier| earlier.is_same(output)) {
            return Outcome::Earlier(earlier);
        }
        if let Some(argument) = self.twins.iter().position(|twin| twin.is_same(output)) {
            return Outcome::Argument(argument);
        }
        match output.sequence() {
            Some(sequence) if sequence < self.floor => Outcome::Held(output.clone()),
            Some(_) if output.is_leaf() => Outcome::Leaf(self.product(recording, output)),
            _ => Outcome::Made(self.product(recording, output)),
        }
    }

    fn product(&mut self, recording: &mut Recording, tensor: &Tensor) -> Product {
        let origin = recording.origin();
        recording.make_writable(tensor.storage(), &origin);
        let seen = recording.see(&mut tensor.mark());
        recording.guard_origin(tensor, seen);
        let View { buffer, dtype, layout } = recording.view(tensor, seen);
        let home = self.home(recording, buffer, tensor.storage());
        let is_view = matches!(home, Home::Slot(_)) && tensor.history().has_root();
        if is_view && seen.argument.is_none() {
            self.slots.insert(buffer, tensor.root().clone());
        }
        Product { home, dtype, layout, is_view, is_number: tensor.is_number() }
    }

    /// Where a buffer of the forward program is found afterwards.
    pub fn home(&mut self, recording: &Recording, buffer: BufferId, storage: &Storage) -> Home {
        if let Some(slot) = recording.buffers.anchors.iter().position(|anchor| anchor.buffer == buffer) {
            return Home::Slot(slot);
        }
        Home::Result(self.results.iter().position(|(known, _)| *known == buffer).unwrap_or_else(|| {
            self.results.push((buffer, storage.clone()));
            self.results.len() - 1
        }))
    }

    fn holder(&self, touched: &Touched) -> Holder {
        let argument = self.arguments.iter().position(|argument| argument.has_grad_cell(&touched.cell));
        argument.map_or_else(|| Holder::Outside(touched.cell.clone()), Holder::Argument)
    }

    fn left(&mut self, recording: &mut Recording, touched: &Touched) -> Option<Left> {
        let written_at = touched.written_at?;
        let gradient = touched.cell.lock().clone();
        if gradient.as_ref().is_some_and(Tensor::requires_grad) {
            recording.spoil("it leaves a collected gradient that has a graph".to_owned());
        }
        let cannot_fail = |step: &Step| step.kernel.nature() != tenon_core::Nature::Checking;
        Some(Left {
            holder: self.holder(touched),
            gradient: gradient.map(|gradient| self.product(recording, &gradient)),
            is_cleared_first: touched.found.is_none() && recording.steps[..written_at].iter().all(cannot_fail),
            is_added: matches!(touched.found, Some(None)) && !touched.was_cleared,
        })
    }

    fn found(&self, mut touched: Vec<Touched>) -> Vec<(Holder, Option<Tensor>)> {
        touched.sort_by_key(|touched| touched.found.as_ref().and_then(|found| Some(found.as_ref()?.1)));
        let found = |touched: &Touched| Some((self.holder(touched), touched.found.clone()?.map(|(twin, _)| twin)));
        touched.iter().filter_map(found).collect()
    }
}
