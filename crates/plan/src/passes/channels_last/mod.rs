//! Runs a network's 2-d convolutions on images whose channels are innermost, with what follows each as its finish.
//!
//! Such a step writes a *turned* twin of its result, and a copy turns that back. Later steps read the twin if they can,
//! so that only the copies at the edges of the network are needed.

mod convolution;
mod turned;

use std::collections::HashMap;
use std::sync::Arc;

use convolution::{Draft, Way};
use tenon_core::{DType, Device};
use tenon_cpu::assemble::Concatenate;
use tenon_cpu::normalize::BatchNorm;
use tenon_cpu::pixels::PixelMaxPool;
use tenon_cpu::pointwise::Map;
use tenon_cpu::pool::{MaxPool, Regions};
use tenon_cpu::strided;
use turned::{as_pixels, is_turned, seen_through, turned_layout};

use super::is_fusable;
use super::pack::Packer;
use crate::uses::Uses;
use crate::{BufferId, Program, Step, View};

pub(super) fn run(program: &mut Program) {
    let uses = program.uses();
    let steps = std::mem::take(&mut program.steps);
    let ways = worthwhile_ways(program, &steps, &uses);
    if ways.iter().all(Option::is_none) {
        program.steps = steps;
        return;
    }
    let mut pass = Pass { program, uses, twins: HashMap::new(), drafts: Vec::new(), packer: Packer::default() };
    for (step, way) in steps.into_iter().zip(ways) {
        pass.take(step, way);
    }
    debug_assert!(pass.drafts.is_empty(), "a draft waits only for a step that reads it");
    super::dead::run(program);
}

/// For each convolution that is to be turned, how it runs. One by itself would not repay the two transposes, unless it
/// is depthwise.
fn worthwhile_ways(program: &Program, steps: &[Step], uses: &[Uses]) -> Vec<Option<Way>> {
    let ways: Vec<_> = steps.iter().map(|step| Way::of(program, step, uses)).collect();
    let mut is_after_one = vec![false; program.buffers.len()];
    let mut is_before_one = is_after_one.clone();
    for (step, way) in steps.iter().zip(&ways) {
        if way.is_some() || keeps_the_layout(step) && step.reads().any(|view| is_after_one[view.buffer]) {
            is_after_one[step.outputs[0].buffer] = true;
        }
    }
    for (step, way) in steps.iter().zip(&ways).rev() {
        if way.is_some() || keeps_the_layout(step) && is_before_one[step.outputs[0].buffer] {
            step.reads().for_each(|view| is_before_one[view.buffer] = true);
        }
    }
    let has_company = |step: &Step| is_after_one[step.input(0).buffer] || is_before_one[step.outputs[0].buffer];
    steps.iter().zip(ways).map(|(step, way)| way.filter(|&way| way == Way::Depthwise || has_company(step))).collect()
}

fn keeps_the_layout(step: &Step) -> bool {
    let kernel = &*step.kernel;
    kernel.downcast::<Map>().is_some()
        || kernel.downcast::<MaxPool>().is_some()
        || kernel.downcast::<BatchNorm>().is_some()
        || kernel.downcast::<Concatenate>().is_some()
}

/// Whether `view` is all of an f32 buffer on the CPU as `[batch, channels, height, width]`, and is steady.
fn is_image(program: &Program, uses: &[Uses], view: &View) -> bool {
    let is_plain = view.layout.sizes.len() == 4 && view.layout.is_contiguous() && view.layout.numel() > 0;
    let is_f32_on_cpu = view.dtype == DType::F32 && program.buffers[view.buffer].device == Device::Cpu;
    is_plain && is_f32_on_cpu && program.is_whole(view) && is_steady(program, uses, view)
}

/// Whether `view` has the same elements from when it is first read.
fn is_steady(program: &Program, uses: &[Uses], view: &View) -> bool {
    uses[view.buffer].writes <= usize::from(program.is_made(view.buffer))
}

struct Pass<'a> {
    program: &'a mut Program,
    /// Of the buffers that the program came with.
    uses: Vec<Uses>,
    /// For an image: the same elements, of the same sizes, turned.
    twins: HashMap<BufferId, View>,
    /// The convolutions whose one reader has yet to come.
    drafts: Vec<Draft>,
    packer: Packer,
}

impl Pass<'_> {
    fn take(&mut self, step: Step, way: Option<Way>) {
        let is_read = |draft: &Draft| step.reads().any(|view| view.buffer == draft.output.buffer);
        let mut drafts: Vec<Draft> = self.drafts.extract_if(.., |draft| is_read(draft)).collect();
        let candidate = drafts.pop();
        drafts.into_iter().for_each(|draft| self.finish(draft));
        if let Some(mut draft) = candidate {
            if self.absorb(&mut draft, &step) {
                return self.postpone(draft);
            }
            self.finish(draft);
        }
        if let Some(way) = way {
            let image = self.twin(step.input(0)).unwrap_or_else(|| self.turn(&step));
            return self.postpone(Draft::new(&step, way, image));
        }
        if self.on_pixels(&step).is_none() && self.pointwise(&step).is_none() {
            self.keep(step);
        }
    }

    fn postpone(&mut self, draft: Draft) {
        let uses = self.uses[draft.output.buffer];
        if uses.reads == 1 && !uses.escapes { self.drafts.push(draft) } else { self.finish(draft) }
    }

    fn is_image(&self, view: &View) -> bool {
        is_image(self.program, &self.uses, view)
    }

    /// The twin of a whole image.
    fn twin(&self, view: &View) -> Option<View> {
        self.twins
            .get(&view.buffer)
            .filter(|twin| twin.layout.sizes == view.layout.sizes && self.is_image(view))
            .cloned()
    }

    /// Makes a twin of the step's first input.
    fn turn(&mut self, step: &Step) -> View {
        let image = step.input(0);
        let twin = self.new_twin(step.input(0));
        self.program.steps.push(step.part(strided::Copy, [image.clone()], twin.clone()));
        if self.is_image(image) {
            self.twins.insert(image.buffer, twin.clone());
        }
        twin
    }

    fn new_twin(&mut self, image: &View) -> View {
        let sizes = &image.layout.sizes;
        self.program.add_temporary(sizes, image.dtype, Device::Cpu).with_layout(turned_layout(sizes))
    }

    /// Adds a `step` that writes `twin` in the place of `image`.
    fn add_turned(&mut self, step: Step, twin: View, image: &View) {
        let back = step.part(strided::Copy, [twin.clone()], image.clone());
        self.program.steps.extend([step, back]);
        self.twins.insert(image.buffer, twin);
    }

    /// A kernel that has a form for `[batch, height, width, channels]`.
    fn on_pixels(&mut self, step: &Step) -> Option<()> {
        let image = step.outputs.first().filter(|output| self.is_image(output))?;
        let mut turned = step.clone();
        let mut image_count = 1;
        if let (Some(&MaxPool(Regions::Sliding(sweep))), 1) = (step.kernel.downcast(), step.outputs.len()) {
            turned.kernel = Arc::new(PixelMaxPool(Some(sweep).filter(|sweep| sweep.rank() == 2)?));
        } else if let Some(&BatchNorm { axis: 1, eps }) = step.kernel.downcast() {
            turned.kernel = Arc::new(BatchNorm { axis: 3, eps });
        } else if let Some(Concatenate { axis: 1 }) = step.kernel.downcast() {
            turned.kernel = Arc::new(Concatenate { axis: 3 });
            image_count = step.inputs.len();
        } else {
            return None;
        }
        for input in turned.inputs[..image_count].iter_mut().flatten() {
            *input = as_pixels(&self.twin(input)?);
        }
        let twin = self.new_twin(image);
        turned.outputs[0] = as_pixels(&twin);
        self.add_turned(turned, twin, image);
        Some(())
    }

    /// A function whose inputs are all turned, but for those that are broadcast.
    fn pointwise(&mut self, step: &Step) -> Option<()> {
        step.kernel.downcast::<Map>()?;
        let image = Some(&step.outputs[0]).filter(|output| self.is_image(output))?;
        let mut turned = self.reading_twins(step.clone());
        let large: Vec<_> = turned.reads().filter(|input| input.layout.sizes == image.layout.sizes).collect();
        let reads_a_twin = step.reads().any(|input| self.twins.contains_key(&input.buffer));
        if !reads_a_twin || large.is_empty() || large.iter().any(|input| input.layout.strides[1] > 1) {
            return None;
        }
        let twin = self.new_twin(image);
        turned.outputs[0] = twin.clone();
        self.add_turned(turned, twin, image);
        Some(())
    }

    fn keep(&mut self, step: Step) {
        // Convolution is given a row-major copy of an image that the caller had turned.
        if step.kernel.downcast::<strided::Copy>().is_some() {
            let source = step.input(0);
            let copy = &step.outputs[0];
            let is_alike = source.dtype == copy.dtype && source.layout.sizes == copy.layout.sizes;
            if is_alike && self.is_image(copy) && is_turned(source) && is_steady(self.program, &self.uses, source) {
                self.twins.insert(copy.buffer, source.clone());
            }
        }
        let step = if is_fusable(&step) { self.reading_twins(step) } else { step };
        self.program.steps.push(step);
    }

    /// For a step that takes any strides.
    fn reading_twins(&self, mut step: Step) -> Step {
        for input in step.inputs.iter_mut().flatten() {
            if let Some(turned) = self.twins.get(&input.buffer).and_then(|twin| seen_through(input, twin)) {
                *input = turned;
            }
        }
        step
    }
}
