// How the examples deal with a failure: they show Tenon's message and stop.

#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <tenon.h>

static inline void check(tn_status status) {
    if (status != TN_OK) {
        fprintf(stderr, "%s\n", tn_last_error_message());
        exit(EXIT_FAILURE);
    }
}

// The value of a tensor with one element.
static inline double number(tn_tensor tensor) {
    double value;
    tn_tensor wide;
    check(tn_to_ts(tensor, TN_F64, &wide));
    check(tn_tensor_copy_to(wide, &value, sizeof value));
    check(tn_tensor_release(wide));
    return value;
}

#endif
