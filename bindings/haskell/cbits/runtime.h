// What the generated stubs are written with.

#ifndef TENON_HASKELL_RUNTIME_H
#define TENON_HASKELL_RUNTIME_H

#include <tenon.h>

typedef union {
    void *pointer;
    int64_t integer;
    double real;
} word;

// Calls `symbol` with the arguments at `a`, and has it write its results to `r`.
#define STUB(symbol) tn_status hs_##symbol(__attribute__((unused)) const word *a, __attribute__((unused)) word *r)

// Keeps scopes from releasing the handles at `results`, which are the collector's.
tn_status tenon_hs_owned(tn_status status, const word *results, int count);
#define owned tenon_hs_owned

#endif  // TENON_HASKELL_RUNTIME_H
