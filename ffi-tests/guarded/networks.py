"""Normalization, attention, pooling, resampling, recurrence and losses."""

import math

import torch

from .case import Case, cases
from .draws import FLOATS, INTEGERS, WIDE_FLOATS

first = lambda result, *_: result


def images(draws, rank, dtype, least=1):
    """A batch with few or many channels."""
    channels = draws.size(1, draws.choice([5, 37, 307]))
    most = max(least, round((30000 / channels) ** (1 / rank)))
    return draws.tensor([draws.size(1, 3), channels, *(draws.size(least, most) for _ in range(rank))], dtype)


@cases(40)
def normalization(draws):
    dtype = draws.choice(FLOATS)
    # A variance of few elements may be tiny, which would magnify rounding.
    rows = draws.tensor([draws.size(1, 71), draws.size(5, 2503)], dtype)
    weight, bias = (draws.tensor(rows.shape[1:], dtype) for _ in range(2))
    yield Case("layer_norm", rows, list(rows.shape[1:]), weight, bias)
    yield Case("rms_norm", rows, list(rows.shape[1:]), weight, 1e-5)
    planes = images(draws, draws.randint(1, 2), dtype, least=5)
    for x in planes, rows.T.contiguous(), draws.tensor([draws.size(5, 71), draws.size(1, 641)], dtype):
        weight, bias, mean = (draws.tensor(x.shape[1:2], dtype) for _ in range(3))
        yield Case("batch_norm", x, weight, bias, None, None, True, 0.1, 1e-5, False)
        yield Case("batch_norm", x, weight, bias, mean, mean.abs() + 1, False, 0.1, 1e-5, False, gradients=False)
    channels = planes.shape[1]
    groups = draws.choice([count for count in range(1, channels + 1) if channels % count == 0])
    yield Case("group_norm", planes, groups, *(draws.tensor([channels], dtype) for _ in range(2)))


@cases(40)
def attention(draws):
    dtype, heads = draws.choice(FLOATS), [draws.size(1, 2), draws.size(1, 3)]
    queries, keys = (draws.size(1, draws.choice([33, 307, 513])) for _ in range(2))
    depth, width = draws.size(1, 71), draws.size(1, 71)
    shapes = [queries, depth], [keys, depth], [keys, width]
    operands = [draws.tensor(heads + shape, dtype) for shape in shapes]
    visible = draws.tensor([queries, keys], torch.bool).index_fill(1, torch.tensor(0), True)
    mask = draws.choice([None, None, visible, draws.tensor([queries, keys], dtype)])
    yield Case("scaled_dot_product_attention", *operands, mask, 0.0, mask is None and draws.flag())


@cases(40)
def pooling(draws):
    rank = draws.choice([1, 2, 2, 2, 3])
    x = images(draws, rank, draws.choice(FLOATS))
    size = [draws.randint(1, min(side, draws.choice([2, 3, 7]))) for side in x.shape[2:]]
    window = size, [draws.randint(1, 3) for _ in size], [draws.randint(0, length // 2) for length in size]
    ceil_mode, outputs = draws.flag(), [draws.size(1, min(side + 1, 37)) for side in x.shape[2:]]
    yield Case(f"max_pool{rank}d", x, *window, [1] * rank, ceil_mode, gradients=False)
    yield Case(f"max_pool{rank}d_with_indices", x, *window, [1] * rank, ceil_mode)
    yield Case(f"avg_pool{rank}d", x, *window, ceil_mode, draws.flag())
    yield Case(draws.choice([f"adaptive_avg_pool{rank}d", f"adaptive_max_pool{rank}d"]), x, outputs)
    long = draws.tensor([1, 2, draws.size(700, 1103)], torch.float32)
    yield Case("avg_pool1d", long, [draws.size(251, 601)], [draws.randint(1, 3)])
    dilated = [draws.size(2, 37)], [draws.randint(1, 3)], [1], [draws.randint(1, 3)], ceil_mode
    yield Case("max_pool1d", long.double(), *dilated, gradients=False)
    if rank == 2:
        yield Case("max_pool2d", draws.tensor(x.shape, draws.choice(INTEGERS)), *window, [1, 1], ceil_mode)
        yield Case("im2col", x[:1, :5], size, [1, 1], window[2], window[1])


@cases(40)
def resampling(draws):
    rank, dtype = draws.choice([1, 2, 2, 2, 3]), draws.choice(FLOATS)
    # Positions are rounded to f32, so sides stay short.
    sides = [draws.size(1, 17 if rank == 3 else 65) for _ in range(rank)]
    x = draws.tensor([draws.size(1, 2), draws.size(1, 9), *sides], dtype)
    outputs, corners = [draws.size(1, 2 * side + 1) for side in sides], draws.flag()
    yield Case(f"upsample_nearest{rank}d", x, [side * draws.choice([1, 2, 2, 4]) for side in sides])
    yield Case(f"upsample_{['', 'bi', 'tri'][rank - 1]}linear{rank}d", x, outputs, corners)
    if rank == 2:
        yield Case("upsample_bicubic2d", x, outputs, corners)
        # Bytes are blended in fixed point, whose rounding leaves only a plain image beyond dispute.
        yield Case("upsample_bilinear2d", torch.full(x.shape, 99, dtype=torch.uint8), outputs, corners)
    if rank > 1:
        # Odd multiples of 2^-7 are exact in every dtype.
        grid = ((2 * torch.randint(-80, 80, [len(x), *outputs, rank]) + 1) / 128).to(dtype)
        mode = draws.randrange(3 if rank == 2 else 2)
        yield Case(f"grid_sampler_{rank}d", x, grid, mode, draws.randrange(3), corners)


@cases(12)
def recurrence(draws):
    dtype, directions = draws.choice(WIDE_FLOATS), draws.randint(1, 2)
    steps, batch, width, units = draws.size(1, 7), draws.size(1, 19), draws.size(1, 37), draws.size(1, 71)
    x, state = draws.tensor([steps, batch, width], dtype), draws.tensor([directions, batch, units], dtype)
    for key, gates in [("lstm.input", 4), ("gru.input", 3), ("rnn_tanh.input", 1)]:
        shapes = [[gates * units, width], [gates * units, units], [gates * units], [gates * units]] * directions
        weights = [draws.tensor(shape, dtype) / math.sqrt(width + units) for shape in shapes]
        yield Case(
            key, x, [state, -state] if gates == 4 else state, weights, True, 1, 0.0, True, directions == 2, False
        )


@cases(20)
def losses(draws):
    dtype, (rows, classes) = draws.choice(WIDE_FLOATS), draws.shape(2, 100000)
    x, targets, reduction = draws.tensor([rows, classes], dtype), torch.randint(classes, [rows]), draws.randrange(3)
    yield Case("cross_entropy_loss", x, targets, None, reduction, -100, draws.choice([0.0, 0.1]))
    yield Case("nll_loss", x, targets, None, reduction)
    yield Case("mse_loss", x, draws.tensor(x.shape, dtype), reduction)
    yield Case("multi_margin_loss", x, targets, 2)
    labels = torch.where(torch.arange(classes) < 3, torch.arange(classes), -1).repeat(rows, 1)
    yield Case("multilabel_margin_loss", x, labels)
    indices = torch.randint(rows, [draws.size(1, 37)])
    yield Case("embedding", x, indices)
    offsets = torch.arange(0, len(indices), draws.randint(1, 5))
    yield Case("embedding_bag", x, indices, offsets, False, draws.randrange(3), observed=first)
    points = [draws.tensor([draws.size(1, 71), min(classes, 71)], dtype) for _ in range(2)]
    yield Case("_cdist_forward", *points, draws.choice([1.0, 2.0, 3.0, torch.inf]), 2)
    yield Case("pdist", points[0], draws.choice([1.0, 2.0, 3.0]), gradients=len(points[0]) > 1)
    steps, batch, letters = draws.size(9, 37), draws.size(1, 5), draws.size(2, 37)
    scores, text = draws.tensor([steps, batch, letters], dtype).log_softmax(2), torch.randint(1, letters, [batch, 4])
    yield Case("ctc_loss.IntList", scores, text, [steps] * batch, [draws.randint(1, 4) for _ in range(batch)])
