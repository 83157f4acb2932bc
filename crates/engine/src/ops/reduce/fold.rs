//! What the reductions have in common: their dtypes, their kernel, and the shapes that they pass through.

use tenon_core::Category;
use tenon_cpu::reduce::{Monoid, Reduce};

use crate::ops::prelude::*;

/// The dtype of a sum or product of `input`: the one asked for, or the destination's, or a wide enough default.
pub(super) fn accumulated(call: &Call, input: &Tensor, asked: Option<DType>) -> Result<DType> {
    if let (Some(asked), Some(destination)) = (asked, call.destination_dtype()) {
        ensure!(asked == destination, DType, "dtype {asked} differs from the destination's, {destination}");
    }
    Ok(asked.or(call.destination_dtype()).unwrap_or(match input.dtype() {
        DType::U16 | DType::U32 | DType::U64 => DType::U64,
        inexact if inexact.is_inexact() => inexact,
        _ => DType::I64,
    }))
}

/// The dtype in which a sum or product of `dtype` is worked out. Integers wrap, so i64 serves them all.
pub(super) fn working(dtype: DType) -> DType {
    if dtype.category() == Category::Integer { DType::I64 } else { dtype.widened() }
}

/// `input` in double precision, for a formula whose steps would cancel, drift or overflow in less.
pub(crate) fn doubled(input: &Tensor) -> Result<Tensor> {
    input.to_dtype(if input.dtype().is_complex() { DType::C128 } else { DType::F64 })
}

/// `input` as `dtype`, unless going straight to the working dtype comes to the same.
pub(super) fn rounded(input: &Tensor, dtype: DType) -> Result<Tensor> {
    let is_needless =
        working(dtype) == dtype || dtype == input.dtype() || dtype.is_integer() && input.dtype().is_integer();
    if is_needless { Ok(input.clone()) } else { input.to_dtype(dtype) }
}

/// `result` as `dtype`, without the cost of a call when it is that already.
pub(super) fn narrowed(result: Tensor, dtype: DType) -> Result<Tensor> {
    if result.dtype() == dtype { Ok(result) } else { result.to_dtype(dtype) }
}

/// Folds `axes` of `input`, converted to `dtype`.
pub(super) fn fold<'a>(
    call: Call,
    monoid: &'static Monoid,
    input: &'a Tensor,
    axes: Axes,
    keepdim: bool,
    dtype: DType,
) -> Result<Computed<'a, Tensor>> {
    let kernel = Reduce { monoid, axes: axes.0 };
    call.primitive(&kernel, [input]).strided().output(&axes.collapse(input.sizes(), keepdim), dtype)
}

/// The result of a reduction over `axes`, repeated to the input's `sizes` again.
pub(crate) fn unreduce(reduced: &Tensor, axes: Axes, sizes: &[i64]) -> Result<Tensor> {
    reduced.reshape(&axes.collapse(sizes, true))?.expand(sizes)
}

/// `input` at rank 3, with `axes` merged in the middle and the others in their order around them.
pub(super) fn grouped(input: &Tensor, axes: Axes) -> Result<Tensor> {
    let sizes = input.sizes();
    let end = (u64::BITS - axes.0.leading_zeros()) as usize;
    let (before, after) = (Axes(Axes::all(end).0 & !axes.0), Axes(!Axes::all(end).0));
    let mut order: Dims = (0..input.rank() as i64).collect();
    order[..end].sort_by_key(|&axis| axes.contains(axis as usize));
    input.permute(&order)?.reshape(&[before.count(sizes), axes.count(sizes), after.count(sizes)])
}

/// `input` backwards along `dim`, as a view.
pub(super) fn reversed(input: &Tensor, dim: i64) -> Result<Tensor> {
    if input.rank() == 0 { Ok(input.clone()) } else { input.slice_with(dim, None, None, -1) }
}

pub(super) fn all_but_first(input: &Tensor, dim: i64) -> Result<Tensor> {
    input.slice_with(dim, Some(1), None, 1)
}

pub(super) fn all_but_last(input: &Tensor, dim: i64) -> Result<Tensor> {
    input.slice_with(dim, None, Some(-1), 1)
}
