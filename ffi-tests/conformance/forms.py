"""Every shortened, in-place and out= symbol gives what the full one gives."""

import torch
from raw import Handle, Status, TenonError, api, to_torch
from raw.operators import REQUIRED, as_handles

from .compare import Mismatch, agree, leaves, same_kind
from .layouts import scattered
from .notes import NOTES
from .samples import Overload


def check_defaults(operator):
    """The declared defaults are PyTorch's."""
    if not (overload := Overload.find(operator.key)):
        return
    if len(overload.names) != len(operator.parameters):
        raise Mismatch(f"PyTorch's parameters are {overload.names}")
    for name, parameter in zip(overload.names, operator.parameters, strict=True):
        pair = parameter.default, overload.defaults.get(name, REQUIRED)
        ours, theirs = (set(value) if isinstance(value, list) else value for value in pair)
        if ours != theirs and parameter.kind != "Options" and ours is not REQUIRED:
            raise Mismatch(f"the default of {name} is {pair[0]}, expected {pair[1]}")


def check_refuses(symbol, arguments):
    try:
        symbol(*arguments)
    except TenonError as error:
        if error.status == Status.ARGUMENT:
            return True
        raise
    raise Mismatch(f"{symbol.name} should refuse")


def check_symbol(replay, symbol, random):
    """Tells whether the sample suited the symbol, so that it ran and gave results."""
    operator, outs = replay.operator, len(replay.operator.returns) if symbol.form == "Out" else 0
    taken = [index for index, p in enumerate(operator.parameters) if not (outs and p.kind == "Options")]
    taken = taken[: len(symbol.parameters) - outs]
    values = [
        value if index in taken or outs and parameter.kind == "Options" else parameter.default
        for index, (parameter, value) in enumerate(zip(operator.parameters, replay.sample.values, strict=True))
    ]
    if symbol.name in NOTES["refusing symbols"]:
        return check_refuses(symbol, [torch.empty(0)] * outs + [values[index] for index in taken])
    try:
        expected = to_torch(replay.ours(as_handles(values)))
    except TenonError as error:
        if error.status == Status.INTERNAL:
            raise
        return False
    arguments = as_handles([values[index] for index in taken])
    if symbol.form == "InPlace" and not operator.is_view:
        if (expected[0].dtype, expected[0].shape) != (values[0].dtype, values[0].shape):
            return False
        arguments[0] = random.choice((Handle.of(values[0].contiguous()), scattered(values[0], random)))
    elif symbol.form == "Out":
        to_resize = [Handle.of(result.new_empty(0)) for result in expected]
        arguments[:0] = random.choice((to_resize, [scattered(torch.zeros_like(x), random) for x in expected]))
    api.tn_manual_seed(7)
    results = to_torch(symbol(*arguments) or arguments[: outs or 1])
    same_kind(results, expected, symbol.name)
    if not replay.is_random or symbol.form == "Plain":
        observe = lambda results: replay.observe(results, values)
        agree(observe(results), observe(expected), symbol.name, lambda: leaves(observe(expected)))
    return True
