"""Reductions, scans and softmax, along and across lines of several lengths."""

from functools import partial

import torch

from ..contest import Contest, case, operator


def on_random(key: str, shape: tuple[int, ...], *args: object) -> Contest:
    return operator(key, torch.randn(shape), *args)


def add(name: str, key: str, shape: tuple[int, ...], *args: object) -> None:
    case("memory-bound", f"{name} {'x'.join(map(str, shape))}", partial(on_random, key, shape, *args))


SQUARE = (1024, 1024)

add("sum", "sum", SQUARE)
add("max", "max", SQUARE)
add("argmax", "argmax", SQUARE)
for dim in (0, 1):
    add(f"sum dim {dim}", "sum.dim_IntList", SQUARE, [dim])
    add(f"sum dim {dim}", "sum.dim_IntList", (65536, 16), [dim])
    add(f"amax dim {dim}", "amax", SQUARE, [dim])
    add(f"max dim {dim}", "max.dim", SQUARE, dim)
    add(f"var dim {dim}", "var.dim", SQUARE, [dim])
    add(f"cumsum dim {dim}", "cumsum", SQUARE, dim)
    add(f"softmax dim {dim}", "softmax.int", SQUARE, dim)
add("sum per channel", "sum.dim_IntList", (16, 64, 28, 28), [0, 2, 3])
add("softmax dim 1", "softmax.int", (16384, 10), 1)
add("softmax dim 2", "softmax.int", (12, 128, 128), 2)
add("log_softmax dim 1", "log_softmax.int", (32, 50257), 1)
add("logsumexp dim 1", "logsumexp", SQUARE, [1])
