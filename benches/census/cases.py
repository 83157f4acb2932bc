"""The cases of one operator: its grown sample in each class of dtype and each layout, and with its gradient."""

import contextlib
import ctypes
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from conformance.notes import noted
from conformance.samples import Overload, samples_of
from raw import Handle, Operator, api, grad
from raw.library import check
from raw.operators import as_handles
from torch.utils._pytree import tree_leaves, tree_map_only

from .growing import Growth, tensors_in

Work = Callable[[], object]
# One dtype stands for each class. A sample is sought in this order.
CLASSES = {
    torch.float32: "f32",
    torch.float64: "f64",
    torch.int64: "i64",
    torch.complex64: "c64",
    torch.bfloat16: "bf16",
    torch.bool: "bool",
}
SAMPLES_TRIED = 16


@dataclass
class Case:
    name: str
    # The shapes of the tensors among the arguments.
    shapes: list[list[int]]
    ours: Work
    theirs: Work


def has_peer(operator: Operator) -> bool:
    """Otherwise the tests compare it with a stand-in written in Python, whose speed means nothing."""
    is_foreign = operator.family in ("onnx", "vendor") or operator.name.endswith("overrideable")
    return not is_foreign and bool(Overload.find(operator.key) or not noted("twin", operator))


def dtype_of(values: list[Any]) -> torch.dtype:
    """That of the data, which comes before indices and after a condition."""
    dtypes = [tensor.dtype for tensor in tensors_in(values)] + [x for x in values if isinstance(x, torch.dtype)]
    return next((dtype for dtype in dtypes if dtype != torch.bool), dtypes[0] if dtypes else torch.float32)


def typicality(values: list[Any]) -> tuple[int, ...]:
    """Sorts the samples of the first class, of the ranks that users mostly have and with no size of 1, to the front."""
    tensors = tensors_in(values)
    ranks = [min(tensor.dim(), 4) if tensor.dim() <= 4 else 2 for tensor in tensors]
    ones = sum(size == 1 for tensor in tensors for size in tensor.shape)
    absent = sum(isinstance(value, torch.dtype) for value in values) if tensors else 0
    return list(CLASSES).index(dtype_of(values)), absent, ones, -sum(ranks)


def converted(values: list[Any], old: torch.dtype, new: torch.dtype) -> list[Any]:
    def convert(tensor: torch.Tensor) -> torch.Tensor:
        if tensor.dtype != old:
            return tensor
        if new.is_complex:
            return torch.complex(tensor, tensor.roll(1) / 2 if tensor.dim() else tensor / 2)
        # An integer divisor must not be zero.
        return (
            tensor.to(new) if new.is_floating_point else tensor > 0 if new == torch.bool else tensor.abs().to(new) + 1
        )

    return [new if value is old else tree_map_only(torch.Tensor, convert, value) for value in values]


def relaid(values: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    """The first tensor in other layouts."""
    first = next(iter(tensors_in(values)), torch.empty(0))
    layouts = {}
    if first.dim() > 1:
        layouts["transposed"] = first.mT.contiguous().mT
        layouts["broadcast"] = first[:1].expand(first.shape)
    if first.dim() == 4:
        layouts["channels-last"] = first.contiguous(memory_format=torch.channels_last)
    for name, other in layouts.items():
        yield name, tree_map_only(torch.Tensor, lambda x, other=other: other if x is first else x, values)  # type: ignore[misc]


def forward(operator: Operator, oracle: Callable[..., Any], values: list[Any]) -> tuple[Work, Work]:
    handles, symbol = as_handles(values), operator.symbol()
    results = [ctypes.c_void_p() for _ in operator.returns]
    function, arguments = getattr(api, symbol.name), [*symbol.encode(handles), *map(ctypes.byref, results)]
    releases = dict.fromkeys(["Tensor", "OptionalTensor"], api.tn_tensor_release)
    releases["Tensors"] = api.tn_tensor_list_release
    owned = [
        (releases[kind], result) for kind, result in zip(operator.returns, results, strict=True) if kind in releases
    ]

    def ours(keep_alive: object = handles) -> None:
        check(function(*arguments))
        for release, result in owned:
            release(result)

    return ours, lambda: oracle(*values)


def there_and_back(operator: Operator, oracle: Callable[..., Any], values: list[Any]) -> tuple[Work, Work]:
    """With the gradient of the first result, along the floats among the arguments that have one."""
    names = [parameter.name for parameter in operator.parameters]
    is_fixed = [name.startswith(("running", "save")) or "loss" in operator.name and name == "weight" for name in names]

    def tracked(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.detach().requires_grad_(tensor.is_floating_point())

    given = [x if fixed else tree_map_only(torch.Tensor, tracked, x) for x, fixed in zip(values, is_fixed, strict=True)]
    variables = [tensor for tensor in tensors_in(given) if tensor.requires_grad]
    handles = as_handles(given, lambda tensor: Handle.of(tensor, tensor.requires_grad))
    inputs = [leaf for leaf in tree_leaves(handles) if isinstance(leaf, Handle) and leaf.requires_grad]
    seed = torch.randn_like(tensors_in(oracle(*given))[0])
    seeds, symbol = [Handle.of(seed)], operator.symbol()
    return (
        lambda: grad(tree_leaves(symbol(*handles))[:1], inputs, seeds),
        lambda: torch.autograd.grad(tensors_in(oracle(*given))[0], variables, seed, allow_unused=True),
    )


def grown_samples(operator: Operator) -> tuple[Callable[..., Any], dict[str, list[Any]]] | None:
    """The oracle, and the most typical sample that grows: in all its sizes, and in its first and its last alone."""
    recorded, written = samples_of(operator, 400)
    usable = [
        s for s in recorded + written if dtype_of(s.values) in CLASSES and all(map(torch.numel, tensors_in(s.values)))
    ]
    growable = [sample for sample in usable if Growth(operator, sample.values, lambda values: None).sizes()]
    for sample in sorted(growable, key=lambda sample: typicality(sample.values))[:SAMPLES_TRIED]:
        oracle = Overload.find(operator.key) or sample.oracle

        def attempt(values: list[Any], oracle: Callable[..., Any] = oracle) -> tuple[Any, float]:
            results = oracle(*values)
            start = time.perf_counter()
            oracle(*values)
            seconds = time.perf_counter() - start
            operator(*values)
            return results, seconds

        start = Growth(operator, sample.values, attempt)
        sizes = start.sizes()
        growth = start.of(sizes)
        if not growth or not (values := growth.in_full()):
            continue
        shapes = {"": values}
        first = next(iter(tensors_in(sample.values)), torch.empty(0)).shape
        ends = {"tall": first[0], "wide": first[-1]} if len(first) > 1 and first[0] != first[-1] else {}
        for name, size in ends.items():
            if size in sizes and (alone := start.of([size])) and (values := alone.in_full()):
                shapes[name] = values
        return oracle, shapes
    return None


def cases_of(operator: Operator) -> list[Case]:
    """Those that both libraries accept."""
    if not (grown := grown_samples(operator)):
        return []
    oracle, shapes = grown
    values = shapes.pop("")
    dtype = dtype_of(values)
    base = CLASSES[dtype]
    variants = [(base, forward, values), (f"{base} backward", there_and_back, values)]
    variants += [(f"{base} {name}", forward, other) for name, other in [*shapes.items(), *relaid(values)]]
    if dtype == torch.float32 and (tensors_in(values) or dtype in values):
        variants += [(CLASSES[other], forward, converted(values, dtype, other)) for other in CLASSES if other != dtype]
    cases = []
    for name, prepare, given in variants:
        with contextlib.suppress(Exception):
            ours, theirs = prepare(operator, oracle, given)
            theirs()
            ours()
            cases.append(Case(name, [list(tensor.shape) for tensor in tensors_in(given)], ours, theirs))
    return cases
