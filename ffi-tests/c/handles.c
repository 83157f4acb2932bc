// Handles, scopes, borrowed memory, and the faults that a caller can make.

#include "harness.h"

static void bad_handles_get_a_status(void) {
    tn_tensor x = VECTOR(1, 2), stale = VECTOR(3), y = NULL;
    tn_tensor_map map;
    OK(tn_tensor_map_new(&map));
    OK(tn_tensor_release(stale));
    FAILS(tn_add_tt(x, NULL, &y), TN_ERR_ARGUMENT, "add: other is NULL");
    FAILS(tn_add_tt(x, x, NULL), TN_ERR_ARGUMENT, "result is NULL");
    FAILS(tn_add_tt(x, stale, &y), TN_ERR_HANDLE, "other is a tensor handle that has been released");
    FAILS(tn_tensor_release(stale), TN_ERR_HANDLE, "has been released");
    FAILS(tn_add_tt(x, (tn_tensor)map, &y), TN_ERR_HANDLE, "of the kind tensor map, not tensor");
    FAILS(tn_tensor_release((tn_tensor)map), TN_ERR_HANDLE, "tensor map");
    FAILS(tn_neg_t((tn_tensor)&x, &y), TN_ERR_HANDLE, "is not a handle");
    FAILS(tn_cat_l(TN_TENSORS(x, stale), &y), TN_ERR_HANDLE, "[1]");
    OK(tn_tensor_release(NULL));
    EXPECT(y == NULL);
}

static void released_objects_get_a_status(void) {
    tn_loader loader;
    tn_layer layer;
    int64_t size;
    OK(tn_loader_of_tensors(TN_TENSORS(VECTOR(1, 2)), 1, false, 0, false, &loader));
    OK(tn_layer_flatten(&layer));
    FAILS(tn_layer_cast((tn_layer)loader, TN_F32), TN_ERR_HANDLE, "of the kind loader, not layer");
    OK(tn_loader_release(loader));
    OK(tn_layer_release(layer));
    FAILS(tn_loader_size(loader, &size), TN_ERR_HANDLE, "loader handle that has been released");
    FAILS(tn_layer_move(layer, TN_CPU), TN_ERR_HANDLE, "has been released");
}

static void a_repointed_handle_takes_its_retained_ones_along(void) {
    tn_tensor x = VECTOR(1), other = VECTOR(2), retained;
    bool is_same;
    OK(tn_tensor_retain(x, &retained));
    OK(tn_tensor_is_same(retained, other, &is_same));
    EXPECT(!is_same);
    OK(tn_tensor_repoint(x, other));
    OK(tn_tensor_is_same(retained, other, &is_same));
    EXPECT(is_same);
    HOLDS(retained, 2);
}

static void bad_arguments_name_their_values(void) {
    tn_tensor a, b, y = NULL;
    OK(tn_ones_l(TN_INTS(2, 3), &a));
    OK(tn_ones_l(TN_INTS(4, 5), &b));
    FAILS(tn_matmul_tt(a, b, &y), TN_ERR_SHAPE, "matmul: cannot multiply f32[2,3] by f32[4,5]");
    FAILS(tn_zeros_l(TN_INTS(INT64_C(1) << 45), &y), TN_ERR_MEMORY, "cannot allocate 140737488355328 bytes");
    FAILS(tn_zeros_lo(TN_INTS(1), TN_DTYPE(8), &y), TN_ERR_DTYPE, "no dtype has the number 8");
    FAILS(tn_tensor_to_device(a, TN_CUDA + 999, &y), TN_ERR_DEVICE, "no cuda:999");
    FAILS(tn_gelu_ts(a, "fast", &y), TN_ERR_ARGUMENT, "\"tanh\"");
    FAILS(tn_tensor_copy_to(a, (float[5]){0}, 20), TN_ERR_ARGUMENT, "has 24 bytes, but its buffer has 20");
    EXPECT(y == NULL);
}

static void a_cut_off_file_is_named(void) {
    tn_tensor file;
    tn_tensor_map map, loaded = NULL;
    void *bytes;
    int64_t count;
    OK(tn_tensor_map_new(&map));
    OK(tn_tensor_map_set(map, "weight", VECTOR(1, 2, 3)));
    OK(tn_save_buffer("safetensors", map, &file));
    OK(tn_tensor_data(file, &bytes));
    OK(tn_tensor_numel(file, &count));
    char path[] = "/tmp/tenon-cut-XXXXXX";
    FILE *cut = fdopen(mkstemp(path), "wb");
    EXPECT(cut && fwrite(bytes, (size_t)count - 1, 1, cut) == 1 && fclose(cut) == 0);
    FAILS(tn_load(path, &loaded), TN_ERR_FORMAT, "cut off: its header lists 24 bytes of data, and it has 23");
    EXPECT(strstr(tn_last_error_message(), path) && remove(path) == 0 && loaded == NULL);
    FAILS(tn_load(path, &loaded), TN_ERR_IO, "No such file");
}

static void a_retained_handle_outlives_the_first_and_sees_its_shape(void) {
    tn_tensor x = VECTOR(1, 2), same;
    int64_t rank;
    OK(tn_tensor_retain(x, &same));
    OK(tn_unsqueeze__tl(x, 0));
    OK(tn_tensor_release(x));
    OK(tn_tensor_shape(same, NULL, 0, &rank));
    EXPECT(rank == 2);
    HOLDS(same, 1, 2);
}

static void a_scope_releases_all_but_what_is_kept(void) {
    OK(tn_scope_begin());
    tn_tensor kept = VECTOR(1), lost = VECTOR(2), owned = VECTOR(3);
    OK(tn_scope_keep(kept));
    OK(tn_scope_detach(owned));
    OK(tn_scope_end());
    EXPECT(tn_live_handles() == 2);
    FAILS(tn_tensor_release(lost), TN_ERR_HANDLE, "released");
    OK(tn_tensor_release(owned));
    HOLDS(kept, 1);
}

static void a_swapped_context_has_its_own_scopes_and_modes(void) {
    tn_context other;
    bool is_on;
    OK(tn_context_new(&other));
    OK(tn_set_grad_enabled(false, &is_on));
    OK(tn_trace_push("ours"));
    OK(tn_context_swap(other));
    OK(tn_is_grad_enabled(&is_on));
    EXPECT(is_on);
    FAILS(tn_scope_end(), TN_ERR_ARGUMENT, "no scope is open");
    FAILS(tn_trace_pop(), TN_ERR_ARGUMENT, "no trace context is open");
    OK(tn_context_swap(other));
    OK(tn_trace_pop());
    OK(tn_set_grad_enabled(true, &is_on));
    EXPECT(!is_on);
}

static void count_call(void *calls) { ++*(int *)calls; }

static void borrowed_memory_is_given_back_once(void) {
    double data[] = {1, 2, 3, 4};
    int calls = 0;
    tn_tensor reversed, tail;
    FAILS(tn_tensor_from_blob((char *)data + 1, TN_F64, (int64_t[]){2}, NULL, 1, count_call, &calls, &tail),
          TN_ERR_ARGUMENT, "not aligned");
    OK(tn_tensor_from_blob(data + 3, TN_F64, (int64_t[]){4}, (int64_t[]){-1}, 1, count_call, &calls, &reversed));
    OK(tn_narrow_tlll(reversed, 0, 2, 2, &tail));
    OK(tn_tensor_release(reversed));
    OK(tn_mul__ts(tail, TN_INT(10)));
    EXPECT(calls == 0 && data[0] == 10 && data[1] == 20 && data[2] == 3);
    OK(tn_tensor_release(tail));
    EXPECT(calls == 1);
}

static void a_tensor_can_be_inspected(void) {
    tn_tensor x = VECTOR(1, 2, 3, 4, 5, 6), corner;
    int64_t strides[2], count, length;
    tn_device devices[4];
    tn_scalar value;
    char text[12];
    OK(tn_view_tl(x, TN_INTS(2, 3), &x));
    OK(tn_t_t(x, &x));
    OK(tn_tensor_strides(x, strides, 2, &count));
    EXPECT(count == 2 && strides[0] == 1 && strides[1] == 3);
    OK(tn_select_tll(x, 0, 2, &corner));
    OK(tn_select_tll(corner, 0, 1, &corner));
    OK(tn_tensor_storage_offset(corner, &count));
    OK(tn_tensor_item(corner, &value));
    EXPECT(count == 5 && value.kind == TN_SCALAR_REAL && value.value.real == 6);
    OK(tn_tensor_to_string(corner, text, sizeof text, &length));
    EXPECT(strcmp(text, "tensor(6., ") == 0 && length == sizeof "tensor(6., dtype=f64, shape=[])" - 1);
    OK(tn_tensor_set_names(x, (const char *[]){NULL, "rows"}, 2));
    OK(tn_tensor_dim_name(x, -1, text, sizeof text, &length));
    EXPECT(strcmp(text, "rows") == 0);
    OK(tn_devices(devices, 4, &count));
    EXPECT(count >= 1 && devices[0] == TN_CPU && tn_abi_version() == TN_ABI_VERSION);
}

static void many_tensors_are_copied_out_together_or_not_at_all(void) {
    double first[2] = {0}, second[1] = {0};
    tn_tensor tensors[] = {VECTOR(1, 2), VECTOR(3)};
    FAILS(tn_tensors_copy_to(tensors, (void *[]){first, second}, (size_t[]){16, 4}, 2), TN_ERR_ARGUMENT, "f64[1]");
    EXPECT(first[0] == 0);
    OK(tn_tensors_copy_to(tensors, (void *[]){first, second}, (size_t[]){16, 8}, 2));
    EXPECT(first[1] == 2 && second[0] == 3);
}

int main(void) {
    RUN(bad_handles_get_a_status);
    RUN(released_objects_get_a_status);
    RUN(a_repointed_handle_takes_its_retained_ones_along);
    RUN(bad_arguments_name_their_values);
    RUN(a_cut_off_file_is_named);
    RUN(a_retained_handle_outlives_the_first_and_sees_its_shape);
    RUN(a_scope_releases_all_but_what_is_kept);
    RUN(a_swapped_context_has_its_own_scopes_and_modes);
    RUN(borrowed_memory_is_given_back_once);
    RUN(a_tensor_can_be_inspected);
    RUN(many_tensors_are_copied_out_together_or_not_at_all);
}
