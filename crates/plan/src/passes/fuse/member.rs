//! A step as a chain sees it: walks of equal length.

use smallvec::SmallVec;
use tenon_core::{Access, Device, Layout};
use tenon_cpu::chain::{Fold, Tiles};
use tenon_cpu::pointwise::Map;
use tenon_cpu::reduce::{Reduce, SUM, Total};
use tenon_cpu::strided;

use super::walk::{Axis, Walk};
use crate::{Step, View};

pub(super) enum Work {
    Apply(Map),
    Copy,
    /// The output's walk lingers on an element for as long as it is being folded.
    Fold(Fold),
}

pub(super) struct Member {
    /// That of the step in the program.
    pub position: usize,
    pub device: Device,
    pub work: Work,
    pub inputs: SmallVec<[Walk; 2]>,
    pub output: Walk,
}

/// What a step folds with, and along which axes.
fn as_fold(step: &Step) -> Option<(Fold, u64)> {
    if let Some(&Total { axes, divisor }) = step.kernel.downcast() {
        return Some((Fold { monoid: &SUM, divisor: Some(divisor) }, axes));
    }
    let &Reduce { monoid, axes } = step.kernel.downcast()?;
    monoid.computes_in(step.outputs[0].dtype).then_some((Fold { monoid, divisor: None }, axes))
}

/// Whether a step is of a kind that chains are made of. Such a step fails only for want of memory.
pub fn is_fusable(step: &Step) -> bool {
    let kernel = &*step.kernel;
    let is_pointwise = kernel.downcast::<Map>().is_some() || kernel.downcast::<strided::Copy>().is_some();
    (is_pointwise || as_fold(step).is_some()) && step.accesses().all(|(view, _)| view.layout.numel() > 0)
}

impl Member {
    /// The ways in which a step can be part of a chain: in the order of its output, or in that of its first input.
    pub fn readings(step: &Step, position: usize, device: Device) -> impl Iterator<Item = Member> {
        let readings = match as_fold(step) {
            _ if !is_fusable(step) => [None, None],
            Some((fold, axes)) => [Member::fold(step, position, device, fold, axes), None],
            None => {
                let input = &step.input(0).layout;
                let output = &step.outputs[0].layout;
                let own = output.memory_order();
                let other = (input.sizes == output.sizes).then(|| input.memory_order()).filter(|other| *other != own);
                [Some(own), other].map(|order| Member::pointwise(step, position, device, &order?))
            }
        };
        readings.into_iter().flatten()
    }

    fn pointwise(step: &Step, position: usize, device: Device, order: &[usize]) -> Option<Member> {
        let output = &step.outputs[0];
        let walk = |view: &View| Some(Walk::new(view, &view.layout.broadcast_to(&output.layout.sizes).ok()?, order));
        let work = step.kernel.downcast().cloned().map_or(Work::Copy, Work::Apply);
        let inputs = step.reads().map(walk).collect::<Option<_>>()?;
        Some(Member { position, device, work, inputs, output: walk(output)? })
    }

    fn fold(step: &Step, position: usize, device: Device, fold: Fold, axes: u64) -> Option<Member> {
        let input = step.input(0);
        let output = &step.outputs[0];
        let mut spread = Layout { offset: output.layout.offset, ..input.layout.clone() };
        let mut kept = 1;
        for axis in (0..spread.sizes.len()).rev() {
            let is_folded = axes >> axis & 1 == 1;
            spread.strides[axis] = if is_folded { 0 } else { kept };
            kept *= if is_folded { 1 } else { spread.sizes[axis] };
        }
        let order = input.layout.memory_order();
        let inputs = [Walk::new(input, &input.layout, &order)].into_iter().collect();
        let output = Walk::new(output, &spread, &order);

        // Totals are laid out in the order of the chain, and that must be the output's.
        let kept_strides = output.axes.iter().map(|axis| axis.stride).filter(|&stride| stride != 0);
        let is_in_order = kept_strides.is_sorted_by(|outer, inner| outer > inner);
        let work = if kept == input.layout.numel() { Work::Copy } else { Work::Fold(fold) };
        is_in_order.then_some(Member { position, device, work, inputs, output })
    }

    pub fn accesses(&self) -> impl Iterator<Item = (&Walk, Access)> {
        self.inputs.iter().map(|input| (input, Access::Read)).chain([(&self.output, Access::Write)])
    }

    pub fn is_fold(&self) -> bool {
        matches!(self.work, Work::Fold(_))
    }

    /// The length of a row, if this folds each row to a total that the rest of its chain can use.
    pub fn folded_row(&self) -> Option<i64> {
        match self.output.axes[..] {
            [Axis { size, stride: 0 }] | [_, Axis { size, stride: 0 }] if self.is_fold() => {
                (size <= Tiles::LONGEST_WHOLE_ROW).then_some(size)
            }
            _ => None,
        }
    }

    /// The length of a row, if this folds each column.
    pub fn kept_row(&self) -> Option<i64> {
        self.output.axes.last().filter(|axis| self.is_fold() && axis.stride != 0).map(|axis| axis.size)
    }
}
