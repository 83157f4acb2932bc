// A shape.

#ifndef TENON_CPP_SIZES_HPP
#define TENON_CPP_SIZES_HPP

#include <optional>
#include <vector>

#include "error.hpp"

namespace tenon {

/// The sizes of a tensor's dimensions, as a vector that can be printed.
struct Sizes : std::vector<int64_t> {
    Sizes() = default;
    Sizes(std::initializer_list<int64_t> sizes) : vector(sizes) {}
    Sizes(const std::vector<int64_t> &sizes) : vector(sizes) {}

    [[nodiscard]] std::vector<int64_t> vec() const { return *this; }

    /// `count` sizes from `first` on, or all that follow.
    [[nodiscard]] Sizes slice(size_t first, std::optional<size_t> count = {}) const {
        if (first > size() || count.value_or(0) > size() - first) throw IndexError("slice: there are too few sizes");
        return vector(data() + first, data() + first + count.value_or(size() - first));
    }
};

}  // namespace tenon

#endif  // TENON_CPP_SIZES_HPP
