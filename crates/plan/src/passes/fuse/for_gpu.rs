//! From a group to its one kernel on a GPU.

use tenon_cuda::fused::{Builder, Value};

use super::group::Group;
use super::ledger::{Ledger, each_once};
use super::member::Work;
use super::walk::Walk;
use crate::Step;
use crate::uses::Uses;

/// `None` if its operands are too many for a kernel's parameters, or nothing needs its results.
pub(super) fn kernel<'a>(group: &'a Group, steps: &[Step], uses: &[Uses]) -> Option<Step> {
    let mut builder = Builder::new();
    let mut ledger = Ledger::default();
    for member in &group.members {
        let read = |input: &'a Walk| ledger.read(input, || builder.load(input.dtype));
        let inputs: Vec<Value> = member.inputs.iter().map(read).collect();
        let value = match &member.work {
            Work::Apply(map) => builder.apply(map, &inputs),
            Work::Copy | Work::Fold(_) => inputs[0],
        };
        let mut value = builder.convert(value, member.output.dtype);
        if let Work::Fold(fold) = member.work {
            value = builder.fold_rows(fold, value);
        }
        ledger.write(&member.output, value);
    }
    let sizes = group.shape.sizes();
    let mut outputs = Vec::new();
    for (walk, value) in ledger.needed(uses) {
        builder.store(value);
        outputs.push(each_once(walk.view(&sizes)));
    }
    let inputs = ledger.loaded().map(|walk| Some(walk.view(&sizes))).collect();
    (builder.fits(sizes.len()) && !outputs.is_empty()).then(|| group.step(steps, builder.finish(), inputs, outputs))
}
