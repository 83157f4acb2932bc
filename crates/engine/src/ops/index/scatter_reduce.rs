//! Reducing groups of elements that an index tells apart.

use tenon_cpu::index::Combine;

use super::elements::{repeated_like, scatter_by};
use crate::ops::prelude::*;

/// What `scatter_reduce` makes of the values that meet in one place.
#[mode]
pub enum ScatterReduction {
    /// Their sum.
    #[names("sum", "add")]
    Sum,
    /// Their product.
    #[names("prod", "multiply")]
    Prod,
    /// Their mean, which for integers is rounded down.
    Mean,
    /// The largest.
    #[names("amax", "max")]
    Amax,
    /// The smallest.
    #[names("amin", "min")]
    Amin,
}

/// The value that changes nothing when it is combined with an element of `dtype`.
fn identity(combine: Combine, dtype: DType) -> Scalar {
    let unused_bits = 64usize.saturating_sub(8 * dtype.size());
    match combine {
        Combine::Replace | Combine::Add => 0.into(),
        Combine::Multiply => 1.into(),
        Combine::Max if dtype.is_inexact() => f64::NEG_INFINITY.into(),
        Combine::Min if dtype.is_inexact() => f64::INFINITY.into(),
        Combine::Max if dtype.is_unsigned() || dtype == DType::Bool => 0.into(),
        Combine::Min if dtype.is_unsigned() => (u64::MAX >> unused_bits).into(),
        Combine::Max => (i64::MIN >> unused_bits).into(),
        Combine::Min => (i64::MAX >> unused_bits).into(),
    }
}

/// `input`, with each place that `index` names along `dim` replaced by the `reduce` of the elements of `src` that go
/// there, and of its own element if `include_self`.
#[op(name = "scatter_reduce.two", inplace, out)]
pub fn scatter_reduce(
    call: Call,
    input: &Tensor,
    dim: i64,
    index: &Tensor,
    src: &Tensor,
    reduce: ScatterReduction,
    #[default(true)] include_self: bool,
) -> Result<Tensor> {
    let (dtype, combine) = match reduce {
        ScatterReduction::Sum | ScatterReduction::Mean => (input.dtype(), Combine::Add),
        ScatterReduction::Prod => (input.dtype(), Combine::Multiply),
        ScatterReduction::Amax => (input.dtype(), Combine::Max),
        ScatterReduction::Amin => (input.dtype(), Combine::Min),
    };
    let start = if include_self { input } else { &input.scatter_scalar(dim, index, identity(combine, dtype))? };
    if reduce != ScatterReduction::Mean {
        return scatter_by(call, start, dim, index, src, combine);
    }
    check::same_dtype(input, src)?;
    ensure!(dtype != DType::Bool, DType, "{input:?} has no mean");
    let one = ops::ones_with(&[], DType::I64)?;
    let counts = one.expand(input.sizes())?;
    let counts = if include_self { counts } else { counts.scatter_scalar(dim, index, 0)? };
    let counts = counts.scatter_add(dim, index, &repeated_like(1.into(), &one, index.sizes())?)?;
    let sums = start.to_dtype(dtype.widened())?.scatter_add(dim, index, &src.to_dtype(dtype.widened())?)?;
    let counts = counts.to_dtype(if dtype == DType::U64 { dtype } else { DType::I64 })?;
    if dtype.is_integer() { sums.floor_divide(&counts) } else { sums / counts }?.to_dtype(dtype)
}

/// `input`, with each slice along `dim` that `index` names replaced by the `reduce` of the slices of `source` that go
/// there, and of itself if `include_self`. For a sum there is `index_add`.
#[op(inplace, out)]
pub fn index_reduce(
    call: Call,
    input: &Tensor,
    dim: i64,
    index: &Tensor,
    source: &Tensor,
    reduce: ScatterReduction,
    #[default(true)] include_self: bool,
) -> Result<Tensor> {
    ensure!(reduce != ScatterReduction::Sum, Argument, "a sum of slices is `index_add`");
    ensure!(index.rank() <= 1, Index, "the index must be a vector, but is {index:?}");
    let axis = input.axis(dim)?;
    let mut sizes = Dims::from_slice(input.sizes());
    sizes.get_mut(axis).into_iter().for_each(|size| *size = index.numel());
    ensure!(source.sizes() == &sizes[..], Shape, "the source {source:?} must have the slices' shape, {sizes:?}");
    let picks = index.reshape(&Axes(!(1 << axis)).collapse(&sizes, true))?.expand(&sizes)?;
    call.scatter_reduce(input, dim, &picks, source, reduce, include_self)
}
