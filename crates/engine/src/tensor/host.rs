//! Tensors and memory that belongs to someone else: the host program, or a file.

use std::ptr::NonNull;

use tenon_core::{Access, DType, Deleter, Device, Encoding, Layout, Result, Storage, StorageLocks, ensure, error};

use super::Tensor;

/// Copies row-major data, which need not be aligned.
///
/// # Safety
/// `data` must be null, or readable for all the elements.
pub unsafe fn from_data(data: *const u8, dtype: DType, sizes: &[i64]) -> Result<Tensor> {
    filled(dtype, sizes, |bytes| {
        if !bytes.is_empty() {
            ensure!(!data.is_null(), Argument, "data is NULL");
            // SAFETY: the caller's promise.
            bytes.copy_from_slice(unsafe { std::slice::from_raw_parts(data, bytes.len()) });
        }
        Ok(())
    })
}

/// A new row-major tensor whose bytes `fill` writes.
pub fn filled(dtype: DType, sizes: &[i64], fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Tensor> {
    let layout = Layout::contiguous(sizes)?;
    let tensor = Tensor::over(Storage::allocate(layout.numel() as usize * dtype.size())?, layout, dtype)?;
    // SAFETY: nothing else knows the new storage.
    fill(unsafe { std::slice::from_raw_parts_mut(tensor.data(), tensor.storage().bytes()) })?;
    tensor.filled()
}

/// A tensor over memory that the host has on `device`. `deleter` runs when the last view goes, and never if this fails.
///
/// # Safety
/// Until then every element must be readable, and writable too if `writable`.
pub unsafe fn borrow(
    device: Device,
    data: *mut u8,
    dtype: DType,
    sizes: &[i64],
    strides: Option<&[i64]>,
    writable: bool,
    deleter: Option<Deleter>,
) -> Result<Tensor> {
    let mut layout = Layout::contiguous(sizes)?;
    if let Some(strides) = strides {
        ensure!(strides.len() == sizes.len(), Shape, "the shape {sizes:?} and the strides {strides:?} differ in rank");
        layout.strides.copy_from_slice(strides);
    }
    let extent = layout.extent()?;
    let width = dtype.size();
    let alignment = dtype.to_real().size();
    ensure!(
        data.addr().is_multiple_of(alignment),
        Argument,
        "{dtype} data at {data:p} is not aligned to {alignment} bytes"
    );
    ensure!(extent.is_empty() || !data.is_null(), Argument, "data is NULL");
    let lowest = match extent.is_empty() {
        true => Some(NonNull::<u128>::dangling().cast()),
        false => NonNull::new(data.wrapping_offset(extent.start as isize * width as isize)),
    };
    let lowest = lowest.ok_or_else(|| error!(Argument, "the strides reach address zero"))?;
    layout.offset = -extent.start;
    crate::plan::notice::cannot_replay("it borrows the host's memory, which may be gone by the next call");
    let bytes = (extent.end - extent.start) as usize * width;
    // SAFETY: the extent spans the caller's elements, and only they are ever reached.
    let storage = unsafe { tenon_cuda::borrow(device, lowest, bytes, writable, deleter) }?;
    Tensor::over(storage, layout, dtype)
}

/// The size of a tensor's elements when they are packed.
pub fn byte_count(tensor: &Tensor) -> usize {
    tensor.numel() as usize * tensor.dtype().size()
}

/// Shows `read` the elements in row-major order. It must not use any tensor: the storage is locked meanwhile.
pub fn with_bytes<R>(tensor: &Tensor, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
    let packed = if tensor.is_contiguous() { tensor.clone() } else { crate::dispatch::packed(tensor, tensor.dtype())? };
    let packed = packed.on_host("copy_to")?;
    let _locks = StorageLocks::acquire(std::iter::once(packed.storage()), None);
    Ok(read(if packed.numel() == 0 {
        &[]
    } else {
        // SAFETY: the elements are contiguous and locked.
        unsafe { std::slice::from_raw_parts(packed.data(), byte_count(&packed)) }
    }))
}

/// Writes the elements in row-major order.
///
/// # Safety
/// `buffer` must be writable for [`byte_count`] bytes.
pub unsafe fn copy_to(tensor: &Tensor, buffer: *mut u8) -> Result<()> {
    let is_aligned = buffer.addr().is_multiple_of(tensor.dtype().to_real().size());
    if is_aligned && !tensor.storage().host_has_address() {
        // SAFETY: the host does not know where the tensor is, so its buffer is elsewhere.
        return unsafe { tensor.read_into(buffer, tensor.dtype()) };
    }
    // SAFETY: the caller's promise; this copy allows overlap.
    with_bytes(tensor, |bytes| unsafe { std::ptr::copy(bytes.as_ptr(), buffer, bytes.len()) })
}

/// The address of the first element, which stays valid as long as the storage does. On a GPU this waits for its work.
/// An encoded storage keeps a decoded copy from then on.
pub fn address(tensor: &Tensor) -> Result<*mut u8> {
    let tensor = &tensor.decoded_for_good()?;
    tensor.show_to_host("data", Access::Write)?;
    tenon_cuda::synchronize(tensor.device())?;
    tensor.storage().give_address_to_host();
    Ok(tensor.data())
}

/// The encoding of the tensor's storage.
pub fn encoding(tensor: &Tensor) -> Option<Encoding> {
    tensor.stored_as()
}

/// The tensor of the shape `sizes` that the bytes of `blocks` encode. They are all of a storage that nothing writes again.
pub fn from_blocks(blocks: &Tensor, encoding: Encoding, sizes: &[i64]) -> Result<Tensor> {
    assert!(blocks.is_contiguous() && byte_count(blocks) == blocks.storage().bytes());
    Tensor::over_blocks(blocks, encoding, Layout::contiguous(sizes)?)
}

/// The encoding and the bytes of a tensor whose rows are whole blocks. The last dimension counts bytes.
pub fn blocks(tensor: &Tensor) -> Option<(Encoding, Tensor)> {
    tensor.rows_of_blocks()
}

/// Whether Tenon and the host may write the elements.
pub fn is_writable(tensor: &Tensor) -> bool {
    tensor.storage().is_writable()
}

/// Refuses a tensor that is read-only or overlaps itself.
pub fn check_writable(tensor: &Tensor) -> Result<()> {
    crate::dispatch::check_writable(tensor)
}

/// Says that another tensor has taken this one's place in a model, so that no plan or optimizer goes on with it unawares.
pub fn supersede(tensor: &Tensor) {
    tensor.0.is_superseded.store(true, std::sync::atomic::Ordering::Relaxed);
    crate::plan::notice::outdates_plans("it replaces a model's tensors");
}

pub fn is_superseded(tensor: &Tensor) -> bool {
    tensor.0.is_superseded.load(std::sync::atomic::Ordering::Relaxed)
}

/// A number that is the same for references to one tensor, and differs for any other that is alive.
pub fn identity(tensor: &Tensor) -> usize {
    tensor.0.address()
}

/// The same for the tensor's storage, which its views share.
pub fn storage_identity(tensor: &Tensor) -> usize {
    tensor.storage().identity()
}
