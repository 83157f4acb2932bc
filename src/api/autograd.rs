//! Gradients.

use tenon_engine::autograd::{self, Graph};
use tenon_engine::context;

use super::prelude::*;

/// Keeps the saved tensors for another backward pass.
pub const TN_RETAIN_GRAPH: u32 = 1;
/// Keeps them, and records the backward pass, so that the gradients can be differentiated.
pub const TN_CREATE_GRAPH: u32 = 2;

fn graph(flags: u32) -> Result<Graph> {
    ensure!(flags <= TN_RETAIN_GRAPH | TN_CREATE_GRAPH, Argument, "the flags {flags:#x} have unknown bits");
    Ok(match flags {
        0 => Graph::Free,
        TN_RETAIN_GRAPH => Graph::Retain,
        _ => Graph::Create,
    })
}

/// Makes a leaf require a gradient, or stops it.
#[unsafe(no_mangle)]
pub extern "C" fn tn_tensor_set_requires_grad(tensor: tn_tensor, requires_grad: bool) -> tn_status {
    barrier("tensor_set_requires_grad", &mut || handle::get(tensor, "tensor")?.set_requires_grad(requires_grad))
}

/// Whether operators on the tensor are recorded so that gradients can reach it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_requires_grad(tensor: tn_tensor, result: *mut bool) -> tn_status {
    barrier("tensor_requires_grad", &mut || {
        Place::new(result, "result")?.write(handle::get(tensor, "tensor")?.requires_grad())
    })
}

/// Switches recording on or off for this thread. To nest, restore `previous` afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_set_grad_enabled(enabled: bool, previous: *mut bool) -> tn_status {
    barrier("set_grad_enabled", &mut || Place::new(previous, "previous")?.write(context::set_grad_enabled(enabled)))
}

/// Writes to `grads` the gradient of the outputs, each weighted by its seed, with respect to each input; NULL where
/// no output depends on it. `seeds`, or one of them, may be NULL for an output that is one real number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_grad(
    outputs: *const tn_tensor,
    seeds: *const tn_tensor,
    output_count: i64,
    inputs: *const tn_tensor,
    input_count: i64,
    flags: u32,
    grads: *mut tn_tensor,
) -> tn_status {
    barrier("grad", &mut || {
        let grads = Array::exact(grads, input_count, "grads")?;
        let outputs = decode::tensors(outputs, output_count, "outputs")?.required("outputs")?;
        let seeds = if seeds.is_null() { None } else { decode::optional_tensors(seeds, output_count, "seeds")? };
        let inputs = decode::tensors(inputs, input_count, "inputs")?.required("inputs")?;
        grads.create(autograd::grad(&outputs, &seeds.unwrap_or_default(), &inputs, graph(flags)?)?)
    })
}
