// Optimizers. Each group of parameters is trained by one of Tenon's.

#ifndef TENON_TORCH_OPTIM_HPP
#define TENON_TORCH_OPTIM_HPP

#include <algorithm>

#include "autograd.hpp"

namespace torch::optim {

class OptimizerParamGroup;

class OptimizerOptions {
public:
    explicit OptimizerOptions(double rate) : rate_(rate) {}
    OptimizerOptions(const OptimizerOptions &other) : rate_(other.rate_) {}
    OptimizerOptions &operator=(const OptimizerOptions &other) {
        set_lr(other.rate_);
        return *this;
    }
    virtual ~OptimizerOptions() = default;

    [[nodiscard]] double get_lr() const { return rate_; }
    /// It takes effect at once, so that a compiled step sees it too.
    void set_lr(double rate) {
        if (native_.defined()) native_.set_learning_rate(rate);
        rate_ = rate;
    }

    [[nodiscard]] virtual std::unique_ptr<OptimizerOptions> clone() const = 0;

private:
    friend OptimizerParamGroup;

    /// All settings but the rate.
    [[nodiscard]] virtual std::vector<double> settings() const = 0;
    [[nodiscard]] virtual tenon::Optimizer build(const tenon::TensorMap &parameters) const = 0;

    double rate_;
    tenon::Optimizer native_;
};

template <typename Derived> struct OptionsOf : OptimizerOptions {
    using OptimizerOptions::OptimizerOptions;

    [[nodiscard]] double lr() const { return get_lr(); }
    Derived &lr(double rate) {
        set_lr(rate);
        return static_cast<Derived &>(*this);
    }
    [[nodiscard]] std::unique_ptr<OptimizerOptions> clone() const override {
        return std::make_unique<Derived>(static_cast<const Derived &>(*this));
    }
};

struct SGDOptions : OptionsOf<SGDOptions> {
    SGDOptions(double rate) : OptionsOf(rate) {}
    TORCH_ARG(double, momentum) = 0;
    TORCH_ARG(double, weight_decay) = 0;
    TORCH_ARG(bool, nesterov) = false;

    [[nodiscard]] std::vector<double> settings() const override {
        return {momentum_, weight_decay_, nesterov_ ? 1.0 : 0.0};
    }
    [[nodiscard]] tenon::Optimizer build(const tenon::TensorMap &parameters) const override {
        return tenon::Optimizer::sgd(parameters, lr(), momentum_, weight_decay_, nesterov_);
    }
};

template <bool IsDecoupled> struct AnyAdamOptions : OptionsOf<AnyAdamOptions<IsDecoupled>> {
    using Betas = std::tuple<double, double>;

    AnyAdamOptions(double rate = 1e-3) : OptionsOf<AnyAdamOptions>(rate) {}
    TORCH_ARG(Betas, betas) = {0.9, 0.999};
    TORCH_ARG(double, eps) = 1e-8;
    TORCH_ARG(double, weight_decay) = IsDecoupled ? 1e-2 : 0;

    [[nodiscard]] std::vector<double> settings() const override {
        return {std::get<0>(betas_), std::get<1>(betas_), eps_, weight_decay_};
    }
    [[nodiscard]] tenon::Optimizer build(const tenon::TensorMap &parameters) const override {
        const auto make = IsDecoupled ? tenon::Optimizer::adamw : tenon::Optimizer::adam;
        return make(parameters, this->lr(), std::get<0>(betas_), std::get<1>(betas_), eps_, weight_decay_);
    }
};
using AdamOptions = AnyAdamOptions<false>;
using AdamWOptions = AnyAdamOptions<true>;

struct RMSpropOptions : OptionsOf<RMSpropOptions> {
    RMSpropOptions(double rate = 1e-2) : OptionsOf(rate) {}
    TORCH_ARG(double, alpha) = 0.99;
    TORCH_ARG(double, eps) = 1e-8;
    TORCH_ARG(double, weight_decay) = 0;
    TORCH_ARG(double, momentum) = 0;

    [[nodiscard]] std::vector<double> settings() const override { return {alpha_, eps_, weight_decay_, momentum_}; }
    [[nodiscard]] tenon::Optimizer build(const tenon::TensorMap &parameters) const override {
        return tenon::Optimizer::rmsprop(parameters, lr(), alpha_, eps_, weight_decay_, momentum_);
    }
};

/// Parameters, perhaps with options of their own. A copy starts without moments.
class OptimizerParamGroup {
public:
    OptimizerParamGroup(TensorList params, std::unique_ptr<OptimizerOptions> options = nullptr)
        : params_(std::move(params)), options_(std::move(options)) {}
    OptimizerParamGroup(const OptimizerParamGroup &other)
        : params_(other.params_), options_(other.options_ ? other.options_->clone() : nullptr) {}
    OptimizerParamGroup(OptimizerParamGroup &&) noexcept = default;

    [[nodiscard]] const TensorList &params() const { return params_; }
    [[nodiscard]] bool has_options() const { return options_ != nullptr; }
    [[nodiscard]] OptimizerOptions &options() const {
        TORCH_CHECK(has_options(), "the group has no options of its own");
        return *options_;
    }

    /// Tenon's optimizer. It is made anew, with the old state, when a setting has changed or the model has been moved.
    const tenon::Optimizer &native() {
        tenon::Optimizer &native = options().native_;
        const auto is_same = [](const Tensor &a, const Tensor &b) { return a.is_same(b); };
        const bool has_moved = !std::equal(params_.begin(), params_.end(), trained_.begin(), trained_.end(), is_same);
        if (native.defined() && !has_moved && settings_ == options_->settings()) return native;

        const tenon::TensorMap parameters = detail::numbered(params_);
        const tenon::Optimizer replacement = options_->build(parameters);
        if (native.defined()) {
            const tenon::TensorMap state;
            native.save(state);
            replacement.load(state);
        }
        // These are handles of their own, which a move of the model leaves behind.
        trained_.clear();
        for (int64_t index = 0; index < parameters.size(); index++)
            trained_.emplace_back(parameters.get(parameters.name(index)));
        settings_ = options_->settings();
        return native = replacement;
    }

private:
    TensorList params_;
    std::unique_ptr<OptimizerOptions> options_;
    TensorList trained_;
    std::vector<double> settings_;
};

class Optimizer {
public:
    using LossClosure = std::function<Tensor()>;

    Optimizer(const std::vector<OptimizerParamGroup> &groups, std::unique_ptr<OptimizerOptions> defaults)
        : defaults_(std::move(defaults)) {
        for (const OptimizerParamGroup &group : groups) add_param_group(group);
    }
    Optimizer(Optimizer &&) noexcept = default;
    virtual ~Optimizer() = default;

    void add_param_group(const OptimizerParamGroup &group) {
        OptimizerParamGroup own(group.params(), (group.has_options() ? group.options() : *defaults_).clone());
        own.native();
        groups_.push_back(std::move(own));
    }
    std::vector<OptimizerParamGroup> &param_groups() { return groups_; }
    OptimizerOptions &defaults() { return *defaults_; }

    void zero_grad(bool set_to_none = true) {
        for (const OptimizerParamGroup &group : groups_) {
            for (const Tensor &parameter : group.params()) detail::clear_grad(parameter, set_to_none);
        }
    }

    /// Gives what `closure` gives, which runs first.
    Tensor step(const LossClosure &closure = nullptr) {
        const AutoGradMode recording(true);
        Tensor loss = closure ? closure() : Tensor();
        for (OptimizerParamGroup &group : groups_) group.native().step();
        return loss;
    }

private:
    std::unique_ptr<OptimizerOptions> defaults_;
    std::vector<OptimizerParamGroup> groups_;
};

template <typename Options> struct OptimizerWith : Optimizer {
    explicit OptimizerWith(const TensorList &parameters, const Options &options = {})
        : Optimizer({OptimizerParamGroup(parameters)}, options.clone()) {}
    explicit OptimizerWith(const std::vector<OptimizerParamGroup> &groups, const Options &options = {})
        : Optimizer(groups, options.clone()) {}
};

using SGD = OptimizerWith<SGDOptions>;
using Adam = OptimizerWith<AdamOptions>;
using AdamW = OptimizerWith<AdamWOptions>;
using RMSprop = OptimizerWith<RMSpropOptions>;

/// Multiplies the rates by `gamma` once `step_size` calls of `step` have gone before, and so on.
class StepLR {
public:
    StepLR(Optimizer &optimizer, unsigned step_size, double gamma = 0.1)
        : optimizer_(optimizer), step_size_(step_size), gamma_(gamma) {
        TORCH_CHECK(step_size > 0, "StepLR: the step size is 0");
    }

    void step() {
        const bool is_due = count_ > 0 && count_ % step_size_ == 0;
        for (OptimizerParamGroup &group : optimizer_.param_groups()) {
            if (is_due) group.options().set_lr(group.options().get_lr() * gamma_);
        }
        count_++;
    }

private:
    Optimizer &optimizer_;
    unsigned step_size_;
    double gamma_;
    unsigned count_ = 0;
};

}  // namespace torch::optim

#endif  // TENON_TORCH_OPTIM_HPP
