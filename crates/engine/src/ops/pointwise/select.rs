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
            let condition = b.input(0)?;
            let zero = Tensor::number(0)?;
            if i == 1 { condition.choose(b.grad, &zero) } else { condition.choose(&zero, b.grad) }
        },
    )
}

/// `input` where `condition` is true, and `other` elsewhere.
#[op(name = "where.ScalarOther", pointwise)]
pub fn choose_or_scalar(call: Call, condition: &Tensor, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.choose(condition, input, &fitting(other, input)?)
}

/// `input` where `condition` is true, and `other` elsewhere.
#[op(name = "where.ScalarSelf", pointwise)]
pub fn choose_scalar_or(call: Call, condition: &Tensor, input: Scalar, other: &Tensor) -> Result<Tensor> {
    call.choose(condition, &fitting(input, other)?, other)
}

/// `input` where `condition` is true, and `other` elsewhere.
#[op(name = "where.Scalar", pointwise)]
pub fn choose_scalars(call: Call, condition: &Tensor, input: Scalar, other: Scalar) -> Result<Tensor> {
    call.choose(condition, &Tensor::number(input)?, &Tensor::number(other)?)
}

/// `value` as a number, unless it overflows the dtype in which it meets `tensor`.
fn fitting(value: Scalar, tensor: &Tensor) -> Result<Tensor> {
    let number = Tensor::number(value)?;
    value.check_fits(common_dtype(&[tensor, &number])?.widened())?;
    Ok(number)
}

/// `input`, with `value` where `mask` is true.
#[op(name = "masked_fill.Scalar", inplace, pointwise)]
pub fn masked_fill(call: Call, input: &Tensor, mask: &Tensor, value: Scalar) -> Result<Tensor> {
    call.choose(mask, &ops::scalar_tensor_with(value, input.options())?, input)
}

/// `input`, with `value`, which has rank 0, where `mask` is true.
#[op(name = "masked_fill.Tensor", inplace, pointwise)]
pub fn masked_fill_tensor(call: Call, input: &Tensor, mask: &Tensor, value: &Tensor) -> Result<Tensor> {
    check::rank(value, 0, "value")?;
    let dtype = input.dtype();
    value.check_item(move |value| value.check_fits(dtype).map(drop))?;
    call.choose(mask, &value.to_dtype(input.dtype())?, input)
}

/// The indices at which `condition` is nonzero, as one i64 tensor for each dimension. Rank 0 counts as rank 1.
#[op(name = "where")]
pub fn nonzero_indices(condition: &Tensor) -> Result<Vec<Tensor>> {
    let found = if condition.rank() == 0 { condition.unsqueeze(0)?.nonzero()? } else { condition.nonzero()? };
    found.unbind_with(1)
}
