//! Whether elements are nonzero, and how many are.

use tenon_cpu::reduce::{Monoid, PRODUCT, SUM};

use super::fold::{fold, narrowed};
use crate::ops::prelude::*;

/// Unlike in other reductions, an empty list means no dimension.
fn quantify(call: Call, monoid: &'static Monoid, input: &Tensor, dim: Option<&[i64]>, keepdim: bool) -> Result<Tensor> {
    let axes = dim.map_or(Ok(Axes::all(input.rank())), |dim| Axes::new(dim, input.rank()))?;
    let is_flag = |dtype: DType| matches!(dtype, DType::Bool | DType::U8);
    ensure!(call.destination_dtype().is_none_or(is_flag), DType, "the destination must be a bool or u8 tensor");
    let dtype = call.destination_dtype().unwrap_or(if is_flag(input.dtype()) { input.dtype() } else { DType::Bool });
    narrowed(fold(call, monoid, input, axes, keepdim, DType::Bool)?.no_gradient()?, dtype)
}

/// Whether every element is nonzero. The result is a bool, or a u8 if the input is.
#[op(out)]
pub fn all(call: Call, input: &Tensor) -> Result<Tensor> {
    quantify(call, &PRODUCT, input, None, false)
}

/// Whether every element along `dim` is nonzero.
#[op(name = "all.dim", out)]
pub fn all_dim(call: Call, input: &Tensor, dim: i64, #[default(false)] keepdim: bool) -> Result<Tensor> {
    quantify(call, &PRODUCT, input, Some(&[dim]), keepdim)
}

/// Whether every element along the dimensions `dim` is nonzero. An absent list means all of them, an empty one none.
#[op(name = "all.dims", out, spelled, omit(t, tl, out_tt, out_ttl))]
pub fn all_dims(
    call: Call,
    input: &Tensor,
    #[default(None)] dim: Option<&[i64]>,
    #[default(false)] keepdim: bool,
) -> Result<Tensor> {
    quantify(call, &PRODUCT, input, dim, keepdim)
}

/// Whether some element is nonzero. The result is a bool, or a u8 if the input is.
#[op(out)]
pub fn any(call: Call, input: &Tensor) -> Result<Tensor> {
    quantify(call, &SUM, input, None, false)
}

/// Whether some element along `dim` is nonzero.
#[op(name = "any.dim", out)]
pub fn any_dim(call: Call, input: &Tensor, dim: i64, #[default(false)] keepdim: bool) -> Result<Tensor> {
    quantify(call, &SUM, input, Some(&[dim]), keepdim)
}

/// Whether some element along the dimensions `dim` is nonzero. An absent list means all of them, an empty one none.
#[op(name = "any.dims", out, spelled, omit(t, tl, out_tt, out_ttl))]
pub fn any_dims(
    call: Call,
    input: &Tensor,
    #[default(None)] dim: Option<&[i64]>,
    #[default(false)] keepdim: bool,
) -> Result<Tensor> {
    quantify(call, &SUM, input, dim, keepdim)
}

/// How many elements are nonzero: along `dim`, or in all.
#[op(spelled)]
pub fn count_nonzero(call: Call, input: &Tensor, #[default(None)] dim: Option<i64>) -> Result<Tensor> {
    call.count_nonzero_dims(input, dim.as_slice())
}

/// How many elements are nonzero along the dimensions `dim`, or along all if there are none.
#[op(name = "count_nonzero.dim_IntList")]
pub fn count_nonzero_dims(call: Call, input: &Tensor, dim: &[i64]) -> Result<Tensor> {
    call.sum_dims(&input.to_dtype(DType::Bool)?, Some(dim), false, None)
}

impl Tensor {
    /// [`all`](ops::all()), as a Rust bool.
    pub(crate) fn holds_everywhere(&self) -> Result<bool> {
        Ok(self.all()?.item()?.equals(1.0))
    }
}
