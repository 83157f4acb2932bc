"""A sample lazily, through a replayed plan and under `vmap`. Each must give what the plain call gives."""

import contextlib

import torch
from raw import Handle, Named, Status, TenonError, api, grad, ops, to_torch
from raw.functions import Function, jit, lazy, realize, vmap

from .compare import Mismatch, agree, is_inexact, leaves, same_kind, widened
from .gradients import substituted
from .notes import noted
from .replay import copied


def altered(tensor):
    """Other values in the same layout, of a kind that an operator which takes these is likely to take too."""
    other = copied(tensor)
    flat = other.new_empty(0).set_(other.untyped_storage())
    if is_inexact(flat):
        flat.mul_(0.75)
    else:
        bits = flat.view(torch.uint8).view(-1, flat.itemsize)
        bits.copy_(bits.flip(0))
    return other


class Plans:
    def __init__(self, replay, differentiable):
        """`differentiable` are the places among the sample's leaves whose gradients are to be compared."""
        self.replay, self.values = replay, replay.sample.values
        self.places = [place for place, leaf in enumerate(leaves(self.values)) if isinstance(leaf, torch.Tensor)]
        self.tensors = [leaves(self.values)[place] for place in self.places]
        self.variables = [self.places.index(place) for place in differentiable]
        self.has_names = any(isinstance(leaf, Named) for leaf in leaves(self.values))
        self.has_values = (
            not replay.observers or not hasattr(replay, "results") or bool(leaves(replay.observe(replay.results)))
        )
        self.runs = 0

    def body(self, *handles):
        self.runs += 1
        # An operator may write to its arguments, which must then not be leaves.
        handles = [ops.copied(x) if index in self.variables else x for index, x in enumerate(handles)]
        values = substituted(self.values, self.places, handles)
        results = self.replay.operator.symbol()(*values) or values[:1]
        return [result for result in leaves(results) if isinstance(result, Handle)]

    def outcome(self, function, tensors):
        """The results of `function`, its arguments afterwards, and its gradients."""
        api.tn_manual_seed(7)
        handles = [Handle.of(tensor, index in self.variables) for index, tensor in enumerate(tensors)]
        results = function(*handles)
        outputs = [result for result in results if result.requires_grad]
        generator = torch.Generator().manual_seed(len(outputs))
        if self.replay.observers:
            # A gradient must not depend on what is arbitrary in a result, such as the phase of a vector.
            outputs = [ops.abs(output) for output in outputs]
        seeds = [Handle.of(torch.randn(x.shape, dtype=x.dtype, generator=generator)) for x in outputs]
        grads = grad(outputs, [handles[index] for index in self.variables], seeds) if outputs else []
        return to_torch([results, handles, grads])

    def compare(self, ours, theirs, exact=None):
        """`exact` gives the results in double precision."""
        for label, pair in zip(["result", "argument", "gradient"], zip(ours, theirs, strict=True), strict=True):
            if self.has_values:
                agree(*pair, label, exact if label == "result" else None)
            else:
                same_kind(*pair, label)

    def in_double_precision(self, function, tensors):
        if self.replay.is_random:
            return None
        with contextlib.suppress(TenonError):
            return self.outcome(function, widened(tensors))[0]
        return None

    def check_lazy(self):
        with lazy():
            deferred = self.outcome(self.body, self.tensors)
        self.compare(deferred, self.outcome(self.body, self.tensors))

    def check_lazy_refusal(self):
        """What is refused for its shapes or dtypes is refused at once, and the rest by the time it is realized."""
        try:
            handles = [Handle.of(tensor) for tensor in self.tensors]
        except TenonError:
            return False
        try:
            self.body(*handles)
            return False
        except TenonError as error:
            expected = error
        results = None
        try:
            with lazy():
                results = self.body(*handles)
            realize(*results, *handles)
        except TenonError as error:
            if str(error) != str(expected):
                raise Mismatch(f"{error}, where the plain call says {expected}") from None
            if results is not None and error.status in (Status.SHAPE, Status.DTYPE):
                raise Mismatch(f"only when realized: {error}") from None
            return True
        raise Mismatch(f"answered, where the plain call says {expected}")

    def check_replay(self):
        may_read = self.has_names or bool(noted("reads on the host", self.replay.operator))
        compiled = jit(self.body, strict=not may_read)
        with contextlib.suppress(TenonError):
            self.outcome(compiled, [altered(tensor) for tensor in self.tensors])
        if not compiled.describe():
            self.outcome(compiled, self.tensors)
        runs = self.runs
        replayed = self.outcome(compiled, self.tensors)
        if self.runs != runs and not may_read:
            raise Mismatch(f"the body ran again: {compiled.describe()}")
        self.compare(replayed, self.outcome(Function.of(self.body), self.tensors))

    def check_vmap(self, random):
        if not self.tensors or self.has_names:
            return False
        dims = [random.choice([0, 0, -1, None]) for _ in self.tensors]
        dims[random.randrange(len(dims))] = 0
        stacked = lambda x, dim: x if dim is None else torch.stack([altered(x), x, x], dim)

        def loop(*handles):
            sample = lambda index: [
                x if dim is None else ops.select(x, dim, index) for x, dim in zip(handles, dims, strict=True)
            ]
            return [
                ops.stack(list(column))
                for column in zip(*(Function.of(self.body)(*sample(index)) for index in range(3)), strict=True)
            ]

        batch = [stacked(tensor, dim) for tensor, dim in zip(self.tensors, dims, strict=True)]
        try:
            expected = self.outcome(loop, batch)
        except (TenonError, ValueError):
            # The other values are refused, or give results that do not stack.
            dims = [None if dim is None else 0 for dim in dims]
            batch = [x if dim is None else torch.stack([x] * 3) for x, dim in zip(self.tensors, dims, strict=True)]
            try:
                expected = self.outcome(loop, batch)
            except TenonError:
                return False
        # A batch may add its terms in another order than the loop, which shows where they cancel.
        exact = lambda: self.in_double_precision(loop, batch)
        self.compare(self.outcome(vmap(self.body, dims), batch), expected, exact)
        return True
