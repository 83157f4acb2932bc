// Python's indexing, as libtorch spells it.

#ifndef TENON_TORCH_INDEXING_HPP
#define TENON_TORCH_INDEXING_HPP

#include "tensor.hpp"

namespace torch {

namespace indexing {

inline constexpr std::nullopt_t None = std::nullopt;
inline constexpr tenon::Ellipsis Ellipsis;

struct Slice : tenon::Slice {
    Slice(optional<int64_t> start = {}, optional<int64_t> stop = {}, optional<int64_t> step = {})
        : tenon::Slice(start, stop, step.value_or(1)) {}
};

/// An integer, a bool, a `Slice`, a tensor, `None`, or `Ellipsis` or "...".
class TensorIndex : public tenon::Index {
public:
    using Index::Index;
    TensorIndex(std::nullopt_t /*none*/) : Index(tenon::new_axis) {}
    TensorIndex(const char *dots) : Index(Ellipsis) { TORCH_CHECK(std::string(dots) == "...", dots, " is no index"); }
};

}  // namespace indexing

inline Tensor Tensor::index(std::initializer_list<indexing::TensorIndex> indices) const {
    return index(std::vector(indices));
}

inline Tensor Tensor::index(const std::vector<indexing::TensorIndex> &indices) const {
    const auto selection = tenon::detail::select(*this, {indices.begin(), indices.end()});
    return selection.tensors.empty() ? selection.view : selection.view.index(selection.indices());
}

inline const Tensor &Tensor::index_put_(const std::vector<indexing::TensorIndex> &indices, const Tensor &value) const {
    tenon::detail::select(*this, {indices.begin(), indices.end()}).write(value);
    return *this;
}

inline const Tensor &Tensor::index_put_(std::initializer_list<indexing::TensorIndex> indices,
                                        const Tensor &value) const {
    return index_put_(std::vector(indices), value);
}

inline const Tensor &Tensor::index_put_(std::initializer_list<indexing::TensorIndex> indices, Scalar value) const {
    return index_put_(indices, Tensor(from_scalar(value)));
}

}  // namespace torch

#endif  // TENON_TORCH_INDEXING_HPP
