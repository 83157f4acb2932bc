// Each module, functional form and optimizer, once.

#include <torch/torch.h>

#include "fixed.h"

namespace nn = torch::nn;
namespace F = torch::nn::functional;
namespace optim = torch::optim;

/// Also shows the names and shapes of its parameters.
template <typename Holder> Holder with_fixed_weights(Holder module) {
    fix_weights(*module, 0.5);
    for (const auto &item : module->named_parameters()) std::cout << item.key() << " " << item->sizes() << "\n";
    return module;
}
#define RUN(module, ...) show(#module, with_fixed_weights(module)(__VA_ARGS__))

void layers() {
    const auto rows = fixed({2, 4}, 1), line = fixed({2, 4, 5}, 2), image = fixed({1, 2, 4, 4}, 3);
    RUN(nn::Linear(nn::LinearOptions(4, 2).bias(false)), rows);
    RUN(nn::Conv1d(nn::Conv1dOptions(4, 2, 2).dilation(2).groups(2)), line);
    RUN(nn::Conv2d(nn::Conv2dOptions(2, 1, {2, 3}).stride({2, 1}).padding({0, 1})), image);
    RUN(nn::Conv3d(1, 1, 2), image.unsqueeze(0));
    RUN(nn::ConvTranspose1d(nn::ConvTranspose1dOptions(4, 2, 2).stride(2).output_padding(1).groups(2)), line);
    RUN(nn::BatchNorm1d(nn::BatchNormOptions(4).affine(false).track_running_stats(false)), line);
    RUN(nn::LayerNorm(nn::LayerNormOptions({4}).eps(0.1)), rows);
    RUN(nn::GroupNorm(2, 4), line);
    RUN(nn::Embedding(nn::EmbeddingOptions(3, 2).padding_idx(-1)), torch::tensor({2, 0}));
    RUN(nn::MaxPool1d(2), line);
    RUN(nn::MaxPool2d(nn::MaxPool2dOptions(3).stride(2).ceil_mode(true)), image);
    RUN(nn::AvgPool2d(2), image);
    RUN(nn::AdaptiveAvgPool2d(nn::AdaptiveAvgPool2dOptions({1, 2})), image);
    RUN(nn::Softmax(1), rows);
    RUN(nn::LogSoftmax(nn::LogSoftmaxOptions(0)), rows);
    auto plain = nn::Sequential(nn::Flatten(), nn::GELU(), nn::ELU(), nn::SiLU(), nn::Mish(), nn::Tanh(), nn::ReLU(),
                                nn::Softplus());
    plain->push_back("last", nn::Identity());
    plain->push_back(nn::Dropout(0.9));
    plain->eval();
    SHOW(plain->forward(image));
    PRINT(plain->named_children().keys()[8]);
    PRINT(nn::Dropout2d(1.0)(image).sum().item<float>());
}

void sequences() {
    const auto x = fixed({3, 2, 4}, 4);
    auto lstm = with_fixed_weights(nn::LSTM(nn::LSTMOptions(4, 2).num_layers(2).bidirectional(true).batch_first(true)));
    auto [output, state] = lstm(x);
    SHOW(output);
    SHOW(std::get<0>(lstm->forward(x, state)));
    SHOW(std::get<1>(with_fixed_weights(nn::GRU(4, 3))(x)));

    auto attention = with_fixed_weights(nn::MultiheadAttention(4, 2));
    const auto future = torch::full({3, 3}, -1e9).triu(1);
    const auto padding = torch::tensor({{false, false, true}, {false, false, false}});
    auto [mixed, weights] = attention(x, x * 2, -x, padding, true, future);
    SHOW(mixed);
    SHOW(weights);
    SHOW(std::get<0>(attention(x, x, x, torch::Tensor(), false, future)));
}

void functions() {
    const auto x = fixed({3, 4}, 5), y = fixed({3, 4}, 6).sigmoid(), labels = torch::tensor({3, 0, 1});
    SHOW(nn::CrossEntropyLoss(nn::CrossEntropyLossOptions().label_smoothing(0.1).ignore_index(1))(x, labels));
    SHOW(nn::NLLLoss(nn::NLLLossOptions().weight(y[0]).reduction(torch::kNone))(x, labels));
    SHOW(nn::L1Loss(torch::kSum)(x, y) + nn::BCELoss()(x.sigmoid(), y) + nn::BCEWithLogitsLoss()(x, y));
    SHOW(F::cross_entropy(x, labels) + F::mse_loss(x, y, F::MSELossFuncOptions(torch::kSum)));
    SHOW(F::normalize(x) + F::softmax(x, F::SoftmaxFuncOptions(1)) + F::relu(x) + F::one_hot(labels, 4));
    SHOW(F::layer_norm(x, F::LayerNormFuncOptions({4})) + F::dropout(x, F::DropoutFuncOptions().training(false)));
    SHOW(F::gelu(x, F::GELUFuncOptions().approximate("tanh")) + F::embedding(labels, x.t()).sum());
    SHOW(F::pad(x, F::PadFuncOptions({1, 0}).value(2)));
    SHOW(F::pad(x, F::PadFuncOptions({0, 2}).mode(torch::kReflect)));
    SHOW(F::cosine_similarity(x, y) + F::linear(x, y, labels.to(torch::kFloat)));
    SHOW(F::conv2d(x.view({1, 1, 3, 4}), y.view({2, 1, 2, 3}), F::Conv2dFuncOptions().stride(2).padding(1)));
}

void resizing_and_batches() {
    const auto image = fixed({1, 1, 2, 3}, 7);
    SHOW(F::interpolate(image, F::InterpolateFuncOptions().scale_factor(std::vector<double>{2, 1.5})));
    SHOW(F::interpolate(
        image,
        F::InterpolateFuncOptions().size(std::vector<int64_t>{3, 2}).mode(torch::kBilinear).align_corners(true)));

    namespace data = torch::data;
    auto rows = data::datasets::TensorDataset(fixed({5, 2}, 8)).map(data::transforms::Stack<data::TensorExample>());
    auto loader =
        data::make_data_loader<data::samplers::SequentialSampler>(rows, data::DataLoaderOptions(2).drop_last(true));
    for (const auto &batch : *loader) SHOW(batch.data);
}

struct Stack : nn::Module {
    Stack() {
        blocks = register_module("blocks", nn::ModuleList(nn::Linear(4, 4), nn::Linear(4, 4)));
        gain = register_parameter("gain", torch::ones(4));
        calls = register_buffer("calls", torch::zeros({}));
    }

    torch::Tensor forward(torch::Tensor x) {
        calls += 1;
        for (const auto &block : *blocks) x = block->as<nn::Linear>()->forward(x).tanh();
        return x * gain;
    }

    nn::ModuleList blocks{nullptr};
    torch::Tensor gain, calls;
};

void train(Stack &model, optim::Optimizer &optimizer) {
    fix_weights(model, 0.7);
    for (int step = 0; step < 4; step++) {
        optimizer.zero_grad(/*set_to_none=*/step % 2 == 0);
        model.forward(fixed({2, 4}, step).to(model.gain.dtype())).square().sum().backward();
        PRINT(nn::utils::clip_grad_norm_(model.parameters(), 0.5));
        optimizer.step();
        optimizer.param_groups().back().options().set_lr(0.02);
    }
    SHOW(model.gain);
    SHOW(model.blocks[1]->as<nn::Linear>()->bias);
}

void optimizers() {
    Stack model;
    std::cout << model << "\n";
    optim::RMSprop rmsprop(model.parameters(), optim::RMSpropOptions(0.01).momentum(0.3));
    train(model, rmsprop);

    std::vector<optim::OptimizerParamGroup> groups;
    groups.emplace_back(model.blocks->parameters());
    groups.emplace_back(std::vector{model.gain},
                        std::make_unique<optim::AdamWOptions>(optim::AdamWOptions(0.1).weight_decay(0.5)));
    optim::AdamW adamw(groups, 0.01);
    train(model, adamw);
    static_cast<optim::AdamWOptions &>(adamw.param_groups()[0].options()).eps(0.1);
    train(model, adamw);

    optim::SGD sgd(model.parameters(), optim::SGDOptions(0.1).momentum(0.9).nesterov(true).weight_decay(0.1));
    model.to(torch::kDouble);
    train(model, sgd);
    SHOW(model.calls);
}

void initializers() {
    auto weight = torch::empty({200, 300}, torch::requires_grad());
    const auto deviation = [](const torch::Tensor &x) { return std::round(x.std().item<double>() * 50); };
    PRINT(deviation(nn::init::xavier_uniform_(weight, 2)));
    PRINT(deviation(nn::init::xavier_normal_(weight)));
    PRINT(deviation(nn::init::kaiming_normal_(weight, 0, torch::kFanOut, torch::kReLU)));
    PRINT(deviation(nn::init::kaiming_uniform_(weight)));
    PRINT(deviation(nn::Linear(300, 200)->weight));
    PRINT(torch::allclose(nn::init::orthogonal_(weight).mm(weight.t()), torch::eye(200), 0, 1e-5));
    PRINT(nn::init::constant_(weight, 2).mean().item<float>() + nn::init::calculate_gain(torch::kTanh));
}

int main() {
    // libtorch leaves this set when it prints a module.
    std::cout << std::boolalpha;
    layers();
    sequences();
    functions();
    resizing_and_batches();
    optimizers();
    initializers();
}
