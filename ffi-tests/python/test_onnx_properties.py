"""What ONNX's node tests leave out: bad input, exactness, and agreement with PyTorch's forms."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from onnx_oracle.reference import BY_TYPE
from raw import Handle, Status, TenonError, api, call, grad, ops
from test_onnx import CASES, EXCUSED, arguments

IMAGE, FILTERS = torch.ones(1, 4, 5, 5), torch.ones(2, 4, 3, 3)
SEQUENCE, WEIGHT = torch.ones(2, 1, 3), torch.ones(1, 3, 3)
BYTES, ONE = torch.ones(2, 3, dtype=torch.uint8), torch.tensor(1.0)
DOUBLE = {"scales": torch.tensor([1.0, 1, 2, 2])}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    "name, args, kwargs, message",
    [
        ("conv", (IMAGE, FILTERS), {"auto_pad": "SAME"}, 'ARGUMENT: .*"SAME".*NOTSET.*SAME_UPPER.*SAME_LOWER.*VALID'),
        ("conv", (IMAGE, FILTERS), {"strides": [1, 0]}, r"ARGUMENT: onnx_conv: .*\[1, 0\]"),
        ("conv", (IMAGE, FILTERS), {"pads": [1, 1]}, "ARGUMENT: .*pads needs 4 values"),
        ("conv", (IMAGE, FILTERS), {"pads": [1] * 4, "auto_pad": "VALID"}, "ARGUMENT: .*auto_pad"),
        ("conv", (IMAGE, FILTERS), {"group": 3}, "SHAPE: .*3 groups"),
        ("conv", (IMAGE, FILTERS), {"kernel_shape": [2, 2]}, r"SHAPE: .*\[2, 2\]"),
        ("max_pool", (IMAGE, [6, 2]), {}, r"SHAPE: .*\[6, 2\].*\[5, 5\]"),
        ("lp_pool", (IMAGE, [2, 2]), {"p": 0}, "ARGUMENT: .*not 0"),
        ("dropout", (IMAGE, torch.tensor(1.5)), {}, "ARGUMENT: .*1.5"),
        ("negative_log_likelihood_loss", (WEIGHT[0], torch.tensor([0, 1, -100])), {}, "INDEX: .*-100"),
        ("resize", (IMAGE,), {}, "ARGUMENT: .*one of scales and sizes"),
        ("resize", (IMAGE,), {"scales": torch.tensor([1.0, 1, 0, 2])}, "ARGUMENT: .*positive"),
        ("resize", (IMAGE,), {"mode": "area", **DOUBLE}, "ARGUMENT: .*nearest.*linear.*cubic"),
        ("resize", (IMAGE,), {"coordinate_transformation_mode": "tf_crop_and_resize", **DOUBLE}, "ARGUMENT: .*roi"),
        ("resize", (IMAGE,), {"axes": [2, -2], "scales": torch.ones(2)}, "ARGUMENT: .*twice"),
        ("pad", (IMAGE, torch.tensor([1, 1]), None, torch.tensor([4])), {}, "INDEX: .*4"),
        ("depth_to_space", (IMAGE, 3), {}, "SHAPE: .*4 channels.*3"),
        ("rnn", (SEQUENCE, WEIGHT, WEIGHT), {"activations": "Swish"}, "ARGUMENT: .*Swish.*Relu, Tanh"),
        ("rnn", (SEQUENCE, WEIGHT, WEIGHT), {"sequence_lens": torch.tensor([3])}, "ARGUMENT: .*3 .*0 and 2"),
        ("lstm", (SEQUENCE, WEIGHT, WEIGHT), {}, r"SHAPE: .*\[1, 12, 3\]"),
        ("quantize_linear", (IMAGE, ONE), {"output_dtype": 17}, "DTYPE: .*17"),
        ("quantize_linear", (IMAGE, torch.ones(3)), {}, "SHAPE: .*1 or 4 values"),
        ("matmul_integer", (BYTES.int(), BYTES.T), {}, "DTYPE: .*u8 or i8"),
    ],
)
def test_bad_input_is_refused(name, args, kwargs, message):
    with pytest.raises(TenonError, match=message):
        call(f"onnx_{name}", *args, **kwargs)


def extremes(parameter, value):
    """Other values for one argument, most of which make no sense."""
    integers = [0, -1, 2**31, 2**40, 2**63 - 1, -(2**63)]
    floats = [0.0, -1.0, 1e-30, 1e30, float("inf"), float("nan")]
    if parameter.kind == "Tensor" and value is not None:
        shapes = [
            (),
            (0,),
            (1,) * 7,
            (0, *value.shape[1:]),
            (*value.shape[:-1], 0),
            (*value.shape[:1], 0, *value.shape[2:]),
        ]
        yield from (value.new_ones(shape) for shape in shapes)
        yield from (value.to(dtype) for dtype in (torch.bool, torch.int64, torch.float16, torch.complex64))
        if value.dim() <= 1 and value.dtype in (torch.int64, torch.float32):
            numbers = floats if value.is_floating_point() else integers[:2] + integers[3:]
            yield from (torch.full_like(value, number) for number in numbers)
    elif parameter.kind == "Ints":
        yield from ([number] * len(value or [0, 0]) for number in integers)
        yield from ([], [1] * 9)
    else:
        yield from {"Int": integers, "Float": floats}.get(parameter.kind, [])


@pytest.mark.parametrize("op_type", sorted(BY_TYPE))
def test_no_argument_causes_a_panic(op_type):
    cases = [
        case for case in CASES.values() if case.model.graph.node[0].op_type == op_type and case.name not in EXCUSED
    ]
    small = [named for named in map(arguments, cases) if next(iter(named.values())).numel() < 2000]
    operator = BY_TYPE[op_type]
    for named in sorted(small, key=len)[-2:]:
        values = operator.bind(**named)
        for index, parameter in enumerate(operator.parameters):
            for extreme in extremes(parameter, values[index]):
                try:
                    operator(*values[:index], extreme, *values[index + 1 :])
                except TenonError as error:
                    assert error.status != Status.INTERNAL, f"{parameter.name}={extreme}: {error}"


def test_modes_go_by_their_aliases():
    x, pads, grid = torch.randn(1, 1, 3, 3), torch.tensor([0, 0, 1, 2] * 2), torch.randn(1, 2, 2, 2)
    for own, alias in ("edge", "replicate"), ("wrap", "circular"):
        assert torch.equal(call("onnx_pad", x, pads, mode=own), call("onnx_pad", x, pads, mode=alias))
    for own, alias in ("linear", "bilinear"), ("cubic", "bicubic"):
        assert torch.equal(call("onnx_grid_sample", x, grid, mode=own), call("onnx_grid_sample", x, grid, mode=alias))
    assert torch.equal(call("onnx_average_pool", x, [2, 2], ""), call("onnx_average_pool", x, [2, 2], "NOTSET"))


def test_ceil_mode_drops_a_window_that_starts_in_the_padding():
    for size, kernel, stride, before, after in itertools.product(range(1, 6), (1, 2, 3), (1, 2, 3), (0, 1), (0, 1, 2)):
        if before >= kernel or after >= kernel or size + before + after < kernel:
            continue
        x, window = torch.ones(1, 1, size), {"ceil_mode": 1, "pads": [before, after], "strides": [stride]}
        starts = range(-before, min(size, size + after - kernel + stride), stride)
        inside = [float(min(start + kernel, size) - max(start, 0)) for start in starts]
        assert call("onnx_lp_pool", x, [kernel], p=1, **window).flatten().tolist() == inside
        assert call("onnx_average_pool", x, [kernel], **window).flatten().tolist() == [1] * len(starts)
        assert call("onnx_max_pool", x, [kernel], **window)[1].flatten().tolist() == [max(s, 0) for s in starts]


def test_unpooling_undoes_pooling_across_channels():
    x = torch.rand(2, 3, 4, 6)
    y, indices = call("onnx_max_pool", x, [2, 2], strides=[2, 2])
    expected = F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2)
    assert torch.equal(call("onnx_max_unpool", y, indices, [2, 2], strides=[2, 2]), expected)


def test_integer_sums_are_exact_past_the_precision_of_f32():
    a, b = (
        torch.randint(200, 256, (2, 20_001), dtype=torch.uint8),
        torch.randint(-128, -90, (20_001, 3), dtype=torch.int8),
    )
    zero_points = torch.tensor([1, 2], dtype=torch.uint8)
    exact = (a.long() - zero_points[:, None]) @ b.long()
    assert torch.equal(call("onnx_matmul_integer", a, b, zero_points).long(), exact)
    assert torch.equal(call("onnx_conv_integer", a[:, :, None], b.T[:, :, None])[..., 0].long(), a.long() @ b.long())


def test_quantizing_rounds_to_even_and_saturates():
    x = torch.tensor([0.5, 1.5, -2.5, 1e30, -float("inf")])
    assert call("onnx_quantize_linear", x, ONE, torch.tensor(1, dtype=torch.int8)).tolist() == [1, 3, -1, 127, -128]


def test_dropout_keeps_its_share_and_a_seed_fixes_the_mask():
    x, settings = torch.rand(10_000) + 1, (torch.tensor(0.25), torch.tensor(True))
    output, mask = call("onnx_dropout", x, *settings, 3)
    assert abs(mask.float().mean() - 0.75) < 0.02
    torch.testing.assert_close(output, x * mask / 0.75)
    assert torch.equal(call("onnx_dropout", x, *settings, 3)[1], mask)
    api.tn_manual_seed(1)
    assert not torch.equal(call("onnx_dropout", x, *settings)[1], call("onnx_dropout", x, *settings)[1])


def test_the_padding_value_has_a_gradient():
    value = Handle.of(torch.tensor(2.0), requires_grad=True)
    padded = ops.onnx_pad(torch.ones(2, 2), torch.tensor([1, 0, 0, 1]), value)
    assert grad([ops.sum(padded)], [value])[0].torch() == 5


@pytest.mark.parametrize("mode, theirs, a", [("linear", "bilinear", -0.75), ("cubic", "bicubic", -0.5)])
def test_antialiased_resizing_is_pytorchs(mode, theirs, a):
    photo = torch.rand(1, 97, 150, 3).permute(0, 3, 1, 2)
    settings = {"antialias": 1, "exclude_outside": 1, "mode": mode, "cubic_coeff_a": a}
    ours = call("onnx_resize", photo, sizes=torch.tensor([1, 3, 20, 41]), **settings)
    torch.testing.assert_close(ours, F.interpolate(photo, (20, 41), mode=theirs, antialias=True))
