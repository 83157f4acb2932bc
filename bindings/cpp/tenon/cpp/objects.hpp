// The classes behind handles, and through them every generated function.

#ifndef TENON_CPP_OBJECTS_HPP
#define TENON_CPP_OBJECTS_HPP

#include <memory>
#include <tuple>
#include <utility>

#include "accessor.hpp"
#include "arguments.hpp"
#include "port.hpp"
#include "sizes.hpp"

namespace tenon {

/// A value that refers to an object. A copy refers to the same one, which goes with its last reference.
template <typename Self, typename C, tn_status (*Retain)(C, C *), tn_status (*Release)(C)> class Handle {
public:
    using CHandle = C;

    Handle() = default;
    Handle(const Handle &other) {
        if (other.handle_ != nullptr) {
            detail::check(Retain(other.handle_, &handle_));
            tn_scope_detach(handle_);
        }
    }
    Handle(Handle &&other) noexcept : handle_(other.release()) {}
    Handle &operator=(Handle other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Handle() {
        if (handle_ != nullptr) Release(handle_);
    }

    /// Takes over a handle from C. No scope will release it.
    static Self adopt(C handle) noexcept {
        tn_scope_detach(handle);
        return Self(Adopted{handle});
    }

    /// The handle, lent to C.
    [[nodiscard]] C handle() const noexcept { return handle_; }
    /// The handle, given to C.
    [[nodiscard]] C release() noexcept { return std::exchange(handle_, nullptr); }
    /// False after default construction or a move.
    [[nodiscard]] bool defined() const noexcept { return handle_ != nullptr; }

    /// @private
    struct Adopted {
        C handle;
    };
    explicit Handle(Adopted adopted) noexcept : handle_(adopted.handle) {}

private:
    C handle_ = nullptr;
};

class Function;
class Index;
class Tensor;

namespace detail {
class Subscript;
}

/// Tensors by name, in the order in which they were added.
class TensorMap : public Handle<TensorMap, tn_tensor_map, tn_tensor_map_retain, tn_tensor_map_release> {
public:
    using Handle::Handle;
#include "generated/tensor_map.inc"
};

/// A stream of random numbers.
class Generator : public Handle<Generator, tn_generator, tn_generator_retain, tn_generator_release> {
public:
    using Handle::Handle;
#include "generated/generator.inc"
};

/// An n-dimensional array. As with a pointer, `const` is about the reference and not about the elements.
class Tensor : public Handle<Tensor, tn_tensor, tn_tensor_retain, tn_tensor_release> {
public:
    using Handle::Handle;
    Tensor() = default;
    Tensor(const Tensor &) = default;
    Tensor(Tensor &&) = default;

    /// A variable comes to refer to the other tensor.
    Tensor &operator=(Tensor other) & noexcept {
        Handle::operator=(std::move(other));
        return *this;
    }
    /// A temporary has its elements written: `x[0] = y`, `x[x > 8] = 0`, `x.diagonal() = 1`.
    const Tensor &operator=(const Tensor &value) &&;
    const Tensor &operator=(Scalar value) &&;

    [[nodiscard]] int64_t rank() const { return static_cast<int64_t>(shape().size()); }
    [[nodiscard]] int64_t dim() const { return rank(); }
    [[nodiscard]] Sizes sizes() const { return shape(); }
    [[nodiscard]] int64_t stride(int64_t dim) const;
    /// Its dtype and its device.
    [[nodiscard]] Options options() const { return Options(dtype()).device(device()); }

    const Tensor &requires_grad_(bool requires_grad = true) const {
        set_requires_grad(requires_grad);
        return *this;
    }
    /// A backward pass from this tensor, whose elements are weighted by `seed`.
    void backward(const Tensor &seed, Graph graph = Graph::Free) const;
    /// It tells `sort(-1, true)` from the overload that starts with `stable`.
    template <typename Bool, detail::IfBool<Bool> = 0> std::tuple<Tensor, Tensor> sort(int64_t dim, Bool descending) const {
        return sort(dim, Flag(descending));
    }

    /// The value of a tensor with one element.
    template <typename T> [[nodiscard]] T item() const { return item().template to<T>(); }
    /// The elements in row-major order, converted to `T`.
    template <typename T> [[nodiscard]] std::vector<T> to_vector() const;
    /// The address of the first element, which must be a `T`. It is valid while any view of the storage lives.
    template <typename T> [[nodiscard]] T *data() const;
    /// `data`, which without a `T` is for elements of any type.
    template <typename T = void> [[nodiscard]] T *data_ptr() const;
    /// The elements of a tensor of the rank `N` on the CPU, for `a[i][j]`. It is valid as long as `data` is.
    template <typename T, size_t N> [[nodiscard]] Accessor<T, N> accessor() const;
    /// Runs the deferred kernels that it depends on, and gives it back. An error that depends on values comes now.
    Tensor realize() const;

    /// `x[0]`, `x[mask]`, `x[{Slice(1, 3), ellipsis, new_axis}]`. It is a view unless an index is a tensor or a bool.
    Tensor operator[](const detail::Subscript &indices) const;
    /// Writes `value` to the elements that `indices` select.
    void assign(std::initializer_list<Index> indices, const Tensor &value) const;
    void assign(std::initializer_list<Index> indices, Scalar value) const;

#include "generated/methods.inc"
#include "generated/tensor.inc"
};

using Tensors = std::vector<Tensor>;

/// A callable from `const Tensors &` to `Tensors`, a `Tensor` or nothing. What it throws becomes a `CallbackError`.
class Function : public Handle<Function, tn_function, tn_function_retain, tn_function_release> {
public:
    using Handle::Handle;

    template <typename Body,
              std::enable_if_t<!std::is_base_of_v<Function, Body> && std::is_invocable_v<Body &, const Tensors &>, int> = 0>
    Function(Body body) {
        auto context = std::make_unique<Body>(std::move(body));
        tn_function function = nullptr;
        detail::check(tn_function_new(run<Body>, context.get(), [](void *own) { delete static_cast<Body *>(own); }, &function));
        *this = adopt(function);
        std::ignore = context.release();
    }

#include "generated/function.inc"

private:
    template <typename Body>
    static tn_status run(void *context, const tn_tensor *handles, int64_t count, tn_tensor_list *result) noexcept try {
        Tensors inputs;
        for (int64_t i = 0; i < count; i++) inputs.push_back(Tensor::adopt(handles[i]));
        Body &body = *static_cast<Body *>(context);
        if constexpr (std::is_void_v<decltype(body(inputs))>) {
            body(inputs);
            return TN_OK;
        } else {
            const Tensors outputs{body(inputs)};
            return tn_tensor_list_new(detail::c(List<Tensor>(outputs)), static_cast<int64_t>(outputs.size()), result);
        }
    } catch (const std::exception &error) {
        return tn_callback_error(error.what());
    } catch (...) {
        return tn_callback_error("it threw something that is no std::exception");
    }
};

/// A part of a model, with its parameters. `Layer::custom` makes one of a lambda.
class Layer : public Handle<Layer, tn_layer, tn_layer_retain, tn_layer_release> {
public:
    using Handle::Handle;

    Tensor operator()(const Tensor &input) const { return forward(input); }

#include "generated/layer.inc"
};

/// What updates parameters from their gradients.
class Optimizer : public Handle<Optimizer, tn_optimizer, tn_optimizer_retain, tn_optimizer_release> {
public:
    using Handle::Handle;
#include "generated/optimizer.inc"
};

/// What gives the batches of a data set.
class Loader : public Handle<Loader, tn_loader, tn_loader_retain, tn_loader_release> {
public:
    using Handle::Handle;

    /// It ends where a batch has no tensors.
    class Iterator {
    public:
        Iterator(const Loader *loader, Tensors batch) : loader_(loader), batch_(std::move(batch)) {}
        const Tensors &operator*() const { return batch_; }
        void operator++() { batch_ = loader_->next(); }
        bool operator!=(const Iterator &other) const { return batch_.empty() != other.batch_.empty(); }

    private:
        const Loader *loader_;
        Tensors batch_;
    };

    /// What is left of the epoch: `for (const Tensors &batch : loader)`.
    [[nodiscard]] Iterator begin() const { return {this, next()}; }
    [[nodiscard]] Iterator end() const { return {this, {}}; }

#include "generated/loader.inc"
};

/// An ONNX file or a PyTorch .pt2 export, ready to run. Any number of threads may run it at once.
class Model : public Handle<Model, tn_model, tn_model_retain, tn_model_release> {
public:
    using Handle::Handle;

    /// What `load` gives for a file with these bytes, which must have no external data.
    static Model load_buffer(const void *data, size_t bytes, Device device = Device::Cpu) {
        tn_model model = nullptr;
        detail::check(tn_model_load_buffer(data, bytes, detail::c(device), &model));
        return adopt(model);
    }

    /// `run`: `model(ids, mask)[0]`.
    template <typename... Inputs, std::enable_if_t<(std::is_base_of_v<Tensor, Inputs> && ...), int> = 0>
    Tensors operator()(const Inputs &...inputs) const {
        return run(Tensors{inputs...});
    }
    Tensors operator()(const Tensors &inputs) const { return run(inputs); }
    TensorMap operator()(const TensorMap &inputs) const { return run_named(inputs); }

#include "generated/model.inc"
};

namespace detail {

inline std::optional<Tensor> maybe(tn_tensor handle) {
    return handle != nullptr ? std::optional(Tensor::adopt(handle)) : std::nullopt;
}

inline Tensors tensors(tn_tensor_list list) {
    const std::unique_ptr<tn_tensor_list_s, decltype(&tn_tensor_list_release)> owner(list, tn_tensor_list_release);
    int64_t size = 0;
    check(tn_tensor_list_size(list, &size));
    Tensors items;
    for (int64_t i = 0; i < size; i++) {
        tn_tensor item = nullptr;
        check(tn_tensor_list_get(list, i, &item));
        items.push_back(Tensor::adopt(item));
    }
    return items;
}

}  // namespace detail

#include "generated/definitions.inc"
#include "generated/operators.inc"

template <typename Bool, detail::IfBool<Bool> = 0>
std::tuple<Tensor, Tensor> sort(const Tensor &input, int64_t dim, Bool descending) {
    return input.sort(dim, descending);
}

inline int64_t Tensor::stride(int64_t dim) const {
    std::ignore = size(dim);  // It refuses a dimension that is not there.
    return strides()[static_cast<size_t>(dim < 0 ? dim + rank() : dim)];
}

inline void Tensor::backward(const Tensor &seed, Graph graph) const { tenon::backward({*this}, {seed}, graph); }

}  // namespace tenon

#endif  // TENON_CPP_OBJECTS_HPP
