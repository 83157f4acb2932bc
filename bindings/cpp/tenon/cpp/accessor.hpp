// Elements by their indices, at the speed of an array.

#ifndef TENON_CPP_ACCESSOR_HPP
#define TENON_CPP_ACCESSOR_HPP

#include <array>
#include <cstddef>
#include <cstdint>

namespace tenon {

/// `N` dimensions of `T`s. As in an array, no index is checked.
template <typename T, size_t N> class Accessor {
    static_assert(N > 0, "a tensor of rank 0 has an `item`");

public:
    Accessor(T *data, const int64_t *sizes, const int64_t *strides) : data_(data) {
        for (size_t dim = 0; dim < N; dim++) {
            sizes_[dim] = sizes[dim];
            strides_[dim] = strides[dim];
        }
    }

    [[nodiscard]] T *data() const { return data_; }
    [[nodiscard]] int64_t size(size_t dim) const { return sizes_.at(dim); }
    [[nodiscard]] int64_t stride(size_t dim) const { return strides_.at(dim); }

    decltype(auto) operator[](int64_t index) const {
        T *first = data_ + index * strides_[0];
        if constexpr (N == 1) {
            return *first;
        } else {
            return Accessor<T, N - 1>(first, &sizes_[1], &strides_[1]);
        }
    }

private:
    T *data_;
    std::array<int64_t, N> sizes_{};
    std::array<int64_t, N> strides_{};
};

}  // namespace tenon

#endif  // TENON_CPP_ACCESSOR_HPP
