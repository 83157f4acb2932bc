//! Repeating elements by strides of zero.

use crate::ops::prelude::*;

/// `input` with dimensions of size 1 stretched to `size`, and new ones in front. A size of -1 is left as it is.
#[op]
pub fn expand(call: Call, input: &Tensor, size: &[i64], #[default(false)] implicit: bool) -> Result<Tensor> {
    let _ = implicit;
    let mut sizes = Dims::from_slice(size);
    for (size, &old) in sizes.iter_mut().rev().zip(input.sizes().iter().rev()).filter(|(size, _)| **size == -1) {
        *size = old;
    }
    call.view_of(input, input.layout().broadcast_to(&sizes)?)?.gradient(Keep::NOTHING, |b, _| Ok(b.grad.clone()))
}

/// `input` stretched to the shape of `other`.
#[op]
pub fn expand_as(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.expand(input, other.sizes(), false)
}

/// `input` stretched to `size`: NumPy's name for `expand`.
#[op]
pub fn broadcast_to(call: Call, input: &Tensor, size: &[i64]) -> Result<Tensor> {
    call.expand(input, size, false)
}

/// Each of `tensors` stretched to the shape that they all broadcast to.
#[op]
pub fn broadcast_tensors(tensors: &[Tensor]) -> Result<Vec<Tensor>> {
    let sizes = tensors.iter().try_fold(Dims::new(), |sizes, tensor| broadcast_sizes(&sizes, tensor.sizes()))?;
    tensors.iter().map(|tensor| tensor.expand(&sizes)).collect()
}
