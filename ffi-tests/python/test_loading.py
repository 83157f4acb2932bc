"""Files written by the real Python packages load bit for bit."""

import argparse
import collections
import ctypes
import json
import os
import zipfile

import numpy as np
import pytest
import torch
from files import assert_same, load, load_bytes, one_of_each, random_bits
from raw import TenonError, api, ops, result_of
from raw.objects import TensorMap
from safetensors.torch import save_file


@pytest.fixture
def path(tmp_path):
    """A name that says nothing true about the format."""
    return tmp_path / "un modèle.NPY.bin"


def metadata_of(tensors):
    key, value, found = ctypes.c_char_p(), ctypes.c_char_p(), {}
    for index in range(result_of(tensors.metadata_size)):
        tensors.metadata(index, ctypes.byref(key), ctypes.byref(value))
        found[key.value.decode()] = value.value.decode()
    return found


@pytest.mark.parametrize("function", [api.tn_load, api.tn_load_mapped])
def test_safetensors(path, function):
    save_file(tensors := one_of_each(torch.complex128), path, {"format": "pt", "é": "\n"})
    assert_same(load(path, function), tensors)
    assert_same(load_bytes(path.read_bytes()), tensors)
    assert metadata_of(TensorMap(function, bytes(path))) == {"format": "pt", "é": "\n"}


def test_mapped_tensors_are_read_only_and_outlive_their_file(path):
    save_file({"x": torch.arange(5000.0)}, path)
    before = api.tn_live_bytes()
    x = TensorMap(api.tn_load_mapped, bytes(path)).handles()["x"]
    assert api.tn_live_bytes() <= before
    path.unlink()
    assert x.torch().equal(torch.arange(5000.0))
    with pytest.raises(TenonError, match="read-only"):
        ops.zero_(x)


def test_a_loaded_file_may_shrink(path):
    save_file({"x": torch.arange(5000.0)}, path)
    loaded = TensorMap(api.tn_load, bytes(path))
    os.truncate(path, 0)
    assert loaded.torch()["x"].equal(torch.arange(5000.0))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_shards(tmp_path, encoding):
    tensors, index = {name: torch.randn(2) for name in "cab"}, tmp_path / "model.safetensors.index.json"
    places = {"c": "two.safetensors", "a": "one.safetensors", "b": "two.safetensors"}
    for shard in set(places.values()):
        save_file({name: x for name, x in tensors.items() if places[name] == shard}, tmp_path / shard)
    index.write_text(
        json.dumps({"metadata": {"total_size": 24}, "weight_map": places}, indent=2), encoding, newline="\r\n"
    )
    assert_same(load(index), tensors)
    assert list(load(index)) == ["c", "a", "b"]


@pytest.mark.parametrize("function", [api.tn_load, api.tn_load_mapped])
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("endian", "<>")
def test_npy(path, endian, order, version, function):
    for tensor in [*one_of_each(torch.bfloat16).values(), random_bits(torch.int16, 2, 3, 4)]:
        array = tensor.numpy().copy(order)
        array = array.byteswap().view(array.dtype.newbyteorder()) if endian == ">" else array
        with path.open("wb") as file:
            np.lib.format.write_array(file, array, version)
        assert_same(load(path, function), {"": tensor})


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("zip64", [False, True])
def test_npz(path, save, zip64, monkeypatch):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    tensors = one_of_each(torch.bfloat16)
    with path.open("wb") as file:
        save(file, **{name: tensor.numpy() for name, tensor in tensors.items()})
    assert (b"PK\x06\x06" in path.read_bytes()) == zip64
    assert_same(load(path), tensors)
    assert list(load(path)) == list(tensors)


class Tagged(torch.Tensor):
    pass


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.fixture(params=[(zipped, protocol) for zipped in (True, False) for protocol in (2, 3, 4, 5)], ids=str)
def through_torch(request, path):
    def run(value):
        torch.save(value, path, pickle_protocol=request.param[1], _use_new_zipfile_serialization=request.param[0])
        return load(path)

    return run


def test_checkpoints_of_tensors(through_torch):
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
    assert_same(through_torch(model.state_dict()), model.state_dict())
    assert list(through_torch(model.state_dict())) == list(model.state_dict())
    assert_same(through_torch(dict(model.named_parameters())), dict(model.named_parameters()))
    assert_same(through_torch(torch.ones(2)), {"": torch.ones(2)})
    assert_same(through_torch(torch.ones(2).as_subclass(Tagged)), {"": torch.ones(2)})
    assert_same(through_torch(one_of_each()), one_of_each())
    z = torch.randn(3, dtype=torch.complex64)
    assert_same(through_torch({"conj": z.conj(), "neg": z.clone().conj().imag}), {"conj": z.conj(), "neg": -z.imag})


def test_nested_checkpoints_flatten_and_nothing_is_executed(through_torch, tmp_path):
    x, cycle = torch.randn(2), []
    cycle.append(cycle)
    others = [
        1,
        2.5,
        2**80,
        "text",
        b"bytes",
        None,
        {1},
        np.ones(2),
        argparse.Namespace(a=1),
        Trap(tmp_path / "sprung"),
    ]
    nested = {
        "model": collections.OrderedDict(w=x),
        "state": {0: {"m": x}},
        "list": [(x, 1), x],
        "etc": [cycle, *others],
    }
    assert_same(through_torch(nested), dict.fromkeys(["model.w", "state.0.m", "list.0.0", "list.1"], x))
    assert not (tmp_path / "sprung").exists()


def test_views_still_share_their_storage(through_torch, path):
    whole = torch.arange(12.0).view(3, 4)
    views = {"whole": whole, "part": whole.t()[1::2], "wide": whole[1, 1].expand(2, 2)}
    assert_same(through_torch(views), views)
    loaded = TensorMap(api.tn_load, bytes(path)).handles()
    ops.zero_(loaded["whole"])
    assert not loaded["part"].torch().any()


def test_a_checkpoint_from_a_gpu(through_torch, path, monkeypatch):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
    assert_same(through_torch({"x": torch.ones(2)}), {"x": torch.ones(2)})
    assert b"cuda:0" in path.read_bytes()


def test_a_whole_module_says_how_to_save_its_weights(through_torch, path):
    for value in (torch.nn.Linear(1, 1), {"model": torch.nn.ReLU()}):
        with pytest.raises(TenonError, match=r"FORMAT: .*whole pickled module.*state_dict\(\)"):
            through_torch(value)
    torch.jit.trace(torch.nn.Linear(1, 1), torch.ones(1)).save(path)
    with pytest.raises(TenonError, match=r"FORMAT: .*TorchScript.*state_dict\(\)"):
        load(path)
