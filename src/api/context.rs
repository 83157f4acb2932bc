//! The state that a thread's calls share: its modes, open scopes, open trace contexts and running checkpoint.

use parking_lot::Mutex;
use tenon_engine::autocast::set_autocast;
use tenon_engine::context::{self, Context};

use super::prelude::*;

/// Switches recording on or off for this thread. It gives the previous mode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_set_grad_enabled(enabled: bool, previous: *mut bool) -> tn_status {
    barrier("set_grad_enabled", &mut || Place::new(previous, "previous")?.write(context::set_grad_enabled(enabled)))
}

/// In inference mode nothing is recorded, whatever `tn_set_grad_enabled` says. It gives the previous mode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_set_inference_mode(enabled: bool, previous: *mut bool) -> tn_status {
    barrier("set_inference_mode", &mut || Place::new(previous, "previous")?.write(context::set_inference_mode(enabled)))
}

/// With `TN_F16` or `TN_BF16`, products and convolutions on this thread cast their floats to that, and operators that
/// need range to f32, as under `torch.autocast`. `TN_F32` switches that off. It gives the previous mode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_set_autocast(dtype: tn_dtype, previous: *mut tn_dtype) -> tn_status {
    barrier("set_autocast", &mut || {
        let dtype = DType::from_code(dtype)?;
        let previous = Place::new(previous, "previous")?;
        previous.write(set_autocast(Some(dtype).filter(|&dtype| dtype != DType::F32))?.unwrap_or(DType::F32) as i32)
    })
}

/// Whether operators on this thread record what gradients need.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_is_grad_enabled(result: *mut bool) -> tn_status {
    barrier("is_grad_enabled", &mut || Place::new(result, "result")?.write(context::is_grad_enabled()))
}

/// The state of a new thread, for a coroutine or a green thread to call its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_context_new(result: *mut tn_context) -> tn_status {
    barrier("context_new", &mut || Place::new(result, "result")?.create(Mutex::new(Context::default())))
}

/// A copy of the calling thread's state, with no scope open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_context_current(result: *mut tn_context) -> tn_status {
    barrier("context_current", &mut || Place::new(result, "result")?.create(Mutex::new(Context::current())))
}

/// Exchanges `context` with the calling thread's state. Swapping again undoes it.
#[unsafe(no_mangle)]
pub extern "C" fn tn_context_swap(context: tn_context) -> tn_status {
    barrier("context_swap", &mut || handle::get(context, "context").map(|context| context.lock().swap()))
}

/// A second handle to the same context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_context_retain(context: tn_context, result: *mut tn_context) -> tn_status {
    barrier("context_retain", &mut || Place::new(result, "result")?.create(handle::get(context, "context")?))
}

/// Gives up a handle, which may be NULL. Handles in scopes that it leaves open are not released.
#[unsafe(no_mangle)]
pub extern "C" fn tn_context_release(context: tn_context) -> tn_status {
    barrier("context_release", &mut || handle::release(context, "context"))
}
