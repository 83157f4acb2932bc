"""Finds the samples of an operator, and what gives their right answers."""

import gc
import importlib
import pkgutil
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import torch
from raw import DTYPES, Named
from raw.operators import FORMATS, REQUIRED
from raw.tensors import BY_CODE

from . import families
from .notes import noted
from .recording import cache_folder, recorded_calls

OPTIONS = ("dtype", "layout", "device", "pin_memory")


class Misfit(Exception):
    """A recorded call that this overload cannot express."""


@dataclass
class Sample:
    # One for each of the operator's parameters.
    values: list
    # Takes those values.
    oracle: Callable
    # Whether a refusal by the oracle binds Tenon too. Otherwise PyTorch may only lack a kernel for the dtype.
    refusal_binds: bool

    def __str__(self):
        return f"({', '.join(map(describe, self.values))})"


def describe(value):
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, torch.Tensor):
        elements = f"={value.tolist()}" if 0 < value.numel() <= 3 else ""
        return f"{str(value.dtype)[6:]}{list(value.shape)}{elements}"
    return repr(value)


class Overload:
    """One of PyTorch's overloads, with its four tensor options folded into one argument."""

    def __init__(self, function):
        self.function = function
        self.arguments = function._schema.arguments
        names = [argument.name for argument in self.arguments]
        self.has_options = set(OPTIONS) <= set(names)
        self.names = [name for name in names if not (self.has_options and name in OPTIONS[1:])]
        self.defaults = {a.name: default_of(a) for a in self.arguments if a.has_default_value()}
        self.keyword_only = {argument.name for argument in self.arguments if argument.kwarg_only}

    @staticmethod
    def find(key):
        name, overload = key.split(".")
        function = getattr(getattr(torch.ops.aten, name, None), overload, None)
        return function and Overload(function)

    def by_name(self, args, kwargs):
        named = {argument.name: value for argument, value in zip(self.arguments, args, strict=False)} | kwargs
        if self.has_options:
            layout, device, pinned = (named.pop(name, None) for name in OPTIONS[1:])
            if layout not in (None, torch.strided) or str(device) not in ("None", "cpu") or pinned:
                raise Misfit
        return named

    def __call__(self, *values):
        named = dict(zip(self.names, values, strict=True))
        args = [value for name, value in named.items() if name not in self.keyword_only]
        return self.function(*args, **{name: named[name] for name in self.names if name in self.keyword_only})


def default_of(argument):
    value, kind = argument.default_value, str(argument.real_type)
    if value is None:
        return None
    return BY_CODE[value] if "ScalarType" in kind else FORMATS[value] if "MemoryFormat" in kind else value


def coerce(parameter, value, is_own):
    """`value` as an argument for `parameter`."""
    kind, is_tensor = parameter.kind, isinstance(value, torch.Tensor)
    is_number, is_list = isinstance(value, int | float | complex), isinstance(value, list | tuple)
    if value is None and (parameter.optional or kind == "Options"):
        return None
    if kind == "Tensor" and is_number and is_own:
        return torch.tensor(value, dtype=torch.uint64 if type(value) is int and value >= 2**63 else None)
    if kind == "Scalar" and is_tensor and value.dim() == 0:
        return value.item()
    if kind == "Dimname" and type(value) is int:
        return Named(value)
    if kind in ("Ints", "Floats") and type(value) is int and is_own:
        return [value]
    fits = {
        "Tensor": lambda: is_tensor,
        "Tensors": lambda: is_list and all(isinstance(item, torch.Tensor) for item in value),
        "OptionalTensors": lambda: is_list,
        "Scalar": lambda: is_number,
        "Int": lambda: isinstance(value, int),
        "Float": lambda: isinstance(value, int | float),
        "Bool": lambda: isinstance(value, int),
        "Text": lambda: isinstance(value, str),
        "DType": lambda: value in DTYPES,
        "Options": lambda: value in DTYPES,
        "MemoryFormat": lambda: value in FORMATS,
        "Dimname": lambda: False,
    }.get(kind, lambda: is_list and all(isinstance(item, int | float | complex) for item in value))
    if not fits():
        raise Misfit
    return list(value) if is_list else value


def same(a, b):
    return not isinstance(a, torch.Tensor) and a == b


def adapt(operator, names, source, args, kwargs):
    """The values for `operator`, whose parameters PyTorch calls `names`, of a call to `source`."""
    named = source.by_name(args, kwargs)
    if any(name not in names and not same(value, source.defaults.get(name, REQUIRED)) for name, value in named.items()):
        raise Misfit
    is_own, named = source.function.__name__ == operator.key, source.defaults | named
    values = [named.get(name, parameter.default) for name, parameter in zip(names, operator.parameters, strict=True)]
    return [coerce(parameter, value, is_own) for parameter, value in zip(operator.parameters, values, strict=True)]


def positional(source, names):
    """The oracle of a named-dimension form: the overload that takes the dimensions' numbers."""

    def oracle(*values):
        named = source.defaults | dict(zip(names, values, strict=True))
        return source(*(named[name].dim if isinstance(named[name], Named) else named[name] for name in source.names))

    return oracle


def has_named_dimensions(values):
    first = values[0][0] if isinstance(values[0], list) and values[0] else values[0]
    rank = first.dim() if isinstance(first, torch.Tensor) else 0
    return all(-rank <= value.dim < rank for value in values if isinstance(value, Named))


def oracle_of(operator):
    twins = noted("twin", operator)
    return twins[-1] if twins else Overload.find(operator.key)


def recorded(operator, most):
    """Calls to any overload of the operator's name, in place or not, that fit this one."""
    own, oracle = Overload.find(operator.key), oracle_of(operator)
    takes_names = any(parameter.kind == "Dimname" for parameter in operator.parameters)
    names = own.names if own else [{"input": "self"}.get(p.name, p.name) for p in operator.parameters]
    stem = operator.name.removesuffix("_")
    paths = [
        path for name in (stem, f"{stem}_", *noted("borrow", operator)) for path in cache_folder().glob(f"{name}.*")
    ]
    for path in sorted(paths):
        source = Overload.find(path.name)
        # Calls with out= fit no plain overload, and a refused one may have left its tensors broken.
        if any(argument.is_out for argument in source.arguments):
            continue
        for args, kwargs, is_error in recorded_calls(path, most):
            try:
                values = adapt(operator, names, source, args, kwargs)
            except Misfit:
                continue
            if takes_names and has_named_dimensions(values):
                yield Sample(values, positional(source, names), is_error)
            elif oracle and not takes_names:
                yield Sample(values, oracle, is_error)


def samples_of(operator, most=None):
    """The recorded samples, at `most` from each overload, and those that were written for the operator."""
    torch.manual_seed(zlib.crc32(operator.key.encode()))
    made = [sample for source in noted("samples", operator) for sample in source(operator)]
    written = [Sample(operator.bind(*args, **kwargs), oracle_of(operator), True) for args, kwargs in made]
    return list(recorded(operator, most)), written


def prepare():
    """Makes the recordings and reads the families' notes, once for all the processes that are forked afterwards."""
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    cache_folder()
    # PyTorch imports this, and with it SymPy, at its first gradient, which takes longer than most operators' checks.
    importlib.import_module("torch.fx.experimental.symbolic_shapes")
    for module in pkgutil.iter_modules(families.__path__):
        importlib.import_module(f"{families.__name__}.{module.name}")
    gc.freeze()
