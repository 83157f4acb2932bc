// Recurrent modules and attention.

#ifndef TENON_TORCH_SEQUENCE_MODULES_HPP
#define TENON_TORCH_SEQUENCE_MODULES_HPP

#include <limits>

#include "weighted_modules.hpp"

namespace torch::nn {

/// The weights of each layer and direction, in the order that the operators take them.
struct Recurrent : Module {
    Recurrent(const char *name, const RecurrentOptions &options, int64_t gates) : Module(name), options(options) {
        const int64_t hidden = options.hidden_size();
        const double bound = 1 / std::sqrt(static_cast<double>(hidden));
        for (int64_t layer = 0; layer < options.num_layers(); layer++) {
            for (int64_t direction = 0; direction < directions(); direction++) {
                const std::string suffix = "_l" + std::to_string(layer) + (direction == 1 ? "_reverse" : "");
                const auto add = [&](const char *stem, const IntArrayRef &sizes) {
                    weights_.push_back(register_parameter(stem + suffix, torch::empty(sizes).uniform_(-bound, bound)));
                };
                add("weight_ih", {gates * hidden, layer == 0 ? options.input_size() : hidden * directions()});
                add("weight_hh", {gates * hidden, hidden});
                if (!options.bias()) continue;
                add("bias_ih", {gates * hidden});
                add("bias_hh", {gates * hidden});
            }
        }
    }

    RecurrentOptions options;

protected:
    [[nodiscard]] int64_t directions() const { return options.bidirectional() ? 2 : 1; }

    [[nodiscard]] Tensor initial_state(const Tensor &input) const {
        const int64_t batch = input.size(options.batch_first() ? 0 : 1);
        return torch::zeros({options.num_layers() * directions(), batch, options.hidden_size()}, input.options());
    }

    TensorList weights_;
};

struct LSTMImpl : Recurrent {
    using State = std::tuple<Tensor, Tensor>;

    LSTMImpl(int64_t input_size, int64_t hidden_size) : LSTMImpl(LSTMOptions(input_size, hidden_size)) {}
    explicit LSTMImpl(const LSTMOptions &options) : Recurrent("torch::nn::LSTM", options, 4) {}

    std::tuple<Tensor, State> forward(const Tensor &input, const optional<State> &state = {}) {
        const auto [h, c] = state ? *state : State(initial_state(input), initial_state(input));
        const auto [output, last_h, last_c] =
            torch::lstm(input, {h, c}, weights_, options.bias(), options.num_layers(), options.dropout(), is_training(),
                        options.bidirectional(), options.batch_first());
        return {output, {last_h, last_c}};
    }
};
TORCH_MODULE(LSTM);

struct GRUImpl : Recurrent {
    GRUImpl(int64_t input_size, int64_t hidden_size) : GRUImpl(GRUOptions(input_size, hidden_size)) {}
    explicit GRUImpl(const GRUOptions &options) : Recurrent("torch::nn::GRU", options, 3) {}

    std::tuple<Tensor, Tensor> forward(const Tensor &input, const Tensor &state = {}) {
        return torch::gru(input, state.defined() ? state : initial_state(input), weights_, options.bias(),
                          options.num_layers(), options.dropout(), is_training(), options.bidirectional(),
                          options.batch_first());
    }
};
TORCH_MODULE(GRU);

/// Attention over `[length, batch, embed_dim]`.
struct MultiheadAttentionImpl : Module {
    MultiheadAttentionImpl(int64_t embed_dim, int64_t num_heads)
        : MultiheadAttentionImpl(MultiheadAttentionOptions(embed_dim, num_heads)) {}
    explicit MultiheadAttentionImpl(const MultiheadAttentionOptions &options)
        : Module("torch::nn::MultiheadAttention"), options(options) {
        const int64_t width = options.embed_dim();
        TORCH_CHECK(options.num_heads() > 0 && width % options.num_heads() == 0, width, " does not fall into ",
                    options.num_heads(), " heads");
        in_proj_weight = register_parameter("in_proj_weight", init::xavier_uniform_(torch::empty({3 * width, width})));
        in_proj_bias = register_parameter("in_proj_bias", options.bias() ? torch::zeros({3 * width}) : Tensor());
        out_proj = register_module("out_proj", Linear(LinearOptions(width, width).bias(options.bias())));
        if (options.bias()) init::zeros_(out_proj->bias);
    }

    /// The output, and with `need_weights` the attention's weights. A mask is added to the scores, or if it is of
    /// bools, hides those where it is true.
    std::tuple<Tensor, Tensor> forward(const Tensor &query, const Tensor &key, const Tensor &value,
                                       const Tensor &key_padding_mask = {}, bool need_weights = true,
                                       const Tensor &attn_mask = {}, bool average_attn_weights = true) {
        const Tensor queries = heads_of(query, 0);
        const Tensor keys = heads_of(key, 1);
        const Tensor values = heads_of(value, 2);
        const Tensor mask = joined_masks(query, attn_mask, key_padding_mask);
        const double dropout = is_training() ? options.dropout() : 0;
        if (!need_weights)
            return {projected(torch::scaled_dot_product_attention(queries, keys, values, mask, dropout)), Tensor()};

        const Tensor scores = queries.matmul(keys.mT()).div(std::sqrt(static_cast<double>(queries.size(-1))));
        const Tensor weights = (mask.defined() ? scores.add(mask) : scores).softmax(-1).dropout(dropout, true);
        return {projected(weights.matmul(values)), average_attn_weights ? weights.mean(1) : weights};
    }

    MultiheadAttentionOptions options;
    Tensor in_proj_weight, in_proj_bias;
    Linear out_proj = nullptr;

private:
    /// One of the three projections, as `[batch, heads, length, depth]`.
    [[nodiscard]] Tensor heads_of(const Tensor &input, size_t part) const {
        const Tensor bias = in_proj_bias.defined() ? in_proj_bias.chunk(3)[part] : Tensor();
        const Tensor projection = torch::linear(input, in_proj_weight.chunk(3)[part], bias);
        return projection.unflatten(-1, {options.num_heads(), -1}).permute({1, 2, 0, 3});
    }

    [[nodiscard]] Tensor projected(const Tensor &heads) const {
        return out_proj(heads.permute({2, 0, 1, 3}).flatten(2));
    }

    [[nodiscard]] Tensor joined_masks(const Tensor &query, const Tensor &attn_mask,
                                      const Tensor &key_padding_mask) const {
        const auto additive = [&](const Tensor &mask) {
            if (mask.is_floating_point()) return mask;
            return torch::zeros(mask.sizes(), query.options())
                .masked_fill(mask, -std::numeric_limits<double>::infinity());
        };
        Tensor mask = attn_mask.defined() ? additive(attn_mask) : Tensor();
        if (mask.defined() && mask.dim() == 3) mask = mask.unflatten(0, {-1, options.num_heads()});
        if (!key_padding_mask.defined()) return mask;
        const Tensor padding = additive(key_padding_mask).unsqueeze(1).unsqueeze(1);
        return mask.defined() ? mask.add(padding) : padding;
    }
};
TORCH_MODULE(MultiheadAttention);

}  // namespace torch::nn

#endif  // TENON_TORCH_SEQUENCE_MODULES_HPP
