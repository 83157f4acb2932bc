//! Runs at once the steps that read only constants, such as those that make a mask or a table of angles.

use tenon_core::{Nature, Storage};
use tenon_cpu::strided;

use crate::{Passes, Plan, Program, Source, Step, Versions};

/// The most bytes of a constant. A plan keeps its constants for as long as it lasts.
const LARGEST: usize = 256 << 10;
/// The same for one that repeats a single element, which is quicker to fuse than to read.
const LARGEST_FILL: usize = 256;

pub(super) fn run(program: &mut Program) {
    let uses = program.uses();
    for step in std::mem::take(&mut program.steps) {
        let is_fill = step.kernel.downcast::<strided::Copy>().is_some() && step.input(0).layout.numel() == 1;
        let largest = if is_fill { LARGEST_FILL } else { LARGEST };
        let can_be_kept = |buffer: usize| uses[buffer].is_temporary_value() && program.buffers[buffer].bytes <= largest;
        let is_constant = step.kernel.nature() != Nature::Stateful
            && step.reads().all(|view| matches!(program.buffers[view.buffer].source, Source::Constant(_)))
            && step.outputs.iter().all(|output| can_be_kept(output.buffer));
        // A step that fails is left to do so in its place.
        match is_constant.then(|| evaluate(program, &step)).flatten() {
            Some(values) => {
                let outputs = step.outputs.iter().zip(values);
                outputs.for_each(|(output, value)| program.buffers[output.buffer].source = Source::Constant(value));
            }
            None => program.steps.push(step),
        }
    }
}

fn evaluate(program: &Program, step: &Step) -> Option<Vec<Storage>> {
    let mut alone = Program::default();
    let mut step = step.clone();
    for view in step.views_mut() {
        let buffer = &program.buffers[view.buffer];
        view.buffer = alone.add_buffer(buffer.bytes, buffer.device, buffer.source.clone());
    }
    alone.results = step.outputs.iter().map(|output| output.buffer).collect();
    alone.steps.push(step);
    Plan::new(alone, Passes::NONE).run(&[], Versions::Count).ok()
}
