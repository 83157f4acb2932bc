//! Choosing between elements.

use tenon_cpu::pointwise as function;

use crate::ops::prelude::*;

/// `input` where `condition` is true, and `other` elsewhere.
#[op(name = "where.self", out, pointwise)]
pub fn choose(call: Call, condition: &Tensor, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    ensure!(condition.dtype() == DType::Bool, DType, "the condition must be a bool tensor, but is {condition:?}");
    let dtype = common_dtype(&[input, other])?;
    call.pointwise(&function::SELECT, Promote::To(dtype), &[condition, input, other])?.gradient(
        Keep::input(0),
        |b, i| {
            let (condition, zero) = (b.input(0)?, Tensor::number(0)?);
            if i == 1 { condition.choose(b.grad, &zero) } else { condition.choose(&zero, b.grad) }
        },
    )
}

/// `input`, with `value` where `mask` is true.
#[op(name = "masked_fill.Scalar", inplace, pointwise)]
pub fn masked_fill(call: Call, input: &Tensor, mask: &Tensor, value: Scalar) -> Result<Tensor> {
    call.choose(mask, &ops::scalar_tensor_with(value, input.options())?, input)
}
