"""Pointwise functions, copies, reductions, indexing and sorting."""

import torch

from .case import Case, cases
from .draws import ALL, COMPLEXES, FLOATS, INTEGERS, REALS, WIDE_FLOATS


def any_shape(draws, rank=None):
    """One in four is large enough to be shared among threads."""
    return draws.shape(rank or draws.randint(1, 4), draws.choice([300, 5000, 5000, 150000]))


def broadcasting_to(draws, shape):
    return draws.choice([shape, shape, [], [size if draws.flag() else 1 for size in shape]])


@cases(36)
def pointwise(draws):
    shape, dtype = any_shape(draws), draws.choice(FLOATS)
    x, y = draws.tensor(shape, dtype), draws.tensor(broadcasting_to(draws, shape), dtype)
    yield Case(draws.choice(["exp", "tanh", "sigmoid", "gelu", "silu", "relu", "sin", "erf", "neg", "floor"]), x)
    yield Case(draws.choice(["log", "sqrt", "rsqrt", "log1p"]), x.abs() + 0.5, in_place=draws.flag())
    yield Case(draws.choice(["add.Tensor", "mul.Tensor", "maximum"]), x, y)
    yield Case("addcmul", x, y, draws.tensor(broadcasting_to(draws, shape), dtype), in_place=draws.flag())
    yield Case("where.self", draws.tensor(broadcasting_to(draws, shape), torch.bool), x, y)
    yield Case("pow.Tensor_Scalar", x.abs() + 0.5, draws.choice([2, 1.7]))
    special = draws.choice(["lgamma", "digamma", "erfinv"])
    # PyTorch's derivative of digamma is right to only nine digits.
    yield Case(special, x.sigmoid() * 0.5 + 0.2, gradients=special != "digamma")
    # Large arguments leave the vector loop.
    yield Case(draws.choice(["sin", "cos"]), x.float() * torch.where(x > 2, 1e9, 1))
    a, b = draws.tensor(shape, draws.choice(ALL)), draws.tensor(broadcasting_to(draws, shape), draws.choice(ALL))
    yield Case("mul.Tensor", a, b, gradients=False)
    yield Case("ne.Tensor", a, a.flip(0))


@cases(36)
def copies(draws):
    shape, dtype = any_shape(draws), draws.choice(ALL)
    x, dim = draws.tensor(shape, dtype), draws.randrange(len(shape))
    resized = lambda: draws.tensor([*shape[:dim], draws.size(1, min(9, shape[dim])), *shape[dim + 1 :]], dtype)
    small = draws.tensor(shape, torch.uint8)
    yield Case("clone", x, memory_format=torch.contiguous_format)
    yield Case("to.dtype", small.to(dtype), draws.choice(ALL), gradients=False)
    yield Case("copy", x, draws.tensor(broadcasting_to(draws, shape), dtype), gradients=False)
    yield Case("cat", [resized(), x, resized()], dim)
    yield Case("flip", x, [dim])
    yield Case("roll", x, [draws.size(1, 37)], [dim])
    yield Case("repeat", x, [1 + (axis == dim) for axis in range(len(shape))])
    yield Case("repeat_interleave.self_Tensor", x, torch.randint(3, [shape[dim]]), dim)
    matrices = draws.tensor(any_shape(draws, 3), dtype)
    yield Case(draws.choice(["tril", "triu"]), matrices, draws.randint(-9, 9))
    image = draws.tensor([draws.size(1, 3), *any_shape(draws, 3)], draws.choice(FLOATS))
    amounts = [draws.randrange(min(size, 12)) for size in image.shape[:1:-1] for _ in range(2)]
    yield Case("pad", image, amounts, draws.choice(["constant", "reflect", "replicate", "circular"]))


@cases(10)
def generated(draws):
    length, dtype = draws.size(1, 100000), draws.choice(FLOATS)
    yield Case("arange", length)
    yield Case("linspace", -3, 5, length)
    x = draws.tensor([length], dtype)
    yield Case("rand_like", x, observed=lambda x: (x >= 0) & (x <= 1))
    yield Case("randn_like", x, observed=lambda x: x.abs() < 9)
    yield Case("randint.low", 3, 99, [length], observed=lambda x: (x >= 3) & (x < 99))
    yield Case("bernoulli", x.sigmoid(), observed=lambda x: (x == 0) | (x == 1))
    yield Case("poisson", x.float().abs() * 20, observed=lambda x: (x >= 0) & (x < 999))
    yield Case("multinomial", x.sigmoid(), draws.size(1, min(length, 71)), draws.flag(), observed=lambda x: x >= 0)
    yield Case("hann_window", length)
    yield Case("tril_indices", *draws.shape(2, 40009), draws.randint(-9, 9))
    yield Case("randperm", length, observed=lambda x: x.sort().values)
    yield Case("dropout", torch.ones_like(x), 0.5, True, observed=lambda x: (x == 0) | (x == 2))


@cases(36)
def reductions(draws):
    shape = any_shape(draws)
    dim, dims = draws.randrange(len(shape)), draws.sample(range(len(shape)), draws.randint(1, len(shape)))
    x, real = draws.tensor(shape, draws.choice(FLOATS)), draws.tensor(shape, draws.choice(REALS))
    anything = draws.tensor(shape, draws.choice(ALL))
    near_one = 1 + draws.tensor(shape, draws.choice(WIDE_FLOATS + COMPLEXES)) / shape[dim] / 4
    yield Case("sum.dim_IntList", anything, dims)
    yield Case(draws.choice(["any.dims", "all.dims", "count_nonzero.dim_IntList"]), anything, dims)
    yield Case(draws.choice(["mean.dim", "nansum", "logsumexp"]), x, dims)
    yield Case(draws.choice(["amax", "amin"]), real, dims)
    yield Case(draws.choice(["max.dim", "min.dim", "argmax", "cummax"]), real, dim)
    yield Case("var_mean.correction", x, dims, correction=0)
    yield Case("linalg_vector_norm", x / 8, draws.choice([1, 2, 3, torch.inf]), dims)
    yield Case(draws.choice(["softmax.int", "log_softmax.int", "logcumsumexp"]), x, dim)
    yield Case("cumsum", anything, dim)
    if shape[dim] < 1000:
        yield Case(draws.choice(["prod.dim_int", "cumprod"]), near_one, dim)


@cases(36)
def indexing(draws):
    shape, dtype = any_shape(draws), draws.choice(WIDE_FLOATS + INTEGERS[2:] + COMPLEXES)
    dim, summable, x = draws.randrange(len(shape)), draws.tensor(shape, dtype), draws.tensor(shape, draws.choice(ALL))
    picked = [*shape[:dim], draws.size(1, shape[dim] + 1), *shape[dim + 1 :]]
    indices, line = torch.randint(shape[dim], picked), torch.randint(shape[dim], [picked[dim]])
    line[0], line[-1] = 0, shape[dim] - 1
    mask = draws.tensor(shape, torch.bool)
    yield Case("gather", x, dim, indices)
    yield Case("index_select", x, dim, line)
    yield Case("index.Tensor", x, [None] * dim + [line - shape[dim]])
    yield Case("scatter_add", summable, dim, indices, draws.tensor(picked, dtype), in_place=draws.flag())
    yield Case("index_add", summable, dim, line, draws.tensor(picked, dtype), in_place=draws.flag())
    yield Case("index_copy", x, dim, torch.randperm(shape[dim]), x.flip(dim))
    if not dtype.is_complex:
        yield Case("scatter_reduce.two", summable, dim, indices, draws.tensor(picked, dtype), "amax")
    yield Case("masked_select", x, mask)
    yield Case("nonzero", mask)


@cases(36)
def sorting(draws):
    shape = any_shape(draws, draws.randint(1, 3))
    x, dim = draws.tensor(shape, draws.choice(REALS)), draws.randrange(len(shape))
    if not x.is_floating_point() and draws.flag():
        x = torch.randint(torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max, shape, dtype=x.dtype)
    k, values = draws.size(1, shape[dim]), lambda values, *_: values
    yield Case("sort.stable", x, stable=True, dim=dim, descending=draws.flag())
    yield Case("topk", x, k, dim, draws.flag(), observed=values)
    yield Case("kthvalue", x, k, dim, observed=values)
    yield Case("_unique2", x, True, True, True, gradients=False)
    yield Case("searchsorted.Tensor", x.flatten().sort().values, draws.tensor([draws.size(1, 5003)], x.dtype))


@cases(40)
def short_lines(draws):
    sides = [draws.size(1, 7), draws.size(1, 7)]
    x = draws.tensor([draws.size(1, 5), draws.size(1, 211), *sides], draws.choice(FLOATS))
    amounts = [draws.randint(0, side - 1) for side in reversed(sides) for _ in range(2)]
    yield Case("pad", x, amounts, draws.choice(["constant", "reflect", "replicate", "circular"]))
    yield Case("roll", x, [draws.size(1, 7), 1], [2, draws.choice([1, 3])])
    tall = draws.tensor([draws.size(101, 1103), *sides], x.dtype)
    yield Case("roll", tall, [draws.size(1, 97), 1, 1], [0, 1, 2])
    yield Case("pad", tall, [*amounts, draws.randint(-3, 3), draws.randint(0, 3)], "constant")
    yield Case(
        "prod.dim_int", 1 + draws.tensor([draws.size(1, 71), draws.size(1, 211)], x.dtype) / 16, draws.choice([0, 1])
    )
    complexes = draws.choice([torch.complex64, torch.complex128])
    length = draws.size(13, 9001)
    yield Case("mv", draws.tensor([draws.size(1, 7), length], complexes), draws.tensor([length], complexes))
    yield Case("nonzero", x > draws.choice([-1, 0, 2.5]))
    rows = torch.randint(2, (draws.size(1, 307), draws.size(1, 9))).to(draws.choice(REALS))
    yield Case("unique_dim", rows, 0, True, True, True, gradients=False)
    vectors = [draws.size(1, 71), draws.size(2, 2503)]
    yield Case("cosine_similarity", *(draws.tensor(vectors, torch.float32) for _ in range(2)), gradients=False)
    yield Case("pdist", draws.tensor([draws.size(2, 71), draws.size(1, 37)], torch.float32))
