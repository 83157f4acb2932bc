"""Reductions, distances and attention where a plain formula would drift, cancel, overflow or underflow.

Shifts and scales are exact, so PyTorch's answer in double precision for the plain values is the reference for f64 too.
"""

import math
from fractions import Fraction

import pytest
import torch
import torch.nn.functional as F
from exact import CREATE_GRAPH, assert_within, in_double, ours
from raw import Handle, call, ops

FLOATS = [torch.float32, torch.float64]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def top_exponent(dtype):
    return math.frexp(torch.finfo(dtype).max)[1]


def norm(p, dim):
    return (lambda x: ops.linalg_vector_norm(x, p, [dim])), (lambda x: torch.linalg.vector_norm(x, p, dim))


def distances(p, mode):
    direct = "donot_use_mm_for_euclid_dist"
    return (lambda x, y: ops.cdist(x, y, p, mode)), (lambda x, y: torch.cdist(x, y, p, direct))


# The degree of homogeneity, the shapes of the inputs, then Tenon's function and PyTorch's.
HOMOGENEOUS = {
    "mean": (1, [(40, 300)], ops.mean, torch.mean),
    "mean across": (1, [(300, 3, 20)], lambda x: ops.mean_dims(x, [0, 2]), lambda x: x.mean((0, 2))),
    "std": (1, [(3, 5000)], lambda x: ops.std_dims(x, [1]), lambda x: x.std(1)),
    "std across": (1, [(50, 20)], lambda x: ops.std_dims(x, [0]), lambda x: x.std(0)),
    "avg_pool": (1, [(2, 20, 30)], lambda x: ops.avg_pool2d(x, [5]), lambda x: F.avg_pool2d(x, 5)),
    "cosine": (0, [(9, 40)] * 2, lambda x, y: ops.cosine_similarity(x, y, 1, 0), torch.cosine_similarity),
}
NORMS = {f"{p}-norm along {dim}": (1, [(21, 37)], *norm(p, dim)) for p in (2, 3, 40, -2) for dim in (0, 1)}
DISTANCES = {
    "cdist": (1, [(9, 5), (40, 5)], *distances(2.0, 2)),
    "cdist by a product": (1, [(2, 30, 5), (2, 40, 5)], *distances(2.0, 1)),
    "cdist of order 12": (1, [(9, 5), (40, 5)], *distances(12.0, 2)),
    "pdist": (1, [(12, 5)], ops.pdist, torch.pdist),
}
SCALED = HOMOGENEOUS | NORMS | DISTANCES


@pytest.mark.parametrize("name", SCALED)
@pytest.mark.parametrize("dtype", FLOATS)
def test_a_scale_comes_out_again(name, dtype):
    degree, shapes, function, reference = SCALED[name]
    top = top_exponent(dtype)
    # Only those that average have a result that fits at the very top.
    for exponent in (top - (1 if name in HOMOGENEOUS else 6), top // 2 + 3, top // 8, -top // 2 - 9, 20 - top):
        scale = 2.0**exponent
        moved = [(2.9 * torch.rand(shape, dtype=dtype) - 1) * scale for shape in shapes]
        plain = [tensor.double() / scale for tensor in moved]
        seed = torch.randn_like(reference(*plain), dtype=dtype)
        result, *gradients = in_double(reference, plain, seed)
        exact = [result * scale**degree, *(gradient / scale ** (1 - degree) for gradient in gradients)]
        for pair in zip(ours(function, moved, seed), exact, strict=True):
            assert_within(*pair, roundings=64)


SHIFTED = {
    "var": ([(3, 5000)], lambda x: ops.var_dims(x, [1]), lambda x: x.var(1)),
    "std across": HOMOGENEOUS["std across"][1:],
    "cov": ([(4, 200)], ops.cov, torch.cov),
    "corrcoef": ([(4, 200)], ops.corrcoef, torch.corrcoef),
    "softmax": ([(4, 50)], lambda x: ops.softmax(x, 1), lambda x: x.softmax(1)),
    "log_softmax across": ([(50, 4)], lambda x: ops.log_softmax(x, 0), lambda x: x.log_softmax(0)),
    "cdist by a product": DISTANCES["cdist by a product"][1:],
}
GRADIENTS_SHIFTED = {
    "logsumexp": ([(4, 50)], lambda x: ops.logsumexp(x, [1]), lambda x: x.logsumexp(1)),
    "logcumsumexp": ([(4, 50)], lambda x: ops.logcumsumexp(x, 1), lambda x: x.logcumsumexp(1)),
}


@pytest.mark.parametrize("name", SHIFTED | GRADIENTS_SHIFTED)
@pytest.mark.parametrize("dtype", FLOATS)
def test_a_shift_changes_nothing(name, dtype):
    shapes, function, reference = (SHIFTED | GRADIENTS_SHIFTED)[name]
    for shift in (100, -9876.5, 0.125 / torch.finfo(dtype).eps):
        moved = [torch.randn(shape, dtype=dtype) + shift for shape in shapes]
        plain = [tensor.double() - shift for tensor in moved]
        seed = torch.randn_like(reference(*plain), dtype=dtype)
        pairs = list(zip(ours(function, moved, seed), in_double(reference, plain, seed), strict=True))
        for pair in pairs[name in GRADIENTS_SHIFTED :]:
            assert_within(*pair, roundings=64)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("dim", [0, 1])
def test_equal_values_have_no_variance_and_no_gradient(dtype, dim):
    for function in (ops.var_dims, ops.std_dims):
        x, seed = torch.full((768, 768), 9876.543, dtype=dtype), torch.ones(768, dtype=dtype)
        assert not any(found.any() for found in ours(lambda x, function=function: function(x, [dim]), [x], seed))


def test_a_complex_deviation_may_have_a_variance_that_overflows():
    x = torch.randn(50, dtype=torch.complex64) * 1e30
    assert_within(call("std", x), x.cdouble().std(), roundings=4)


@pytest.mark.parametrize("dtype", [*FLOATS, torch.bfloat16])
def test_a_partial_sum_may_overflow(dtype):
    large = 2.0 ** (top_exponent(dtype) - 1)
    x = torch.tensor([[large] * 64 + [-large] * 63, [math.inf] + [1] * 126], dtype=dtype)
    assert call("sum.dim_IntList", x, [1]).tolist() == [large, math.inf]
    assert call("sum.dim_IntList", x.T.contiguous(), [0]).tolist() == [large, math.inf]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("dim", [0, 1])
def test_a_partial_product_may_leave_the_range(dtype, dim):
    exponents = torch.randint(top_exponent(dtype) // 2, top_exponent(dtype) - 4, (3, 100))
    fractions = 2 ** (torch.rand(3, 200, dtype=dtype) - 0.5) * torch.randn(3, 200).sign()
    lines = fractions * 2 ** torch.cat([-exponents // 2, -(-exponents // 2)], 1).to(dtype)
    products = [math.prod(map(Fraction, line)) for line in lines.tolist()]
    others = [
        [float(product / Fraction(x)) for x in line] for product, line in zip(products, lines.tolist(), strict=True)
    ]
    x = lines.movedim(1, dim).contiguous()
    result, gradient = ours(lambda x: ops.prod_dim(x, dim), [x], torch.ones(3, dtype=dtype))
    for found, exact in [(result, list(map(float, products))), (gradient.movedim(dim, 1), others)]:
        assert_within(
            (found / torch.tensor(exact, dtype=torch.float64)).to(dtype), torch.ones(found.shape), roundings=32
        )


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_gradient_of_cumprod_carries_more_than_its_type_holds(dtype):
    large = 2.0 ** (top_exponent(dtype) * 2 // 3)
    x, seed = torch.tensor([[1 / large, 0.5, large, large], [0, 1, large, large]], dtype=dtype), torch.eye(4)[[3, 3]]
    gradient = ours(lambda x: ops.cumprod(x, 1), [x], seed.to(dtype))[1]
    assert gradient.tolist() == [[math.inf, large, 0.5, 0.5], [math.inf, 0, 0, 0]]


MANY = 1_000_000
FIRST = torch.zeros(MANY, dtype=torch.int64)
ONE_LABEL = F.pad(FIRST[:1], [0, MANY - 1], value=-1)


def bag(table):
    return ops.embedding_bag(table, Handle.of(FIRST), Handle.of(FIRST[:1]))[0]


# The input, then Tenon's function and PyTorch's.
LONG = {
    "cumsum": (torch.full([MANY], 0.1), lambda x: ops.cumsum(x, 0), lambda x: x.cumsum(0)),
    "cumprod": (torch.ones(MANY), lambda x: ops.cumprod(x, 0), lambda x: x.cumprod(0)),
    "cumprod across": (torch.ones(MANY // 2, 2), lambda x: ops.cumprod(x, 0), lambda x: x.cumprod(0)),
    "logcumsumexp": (torch.linspace(0, 1, MANY), lambda x: ops.logcumsumexp(x, 0), lambda x: x.logcumsumexp(0)),
    "embedding": (torch.ones(1000, 2), lambda x: ops.embedding(x, Handle.of(FIRST)), lambda x: x[FIRST]),
    "gather": (torch.ones(3), lambda x: ops.gather(x, 0, Handle.of(FIRST)), lambda x: x[FIRST]),
    "index_add": (
        torch.full([MANY], 0.1),
        lambda x: ops.index_add(Handle.of(torch.zeros(1)), 0, Handle.of(FIRST), x),
        lambda x: x.sum(0, keepdim=True),
    ),
    "embedding_bag": (torch.full([2, 2], 0.1), bag, lambda x: x[:1] * MANY),
    "multilabel_margin_loss": (
        torch.zeros(MANY),
        lambda x: ops.multilabel_margin_loss(x, Handle.of(ONE_LABEL)),
        lambda x: F.multilabel_margin_loss(x, ONE_LABEL),
    ),
    "adaptive_avg_pool": (
        torch.ones(1, 1),
        lambda x: ops.adaptive_avg_pool1d(x, [MANY]),
        lambda x: x.expand(1, MANY),
    ),
    "depthwise convolution": (
        torch.ones(1, 1, 3),
        lambda weight: ops.conv1d(Handle.of(torch.ones(20_000, 1, 10)), weight),
        lambda weight: weight.sum().expand(20_000, 1, 8),
    ),
}


@pytest.mark.parametrize("name", LONG)
@pytest.mark.parametrize("flags", [0, CREATE_GRAPH])
def test_long_sums_do_not_drift(name, flags):
    x, function, reference = LONG[name]
    seed = torch.full_like(reference(x), 0.1)
    for pair in zip(ours(function, [x], seed, flags), in_double(reference, [x], seed), strict=True):
        assert_within(*pair, roundings=8)


def test_a_long_sum_in_place_reaches_its_table():
    table = Handle.of(torch.ones(2))
    ops.index_add.in_place(table, 0, Handle.of(FIRST), Handle.of(torch.full([MANY], 0.1)))
    assert table.torch().tolist() == [100_001, 1]


def test_the_gradient_of_a_half_softmax_sums_in_single_precision():
    x, seed = torch.zeros(4096, 2, dtype=torch.float16), torch.full((4096, 2), 1024, dtype=torch.float16)
    assert ours(lambda x: ops.log_softmax(x, 0), [x], seed)[1].abs().max() < 8


def attention(causal, scale, mask):
    handle = None if mask is None else Handle.of(mask)
    return (
        lambda *operands: ops.scaled_dot_product_attention(*operands, handle, 0.0, causal, scale, True),
        lambda *operands: F.scaled_dot_product_attention(*operands, mask, 0.0, causal, scale=scale, enable_gqa=True),
    )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("masking", ["none", "causal", "mask"])
@pytest.mark.parametrize("large", ["products", "negative products", "values"])
def test_attention_whose_products_or_sums_overflow(dtype, masking, large):
    top = top_exponent(dtype)
    query, key, value, seed = (torch.rand(2, heads, 20, 8, dtype=dtype) + 0.5 for heads in (4, 2, 2, 4))
    mask = (torch.rand(20, 20) < 0.7) & (torch.arange(20) != 3)[:, None] if masking == "mask" else None
    plain = [-query if large == "negative products" else query, key, value]
    depth, height = (1.0, 2.0 ** (top - 1)) if large == "values" else (2.0 ** (top // 2), 1.0)
    moved = [tensor * scale for tensor, scale in zip(plain, (depth, depth, height), strict=True)]
    found = ours(attention(masking == "causal", 1 / depth / depth, mask)[0], moved, seed / 8)
    exact = in_double(attention(masking == "causal", 1.0, mask)[1], plain, seed / 8)
    for ours_, plain_, scale in zip(found, exact, (height, height / depth, height / depth, 1), strict=True):
        assert_within(ours_, plain_ * scale, roundings=256)


def test_attention_whose_scores_overflow_picks_the_largest():
    query, key, value = torch.randn(3, 1, 2, 30, 8)
    best = (query @ key.mT).argmax(-1, keepdim=True).expand(value.shape)
    assert torch.equal(call("scaled_dot_product_attention", query * 1e25, key * 1e25, value), value.gather(2, best))
