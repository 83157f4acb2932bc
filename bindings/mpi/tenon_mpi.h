// Data-parallel training over MPI. Compile with mpicc; Tenon's library itself does not need MPI.
//
// Every rank builds the same model, calls `tn_mpi_broadcast_layer` once, and calls `tn_mpi_synchronize` between each
// backward pass and the optimizer's step, which trains as PyTorch's DistributedDataParallel does. `tn_mpi_broadcast`
// and `tn_mpi_average_grads` do their parts for any map of tensors. All are collective: a rank that fails must end the
// job with `MPI_Abort`. Tensors on a GPU travel by way of the host, so any MPI will do.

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

// Exchanges the tensors of one dtype that start at `*next`, as one message, and moves `*next` past them.
static inline tn_status tn_mpi_bucket_(tn_tensor_map map, int64_t *next, MPI_Comm comm, int root) {
    tn_tensor tensors[TN_MPI_BUCKET_TENSORS_], flats[TN_MPI_BUCKET_TENSORS_], bucket;
    tn_dtype dtype = TN_ABSENT, own;
    tn_device device;
    int64_t count = 0, size, elements = 0, length;
    int ranks;
    TN_MPI_TRY_(tn_tensor_map_size(map, &size));
    for (; *next < size && count < TN_MPI_BUCKET_TENSORS_ && 4 * elements < TN_MPI_BUCKET_BYTES; ++*next, count++) {
        const char *name;
        TN_MPI_TRY_(tn_tensor_map_name(map, *next, &name));
        TN_MPI_TRY_(tn_tensor_map_get(map, name, &tensors[count]));
        TN_MPI_TRY_(tn_tensor_dtype(tensors[count], &own));
        if (count > 0 && own != dtype) break;
        dtype = own;
        TN_MPI_TRY_(tn_ravel_t(tensors[count], &flats[count]));
        TN_MPI_TRY_(tn_tensor_to_device(flats[count], TN_CPU, &flats[count]));
        TN_MPI_TRY_(tn_tensor_numel(flats[count], &length));
        elements += length;
    }
    TN_MPI_TRY_(tn_cat_l(flats, count, &bucket));
    if (root < 0 && (dtype == TN_F16 || dtype == TN_BF16)) TN_MPI_TRY_(tn_to_ts(bucket, TN_F32, &bucket));
    // Dividing first keeps the sum from overflowing.
    MPI_Comm_size(comm, &ranks);
    if (root < 0) TN_MPI_TRY_(tn_div__ts(bucket, TN_INT(ranks)));
    TN_MPI_TRY_(tn_mpi_exchange_(bucket, comm, root));
    for (int64_t index = 0, start = 0; index < count; index++, start += length) {
        tn_tensor part;
        TN_MPI_TRY_(tn_tensor_numel(tensors[index], &length));
        TN_MPI_TRY_(tn_narrow_tlll(bucket, 0, start, length, &part));
        TN_MPI_TRY_(tn_tensor_device(tensors[index], &device));
        TN_MPI_TRY_(tn_tensor_to_device(part, device, &part));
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

// Adds to `grads` the gradients of `count` parameters from `first` on, leaving out those that no rank has trained.
static inline tn_status tn_mpi_find_grads_(tn_tensor_map map, int64_t first, int count, MPI_Comm comm,
                                           tn_tensor_map grads) {
    const char *names[TN_MPI_BUCKET_TENSORS_];
    tn_tensor parameters[TN_MPI_BUCKET_TENSORS_], own[TN_MPI_BUCKET_TENSORS_];
    bool is_trained[TN_MPI_BUCKET_TENSORS_];
    int is_used[TN_MPI_BUCKET_TENSORS_];
    for (int index = 0; index < count; index++) {
        own[index] = NULL;
        TN_MPI_TRY_(tn_tensor_map_name(map, first + index, &names[index]));
        TN_MPI_TRY_(tn_tensor_map_get(map, names[index], &parameters[index]));
        TN_MPI_TRY_(tn_tensor_requires_grad(parameters[index], &is_trained[index]));
        if (is_trained[index]) TN_MPI_TRY_(tn_tensor_grad(parameters[index], &own[index]));
        is_used[index] = own[index] != NULL;
    }
    if (MPI_Allreduce(MPI_IN_PLACE, is_used, count, MPI_INT, MPI_LOR, comm) != MPI_SUCCESS) {
        return tn_callback_error("an MPI call failed");
    }
    for (int index = 0; index < count; index++) {
        if (!is_used[index]) continue;
        if (!is_trained[index]) return tn_callback_error("a parameter is frozen on this rank and trained on another");
        if (!own[index]) {
            TN_MPI_TRY_(tn_zeros_like_t(parameters[index], &own[index]));
            TN_MPI_TRY_(tn_tensor_set_grad(parameters[index], own[index]));
        }
        TN_MPI_TRY_(tn_tensor_map_set(grads, names[index], own[index]));
    }
    return TN_OK;
}

static inline tn_status tn_mpi_average_in_scope_(tn_tensor_map parameters, MPI_Comm comm) {
    tn_tensor_map grads;
    int64_t size;
    TN_MPI_TRY_(tn_tensor_map_size(parameters, &size));
    TN_MPI_TRY_(tn_tensor_map_new(&grads));
    for (int64_t first = 0; first < size; first += TN_MPI_BUCKET_TENSORS_) {
        int count = (int)(size - first < TN_MPI_BUCKET_TENSORS_ ? size - first : TN_MPI_BUCKET_TENSORS_);
        TN_MPI_TRY_(tn_mpi_find_grads_(parameters, first, count, comm, grads));
    }
    return tn_mpi_all_buckets_(grads, comm, -1);
}

/// Overwrites every rank's tensors with those of `root`.
static inline tn_status tn_mpi_broadcast(tn_tensor_map parameters, int root, MPI_Comm comm) {
    return root < 0 ? tn_callback_error("the root rank is negative") : tn_mpi_all_buckets_(parameters, comm, root);
}

/// Replaces each parameter's gradient with its mean over the ranks, to which a rank that did not use it adds zero.
/// A parameter that is frozen, or that no rank used, is left as it is, so the optimizer passes over it.
static inline tn_status tn_mpi_average_grads(tn_tensor_map parameters, MPI_Comm comm) {
    TN_MPI_TRY_(tn_scope_begin());
    tn_status status = tn_mpi_average_in_scope_(parameters, comm);
    tn_scope_end();
    return status;
}

static inline tn_status tn_mpi_broadcast_buffers_(tn_layer model, int root, MPI_Comm comm) {
    tn_tensor_map buffers;
    TN_MPI_TRY_(tn_layer_buffers(model, &buffers));
    tn_status status = tn_mpi_broadcast(buffers, root, comm);
    tn_tensor_map_release(buffers);
    return status;
}

/// Overwrites every rank's parameters and running statistics with those of `root`.
static inline tn_status tn_mpi_broadcast_layer(tn_layer model, int root, MPI_Comm comm) {
    tn_tensor_map parameters;
    TN_MPI_TRY_(tn_layer_parameters(model, &parameters));
    tn_status status = tn_mpi_broadcast(parameters, root, comm);
    tn_tensor_map_release(parameters);
    return status == TN_OK ? tn_mpi_broadcast_buffers_(model, root, comm) : status;
}

/// Averages the gradients of the model's parameters, and gives every rank the running statistics of rank 0.
static inline tn_status tn_mpi_synchronize(tn_layer model, MPI_Comm comm) {
    tn_tensor_map parameters;
    TN_MPI_TRY_(tn_layer_parameters(model, &parameters));
    tn_status status = tn_mpi_average_grads(parameters, comm);
    tn_tensor_map_release(parameters);
    return status == TN_OK ? tn_mpi_broadcast_buffers_(model, 0, comm) : status;
}

/// Gives each rank its own part of each epoch. All must have made their loaders with one seed.
static inline tn_status tn_mpi_shard(tn_loader loader, MPI_Comm comm) {
    int rank, ranks;
    if (MPI_Comm_rank(comm, &rank) != MPI_SUCCESS || MPI_Comm_size(comm, &ranks) != MPI_SUCCESS) {
        return tn_callback_error("an MPI call failed");
    }
    return tn_loader_shard(loader, rank, ranks);
}

#endif  // TENON_MPI_H
