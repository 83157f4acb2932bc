//! Tracing operators and backward steps. One trace runs at a time, for the whole process. See `docs/tracing.md`.

use std::ffi::CString;
use std::sync::Arc;

use tenon_engine::trace::{self, Report};

use super::prelude::*;
use crate::barrier::call_host;
use crate::callback::HostContext;

unsafe fn decode_report(report: *const c_char) -> Result<Report> {
    decode::named_mode(report, "report")?.required("report")
}

/// Starts a trace that writes a "tree", a "profile", "chrome" JSON or "nothing" to a new file, or to standard error if
/// the path is NULL. With `stop_at_nan`, the first operator or backward step to give a NaN or an infinity fails.
///
/// Usual values: stop_at_nan = false, maybe_path = None.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_trace_start(
    report: *const c_char,
    stop_at_nan: bool,
    maybe_path: *const c_char,
) -> tn_status {
    barrier("trace_start", &mut || {
        let path = (!maybe_path.is_null()).then(|| super::files::path(maybe_path)).transpose()?;
        trace::start_file(decode_report(report)?, stop_at_nan, path)
    })
}

/// Like `tn_trace_start`, and hands each line to `callback`, one at a time. `deleter`, unless it is NULL, is called with
/// `context` when the trace stops; it is never called if this fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_trace_start_callback(
    report: *const c_char,
    stop_at_nan: bool,
    callback: tn_line_callback,
    context: *mut c_void,
    deleter: tn_deleter,
) -> tn_status {
    barrier("trace_start_callback", &mut || {
        let callback = callback.required("callback")?;
        let context = Arc::new(HostContext::new(context));
        let held = context.clone();
        let sink = move |line: &str| {
            let line = CString::new(line).expect("control characters are escaped");
            call_host(|| callback(held.pointer(), line.as_ptr()))
        };
        trace::start(decode_report(report)?, stop_at_nan, || Ok(Box::new(sink))).map(|()| context.own(deleter))
    })
}

/// Ends the trace and finishes its report. This is where a failure to write it shows.
#[unsafe(no_mangle)]
pub extern "C" fn tn_trace_stop() -> tn_status {
    barrier("trace_stop", &mut || trace::stop())
}

/// Whether a trace is running. Where none is, a caller may spare itself the opening of contexts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_trace_is_running(result: *mut bool) -> tn_status {
    barrier("trace_is_running", &mut || Place::new(result, "result")?.write(trace::is_running()))
}

/// Opens a named context on this thread, inside those that are open. They nest up to 256 deep.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_trace_push(name: *const c_char) -> tn_status {
    barrier("trace_push", &mut || trace::push(decode::text(name, "name")?.required("name")?))
}

/// Closes the innermost context.
#[unsafe(no_mangle)]
pub extern "C" fn tn_trace_pop() -> tn_status {
    barrier("trace_pop", &mut || trace::pop())
}
