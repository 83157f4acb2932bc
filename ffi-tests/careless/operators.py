"""Calls to an operator's symbols: one of its conformance samples, with one or two arguments spoiled."""

import ctypes

import torch
from conformance.samples import describe, samples_of
from raw import Handle, Named, TenonError, api, grad, result_of
from raw.library import check
from raw.operators import decode, encode

from .values import Hollow, Raw, bad_handles, careless

LARGEST_DIFFERENTIATED = 10_000


def materialize(value, made):
    if isinstance(value, list | tuple):
        return [materialize(item, made) for item in value]
    if isinstance(value, Hollow | torch.Tensor):
        made.append(value.handle() if isinstance(value, Hollow) else Handle.of(value))
        return made[-1]
    return f"d{value.dim}" if isinstance(value, Named) else value


def call(symbol, values, differentiate):
    made, arguments, results = [], [], [ctypes.c_void_p() for _ in symbol.returns]
    for parameter, value in zip(symbol.parameters, values, strict=True):
        arguments += value.arguments if isinstance(value, Raw) else encode(parameter, materialize(value, made))
    if made and any(parameter.kind == "Dimname" for parameter in symbol.parameters):
        made[0].set_names([f"d{dim}" for dim in range(len(made[0].shape))])
    leaves = [x for x in made if differentiate and (x.dtype.is_floating_point or x.dtype.is_complex)]
    for leaf in leaves:
        api.tn_tensor_set_requires_grad(leaf, True)
    check(getattr(api, symbol.name)(*arguments, *map(ctypes.byref, results)))
    outputs = [decode(kind, result.value) for kind, result in zip(symbol.returns, results, strict=True)]
    for output in outputs:
        is_small = isinstance(output, Handle) and result_of(api.tn_tensor_numel, output) <= LARGEST_DIFFERENTIATED
        if is_small and leaves and output.requires_grad:
            grad([output], leaves, [output], 1)


def works(operator, values):
    try:
        call(operator.symbol(), values, False)
    except TenonError:
        return False
    return True


def working_samples(operator, random, most):
    recorded, written = samples_of(operator, most)
    samples = [sample.values for sample in written + recorded]
    return [values for values in random.sample(samples, min(len(samples), 24)) if works(operator, values)]


def attempts(operator, random, rounds):
    """Yields a description and a function for each call."""
    # Reading few recordings is quick, but none of them may fit this overload.
    samples = working_samples(operator, random, 12) or working_samples(operator, random, None)
    forged = bad_handles()
    for symbol in operator.symbols:
        outs = len(operator.returns) * (symbol.form == "Out")
        is_full = symbol is operator.symbols[0]
        for _ in range(rounds * len(symbol.parameters) * (6 if is_full else 1)):
            usual = zip(operator.parameters, random.choice(samples), strict=True)
            values = [torch.empty(0)] * outs + [value for p, value in usual if not (outs and p.kind == "Options")]
            values = values[: len(symbol.parameters)]
            for place in random.sample(range(len(values)), min(len(values), random.choice([1, 1, 2]))):
                values[place] = careless(symbol.parameters[place], values[place], random, forged)
            differentiate = symbol.form == "Plain" and random.random() < 0.3
            label = f"{symbol.name}{describe(values)}{' and its gradient' * differentiate}"
            yield label, lambda bound=(symbol, values, differentiate): call(*bound)
