"""ONNX's operators in PyTorch's, so that they can be differentiated. Each takes a namespace of the arguments."""

import math

import torch
import torch.nn.functional as F


def geometry(a, rank):
    return a.strides or [1] * rank, getattr(a, "dilations", None) or [1] * rank


def spans(kernel, dilations):
    return [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]


def split(a, totals):
    less = [total // 2 for total in totals]
    more = [total - half for total, half in zip(totals, less, strict=True)]
    return (less, more) if a.auto_pad == "SAME_UPPER" else (more, less)


def margins(a, kernel):
    """The padding before and after each spatial dimension."""
    rank, (strides, dilations) = len(kernel), geometry(a, len(kernel))
    if a.auto_pad.startswith("SAME"):
        axes = zip(a.x.shape[2:], strides, spans(kernel, dilations), strict=True)
        return split(a, [max(0, (math.ceil(size / step) - 1) * step + span - size) for size, step, span in axes])
    pads = a.pads or [0] * 2 * rank
    return pads[:rank], pads[rank:]


def padded(x, before, after, value=0):
    return F.pad(x, [width for pair in zip(before[::-1], after[::-1], strict=True) for width in pair], value=value)


def conv(a):
    rank, (strides, dilations) = a.x.dim() - 2, geometry(a, a.x.dim() - 2)
    image = padded(a.x, *margins(a, a.w.shape[2:]))
    return getattr(F, f"conv{rank}d")(image, a.w, a.b, strides, 0, dilations, a.group)


def conv_transpose(a):
    rank, (strides, dilations) = a.x.dim() - 2, geometry(a, a.x.dim() - 2)
    full = getattr(F, f"conv_transpose{rank}d")(a.x, a.w, None, strides, 0, a.output_padding or 0, a.group, dilations)
    scaled = [size * stride for size, stride in zip(a.x.shape[2:], strides, strict=True)]
    if wanted := a.output_shape or a.auto_pad.startswith("SAME") and scaled:
        excess = [size - target for size, target in zip(full.shape[2:], wanted, strict=True)]
        before = split(a, [max(0, total) for total in excess])[0]
        after = [total - first for total, first in zip(excess, before, strict=True)]
    else:
        before, after = margins(a, a.w.shape[2:])
    y = padded(full, [-width for width in before], [-width for width in after])
    return y if a.b is None else y + a.b.view(-1, *[1] * rank)


def windows(a, x, filler):
    """The taps of each pooling window along a last dimension."""
    rank, (before, after) = len(a.kernel_shape), margins(a, a.kernel_shape)
    strides, dilations = geometry(a, rank)
    rounded = math.ceil if a.ceil_mode else math.floor
    taps = padded(x, before, [width + stride for width, stride in zip(after, strides, strict=True)], filler)
    for axis, span in enumerate(spans(a.kernel_shape, dilations)):
        size, stride = x.shape[2 + axis], strides[axis]
        count = rounded((size + before[axis] + after[axis] - span) / stride) + 1
        count -= bool(a.ceil_mode) and (count - 1) * stride >= size + before[axis]
        taps = taps.unfold(2 + axis, span, stride).narrow(2 + axis, 0, count)[..., :: dilations[axis]]
    return taps.flatten(-rank)


def average_pool(a):
    return windows(a, a.x, 0).sum(-1) / windows(a, torch.ones_like(a.x), a.count_include_pad).sum(-1)


def lp_pool(a):
    return windows(a, a.x, 0).abs().pow(a.p).sum(-1).pow(1 / a.p)


def max_pool(a):
    y, tap = windows(a, a.x, -math.inf).max(-1, keepdim=True)
    if a.storage_order:
        order = 0, 1, *range(a.x.dim() - 1, 1, -1)
        numbers = torch.arange(a.x.numel()).view(a.x.permute(order).shape).permute(order)
    else:
        numbers = torch.arange(a.x.numel()).view(a.x.shape)
    return y.squeeze(-1), windows(a, numbers, -1).gather(-1, tap).squeeze(-1)


def lrn(a):
    squares = F.pad(a.x.square().movedim(1, -1), [(a.size - 1) // 2, a.size // 2])
    return a.x / (a.bias + a.alpha * squares.unfold(-1, a.size, 1).mean(-1).movedim(-1, 1)) ** a.beta


def lp_normalization(a):
    return a.input / a.input.abs().pow(a.p).sum(a.axis, keepdim=True).pow(1 / a.p)


def mean_variance_normalization(a):
    centred = a.x - a.x.mean(a.axes or [0, 2, 3], keepdim=True)
    return centred / (centred.square().mean(a.axes or [0, 2, 3], keepdim=True).sqrt() + 1e-9)


def negative_log_likelihood_loss(a):
    ignored = -100 if a.ignore_index is None else a.ignore_index
    return F.nll_loss(a.input, a.target.long(), a.weight, ignore_index=ignored, reduction=a.reduction)


def grid_sample(a):
    mode = {"linear": "bilinear", "cubic": "bicubic"}.get(a.mode, a.mode)
    return F.grid_sample(a.x, a.grid, mode, a.padding_mode, bool(a.align_corners))


def dropout(a):
    """Draws a mask of its own, so that only shapes are compared with it when training."""
    if a.training_mode is None or not a.training_mode:
        return a.data.clone(), torch.ones_like(a.data, dtype=torch.bool)
    return torch.native_dropout(a.data, 0.5 if a.ratio is None else a.ratio.item(), True)


# Each activation, with how many of alpha and beta it takes.
ACTIVATIONS = {
    "Relu": (0, torch.relu),
    "Tanh": (0, torch.tanh),
    "Sigmoid": (0, torch.sigmoid),
    "Softsign": (0, F.softsign),
    "Softplus": (0, F.softplus),
    "Elu": (1, F.elu),
    "LeakyRelu": (1, F.leaky_relu),
    "ThresholdedRelu": (1, lambda x, alpha: x * (x > alpha)),
    "Affine": (2, lambda x, alpha, beta: alpha * x + beta),
    "ScaledTanh": (2, lambda x, alpha, beta: alpha * torch.tanh(beta * x)),
    "HardSigmoid": (2, lambda x, alpha, beta: (alpha * x + beta).clamp(0, 1)),
}


def activations(a, defaults):
    lists = iter(a.activation_alpha or []), iter(a.activation_beta or [])
    for name in a.activations.split(",") if a.activations else defaults * 2:
        count, function = ACTIVATIONS[name]
        numbers = [next(values) for values in lists[:count]]
        yield lambda x, function=function, numbers=numbers: function(x, *numbers)


def recurrence(a, defaults, initial, step):
    """Runs each sequence by itself. `step` takes a direction's weights and activations, an input and the states."""
    x, (directions, rows, units) = a.x.transpose(0, a.layout), a.r.shape
    zeros = x.new_zeros(directions, x.shape[1], units)
    firsts = [zeros if state is None else state.transpose(0, a.layout) for state in initial]
    y, lasts, functions = x.new_zeros(len(x), *zeros.shape), [zeros.clone() for _ in initial], activations(a, defaults)
    for d in range(directions):
        own = [next(functions) for _ in defaults]
        biases = x.new_zeros(2, rows) if a.b is None else a.b[d].view(2, rows)
        for n in range(x.shape[1]):
            times = range(len(x) if a.sequence_lens is None else a.sequence_lens[n])
            states = [first[d, n] for first in firsts]
            for t in reversed(times) if d or a.direction == "reverse" else times:
                states = step(d, own, a.w[d] @ x[t, n] + biases[0], lambda h, d=d, b=biases[1]: a.r[d] @ h + b, *states)
                y[t, d, n] = states[0]
            for last, state in zip(lasts, states, strict=True):
                last[d, n] = state
    return y.permute(2, 0, 1, 3) if a.layout else y, *(last.transpose(0, a.layout) for last in lasts)


def clipped(a, x):
    return x if a.clip is None else x.clamp(-a.clip, a.clip)


def rnn(a):
    return recurrence(a, ["Tanh"], [a.initial_h], lambda d, fs, x, recall, h: [fs[0](clipped(a, x + recall(h)))])


def gru(a):
    def step(d, functions, x, recall, h):
        (f, g), units = functions, len(h)
        z, r, _ = f(clipped(a, x + recall(h))).chunk(3)
        past = r * recall(h)[-units:] if a.linear_before_reset else recall(r * h)[-units:]
        return [(1 - z) * g(clipped(a, x[-units:] + past)) + z * h]

    return recurrence(a, ["Sigmoid", "Tanh"], [a.initial_h], step)


def lstm(a):
    def step(d, functions, x, recall, h, c):
        (f, g, squash), (i, o, forget, candidate) = functions, (x + recall(h)).chunk(4)
        p_i, p_o, p_f = (0, 0, 0) if a.p is None else a.p[d].chunk(3)
        i = f(clipped(a, i + p_i * c))
        c = (1 - i if a.input_forget else f(clipped(a, forget + p_f * c))) * c + i * g(clipped(a, candidate))
        return [f(clipped(a, o + p_o * c)) * squash(c), c]

    return recurrence(a, ["Sigmoid", "Tanh", "Tanh"], [a.initial_h, a.initial_c], step)
