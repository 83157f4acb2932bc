// Trains a small network to tell the points inside a circle from those outside.

#include <iostream>
#include <tenon.hpp>

using namespace tenon;

int main() {
    const Tensor points = rand({512, 2}) * 2 - 1;
    const Tensor labels = (points.square().sum(1) < 0.6).to(DType::I64);

    const Layer model = Layer::sequential({Layer::linear(2, 32), Layer::activation("tanh"), Layer::linear(32, 2)});
    const Optimizer optimizer = Optimizer::adam(model.parameters(), 0.03);
    for (int step = 0; step < 300; step++) {
        optimizer.zero_grad();
        cross_entropy_loss(model(points), labels).backward();
        optimizer.step();
    }

    const NoGrad inference;
    std::cout << "accuracy " << (model(points).argmax(1) == labels).mean(DType::F32).item<float>() << "\n";
}
