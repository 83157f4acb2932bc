//! Parameters that ONNX passes as tensors, and the dtypes that its operators compute in.

use tenon_core::{MAX_RANK, with_dtype};

use crate::ops::prelude::*;

fn check_list(list: &Tensor, name: &str) -> Result<()> {
    let is_list = list.rank() == 1 && list.numel() <= 2 * MAX_RANK as i64;
    ensure!(is_list, Shape, "{name} must be a list with one or two values for each axis, but is {list:?}");
    Ok(())
}

pub(super) fn integers(list: &Tensor, name: &str) -> Result<Vec<i64>> {
    ensure!(list.dtype().is_integer(), DType, "{name} must be an integer tensor, but is {list:?}");
    check_list(list, name).and_then(|()| list.to_vec())
}

pub(super) fn floats(list: &Tensor, name: &str) -> Result<Vec<f64>> {
    check::float(list, name)?;
    check_list(list, name).and_then(|()| list.to_vec())
}

/// The axes that an `axes` parameter lists, in its order; by default all of them.
pub(super) fn listed_axes(axes: Option<&[i64]>, input: &Tensor) -> Result<Vec<usize>> {
    let Some(axes) = axes else { return Ok((0..input.rank()).collect()) };
    Axes::new(axes, input.rank())?;
    axes.iter().map(|&axis| check::position(axis, input.rank(), "axis")).collect()
}

/// Whole numbers in a float tensor as the integer `dtype`. Those out of its range become its nearer end.
pub(super) fn saturate(whole: &Tensor, dtype: DType) -> Result<Tensor> {
    let (low, high) = with_dtype!(dtype, T in integers => Ok((T::MIN as f64, T::MAX as f64)))?;
    // The largest 64-bit integers round up to a float that is out of range.
    let high = if dtype.size() == 8 { high.next_down() } else { high };
    whole.clamp_with(Some(low.into()), Some(high.into()))?.to_dtype(dtype)
}

/// The float dtype that holds every value of an integer `dtype`, or as many as any can.
pub(super) fn roomy_float(dtype: DType) -> DType {
    if dtype.size() <= 2 { DType::F32 } else { DType::F64 }
}

/// Runs `body` on a float tensor, in f32 if it has a half type.
pub(super) fn in_wide_float(x: &Tensor, body: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    check::float(x, "the input")?;
    body(&x.to_dtype(x.dtype().widened())?)?.to_dtype(x.dtype())
}
