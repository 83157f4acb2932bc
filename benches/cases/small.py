"""A thousand calls on a 4 x 4 tensor, beside libtorch's C++ API."""

import ctypes
import functools

import torch

from ..compiled import LIBTORCH, TENON, compiled
from ..contest import Contest, assert_agree, case

NAMES = ["add", "tanh", "sum", "matmul", "transpose", "select"]


@functools.cache
def contestants() -> ctypes.CDLL:
    library = ctypes.CDLL(compiled("contestants.cpp", "-shared", "-fPIC", *TENON, *LIBTORCH))
    library.ours.restype = library.theirs.restype = ctypes.c_double
    return library


def calls(which: int) -> Contest:
    arguments = ctypes.c_size_t(which), (ctypes.c_float * 16)(*torch.rand(16).tolist())
    ours, theirs = (functools.partial(side, *arguments) for side in (contestants().ours, contestants().theirs))
    return Contest(ours, theirs, lambda: assert_agree(torch.tensor(ours()), torch.tensor(theirs())))


for which, name in enumerate(NAMES):
    case("small calls", f"1000 x {name} 4x4", functools.partial(calls, which))
