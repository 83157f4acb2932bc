//! Cutting a tensor into consecutive pieces.

use tenon_core::memory;

use super::existing_axis;
use crate::ops::prelude::*;

/// Pieces of the sizes `split_sizes` along `dim`.
#[op]
pub fn split_with_sizes(
    call: Call,
    input: &Tensor,
    split_sizes: &[i64],
    #[default(0)] dim: i64,
) -> Result<Vec<Tensor>> {
    let axis = existing_axis(input, dim)?;
    let total = split_sizes.iter().try_fold(0i64, |total, &size| total.checked_add(size).filter(|_| size >= 0));
    ensure!(
        total == Some(input.sizes()[axis]),
        Shape,
        "the sizes {split_sizes:?} do not add up to dimension {dim} of {input:?}"
    );
    let mut rest = input.layout().clone();
    let piece = |&size: &i64| {
        let mut piece = rest.clone();
        piece.sizes[axis] = size;
        rest.offset = rest.offset.wrapping_add(rest.strides[axis].wrapping_mul(size));
        piece
    };
    call.views_of(input, split_sizes.iter().map(piece).collect())?
        .gradient(Keep::NOTHING, move |b, _| ops::cat_with(&b.all_grads()?, dim))
}

/// Each slice along `dim`, without that dimension.
#[op(name = "unbind.int")]
pub fn unbind(call: Call, input: &Tensor, #[default(0)] dim: i64) -> Result<Vec<Tensor>> {
    let mut first = input.layout().clone();
    let (count, stride) = first.remove_axis(existing_axis(input, dim)?);
    let mut slices = memory::vec_with_capacity(count as usize)?;
    slices.extend(
        (0..count)
            .map(|index| Layout { offset: first.offset.wrapping_add(stride.wrapping_mul(index)), ..first.clone() }),
    );
    call.views_of(input, slices)?.gradient(Keep::NOTHING, move |b, _| ops::stack_with(&b.all_grads()?, dim))
}
