#include "minilm.h"

#include "check.h"

enum { LAYERS = 6, HEADS = 12 };

static tn_tensor weight(tn_tensor_map weights, const char *block, const char *layer, const char *part) {
    char name[96];
    tn_tensor tensor;
    snprintf(name, sizeof name, "%s.%s.%s", block, layer, part);
    check(tn_tensor_map_get(weights, name, &tensor));
    return tensor;
}

static tn_tensor linear(tn_tensor_map weights, tn_tensor x, const char *block, const char *layer) {
    check(tn_linear_ttt(x, weight(weights, block, layer, "weight"), weight(weights, block, layer, "bias"), &x));
    return x;
}

// The layer norm of `x + residual`. It overwrites `x`.
static tn_tensor add_and_normalize(tn_tensor_map weights, tn_tensor x, tn_tensor residual, const char *block,
                                   const char *norm) {
    check(tn_add__tt(x, residual));
    check(tn_layer_norm_tlttd(x, TN_INTS(MINILM_WIDTH), weight(weights, block, norm, "weight"),
                              weight(weights, block, norm, "bias"), 1e-12, &x));
    return x;
}

// A projection of `x`, as [sentences, heads, tokens, depth].
static tn_tensor heads(tn_tensor_map weights, tn_tensor x, const char *block, const char *layer) {
    check(tn_unflatten_tll(linear(weights, x, block, layer), 2, TN_INTS(HEADS, -1), &x));
    check(tn_transpose_tll(x, 1, 2, &x));
    return x;
}

static tn_tensor encoder_layer(tn_tensor_map weights, tn_tensor x, tn_tensor mask, const char *block) {
    tn_tensor y;
    check(tn_scope_begin());
    check(tn_scaled_dot_product_attention_tttt(heads(weights, x, block, "attention.self.query"),
                                               heads(weights, x, block, "attention.self.key"),
                                               heads(weights, x, block, "attention.self.value"), mask, &y));
    check(tn_transpose_tll(y, 1, 2, &y));
    check(tn_flatten_tl(y, 2, &y));
    y = linear(weights, y, block, "attention.output.dense");
    x = add_and_normalize(weights, y, x, block, "attention.output.LayerNorm");
    check(tn_gelu_t(linear(weights, x, block, "intermediate.dense"), &y));
    x = add_and_normalize(weights, linear(weights, y, block, "output.dense"), x, block, "output.LayerNorm");
    check(tn_scope_keep(x));
    check(tn_scope_end());
    return x;
}

tn_tensor minilm(tn_tensor_map weights, tn_tensor ids) {
    int64_t tokens;
    tn_tensor x, first_segment, positions, is_token, mask, length;
    check(tn_scope_begin());
    check(tn_tensor_size(ids, 1, &tokens));
    check(tn_embedding_tt(weight(weights, "embeddings", "word_embeddings", "weight"), ids, &x));
    check(tn_select_tll(weight(weights, "embeddings", "token_type_embeddings", "weight"), 0, 0, &first_segment));
    check(tn_narrow_tlll(weight(weights, "embeddings", "position_embeddings", "weight"), 0, 0, tokens, &positions));
    check(tn_add__tt(x, first_segment));
    x = add_and_normalize(weights, x, positions, "embeddings", "LayerNorm");

    check(tn_ne_ts(ids, TN_INT(0), &is_token));
    check(tn_view_tl(is_token, TN_INTS(-1, 1, 1, tokens), &mask));
    for (int index = 0; index < LAYERS; index++) {
        char block[32];
        snprintf(block, sizeof block, "encoder.layer.%d", index);
        x = encoder_layer(weights, x, mask, block);
    }

    // A sentence's embedding is the direction of the mean of its tokens', which is that of their sum.
    check(tn_unsqueeze_tl(is_token, 2, &is_token));
    check(tn_mul__tt(x, is_token));
    check(tn_sum_tl(x, TN_INTS(1), &x));
    check(tn_linalg_vector_norm_tslb(x, TN_INT(2), TN_INTS(1), true, &length));
    check(tn_div__tt(x, length));
    check(tn_scope_keep(x));
    check(tn_scope_end());
    return x;
}
