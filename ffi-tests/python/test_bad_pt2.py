"""`.pt2` files that are damaged, or are of a kind that Tenon cannot run."""

import collections
import functools
import io
import json
import random

import pytest
import torch
from exports import PROGRAM, WEIGHTS, edited, export, members_of, saved, zipped
from files import load_bytes, skipped
from raw import TenonError
from raw.models import Model
from torch import nn
from torch._higher_order_ops import scan
from torch.export import Dim


class Varied(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 4)
        self.norm = nn.BatchNorm1d(4)

    def forward(self, x):
        y = self.norm(self.linear(x)).view(x.shape[0] * 2, 2)
        with torch.autocast("cpu"):
            z = y.t() @ y
        a, b = y.as_strided([2, 2], [2, 1]).softmax(-1).split(1)
        chosen = torch.cond(y.sum() > 0, lambda y: y + 1, lambda y: y * 2, (y,))
        total, _ = scan(lambda total, row: (total + row, row * 2), y.new_zeros(2), chosen.detach())
        return torch.cat([a, b]) + z.float(), total, y[y > 0]


@functools.cache
def varied(decomposed):
    return saved(export(Varied(), torch.randn(4, 3), sizes=({0: Dim.DYNAMIC},)), decomposed)


@functools.cache
def linear():
    return saved(export(nn.Sequential(nn.Linear(3, 2), nn.ReLU()), torch.ones(3)))


def nodes(tree):
    return tree["graph_module"]["graph"]["nodes"]


def refused(file, message, status="FORMAT"):
    with pytest.raises(TenonError, match=f"{status}: .*{message}"):
        Model(file)


def test_all_missing_operators_are_listed():
    def compute(x):
        third, fourth = torch.special.chebyshev_polynomial_v, torch.special.chebyshev_polynomial_w
        chosen = torch.cond(x.sum() > 0, lambda x: fourth(x, x), torch.sin, (x,))
        return third(chosen, x) + third(x, x), torch.special.shifted_chebyshev_polynomial_u(x, x)

    names = "chebyshev_polynomial_v", "chebyshev_polynomial_w", "shifted_chebyshev_polynomial_u"
    listed = ", ".join(rf"aten\.special_{name}\.default" for name in names) + ";"
    refused(saved(export(compute, torch.ones(3))), f"Tenon lacks these operators: {listed}")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda tree: nodes(tree)[1]["inputs"].append({"name": "slope", "arg": {"as_int": 1}}), '"slope" is not known'),
        (lambda tree: nodes(tree)[1]["inputs"].clear(), 'node "relu".*argument "input": it is missing'),
        (lambda tree: nodes(tree)[1]["inputs"].extend(nodes(tree)[1]["inputs"]), '"self" is repeated'),
        (lambda tree: nodes(tree)[1]["inputs"][0].update(arg={"as_string": "x"}), "a tensor is needed"),
        (lambda tree: nodes(tree).reverse(), '"linear" is used before anything defines it'),
        (lambda tree: nodes(tree).append(nodes(tree)[1]), '"relu" is defined twice'),
        (lambda tree: tree["graph_module"]["signature"]["input_specs"].pop(), "signature does not match"),
        (lambda tree: tree.update(schema_version={"major": 9, "minor": 1}, graph_module=0), r"schema 9\.1"),
        (lambda tree: tree["graph_module"]["graph"]["tensor_values"]["input"].update(dtype=29), "8-bit floats"),
    ],
)
def test_a_damaged_program_is_refused(edit, message):
    refused(edited(linear(), edit), message)


def test_nesting_is_limited():
    def nest(tree):
        for _ in range(100):
            nodes(tree)[1]["inputs"][0]["arg"] = {"as_sym_ints": [nodes(tree)[1]["inputs"][0]["arg"]]}

    refused(edited(linear(), nest), "recursion limit")


@pytest.mark.parametrize(
    "change",
    [
        {"storage_offset": {"as_int": 1}},
        {"storage_offset": {"as_int": -1}},
        {"strides": [{"as_int": 2**62}, {"as_int": 1}]},
        {"strides": [{"as_int": 1}]},
        {"sizes": [{"as_int": 2**40}, {"as_int": 2**40}]},
        {"dtype": 8},
    ],
)
def test_a_weight_must_lie_in_its_storage(change):
    file = edited(linear(), lambda tree: tree["config"]["0.weight"]["tensor_meta"].update(change), WEIGHTS)
    refused(file, '"0.weight"')
    with pytest.raises(TenonError, match='FORMAT: .*"0.weight"'):
        load_bytes(file)


def test_an_empty_storage_means_zeros_up_to_a_limit():
    file = zipped(members_of(linear()) | {"data/weights/weight_0": b"", "data/weights/weight_1": b""})
    torch.testing.assert_close(load_bytes(file), {"0.weight": torch.zeros(2, 3), "0.bias": torch.zeros(2)})
    grow = lambda tree: tree["config"]["0.bias"]["tensor_meta"].update(sizes=[{"as_int": 2**30}])
    refused(edited(file, grow, WEIGHTS), "weights that the file leaves out", "LIMIT")


def test_what_is_pickled_is_never_read(tmp_path):
    path = tmp_path / "model.pt2"
    path.write_bytes(edited(linear(), lambda tree: tree["config"]["0.bias"].update(use_pickle=True), WEIGHTS))
    refused(path, '"0.bias": this is a subclass of Tensor, pickled')
    assert list(skipped(path)) == ["0.bias"]


def test_other_archives_say_what_to_do():
    members = members_of(linear())
    without = lambda *names: {name: content for name, content in members.items() if name not in names}
    checkpoint = io.BytesIO()
    torch.save({"x": torch.ones(1)}, checkpoint)
    refused(checkpoint.getvalue(), "checkpoint or TorchScript.*torch.export.save")
    refused(zipped(without(PROGRAM) | {"data/aotinductor/model/a.so": b""}), "AOTInductor.*torch.export.save")
    refused(zipped(without(WEIGHTS) | {"data/weights/model.pt": b""}), "PyTorch 2.8.*save it again")
    refused(zipped({"serialized_exported_program.json": b"{}"}, folder=""), "PyTorch 2.7.*save it again")
    refused(zipped(members | {"archive_version": b"1"}), 'version "1"')
    refused(zipped(without("data/weights/weight_1")), "lacks its member")


def test_a_file_that_is_cut_off_does_not_pass_for_its_sample_inputs():
    for read in Model, load_bytes:
        with pytest.raises(TenonError, match="FORMAT: .*cut off"):
            read(linear()[:-100])


def places_in(tree):
    """Each container with each of its keys, but for those that nothing reads."""
    for key, child in tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ():
        if key not in ("metadata", "module_call_graph", "device", "requires_grad", "kind"):
            yield tree, key
            yield from places_in(child)


def mutate(tree, chance, targets):
    places = list(places_in(tree))
    in_nodes = [
        place for node in tree.get("graph_module", {}).get("graph", {}).get("nodes", []) for place in places_in(node)
    ]
    parent, key = chance.choice(chance.choice([places, in_nodes or places]))
    old = parent[key]
    if key == "target":
        parent[key] = chance.choice(targets)
    elif isinstance(old, int | float):
        parent[key] = chance.choice([0, 1, -1, 2, 7, 65, 2**40, 2**63 - 1, -(2**63), 0.5, "NaN"])
    elif isinstance(parent, list) and chance.random() < 0.4:
        parent[key : key + 1] = chance.choice([[], [old, old]])
    else:
        alike = [other[name] for other, name in places if name == key and type(other[name]) is type(old)]
        parent[key] = json.loads(json.dumps(chance.choice(alike)))


@pytest.mark.parametrize("rounds", [150, pytest.param(3000, marks=pytest.mark.long)])
@pytest.mark.parametrize("decomposed", [False, True])
def test_a_mutated_file_runs_or_is_refused(decomposed, rounds):
    members = members_of(varied(decomposed))
    chance = random.Random(rounds)
    targets = [node["target"] for node in nodes(json.loads(members[PROGRAM]))]
    outcomes = collections.Counter()
    for _ in range(rounds):
        member = chance.choice([PROGRAM] * 7 + [WEIGHTS])
        tree = json.loads(
            members[member], object_hook=lambda fields: fields | {"metadata": {}} if "target" in fields else fields
        )
        for _ in range(chance.randint(1, 2)):
            mutate(tree, chance, targets)
        try:
            model = Model(zipped(members | {member: json.dumps(tree)}))
            for _ in range(3):
                model.run(torch.ones(5, 3))
            outcomes["ran"] += 1
        except TenonError as error:
            assert not str(error).startswith("INTERNAL"), error
            outcomes["refused"] += 1
    assert min(outcomes["ran"], outcomes["refused"]) > rounds / 10
