//! DLPack 1.x: lending tensors to other libraries and borrowing theirs, without a copy.

use std::ffi::c_void;
use std::ptr::NonNull;

use tenon_core::{Category, DType, Device, MAX_RANK, Result, bail, ensure, error};
use tenon_engine::{Tensor, host};

/// DLPack's types of device.
const CPU: i32 = 1;
const CUDA: i32 = 2;
/// The host's memory, pinned.
const CUDA_HOST: i32 = 3;

const READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;

/// `DLManagedTensorVersioned`, with its inner structures written out.
#[repr(C)]
pub struct Managed {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Managed)>,
    flags: u64,
    data: *mut u8,
    device: [i32; 2],
    rank: i32,
    element: Element,
    sizes: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Element {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl Element {
    fn of(dtype: DType) -> Element {
        let code = match dtype.category() {
            Category::Integer => dtype.is_unsigned().into(),
            Category::Float if dtype == DType::BF16 => 4,
            Category::Float => 2,
            Category::Complex => 5,
            Category::Bool => 6,
        };
        Element { code, bits: 8 * dtype.size() as u8, lanes: 1 }
    }
}

/// A description of `tensor` that keeps its memory alive until its deleter is called.
pub fn export(tensor: &Tensor) -> Result<NonNull<Managed>> {
    unsafe extern "C" fn delete(managed: *mut Managed) {
        // SAFETY: both boxes were made below, and a deleter is called once.
        drop(unsafe { Box::from_raw(Box::from_raw(managed).context.cast::<Tensor>()) });
    }

    // PyTorch ends the process at a negative stride, and writes to memory whatever its flags say.
    let is_writable = host::is_writable(tensor);
    let must_copy = !is_writable || tensor.strides().iter().any(|&stride| stride < 0);
    let tensor = Box::new(if must_copy { tensor.detach()?.contiguous()?.copied()? } else { tensor.detach()? });
    let managed = Managed {
        version: [1, 0],
        deleter: Some(delete),
        flags: if is_writable { 0 } else { READ_ONLY } | if must_copy { IS_COPIED } else { 0 },
        data: host::address(&tensor)?,
        device: if let Device::Cuda(index) = tensor.device() { [CUDA, index.into()] } else { [CPU, 0] },
        rank: tensor.rank() as i32,
        element: Element::of(tensor.dtype()),
        sizes: tensor.sizes().as_ptr(),
        strides: tensor.strides().as_ptr(),
        byte_offset: 0,
        context: Box::into_raw(tensor).cast(),
    };
    Ok(NonNull::from(Box::leak(Box::new(managed))))
}

/// A tensor over another library's memory. Its deleter runs when the last view goes, and never if this fails.
///
/// # Safety
/// `managed` must be a true description, which the caller owns and gives up.
pub unsafe fn import(managed: NonNull<Managed>) -> Result<Tensor> {
    // SAFETY: every version begins with its number.
    let [major, minor] = unsafe { managed.cast::<[u32; 2]>().read() };
    ensure!(major == 1, Argument, "Tenon reads DLPack 1, not {major}.{minor}");
    // SAFETY: the caller's promise.
    let Managed { deleter, flags, data, device, rank, element, sizes, strides, byte_offset, .. } =
        *unsafe { managed.as_ref() };
    let device = match device {
        [CPU | CUDA_HOST, _] => Device::Cpu,
        [CUDA, index @ 0..=0xffff] => Device::cuda(index as u16)?,
        [kind, index] => bail!(Device, "the tensor is on device {index} of DLPack's type {kind}, not the CPU or CUDA"),
    };
    let dtype = DType::ALL.iter().find(|&&dtype| Element::of(dtype) == element);
    let dtype = *dtype.ok_or_else(|| error!(DType, "Tenon has no dtype for DLPack's {element:?}"))?;
    ensure!((0..=MAX_RANK as i32).contains(&rank), Limit, "the rank {rank} is not from 0 to {MAX_RANK}");
    ensure!(rank == 0 || !sizes.is_null(), Argument, "the shape is NULL");
    let address = managed.as_ptr().expose_provenance();
    // SAFETY: the caller's promise covers the lists, the elements and the deleter.
    unsafe {
        let list = |values: *const i64| (!values.is_null()).then(|| std::slice::from_raw_parts(values, rank as usize));
        let give_back = move || deleter.into_iter().for_each(|run| run(std::ptr::with_exposed_provenance_mut(address)));
        let data = data.wrapping_add(byte_offset as usize);
        let sizes = list(sizes).unwrap_or_default();
        host::borrow(device, data, dtype, sizes, list(strides), flags & READ_ONLY == 0, Some(Box::new(give_back)))
    }
}
