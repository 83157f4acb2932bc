"""Pointwise operators on all eight integer dtypes, against NumPy and Python's exact integers."""

import itertools
import math

import numpy as np
import pytest
import torch
from raw import Handle, TenonError, call, ops

DTYPES = [np.uint8, np.uint16, np.uint32, np.uint64, np.int8, np.int16, np.int32, np.int64]
each_dtype = pytest.mark.parametrize("dtype", DTYPES)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def edges(dtype):
    low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).bits
    magnitudes = [0, 1, 2, 3, 4, 9, 30, 125, bits - 1, bits, high // 2, high // 2 + 1, 2**53 + 1, high - 1, high]
    values = {low, *magnitudes, *(-value for value in magnitudes)}
    return np.array(sorted(value for value in values if low <= value <= high), dtype)


def exactly(function):
    """`function` on Python's integers, wrapped into the arrays' dtype."""

    def apply(*arrays):
        return (np.frompyfunc(function, len(arrays), 1)(*arrays) % 2**64).astype(np.uint64).astype(arrays[0].dtype)

    return apply


def tensors(*arguments):
    return [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in arguments]


def check(operator, arguments, expected):
    np.testing.assert_array_equal(operator(*tensors(*arguments)).torch().numpy(), expected, strict=True)


BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "rsub": lambda a, b: b - a,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
    "bitwise_left_shift": np.left_shift,
    "bitwise_right_shift": np.right_shift,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
    "logical_xor": np.logical_xor,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "fmax": np.fmax,
    "fmin": np.fmin,
    "gcd": exactly(math.gcd),
    "lcm": lambda a, b: np.abs(exactly(math.lcm)(a, b)),
    "pow": exactly(lambda a, b: pow(a, b, 2**64) if b >= 0 or abs(a) == 1 else 0),
}
DIVISIONS = {"floor_divide": np.floor_divide, "remainder": np.remainder, "fmod": np.fmod}
UNARY = {
    "neg": np.negative,
    "abs": np.abs,
    "sign": np.sign,
    "square": np.square,
    "bitwise_not": np.invert,
    "logical_not": np.logical_not,
    "signbit": np.signbit,
    "isnan": np.isnan,
    "isinf": np.isinf,
    "isfinite": np.isfinite,
    "floor": np.copy,
    "ceil": np.copy,
    "round": np.copy,
    "trunc": np.copy,
    "nan_to_num": np.copy,
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
}


@each_dtype
@pytest.mark.parametrize("name", UNARY)
def test_unary_operators_are_exact_and_wrap(name, dtype):
    check(getattr(ops, name), [edges(dtype)], UNARY[name](edges(dtype)))


@each_dtype
@pytest.mark.parametrize("name", BINARY | DIVISIONS)
def test_binary_operators_are_exact_and_wrap(name, dtype):
    a, b = edges(dtype), edges(dtype)
    b, oracle = (b[b != 0], DIVISIONS[name]) if name in DIVISIONS else (b, BINARY[name])
    expected = oracle(a[:, None], b)
    check(getattr(ops, name), [a[:, None], b], expected)
    if hasattr(ops, f"{name}_scalar"):
        for column, number in enumerate(b.tolist()):
            if number >= 0 or name != "pow":
                check(getattr(ops, f"{name}_scalar"), [a, number], expected[:, column])
    if hasattr(ops, f"scalar_{name}"):
        for row, number in enumerate(a.tolist()):
            check(getattr(ops, f"scalar_{name}"), [number, b], expected[row])


@each_dtype
def test_operators_of_three_operands(dtype):
    a, b, c = edges(dtype)[:, None, None], edges(dtype)[:, None], edges(dtype)
    check(ops.clamp_tensor, [a, b, c], np.minimum(np.maximum(a, b), c))
    check(ops.addcmul, [a, b, c, 3], a + dtype(3) * b * c)
    check(ops.sub, [b, c, 3], b - dtype(3) * c)
    check(ops.choose, [a % 2 == 0, b, c], np.where(a % 2 == 0, b, c))
    check(ops.clamp, [c, int(c[1]), int(c[-2])], np.clip(c, c[1], c[-2]))
    check(ops.masked_fill, [c, c % 2 == 0, int(c[-2])], np.where(c % 2 == 0, c[-2], c))


@each_dtype
def test_truncating_division(dtype):
    a, b = edges(dtype)[:, None], edges(dtype)[edges(dtype) != 0]
    truncated = exactly(lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1))
    check(ops.div_rounded, [a, b, "trunc"], truncated(a, b))


def test_floor_divide_rounds_down_whatever_the_signs():
    check(ops.floor_divide, [np.int8([-9, 9, 125]), np.int8([4, -4, -30])], np.int8([-3, -3, -5]))


@pytest.mark.parametrize("dtype", DTYPES[4:])
def test_the_lowest_integer_over_minus_one_wraps(dtype):
    lowest = edges(dtype)[:1]
    for mode in ("trunc", "floor"):
        check(ops.div_rounded_scalar, [lowest, -1, mode], lowest)
    for operator in (ops.remainder_scalar, ops.fmod_scalar):
        check(operator, [lowest, -1], np.zeros(1, dtype))


@each_dtype
@pytest.mark.parametrize("name", [*DIVISIONS, "div_rounded", "divide_rounded"])
def test_division_by_zero_is_refused_and_changes_nothing(name, dtype):
    dividend, divisor = np.full(5000, 7, dtype), np.full(5000, 2, dtype)
    divisor[-1] = 0
    target, by_tensor, by_number = Handle.of(*tensors(dividend)), getattr(ops, name), getattr(ops, f"{name}_scalar")
    # The last of these becomes zero only in the dividend's dtype.
    zeros = [0, False, *([2 ** np.iinfo(dtype).bits] if np.iinfo(dtype).bits < 64 else [])]
    for mode in [()] if name in DIVISIONS else [("trunc",), ("floor",)]:
        attempts = [(form, zero) for form in (by_number, by_number.in_place) for zero in zeros]
        attempts += [(form, *tensors(divisor)) for form in (by_tensor, by_tensor.in_place)]
        attempts += [(lambda *values: by_tensor.symbol("Out")(target, *values), *tensors(divisor))]
        for form, zero in attempts:
            with pytest.raises(TenonError, match="NUMERIC: .*division by zero"):
                form(target, zero, *mode)
        assert by_number(*tensors(dividend[:0]), 0, *mode).shape == (0,)
    np.testing.assert_array_equal(target.torch().numpy(), dividend)


@each_dtype
def test_results_that_need_not_be_whole_are_f32(dtype):
    x = edges(dtype)
    floats = x.astype(np.float32)
    check(ops.div_scalar, [x, 0], floats / 0)
    check(ops.mul_scalar, [x, 0.5], floats * 0.5)
    check(ops.pow_scalar, [x, 0.5], np.sqrt(floats))


@pytest.mark.parametrize(("left", "right"), list(itertools.combinations(DTYPES, 2)))
def test_mixed_integers_promote_as_in_numpy(left, right):
    a, b = edges(left)[:, None], edges(right)
    if np.result_type(left, right) == np.float64:
        with pytest.raises(TenonError, match="DTYPE: .*u64"):
            call("add.Tensor", *tensors(a, b))
    else:
        check(ops.add, [a, b], a + b)
        check(ops.lt, [a, b], a < b)
