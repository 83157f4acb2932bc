"""First and second derivatives in double precision, beside PyTorch's."""

import torch
from raw import OPERATORS, Handle, grad, to_torch
from raw.operators import as_handles

from .compare import Mismatch, agree, is_inexact, leaves

CREATE_GRAPH = 2


class ThroughTenon(torch.autograd.Function):
    """A function from handles to handles, as one that PyTorch can differentiate any number of times."""

    @staticmethod
    def forward(context, function, *inputs):
        context.function = function
        context.save_for_backward(*inputs)
        context.set_materialize_grads(False)
        results = function([Handle.of(tensor, requires_grad=True) for tensor in inputs])
        tensors = to_torch(results)
        constant = [x for x, handle in zip(tensors, results, strict=True) if handle and not handle.requires_grad]
        context.mark_non_differentiable(*constant)
        return tuple(tensors)

    @staticmethod
    def backward(context, *seeds):
        count, used = len(context.saved_tensors), [index for index, seed in enumerate(seeds) if seed is not None]
        flags, function = CREATE_GRAPH * torch.is_grad_enabled(), context.function

        def gradients(handles):
            results = function(handles[:count])
            return grad([results[index] for index in used], handles[:count], handles[count:], flags)

        return None, *ThroughTenon.apply(gradients, *context.saved_tensors, *(seeds[index] for index in used))


def substituted(values, places, replacements):
    """`values` with other leaves at `places`."""
    remaining, count = dict(zip(places, replacements, strict=True)), iter(range(len(leaves(values))))
    walk = lambda x: [walk(i) for i in x] if isinstance(x, list | tuple) else remaining.get(next(count), x)
    return walk(values)


def like(structure, items):
    return substituted(structure, range(len(leaves(structure))), items)


class Gradients:
    def __init__(self, replay):
        self.replay, self.values = replay, replay.sample.values
        inexact = [(place, leaf) for place, leaf in enumerate(leaves(self.values)) if is_inexact(leaf)]
        is_double = all(leaf.dtype.to_real() == torch.float64 for _, leaf in inexact)
        self.places = [place for place, _ in inexact] if is_double else []
        # PyTorch refuses to differentiate some arguments, such as running statistics.
        if self.places and not self.is_differentiable(self.places):
            self.places = [place for place in self.places if self.is_differentiable([place])]

    def inputs(self, places):
        return [leaves(self.values)[place].detach().clone().requires_grad_() for place in places]

    def is_differentiable(self, places):
        try:
            inputs = self.inputs(places)
            return bool(self.derivatives(self.theirs(inputs, places), inputs))
        except Exception:
            return False

    def theirs(self, inputs, places):
        fresh = [leaf.clone() if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves(self.values)]
        values = substituted(like(self.values, fresh), places, [tensor.clone() for tensor in inputs])
        return leaves(self.replay.observe(self.replay.theirs(values), values))

    def ours(self, *inputs):
        def run(handles):
            fresh = as_handles(self.values, lambda tensor: Handle.of(tensor.clone()))
            # An operator may write to its arguments, which must then not be leaves.
            values = substituted(fresh, self.places, [OPERATORS["clone.default"](handle) for handle in handles])
            return leaves(self.replay.ours(values))

        results = like(self.replay.expected, ThroughTenon.apply(run, *inputs))
        return leaves(self.replay.observe(results, substituted(self.values, self.places, inputs)))

    @staticmethod
    def weights(results):
        """A random weight for each result that has a gradient."""
        generator = torch.Generator().manual_seed(len(results))
        weight = lambda x: torch.randn(x.shape, dtype=x.dtype, generator=generator).requires_grad_()
        return [weight(result) if is_inexact(result) and result.requires_grad else None for result in results]

    @staticmethod
    def derivatives(results, inputs, weights=None, create_graph=False):
        weights = weights or Gradients.weights(results)
        pairs = [(x, w) for x, w in zip(results, weights, strict=True) if w is not None and x.requires_grad]
        if not pairs:
            return [] if all(weight is None for weight in weights) else [torch.zeros_like(x) for x in inputs]
        outputs, seeds = zip(*pairs, strict=True)
        grads = torch.autograd.grad(outputs, inputs, seeds, create_graph=create_graph, materialize_grads=True)
        return [x.to_dense() for x in grads]

    def check_first(self):
        inputs = self.inputs(self.places)
        if self.replay.is_random:
            inexact = lambda *inputs: tuple(filter(is_inexact, self.ours(*inputs)))
            if not torch.autograd.gradcheck(inexact, inputs, fast_mode=True, raise_exception=False):
                raise Mismatch("the gradient differs from finite differences")
            return
        theirs = self.theirs(inputs, self.places)
        weights = self.weights(theirs)
        ours = self.derivatives(self.ours(*inputs), inputs, weights)
        self.agree(ours, self.derivatives(theirs, inputs, weights), "gradient")

    def check_second(self):
        """Tells whether PyTorch has a second derivative to compare with."""
        inputs = self.inputs(self.places)
        try:
            theirs = self.theirs(inputs, self.places)
            weights = self.weights(theirs)
            variables = inputs + [weight for weight in weights if weight is not None]
            first = self.derivatives(theirs, inputs, weights, create_graph=True)
            directions = self.weights(first)
            second = self.derivatives(first, variables, directions)
        except RuntimeError:
            return False
        if self.replay.is_random or not all(x.isfinite().all() for x in first + second):
            return False
        our_first = self.derivatives(self.ours(*inputs), inputs, weights, create_graph=True)
        self.agree(our_first, first, "recorded gradient")
        self.agree(self.derivatives(our_first, variables, directions), second, "second derivative")
        return True

    def agree(self, ours, theirs, label):
        # A result in a narrower dtype limits the accuracy of the gradients that flow from it.
        dtypes = [x.dtype.to_real() for x in leaves(self.replay.expected) if is_inexact(x)]
        narrowest = max(dtypes, key=lambda dtype: torch.finfo(dtype).eps, default=torch.float64)
        rounded = lambda grads: [
            (torch.view_as_real(x.resolve_conj()) if x.is_complex() else x).to(narrowest) for x in grads
        ]
        agree(rounded(ours), rounded(theirs), label, lambda: rounded(theirs))
