"""Layers, optimizers and schedules beside PyTorch's."""

import ctypes
import math

import pytest
import torch
from raw import Handle, TenonError, api, ops, result_of, to_torch
from raw.objects import Layer, Optimizer, TensorMap
from torch import nn, optim

from benches import networks

F64 = torch.float64
OPTIMIZERS = {
    "sgd": (("sgd", 0.05, 0, 0, False), lambda p: optim.SGD(p, 0.05)),
    "momentum": (("sgd", 0.02, 0.9, 0.01, False), lambda p: optim.SGD(p, 0.02, 0.9, weight_decay=0.01)),
    "nesterov": (("sgd", 0.02, 0.9, 0, True), lambda p: optim.SGD(p, 0.02, 0.9, nesterov=True)),
    "adam": (("adam", 0.01, 0.9, 0.999, 1e-8, 0.01), lambda p: optim.Adam(p, 0.01, weight_decay=0.01)),
    "adamw": (("adamw", 0.01, 0.8, 0.99, 1e-8, 0.1), lambda p: optim.AdamW(p, 0.01, (0.8, 0.99), weight_decay=0.1)),
    "rmsprop": (("rmsprop", 0.001, 0.99, 1e-8, 0, 0), lambda p: optim.RMSprop(p, 0.001)),
    "rmsprop momentum": (
        ("rmsprop", 0.001, 0.9, 1e-8, 0.1, 0.5),
        lambda p: optim.RMSprop(p, 0.001, 0.9, 1e-8, 0.1, 0.5),
    ),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    api.tn_manual_seed(0)


def state_of(*parts):
    saved = TensorMap.of({})
    for index, part in enumerate(parts):
        part.save(saved, f"{index}." if len(parts) > 1 else "")
    return saved


@pytest.mark.parametrize(("dtype", "tolerance"), [(F64, 1e-6), (torch.float32, 1e-2)])
@pytest.mark.parametrize("method", OPTIMIZERS)
@pytest.mark.parametrize("build", [networks.cnn, networks.lstm, networks.transformer])
def test_twenty_steps_follow_pytorchs_losses(build, method, dtype, tolerance):
    network, ((kind, *settings), theirs) = build(dtype, 8, 8, 4), OPTIMIZERS[method]
    ours, theirs = Optimizer.of(kind, network.ours.parameters(), *settings), theirs(network.theirs.parameters())
    for batch in [network.batch() for _ in range(4)] * 5:
        found = network.our_step(ours, *map(Handle.of, batch)).torch()
        torch.testing.assert_close(found, network.their_step(theirs, *batch), rtol=0, atol=tolerance)


def attention(module, query, key, value, mask=None, padding=None):
    return module(query, key, value, padding, False, mask)[0]


sequences = lambda: torch.randn(5, 3, 8, dtype=F64)
LAYERS = {
    "linear": (("linear", 8, 300, True), lambda: nn.Linear(8, 300), lambda: [sequences()], None),
    "conv1d": (
        ("conv1d", 3, 300, 2, 2, 1, 3, 3, True),
        lambda: nn.Conv1d(3, 300, 2, 2, 1, 3, 3),
        lambda: [sequences()],
        None,
    ),
    "conv2d": (
        ("conv2d", 5, 200, [1, 3], [2], [0, 1], [1], 1, False),
        lambda: nn.Conv2d(5, 200, (1, 3), 2, (0, 1), bias=False),
        lambda: [sequences()],
        None,
    ),
    "embedding": (
        ("embedding", 9, 99, (ctypes.c_int64 * 1)(-2)),
        lambda: nn.Embedding(9, 99, -2),
        lambda: [torch.arange(9)],
        None,
    ),
    "layer_norm": (("layer_norm", [3, 8], 1e-3), lambda: nn.LayerNorm([3, 8], 1e-3), lambda: [sequences()], None),
    "batch_norm": (("batch_norm", 3, 1e-5, 0.3), lambda: nn.BatchNorm1d(3, momentum=0.3), lambda: [sequences()], None),
    "lstm_cell": (
        ("lstm_cell", 8, 40, True),
        lambda: nn.LSTMCell(8, 40),
        lambda: [sequences()[0], *torch.randn(2, 3, 40, dtype=F64)],
        lambda module, x, h, c: list(module(x, (h, c))),
    ),
    "lstm": (
        ("lstm", 8, 40, 2, True, False, 0, True),
        lambda: nn.LSTM(8, 40, 2, bidirectional=True),
        lambda: [sequences()],
        lambda module, x: [module(x)[0], *module(x)[1]],
    ),
    "gru": (
        ("gru", 8, 40, 2, False, True, 0, False),
        lambda: nn.GRU(8, 40, 2, False, True),
        lambda: [sequences(), torch.randn(2, 5, 40, dtype=F64)],
        lambda module, x, h: list(module(x, h)),
    ),
    "attention": (
        ("multihead_attention", 24, 2, 0, True, False, False),
        lambda: nn.MultiheadAttention(24, 2),
        lambda: [*torch.randn(3, 5, 3, 24, dtype=F64), torch.ones(6, 5, 5).triu(2) > 0, torch.ones(3, 5).triu(3) > 0],
        attention,
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_starts_like_pytorchs_and_loads_its_checkpoint(name):
    arguments, build, make_inputs, run = LAYERS[name]
    ours, theirs, inputs = Layer.of(*arguments, F64), build().double(), make_inputs()
    initial = state_of(ours).torch()
    assert list(initial) == list(theirs.state_dict())
    assert list(ours.parameters().handles()) == [name for name, _ in theirs.named_parameters()]
    for name, expected in theirs.state_dict().items():
        size = lambda tensor: float(tensor.double().square().mean().sqrt())
        assert size(initial[name]) == pytest.approx(size(expected), rel=0.15), name
    for parameter in theirs.parameters():
        nn.init.normal_(parameter, std=0.3)
    ours.load(TensorMap.of(theirs.state_dict()), "")
    for training in (True, False):
        theirs.train(training)
        ours.set_training(training)
        torch.testing.assert_close(to_torch(ours(*inputs)), run(theirs, *inputs) if run else theirs(*inputs))
    torch.testing.assert_close(state_of(ours).torch(), theirs.state_dict())


@pytest.mark.parametrize(
    "name",
    ["relu", "relu6", "leaky_relu", "elu", "selu", "gelu", "silu", "mish", "hardswish", "softplus", "sigmoid", "tanh"],
)
def test_an_activation_is_the_function_of_its_name(name):
    x = torch.linspace(-8, 8, 33)
    torch.testing.assert_close(Layer.of("activation", name)(x).torch(), getattr(nn.functional, name)(x))


def test_dropout_drops_only_in_training():
    model, ones = Layer.of("sequential", [Layer.of("dropout", 0.5)]), torch.ones(100)
    assert set(model(ones).torch().tolist()) == {0, 2}
    model.set_training(False)
    assert model(ones).torch().equal(ones)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state.pop("1.bias"), r'INDEX: .*missing: \["1.bias"\]'),
        (lambda state: state.update(extra=torch.ones(1)), r'INDEX: .*unexpected: \["extra"\]'),
        (
            lambda state: state.update({"1.bias": torch.ones(5)}),
            r'SHAPE: .*"1.bias" is f32\[5\], but should be f32\[4\]',
        ),
    ],
)
def test_a_checkpoint_that_does_not_fit_loads_nothing(change, message):
    ours = Layer.of("sequential", [Layer.of("linear", 2, 3, True, None), Layer.of("linear", 3, 4, True, None)])
    before, state = state_of(ours).torch(), nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 4)).state_dict()
    change(state)
    with pytest.raises(TenonError, match=message):
        ours.load(TensorMap.of(state), "")
    torch.testing.assert_close(state_of(ours).torch(), before, rtol=0, atol=0)


def start_training():
    layers = [Layer.of("linear", 4, 16, True, None), Layer.of("batch_norm", 16, 1e-5, 0.1, None)]
    model = Layer.of("sequential", [*layers, Layer.of("dropout", 0.3), Layer.of("linear", 16, 4, True, None)])
    optimizer = Optimizer.of("adamw", model.parameters(), 0.01, 0.9, 0.999, 1e-8, 0.01)
    optimizer.set_warm_up(3)
    optimizer.set_cosine_decay(10, 0.001)
    return model, optimizer


def train(model, optimizer, steps):
    for _ in range(steps):
        x = ops.randn([8, 4])
        optimizer.zero_grad()
        api.tn_tensor_backward(ops.mse_loss(model(x), x))
        optimizer.step()


def test_a_resumed_run_repeats_an_unbroken_one_bit_for_bit(tmp_path):
    path, unbroken = bytes(tmp_path / "run.safetensors"), start_training()
    train(*unbroken, 5)
    saved = state_of(*unbroken)
    api.tn_generator_save(None, saved, b"generator")
    train(*unbroken, 5)
    api.tn_save(path, saved)

    resumed, loaded = start_training(), TensorMap(api.tn_load, path)
    resumed[0].load(loaded, "0.")
    resumed[1].load(loaded, "1.")
    api.tn_generator_load(None, loaded, b"generator")
    train(*resumed, 5)
    torch.testing.assert_close(state_of(*resumed).torch(), state_of(*unbroken).torch(), rtol=0, atol=0)


def test_memory_is_flat_over_a_thousand_steps():
    training = start_training()
    train(*training, 1)
    before = api.tn_live_bytes(), api.tn_live_handles()
    train(*training, 1000)
    assert (api.tn_live_bytes(), api.tn_live_handles()) <= before


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        (("set_step_decay", 3, 0.5), lambda o: optim.lr_scheduler.StepLR(o, 3, 0.5)),
        (("set_cosine_decay", 8, 0.1), lambda o: optim.lr_scheduler.CosineAnnealingLR(o, 8, 0.1)),
        (("set_warm_up", 4), lambda o: optim.lr_scheduler.LinearLR(o, 0.25, total_iters=3)),
    ],
)
def test_a_schedule_is_pytorchs(setting, expected):
    ours = Optimizer.of("sgd", TensorMap.of({"x": torch.ones(1)}), 2, 0, 0, False)
    theirs = expected(optim.SGD([torch.ones(1)], 2))
    getattr(ours, setting[0])(*setting[1:])
    for _ in range(9):
        assert result_of(ours.learning_rate, ctype=ctypes.c_double) == pytest.approx(theirs.get_last_lr()[0])
        ours.step(), theirs.optimizer.step(), theirs.step()


def with_grad(value, grad):
    parameter = Handle.of(value, requires_grad=True)
    api.tn_tensor_set_grad(parameter, Handle.of(grad))
    return parameter


def test_clipping_counts_a_shared_parameter_once():
    a, b = with_grad(torch.zeros(2), torch.tensor([3.0, -4])), with_grad(torch.zeros(1), torch.tensor([12.0]))
    parameters = TensorMap.of({"a": a, "b": b, "again": a})
    grads = lambda: [x for p in (a, b) for x in Handle.made_by(api.tn_tensor_grad, p).torch().tolist()]
    assert math.isclose(result_of(api.tn_clip_grad_norm, parameters, 6.5, ctype=ctypes.c_double), 13)
    assert grads() == pytest.approx([1.5, -2, 6])
    api.tn_clip_grad_value(parameters, 1.75)
    assert grads() == pytest.approx([1.5, -1.75, 1.75])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.complex64])
def test_a_strided_half_or_complex_parameter_is_trained(dtype):
    value, grad = torch.randn(2, 3, 4).to(dtype).mT
    # Tenon steps a half type in f32 and rounds once, where PyTorch rounds every term.
    wide = torch.promote_types(dtype, torch.float32)
    ours, theirs = with_grad(value, grad), value.to(wide, copy=True).requires_grad_()
    theirs.grad = grad.to(wide)
    Optimizer.of("adam", TensorMap.of({"x": ours}), 0.25, 0.9, 0.999, 1e-8, 0).step()
    optim.Adam([theirs], 0.25).step()
    torch.testing.assert_close(ours.torch(), theirs.detach().to(dtype))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Layer.of("linear", -1, 2, True, None), "SHAPE: .*negative"),
        (lambda: Layer.of("linear", 2, 2, True, torch.int32), "DTYPE: .*i32"),
        (lambda: Layer.of("conv1d", 4, 6, 1, 1, 0, 1, 4, True, None), r"ARGUMENT: .*4 groups .*\[4, 6\]"),
        (lambda: Layer.of("dropout", 1.5), "ARGUMENT: .*1.5"),
        (lambda: Layer.of("activation", "swish"), 'ARGUMENT: .*"swish".*"silu"'),
        (lambda: Layer.of("lstm", 1, 1, 2**40, True, True, 0, False, None), "LIMIT"),
        (lambda: Layer.of("named", ["a", "a"], [Layer.of("flatten")] * 2), 'ARGUMENT: .*two layers are called "a"'),
        (lambda: Optimizer.of("adam", TensorMap.of({"x": torch.ones(1)}), 1, 1, 0, 0, 0), "ARGUMENT: .*beta1 is 1"),
        (lambda: Optimizer.of("sgd", TensorMap.of({"x": torch.ones(1).expand(2)}), 1, 0, 0, False), "overlaps itself"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(TenonError, match=message):
        make()
