"""Convolution and pooling."""

import itertools

import torch

from ..notes import borrow, differs, given, samples, twin

aten = torch.ops.aten

# The input, the weight, then stride, padding, dilation, transposed, output padding and groups.
CONVOLUTIONS = [
    ((2, 4, 9), (6, 2, 3), [2], [1], [1], False, [0], 2),
    ((2, 4, 5), (4, 3, 2), [3], [1], [2], True, [2], 2),
    ((2, 3, 6, 7), (4, 3, 3, 2), [1, 2], [2, 0], [2, 1], False, [0, 0], 1),
    ((1, 3, 7, 6), (6, 1, 3, 3), [2, 2], [1, 1], [1, 1], False, [0, 0], 3),
    ((2, 5, 3, 3), (6, 5, 1, 1), [1, 1], [0, 0], [1, 1], False, [0, 0], 1),
    ((2, 4, 3, 4), (4, 2, 3, 3), [2, 1], [1, 0], [1, 2], True, [1, 0], 2),
    ((1, 2, 4, 5, 4), (3, 2, 2, 3, 1), [1, 2, 1], [1, 0, 1], [2, 1, 1], False, [0, 0, 0], 1),
    ((1, 2, 2, 3, 2), (2, 3, 2, 2, 3), [2, 1, 2], [0, 0, 1], [1, 1, 1], True, [1, 0, 0], 1),
]
MASKS = [[True, True, True], [True, False, False], [False, True, False], [False, False, True]]
FLOATS = [torch.float64, torch.float32]


def convolutions(transposed=None):
    """Each is an input, a weight, a bias, a gradient for the result, and the settings."""
    for (input_shape, weight_shape, *settings), dtype in itertools.product(CONVOLUTIONS, FLOATS):
        if transposed in (None, settings[3]):
            x, weight = torch.randn(input_shape, dtype=dtype), torch.randn(weight_shape, dtype=dtype)
            grad = torch.randn_like(aten.convolution(x, weight, None, *settings))
            yield x, weight, torch.randn(grad.shape[1], dtype=dtype), grad, settings


def backward(grad, x, weight, *settings_and_mask):
    """PyTorch's gradients, less those that it gives without being asked."""
    results = aten.convolution_backward(grad, x, weight, [grad.shape[1]], *settings_and_mask)
    return tuple(result if wanted else None for result, wanted in zip(results, settings_and_mask[-1], strict=True))


@samples(r"convolution(_overrideable)?\.default|_convolution\..*")
def _(operator):
    flags = [False] * (len(operator.parameters) - 9)
    for x, weight, bias, _, settings in convolutions():
        yield given(x, weight, bias, *settings, *flags)


@samples(r"_convolution_mode\.default")
def _(operator):
    for x, weight, bias, _, (stride, _, dilation, _, _, groups) in convolutions(transposed=False):
        for padding, step in [("valid", stride), ("same", [1] * len(stride)), ("same", stride), ("full", stride)]:
            yield given(x, weight, bias, step, padding, dilation, groups)


@samples(r"convolution_backward(_overrideable)?\.default")
def _(operator):
    for (x, weight, bias, grad, settings), mask in itertools.product(convolutions(), MASKS):
        bias_sizes = [] if "overrideable" in operator.key else [list(bias.shape)]
        yield given(grad, x, weight, *bias_sizes, *settings, mask)


@samples(r"_convolution_double_backward\.default")
def _(operator):
    for (x, weight, bias, grad, settings), mask in itertools.product(convolutions(), MASKS):
        seeds = [torch.randn_like(t) if wanted else None for t, wanted in zip((x, weight, bias), mask, strict=True)]
        yield given(*seeds, grad, weight, x, *settings, mask)


twin(r"convolution_overrideable\.default")(aten.convolution)
twin(r"convolution_backward_overrideable\.default")(backward)
twin(r"convolution_backward\.default")(lambda grad, x, weight, _, *rest: backward(grad, x, weight, *rest))


@samples(r"conv_tbc(_backward)?\.default")
def _(operator):
    for (size, pad), dtype in itertools.product([(1, 0), (3, 0), (3, 1), (4, 2)], FLOATS):
        x, weight, bias = (torch.randn(shape, dtype=dtype) for shape in [(6, 2, 3), (size, 3, 4), (4,)])
        grad = [torch.randn(7 + 2 * pad - size, 2, 4, dtype=dtype)] if "backward" in operator.key else []
        yield given(*grad, x, weight, bias, pad)


borrow(r"_adaptive_avg_pool2d\.default", "adaptive_avg_pool2d")
borrow(r"_adaptive_avg_pool3d\.default", "adaptive_avg_pool3d")
for rank in "123":
    borrow(rf"max_pool{rank}d\.default", f"max_pool{rank}d_with_indices")
    borrow(rf"max_pool{rank}d_with_indices\.default", f"max_pool{rank}d")

# The kernel size, stride and padding.
POOLINGS = [([2, 2], [], [0, 0]), ([3, 2], [2, 1], [1, 0]), ([3, 3], [2, 2], [1, 1]), ([2, 3], [3, 3], [1, 1])]


def images():
    for shape, dtype in itertools.product([(2, 2, 9, 11), (3, 5, 4)], FLOATS):
        yield torch.randn(shape, dtype=dtype)


@samples(r"_adaptive_avg_pool2d_backward\.default")
def _(operator):
    for x, size in itertools.product(images(), [(1, 1), (3, 2), (7, 12)]):
        yield given(torch.randn(*x.shape[:-2], *size, dtype=x.dtype), x)


@samples(r"avg_pool2d_backward\.default")
def _(operator):
    modes = [(False, True, None), (True, True, None), (True, False, None), (True, True, -3)]
    for x, window, mode in itertools.product(images(), POOLINGS, modes):
        yield given(torch.randn_like(aten.avg_pool2d(x, *window, *mode)), x, *window, *mode)


@samples(r"max_pool2d_with_indices_backward\.default")
def _(operator):
    for x, window, ceil_mode in itertools.product(images(), POOLINGS, [False, True]):
        values, indices = aten.max_pool2d_with_indices(x, *window, [1, 1], ceil_mode)
        yield given(torch.randn_like(values), x, *window, [1, 1], ceil_mode, indices)


@samples(r"col2im\.default")
def _(operator):
    for x, (size, stride, padding), dilation in itertools.product(images(), POOLINGS, [[1, 1], [2, 1]]):
        window = (size, dilation, padding, stride or size)
        yield given(torch.randn_like(aten.im2col(x, *window)), list(x.shape[-2:]), *window)


differs(
    r"_adaptive_avg_pool[23]d\.default",
    "PyTorch lets a negative size through if another is zero, and makes a tensor of that shape",
    checks=["value"],
    when=lambda x, size: min(size) < 0,
)
