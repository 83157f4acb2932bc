"""Norms, embeddings, dropouts, losses and attention."""

import itertools

import torch

from ..notes import borrow, differs, given, observed, samples

aten = torch.ops.aten


def normal(*sizes, dtype=torch.float64):
    return torch.randn(sizes, dtype=torch.float64).to(dtype)


borrow(r"(alpha_|feature_|feature_alpha_)?dropout\..*", "dropout", "feature_dropout", "alpha_dropout")
borrow(r"nll_loss\..*", "nll_loss_nd")
borrow(r"_embedding_bag\..*", "embedding_bag")
borrow(r"_native_batch_norm_legit.*", "native_batch_norm")

differs(
    r"embedding_dense_backward\.default",
    "PyTorch's derivative of this gradient leaves out the division by frequency",
    checks=["gradient"],
    when=lambda *values: values[-1],
)
differs(
    r"embedding\.default",
    "PyTorch's derivative of the gradient leaves out the division by frequency",
    checks=["second"],
    when=lambda weight, indices, padding, by_frequency, sparse: by_frequency,
)
differs(
    r"native_layer_norm_backward\.default",
    "for this third derivative PyTorch takes the statistics to be constants; test_nn.py checks Tenon's numerically",
    checks=["second"],
)
differs(
    r"_?native_batch_norm(_legit)?\.default",
    "PyTorch rounds the batch's mean to a half type before it updates the running mean, and Tenon only afterwards",
    checks=["value"],
    when=lambda x, weight, bias, mean, variance, training, *_: training and mean is not None and mean.itemsize == 2,
)


@samples(r"native_dropout\.default")
def _(operator):
    for p, train in itertools.product((0.0, 0.3, 1.0), (None, True, False)):
        yield given(normal(3, 5), p, train)


@samples(r"(native_)?batch_norm\.default")
def _(operator):
    """Batches of several blocks, as planes and with channels last."""
    last = () if operator.key.startswith("native") else (False,)
    inputs = normal(150, 5), normal(3, 4, 13, 11), normal(3, 13, 11, 4).permute(0, 3, 1, 2), normal(70, 3, 2)
    for x, training, dtype in itertools.product(inputs, (False, True), (torch.float64, torch.bfloat16)):
        parameters = torch.rand(4, x.shape[1], dtype=torch.promote_types(dtype, torch.float32)) + 0.5
        yield given(x.to(dtype), *(row.clone() for row in parameters), training, 0.1, 1e-5, *last)


@samples(r"_native_batch_norm_legit_no_training\.default")
def _(operator):
    yield given(normal(2, 3, 4), normal(3), None, normal(3), normal(3).exp(), 0.1, 1e-5)


@samples(r"layer_norm\.default")
def _(operator):
    yield given(normal(70, 37), [37], normal(37), normal(37))
    yield given(normal(2, 2100, dtype=torch.float32) + 100, [2100])


@samples(r"native_layer_norm_backward\.default")
def _(operator):
    x, weight, bias = normal(3, 4, 5), normal(4, 5), normal(4, 5)
    _, mean, rstd = aten.native_layer_norm(x, [4, 5], weight, bias, 1e-5)
    for mask in itertools.product((False, True), repeat=3):
        yield given(normal(3, 4, 5), x, [4, 5], mean, rstd, weight, bias, list(mask))


@samples(r"native_group_norm_backward\.default")
def _(operator):
    for samples_, positions in (2, 35), (40, 1), (20, 2):
        x, weight = normal(samples_, 6, positions), normal(6)
        _, mean, rstd = aten.native_group_norm(x, weight, None, *x.shape, 2, 1e-5)
        for mask in [True, True, True], [True, False, False], [False, True, False]:
            yield given(normal(*x.shape), x, mean, rstd, weight, *x.shape, 2, mask)


@samples(r"embedding_dense_backward\.default")
def _(operator):
    for padding, by_frequency in itertools.product((-1, 2), (False, True)):
        yield given(normal(2, 3, 4), torch.tensor([[0, 2, 2], [4, 0, 0]]), 6, padding, by_frequency)


@samples(r"embedding_bag\.default")
def _(operator):
    indices, offsets = torch.tensor([0, 4, 2, 2, 1]), torch.tensor([0, 2, 2, 5])
    yield given(normal(5, 3), indices, offsets)
    yield given(normal(5, 3), indices, offsets, per_sample_weights=normal(5), include_last_offset=True)
    for mode in 1, 2:
        yield given(normal(5, 3), indices.int(), offsets.int(), mode=mode)


@samples(r"cross_entropy_loss\.default")
def _(operator):
    target = torch.tensor([3, 36, 1, 0, 1])
    for weight, reduction, smoothing in itertools.product((None, normal(37).exp()), range(3), (0.0, 0.2)):
        yield given(normal(5, 37), target, weight, reduction, 1, smoothing)
        yield given(normal(5, 37, 2), torch.stack([target, target.flip(0)], 1), weight, reduction, 1, smoothing)
        yield given(normal(5, 37), normal(5, 37).softmax(1), weight, reduction, -100, smoothing)


def transcripts():
    """Repeated labels, an empty transcript, a short input and one with no alignment; padded and concatenated."""
    padded, durations, lengths = torch.tensor([[1, 1, 2], [3, 0, 0], [0, 0, 0], [2, 2, 2]]), [7, 5, 4, 3], [3, 1, 0, 3]
    for targets in padded, padded[padded > 0].int():
        yield normal(7, 4, 4).log_softmax(2), targets, durations, lengths
    yield normal(7, 3, 4).log_softmax(2), padded[:3], durations[:3], lengths[:3]


def lengths_for(operator, *lists):
    return [torch.tensor(values) if operator.key.endswith("Tensor") else values for values in lists]


@samples(r"_?ctc_loss\..*")
def _(operator):
    for log_probs, targets, *lists in transcripts():
        yield given(log_probs, targets, *lengths_for(operator, *lists), zero_infinity=True)


@observed(r"_ctc_loss\..*")
def _(results, values):
    """PyTorch leaves log alpha unwritten past each sample's own times and states."""
    spans = zip(results[1], values[2], values[3], strict=True)
    return [results[0], *(alphas[:duration, : 2 * length + 1] for alphas, duration, length in spans)]


@samples(r"_ctc_loss_backward\..*")
def _(operator):
    for log_probs, targets, *lists in transcripts():
        losses, alphas = aten._ctc_loss(log_probs, targets, *lists)
        grad = normal(len(losses))
        yield given(grad, log_probs, targets, *lengths_for(operator, *lists), losses, alphas, 0, True)


@samples(r"scaled_dot_product_attention\.default")
def _(operator):
    """More than one block of queries and of keys, grouped and interleaved heads, and queries that see nothing."""
    query, key, value = normal(1, 200, 2, 3).transpose(1, 2), normal(1, 1, 270, 3), normal(1, 1, 270, 2)
    allowed = torch.rand(200, 270) < 0.7
    allowed[5], allowed[6, :260] = False, False
    for options in {"attn_mask": allowed}, {"is_causal": True}:
        yield given(query, key, value, enable_gqa=True, **options)
    yield given(normal(2, 4, 5, 3), normal(2, 2, 6, 3), normal(2, 1, 6, 2), normal(2, 1, 1, 6), enable_gqa=True)
    yield given(normal(2, 4, 5, 3), normal(4, 6, 3), normal(6, 2), normal(5, 1), scale=0.3)
    yield given(normal(2, 6, 1, 3), normal(2, 2, 5, 3), normal(2, 2, 5, 4), normal(6, 1, 5), enable_gqa=True)
    yield given(normal(5, 3), normal(6, 3), normal(6, 2))
