"""Samples for ONNX's operators. Their oracles are ONNX's own evaluator and, for gradients, twins in PyTorch."""

import itertools
from types import SimpleNamespace

import torch
from onnx_oracle import twins
from onnx_oracle.reference import BY_TYPE, evaluator

from ..notes import given, never_succeeds, samples, twin

AFFINE = {"Col2Im", "DepthToSpace", "MaxUnpool", "Pad", "Resize", "SpaceToDepth"}


def affine(function, x):
    """`function(x)`, differentiable through the matrix that its answers to unit vectors make up."""
    if not x.requires_grad:
        return function(x)[0]
    (offset,) = function(torch.zeros_like(x))
    columns = [function(unit.view(x.shape))[0] - offset for unit in torch.eye(x.numel(), dtype=x.dtype)]
    return torch.stack(columns, -1) @ x.flatten() + offset


def oracle(name, operator):
    def answer(*values):
        if written := getattr(twins, operator.name.removeprefix("onnx_"), None):
            return written(SimpleNamespace(**{p.name: x for p, x in zip(operator.parameters, values, strict=True)}))
        if name in AFFINE:
            return affine(evaluator(operator, values), values[0])
        results = evaluator(operator, values)(values[0])
        return results if len(results) > 1 else results[0]

    return answer


for name, operator in BY_TYPE.items():
    twin(operator.key)(oracle(name, operator))

never_succeeds("tn_onnx_resize_t", "tn_onnx_resize_tt")  # they have neither scales nor sizes


def doubles(*shape):
    return torch.randn(shape, dtype=torch.float64)


def numbers(*values):
    return torch.tensor(values, dtype=torch.float64)


def integers(*values):
    return torch.tensor(values)


def octets(*shape, dtype=torch.uint8):
    return torch.randint(0, 256, shape).to(dtype)


def slidings(rank):
    """Attributes of a window, with the defaults first."""
    yield {}
    for auto_pad in "SAME_UPPER", "SAME_LOWER", "VALID":
        yield {"auto_pad": auto_pad, "strides": [2, 1, 3][:rank]}
    yield {"auto_pad": "SAME_LOWER", "dilations": [1, 2, 1][-rank:], "strides": [1, 2, 2][:rank]}
    yield {"pads": [1, 0, 0][:rank] + [0, 1, 1][:rank], "strides": [3, 2, 1][:rank], "dilations": [1, 2, 1][:rank]}


IMAGE, KERNEL = [7, 6, 4], [3, 2, 2]


@samples(r"onnx_conv(_transpose)?\.default")
def _(operator):
    for rank in 1, 2, 3:
        x, kernel = doubles(2, 4, *IMAGE[:rank]), KERNEL[:rank]
        for sliding in slidings(rank):
            yield given(x, doubles(4, 4, *kernel), doubles(4), **sliding)
        yield given(x.float(), doubles(4, 2, *kernel).float(), group=2, kernel_shape=kernel)
    yield given(doubles(1, 3, 5), doubles(2, 2, 3))


@samples(r"onnx_conv_transpose\.default")
def _(operator):
    x, w = doubles(1, 2, 3, 4), doubles(2, 3, 3, 2)
    yield given(x, w, doubles(3), strides=[3, 2], output_padding=[2, 1], pads=[1, 0, 2, 1])
    for auto_pad, shape in itertools.product(["NOTSET", "SAME_UPPER"], [[6, 7], [10, 9], [9, 5]]):
        yield given(x, w, doubles(3), auto_pad, strides=[3, 2], output_shape=shape)


@samples(r"onnx_(average|lp|max)_pool\.default")
def _(operator):
    option, choices = {"a": ("count_include_pad", (0, 1)), "l": ("p", (2, 3)), "m": ("storage_order", (0, 1))}[
        operator.name[5]
    ]
    for rank, choice in itertools.product((1, 2, 3), choices):
        for sliding in slidings(rank):
            for ceil_mode in (0, 1) if "pads" in sliding else (0,):
                yield given(
                    doubles(2, 2, *IMAGE[:rank]), KERNEL[:rank], ceil_mode=ceil_mode, **sliding, **{option: choice}
                )


@samples(r"onnx_max_unpool\.default")
def _(operator):
    x, indices = doubles(1, 2, 2, 2), torch.randperm(18)[:8].view(1, 2, 2, 2)
    yield given(x, indices, [2, 2])
    yield given(x, indices, [2, 2], integers(1, 2, 5, 3))
    yield given(x, indices, [3, 2], pads=[1, 0, 0, 1], strides=[2, 3])
    yield given(x, indices + 18, [2, 2])
    yield given(x, indices - 18, [2, 2])


@samples(r"onnx_col2im\.default")
def _(operator):
    yield given(doubles(1, 8, 6), integers(3, 4), integers(2, 2))
    yield given(doubles(2, 2, 3), integers(6), integers(2), [2], [1, 0], [2])
    yield given(doubles(1, 4, 8), integers(3, 2, 3), integers(2, 1, 2))


@samples(r"onnx_(depth_to_space|space_to_depth)\.default")
def _(operator):
    yield given(doubles(1, 8, 2, 4), 2)
    yield given(octets(2, 9, 3, 6), 3)
    if "mode" in [parameter.name for parameter in operator.parameters]:
        yield given(doubles(1, 8, 2, 4), 2, "CRD")


@samples(r"onnx_pad\.default")
def _(operator):
    for mode in "constant", "reflect", "edge", "wrap":
        yield given(doubles(3, 4), integers(1, 2, 2, 0), mode=mode)
        yield given(doubles(2, 3, 4), integers(-1, 1, 2, -1), None, integers(-1, 1), mode)
        yield given(octets(3, 4), integers(1, 2), torch.tensor(7, dtype=torch.uint8), integers(0), mode)
    yield given(doubles(3, 4), integers(-2, 0, -2, 0))


@samples(r"onnx_resize\.default")
def _(operator):
    x, usual = (
        doubles(1, 4, 5),
        ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"],
    )
    yield given(x, None, numbers(1, 2, 1.5))
    for transform, mode in itertools.product(usual, ["nearest", "linear", "cubic"]):
        settings = {"coordinate_transformation_mode": transform, "mode": mode}
        yield given(x, None, numbers(0.7, 1.7), axes=[2, 1], **settings)
        yield given(x, None, None, integers(2, 1, 8), exclude_outside=1, **settings)
        if mode != "nearest":
            yield given(x, None, numbers(1, 0.6, 0.45), antialias=1, cubic_coeff_a=-0.5, **settings)
    for rounding in "round_prefer_floor", "round_prefer_ceil", "floor", "ceil":
        yield given(
            octets(4, 5), None, None, integers(8, 9), coordinate_transformation_mode="asymmetric", nearest_mode=rounding
        )
    for policy in "not_larger", "not_smaller":
        yield given(x, None, None, integers(7, 3), axes=[1, 2], keep_aspect_ratio_policy=policy, mode="linear")
    for mode in "nearest", "linear", "cubic":
        crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 10.0, "mode": mode}
        yield given(x, numbers(0.9, -0.3, 0.2, 1.2), None, integers(3, 6), axes=[1, 2], **crop)
    yield given(octets(6, 7), None, numbers(1.9, 1.3), mode="cubic")


@samples(r"onnx_grid_sample\.default")
def _(operator):
    for mode, padding, corners in itertools.product(
        ["linear", "nearest", "bicubic"], ["zeros", "border", "reflection"], [0, 1]
    ):
        yield given(doubles(1, 2, 3, 4), doubles(1, 2, 3, 2), corners, mode, padding)
    yield given(doubles(2, 1, 2, 3, 4), doubles(2, 2, 1, 3, 3))


@samples(r"onnx_lrn\.default")
def _(operator):
    for size in 1, 2, 3, 12:
        yield given(doubles(2, 5, 3, 2), size, 0.3, 0.6, 2.0)
    yield given(doubles(2, 5), 4)


@samples(r"onnx_lp_normalization\.default")
def _(operator):
    for axis, p in itertools.product([0, -1], [1, 2]):
        yield given(doubles(3, 4), axis, p)


@samples(r"onnx_mean_variance_normalization\.default")
def _(operator):
    yield given(doubles(2, 3, 2, 2))
    yield given(doubles(2, 3, 4), [-1, 0])


@samples(r"onnx_negative_log_likelihood_loss\.default")
def _(operator):
    for reduction, ignored in itertools.product(["mean", "sum", "none"], [None, 1]):
        yield given(doubles(4, 3, 2), torch.randint(3, (4, 2), dtype=torch.int32), doubles(3).abs(), ignored, reduction)
    yield given(doubles(2, 3), integers(0, 3))


@samples(r"onnx_dropout\.default")
def _(operator):
    yield given(doubles(3, 4))
    yield given(doubles(3, 4), numbers(0.3)[0], torch.tensor(False))
    yield given(doubles(3, 4), None, torch.tensor(True))
    yield given(doubles(3, 4).float(), torch.tensor(0.3), torch.tensor(True), 5)


@samples(r"onnx_(rnn|gru|lstm)\.default")
def _(operator):
    gates, functions = {"onnx_rnn": (1, 1), "onnx_gru": (3, 2), "onnx_lstm": (4, 3)}[operator.name]

    def sample(direction="forward", layout=0, **others):
        count = 1 + (direction == "bidirectional")
        state = lambda: doubles(count, 3, 2).transpose(0, layout).contiguous()
        tensors = {"w": doubles(count, gates * 2, 5), "r": doubles(count, gates * 2, 2), "b": doubles(count, gates * 4)}
        states = {"initial_h": state()} | ({"initial_c": state()} if gates == 4 else {})
        x = doubles(4, 3, 5).transpose(0, layout).contiguous() / 2
        return given(x, **tensors | states | others, direction=direction, layout=layout)

    yield sample(b=None, initial_h=None)
    for direction, layout in itertools.product(["forward", "reverse", "bidirectional"], [0, 1]):
        yield sample(direction, layout, hidden_size=2)
    yield sample("bidirectional", sequence_lens=torch.tensor([4, 1, 2], dtype=torch.int32))
    yield sample(clip=0.7)
    names = list(twins.ACTIVATIONS) * 2
    for start in range(0, len(twins.ACTIVATIONS), 2 * functions):
        chosen = ",".join(names[start : start + 2 * functions])
        parameters = {"activation_alpha": [0.3, 0.2, 0.4, 0.1, 0.25, 0.35], "activation_beta": [0.6, 0.5, 0.7]}
        yield sample("bidirectional", activations=chosen, **parameters)
    if gates == 3:
        yield sample("bidirectional", linear_before_reset=1)
        yield sample(linear_before_reset=1, clip=0.7)
    if gates == 4:
        yield sample("bidirectional", p=doubles(2, 6))
        yield sample(input_forget=1)


def scales(*shape):
    return torch.rand(shape) / 20 + 0.01


@samples(r"onnx_(de)?quantize_linear\.default")
def _(operator):
    for dtype in torch.uint8, torch.int8, torch.int16:
        x = octets(2, 5, 3, dtype=dtype) if "dequantize" in operator.name else 3 * torch.randn(2, 5, 3)
        yield given(x, scales())
        yield given(x, scales(5), octets(5, dtype=dtype))
        yield given(x, scales(3), octets(3, dtype=dtype), -1)
        yield given(x, scales(2, 3, 3), octets(2, 3, 3, dtype=dtype), 1, 2)


@samples(r"onnx_dynamic_quantize_linear\.default")
def _(operator):
    for x in torch.randn(4, 5), torch.rand(7), -torch.rand(7), torch.zeros(3):
        yield given(x)


@samples(r"onnx_(matmul_integer|qlinear_matmul)\.default")
def _(operator):
    for dtype, count in itertools.product([torch.uint8, torch.int8], [(), (4,)]):
        a, a_zero, b, b_zero = octets(2, 3, 50), octets(), octets(50, 4, dtype=dtype), octets(*count, dtype=dtype)
        if "qlinear" in operator.name:
            yield given(a, scales(), a_zero, b, scales(*count), b_zero, 99 * scales(), octets(dtype=dtype))
        else:
            yield given(a, b, a_zero, b_zero)


@samples(r"onnx_(conv_integer|qlinear_conv)\.default")
def _(operator):
    for sliding, count in itertools.product([{}, {"pads": [1, 0, 2, 1], "strides": [2, 1]}], [(), (4,)]):
        x, x_zero, w, w_zero = (
            octets(1, 3, 5, 6),
            octets(),
            octets(4, 3, 3, 2, dtype=torch.int8),
            octets(*count, dtype=torch.int8),
        )
        if "qlinear" in operator.name:
            bias = torch.randint(-9999, 9999, (4,), dtype=torch.int32)
            yield given(x, scales(), x_zero, w, scales(*count), w_zero, 50 * scales(), octets(), bias, **sliding)
        else:
            yield given(x, w, x_zero, w_zero, **sliding)
