// Resumes the run that `program.c FILE save` wrote with release 0.2, and prints the loss an epoch later.

#include <stdio.h>
#include <stdlib.h>
#include <tenon.h>

#define CHECK(call) ((call) ? puts(tn_last_error_message()), exit(1) : (void)0)

static tn_layer inner, model;
static tn_optimizer optimizer;
static tn_loader loader;
static tn_function step;

static tn_status scaled(void *context, const tn_tensor *given, int64_t count, tn_tensor_list *outputs) {
    tn_tensor y;
    (void)context, (void)count;
    CHECK(tn_layer_forward(inner, given[0], &y) || tn_mul_tt(y, given[1], &y));
    return tn_tensor_list_new(&y, 1, outputs);
}

static tn_status descend(void *context, const tn_tensor *batch, int64_t count, tn_tensor_list *outputs) {
    tn_tensor y;
    (void)context, (void)count;
    CHECK(tn_layer_forward(model, batch[0], &y) || tn_mse_loss_tt(y, batch[0], &y));
    CHECK(tn_optimizer_zero_grad(optimizer) || tn_tensor_backward(y) || tn_optimizer_step(optimizer));
    CHECK(tn_detach_t(y, &y));
    return tn_tensor_list_new(&y, 1, outputs);
}

static double train(int64_t epoch) {
    tn_tensor_list list;
    tn_tensor x;
    tn_scalar loss;
    int64_t batches;
    CHECK(tn_loader_start(loader, epoch) || tn_loader_size(loader, &batches));
    do {
        CHECK(tn_loader_next(loader, &list) || tn_tensor_list_get(list, 0, &x) || tn_function_call(step, &x, 1, &list));
    } while (--batches > 0);
    CHECK(tn_tensor_list_get(list, 0, &x) || tn_tensor_item(x, &loss));
    return loss.value.real;
}

int main(int count, char **arguments) {
    tn_tensor gain, samples;
    tn_tensor_map own, parameters, state;
    tn_function forward;
    CHECK(tn_scope_begin() || tn_manual_seed(1) || tn_randn_lo(TN_INTS(12, 3), TN_DTYPE(TN_F64), &samples));
    CHECK(tn_loader_of_tensors(&samples, 1, 4, true, 9, false, &loader) || tn_loader_prefetch(loader, 2));
    CHECK(tn_empty_lo(TN_INTS(1, 3), TN_DTYPE(TN_F64), &gain) || tn_init_xavier_normal(gain, 1, NULL));
    CHECK(tn_tensor_map_new(&own) || tn_tensor_map_set(own, "gain", gain));
    CHECK(tn_layer_linear(3, 3, true, NULL, &inner) || tn_function_new(scaled, NULL, NULL, &forward));
    CHECK(tn_layer_custom("Scaled", forward, own, (const char *[]){"inner"}, 1, &inner, 1, NULL, NULL, &model));
    CHECK(tn_layer_cast(model, TN_F64) || tn_layer_parameters(inner, &parameters));
    CHECK(tn_optimizer_adam(parameters, 0.1, 0.9, 0.99, 1e-8, 0, &optimizer));
    CHECK(tn_optimizer_add_group(optimizer, own, 0.3, 0, &(int64_t){0}));
    CHECK(tn_function_new(descend, NULL, NULL, &step) || tn_compile(step, TN_COMPILE_STRICT, &step));
    if (count == 3) {
        train(0);
        CHECK(tn_optimizer_set_group_rate(optimizer, 1, 0.05) || tn_tensor_map_new(&state));
        CHECK(tn_layer_save(model, state, "model.") || tn_optimizer_save(optimizer, state, "optimizer."));
        CHECK(tn_save(arguments[1], state));
    } else {
        CHECK(tn_load(arguments[1], &state) || tn_layer_load(model, state, "model."));
        CHECK(tn_optimizer_load(optimizer, state, "optimizer."));
    }
    printf("%.6f\n", train(1));
    return tn_scope_end();
}
