//! The types and constants that every other header uses.

#![allow(dead_code, reason = "the constants are for C")]

use std::ffi::{c_char, c_void};

/// The version of the ABI that this header describes. Compare it with `tn_abi_version()`.
pub const TN_ABI_VERSION: u32 = 1;

/// The length of an absent list, and the value of an absent dtype or memory format.
pub const TN_ABSENT: i32 = -1;

/// `TN_OK`, or what went wrong. `tn_last_error_message()` then has the details.
pub type tn_status = i32;

pub const TN_OK: tn_status = 0;
/// A NULL pointer, an unknown mode, or a parameter out of range.
pub const TN_ERR_ARGUMENT: tn_status = 1;
/// A released, forged or wrong-kind handle.
pub const TN_ERR_HANDLE: tn_status = 2;
/// Shapes or ranks that do not fit.
pub const TN_ERR_SHAPE: tn_status = 3;
/// A dtype that the operator has no meaning for.
pub const TN_ERR_DTYPE: tn_status = 4;
/// An index or dimension out of range.
pub const TN_ERR_INDEX: tn_status = 5;
/// Singular, not positive definite, no convergence, or integer division by zero.
pub const TN_ERR_NUMERIC: tn_status = 6;
/// A saved tensor was overwritten, or a freed graph was used again.
pub const TN_ERR_AUTOGRAD: tn_status = 7;
/// An allocation failed. The caller may free something and try again.
pub const TN_ERR_MEMORY: tn_status = 8;
/// The operating system refused.
pub const TN_ERR_IO: tn_status = 9;
/// A file is damaged or of an unsupported kind.
pub const TN_ERR_FORMAT: tn_status = 10;
/// No such device, or mixed devices.
pub const TN_ERR_DEVICE: tn_status = 11;
/// Past a documented limit.
pub const TN_ERR_LIMIT: tn_status = 12;
/// The caller's callback failed.
pub const TN_ERR_CALLBACK: tn_status = 13;
/// A bug in Tenon.
pub const TN_ERR_INTERNAL: tn_status = 99;

/// The type of a tensor's elements. The numbers are libtorch's.
pub type tn_dtype = i32;

pub const TN_U8: tn_dtype = 0;
pub const TN_I8: tn_dtype = 1;
pub const TN_I16: tn_dtype = 2;
pub const TN_I32: tn_dtype = 3;
pub const TN_I64: tn_dtype = 4;
pub const TN_F16: tn_dtype = 5;
pub const TN_F32: tn_dtype = 6;
pub const TN_F64: tn_dtype = 7;
pub const TN_C64: tn_dtype = 9;
pub const TN_C128: tn_dtype = 10;
pub const TN_BOOL: tn_dtype = 11;
pub const TN_BF16: tn_dtype = 15;
pub const TN_U16: tn_dtype = 27;
pub const TN_U32: tn_dtype = 28;
pub const TN_U64: tn_dtype = 29;

/// The order of a tensor's dimensions in memory.
pub type tn_memory_format = i32;

pub const TN_CONTIGUOUS_FORMAT: tn_memory_format = 0;
pub const TN_PRESERVE_FORMAT: tn_memory_format = 1;
pub const TN_CHANNELS_LAST: tn_memory_format = 2;
pub const TN_CHANNELS_LAST_3D: tn_memory_format = 3;

/// Where a tensor lives: `kind << 16 | index`.
pub type tn_device = i32;

pub const TN_CPU: tn_device = 0;
/// The first NVIDIA GPU. `TN_CUDA + 1` is the second.
pub const TN_CUDA: tn_device = 65536;

pub const TN_SCALAR_BOOL: i32 = 0;
pub const TN_SCALAR_INT: i32 = 1;
pub const TN_SCALAR_REAL: i32 = 2;
pub const TN_SCALAR_COMPLEX: i32 = 3;
pub const TN_SCALAR_UINT: i32 = 4;

#[repr(C)]
#[derive(Clone, Copy)]
pub union tn_scalar_value {
    /// For `TN_SCALAR_INT` and `TN_SCALAR_BOOL`.
    pub integer: i64,
    /// For `TN_SCALAR_UINT`.
    pub natural: u64,
    /// For `TN_SCALAR_REAL`.
    pub real: f64,
    /// For `TN_SCALAR_COMPLEX`: the real part, then the imaginary one.
    pub parts: [f64; 2],
}

/// One number. `TN_INT(2)`, `TN_REAL(2.5)` and their kin point to one.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tn_scalar {
    /// One of the `TN_SCALAR_` constants.
    pub kind: i32,
    /// Must be 0.
    pub reserved: i32,
    pub value: tn_scalar_value,
}

/// How a new tensor is made. All zeros, like NULL, means all defaults.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tn_options {
    pub dtype: tn_dtype,
    pub device: tn_device,
    pub requires_grad: i32,
    /// If this is 0, `dtype` is ignored and the operator chooses.
    pub has_dtype: i32,
}

pub struct tn_tensor_s;
/// An n-dimensional array.
pub type tn_tensor = *mut tn_tensor_s;

pub struct tn_tensor_list_s;
/// A fixed sequence of tensors.
pub type tn_tensor_list = *mut tn_tensor_list_s;

pub struct tn_tensor_map_s;
/// Tensors by name, in the order in which they were added.
pub type tn_tensor_map = *mut tn_tensor_map_s;

pub struct tn_generator_s;
/// A stream of random numbers.
pub type tn_generator = *mut tn_generator_s;

pub struct tn_function_s;
/// A function of the host's, from tensors to tensors.
pub type tn_function = *mut tn_function_s;

pub struct tn_layer_s;
/// A part of a model, with its parameters.
pub type tn_layer = *mut tn_layer_s;

pub struct tn_optimizer_s;
/// What updates parameters from their gradients.
pub type tn_optimizer = *mut tn_optimizer_s;

pub struct tn_loader_s;
/// What gives the batches of a data set.
pub type tn_loader = *mut tn_loader_s;

pub struct tn_model_s;
/// A model that another framework exported, ready to run.
pub type tn_model = *mut tn_model_s;

pub struct tn_context_s;
/// A gradient mode, open scopes and open trace contexts that belong to no thread.
pub type tn_context = *mut tn_context_s;

/// The body of a `tn_function`. It runs in a scope of its own, may call Tenon, and writes a list of its outputs to
/// `result`. Any status but `TN_OK` fails the call that it serves with `TN_ERR_CALLBACK`.
pub type tn_callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        inputs: *const tn_tensor,
        count: i64,
        result: *mut tn_tensor_list,
    ) -> tn_status,
>;

/// Takes one line of a trace, with its newline.
pub type tn_line_callback = Option<unsafe extern "C" fn(context: *mut c_void, line: *const c_char) -> tn_status>;

/// Frees the host's `context`. It is called once, on any thread.
pub type tn_deleter = Option<unsafe extern "C" fn(context: *mut c_void)>;
