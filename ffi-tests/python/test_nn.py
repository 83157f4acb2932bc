"""What PyTorch's samples do not show of the norms, embeddings, dropouts, losses and attention."""

import math

import pytest
import torch
import torch.nn.functional as F
from raw import Handle, TenonError, api, grad, ops
from torch.testing import assert_close

CREATE_GRAPH = 2
NONE, MEAN, SUM = range(3)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    api.tn_manual_seed(0)


def ours(function, *inputs, seed):
    """The result, and the gradient of each input."""
    handles = [Handle.of(x, requires_grad=True) for x in inputs]
    result = function(*handles)
    return [x.torch() for x in (result, *grad([result], handles, [Handle.of(seed)]))]


def exact(function, *inputs, seed):
    leaves = [x.double().requires_grad_() for x in inputs]
    result = function(*leaves)
    return [x.detach().float() for x in (result, *torch.autograd.grad(result, leaves, seed.double()))]


def large_cases():
    """Each is (name, Tenon's function, PyTorch's, the inputs' shapes), and spans several blocks and threads."""
    generator = torch.Generator().manual_seed(0)
    classes = torch.randint(1003, (300,), generator=generator)
    allowed = torch.rand(2, 1, 210, 300, generator=generator) < 0.5
    labels, lengths = torch.randint(1, 9, (6, 12), generator=generator), ([40, 39, 30, 40, 25, 40], [12, 0, 5, 9, 1, 7])
    batch_norm = (
        lambda x, w, b: ops.batch_norm(x, w, b, None, None, True, 0.1, 1e-5, False),
        lambda x, w, b: F.batch_norm(x, None, None, w, b, True),
    )
    yield "batch norm of planes", *batch_norm, [(9, 7, 33, 35), (7,), (7,)]
    yield "batch norm of rows", *batch_norm, [(300, 270), (270,), (270,)]
    yield (
        "layer norm",
        lambda x, w, b: ops.layer_norm(x, [391], w, b),
        lambda x, w, b: F.layer_norm(x, [391], w, b),
        [(3, 67, 391), (391,), (391,)],
    )
    yield (
        "RMS norm",
        lambda x, w: ops.rms_norm(x, [1100], w, 1e-6),
        lambda x, w: F.rms_norm(x, [1100], w, 1e-6),
        [(70, 1100), (1100,)],
    )
    yield (
        "group norm",
        lambda x, w, b: ops.group_norm(x, 3, w, b),
        lambda x, w, b: F.group_norm(x, 3, w, b),
        [(5, 12, 31, 37), (12,), (12,)],
    )
    yield (
        "cross-entropy",
        lambda x: ops.cross_entropy_loss(x, classes, None, NONE, -100, 0.1),
        lambda x: F.cross_entropy(x, classes, reduction="none", label_smoothing=0.1),
        [(300, 1003)],
    )
    yield (
        "CTC",
        lambda x: ops.ctc_loss(ops.log_softmax(x, 2), labels, *lengths, 0, NONE),
        lambda x: F.ctc_loss(x.log_softmax(2), labels, *lengths, reduction="none"),
        [(40, 6, 9)],
    )
    for name, options in ("masked", {"attn_mask": allowed}), ("causal", {"is_causal": True}):
        yield (
            f"{name} attention",
            lambda *qkv, options=options: ops.scaled_dot_product_attention(*qkv, enable_gqa=True, **options),
            lambda *qkv, options=options: F.scaled_dot_product_attention(*qkv, enable_gqa=True, **options),
            [(2, 4, 210, 9), (2, 2, 300, 9), (2, 2, 300, 18)],
        )


@pytest.mark.parametrize("case", list(large_cases()), ids=lambda case: case[0])
def test_fused_kernels_are_accurate_and_ignore_the_thread_count(case):
    _, function, reference, shapes = case
    inputs = [torch.randn(shape) for shape in shapes]
    seed = torch.randn_like(reference(*inputs))
    original, runs = api.tn_num_threads(), []
    try:
        for threads in 1, 3:
            api.tn_set_num_threads(threads)
            runs.append(ours(function, *inputs, seed=seed))
    finally:
        api.tn_set_num_threads(original)
    assert_close(runs[0], runs[1], rtol=0, atol=0)
    for found, wanted in zip(runs[0], exact(reference, *inputs, seed=seed), strict=True):
        assert_close(found, wanted, rtol=0, atol=2e-5 * wanted.abs().max().item())


def test_a_large_mean_does_not_swamp_the_variance():
    x = torch.randn(300, 4, 5) + 10_000
    rows = ops.layer_norm(x, [4, 5]).torch()
    channels = ops.batch_norm(x, None, None, None, None, True, 0.1, 1e-5, False).torch()
    # The mean itself is only known to a spacing of 0.001.
    assert_close(rows, F.layer_norm(x.double(), [4, 5]).float(), rtol=0, atol=5e-3)
    assert_close(channels, F.batch_norm(x.double(), None, None, training=True).float(), rtol=0, atol=5e-3)


def test_the_third_derivative_of_layer_norm_matches_finite_differences():
    x, step, *directions = torch.randn(5, 2, 6, dtype=torch.float64)

    def derivative(point, order):
        handle = Handle.of(point, requires_grad=True)
        result = ops.layer_norm(handle, [6])
        for direction in directions[:order]:
            (result,) = grad([result], [handle], [Handle.of(direction)], CREATE_GRAPH)
        return result.torch()

    slope = ((derivative(x + 1e-6 * step, 2) - derivative(x - 1e-6 * step, 2)) * directions[2]).sum() / 2e-6
    assert_close((derivative(x, 3) * step).sum(), slope, rtol=1e-6, atol=1e-8)


def test_batch_norm_keeps_channels_last():
    x, ones = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last), torch.ones(3)
    assert ops.batch_norm(x, None, None, ones, ones, False, 0.1, 1e-5, False).strides == x.stride()


def test_a_refused_batch_norm_leaves_the_running_mean_alone():
    mean, overlapping = Handle.of(torch.zeros(3)), torch.ones(1).expand(3)
    with pytest.raises(TenonError, match="ARGUMENT: .*overlaps itself"):
        ops.batch_norm(torch.randn(4, 3), None, None, mean, overlapping, True, 0.1, 1e-5, False)
    assert not mean.torch().any()


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped, kept = (x.torch() for x in ops.native_dropout(torch.ones(100_000), 0.25, True))
    assert_close(dropped, kept / 0.75)
    assert kept.float().mean().item() == pytest.approx(0.75, abs=0.006)
    api.tn_manual_seed(0)
    assert torch.equal(ops.dropout(torch.ones(100_000), 0.25, True).torch(), dropped)


@pytest.mark.parametrize("name", ["alpha_dropout", "feature_alpha_dropout"])
def test_alpha_dropout_keeps_the_mean_and_the_variance(name):
    result = getattr(ops, name)(torch.randn(300, 300, 2), 0.3, True).torch()
    assert (result.mean().item(), result.var().item()) == pytest.approx((0, 1), abs=0.02)


@pytest.mark.parametrize("name", ["feature_dropout", "feature_alpha_dropout"])
def test_feature_dropout_treats_a_channel_as_one(name):
    result = getattr(ops, name)(torch.ones(8, 8, 3, 3), 0.5, True).torch()
    assert len(result.unique()) == 2 and torch.equal(result, result[:, :, :1, :1].expand_as(result))


def test_attention_drops_probabilities():
    """With equal scores and the identity for values, the result is the matrix of probabilities."""
    result = ops.scaled_dot_product_attention(torch.zeros(400, 2), torch.zeros(50, 2), torch.eye(50), None, 0.2).torch()
    assert_close(result.unique(), torch.tensor([0, 1 / 50 / 0.8]))
    assert (result == 0).float().mean().item() == pytest.approx(0.2, abs=0.02)


def test_attention_survives_a_row_masked_with_the_lowest_float():
    inputs, mask, seed = list(torch.randn(3, 4, 8)), torch.zeros(4, 4), torch.randn(4, 8)
    mask[1] = torch.finfo(torch.float32).min
    found = ours(lambda *qkv: ops.scaled_dot_product_attention(*qkv, mask), *inputs, seed=seed)
    wanted = exact(lambda q, k, v: (q @ k.T / math.sqrt(8) + mask).softmax(1) @ v, *inputs, seed=seed)
    assert_close(found, wanted)


def test_attention_passes_nan_on_to_its_own_query_only():
    query, key, value = torch.randn(3, 4, 8)
    query[2, 0] = math.nan
    result = ops.scaled_dot_product_attention(query, key, value).torch()
    assert result.isnan().all(1).tolist() == [False, False, True, False]


def test_heads_split_from_one_projection_come_back_side_by_side():
    heads = torch.randn(2, 5, 3, 4).transpose(1, 2)
    assert ops.scaled_dot_product_attention(heads, heads, heads).strides == heads.stride()


SCORES, TABLE, HEADS, FRAMES = torch.zeros(2, 3), torch.zeros(5, 2), torch.zeros(1, 4, 2, 3), torch.zeros(4, 1, 3)
ints = torch.tensor

REFUSALS = [
    ("dropout", (SCORES, 1.5, True), "ARGUMENT: .*between 0 and 1, not 1.5"),
    ("dropout", (SCORES, -0.1, False), "ARGUMENT: .*not -0.1"),
    ("alpha_dropout", (SCORES, math.nan, True), "ARGUMENT: .*not NaN"),
    ("feature_dropout", (torch.zeros(3), 0.5, True), r"SHAPE: .*f32\[3\]"),
    ("native_dropout", (SCORES, 2.0, True), "ARGUMENT: .*not 2"),
    ("embedding", (TABLE, ints([0, 5])), "INDEX: embedding: .*5.*5"),
    ("embedding", (TABLE, ints([-1])), "INDEX: embedding: .*-1"),
    ("embedding", (TABLE, torch.zeros(1)), r"DTYPE: .*f32\[1\]"),
    ("embedding_dense_backward", (SCORES, ints([0, 7]), 5, -1, False), "INDEX: .*7"),
    ("embedding_bag", (TABLE, ints([0, 2**40]), ints([0])), f"INDEX: .*{2**40} .* 5 rows"),
    ("embedding_bag", (TABLE, ints([0, 1]), ints([1])), "ARGUMENT: .*must be 0, not 1"),
    ("embedding_bag", (TABLE, ints([0, 1]), ints([0, 2, 1])), "ARGUMENT: .*1 follows 2"),
    ("embedding_bag", (TABLE, ints([0, 1]), ints([0, 3])), "INDEX: .*offset 3 .* 2 indices"),
    ("nll_loss", (SCORES, ints([0, 3])), "INDEX: nll_loss: target 3 .* 3 classes"),
    ("nll_loss_nd", (HEADS, torch.full((1, 2, 3), -(2**63))), f"INDEX: .*{-(2**63)}"),
    ("cross_entropy_loss", (SCORES, ints([-1, 0])), "INDEX: .*target -1 .* 3 classes"),
    ("cross_entropy_loss", (SCORES, ints([0, 1, 2])), r"SHAPE: .*i64\[3\].*f32\[2,3\]"),
    ("cross_entropy_loss", (SCORES, ints([0, 1]), torch.ones(2)), r"SHAPE: .*3 classes, not f32\[2\]"),
    ("cross_entropy_loss", (SCORES, ints([0, 1]), None, MEAN, -100, 1.5), "ARGUMENT: .*not 1.5"),
    ("mse_loss", (SCORES, SCORES, 3), r"ARGUMENT: .*3: expected one of 0 \(none\), 1 \(mean\), 2 \(sum\)"),
    ("binary_cross_entropy", (SCORES + 2, SCORES), "ARGUMENT: .*input must be between 0 and 1, but has 2"),
    ("multi_margin_loss", (SCORES, ints([0, 3])), "INDEX: .*3"),
    ("multilabel_margin_loss", (SCORES, torch.full((2, 3), -2)), "INDEX: .*-2 .* 3 classes"),
    ("ctc_loss", (FRAMES, ints([3]), [4], [1]), "INDEX: .*label 3 .* 3 classes"),
    ("ctc_loss", (FRAMES, ints([1]), [5], [1]), "ARGUMENT: .*0 to 4, not 5"),
    ("ctc_loss", (FRAMES, ints([1]), [4], [2**63 - 1]), "ARGUMENT: .*1 labels"),
    ("ctc_loss", (FRAMES, ints([1]), [4], [1], 3), "INDEX: .*blank 3"),
    ("group_norm", (HEADS, 3), "SHAPE: .*3 groups do not divide the 4 channels"),
    ("group_norm", (HEADS, 0), "ARGUMENT: .*not 0"),
    ("native_group_norm", (HEADS, None, None, 2**40, 2**40, 2**40, 1, 1e-5), "LIMIT"),
    ("layer_norm", (SCORES, [2]), r"SHAPE: .*f32\[2,3\].*\[2\]"),
    ("layer_norm", (SCORES, [3], torch.ones(3).double()), r"DTYPE: .*f64\[3\]"),
    ("batch_norm", (SCORES, None, None, None, None, False, 0.1, 1e-5, False), "ARGUMENT: .*running_mean"),
    ("batch_norm", (SCORES, torch.ones(2), None, None, None, True, 0.1, 1e-5, False), "SHAPE: .*weight .* 3 elements"),
    ("scaled_dot_product_attention", (HEADS, HEADS, HEADS, None, 1.5), "ARGUMENT: .*not 1.5"),
    ("scaled_dot_product_attention", (HEADS, HEADS[..., :2], HEADS), "SHAPE: .*differ in depth"),
    ("scaled_dot_product_attention", (HEADS, HEADS, HEADS, torch.zeros(3, 3)), "SHAPE"),
    ("scaled_dot_product_attention", (HEADS, *[HEADS[:, :3]] * 2, None, 0.0, False, None, True), "SHAPE: .*divide"),
]


@pytest.mark.parametrize(("name", "arguments", "message"), REFUSALS, ids=[case[0] for case in REFUSALS])
def test_bad_input_is_refused_with_its_values(name, arguments, message):
    with pytest.raises(TenonError, match=message):
        getattr(ops, name)(*arguments)
