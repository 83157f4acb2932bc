"""Resizing, grid sampling and recurrent layers at sizes that reach their blocked and threaded paths, and bad input."""

import itertools

import pytest
import torch
from raw import Handle, Status, TenonError, api, call, grad, ops, to_torch

EXTREMES = [0, -1, 2**40, 2**63 - 1, -(2**63)]
ODD_FLOATS = [0.0, -1.0, 1e-300, 1e300, float("inf"), -float("inf"), float("nan")]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def on_any_threads(compute):
    """The results of `compute`, which must be the same to the bit on one thread and on three."""
    original, runs = api.tn_num_threads(), []
    for count in 1, 3:
        api.tn_set_num_threads(count)
        runs.append(to_torch(compute()))
    api.tn_set_num_threads(original)
    assert all(map(torch.equal, *runs))
    return runs[0]


def check_with_gradients(ours, theirs, inputs):
    expected = theirs(*(x.requires_grad_() for x in inputs))
    seed = torch.randn_like(expected)

    def compute():
        leaves = [Handle.of(x, requires_grad=True) for x in inputs]
        result = ours(*leaves)
        return [result, *grad([result], leaves, [Handle.of(seed)])]

    wanted = [expected, *torch.autograd.grad(expected, inputs, seed)]
    for got, want in zip(on_any_threads(compute), wanted, strict=True):
        torch.testing.assert_close(got, want, rtol=0, atol=2e-5 * want.abs().max().item())


@pytest.mark.parametrize("name", ["upsample_nearest2d", "upsample_bilinear2d", "upsample_bicubic2d"])
@pytest.mark.parametrize("size", [[120, 140], [47, 151]])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_resizing(name, size, layout):
    x, settings = torch.randn(1, 5, 60, 70).contiguous(memory_format=layout), [size] + [False] * ("nearest" not in name)
    check_with_gradients(
        lambda x: getattr(ops, name)(x, *settings), lambda x: getattr(torch.ops.aten, name)(x, *settings), [x]
    )
    assert (getattr(ops, name)(x, *settings).strides[1] == 1) == (layout == torch.channels_last)


@pytest.mark.parametrize("mode", range(3))
@pytest.mark.parametrize("channels", [2, 3, 9])
def test_grid_sampling(mode, channels):
    inputs = [torch.randn(2, channels, 9, 11), torch.randn(2, 55, 41, 2)]
    check_with_gradients(
        lambda *xs: ops.grid_sampler(*xs, mode, 2, False), lambda *xs: torch.grid_sampler(*xs, mode, 2, False), inputs
    )


@pytest.mark.parametrize("name, gates", [("rnn_tanh", 1), ("gru", 3), ("lstm", 4)])
def test_recurrence(name, gates):
    batch, units = 19, 107
    weights = [torch.randn(gates * units, *rest) / 10 for rest in [(6,), (units,), (), ()] * 2]
    inputs = [torch.randn(3, batch, 6), torch.randn(2, batch, units), *weights]

    def using(function):
        state = lambda h: [h, h] if name == "lstm" else h
        return lambda x, h, *params: function(x, state(h), params, True, 1, 0.0, False, True, False)[0]

    check_with_gradients(using(getattr(ops, name)), using(getattr(torch, name)), inputs)


def test_second_derivatives_with_a_weight_that_is_used_twice():
    x, h, w = (torch.randn(shape, dtype=torch.float64) for shape in [(3, 2, 4), (1, 2, 4), (12, 4)])
    settings, leaf = (False, 1, 0.0, False, False, False), Handle.of(w, requires_grad=True)
    (first,) = grad([ops.sum(ops.gru(x, h, [leaf, leaf], *settings)[0])], [leaf], flags=2)
    (second,) = grad([ops.sum(ops.mul(first, first))], [leaf])
    (expected,) = torch.autograd.grad(
        torch.gru(x, h, [w.requires_grad_(), w], *settings)[0].sum(), w, create_graph=True
    )
    torch.testing.assert_close(
        [first.torch(), second.torch()], [expected, *torch.autograd.grad(expected.square().sum(), w)]
    )


def survives(key, *args):
    try:
        call(key, *args)
    except TenonError as error:
        assert error.status != Status.INTERNAL, f"{args}: {error}"


def test_no_size_or_scale_causes_a_panic():
    for x in torch.ones(1, 4, 2, 2), torch.ones(0, 4, 2, 2), torch.ones(1, 0, 2, 2), torch.ones(()):
        for number in EXTREMES:
            survives("upsample_bicubic2d", x, [number, 2], False)
            survives("upsample_nearest2d", x, [number, number])
            survives("pixel_shuffle", x, number)
            survives("pixel_unshuffle", x, number)
            survives("affine_grid_generator", torch.ones(1, 2, 3), [1, 1, number, 2], False)
            survives("gru.input", x, torch.ones(1, 1, 1), [], False, number, 0.0, False, True, False)
        for number in ODD_FLOATS:
            survives("upsample_bicubic2d", x, [3, 3], False, number, number)
            survives("upsample_nearest2d", x, [3, 3], number, number)
            survives("upsample_bilinear2d.vec", x, None, True, [number, 1.0])


def test_wild_coordinates_stay_inside_the_image():
    image = torch.rand(1, 1, 3, 4) + 1
    grid = (
        torch.tensor([1e30, -1e30, float("inf"), -float("inf"), float("nan"), 0.0]).repeat(2, 1).T.reshape(1, 1, -1, 2)
    )
    for padding, corners in itertools.product(range(3), [False, True]):
        nearest = call("grid_sampler", image, grid, 1, padding, corners)
        assert torch.isin(nearest, image).all() if padding else not nearest[..., :-1].any()
        for mode in 0, 2:
            assert call("grid_sampler", image, grid, mode, padding, corners)[..., -1].isfinite()


@pytest.mark.parametrize(
    "key, args, message",
    [
        ("upsample_nearest1d", (torch.ones(1, 1, 2), [0]), r"ARGUMENT: upsample_nearest1d: .*\[0\]"),
        ("upsample_linear1d", (torch.ones(1, 2), [3], False), r"SHAPE: .*rank 3.*f32\[1,2\]"),
        ("grid_sampler", (torch.ones(1, 1, 2, 2), torch.ones(1, 1, 1, 2), 3, 0, False), "ARGUMENT: .*3.*bilinear"),
        ("pixel_shuffle", (torch.ones(6, 2, 2), 2), "SHAPE: .*6 channels.*2"),
        ("gru_cell", (torch.ones(1, 2), torch.ones(1, 3), torch.ones(9, 2), torch.ones(6, 3)), r"SHAPE: .*\[9, 3\]"),
    ],
)
def test_bad_input_is_refused(key, args, message):
    with pytest.raises(TenonError, match=message):
        call(key, *args)
