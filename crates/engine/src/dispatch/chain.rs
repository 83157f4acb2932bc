//! The chain rule of a pointwise function in one kernel, where separate steps would overflow, underflow or be slow.

use smallvec::SmallVec;
use tenon_core::{Result, Scalar};
use tenon_cpu::pointwise::{Function, MAX_OPERANDS, MAX_PARAMETERS};

use super::{Call, Promote};
use crate::autograd::Keep;
use crate::{Tensor, context};

/// `grad` times the conjugate of a derivative, by a `kernel` of `grad`, the `operands` and the `parameters`.
///
/// `derivative` says the same in operators. It is only ever differentiated, so only a recorded pass calls it.
pub(crate) fn chain<const N: usize>(
    grad: &Tensor,
    kernel: &'static Function,
    operands: [Tensor; N],
    parameters: &[Scalar],
    derivative: impl FnOnce([Tensor; N]) -> Result<Tensor>,
) -> Result<Tensor> {
    let slope = Slope { kernel, parameters: parameters.iter().copied().map(conjugate).collect() };
    if !context::is_grad_enabled() {
        return slope.times(grad, &operands);
    }
    let mut widened = operands.clone();
    for operand in &mut widened {
        *operand = operand.to_dtype(grad.dtype().widened())?;
    }
    slope.recorded(grad, &derivative(widened)?, &operands)
}

fn conjugate(parameter: Scalar) -> Scalar {
    if let Scalar::Complex(value) = parameter { Scalar::Complex(value.conj()) } else { parameter }
}

#[derive(Clone)]
struct Slope {
    kernel: &'static Function,
    /// Already conjugated.
    parameters: SmallVec<[Scalar; MAX_PARAMETERS]>,
}

impl Slope {
    /// The conjugate of a derivative is its value at the conjugate operands.
    fn times(&self, grad: &Tensor, operands: &[Tensor]) -> Result<Tensor> {
        let conjugates: SmallVec<[Tensor; MAX_OPERANDS]> = operands.iter().map(Tensor::conj).collect::<Result<_>>()?;
        let inputs: SmallVec<[&Tensor; MAX_OPERANDS]> = std::iter::once(grad).chain(&conjugates).collect();
        let promote = Promote::To(grad.dtype());
        Call::named("chain").pointwise_with(self.kernel, promote, &inputs, &self.parameters)?.no_gradient()
    }

    /// The value of [`Slope::times`], with the gradient of `grad * derivative.conj()`.
    fn recorded(self, grad: &Tensor, derivative: &Tensor, operands: &[Tensor]) -> Result<Tensor> {
        let constants = Vec::from_iter(operands.iter().map(Tensor::bare));
        let count = operands.len();
        let inputs = [grad, derivative].into_iter().chain(&constants);
        let product = Call::named("chain").composed(inputs, || self.times(grad, operands))?;
        product.gradient(Keep::INPUTS, move |b, i| {
            let outer = b.grad.conj()?;
            if i == 1 {
                let grad = b.input(0)?;
                return outer.to_dtype(outer.dtype().widened())? * grad;
            }
            let derivative = b.input(1)?;
            let operands = (2..2 + count).map(|index| b.input(index)).collect::<Result<Vec<_>>>()?;
            self.clone().recorded(&outer, &derivative, &operands)?.conj()
        })
    }
}
