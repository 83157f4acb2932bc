//! Moving elements between tensors and Rust.

use tenon_core::{
    Access, DType, Element, Output, Result, Scalar, Storage, StorageLocks, contiguous_strides, ensure, memory,
    with_dtype,
};

use super::Tensor;
use crate::dispatch::as_input;

impl Tensor {
    /// Copies row-major `elements` into a new tensor of the shape `sizes`.
    pub fn from_slice<T: Element>(elements: &[T], sizes: &[i64]) -> Result<Tensor> {
        let given = elements.len();
        let needed = tenon_core::checked_numel(sizes)?;
        ensure!(given as i64 == needed, Shape, "the shape {sizes:?} has {needed} elements, not {given}");
        // SAFETY: the slice holds exactly the tensor's bytes.
        unsafe { super::host::from_data(elements.as_ptr().cast(), T::DTYPE, sizes) }
    }

    /// A tensor of rank 0 that type promotion treats as a plain number.
    pub fn number(value: impl Into<Scalar>) -> Result<Tensor> {
        Tensor::holding(value.into())
    }

    fn holding(value: Scalar) -> Result<Tensor> {
        let storage = Storage::allocate(value.dtype().size())?;
        with_dtype!(value.dtype(), T in f64 | i64 | u64 | bool | complexes => {
            // SAFETY: new storage for one `T`.
            unsafe { storage.data().cast::<T>().write(value.to()) };
            Ok(())
        })?;
        Tensor::build(std::mem::ManuallyDrop::new(storage), value.dtype(), None, |inner| inner.is_number = true)
            .filled()
    }

    /// This new tensor, once the host has filled it.
    #[inline]
    pub(super) fn filled(self) -> Result<Tensor> {
        if tenon_core::Diversion::exists() {
            crate::plan::divert::filled(&self)?;
        }
        Ok(self)
    }

    /// The elements in row-major order, converted to `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.show_to_host("to_vec", Access::Read)?;
        let mut elements = memory::vec_with_capacity::<T>(self.numel() as usize)?;
        // SAFETY: the vector has room for every element, and each is written before the length is set.
        unsafe {
            self.read_into(elements.as_mut_ptr().cast(), T::DTYPE)?;
            elements.set_len(self.numel() as usize);
        }
        Ok(elements)
    }

    /// A number that changes whenever Tenon writes to this tensor's storage, through any view.
    pub fn version(&self) -> u64 {
        self.storage().version()
    }

    /// The value of a tensor with one element.
    pub fn item(&self) -> Result<Scalar> {
        ensure!(self.numel() == 1, Shape, "{self:?} has {} elements where one is needed", self.numel());
        let near = self.on_host("item")?;
        let _locks = StorageLocks::acquire(std::iter::once(near.storage()), None);
        // SAFETY: the element lies within the locked storage.
        with_dtype!(self.dtype(), T in all => Ok(unsafe { near.data().cast::<T>().read() }.into()))
    }

    /// # Safety
    /// `buffer` must be aligned and writable for this tensor's elements as `dtype`, and not overlap them.
    pub(super) unsafe fn read_into(&self, buffer: *mut u8, dtype: DType) -> Result<()> {
        let near = self.on_host("copy_to")?;
        let strides = contiguous_strides(self.sizes());
        let _locks = StorageLocks::acquire(std::iter::once(near.storage()), None);
        // SAFETY: the caller's promise, and the lock.
        unsafe { tenon_cpu::strided::copy(&mut Output::new(buffer, dtype, self.sizes(), &strides), as_input(&near)) }
    }
}
