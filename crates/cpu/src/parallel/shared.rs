//! An output whose parts are not the equal, consecutive rows that [`rows`](super::rows) hands out.

use std::marker::PhantomData;

use super::SharedPointer;

/// A mutable slice that tasks take parts of.
pub struct SharedSlice<'a, T> {
    data: SharedPointer<T>,
    len: usize,
    borrow: PhantomData<&'a ()>,
}

impl<'a, T> SharedSlice<'a, T> {
    pub fn new(slice: &'a mut [T]) -> Self {
        SharedSlice { data: SharedPointer(slice.as_mut_ptr()), len: slice.len(), borrow: PhantomData }
    }

    /// The `index`th run of `len` elements.
    ///
    /// # Safety
    /// No two parts that are alive together may have an element in common.
    #[inline(always)]
    pub unsafe fn row(&self, index: usize, len: usize) -> &'a mut [T] {
        assert!((index + 1) * len <= self.len);
        // SAFETY: the part is within the slice, and the caller keeps parts apart.
        unsafe { std::slice::from_raw_parts_mut(self.data.get().add(index * len), len) }
    }
}
