"""What a careless caller might pass for each kind of parameter."""

import ctypes
import math
from dataclasses import dataclass

import torch
from raw import DTYPES, Handle, api, ops
from raw.operators import FORMATS

INTEGERS = [0, 1, -1, 2, -2, 65, 2**31, -(2**31), 2**40, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, 1.0, -1.0, 0.5, 1e-300, 2.0**31, 2.0**40, 1e300, -1e300, math.nan, math.inf, -math.inf]
SCALARS = [*INTEGERS, *FLOATS, True, 2**64 - 1, 1j, complex(math.nan, math.inf)]
TEXTS = [b"", b"nonsense", b"\xff\xfe", "é->…".encode(), b"...,...->...", b"a,a", b"x" * 5000]


@dataclass(frozen=True)
class Raw:
    """C arguments to pass as they are."""

    label: str
    arguments: tuple

    def __repr__(self):
        return self.label


class Forged(Handle):
    """A value that is not a live tensor's handle, and so is not released."""

    def __init__(self, label, value):
        super().__init__(value)
        self.label = label

    def __del__(self):
        pass

    def __repr__(self):
        return self.label


@dataclass(frozen=True)
class Hollow:
    """An empty tensor with a huge dimension, or a single element repeated by strides of zero."""

    sizes: tuple
    dtype: torch.dtype

    def handle(self):
        return ops.expand(torch.ones((), dtype=self.dtype), list(self.sizes))


def bad_handles():
    stale = Handle.of(torch.ones(2))._as_parameter_.value
    wrong_kind = ctypes.c_void_p()
    api.tn_tensor_list_new(None, 0, ctypes.byref(wrong_kind))
    values = {"NULL": None, "stale": stale, "forged": 0x7F3A_1234_5678, "ones": 2**64 - 1, "a list": wrong_kind.value}
    return [Forged(*pair) for pair in values.items()]


def filled(like, random):
    """A tensor like another, with some extreme elements."""
    if like.dtype.is_floating_point or like.dtype.is_complex:
        extreme = torch.tensor(random.choice(FLOATS), dtype=torch.float64)
    else:
        extreme = torch.tensor(random.choice(INTEGERS))
    flat = like.flatten().clone()
    flat[random.choice([slice(None), slice(1), slice(-1, None)])] = extreme.to(like.dtype)
    return flat.view(like.shape)


def tensor(usual, random, forged):
    like = usual if isinstance(usual, torch.Tensor) else torch.ones(2, 3)
    shaped = lambda sizes: torch.ones(sizes).to(like.dtype)
    sizes, place = list(like.shape), random.randrange(max(like.dim(), 1))
    resized = lambda *new: (*sizes[:place], *new, *sizes[place + 1 :])
    makers = [
        lambda: random.choice(forged),
        lambda: shaped(random.choice([[], [0], [1], [1] * 64, [2] * 7])),
        lambda: shaped(resized(*random.choice([[], [0], [1], [7], [2, 1]]))),
        lambda: torch.ones(sizes).to(random.choice(list(DTYPES))),
        lambda: filled(like, random),
        lambda: Hollow(tuple(sizes), like.dtype),
        lambda: Hollow((0, 2**31, *sizes[2:])[:: random.choice([1, -1])], like.dtype),
        lambda: Hollow((2**40, 0, *sizes[2:]), like.dtype),
    ]
    return random.choice(makers)()


def listed(usual, item, random):
    """A list with a careless length, or with careless items."""
    items = list(usual or [item(None)])
    place = random.randrange(len(items))
    makers = [
        lambda: Raw(*random.choice([(f"NULL[{n}]", (None, ctypes.c_int64(n))) for n in (-1, -2, 1, 2**40)])),
        lambda: random.choice([[], items[1:], items + items[:1], items[:1] * 65]),
        lambda: [item(items[0])] * len(items),
        *[lambda: [*items[:place], item(items[place]), *items[place + 1 :]]] * 2,
    ]
    return random.choice(makers)()


def careless(parameter, usual, random, forged):
    """A value for an operator's parameter, for which `usual` would be right."""
    code = lambda: Raw(f"code {(n := random.choice([-1, -2, 8, 99, 2**31 - 1]))}", (ctypes.c_int32(n),))
    null = Raw("NULL", (None,))
    junk = Raw("junk", ((ctypes.c_int32 * 6)(*[77] * 6),))
    single = {
        "Tensor": lambda usual: tensor(usual, random, forged),
        "Int": lambda _: random.choice(INTEGERS),
        "Float": lambda _: random.choice(FLOATS),
        "Bool": lambda usual: not usual,
        "Scalar": lambda _: random.choice(SCALARS),
    }
    kind = parameter.kind.removeprefix("Optional")
    if kind.endswith("s") and kind[:-1] in single:
        return listed(usual, single[kind[:-1]], random)
    pools = {
        "Scalar": [*SCALARS, null, junk],
        "Text": [*TEXTS, *parameter.choices, null],
        "Dimname": [*TEXTS, null],
        "DType": [*DTYPES, code()],
        "Options": [*DTYPES, null, junk],
        "MemoryFormat": [*FORMATS, code()],
        "Generator": forged,
    }
    return random.choice(pools[kind]) if kind in pools else single[kind](usual)
