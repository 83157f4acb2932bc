"""A tensor's text is PyTorch's, with the dtype and the shape after it."""

import ctypes
import re

import pytest
import torch
from raw import Handle, api, result_of

torch.manual_seed(0)
TENSORS = [
    torch.tensor(2.5),
    torch.tensor([1.0, -20, 300]),
    torch.tensor([1e-6, 1.0, -1e9]),
    torch.tensor([0.5, float("nan"), -float("inf")]),
    torch.tensor([[True, False], [True, True]]),
    torch.tensor([1.5 + 2j, 3.25 - 4j]),
    torch.arange(-30, 30),
    torch.arange(24).view(2, 3, 4).permute(2, 0, 1),
    torch.rand(3, 20) + 1,
    torch.rand(2000) + 1,
    torch.rand(50, 1, 7, 6) + 1,
    torch.arange(1001 * 8).view(1001, 8),
]


def text_of(handle):
    buffer = ctypes.create_string_buffer(result_of(api.tn_tensor_to_string, handle, None, 0) + 1)
    result_of(api.tn_tensor_to_string, handle, buffer, len(buffer))
    return buffer.value.decode()


@pytest.mark.parametrize("tensor", TENSORS, ids=range(len(TENSORS)))
def test_elements_are_laid_out_as_in_pytorch(tensor):
    assert re.sub(r", dtype=\w+, shape=" + re.escape(str(list(tensor.shape))), "", text_of(Handle.of(tensor))) == str(
        tensor
    )


def test_the_ending_says_what_the_elements_do_not():
    handle = Handle.of(torch.zeros(0, 3, dtype=torch.bfloat16), requires_grad=True)
    handle.set_names([None, "x"])
    assert text_of(handle) == 'tensor([], dtype=bf16, shape=[0, 3], names=[None, "x"], requires_grad=true)'
    assert "18446744073709551615" in text_of(Handle.of(torch.tensor([2**64 - 1], dtype=torch.uint64)))


def test_a_huge_tensor_is_not_read_whole():
    assert text_of(Handle.of(torch.ones(1).expand(2**40))).startswith("tensor([1., 1., 1.,  ..., 1., 1., 1.]")
    assert text_of(Handle.of(torch.ones(1).expand([2] * 50))).startswith("tensor([...]")
