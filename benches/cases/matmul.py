"""Matrix products."""

from functools import partial

import torch

from ..contest import Contest, case, operator

DTYPES = {"f32": torch.float32, "f64": torch.float64, "c64": torch.complex64, "i32": torch.int32}


def product(key: str, dtype: str, *shapes: tuple[int, ...]) -> Contest:
    return operator(key, *((4 * torch.randn(shape)).to(DTYPES[dtype]) for shape in shapes))


def weight_gradient(rows: int, inputs: int, outputs: int) -> Contest:
    return operator("mm", torch.randn(rows, outputs).t(), torch.randn(rows, inputs))


SIDES = {"f32": (128, 333, 512, 1024, 2048), "f64": (128, 512, 1024, 2048), "c64": (512,), "i32": (67, 256, 601)}

for dtype, sides in SIDES.items():
    for n in sides:
        case(
            "integer matmul" if dtype == "i32" else "float matmul",
            f"square {dtype} {n}",
            partial(product, "mm", dtype, (n, n), (n, n)),
        )

for m, k, n in (8, 768, 3072), (32, 384, 1536), (128, 768, 768), (128, 768, 3072), (128, 3072, 768), (1024, 768, 3072):
    case("float matmul", f"linear {m}x{k} to {n}", partial(product, "linear", "f32", (m, k), (n, k), (n,)))

for m, k, n in (100_000, 3, 3), (10_000, 17, 21):
    case("float matmul", f"tall {m}x{k}x{n}", partial(product, "mm", "f32", (m, k), (k, n)))

case("float matmul", "weight gradient 768x512x768", partial(weight_gradient, 512, 768, 768))

for k, n in (768, 768), (4096, 4096):
    case("float matmul", f"one row, linear {k} to {n}", partial(product, "linear", "f32", (1, k), (n, k)))
    case("float matmul", f"one row, mm {k}x{n}", partial(product, "mm", "f32", (1, k), (k, n)))

for count, n in (10_000, 3), (10_000, 4), (4000, 8), (2000, 11), (1000, 16), (500, 27), (100, 64):
    case("float matmul", f"batch of {count} {n}x{n}", partial(product, "bmm", "f32", (count, n, n), (count, n, n)))
