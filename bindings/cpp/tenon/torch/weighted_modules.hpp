// The modules with a weight, which starts as libtorch's does.

#ifndef TENON_TORCH_WEIGHTED_MODULES_HPP
#define TENON_TORCH_WEIGHTED_MODULES_HPP

#include <cmath>

#include "functional.hpp"
#include "init.hpp"
#include "module.hpp"

namespace torch::nn {

/// A weight of the shape `[outputs, inputs, ..window]`, and perhaps a bias, both uniform within `1 / sqrt(fan_in)`.
struct Affine : Module {
    Affine(const std::string &name, const IntArrayRef &sizes, optional<int64_t> biases) : Module(name) {
        weight = register_parameter("weight", torch::empty(sizes));
        bias = register_parameter("bias", biases ? torch::empty({*biases}) : Tensor());
        reset_parameters();
    }

    void reset_parameters() {
        const int64_t fan_in = weight.size(0) > 0 ? weight.numel() / weight.size(0) : 0;
        const double bound = fan_in > 0 ? 1 / std::sqrt(static_cast<double>(fan_in)) : 0;
        init::uniform_(weight, -bound, bound);
        if (bias.defined()) init::uniform_(bias, -bound, bound);
    }

    Tensor weight, bias;

protected:
    /// The shape of a convolution's weight, whose second dimension is split among the groups.
    static IntArrayRef grouped(int64_t first, int64_t second, int64_t groups, IntArrayRef window) {
        TORCH_CHECK(groups > 0 && first % groups == 0 && second % groups == 0, first, " and ", second,
                    " channels do not fall into ", groups, " groups");
        window.insert(window.begin(), {first, second / groups});
        return window;
    }

    static optional<int64_t> count_if(bool is_there, int64_t count) { return is_there ? optional(count) : nullopt; }
};

struct LinearImpl : Affine {
    LinearImpl(int64_t in_features, int64_t out_features) : LinearImpl(LinearOptions(in_features, out_features)) {}
    explicit LinearImpl(const LinearOptions &options)
        : Affine("torch::nn::Linear", {options.out_features(), options.in_features()},
                 count_if(options.bias(), options.out_features())),
          options(options) {}

    Tensor forward(const Tensor &input) { return torch::linear(input, weight, bias); }

    void pretty_print(std::ostream &stream) const override {
        stream << name() << "(in_features=" << options.in_features() << ", out_features=" << options.out_features()
               << ", bias=" << (options.bias() ? "true" : "false") << ")";
    }

    LinearOptions options;
};
TORCH_MODULE(Linear);

template <size_t D> struct ConvImpl : Affine {
    ConvImpl(int64_t in_channels, int64_t out_channels, const ExpandingArray<D> &kernel_size)
        : ConvImpl(ConvOptions<D>(in_channels, out_channels, kernel_size)) {}
    explicit ConvImpl(const ConvOptions<D> &options)
        : Affine("torch::nn::Conv" + std::to_string(D) + "d",
                 grouped(options.out_channels(), options.in_channels(), options.groups(), options.kernel_size()),
                 count_if(options.bias(), options.out_channels())),
          options(options) {}

    Tensor forward(const Tensor &input) {
        functional::ConvFuncOptions<D> settings;
        settings.bias(bias)
            .stride(options.stride())
            .padding(options.padding())
            .dilation(options.dilation())
            .groups(options.groups());
        return functional::convolve(input, weight, settings);
    }

    ConvOptions<D> options;
};

template <size_t D> struct ConvTransposeImpl : Affine {
    ConvTransposeImpl(int64_t in_channels, int64_t out_channels, const ExpandingArray<D> &kernel_size)
        : ConvTransposeImpl(ConvTransposeOptions<D>(in_channels, out_channels, kernel_size)) {}
    explicit ConvTransposeImpl(const ConvTransposeOptions<D> &options)
        : Affine("torch::nn::ConvTranspose" + std::to_string(D) + "d",
                 grouped(options.in_channels(), options.out_channels(), options.groups(), options.kernel_size()),
                 count_if(options.bias(), options.out_channels())),
          options(options) {}

    Tensor forward(const Tensor &input) {
        const auto convolve = D == 1   ? torch::conv_transpose1d
                              : D == 2 ? torch::conv_transpose2d
                                       : torch::conv_transpose3d;
        return convolve(input, weight, bias, options.stride(), options.padding(), options.output_padding(),
                        options.groups(), options.dilation());
    }

    ConvTransposeOptions<D> options;
};

/// A scale that starts as ones and a shift that starts as zeros, unless there are none.
struct Normalizing : Module {
    Normalizing(const std::string &name, const IntArrayRef &sizes, bool is_affine) : Module(name) {
        weight = register_parameter("weight", is_affine ? torch::ones(sizes) : Tensor());
        bias = register_parameter("bias", is_affine ? torch::zeros(sizes) : Tensor());
    }

    Tensor weight, bias;
};

template <size_t D> struct BatchNormImpl : Normalizing {
    explicit BatchNormImpl(const BatchNormOptions &options)
        : Normalizing("torch::nn::BatchNorm" + std::to_string(D) + "d", {options.num_features()}, options.affine()),
          options(options) {
        if (!options.track_running_stats()) return;
        running_mean = register_buffer("running_mean", torch::zeros({options.num_features()}));
        running_var = register_buffer("running_var", torch::ones({options.num_features()}));
        num_batches_tracked = register_buffer("num_batches_tracked", torch::zeros({}, kLong));
    }

    Tensor forward(const Tensor &input) {
        TORCH_CHECK(input.dim() == D + 2 || (D == 1 && input.dim() == 2), name(), ": the shape ", input.sizes(),
                    " has the wrong rank");
        const bool is_tracking = options.track_running_stats();
        const bool uses_batch = is_training() || !is_tracking;
        Tensor output = input.batch_norm(weight, bias, running_mean, running_var, uses_batch, options.momentum(),
                                         options.eps(), true);
        if (is_training() && is_tracking) num_batches_tracked.add_(1);
        return output;
    }

    BatchNormOptions options;
    Tensor running_mean, running_var, num_batches_tracked;
};

#define TENON_MODULES(D)                                  \
    using Conv##D##dImpl = ConvImpl<D>;                   \
    using ConvTranspose##D##dImpl = ConvTransposeImpl<D>; \
    using BatchNorm##D##dImpl = BatchNormImpl<D>;         \
    TORCH_MODULE(Conv##D##d);                             \
    TORCH_MODULE(ConvTranspose##D##d);                    \
    TORCH_MODULE(BatchNorm##D##d)

TENON_MODULES(1);
TENON_MODULES(2);
TENON_MODULES(3);

#undef TENON_MODULES

struct LayerNormImpl : Normalizing {
    explicit LayerNormImpl(const LayerNormOptions &options)
        : Normalizing("torch::nn::LayerNorm", options.normalized_shape(), options.elementwise_affine()),
          options(options) {}

    Tensor forward(const Tensor &input) {
        return input.layer_norm(options.normalized_shape(), weight, bias, options.eps());
    }

    LayerNormOptions options;
};
TORCH_MODULE(LayerNorm);

struct GroupNormImpl : Normalizing {
    GroupNormImpl(int64_t num_groups, int64_t num_channels)
        : GroupNormImpl(GroupNormOptions(num_groups, num_channels)) {}
    explicit GroupNormImpl(const GroupNormOptions &options)
        : Normalizing("torch::nn::GroupNorm", {options.num_channels()}, options.affine()), options(options) {}

    Tensor forward(const Tensor &input) { return input.group_norm(options.num_groups(), weight, bias, options.eps()); }

    GroupNormOptions options;
};
TORCH_MODULE(GroupNorm);

struct EmbeddingImpl : Module {
    EmbeddingImpl(int64_t num_embeddings, int64_t embedding_dim)
        : EmbeddingImpl(EmbeddingOptions(num_embeddings, embedding_dim)) {}
    explicit EmbeddingImpl(const EmbeddingOptions &settings) : Module("torch::nn::Embedding"), options(settings) {
        const Tensor table = torch::randn({options.num_embeddings(), options.embedding_dim()});
        if (const optional<int64_t> padding = options.padding_idx()) {
            table[*padding].zero_();
            options.padding_idx(*padding < 0 ? *padding + options.num_embeddings() : *padding);
        }
        weight = register_parameter("weight", table);
    }

    Tensor forward(const Tensor &indices) {
        return torch::embedding(weight, indices, options.padding_idx().value_or(-1));
    }

    EmbeddingOptions options;
    Tensor weight;
};
TORCH_MODULE(Embedding);

}  // namespace torch::nn

#endif  // TENON_TORCH_WEIGHTED_MODULES_HPP
