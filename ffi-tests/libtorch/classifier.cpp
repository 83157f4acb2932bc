// A convolutional classifier of digits, which it reads from the folder that it runs in.

#include <torch/torch.h>

#include "fixed.h"

struct Net : torch::nn::Module {
    Net()
        : conv1(torch::nn::Conv2dOptions(1, 4, /*kernel_size=*/5)),
          conv2(torch::nn::Conv2dOptions(4, 8, 5)),
          fc1(128, 20) {
        register_module("conv1", conv1);
        register_module("conv2", conv2);
        register_module("fc1", fc1);
        fc2 = register_module("fc2", torch::nn::Linear(20, 10));
    }

    torch::Tensor forward(torch::Tensor x) {
        x = torch::relu(torch::max_pool2d(conv1->forward(x), 2));
        x = torch::relu(torch::max_pool2d(conv2(x), 2));
        x = torch::relu(fc1->forward(x.view({-1, 128})));
        x = torch::dropout(x, /*p=*/0.0, /*train=*/is_training());
        return torch::log_softmax(fc2->forward(x), /*dim=*/1);
    }

    torch::nn::Conv2d conv1, conv2;
    torch::nn::Linear fc1, fc2{nullptr};
};

template <typename Loader>
void train(Net &model, torch::Device device, Loader &loader, torch::optim::Optimizer &optimizer) {
    model.train();
    int batches = 0;
    for (auto &batch : loader) {
        if (++batches > 4) break;
        auto data = batch.data.to(device), targets = batch.target.to(device);
        optimizer.zero_grad();
        auto loss = torch::nll_loss(model.forward(data), targets);
        loss.backward();
        optimizer.step();
        std::cout << "batch of " << batch.data.size(0) << " loss " << loss.template item<float>() << "\n";
    }
}

template <typename Loader> void test(Net &model, Loader &loader) {
    torch::NoGradGuard no_grad;
    model.eval();
    double loss = 0;
    int64_t correct = 0;
    for (const auto &batch : loader) {
        auto output = model.forward(batch.data);
        loss += torch::nll_loss(output, batch.target, /*weight=*/{}, torch::Reduction::Sum).template item<float>();
        correct += output.argmax(1).eq(batch.target).sum().template item<int64_t>();
    }
    std::cout << "test loss " << loss << " correct " << correct << "\n";
}

int main() {
    torch::manual_seed(1);
    torch::Device device(torch::cuda::is_available() ? torch::kCUDA : torch::kCPU);
    auto model = std::make_shared<Net>();
    fix_weights(*model);
    model->to(device);

    namespace data = torch::data;
    auto digits =
        data::datasets::MNIST(".").map(data::transforms::Normalize<>(0.1307, 0.3081)).map(data::transforms::Stack<>());
    PRINT(digits.size().value_or(0));
    auto train_loader = data::make_data_loader<data::samplers::SequentialSampler>(std::move(digits), 16);
    auto held_out = data::datasets::MNIST(".", data::datasets::MNIST::Mode::kTest).map(data::transforms::Stack<>());
    auto test_loader =
        data::make_data_loader(std::move(held_out), data::DataLoaderOptions().batch_size(700).workers(2));

    torch::optim::SGD optimizer(model->parameters(), torch::optim::SGDOptions(0.05).momentum(0.5));
    torch::optim::StepLR schedule(optimizer, /*step_size=*/1, /*gamma=*/0.5);
    for (int epoch = 0; epoch < 3; epoch++) {
        train(*model, device, *train_loader, optimizer);
        schedule.step();
        PRINT(optimizer.param_groups()[0].options().get_lr());
    }

    test(*model, *test_loader);
    torch::save(model, "net.pt");
    auto copy = std::make_shared<Net>();
    torch::load(copy, "net.pt");
    test(*copy, *test_loader);
    for (const auto &pair : copy->named_parameters()) std::cout << pair.key() << " " << pair.value().sizes() << "\n";
}
