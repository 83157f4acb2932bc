//! Selecting and changing whole slices along one dimension.

use tenon_cpu::index::{Addressing, Combine};

use super::addressing::{along, check_i64, lifted, positions, read, shaped_like, write};
use super::elements::repeated_like;
use crate::ops::nn::is_tracked;
use crate::ops::prelude::*;
use crate::tensor::encoded::decode;

/// The slices of a tensor that a vector of indices names.
struct Slices {
    table: Tensor,
    axis: usize,
    picks: [Tensor; 1],
    /// The shape of the slices together.
    sizes: Dims,
}

impl Slices {
    fn new(input: &Tensor, dim: i64, index: &Tensor) -> Result<Slices> {
        let table = lifted(input)?;
        let axis = input.axis(dim)?;
        ensure!(index.rank() <= 1, Index, "the index must be a vector, but is {index:?}");
        let (mut sizes, mut spread): (_, Dims) = (Dims::from_slice(table.sizes()), smallvec![1; table.rank()]);
        (sizes[axis], spread[axis]) = (index.numel(), index.numel());
        Ok(Slices { picks: [positions(index)?.reshape(&spread)?], table, axis, sizes })
    }

    fn addressing(&self, wraps: bool) -> Addressing {
        along(self.axis, self.table.rank(), wraps)
    }

    fn write(&self, call: Call, source: &Tensor, combine: Combine, wraps: bool) -> Result<Tensor> {
        let values = lifted(source)?;
        let sizes = &self.sizes;
        ensure!(values.sizes() == &sizes[..], Shape, "the source {source:?} must have the slices' shape, {sizes:?}");
        write(call, &self.table, self.addressing(wraps), &self.picks, &values, combine)
    }
}

/// The slices along `dim` that the vector `index` names, in its order.
#[op(out)]
pub fn index_select(call: Call, input: &Tensor, dim: i64, index: &Tensor) -> Result<Tensor> {
    if let Some((encoding, blocks)) = input.rows_of_blocks()
        && input.axis(dim)? + 1 < input.rank()
        && !is_tracked(&[Some(input)])
    {
        let picked = blocks.index_select(dim, index)?;
        let sizes = [&picked.sizes()[..input.rank() - 1], &input.sizes()[input.rank() - 1..]].concat();
        return decode(&picked, encoding, &sizes);
    }
    let slices = Slices::new(input, dim, index)?;
    ensure!(input.rank() > 0 || index.numel() == 1, Index, "{input:?} takes one index, but got {index:?}");
    shaped_like(read(call, &slices.table, slices.addressing(false), &slices.picks, &slices.sizes)?, input)
}

/// `input`, with `alpha` times each slice of `source` along `dim` added to the slice that `index` names.
#[op(inplace, out)]
pub fn index_add(
    call: Call,
    input: &Tensor,
    dim: i64,
    index: &Tensor,
    source: &Tensor,
    #[default(1)] alpha: Scalar,
) -> Result<Tensor> {
    let slices = Slices::new(input, dim, index)?;
    ensure!(source.rank() == input.rank(), Shape, "the source {source:?} and {input:?} must have the same rank");
    let scaled = if alpha.equals(1.0) { source } else { &(source * ops::scalar_tensor_with(alpha, source.options()))? };
    shaped_like(slices.write(call, scaled, Combine::Add, false)?, input)
}

/// `input`, with each slice of `source` along `dim` in place of the slice that `index` names.
#[op(inplace, out)]
pub fn index_copy(call: Call, input: &Tensor, dim: i64, index: &Tensor, source: &Tensor) -> Result<Tensor> {
    check_i64(index)?;
    shaped_like(Slices::new(input, dim, index)?.write(call, source, Combine::Replace, false)?, input)
}

/// `input`, with the slices along `dim` that `index` names set to `value`. A negative index counts from the end.
#[op(name = "index_fill.int_Scalar", inplace)]
pub fn index_fill_scalar(call: Call, input: &Tensor, dim: i64, index: &Tensor, value: Scalar) -> Result<Tensor> {
    check_i64(index)?;
    let slices = Slices::new(input, dim, index)?;
    shaped_like(slices.write(call, &repeated_like(value, input, &slices.sizes)?, Combine::Replace, true)?, input)
}

/// `input`, with the slices along `dim` that `index` names set to `value`, a tensor of rank 0.
#[op(name = "index_fill.int_Tensor", inplace)]
pub fn index_fill(call: Call, input: &Tensor, dim: i64, index: &Tensor, value: &Tensor) -> Result<Tensor> {
    check::rank(value, 0, "value")?;
    if !value.requires_grad() {
        if !crate::plan::divert::is_watching() {
            return call.index_fill_scalar(input, dim, index, value.item()?);
        }
        let dtype = input.dtype();
        value.check_item(move |value| value.check_fits(dtype).map(drop))?;
    }
    // Through a mask, so that a slice that is named twice counts once in the value's gradient.
    let line = Axes(!(1 << input.axis(dim)?)).collapse(input.sizes(), true);
    let filled = ops::zeros_with(&line, DType::Bool)?.index_fill_scalar(dim, index, true)?;
    call.choose(&filled, &value.to_dtype(input.dtype())?, input)
}
