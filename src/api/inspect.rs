//! Asking about a tensor.

use tenon_engine::{Encoding, Tensor, host};

use super::prelude::*;

/// The type of the elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_dtype(tensor: tn_tensor, result: *mut tn_dtype) -> tn_status {
    barrier("tensor_dtype", &mut || Place::new(result, "result")?.write(handle::ask(tensor, Tensor::dtype)? as i32))
}

/// Where the elements live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_device(tensor: tn_tensor, result: *mut tn_device) -> tn_status {
    barrier("tensor_device", &mut || Place::new(result, "result")?.write(handle::ask(tensor, Tensor::device)?.code()))
}

/// The name of the encoding of the tensor's storage, or "" for a plain one. The text is static.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_encoding(tensor: tn_tensor, result: *mut *const c_char) -> tn_status {
    barrier("tensor_encoding", &mut || {
        let name = handle::ask(tensor, host::encoding)?.map_or(c"", Encoding::c_name);
        Place::new(result, "result")?.write(name.as_ptr())
    })
}

/// The size of each dimension.
/// In C it writes the rank to `ndim`, and up to `capacity` sizes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_shape(
    tensor: tn_tensor,
    sizes: *mut i64,
    capacity: i64,
    ndim: *mut i64,
) -> tn_status {
    barrier("tensor_shape", &mut || {
        Array::new(sizes, capacity, "sizes")?.write(handle::get(tensor, "tensor")?.sizes(), Place::new(ndim, "ndim")?)
    })
}

/// The stride of each dimension. They count elements, and may be zero or negative.
/// In C it writes the rank to `ndim`, and up to `capacity` strides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_strides(
    tensor: tn_tensor,
    strides: *mut i64,
    capacity: i64,
    ndim: *mut i64,
) -> tn_status {
    barrier("tensor_strides", &mut || {
        let tensor = handle::get(tensor, "tensor")?;
        Array::new(strides, capacity, "strides")?.write(tensor.strides(), Place::new(ndim, "ndim")?)
    })
}

/// The size of one dimension, counted from the end if `dim` is negative.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_size(tensor: tn_tensor, dim: i64, result: *mut i64) -> tn_status {
    barrier("tensor_size", &mut || Place::new(result, "result")?.write(handle::get(tensor, "tensor")?.size(dim)?))
}

/// The number of elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_numel(tensor: tn_tensor, result: *mut i64) -> tn_status {
    barrier("tensor_numel", &mut || Place::new(result, "result")?.write(handle::ask(tensor, Tensor::numel)?))
}

/// How many elements into its storage the first element lies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_storage_offset(tensor: tn_tensor, result: *mut i64) -> tn_status {
    barrier("tensor_storage_offset", &mut || {
        Place::new(result, "result")?.write(handle::ask(tensor, Tensor::storage_offset)?)
    })
}

/// Whether the elements lie in row-major order without gaps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_is_contiguous(tensor: tn_tensor, result: *mut bool) -> tn_status {
    barrier("tensor_is_contiguous", &mut || {
        Place::new(result, "result")?.write(handle::ask(tensor, Tensor::is_contiguous)?)
    })
}

/// Whether the elements may be written. Those of a read-only import or a mapped file may not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_is_writable(tensor: tn_tensor, result: *mut bool) -> tn_status {
    barrier("tensor_is_writable", &mut || {
        Place::new(result, "result")?.write(host::is_writable(&handle::get(tensor, "tensor")?))
    })
}

/// A number that changes whenever Tenon writes to the tensor's storage, through any view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_version(tensor: tn_tensor, result: *mut u64) -> tn_status {
    barrier("tensor_version", &mut || Place::new(result, "result")?.write(handle::ask(tensor, Tensor::version)?))
}

/// The address of the element whose indices are all zero. It is valid while any view of the storage lives, and the
/// storage can no longer grow. Autograd does not notice writes through it. On a GPU it is the device's address, and
/// this waits for the work there. An encoded storage keeps a decoded copy from then on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_data(tensor: tn_tensor, result: *mut *mut c_void) -> tn_status {
    barrier("tensor_data", &mut || {
        Place::new(result, "result")?.write(host::address(&handle::get(tensor, "tensor")?)?.cast())
    })
}

/// The value of a tensor with one element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_item(tensor: tn_tensor, result: *mut tn_scalar) -> tn_status {
    barrier("tensor_item", &mut || Place::new(result, "result")?.write(handle::get(tensor, "tensor")?.item()?.into()))
}

/// The elements as PyTorch lays them out, and then the dtype and the shape.
/// In C all text is given so: the whole characters that fit in `capacity` bytes, a NUL, and the `length` of it all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_to_string(
    tensor: tn_tensor,
    buffer: *mut c_char,
    capacity: i64,
    length: *mut i64,
) -> tn_status {
    barrier("tensor_to_string", &mut || {
        let text = handle::get(tensor, "tensor")?.to_string();
        Array::new(buffer, capacity, "buffer")?.write_text(&text, Place::new(length, "length")?)
    })
}

/// The name of a dimension, as text; empty if it has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_dim_name(
    tensor: tn_tensor,
    dim: i64,
    buffer: *mut c_char,
    capacity: i64,
    length: *mut i64,
) -> tn_status {
    barrier("tensor_dim_name", &mut || {
        let name = handle::get(tensor, "tensor")?.dim_name(dim)?.unwrap_or_default();
        Array::new(buffer, capacity, "buffer")?.write_text(&name, Place::new(length, "length")?)
    })
}
