// `compile` and `vmap` of a lambda, and `realize`. `docs/plans.md` gives their rules.

#ifndef TENON_CPP_PLANS_HPP
#define TENON_CPP_PLANS_HPP

#include <exception>
#include <functional>

#include "objects.hpp"

namespace tenon {

namespace detail {

/// What a body has thrown, on its way through Tenon's frames.
inline thread_local std::exception_ptr thrown_by_body;

template <typename T> constexpr bool is_list = std::is_same_v<std::decay_t<T>, Tensors>;
template <typename T> constexpr bool is_tensor = std::is_base_of_v<Tensor, std::decay_t<T>>;

/// One list of a `Tensor`, of `Tensors`, or of a tuple, pair or array of tensors.
template <typename T> Tensors flattened(const T &value) {
    if constexpr (is_tensor<T> || is_list<T>) {
        return Tensors{value};
    } else {
        return std::apply([](const auto &...tensors) { return Tensors{tensors...}; }, value);
    }
}

template <typename T, size_t... Positions> T tuple_of(Tensors &tensors, std::index_sequence<Positions...> /*positions*/) {
    return T{std::move(tensors.at(Positions))...};
}

/// Undoes `flattened`.
template <typename T> T unflattened(Tensors tensors) {
    if constexpr (is_tensor<T>) {
        return std::move(tensors.at(0));
    } else if constexpr (is_list<T>) {
        return tensors;
    } else if constexpr (!std::is_void_v<T>) {
        return tuple_of<T>(tensors, std::make_index_sequence<std::tuple_size_v<T>>());
    }
}

}  // namespace detail

/// A `Function` that is called as the lambda behind it is. That takes any number of `Tensor`s, or one `Tensors`. It gives
/// nothing, a `Tensor`, `Tensors`, or a tuple, pair or array of tensors. What it throws reaches the caller as it is.
template <typename Result, typename... Inputs> class Callable : public Function {
    static constexpr bool takes_list = sizeof...(Inputs) == 1 && (detail::is_list<Inputs> && ...);
    static_assert(takes_list || (detail::is_tensor<Inputs> && ...), "the body must take `Tensor`s, or one `Tensors`");

public:
    Callable() = default;
    explicit Callable(Function function) : Function(std::move(function)) {}

    Result operator()(const Inputs &...inputs) const {
        detail::thrown_by_body = nullptr;
        try {
            return detail::unflattened<Result>(call(Tensors{inputs...}));
        } catch (const Error &error) {
            const std::exception_ptr thrown = std::exchange(detail::thrown_by_body, nullptr);
            if (thrown && error.status() == TN_ERR_CALLBACK) std::rethrow_exception(thrown);
            throw;
        }
    }

    /// `body` as Tenon calls it.
    template <typename Body> static Function function_of(Body body) {
        if constexpr (std::is_base_of_v<Function, Body>) {
            return body;
        } else {
            return [body = std::move(body)](const Tensors &inputs) mutable {
                try {
                    return outputs_of(body, inputs);
                } catch (...) {
                    detail::thrown_by_body = std::current_exception();
                    throw;
                }
            };
        }
    }

private:
    template <typename Body> static Tensors outputs_of(Body &body, const Tensors &inputs) {
        if constexpr (std::is_void_v<Result>) {
            std::apply(body, arguments_of(inputs));
            return {};
        } else {
            return detail::flattened(std::apply(body, arguments_of(inputs)));
        }
    }

    static std::tuple<Inputs...> arguments_of(const Tensors &inputs) {
        if constexpr (takes_list) {
            return {inputs};
        } else {
            if (inputs.size() == sizeof...(Inputs)) return detail::unflattened<std::tuple<Inputs...>>(inputs);
            throw ArgumentError("the function takes " + std::to_string(sizeof...(Inputs)) + " tensors, but got " +
                                std::to_string(inputs.size()));
        }
    }
};

namespace detail {

template <typename Result, typename... Inputs>
Callable<std::decay_t<Result>, std::decay_t<Inputs>...> callable_like(const std::function<Result(Inputs...)> &body);

}  // namespace detail

/// The `Callable` for a lambda whose parameters are not `auto`, a function, a `Layer` or another `Callable`.
template <typename Body> using CallableLike = decltype(detail::callable_like(std::function(std::declval<Body>())));

/// Runs `body` once for each new signature, and then replays its kernels, fused. A body that reads elements on the host
/// runs every time, or with `strict` is an error.
template <typename Body> CallableLike<Body> compile(Body body, bool strict = false) {
    return CallableLike<Body>(compile(CallableLike<Body>::function_of(std::move(body)), strict));
}

/// Does what `body` does to each slice of the inputs along `in_dims`, and stacks the outputs along `out_dims`:
/// `vmap(body, {0, unbatched})`. A list with one dimension stands for all, and an empty one means 0.
template <typename Body> CallableLike<Body> vmap(Body body, List<BatchDim> in_dims = {}, List<BatchDim> out_dims = {}) {
    return CallableLike<Body>(vmap(CallableLike<Body>::function_of(std::move(body)), in_dims, out_dims));
}

inline Tensor Tensor::realize() const {
    tenon::realize({*this});
    return *this;
}

}  // namespace tenon

#endif  // TENON_CPP_PLANS_HPP
