// Gradients, and functions with a gradient of their own.

#include <torch/torch.h>

#include "fixed.h"

using namespace torch::autograd;

struct Affine : Function<Affine> {
    static torch::Tensor forward(AutogradContext *context, const torch::Tensor &input, const torch::Tensor &weight,
                                 const torch::Tensor &bias) {
        context->save_for_backward({input, weight});
        auto output = input.mm(weight.t());
        output += bias.unsqueeze(0).expand_as(output);
        return output;
    }

    static tensor_list backward(AutogradContext *context, tensor_list grads) {
        auto saved = context->get_saved_variables();
        auto at_input = context->needs_input_grad(0) ? grads[0].mm(saved[1]) : torch::Tensor();
        return {at_input, grads[0].t().mm(saved[0]), grads[0].sum(0)};
    }
};

struct Scale : Function<Scale> {
    static torch::Tensor forward(AutogradContext *context, double factor, const torch::Tensor &input) {
        context->saved_data["factor"] = factor;
        return input * factor;
    }

    static tensor_list backward(AutogradContext *context, tensor_list grads) {
        return {torch::Tensor(), grads[0] * context->saved_data["factor"].toDouble()};
    }
};

/// It saves an output and a value that is neither an input nor an output, and has no gradient for `gate`.
struct ExpAndGated : Function<ExpAndGated> {
    static tensor_list forward(AutogradContext *context, const torch::Tensor &input, const torch::Tensor &gate) {
        auto grown = input.exp();
        auto is_open = gate > 0;
        context->save_for_backward({grown, is_open});
        return {grown, input * is_open};
    }

    static tensor_list backward(AutogradContext *context, tensor_list grads) {
        auto saved = context->get_saved_variables();
        return {grads[0] * saved[0] + grads[1] * saved[1], torch::Tensor()};
    }
};

struct Reverse : Function<Reverse> {
    static torch::Tensor forward(AutogradContext * /*context*/, const torch::Tensor &input) { return input; }
    static tensor_list backward(AutogradContext * /*context*/, tensor_list grads) { return {-grads[0]}; }
};

void basics() {
    auto x = torch::ones({2, 2}, torch::requires_grad());
    auto y = x + 2;
    y.retain_grad();
    PRINT(x.grad().defined());
    y.register_hook([](const torch::Tensor &grad) { return grad * 2; });
    (y * y * 3).mean().backward();
    SHOW(x.grad());
    SHOW(y.grad());

    auto v = fixed({3}, 1).requires_grad_(true);
    auto w = v * 2;
    while (w.norm().item<double>() < 100) w = w * 2;
    w.backward(torch::tensor({0.1, 1.0, 0.0001}), /*retain_graph=*/true);
    w.backward(torch::ones_like(w));
    SHOW(v.grad());
    {
        torch::NoGradGuard no_grad;
        PRINT(v.pow(2).requires_grad());
        v -= 0.01 * v.grad();
    }
    v.grad().zero_();
    SHOW(v + v.grad());
    v.mutable_grad() = torch::ones(3);
    const auto same = v;  // NOLINT(performance-unnecessary-copy-initialization): a copy must see the new data
    v.set_data(torch::full({3}, 2.0));
    same.square().sum().backward();
    SHOW(v.grad());
    v.mutable_grad() = torch::Tensor();
    PRINT(v.grad().defined());
}

void gradient_penalty() {
    auto model = torch::nn::Linear(4, 3);
    fix_weights(*model);
    auto input = fixed({3, 4}, 2).requires_grad_(true);
    auto output = model(input).tanh();
    auto loss = torch::nn::MSELoss()(output, fixed({3, 3}, 3));
    auto slope = grad({output}, {input}, /*grad_outputs=*/{torch::ones_like(output)}, /*retain_graph=*/true,
                      /*create_graph=*/true)[0];
    (loss + torch::pow(slope.norm(2, /*dim=*/1) - 1, 2).mean()).backward();
    SHOW(input.grad());
    SHOW(model->weight.grad());
}

void custom_functions() {
    auto x = fixed({2, 3}, 4);
    auto weight = fixed({4, 3}, 5).requires_grad_();
    auto bias = fixed({4}, 6).requires_grad_();
    Scale::apply(5.5, Affine::apply(x, weight, bias)).square().sum().backward();
    SHOW(weight.grad());
    SHOW(bias.grad());

    auto gate = fixed({2, 3}, 7).requires_grad_();
    auto both = ExpAndGated::apply(x.requires_grad_(), gate);
    auto first = grad({(both[0] + both[1]).sum()}, {x}, {}, true, /*create_graph=*/true)[0];
    first.sum().backward();
    SHOW(first);
    SHOW(x.grad());
    PRINT(gate.grad().defined());

    Reverse::apply(gate).sum().backward();
    SHOW(gate.grad());

    auto late = x * 2;
    auto result = Affine::apply(late, weight, bias).sum();
    late.add_(1);
    try {
        result.backward();
    } catch (const c10::Error &) {
        std::cout << "a saved input that was written is refused\n";
    }
}

int main() {
    basics();
    gradient_penalty();
    custom_functions();
}
