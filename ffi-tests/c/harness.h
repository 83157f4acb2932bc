// What the C tests are written with. Each test runs in a scope, and must leave no handle and no byte behind.

#ifndef HARNESS_H
#define HARNESS_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon.h>

static inline void expect_at(bool holds, const char *file, int line, const char *text) {
    if (!holds) {
        fprintf(stderr, "%s:%d: %s\n    last message: %s\n", file, line, text, tn_last_error_message());
        _Exit(EXIT_FAILURE);
    }
}

#define EXPECT(...) expect_at((__VA_ARGS__), __FILE__, __LINE__, #__VA_ARGS__)
#define OK(call) expect_at((call) == TN_OK, __FILE__, __LINE__, #call)
#define FAILS(call, status, words) \
    expect_at((call) == (status) && strstr(tn_last_error_message(), words), __FILE__, __LINE__, #call " fails: " words)

static inline tn_tensor vector_of(const double *values, int64_t count) {
    tn_tensor tensor;
    OK(tn_tensor_from_data(values, TN_F64, &count, 1, &tensor));
    return tensor;
}

static inline bool has_values(tn_tensor tensor, const double *expected, int64_t count) {
    double found[64];
    tn_tensor wide;
    OK(tn_to_ts(tensor, TN_F64, &wide));
    OK(tn_tensor_copy_to(wide, found, (size_t)count * sizeof *found));
    OK(tn_tensor_release(wide));
    for (int64_t index = 0; index < count; index++) {
        if (!(fabs(found[index] - expected[index]) <= 1e-9)) return false;
    }
    return true;
}

#define VECTOR(...) vector_of(TN_REALS(__VA_ARGS__))
#define HOLDS(tensor, ...) EXPECT(has_values(tensor, TN_REALS(__VA_ARGS__)))

static inline tn_tensor variable(tn_tensor tensor) {
    OK(tn_tensor_set_requires_grad(tensor, true));
    return tensor;
}

static inline tn_tensor item_of(tn_tensor_list list, int64_t index) {
    tn_tensor tensor;
    OK(tn_tensor_list_get(list, index, &tensor));
    return tensor;
}

#define RUN(test)                                                                        \
    do {                                                                                 \
        OK(tn_scope_begin());                                                            \
        test();                                                                          \
        OK(tn_scope_end());                                                              \
        expect_at(tn_live_handles() == 0, __FILE__, __LINE__, #test " leaves no handle"); \
        expect_at(tn_live_bytes() == 0, __FILE__, __LINE__, #test " leaves no storage"); \
    } while (0)

#endif
