//! Calling the host.

use std::cell::Cell;
use std::ffi::c_void;

use once_cell::sync::OnceCell;
use tenon_core::{Result, ensure, error};
use tenon_engine::Tensor;

use crate::api::types::*;
use crate::barrier::call_host;
use crate::decode::Required;
use crate::handle;

/// A pointer of the host's, which is the host's to make safe on any thread.
pub struct HostContext {
    address: usize,
    deleter: OnceCell<tn_deleter>,
}

impl HostContext {
    pub fn new(pointer: *mut c_void) -> HostContext {
        HostContext { address: pointer.expose_provenance(), deleter: OnceCell::new() }
    }

    pub fn pointer(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    /// Takes on the freeing of the pointer, once the call that brought it can no longer fail.
    pub fn own(&self, deleter: tn_deleter) {
        self.deleter.get_or_init(|| deleter);
    }
}

impl Drop for HostContext {
    fn drop(&mut self) {
        if let Some(deleter) = self.deleter.take().flatten() {
            // SAFETY: the host gave the two together.
            unsafe { deleter(self.pointer()) };
        }
    }
}

/// A function of the host's.
pub struct Callback {
    body: tn_callback,
    pub context: HostContext,
}

/// Callbacks that call each other use the thread's stack, which may be small.
const DEEPEST: usize = 32;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

impl Callback {
    pub fn new(body: tn_callback, context: *mut c_void) -> Result<Callback> {
        Ok(Callback { body: Some(body.required("callback")?), context: HostContext::new(context) })
    }

    pub fn call(&self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        ensure!(DEPTH.get() < DEEPEST, Limit, "over the limit of {DEEPEST} nested callbacks");
        handle::scoped(|| {
            let handles = inputs.iter().cloned().map(handle::create::<tn_tensor_s>).collect::<Result<Vec<_>>>()?;
            let body = self.body.expect("checked in `new`");
            let mut list = std::ptr::null_mut();
            DEPTH.set(DEPTH.get() + 1);
            // SAFETY: the host gave the function and its context together.
            let outcome = call_host(|| unsafe {
                body(self.context.pointer(), handles.as_ptr(), handles.len() as i64, &mut list)
            });
            DEPTH.set(DEPTH.get() - 1);
            if outcome.map(|()| list.is_null())? {
                return Ok(Vec::new());
            }
            let outputs = handle::get(list, "the callback's result").map_err(|error| error!(Callback, "{error}"))?;
            // It is ours now, even if the host made it outside the scope.
            _ = handle::release(list, "result");
            Ok(outputs.to_vec())
        })
    }
}
