//! Parts of a tensor.

use crate::ops::prelude::*;

/// The gradient of a view that shows each element at most once: `grad`, in that `part` of a tensor of zeros.
pub(crate) fn among_zeros(
    grad: &Tensor,
    sizes: &[i64],
    part: impl FnOnce(&Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    let whole = ops::zeros_with(sizes, grad.options())?;
    part(&whole)?.copy_(grad)?;
    Ok(whole)
}

/// The axis that `dim` means, of a tensor that must have one.
#[inline]
pub(crate) fn existing_axis(input: &Tensor, dim: i64) -> Result<usize> {
    ensure!(input.rank() > 0, Index, "{input:?} has no dimension {dim}");
    input.axis(dim)
}

/// The slice at `index` along `dim`, without that dimension.
#[op(name = "select.int")]
pub fn select(call: Call, input: &Tensor, dim: i64, index: i64) -> Result<Tensor> {
    let axis = existing_axis(input, dim)?;
    let position = check::position(index, input.sizes()[axis] as usize, "index")? as i64;
    let view = call.view_by(input, |layout| {
        let (_, stride) = layout.remove_axis(axis);
        layout.offset = layout.offset.wrapping_add(stride.wrapping_mul(position));
    })?;
    view.gradient(Keep::NOTHING, move |b, _| among_zeros(b.grad, b.sizes(0), |whole| whole.select(dim, index)))
}

/// Every `step`th slice along `dim` from `start` up to `end`, as in Python. The step may be negative.
#[op(name = "slice.Tensor")]
pub fn slice(
    call: Call,
    input: &Tensor,
    #[default(0)] dim: i64,
    #[default(None)] start: Option<i64>,
    #[default(None)] end: Option<i64>,
    #[default(1)] step: i64,
) -> Result<Tensor> {
    let axis = existing_axis(input, dim)?;
    ensure!(step != 0, Argument, "the step is zero");
    let size = input.sizes()[axis];
    let stride = input.strides()[axis];
    let (lowest, highest) = if step > 0 { (0, size) } else { (-1, size - 1) };
    let clamp = |bound: i64| if bound < 0 { bound + size } else { bound }.clamp(lowest, highest);
    let (from, to) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let (from, to) = (start.map_or(from, clamp), end.map_or(to, clamp));
    let length = (((to - from) * step.signum()).max(0) as u64).div_ceil(step.unsigned_abs()) as i64;

    let view = call.view_by(input, |layout| {
        (layout.sizes[axis], layout.strides[axis]) = (length, stride.saturating_mul(step));
        layout.offset = layout.offset.wrapping_add(stride.wrapping_mul(from.max(0)));
    })?;
    view.gradient(Keep::NOTHING, move |b, _| {
        among_zeros(b.grad, b.sizes(0), |whole| whole.slice_with(dim, start, end, step))
    })
}

/// The `length` slices along `dim` that begin at `start`.
#[op]
pub fn narrow(call: Call, input: &Tensor, dim: i64, start: i64, length: i64) -> Result<Tensor> {
    let size = input.sizes()[existing_axis(input, dim)?];
    ensure!(length >= 0, Argument, "the length {length} is negative");
    let first = if start < 0 { start + size } else { start };
    ensure!(
        first >= 0 && length <= size - first,
        Index,
        "{length} slices from {start} do not fit in dimension {dim} of {input:?}"
    );
    call.slice(input, dim, Some(first), Some(first + length), 1)
}

/// `narrow`, with `start` in an integer tensor of rank 0.
#[op(name = "narrow.Tensor")]
pub fn narrow_tensor(call: Call, input: &Tensor, dim: i64, start: &Tensor, length: i64) -> Result<Tensor> {
    call.narrow(input, dim, integer_in(start, "start")?, length)
}

/// The value of an argument that must be an integer tensor of rank 0.
pub(crate) fn integer_in(tensor: &Tensor, name: &str) -> Result<i64> {
    check::rank(tensor, 0, name)?;
    ensure!(tensor.dtype().is_integer(), DType, "{name} must be an integer tensor, but is {tensor:?}");
    Ok(tensor.item()?.check_fits(DType::I64)?.to())
}
