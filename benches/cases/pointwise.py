"""Functions of corresponding elements."""

from functools import partial
from typing import Any

import torch

from ..contest import Contest, case, operator

SIZES = {"100K": 100_000, "1M": 2**20, "16M": 2**24}
DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f64": torch.float64}
POSITIVE = ("log", "log1p", "sqrt", "rsqrt", "pow.Tensor_Scalar")


def on_random(key: str, shapes: list[Any], *rest: Any, dtype: torch.dtype = torch.float32, **keywords: Any) -> Contest:
    tensors = [torch.randn(shape).to(dtype) for shape in shapes]
    return operator(key, *(x.abs() if key in POSITIVE else x for x in tensors), *rest, **keywords)


def add(name: str, key: str, *shapes: Any, rest: tuple[Any, ...] = (), **keywords: Any) -> None:
    case("memory-bound", name, partial(on_random, key, list(shapes), *rest, **keywords))


for label, size in SIZES.items():
    add(f"add {label}", "add.Tensor", size, size)
    for name in ("exp", "tanh", "gelu"):
        add(f"{name} {label}", name, size)

M = SIZES["1M"]
for name in ("log", "sqrt", "sigmoid", "silu", "erf", "sin", "cos", "relu"):
    add(f"{name} 1M", name, M)
for name in ("mul", "div", "lt"):
    add(f"{name} 1M", f"{name}.Tensor", M, M)
add("gelu tanh 1M", "gelu", M, approximate="tanh")
add("mul scalar 1M", "mul.Scalar", M, rest=(2.5,))
add("pow 1M", "pow.Tensor_Scalar", M, rest=(1.7,))
add("clamp 1M", "clamp", M, rest=(-0.5, 0.5))
add("add row 1024x1024", "add.Tensor", (1024, 1024), (1024,))
add("add column 1024x1024", "add.Tensor", (1024, 1024), (1024, 1))
add("add narrow row 350Kx3", "add.Tensor", (350_000, 3), (3,))
add("add narrow column 350Kx3", "add.Tensor", (350_000, 3), (350_000, 1))
for label, dtype in DTYPES.items():
    add(f"add {label} 1M", "add.Tensor", M, M, dtype=dtype)
    for name in ("exp", "log", "tanh") if label == "f64" else ("gelu",):
        add(f"{name} {label} 1M", name, M, dtype=dtype)

case(
    "memory-bound",
    "add transposed 1024x1024",
    lambda: operator("add.Tensor", torch.randn(1024, 1024), torch.randn(1024, 1024).T),
)
case("memory-bound", "where 1M", lambda: operator("where.self", torch.rand(M) < 0.5, torch.randn(M), torch.randn(M)))
case("memory-bound", "mul i32 1M", lambda: operator("mul.Tensor", *torch.randint(99, (2, M), dtype=torch.int32)))
