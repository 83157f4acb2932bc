//! Gradients.

use tenon_engine::autograd::{self, Graph, HookId};

use super::prelude::*;

/// Keeps the saved tensors for another backward pass.
pub const TN_RETAIN_GRAPH: u32 = 1;
/// Keeps them, and records the backward pass, so that the gradients can be differentiated.
pub const TN_CREATE_GRAPH: u32 = 2;

pub(super) fn graph(flags: u32) -> Result<Graph> {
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

/// Adds to the collected gradient of every leaf that of the outputs, each weighted by its seed. There are no seeds, or
/// one for each output; one that is a single real number may have NULL. No leaf changes unless all succeeds.
///
/// It may take long.
/// Usual values: maybe_seeds = [], flags = 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_backward(
    outputs: *const tn_tensor,
    output_count: i64,
    maybe_seeds: *const tn_tensor,
    seed_count: i64,
    flags: u32,
) -> tn_status {
    barrier("backward", &mut || {
        let outputs = decode::tensors(outputs, output_count, "outputs")?.required("outputs")?;
        autograd::backward(
            &outputs,
            &decode::optional_tensors(maybe_seeds, seed_count, "seeds")?.unwrap_or_default(),
            graph(flags)?,
        )
    })
}

/// `tn_backward` from one real number.
///
/// It may take long.
#[unsafe(no_mangle)]
pub extern "C" fn tn_tensor_backward(tensor: tn_tensor) -> tn_status {
    barrier("backward", &mut || handle::get(tensor, "tensor")?.backward())
}

/// Whether no recorded operator made the tensor. Only a leaf collects a gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_is_leaf(tensor: tn_tensor, result: *mut bool) -> tn_status {
    barrier("tensor_is_leaf", &mut || Place::new(result, "result")?.write(handle::get(tensor, "tensor")?.is_leaf()))
}

/// Whether every leaf that a gradient of the tensor would reach is one of `leaves`. A `grad` that takes a function
/// and makes its own leaves needs `TN_CREATE_GRAPH` only where this is false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_depends_only_on(
    tensor: tn_tensor,
    leaves: *const tn_tensor,
    count: i64,
    result: *mut bool,
) -> tn_status {
    barrier("tensor_depends_only_on", &mut || {
        let leaves = decode::tensors(leaves, count, "leaves")?.required("leaves")?;
        Place::new(result, "result")?.write(handle::get(tensor, "tensor")?.depends_only_on(&leaves))
    })
}

/// Whether a backward pass has gone through the operator that made the tensor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_was_differentiated(tensor: tn_tensor, result: *mut bool) -> tn_status {
    barrier("tensor_was_differentiated", &mut || {
        Place::new(result, "result")?.write(handle::get(tensor, "tensor")?.was_differentiated())
    })
}

/// What backward passes have collected for a leaf since it was last cleared, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_grad(tensor: tn_tensor, maybe_grad: *mut tn_tensor) -> tn_status {
    barrier("tensor_grad", &mut || handle::get(tensor, "tensor")?.grad().publish(Place::new(maybe_grad, "the result")?))
}

/// Makes backward passes collect the tensor's gradient, although it is no leaf.
#[unsafe(no_mangle)]
pub extern "C" fn tn_tensor_retain_grad(tensor: tn_tensor) -> tn_status {
    barrier("tensor_retain_grad", &mut || handle::get(tensor, "tensor")?.retain_grad())
}

/// Replaces the collected gradient. NULL clears it.
#[unsafe(no_mangle)]
pub extern "C" fn tn_tensor_set_grad(tensor: tn_tensor, maybe_grad: tn_tensor) -> tn_status {
    barrier("tensor_set_grad", &mut || {
        handle::get(tensor, "tensor")?.set_grad(decode::tensor(maybe_grad, "grad")?.as_ref())
    })
}

/// Shows `hook` the tensor's gradient in each backward pass. It may give one tensor in its place, or nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_add_hook(tensor: tn_tensor, hook: tn_function, id: *mut i64) -> tn_status {
    barrier("tensor_add_hook", &mut || {
        let place = Place::new(id, "id")?;
        let hook = handle::get(hook, "hook")?;
        let run = move |grad: &_| {
            let mut given = hook.call(std::slice::from_ref(grad))?;
            ensure!(given.len() <= 1, Callback, "a hook gave {} tensors in place of one gradient", given.len());
            Ok(given.pop())
        };
        place.write(handle::get(tensor, "tensor")?.add_hook(run)?.0)
    })
}

/// Takes a hook off the tensor.
#[unsafe(no_mangle)]
pub extern "C" fn tn_tensor_remove_hook(tensor: tn_tensor, id: i64) -> tn_status {
    barrier("tensor_remove_hook", &mut || handle::get(tensor, "tensor")?.remove_hook(HookId(id)))
}
