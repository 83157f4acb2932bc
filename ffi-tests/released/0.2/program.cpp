#include <tenon/torch.hpp>

int main(int /*count*/, char **arguments) {
    const torch::Tensor table = tenon::load(arguments[1]).get("table");
    const auto total = tenon::compile([&](const torch::Tensor &x) { return torch::linear(x, table).sum(); });
    const torch::Tensor x = torch::ones({1, 32}, torch::requires_grad());
    total(x).backward();
    std::cout << table.encoding() << " " << x.grad().index({0, -1}).item<int>() << "\n";
}
