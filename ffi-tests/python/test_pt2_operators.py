"""PyTorch's samples of its operators, exported: each file gives its results, or names an operator that is missing."""

import collections
import itertools
import warnings

import pytest
import torch
from exports import export, saved, tensors_in
from raw import TenonError
from raw.models import Model
from torch.utils._pytree import tree_flatten, tree_unflatten

# These are not compared: their results are unset or random, or are unique only up to signs.
UNCOMPARED = ("empty", "dropout", "lowrank", "multi_head_attention", "rrelu", "svd", "eig")
RANDOM = ("rand", "normal", "uniform", "bernoulli", "multinomial", "exponential", "cauchy", "geometric", "fractional")

# Each is refused for a reason of its own.
REFUSED = {
    "_batch_norm_with_update": ["only this operator's first result"],
    "chalf": ["no dtype for complex32"],
    # PyTorch bounds the count by the input's size, although the mask may broadcast it.
    "masked_select": ["Runtime assertion failed"],
}


def program_of(info):
    """A function of tensors that calls the operator on its first, middle and last sample."""
    dtype = next(dtype for dtype in (torch.float32, torch.int64, torch.cfloat) if dtype in info.supported_dtypes("cpu"))
    samples = list(itertools.islice(info.sample_inputs("cpu", dtype), 40))
    chosen = [samples[index] for index in sorted({0, len(samples) // 2, len(samples) - 1})]
    leaves, structure = tree_flatten([(sample.input, sample.args, sample.kwargs) for sample in chosen])

    def function(*tensors):
        rest = iter(tensors)
        calls = tree_unflatten([next(rest) if torch.is_tensor(leaf) else leaf for leaf in leaves], structure)
        return [info.op(first, *others, **keywords) for first, others, keywords in calls]

    return function, [leaf for leaf in leaves if torch.is_tensor(leaf)]


def exports():
    from torch.testing._internal.common_methods_invocations import op_db

    for info in op_db:
        try:
            function, inputs = program_of(info)
            fresh = lambda: [tensor.clone() for tensor in inputs]  # noqa: B023
            expected = tensors_in(function(*fresh()))
            program = export(function, *fresh())
            files = {"plain": saved(program), "decomposed": saved(program, decomposed=True)}
        except Exception:
            # PyTorch cannot export it.
            continue
        yield info.name, fresh(), expected, files


def outcome(name, inputs, expected, file):
    try:
        model = Model(file)
        runs = [model(*inputs) for _ in range(3)]
    except TenonError as error:
        reasons = ["Tenon lacks these operators", *REFUSED.get(name, [])]
        return "refused" if any(reason in str(error) for reason in reasons) else f"{name}: {error}"
    describe = lambda tensors: [(tensor.dtype, tensor.shape) for tensor in tensors]
    try:
        for found in runs:
            assert describe(found) == describe(expected)
            if not any(word in name for word in UNCOMPARED + RANDOM):
                torch.testing.assert_close(found, expected, equal_nan=True, rtol=1e-3, atol=1e-4)
    except AssertionError as error:
        return f"{name}: {error}"
    return "agrees"


@pytest.mark.long
def test_exported_samples():
    outcomes = collections.defaultdict(collections.Counter)
    with warnings.catch_warnings(action="ignore"):
        for name, inputs, expected, files in exports():
            for way, file in files.items():
                outcomes[way][outcome(name, inputs, expected, file)] += 1
    assert len(outcomes) == 2
    for way, counts in outcomes.items():
        print(f"{way}: {counts['agrees']} of {counts.total()} agree")
        assert set(counts) == {"agrees", "refused"}
        assert counts["agrees"] > 0.8 * counts.total() > 400
