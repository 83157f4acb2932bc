// Ranks that each take a share of every batch end where one process that takes it whole does.
// With an argument, the shared model is on a GPU.

// Small enough that the model needs several buckets.
#define TN_MPI_BUCKET_BYTES 200
#include <tenon_mpi.h>

#include "harness.h"

enum { BATCH = 16 };

static int rank, ranks;
static tn_device shared_device = TN_CPU;

static tn_tensor_map train(bool is_shared) {
    tn_layer layers[3], model;
    tn_tensor_map parameters;
    tn_optimizer optimizer;
    const tn_options options = {.dtype = TN_F64, .has_dtype = true, .device = is_shared ? shared_device : TN_CPU};
    // Only the broadcast can make the ranks start alike.
    OK(tn_manual_seed(is_shared ? (uint64_t)rank : 0));
    OK(tn_layer_linear(5, 12, true, &options, &layers[0]));
    OK(tn_layer_activation("tanh", &layers[1]));
    OK(tn_layer_linear(12, 5, true, &options, &layers[2]));
    OK(tn_layer_sequential(layers, 3, &model));
    OK(tn_layer_parameters(model, &parameters));
    if (is_shared) OK(tn_mpi_broadcast_layer(model, 0, MPI_COMM_WORLD));
    OK(tn_optimizer_sgd(parameters, 0.1, 0.9, 0, false, &optimizer));
    OK(tn_manual_seed(99));
    for (int step = 0; step < 20; step++) {
        tn_tensor x, y;
        OK(tn_randn_lo(TN_INTS(BATCH, 5), &options, &x));
        if (is_shared) OK(tn_narrow_tlll(x, 0, rank * BATCH / ranks, BATCH / ranks, &x));
        OK(tn_layer_forward(model, x, &y));
        OK(tn_mse_loss_tt(y, x, &y));
        OK(tn_optimizer_zero_grad(optimizer));
        OK(tn_tensor_backward(y));
        if (is_shared) OK(tn_mpi_synchronize(model, MPI_COMM_WORLD));
        OK(tn_optimizer_step(optimizer));
    }
    return parameters;
}

static void shared_training_matches_whole_batches(void) {
    tn_tensor_map alone = train(false), together = train(true);
    for (int index = 0; index < 4; index++) {
        const char *name;
        tn_tensor a, b;
        bool is_close;
        OK(tn_tensor_map_name(alone, index, &name));
        OK(tn_tensor_map_get(alone, name, &a));
        OK(tn_tensor_map_get(together, name, &b));
        OK(tn_tensor_to_device(b, TN_CPU, &b));
        OK(tn_allclose_ttdd(a, b, 0, 1e-12, &is_close));
        EXPECT(is_close);
    }
}

static tn_tensor named(tn_tensor_map map, const char *name) {
    tn_tensor tensor;
    OK(tn_tensor_map_get(map, name, &tensor));
    return tensor;
}

static tn_tensor grad_of(tn_tensor parameter) {
    tn_tensor grad;
    OK(tn_tensor_grad(parameter, &grad));
    return grad;
}

static void only_parameters_that_a_rank_trained_get_a_gradient(void) {
    tn_tensor_map parameters;
    tn_optimizer optimizer;
    OK(tn_tensor_map_new(&parameters));
    // More than are asked about in one message.
    for (int index = 0; index < 300; index++) {
        char name[32];
        snprintf(name, sizeof name, "unused %d", index);
        OK(tn_tensor_map_set(parameters, name, variable(VECTOR(1))));
    }
    tn_tensor frozen = variable(VECTOR(1)), one_sided = variable(VECTOR(1)), huge = variable(VECTOR(1));
    OK(tn_tensor_map_set(parameters, "frozen", frozen));
    OK(tn_tensor_map_set(parameters, "one-sided", one_sided));
    OK(tn_tensor_map_set(parameters, "huge", huge));
    OK(tn_optimizer_sgd(parameters, 0.1, 0, 0.1, false, &optimizer));
    OK(tn_tensor_set_requires_grad(frozen, false));
    if (rank == 1) OK(tn_tensor_set_grad(one_sided, VECTOR(6)));
    OK(tn_tensor_set_grad(huge, VECTOR(1.5e308)));
    OK(tn_mpi_average_grads(parameters, MPI_COMM_WORLD));
    HOLDS(grad_of(one_sided), 3);
    HOLDS(grad_of(huge), 1.5e308);
    EXPECT(!grad_of(frozen) && !grad_of(named(parameters, "unused 299")));
    OK(tn_optimizer_step(optimizer));
    HOLDS(frozen, 1);
    HOLDS(named(parameters, "unused 0"), 1);
    HOLDS(one_sided, 1 - 0.1 * (3 + 0.1));
}

static void running_statistics_follow_the_root(void) {
    tn_layer norm;
    tn_tensor_map buffers;
    tn_tensor x, y;
    OK(tn_layer_batch_norm(1, 1e-5, 0.5, TN_DTYPE(TN_F64), &norm));
    OK(tn_layer_buffers(norm, &buffers));
    OK(tn_unsqueeze_tl(rank == 0 ? VECTOR(1, 3) : VECTOR(10, 30), 1, &x));
    if (rank == 1) OK(tn_layer_forward(norm, x, &y));
    OK(tn_mpi_broadcast_layer(norm, 1, MPI_COMM_WORLD));
    HOLDS(named(buffers, "running_mean"), 10);
    HOLDS(named(buffers, "num_batches_tracked"), 1);
    OK(tn_layer_forward(norm, x, &y));
    OK(tn_sum_t(y, &y));
    OK(tn_tensor_backward(y));
    OK(tn_mpi_synchronize(norm, MPI_COMM_WORLD));
    HOLDS(named(buffers, "running_mean"), 6);
}

static void ranks_share_out_each_epoch(void) {
    tn_loader loader;
    tn_tensor_list batch;
    tn_tensor sum;
    tn_scalar own;
    double total;
    OK(tn_loader_of_tensors(TN_TENSORS(VECTOR(1, 2, 4, 8, 16, 32)), 3, true, 7, false, &loader));
    OK(tn_mpi_shard(loader, MPI_COMM_WORLD));
    OK(tn_loader_next(loader, &batch));
    OK(tn_sum_t(item_of(batch, 0), &sum));
    OK(tn_tensor_item(sum, &own));
    MPI_Allreduce(&own.value.real, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    EXPECT(total == 63);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    EXPECT(ranks == 2);
    if (argc > 1) shared_device = TN_CUDA;
    RUN(shared_training_matches_whole_batches);
    RUN(only_parameters_that_a_rank_trained_get_a_gradient);
    RUN(running_statistics_follow_the_root);
    RUN(ranks_share_out_each_epoch);
    return MPI_Finalize();
}
