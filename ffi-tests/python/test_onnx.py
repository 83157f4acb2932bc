"""ONNX's own node tests, through the C ABI."""

import numpy as np
import onnx
import pytest
import torch
from onnx_oracle.reference import BY_TYPE, OPSET, node_tests
from raw import to_torch

CASES = {case.name: case for case in node_tests()}

NARROW_DTYPES = ("e4m3fn", "e5m2", "float4e2m1", "int2", "int4", "uint2", "uint4")
NO_DTYPE, RANDOM = "Tenon has no 8-bit float, and nothing narrower", "the mask comes from NumPy's random stream"
EXCUSED = {
    **{f"test_{prefix}quantizelinear_{dtype}": NO_DTYPE for prefix in ("", "de") for dtype in NARROW_DTYPES},
    "test_dequantizelinear_e4m3fn_float16": NO_DTYPE,
    "test_dequantizelinear_e4m3fn_zero_point": NO_DTYPE,
    "test_mvn_epsilon": "the attribute `epsilon` is newer than opset 22",
    "test_spacetodepth_crd_mode_example": "the attribute `mode` is newer than opset 22",
    "test_spacetodepth_dcr_mode_example": "the attribute `mode` is newer than opset 22",
    "test_training_dropout": RANDOM,
    "test_training_dropout_default": RANDOM,
    "test_training_dropout_default_mask": RANDOM,
    "test_training_dropout_mask": RANDOM,
}


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def as_tensor(value):
    array = np.array(as_array(value))
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def attribute(proto):
    value = onnx.helper.get_attribute_value(proto)
    if proto.type == onnx.AttributeProto.STRINGS:
        return b",".join(value).decode()
    return value.decode() if isinstance(value, bytes) else value


def arguments(case):
    """The case's inputs and attributes under the names of Tenon's parameters."""
    (node,), ((inputs, _),) = case.model.graph.node, case.data_sets
    given = dict(zip(filter(None, node.input), inputs, strict=True))
    tensors = [parameter for parameter in BY_TYPE[node.op_type].parameters if parameter.kind == "Tensor"]
    named = {
        parameter.name: as_tensor(given[name]) for parameter, name in zip(tensors, node.input, strict=False) if name
    }
    for proto in node.attribute:
        # Earlier opsets have attributes where later ones have inputs.
        is_tensor = any(parameter.name == proto.name for parameter in tensors)
        named[proto.name] = torch.tensor(attribute(proto)) if is_tensor else attribute(proto)
    return named


@pytest.mark.parametrize("name", sorted(CASES.keys() - EXCUSED.keys()))
def test_node(name):
    case = CASES[name]
    (node,), ((_, outputs),) = case.model.graph.node, case.data_sets
    results = to_torch(BY_TYPE[node.op_type](**arguments(case)))
    results = results if isinstance(results, tuple) else (results,)
    wanted = [result for result, output in zip(results, node.output, strict=False) if output]
    for ours, theirs in zip(wanted, map(as_tensor, outputs), strict=True):
        rtol, atol = (case.rtol, case.atol) if theirs.is_floating_point() else (0, 0)
        torch.testing.assert_close(ours, theirs, rtol=rtol, atol=atol, equal_nan=True)


@pytest.mark.parametrize("name", EXCUSED)
def test_an_excuse_is_true(name):
    case = CASES[name]
    (node,), ((inputs, outputs),) = case.model.graph.node, case.data_sets
    if EXCUSED[name] == RANDOM:
        named = arguments(case)
        assert named["training_mode"] and named["ratio"] > 0
    elif EXCUSED[name] == NO_DTYPE:
        assert any(not hasattr(np, as_array(value).dtype.name) for value in [*inputs, *outputs])
    else:
        assert {proto.name for proto in node.attribute} - onnx.defs.get_schema(node.op_type, OPSET).attributes.keys()


def test_every_operator_has_node_tests():
    assert len(BY_TYPE) == 27
    assert {CASES[name].model.graph.node[0].op_type for name in CASES.keys() - EXCUSED.keys()} == BY_TYPE.keys()
