// Moving elements between tensors and C++.

#ifndef TENON_CPP_DATA_HPP
#define TENON_CPP_DATA_HPP

#include <ostream>

#include "objects.hpp"

namespace tenon {

/// A tensor of the shape `sizes` with a copy of row-major `elements`.
template <typename T> Tensor from_data(const T *elements, List<int64_t> sizes) {
    tn_tensor result = nullptr;
    detail::check(tn_tensor_from_data(elements, detail::c(dtype_of<T>()), sizes.data(), sizes.size(), &result));
    return Tensor::adopt(result);
}

/// A tensor over row-major `elements`, which must outlive it and all its views.
template <typename T> Tensor from_blob(T *elements, List<int64_t> sizes) {
    tn_tensor result = nullptr;
    const tn_dtype dtype = detail::c(dtype_of<T>());
    detail::check(tn_tensor_from_blob(elements, dtype, sizes.data(), nullptr, sizes.size(), nullptr, nullptr, &result));
    return Tensor::adopt(result);
}

/// A vector with a copy of `elements`, whose type gives the dtype: `tensor({1.0f, 2.0f})`.
template <typename T> Tensor tensor(std::initializer_list<T> elements) { return from_data(elements.begin(), elements.size()); }
template <typename T> Tensor tensor(const std::vector<T> &elements) { return from_data(elements.data(), elements.size()); }

/// What `load` gives for a file with these bytes.
inline TensorMap load_buffer(const void *data, size_t bytes) {
    tn_tensor_map result = nullptr;
    detail::check(tn_load_buffer(data, bytes, &result));
    return TensorMap::adopt(result);
}

template <typename T> std::vector<T> Tensor::to_vector() const {
    // `std::vector<bool>` has no array of its elements.
    std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>> elements(static_cast<size_t>(numel()));
    detail::check(tn_tensor_copy_to(to(dtype_of<T>()).handle(), elements.data(), elements.size() * sizeof(T)));
    if constexpr (std::is_same_v<T, bool>) {
        return {elements.begin(), elements.end()};
    } else {
        return elements;
    }
}

template <typename T> T *Tensor::data() const {
    if (dtype() != dtype_of<std::remove_const_t<T>>()) throw DTypeError("data: the elements are of another type");
    if (!std::is_const_v<T> && !is_writable()) throw ArgumentError("data: the tensor is read-only, so ask for const");
    void *address = nullptr;
    detail::check(tn_tensor_data(handle(), &address));
    return static_cast<T *>(address);
}

inline std::ostream &operator<<(std::ostream &stream, const Tensor &tensor) {
    return stream << (tensor.defined() ? tensor.to_string() : "an undefined tensor");
}

}  // namespace tenon

#endif  // TENON_CPP_DATA_HPP
