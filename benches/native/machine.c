// Loops that run at the machine's limits.

#include <stddef.h>

#ifdef __AVX512F__
typedef float vector __attribute__((vector_size(64)));
#elif defined(__AVX__)
typedef float vector __attribute__((vector_size(32)));
#else
typedef float vector __attribute__((vector_size(16)));
#endif

enum { CHAINS = 12, STEPS = 5000000 };

// Independent chains of multiply-adds. Gives how many floating-point operations it did.
double multiply_add(float factor, volatile float *sink) {
    vector sums[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++) sums[chain] = (vector){0} + (float)chain;
    for (int step = 0; step < STEPS; step++) {
        for (int chain = 0; chain < CHAINS; chain++) sums[chain] = sums[chain] * factor + factor;
    }
    for (int chain = 1; chain < CHAINS; chain++) sums[0] += sums[chain];
    for (size_t lane = 0; lane < sizeof(vector) / sizeof(float); lane++) *sink = sums[0][lane];
    return 2.0 * sizeof(vector) / sizeof(float) * CHAINS * STEPS;
}

// Reads two thirds of `elements` and writes the last. Gives how many bytes it moved.
double stream(float *elements, size_t count) {
    for (size_t index = 0; index < count / 3; index++) {
        elements[2 * (count / 3) + index] = elements[index] + elements[count / 3 + index];
    }
    return (double)(count * sizeof(float));
}
