// Work that is too quick to start from Python, and the loops that measure the machine.

#include <ATen/ops/add.h>
#include <ATen/ops/matmul.h>
#include <ATen/ops/select.h>
#include <ATen/ops/sum.h>
#include <ATen/ops/tanh.h>
#include <ATen/ops/transpose.h>
#include <ATen/ops/from_blob.h>
#include <ATen/core/Tensor.h>
#include <c10/core/InferenceMode.h>
#include <tenon.h>

#include <array>

namespace {

constexpr int CALLS = 1000;

// In the order of `NAMES` in cases/small.py.
constexpr std::array<tn_status (*)(tn_tensor, tn_tensor *), 6> OURS = {
    [](tn_tensor x, tn_tensor *y) { return tn_add_tt(x, x, y); },
    tn_tanh_t,
    tn_sum_t,
    [](tn_tensor x, tn_tensor *y) { return tn_matmul_tt(x, x, y); },
    [](tn_tensor x, tn_tensor *y) { return tn_transpose_tll(x, 0, 1, y); },
    [](tn_tensor x, tn_tensor *y) { return tn_select_tll(x, 0, 1, y); },
};

constexpr std::array<at::Tensor (*)(const at::Tensor &), 6> THEIRS = {
    [](const at::Tensor &x) { return at::add(x, x); },
    [](const at::Tensor &x) { return at::tanh(x); },
    [](const at::Tensor &x) { return at::sum(x); },
    [](const at::Tensor &x) { return at::matmul(x, x); },
    [](const at::Tensor &x) { return at::transpose(x, 0, 1); },
    [](const at::Tensor &x) { return at::select(x, 0, 1); },
};

}  // namespace

// Each makes a thousand calls on the 4 x 4 `elements`, and gives the sum of the last result.
extern "C" double ours(size_t which, const float *elements) {
    tn_tensor x = nullptr, y = nullptr;
    tn_scalar total{};
    tn_tensor_from_data(elements, TN_F32, TN_INTS(4, 4), &x);
    for (int call = 0; call < CALLS; call++) {
        tn_tensor_release(y);
        OURS[which](x, &y);
    }
    tn_tensor_release(x);
    tn_sum_t(y, &x);
    tn_tensor_item(x, &total);
    tn_tensor_release(x);
    tn_tensor_release(y);
    return total.value.real;
}

extern "C" double theirs(size_t which, float *elements) {
    const c10::InferenceMode inference;
    at::Tensor x = at::from_blob(elements, {4, 4}).clone(), y;
    for (int call = 0; call < CALLS; call++) {
        y.reset();
        y = THEIRS[which](x);
    }
    return y.sum().item<double>();
}
