"""Copying, converting, assembling and drawing elements."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ..contest import Contest, case, operator

MILLION = 2**20


def reordered(order: list[int], *shape: int, dtype: torch.dtype = torch.float32) -> Contest:
    return operator("clone", (torch.rand(shape) * 99).to(dtype).permute(order), memory_format=torch.contiguous_format)


def cast(source: torch.dtype, target: torch.dtype) -> Contest:
    return operator("to.dtype", (torch.rand(MILLION) * 99).to(source), target)


def joined(key: str, count: int, dim: int, *shape: int) -> Contest:
    return operator(key, [torch.randn(shape) for _ in range(count)], dim)


def drawn(key: str, *args: Any, **kwargs: Any) -> Contest:
    """Two streams agree only in their statistics, here the mean to the nearest quarter."""
    return operator(key, *args, observe=lambda draws: (4 * draws.double().mean()).round(), **kwargs)


def on_images(key: str, *args: Any) -> Contest:
    return operator(key, torch.randn(8, 32, 64, 64), *args)


CONTESTS: dict[str, Callable[[], Contest]] = {
    "cat 4 x 256x1024, rows": partial(joined, "cat", 4, 0, 256, 1024),
    "cat 4 x 4096x64, columns": partial(joined, "cat", 4, 1, 4096, 64),
    "cat 256 x 4096": partial(joined, "cat", 256, 0, 4096),
    "stack 3 x 256K, last": partial(joined, "stack", 3, 1, MILLION // 4),
    "copy transposed 1024x1024": partial(reordered, [1, 0], 1024, 1024),
    "copy transposed 1000x1000 f64": partial(reordered, [1, 0], 1000, 1000, dtype=torch.float64),
    "copy NCHW to NHWC": partial(reordered, [0, 2, 3, 1], 8, 64, 56, 56),
    "copy HWC to CHW u8": partial(reordered, [2, 0, 1], 720, 1280, 3, dtype=torch.uint8),
    "copy attention heads": partial(reordered, [0, 2, 1, 3], 8, 128, 12, 64),
    "cast f32 to f16 1M": partial(cast, torch.float32, torch.float16),
    "cast bf16 to f32 1M": partial(cast, torch.bfloat16, torch.float32),
    "cast u8 to f32 1M": partial(cast, torch.uint8, torch.float32),
    "cast f32 to i32 1M": partial(cast, torch.float32, torch.int32),
    "cast i64 to f32 1M": partial(cast, torch.int64, torch.float32),
    "pad constant 1M": partial(on_images, "constant_pad_nd", [1, 1, 1, 1]),
    "pad reflect 1M": partial(on_images, "reflection_pad2d", [3, 3, 3, 3]),
    "flip 1M": partial(on_images, "flip", [3]),
    "roll 1M": partial(on_images, "roll", [3, 3], [2, 3]),
    "tril 1M": partial(on_images, "tril"),
    "repeat 4 x 1M": partial(on_images, "repeat", [1, 1, 2, 2]),
    "full 1M": partial(operator, "full", [MILLION], 1.5),
    "arange 1M": partial(operator, "arange", MILLION),
    "rand 1M": partial(drawn, "rand", [MILLION]),
    "randn 1M": partial(drawn, "randn", [MILLION]),
    "randn 1M f64": partial(drawn, "randn", [MILLION], options=torch.float64),
    "randint 1M": partial(drawn, "randint", 10, [MILLION]),
    "bernoulli 1M": lambda: drawn("bernoulli.p", torch.empty(MILLION), 0.5),
}

for name, prepare in CONTESTS.items():
    case("memory-bound", name, prepare)
