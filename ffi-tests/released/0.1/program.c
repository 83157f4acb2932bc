// Resumes the run that `program.c FILE save` wrote with release 0.1, and prints the loss two steps later.

#include <stdio.h>
#include <stdlib.h>
#include <tenon.h>

#define CHECK(call) ((call) ? puts(tn_last_error_message()), exit(1) : (void)0)

static tn_layer model;
static tn_optimizer optimizer;

static double step(void) {
    tn_tensor x, y;
    tn_scalar loss;
    CHECK(tn_randn_lo(TN_INTS(8, 3), TN_DTYPE(TN_F64), &x) || tn_layer_forward(model, x, &y));
    CHECK(tn_mse_loss_tt(y, x, &y) || tn_optimizer_zero_grad(optimizer) || tn_tensor_backward(y));
    CHECK(tn_optimizer_step(optimizer) || tn_tensor_item(y, &loss));
    return loss.value.real;
}

int main(int count, char **arguments) {
    tn_layer layers[2];
    tn_tensor_map parameters, state;
    CHECK(tn_scope_begin() || tn_layer_linear(3, 3, true, TN_DTYPE(TN_F64), &layers[0]));
    CHECK(tn_layer_batch_norm(3, 1e-5, 0.1, TN_DTYPE(TN_F64), &layers[1]) || tn_layer_sequential(layers, 2, &model));
    CHECK(tn_layer_parameters(model, &parameters) || tn_optimizer_adam(parameters, 0.1, 0.9, 0.99, 1e-8, 0, &optimizer));
    if (count == 3) {
        step();
        CHECK(tn_tensor_map_new(&state) || tn_layer_save(model, state, "model."));
        CHECK(tn_optimizer_save(optimizer, state, "optimizer.") || tn_generator_save(NULL, state, "generator"));
        CHECK(tn_save(arguments[1], state));
    } else {
        CHECK(tn_load(arguments[1], &state) || tn_layer_load(model, state, "model."));
        CHECK(tn_optimizer_load(optimizer, state, "optimizer.") || tn_generator_load(NULL, state, "generator"));
    }
    step();
    printf("%.6f\n", step());
    return tn_scope_end();
}
