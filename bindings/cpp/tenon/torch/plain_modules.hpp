// The modules that have no parameters.

#ifndef TENON_TORCH_PLAIN_MODULES_HPP
#define TENON_TORCH_PLAIN_MODULES_HPP

#include "functional.hpp"
#include "module.hpp"

namespace torch::nn {

/// A module that passes its inputs and its options to `Function`.
template <typename Options, auto Function> class WithOptions : public Module {
public:
    template <typename... Settings>
    explicit WithOptions(const char *name, Settings &&...settings)
        : Module(name), options(std::forward<Settings>(settings)...) {}

    template <typename... Inputs> Tensor forward(const Inputs &...inputs) { return Function(inputs..., options); }

    Options options;
};

#define TENON_MODULE(Name, function)                                                                            \
    struct Name##Impl : WithOptions<Name##Options, functional::function> {                                      \
        template <typename... Settings>                                                                         \
        explicit Name##Impl(Settings... settings) : WithOptions("torch::nn::" #Name, std::move(settings)...) {} \
    };                                                                                                          \
    TORCH_MODULE(Name)

TENON_MODULE(ReLU, relu);
TENON_MODULE(LeakyReLU, leaky_relu);
TENON_MODULE(GELU, gelu);
TENON_MODULE(Softmax, softmax);
TENON_MODULE(LogSoftmax, log_softmax);
TENON_MODULE(MaxPool1d, max_pool1d);
TENON_MODULE(MaxPool2d, max_pool2d);
TENON_MODULE(AvgPool2d, avg_pool2d);
TENON_MODULE(AdaptiveAvgPool2d, adaptive_avg_pool2d);
TENON_MODULE(MSELoss, mse_loss);
TENON_MODULE(L1Loss, l1_loss);
TENON_MODULE(NLLLoss, nll_loss);
TENON_MODULE(CrossEntropyLoss, cross_entropy);
TENON_MODULE(BCELoss, binary_cross_entropy);
TENON_MODULE(BCEWithLogitsLoss, binary_cross_entropy_with_logits);

#undef TENON_MODULE
#define TENON_MODULE(Name, result)                             \
    struct Name##Impl : Module {                               \
        Name##Impl() : Module("torch::nn::" #Name "()") {}     \
        Tensor forward(const Tensor &input) { return result; } \
    };                                                         \
    TORCH_MODULE(Name)

TENON_MODULE(Identity, input);
TENON_MODULE(Sigmoid, input.sigmoid());
TENON_MODULE(Tanh, input.tanh());
TENON_MODULE(SiLU, input.silu());
TENON_MODULE(Mish, input.mish());
TENON_MODULE(ELU, input.elu());
TENON_MODULE(Softplus, input.softplus());

#undef TENON_MODULE

struct FlattenImpl : Module {
    explicit FlattenImpl(const FlattenOptions &options = {}) : Module("torch::nn::Flatten"), options(options) {}

    Tensor forward(const Tensor &input) { return input.flatten(options.start_dim(), options.end_dim()); }

    FlattenOptions options;
};
TORCH_MODULE(Flatten);

/// Dropout of single elements, or of whole channels.
template <bool ByChannel> struct AnyDropout : Module {
    explicit AnyDropout(const DropoutOptions &options = {})
        : Module(ByChannel ? "torch::nn::Dropout2d" : "torch::nn::Dropout"), options(options) {}

    Tensor forward(const Tensor &input) {
        const auto now =
            functional::DropoutFuncOptions().p(options.p()).inplace(options.inplace()).training(is_training());
        return ByChannel ? functional::dropout2d(input, now) : functional::dropout(input, now);
    }

    DropoutOptions options;
};
using DropoutImpl = AnyDropout<false>;
using Dropout2dImpl = AnyDropout<true>;
TORCH_MODULE(Dropout);
TORCH_MODULE(Dropout2d);

}  // namespace torch::nn

#endif  // TENON_TORCH_PLAIN_MODULES_HPP
