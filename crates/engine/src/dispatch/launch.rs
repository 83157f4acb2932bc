//! Running a kernel on tensors. Storage is locked here and nowhere else during an operator.

use smallvec::SmallVec;
use tenon_core::{DType, Device, Input, Inputs, Kernel, Layout, Output, Result, StorageLocks};
use tenon_cpu::strided;

use crate::Tensor;

/// # Safety
/// The tensor's storage must be locked, or known to nothing else, while the result is in use.
#[inline]
pub(crate) unsafe fn as_input(tensor: &Tensor) -> Input<'_> {
    // SAFETY: a tensor's elements lie within its storage.
    unsafe { Input::measured(tensor.data(), tensor.dtype(), tensor.layout(), tensor.measures()) }
}

/// Where a kernel writes.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    /// Tensors that nothing else has seen yet.
    New(&'a [Tensor]),
    /// A writable tensor that overlaps neither itself nor an input, unless the kernel allows that.
    Existing(&'a Tensor),
    /// Such a tensor, and then others that only the caller can reach.
    WithState(&'a [Tensor]),
}

pub(super) fn launch<'a>(kernel: &dyn Kernel, inputs: &[Option<&'a Tensor>], target: Target<'a>) -> Result<()> {
    let (outputs, written) = match target {
        Target::New(outputs) => (outputs, None),
        Target::Existing(output) => (std::slice::from_ref(output), Some(output.storage())),
        Target::WithState(outputs) => (outputs, Some(outputs[0].storage())),
    };
    let locks = StorageLocks::acquire(inputs.iter().flatten().map(|input| input.storage()), written);
    // SAFETY: locked above.
    let source = |input: &Option<&'a Tensor>| input.map(|input| unsafe { as_input(input) });
    // SAFETY: the promise of `Target`, and the lock.
    let sink = |output| unsafe { Output::over(as_input(output)) };
    // The commonest shapes of call need no lists.
    let outcome = match (inputs, outputs) {
        ([a], [output]) => kernel.run(&Inputs(&[source(a)]), &mut [sink(output)]),
        ([a, b], [output]) => kernel.run(&Inputs(&[source(a), source(b)]), &mut [sink(output)]),
        _ => {
            let sources: SmallVec<[_; 4]> = inputs.iter().map(source).collect();
            kernel.run(&Inputs(&sources), &mut outputs.iter().map(sink).collect::<SmallVec<[_; 4]>>())
        }
    };
    outcome.inspect_err(|_| locks.nothing_was_written())
}

/// The device that an operator on `inputs` runs on.
#[inline]
pub(super) fn device_of(inputs: &[Option<&Tensor>]) -> Device {
    inputs.iter().flatten().next().map_or(Device::Cpu, |first| first.device())
}

/// A copy of `input`, broadcast to a dense `layout`, that autograd does not know of.
pub(crate) fn converted(input: &Tensor, layout: Layout, dtype: DType) -> Result<Tensor> {
    let output = Tensor::allocate(layout, dtype, input.device())?;
    launch(&strided::Copy, &[Some(input)], Target::New(std::slice::from_ref(&output)))?;
    Ok(output)
}

/// A row-major copy of `input` that autograd does not know of.
pub(crate) fn packed(input: &Tensor, dtype: DType) -> Result<Tensor> {
    converted(input, Layout::contiguous(input.sizes())?, dtype)
}
