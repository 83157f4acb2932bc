#include "resnet.h"

#include "check.h"

static tn_tensor weight(tn_tensor_map weights, const char *block, const char *layer, const char *part) {
    char name[64];
    tn_tensor tensor;
    snprintf(name, sizeof name, "%s%s.%s", block, layer, part);
    check(tn_tensor_map_get(weights, name, &tensor));
    return tensor;
}

// A convolution and its batch normalization.
static tn_tensor convolve(tn_tensor_map weights, tn_tensor x, const char *block, const char *conv, const char *norm,
                          int64_t stride) {
    int64_t width;
    tn_tensor kernel = weight(weights, block, conv, "weight");
    check(tn_tensor_size(kernel, -1, &width));
    check(tn_conv2d_tttll(x, kernel, NULL, TN_INTS(stride), TN_INTS(width / 2), &x));
    check(tn_batch_norm_tttttbddb(x, weight(weights, block, norm, "weight"), weight(weights, block, norm, "bias"),
                                  weight(weights, block, norm, "running_mean"),
                                  weight(weights, block, norm, "running_var"), false, 0.1, 1e-5, false, &x));
    return x;
}

static tn_tensor residual_block(tn_tensor_map weights, tn_tensor x, const char *block, int64_t stride) {
    check(tn_scope_begin());
    tn_tensor y = convolve(weights, x, block, "conv1", "bn1", stride);
    check(tn_relu__t(y));
    y = convolve(weights, y, block, "conv2", "bn2", 1);
    check(tn_add__tt(y, stride == 1 ? x : convolve(weights, x, block, "downsample.0", "downsample.1", stride)));
    check(tn_relu__t(y));
    check(tn_scope_keep(y));
    check(tn_scope_end());
    return y;
}

tn_tensor resnet18(tn_tensor_map weights, tn_tensor images) {
    check(tn_scope_begin());
    tn_tensor x = convolve(weights, images, "", "conv1", "bn1", 2);
    check(tn_relu__t(x));
    check(tn_max_pool2d_tlll(x, TN_INTS(3), TN_INTS(2), TN_INTS(1), &x));
    for (int index = 0; index < 8; index++) {
        char block[32];
        snprintf(block, sizeof block, "layer%d.%d.", index / 2 + 1, index % 2);
        x = residual_block(weights, x, block, index > 0 && index % 2 == 0 ? 2 : 1);
    }
    check(tn_mean_tl(x, TN_INTS(2, 3), &x));
    check(tn_linear_ttt(x, weight(weights, "", "fc", "weight"), weight(weights, "", "fc", "bias"), &x));
    check(tn_scope_keep(x));
    check(tn_scope_end());
    return x;
}
