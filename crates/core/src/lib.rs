//! The vocabulary that every other crate shares: dtypes, scalars, layouts, storage, errors, and the
//! interface between the dispatcher and a kernel. Nothing here knows what a `Tensor` is.

mod cells;
mod counted;
mod device;
mod diversion;
mod dtype;
mod element;
mod encoding;
mod error;
mod kernel;
mod layout;
pub mod memory;
mod per_thread;
mod promotion;
mod scalar;
mod storage;
mod tally;

pub use counted::Counted;
pub use device::Device;
pub use diversion::Diversion;
pub use dtype::{Category, DType};
pub use element::{Bool, Element, bf16, c64, c128, f16};
pub use encoding::Encoding;
pub use error::{Error, ErrorKind, Result};
pub use kernel::{Input, Inputs, Kernel, Nature, OnGpu, Output, Strided, split};
pub use layout::{Dims, Layout, MAX_RANK, Measures, broadcast_sizes, checked_numel, contiguous_strides};
pub use promotion::{Promotion, Strength};
pub use scalar::Scalar;
pub use storage::{Access, Deleter, Encoded, PlanLocks, ReadLocks, Residence, Storage, StorageLocks};
