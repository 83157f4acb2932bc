// C++'s operators, between tensors and numbers.

#ifndef TENON_TORCH_ARITHMETIC_HPP
#define TENON_TORCH_ARITHMETIC_HPP

#include "tensor.hpp"

namespace torch {

#define TENON_BINARY(symbol, function)                                                                \
    inline Tensor operator symbol(const Tensor &a, const Tensor &b) { return torch::function(a, b); } \
    inline Tensor operator symbol(const Tensor &a, Scalar b) { return torch::function(a, b); }        \
    inline Tensor operator symbol(Scalar a, const Tensor &b) { return torch::function(Tensor::from_scalar(a), b); }

#define TENON_UPDATING(symbol, function)                                                                   \
    TENON_BINARY(symbol, function)                                                                         \
    inline const Tensor &operator symbol##=(const Tensor &a, const Tensor &b) { return a.function##_(b); } \
    inline const Tensor &operator symbol##=(const Tensor &a, Scalar b) { return a.function##_(b); }

TENON_UPDATING(+, add)
TENON_UPDATING(-, sub)
TENON_UPDATING(*, mul)
TENON_UPDATING(/, div)
TENON_UPDATING(%, remainder)
TENON_UPDATING(&, bitwise_and)
TENON_UPDATING(|, bitwise_or)
TENON_UPDATING(^, bitwise_xor)
TENON_BINARY(==, eq)
TENON_BINARY(!=, ne)
TENON_BINARY(<, lt)
TENON_BINARY(<=, le)
TENON_BINARY(>, gt)
TENON_BINARY(>=, ge)

#undef TENON_UPDATING
#undef TENON_BINARY

inline Tensor operator-(const Tensor &a) { return a.neg(); }
inline Tensor operator~(const Tensor &a) { return a.bitwise_not(); }

}  // namespace torch

#endif  // TENON_TORCH_ARITHMETIC_HPP
