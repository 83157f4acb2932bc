// Gradients that are returned and not collected.

#ifndef TENON_CPP_AUTOGRAD_HPP
#define TENON_CPP_AUTOGRAD_HPP

#include "objects.hpp"

namespace tenon {

/// The gradient of the outputs, each weighted by its seed, at each input; absent where no output depends on it.
/// Outputs that are single real numbers need no seeds.
inline std::vector<std::optional<Tensor>> grad(List<Tensor> outputs, List<Tensor> inputs, List<Tensor> seeds = {},
                                               Graph graph = Graph::Free) {
    if (seeds.size() != 0 && seeds.size() != outputs.size()) throw ArgumentError("grad: each output needs one seed");
    std::vector<tn_tensor> handles(static_cast<size_t>(inputs.size()));
    std::vector<std::optional<Tensor>> grads(handles.size());
    detail::check(tn_grad(detail::c(outputs), seeds.size() != 0 ? detail::c(seeds) : nullptr, outputs.size(),
                          detail::c(inputs), inputs.size(), detail::c(graph), handles.data()));
    for (size_t i = 0; i < handles.size(); i++) grads[i] = detail::maybe(handles[i]);
    return grads;
}

}  // namespace tenon

#endif  // TENON_CPP_AUTOGRAD_HPP
