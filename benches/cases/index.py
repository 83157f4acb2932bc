"""Sorting, gathering and scattering."""

from functools import partial

import torch

from ..contest import Contest, case, operator

SQUARE = (1024, 1024)


def ordering(key: str, shape: tuple[int, ...], *args: int, dtype: torch.dtype = torch.float32) -> Contest:
    return operator(key, (torch.randn(shape) * 1e6).to(dtype), *args, observe=lambda results: results[0])


def gather(dim: int) -> Contest:
    return operator("gather", torch.randn(SQUARE), dim, torch.randint(1024, SQUARE))


def scatter(key: str, dim: int) -> Contest:
    return operator(key, torch.randn(SQUARE), dim, torch.rand(SQUARE).argsort(dim).contiguous(), torch.randn(SQUARE))


def index_select(dim: int) -> Contest:
    return operator("index_select", torch.randn(SQUARE), dim, torch.randint(1024, (1024,)))


def index_add() -> Contest:
    return operator("index_add", torch.randn(SQUARE), 0, torch.randint(1024, (1024,)), torch.randn(SQUARE))


def masked_select() -> Contest:
    return operator("masked_select", torch.randn(SQUARE), torch.rand(SQUARE) < 0.5)


case("memory-bound", "sort 1M", partial(ordering, "sort", (2**20,)))
case("memory-bound", "sort 1M i64", partial(ordering, "sort", (2**20,), dtype=torch.int64))
case("memory-bound", "sort 1M f64", partial(ordering, "sort", (2**20,), dtype=torch.float64))
case("memory-bound", "sort 1024x1024", partial(ordering, "sort", SQUARE))
case("memory-bound", "sort 16384x64", partial(ordering, "sort", (16384, 64)))
case("memory-bound", "topk 50 of 32x50257", partial(ordering, "topk", (32, 50257), 50))
case("memory-bound", "topk 5 of 1024x1000", partial(ordering, "topk", (1024, 1000), 5))
for dim in (0, 1):
    case("memory-bound", f"gather dim {dim} 1024x1024", partial(gather, dim))
    case("memory-bound", f"scatter dim {dim} 1024x1024", partial(scatter, "scatter.src", dim))
    case("memory-bound", f"index_select dim {dim} 1024x1024", partial(index_select, dim))
case("memory-bound", "scatter_add dim 1 1024x1024", partial(scatter, "scatter_add", 1))
case("memory-bound", "index_add dim 0 1024x1024", index_add)
case("memory-bound", "masked_select 1024x1024", masked_select)
