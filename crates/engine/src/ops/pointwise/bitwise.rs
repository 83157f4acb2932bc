//! Logic on the bits of integers, and on truth values.

use tenon_cpu::pointwise as function;

use crate::ops::prelude::*;

/// Each integer with its bits inverted, or each bool negated.
#[op(inplace, out, pointwise)]
pub fn bitwise_not(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::NOT, Promote::Common, &[input])?.no_gradient()
}

/// `input & other`, of integers or bools.
#[op(name = "bitwise_and.Tensor", inplace, out, pointwise)]
pub fn bitwise_and(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::AND, Promote::Common, &[input, other])?.no_gradient()
}

/// `input & other`, of integers or bools.
#[op(name = "bitwise_and.Scalar", inplace, out, pointwise)]
pub fn bitwise_and_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.bitwise_and(input, &Tensor::number(other)?)
}

/// `input & other`, of integers or bools.
#[op(name = "bitwise_and.Scalar_Tensor", pointwise)]
pub fn scalar_bitwise_and(call: Call, input: Scalar, other: &Tensor) -> Result<Tensor> {
    call.bitwise_and(&Tensor::number(input)?, other)
}

/// `input | other`, of integers or bools.
#[op(name = "bitwise_or.Tensor", inplace, out, pointwise)]
pub fn bitwise_or(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::OR, Promote::Common, &[input, other])?.no_gradient()
}

/// `input | other`, of integers or bools.
#[op(name = "bitwise_or.Scalar", inplace, out, pointwise)]
pub fn bitwise_or_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.bitwise_or(input, &Tensor::number(other)?)
}

/// `input | other`, of integers or bools.
#[op(name = "bitwise_or.Scalar_Tensor", pointwise)]
pub fn scalar_bitwise_or(call: Call, input: Scalar, other: &Tensor) -> Result<Tensor> {
    call.bitwise_or(&Tensor::number(input)?, other)
}

/// `input ^ other`, of integers or bools.
#[op(name = "bitwise_xor.Tensor", inplace, out, pointwise)]
pub fn bitwise_xor(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::XOR, Promote::Common, &[input, other])?.no_gradient()
}

/// `input ^ other`, of integers or bools.
#[op(name = "bitwise_xor.Scalar", inplace, out, pointwise)]
pub fn bitwise_xor_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.bitwise_xor(input, &Tensor::number(other)?)
}

/// `input ^ other`, of integers or bools.
#[op(name = "bitwise_xor.Scalar_Tensor", pointwise)]
pub fn scalar_bitwise_xor(call: Call, input: Scalar, other: &Tensor) -> Result<Tensor> {
    call.bitwise_xor(&Tensor::number(input)?, other)
}

/// `input << other`. A count that is negative or too large shifts every bit out.
#[op(name = "bitwise_left_shift.Tensor", inplace, out, pointwise)]
pub fn bitwise_left_shift(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::SHIFT_LEFT, Promote::Common, &[input, other])?.no_gradient()
}

/// `input << other`. A count that is negative or too large shifts every bit out.
#[op(name = "bitwise_left_shift.Tensor_Scalar", inplace, out, pointwise)]
pub fn bitwise_left_shift_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.bitwise_left_shift(input, &Tensor::number(other)?)
}

/// `input << other`. A count that is negative or too large shifts every bit out.
#[op(name = "bitwise_left_shift.Scalar_Tensor", pointwise)]
pub fn scalar_bitwise_left_shift(call: Call, input: Scalar, other: &Tensor) -> Result<Tensor> {
    call.bitwise_left_shift(&Tensor::number(input)?, other)
}

/// `input >> other`, which keeps the sign. A count that is negative or too large shifts every bit out.
#[op(name = "bitwise_right_shift.Tensor", inplace, out, pointwise)]
pub fn bitwise_right_shift(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::SHIFT_RIGHT, Promote::Common, &[input, other])?.no_gradient()
}

/// `input >> other`, which keeps the sign. A count that is negative or too large shifts every bit out.
#[op(name = "bitwise_right_shift.Tensor_Scalar", inplace, out, pointwise)]
pub fn bitwise_right_shift_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.bitwise_right_shift(input, &Tensor::number(other)?)
}

/// `input >> other`, which keeps the sign. A count that is negative or too large shifts every bit out.
#[op(name = "bitwise_right_shift.Scalar_Tensor", pointwise)]
pub fn scalar_bitwise_right_shift(call: Call, input: Scalar, other: &Tensor) -> Result<Tensor> {
    call.bitwise_right_shift(&Tensor::number(input)?, other)
}

/// Where `input` is zero.
#[op(inplace, out, pointwise)]
pub fn logical_not(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::NOT, Promote::To(DType::Bool), &[input])?.no_gradient()
}

/// Where both are nonzero.
#[op(inplace, out, pointwise)]
pub fn logical_and(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::AND, Promote::To(DType::Bool), &[input, other])?.no_gradient()
}

/// Where either is nonzero.
#[op(inplace, out, pointwise)]
pub fn logical_or(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::OR, Promote::To(DType::Bool), &[input, other])?.no_gradient()
}

/// Where exactly one of the two is nonzero.
#[op(inplace, out, pointwise)]
pub fn logical_xor(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::XOR, Promote::To(DType::Bool), &[input, other])?.no_gradient()
}
