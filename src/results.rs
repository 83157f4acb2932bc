//! Writing results through the caller's pointers: all of them, or none.

use std::ffi::{CString, c_char};
use std::sync::Arc;

use tenon_core::{Result, Scalar, ensure, error};
use tenon_engine::Tensor;
use tenon_io::TensorMap;

use crate::api::map::SharedMap;
use crate::api::types::*;
use crate::decode::check_length;
use crate::handle::{self, Kind};

/// A file's text, for C.
pub fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| error!(Format, "{text:?} has a NUL in it"))
}

/// Where one result goes. It is checked before the call does anything.
pub struct Place<T>(*mut T);

impl<T> Place<T> {
    /// # Safety
    /// `pointer` is NULL or writable.
    #[inline]
    pub unsafe fn new(pointer: *mut T, label: &str) -> Result<Self> {
        ensure!(!pointer.is_null(), Argument, "the pointer for {label} is NULL");
        Ok(Place(pointer))
    }

    #[inline]
    pub fn write(self, value: T) -> Result<()> {
        // SAFETY: the promise made to `new`.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

impl<K: Kind> Place<*mut K> {
    /// Writes a new handle to `object`.
    #[inline]
    pub fn create(self, object: impl Into<K::Object>) -> Result<()> {
        self.write(handle::create(object.into())?)
    }
}

/// The caller's array, which gets as many values as it has room for.
pub struct Array<T>(*mut T, usize);

impl<T: Copy> Array<T> {
    /// # Safety
    /// `values` is NULL or writable for `capacity` values.
    pub unsafe fn new(values: *mut T, capacity: i64, label: &str) -> Result<Self> {
        ensure!(capacity >= 0, Argument, "the capacity of {label}, {capacity}, is negative");
        ensure!(capacity == 0 || !values.is_null(), Argument, "{label} is NULL, with the capacity {capacity}");
        Ok(Array(values, capacity as usize))
    }

    pub fn write(self, values: &[T], count: Place<i64>) -> Result<()> {
        self.fill(values.iter().copied());
        count.write(values.len() as i64)
    }

    fn fill(self, values: impl Iterator<Item = T>) {
        // SAFETY: the promise made to `new`.
        values.take(self.1).enumerate().for_each(|(index, value)| unsafe { self.0.add(index).write_unaligned(value) });
    }
}

impl Array<c_char> {
    /// Writes the whole characters that fit and a NUL, and gives the length in bytes of all of `text`.
    pub fn write_text(self, text: &str, length: Place<i64>) -> Result<()> {
        let fitting = &text[..text.floor_char_boundary(self.1.saturating_sub(1))];
        self.fill(fitting.bytes().chain([0]).map(|byte| byte as c_char));
        length.write(text.len() as i64)
    }
}

impl Array<tn_tensor> {
    /// An array for exactly `length` results.
    ///
    /// # Safety
    /// As for [`Array::new`].
    pub unsafe fn exact(handles: *mut tn_tensor, length: i64, label: &str) -> Result<Self> {
        check_length(length, label)?;
        // SAFETY: the caller's promise.
        unsafe { Array::new(handles, length, label) }
    }

    pub fn create(self, tensors: Vec<Option<Tensor>>) -> Result<()> {
        let pending = tensors.into_iter().map(Outcome::encode).collect::<Result<Vec<_>>>()?;
        self.fill(pending.into_iter().map(Pending::keep));
        Ok(())
    }
}

/// A result in its C form. If it is a handle, it is released unless it is kept.
pub struct Pending<T>(T, u64);

impl<T: Copy> Pending<T> {
    #[inline]
    fn keep(self) -> T {
        std::mem::ManuallyDrop::new(self).0
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        handle::release_key(self.1);
    }
}

#[inline]
fn pending<K: Kind>(object: K::Object) -> Result<Pending<*mut K>> {
    handle::create::<K>(object).map(|handle| Pending(handle, handle.addr() as u64))
}

/// One result of an operator.
pub trait Outcome {
    type Encoded: Copy;

    fn encode(self) -> Result<Pending<Self::Encoded>>;
}

impl Outcome for Tensor {
    type Encoded = tn_tensor;

    #[inline]
    fn encode(self) -> Result<Pending<tn_tensor>> {
        pending(self)
    }
}

impl Outcome for Option<Tensor> {
    type Encoded = tn_tensor;

    fn encode(self) -> Result<Pending<tn_tensor>> {
        self.map_or_else(|| Ok(Pending(std::ptr::null_mut(), 0)), pending)
    }
}

impl Outcome for Vec<Tensor> {
    type Encoded = tn_tensor_list;

    fn encode(self) -> Result<Pending<tn_tensor_list>> {
        pending(Arc::new(self))
    }
}

impl Outcome for TensorMap {
    type Encoded = tn_tensor_map;

    fn encode(self) -> Result<Pending<tn_tensor_map>> {
        pending(Arc::new(SharedMap::new(self)))
    }
}

impl Outcome for bool {
    type Encoded = bool;

    fn encode(self) -> Result<Pending<bool>> {
        Ok(Pending(self, 0))
    }
}

/// All the results of an operator.
pub trait Publish<Places> {
    fn publish(self, places: Places) -> Result<()>;
}

impl<A: Outcome> Publish<Place<A::Encoded>> for A {
    #[inline]
    fn publish(self, place: Place<A::Encoded>) -> Result<()> {
        place.write(self.encode()?.keep())
    }
}

impl Publish<()> for () {
    #[inline]
    fn publish(self, (): ()) -> Result<()> {
        Ok(())
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),+))+) => {$(
        impl<$($part: Outcome),+> Publish<($(Place<$part::Encoded>,)+)> for ($($part,)+) {
            fn publish(self, places: ($(Place<$part::Encoded>,)+)) -> Result<()> {
                let pending = ($(self.$index.encode()?,)+);
                $(places.$index.write(pending.$index.keep())?;)+
                Ok(())
            }
        }
    )+};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

impl tn_scalar {
    const fn new(kind: i32, value: tn_scalar_value) -> Self {
        tn_scalar { kind, reserved: 0, value }
    }

    pub const fn int(integer: i64) -> Self {
        tn_scalar::new(TN_SCALAR_INT, tn_scalar_value { integer })
    }

    pub const fn real(real: f64) -> Self {
        tn_scalar::new(TN_SCALAR_REAL, tn_scalar_value { real })
    }
}

impl From<Scalar> for tn_scalar {
    fn from(value: Scalar) -> Self {
        match value {
            Scalar::Bool(value) => tn_scalar::new(TN_SCALAR_BOOL, tn_scalar_value { integer: value.into() }),
            Scalar::Int(value) => tn_scalar::int(value),
            Scalar::UInt(natural) => tn_scalar::new(TN_SCALAR_UINT, tn_scalar_value { natural }),
            Scalar::Complex(z) => tn_scalar::new(TN_SCALAR_COMPLEX, tn_scalar_value { parts: [z.re, z.im] }),
            real => tn_scalar::real(real.to()),
        }
    }
}
