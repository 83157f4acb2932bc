//! Comparing a function's gradient with finite differences.

use tenon_core::{DType, Result, ensure};

use super::{Function, Graph, jacobian};
use crate::{Tensor, context, ops};

/// How [`gradcheck`] takes differences, and how near they must be: `absolute + relative * |difference|`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// How far each element is moved either way.
    pub step: f64,
    /// The allowance that does not depend on the value.
    pub absolute: f64,
    /// The allowance for each unit of the value.
    pub relative: f64,
}

/// PyTorch's.
impl Default for Tolerance {
    fn default() -> Self {
        Tolerance { step: 1e-6, absolute: 1e-5, relative: 1e-3 }
    }
}

fn as_reals(tensor: &Tensor) -> Result<Tensor> {
    if tensor.dtype().is_complex() {
        tensor.contiguous()?.view_as_real()?.reshape(&[-1])
    } else {
        tensor.reshape(&[-1])
    }
}

/// Checks the derivative of every output element with respect to every element of the inputs that require a gradient.
///
/// Those inputs must be f64 or c128. A mismatch is a [`Numeric`](crate::ErrorKind::Numeric) error that says where.
pub fn gradcheck(function: impl Function, inputs: &[Tensor], tolerance: Tolerance) -> Result<()> {
    let Tolerance { step, absolute, relative } = tolerance;
    ensure!(step > 0.0 && absolute >= 0.0 && relative >= 0.0, Argument, "{tolerance:?} must be positive");
    ensure!(inputs.iter().any(Tensor::requires_grad), Argument, "none of {inputs:?} requires a gradient");
    for (which, input) in inputs.iter().enumerate().filter(|(_, input)| input.requires_grad()) {
        ensure!(
            input.dtype().to_real() == DType::F64,
            DType,
            "input {which}, {input:?}, is too coarse for differences"
        );
        // The function from this input's real numbers to all the outputs'.
        let flattened = |reals: &[Tensor]| {
            let mut arguments = inputs.to_vec();
            let numbers =
                if input.dtype().is_complex() { &reals[0].view(&[-1, 2])?.view_as_complex()? } else { &reals[0] };
            arguments[which] = numbers.view(input.sizes())?;
            let outputs = function(&arguments)?;
            let inexact = outputs.iter().filter(|output| output.dtype().is_inexact()).map(as_reals);
            Ok(vec![ops::cat(&inexact.collect::<Result<Vec<_>>>()?)?])
        };
        let point = as_reals(&input.detach()?)?;
        let analytic = jacobian(flattened, std::slice::from_ref(&point), Graph::Free)?.swap_remove(0);
        for column in 0..point.numel() {
            let moved = |by: f64| {
                let moved = point.copied()?;
                moved.select(0, column)?.add_scalar_(by)?;
                context::no_grad(|| flattened(&[moved]))?[0].to_vec::<f64>()
            };
            let above = moved(step)?;
            let below = moved(-step)?;
            let found = analytic.select(1, column)?.to_vec::<f64>()?;
            for (row, ((above, below), found)) in above.iter().zip(below).zip(found).enumerate() {
                let expected = (above - below) / (2.0 * step);
                ensure!(
                    (found - expected).abs() <= absolute + relative * expected.abs(),
                    Numeric,
                    "the derivative of number {row} of the outputs with respect to number {column} of input {which} \
                     is {found}, but finite differences give {expected}"
                );
            }
        }
    }
    Ok(())
}
