//
// Arguments written in place: `tn_add_ts(x, TN_REAL(2.5), &y)`, `tn_zeros_lo(TN_INTS(2, 3), TN_DTYPE(TN_I32), &z)`.
// Each is valid for the call that it is written in. The list macros stand for a pointer and a length.

#ifndef TENON_LITERALS_H
#define TENON_LITERALS_H

#include "types.h"

#ifdef __cplusplus

#include <initializer_list>

#define TN_ARRAY_(type, ...) std::initializer_list<type>{__VA_ARGS__}.begin()
#define TN_COUNT_(type, ...) static_cast<int64_t>(sizeof tn_count_<type>({__VA_ARGS__}))
template <typename T, size_t N> char (&tn_count_(const T (&)[N]))[N];

#else

#define TN_ARRAY_(type, ...) ((const type[]){__VA_ARGS__})
#define TN_COUNT_(type, ...) ((int64_t)(sizeof TN_ARRAY_(type, __VA_ARGS__) / sizeof(type)))

#endif

static inline tn_scalar tn_scalar_of_integer_(int32_t kind, uint64_t bits) {
    tn_scalar scalar = {kind, 0, {0}};
    scalar.value.natural = bits;
    return scalar;
}

static inline tn_scalar tn_scalar_of_parts_(int32_t kind, double real, double imaginary) {
    tn_scalar scalar = {kind, 0, {0}};
    scalar.value.parts[0] = real;
    scalar.value.parts[1] = imaginary;
    return scalar;
}

/// A `const tn_scalar *`.
#define TN_TRUTH(value) TN_ARRAY_(tn_scalar, tn_scalar_of_integer_(TN_SCALAR_BOOL, (value) ? 1 : 0))
#define TN_INT(value) TN_ARRAY_(tn_scalar, tn_scalar_of_integer_(TN_SCALAR_INT, (uint64_t)(int64_t)(value)))
#define TN_UINT(value) TN_ARRAY_(tn_scalar, tn_scalar_of_integer_(TN_SCALAR_UINT, (uint64_t)(value)))
#define TN_REAL(value) TN_ARRAY_(tn_scalar, tn_scalar_of_parts_(TN_SCALAR_REAL, (value), 0))
#define TN_COMPLEX(real, imaginary) TN_ARRAY_(tn_scalar, tn_scalar_of_parts_(TN_SCALAR_COMPLEX, (real), (imaginary)))

/// A `const tn_options *` that only chooses the dtype.
#define TN_DTYPE(dtype) TN_ARRAY_(tn_options, {(dtype), TN_CPU, 0, 1})

/// An optional number that is present.
#define TN_SOME_INT(value) TN_ARRAY_(int64_t, (value))
#define TN_SOME_REAL(value) TN_ARRAY_(double, (value))

/// A list: two arguments.
#define TN_INTS(...) TN_ARRAY_(int64_t, __VA_ARGS__), TN_COUNT_(int64_t, __VA_ARGS__)
#define TN_REALS(...) TN_ARRAY_(double, __VA_ARGS__), TN_COUNT_(double, __VA_ARGS__)
#define TN_TENSORS(...) TN_ARRAY_(tn_tensor, __VA_ARGS__), TN_COUNT_(tn_tensor, __VA_ARGS__)
#define TN_EMPTY_LIST NULL, 0
#define TN_NO_LIST NULL, TN_ABSENT

#endif  // TENON_LITERALS_H
