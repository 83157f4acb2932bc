//! Making and releasing tensors, and moving their elements in and out.

use tenon_core::{Deleter, Device};
use tenon_engine::{Tensor, host};

use super::prelude::*;

/// A new tensor with a copy of row-major `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_from_data(
    data: *const c_void,
    dtype: tn_dtype,
    sizes: *const i64,
    ndim: i64,
    result: *mut tn_tensor,
) -> tn_status {
    barrier("tensor_from_data", &mut || {
        let sizes = decode::list(sizes, ndim, "sizes")?.required("sizes")?;
        Place::new(result, "result")?.create(host::from_data(data.cast(), DType::from_code(dtype)?, sizes)?)
    })
}

/// A tensor of rank 0 that has no more say in type promotion than a plain number has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_from_scalar(value: *const tn_scalar, result: *mut tn_tensor) -> tn_status {
    barrier("tensor_from_scalar", &mut || {
        Place::new(result, "result")?.create(Tensor::number(decode::scalar(value, "value")?.required("value")?)?)
    })
}

/// A tensor over the caller's memory, which must be aligned. `strides` count elements, and are NULL for row-major.
/// `deleter`, unless it is NULL, is called once with `context`, on any thread, when the last view goes; it is never
/// called if this fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_from_blob(
    data: *mut c_void,
    dtype: tn_dtype,
    sizes: *const i64,
    strides: *const i64,
    ndim: i64,
    deleter: tn_deleter,
    context: *mut c_void,
    result: *mut tn_tensor,
) -> tn_status {
    barrier("tensor_from_blob", &mut || {
        let result = Place::new(result, "result")?;
        let dtype = DType::from_code(dtype)?;
        let sizes = decode::list(sizes, ndim, "sizes")?.required("sizes")?;
        let strides = if strides.is_null() { None } else { decode::list(strides, ndim, "strides")? };
        let context = context.expose_provenance();
        let deleter =
            deleter.map(|run| Box::new(move || run(std::ptr::with_exposed_provenance_mut(context))) as Deleter);
        result.create_borrowing(|| host::borrow(Device::Cpu, data.cast(), dtype, sizes, strides, true, deleter))
    })
}

impl Place<tn_tensor> {
    /// Gets the handle first, so that no failure can drop the new tensor and so run the host's deleter.
    pub(super) fn create_borrowing(self, borrow: impl FnOnce() -> Result<Tensor>) -> Result<()> {
        let handle = handle::create(Tensor::from_slice::<u8>(&[], &[0])?)?;
        handle::rebind(handle, borrow().inspect_err(|_| _ = handle::release(handle, "result"))?);
        self.write(handle)
    }
}

/// A second handle to the same tensor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_retain(tensor: tn_tensor, result: *mut tn_tensor) -> tn_status {
    barrier("tensor_retain", &mut || Place::new(result, "result")?.write(handle::retain_tensor(tensor, "tensor")?))
}

/// Points a handle, and all that `tn_tensor_retain` has made of it, at `other`. It is for a binding that moves a model of its
/// own: compiled functions record again, and an optimizer of the old tensor refuses to step.
#[unsafe(no_mangle)]
pub extern "C" fn tn_tensor_repoint(tensor: tn_tensor, other: tn_tensor) -> tn_status {
    barrier("tensor_repoint", &mut || {
        let (old, new) = (handle::get(tensor, "tensor")?, handle::get(other, "other")?);
        if !old.is_same(&new) {
            host::supersede(&old);
            handle::rebind(tensor, new);
        }
        Ok(())
    })
}

/// Whether both handles stand for one tensor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_is_same(tensor: tn_tensor, other: tn_tensor, result: *mut bool) -> tn_status {
    barrier("tensor_is_same", &mut || {
        Place::new(result, "result")?.write(handle::get(tensor, "tensor")?.is_same(&handle::get(other, "other")?))
    })
}

/// Gives up a handle, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn tn_tensor_release(tensor: tn_tensor) -> tn_status {
    barrier("tensor_release", &mut || handle::release(tensor, "tensor"))
}

/// The tensor on `device`: a handle to the same elements if it is there already, and otherwise a copy through which
/// gradients flow.
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_to_device(
    tensor: tn_tensor,
    device: tn_device,
    result: *mut tn_tensor,
) -> tn_status {
    barrier("tensor_to_device", &mut || {
        Place::new(result, "result")?.create(handle::get(tensor, "tensor")?.to_device(Device::from_code(device)?)?)
    })
}

/// A read-only f32 copy of a float tensor, in fewer bytes and with no gradient. `encoding` is "q4_0", "q4_1", "q5_0",
/// "q5_1" or "q8_0", for which the last size is a multiple of 32; "q4_k", "q5_k" or "q6_k", for multiples of 256;
/// "f8_e4m3" or another 8-bit float; or "f16" or "bf16".
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_encode(
    tensor: tn_tensor,
    encoding: *const c_char,
    result: *mut tn_tensor,
) -> tn_status {
    barrier("tensor_encode", &mut || {
        let result = Place::new(result, "result")?;
        let encoding = decode::text(encoding, "encoding")?.required("encoding")?;
        result.create(handle::get(tensor, "tensor")?.encode(encoding)?)
    })
}

/// Writes the elements in row-major order, whatever the strides. `bytes` must be exactly their size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_copy_to(tensor: tn_tensor, buffer: *mut c_void, bytes: usize) -> tn_status {
    barrier("tensor_copy_to", &mut || {
        let tensor = handle::get(tensor, "tensor")?;
        check_buffer(&tensor, buffer, bytes)?;
        host::copy_to(&tensor, buffer.cast())
    })
}

/// `tn_tensor_copy_to` for `count` tensors, each with its buffer and size. All are checked before any is written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensors_copy_to(
    tensors: *const tn_tensor,
    buffers: *const *mut c_void,
    bytes: *const usize,
    count: i64,
) -> tn_status {
    barrier("tensors_copy_to", &mut || {
        let tensors = decode::tensors(tensors, count, "tensors")?.required("tensors")?;
        let copies = || Ok(tensors.iter().zip(decode::list(buffers, count, "buffers")?.required("buffers")?));
        let bytes = decode::list(bytes, count, "bytes")?.required("bytes")?;
        copies()?.zip(bytes).try_for_each(|((tensor, &buffer), &bytes)| check_buffer(tensor, buffer, bytes))?;
        copies()?.try_for_each(|(tensor, buffer)| host::copy_to(tensor, buffer.cast()))
    })
}

fn check_buffer(tensor: &Tensor, buffer: *mut c_void, bytes: usize) -> Result<()> {
    let needed = host::byte_count(tensor);
    ensure!(bytes == needed, Argument, "{tensor:?} has {needed} bytes, but its buffer has {bytes}");
    ensure!(bytes == 0 || !buffer.is_null(), Argument, "the buffer for {tensor:?} is NULL");
    Ok(())
}

/// Names each dimension; NULL leaves one unnamed. An empty list removes all names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_set_names(tensor: tn_tensor, names: *const *const c_char, count: i64) -> tn_status {
    barrier("tensor_set_names", &mut || {
        let names = decode::list_of(names, count, "names", |&name, label| decode::text(name, label))?;
        handle::get(tensor, "tensor")?.set_names(&names.required("names")?)
    })
}
