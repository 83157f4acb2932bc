// Backward passes, modes, hooks, custom functions, checkpoints and the derivatives of functions.

#include "harness.h"

static tn_tensor sum_of_cubes(tn_tensor x) {
    OK(tn_pow_ts(x, TN_INT(3), &x));
    OK(tn_sum_t(x, &x));
    return x;
}

static tn_tensor grad_of(tn_tensor leaf) {
    OK(tn_tensor_grad(leaf, &leaf));
    return leaf;
}

static tn_function function_of(tn_callback body, void *context) {
    tn_function function;
    OK(tn_function_new(body, context, NULL, &function));
    return function;
}

static void gradients_collect_until_they_are_cleared(void) {
    tn_tensor x = variable(VECTOR(1, 2)), y = variable(VECTOR(0, 0)), sum;
    EXPECT(grad_of(x) == NULL);
    OK(tn_tensor_backward(sum_of_cubes(x)));
    OK(tn_tensor_backward(sum_of_cubes(x)));
    HOLDS(grad_of(x), 6, 24);
    FAILS(tn_tensor_set_grad(x, VECTOR(1)), TN_ERR_SHAPE, "f64[1] cannot be the gradient of f64[2]");
    OK(tn_tensor_set_grad(x, NULL));

    // Both leaves get the seed, but neither may keep it as its own.
    tn_tensor seed = VECTOR(1, 10);
    OK(tn_add_tt(x, y, &sum));
    OK(tn_backward(&sum, 1, &seed, 1, 0));
    OK(tn_tensor_backward(sum_of_cubes(x)));
    HOLDS(grad_of(x), 4, 22);
    HOLDS(grad_of(y), 1, 10);
    HOLDS(seed, 1, 10);
}

static void a_recorded_gradient_differentiates_again_and_does_not_leak(void) {
    tn_tensor x = variable(VECTOR(1, 2)), loss = sum_of_cubes(x), slope, curvature;
    OK(tn_backward(&loss, 1, TN_EMPTY_LIST, TN_CREATE_GRAPH));
    OK(tn_sum_t(grad_of(x), &slope));
    OK(tn_grad(&slope, NULL, 1, &x, 1, 0, &curvature));
    HOLDS(curvature, 6, 12);
}

static void a_write_to_a_view_reaches_the_gradient(void) {
    tn_tensor x = variable(VECTOR(1, 2, 3)), y, tail, grad;
    OK(tn_clone_t(x, &y));
    OK(tn_narrow_tlll(y, 0, 1, 2, &tail));
    OK(tn_mul__ts(tail, TN_INT(2)));
    y = sum_of_cubes(y);
    OK(tn_grad(&y, NULL, 1, &x, 1, 0, &grad));
    HOLDS(grad, 3, 96, 216);
    FAILS(tn_mul__ts(x, TN_INT(2)), TN_ERR_AUTOGRAD, "is a leaf that requires a gradient");
}

static void a_spoiled_graph_names_its_operator(void) {
    tn_tensor x = variable(VECTOR(1)), y, loss;
    OK(tn_exp_t(x, &y));
    OK(tn_backward(&y, 1, TN_EMPTY_LIST, TN_RETAIN_GRAPH));
    OK(tn_tensor_backward(y));
    FAILS(tn_tensor_backward(y), TN_ERR_AUTOGRAD, "exp: an earlier backward pass freed this graph");
    OK(tn_tensor_set_grad(x, NULL));
    OK(tn_tanh_t(x, &y));
    OK(tn_add_tt(y, x, &loss));
    OK(tn_zero__t(y));
    FAILS(tn_tensor_backward(loss), TN_ERR_AUTOGRAD, "tanh: the f64[1] that its gradient needs has been overwritten");
    EXPECT(grad_of(x) == NULL);
}

static void modes_nest(void) {
    tn_tensor x = variable(VECTOR(1)), y;
    bool outer, inner, is_recorded;
    OK(tn_set_inference_mode(true, &outer));
    OK(tn_set_grad_enabled(true, &inner));
    OK(tn_neg_t(x, &y));
    OK(tn_tensor_requires_grad(y, &is_recorded));
    EXPECT(!is_recorded);
    OK(tn_set_inference_mode(outer, &outer));
    OK(tn_neg_t(x, &y));
    OK(tn_tensor_requires_grad(y, &is_recorded));
    EXPECT(is_recorded && outer);
}

static tn_status doubled(void *context, const tn_tensor *inputs, int64_t count, tn_tensor_list *result) {
    (void)context, (void)count;
    tn_tensor y;
    return tn_mul_ts(inputs[0], TN_INT(2), &y) || tn_tensor_list_new(&y, 1, result);
}

static void a_hook_changes_a_gradient_until_it_is_removed(void) {
    tn_tensor x = variable(VECTOR(1, 2));
    int64_t id;
    OK(tn_tensor_add_hook(x, function_of(doubled, NULL), &id));
    OK(tn_tensor_backward(sum_of_cubes(x)));
    HOLDS(grad_of(x), 6, 24);
    OK(tn_tensor_remove_hook(x, id));
    OK(tn_tensor_backward(sum_of_cubes(x)));
    HOLDS(grad_of(x), 9, 36);
    FAILS(tn_tensor_remove_hook(x, id), TN_ERR_ARGUMENT, "has no hook");
}

static tn_status cubes(void *context, const tn_tensor *inputs, int64_t count, tn_tensor_list *result) {
    (void)context, (void)count;
    return tn_tensor_list_new(TN_TENSORS(sum_of_cubes(inputs[0])), result);
}

// The gradient of `cubes`, if `*factor` is 3.
static tn_status cubes_backward(void *factor, const tn_tensor *given, int64_t count, tn_tensor_list *result) {
    if (count != 2) return tn_callback_error("the input was not saved");
    tn_tensor y;
    return tn_square_t(given[1], &y) || tn_mul_ts(y, TN_REAL(*(double *)factor), &y) || tn_mul_tt(y, given[0], &y) ||
           tn_tensor_list_new(&y, 1, result);
}

static tn_status custom_cubes(void *factor, const tn_tensor *inputs, int64_t count, tn_tensor_list *result) {
    return tn_custom(function_of(cubes, NULL), function_of(cubes_backward, factor), true, false, inputs, count, result);
}

static void a_custom_gradient_is_used_and_can_be_checked(void) {
    double right = 3, wrong = 2;
    tn_tensor x = variable(VECTOR(1, 2));
    tn_tensor_list blocks;
    OK(tn_gradcheck(function_of(custom_cubes, &right), &x, 1, 1e-6, 1e-5, 1e-3));
    FAILS(tn_gradcheck(function_of(custom_cubes, &wrong), &x, 1, 1e-6, 1e-5, 1e-3), TN_ERR_NUMERIC,
          "number 0 of input 0 is 2, but finite differences give");
    OK(tn_hessian(function_of(custom_cubes, &right), &x, 1, 0, &blocks));
    HOLDS(item_of(blocks, 0), 6, 0, 0, 12);
}

static void count_call(void *calls) { ++*(int *)calls; }

static tn_status recurse(void *function, const tn_tensor *inputs, int64_t count, tn_tensor_list *result) {
    return tn_checkpoint(*(tn_function *)function, inputs, count, result);
}

static void a_failing_callback_is_a_status_and_its_context_goes_once(void) {
    tn_tensor x = variable(VECTOR(1, 2));
    tn_tensor_list outputs;
    tn_function backward, endless = function_of(recurse, &endless);
    int calls = 0;
    FAILS(tn_checkpoint(endless, &x, 1, &outputs), TN_ERR_CALLBACK, "over the limit of 32 nested callbacks");
    OK(tn_scope_begin());
    OK(tn_function_new(cubes_backward, &calls, count_call, &backward));
    OK(tn_custom(function_of(cubes, NULL), backward, false, false, &x, 1, &outputs));
    OK(tn_function_release(backward));
    FAILS(tn_tensor_backward(item_of(outputs, 0)), TN_ERR_CALLBACK, "the input was not saved");
    EXPECT(calls == 0);
    OK(tn_scope_end());
    EXPECT(calls == 1);
}

static void functions_have_every_kind_of_derivative(void) {
    tn_tensor x = VECTOR(1, 2), direction = VECTOR(1, 10);
    tn_function f = function_of(cubes, NULL), g = function_of(doubled, NULL);
    tn_tensor_list outputs, derivatives;
    OK(tn_vjp(f, &x, 1, TN_EMPTY_LIST, 0, &outputs, &derivatives));
    HOLDS(item_of(outputs, 0), 9);
    HOLDS(item_of(derivatives, 0), 3, 12);
    OK(tn_jvp(f, &x, 1, &direction, 1, 0, &outputs, &derivatives));
    HOLDS(item_of(derivatives, 0), 123);
    OK(tn_hvp(f, &x, 1, &direction, 1, 0, &outputs, &derivatives));
    HOLDS(item_of(derivatives, 0), 6, 120);
    OK(tn_jacobian(g, TN_TENSORS(x, direction), 0, &derivatives));
    HOLDS(item_of(derivatives, 0), 2, 0, 0, 2);
    HOLDS(item_of(derivatives, 1), 0, 0, 0, 0);
    FAILS(tn_hessian(g, &x, 1, 0, &derivatives), TN_ERR_SHAPE, "must give one number");
}

// Ten layers that each keep tensors for their gradient, draw random numbers, and use a captured weight.
static tn_status deep(void *weight, const tn_tensor *inputs, int64_t count, tn_tensor_list *result) {
    tn_tensor y = inputs[count - 1];
    for (int layer = 0; layer < 10; layer++) {
        if (tn_mul_tt(y, weight, &y) || tn_tanh_t(y, &y) || tn_dropout_tdb(y, 0.1, true, &y)) return TN_ERR_CALLBACK;
    }
    return tn_sum_t(y, &y) || tn_tensor_list_new(&y, 1, result);
}

static void a_checkpoint_keeps_less_and_gives_the_same(void) {
    tn_tensor x, weight = variable(VECTOR(1.5)), grads[2];
    tn_tensor_list outputs;
    int64_t kept[2];
    bool is_same;
    OK(tn_rand_lo(TN_INTS(1000), TN_DTYPE(TN_F64), &x));
    for (int is_checkpoint = 0; is_checkpoint < 2; is_checkpoint++) {
        int64_t before = tn_live_bytes();
        OK(tn_manual_seed(5));
        OK(tn_scope_begin());
        OK(is_checkpoint ? tn_checkpoint(function_of(deep, weight), &x, 1, &outputs) : deep(weight, &x, 1, &outputs));
        OK(tn_scope_keep(outputs));
        OK(tn_scope_end());
        kept[is_checkpoint] = tn_live_bytes() - before;
        OK(tn_grad((tn_tensor[]){item_of(outputs, 0)}, NULL, 1, &weight, 1, 0, &grads[is_checkpoint]));
        EXPECT(tn_live_bytes() - before < 100);
    }
    OK(tn_equal_tt(grads[0], grads[1], &is_same));
    EXPECT(is_same && kept[0] > 160000 && kept[1] < 100);
}

int main(void) {
    RUN(gradients_collect_until_they_are_cleared);
    RUN(a_recorded_gradient_differentiates_again_and_does_not_leak);
    RUN(a_write_to_a_view_reaches_the_gradient);
    RUN(a_spoiled_graph_names_its_operator);
    RUN(modes_nest);
    RUN(a_hook_changes_a_gradient_until_it_is_removed);
    RUN(a_custom_gradient_is_used_and_can_be_checked);
    RUN(a_failing_callback_is_a_status_and_its_context_goes_once);
    RUN(functions_have_every_kind_of_derivative);
    RUN(a_checkpoint_keeps_less_and_gives_the_same);
}
