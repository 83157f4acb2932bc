//! The elements where a mask is true.

use tenon_cpu::index::Nonzero;

use crate::ops::prelude::*;

/// An i64 matrix with the indices of one nonzero element in each row, in row-major order.
#[op(out)]
pub fn nonzero(call: Call, input: &Tensor) -> Result<Tensor> {
    check::destination(&call, DType::I64)?;
    let mask = input.to_dtype(DType::Bool)?.contiguous()?;
    let count = mask.count_nonzero()?.item()?.to();
    call.primitive(&Nonzero, [&mask]).output(&[count, input.rank() as i64], DType::I64)?.no_gradient()
}

/// `input` broadcast with `mask`, and the places in row-major order where the mask is true.
fn under_mask(input: &Tensor, mask: &Tensor) -> Result<(Tensor, Tensor)> {
    ensure!(mask.dtype() == DType::Bool, DType, "the mask must be a bool tensor, but is {mask:?}");
    let sizes = broadcast_sizes(input.sizes(), mask.sizes())?;
    Ok((input.expand(&sizes)?, mask.expand(&sizes)?.flatten()?.nonzero()?.flatten()?))
}

/// A vector of the elements where `mask` is true, in row-major order. The two are broadcast together.
#[op(out)]
pub fn masked_select(call: Call, input: &Tensor, mask: &Tensor) -> Result<Tensor> {
    let (input, places) = under_mask(input, mask)?;
    call.take(&input, &places)
}

/// `input`, with the first elements of `source`, one after another, where `mask` is true.
#[op(inplace)]
pub fn masked_scatter(input: &Tensor, mask: &Tensor, source: &Tensor) -> Result<Tensor> {
    let (input, places) = under_mask(input, mask)?;
    let count = places.numel();
    ensure!(count <= source.numel(), Shape, "the mask is true in {count} places, but the source is {source:?}");
    input.flatten()?.index_copy(0, &places, &source.flatten()?.narrow(0, 0, count)?)?.reshape(input.sizes())
}
