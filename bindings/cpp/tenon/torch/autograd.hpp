// Guards, gradients, and functions with a gradient of their own.

#ifndef TENON_TORCH_AUTOGRAD_HPP
#define TENON_TORCH_AUTOGRAD_HPP

#include <map>

#include "tensor.hpp"

namespace torch {

using NoGradGuard = tenon::NoGrad;
using tenon::InferenceMode;

struct GradMode {
    static bool is_enabled() { return tenon::is_grad_enabled(); }
    static void set_enabled(bool enabled) { tenon::set_grad_enabled(enabled); }
};

class AutoGradMode : tenon::detail::Guard {
public:
    explicit AutoGradMode(bool enabled) : previous_(tenon::set_grad_enabled(enabled)) {}
    ~AutoGradMode() { tn_set_grad_enabled(previous_, &previous_); }

private:
    bool previous_;
};

namespace detail {

inline void clear_grad(const Tensor &parameter, bool set_to_none) {
    const Tensor grad = parameter.grad();
    parameter.set_grad(set_to_none || !grad.defined() ? Tensor() : torch::zeros_like(grad));
}

}  // namespace detail

/// What `saved_data` holds.
class IValue {
public:
    IValue() = default;
    IValue(bool value) : value_(value) {}
    IValue(int value) : value_(int64_t{value}) {}
    IValue(int64_t value) : value_(value) {}
    IValue(double value) : value_(value) {}
    IValue(const char *value) : value_(std::string(value)) {}
    IValue(std::string value) : value_(std::move(value)) {}
    IValue(Tensor value) : value_(std::move(value)) {}
    IValue(std::vector<int64_t> value) : value_(std::move(value)) {}

    [[nodiscard]] bool toBool() const { return as<bool>(); }
    [[nodiscard]] int64_t toInt() const { return as<int64_t>(); }
    [[nodiscard]] double toDouble() const { return as<double>(); }
    [[nodiscard]] const std::string &toStringRef() const { return as<std::string>(); }
    [[nodiscard]] const Tensor &toTensor() const { return as<Tensor>(); }
    [[nodiscard]] std::vector<int64_t> toIntVector() const { return as<std::vector<int64_t>>(); }

private:
    template <typename T> [[nodiscard]] const T &as() const {
        TORCH_CHECK(std::holds_alternative<T>(value_), "the saved value is absent, or of another type");
        return std::get<T>(value_);
    }

    std::variant<std::monostate, bool, int64_t, double, std::string, Tensor, std::vector<int64_t>> value_;
};

namespace autograd {

using Variable = Tensor;
using variable_list = TensorList;
using tensor_list = TensorList;

inline void backward(const TensorList &outputs, const TensorList &grad_outputs = {}, optional<bool> retain_graph = {},
                     bool create_graph = false) {
    const std::vector<tenon::Maybe<tenon::Tensor>> weights(grad_outputs.begin(), grad_outputs.end());
    tenon::backward(detail::native(outputs), weights, detail::graph_after(retain_graph, create_graph));
}

inline TensorList grad(const TensorList &outputs, const TensorList &inputs, const TensorList &grad_outputs = {},
                       optional<bool> retain_graph = {}, bool create_graph = false, bool allow_unused = false) {
    const tenon::Graph graph = detail::graph_after(retain_graph, create_graph);
    TensorList grads;
    for (const auto &found :
         tenon::grad(detail::native(outputs), detail::native(inputs), detail::native(grad_outputs), graph)) {
        TORCH_CHECK(found || allow_unused, "grad: no output depends on input ", grads.size());
        grads.emplace_back(found.value_or(tenon::Tensor()));
    }
    return grads;
}

/// What one call's forward pass leaves for its backward pass.
class AutogradContext {
public:
    std::map<std::string, IValue> saved_data;

    void save_for_backward(TensorList tensors) { saved_ = std::move(tensors); }
    [[nodiscard]] TensorList get_saved_variables() const { return saved_; }
    /// `index` counts the arguments that are tensors.
    [[nodiscard]] bool needs_input_grad(size_t index) const { return needs_.at(index); }

private:
    template <typename Derived> friend struct Function;

    /// Hands the saved inputs and outputs to the graph, which notices writes to them, and can differentiate them again.
    /// It gives whether there are any of each.
    std::pair<bool, bool> hand_over(const TensorList &inputs, const TensorList &outputs) {
        const auto position_in = [](const TensorList &list, const Tensor &tensor) -> optional<size_t> {
            for (size_t position = 0; position < list.size() && tensor.defined(); position++) {
                if (list[position].is_same(tensor)) return position;
            }
            return nullopt;
        };
        std::pair<bool, bool> has{};
        for (Tensor &tensor : saved_) {
            const Origin origin{position_in(inputs, tensor), position_in(outputs, tensor),
                                tensor.defined() ? tensor.version() : 0};
            has.first |= origin.input.has_value();
            has.second |= origin.output.has_value();
            if (origin.input || origin.output) tensor = Tensor();
            origins_.push_back(origin);
        }
        return has;
    }

    /// A copy for one backward pass, with what the graph has kept.
    [[nodiscard]] AutogradContext restored(const tenon::Tensor *inputs, const tenon::Tensor *outputs) const {
        AutogradContext context = *this;
        for (size_t index = 0; index < saved_.size(); index++) {
            const Origin &origin = origins_[index];
            const bool is_intact = !saved_[index].defined() || saved_[index].version() == origin.version;
            if (!is_intact) throw tenon::AutogradError("a saved tensor has been written since the forward pass");
            if (origin.input) context.saved_[index] = Tensor(inputs[*origin.input]);
            if (origin.output && !origin.input) context.saved_[index] = Tensor(outputs[*origin.output]);
        }
        return context;
    }

    struct Origin {
        optional<size_t> input, output;
        uint64_t version;
    };

    TensorList saved_;
    std::vector<Origin> origins_;
    std::vector<bool> needs_;
};

/// `Derived` has a static `forward(context, arguments...)`, which gives a tensor or a list, and a static
/// `backward(context, grads)`, which gives a gradient or an undefined tensor for each argument.
template <typename Derived> struct Function {
    template <typename... Arguments> static auto apply(Arguments &&...arguments) {
        TensorList inputs;
        std::vector<bool> has_input;
        (gather(arguments, inputs, has_input), ...);
        auto context = std::make_shared<AutogradContext>();
        for (const Tensor &input : inputs) context->needs_.push_back(input.requires_grad());

        const auto result = [&] {
            const NoGradGuard guard;
            return Derived::forward(context.get(), std::forward<Arguments>(arguments)...);
        }();
        TensorList outputs = attached(context, inputs, has_input, TensorList{result});
        if constexpr (std::is_same_v<decltype(result), const TensorList>) {
            return outputs;
        } else {
            return outputs[0];
        }
    }

private:
    /// Notes for each gradient that `backward` will give whether it has an input.
    template <typename T> static void gather(const T &argument, TensorList &inputs, std::vector<bool> &has_input) {
        if constexpr (std::is_base_of_v<tenon::Tensor, T>) {
            has_input.push_back(argument.defined());
            if (argument.defined()) inputs.push_back(argument);
        } else if constexpr (std::is_same_v<T, TensorList>) {
            for (const Tensor &tensor : argument) gather(tensor, inputs, has_input);
        } else if constexpr (std::is_same_v<T, optional<Tensor>>) {
            gather(argument.value_or(Tensor()), inputs, has_input);
        } else {
            has_input.push_back(false);
        }
    }

    static TensorList attached(const std::shared_ptr<AutogradContext> &context, const TensorList &inputs,
                               const std::vector<bool> &has_input, const TensorList &outputs) {
        const auto [saves_inputs, saves_outputs] = context->hand_over(inputs, outputs);
        const size_t grad_count = outputs.size();
        const size_t first_output = grad_count + (saves_inputs ? inputs.size() : 0);
        const auto backward = [context, has_input, grad_count, first_output](const tenon::Tensors &given) {
            AutogradContext own = context->restored(given.data() + grad_count, given.data() + first_output);
            const TensorList grads = Derived::backward(&own, TensorList(given.data(), given.data() + grad_count));
            TORCH_CHECK(grads.size() >= has_input.size(), "backward gave ", grads.size(), " gradients for ",
                        has_input.size(), " arguments");
            tenon::Tensors wanted;
            for (size_t index = 0; index < has_input.size(); index++) {
                if (has_input[index])
                    wanted.push_back(grads[index].defined() ? tenon::Tensor(grads[index]) : tenon::no_gradient());
            }
            return wanted;
        };
        const auto forward = [&](const tenon::Tensors & /*inputs*/) { return detail::native(outputs); };
        return detail::converted(tenon::custom(forward, backward, saves_inputs, saves_outputs, detail::native(inputs)));
    }
};

}  // namespace autograd

}  // namespace torch

#endif  // TENON_TORCH_AUTOGRAD_HPP
