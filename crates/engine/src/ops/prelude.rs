//! What declarations are written with.

pub(crate) use smallvec::smallvec;
pub(crate) use tenon_core::{DType, Dims, Layout, Result, Scalar, bail, broadcast_sizes, checked_numel, ensure, error};
pub(crate) use tenon_macros::{mode, op};

pub(crate) use super::check::{self, Axes};
pub(crate) use crate::autograd::{Backward, Keep};
pub(crate) use crate::context::no_grad;
pub(crate) use crate::dispatch::{Call, Computed, Promote, common_dtype};
pub(crate) use crate::{Dimname, Generator, MemoryFormat, Options, Tensor, ops};
