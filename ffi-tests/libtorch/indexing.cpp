// Indexing, and the other things that programs do with tensors every day.

#include <torch/torch.h>

#include "fixed.h"

using namespace torch::indexing;

void reading() {
    const auto x = torch::arange(24).reshape({2, 3, 4});
    SHOW(x.index({1, 2, 3}));
    SHOW(x.index({None, 0}));
    SHOW(x.index({Ellipsis, -1}));
    SHOW(x.index({"...", Slice(1, None, 2)}));
    SHOW(x.index({Slice(), Slice(None, 2), 0}));
    SHOW(x.index({true, 1}));
    SHOW(x.index({x % 5 == 0}));
    SHOW(x.index({torch::tensor({1, 0}), Slice(), torch::tensor({0, 3})}));
    SHOW(x.index({Slice(), torch::tensor({true, false, true})}));
    SHOW(x.index(std::vector<TensorIndex>{0, Slice(-2)}));
    SHOW(x[1][2]);
    SHOW(x[torch::tensor(1)].slice(/*dim=*/1, 1, 3).narrow(0, 1, 2).select(0, 1));
}

void writing() {
    auto x = torch::zeros({3, 4});
    x.index_put_({0, Slice(None, None, 2)}, 1);
    x.index_put_({Slice(1), -1}, torch::tensor({2.0, 3.0}));
    x.index_put_({x == 0}, -1);
    x.index_put_({torch::tensor({1, 1}), torch::tensor({0, 0})}, torch::ones(2), /*accumulate=*/true);
    x[2][1] = 7;
    x[0] += 10;
    x.index({Slice(), 2}) *= 2;
    x.slice(0, 1, 2) = x[0].clone();
    SHOW(x);
}

void making() {
    SHOW(torch::tensor({0.5}));
    SHOW(torch::tensor({1}));
    SHOW(torch::tensor(2.5));
    SHOW(torch::tensor({{1, 2}, {3, 4}}, torch::kFloat64));
    SHOW(torch::tensor({{{1.5}, {2.5}}}));
    SHOW(torch::tensor({{1}, {2}}));
    SHOW(torch::tensor(std::vector<float>{1, 2}));
    SHOW(torch::tensor({0.1}, torch::dtype(torch::kDouble)) - 0.1);
    SHOW(torch::zeros({}));
    SHOW(torch::full({2}, 3));
    SHOW(torch::eye(2, torch::TensorOptions().dtype(torch::kInt32).device(torch::kCPU).layout(torch::kStrided)));
    SHOW(torch::linspace(0, 1, 3));
    SHOW(torch::arange(1, 10, 4, torch::kFloat));
    SHOW(torch::ones(2, torch::ones(1, torch::kShort).options()));
    PRINT(torch::tensor({1.0}, torch::requires_grad()).is_leaf());
    PRINT(torch::randint(0, 10, {2, 3}, torch::kLong).sizes());
    PRINT(torch::randn({2, 3}, torch::device(torch::kCPU).dtype(torch::kHalf)).dtype());
}

void borrowing() {
    std::vector<float> values{1, 2, 3, 4, 5, 6};
    SHOW(torch::from_blob(values.data(), {2, 3}));
    SHOW(torch::from_blob(values.data(), {3, 2}, {1, 3}));
    int32_t counts[] = {7, 8};
    SHOW(torch::from_blob(counts, {2}, torch::kInt).clone());
    int deletions = 0;
    SHOW(torch::from_blob(
        values.data(), {2}, [&](void *) { deletions++; }, torch::kFloat));
    PRINT(deletions);

    auto x = torch::from_blob(values.data(), {2, 3}).t();
    auto elements = x.accessor<float, 2>();
    for (int64_t row = 0; row < elements.size(0); row++) elements[row][1] *= -1;
    PRINT(values[3] + x.data_ptr<float>()[1]);
    PRINT(x.data_ptr() == values.data());
}

void asking() {
    const auto x = fixed({2, 3, 4}, 1);
    PRINT(x.dim() + x.ndimension() + x.numel() + x.size(-1) + x.stride(0) + x.sizes()[1]);
    PRINT(x.sizes().slice(1));
    PRINT(x.strides());
    PRINT(x.nbytes() + x.to(torch::kHalf).element_size() + x.const_data_ptr<float>()[0]);
    PRINT(x.sizes() == torch::IntArrayRef({2, 3, 4}));
    PRINT(x.sizes().vec().size());
    PRINT(x.dtype());
    PRINT(x.to(torch::kLong).dtype());
    PRINT(x.device());
    PRINT(x.dtype() == torch::kFloat32 && x.scalar_type() != torch::kInt && x.dtype() == x.options().dtype());
    PRINT(x.device() == torch::kCPU && x.device().is_cpu() && !x.is_cuda() && x.is_floating_point() &&
          x.is_contiguous());
    PRINT(x.sum().item().toFloat());
    PRINT(torch::Tensor().defined());
}

void computing() {
    const auto x = fixed({2, 3}, 2);
    SHOW(std::get<1>(x.sort(-1, true)));
    SHOW(std::get<0>(torch::sort(x, 0, true)));
    SHOW(std::get<1>(x.topk(2)));
    SHOW(std::get<0>(torch::max(x, 1)));
    SHOW(x.clamp({}, 0.1));
    SHOW(x.clamp(0, torch::nullopt));
    SHOW(x.where(x > 0, -x * 2));
    SHOW(torch::where(x > 0, x, torch::zeros_like(x)));
    SHOW(x.sum({0, 1}, true) + x.mean(1).sum() + x.std(0).max() + x.var({1}, false).min());
    SHOW(torch::cat({x, 1 - x}, 1).permute({1, 0}).contiguous().view({3, -1}));
    SHOW(torch::stack(x.unbind(1)).matmul(x));
    SHOW(torch::einsum("ij,kj->ik", {x, x}));
    SHOW(x.to(torch::kCPU, torch::kDouble).to(x.dtype()).to(x.options()).cpu().to(torch::kDouble).to(x));
    SHOW(x.masked_fill(~(x > 0) & (x < -0.5), 9));
    SHOW(torch::upsample_nearest2d(x.view({1, 1, 2, 3}), {}, std::vector<double>{2, 1}));
    SHOW(torch::fft::rfft(x).abs() + torch::special::erfcx(x).sum());
    PRINT(torch::allclose(x, x + 1e-9) && x.equal(x.clone()));
    try {
        TORCH_CHECK(x.dim() == 3, "the rank is ", x.dim());
    } catch (const c10::Error &error) {
        PRINT(std::string(error.what()).substr(0, 13));
    }
}

int main() {
    reading();
    writing();
    making();
    borrowing();
    asking();
    computing();
}
