"""A bad ONNX file gets a status and its cause, at once."""

import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import safetensors.torch
import torch
from onnx import TensorProto
from onnx_graphs import SAMPLES, file_of, function, nested_ifs, parsed, perceptron, sparse, with_external_data
from onnx_oracle.models import RUNS
from onnx_oracle.node_files import node_files
from raw import Handle, Status, TenonError, api
from raw.models import Model
from test_onnx_models import as_tensor

DEEPEST = 24


def graph(nodes, *functions):
    return file_of(f"g (float[2] x) => (y) {{ {nodes} }}" + "".join(map(function, functions)))


def with_tensor(**fields):
    proto = parsed("g () => (w) {}")
    proto.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, **fields)
    return proto.SerializeToString()


def with_sparse(*arguments):
    proto = parsed("g () => (w) {}")
    proto.graph.sparse_initializer.append(sparse("w", *arguments))
    return proto.SerializeToString()


def field(tag, content):
    """One field of a protobuf message, whose length is written in five bytes."""
    length = [len(content) >> shift & 127 | (128 if shift < 28 else 0) for shift in range(0, 35, 7)]
    return bytes([tag << 3 | 2, *length]) + content


def model_around(graph):
    return b"\x08\x0a" + field(7, graph) + field(8, b"\x10\x11")


def nested_graphs(depth):
    inner = b""
    for _ in range(depth):
        inner = field(1, field(5, b"\xa0\x01\x05" + field(6, inner)))
    return model_around(inner)


BRANCH = "else_branch = e () => (x) {}"
DOUBLING = [f"F{level} (x) => (y) {{ t = local.F{level + 1}(x) y = local.F{level + 1}(t) }}" for level in range(22)]
BAD = [
    (b"", "FORMAT: .*empty"),
    (b"version https://git-lfs.github.com/spec/v1\n", "FORMAT: .*Git LFS pointer"),
    (b"<!DOCTYPE html>", "FORMAT: .*HTML"),
    (safetensors.torch.save({"x": torch.ones(1)}), "FORMAT: .*weights but no program"),
    (b"RIFF and so on", "FORMAT: .*not an ONNX model"),
    (b"GGUF and so on", "FORMAT: .*weights but no program"),
    (perceptron().SerializeToString()[:200], "FORMAT: .*cut off"),
    (graph("y = Neg(z) z = Abs(y)"), 'FORMAT: .*cycle.*"Neg:y"'),
    (graph(f"y = If(x) <then_branch = t () => (y) {{}}, {BRANCH}>"), 'FORMAT: .*cycle.*"If:y"'),
    (graph("y = Neg(q)"), 'FORMAT: .*"Neg:y": nothing defines "q"'),
    (graph("z = Neg(x)"), 'FORMAT: .*output.*nothing defines "y"'),
    (graph("y = Neg(x) y = Abs(x)"), 'FORMAT: .*"y" is defined twice'),
    (graph("x = Constant<value_int = 1>() y = Abs(x)"), 'FORMAT: .*"x" is defined twice'),
    (graph("y = local.F()", "F () => (y) { y = Neg(x) }"), 'FORMAT: .*nothing defines "x"'),
    (graph("y = local.F(x, x)", "F (x) => (y) { y = Neg(x) }"), 'FORMAT: .*"F" has fewer inputs'),
    (
        graph(f"a = Zip(x) b = local.Zap(a) y = If(b) <then_branch = t () => (r) {{ r = Inner(x) }}, {BRANCH}>"),
        "FORMAT: .*lacks: Inner, Zip, local.Zap$",
    ),
    (graph("y = Neg<gently = 1>(x)"), 'FORMAT: .*"Neg:y".*attribute "gently"'),
    (graph(f"y = If(x) <{BRANCH}>"), 'FORMAT: .*"then_branch" is missing'),
    (graph("y = Loop(x, x, x) <body = b (i) => (i) {}>"), 'FORMAT: .*"body" has 1 inputs where 3'),
    (graph("y = Scan(x) <num_scan_inputs = 2, body = b (i) => (i) {}>"), "FORMAT: .*scan 2 of its 1 inputs"),
    (graph('y = Constant<value = string {"a"}>()'), "FORMAT: .*no tensors of strings"),
    (file_of("g (string[1] x) => (x) {}"), 'FORMAT: .*"x": Tenon has no tensors of strings'),
    (with_tensor(dims=[2**40], raw_data=b"1234"), 'FORMAT: .*"w": it has 4 bytes'),
    (with_tensor(dims=[2**40], float_data=[1]), 'FORMAT: .*"w": it has 1 numbers'),
    (with_tensor(dims=[-1]), "FORMAT: .*negative size"),
    (with_sparse([1], [6], [2, 3]), r"FORMAT: .*index \[6\] is outside"),
    (with_sparse([1], [[0, 3]], [2, 3]), r"FORMAT: .*index \[0, 3\] is outside"),
    (with_sparse([1], [0], [2**40]), "LIMIT: .*made dense"),
    (nested_ifs(DEEPEST + 1).SerializeToString(), "LIMIT: .*nesting of graphs"),
    (nested_graphs(5000), "LIMIT: .*levels of nesting"),
    (model_around(b"\x0a\x00" * (2**21 + 1)), "LIMIT: .*protobuf messages"),
    (graph("y = local.F(x)", "F (x) => (y) { y = local.F(x) }"), "LIMIT: .*may not call themselves"),
    (graph("y = local.F0(x)", *DOUBLING), "LIMIT: .*functions written out"),
    *(
        (with_external_data(location).SerializeToString(), "FORMAT: .*outside the model's folder")
        for location in ("../data", "/data", "a/../../data", "")
    ),
    (with_external_data("absent").SerializeToString(), 'IO: .*"absent": No such file'),
    (with_external_data(".").SerializeToString(), "IO: .*not a regular file"),
    (with_external_data("model.onnx", offset=2**63).SerializeToString(), "FORMAT: .*cut off: it lacks 16 bytes"),
    (with_external_data("model.onnx", offset=-1).SerializeToString(), 'FORMAT: .*offset .* is "-1"'),
    (with_external_data("model.onnx", length=17).SerializeToString(), "FORMAT: .*17 bytes where 16"),
    (with_external_data("model.onnx", length=2**16, count=2000).SerializeToString(), "LIMIT: .*many tensors share"),
]


def on_a_small_stack(work):
    before = threading.stack_size(256 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work).result()
    finally:
        threading.stack_size(before)


@pytest.mark.parametrize(("data", "message"), BAD, ids=[message for _, message in BAD])
def test_the_message_names_the_file_and_the_cause(tmp_path, data, message):
    (path := tmp_path / "model.onnx").write_bytes(data)
    with pytest.raises(TenonError, match=message) as failure:
        on_a_small_stack(lambda: Model(path))
    assert str(path) in str(failure.value)


def test_the_deepest_graphs_run_on_a_small_stack():
    model = on_a_small_stack(lambda: Model(nested_ifs(DEEPEST).SerializeToString()))
    for _ in range(RUNS * DEEPEST):
        assert on_a_small_stack(lambda: model(torch.tensor(True), torch.ones(2)))[0].tolist() == [-1, -1]


def test_external_data_must_be_a_file_of_the_folder(tmp_path):
    for name in ("model", "blobs"):
        (tmp_path / name).mkdir()
    (tmp_path / "blobs/data").write_bytes(bytes(16))
    (tmp_path / "model/link").symlink_to("../blobs/data")
    (tmp_path / "model/folder").symlink_to("../blobs")
    os.mkfifo(tmp_path / "model/pipe")
    for location, message in {"link": "a link leads", "folder/data": "a link leads", "pipe": "regular file"}.items():
        (path := tmp_path / "model/model.onnx").write_bytes(with_external_data(location).SerializeToString())
        with pytest.raises(TenonError, match=message):
            Model(path)
    with pytest.raises(TenonError, match="FORMAT: .*only be loaded by its own path"):
        Model(path.read_bytes())


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x": torch.ones(2, 5)}, r'SHAPE: .*"x" must be f32\[batch,4\], not f32\[2,5\]'),
        ({"x": torch.ones(2, 4).double()}, r'DTYPE: .*"x" must be f32\[batch,4\], not f64'),
        ({}, 'ARGUMENT: .*"x" is missing'),
        ({"x": torch.ones(2, 4), "w1": torch.ones(4, 8)}, 'ARGUMENT: .*no input "w1"'),
    ],
)
def test_a_wrong_input_is_named(inputs, message):
    with pytest.raises(TenonError, match=message):
        Model(perceptron().SerializeToString()).run_named(inputs)


@pytest.mark.parametrize("count", [2**20 + 1, 2**62])
def test_a_count_past_the_limit_is_refused(count):
    model = Model(file_of('g (int64 n) => (y) { y = Loop(n, "") <body = b (i, c) => (c, i) {}> }'))
    with pytest.raises(TenonError, match="LIMIT: .*iterations"):
        model(torch.tensor(count))


@pytest.mark.long
def test_a_loop_that_reads_the_sequence_that_it_grows_ends():
    body = "b (i, c, s) => (c, t) { last = SequenceAt(s, i) t = SequenceInsert(s, last) }"
    nodes = f"first = SequenceConstruct(x) all = Loop(n, go, first) <body = {body}> y = SequenceLength(all)"
    model = Model(file_of(f"g (float[2] x, int64 n, bool go) => (y) {{ {nodes} }}"))
    assert model(torch.ones(2), torch.tensor(300), torch.tensor(True))[0] == 301
    with pytest.raises(TenonError, match="LIMIT: .*items of sequences"):
        model(torch.ones(2), torch.tensor(2**31), torch.tensor(True))


def test_every_cut_is_refused():
    proto = parsed("g (float[2] x) => (y) { y = Add(x, w) }", w=np.ones(2, np.float32))
    del proto.opset_import[1]
    Model(data := proto.SerializeToString())
    for length in range(len(data)):
        with pytest.raises(TenonError, match="^FORMAT"):
            Model(data[:length])


@pytest.fixture
def little_memory():
    api.tn_set_memory_limit(256 << 20)
    yield
    api.tn_set_memory_limit(0)


def with_flipped_bytes(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 2)):
        data[chance.randrange(len(data))] ^= chance.choice([1, 2, 3, 16, 128, 255, chance.randrange(1, 256)])
    return bytes(data)


def runs_or_is_refused(data, inputs):
    try:
        model = Model(data)
        for _ in range(3):
            model.run(*inputs)
    except TenonError as error:
        assert error.status != Status.INTERNAL, f"{error} for {data!r}"
        return False
    return True


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.usefixtures("little_memory")
def test_flipped_bytes_run_or_are_refused(name):
    chance, (proto, arrays) = random.Random(name), SAMPLES[name]
    data, inputs = proto.SerializeToString(), [Handle.of(torch.from_numpy(array)) for array in arrays.values()]
    ran = sum(runs_or_is_refused(with_flipped_bytes(data, chance), inputs) for _ in range(2000))
    assert 20 < ran < 1900


ODD_NUMBERS = [0, 1, -1, 2, 3, -3, 64, 2**31, -(2**31), 2**62, 2**63 - 1, -(2**63)]


def spoil_a_number(proto, arrays, chance):
    """Changes an attribute, an input's integers or its shape, or how many inputs a node has."""
    node, odd = chance.choice(proto.graph.node), chance.choice(ODD_NUMBERS)
    attribute = chance.choice(node.attribute) if node.attribute else None
    place = chance.randrange(len(arrays)) if arrays else None
    match chance.randrange(8):
        case 0 | 1 if attribute and attribute.ints:
            attribute.ints[chance.randrange(len(attribute.ints))] = odd
        case 0 | 1 if attribute:
            attribute.i, attribute.f = odd, chance.choice([odd, np.nan, np.inf])
        case 2 if attribute:
            attribute.ints[:] = chance.choice([attribute.ints[1:], [*attribute.ints, 1], []])
        case 3:
            node.input[:] = chance.choice([node.input[1:], node.input[:-1], [*node.input, *node.input[:1]], [""]])
        case 4 | 5 if arrays and arrays[place].size and arrays[place].dtype == np.int64:
            arrays[place] = arrays[place].copy()
            arrays[place].flat[chance.randrange(arrays[place].size)] = odd
        case _ if arrays:
            array = np.atleast_1d(arrays[place])
            scalar = np.ones((), array.dtype)
            arrays[place] = chance.choice([array[None], array[:0], array[..., :0], array.ravel(), array.T, scalar])


@pytest.mark.parametrize("rounds", [2, pytest.param(40, marks=pytest.mark.long)])
@pytest.mark.usefixtures("little_memory")
def test_spoiled_node_tests_run_or_are_refused(rounds):
    chance, outcomes = random.Random(rounds), []
    for case in [case for case in node_files() if "expanded" not in case.name] * rounds:
        proto, arrays = onnx.load_from_string(case.file), list(case.inputs.values())
        for port in proto.graph.input:
            if port.type.HasField("tensor_type"):
                port.ClearField("type")
        for _ in range(chance.randint(1, 2)):
            spoil_a_number(proto, arrays, chance)
        outcomes.append(runs_or_is_refused(proto.SerializeToString(), [Handle.of(as_tensor(each)) for each in arrays]))
    assert 0.1 < np.mean(outcomes) < 0.9
