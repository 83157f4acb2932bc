//! The same elements in the same order, under another shape.

use crate::ops::prelude::*;

/// `sizes` with its -1, if it has one, replaced by what gives `count` elements.
pub(crate) fn infer_sizes(sizes: &[i64], count: i64) -> Result<Dims> {
    let mut inferred = Dims::from_slice(sizes);
    if let Some(unknown) = sizes.iter().position(|&size| size == -1) {
        inferred[unknown] = 1;
        let known =
            checked_numel(&inferred).map_err(|_| error!(Shape, "{sizes:?} is not a shape with one unknown size"))?;
        ensure!(known > 0, Shape, "the -1 in {sizes:?} could be any size");
        inferred[unknown] = count / known;
    }
    ensure!(checked_numel(&inferred)? == count, Shape, "the shape {sizes:?} does not hold {count} elements");
    Ok(inferred)
}

fn regroup(call: Call, input: &Tensor, layout: Layout) -> Result<Tensor> {
    call.view_of(input, layout)?.gradient(Keep::NOTHING, |b, _| b.grad.reshape(b.sizes(0)))
}

/// `input` under the shape `size`, of which one entry may be -1. It is refused if that would need a copy.
#[op]
pub fn view(call: Call, input: &Tensor, size: &[i64]) -> Result<Tensor> {
    let layout = input.layout().reshaped(&infer_sizes(size, input.numel())?).ok_or_else(|| {
        error!(Shape, "{input:?} with strides {:?} has no view of the shape {size:?}: use reshape", input.strides())
    })?;
    regroup(call, input, layout)
}

/// `input` under `shape`, of which one entry may be -1: a view if its strides allow one, and otherwise a copy.
#[op]
pub fn reshape(call: Call, input: &Tensor, shape: &[i64]) -> Result<Tensor> {
    match input.layout().reshaped(&infer_sizes(shape, input.numel())?) {
        Some(layout) => regroup(call, input, layout),
        None => call.view(&input.contiguous()?, shape),
    }
}

/// `input` with the dimensions from `start_dim` to `end_dim` merged into one.
#[op(name = "flatten.using_ints")]
pub fn flatten(
    call: Call,
    input: &Tensor,
    #[default(0)] start_dim: i64,
    #[default(-1)] end_dim: i64,
) -> Result<Tensor> {
    let (start, end) = (input.axis(start_dim)?, input.axis(end_dim)?);
    ensure!(start <= end, Argument, "start_dim {start_dim} comes after end_dim {end_dim}");
    if input.rank() == 0 {
        return call.reshape(input, &[1]);
    }
    let mut sizes = Dims::from_slice(input.sizes());
    sizes[start] *= sizes.drain(start + 1..=end).product::<i64>();
    call.reshape(input, &sizes)
}

/// `input` with a new dimension of size 1 at `dim`.
#[op(view, inplace)]
pub fn unsqueeze(call: Call, input: &Tensor, dim: i64) -> Result<Tensor> {
    let axis = check::axis(dim, input.rank() + 1)?;
    let mut layout = input.layout().clone();
    let stride = if axis < input.rank() { layout.strides[axis].saturating_mul(layout.sizes[axis]) } else { 1 };
    layout.insert_axis(axis, 1, stride);
    regroup(call, input, layout)
}

fn drop_ones(call: Call, input: &Tensor, among: Axes) -> Result<Tensor> {
    let mut layout = input.layout().clone();
    for axis in (0..input.rank()).rev().filter(|&axis| among.contains(axis) && input.sizes()[axis] == 1) {
        layout.remove_axis(axis);
    }
    regroup(call, input, layout)
}

/// `input` without its dimensions of size 1.
#[op(view, inplace)]
pub fn squeeze(call: Call, input: &Tensor) -> Result<Tensor> {
    drop_ones(call, input, Axes::all(input.rank()))
}

/// `input` without the dimension `dim`, if its size is 1.
#[op(name = "squeeze.dim", view, inplace)]
pub fn squeeze_dim(call: Call, input: &Tensor, dim: i64) -> Result<Tensor> {
    call.squeeze_dims(input, &[dim])
}

/// `input` without those of the dimensions `dim` whose size is 1.
#[op(name = "squeeze.dims", view, inplace, spelled)]
pub fn squeeze_dims(call: Call, input: &Tensor, dim: &[i64]) -> Result<Tensor> {
    drop_ones(call, input, Axes::new(dim, input.rank())?)
}

/// `input` under the shape of `other`. It is refused if that would need a copy.
#[op]
pub fn view_as(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.view(input, other.sizes())
}

/// `input` under the shape of `other`: a view if its strides allow one, and otherwise a copy.
#[op]
pub fn reshape_as(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.reshape(input, other.sizes())
}

/// The elements as a contiguous vector: a view if `input` is contiguous, and otherwise a copy.
#[op]
pub fn ravel(call: Call, input: &Tensor) -> Result<Tensor> {
    call.view(&input.contiguous()?, &[-1])
}

/// `input` with the dimension `dim` split into several of the given `sizes`, of which one may be -1.
#[op(name = "unflatten.int")]
pub fn unflatten(call: Call, input: &Tensor, dim: i64, sizes: &[i64]) -> Result<Tensor> {
    let axis = super::existing_axis(input, dim)?;
    ensure!(!sizes.is_empty(), Argument, "the list of sizes is empty");
    let mut shape = Dims::from_slice(input.sizes());
    let parts = infer_sizes(sizes, shape.remove(axis))?;
    shape.insert_from_slice(axis, &parts);
    call.view(input, &shape)
}

/// `input`, as a vector if it is a number.
#[op]
pub fn atleast_1d(call: Call, input: &Tensor) -> Result<Tensor> {
    if input.rank() == 0 { call.view(input, &[1]) } else { Ok(input.clone()) }
}

/// `input`, as a matrix of one row if it is a number or a vector.
#[op]
pub fn atleast_2d(call: Call, input: &Tensor) -> Result<Tensor> {
    if input.rank() < 2 { call.view(input, &[1, input.numel()]) } else { Ok(input.clone()) }
}

/// `input` with at least three dimensions: `[n]` becomes `[1, n, 1]`, and `[m, n]` becomes `[m, n, 1]`.
#[op]
pub fn atleast_3d(call: Call, input: &Tensor) -> Result<Tensor> {
    if input.rank() < 3 { call.unsqueeze(&input.atleast_2d()?, 2) } else { Ok(input.clone()) }
}

/// `atleast_1d` of each of `tensors`.
#[op(name = "atleast_1d.Sequence")]
pub fn atleast_1d_each(tensors: &[Tensor]) -> Result<Vec<Tensor>> {
    tensors.iter().map(atleast_1d).collect()
}

/// `atleast_2d` of each of `tensors`.
#[op(name = "atleast_2d.Sequence")]
pub fn atleast_2d_each(tensors: &[Tensor]) -> Result<Vec<Tensor>> {
    tensors.iter().map(atleast_2d).collect()
}

/// `atleast_3d` of each of `tensors`.
#[op(name = "atleast_3d.Sequence")]
pub fn atleast_3d_each(tensors: &[Tensor]) -> Result<Vec<Tensor>> {
    tensors.iter().map(atleast_3d).collect()
}
