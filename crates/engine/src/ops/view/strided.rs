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
    crate::plan::notice::depends_on_place(input);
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

/// Every `step`th window of `size` slices along `dimension`. A new last dimension runs through each window.
#[op]
pub fn unfold(call: Call, input: &Tensor, dimension: i64, size: i64, step: i64) -> Result<Tensor> {
    let axis = input.axis(dimension)?;
    let length = input.sizes().get(axis).map_or(1, |&length| length);
    ensure!(size >= 0 && step > 0, Argument, "windows cannot have the size {size} and the step {step}");
    ensure!(size <= length, Shape, "a window of {size} does not fit in dimension {dimension} of {input:?}");
    let windows = move |mut layout: Layout| {
        let rank = layout.sizes.len();
        let stride = layout.strides.get(axis).map_or(1, |&stride| stride);
        if rank > 0 {
            (layout.sizes[axis], layout.strides[axis]) = ((length - size) / step + 1, stride.saturating_mul(step));
        }
        layout.insert_axis(rank, size, stride);
        layout.tame();
        layout
    };
    call.view_of(input, windows(input.layout().clone()))?.gradient(Keep::NOTHING, move |b, _| {
        let whole = Layout::contiguous(b.sizes(0))?;
        spread(b.grad, whole.numel(), &windows(whole).strides, 0)?.reshape(b.sizes(0))
    })
}

/// The bytes of `input` read as `dtype`, without a gradient. If the widths differ the last dimension must be
/// contiguous, and its size changes to match.
#[op(name = "view.dtype")]
pub fn view_dtype(call: Call, input: &Tensor, dtype: DType) -> Result<Tensor> {
    let old = input.dtype().size() as i64;
    let new = dtype.size() as i64;
    let mut layout = input.layout().clone();
    if old != new {
        ensure!(input.strides().last() == Some(&1), Shape, "the last dimension of {input:?} must have a stride of 1");
        let last = input.rank() - 1;
        for count in layout.strides[..last].iter_mut().chain([&mut layout.sizes[last], &mut layout.offset]) {
            ensure!(
                *count * old % new == 0,
                Shape,
                "{input:?} with strides {:?} at offset {} does not divide into elements of {dtype}",
                input.strides(),
                input.storage_offset()
            );
            *count = *count * old / new;
        }
    }
    let is_aligned = input.storage().data().addr().is_multiple_of(dtype.to_real().size());
    ensure!(is_aligned, Argument, "the memory of {input:?} is not aligned for {dtype}");
    call.typed_view_of(&input.bare(), layout, dtype)?.no_gradient()
}
