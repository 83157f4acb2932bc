//! The host's functions from tensors to tensors: custom gradients and checkpoints.

use tenon_engine::autograd::{self, Saved};

use super::prelude::*;
use crate::callback::Callback;
use crate::function::Function;

/// A function that runs `callback` with `context`. `deleter`, unless it is NULL, is called with `context` once no handle,
/// graph or hook needs the function; it is never called if this fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_function_new(
    callback: tn_callback,
    context: *mut c_void,
    deleter: tn_deleter,
    result: *mut tn_function,
) -> tn_status {
    barrier("function_new", &mut || {
        let result = Place::new(result, "result")?;
        let callback = std::sync::Arc::new(Callback::new(callback, context)?);
        result.create(Function::host(callback.clone())).map(|()| callback.context.own(deleter))
    })
}

/// For a callback to fail with a message of its own: `return tn_callback_error("why");`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_callback_error(message: *const c_char) -> tn_status {
    let given = (!message.is_null()).then(|| std::ffi::CStr::from_ptr(message));
    let message = given.filter(|message| !message.is_empty()).unwrap_or(c"no reason was given");
    crate::barrier::fail(error!(Callback, "{}", message.to_string_lossy()))
}

/// Runs `forward` without recording, and makes `backward` its gradient. That gets the gradient of each output, then the
/// inputs and the outputs if they are saved. It gives a gradient or `tn_no_gradient` for each input; that of an
/// input which needs none is ignored. To save anything else, make it one more output.
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_custom(
    forward: tn_function,
    backward: tn_function,
    save_inputs: bool,
    save_outputs: bool,
    inputs: *const tn_tensor,
    input_count: i64,
    result: *mut tn_tensor_list,
) -> tn_status {
    barrier("custom", &mut || {
        let forward = handle::get(forward, "forward")?.into_function();
        let backward = handle::get(backward, "backward")?.into_function();
        let inputs = decode::tensors(inputs, input_count, "inputs")?.required("inputs")?;
        let saved = Saved { inputs: save_inputs, outputs: save_outputs };
        Place::new(result, "result")?.create(autograd::custom(forward, backward, saved, &inputs)?)
    })
}

/// What the backward function of `tn_custom` gives for an input that has no gradient: an empty vector of bools.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_no_gradient(result: *mut tn_tensor) -> tn_status {
    barrier("no_gradient", &mut || Place::new(result, "result")?.create(autograd::no_gradient()?))
}

/// Runs `function`, but keeps only its inputs for the backward pass, which runs it again. It must do the same both
/// times. The process-wide generator is put back for it, so dropout does.
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_checkpoint(
    function: tn_function,
    inputs: *const tn_tensor,
    input_count: i64,
    result: *mut tn_tensor_list,
) -> tn_status {
    barrier("checkpoint", &mut || {
        let function = handle::get(function, "function")?.into_function();
        let inputs = decode::tensors(inputs, input_count, "inputs")?.required("inputs")?;
        Place::new(result, "result")?.create(autograd::checkpoint(function, &inputs)?)
    })
}

/// A second handle to the same function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_function_retain(function: tn_function, result: *mut tn_function) -> tn_status {
    barrier("function_retain", &mut || Place::new(result, "result")?.create(handle::get(function, "function")?))
}

/// Gives up a handle, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn tn_function_release(function: tn_function) -> tn_status {
    barrier("function_release", &mut || handle::release(function, "function"))
}
