//! Views with any strides.

use tenon_cpu::strided::Spread;

use crate::autograd::Regions;
use crate::ops::prelude::*;

/// The storage of `input` under any shape and strides that stay within it. The offset is by default the input's.
#[op(view, inplace)]
pub fn as_strided(
    call: Call,
    input: &Tensor,
    size: &[i64],
    stride: &[i64],
    #[default(None)] storage_offset: Option<i64>,
) -> Result<Tensor> {
    ensure!(size.len() == stride.len(), Shape, "the shape {size:?} and the strides {stride:?} differ in rank");
    let mut layout = Layout::new(size, stride, storage_offset.unwrap_or(input.storage_offset()));
    ensure!(layout.offset >= 0, Argument, "the storage offset {} is negative", layout.offset);
    let view = call.view_of(input, layout.clone())?;
    layout.tame();
    let regions = Regions::new(input, &layout, input.dtype());
    view.gradient(Keep::NOTHING, move |b, _| regions.view_gradient(b.grad))
}

/// The adjoint of `as_strided`: a vector of `length` zeros, with each element of `input` added where it would lie.
#[op]
pub(crate) fn spread(call: Call, input: &Tensor, length: i64, stride: &[i64], offset: i64) -> Result<Tensor> {
    let layout = Layout::new(input.sizes(), stride, offset);
    if !layout.overlaps_itself()? {
        return ops::among_zeros(input, &[length], |flat| flat.as_strided_with(input.sizes(), stride, Some(offset)));
    }
    let sums = call.primitive(&Spread(layout.clone()), [input]).widened().output(&[length], input.dtype())?;
    sums.gradient(Keep::NOTHING, move |b, _| {
        let flat = b.grad.contiguous()?;
        flat.as_strided_with(&layout.sizes, &layout.strides, Some(flat.storage_offset() + layout.offset))
    })
}
