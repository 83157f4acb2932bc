// Tensors and Bigarrays over the same memory.

#include "runtime.h"
// After runtime.h, which configures them.
#include <caml/bigarray.h>
#include <caml/custom.h>
#include <stdlib.h>

value ml_tenon_of_bigarray(value arguments) {
    BEGIN;
    const struct caml_ba_array *array = Caml_ba_array_val(Field(arguments, 1));
    IN(dtype, dtype_in, Field(arguments, 0));
    int64_t sizes[CAML_BA_MAX_NUM_DIMS];
    for (intnat i = 0; i < array->num_dims; i++) sizes[i] = array->dim[i];
    struct root *root = hold(Field(arguments, 1));
    tn_tensor tensor = NULL;
    const tn_status status = tn_tensor_from_blob(array->data, dtype, sizes, NULL, array->num_dims, let_go, root, &tensor);
    if (status != TN_OK) let_go(root);
    RUN(false, status);
    CAMLreturn(tensor_out(&c, (result){tensor}));
}

// Parts of a Bigarray share its proxy and its finalizer, so the proxy can keep the tensor alive for them all.
static void finalize(value v) {
    struct caml_ba_proxy *proxy = Caml_ba_array_val(v)->proxy;
    if (--proxy->refcount == 0) {
        tn_tensor_release(proxy->data);
        caml_stat_free(proxy);
    }
}

// Takes a kind, a shape and a contiguous, writable tensor that has them.
value ml_tenon_to_bigarray(value arguments) {
    BEGIN;
    IN(sizes, ints_in, Field(arguments, 1));
    IN(tensor, handle_in, Field(arguments, 2));
    if (sizes.length > CAML_BA_MAX_NUM_DIMS) refuse(&c, TN_ERR_LIMIT, "a Bigarray has at most 16 dimensions");
    void *data = NULL;
    RUN(false, tn_tensor_data(tensor, &data));
    // OCaml leaves the memory of a mapped file to the finalizer, and counts its parts in the proxy.
    const int flags = Caml_ba_kind_val(Field(arguments, 0)) | CAML_BA_C_LAYOUT | CAML_BA_MAPPED_FILE;
    tn_tensor kept = NULL;
    RUN(false, tn_tensor_retain(tensor, &kept));
    tn_scope_detach(kept);
    struct caml_ba_proxy *proxy = caml_stat_alloc(sizeof *proxy);
    *proxy = (struct caml_ba_proxy){.refcount = 1, .data = kept};
    const value array = caml_ba_alloc(flags, (int)sizes.length, data, (intnat *)sizes.items);
    static struct custom_operations operations;
    if (operations.finalize == NULL) {
        struct custom_operations own = *Custom_ops_val(array);
        own.finalize = finalize;
        operations = own;
    }
    Custom_ops_val(array) = &operations;
    Caml_ba_array_val(array)->proxy = proxy;
    CAMLreturn(array);
}
