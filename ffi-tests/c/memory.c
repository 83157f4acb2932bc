// Running out of memory, at each large allocation in turn. This program stands in for the C library's allocators.

#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"

enum { LARGE = 64 << 10, SIDE = 192, LENGTH = SIDE * SIDE };

// How many more large allocations succeed.
static atomic_long allowance = INT64_MAX;
static bool is_refused(size_t bytes) { return bytes >= LARGE && atomic_fetch_sub(&allowance, 1) <= 0; }

// For code that only looks for room beforehand: the bytes that an attempt has freed, which it can have again.
static bool counts_freed;
static size_t freed;

static bool heap_refuses(size_t bytes) {
    if (!is_refused(bytes)) return false;
    if (bytes > freed) return true;
    freed -= bytes;
    return false;
}

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names for its own allocators.
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), __libc_free(void *);
// NOLINTEND(bugprone-reserved-identifier)

void *malloc(size_t bytes) { return heap_refuses(bytes) ? NULL : __libc_malloc(bytes); }
void *calloc(size_t count, size_t each) { return heap_refuses(count * each) ? NULL : __libc_calloc(count, each); }
void *realloc(void *old, size_t bytes) { return heap_refuses(bytes) ? NULL : __libc_realloc(old, bytes); }

void free(void *block) {
    if (counts_freed && malloc_usable_size(block) >= LARGE) freed += malloc_usable_size(block);
    __libc_free(block);
}

int posix_memalign(void **result, size_t alignment, size_t bytes) {
    *result = heap_refuses(bytes) ? NULL : __libc_memalign(alignment, bytes);
    return *result ? 0 : ENOMEM;
}

void *mmap(void *address, size_t bytes, int access, int flags, int file, off_t offset) {
    return is_refused(bytes) ? MAP_FAILED : (void *)syscall(SYS_mmap, address, bytes, access, flags, file, offset);
}

static tn_tensor matrix, vector, images, kernels, indices, mask, weight, target;

static double checksum(void) {
    double total = 0;
    tn_tensor grad, sum;
    tn_scalar value;
    OK(tn_scope_begin());
    OK(tn_tensor_grad(weight, &grad));
    const tn_tensor watched[] = {matrix, vector, images, target, grad ? grad : matrix};
    for (size_t index = 0; index < sizeof watched / sizeof *watched; index++) {
        OK(tn_sum_t(watched[index], &sum));
        OK(tn_tensor_item(sum, &value));
        total += value.value.real;
    }
    OK(tn_scope_end());
    return total;
}

// Ends an attempt that was allowed `allowed` allocations, and tells whether it succeeded.
static bool concludes(tn_status status, long allowed, double before, int64_t bytes, const char *call) {
    allowance = INT64_MAX;
    OK(tn_scope_end());
    expect_at(status == TN_OK ? allowed > 0 : status == TN_ERR_MEMORY, __FILE__, (int)allowed, call);
    expect_at(status == TN_OK || (checksum() == before && tn_live_bytes() == bytes), __FILE__, (int)allowed, call);
    if (status == TN_OK) printf("%3ld refusals: %s\n", allowed, call);
    return status == TN_OK;
}

#define SURVIVES(call)                                                  \
    for (long allowed = 0;; allowed++) {                                \
        double before = checksum();                                     \
        int64_t bytes = tn_live_bytes();                                \
        OK(tn_empty_cache());                                           \
        OK(tn_scope_begin());                                           \
        allowance = allowed;                                            \
        freed = 0;                                                      \
        if (concludes((call), allowed, before, bytes, #call)) break;    \
    }

static void make_operands(void) {
    OK(tn_randn_l(TN_INTS(SIDE, SIDE), &matrix));
    OK(tn_randn_l(TN_INTS(LENGTH + 5), &vector));
    OK(tn_randn_l(TN_INTS(2, 32, 40, 40), &images));
    OK(tn_randn_l(TN_INTS(32, 32, 3, 3), &kernels));
    OK(tn_randint_ll(SIDE, TN_INTS(SIDE, SIDE), &indices));
    OK(tn_gt_ts(matrix, TN_REAL(-1), &mask));
    OK(tn_zeros_l(TN_INTS(SIDE, SIDE), &target));
    OK(tn_clone_t(kernels, &weight));
    variable(weight);
}

static void arrays(void) {
    tn_tensor a, b, c, transposed;
    make_operands();
    OK(tn_t_t(target, &transposed));
    SURVIVES(tn_add_tt(matrix, indices, &a));
    SURVIVES(tn_add__tt(target, transposed));
    SURVIVES(tn_matmul_out_ttt(target, matrix, matrix));
    SURVIVES(tn_cat_l(TN_TENSORS(matrix, indices), &a));
    SURVIVES(tn_cumsum_tl(matrix, 0, &a));
    SURVIVES(tn_sort_t(vector, &a, &b));
    SURVIVES(tn_topk_tl(vector, 20000, &a, &b));
    SURVIVES(tn_quantile_td(vector, 0.3, &a));
    SURVIVES(tn_gather_tlt(matrix, 0, indices, &a));
    SURVIVES(tn_scatter_add_tltt(matrix, 0, indices, matrix, &a));
    SURVIVES(tn_masked_select_tt(matrix, mask, &a));
    SURVIVES(tn_nonzero_t(mask, &a));
    SURVIVES(tn_randperm_l(LENGTH, &a));
    SURVIVES(tn_einsum_sl("ij,jk,kl->li", TN_TENSORS(matrix, matrix, matrix), &a));
    SURVIVES(tn_unique_consecutive_t(vector, &a, &b, &c));
}

static void linear_algebra_and_transforms(void) {
    tn_tensor a, b, c, d;
    make_operands();
    // What faer takes once in a thread is only looked for beforehand: see docs/c.md.
    OK(tn_set_num_threads(1));
    OK(tn_linalg_inv_t(matrix, &a));
    SURVIVES(tn_linalg_solve_tt(matrix, matrix, &a));
    SURVIVES(tn_linalg_qr_t(matrix, &a, &b));
    SURVIVES(tn_linalg_eigh_t(matrix, &a, &b));
    SURVIVES(tn_linalg_eig_t(matrix, &a, &b));
    SURVIVES(tn_linalg_svd_t(matrix, &a, &b, &c));
    SURVIVES(tn_linalg_lstsq_tt(matrix, matrix, &a, &b, &c, &d));
    SURVIVES(tn_init_orthogonal(target, 1, NULL));
    // So are the tables of rustfft, which give way at each refusal and are made again.
    counts_freed = true;
    SURVIVES(tn_fft_fft_t(vector, &a));
    SURVIVES(tn_fft_rfft_t(vector, &a));
    SURVIVES(tn_fft_fft2_t(matrix, &a));
    counts_freed = false;
    OK(tn_set_num_threads(2));
}

static tn_status forward_and_backward(void) {
    tn_tensor y;
    tn_status status = tn_conv2d_tt(images, weight, &y);
    if (!status) status = tn_layer_norm_tl(y, TN_INTS(38), &y);
    if (!status) status = tn_scaled_dot_product_attention_ttt(y, y, y, &y);
    if (!status) status = tn_logsumexp_tl(y, TN_INTS(0, 1, 2, 3), &y);
    return status ? status : tn_tensor_backward(y);
}

static void networks_and_their_gradients(void) {
    tn_tensor a;
    make_operands();
    SURVIVES(tn_conv2d_tt(images, kernels, &a));
    SURVIVES(tn_conv_transpose2d_tt(images, kernels, &a));
    SURVIVES(tn_max_pool2d_tl(images, TN_INTS(2), &a));
    SURVIVES(tn_upsample_bilinear2d_tlb(images, TN_INTS(90, 90), false, &a));
    SURVIVES(tn_scaled_dot_product_attention_ttt(images, images, images, &a));
    SURVIVES(forward_and_backward());
}

static tn_status first_batch(tn_loader loader) {
    tn_tensor_list batch;
    const tn_status status = tn_loader_start(loader, 0);
    return status ? status : tn_loader_next(loader, &batch);
}

static void training_aids(void) {
    tn_layer layer;
    tn_loader loader;
    tn_tensor_map parameters, more;
    tn_optimizer optimizer;
    make_operands();
    SURVIVES(tn_init_truncated_normal(target, 0, 1, -2, 2, NULL));
    OK(tn_loader_of_tensors(&vector, 1, LENGTH, true, 0, false, &loader));
    SURVIVES(first_batch(loader));

    OK(tn_layer_lstm_cell(SIDE, SIDE, true, NULL, &layer));
    SURVIVES(tn_layer_cast(layer, TN_F64));
    OK(tn_layer_parameters(layer, &parameters));
    OK(tn_tensor_map_new(&more));
    OK(tn_tensor_map_set(more, "kernels", weight));
    OK(tn_optimizer_adam(more, 0.1, 0.9, 0.99, 1e-8, 0, &optimizer));
    SURVIVES(tn_optimizer_add_group(optimizer, parameters, 0.1, 0, &(int64_t){0}));
}

static void the_hosts_limit_holds_until_it_is_lifted(void) {
    tn_tensor first, second;
    OK(tn_set_memory_limit(6 << 20));
    OK(tn_ones_l(TN_INTS(1 << 20), &first));
    FAILS(tn_neg_t(first, &second), TN_ERR_MEMORY, "the limit is 6291456");
    OK(tn_neg__t(first));
    tn_loader loader;
    OK(tn_loader_of_tensors(&first, 1, 1 << 18, false, 0, false, &loader));
    FAILS(first_batch(loader), TN_ERR_MEMORY, "the limit is 6291456");
    OK(tn_set_memory_limit(0));
    OK(tn_neg_t(first, &second));
}

// Pages that are never written cost nothing.
static void more_than_four_billion_elements_are_indexed(void) {
    const int64_t rows = 65537, columns = 65536;
    uint8_t *bytes = mmap(NULL, rows * columns, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    tn_tensor huge, row, found;
    EXPECT(bytes != MAP_FAILED);
    OK(tn_tensor_from_blob(bytes, TN_U8, (int64_t[]){rows, columns}, NULL, 2, NULL, NULL, &huge));
    OK(tn_select_tll(huge, 0, -1, &row));
    OK(tn_narrow_tlll(row, 0, 7, 1, &row));
    OK(tn_add__ts(row, TN_INT(9)));
    EXPECT(bytes[(1LL << 32) + 7] == 9 && bytes[7] == 0);
    OK(tn_argmax_t(huge, &found));
    HOLDS(found, (1LL << 32) + 7);
    OK(tn_take_tt(huge, found, &found));
    HOLDS(found, 9);
}

int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
    RUN(arrays);
    RUN(linear_algebra_and_transforms);
    RUN(networks_and_their_gradients);
    RUN(training_aids);
    RUN(the_hosts_limit_holds_until_it_is_lifted);
    RUN(more_than_four_billion_elements_are_indexed);
}
