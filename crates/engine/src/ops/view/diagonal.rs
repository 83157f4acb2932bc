//! Diagonals.

use super::among_zeros;
use crate::ops::prelude::*;

/// The elements whose index along `dim2` is `offset` more than along `dim1`, as a new last dimension.
#[op]
pub fn diagonal(
    call: Call,
    input: &Tensor,
    #[default(0)] offset: i64,
    #[default(0)] dim1: i64,
    #[default(1)] dim2: i64,
) -> Result<Tensor> {
    let (rows, columns) = (input.axis(dim1)?, input.axis(dim2)?);
    ensure!(rows != columns, Argument, "dim1 {dim1} and dim2 {dim2} are the same dimension");
    let sizes = input.sizes();
    let strides = input.strides();
    let first_row = offset.saturating_neg().max(0);
    let first_column = offset.max(0);
    let length = (sizes[rows] - first_row).min(sizes[columns] - first_column).max(0);

    let mut layout = input.layout().clone();
    layout.remove_axis(rows.max(columns));
    layout.remove_axis(rows.min(columns));
    layout.insert_axis(input.rank() - 2, length, strides[rows] + strides[columns]);
    if layout.numel() > 0 {
        layout.offset += first_row * strides[rows] + first_column * strides[columns];
    }
    call.view_of(input, layout)?
        .gradient(Keep::NOTHING, move |b, _| diagonal_backward(b.grad, b.sizes(0), offset, dim1, dim2))
}

/// `diagonal` between the dimensions named `dim1` and `dim2`. The new last dimension is named `outdim`.
#[op(name = "diagonal.Dimname", permuting)]
pub fn diagonal_named(
    input: &Tensor,
    outdim: &Dimname,
    dim1: &Dimname,
    dim2: &Dimname,
    #[default(0)] offset: i64,
) -> Result<Tensor> {
    let result = input.diagonal_with(offset, input.dim_named(dim1)?, input.dim_named(dim2)?)?;
    let names = input.names();
    let kept = names.iter().map(Option::as_deref).filter(|&name| name != Some(dim1) && name != Some(dim2));
    result.set_names(&kept.chain([Some(outdim)]).collect::<Vec<_>>())?;
    Ok(result)
}

/// `diagonal`, by default of each matrix in a batch.
#[op]
pub fn linalg_diagonal(
    call: Call,
    input: &Tensor,
    #[default(0)] offset: i64,
    #[default(-2)] dim1: i64,
    #[default(-1)] dim2: i64,
) -> Result<Tensor> {
    call.diagonal(input, offset, dim1, dim2)
}

/// The gradient of `diagonal`: zeros of the shape `input_sizes`, with `grad_output` on that diagonal.
#[op]
pub fn diagonal_backward(
    call: Call,
    grad_output: &Tensor,
    input_sizes: &[i64],
    offset: i64,
    dim1: i64,
    dim2: i64,
) -> Result<Tensor> {
    let diagonal = move |whole: &Tensor| whole.diagonal_with(offset, dim1, dim2);
    call.composed([grad_output], || among_zeros(grad_output, input_sizes, diagonal))?
        .gradient(Keep::NOTHING, move |b, _| diagonal(b.grad))
}
