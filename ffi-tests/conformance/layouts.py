"""An offset, permuted, stepped, flipped or expanded input gives what its contiguous copy gives."""

import torch
from raw import Handle, Status, TenonError, to_torch
from raw.operators import as_handles

from .compare import agree, same_kind


def scattered(tensor, random):
    """A handle to the same values in a random layout."""
    rank = tensor.dim()
    order, steps = random.sample(range(rank), rank), [random.choice((1, 1, 2)) for _ in range(rank)]
    flipped = [dim for dim in range(rank) if random.random() < 0.3]
    skip = random.choice((0, 1))
    if tensor.numel() * 3**rank > 2**22:
        steps, skip = [1] * rank, 0
    memory = torch.zeros([tensor.shape[dim] * steps[dim] + skip for dim in order], dtype=tensor.dtype)
    view = memory[tuple(slice(skip, None, steps[dim]) for dim in order)].permute([order.index(d) for d in range(rank)])
    view.copy_(tensor)
    return Handle.over(reversed_in_place(view, flipped), flipped)


def reversed_in_place(view, dims):
    for dim in dims:
        # Indexing by hand works for the unsigned dtypes too, which `flip` lacks.
        parts = [part.clone() for part in view.unbind(dim)]
        for part, place in zip(reversed(parts), view.unbind(dim), strict=True):
            place.copy_(part)
    return view


def expanded(value, random):
    """`value` with its tensors made constant along a dimension, by a stride of zero."""
    if isinstance(value, list):
        return [expanded(item, random) for item in value]
    if not isinstance(value, torch.Tensor) or not value.dim() or not value.numel() or random.random() < 0.3:
        return value
    return value.narrow(random.randrange(value.dim()), 0, 1).expand(value.shape)


def check_scattered(replay, random):
    results = to_torch(replay.ours(as_handles(replay.sample.values, lambda tensor: scattered(tensor, random))))
    if replay.is_random:
        same_kind(results, replay.results, "strided result")
    else:
        replay.agree(results, replay.results, "strided result")


def check_expanded(replay, random):
    """Only the first argument is expanded, since indices that repeat would change the question."""
    values = [expanded(value, random) for value in replay.sample.values[:1]] + replay.sample.values[1:]
    try:
        packed = to_torch(replay.ours(as_handles(values, lambda tensor: Handle.of(tensor.contiguous()))))
    except TenonError as error:
        # The new values may make a matrix singular, say.
        if error.status == Status.INTERNAL:
            raise
        return
    results = to_torch(replay.ours(as_handles(values)))
    if not replay.is_random:
        double = lambda: replay.observe(packed, values)
        agree(replay.observe(results, values), replay.observe(packed, values), "expanded result", double)
