//! Reading C arguments. Each decoder gives `None` for an absent value, and calls the argument `label` in messages.
//!
//! # Safety
//! A pointer that is given to any function here is NULL or valid for as long as the result is used.

use std::ffi::{CStr, c_char};

use tenon_core::{DType, Device, Result, Scalar, bail, c128, ensure, error};
use tenon_engine::{Generator, MemoryFormat, Mode, Options, Tensor};

use crate::api::types::*;
use crate::handle;

/// No list is longer, so that a wild length is refused before anything is read.
const LONGEST_LIST: i64 = 1 << 24;

/// For an argument that may not be absent.
pub trait Required<T> {
    fn required(self, label: &str) -> Result<T>;
}

impl<T> Required<T> for Option<T> {
    #[inline]
    fn required(self, label: &str) -> Result<T> {
        self.ok_or_else(|| error!(Argument, "{label} is NULL or absent"))
    }
}

#[inline]
pub fn tensor(handle: tn_tensor, label: &str) -> Result<Option<Tensor>> {
    (!handle.is_null()).then(|| handle::get(handle, label)).transpose()
}

pub fn generator(handle: tn_generator, label: &str) -> Result<Option<Generator>> {
    (!handle.is_null()).then(|| Ok(Generator::clone(&*handle::get(handle, label)?))).transpose()
}

/// A tensor that the call may give another shape or storage.
pub struct Variable {
    pub tensor: Tensor,
    handle: tn_tensor,
}

impl Variable {
    pub fn commit(self) {
        handle::rebind(self.handle, self.tensor);
    }
}

pub fn variable(handle: tn_tensor, label: &str) -> Result<Variable> {
    Ok(Variable { tensor: handle::get(handle, label)?, handle })
}

pub fn index(index: i64, count: usize) -> Result<usize> {
    ensure!((0..count as i64).contains(&index), Index, "index {index} is out of range: there are {count}");
    Ok(index as usize)
}

pub fn check_length(length: i64, label: &str) -> Result<usize> {
    ensure!(length >= 0, Argument, "{label} has the negative length {length}");
    ensure!(length <= LONGEST_LIST, Limit, "{label} has the length {length}, over the limit of 2^24");
    Ok(length as usize)
}

pub unsafe fn list<'a, T>(items: *const T, length: i64, label: &str) -> Result<Option<&'a [T]>> {
    if length == 0 || length == i64::from(TN_ABSENT) {
        return Ok((length == 0).then_some(&[]));
    }
    let length = check_length(length, label)?;
    ensure!(
        !items.is_null() && items.is_aligned(),
        Argument,
        "{label} is NULL or misaligned, with the length {length}"
    );
    // SAFETY: the module's contract.
    Ok(Some(unsafe { std::slice::from_raw_parts(items, length) }))
}

/// A list whose items are each decoded by `each`.
pub unsafe fn list_of<T, U>(
    items: *const T,
    length: i64,
    label: &str,
    each: impl Fn(&T, &str) -> Result<U>,
) -> Result<Option<Vec<U>>> {
    // An item's own label is worth making only once it has failed.
    let decode = |(index, item)| each(item, label).or_else(|_| each(item, &format!("{label}[{index}]")));
    // SAFETY: the module's contract.
    unsafe { list(items, length, label) }?.map(|items| items.iter().enumerate().map(decode).collect()).transpose()
}

pub unsafe fn tensors(handles: *const tn_tensor, length: i64, label: &str) -> Result<Option<Vec<Tensor>>> {
    // SAFETY: the module's contract.
    unsafe { list_of(handles, length, label, |&handle, label| handle::get(handle, label)) }
}

pub unsafe fn optional_tensors(
    handles: *const tn_tensor,
    length: i64,
    label: &str,
) -> Result<Option<Vec<Option<Tensor>>>> {
    // SAFETY: the module's contract.
    unsafe { list_of(handles, length, label, |&handle, label| tensor(handle, label)) }
}

pub unsafe fn bools(values: *const bool, length: i64, label: &str) -> Result<Option<Vec<bool>>> {
    // SAFETY: the module's contract. They are read as bytes, since the host's may be other than 0 and 1.
    unsafe { list_of(values.cast::<u8>(), length, label, |&byte, _| Ok(byte != 0)) }
}

pub unsafe fn scalars(values: *const tn_scalar, length: i64, label: &str) -> Result<Option<Vec<Scalar>>> {
    // SAFETY: the module's contract.
    unsafe { list_of(values, length, label, to_scalar) }
}

pub unsafe fn scalar(value: *const tn_scalar, label: &str) -> Result<Option<Scalar>> {
    // SAFETY: the module's contract.
    unsafe { number(value, label) }?.map(|value| to_scalar(&value, label)).transpose()
}

fn to_scalar(&tn_scalar { kind, reserved, value }: &tn_scalar, label: &str) -> Result<Scalar> {
    ensure!(reserved == 0, Argument, "the reserved field of {label} is {reserved}, not 0");
    // SAFETY: any bits are valid for each member.
    Ok(unsafe {
        match kind {
            TN_SCALAR_BOOL => Scalar::Bool(value.integer != 0),
            TN_SCALAR_INT => Scalar::Int(value.integer),
            TN_SCALAR_REAL => Scalar::Float(value.real),
            TN_SCALAR_COMPLEX => Scalar::Complex(c128::new(value.parts[0], value.parts[1])),
            TN_SCALAR_UINT => i64::try_from(value.natural).map_or(Scalar::UInt(value.natural), Scalar::Int),
            _ => bail!(Argument, "{label} is a scalar of the unknown kind {kind}"),
        }
    })
}

#[inline]
pub unsafe fn number<T: Copy>(value: *const T, _label: &str) -> Result<Option<T>> {
    // SAFETY: the module's contract.
    Ok((!value.is_null()).then(|| unsafe { value.read_unaligned() }))
}

pub unsafe fn text<'a>(text: *const c_char, label: &str) -> Result<Option<&'a str>> {
    // SAFETY: the module's contract.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.map(|text| text.to_str().map_err(|_| error!(Argument, "{label}, {text:?}, is not UTF-8"))).transpose()
}

pub unsafe fn named_mode<M: Mode>(name: *const c_char, label: &str) -> Result<Option<M>> {
    // SAFETY: the module's contract.
    unsafe { text(name, label) }?.map(M::from_name).transpose()
}

pub unsafe fn numbered_mode<M: Mode>(value: *const i64, label: &str) -> Result<Option<M>> {
    // SAFETY: the module's contract.
    unsafe { number(value, label) }?.map(M::from_number).transpose()
}

pub fn dtype(code: tn_dtype, _label: &str) -> Result<Option<DType>> {
    (code != TN_ABSENT).then(|| DType::from_code(code)).transpose()
}

pub fn memory_format(code: tn_memory_format, label: &str) -> Result<Option<MemoryFormat>> {
    Ok(Some(match code {
        TN_ABSENT => return Ok(None),
        TN_CONTIGUOUS_FORMAT => MemoryFormat::Contiguous,
        TN_PRESERVE_FORMAT => MemoryFormat::Preserve,
        TN_CHANNELS_LAST => MemoryFormat::ChannelsLast,
        TN_CHANNELS_LAST_3D => MemoryFormat::ChannelsLast3d,
        _ => bail!(Argument, "{label} is {code}, which is no memory format"),
    }))
}

pub unsafe fn options(options: *const tn_options) -> Result<Options> {
    // SAFETY: the module's contract.
    let Some(given) = (unsafe { number(options, "options") })? else { return Ok(Options::default()) };
    let options = if given.has_dtype == 0 { Options::default() } else { DType::from_code(given.dtype)?.into() };
    Ok(options.with_device(Device::from_code(given.device)?).with_requires_grad(given.requires_grad != 0))
}
