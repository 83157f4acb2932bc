// Values between OCaml and C, the runtime lock, and callbacks.

#include "runtime.h"

#include <caml/callback.h>
#include <caml/custom.h>
#include <caml/fail.h>
#include <caml/signals.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What a handle is charged beside its elements. Small temporaries are then collected while they are still in the cache.
enum { HANDLE_BYTES = 2048 };

// In the order of the constructors in types.ml.
static const tn_dtype DTYPES[] = {TN_U8,  TN_U16,  TN_U32, TN_U64, TN_I8,  TN_I16,  TN_I32, TN_I64,
                                  TN_F16, TN_BF16, TN_F32, TN_F64, TN_C64, TN_C128, TN_BOOL};
enum { BOOL_TAG, INT_TAG, INT64_TAG, UINT64_TAG, FLOAT_TAG, COMPLEX_TAG };

typedef struct {
    void *handle;
    releaser release;
    int64_t elements;
} object;

struct spill {
    struct spill *next;
    int64_t space[];
};

struct root {
    value held;
    struct root *next;
};

// A deleter may run on any thread, or inside the collector, so it only queues its root for the next call to remove.
static struct root *_Atomic loose_roots;
static _Thread_local bool thread_is_unlocked;
// That of the innermost stub on this thread that has entered Tenon.
static _Thread_local void *stub_frame;

struct root *hold(value held) {
    struct root *root = caml_stat_alloc(sizeof *root);
    root->held = held;
    caml_register_generational_global_root(&root->held);
    return root;
}

void let_go(void *pointer) {
    struct root *root = pointer;
    root->next = atomic_load(&loose_roots);
    while (!atomic_compare_exchange_weak(&loose_roots, &root->next, root)) continue;
}

void begin(call *c) {
    c->work = NO_WORK;
    c->fresh = 0;
    c->used = 0;
    c->spills = NULL;
    if (atomic_load_explicit(&loose_roots, memory_order_relaxed) == NULL) return;
    for (struct root *root = atomic_exchange(&loose_roots, NULL), *next; root != NULL; root = next) {
        next = root->next;
        caml_remove_generational_global_root(&root->held);
        caml_stat_free(root);
    }
}

static void free_spills(call *c) {
    for (struct spill *next; c->spills != NULL; c->spills = next) {
        next = c->spills->next;
        free(c->spills);
    }
}

void *room(call *c, size_t bytes) {
    const size_t words = bytes / sizeof *c->space + 1;
    if (c->used + words <= sizeof c->space / sizeof *c->space) return &c->space[(c->used += words) - words];
    struct spill *spill = malloc(sizeof *spill + bytes);
    if (spill == NULL) refuse(c, TN_ERR_MEMORY, "there is no memory for the arguments");
    spill->next = c->spills;
    c->spills = spill;
    return spill->space;
}

_Noreturn void refuse(call *c, tn_status status, const char *message) {
    free_spills(c);
    value details[] = {Val_int(status <= TN_ERR_CALLBACK ? status - 1 : TN_ERR_CALLBACK), caml_copy_string(message)};
    caml_raise_with_args(*caml_named_value("tenon error"), 2, details);
}

static void set_unlocked(bool is_unlocked) {
    thread_is_unlocked = is_unlocked;
    // A pending signal's handler could raise, which must not happen above Tenon's frames.
    is_unlocked ? caml_enter_blocking_section_no_pending() : caml_leave_blocking_section();
}

void enter(call *c, bool unlocks) {
    stub_frame = c->frame;
    c->is_unlocked = unlocks;
    if (unlocks) set_unlocked(true);
    c->fresh = tn_live_bytes();
}

void leave(call *c, tn_status status) {
    c->fresh = tn_live_bytes() - c->fresh;
    if (c->is_unlocked) set_unlocked(false);
    if (status != TN_OK) refuse(c, status, tn_last_error_message());
    free_spills(c);
}

void *handle_in(call *c, value v) {
    const object *own = Data_custom_val(v);
    add_tensor(&c->work, own->handle, own->elements);
    return own->handle;
}

tn_dtype dtype_in(call *c, value v) { return (void)c, DTYPES[Int_val(v)]; }

static tn_scalar scalar_of(value v) {
    const value number = Field(v, 0);
    switch (Tag_val(v)) {
        case BOOL_TAG: return *TN_TRUTH(Bool_val(number));
        case INT_TAG: return *TN_INT(Long_val(number));
        case INT64_TAG: return *TN_INT(Int64_val(number));
        case UINT64_TAG: return *TN_UINT(Int64_val(number));
        case FLOAT_TAG: return *TN_REAL(Double_val(number));
        default: return *TN_COMPLEX(Double_field(number, 0), Double_field(number, 1));
    }
}

const tn_scalar *scalar_in(call *c, value v) {
    tn_scalar *scalar = room(c, sizeof *scalar);
    *scalar = scalar_of(v);
    return scalar;
}

const char *text_in(call *c, value v) {
    if (!caml_string_is_c_safe(v)) refuse(c, TN_ERR_ARGUMENT, "a string has a NUL in it");
    const size_t bytes = caml_string_length(v) + 1;
    return memcpy(room(c, bytes), String_val(v), bytes);
}

const tn_options *options_in(call *c, value v) {
    const value dtype = Field(v, 0), device = Field(v, 1), requires_grad = Field(v, 2);
    tn_options *options = room(c, sizeof *options);
    *options = (tn_options){
        .dtype = Is_some(dtype) ? dtype_in(c, Some_val(dtype)) : 0,
        .device = Is_some(device) ? device_in(c, Some_val(device)) : TN_CPU,
        .requires_grad = Is_some(requires_grad) && Bool_val(Some_val(requires_grad)),
        .has_dtype = Is_some(dtype),
    };
    return options;
}

#define LIST_IN(name, type, of_item)                                                \
    list name(call *c, value v) {                                                   \
        int64_t length = 0;                                                         \
        for (value rest = v; rest != Val_emptylist; rest = Field(rest, 1)) length++; \
        type *items = room(c, (size_t)length * sizeof(type));                       \
        for (int64_t i = 0; i < length; i++, v = Field(v, 1)) {                     \
            const value item = Field(v, 0);                                         \
            items[i] = of_item;                                                     \
        }                                                                           \
        return (list){items, length};                                               \
    }

LIST_IN(handles_in, void *, handle_in(c, item))
LIST_IN(maybe_tensors_in, void *, Is_some(item) ? handle_in(c, Some_val(item)) : NULL)
LIST_IN(scalars_in, tn_scalar, scalar_of(item))
LIST_IN(bools_in, bool, Bool_val(item))
LIST_IN(texts_in, const char *, text_in(c, item))
LIST_IN(batch_dims_in, int64_t, Is_some(item) ? Long_val(Some_val(item)) : TN_UNBATCHED)

list ints_in(call *c, value v) {
    int64_t *items = room(c, Wosize_val(v) * sizeof *items);
    for (size_t i = 0; i < Wosize_val(v); i++) items[i] = Long_val(Field(v, i));
    return (list){items, (int64_t)Wosize_val(v)};
}

list floats_in(call *c, value v) {
    double *items = room(c, caml_array_length(v) * sizeof *items);
    for (size_t i = 0; i < caml_array_length(v); i++) items[i] = Double_array_field(v, i);
    return (list){items, (int64_t)caml_array_length(v)};
}

static void finalize(value v) {
    const object *own = Data_custom_val(v);
    own->release(own->handle);
}

static struct custom_operations object_operations = {.identifier = "tenon.handle", .finalize = finalize};

static value wrap(call *c, object own) {
    tn_scope_detach(own.handle);
    // Only new bytes are charged, so a view costs the collector little.
    const size_t bytes = HANDLE_BYTES + (c->fresh > 0 ? (size_t)c->fresh : 0);
    const value v = caml_alloc_custom_mem(&object_operations, sizeof own, bytes);
    c->fresh = 0;
    *(object *)Data_custom_val(v) = own;
    return v;
}

value object_out(call *c, void *handle, releaser release) { return wrap(c, (object){handle, release, 0}); }

value tensor_out(call *c, result r) {
    object own = {r.handle, (releaser)tn_tensor_release, 0};
    tn_tensor_numel(r.handle, &own.elements);
    return wrap(c, own);
}

value maybe_tensor_out(call *c, result r) { return r.handle != NULL ? caml_alloc_some(tensor_out(c, r)) : Val_none; }

static value cons(value head, value tail) {
    CAMLparam2(head, tail);
    const value cell = caml_alloc_small(2, Tag_cons);
    Field(cell, 0) = head;
    Field(cell, 1) = tail;
    CAMLreturn(cell);
}

value tensors_out(call *c, result r) {
    CAMLparam0();
    CAMLlocal2(items, item);
    items = Val_emptylist;
    int64_t index = 0;
    tn_status status = tn_tensor_list_size(r.handle, &index);
    for (tn_tensor tensor; index-- > 0 && (status = tn_tensor_list_get(r.handle, index, &tensor)) == TN_OK;) {
        item = tensor_out(c, (result){tensor});
        items = cons(item, items);
    }
    tn_tensor_list_release(r.handle);
    if (status != TN_OK) refuse(c, status, tn_last_error_message());
    CAMLreturn(items);
}

value dtype_out(call *c, result r) {
    for (size_t i = 0; i < sizeof DTYPES / sizeof *DTYPES; i++) {
        if (DTYPES[i] == r.code) return Val_long(i);
    }
    refuse(c, TN_ERR_DTYPE, "the dtype is newer than this binding");
}

value scalar_out(call *c, result r) {
    CAMLparam0();
    CAMLlocal1(number);
    const int32_t kind = ((void)c, r.scalar.kind);
    const tn_scalar_value own = r.scalar.value;
    tag_t tag = kind == TN_SCALAR_INT ? INT64_TAG : UINT64_TAG;
    if (kind == TN_SCALAR_BOOL) {
        tag = BOOL_TAG, number = Val_bool(own.integer);
    } else if (kind == TN_SCALAR_REAL) {
        tag = FLOAT_TAG, number = caml_copy_double(own.real);
    } else if (kind == TN_SCALAR_COMPLEX) {
        tag = COMPLEX_TAG, number = caml_alloc(2, Double_array_tag);
        memcpy((void *)number, own.parts, sizeof own.parts);
    } else {
        number = caml_copy_int64(own.integer);
    }
    const value v = caml_alloc_small(1, tag);
    Field(v, 0) = number;
    CAMLreturn(v);
}

#define ARRAY_OUT(name, type)                                                         \
    value name(const type *first, value larger, int64_t count) {                      \
        CAMLparam1(larger);                                                           \
        const value v = caml_alloc((size_t)count, 0);                                 \
        const type *items = first != NULL ? first : (const type *)String_val(larger); \
        for (int64_t i = 0; i < count; i++) Field(v, i) = Val_long(items[i]);         \
        CAMLreturn(v);                                                                \
    }

ARRAY_OUT(ints_out, int64_t)
ARRAY_OUT(devices_out, tn_device)

value characters_out(const char *first, value larger, int64_t count) {
    CAMLparam1(larger);
    const value v = caml_alloc_string((size_t)count);
    memcpy(Bytes_val(v), first != NULL ? first : String_val(larger), (size_t)count);
    CAMLreturn(v);
}

// Nothing here may raise: Tenon's frames lie between this and any handler.
static tn_status run_closure(const struct root *closure, const tn_tensor *inputs, int64_t count, tn_tensor_list *outputs) {
    CAMLparam0();
    CAMLlocal2(items, item);
    call c;
    begin(&c);
    for (items = Val_emptylist; count-- > 0; items = cons(item, items)) item = tensor_out(&c, (result){inputs[count]});
    const value outcome = caml_callback_exn(closure->held, items);
    if (Is_exception_result(outcome)) CAMLreturnT(tn_status, tn_callback_error("it was interrupted"));
    if (Tag_val(outcome) != 0) CAMLreturnT(tn_status, tn_callback_error(String_val(Field(outcome, 0))));
    const list given = handles_in(&c, Field(outcome, 0));
    const tn_status status = tn_tensor_list_new(given.items, given.length, outputs);
    free_spills(&c);
    CAMLreturnT(tn_status, status);
}

static tn_status run_locked(const struct root *closure, const tn_tensor *inputs, int64_t count, tn_tensor_list *outputs) {
    const bool was_unlocked = thread_is_unlocked;
    if (was_unlocked) set_unlocked(false);
    const tn_status status = run_closure(closure, inputs, count, outputs);
    if (was_unlocked) set_unlocked(true);
    return status;
}

static tn_status call_back(void *closure, const tn_tensor *inputs, int64_t count, tn_tensor_list *outputs) {
    if (stub_frame == NULL) return tn_callback_error("an OCaml function cannot run on Tenon's own thread, so it cannot be prefetched");
#ifdef WITH_FRAME_POINTERS
    // Such an OCaml 5 follows the chain of frames when it grows a stack, and Tenon's own frames are not linked. So the
    // chain goes straight from here to the stub meanwhile.
    void *volatile *const link = __builtin_frame_address(0);
    void *const tenons = *link, *const stubs = stub_frame;
    *link = stubs;
    const tn_status status = run_locked(closure, inputs, count, outputs);
    *link = tenons;
    stub_frame = stubs;
    return status;
#else
    return run_locked(closure, inputs, count, outputs);
#endif
}

value ml_tenon_function_new(value arguments) {
    BEGIN;
    struct root *root = hold(arguments);
    tn_function function = NULL;
    const tn_status status = tn_function_new(call_back, root, let_go, &function);
    if (status != TN_OK) let_go(root);
    RUN(false, status);
    CAMLreturn(object_out(&c, function, (releaser)tn_function_release));
}

value ml_tenon_grad(value arguments) {
    BEGIN;
    CAMLlocal2(items, item);
    IN(outputs, handles_in, Field(arguments, 0));
    IN(seeds, maybe_tensors_in, Field(arguments, 1));
    IN(inputs, handles_in, Field(arguments, 2));
    IN(flags, flags_in, Field(arguments, 3));
    if (seeds.length != outputs.length) refuse(&c, TN_ERR_ARGUMENT, "grad: each output needs one seed");
    tn_tensor *grads = room(&c, (size_t)inputs.length * sizeof(tn_tensor));
    // The gradients must outlive the end of the call.
    struct spill *spills = c.spills;
    enter(&c, has_much_in_use(&c.work));
    const tn_status status = tn_grad(outputs.items, seeds.items, outputs.length, inputs.items, inputs.length, flags, grads);
    if (status == TN_OK) c.spills = NULL;
    leave(&c, status);
    items = Val_emptylist;
    for (int64_t i = inputs.length; i-- > 0; items = cons(item, items)) item = maybe_tensor_out(&c, (result){grads[i]});
    c.spills = spills;
    free_spills(&c);
    CAMLreturn(items);
}

value ml_tenon_load_string(value arguments) {
    BEGIN;
    tn_tensor_map map = NULL;
    const size_t bytes = caml_string_length(arguments);
    const void *copy = memcpy(room(&c, bytes), String_val(arguments), bytes);
    RUN(true, tn_load_buffer(copy, bytes, &map));
    CAMLreturn(object_out(&c, map, (releaser)tn_tensor_map_release));
}

value ml_tenon_context_current(value arguments) {
    BEGIN;
    tn_context context = NULL;
    RUN(false, tn_context_current(&context));
    CAMLreturn(object_out(&c, context, (releaser)tn_context_release));
}

value ml_tenon_context_swap(value arguments) {
    BEGIN;
    RUN(false, tn_context_swap(handle_in(&c, arguments)));
    CAMLreturn(Val_unit);
}

value ml_tenon_context_release(value context) {
    finalize(context);
    ((object *)Data_custom_val(context))->handle = NULL;
    return Val_unit;
}

value ml_tenon_check_version(value arguments) {
    BEGIN;
    char message[120];
    snprintf(message, sizeof message, "this program needs version %u of Tenon's ABI, but the library has version %u",
             (unsigned)TN_ABI_VERSION, tn_abi_version());
    if (tn_abi_version() < TN_ABI_VERSION) refuse(&c, TN_ERR_ARGUMENT, message);
    CAMLreturn(Val_unit);
}
