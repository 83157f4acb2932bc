//! Differentiable functions of one tensor, declared by their derivative.

use tenon_cpu::pointwise::Function;

use crate::ops::prelude::*;

/// Applies `function`, to integers as to floats. `derivative` is given the input.
pub(super) fn smooth(
    call: Call,
    function: &'static Function,
    input: &Tensor,
    derivative: fn(&Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    call.pointwise(function, Promote::Inexact, &[input])?
        .gradient(Keep::INPUTS, move |b, _| b.grad * derivative(&b.input(0)?)?.conj())
}

/// Like [`smooth`], for a `derivative` that is given the result.
pub(super) fn smooth_by_result(
    call: Call,
    function: &'static Function,
    input: &Tensor,
    derivative: fn(&Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    call.pointwise(function, Promote::Inexact, &[input])?
        .gradient(Keep::OUTPUTS, move |b, _| b.grad * derivative(&b.output(0)?)?.conj())
}
