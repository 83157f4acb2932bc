"""Layers that users define, initial weights, groups of parameters and loaders, beside PyTorch's."""

import ctypes
import math
import threading

import pytest
import torch
from raw import DTYPES, Handle, TenonError, api, ops, result_of
from raw.functions import Function, jit
from raw.objects import Layer, Loader, Optimizer, TensorMap
from raw.operators import decode
from raw.tensors import handles
from torch import nn, optim

F64 = torch.float64


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    api.tn_manual_seed(0)


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = nn.Parameter(torch.randn(3))
        self.register_buffer("total", torch.zeros(()))
        self.inner = nn.Linear(3, 3)

    def forward(self, x):
        if self.training:
            self.total += x.detach().sum()
        return self.inner(x) * self.gate


def gated(twin=None):
    inner = Layer.of("linear", 3, 3, True, None)
    evaluate = lambda x, gate, _: ops.mul(inner(x), gate)

    def train(x, gate, total):
        api.tn_add__tt(total, ops.sum(ops.detach(x)))
        return evaluate(x, gate, total)

    parameters, buffers = TensorMap.of({"gate": torch.ones(3)}), TensorMap.of({"total": torch.zeros(())})
    layer = Layer.of(
        "custom", "Gated", Function.of(train), parameters, ["inner"], [inner], buffers, Function.of(evaluate)
    )
    if twin:
        layer.load(TensorMap.of(twin.state_dict()), "")
    return layer


def state_of(layer):
    saved = TensorMap.of({})
    layer.save(saved, "")
    return saved.torch()


def descend(layer, optimizer, x):
    optimizer.zero_grad()
    api.tn_tensor_backward(ops.mse_loss(layer(x), x))
    optimizer.step()


def descend_in_pytorch(module, optimizer, x):
    optimizer.zero_grad()
    nn.functional.mse_loss(module(x), x).backward()
    optimizer.step()


@pytest.mark.parametrize("wrap", [Function.of, lambda body: jit(body, strict=True)], ids=["eager", "compiled"])
def test_a_layer_of_ones_own_trains_with_two_groups(wrap):
    twin = Gated()
    layer = gated(twin)
    theirs = optim.AdamW(
        [{"params": twin.inner.parameters()}, {"params": [twin.gate], "lr": 0.2, "weight_decay": 0}], 0.01
    )
    ours = Optimizer.of("adamw", Layer(api.tn_layer_child, layer, "inner").parameters(), 0.01, 0.9, 0.999, 1e-8, 0.01)
    assert result_of(ours.add_group, TensorMap.of({"gate": layer.parameters().handles()["gate"]}), 0.2, 0) == 1
    step = wrap(lambda x: descend(layer, ours, x))
    for index, x in enumerate(torch.randn(6, 4, 3)):
        if index == 3:
            theirs.param_groups[1]["lr"] = 0.05
            ours.set_group_rate(1, 0.05)
        step(x)
        descend_in_pytorch(twin, theirs, x)
    assert result_of(ours.group_rate, 1, ctype=ctypes.c_double) == 0.05
    twin.eval()
    layer.set_training(False)
    torch.testing.assert_close(layer(x).torch(), twin(x).detach())
    assert list(state_of(layer)) == list(twin.state_dict())
    torch.testing.assert_close(state_of(layer), dict(twin.state_dict()))


def test_a_parameter_is_in_one_group():
    layer = gated()
    optimizer = Optimizer.of("sgd", layer.parameters(), 0.1, 0, 0, False)
    with pytest.raises(TenonError, match='ARGUMENT: .*"gate" is in another group'):
        result_of(optimizer.add_group, layer.parameters(), 0.1, 0)
    with pytest.raises(TenonError, match="INDEX: .*no group 1 among 1"):
        optimizer.set_group_rate(1, 0.1)


def test_it_prints_as_a_tree():
    tree = str(Layer.of("named", ["first", "last"], [gated(), Layer.of("activation", "relu")]))
    assert tree.splitlines() == [
        "Sequential(",
        "  (first): Gated(",
        "    (inner): Linear(3, 3)",
        "  )",
        "  (last): Relu()",
        ")",
    ]


def test_a_cast_reaches_all_of_it_and_outdates_plans_and_optimizers():
    twin, x = Gated(), torch.randn(2, 3)
    layer = gated(twin)
    optimizer = Optimizer.of("sgd", layer.parameters(), 0.1, 0, 0, False)
    api.tn_tensor_backward(ops.sum(layer(x)))
    gate = jit(lambda: ops.neg(layer.parameters().handles()["gate"]))
    assert gate()[0].torch().dtype == gate()[0].torch().dtype == torch.float32
    layer.cast(DTYPES[F64])
    assert {tensor.dtype for tensor in state_of(layer).values()} == {gate()[0].torch().dtype} == {F64}
    grad = Handle.made_by(api.tn_tensor_grad, layer.parameters().handles()["gate"])
    torch.testing.assert_close(grad.torch(), twin.inner(x).sum(0).double().detach(), rtol=1e-6, atol=1e-6)
    torch.testing.assert_close(layer(x.double()).torch(), twin.double()(x.double()).detach())
    with pytest.raises(TenonError, match='ARGUMENT: .*"gate" was replaced'):
        optimizer.step()
    with pytest.raises(TenonError, match="DEVICE"):
        layer.move(65536 + 999)


def test_an_error_names_the_layer_and_its_parameters():
    model = Layer.of("named", ["body"], [Layer.of("sequential", [Layer.of("activation", "relu"), gated()])])
    with pytest.raises(
        TenonError, match=r'"body.1.inner", Linear.*weight f32\[3,3\].*"body.1", Gated, with gate f32\[3\]'
    ):
        model(torch.ones(2, 5))
    attention = Layer.of("named", ["mixer"], [Layer.of("multihead_attention", 4, 2, 0, True, False, False, None)])
    with pytest.raises(TenonError, match='"mixer", MultiheadAttention.*in_proj_weight'):
        attention(torch.ones(2, 1, 5))


def test_loading_partly_tells_what_is_left():
    layer, missing, unexpected = gated(), TensorMap.of({}), TensorMap.of({})
    for made in missing, unexpected:
        made.release(made)
    places = ctypes.byref(missing._as_parameter_), ctypes.byref(unexpected._as_parameter_)
    layer.load_partly(
        TensorMap.of({"net.gate": torch.zeros(3), "net.extra": torch.ones(1), "other": torch.ones(1)}), "net.", *places
    )
    assert list(missing.handles()) == ["net.total", "net.inner.weight", "net.inner.bias"]
    assert list(unexpected.handles()) == ["net.extra"]
    with pytest.raises(TenonError, match="SHAPE: .*total"):
        layer.load_partly(TensorMap.of({"gate": torch.ones(3), "total": torch.ones(2)}), "", *places)
    assert state_of(layer)["gate"].tolist() == [0, 0, 0]


METHODS = {
    "momentum": (("sgd", 0.05, 0.9, 0, False), lambda weights: optim.SGD(weights, 0.05, 0.9)),
    "adam": (("adam", 0.01, 0.9, 0.999, 1e-8, 0), lambda weights: optim.Adam(weights, 0.01)),
    "rmsprop": (("rmsprop", 0.01, 0.99, 1e-8, 0, 0.5), lambda weights: optim.RMSprop(weights, 0.01, momentum=0.5)),
}


@pytest.mark.parametrize("method", METHODS)
def test_a_run_of_pytorchs_goes_on(method, tmp_path):
    (kind, *settings), make = METHODS[method]
    twin, batches = Gated(), torch.randn(6, 4, 3)
    theirs = make(twin.parameters())
    for x in batches[:3]:
        descend_in_pytorch(twin, theirs, x)
    torch.save({"model": twin.state_dict(), "optimizer": theirs.state_dict()}, tmp_path / "run.pt")

    layer, saved = gated(), TensorMap(api.tn_load, bytes(tmp_path / "run.pt"))
    ours = Optimizer.of(kind, layer.parameters(), *settings)
    layer.load(saved, "model.")
    with pytest.raises(TenonError, match='INDEX: .*"state."'):
        ours.load_pytorch(saved, "")
    ours.load_pytorch(saved, "optimizer.")
    for x in batches[3:]:
        descend(layer, ours, x)
        descend_in_pytorch(twin, theirs, x)
    torch.testing.assert_close(state_of(layer), dict(twin.state_dict()))


def test_a_custom_backward_may_give_no_gradient():
    x, y = Handle.of(torch.ones(2), True), Handle.of(torch.ones(2), True)
    backward = Function.of(lambda grad: [ops.neg(grad), Handle.made_by(api.tn_no_gradient)])
    outputs = result_of(
        api.tn_custom, Function.of(ops.add), backward, False, False, handles([x, y]), 2, ctype=ctypes.c_void_p
    )
    between = ops.exp(ops.sum(decode("Tensors", outputs)[0]))
    api.tn_tensor_retain_grad(between)
    api.tn_tensor_backward(ops.log(between))
    assert Handle.made_by(api.tn_tensor_grad, x).torch().tolist() == pytest.approx([-1, -1])
    assert result_of(api.tn_tensor_grad, y, ctype=ctypes.c_void_p) is None
    assert Handle.made_by(api.tn_tensor_grad, between).torch().item() == pytest.approx(math.exp(-4))


INITIALIZERS = {
    "xavier_uniform": ([2.0], lambda weight: nn.init.xavier_uniform_(weight, 2.0)),
    "xavier_normal": ([1.0], nn.init.xavier_normal_),
    "kaiming_uniform": ([math.sqrt(2), True], lambda weight: nn.init.kaiming_uniform_(weight, mode="fan_out")),
    "kaiming_normal": ([1.0, False], lambda weight: nn.init.kaiming_normal_(weight, nonlinearity="linear")),
    "truncated_normal": ([1.0, 2.0, 0.0, 5.0], lambda weight: nn.init.trunc_normal_(weight, 1, 2, 0, 5)),
    "orthogonal": ([3.0], lambda weight: nn.init.orthogonal_(weight, 3)),
}


@pytest.mark.parametrize("name", INITIALIZERS)
def test_initial_weights_are_distributed_as_pytorchs(name):
    settings, theirs = INITIALIZERS[name]
    weight = Handle.of(torch.zeros(200, 50, 3, 3), True)
    getattr(api, f"tn_init_{name}")(weight, *settings, None)
    found, expected = weight.torch(), theirs(torch.zeros(200, 50, 3, 3))
    shares = torch.tensor([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
    torch.testing.assert_close(
        found.quantile(shares), expected.quantile(shares), rtol=0, atol=0.05 * expected.std().item()
    )
    if name == "orthogonal":
        torch.testing.assert_close(found.flatten(1) @ found.flatten(1).T, 9 * torch.eye(200), rtol=0, atol=1e-4)


@pytest.mark.parametrize("activation", ["linear", "sigmoid", "tanh", "relu", "selu", "leaky_relu"])
def test_gains(activation):
    found = result_of(api.tn_init_gain, activation.encode(), 0.2, ctype=ctypes.c_double)
    assert found == pytest.approx(nn.init.calculate_gain(activation, 0.2))


def numbers(loader, epoch):
    return [batch[0].torch().tolist() for batch in loader.epoch(epoch)]


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("ranks", [1, 3, 16])
def test_ranks_split_an_epoch_as_pytorchs_do(ranks, drop_last):
    for rank in range(ranks):
        loader = Loader(api.tn_loader_of_tensors, [ops.arange(11)], 2, False, 0, drop_last)
        loader.shard(rank, ranks)
        sampler = torch.utils.data.DistributedSampler(range(11), ranks, rank, shuffle=False, drop_last=drop_last)
        assert numbers(loader, 0) == list(torch.utils.data.BatchSampler(sampler, 2, drop_last))


def test_prefetching_keeps_the_order_and_uses_a_thread():
    threads = set()

    def fetch(indices):
        threads.add(threading.get_ident())
        if 7 in indices.torch() and len(threads) > 2:
            raise ValueError("no such picture")
        return ops.neg(ops.neg(indices))

    loader = Loader(api.tn_loader_new, Function.of(fetch), 20, 3, True, 5, False)
    plain = numbers(loader, 1)
    assert sorted(sum(plain, [])) == list(range(20)) and numbers(loader, 2) != plain
    loader.prefetch(2)
    assert numbers(loader, 1) == plain and len(threads) == 2
    threads.add(None)
    with pytest.raises(TenonError, match="CALLBACK: .*no such picture"):
        loader.epoch(1)
    loader.prefetch(0)


def test_a_file_is_saved_in_a_format_whatever_its_name(tmp_path):
    api.tn_save_as(bytes(tmp_path / "weights.pt"), TensorMap.of({"x": torch.ones(2)}), b"npz")
    assert (tmp_path / "weights.pt").read_bytes().startswith(b"PK")
    assert TensorMap(api.tn_load, bytes(tmp_path / "weights.pt")).torch()["x"].tolist() == [1, 1]
