// A Haskell thread moves between the system's threads, so all that is thread-local happens within one foreign call.

#include "runtime.h"

#include <HsFFI.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef tn_status (*stub)(const word *, word *);

const tn_scalar tenon_hs_one = {.kind = TN_SCALAR_INT, .value.integer = 1};

tn_status owned(tn_status status, const word *results, int count) {
    for (int i = 0; i < count && status == TN_OK; i++) tn_scope_detach(results[i].pointer);
    return status;
}

// A pure operator gives the same result wherever it is forced, so it always records.
static tn_status run_recording(stub run, const word *arguments, word *results) {
    bool is_recording = false, was_enabled = false, was_inference = false;
    tn_is_grad_enabled(&is_recording);
    if (is_recording) return run(arguments, results);
    tn_set_grad_enabled(true, &was_enabled);
    tn_set_inference_mode(false, &was_inference);
    const tn_status status = run(arguments, results);
    tn_set_grad_enabled(was_enabled, &was_enabled);
    tn_set_inference_mode(was_inference, &was_inference);
    return status;
}

// The context of the innermost call on this system thread, by which a callback knows its caller.
static _Thread_local tn_context calling;
static _Thread_local bool is_haskells_thread;

// After a failure the first result is a copy of the message, to be freed.
tn_status tenon_hs_invoke(stub run, const word *arguments, word *results, tn_context context, bool is_pure) {
    if (tn_abi_version() < TN_ABI_VERSION) {
        char message[120];
        snprintf(message, sizeof message, "this program needs version %u of Tenon's ABI, but the library has version %u",
                 (unsigned)TN_ABI_VERSION, tn_abi_version());
        results[0].pointer = strdup(message);
        return TN_ERR_ARGUMENT;
    }
    is_haskells_thread = true;
    calling = context;
    if (context != NULL) tn_context_swap(context);
    const tn_status status = is_pure ? run_recording(run, arguments, results) : run(arguments, results);
    if (context != NULL) tn_context_swap(context);
    if (status != TN_OK) results[0].pointer = strdup(tn_last_error_message());
    return status;
}

#define RELEASER(kind) \
    void tenon_hs_release_##kind(void *handle) { tn_##kind##_release(handle); }

RELEASER(tensor)
RELEASER(tensor_map)
RELEASER(generator)
RELEASER(layer)
RELEASER(optimizer)
RELEASER(function)
RELEASER(model)
RELEASER(loader)
RELEASER(context)

// What Lineage.hs asks.

const char tenon_hs_stale[] =
    "a pure value is stale: a tensor that it was computed from has been written since, and GHC may share one result "
    "between all rounds of a loop. For a new value each time, use the operators of Tenon.Raw, or compile with "
    "-fno-full-laziness -fno-cse. To keep the old value, take it with newTensor before the write";

int64_t tenon_hs_version(tn_tensor tensor) {
    uint64_t version = 0;
    return tn_tensor_version(tensor, &version) == TN_OK ? (int64_t)version : -1;
}

bool tenon_hs_is_parameter(tn_tensor tensor) {
    bool requires_grad = false, is_leaf = false;
    tn_tensor_requires_grad(tensor, &requires_grad);
    return requires_grad && tn_tensor_is_leaf(tensor, &is_leaf) == TN_OK && is_leaf;
}

static tn_status refuse_as_stale(void *context, const tn_tensor *inputs, int64_t count, tn_tensor_list *outputs) {
    (void)context, (void)inputs, (void)count, (void)outputs;
    return tn_callback_error(tenon_hs_stale);
}

bool tenon_hs_seal(tn_tensor tensor) {
    bool was_differentiated = false;
    tn_function hook = NULL;
    int64_t id = 0;
    tn_tensor_was_differentiated(tensor, &was_differentiated);
    if (!was_differentiated || tn_function_new(refuse_as_stale, NULL, NULL, &hook) != TN_OK) return false;
    const tn_status status = tn_tensor_add_hook(tensor, hook, &id);
    tn_function_release(hook);
    return status == TN_OK;
}

// The stubs that cannot be generated.

typedef char *(*haskell_callback)(tn_context own, tn_context callers, const tn_tensor *, int64_t, tn_tensor_list *);

// Without -threaded, other Haskell threads run on this system thread during a callback. So the caller's state leaves the
// thread meanwhile, and goes to the Haskell thread of the callback alone.
static tn_status call_back(void *callback, const tn_tensor *inputs, int64_t count, tn_tensor_list *outputs) {
    // The collector would wait for such a thread when it releases a loader, while that thread waits for the collector.
    if (!is_haskells_thread) return tn_callback_error("a Haskell function cannot run on Tenon's own thread: prefetch with foldBatches");
    tn_context context = NULL;
    const tn_status made = tn_context_new(&context);
    if (made != TN_OK) return made;
    tn_scope_detach(context);
    for (int64_t i = 0; i < count; i++) tn_scope_detach(inputs[i]);
    tn_context_swap(context);
    const tn_context callers = calling;
    char *failure = ((haskell_callback)callback)(context, callers, inputs, count, outputs);
    calling = callers;
    tn_context_swap(context);
    tn_context_release(context);
    const tn_status status = failure == NULL ? TN_OK : tn_callback_error(failure);
    free(failure);
    return status;
}

static void free_callback(void *callback) { hs_free_fun_ptr((HsFunPtr)callback); }

STUB(tn_function_new) {
    return owned(tn_function_new(call_back, a[0].pointer, free_callback, (void *)r), r, 1);
}

STUB(tn_context_new) { return owned(tn_context_new((void *)r), r, 1); }

STUB(tn_tensor_from_data) {
    return owned(tn_tensor_from_data(a[0].pointer, (tn_dtype)a[1].integer, a[2].pointer, a[3].integer, (void *)r), r, 1);
}

STUB(tn_tensor_copy_to) { return tn_tensor_copy_to(a[0].pointer, a[1].pointer, (size_t)a[2].integer); }

STUB(tn_load_buffer) { return owned(tn_load_buffer(a[0].pointer, (size_t)a[1].integer, (void *)r), r, 1); }

STUB(tn_model_load_buffer) {
    return owned(tn_model_load_buffer(a[0].pointer, (size_t)a[1].integer, (tn_device)a[2].integer, (void *)r), r, 1);
}

STUB(tn_tensor_list_new) { return tn_tensor_list_new(a[0].pointer, a[1].integer, a[2].pointer); }

STUB(tn_tensor_list_get) { return owned(tn_tensor_list_get(a[0].pointer, a[1].integer, (void *)r), r, 1); }

// The outputs, as many seeds, the inputs, the flags, and room for the gradients.
STUB(tn_grad) {
    const tn_status status = tn_grad(a[0].pointer, a[2].pointer, a[1].integer, a[4].pointer, a[5].integer,
                                     (uint32_t)a[6].integer, a[7].pointer);
    return owned(status, a[7].pointer, (int)a[5].integer);
}
