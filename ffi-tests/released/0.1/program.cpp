#include <iostream>
#include <tenon.hpp>

int main(int /*count*/, char **arguments) {
    const tenon::Tensor x = tenon::load(arguments[1]).get("")[{tenon::Slice(), 1}].to(tenon::DType::F64);
    x.set_requires_grad(true);
    (x * x).sum().backward();
    std::cout << x.grad()->sum().item<int>() << "\n";
}
