"""The reductions: operators that have no recordings, and the corners that the recordings miss."""

import torch

from ..notes import differs, given, samples, twin

NAN, INF = float("nan"), float("inf")


def real(*shape):
    return torch.randn(shape, dtype=torch.float64)


def with_zeros():
    """Rows with no zero, one and two."""
    yield torch.tensor([[5.0, 3, 2, -1], [5, 0, 2, 4], [0, 7, 0, 2]], dtype=torch.float64)
    yield torch.tensor([[5j, 0, 2 + 1j], [1, 2j, 3]], dtype=torch.complex128)


def with_ties():
    yield torch.tensor([[3.0, 1, 3, 1], [3, 2, 2, 2], [0, -0.0, 0, 2]], dtype=torch.float64)


def with_specials():
    values = torch.tensor([[2, 7, NAN, 9], [NAN, -INF, NAN, INF], [-INF, -INF, -INF, -INF], [INF, 1, -INF, INF]])
    yield from (values.to(dtype) for dtype in (torch.float32, torch.float16, torch.bfloat16))


def long_lines():
    """Lines on both sides of the kernels' block sizes, along the last dimension and across it."""
    for shape, dim in [((2, 4500), 1), ((70, 33), 1), ((130, 530), 0), ((2, 67, 19), 1), ((300, 7), 1)]:
        yield torch.randn(shape), dim


ALONG = r"(prod\.dim_int|cum(sum|prod|max|min)\.default|logcumsumexp\.default|(max|min)\.dim|(log_)?softmax\.int)"
OVER = r"((amax|amin|logsumexp|nansum|nanmean|max_abs)\.default|(sum\.dim_IntList|(mean|var|std_mean)\.dim))"


@samples(f"{ALONG}|{OVER}|arg(max|min)\\.default")
def _(operator):
    is_list = operator.parameters[1].kind == "Ints"
    corners = [(x, dim) for x in (*with_zeros(), *with_ties(), *with_specials()) for dim in (0, 1)]
    empties = [(real(0, 3), 0), (real(0, 3), 1), (real(), -1), (real(), 1)]
    for x, dim in [*corners, *empties, *long_lines()]:
        yield given(x, [dim] if is_list else dim)


@samples(r"(max|min|prod|any|all)\.default")
def _(operator):
    yield from map(given, (*with_zeros(), *with_ties(), *with_specials(), real(0), real()))


@samples(r"(any|all)\.dims")
def _(operator):
    for dim in (None, [], [0, 2], [1, 1]):
        yield given(torch.randint(2, (2, 3, 2), dtype=torch.uint8), dim, True)


@twin(r"max_abs\.default")
def _(input, dim, keepdim):
    return input.abs().amax(dim, keepdim)


@samples(r"max_abs\.default")
def _(operator):
    yield given(real(3, 4))
    yield given(torch.tensor([[-7, 3], [2, -1]], dtype=torch.int16), [1], True)


@samples(r"cumprod_backward\.default")
def _(operator):
    for x in (real(3, 4), *with_zeros()):
        for dim in (0, -1):
            yield given(torch.randn_like(x), x, dim, x.cumprod(dim))


@twin(r"cumprod_backward\.default")
def _(grad, input, dim, output):
    """PyTorch's values, by a formula that splits their derivative between `input` and `output` as Tenon's does."""
    grads, factors, products = (tensor.unbind(dim) for tensor in (grad, input.conj(), output.conj()))
    carried = [grads[-1]]
    for term, factor in zip(grads[-2::-1], factors[:0:-1], strict=True):
        carried.insert(0, term + factor * carried[0])
    result = torch.stack([total * before for total, before in zip(carried, (1, *products), strict=False)], dim)
    torch.testing.assert_close(result, torch.ops.aten.cumprod_backward(grad, input, dim, output))
    return result


@samples(r"cummaxmin_backward\.default")
def _(operator):
    for x, dim in [(real(3, 4), 0), (real(3, 4), -1), (real(), 0), (real(0, 2), 1)]:
        yield given(torch.randn_like(x), x, x.cummax(dim).indices, dim)


@samples(r"_cum(max|min)_helper\.default")
def _(operator):
    x = torch.randn(3, 4)
    yield given(x, torch.zeros_like(x), torch.zeros(3, 4, dtype=torch.int64), 1)


@samples(r"gradient\..*")
def _(operator):
    kinds = {parameter.name: parameter.kind for parameter in operator.parameters}
    points = [real(4).exp().cumsum(0), real(5).exp().cumsum(0)]
    spacings = {"Scalar": 0.5, "Scalars": [2, 0.25], "Tensors": points}
    spacing = {"spacing": spacings[kinds["spacing"]]} if "spacing" in kinds else {}
    for x in (real(4, 5), torch.randint(-9, 9, (4, 5)), real(4, 5) * 1j):
        for edge_order in (1, 2, 3):
            yield given(x, **spacing, dim=[0, -1] if kinds["dim"] == "Ints" else None, edge_order=edge_order)


differs(
    r"mean\..*",
    "an integer dtype asks for the exact mean, truncated toward zero",
    checks=["refusal"],
    when=lambda *values: values[-1] == torch.int64,
)
differs(
    r"(std|var)_mean\..*",
    "beside an infinity the mean is what `mean` gives, where PyTorch's running update makes it NaN",
    when=lambda input, *_: input.isinf().any(),
)
