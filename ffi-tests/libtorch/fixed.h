// The two libraries draw different random numbers, so these programs start from fixed ones. Include the library first.

#pragma once

#include <iostream>
#include <string>

/// Values from -1 to 1 with no pattern that matters.
inline torch::Tensor fixed(const torch::IntArrayRef &sizes, int seed) {
    const torch::Tensor steps = torch::arange(torch::empty(sizes).numel(), torch::kDouble);
    return torch::sin(steps * steps * 0.37 + seed).to(torch::kFloat).reshape(sizes);
}

inline void fix_weights(torch::nn::Module &module, double scale = 0.2) {
    torch::NoGradGuard no_grad;
    int seed = 0;
    for (auto &parameter : module.parameters()) parameter.copy_(fixed(parameter.sizes(), ++seed) * scale);
}

inline void show(const std::string &name, const torch::Tensor &tensor) {
    std::cout << name << " " << tensor.scalar_type() << " " << tensor.sizes();
    const torch::Tensor flat = tensor.detach().to(torch::kDouble).reshape({-1});
    for (int64_t i = 0; i < flat.size(0); i++) std::cout << " " << flat[i].item<double>();
    std::cout << "\n";
}

#define SHOW(...) show(#__VA_ARGS__, __VA_ARGS__)
#define PRINT(...) (std::cout << #__VA_ARGS__ << " " << (__VA_ARGS__) << "\n")
