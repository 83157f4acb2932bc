//! Functions that are about complex numbers.

use tenon_cpu::pointwise as function;

use crate::ops::prelude::*;

/// The conjugate of each element of a complex tensor, as a copy; any other tensor itself.
#[op(pointwise)]
pub fn conj(call: Call, input: &Tensor) -> Result<Tensor> {
    if !input.dtype().is_complex() {
        return Ok(input.clone());
    }
    call.pointwise(&function::CONJUGATE, Promote::Common, &[input])?.gradient(Keep::NOTHING, |b, _| b.grad.conj())
}
