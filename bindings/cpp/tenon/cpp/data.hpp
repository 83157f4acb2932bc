// Moving elements between tensors and C++.

#ifndef TENON_CPP_DATA_HPP
#define TENON_CPP_DATA_HPP

#include <functional>

#include "objects.hpp"

namespace tenon {

/// A tensor of the shape `sizes` with a copy of row-major `elements`.
template <typename T> Tensor from_data(const T *elements, List<int64_t> sizes) {
    tn_tensor result = nullptr;
    detail::check(tn_tensor_from_data(elements, detail::c(dtype_of<T>()), sizes.data(), sizes.size(), &result));
    return Tensor::adopt(result);
}

/// What frees the memory of `from_blob`. It is called once, on any thread, when the last view goes, and must not throw.
using Deleter = std::function<void(void *)>;

namespace detail {

/// Without `strides` the elements are row-major. If this fails, `deleter` is not called.
inline Tensor borrowed(void *data, DType dtype, List<int64_t> sizes, MaybeList<int64_t> strides,
                       const Deleter &deleter) {
    const bool has_strides = strides.size() != TN_ABSENT;
    if (has_strides && strides.size() != sizes.size()) throw ArgumentError("from_blob: each size needs one stride");
    using Ending = std::pair<Deleter, void *>;
    auto ending = std::make_unique<Ending>(deleter, data);
    const auto end = [](void *context) noexcept {
        const std::unique_ptr<Ending> own(static_cast<Ending *>(context));
        if (own->first) own->first(own->second);
    };
    tn_tensor result = nullptr;
    const int64_t *steps = has_strides ? strides.data() : nullptr;
    check(tn_tensor_from_blob(data, c(dtype), sizes.data(), steps, sizes.size(), end, ending.get(), &result));
    std::ignore = ending.release();
    return Tensor::adopt(result);
}

template <typename T> void append(const T &element, size_t /*depth*/, Sizes & /*sizes*/, std::vector<T> &elements) {
    elements.push_back(element);
}

template <typename T, typename Row>
void append(std::initializer_list<Row> rows, size_t depth, Sizes &sizes, std::vector<T> &elements) {
    if (depth == sizes.size()) sizes.push_back(static_cast<int64_t>(rows.size()));
    if (sizes[depth] != static_cast<int64_t>(rows.size())) throw ShapeError("tensor: the rows differ in length");
    for (const Row &row : rows) append(row, depth + 1, sizes, elements);
}

template <typename T, typename Row> Tensor nested(std::initializer_list<Row> rows) {
    Sizes sizes;
    std::vector<T> elements;
    append(rows, 0, sizes, elements);
    if constexpr (std::is_same_v<T, bool>) {
        return from_data(std::vector<uint8_t>(elements.begin(), elements.end()).data(), sizes).to(DType::Bool);
    } else {
        return from_data(elements.data(), sizes);
    }
}

}  // namespace detail

/// A tensor over row-major `elements`. Without a `deleter` they must outlive it and all its views.
template <typename T> Tensor from_blob(T *elements, List<int64_t> sizes, const Deleter &deleter) {
    return detail::borrowed(elements, dtype_of<T>(), sizes, std::nullopt, deleter);
}
template <typename T> Tensor from_blob(T *elements, List<int64_t> sizes) {
    return from_blob(elements, sizes, Deleter());
}

/// The same with `strides`, which count elements.
template <typename T>
Tensor from_blob(T *elements, List<int64_t> sizes, List<int64_t> strides, const Deleter &deleter = {}) {
    return detail::borrowed(elements, dtype_of<T>(), sizes, MaybeList<int64_t>(strides.data(), strides.size()),
                            deleter);
}

/// A vector with a copy of `elements`, whose type gives the dtype: `tensor({1.0f, 2.0f})`.
template <typename T> Tensor tensor(std::initializer_list<T> elements) {
    return from_data(elements.begin(), elements.size());
}
template <typename T> Tensor tensor(const std::vector<T> &elements) {
    return from_data(elements.data(), elements.size());
}

/// A tensor of up to four dimensions: `tensor({{1, 2}, {3, 4}})`.
template <typename T> Tensor tensor(std::initializer_list<std::initializer_list<T>> rows) {
    return detail::nested<T>(rows);
}
template <typename T> Tensor tensor(std::initializer_list<std::initializer_list<std::initializer_list<T>>> rows) {
    return detail::nested<T>(rows);
}
template <typename T>
Tensor tensor(std::initializer_list<std::initializer_list<std::initializer_list<std::initializer_list<T>>>> rows) {
    return detail::nested<T>(rows);
}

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

template <typename T> T *Tensor::data_ptr() const {
    if constexpr (std::is_void_v<T>) {
        void *address = nullptr;
        detail::check(tn_tensor_data(handle(), &address));
        return address;
    } else {
        return data<T>();
    }
}

template <typename T, size_t N> Accessor<T, N> Tensor::accessor() const {
    if (rank() != N) throw ShapeError("accessor: the rank is " + std::to_string(rank()) + ", not " + std::to_string(N));
    if (device() != Device::Cpu) throw DeviceError("accessor: the tensor is not on the CPU");
    return {data<T>(), shape().data(), strides().data()};
}

}  // namespace tenon

#endif  // TENON_CPP_DATA_HPP
