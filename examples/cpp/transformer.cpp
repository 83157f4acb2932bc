// Trains a small transformer to continue sequences that repeat after three tokens, and then runs an exported model.
//
// `transformer CHECKPOINT EPOCHS MODEL` goes on from the checkpoint, if it is there, until that many epochs are done.

#include <filesystem>
#include <iostream>
#include <tenon.hpp>

using namespace tenon;

constexpr int64_t width = 32;

Layer block() {
    const Layer norm = Layer::layer_norm({width});
    const Layer attention = Layer::multihead_attention(width, 4, 0.0, true, /*batch_first=*/true, /*causal=*/true);
    const Layer mlp = Layer::sequential({Layer::layer_norm({width}), Layer::linear(width, 2 * width),
                                         Layer::activation("gelu"), Layer::linear(2 * width, width)});
    const auto forward = [=](const Tensors &inputs) {
        const Tensor mixed = inputs[0] + attention(norm(inputs[0]));
        return mixed + mlp(mixed);
    };
    return Layer::custom("Block", forward, {}, {"norm", "attention", "mlp"}, {norm, attention, mlp});
}

Layer transformer() {
    const Layer tokens = Layer::embedding(10, width);
    const Layer body = Layer::sequential({block(), block(), Layer::linear(width, 10)});
    const TensorMap parameters;
    parameters.set("positions", randn({11, width}));
    // A layer's own parameters follow its inputs.
    const auto forward = [=](const Tensors &given) { return body(tokens(given[0]) + given[1]); };
    return Layer::custom("Transformer", forward, parameters, {"tokens", "body"}, {tokens, body});
}

int main(int count, char **arguments) {
    if (count != 4) {
        std::cerr << "usage: transformer CHECKPOINT EPOCHS MODEL\n";
        return 2;
    }
    const std::string path = arguments[1];
    manual_seed(0);
    const Loader loader = Loader::of_tensors({randint(10, {256, 3}).tile({1, 4})}, 32);
    loader.prefetch();
    const Layer model = transformer();
    const Optimizer optimizer = Optimizer::adam(model.parameters(), 0.003);
    int64_t epoch = 0;
    if (std::filesystem::exists(path)) {
        const TensorMap saved = load(path);
        model.load(saved, "model.");
        optimizer.load(saved, "optimizer.");
        epoch = saved.get("epochs").item<int64_t>();
    }

    const auto train = [&](const Tensor &batch) {
        optimizer.zero_grad();
        // The first three tokens cannot be foreseen.
        const Tensor scores = model(batch[{Slice(), Slice(0, -1)}])[{Slice(), Slice(2)}];
        const Tensor loss = cross_entropy_loss(scores.mT(), batch[{Slice(), Slice(3)}]);
        loss.backward();
        optimizer.step();
        return loss.detach();
    };
    const auto step = compile(train, /*strict=*/true);
    for (; epoch < std::stoll(arguments[2]); epoch++) {
        Tensor loss;
        loader.start(epoch);
        for (const Tensors &batch : loader) loss = step(batch[0]);
        const TensorMap saved;
        saved.set("epochs", Tensor::from_scalar(epoch + 1));
        model.save(saved, "model.");
        optimizer.save(saved, "optimizer.");
        save(path, saved);
        std::cout << "epoch " << epoch << " loss " << loss.item<float>() << "\n";
    }

    std::cout << Model::load(arguments[3])(ones({1, 3}))[0] << "\n";
}
