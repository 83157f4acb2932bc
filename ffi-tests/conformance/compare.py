"""When two results agree. There is one rule for all operators."""

import torch

# (relative, absolute): those of `torch.testing.assert_close`.
TOLERANCES = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
}


class Mismatch(Exception):
    pass


def leaves(value):
    """The items of nested lists and tuples."""
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list | tuple) else [value]


def is_inexact(value):
    return isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex())


def widened(value):
    """`value` with every float in double precision."""
    if isinstance(value, list | tuple):
        return [widened(item) for item in value]
    if isinstance(value, torch.dtype) and (value.is_floating_point or value.is_complex):
        return torch.complex128 if value.is_complex else torch.float64
    return value.to(widened(value.dtype)) if is_inexact(value) else value


def same_kind(ours, theirs, label):
    ours, theirs = leaves(ours), leaves(theirs)
    if len(ours) != len(theirs):
        raise Mismatch(f"{label}: {len(ours)} tensors, expected {len(theirs)}")
    for index, pair in enumerate(zip(ours, theirs, strict=True)):
        a, b = (f"{x.dtype}{list(x.shape)}" if isinstance(x, torch.Tensor) else type(x).__name__ for x in pair)
        if a != b:
            raise Mismatch(f"{label} {index}: {a}, expected {b}")


def close(ours, theirs):
    """Which elements agree."""
    if not is_inexact(theirs):
        return ours == theirs
    relative, absolute = TOLERANCES[theirs.dtype.to_real()]
    return torch.isclose(widened(ours), widened(theirs), relative, absolute, equal_nan=True)


def as_accurate(ours, theirs, exact):
    """Which elements are about as near to the double-precision answer as PyTorch's worst, or as rounding allows."""
    ours_error, their_error = ((widened(result) - exact).abs() for result in (ours, theirs))
    largest = lambda sizes: sizes.nan_to_num(0, 0, 0).max()
    allowed = 4 * largest(their_error) + 4 * torch.finfo(theirs.dtype).eps * largest(exact.abs())
    return (ours_error <= allowed) | close(ours, exact.to(theirs.dtype))


def agree(ours, theirs, label, exact=None):
    """Raises `Mismatch` unless they agree. `exact` gives the same results computed in double precision."""
    same_kind(ours, theirs, label)
    for index, (a, b) in enumerate(zip(leaves(ours), leaves(theirs), strict=True)):
        if not isinstance(b, torch.Tensor):
            if a != b:
                raise Mismatch(f"{label} {index}: {a}, expected {b}")
            continue
        a, b = a.detach(), b.detach()
        if torch.equal(a, b) or (good := close(a, b)).all():
            continue
        if exact and is_inexact(b) and (reference := exact()) is not None:
            good |= as_accurate(a, b, widened(leaves(reference)[index]))
        if not good.all():
            where = tuple((~good).nonzero()[0].tolist())
            count = f"{int((~good).sum())} of {good.numel()}"
            raise Mismatch(f"{label} {index}{list(where)}: {a[where].item()}, expected {b[where].item()} ({count})")
