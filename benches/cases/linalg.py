"""Factorizations of one large matrix and of many small ones, norms and distances."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ..contest import Contest, case, operator


def general(*shape: int, dtype: torch.dtype) -> torch.Tensor:
    """Random matrices, kept far enough from singular that two libraries agree on their inverses."""
    a = torch.randn(shape, dtype=dtype)
    return a / math.sqrt(shape[-1]) + 3 * torch.eye(shape[-1], dtype=dtype)[torch.randperm(shape[-1])]


def positive_definite(a: torch.Tensor) -> list[torch.Tensor]:
    return [a @ a.mT]


def with_sides(a: torch.Tensor) -> list[torch.Tensor]:
    return [a, torch.randn(*a.shape[:-1], 2, dtype=a.dtype)]


def alone(a: torch.Tensor) -> list[torch.Tensor]:
    return [a]


def same(results: Any) -> Any:
    return results


# Each operator's arguments, and the part of its results that is unique.
OPERATORS: dict[str, tuple[Callable[[torch.Tensor], list[torch.Tensor]], Callable[[Any], Any]]] = {
    "cholesky": (positive_definite, same),
    "lu_factor": (alone, lambda results: results[0].diagonal(0, -2, -1).abs().log().sum(-1)),
    "solve": (with_sides, same),
    "inv": (alone, same),
    "slogdet": (alone, same),
    "qr": (alone, lambda results: results[0] @ results[1]),
    "eigh": (positive_definite, lambda results: results[0]),
    "eigvalsh": (positive_definite, same),
    "svd": (alone, lambda results: results[1]),
    "svdvals": (alone, same),
    "eig": (alone, lambda results: results[0].abs().sort().values),
}


def factorization(name: str, shape: tuple[int, ...], dtype: torch.dtype) -> Contest:
    arguments, observe = OPERATORS[name]
    return operator(f"linalg_{name}", *arguments(general(*shape, dtype=dtype)), observe=observe)


for name in OPERATORS:
    for label, dtype in (("f32", torch.float32), ("f64", torch.float64)):
        for n in (256, 512):
            case("linalg and FFT", f"{name} {label} {n}", partial(factorization, name, (n, n), dtype))
    for n, label, dtype in ((203, "f64", torch.float64), (999, "f32", torch.float32)):
        case("linalg and FFT", f"{name} {label} {n}", partial(factorization, name, (n, n), dtype))
    for n, label, dtype in ((2, "f32", torch.float32), (3, "f32", torch.float32), (8, "f64", torch.float64)):
        case("linalg and FFT", f"{name} {label} 4096x{n}x{n}", partial(factorization, name, (4096, n, n), dtype))

case(
    "linalg and FFT",
    "lstsq f64 1024x256",
    lambda: operator("linalg_lstsq", *with_sides(torch.randn(1024, 256, dtype=torch.float64)), observe=lambda r: r[0]),
)
case(
    "memory-bound", "vector_norm 4096x768 rows", lambda: operator("linalg_vector_norm", torch.randn(4096, 768), 2, [1])
)
case(
    "memory-bound",
    "vector_norm 4096x768 columns",
    lambda: operator("linalg_vector_norm", torch.randn(4096, 768), 2, [0]),
)
case("linalg and FFT", "cdist 1024x1024x64", lambda: operator("cdist", torch.randn(1024, 64), torch.randn(1024, 64)))
case(
    "linalg and FFT", "cdist p=1 512x512x64", lambda: operator("cdist", torch.randn(512, 64), torch.randn(512, 64), 1.0)
)
case("linalg and FFT", "pdist 512x64", lambda: operator("pdist", torch.randn(512, 64)))
