// Ranks that each take a share of every batch end where one process that takes it whole does.

// Small enough that the model needs several buckets.
#define TN_MPI_BUCKET_BYTES 200
#include <tenon_mpi.h>

#include "harness.h"

enum { BATCH = 16 };

static int rank, ranks;

static tn_tensor_map train(bool is_shared) {
    tn_layer layers[3], model;
    tn_tensor_map parameters;
    tn_optimizer optimizer;
    // Only the broadcast can make the ranks start alike.
    OK(tn_manual_seed(is_shared ? (uint64_t)rank : 0));
    OK(tn_layer_linear(5, 12, true, TN_DTYPE(TN_F64), &layers[0]));
    OK(tn_layer_activation("tanh", &layers[1]));
    OK(tn_layer_linear(12, 5, true, TN_DTYPE(TN_F64), &layers[2]));
    OK(tn_layer_sequential(layers, 3, &model));
    OK(tn_layer_parameters(model, &parameters));
    if (is_shared) OK(tn_mpi_broadcast(parameters, 0, MPI_COMM_WORLD));
    OK(tn_optimizer_sgd(parameters, 0.1, 0.9, 0, false, &optimizer));
    OK(tn_manual_seed(99));
    for (int step = 0; step < 20; step++) {
        tn_tensor x, y;
        OK(tn_randn_lo(TN_INTS(BATCH, 5), TN_DTYPE(TN_F64), &x));
        if (is_shared) OK(tn_narrow_tlll(x, 0, rank * BATCH / ranks, BATCH / ranks, &x));
        OK(tn_layer_forward(model, x, &y));
        OK(tn_mse_loss_tt(y, x, &y));
        OK(tn_optimizer_zero_grad(optimizer));
        OK(tn_tensor_backward(y));
        if (is_shared) OK(tn_mpi_average_grads(parameters, MPI_COMM_WORLD));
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
        OK(tn_allclose_ttdd(a, b, 0, 1e-12, &is_close));
        EXPECT(is_close);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    EXPECT(ranks == 2);
    RUN(shared_training_matches_whole_batches);
    return MPI_Finalize();
}
