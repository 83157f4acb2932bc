//! The kernels that have something better than a loop: one larger launch, or one that can still be fused.
//!
//! A rule gets the step for one sample, and the same with a first axis on each operand, along which the stride of a
//! shared one is zero.

use std::sync::Arc;

use tenon_core::{Dims, Kernel, Layout};
use tenon_cpu::assemble::Concatenate;
use tenon_cpu::conv::{Convolution, Geometry, Sought};
use tenon_cpu::matmul::BatchedMatmul;
use tenon_cpu::normalize::{GroupNorm, Grouping};
use tenon_cpu::pointwise::Map;
use tenon_cpu::reduce::{Reduce, Softmax, Total};
use tenon_cpu::strided;

use super::looped::Looped;
use crate::{Step, View};

type Rule = fn(sample: &Step, stacked: &Step) -> Option<Step>;

const RULES: [Rule; 8] = [pointwise, reduce, total, softmax, concatenate, product, convolution, group_norm];

pub(super) fn batched(sample: &Step, stacked: Step, count: i64) -> Step {
    let is_empty = count == 0 || sample.accesses().any(|(view, _)| view.layout.numel() == 0);
    let by_rule = if is_empty { None } else { RULES.iter().find_map(|rule| rule(sample, &stacked)) };
    by_rule.unwrap_or_else(|| Step { kernel: Arc::new(Looped(sample.kernel.clone())), ..stacked })
}

/// The step that gives the sum over the samples at once, for the gradient of a weight that they share.
pub(super) fn summed(sample: &Step, stacked: &Step) -> Option<Step> {
    let ([Some(first), Some(second)] | [Some(first), Some(second), None]) = &stacked.inputs[..] else { return None };
    let output = sample.outputs[0].clone();
    if let Some(&Convolution { geometry, sought: Sought::Weights }) = sample.kernel.downcast() {
        let kernel = Convolution { geometry: with_more_samples(geometry, first), sought: Sought::Weights };
        return (is_dense(first) && is_dense(second)).then(|| sample.part(kernel, stacked.inputs.clone(), output));
    }
    sample.kernel.downcast::<BatchedMatmul>().filter(|_| output.layout.sizes.len() == 2)?;
    let left = transposed(merged(&transposed(first.clone()))?);
    Some(sample.part(BatchedMatmul, [left, merged(second)?], output))
}

fn is_shared(view: &View) -> bool {
    view.layout.strides[0] == 0
}

fn is_dense(view: &View) -> bool {
    view.layout.is_contiguous()
}

/// Whether all the inputs but the first are the same for every sample.
fn has_shared_weights(stacked: &Step) -> bool {
    stacked.inputs[1..].iter().flatten().all(is_shared)
}

/// With the samples as part of the axis after them.
fn merged(view: &View) -> Option<View> {
    let [count, first, others @ ..] = &view.layout.sizes[..] else { return None };
    let sizes: Dims = [count * first].into_iter().chain(others.iter().copied()).collect();
    Some(view.with_layout(view.layout.reshaped(&sizes)?))
}

fn transposed(mut view: View) -> View {
    let Layout { sizes, strides, .. } = &mut view.layout;
    let last = sizes.len() - 1;
    sizes.swap(last - 1, last);
    strides.swap(last - 1, last);
    view
}

/// Another kernel on the stacked operands, if it can write their outputs.
fn relaunched(stacked: &Step, kernel: impl Kernel) -> Option<Step> {
    stacked.outputs.iter().all(is_dense).then(|| Step { kernel: Arc::new(kernel), ..stacked.clone() })
}

/// The same, for a kernel that takes a longer first input and the sample's own weights.
fn with_shared_weights(sample: &Step, stacked: &Step, kernel: impl Kernel) -> Option<Step> {
    let mut step = relaunched(stacked, kernel).filter(|_| is_dense(stacked.input(0)) && has_shared_weights(stacked))?;
    step.inputs[1..].clone_from_slice(&sample.inputs[1..]);
    Some(step)
}

fn pointwise(sample: &Step, stacked: &Step) -> Option<Step> {
    let kernel = &*sample.kernel;
    (kernel.downcast::<Map>().is_some() || kernel.downcast::<strided::Copy>().is_some()).then_some(())?;
    let mut step = stacked.clone();
    let rank = stacked.outputs[0].layout.sizes.len();
    for (input, own) in step.inputs.iter_mut().flatten().zip(sample.inputs.iter().flatten()) {
        if is_shared(input) {
            input.clone_from(own);
        } else {
            (input.layout.sizes.len()..rank).for_each(|_| input.layout.insert_axis(1, 1, 0));
        }
    }
    Some(step)
}

fn reduce(sample: &Step, stacked: &Step) -> Option<Step> {
    let &Reduce { monoid, axes } = sample.kernel.downcast()?;
    relaunched(stacked, Reduce { monoid, axes: axes << 1 })
}

fn total(sample: &Step, stacked: &Step) -> Option<Step> {
    let &Total { axes, divisor } = sample.kernel.downcast()?;
    relaunched(stacked, Total { axes: axes << 1, divisor })
}

fn softmax(sample: &Step, stacked: &Step) -> Option<Step> {
    let &Softmax { axis, log } = sample.kernel.downcast()?;
    let has_axis = axis < sample.input(0).layout.sizes.len();
    relaunched(stacked, Softmax { axis: axis + 1, log }).filter(|_| has_axis && is_dense(stacked.input(0)))
}

fn concatenate(sample: &Step, stacked: &Step) -> Option<Step> {
    let &Concatenate { axis } = sample.kernel.downcast()?;
    relaunched(stacked, Concatenate { axis: axis + 1 })
}

fn product(sample: &Step, stacked: &Step) -> Option<Step> {
    sample.kernel.downcast::<BatchedMatmul>()?;
    let ([left, right], [bias]) = stacked.named();
    let ([one_left, one_right], [one_bias]) = sample.named();
    let mut step = relaunched(stacked, BatchedMatmul).filter(|_| bias.is_none_or(is_shared))?;
    step.inputs[2..].clone_from_slice(&sample.inputs[2..]);
    let output = &stacked.outputs[0];
    if output.layout.sizes.len() > 3 {
        return Some(step);
    }
    // One tall product packs a shared matrix once.
    if let (true, Some(tall)) = (is_shared(right), merged(left)) {
        return Some(sample.part(
            BatchedMatmul,
            [Some(tall), Some(one_right.clone()), one_bias.cloned()],
            merged(output)?,
        ));
    }
    if is_shared(left) && right.layout.sizes[2] == 1 && one_bias.is_none() {
        let vectors = merged(&transposed(right.clone()))?;
        let results = merged(&transposed(output.clone()))?;
        return Some(sample.part(BatchedMatmul, [vectors, transposed(one_left.clone())], results));
    }
    Some(step)
}

fn with_more_samples(geometry: Geometry, stacked: &View) -> Geometry {
    Geometry { batch: geometry.batch * stacked.layout.sizes[0] as usize, ..geometry }
}

fn convolution(sample: &Step, stacked: &Step) -> Option<Step> {
    let &Convolution { geometry, sought } = sample.kernel.downcast()?;
    let kernel = Convolution { geometry: with_more_samples(geometry, stacked.input(0)), sought };
    with_shared_weights(sample, stacked, kernel).filter(|_| sought != Sought::Weights)
}

fn group_norm(sample: &Step, stacked: &Step) -> Option<Step> {
    let &GroupNorm { grouping, eps } = sample.kernel.downcast()?;
    let samples = grouping.samples * stacked.input(0).layout.sizes[0] as usize;
    with_shared_weights(sample, stacked, GroupNorm { grouping: Grouping { samples, ..grouping }, eps })
}
