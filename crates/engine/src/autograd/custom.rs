//! Functions whose gradient the user gives.

use tenon_core::{Bool, DType, Result, ensure};

use super::{Backward, Function, Keep};
use crate::Tensor;
use crate::dispatch::{Call, Naming, Operand, Operator, placement};

/// What a custom function's gradient needs of the forward call. To save anything else, make it one more output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Saved {
    /// Whether it needs the inputs.
    pub inputs: bool,
    /// Whether it needs the outputs.
    pub outputs: bool,
}

/// What a custom gradient gives for an input that has none: an empty vector of bools.
pub fn no_gradient() -> Result<Tensor> {
    Tensor::from_slice::<Bool>(&[], &[0])
}

fn is_no_gradient(tensor: &Tensor) -> bool {
    tensor.dtype() == DType::Bool && tensor.sizes() == [0]
}

/// Runs `forward` without recording, and makes `backward` its gradient.
///
/// `backward` gets the gradient of each output, then the inputs and the outputs if they are `saved`. It gives a
/// gradient or [`no_gradient`] for each input; that of an input which needs none is ignored. If it is written in operators, it can be
/// differentiated in turn.
pub fn custom(
    forward: impl Function,
    backward: impl Function + Send + Sync + 'static,
    saved: Saved,
    inputs: &[Tensor],
) -> Result<Vec<Tensor>> {
    static OPERATOR: Operator = Operator { name: "custom", naming: Naming::Dropped };
    let count = inputs.len();
    let rule = move |step: &Backward<'_>| {
        let mut arguments = step.all_grads()?;
        let outputs = (0..if saved.outputs { arguments.len() } else { 0 }).map(|index| step.output(index));
        for tensor in (0..if saved.inputs { count } else { 0 }).map(|index| step.input(index)).chain(outputs) {
            arguments.push(tensor?);
        }
        let grads = placement::homeless(|| backward(&arguments))?;
        ensure!(grads.len() == count, Callback, "backward gave {} gradients for {count} inputs", grads.len());
        let grads = Vec::from_iter(grads.into_iter().map(|grad| (!is_no_gradient(&grad)).then_some(grad)));
        for (index, grad) in grads.iter().enumerate() {
            let Some(grad) = grad.as_ref().filter(|_| step.needs(index)) else { continue };
            let sizes = step.sizes(index);
            ensure!(
                grad.sizes() == sizes,
                Callback,
                "backward gave {grad:?} for input {index}, of the shape {sizes:?}"
            );
        }
        Ok(grads)
    };
    let keep = |wanted, keep| if wanted { keep } else { Keep::NOTHING };
    let keep = keep(saved.inputs, Keep::INPUTS) | keep(saved.outputs, Keep::OUTPUTS);
    let watch = OPERATOR.begin(&[Operand::from(inputs)])?;
    let outputs = Call::new(&OPERATOR).composed(inputs, || placement::homeless(|| forward(inputs)));
    watch.end(outputs.and_then(|outputs| outputs.gradients(keep, rule)))
}
