// Tensors from C++'s values, and the state of the process.

#ifndef TENON_TORCH_CREATE_HPP
#define TENON_TORCH_CREATE_HPP

#include "tensor.hpp"

namespace torch {

namespace detail {

/// What `tensor` takes: a number, a vector, or braces in any depth.
class Nested {
public:
    template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0> Nested(T value) : type_(usual_type<T>()) {
        add(value);
    }
    template <typename T>
    Nested(const std::vector<T> &values) : sizes_{static_cast<int64_t>(values.size())}, type_(usual_type<T>()) {
        for (const T value : values) add(value);
    }
    Nested(std::initializer_list<Nested> rows) : sizes_{static_cast<int64_t>(rows.size())} {
        if (rows.size() == 0) return;
        const Nested &first = *rows.begin();
        sizes_.insert(sizes_.end(), first.sizes_.begin(), first.sizes_.end());
        type_ = first.type_;
        for (const Nested &row : rows) {
            TORCH_CHECK(row.sizes_ == first.sizes_, "tensor: a row of the shape ", row.sizes_, " follows one of ",
                        first.sizes_);
            TORCH_CHECK(row.type_ == type_, "tensor: an element of the type ", row.type_, " follows one of ", type_);
            reals_.insert(reals_.end(), row.reals_.begin(), row.reals_.end());
            integers_.insert(integers_.end(), row.integers_.begin(), row.integers_.end());
        }
    }

    [[nodiscard]] Tensor tensor(const TensorOptions &options) const {
        const Tensor exact =
            type_ == kFloat ? tenon::from_data(reals_.data(), sizes_) : tenon::from_data(integers_.data(), sizes_);
        return exact.to(options.has_dtype() ? options : options.dtype(type_))
            .set_requires_grad(options.requires_grad());
    }

private:
    template <typename T> static constexpr ScalarType usual_type() {
        if (std::is_floating_point_v<T>) return kFloat;
        return std::is_same_v<T, int> ? kLong : static_cast<ScalarType>(tenon::dtype_of<T>());
    }

    template <typename T> void add(T value) {
        if constexpr (std::is_floating_point_v<T>) {
            reals_.push_back(value);
        } else {
            integers_.push_back(static_cast<int64_t>(value));
        }
    }

    IntArrayRef sizes_;
    ScalarType type_ = kFloat;
    std::vector<double> reals_;
    std::vector<int64_t> integers_;
};

inline Tensor borrowed(void *data, List<int64_t> sizes, tenon::MaybeList<int64_t> strides,
                       const tenon::Deleter &deleter, const TensorOptions &options) {
    TORCH_CHECK(options.device().is_cpu(), "from_blob: the memory must be the host's");
    const auto dtype = static_cast<tenon::DType>(options.dtype().toScalarType());
    return tenon::detail::borrowed(data, dtype, sizes, strides, deleter).requires_grad_(options.requires_grad());
}

}  // namespace detail

/// Unless `options` say otherwise, floats give f32, and an `int` gives i64.
inline Tensor tensor(const detail::Nested &elements, const TensorOptions &options = {}) {
    return elements.tensor(options);
}

/// A tensor over `data`, whose elements are f32 unless `options` say otherwise.
inline Tensor from_blob(void *data, List<int64_t> sizes, const TensorOptions &options = {}) {
    return detail::borrowed(data, sizes, nullopt, {}, options);
}
inline Tensor from_blob(void *data, List<int64_t> sizes, const tenon::Deleter &deleter,
                        const TensorOptions &options = {}) {
    return detail::borrowed(data, sizes, nullopt, deleter, options);
}
inline Tensor from_blob(void *data, List<int64_t> sizes, const IntArrayRef &strides,
                        const TensorOptions &options = {}) {
    return detail::borrowed(data, sizes, strides, {}, options);
}
inline Tensor from_blob(void *data, List<int64_t> sizes, const IntArrayRef &strides, const tenon::Deleter &deleter,
                        const TensorOptions &options = {}) {
    return detail::borrowed(data, sizes, strides, deleter, options);
}

using tenon::manual_seed;
using tenon::set_num_threads;
inline int get_num_threads() { return static_cast<int>(tenon::num_threads()); }

namespace cuda {
inline int device_count() { return static_cast<int>(tenon::devices().size()) - 1; }
inline bool is_available() { return device_count() > 0; }
inline void synchronize(int index = -1) { tenon::synchronize(Device(kCUDA, index).native()); }
}  // namespace cuda

}  // namespace torch

#endif  // TENON_TORCH_CREATE_HPP
