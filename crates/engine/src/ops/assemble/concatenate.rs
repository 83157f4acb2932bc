//! Joining tensors along a dimension.

use tenon_cpu::assemble::Concatenate;

use crate::ops::prelude::*;

/// `tensors` side by side along `dim`, in their common dtype. A tensor of the shape `[0]` fits any other.
#[op(out)]
pub fn cat(call: Call, tensors: &[Tensor], #[default(0)] dim: i64) -> Result<Tensor> {
    ensure!(!tensors.is_empty(), Argument, "the list of tensors is empty");
    let dtype = tensors.iter().try_fold(tensors[0].dtype(), |dtype, tensor| dtype.promote(tensor.dtype()))?;
    let pieces = || tensors.iter().filter(|tensor| tensor.sizes() != [0]);
    let first = pieces().next().unwrap_or(&tensors[0]);
    ensure!(pieces().all(|piece| piece.rank() > 0), Shape, "a tensor of rank 0 cannot be concatenated");
    let axis = if first.sizes() == [0] { 0 } else { first.axis(dim)? };
    let mut sizes = Dims::from_slice(first.sizes());
    sizes[axis] = 0;
    for piece in pieces() {
        let agrees = |other: usize| other == axis || piece.sizes()[other] == sizes[other];
        let fits = piece.rank() == first.rank() && (0..first.rank()).all(agrees);
        ensure!(fits, Shape, "{first:?} and {piece:?} differ outside dimension {dim}");
        sizes[axis] = sizes[axis].saturating_add(piece.sizes()[axis]);
    }
    let count = tensors.len();
    call.primitive(&Concatenate { axis }, tensors).strided().output(&sizes, dtype)?.gradients(Keep::NOTHING, move |b| {
        let lengths: Vec<i64> =
            (0..count).map(|input| if b.sizes(input) == [0] { 0 } else { b.sizes(input)[axis] }).collect();
        let parts = b.grad.split_with_sizes_with(&lengths, axis as i64)?.into_iter().enumerate();
        parts.map(|(input, part)| b.needs(input).then(|| part.reshape(b.sizes(input))).transpose()).collect()
    })
}

/// `tensors`, all of one shape, along a new dimension `dim`.
#[op(out)]
pub fn stack(call: Call, tensors: &[Tensor], #[default(0)] dim: i64) -> Result<Tensor> {
    let layer = |tensor: &Tensor| {
        ensure!(tensor.sizes() == tensors[0].sizes(), Shape, "{:?} and {tensor:?} differ in shape", tensors[0]);
        tensor.unsqueeze(dim)
    };
    call.cat(&tensors.iter().map(layer).collect::<Result<Vec<_>>>()?, dim)
}

/// `tensors` side by side along dimension 1, or end to end if they are vectors or numbers.
#[op(out)]
pub fn hstack(call: Call, tensors: &[Tensor]) -> Result<Tensor> {
    let tensors = ops::atleast_1d_each(tensors)?;
    call.cat(&tensors, tensors.first().is_some_and(|first| first.rank() > 1).into())
}

/// `tensors` one under another along dimension 0. A vector or a number counts as a row.
#[op(out)]
pub fn vstack(call: Call, tensors: &[Tensor]) -> Result<Tensor> {
    call.cat(&ops::atleast_2d_each(tensors)?, 0)
}

/// `tensors` along dimension 2, each shaped as by `atleast_3d`.
#[op(out)]
pub fn dstack(call: Call, tensors: &[Tensor]) -> Result<Tensor> {
    call.cat(&ops::atleast_3d_each(tensors)?, 2)
}

/// `tensors` side by side along dimension 1. A vector or a number counts as a column.
#[op(out)]
pub fn column_stack(call: Call, tensors: &[Tensor]) -> Result<Tensor> {
    let columns =
        |tensor: &Tensor| if tensor.rank() < 2 { tensor.view(&[tensor.numel(), 1]) } else { Ok(tensor.clone()) };
    call.cat(&tensors.iter().map(columns).collect::<Result<Vec<_>>>()?, 1)
}
