// The tensor, and every operator.

#ifndef TENON_TORCH_TENSOR_HPP
#define TENON_TORCH_TENSOR_HPP

#include "types.hpp"

namespace torch {

// The names that the generated operators are written in.
using tenon::Flag;
using tenon::List;
using tenon::Maybe;
using tenon::MaybeScalar;
using tenon::MaybeText;
using tenon::Text;
using DType = ScalarType;
using Options = TensorOptions;

/// As in libtorch, `{}` is no list, and not an empty one.
template <typename T> struct MaybeList : tenon::MaybeList<T> {
    using tenon::MaybeList<T>::MaybeList;
    MaybeList() : tenon::MaybeList<T>(std::nullopt) {}
};

class GradSlot;
class Tensor;
using TensorList = std::vector<Tensor>;

namespace indexing {
class TensorIndex;
}

/// What `item()` gives.
struct Item : Scalar {
    explicit Item(Scalar value) : Scalar(value) {}

    [[nodiscard]] float toFloat() const { return to<float>(); }
    [[nodiscard]] double toDouble() const { return to<double>(); }
    [[nodiscard]] int toInt() const { return to<int>(); }
    [[nodiscard]] int64_t toLong() const { return to<int64_t>(); }
    [[nodiscard]] bool toBool() const { return to<bool>(); }
};

class Tensor : public tenon::Tensor {
    using Base = tenon::Tensor;

public:
    Tensor() = default;
    Tensor(const Tensor &) = default;
    Tensor(Tensor &&) = default;
    Tensor(Base tensor) noexcept : Base(std::move(tensor)) {}
    static Tensor adopt(tn_tensor handle) noexcept { return Base::adopt(handle); }

    /// A variable comes to refer to the other tensor.
    Tensor &operator=(Tensor other) &noexcept {
        Base::operator=(static_cast<Base &&>(other));
        return *this;
    }
    /// A temporary has its elements written: `x[0] = y`.
    const Tensor &operator=(const Tensor &value) && { return copy_(value); }
    const Tensor &operator=(Scalar value) && { return fill_(value); }

    [[nodiscard]] ScalarType scalar_type() const { return static_cast<ScalarType>(Base::dtype()); }
    [[nodiscard]] TypeMeta dtype() const { return TypeMeta(scalar_type()); }
    [[nodiscard]] Device device() const { return Base::device(); }
    [[nodiscard]] TensorOptions options() const { return TensorOptions(dtype()).device(device()); }
    [[nodiscard]] IntArrayRef strides() const { return Base::strides(); }
    [[nodiscard]] int64_t ndimension() const { return dim(); }
    [[nodiscard]] bool is_cpu() const { return device().is_cpu(); }
    [[nodiscard]] bool is_cuda() const { return device().is_cuda(); }
    [[nodiscard]] bool is_complex() const { return dtype() == kComplexFloat || dtype() == kComplexDouble; }
    [[nodiscard]] bool is_floating_point() const {
        const ScalarType type = scalar_type();
        return type == kFloat || type == kDouble || type == kHalf || type == kBFloat16;
    }
    [[nodiscard]] int64_t element_size() const { return detail::size_of(scalar_type()); }
    [[nodiscard]] size_t nbytes() const { return static_cast<size_t>(numel() * element_size()); }
    template <typename T> [[nodiscard]] const T *const_data_ptr() const { return data_ptr<const T>(); }
    [[nodiscard]] Item item() const { return Item(Base::item()); }
    template <typename T> [[nodiscard]] T item() const { return Base::item<T>(); }

    /// What `options` leave open stays as it is.
    [[nodiscard]] Tensor to(const TensorOptions &options, bool non_blocking = false, bool copy = false) const {
        const Tensor moved = options.has_device() ? Tensor(to_device(options.device().native())) : *this;
        return moved.to(options.has_dtype() ? options.dtype().toScalarType() : scalar_type(), non_blocking, copy);
    }
    [[nodiscard]] Tensor to(Device device, ScalarType type, bool non_blocking = false, bool copy = false) const {
        return to(TensorOptions(device).dtype(type), non_blocking, copy);
    }
    [[nodiscard]] Tensor to(TypeMeta type, bool non_blocking = false, bool copy = false) const {
        return to(type.toScalarType(), non_blocking, copy);
    }
    [[nodiscard]] Tensor to(const Tensor &other) const { return to(other.options()); }
    [[nodiscard]] Tensor toType(ScalarType type) const { return to(type); }
    [[nodiscard]] Tensor cpu() const { return to(kCPU); }
    [[nodiscard]] Tensor cuda() const { return to(kCUDA); }

    /// It is undefined until a backward pass has reached the tensor.
    [[nodiscard]] Tensor grad() const { return Base::grad().value_or(Base()); }
    /// The gradient, which may also be assigned to.
    [[nodiscard]] GradSlot mutable_grad() const;
    [[nodiscard]] Tensor data() const { return detach(); }
    /// Makes this leaf and its copies refer to the elements of `other`. It keeps its gradient if that still fits.
    void set_data(const Tensor &other) const {
        TORCH_CHECK(is_leaf(), "set_data: the tensor is no leaf");
        const Tensor replacement = other.detach().set_requires_grad(requires_grad());
        if (grad().defined() && sizes() == other.sizes()) replacement.set_grad(grad().to(other));
        tenon::detail::check(tn_tensor_repoint(handle(), replacement.handle()));
    }
    const Tensor &requires_grad_(bool required = true) const { return set_requires_grad(required); }
    const Tensor &set_requires_grad(bool required) const {
        Base::set_requires_grad(required);
        return *this;
    }
    void backward(const Tensor &gradient = {}, optional<bool> retain_graph = {}, bool create_graph = false) const;
    /// `hook` takes the gradient, and gives another or nothing.
    template <typename Hook> int64_t register_hook(Hook hook) const {
        return add_hook(
            [hook = std::move(hook)](const tenon::Tensors &grads) mutable { return hook(Tensor(grads[0])); });
    }

    /// This tensor's elements where `condition` holds, and `other` elsewhere.
    [[nodiscard]] Tensor where(const Tensor &condition, const Tensor &other) const {
        return tenon::where(condition, *this, other);
    }
    [[nodiscard]] Tensor where(const Tensor &condition, Scalar other) const {
        return tenon::where(condition, *this, other);
    }
    template <typename Bool, tenon::detail::IfBool<Bool> = 0>
    std::tuple<Tensor, Tensor> sort(int64_t dim, Bool descending) const {
        return sort(dim, Flag(descending));
    }

    Tensor operator[](int64_t index) const { return select(0, index); }
    Tensor operator[](const Tensor &index) const { return select(0, index.item<int64_t>()); }
    Tensor index(std::initializer_list<indexing::TensorIndex> indices) const;
    Tensor index(const std::vector<indexing::TensorIndex> &indices) const;
    const Tensor &index_put_(std::initializer_list<indexing::TensorIndex> indices, const Tensor &value) const;
    const Tensor &index_put_(std::initializer_list<indexing::TensorIndex> indices, Scalar value) const;
    const Tensor &index_put_(const std::vector<indexing::TensorIndex> &indices, const Tensor &value) const;

#include "../cpp/generated/methods.inc"
};

class GradSlot : public Tensor {
public:
    explicit GradSlot(Tensor owner) : Tensor(owner.grad()), owner_(std::move(owner)) {}

    void operator=(const Tensor &grad) const { owner_.set_grad(grad); }

private:
    Tensor owner_;
};

inline GradSlot Tensor::mutable_grad() const { return GradSlot(*this); }

namespace detail {

using tenon::detail::c;
using tenon::detail::check;

inline tn_dtype c(ScalarType type) { return static_cast<tn_dtype>(type); }
inline tn_dtype c(optional<ScalarType> type) { return type ? c(*type) : TN_ABSENT; }
inline const tn_options *c(const TensorOptions &options) { return options.c(); }

inline optional<Tensor> maybe(tn_tensor handle) { return tenon::detail::maybe(handle); }
inline TensorList converted(const tenon::Tensors &tensors) { return {tensors.begin(), tensors.end()}; }
inline tenon::Tensors native(const TensorList &tensors) { return {tensors.begin(), tensors.end()}; }
inline TensorList tensors(tn_tensor_list list) { return converted(tenon::detail::tensors(list)); }

/// The tensors under the names "0", "1" and so on.
inline tenon::TensorMap numbered(const TensorList &tensors) {
    tenon::TensorMap map;
    for (size_t index = 0; index < tensors.size(); index++) map.set(std::to_string(index), tensors[index]);
    return map;
}

inline tenon::Graph graph_after(optional<bool> retain_graph, bool create_graph) {
    return create_graph                   ? tenon::Graph::Create
           : retain_graph.value_or(false) ? tenon::Graph::Retain
                                          : tenon::Graph::Free;
}

}  // namespace detail

#include "../cpp/generated/namespaces.inc"
#include "../cpp/generated/operators.inc"

template <typename Bool, tenon::detail::IfBool<Bool> = 0>
std::tuple<Tensor, Tensor> sort(const Tensor &input, int64_t dim, Bool descending) {
    return input.sort(dim, descending);
}

inline int64_t numel(const Tensor &tensor) { return tensor.numel(); }
inline bool is_floating_point(const Tensor &tensor) { return tensor.is_floating_point(); }

inline void Tensor::backward(const Tensor &gradient, optional<bool> retain_graph, bool create_graph) const {
    Base::backward(gradient, detail::graph_after(retain_graph, create_graph));
}

inline std::ostream &operator<<(std::ostream &stream, const Item &item) {
    const bool is_whole = item.c()->kind != TN_SCALAR_REAL && item.c()->kind != TN_SCALAR_COMPLEX;
    return is_whole ? stream << item.toLong() : stream << item.toDouble();
}

}  // namespace torch

#endif  // TENON_TORCH_TENSOR_HPP
