//! Comparisons, which give bools.

use tenon_cpu::pointwise as function;

use crate::ops::prelude::*;

/// Where `input == other`.
#[op(name = "eq.Tensor", inplace, out, pointwise)]
pub fn eq(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::EQUAL, Promote::Common, &[input, other])?.no_gradient()
}

/// Where `input == other`.
#[op(name = "eq.Scalar", inplace, out, pointwise)]
pub fn eq_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.eq(input, &Tensor::number(other)?)
}

/// Where `input != other`.
#[op(name = "ne.Tensor", inplace, out, pointwise)]
pub fn ne(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::NOT_EQUAL, Promote::Common, &[input, other])?.no_gradient()
}

/// Where `input != other`.
#[op(name = "ne.Scalar", inplace, out, pointwise)]
pub fn ne_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.ne(input, &Tensor::number(other)?)
}

/// Where `input < other`.
#[op(name = "lt.Tensor", inplace, out, pointwise)]
pub fn lt(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LESS, Promote::Common, &[input, other])?.no_gradient()
}

/// Where `input < other`.
#[op(name = "lt.Scalar", inplace, out, pointwise)]
pub fn lt_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.lt(input, &Tensor::number(other)?)
}

/// Where `input <= other`.
#[op(name = "le.Tensor", inplace, out, pointwise)]
pub fn le(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LESS_OR_EQUAL, Promote::Common, &[input, other])?.no_gradient()
}

/// Where `input <= other`.
#[op(name = "le.Scalar", inplace, out, pointwise)]
pub fn le_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.le(input, &Tensor::number(other)?)
}

/// Where `input > other`.
#[op(name = "gt.Tensor", inplace, out, pointwise)]
pub fn gt(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LESS, Promote::Common, &[other, input])?.no_gradient()
}

/// Where `input > other`.
#[op(name = "gt.Scalar", inplace, out, pointwise)]
pub fn gt_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.gt(input, &Tensor::number(other)?)
}

/// Where `input >= other`.
#[op(name = "ge.Tensor", inplace, out, pointwise)]
pub fn ge(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LESS_OR_EQUAL, Promote::Common, &[other, input])?.no_gradient()
}

/// Where `input >= other`.
#[op(name = "ge.Scalar", inplace, out, pointwise)]
pub fn ge_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.ge(input, &Tensor::number(other)?)
}
