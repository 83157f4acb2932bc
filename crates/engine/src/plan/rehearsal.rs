//! Finding a body's backward program, by a backward pass whose kernels are noted and not run.

use std::collections::HashMap;
use std::sync::Arc;

use tenon_core::{Error, ErrorKind, Result};
use tenon_plan::{BufferId, Program, Source, Step, View};

use super::capture::Drafter;
use super::record::{Guard, Recorder, Recording};
use super::template::{Home, Outcome, Product};
use crate::Tensor;
use crate::autograd::{self, Graph};

pub(super) struct BackwardDraft {
    pub outputs: Vec<usize>,
    pub sources: Vec<Tensor>,
    pub rule: Result<Rehearsal, Error>,
}

/// As [`Backprop`](super::gradient::Backprop) describes.
pub(super) struct Rehearsal {
    pub program: Program,
    pub saved: Vec<Home>,
    pub gradients: Vec<Option<Product>>,
}

impl Drafter<'_> {
    /// `None` if no output has a gradient.
    pub(super) fn backward(
        &mut self,
        recorder: &Arc<Recorder>,
        all: &[Tensor],
        outcomes: &[Outcome],
    ) -> Result<Option<BackwardDraft>> {
        let has_gradient = |&index: &usize| matches!(outcomes[index], Outcome::Made(_)) && all[index].requires_grad();
        let indices: Vec<usize> = (0..all.len()).filter(has_gradient).collect();
        let outputs: Vec<Tensor> = indices.iter().map(|&index| all[index].clone()).collect();
        if outputs.is_empty() {
            return Ok(None);
        }
        let mut sources = autograd::frontier(&outputs, self.floor)?;
        sources.retain(|source| !self.twins.iter().any(|twin| twin.sequence() == source.sequence()));
        // A leaf gets a new node whenever it is frozen and thawed, so it is asked for its own in each call.
        recorder.with(|recording| {
            let leaves = recording
                .guards
                .iter()
                .filter_map(|guard| if let Guard::Leaf(leaf) = guard { Some(leaf) } else { None });
            let leaves: HashMap<_, _> = leaves.map(|leaf| (leaf.sequence(), leaf)).collect();
            for source in &mut sources {
                *source = leaves.get(&source.sequence()).map_or(&*source, |leaf| leaf).clone();
            }
        });
        let rule = match self.rehearse(recorder, &outputs, &sources) {
            Err(error) if error.kind() != ErrorKind::Autograd => {
                recorder.with(|recording| recording.spoil(format!("its gradient fails with \"{error}\"")));
                Err(error)
            }
            rule => rule,
        };
        Ok(Some(BackwardDraft { outputs: indices, sources, rule }))
    }

    /// Notes the kernels of a backward pass, without running them.
    fn rehearse(&mut self, recorder: &Arc<Recorder>, outputs: &[Tensor], sources: &[Tensor]) -> Result<Rehearsal> {
        let first_own = recorder.with(|recording| {
            recording.is_rehearsing = true;
            recording.buffers.all.len()
        });
        let (seeds, gradients) = recorder.during(|| {
            let seed = |output: &Tensor| Tensor::allocate_contiguous(output.sizes(), output.dtype(), output.device());
            let seeds = outputs.iter().map(seed).collect::<Result<Vec<_>>>()?;
            let gradients =
                autograd::grad_above(self.floor, outputs, &seeds, &[self.twins, sources].concat(), Graph::Retain)?;
            Result::Ok((seeds, gradients))
        })?;
        Ok(recorder.with(|recording| {
            let mut view = |tensor: &Tensor| {
                let origin = recording.origin();
                recording.make_writable(tensor.storage(), &origin);
                recording.view(tensor, recording.see(&mut tensor.mark()))
            };
            let seeds: Vec<BufferId> = seeds.iter().map(|seed| view(seed).buffer).collect();
            let gradients: Vec<Option<View>> =
                gradients.iter().map(|gradient| gradient.as_ref().map(&mut view)).collect();
            self.backward_program(recording, first_own, seeds, gradients)
        }))
    }

    /// Whatever the rehearsal read of the buffers before `first_own` is saved by the forward program.
    fn backward_program(
        &mut self,
        recording: &mut Recording,
        first_own: BufferId,
        seeds: Vec<BufferId>,
        gradients: Vec<Option<View>>,
    ) -> Rehearsal {
        let buffers = recording.buffers.all.clone();
        let steps = std::mem::take(&mut recording.steps);
        let mut program = Program { buffers, steps: Vec::new(), given: seeds, results: Vec::new() };
        program.given.iter().for_each(|&seed| program.buffers[seed].source = Source::Given { is_lasting: false });
        let mut saved = Vec::new();
        for view in steps.iter().flat_map(Step::accesses).map(|(view, _)| view).chain(gradients.iter().flatten()) {
            let source = &mut program.buffers[view.buffer].source;
            let is_forward =
                matches!(source, Source::Given { .. }) || matches!(source, Source::Made) && view.buffer < first_own;
            if is_forward && !program.given.contains(&view.buffer) {
                let anchor = recording.buffers.anchors.iter().position(|anchor| anchor.buffer == view.buffer);
                saved.push(anchor.map_or_else(
                    || self.home(recording, view.buffer, &recording.buffers.rehearsed[&view.buffer]),
                    Home::Slot,
                ));
                program.given.push(view.buffer);
                if let Source::Made = source {
                    *source = Source::Given { is_lasting: false };
                }
            }
        }
        program.steps = steps;
        if program.writes_given() || !recording.cells.touched.is_empty() {
            recording.spoil("its gradient writes to tensors outside it".to_owned());
        }
        let mut product = |View { buffer, dtype, layout }: View| {
            let slot = program.given.iter().position(|&given| given == buffer);
            let home = slot.map_or_else(|| Home::Result(program.add_result(buffer)), Home::Slot);
            Product { home, dtype, layout, is_view: false, is_number: false }
        };
        let gradients = gradients.into_iter().map(|gradient| gradient.map(&mut product)).collect();
        Rehearsal { program, saved, gradients }
    }
}
