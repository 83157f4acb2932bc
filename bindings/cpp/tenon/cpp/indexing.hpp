// Python's indexing.

#ifndef TENON_CPP_INDEXING_HPP
#define TENON_CPP_INDEXING_HPP

#include <variant>

#include "objects.hpp"

namespace tenon {

/// `start:end:step`. `Slice()` is everything, and `Slice({}, {}, -1)` is everything backwards.
struct Slice {
    explicit Slice(std::optional<int64_t> start = {}, std::optional<int64_t> end = {}, int64_t step = 1)
        : start(start), end(end), step(step) {}

    std::optional<int64_t> start, end;
    int64_t step;
};

/// As many whole dimensions as the other indices leave.
inline constexpr struct Ellipsis {} ellipsis;
/// A new dimension of size 1.
inline constexpr struct NewAxis {} new_axis;

/// An integer, a `Slice`, a tensor of integers, a bool mask, `ellipsis` or `new_axis`.
class Index : public std::variant<int64_t, Slice, Tensor, Ellipsis, NewAxis> {
public:
    Index(Slice slice) : variant(slice) {}
    Index(Tensor tensor) : variant(std::move(tensor)) {}
    Index(Ellipsis ellipsis) : variant(ellipsis) {}
    Index(NewAxis axis) : variant(axis) {}
    template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
    Index(T position) : variant(static_cast<int64_t>(position)) {}

    /// How many of a tensor's dimensions this stands for.
    [[nodiscard]] int64_t width() const {
        const auto *tensor = std::get_if<Tensor>(this);
        if (tensor != nullptr && (tensor->dtype() == DType::Bool || tensor->dtype() == DType::U8)) return tensor->rank();
        return std::holds_alternative<Ellipsis>(*this) || std::holds_alternative<NewAxis>(*this) ? 0 : 1;
    }
};

namespace detail {

/// The view that the plain indices give, and the tensors that then index it.
inline std::pair<Tensor, std::vector<Maybe<Tensor>>> select(Tensor view, std::initializer_list<Index> indices) {
    int64_t spare = view.rank();
    for (const Index &index : indices) spare -= index.width();
    if (spare < 0) throw IndexError("too many indices for a tensor of rank " + std::to_string(view.rank()));
    std::vector<Maybe<Tensor>> tensors;
    int64_t dim = 0;
    int64_t covered = 0;
    for (const Index &index : indices) {
        if (const auto *position = std::get_if<int64_t>(&index)) {
            view = view.select(dim, *position);
        } else if (const auto *slice = std::get_if<Slice>(&index)) {
            view = view.slice(dim++, slice->start, slice->end, slice->step);
        } else if (const auto *tensor = std::get_if<Tensor>(&index)) {
            tensors.insert(tensors.end(), static_cast<size_t>(dim - covered), std::nullopt);
            tensors.emplace_back(*tensor);
            covered = dim += index.width();
        } else if (std::holds_alternative<NewAxis>(index)) {
            view = view.unsqueeze(dim++);
        } else {
            dim += std::exchange(spare, 0);
        }
    }
    return {std::move(view), std::move(tensors)};
}

}  // namespace detail

inline Tensor Tensor::operator[](const Index &index) const { return (*this)[std::initializer_list<Index>{index}]; }

inline Tensor Tensor::operator[](std::initializer_list<Index> indices) const {
    const auto [view, tensors] = detail::select(*this, indices);
    return tensors.empty() ? view : view.index(tensors);
}

inline void Tensor::assign(std::initializer_list<Index> indices, const Tensor &value) const {
    const auto [view, tensors] = detail::select(*this, indices);
    tensors.empty() ? view.copy_(value) : view.index_put_(tensors, value.to(dtype()));
}

inline void Tensor::assign(std::initializer_list<Index> indices, Scalar value) const {
    assign(indices, from_scalar(value));
}

}  // namespace tenon

#endif  // TENON_CPP_INDEXING_HPP
