//! The functions that are not operators. Their doc comments are the header's.
//!
//! The bindings are generated from these too. They read `maybe_` before a name as "may be NULL", a pointer and then a
//! count as a list, a line of `Usual values:` as defaults, and `It may take long.` as a reason to let other threads run.
//! They leave out a line that starts with "In C".
//!
//! # Safety
//! Each function needs its pointers to be NULL or valid, as the head of `tenon.h` says. That is the only reason for
//! their `unsafe`, so the blocks that pass those pointers on do not repeat it.

#![allow(unsafe_op_in_unsafe_fn)]

mod autograd;
mod context;
mod derivatives;
mod dlpack;
mod files;
mod function;
mod generator;
mod init;
mod inspect;
mod layer;
mod list;
mod loader;
pub mod map;
pub mod model;
mod optimizer;
mod plan;
mod runtime;
mod scope;
mod tensor;
mod trace;
pub mod types;

/// What C functions are written with.
pub mod prelude {
    pub use std::ffi::{c_char, c_void};

    pub use tenon_core::{DType, Result, ensure, error};

    pub use super::types::*;
    pub use crate::barrier::barrier;
    pub use crate::decode::Required;
    pub use crate::results::{Array, Place, Publish};
    pub(crate) use crate::{decode, handle};
}
