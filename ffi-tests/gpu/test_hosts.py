"""Other libraries and the tracer, with tensors on a GPU."""

import ctypes

import pytest
import torch
from raw import CUDA, Handle, TenonError, api, ops, result_of
from raw.dlpack import Exported, imported


def test_the_address_is_the_devices_and_its_work_is_done():
    x = ops.add_scalar(torch.zeros(3), 2)
    address, driver, values = result_of(api.tn_tensor_data, x), ctypes.CDLL("libcuda.so.1"), (ctypes.c_float * 3)()
    context = ctypes.c_void_p()
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == driver.cuCtxPushCurrent_v2(context) == 0
    assert driver.cuMemcpyDtoH_v2(values, ctypes.c_uint64(address), ctypes.c_size_t(12)) == 0
    assert driver.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0
    assert values[:] == [2, 2, 2]


def test_dlpack_shares_the_devices_memory():
    before, owner = api.tn_live_bytes(), Handle.of(torch.zeros(2, 3))
    assert Exported(owner).__dlpack_device__() == (2, 0)
    borrower = imported(Exported(ops.t(owner)))
    ops.add_scalar.in_place(borrower, 4)
    assert (borrower.device, owner.torch().tolist()) == (CUDA, [[4] * 3] * 2)
    del owner, borrower
    assert api.tn_live_bytes() == before


@pytest.mark.skipif(not torch.cuda.is_available(), reason="this PyTorch has no GPU")
def test_dlpack_crosses_to_and_from_pytorch():
    theirs = torch.arange(2**20, device="cuda").square()
    ours = imported(theirs)
    ops.neg.in_place(ours)
    assert torch.equal(torch.from_dlpack(Exported(ops.abs(ours))), -theirs)


def test_the_tracer_sees_values_and_the_first_nan(tmp_path):
    x = Handle.of(torch.tensor([4.0, 16]))
    api.tn_trace_start(b"tree", True, bytes(tmp_path / "trace"))
    try:
        with pytest.raises(TenonError, match="NUMERIC: .*log gave 2 NaN"):
            ops.log(ops.neg(ops.sqrt(x)))
    finally:
        api.tn_trace_stop()
    assert "range=[2.0000, 4.0000]" in (tmp_path / "trace").read_text()
