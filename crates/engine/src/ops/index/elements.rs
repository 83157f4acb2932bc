//! Gathering and scattering single elements, each by an index of its own.

use tenon_cpu::index::Combine;

use super::addressing::{along, check_i64, lifted, positions, read, shaped_like, write, zeros_view};
use crate::ops::prelude::*;

/// Refuses an index that reaches beyond `tensor` in any dimension but `except`. Both have been lifted.
fn check_within(index: &Tensor, tensor: &Tensor, except: Option<usize>) -> Result<()> {
    ensure!(index.rank() == tensor.rank(), Shape, "the index {index:?} and {tensor:?} must have the same rank");
    let is_longer = |&axis: &usize| Some(axis) != except && index.sizes()[axis] > tensor.sizes()[axis];
    if let Some(axis) = (0..index.rank()).find(is_longer) {
        bail!(Shape, "the index {index:?} is longer than {tensor:?} in dimension {axis}");
    }
    Ok(())
}

/// The elements that `index` picks along `dim`, in its shape: for `dim` 1, `result[i][j] = input[i][index[i][j]]`.
#[op(out)]
pub fn gather(
    call: Call,
    input: &Tensor,
    dim: i64,
    index: &Tensor,
    #[default(false)] sparse_grad: bool,
) -> Result<Tensor> {
    let (_, axis) = (sparse_grad, input.axis(dim)?);
    if index.numel() == 0 {
        return nothing_from(call, input, index.sizes());
    }
    let table = lifted(input)?;
    let picks = lifted(&positions(index)?)?;
    check_within(&picks, &table, Some(axis))?;
    let picked = read(call, &table, along(axis, table.rank(), false), std::slice::from_ref(&picks), picks.sizes())?;
    shaped_like(picked, index)
}

/// An empty result that depends on `input`.
fn nothing_from(call: Call, input: &Tensor, sizes: &[i64]) -> Result<Tensor> {
    call.composed([input], || ops::empty_with(sizes, input.options(), None))?
        .gradient(Keep::NOTHING, |b, _| ops::zeros_with(b.sizes(0), b.grad.options()))
}

/// The gradient of an input of the shape `sizes`, from that of what was gathered from it.
pub(crate) fn gather_gradient(grad: &Tensor, sizes: &[i64], dim: i64, index: &Tensor) -> Result<Tensor> {
    zeros_view(sizes, grad)?.scatter_add(dim, index, grad)
}

/// The elements at `index` in the flattened input, in the shape of `index`. A negative index counts from the end.
#[op(out)]
pub fn take(call: Call, input: &Tensor, index: &Tensor) -> Result<Tensor> {
    check_i64(index)?;
    if input.is_contiguous() || input.rank() < 2 || 16 * index.numel() >= input.numel() {
        return call.index(&input.flatten()?, &[Some(index.clone())]);
    }
    // Flattening would copy far more than is taken.
    let count = input.numel();
    let is_inside = index.ge_scalar(-count)?.logical_and(&index.lt_scalar(count)?)?;
    is_inside.require(|| error!(Index, "an index is out of range for the {count} elements of {input:?}"))?;
    call.index(input, &Vec::from_iter(coordinates(index, input.sizes())?.into_iter().map(Some)))
}

/// Along each of `sizes`, the coordinates of the row-major `places`, which count from the end if they are negative.
pub(super) fn coordinates(places: &Tensor, sizes: &[i64]) -> Result<Vec<Tensor>> {
    let along = |(&size, &stride): (&i64, &i64)| places.floor_divide_scalar(stride)?.remainder_scalar(size);
    sizes.iter().zip(&Layout::contiguous(sizes)?.strides).map(along).collect()
}

/// `input`, with the elements of `source` written at `index` in its flattened form, or added there if `accumulate`.
#[op(inplace)]
pub fn put(
    call: Call,
    input: &Tensor,
    index: &Tensor,
    source: &Tensor,
    #[default(false)] accumulate: bool,
) -> Result<Tensor> {
    check_i64(index)?;
    check::same_dtype(input, source)?;
    ensure!(index.numel() == source.numel(), Index, "the index {index:?} and the source {source:?} differ in length");
    call.index_put(&input.flatten()?, &[Some(index.flatten()?)], &source.flatten()?, accumulate)?.reshape(input.sizes())
}

/// `gather`, with `input` and `indices` broadcast together outside `dim`, or both flattened if there is no `dim`.
/// A negative index counts from the end.
#[op(out)]
pub fn take_along_dim(
    call: Call,
    input: &Tensor,
    indices: &Tensor,
    #[default(None)] dim: Option<i64>,
) -> Result<Tensor> {
    let Some(dim) = dim else { return call.take(input, &indices.flatten()?) };
    check_i64(indices)?;
    ensure!(indices.rank() == input.rank(), Shape, "the indices {indices:?} and {input:?} must have the same rank");
    let axis = ops::existing_axis(input, dim)?;
    let mut table_sizes = Dims::from_slice(input.sizes());
    table_sizes[axis] = 1;
    let sizes = broadcast_sizes(&table_sizes, indices.sizes())?;
    table_sizes.copy_from_slice(&sizes);
    table_sizes[axis] = input.sizes()[axis];
    read(call, &input.expand(&table_sizes)?, along(axis, input.rank(), true), std::slice::from_ref(indices), &sizes)
}

/// `input`, with the elements of `src` combined into it where `index` says along `dim`.
pub(super) fn scatter_by(
    call: Call,
    input: &Tensor,
    dim: i64,
    index: &Tensor,
    src: &Tensor,
    how: Combine,
) -> Result<Tensor> {
    let table = lifted(input)?;
    let axis = input.axis(dim)?;
    let (picks, values) = if index.numel() == 0 {
        // An empty index fits anything.
        let sizes: Dims = smallvec![0; table.rank()];
        (ops::empty_with(&sizes, DType::I64, None)?, src.flatten()?.narrow(0, 0, 0)?.reshape(&sizes)?)
    } else {
        let picks = lifted(&positions(index)?)?;
        let mut values = lifted(src)?;
        check_within(&picks, &table, Some(axis))?;
        check_within(&picks, &values, None)?;
        for (axis, &size) in picks.sizes().iter().enumerate() {
            if size < values.sizes()[axis] {
                values = values.narrow(axis as i64, 0, size)?;
            }
        }
        (picks, values)
    };
    shaped_like(write(call, &table, along(axis, table.rank(), false), &[picks], &values, how)?, input)
}

/// `value` in the dtype of `input`, repeated to `sizes`.
pub(super) fn repeated_like(value: Scalar, input: &Tensor, sizes: &[i64]) -> Result<Tensor> {
    ops::scalar_tensor_with(value, input.options())?.expand(sizes)
}

/// `input`, with the elements of `src` written where `index` says along `dim`: for `dim` 1,
/// `result[i][index[i][j]] = src[i][j]`. Of several that go to one place, the last stays.
#[op(name = "scatter.src", inplace, out)]
pub fn scatter(call: Call, input: &Tensor, dim: i64, index: &Tensor, src: &Tensor) -> Result<Tensor> {
    scatter_by(call, input, dim, index, src, Combine::Replace)
}

/// `input`, with `value` written where `index` says along `dim`.
#[op(name = "scatter.value", inplace, out)]
pub fn scatter_scalar(call: Call, input: &Tensor, dim: i64, index: &Tensor, value: Scalar) -> Result<Tensor> {
    call.scatter(input, dim, index, &repeated_like(value, input, index.sizes())?)
}

/// `input`, with the elements of `src` added where `index` says along `dim`.
#[op(inplace, out)]
pub fn scatter_add(call: Call, input: &Tensor, dim: i64, index: &Tensor, src: &Tensor) -> Result<Tensor> {
    scatter_by(call, input, dim, index, src, Combine::Add)
}

/// How `scatter` combines a value with the element that is there.
#[mode]
pub enum ScatterOperation {
    /// Their sum.
    Add,
    /// Their product.
    Multiply,
}

/// `input`, with the elements of `src` added or multiplied in where `index` says along `dim`.
#[op(name = "scatter.reduce", inplace, out)]
pub fn scatter_combined(
    call: Call,
    input: &Tensor,
    dim: i64,
    index: &Tensor,
    src: &Tensor,
    reduce: ScatterOperation,
) -> Result<Tensor> {
    let how = if reduce == ScatterOperation::Add { Combine::Add } else { Combine::Multiply };
    scatter_by(call, input, dim, index, src, how)
}

/// `input`, with `value` added or multiplied in where `index` says along `dim`.
#[op(name = "scatter.value_reduce", inplace, out)]
pub fn scatter_combined_scalar(
    call: Call,
    input: &Tensor,
    dim: i64,
    index: &Tensor,
    value: Scalar,
    reduce: ScatterOperation,
) -> Result<Tensor> {
    call.scatter_combined(input, dim, index, &repeated_like(value, input, index.sizes())?, reduce)
}

/// For each i64 class number, `num_classes` zeros with a one at that place. -1 means one more than the largest.
#[op]
pub fn one_hot(call: Call, input: &Tensor, #[default(-1)] num_classes: i64) -> Result<Tensor> {
    check_i64(input)?;
    let classes = match num_classes {
        -1 if input.numel() > 0 => input.max()?.item()?.to::<i64>().saturating_add(1).max(1),
        1.. => num_classes,
        _ => bail!(Argument, "num_classes {num_classes} does not tell how many classes {input:?} has"),
    };
    let sizes: Dims = input.sizes().iter().copied().chain([classes]).collect();
    call.scatter_scalar(&zeros_view(&sizes, input)?, -1, &input.unsqueeze(-1)?, 1)
}
