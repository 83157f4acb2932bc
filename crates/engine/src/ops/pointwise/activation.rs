//! The activation functions of neural networks.

use tenon_cpu::pointwise as function;

use crate::ops::prelude::*;

/// Each element, or zero where it is negative.
#[op(inplace, pointwise)]
pub fn relu(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::RELU, Promote::Common, &[input])?
        .gradient(Keep::OUTPUTS, |b, _| b.grad.masked_fill(&b.output(0)?.le_scalar(0)?, 0))
}
