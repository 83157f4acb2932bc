// The settings of the modules, and of the functions of `nn::functional`.

#ifndef TENON_TORCH_OPTIONS_HPP
#define TENON_TORCH_OPTIONS_HPP

#include "tensor.hpp"

namespace torch {

/// Padding by its purpose, and not by numbers.
struct NamedPadding {
    const char *name;
};
inline constexpr NamedPadding kSame{"same"}, kValid{"valid"};

struct PadMode {
    const char *name;
};
inline constexpr PadMode kConstant{"constant"}, kReflect{"reflect"}, kReplicate{"replicate"}, kCircular{"circular"};

enum class Interpolation { Nearest, Bilinear, Bicubic };
inline constexpr auto kNearest = Interpolation::Nearest, kBilinear = Interpolation::Bilinear,
                      kBicubic = Interpolation::Bicubic;

namespace nn {

/// A convolution's padding: numbers, `kSame` or `kValid`.
template <size_t D> struct Padding {
    Padding(int64_t each) : numbers(each) {}
    Padding(std::initializer_list<int64_t> all) : numbers(all) {}
    Padding(NamedPadding named) : name(named.name) {}

    ExpandingArray<D> numbers = 0;
    const char *name = nullptr;
};

struct LinearOptions {
    LinearOptions(int64_t in_features, int64_t out_features) : in_features_(in_features), out_features_(out_features) {}
    TORCH_ARG(int64_t, in_features);
    TORCH_ARG(int64_t, out_features);
    TORCH_ARG(bool, bias) = true;
};

template <size_t D> struct ConvOptions {
    ConvOptions(int64_t in_channels, int64_t out_channels, ExpandingArray<D> kernel_size)
        : in_channels_(in_channels), out_channels_(out_channels), kernel_size_(std::move(kernel_size)) {}
    TORCH_ARG(int64_t, in_channels);
    TORCH_ARG(int64_t, out_channels);
    TORCH_ARG(ExpandingArray<D>, kernel_size);
    TORCH_ARG(ExpandingArray<D>, stride) = 1;
    TORCH_ARG(Padding<D>, padding) = 0;
    TORCH_ARG(ExpandingArray<D>, dilation) = 1;
    TORCH_ARG(int64_t, groups) = 1;
    TORCH_ARG(bool, bias) = true;
};
using Conv1dOptions = ConvOptions<1>;
using Conv2dOptions = ConvOptions<2>;
using Conv3dOptions = ConvOptions<3>;

template <size_t D> struct ConvTransposeOptions {
    ConvTransposeOptions(int64_t in_channels, int64_t out_channels, ExpandingArray<D> kernel_size)
        : in_channels_(in_channels), out_channels_(out_channels), kernel_size_(std::move(kernel_size)) {}
    TORCH_ARG(int64_t, in_channels);
    TORCH_ARG(int64_t, out_channels);
    TORCH_ARG(ExpandingArray<D>, kernel_size);
    TORCH_ARG(ExpandingArray<D>, stride) = 1;
    TORCH_ARG(ExpandingArray<D>, padding) = 0;
    TORCH_ARG(ExpandingArray<D>, output_padding) = 0;
    TORCH_ARG(ExpandingArray<D>, dilation) = 1;
    TORCH_ARG(int64_t, groups) = 1;
    TORCH_ARG(bool, bias) = true;
};
using ConvTranspose1dOptions = ConvTransposeOptions<1>;
using ConvTranspose2dOptions = ConvTransposeOptions<2>;
using ConvTranspose3dOptions = ConvTransposeOptions<3>;

struct BatchNormOptions {
    BatchNormOptions(int64_t num_features) : num_features_(num_features) {}
    TORCH_ARG(int64_t, num_features);
    TORCH_ARG(double, eps) = 1e-5;
    TORCH_ARG(double, momentum) = 0.1;
    TORCH_ARG(bool, affine) = true;
    TORCH_ARG(bool, track_running_stats) = true;
};
using BatchNorm1dOptions = BatchNormOptions;
using BatchNorm2dOptions = BatchNormOptions;
using BatchNorm3dOptions = BatchNormOptions;

struct LayerNormOptions {
    LayerNormOptions(std::vector<int64_t> normalized_shape) : normalized_shape_(std::move(normalized_shape)) {}
    TORCH_ARG(std::vector<int64_t>, normalized_shape);
    TORCH_ARG(double, eps) = 1e-5;
    TORCH_ARG(bool, elementwise_affine) = true;
};

struct GroupNormOptions {
    GroupNormOptions(int64_t num_groups, int64_t num_channels) : num_groups_(num_groups), num_channels_(num_channels) {}
    TORCH_ARG(int64_t, num_groups);
    TORCH_ARG(int64_t, num_channels);
    TORCH_ARG(double, eps) = 1e-5;
    TORCH_ARG(bool, affine) = true;
};

struct EmbeddingOptions {
    EmbeddingOptions(int64_t num_embeddings, int64_t embedding_dim)
        : num_embeddings_(num_embeddings), embedding_dim_(embedding_dim) {}
    TORCH_ARG(int64_t, num_embeddings);
    TORCH_ARG(int64_t, embedding_dim);
    TORCH_ARG(optional<int64_t>, padding_idx);
};

struct RecurrentOptions {
    RecurrentOptions(int64_t input_size, int64_t hidden_size) : input_size_(input_size), hidden_size_(hidden_size) {}
    TORCH_ARG(int64_t, input_size);
    TORCH_ARG(int64_t, hidden_size);
    TORCH_ARG(int64_t, num_layers) = 1;
    TORCH_ARG(bool, bias) = true;
    TORCH_ARG(bool, batch_first) = false;
    TORCH_ARG(double, dropout) = 0;
    TORCH_ARG(bool, bidirectional) = false;
};
using LSTMOptions = RecurrentOptions;
using GRUOptions = RecurrentOptions;

struct MultiheadAttentionOptions {
    MultiheadAttentionOptions(int64_t embed_dim, int64_t num_heads) : embed_dim_(embed_dim), num_heads_(num_heads) {}
    TORCH_ARG(int64_t, embed_dim);
    TORCH_ARG(int64_t, num_heads);
    TORCH_ARG(double, dropout) = 0;
    TORCH_ARG(bool, bias) = true;
};

/// The stride is the kernel's size, unless it is given.
template <size_t D> struct MaxPoolOptions {
    MaxPoolOptions(ExpandingArray<D> kernel_size) : kernel_size_(std::move(kernel_size)) {}
    TORCH_ARG(ExpandingArray<D>, kernel_size);
    TORCH_ARG(ExpandingArray<D>, stride) = kernel_size_;
    TORCH_ARG(ExpandingArray<D>, padding) = 0;
    TORCH_ARG(ExpandingArray<D>, dilation) = 1;
    TORCH_ARG(bool, ceil_mode) = false;
};
using MaxPool1dOptions = MaxPoolOptions<1>;
using MaxPool2dOptions = MaxPoolOptions<2>;

struct AvgPool2dOptions {
    AvgPool2dOptions(ExpandingArray<2> kernel_size) : kernel_size_(std::move(kernel_size)) {}
    TORCH_ARG(ExpandingArray<2>, kernel_size);
    TORCH_ARG(ExpandingArray<2>, stride) = kernel_size_;
    TORCH_ARG(ExpandingArray<2>, padding) = 0;
    TORCH_ARG(bool, ceil_mode) = false;
    TORCH_ARG(bool, count_include_pad) = true;
};

struct AdaptiveAvgPool2dOptions {
    AdaptiveAvgPool2dOptions(ExpandingArray<2> output_size) : output_size_(std::move(output_size)) {}
    TORCH_ARG(ExpandingArray<2>, output_size);
};

struct DropoutOptions {
    DropoutOptions(double p = 0.5) : p_(p) {}
    TORCH_ARG(double, p);
    TORCH_ARG(bool, inplace) = false;
};
using Dropout2dOptions = DropoutOptions;

struct FlattenOptions {
    TORCH_ARG(int64_t, start_dim) = 1;
    TORCH_ARG(int64_t, end_dim) = -1;
};

struct ReLUOptions {
    ReLUOptions(bool inplace = false) : inplace_(inplace) {}
    TORCH_ARG(bool, inplace);
};

struct LeakyReLUOptions {
    TORCH_ARG(double, negative_slope) = 0.01;
    TORCH_ARG(bool, inplace) = false;
};

struct GELUOptions {
    TORCH_ARG(std::string, approximate) = "none";
};

struct SoftmaxOptions {
    SoftmaxOptions(int64_t dim) : dim_(dim) {}
    TORCH_ARG(int64_t, dim);
};
using LogSoftmaxOptions = SoftmaxOptions;

struct MSELossOptions {
    MSELossOptions(Reduction::Reduction reduction = kMean) : reduction_(reduction) {}
    TORCH_ARG(Reduction::Reduction, reduction);
};
using L1LossOptions = MSELossOptions;

struct NLLLossOptions {
    TORCH_ARG(Tensor, weight);
    TORCH_ARG(int64_t, ignore_index) = -100;
    TORCH_ARG(Reduction::Reduction, reduction) = kMean;
};

struct CrossEntropyLossOptions {
    TORCH_ARG(Tensor, weight);
    TORCH_ARG(int64_t, ignore_index) = -100;
    TORCH_ARG(Reduction::Reduction, reduction) = kMean;
    TORCH_ARG(double, label_smoothing) = 0;
};

struct BCELossOptions {
    TORCH_ARG(Tensor, weight);
    TORCH_ARG(Reduction::Reduction, reduction) = kMean;
};

struct BCEWithLogitsLossOptions {
    TORCH_ARG(Tensor, weight);
    TORCH_ARG(Reduction::Reduction, reduction) = kMean;
    TORCH_ARG(Tensor, pos_weight);
};

namespace functional {

using MaxPool1dFuncOptions = MaxPool1dOptions;
using MaxPool2dFuncOptions = MaxPool2dOptions;
using AvgPool2dFuncOptions = AvgPool2dOptions;
using AdaptiveAvgPool2dFuncOptions = AdaptiveAvgPool2dOptions;
using ReLUFuncOptions = ReLUOptions;
using LeakyReLUFuncOptions = LeakyReLUOptions;
using GELUFuncOptions = GELUOptions;
using SoftmaxFuncOptions = SoftmaxOptions;
using LogSoftmaxFuncOptions = LogSoftmaxOptions;
using MSELossFuncOptions = MSELossOptions;
using L1LossFuncOptions = L1LossOptions;
using NLLLossFuncOptions = NLLLossOptions;
using CrossEntropyFuncOptions = CrossEntropyLossOptions;
using BinaryCrossEntropyFuncOptions = BCELossOptions;
using BinaryCrossEntropyWithLogitsFuncOptions = BCEWithLogitsLossOptions;

template <size_t D> struct ConvFuncOptions {
    TORCH_ARG(Tensor, bias);
    TORCH_ARG(ExpandingArray<D>, stride) = 1;
    TORCH_ARG(Padding<D>, padding) = 0;
    TORCH_ARG(ExpandingArray<D>, dilation) = 1;
    TORCH_ARG(int64_t, groups) = 1;
};
using Conv1dFuncOptions = ConvFuncOptions<1>;
using Conv2dFuncOptions = ConvFuncOptions<2>;
using Conv3dFuncOptions = ConvFuncOptions<3>;

struct DropoutFuncOptions {
    TORCH_ARG(double, p) = 0.5;
    TORCH_ARG(bool, training) = true;
    TORCH_ARG(bool, inplace) = false;
};
using Dropout2dFuncOptions = DropoutFuncOptions;

struct LayerNormFuncOptions {
    LayerNormFuncOptions(std::vector<int64_t> normalized_shape) : normalized_shape_(std::move(normalized_shape)) {}
    TORCH_ARG(std::vector<int64_t>, normalized_shape);
    TORCH_ARG(Tensor, weight);
    TORCH_ARG(Tensor, bias);
    TORCH_ARG(double, eps) = 1e-5;
};

struct NormalizeFuncOptions {
    TORCH_ARG(double, p) = 2;
    TORCH_ARG(int64_t, dim) = 1;
    TORCH_ARG(double, eps) = 1e-12;
};

struct CosineSimilarityFuncOptions {
    TORCH_ARG(int64_t, dim) = 1;
    TORCH_ARG(double, eps) = 1e-8;
};

struct PadFuncOptions {
    PadFuncOptions(std::vector<int64_t> pad) : pad_(std::move(pad)) {}
    TORCH_ARG(std::vector<int64_t>, pad);
    TORCH_ARG(PadMode, mode) = kConstant;
    TORCH_ARG(double, value) = 0;
};

struct InterpolateFuncOptions {
    TORCH_ARG(optional<std::vector<int64_t>>, size);
    TORCH_ARG(optional<std::vector<double>>, scale_factor);
    TORCH_ARG(Interpolation, mode) = kNearest;
    TORCH_ARG(bool, align_corners) = false;
};

}  // namespace functional

}  // namespace nn

}  // namespace torch

#endif  // TENON_TORCH_OPTIONS_HPP
