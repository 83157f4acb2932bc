//! The one place where a failure becomes a status and a message.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use parking_lot::Mutex;
use tenon_core::{Error, Result, ensure, error};

use crate::api::types::{TN_OK, tn_status};

thread_local! {
    static LAST_MESSAGE: RefCell<Option<CString>> = const { RefCell::new(None) };
    static FAILURES: Cell<u64> = const { Cell::new(0) };
}

/// Where the latest panic happened, which its payload does not say.
static PANIC_SITE: Mutex<String> = Mutex::new(String::new());

/// Runs the body of the function that messages call `name`.
#[inline(never)]
pub fn barrier(name: &'static str, body: &mut dyn FnMut() -> Result<()>) -> tn_status {
    static SILENCE_PANICS: Once = Once::new();
    SILENCE_PANICS.call_once(|| {
        panic::set_hook(Box::new(|info| {
            *PANIC_SITE.lock() = info.location().map(ToString::to_string).unwrap_or_default()
        }));
    });
    match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => TN_OK,
        Ok(Err(error)) => fail(error.or_in_operator(name)),
        Err(payload) => fail(from_panic(&*payload).in_operator(name)),
    }
}

#[cold]
fn from_panic(payload: &(dyn Any + Send)) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    error!(Internal, "a bug in Tenon at {}: {}", PANIC_SITE.lock(), text.unwrap_or("no message"))
}

#[cold]
pub fn fail(error: Error) -> tn_status {
    let message = CString::new(error.to_string().replace('\0', "\\0")).ok();
    // A thread that is exiting has nowhere to keep it.
    _ = LAST_MESSAGE.try_with(|last| last.replace(message));
    FAILURES.set(FAILURES.get() + 1);
    error.kind() as tn_status
}

/// Runs a function of the host's. If it fails after a call of its own did, that call's message is kept.
pub fn call_host(body: impl FnOnce() -> tn_status) -> Result<()> {
    let failures = FAILURES.get();
    let status = body();
    if status == TN_OK {
        return Ok(());
    }
    ensure!(FAILURES.get() != failures, Callback, "the callback returned the status {status}");
    // SAFETY: the message lives until this thread's next failure.
    let message = unsafe { CStr::from_ptr(last_message()) };
    Err(error!(Callback, "the callback failed: {}", message.to_string_lossy()))
}

/// The calling thread's last message, or an empty one.
pub fn last_message() -> *const c_char {
    let last = LAST_MESSAGE.try_with(|last| last.borrow().as_ref().map(|message| message.as_ptr()));
    last.ok().flatten().unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::types::TN_ERR_INTERNAL;

    #[test]
    fn a_panic_becomes_a_status_that_says_where() {
        assert_eq!(barrier("probe", &mut || panic!("nul \0 and all")), TN_ERR_INTERNAL);
        // SAFETY: the message lives until this thread's next failure.
        let message = unsafe { CStr::from_ptr(last_message()) }.to_str().unwrap();
        assert!(message.starts_with("probe: a bug in Tenon at src/barrier.rs") && message.ends_with(r"nul \0 and all"));
    }
}
