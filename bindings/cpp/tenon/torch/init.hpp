// Initial weights. Each function writes without recording, and gives its tensor back.

#ifndef TENON_TORCH_INIT_HPP
#define TENON_TORCH_INIT_HPP

#include "autograd.hpp"

namespace torch {

enum class FanMode { In, Out };
inline constexpr auto kFanIn = FanMode::In, kFanOut = FanMode::Out;

/// The activation that follows a weight.
struct Nonlinearity {
    const char *name;
};
inline constexpr Nonlinearity kLinear{"linear"}, kConv1D{"linear"}, kConv2D{"linear"}, kConv3D{"linear"};
inline constexpr Nonlinearity kSigmoid{"sigmoid"}, kTanh{"tanh"}, kReLU{"relu"}, kLeakyReLU{"leaky_relu"};

namespace nn::init {

inline double calculate_gain(Nonlinearity activation, double slope = 0.01) {
    return tenon::init_gain(activation.name, slope);
}

inline Tensor constant_(const Tensor &tensor, Scalar value) {
    const NoGradGuard guard;
    return tensor.fill_(value);
}
inline Tensor zeros_(const Tensor &tensor) { return constant_(tensor, 0); }
inline Tensor ones_(const Tensor &tensor) { return constant_(tensor, 1); }

inline Tensor eye_(const Tensor &matrix) {
    const NoGradGuard guard;
    TORCH_CHECK(matrix.dim() == 2, "eye_: the shape ", matrix.sizes(), " is not a matrix's");
    return matrix.copy_(torch::eye(matrix.size(0), matrix.size(1), matrix.options()));
}

inline Tensor uniform_(const Tensor &tensor, double low = 0, double high = 1) {
    const NoGradGuard guard;
    return tensor.uniform_(low, high);
}

inline Tensor normal_(const Tensor &tensor, double mean = 0, double deviation = 1) {
    const NoGradGuard guard;
    return tensor.normal_(mean, deviation);
}

inline Tensor xavier_uniform_(const Tensor &weight, double gain = 1) {
    tenon::init_xavier_uniform(weight, gain);
    return weight;
}

inline Tensor xavier_normal_(const Tensor &weight, double gain = 1) {
    tenon::init_xavier_normal(weight, gain);
    return weight;
}

inline Tensor orthogonal_(const Tensor &weight, double gain = 1) {
    tenon::init_orthogonal(weight, gain);
    return weight;
}

inline Tensor kaiming_uniform_(const Tensor &weight, double slope = 0, FanMode mode = kFanIn,
                               Nonlinearity activation = kLeakyReLU) {
    tenon::init_kaiming_uniform(weight, calculate_gain(activation, slope), mode == kFanOut);
    return weight;
}

inline Tensor kaiming_normal_(const Tensor &weight, double slope = 0, FanMode mode = kFanIn,
                              Nonlinearity activation = kLeakyReLU) {
    tenon::init_kaiming_normal(weight, calculate_gain(activation, slope), mode == kFanOut);
    return weight;
}

}  // namespace nn::init

}  // namespace torch

#endif  // TENON_TORCH_INIT_HPP
