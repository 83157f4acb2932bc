// What a host may do around Tenon: threads, forks, small stacks, signals and exits.

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>
#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define VALGRIND_CLO_CHANGE(option)
#endif

#include "harness.h"

enum { THREADS = 8, ROUNDS = 300 };

// Enough work to be shared among the team.
static void multiply_matrices(void) {
    tn_tensor x;
    OK(tn_ones_l(TN_INTS(200, 200), &x));
    OK(tn_matmul_tt(x, x, &x));
    OK(tn_mean_t(x, &x));
    HOLDS(x, 200);
}

static tn_tensor pair[2], weight;
static _Atomic(tn_tensor) contested;

static void *contend(void *number) {
    int side = (int)(intptr_t)number % 2;
    for (int round = 0; round < ROUNDS; round++) {
        tn_tensor y, fresh = VECTOR(1, 2);
        OK(tn_scope_begin());
        OK(tn_copy__tt(pair[side], pair[!side]));
        OK(tn_maximum_out_ttt(pair[side], pair[side], pair[!side]));
        OK(tn_mul_ts(weight, TN_INT(2), &y));
        OK(tn_tensor_backward(y));
        // Another thread may release this at any moment.
        tn_status status = tn_sum_t(atomic_load(&contested), &y);
        EXPECT(status == TN_OK ? has_values(y, TN_REALS(3)) : status == TN_ERR_HANDLE);
        OK(tn_tensor_release(atomic_exchange(&contested, fresh)));
        if (round % 100 == 0) multiply_matrices();
        OK(tn_scope_end());
    }
    return NULL;
}

static void threads_share_write_differentiate_and_release(void) {
    pthread_t threads[THREADS];
    tn_tensor total;
    for (int side = 0; side < 2; side++) OK(tn_ones_l(TN_INTS(50000), &pair[side]));
    weight = variable(VECTOR(1));
    contested = VECTOR(1, 2);
    for (intptr_t index = 0; index < THREADS; index++) {
        EXPECT(pthread_create(&threads[index], NULL, contend, (void *)index) == 0);
    }
    for (int index = 0; index < THREADS; index++) EXPECT(pthread_join(threads[index], NULL) == 0);
    OK(tn_tensor_release(contested));
    OK(tn_tensor_grad(weight, &total));
    HOLDS(total, 2 * THREADS * ROUNDS);
}

static void *run_deep_work(void *length) {
    OK(tn_scope_begin());
    multiply_matrices();
    tn_tensor x = variable(VECTOR(0)), y, grad, image, kernel;
    OK(tn_clone_t(x, &y));
    for (intptr_t link = 0; link < (intptr_t)length; link++) {
        tn_tensor before = y;
        OK(tn_add_tt(before, x, &y));
        OK(tn_tensor_release(before));
    }
    OK(tn_grad(&y, NULL, 1, &x, 1, 0, &grad));
    HOLDS(grad, (double)(intptr_t)length + 1);
    OK(tn_randn_l(TN_INTS(1, 16, 30, 30), &image));
    OK(tn_randn_l(TN_INTS(16, 16, 3, 3), &kernel));
    OK(tn_conv2d_tt(image, kernel, &y));
    OK(tn_fft_rfft2_t(y, &y));
    OK(tn_linalg_svdvals_t(y, &y));
    OK(tn_scope_end());
    return NULL;
}

static intptr_t chain_length = 1000000;

static void a_small_stack_carries_a_graph_of_a_million_nodes(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    EXPECT(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, 256 << 10) == 0);
    EXPECT(pthread_create(&thread, &attributes, run_deep_work, (void *)chain_length) == 0);
    EXPECT(pthread_join(thread, NULL) == 0 && pthread_attr_destroy(&attributes) == 0);
}

// A child has none of its parent's other threads, so what they held looks like a leak. Other errors still count.
static void end_child(void) {
    VALGRIND_CLO_CHANGE("--leak-check=no");
    _Exit(EXIT_SUCCESS);
}

static void a_forked_child_works(void) {
    int status;
    multiply_matrices();
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        multiply_matrices();
        end_child();
    }
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    multiply_matrices();
}

static tn_status negate(void *context, const tn_tensor *inputs, int64_t count, tn_tensor_list *outputs) {
    tn_tensor result;
    (void)context, (void)count;
    const tn_status status = tn_neg_t(inputs[0], &result);
    return status ? status : tn_tensor_list_new(&result, 1, outputs);
}

static tn_function negation(void) {
    tn_function function;
    OK(tn_function_new(negate, NULL, NULL, &function));
    return function;
}

static void expect_next_batch(tn_loader loader, double value) {
    tn_tensor_list batch;
    OK(tn_loader_next(loader, &batch));
    HOLDS(item_of(batch, 0), value);
}

static void a_forked_child_goes_on_with_loaders_plans_and_layers(void) {
    tn_loader loader;
    tn_function compiled;
    tn_layer layer;
    tn_tensor y;
    int status;
    OK(tn_loader_new(negation(), 1000, 1, false, 0, false, &loader));
    OK(tn_loader_prefetch(loader, 500));
    OK(tn_compile(negation(), TN_COMPILE_STRICT, &compiled));
    OK(tn_layer_custom("Negation", compiled, NULL, NULL, 0, NULL, 0, NULL, NULL, &layer));
    OK(tn_layer_forward(layer, VECTOR(1), &y));
    // The loader's thread is at work during the fork.
    expect_next_batch(loader, 0);
    pid_t child = fork();
    alarm(60);
    for (int index = 1; index < 600; index++) expect_next_batch(loader, -index);
    OK(tn_layer_forward(layer, VECTOR(2), &y));
    HOLDS(y, -2);
    OK(tn_loader_release(loader));
    if (child == 0) end_child();
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    alarm(0);
}

static void signals_and_the_floating_point_mode_are_left_alone(void) {
    struct sigaction before[32], after;
    for (int number = 1; number < 32; number++) sigaction(number, NULL, &before[number]);
    multiply_matrices();
    for (int number = 1; number < 32; number++) {
        EXPECT(sigaction(number, NULL, &after) == 0 && after.sa_handler == before[number].sa_handler);
    }
    volatile double tiny = 1e-310;
    EXPECT(fegetround() == FE_TONEAREST && tiny / 2 != 0);
}

int main(int argc, char **argv) {
    if (argc > 1) chain_length = atol(argv[1]);
    OK(tn_set_num_threads(3));
    RUN(signals_and_the_floating_point_mode_are_left_alone);
    RUN(threads_share_write_differentiate_and_release);
    RUN(a_small_stack_carries_a_graph_of_a_million_nodes);
    RUN(a_forked_child_works);
    RUN(a_forked_child_goes_on_with_loaders_plans_and_layers);
    // The process ends with handles alive and the team awake.
    multiply_matrices();
}
