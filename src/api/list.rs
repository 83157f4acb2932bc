//! Lists of tensors, which some operators and all callbacks return.

use super::prelude::*;

/// A list of the given tensors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_list_new(
    tensors: *const tn_tensor,
    count: i64,
    result: *mut tn_tensor_list,
) -> tn_status {
    barrier("tensor_list_new", &mut || {
        Place::new(result, "result")?.create(decode::tensors(tensors, count, "tensors")?.required("tensors")?)
    })
}

/// How many tensors the list holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_list_size(list: tn_tensor_list, result: *mut i64) -> tn_status {
    barrier("tensor_list_size", &mut || Place::new(result, "result")?.write(handle::get(list, "list")?.len() as i64))
}

/// A new handle to the tensor at `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_list_get(list: tn_tensor_list, index: i64, result: *mut tn_tensor) -> tn_status {
    barrier("tensor_list_get", &mut || {
        let tensors = handle::get(list, "list")?;
        Place::new(result, "result")?.create(tensors[decode::index(index, tensors.len())?].clone())
    })
}

/// A second handle to the same list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_list_retain(list: tn_tensor_list, result: *mut tn_tensor_list) -> tn_status {
    barrier("tensor_list_retain", &mut || Place::new(result, "result")?.create(handle::get(list, "list")?))
}

/// Gives up a handle, which may be NULL. Tensors that were taken from the list live on.
#[unsafe(no_mangle)]
pub extern "C" fn tn_tensor_list_release(list: tn_tensor_list) -> tn_status {
    barrier("tensor_list_release", &mut || handle::release(list, "list"))
}
