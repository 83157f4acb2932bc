//! Triangular, diagonal and block-diagonal matrices.

use tenon_cpu::assemble::Triangle;

use crate::ops::prelude::*;

fn keep(call: Call, input: &Tensor, triangle: Triangle) -> Result<Tensor> {
    ensure!(input.rank() >= 2, Shape, "{input:?} is not a matrix or a batch of them");
    call.primitive(&triangle, [input]).update()?.gradient(Keep::NOTHING, move |b, _| match triangle {
        Triangle::Lower(diagonal) => b.grad.tril_with(diagonal),
        Triangle::Upper(diagonal) => b.grad.triu_with(diagonal),
    })
}

/// Each matrix with zeros above its `diagonal`, which counts up from the main one.
#[op(inplace, out)]
pub fn tril(call: Call, input: &Tensor, #[default(0)] diagonal: i64) -> Result<Tensor> {
    keep(call, input, Triangle::Lower(diagonal))
}

/// Each matrix with zeros below its `diagonal`, which counts up from the main one.
#[op(inplace, out)]
pub fn triu(call: Call, input: &Tensor, #[default(0)] diagonal: i64) -> Result<Tensor> {
    keep(call, input, Triangle::Upper(diagonal))
}

/// Square matrices over the result's dimensions `dim1` and `dim2`, with the last dimension of `input` along their
/// diagonal `offset` and zeros elsewhere.
#[op]
pub fn diag_embed(
    call: Call,
    input: &Tensor,
    #[default(0)] offset: i64,
    #[default(-2)] dim1: i64,
    #[default(-1)] dim2: i64,
) -> Result<Tensor> {
    let (rows, columns) = (check::axis(dim1, input.rank() + 1)?, check::axis(dim2, input.rank() + 1)?);
    ensure!(rows != columns, Argument, "dim1 {dim1} and dim2 {dim2} are the same dimension");
    let side = input.size(-1)?.saturating_add_unsigned(offset.unsigned_abs());
    let mut sizes = Dims::from_slice(&input.sizes()[..input.rank() - 1]);
    sizes.insert(rows.min(columns), side);
    sizes.insert(rows.max(columns), side);
    call.diagonal_backward(input, &sizes, offset, dim1, dim2)
}

/// A square matrix with all the elements of `input` along its diagonal `offset`.
#[op]
pub fn diagflat(call: Call, input: &Tensor, #[default(0)] offset: i64) -> Result<Tensor> {
    call.diag_embed(&input.flatten()?, offset, 0, 1)
}

/// For a vector, the square matrix that has it as that `diagonal`. For a matrix, a copy of that diagonal.
#[op(out)]
pub fn diag(call: Call, input: &Tensor, #[default(0)] diagonal: i64) -> Result<Tensor> {
    match input.rank() {
        1 => call.diag_embed(input, diagonal, 0, 1),
        2 => call.copied(&input.diagonal_with(diagonal, 0, 1)?, None),
        _ => bail!(Shape, "{input:?} is neither a vector nor a matrix"),
    }
}

/// A matrix with `tensors` corner to corner along its diagonal, and zeros elsewhere. A vector counts as a row.
#[op]
pub fn block_diag(call: Call, tensors: &[Tensor]) -> Result<Tensor> {
    let Some(first) = tensors.first() else { return ops::empty(&[1, 0]) };
    let blocks = ops::atleast_2d_each(tensors)?;
    let mut corners = Vec::new();
    let mut end = [0i64; 2];
    let mut dtype = first.dtype();
    for block in &blocks {
        let &[rows, columns] = block.sizes() else { bail!(Shape, "{block:?} has more than 2 dimensions") };
        corners.push(end);
        end = [end[0].saturating_add(rows), end[1].saturating_add(columns)];
        dtype = dtype.promote(block.dtype())?;
    }
    let place = |whole: &Tensor, [row, column]: [i64; 2], sizes: &[i64]| {
        whole.narrow(0, row, sizes[0])?.narrow(1, column, sizes[1])
    };
    let assemble = || {
        let whole = ops::zeros_with(&end, first.options().with_dtype(dtype))?;
        blocks
            .iter()
            .zip(&corners)
            .try_for_each(|(block, &corner)| place(&whole, corner, block.sizes())?.copy_(block))?;
        Ok(whole)
    };
    call.composed(&blocks, assemble)?.gradient(Keep::NOTHING, move |b, i| place(b.grad, corners[i], b.sizes(i)))
}
