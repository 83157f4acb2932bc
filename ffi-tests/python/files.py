"""What the tests of file formats share."""

import numpy as np
import torch
from raw import DTYPES, api
from raw.objects import TensorMap


def load(path, function=api.tn_load):
    return TensorMap(function, bytes(path)).torch()


def load_bytes(data):
    return TensorMap(api.tn_load_buffer, data, len(data)).torch()


def random_bits(dtype, *sizes):
    """Any bit patterns, NaNs of every kind among them."""
    count = int(np.prod(sizes, dtype=int)) * dtype.itemsize
    return (
        torch.randint(2 if dtype == torch.bool else 256, [count or 16], dtype=torch.uint8)
        .view(dtype)[: count // dtype.itemsize]
        .view(sizes)
    )


def one_of_each(*without):
    torch.manual_seed(0)
    tensors = {str(dtype): random_bits(dtype, 3, 5) for dtype in DTYPES if dtype not in without}
    return tensors | {"rank 0": torch.tensor(1.5), "empty": torch.zeros(2, 0, 3), 'é "quoted"/slashed': torch.ones(1)}


def assert_same(found, expected):
    bits = lambda x: (
        x.dtype,
        x.shape,
        x.detach().resolve_conj().resolve_neg().reshape(-1).contiguous().view(torch.uint8).tolist(),
    )
    assert {name: bits(x) for name, x in found.items()} == {name: bits(x) for name, x in expected.items()}
