//! Writes out as pointwise steps the kernels that are worth more as part of a chain.

use tenon_core::{DType, Layout, Scalar};
use tenon_cpu::assemble::Concatenate;
use tenon_cpu::normalize::BatchNorm;
use tenon_cpu::pointwise::{self as function, Function, Map};
use tenon_cpu::sequence::Progression;
use tenon_cpu::strided;

use super::is_fusable;
use crate::uses::Uses;
use crate::{Program, Step, View};

/// A shorter piece of a row is quicker to interleave than to write by itself.
const SHORTEST_PIECE: i64 = 16;

pub(super) fn run(program: &mut Program) {
    let uses = program.uses();
    let mut comes_from_chain = vec![false; program.buffers.len()];
    let mut goes_to_chain = comes_from_chain.clone();
    for step in program.steps.iter().filter(|step| is_fusable(step)) {
        comes_from_chain[step.outputs[0].buffer] = true;
        step.reads().for_each(|view| goes_to_chain[view.buffer] = true);
    }
    for step in std::mem::take(&mut program.steps) {
        if let Some(&Concatenate { axis }) = step.kernel.downcast()
            && step.reads().any(|view| comes_from_chain[view.buffer])
            && let Some(copies) = concatenation(&step, axis)
        {
            program.steps.extend(copies);
        } else if let Some(&BatchNorm { axis, eps }) = step.kernel.downcast()
            && goes_to_chain[step.outputs[0].buffer]
            && is_inference(program, &step, &uses)
        {
            batch_norm(program, &step, axis, eps);
        } else {
            program.steps.push(step);
        }
    }
}

/// A copy of each input to its place, so that whatever makes the input can write it there at once.
fn concatenation(step: &Step, axis: usize) -> Option<Vec<Step>> {
    let output = &step.outputs[0];
    let mut place = output.layout.clone();
    let copy = |input: &View| {
        let is_long = input.layout.sizes[axis..].iter().product::<i64>() >= SHORTEST_PIECE;
        place.sizes[axis] = input.layout.sizes[axis];
        let copy = step.part(strided::Copy, [input.clone()], output.with_layout(place.clone()));
        place.offset += place.sizes[axis] * place.strides[axis];
        is_long.then_some(copy)
    };
    step.reads().filter(|input| input.layout.numel() > 0).map(copy).collect()
}

/// Whether the statistics are the caller's, and no gradient needs what the kernel finds on the way.
pub(super) fn is_inference(program: &Program, step: &Step, uses: &[Uses]) -> bool {
    let is_unused = |output: &View| uses[output.buffer].reads == 0 && !uses[output.buffer].escapes;
    let has_own_statistics = step.inputs.iter().skip(3).flatten().any(|view| program.is_made(view.buffer));
    step.input(0).dtype == DType::F32 && !has_own_statistics && step.outputs[1..].iter().all(is_unused)
}

fn batch_norm(program: &mut Program, step: &Step, axis: usize, eps: f64) {
    let ([input], [weight, bias, Some(mean), Some(variance)]) = step.named() else {
        unreachable!("inference is given its statistics")
    };
    let mut per_channel = input.layout.sizes[axis..].to_vec();
    per_channel[1..].fill(1);
    let along_channels = |view: &View| {
        let layout = Layout::contiguous(&per_channel).expect("the input has more elements");
        view.with_layout(Layout { offset: view.layout.offset, ..layout })
    };
    let device = program.device_of(step);
    let floor = program.add_temporary(&[1], DType::F32, device);
    let kernel = Progression { start: Scalar::Float(eps), step: Scalar::Float(0.0) };
    program.steps.push(step.part(kernel, [None; 0], floor.clone()));

    let mut apply = |function: &'static Function, factor: f64, inputs: &[View]| {
        let mut map = Map::of(function, DType::F32).expect("it computes in f32");
        map.parameters[0] = Scalar::Float(factor);
        let result = program.add_temporary(&inputs[0].layout.sizes, DType::F32, device);
        program.steps.push(step.part(map, inputs.to_vec(), result.clone()));
        result
    };
    let raised = apply(&function::ADD, 0.0, &[along_channels(variance), floor]);
    let mut scale = apply(&function::RSQRT, 0.0, &[raised]);
    if let Some(weight) = weight {
        scale = apply(&function::MULTIPLY, 0.0, &[scale, along_channels(weight)]);
    }
    let centered = apply(&function::ADD_SCALED, -1.0, &[input.clone(), along_channels(mean)]);
    let scaled = apply(&function::MULTIPLY, 0.0, &[centered, scale]);
    if let Some(bias) = bias {
        apply(&function::ADD, 0.0, &[scaled, along_channels(bias)]);
    }
    program.steps.last_mut().expect("some were just added").outputs = vec![step.outputs[0].clone()];
}
