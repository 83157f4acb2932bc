// Data-parallel training over MPI. Compile with mpicc; Tenon's library itself does not need MPI.
//
// Every rank builds the same model, calls `tn_mpi_broadcast` once, and calls `tn_mpi_average_grads` between each
// backward pass and the optimizer's step. Both are collective: a rank that fails must end the job with `MPI_Abort`.

#ifndef TENON_MPI_H
#define TENON_MPI_H

#include <mpi.h>
#include <tenon.h>

#ifndef TN_MPI_BUCKET_BYTES
// Small tensors travel together, in messages of about this size.
#define TN_MPI_BUCKET_BYTES (25 << 20)
#endif

#define TN_MPI_BUCKET_TENSORS_ 256
#define TN_MPI_TRY_(call)                       \
    do {                                        \
        tn_status status_ = (call);             \
        if (status_ != TN_OK) return status_;   \
    } while (0)

// Sends a flat tensor from `root` to all, or sums it over all if `root` is negative.
static inline tn_status tn_mpi_exchange_(tn_tensor flat, MPI_Comm comm, int root) {
    const int64_t most = 1 << 30;
    tn_tensor bytes;
    tn_dtype dtype;
    int64_t size;
    void *data;
    TN_MPI_TRY_(tn_tensor_dtype(flat, &dtype));
    TN_MPI_TRY_(tn_view_ts(flat, TN_U8, &bytes));
    TN_MPI_TRY_(tn_tensor_numel(bytes, &size));
    TN_MPI_TRY_(tn_tensor_data(bytes, &data));
    bool is_double = dtype == TN_F64 || dtype == TN_C128;
    for (int64_t done = 0; done < size; done += most) {
        int count = (int)(size - done < most ? size - done : most);
        char *part = (char *)data + done;
        int outcome = root >= 0 ? MPI_Bcast(part, count, MPI_BYTE, root, comm)
                                : MPI_Allreduce(MPI_IN_PLACE, part, count / (is_double ? 8 : 4),
                                                is_double ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM, comm);
        if (outcome != MPI_SUCCESS) return tn_callback_error("an MPI call failed");
    }
    return TN_OK;
}

// The gradient of a parameter, which gets one of zeros if this rank did not use it.
static inline tn_status tn_mpi_grad_(tn_tensor parameter, tn_tensor *grad) {
    TN_MPI_TRY_(tn_tensor_grad(parameter, grad));
    if (*grad) return TN_OK;
    TN_MPI_TRY_(tn_zeros_like_t(parameter, grad));
    return tn_tensor_set_grad(parameter, *grad);
}

// Exchanges the tensors of one dtype that start at `*next`, as one message, and moves `*next` past them.
static inline tn_status tn_mpi_bucket_(tn_tensor_map map, int64_t *next, MPI_Comm comm, int root) {
    tn_tensor tensors[TN_MPI_BUCKET_TENSORS_], flats[TN_MPI_BUCKET_TENSORS_], bucket;
    tn_dtype dtype = TN_ABSENT, own;
    int64_t count = 0, size, elements = 0, length;
    int ranks;
    TN_MPI_TRY_(tn_tensor_map_size(map, &size));
    for (; *next < size && count < TN_MPI_BUCKET_TENSORS_ && 4 * elements < TN_MPI_BUCKET_BYTES; ++*next, count++) {
        const char *name;
        TN_MPI_TRY_(tn_tensor_map_name(map, *next, &name));
        TN_MPI_TRY_(tn_tensor_map_get(map, name, &tensors[count]));
        if (root < 0) TN_MPI_TRY_(tn_mpi_grad_(tensors[count], &tensors[count]));
        TN_MPI_TRY_(tn_tensor_dtype(tensors[count], &own));
        if (count > 0 && own != dtype) break;
        dtype = own;
        TN_MPI_TRY_(tn_ravel_t(tensors[count], &flats[count]));
        TN_MPI_TRY_(tn_tensor_numel(flats[count], &length));
        elements += length;
    }
    TN_MPI_TRY_(tn_cat_l(flats, count, &bucket));
    if (root < 0 && (dtype == TN_F16 || dtype == TN_BF16)) TN_MPI_TRY_(tn_to_ts(bucket, TN_F32, &bucket));
    TN_MPI_TRY_(tn_mpi_exchange_(bucket, comm, root));
    MPI_Comm_size(comm, &ranks);
    if (root < 0) TN_MPI_TRY_(tn_div__ts(bucket, TN_INT(ranks)));
    for (int64_t index = 0, start = 0; index < count; index++, start += length) {
        tn_tensor part;
        TN_MPI_TRY_(tn_tensor_numel(tensors[index], &length));
        TN_MPI_TRY_(tn_narrow_tlll(bucket, 0, start, length, &part));
        TN_MPI_TRY_(tn_view_as_tt(part, tensors[index], &part));
        TN_MPI_TRY_(tn_copy__tt(tensors[index], part));
    }
    return TN_OK;
}

static inline tn_status tn_mpi_all_buckets_(tn_tensor_map map, MPI_Comm comm, int root) {
    int64_t size, next = 0;
    bool was_recording;
    TN_MPI_TRY_(tn_tensor_map_size(map, &size));
    tn_status status = tn_set_grad_enabled(false, &was_recording);
    while (status == TN_OK && next < size && (status = tn_scope_begin()) == TN_OK) {
        status = tn_mpi_bucket_(map, &next, comm, root);
        tn_scope_end();
    }
    tn_set_grad_enabled(was_recording, &was_recording);
    return status;
}

/// Overwrites every rank's tensors with those of `root`.
static inline tn_status tn_mpi_broadcast(tn_tensor_map parameters, int root, MPI_Comm comm) {
    return root < 0 ? tn_callback_error("the root rank is negative") : tn_mpi_all_buckets_(parameters, comm, root);
}

/// Replaces each parameter's gradient with its mean over the ranks.
static inline tn_status tn_mpi_average_grads(tn_tensor_map parameters, MPI_Comm comm) {
    return tn_mpi_all_buckets_(parameters, comm, -1);
}

#endif  // TENON_MPI_H
