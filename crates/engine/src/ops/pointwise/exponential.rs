//! Exponentials, logarithms and roots.

use tenon_cpu::pointwise as function;

use crate::ops::prelude::*;

/// e to the power of each element.
#[op(inplace, out, pointwise)]
pub fn exp(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::EXP, Promote::Inexact, &[input])?
        .gradient(Keep::OUTPUTS, |b, _| b.grad * b.output(0)?.conj())
}

/// The natural logarithm of each element.
#[op(inplace, out, pointwise)]
pub fn log(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LOG, Promote::Inexact, &[input])?
        .gradient(Keep::INPUTS, |b, _| b.grad / b.input(0)?.conj())
}

/// The square root of each element.
#[op(inplace, out, pointwise)]
pub fn sqrt(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::SQRT, Promote::Inexact, &[input])?
        .gradient(Keep::OUTPUTS, |b, _| b.grad / (b.output(0)?.conj()? * 2.0))
}
