// A small convolutional GAN, which stops halfway and goes on from its checkpoints.

#include <torch/torch.h>

#include "fixed.h"

using namespace torch;

struct PainterImpl : nn::Module {
    explicit PainterImpl(int noise_size)
        : conv1(nn::ConvTranspose2dOptions(noise_size, 8, 4).bias(false)),
          norm(8),
          conv2(nn::ConvTranspose2dOptions(8, 1, 4).stride(2).padding(1).bias(false)) {
        register_module("conv1", conv1);
        register_module("norm", norm);
        register_module("conv2", conv2);
    }

    torch::Tensor forward(const torch::Tensor &noise) { return torch::tanh(conv2(torch::relu(norm(conv1(noise))))); }

    nn::ConvTranspose2d conv1;
    nn::BatchNorm2d norm;
    nn::ConvTranspose2d conv2;
};
TORCH_MODULE(Painter);

nn::Sequential new_critic() {
    return nn::Sequential(nn::Conv2d(nn::Conv2dOptions(1, 4, 4).stride(2).padding(1).bias(false)),
                          nn::LeakyReLU(nn::LeakyReLUOptions().negative_slope(0.2)),
                          nn::Conv2d(nn::Conv2dOptions(4, 8, 3).padding(torch::kSame).bias(false)), nn::BatchNorm2d(8),
                          nn::Functional(torch::leaky_relu, 0.2), nn::Conv2d(8, 1, 4), nn::Sigmoid());
}

void train(int first_step, int last_step) {
    Painter painter(5);
    nn::Sequential critic = new_critic();
    fix_weights(*painter);
    fix_weights(*critic);
    const auto options = optim::AdamOptions(2e-3).betas(std::make_tuple(0.5, 0.9));
    optim::Adam painter_optimizer(painter->parameters(), options);
    optim::Adam critic_optimizer(critic->parameters(), options);
    if (first_step > 0) {
        torch::load(painter, "painter.pt");
        torch::load(painter_optimizer, "painter-optimizer.pt");
        torch::load(critic, "critic.pt");
        torch::load(critic_optimizer, "critic-optimizer.pt");
    }

    for (int step = first_step; step < last_step; step++) {
        critic->zero_grad();
        torch::Tensor labels = torch::empty(6).fill_(0.9);
        torch::Tensor real_loss =
            torch::binary_cross_entropy(critic->forward(fixed({6, 1, 8, 8}, step)).reshape(labels.sizes()), labels);
        real_loss.backward();
        torch::Tensor fakes = painter->forward(fixed({6, 5, 1, 1}, -step));
        torch::Tensor fake_loss =
            torch::binary_cross_entropy(critic->forward(fakes.detach()).view(-1), torch::zeros(6));
        fake_loss.backward();
        critic_optimizer.step();

        painter->zero_grad();
        torch::Tensor painter_loss = torch::binary_cross_entropy(critic->forward(fakes).view(-1), labels.fill_(1));
        painter_loss.backward();
        painter_optimizer.step();
        std::cout << step << " critic " << (real_loss + fake_loss).item<float>() << " painter "
                  << painter_loss.item<float>() << "\n";
    }

    torch::save(painter, "painter.pt");
    torch::save(painter_optimizer, "painter-optimizer.pt");
    torch::save(critic, "critic.pt");
    torch::save(critic_optimizer, "critic-optimizer.pt");
    painter->eval();
    torch::save((painter(fixed({1, 5, 1, 1}, 0)) + 1.0) / 2.0, "sample.pt");
    SHOW(painter->norm->running_var);
    SHOW(painter->norm->num_batches_tracked);
}

int main() {
    train(0, 4);
    train(4, 8);
    torch::Tensor sample;
    torch::load(sample, "sample.pt");
    SHOW(sample);
}
