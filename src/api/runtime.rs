//! Versions, errors, threads, memory and devices.

use tenon_core::{Device, Storage, memory};
use tenon_cpu::parallel;

use super::prelude::*;

/// The version of the ABI that the library implements.
#[unsafe(no_mangle)]
pub extern "C" fn tn_abi_version() -> u32 {
    TN_ABI_VERSION
}

/// The message of the calling thread's last failure, or "". It is valid until that thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn tn_last_error_message() -> *const c_char {
    crate::barrier::last_message()
}

/// Sets the most threads that one call uses, the caller's included. The default is `TENON_NUM_THREADS`, or else the
/// number of processors. No result depends on it.
#[unsafe(no_mangle)]
pub extern "C" fn tn_set_num_threads(count: i64) -> tn_status {
    barrier("set_num_threads", &mut || parallel::set_thread_count(count))
}

/// The most threads that one call uses.
#[unsafe(no_mangle)]
pub extern "C" fn tn_num_threads() -> i64 {
    parallel::current_thread_count() as i64
}

/// The instruction set that the kernels use: "avx512", "avx2", "neon" or "scalar". `TENON_ISA` can lower it.
#[unsafe(no_mangle)]
pub extern "C" fn tn_instruction_set() -> *const c_char {
    tenon_cpu::isa::Isa::chosen().name().as_ptr()
}

/// How many handles of all kinds have not been released. It looks at every slot, so it is for tests and diagnosis.
#[unsafe(no_mangle)]
pub extern "C" fn tn_live_handles() -> i64 {
    handle::live_count() as i64
}

/// The bytes of tensor storage in use, on all devices. Borrowed memory and freed blocks that are kept for reuse do not count.
#[unsafe(no_mangle)]
pub extern "C" fn tn_live_bytes() -> i64 {
    Storage::live_bytes() as i64
}

/// Returns the freed blocks that are kept for reuse, 256 MB at most of the host's and all of a GPU's.
#[unsafe(no_mangle)]
pub extern "C" fn tn_empty_cache() -> tn_status {
    barrier("empty_cache", &mut || {
        memory::empty_cache();
        tenon_cuda::empty_caches();
        Ok(())
    })
}

/// Bounds the host's memory for tensors and workspace together: a call that needs more fails with `TN_ERR_MEMORY`.
/// 0 lifts the bound. Borrowed memory, tensors of up to 768 bytes and the graph's own nodes do not count.
#[unsafe(no_mangle)]
pub extern "C" fn tn_set_memory_limit(bytes: i64) -> tn_status {
    barrier("set_memory_limit", &mut || {
        ensure!(bytes >= 0, Argument, "the limit, {bytes}, is negative");
        memory::set_limit((bytes > 0).then_some(bytes as usize));
        Ok(())
    })
}

/// The devices that Tenon can use, which starts CUDA if it is there.
/// In C it writes their `count`, and up to `capacity` of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_devices(devices: *mut tn_device, capacity: i64, count: *mut i64) -> tn_status {
    barrier("devices", &mut || {
        let codes: Vec<tn_device> = Device::all().iter().map(|device| device.code()).collect();
        Array::new(devices, capacity, "devices")?.write(&codes, Place::new(count, "count")?)
    })
}

/// Waits until all that Tenon has started on `device` is done. Only timing needs this: whatever reads elements waits.
/// It may take long.
#[unsafe(no_mangle)]
pub extern "C" fn tn_synchronize(device: tn_device) -> tn_status {
    barrier("synchronize", &mut || tenon_cuda::synchronize(Device::from_code(device)?))
}

/// How many kernels with operands on a GPU have run on the CPU instead, for want of a twin there.
#[unsafe(no_mangle)]
pub extern "C" fn tn_host_fallbacks() -> i64 {
    tenon_cuda::host_fallbacks() as i64
}
