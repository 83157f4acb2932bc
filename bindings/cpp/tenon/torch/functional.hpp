// `nn::functional` and `nn::utils`.

#ifndef TENON_TORCH_FUNCTIONAL_HPP
#define TENON_TORCH_FUNCTIONAL_HPP

#include "options.hpp"

namespace torch::nn {

namespace functional {

using torch::linear;
using torch::mish;
using torch::one_hot;
using torch::relu6;
using torch::silu;

inline Tensor elu(const Tensor &input) { return torch::elu(input); }
inline Tensor softplus(const Tensor &input) { return torch::softplus(input); }
inline Tensor embedding(const Tensor &input, const Tensor &weight) { return torch::embedding(weight, input); }
inline Tensor gelu(const Tensor &input, const GELUOptions &options = {}) {
    return torch::gelu(input, options.approximate());
}
inline Tensor softmax(const Tensor &input, const SoftmaxOptions &options) { return input.softmax(options.dim()); }
inline Tensor log_softmax(const Tensor &input, const LogSoftmaxOptions &options) {
    return input.log_softmax(options.dim());
}
inline Tensor relu(const Tensor &input, const ReLUOptions &options = {}) {
    return options.inplace() ? input.relu_() : input.relu();
}

inline Tensor leaky_relu(const Tensor &input, const LeakyReLUOptions &options = {}) {
    return options.inplace() ? input.leaky_relu_(options.negative_slope()) : input.leaky_relu(options.negative_slope());
}

inline Tensor dropout(const Tensor &input, const DropoutFuncOptions &options = {}) {
    const Tensor result = torch::dropout(input, options.p(), options.training());
    return options.inplace() && options.training() ? input.copy_(result) : result;
}

inline Tensor dropout2d(const Tensor &input, const Dropout2dFuncOptions &options = {}) {
    const Tensor result = torch::feature_dropout(input, options.p(), options.training());
    return options.inplace() && options.training() ? input.copy_(result) : result;
}

/// `conv1d`, `conv2d` or `conv3d`.
template <size_t D> Tensor convolve(const Tensor &input, const Tensor &weight, const ConvFuncOptions<D> &options) {
    const auto with = [&](const auto &padding) {
        const auto &[bias, stride, dilation] = std::tie(options.bias(), options.stride(), options.dilation());
        if (D == 1) return torch::conv1d(input, weight, bias, stride, padding, dilation, options.groups());
        if (D == 2) return torch::conv2d(input, weight, bias, stride, padding, dilation, options.groups());
        return torch::conv3d(input, weight, bias, stride, padding, dilation, options.groups());
    };
    return options.padding().name != nullptr ? with(options.padding().name) : with(options.padding().numbers);
}
inline Tensor conv1d(const Tensor &input, const Tensor &weight, const Conv1dFuncOptions &options = {}) {
    return convolve(input, weight, options);
}
inline Tensor conv2d(const Tensor &input, const Tensor &weight, const Conv2dFuncOptions &options = {}) {
    return convolve(input, weight, options);
}
inline Tensor conv3d(const Tensor &input, const Tensor &weight, const Conv3dFuncOptions &options = {}) {
    return convolve(input, weight, options);
}

inline Tensor max_pool1d(const Tensor &input, const MaxPool1dOptions &options) {
    return input.max_pool1d(options.kernel_size(), options.stride(), options.padding(), options.dilation(),
                            options.ceil_mode());
}

inline Tensor max_pool2d(const Tensor &input, const MaxPool2dOptions &options) {
    return input.max_pool2d(options.kernel_size(), options.stride(), options.padding(), options.dilation(),
                            options.ceil_mode());
}

inline Tensor avg_pool2d(const Tensor &input, const AvgPool2dOptions &options) {
    return input.avg_pool2d(options.kernel_size(), options.stride(), options.padding(), options.ceil_mode(),
                            options.count_include_pad());
}

inline Tensor adaptive_avg_pool2d(const Tensor &input, const AdaptiveAvgPool2dOptions &options) {
    return input.adaptive_avg_pool2d(options.output_size());
}

/// Resizes a batch of images.
inline Tensor interpolate(const Tensor &input, const InterpolateFuncOptions &options) {
    const MaybeList<int64_t> size = options.size();
    const MaybeList<double> factors = options.scale_factor();
    if (options.mode() == kBilinear) return input.upsample_bilinear2d(size, options.align_corners(), factors);
    if (options.mode() == kBicubic) return input.upsample_bicubic2d(size, options.align_corners(), factors);
    return input.upsample_nearest2d(size, factors);
}

inline Tensor layer_norm(const Tensor &input, const LayerNormFuncOptions &options) {
    return input.layer_norm(options.normalized_shape(), options.weight(), options.bias(), options.eps());
}

inline Tensor normalize(const Tensor &input, const NormalizeFuncOptions &options = {}) {
    return input.div(torch::linalg_vector_norm(input, options.p(), options.dim(), true).clamp_min(options.eps()));
}

inline Tensor cosine_similarity(const Tensor &a, const Tensor &b, const CosineSimilarityFuncOptions &options = {}) {
    return torch::cosine_similarity(a, b, options.dim(), options.eps());
}

inline Tensor pad(const Tensor &input, const PadFuncOptions &options) {
    return input.pad(options.pad(), options.mode().name, options.value() != 0 ? optional(options.value()) : nullopt);
}

inline Tensor mse_loss(const Tensor &input, const Tensor &target, const MSELossOptions &options = {}) {
    return torch::mse_loss(input, target, options.reduction());
}

inline Tensor l1_loss(const Tensor &input, const Tensor &target, const L1LossOptions &options = {}) {
    return torch::l1_loss(input, target, options.reduction());
}

inline Tensor nll_loss(const Tensor &input, const Tensor &target, const NLLLossOptions &options = {}) {
    return torch::nll_loss_nd(input, target, options.weight(), options.reduction(), options.ignore_index());
}

inline Tensor cross_entropy(const Tensor &input, const Tensor &target, const CrossEntropyLossOptions &options = {}) {
    return torch::cross_entropy_loss(input, target, options.weight(), options.reduction(), options.ignore_index(),
                                     options.label_smoothing());
}

inline Tensor binary_cross_entropy(const Tensor &input, const Tensor &target, const BCELossOptions &options = {}) {
    return torch::binary_cross_entropy(input, target, options.weight(), options.reduction());
}

inline Tensor binary_cross_entropy_with_logits(const Tensor &input, const Tensor &target,
                                               const BCEWithLogitsLossOptions &options = {}) {
    return torch::binary_cross_entropy_with_logits(input, target, options.weight(), options.pos_weight(),
                                                   options.reduction());
}

}  // namespace functional

namespace utils {

/// Scales the gradients down to a joint Euclidean norm of `limit`, and gives their norm before that.
inline double clip_grad_norm_(const TensorList &parameters, double limit) {
    return tenon::clip_grad_norm(detail::numbered(parameters), limit);
}
inline void clip_grad_value_(const TensorList &parameters, double limit) {
    tenon::clip_grad_value(detail::numbered(parameters), limit);
}

}  // namespace utils

}  // namespace torch::nn

#endif  // TENON_TORCH_FUNCTIONAL_HPP
